//! What a policy made of a site's jobs.

use super::{CapacityCurve, Departure, Observer, Policy, Site, Span};
use crate::error::{Error, Number, Result};
use crate::method::Method;

/// What a policy made of a [`Site`]'s jobs, from the first arrival until every job has ended and
/// has either left or reached its deadline. The figures are exact for those jobs.
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Replay {
    policy: Option<Policy>,
    capacity: CapacityCurve,
    end_times: Vec<f64>,
    #[cfg_attr(feature = "serde", serde(skip))]
    pub(super) frontiers: Vec<Option<f64>>,
    missed_jobs: u64,
    unfinished_jobs: u64,
    undelivered: f64,
    shortfall: f64,
    delivered_share: f64,
    pub(super) hindsight_peak: Option<f64>,
    pub(super) gain_kept: Option<f64>,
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
    pub(super) fn empty(site: &Site, policy: Option<Policy>) -> Self {
        Self {
            policy,
            capacity: CapacityCurve::starting(site.origin),
            end_times: vec![0.0; site.jobs.len()],
            frontiers: Vec::new(),
            missed_jobs: 0,
            unfinished_jobs: 0,
            undelivered: 0.0,
            shortfall: 0.0,
            delivered_share: 1.0,
            hindsight_peak: None,
            gain_kept: None,
            mean_in_system: 0.0,
            mean_frontier: None,
            totals: Totals { origin: site.origin, power: site.unit, ..Totals::default() },
        }
    }

    pub(super) fn closed(mut self, site: &Site) -> Result<Self> {
        let end = self.totals.end.max(site.horizon);
        if end > 1e200 {
            return Err(Error::past_limit("the time that the jobs take", Number(end), "1e200"));
        }
        self.capacity.extend(end, 0.0);
        self.mean_in_system = self.totals.job_time / end;
        let work = site.job_count() as f64 * site.mean(|job| job.weight * job.service);
        self.delivered_share = (1.0 - self.shortfall / site.unit / work).max(0.0);
        Ok(self)
    }

    /// The policy, unless a [`Scheduler`](super::Scheduler) was run.
    pub fn policy(&self) -> Option<Policy> {
        self.policy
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

    /// The work that came too late or never, as power times time. It is
    /// [`undelivered`](Self::undelivered), and for a job without a leaving time the work that it
    /// had left at its deadline.
    pub fn shortfall(&self) -> f64 {
        self.shortfall
    }

    /// The share of all work that is not in the [`shortfall`](Self::shortfall).
    pub fn delivered_share(&self) -> f64 {
        self.delivered_share
    }

    /// The policy's peak had every job declared when it would really leave. Only
    /// [`Site::compare`] gives it, and only if some job has a leaving time.
    pub fn hindsight_peak(&self) -> Option<f64> {
        self.hindsight_peak
    }

    /// The fall of the peak from that without deferral, over the fall to the
    /// [`hindsight_peak`](Self::hindsight_peak). There is none where hindsight gains nothing.
    pub fn gain_kept(&self) -> Option<f64> {
        self.gain_kept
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
        let power = departure.weight * self.totals.power;
        self.undelivered += departure.undone * power;
        self.shortfall += departure.short * power;
    }
}
