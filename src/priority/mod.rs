//! Urgent and ordinary work on one pool of servers.
//!
//! A [`PriorityWorkload`] lists the classes, highest first, and can be sized. A [`PriorityQueue`]
//! adds the servers, and solves to a [`SteadyState`] for each class. A [`Dispatcher`] makes the
//! decisions for a live pool, an [`Autoscaler`] sets its size, and a [`Batch`] is work that is
//! all there at the start.
//!
//! ```
//! use lindley::priority::{Preemption, PriorityQueue, PriorityWorkload};
//! use lindley::{Dist, Target};
//!
//! let service = Dist::exponential(1.0)?;
//! let load = PriorityWorkload::new(&[(2.0, service.clone()), (7.0, service)], Preemption::Never)?;
//! let servers = load.servers_for(&[&[Target::mean_wait(0.05)?], &[Target::mean_wait(2.0)?]])?;
//! assert_eq!(servers, 11);
//! assert!(PriorityQueue::new(load, servers)?.solve()?.class(0)?.mean_wait()? < 0.05);
//! # Ok::<(), lindley::Error>(())
//! ```

mod autoscaler;
mod batch;
mod bounded;
mod censoring;
mod common_rate;
mod dispatcher;
mod impatient;
mod measured;
mod mixture;
mod non_preemptive;
mod preemptive;
mod replay;
mod score;
mod single_server;
mod sizing;
mod transform;
mod truncated;
mod two_classes;
mod two_speeds;

use std::fmt;

pub use autoscaler::Autoscaler;
pub use batch::Batch;
pub use dispatcher::{Action, Dispatcher};
pub(crate) use measured::Reach;
pub use replay::{Job, Replay};
pub use score::{Favor, Indicator, Scoring, Task};

use crate::dist::Dist;
use crate::error::{Error, Result, Rounded, if_formula};
use crate::method::Method;
use crate::numeric::{careful_sum, snap_to_whole};
use crate::queue::{Laws, Means, Methods, Queue, Room, SteadyState, Workload};
use crate::require;
use crate::warning::{WarningKind, Warnings};

const MOST_CLASSES: u64 = 64;

/// What an arrival does when every server is busy and one of them holds a job of a lower class.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "snake_case"))]
#[non_exhaustive]
pub enum Preemption {
    /// It waits for the next free server.
    Never,
    /// It takes the server of the latest arrival of the lowest class, which later resumes where
    /// it stopped. A job's wait is then all of its time out of service.
    Resume,
}

/// Classes of Poisson arrivals, each served in order of arrival and ahead of the classes after
/// it: a [`PriorityQueue`] but for the number of servers.
///
/// ```
/// use lindley::Dist;
/// use lindley::priority::{Preemption, PriorityWorkload};
///
/// let classes = [(3.0, Dist::exponential(0.5)?), (0.5, Dist::lognormal(4.0, 2.0)?)];
/// let load = PriorityWorkload::new(&classes, Preemption::Resume)?.with_waiting_room(20);
/// assert_eq!(load.offered_load(), 3.5);
/// # Ok::<(), lindley::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct PriorityWorkload {
    pub(crate) classes: Vec<Class>,
    pub(crate) preemption: Preemption,
    pub(crate) room: Room,
    pub(crate) patience: Option<Dist>,
    pub(crate) reach: Reach,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Class {
    pub(crate) rate: f64,
    pub(crate) service: Dist,
}

impl Class {
    fn load(&self) -> f64 {
        self.rate * self.service.mean()
    }

    /// For a class that loses no job.
    fn means(&self, servers: u64, wait_probability: Option<f64>, mean_wait: Option<f64>) -> Means {
        let wait_probability = wait_probability.map(|probability| probability.clamp(0.0, 1.0));
        let means = Means::lossless(self.rate, self.service.mean(), servers as f64);
        Means { wait_probability, mean_wait, ..means }
    }
}

fn total_rate(classes: &[Class]) -> f64 {
    classes.iter().fold(0.0, |sum, class| sum + class.rate)
}

fn total_load(classes: &[Class]) -> f64 {
    snap_to_whole(careful_sum(classes.iter().map(Class::load)))
}

/// Whether all classes are exponential with one mean.
fn is_common_rate(classes: &[Class]) -> bool {
    classes.iter().all(|class| {
        class.service.is_exponential() && class.service.mean() == classes[0].service.mean()
    })
}

/// For a model that gives means alone.
#[derive(Debug)]
struct MeansOnly;

impl Laws for MeansOnly {}

fn means_only(means: Means, method: Method) -> SteadyState {
    SteadyState::new(
        means,
        Methods { flow: Methods::FLOW_BALANCE, ..Methods::all(method) },
        MeansOnly,
    )
}

impl PriorityWorkload {
    /// From 1 to 64 classes, highest first, each as its arrival rate and its law of service.
    pub fn new(classes: &[(f64, Dist)], preemption: Preemption) -> Result<Self> {
        require::not_empty("classes", classes)?;
        require::limit("the number of classes", classes.len() as u64, MOST_CLASSES)?;
        let checked = classes.iter().enumerate().map(|(index, (rate, service))| {
            let rate =
                require::scale_or_zero(&format!("the arrival rate of class {index}"), *rate)?;
            require::positive(&format!("the mean service time of class {index}"), service.mean())?;
            Ok(Class { rate, service: service.clone() })
        });
        let classes = checked.collect::<Result<_>>()?;
        Ok(Self {
            classes,
            preemption,
            room: Room::Unlimited,
            patience: None,
            reach: Reach::Measured,
        })
    }

    /// Turns away a job of any class that finds this many present, **those in service
    /// included**. No admitted job is pushed out.
    pub fn with_capacity(self, capacity: u64) -> Result<Self> {
        Ok(Self { room: Room::Capacity(require::at_least("capacity", capacity, 1)?), ..self })
    }

    /// Turns away a job of any class that finds this many **waiting**.
    pub fn with_waiting_room(self, places: u64) -> Self {
        Self { room: Room::Waiting(places), ..self }
    }

    /// A job of any class gives up when its wait passes a time drawn from this law, so that every
    /// class is stable at any load. Under [`Preemption::Resume`] the wait includes interruptions,
    /// and a job can give up with part of its service done.
    ///
    /// The means are exact in an unlimited room where patience is exponential and all classes have
    /// one exponential law of service. Otherwise solving two classes or more is
    /// [`Error::NoFormula`], and the simulator estimates the figures.
    ///
    /// ```
    /// use lindley::Dist;
    /// use lindley::priority::{Preemption, PriorityQueue, PriorityWorkload};
    ///
    /// let call = Dist::exponential(1.0)?;
    /// let load = PriorityWorkload::new(&[(5.0, call.clone()), (15.0, call)], Preemption::Never)?;
    /// let state = PriorityQueue::new(load.with_patience(Dist::exponential(2.0 / 3.0)?), 20)?.solve()?;
    /// assert!((state.class(1)?.abandon_probability()? - 0.116_317_538).abs() < 1e-9);
    /// # Ok::<(), lindley::Error>(())
    /// ```
    #[doc(alias("reneging", "abandonment"))]
    pub fn with_patience(self, patience: Dist) -> Self {
        Self { patience: Some(patience), ..self }
    }

    /// Uses the approximations outside their measured limits too, where a mean wait would
    /// otherwise be [`Error::NoFormula`]. Such a class has a warning, and its wait can be off many
    /// times over. So can a size, which has no warning: check it by simulation.
    ///
    /// ```
    /// use lindley::Dist;
    /// use lindley::priority::{Preemption, PriorityQueue, PriorityWorkload};
    ///
    /// let classes = [(500.0, Dist::exponential(1.0)?), (240.0, Dist::exponential(2.0)?)];
    /// let load = PriorityWorkload::new(&classes, Preemption::Never)?.with_rough_estimates();
    /// let state = PriorityQueue::new(load, 1000)?.solve()?;
    /// assert!(state.class(1)?.mean_wait()? < 0.1 && state.warnings()[0].contains("rough"));
    /// # Ok::<(), lindley::Error>(())
    /// ```
    pub fn with_rough_estimates(self) -> Self {
        Self { reach: Reach::FillingGaps, ..self }
    }

    /// Each class's arrival rate and law of service, highest first.
    pub fn classes(&self) -> impl ExactSizeIterator<Item = (f64, &Dist)> {
        self.classes.iter().map(|class| (class.rate, &class.service))
    }

    /// Whether a class interrupts those below it.
    pub fn preemption(&self) -> Preemption {
        self.preemption
    }

    /// The law of patience, if jobs give up.
    pub fn patience(&self) -> Option<&Dist> {
        self.patience.as_ref()
    }

    /// The sum over classes of the arrival rate times the mean service time.
    pub fn offered_load(&self) -> f64 {
        total_load(&self.classes)
    }

    /// The load that an endless queue would not shed, which the servers must exceed for every
    /// class to be stable.
    pub(crate) fn lasting_load(&self) -> f64 {
        let Self { classes, preemption: _, room, patience, reach: _ } = self;
        if *room == Room::Unlimited && patience.is_none() { total_load(classes) } else { 0.0 }
    }

    /// One class alone, in the same room and with the same patience.
    pub(crate) fn alone(&self, class: &Class) -> Result<Workload> {
        let Self { classes: _, preemption: _, room, patience, reach: _ } = self;
        let plain = Workload::poisson(class.rate, class.service.clone())?;
        Ok(Workload { room: *room, patience: patience.clone(), ..plain })
    }
}

/// A [`PriorityWorkload`] on a given number of servers: the M/G/k/l-P model of Xu et al.
///
/// ```
/// use lindley::Dist;
/// use lindley::priority::{Preemption, PriorityQueue, PriorityWorkload};
///
/// let classes = [(2.0, Dist::exponential(0.1)?), (4.0, Dist::exponential(0.1)?)];
/// let pool = PriorityQueue::new(PriorityWorkload::new(&classes, Preemption::Resume)?, 1)?;
/// assert!((pool.solve()?.class(1)?.mean_response()? - 0.3125).abs() < 1e-15);
/// # Ok::<(), lindley::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct PriorityQueue {
    pub(crate) workload: PriorityWorkload,
    pub(crate) servers: u64,
    pub(crate) capacity: Option<u64>,
}

impl PriorityQueue {
    /// From 1 to 2⁵³ identical servers, and no more than the workload's capacity.
    pub fn new(workload: PriorityWorkload, servers: u64) -> Result<Self> {
        let capacity = Queue::new(workload.alone(&workload.classes[0])?, servers)?.capacity();
        Ok(Self { workload, servers, capacity })
    }

    /// The workload.
    pub fn workload(&self) -> &PriorityWorkload {
        &self.workload
    }

    /// The number of servers.
    pub fn servers(&self) -> u64 {
        self.servers
    }

    /// The most jobs that can be present, those in service included, or `None` without a limit.
    pub fn capacity(&self) -> Option<u64> {
        self.capacity
    }

    /// The long-run figures of each class, by the best method that there is for this model.
    ///
    /// Where the lower classes overload the pool, the others still get their figures. If even
    /// the highest does, that is [`Error::Unstable`].
    ///
    /// An approximation is used only where its error has been measured. Elsewhere a class's mean
    /// wait, or in a finite room the whole solution, is [`Error::NoFormula`], unless the workload
    /// allows [rough estimates](PriorityWorkload::with_rough_estimates).
    pub fn solve(&self) -> Result<PriorityState> {
        let (classes, stable) = (&self.workload.classes, self.stable_classes()?);
        let solved = match self.workload.reach {
            Reach::FillingGaps => self.solve_with_gaps_filled()?,
            Reach::Measured | Reach::Anywhere => self.solve_classes()?,
        };
        let loads: Vec<f64> = (1..=classes.len()).map(|end| total_load(&classes[..end])).collect();
        let mut warnings = Warnings::default();
        for (index, &load) in loads.iter().enumerate().skip(stable) {
            let (load, servers) = (Rounded(load), self.servers);
            warnings.push(WarningKind::Overloaded, format_args!("class {index} is unstable: with the classes above it, its load is {load} on {servers} servers"));
        }
        for (index, steady) in solved.iter().enumerate() {
            warnings
                .extend(steady.warnings.typed().map(|it| it.about(format_args!("class {index}"))));
        }
        Ok(PriorityState { stable: solved, loads, servers: self.servers, warnings })
    }

    fn solve_classes(&self) -> Result<Vec<SteadyState>> {
        let PriorityWorkload { classes, preemption: _, room: _, patience, reach: _ } =
            &self.workload;
        // Where nobody waits, nobody gives up.
        let patience = patience.as_ref().filter(|_| self.capacity != Some(self.servers));
        match (&classes[..], patience, self.capacity) {
            ([only], _, _) => {
                Ok(vec![Queue::new(self.workload.alone(only)?, self.servers)?.solve()?])
            }
            (_, Some(patience), _) => impatient::solve(self, patience),
            (_, None, Some(capacity)) => bounded::solve(self, capacity),
            (_, None, None) => self.solve_unlimited(),
        }
    }

    fn solve_with_gaps_filled(&self) -> Result<Vec<SteadyState>> {
        let has_wait = |steady: &SteadyState| steady.means.mean_wait.is_some();
        let anywhere = || {
            let workload = PriorityWorkload { reach: Reach::Anywhere, ..self.workload.clone() };
            let solved = Self { workload, ..*self }.solve_classes()?;
            Ok(solved.into_iter().map(measured::as_rough).collect::<Vec<_>>())
        };
        let Some(mut solved) = if_formula(self.solve_classes())? else { return anywhere() };
        if !solved.iter().all(has_wait) {
            for (steady, rough) in solved.iter_mut().zip(anywhere().unwrap_or_default()) {
                if !has_wait(steady) && has_wait(&rough) {
                    *steady = rough;
                }
            }
        }
        Ok(solved)
    }

    fn with_classes(&self, classes: Vec<Class>) -> Self {
        Self { workload: PriorityWorkload { classes, ..self.workload.clone() }, ..*self }
    }

    /// The stable classes, as if the room had no limit.
    fn solve_unlimited(&self) -> Result<Vec<SteadyState>> {
        let (served, stable) = (self.served_classes(), self.classes_within_servers());
        let solve_class = |index: usize| match self.workload.preemption {
            Preemption::Resume if total_rate(&served[..index]) == 0.0 => {
                let class = &served[index];
                Queue::new(Workload::poisson(class.rate, class.service.clone())?, self.servers)?
                    .solve()
            }
            preemption if self.servers == 1 => Ok(single_server::solve(&served, index, preemption)),
            Preemption::Resume if is_common_rate(&served[..=index]) => {
                Ok(common_rate::preemptive(&served[..=index], self.servers))
            }
            Preemption::Resume => {
                preemptive::solve(&served[..=index], self.servers, self.workload.reach)
            }
            Preemption::Never => Ok(common_rate::non_preemptive(&served, index, self.servers)),
        };
        if self.workload.preemption == Preemption::Never
            && self.servers > 1
            && !is_common_rate(&served)
        {
            return non_preemptive::solve(&served, stable, self.servers, self.workload.reach);
        }
        (0..stable).map(solve_class).collect()
    }

    /// How many classes, from the top, have a steady state. None is an error.
    pub(crate) fn stable_classes(&self) -> Result<usize> {
        match self.classes_within_servers() {
            _ if self.workload.lasting_load() == 0.0 => Ok(self.workload.classes.len()),
            0 => Err(Error::unstable(self.workload.classes[0].load(), self.servers)),
            stable => Ok(stable),
        }
    }

    fn classes_within_servers(&self) -> usize {
        let classes = &self.workload.classes;
        (1..=classes.len())
            .take_while(|&end| total_load(&classes[..end]) < self.servers as f64)
            .count()
    }

    /// The classes at the rates at which they are served: the first unstable one takes all that
    /// is left, and those after it get nothing.
    fn served_classes(&self) -> Vec<Class> {
        let (classes, stable) = (&self.workload.classes, self.classes_within_servers());
        let spare = self.servers as f64 - total_load(&classes[..stable]);
        let backlogged = classes
            .get(stable)
            .map(|class| Class { rate: spare / class.service.mean(), ..class.clone() });
        classes[..stable].iter().cloned().chain(backlogged).collect()
    }
}

/// The model in words, such as `M/G/4/20 with 2 preemptive classes`.
impl fmt::Display for PriorityQueue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let classes = &self.workload.classes;
        let service =
            if classes.iter().all(|class| class.service.is_exponential()) { "M" } else { "G" };
        write!(f, "M/{service}/{}", self.servers)?;
        if let Some(capacity) = self.capacity {
            write!(f, "/{capacity}")?;
        }
        if let Some(patience) = &self.workload.patience {
            write!(f, "+{}", patience.kendall())?;
        }
        match (classes.len(), self.workload.preemption) {
            (1, _) => write!(f, " with 1 class"),
            (count, Preemption::Never) => write!(f, " with {count} non-preemptive classes"),
            (count, Preemption::Resume) => write!(f, " with {count} preemptive classes"),
        }
    }
}

/// A solved [`PriorityQueue`]. Classes are numbered from 0, the highest.
///
/// ```
/// use lindley::priority::{Preemption, PriorityQueue, PriorityWorkload};
/// use lindley::{Dist, Error};
///
/// let classes = [(0.5, Dist::exponential(1.0)?), (0.7, Dist::exponential(1.0)?)];
/// let state = PriorityQueue::new(PriorityWorkload::new(&classes, Preemption::Never)?, 1)?.solve()?;
/// assert_eq!(state.class(0)?.mean_wait()?, 2.0);
/// assert!(matches!(state.class(1), Err(Error::Unstable { least_stable_servers: 2, .. })));
/// # Ok::<(), lindley::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct PriorityState {
    stable: Vec<SteadyState>,
    /// Each class's load with that of the classes above it.
    loads: Vec<f64>,
    servers: u64,
    pub(crate) warnings: Warnings,
}

impl PriorityState {
    /// One class's figures, or [`Error::Unstable`] if its queue grows without end. Its
    /// utilisation is its own share of the servers' time.
    pub fn class(&self, index: usize) -> Result<&SteadyState> {
        self.stable.get(index).ok_or_else(|| match self.loads.get(index) {
            Some(&load) => Error::unstable(load, self.servers),
            None => Error::invalid("class", index, format_args!("below {}", self.loads.len())),
        })
    }

    /// The figures of the classes that have a steady state, which are the highest ones.
    pub fn stable_classes(&self) -> &[SteadyState] {
        &self.stable
    }

    /// The weakest method behind any figure of any class.
    pub fn method(&self) -> Method {
        self.stable
            .iter()
            .map(SteadyState::method)
            .rev()
            .reduce(Method::weaker)
            .unwrap_or(Methods::FLOW_BALANCE)
    }

    /// What a reader of the figures should know, such as which classes are unstable.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }
}
