//! Devices and an edge server, event by event: any policy, at a constant or a modulated rate.
//!
//! A [`Population`] in the long run is checked like any [`System`]. Here are its start from empty,
//! and the latency at one position.

mod edge;
mod latency;
mod path;

pub use latency::cross_check_latency;
use path::{Path, Promises, Totals};

use super::driver::{PATHS, Plan, run_repeated, run_steady};
use super::histogram::Histogram;
use super::report::{Claim, Named};
use super::sampler::{Stream, streams};
use super::system::{Simulator, System};
use super::{Estimate, Estimates, Options, Report};
use crate::error::{Error, Result, if_formula};
use crate::numeric::mean_decay;
use crate::offload::{Policy, Population};
use crate::require;

const DEFAULT_BUDGET: u64 = 20_000_000;
const MAIN: &str = "mean_utility";

/// Any policy can be simulated, at a constant or a modulated rate.
///
/// ```
/// use lindley::Dist;
/// use lindley::offload::{EdgeServer, Population, Utility};
/// use lindley::simulate::{self, Options, Verdict};
///
/// let (server, local_mean) = (EdgeServer::constant(1.0)?, Dist::uniform(2.0, 10.0)?);
/// let users = Population::new(1.5, server, local_mean, Utility::exponential(0.1)?)?;
/// let report = simulate::cross_check(&users.with_risk_rule(0.1)?, &Options::seeded(1))?;
/// assert_eq!(report.verdict(), Verdict::Agrees);
/// # Ok::<(), lindley::Error>(())
/// ```
///
/// | Name | Meaning |
/// |---|---|
/// | `admission` | The share of tasks that the edge server completes |
/// | `reneging` | The share that join, and then leave or are timed out |
/// | `mean_utility`, `mean_latency` | Over all tasks; the first is the main figure |
/// | `utility_p1`, `_p10`, `_p25`, `_p50`, `_p75`, `_p90`, `_p99` | Percentiles of utility |
/// | `outage` | Under the risk rule: of the tasks that the server completes, the share that took longer than their latency at risk on joining |
/// | `observations` | Under learning: the mean number of services that a task saw before it left |
///
/// A queue that grows past 50,000 tasks is [`Error::PastLimit`].
impl System for Population {
    const SIMULATOR: Simulator<Self> = Simulator { cross_check, estimate };
}

fn cross_check(population: &Population, options: &Options) -> Result<Report> {
    let outcome = if_formula(population.solve())?;
    estimate(population, options)?.compare(options, |named| {
        Ok(outcome.and_then(|outcome| {
            let value = match (named.name.as_str(), population.policy) {
                ("admission", _) => outcome.admission(),
                ("reneging", _) => 0.0,
                (MAIN, _) => outcome.mean_utility(),
                ("mean_latency", _) => outcome.mean_latency(),
                ("outage", Policy::Risk(risk)) => risk,
                _ => return None,
            };
            Some(Claim::new(value, outcome.method()))
        }))
    })
}

fn estimate(population: &Population, options: &Options) -> Result<Estimates> {
    let (server, arrival_rate) = (&population.server, population.arrival_rate);
    let load = server.constant_rate().map_or(0.0, |rate| match population.policy {
        Policy::QueueLimit(u64::MAX) => arrival_rate / rate,
        Policy::ServiceTimeout(timeout) => arrival_rate * timeout * mean_decay(rate * timeout),
        _ => 0.0,
    });
    if load >= 1.0 {
        return Err(Error::unstable(load, 1));
    }
    // All paths start in one state, so they agree with each other long before they have left it.
    let rates = server.modulation.service_rates.iter().chain(&server.modulation.leaving_rates);
    let slowest = rates.copied().filter(|&rate| rate > 0.0).fold(f64::INFINITY, f64::min);
    let plan =
        Plan { least_warm_up: 10.0 * arrival_rate / slowest, default_budget: DEFAULT_BUDGET };
    let promises = Promises::default();
    let path = |stream| Path::new(population, &promises, stream);
    let mut paths: Vec<Path> =
        streams(options.seed()).take(PATHS).map(path).collect::<Result<_>>()?;
    let main = |paths: &[Path], _| mean_utility(paths.iter().map(Path::totals));
    let run = run_steady(&mut paths, plan, options, main)?;
    let totals: Vec<&Totals> = paths.iter().map(Path::totals).collect();
    Ok(Estimates::new(figures(&totals, population.policy), MAIN, run))
}

/// Estimates the figures of the tasks created within `duration` of an empty start, each followed
/// to its end. This is the paper's experiment, and it needs no steady state.
///
/// ```
/// use lindley::Dist;
/// use lindley::offload::{EdgeServer, Population, Utility};
/// use lindley::simulate::{Options, offload};
///
/// let (server, local_mean) = (EdgeServer::constant(1.0)?, Dist::uniform(2.0, 10.0)?);
/// let users = Population::new(1.5, server, local_mean, Utility::exponential(0.1)?)?;
/// let swamped = users.with_service_timeout(3.0)?;
/// let estimates = offload::estimate_from_empty(&swamped, 300.0, &Options::seeded(1))?;
/// assert!(estimates.get("mean_utility")?.value() < 0.1);
/// # Ok::<(), lindley::Error>(())
/// ```
pub fn estimate_from_empty(
    population: &Population,
    duration: f64,
    options: &Options,
) -> Result<Estimates> {
    /// Each result holds a histogram, so one result is many short runs.
    const MOST_RESULTS: u64 = 256;
    const BUDGET: u64 = 2_000_000;
    let expected = population.arrival_rate * require::scale("duration", duration)?;
    let tasks =
        require::limit("the number of tasks in one run", expected.round() as u64, 10_000_000)?;
    let runs = options.most_jobs(BUDGET).div_ceil(MOST_RESULTS).div_ceil(tasks.max(1));
    let promises = Promises::default();
    let experiment = |stream: &mut Stream| {
        let mut path = Path::new(population, &promises, stream.clone())?;
        (0..runs).try_for_each(|_| path.run_from_empty(duration))?;
        Ok(path.totals().clone())
    };
    let size = (runs * tasks.max(1), BUDGET, MOST_RESULTS);
    let (totals, run) = run_repeated(size, options, experiment, |all| mean_utility(all.iter()))?;
    if totals.iter().all(|totals| totals.tasks == 0.0) {
        return Err(Error::no_answer(
            "the mean utility",
            "no task was created within the duration",
        ));
    }
    Ok(Estimates::new(figures(&totals.iter().collect::<Vec<_>>(), population.policy), MAIN, run))
}

fn mean_utility<'a>(paths: impl Iterator<Item = &'a Totals>) -> Estimate {
    Estimate::ratio(paths.map(|path| (path.utility, path.tasks)))
}

fn figures(paths: &[&Totals], policy: Policy) -> Vec<Named> {
    let each = |part: fn(&Totals) -> (f64, f64)| paths.iter().map(move |path| part(path));
    let mut figures = vec![
        Named::new("admission", Estimate::share(each(|t| (t.admitted, t.tasks)))),
        Named::new("reneging", Estimate::share(each(|t| (t.reneged, t.tasks)))),
        Named::new(MAIN, mean_utility(paths.iter().copied())),
        Named::new("mean_latency", Estimate::ratio(each(|t| (t.latency, t.tasks)))),
    ];
    figures.extend(match policy {
        Policy::Risk(_) if paths.iter().any(|path| path.admitted > 0.0) => {
            Some(Named::new("outage", Estimate::share(each(|t| (t.late, t.admitted)))))
        }
        Policy::Learning(..) => {
            Some(Named::new("observations", Estimate::ratio(each(|t| (t.observations, t.reneged)))))
        }
        _ => None,
    });
    figures.extend([1, 10, 25, 50, 75, 90, 99].map(|percent| {
        let utilities = paths.iter().map(|path| &path.utilities);
        let estimate = Histogram::quantile(utilities, f64::from(percent) / 100.0);
        Named::new(format_args!("utility_p{percent}"), estimate)
    }));
    figures
}
