//! Work that is all there at the start, and must be done by a deadline.

use crate::dist::{Dist, Family};
use crate::error::{Error, Number, Result};
use crate::method::Method;
use crate::numeric::{Split, roots};
use crate::{erlang, require};

const MOST_TASKS: u64 = 1_000_000_000_000;

/// A number of independent tasks, each of which goes to the next machine that is free: the
/// overnight clearing of Xu et al.
///
/// The chance of finishing in time is exact for exponential and constant times, for gamma times
/// on one machine, and for any law with a machine for each task. Otherwise it is
/// [`Error::NoFormula`], and [`simulate::priority`](crate::simulate::priority) estimates it.
///
/// ```
/// use lindley::Dist;
/// use lindley::priority::Batch;
///
/// // 50,000 trades of 20 s on average, to be cleared in six hours on 999 nights of 1,000.
/// let night = Batch::new(50_000, Dist::exponential(20.0)?, 6.0 * 3600.0)?;
/// assert_eq!(night.servers_for(0.999)?, 48);
/// assert!(night.finish_probability(47)? < 0.999);
/// # Ok::<(), lindley::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Batch {
    pub(crate) tasks: u64,
    pub(crate) service: Dist,
    pub(crate) deadline: f64,
}

impl Batch {
    /// From 1 to 10¹² tasks with this law of `service`, and the time that there is for them.
    pub fn new(tasks: u64, service: Dist, deadline: f64) -> Result<Self> {
        require::limit("the number of tasks", require::at_least("tasks", tasks, 1)?, MOST_TASKS)?;
        require::positive("mean service time", service.mean())?;
        Ok(Self { tasks, service, deadline: require::scale("deadline", deadline)? })
    }

    /// The chance that this many machines finish every task by the deadline.
    ///
    /// With exponential times on k machines, the last task starts after a gamma time, that of
    /// `tasks` - k completions at k times the rate, and the longest of k fresh times follows.
    pub fn finish_probability(&self, servers: u64) -> Result<f64> {
        Ok(1.0 - self.risk(erlang::checked_servers(servers)?)?)
    }

    /// The least number of machines that finish by the deadline with at least this
    /// `probability`. If a machine for each task is not enough, that is [`Error::OutOfReach`].
    pub fn servers_for(&self, probability: f64) -> Result<u64> {
        self.least_servers(probability, |servers| self.risk(servers))
    }

    /// How the figures are obtained: exactly, where there are any.
    pub fn method(&self) -> Method {
        Method::exact("law of the last completion")
    }

    /// The least machines at which the `risk` of being late is small enough.
    pub(crate) fn least_servers(
        &self,
        probability: f64,
        mut risk: impl FnMut(u64) -> Result<f64>,
    ) -> Result<u64> {
        let allowed = 1.0 - require::probability("probability", probability)?;
        let least_risk = self.risk(self.tasks)?;
        let out_of_reach = || {
            let target = format!(
                "to finish in {} with probability {}",
                Number(self.deadline),
                Number(probability)
            );
            Error::out_of_reach(
                target,
                format_args!("a machine for each task gives {}", Number(1.0 - least_risk)),
            )
        };
        if least_risk > allowed {
            return Err(out_of_reach());
        }
        let guess = (self.tasks as f64 * self.service.mean() / self.deadline).ceil();
        let miss = |servers: u64| {
            Ok(roots::ln_excess(
                if servers < self.tasks { risk(servers)? } else { least_risk },
                allowed,
            ))
        };
        roots::least_integer(miss, 1..=self.tasks, guess as u64, (0.02 * guess) as u64)?
            .ok_or_else(out_of_reach)
    }

    fn risk(&self, servers: u64) -> Result<f64> {
        let (law, started) = (&self.service, servers.min(self.tasks));
        let any_longer = |time: f64| {
            let Split { below, above } = law.split(time);
            -(started as f64 * Split { below: above, above: below }.ln_above()).exp_m1()
        };
        let (queued, count) = ((self.tasks - started) as f64, started as f64);
        if law.is_deterministic() {
            // Three tasks of 0.1 do end by 0.3.
            let end = self.tasks.div_ceil(started) as f64 * law.mean();
            Ok(f64::from(end > self.deadline * (1.0 + 4.0 * f64::EPSILON)))
        } else if queued == 0.0 {
            Ok(any_longer(self.deadline))
        } else if let (1, Family::Gamma(_)) = (started, law.family()) {
            let tasks = self.tasks as f64;
            Dist::gamma(tasks * law.mean(), law.scv() / tasks)?.tail(self.deadline)
        } else if law.is_exponential() {
            let last_start = Dist::gamma(queued * law.mean() / count, 1.0 / queued)?;
            let ends = [0.0, 1.0, count.ln(), count.ln() + 5.0, count.ln() + 40.0];
            let kinks = ends.map(|end| (self.deadline - end * law.mean()).max(0.0));
            Ok(last_start.expect(|start| any_longer(self.deadline - start), &kinks)?.min(1.0))
        } else {
            Err(Error::no_formula(
                "the chance of finishing",
                format_args!("a batch of {law} on {servers} machines"),
            ))
        }
    }
}
