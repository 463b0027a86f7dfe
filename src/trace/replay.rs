//! The log's own jobs on k servers.

use std::collections::BinaryHeap;
use std::fmt;

use super::Log;
use crate::erlang;
use crate::error::{Error, Result, Rounded};
use crate::method::Method;
use crate::numeric::{careful_sum, quantile_rank, roots};
use crate::queue::{Figure, Outcomes, Target, figure_accessors};
use crate::recursion::{Earliest, MultiServer};

impl Log {
    /// Serves the jobs in order of arrival on `servers` that start idle, by the recursion of
    /// Kiefer and Wolfowitz. It takes O(n log k) time and 8 bytes a job.
    ///
    /// Any load has an answer, since the log ends. Where [`offered_load`](Self::offered_load) is
    /// over `servers`, a longer log would wait longer.
    pub fn replay(&self, servers: u64) -> Result<Replay> {
        let mut pool = MultiServer::new(erlang::checked_servers(servers)?)?;
        let (start, rounding) = (self.start(), self.rounding());
        let mut waits = Vec::with_capacity(self.jobs().len());
        let (mut previous, mut duration) = (start, 0.0_f64);
        for &(arrival, service) in self.jobs() {
            let delay = pool.serve(arrival - previous, service)?;
            waits.push(if delay.wait() > rounding { delay.wait() } else { 0.0 });
            duration = duration.max(arrival - start + delay.response());
            previous = arrival;
        }
        Ok(Replay { log: self.clone(), servers, waits, duration })
    }

    /// The least number of servers on which the replay meets every target: that number does, and
    /// one less does not.
    ///
    /// Unlike a formula, a replay can meet a wait of 0 or a service level of 100%. It can also
    /// meet a loose target with fewer servers than the offered load; add a
    /// [`Target::utilization`] to rule that out.
    ///
    /// ```
    /// let log = lindley::trace::Log::new([(0.0, 4.0), (1.0, 4.0), (2.0, 4.0)])?;
    /// assert_eq!(log.servers_for(&[lindley::Target::mean_wait(1.0)?])?, 2);
    /// # Ok::<(), lindley::Error>(())
    /// ```
    pub fn servers_for(&self, targets: &[Target]) -> Result<u64> {
        Outcomes::LOSSLESS.require_binding(targets)?;
        let peak = self.peak_concurrency();
        let unhindered = self.replay(peak)?;
        // Past the peak nobody waits, so only the utilization still falls.
        let mut most = peak;
        for target in targets {
            if unhindered.miss(target)? <= 0.0 {
                continue;
            }
            let value = unhindered.figure(target.figure())?;
            let needed = (value * peak as f64 / target.limit()).ceil() + 1.0;
            if target.figure() != Figure::Utilization {
                let reason = format!("the service time alone gives {}", Rounded(value));
                return Err(Error::out_of_reach(target, reason));
            } else if needed >= erlang::MOST_SERVERS as f64 {
                return Err(Error::out_of_reach(target, "only endless servers would meet it"));
            }
            most = most.max(needed as u64);
        }
        drop(unhindered);
        let miss = |servers| {
            let replay = self.replay(servers)?;
            let worse = |worst: f64, target| Ok(worst.max(replay.miss(target)?));
            targets.iter().try_fold(f64::NEG_INFINITY, worse)
        };
        let load = self.offered_load().min(most as f64);
        let guess = (load * most as f64).sqrt() as u64;
        roots::least_integer(miss, 1..=most, guess, guess / 4)?
            .ok_or_else(|| Error::no_convergence("the search for the least servers"))
    }

    /// The most jobs that would be in service at once if none waited: the least number of servers
    /// on which none does.
    pub fn peak_concurrency(&self) -> u64 {
        let (mut ends, rounding) = (BinaryHeap::<Earliest<f64>>::new(), self.rounding());
        for &(arrival, service) in self.jobs() {
            let end = Earliest(arrival + service);
            let free = ends.peek_mut().filter(|first| first.0 <= arrival + 0.5 * rounding);
            if free.map(|mut first| *first = end).is_none() {
                ends.push(end);
            }
        }
        ends.len() as u64
    }
}

/// What the jobs of a [`Log`] meet on a number of servers. It is exact for that log, and no
/// promise about the next.
///
/// Averages over time run from the first arrival to the last departure. A quantile is one of the
/// jobs' own times, never an interpolation, and takes O(n) time.
///
/// ```
/// let replay = lindley::trace::Log::new([(0.0, 4.0), (1.0, 4.0), (2.0, 4.0)])?.replay(2)?;
/// assert_eq!(replay.waits(), [0.0, 0.0, 2.0]);
/// assert_eq!(replay.response_quantile(0.99)?, 6.0);
/// assert_eq!(replay.utilization()?, 0.75);
/// # Ok::<(), lindley::Error>(())
/// ```
#[derive(Clone, PartialEq)]
pub struct Replay {
    log: Log,
    servers: u64,
    waits: Vec<f64>,
    duration: f64,
}

impl Replay {
    /// The number of servers.
    pub fn servers(&self) -> u64 {
        self.servers
    }

    /// Each job's time in the queue, in the order of [`Log::jobs`].
    pub fn waits(&self) -> &[f64] {
        &self.waits
    }

    /// Any figure, by name. No job is lost, so the shares blocked and giving up are 0.
    pub fn figure(&self, figure: Figure) -> Result<f64> {
        let service = self.log.mean_service();
        let wait = || careful_sum(self.waits.iter().copied()) / self.waits.len() as f64;
        Ok(match figure.checked()?.over_all_jobs() {
            Figure::Utilization => (self.per_time(service) / self.servers as f64).min(1.0),
            Figure::Throughput => self.per_time(1.0),
            Figure::BlockingProbability
            | Figure::AbandonProbability
            | Figure::FailureProbability => 0.0,
            Figure::WaitProbability => self.share(|wait| wait > 0.0),
            Figure::MeanWait => wait(),
            Figure::MeanResponse => wait() + service,
            Figure::MeanQueueLength => self.per_time(wait()),
            Figure::MeanInSystem => self.per_time(wait() + service),
            Figure::ServiceLevel(within) => self.share(|wait| wait <= within + self.log.rounding()),
            Figure::WaitQuantile(p) => quantile(self.waits.clone(), p),
            Figure::ResponseQuantile(p) => quantile(self.responses().collect(), p),
            Figure::StateProbability(jobs) => self.share_of_time_with(jobs),
            other => return Err(Error::no_formula(other, "a replay")),
        })
    }

    figure_accessors!();

    /// Exact, for this log.
    pub fn method(&self) -> Method {
        Method::exact("replay of the log")
    }

    /// Whether the replay meets a target.
    pub fn meets(&self, target: &Target) -> Result<bool> {
        Ok(self.miss(target)? <= 0.0)
    }

    pub(crate) fn miss(&self, target: &Target) -> Result<f64> {
        let value = self.figure(target.figure())?;
        let is_time = target.figure().is_over_served();
        let rounding = self.log.rounding() + 4.0 * f64::EPSILON * value;
        let is_at_limit =
            is_time && target.limit() > 0.0 && (value - target.limit()).abs() <= rounding;
        Ok(if is_at_limit { 0.0 } else { target.miss_of(value) })
    }

    fn responses(&self) -> impl Iterator<Item = f64> {
        self.waits.iter().zip(self.log.jobs()).map(|(wait, job)| wait + job.1)
    }

    fn share(&self, counts: impl Fn(f64) -> bool) -> f64 {
        self.waits.iter().filter(|&&wait| counts(wait)).count() as f64 / self.waits.len() as f64
    }

    /// Little's law: the time average of what each job adds `mean` to.
    fn per_time(&self, mean: f64) -> f64 {
        if mean == 0.0 { 0.0 } else { self.waits.len() as f64 * mean / self.duration }
    }

    fn share_of_time_with(&self, jobs: u64) -> f64 {
        if self.duration == 0.0 {
            return f64::from(u8::from(jobs == 0));
        }
        let arrivals = self.log.jobs().iter().map(|job| job.0 - self.log.start());
        let mut stays = arrivals.zip(self.responses()).peekable();
        let (mut departures, mut now, mut time) = (BinaryHeap::<Earliest<f64>>::new(), 0.0, 0.0);
        while stays.peek().is_some() || !departures.is_empty() {
            let departure = departures.peek().map_or(f64::INFINITY, |first| first.0);
            let arriving = stays.next_if(|stay| stay.0 < departure);
            let next = arriving.map_or(departure, |stay| stay.0);
            time += if departures.len() as u64 == jobs { next - now } else { 0.0 };
            now = next;
            match arriving {
                Some((arrival, response)) => departures.push(Earliest(arrival + response)),
                None => drop(departures.pop()),
            }
        }
        (time / self.duration).min(1.0)
    }
}

impl fmt::Debug for Replay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Replay")
            .field("log", &self.log)
            .field("servers", &self.servers)
            .finish_non_exhaustive()
    }
}

fn quantile(mut times: Vec<f64>, p: f64) -> f64 {
    let rank = quantile_rank(p, times.len());
    *times.select_nth_unstable_by(rank - 1, f64::total_cmp).1
}
