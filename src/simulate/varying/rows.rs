//! The totals of intervals or instants, over many runs.

use super::day::{Day, Setting};
use crate::error::{Error, Number, Result};
use crate::queue::{Figure, Room};
use crate::require;
use crate::simulate::driver;
use crate::simulate::engine::Rules;
use crate::simulate::histogram::Histogram;
use crate::simulate::sampler::Stream;
use crate::simulate::{Estimate, Estimates, Options};

const DEFAULT_BUDGET: u64 = 100_000_000;
/// In one run from start to finish.
pub(super) const MOST_JOBS: u64 = 50_000_000;
/// The most rows of totals kept over all runs.
const MOST_ROWS: u64 = 1_000_000;

pub(super) const MOST_PROBES: usize = 512;

/// The totals of an interval, or of the instant at the end of a stage.
#[derive(Debug, Clone, Default)]
pub(super) struct Row {
    pub(super) arrivals: f64,
    pub(super) blocked: f64,
    pub(super) waited: f64,
    pub(super) abandoned: f64,
    pub(super) wait: f64,
    pub(super) abandoned_wait: f64,
    pub(super) response: f64,
    pub(super) in_time: Vec<f64>,
    /// The waits of the first [`MOST_PROBES`] probes, for their percentiles.
    pub(super) probes: Vec<f64>,
    /// The time watched, and the time that it held of servers, busy servers and waiting jobs.
    time: f64,
    pub(super) servers: f64,
    busy: f64,
    queued: f64,
}

impl Row {
    pub(super) fn new(service_levels: usize) -> Self {
        Self { in_time: vec![0.0; service_levels], ..Self::default() }
    }

    /// Adds time spent with so many jobs present and so many servers.
    #[inline]
    pub(super) fn watch(&mut self, time: f64, present: u64, servers: u64) {
        self.time += time;
        self.servers += time * servers as f64;
        self.busy += time * present.min(servers) as f64;
        self.queued += time * present.saturating_sub(servers) as f64;
    }

    /// A figure's numerator and denominator.
    pub(super) fn parts(&self, figure: Figure, withins: &[f64]) -> (f64, f64) {
        let admitted = self.arrivals - self.blocked;
        match figure {
            Figure::Utilization => (self.busy, self.servers),
            Figure::BlockingProbability => (self.blocked, self.arrivals),
            Figure::WaitProbability => (self.waited, admitted),
            Figure::AbandonProbability => (self.abandoned, admitted),
            Figure::MeanWait => (self.wait, admitted),
            Figure::ServedMeanWait => {
                ((self.wait - self.abandoned_wait).max(0.0), admitted - self.abandoned)
            }
            Figure::MeanResponse => (self.response, admitted),
            Figure::MeanQueueLength => (self.queued, self.time),
            Figure::ServiceLevel(within) => {
                let found = withins.iter().zip(&self.in_time).find(|pair| *pair.0 == within);
                // A job that waits an instant, for servers that come just then, has still waited.
                let most = admitted - if within == 0.0 { self.waited } else { 0.0 };
                (found.map_or(0.0, |pair| pair.1.min(most)), self.arrivals)
            }
            _ => (self.busy + self.queued, self.time),
        }
    }
}

pub(super) fn estimate_of(figure: Figure, parts: impl Iterator<Item = (f64, f64)>) -> Estimate {
    let parts: Vec<(f64, f64)> = parts.collect();
    match figure {
        _ if parts.iter().any(|part| part.0.is_infinite()) => Estimate::certain(f64::INFINITY),
        _ if figure.is_mean_time() => Estimate::ratio(parts),
        _ => Estimate::share(parts),
    }
}

/// The `p` quantile of the waits of a row's probes, which are of about `scale`.
pub(super) fn wait_quantile(runs: &[Vec<Row>], row: usize, p: f64, scale: f64) -> Estimate {
    let waits = || runs.iter().flat_map(|rows| &rows[row].probes);
    if waits().filter(|wait| wait.is_infinite()).count() as f64 > (1.0 - p) * waits().count() as f64
    {
        return Estimate::certain(f64::INFINITY);
    }
    let mut groups = vec![Histogram::around(scale); runs.len().min(driver::PATHS)];
    for (at, rows) in runs.iter().enumerate() {
        rows[row].probes.iter().for_each(|&wait| groups[at % driver::PATHS].record(wait));
    }
    let quantile = Histogram::quantile(&groups, p);
    // A job that waits an instant, for servers that come just then, has still waited.
    let waited = estimate_of(
        Figure::WaitProbability,
        runs.iter().map(|rows| rows[row].parts(Figure::WaitProbability, &[])),
    );
    if waited.value() > 1.0 - p { quantile.at_least(f64::MIN_POSITIVE) } else { quantile }
}

/// The figures that a [`Row`] always gives, less the losses that the rules leave out.
pub(super) fn figures(withins: &[f64], rules: &Rules) -> Vec<Figure> {
    use Figure::*;
    let mut figures = vec![MeanInSystem, MeanQueueLength, Utilization, WaitProbability, MeanWait];
    figures.extend(
        (rules.room != Room::Unlimited || !rules.joining.is_empty()).then_some(BlockingProbability),
    );
    figures.extend(rules.patience.as_ref().map(|_| AbandonProbability));
    figures.extend(withins.iter().copied().map(ServiceLevel));
    figures
}

/// The times of the service levels that `options` asks for, after `known`.
pub(super) fn withins(mut known: Vec<f64>, options: &Options) -> Vec<f64> {
    for figure in &options.figures {
        if let Figure::ServiceLevel(within) = figure
            && !known.contains(within)
        {
            known.push(*within);
        }
    }
    known
}

/// Repeats `run` on fresh rows, several times to a result where it is short.
pub(super) fn repeat(
    (setting, jobs, rows): (&Setting, f64, usize),
    options: &Options,
    run: impl Fn(&mut Day, &mut Stream) -> Result<()> + Sync,
    read: impl Fn(&[Vec<Row>]) -> Estimates,
) -> Result<Estimates> {
    if jobs > MOST_JOBS as f64 {
        return Err(Error::past_limit(
            "the jobs in one simulated run",
            Number(jobs.round()),
            MOST_JOBS,
        ));
    }
    let cells = (rows * (1 + setting.withins.len() / 12)) as u64;
    require::limit("the number of intervals to simulate", cells, MOST_ROWS / 16)?;
    let (jobs, most_kept) = ((jobs as u64).max(rows as u64), (MOST_ROWS / cells).min(4096));
    let repeats = options.most_jobs(DEFAULT_BUDGET).div_ceil(most_kept * jobs);
    let experiment = |stream: &mut Stream| {
        let mut day = setting.day(rows, stream);
        (0..repeats).try_for_each(|_| run(&mut day, stream))?;
        Ok(std::mem::take(day.rows()))
    };
    driver::run_repeated((jobs * repeats, DEFAULT_BUDGET, most_kept), options, experiment, read)
}
