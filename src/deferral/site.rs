//! A list of jobs, and what a policy makes of it.

use super::engine::pluggable;
use super::{
    CapacityCurve, Demand, Departure, Engine, Job, Observer, Policy, Scheduler, Span, miss_target,
    steadiness,
};
use crate::error::{Error, Number, Result};
use crate::method::Method;
use crate::numeric::{careful_sum, roots};
use crate::require;

/// The jobs of a charging site or a cluster, from a log or a sampled path.
///
/// ```
/// use lindley::deferral::{Job, Policy, Site};
///
/// // Two cars come at 8:00, need 2 h each at 6.6 kW, and stay until 16:00.
/// let site = Site::new(&[Job::new(8.0, 2.0, 16.0)?; 2])?.with_power(6.6)?;
/// assert_eq!(site.replay(Policy::Immediate)?.capacity().peak(), 13.2);
/// assert_eq!(site.replay(Policy::ExactScheduling)?.capacity().peak(), 3.3);
/// # Ok::<(), lindley::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Site {
    /// In order of arrival, each with its place in the caller's list. Times count from `origin`.
    jobs: Vec<(usize, Job)>,
    origin: f64,
    /// The last time at which a job that has not left is due.
    horizon: f64,
    overfull_jobs: usize,
    power: f64,
}

impl Site {
    /// From jobs in any order, of which at least one has work.
    ///
    /// Times may count from any origin. The last deadline must come within 1e12 mean service
    /// times of the first arrival, since beyond that a float's rounding would swallow the work.
    pub fn new(jobs: &[Job]) -> Result<Self> {
        require::not_empty("jobs", jobs)?;
        let overfull_jobs = jobs.iter().filter(|job| job.is_overfull()).count();
        let origin = jobs.iter().fold(f64::INFINITY, |first, job| first.min(job.arrival));
        let mut jobs: Vec<_> = jobs.iter().map(|job| job.since(origin)).enumerate().collect();
        jobs.sort_by(|a, b| a.1.arrival.total_cmp(&b.1.arrival));
        let last_deadline = jobs.iter().fold(0.0_f64, |last, (_, job)| last.max(job.due));
        let horizon = jobs.iter().fold(0.0_f64, |last, (_, job)| last.max(job.last_claim()));
        let site = Self { jobs, origin, horizon, overfull_jobs, power: 1.0 };
        let mean_service = require::scale("the mean service time", site.mean(Job::service))?;
        let reading = (origin.abs() + last_deadline) / mean_service;
        if reading > 1e12 {
            let quantity = "the clock's reading in mean service times";
            return Err(Error::past_limit(quantity, Number(reading), "1e12"));
        }
        Ok(site)
    }

    /// Sets the full power of one job. Without it, capacity counts jobs at full power.
    pub fn with_power(self, power: f64) -> Result<Self> {
        Ok(Self { power: require::scale("power", power)?, ..self })
    }

    /// The number of jobs.
    pub fn job_count(&self) -> u64 {
        self.jobs.len() as u64
    }

    /// The stationary model of these jobs: Poisson arrivals at their mean rate, from the first
    /// arrival to the last deadline of a job that has not left, with their pairs of service time and laxity.
    /// [`warnings`](Self::warnings) says if it does not fit.
    pub fn demand(&self) -> Result<Demand> {
        let pairs: Vec<_> = self.jobs.iter().map(|(_, job)| (job.service, job.laxity())).collect();
        Demand::from_pairs(pairs.len() as f64 / self.horizon, &pairs)?.with_power(self.power)
    }

    /// Jobs whose work does not fit their stay, and a log that [`demand`](Self::demand) does not
    /// describe. A long, steady Poisson stream draws the second warning once in 10,000 logs.
    pub fn warnings(&self) -> Vec<String> {
        let overfull = (self.overfull_jobs > 0).then(|| {
            format!(
                "the work of {} of {} jobs does not fit before the deadline: they have no laxity, \
                 and count as on time if served at full power until done",
                self.overfull_jobs,
                self.jobs.len()
            )
        });
        let mean_stay = self.mean(|job| job.service + job.laxity());
        let doubt = steadiness::doubt(&self.jobs, self.horizon, self.mean(Job::service), mean_stay);
        overfull.into_iter().chain(doubt).collect()
    }

    /// Runs a policy on the jobs. The cost is the number of jobs times the logarithm of the
    /// number present.
    pub fn replay(&self, policy: Policy) -> Result<Replay> {
        let mut engine = Engine::new(policy.checked()?, self.power);
        let mut replay = Replay::empty(self);
        if let Policy::LeastLaxity { .. } | Policy::CappedLeastLaxity { .. } = policy {
            replay.frontiers = vec![None; self.jobs.len()];
        }
        for (index, job) in &self.jobs {
            engine.admit(*index, job, &mut replay);
            if let Some(frontier) = replay.frontiers.get_mut(*index) {
                *frontier = engine.frontier();
            }
        }
        engine.advance(f64::INFINITY, &mut replay);
        replay.closed(self)
    }

    /// Runs a scheduler of your own on the jobs.
    pub fn replay_with(&self, scheduler: &mut (impl Scheduler + ?Sized)) -> Result<Replay> {
        let mut replay = Replay::empty(self);
        pluggable::run(&self.jobs, self.origin, scheduler, &mut replay)?;
        replay.closed(self)
    }

    /// The least cap, to a relative 1e-6, under which [`Policy::CappedLeastLaxity`] misses at most
    /// the share `max_miss` of the jobs. It is out of reach if more than that leave too early to
    /// be served even at full power.
    ///
    /// ```
    /// use lindley::deferral::{Job, Site};
    ///
    /// let site = Site::new(&[Job::new(0.0, 1.0, 2.0)?, Job::new(0.0, 2.0, 4.0)?])?;
    /// // Three hours of work in four.
    /// assert!((site.max_power_for(0.0)? - 0.75).abs() < 1e-5);
    /// # Ok::<(), lindley::Error>(())
    /// ```
    pub fn max_power_for(&self, max_miss: f64) -> Result<f64> {
        let max_miss = miss_target(max_miss)?;
        let uncapped = self.replay(Policy::Immediate)?;
        if uncapped.miss_probability() > max_miss {
            let reason = format!(
                "{} of {} jobs leave too early to be served even at full power",
                uncapped.missed_jobs(),
                self.jobs.len()
            );
            return Err(Error::out_of_reach(
                format_args!("of {} missed", Number(max_miss)),
                reason,
            ));
        }
        let over = |max_power: f64| {
            let mut misses = MissCount(0);
            let mut engine = Engine::new(Policy::CappedLeastLaxity { max_power }, 1.0);
            self.jobs.iter().for_each(|(index, job)| engine.admit(*index, job, &mut misses));
            engine.advance(f64::INFINITY, &mut misses);
            // Only the sign means anything: the count is a staircase.
            Ok(if misses.0 as f64 / self.jobs.len() as f64 > max_miss { 1.0 } else { -1.0 })
        };
        const LEAST: f64 = 1e-15;
        let most = uncapped.capacity.peak() / self.power + 1.0;
        match roots::crossing_between(over, LEAST, most, 1e-6)? {
            LEAST => Err(Error::no_answer("the least cap", "every cap meets the target")),
            // The margin covers the rounding of the cap on its way back to jobs.
            cap => Ok(cap * self.power * (1.0 + 4.0 * f64::EPSILON)),
        }
    }

    fn mean(&self, f: impl Fn(&Job) -> f64) -> f64 {
        careful_sum(self.jobs.iter().map(|(_, job)| f(job))) / self.jobs.len() as f64
    }
}

struct MissCount(u64);

impl Observer for MissCount {
    fn span(&mut self, _: Span) {}

    fn depart(&mut self, departure: Departure) {
        self.0 += u64::from(departure.is_miss);
    }
}

/// What a policy made of a [`Site`]'s jobs, from the first arrival until every job has ended and
/// has either left or reached its deadline. The figures are exact for those jobs.
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Replay {
    capacity: CapacityCurve,
    end_times: Vec<f64>,
    #[cfg_attr(feature = "serde", serde(skip))]
    frontiers: Vec<Option<f64>>,
    missed_jobs: u64,
    unfinished_jobs: u64,
    undelivered: f64,
    mean_in_system: f64,
    mean_frontier: Option<f64>,
    #[cfg_attr(feature = "serde", serde(skip))]
    totals: Totals,
}

#[derive(Debug, Clone, Default, PartialEq)]
struct Totals {
    origin: f64,
    power: f64,
    end: f64,
    job_time: f64,
    frontier_time: f64,
}

impl Replay {
    fn empty(site: &Site) -> Self {
        Self {
            capacity: CapacityCurve::starting(site.origin),
            end_times: vec![0.0; site.jobs.len()],
            frontiers: Vec::new(),
            missed_jobs: 0,
            unfinished_jobs: 0,
            undelivered: 0.0,
            mean_in_system: 0.0,
            mean_frontier: None,
            totals: Totals { origin: site.origin, power: site.power, ..Totals::default() },
        }
    }

    fn closed(mut self, site: &Site) -> Result<Self> {
        let end = self.totals.end.max(site.horizon);
        if end > 1e200 {
            return Err(Error::past_limit("the time that the jobs take", Number(end), "1e200"));
        }
        self.capacity.extend(end, 0.0);
        self.mean_in_system = self.totals.job_time / end;
        Ok(self)
    }

    /// The capacity over time, with its peak, variance and quantiles.
    pub fn capacity(&self) -> &CapacityCurve {
        &self.capacity
    }

    /// The number of jobs that ended after their deadline, or left before they were done.
    pub fn missed_jobs(&self) -> u64 {
        self.missed_jobs
    }

    /// [`missed_jobs`](Self::missed_jobs) as a share of all jobs.
    pub fn miss_probability(&self) -> f64 {
        self.missed_jobs as f64 / self.end_times.len() as f64
    }

    /// The number of jobs that left before they were done.
    pub fn unfinished_jobs(&self) -> u64 {
        self.unfinished_jobs
    }

    /// The work that those jobs did not get, as power times time.
    pub fn undelivered(&self) -> f64 {
        self.undelivered
    }

    /// The mean number of jobs present and not yet done.
    pub fn mean_in_system(&self) -> f64 {
        self.mean_in_system
    }

    /// When each job was done or left, in the order in which the site was given them.
    pub fn end_times(&self) -> &[f64] {
        &self.end_times
    }

    /// The frontier of Least Laxity First (eq. 12), averaged over the time that jobs are present:
    /// the greatest laxity among the jobs in service. Other policies have none.
    pub fn mean_frontier(&self) -> Option<f64> {
        self.mean_frontier
    }

    /// The frontier just after the job at this index arrived.
    pub fn frontier_at_arrival(&self, index: usize) -> Option<f64> {
        self.frontiers.get(index).copied().flatten()
    }

    /// How the figures were obtained.
    pub fn method(&self) -> Method {
        Method::exact("replay")
    }
}

impl Observer for Replay {
    fn span(&mut self, span: Span) {
        let time = span.to - span.from;
        self.capacity.extend(span.to, span.capacity * self.totals.power);
        self.totals.end = span.to;
        self.totals.job_time += time * span.jobs as f64;
        if let Some(frontier) = span.frontier {
            self.totals.frontier_time += time;
            let mean = self.mean_frontier.get_or_insert(frontier);
            *mean += (frontier - *mean) * (time / self.totals.frontier_time);
        }
    }

    fn depart(&mut self, departure: Departure) {
        self.end_times[departure.index] = self.totals.origin + departure.time;
        self.missed_jobs += u64::from(departure.is_miss);
        self.unfinished_jobs += u64::from(departure.undone > 0.0);
        self.undelivered += departure.undone * self.totals.power;
    }
}
