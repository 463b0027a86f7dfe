//! The least servers that keep every class within its targets.

use super::{PriorityQueue, PriorityWorkload};
use crate::erlang::MOST_SERVERS;
use crate::error::{Error, Result};
use crate::numeric::roots;
use crate::queue::{Figure, Room, Target, require_complete, worst_miss};
use crate::require;

impl PriorityWorkload {
    /// The least number of servers at which every class is stable and meets its targets.
    /// `targets` has one list for each class, which may be empty. Since all classes are turned
    /// away alike, a target on the blocking of one holds for all.
    ///
    /// ```
    /// use lindley::priority::{Preemption, PriorityWorkload};
    /// use lindley::{Dist, Target};
    ///
    /// let classes = [(3.0, Dist::exponential(0.5)?), (0.4, Dist::exponential(4.0)?)];
    /// let load = PriorityWorkload::new(&classes, Preemption::Resume)?;
    /// assert_eq!(load.servers_for(&[&[Target::wait_quantile(0.99, 0.5)?], &[Target::mean_response(6.0)?]])?, 5);
    /// # Ok::<(), lindley::Error>(())
    /// ```
    ///
    /// A target on a percentile that no formula gives is [`Error::NoFormula`]; ask
    /// [`simulate::priority::servers_for`](crate::simulate::priority::servers_for).
    pub fn servers_for(&self, targets: &[&[Target]]) -> Result<u64> {
        let load = self.offered_load();
        self.least_servers(targets, (load + load.sqrt()) as u64, |queue| {
            let state = queue.solve()?;
            let mut classes = targets.iter().enumerate();
            classes.try_fold(f64::NEG_INFINITY, |worst, (index, targets)| {
                Ok(worst.max(worst_miss(targets, state.class(index)?)?))
            })
        })
    }

    /// The least servers at which `miss` is not positive, searched from `guess`.
    pub(crate) fn least_servers(
        &self,
        targets: &[&[Target]],
        guess: u64,
        mut miss: impl FnMut(&PriorityQueue) -> Result<f64>,
    ) -> Result<u64> {
        self.require_targets(targets)?;
        let load = self.offered_load();
        let range = match self.room {
            Room::Unlimited => (load as u64).saturating_add(1)..=MOST_SERVERS,
            Room::Capacity(capacity) => 1..=capacity.min(MOST_SERVERS),
            Room::Waiting(_) => 1..=MOST_SERVERS,
        };
        let most = *range.end();
        let miss = |servers: u64| miss(&PriorityQueue::new(self.clone(), servers)?);
        roots::least_integer(miss, range, guess, (0.5 * load.sqrt()) as u64)?.ok_or_else(|| {
            let listed: Vec<String> = targets.concat().iter().map(Target::to_string).collect();
            Error::out_of_reach(
                listed.join(" and "),
                format_args!("it takes more than {most} servers"),
            )
        })
    }

    fn require_targets(&self, targets: &[&[Target]]) -> Result<()> {
        require::same_length("the lists of targets", targets.len(), "classes", self.classes.len())?;
        let all = targets.concat();
        require_complete(&all, &self.alone(&self.classes[0])?)?;
        if let Some(target) =
            all.iter().find(|target| target.figure() == Figure::AbandonProbability)
        {
            return Err(Error::invalid(
                "the target",
                target,
                "on a figure of priority classes, whose jobs never give up",
            ));
        }
        for (class, targets) in self.classes.iter().zip(targets) {
            let alone = self.alone(class)?;
            targets.iter().try_for_each(|target| {
                target.require_reachable(&alone, self.offered_load() > 0.0)
            })?;
        }
        Ok(())
    }
}
