//! The queue whose Poisson rate switches between levels.

use super::{Log, fit};
use crate::dist::Dist;
use crate::error::{Error, Result};
use crate::method::Method;
use crate::numeric::linear::{self, Matrix, Vector};
use crate::numeric::matrix_exponential::MatrixExponential;
use crate::numeric::qbd::{self, Level};
use crate::numeric::{careful_sum, roots};
use crate::queue::{
    Laws, Means, Methods, Queue, SteadyState, Target, Workload, require_complete, worst_miss,
};
use crate::{erlang, require};

/// The solver keeps one matrix, of up to 2 kB, for each server.
const MOST_SERVERS: u64 = 20_000;
const MOST_WINDOWS: f64 = (1 << 20) as f64;
const METHOD: Method = Method::approximate("Markov-modulated Poisson fit", 2.0);

impl Log {
    /// Fits arrivals that are Poisson at a rate which switches between up to 16 levels, by
    /// maximum likelihood on the counts in windows of about half a service time.
    ///
    /// The windows are wider where there would be over a million, or over 16 for each job. Without
    /// a rate, or without any service, it is [`Error::NoAnswer`].
    pub fn bursty_workload(&self) -> Result<BurstyWorkload> {
        let poisson = self.workload()?;
        let windows = (2.0 * self.duration() / mean_residual(poisson.service()))
            .min(16.0 * self.jobs().len() as f64)
            .clamp(16.0, MOST_WINDOWS) as usize;
        let (chain, work) =
            fit::fit(&self.sums(windows, |_| 1.0), &self.sums(windows, |service| service));
        let switch_rates = chain.switch_rates()? * (windows as f64 / self.duration());
        let shares = linear::stationary(&switch_rates)?;
        // The chain's long run differs a little from the log's own stretch of it.
        let with_mean = |values: Vec<f64>, mean: f64| {
            let values = Vector::from_vec(values);
            &values / shares.dot(&values) * mean
        };
        let (rates, loads) =
            (with_mean(chain.means, self.arrival_rate()), with_mean(work, poisson.offered_load()));
        Ok(BurstyWorkload { poisson, rates, loads, shares, switch_rates })
    }
}

/// A Markov-modulated Poisson process fitted to a [`Log`], with the log's law of service time.
///
/// It is solved as the MMPP/M/k queue by the matrix-geometric method, which is exact for
/// exponential service. Any other law is replaced by exponential jobs of mean E\[S²\] / 2E\[S\], at
/// the rates that keep the load. That leaves the work in each burst as it is, and scales the noise
/// about it as the two-moment formula does. A log that needs only one level is solved as its
/// [`Log::workload`].
///
/// ```
/// use lindley::Target;
/// use lindley::trace::Log;
///
/// // Bursts of 200 jobs in 10 s, with 90 s between them.
/// let arrival = |job: u32| f64::from(job / 200) * 100.0 + f64::from(job % 200) * 0.05;
/// let log = Log::new((0..8000).map(|job| (arrival(job), 1.0)))?;
///
/// let targets = [Target::mean_wait(0.1)?];
/// assert_eq!(log.workload()?.servers_for(&targets)?, 4);
/// assert_eq!(log.servers_for(&targets)?, 20);
/// assert!((20..=23).contains(&log.bursty_workload()?.servers_for(&targets)?));
/// # Ok::<(), lindley::Error>(())
/// ```
///
/// # Limits
/// Up to 20,000 servers. The model's bursts last an exponential time, so where the real ones have a
/// fixed length, as a day has, it overstates the waits on too few servers. Its sizes are far better
/// than its waits: the guide to logs has the measured errors.
#[derive(Debug, Clone, PartialEq)]
pub struct BurstyWorkload {
    pub(crate) poisson: Workload,
    rates: Vector,
    /// The work that arrives in a unit of time: a burst of short jobs brings less than its rate says.
    loads: Vector,
    shares: Vector,
    /// Off the diagonal only.
    switch_rates: Matrix,
}

impl BurstyWorkload {
    /// The arrival rate at each level.
    pub fn arrival_rates(&self) -> &[f64] {
        self.rates.as_slice()
    }

    /// The offered load at each level, from the work that the log has there.
    pub fn offered_loads(&self) -> &[f64] {
        self.loads.as_slice()
    }

    /// The share of time at each level.
    pub fn time_shares(&self) -> &[f64] {
        self.shares.as_slice()
    }

    /// The long-run figures on `servers`, which must exceed the offered load.
    pub fn solve(&self, servers: u64) -> Result<SteadyState> {
        let queue = Queue::new(self.poisson.clone(), servers)?;
        if self.rates.len() == 1 {
            return queue.solve();
        }
        queue.require_stable()?;
        let service = self.poisson.service();
        let wait = Wait::new(self, servers)?;
        let means = Means::lossless(self.poisson.arrival_rate(), service.mean(), servers as f64)
            .waiting(wait.tail(0.0), wait.mean);
        let methods = Methods { flow: Methods::FLOW_BALANCE, ..Methods::all(METHOD) };
        Ok(SteadyState::new(means, methods, wait))
    }

    /// The least number of servers that meets every target.
    pub fn servers_for(&self, targets: &[Target]) -> Result<u64> {
        if self.rates.len() == 1 {
            return self.poisson.servers_for(targets);
        }
        require_complete(targets, &self.poisson)?;
        targets.iter().try_for_each(|target| target.require_reachable(&self.poisson, true))?;
        let (load, peak) = (self.poisson.offered_load(), self.loads.max());
        let (least, guess) = ((load as u64).saturating_add(1), (load * peak).sqrt() as u64);
        let miss = |servers| worst_miss(targets, &self.solve(servers)?);
        roots::least_integer(miss, least..=MOST_SERVERS, guess, guess / 4)?.ok_or_else(|| {
            Error::past_limit(
                "the size by the bursty formula",
                format_args!("over {MOST_SERVERS}"),
                MOST_SERVERS,
            )
        })
    }
}

fn mean_residual(service: &Dist) -> f64 {
    0.5 * service.mean() * (1.0 + service.scv())
}

/// P(wait > t) = `start` · exp(-kμ(I - R)t) · `ending`, with R the rate matrix of the levels at
/// which all servers are busy.
#[derive(Debug)]
struct Wait {
    start: Vector,
    decay: MatrixExponential,
    ending: Vector,
    /// The time in which `decay` counts: that between two departures.
    unit: f64,
    mean: f64,
    service: Dist,
}

impl Wait {
    fn new(load: &BurstyWorkload, servers: u64) -> Result<Self> {
        require::limit(
            "the servers in the bursty formula",
            erlang::checked_servers(servers)?,
            MOST_SERVERS,
        )?;
        let (service, size) = (load.poisson.service(), load.rates.len());
        // Time counts in the mean service of the stand-in jobs.
        let (offered, switches) = (&load.loads, &load.switch_rates * mean_residual(service));
        let level = |jobs: usize| Level {
            down: Matrix::identity(size, if jobs == 0 { 0 } else { size }) * jobs as f64,
            local: switches.clone(),
            up: Matrix::from_diagonal(offered),
        };
        let top = servers as usize;
        let stay = level(top).repeating_sojourn()?;
        let weights = qbd::weights(top, &stay, level)?;
        let slack = Matrix::identity(size, size) - Matrix::from_diagonal(offered) * stay;

        let ln_unit = weights.iter().map(|level| level.ln_scale).fold(f64::NEG_INFINITY, f64::max);
        let all_busy =
            linear::solve(&slack.transpose(), &weights[top].phases)? * weights[top].scale(ln_unit);
        let some_idle =
            weights[..top].iter().map(|level| level.phases.sum() * level.scale(ln_unit));
        let start = &all_busy / (careful_sum(some_idle) + all_busy.sum());
        let ending = &load.rates / load.poisson.arrival_rate();
        let unit = mean_residual(service) / servers as f64;
        let mean = unit * start.dot(&linear::solve(&slack, &ending)?).max(0.0);
        Ok(Self {
            start,
            decay: MatrixExponential::new(&-slack)?,
            ending,
            unit,
            mean,
            service: service.clone(),
        })
    }

    fn tail(&self, t: f64) -> f64 {
        self.decay.advance(&self.start, t / self.unit).dot(&self.ending).clamp(0.0, 1.0)
    }
}

impl Laws for Wait {
    fn wait_tail(&self, t: f64) -> Option<Result<f64>> {
        Some(Ok(self.tail(t)))
    }

    fn response_tail(&self, t: f64) -> Option<Result<f64>> {
        Some(self.service.expect(|x| if x > t { 1.0 } else { self.tail(t - x) }, &[t]))
    }

    fn precision(&self) -> f64 {
        1e-9
    }
}

#[cfg(test)]
mod tests {
    use approx::assert_relative_eq;

    use super::*;

    /// The expected values come from the balance equations of the chain, cut off at 1,500 jobs.
    #[test]
    fn exponential_service_is_solved_exactly() -> Result<()> {
        let switch_rates =
            Matrix::from_row_slice(3, 3, &[0.0, 0.1, 0.05, 0.6, 0.0, 0.2, 0.3, 0.1, 0.0]);
        let (rates, shares) =
            (Vector::from_vec(vec![0.5, 9.0, 3.0]), linear::stationary(&switch_rates)?);
        let poisson = Workload::poisson(shares.dot(&rates), Dist::exponential(1.0)?)?;
        let steady = BurstyWorkload { poisson, loads: rates.clone(), rates, shares, switch_rates }
            .solve(4)?;
        assert_relative_eq!(steady.wait_probability()?, 0.57668004946, max_relative = 1e-8);
        assert_relative_eq!(steady.mean_wait()?, 1.41887237653, max_relative = 1e-8);
        assert_relative_eq!(steady.wait_tail(5.0)?, 0.07795186860, max_relative = 1e-8);
        Ok(())
    }
}
