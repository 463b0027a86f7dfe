//! Whether a log looks like the steady Poisson stream that the formulas assume.

use super::Job;
use crate::numeric::gamma;

const LEAST_WINDOWS: f64 = 20.0;
/// Counts may vary this many times more, or less, than Poisson counts before it matters.
const DISPERSION_ALLOWED: f64 = 1.25;
const FALSE_ALARM_RATE: f64 = 1e-4;

/// The idle end of a log may be this share of the time before it matters.
const IDLE_END_ALLOWED: f64 = 0.1;
/// Standard deviations that chance reaches less than once in 40,000 logs of 20 windows or more.
const SURPRISE: f64 = 6.0;

type Jobs = [(usize, Job)];

/// Why the stationary formulas do not describe these jobs, which are in order and start at 0.
///
/// Capacity follows the work that came within about one stay, so that is the time over which
/// counts and work are tested against those of a Poisson stream.
pub(super) fn doubt(
    jobs: &Jobs,
    horizon: f64,
    mean_service: f64,
    mean_stay: f64,
) -> Option<String> {
    let span = jobs.last().map_or(0.0, |(_, job)| job.arrival);
    if span < LEAST_WINDOWS * mean_stay {
        return Some(format!(
            "arrivals span only {:.1} mean stays, too short for a steady state: \
             trust the replay, not the stationary formula",
            span / mean_stay
        ));
    }
    let idle_end = 1.0 - span / horizon;
    if idle_end > IDLE_END_ALLOWED {
        return Some(format!(
            "{:.0}% of the time lies between the last arrival and the last deadline, which lowers \
             the arrival rate and every figure over time but the peak; check that deadline",
            100.0 * idle_end
        ));
    }
    let of_counts = |window| count_dispersion(jobs, span, window);
    if let Some(dispersion) = [mean_stay, mean_service].into_iter().find_map(of_counts) {
        let verdict = if dispersion > 1.0 { "too unsteady" } else { "too regular" };
        return Some(format!(
            "arrivals are {verdict} for the stationary formula: their counts vary \
             {dispersion:.2} times as much as Poisson counts, so trust the replay"
        ));
    }
    work_dispersion(jobs, mean_service, mean_stay).map(|dispersion| {
        format!(
            "service times are too unsteady for the stationary formula: long jobs come together, \
             so the work varies {dispersion:.2} times as much as it would by chance; trust the replay"
        )
    })
}

/// The variance of counts in a window over their mean, if it is far from 1 beyond doubt.
fn count_dispersion(jobs: &Jobs, span: f64, window: f64) -> Option<f64> {
    let windows = (span / window).floor();
    let counted = &jobs[..jobs.partition_point(|(_, job)| job.arrival < windows * window)];
    let squares: f64 = by_window(counted, window).map(|run| (run.len() as f64).powi(2)).sum();
    let total = counted.len() as f64;
    let statistic = (squares * windows / total - total).max(0.0);
    let dispersion = statistic / (windows - 1.0);
    let chance = gamma::tails(0.5 * (windows - 1.0), 0.5 * statistic);
    let matters = !(1.0 / DISPERSION_ALLOWED..=DISPERSION_ALLOWED).contains(&dispersion);
    (matters && chance.above.min(chance.below) < 0.2 * FALSE_ALARM_RATE).then_some(dispersion)
}

/// The variance of the work in a window over what independent service times would give, if it is
/// well above 1 beyond doubt. The excess is the sum of the products of two jobs' deviations.
fn work_dispersion(jobs: &Jobs, mean_service: f64, window: f64) -> Option<f64> {
    let (mut products, mut variance, mut squares) = (0.0, 0.0, 0.0);
    for run in by_window(jobs, window) {
        let deviations = || run.iter().map(|(_, job)| job.service / mean_service - 1.0);
        let sum = |power: i32| deviations().map(|deviation| deviation.powi(power)).sum::<f64>();
        products += sum(1).powi(2) - sum(2);
        variance += 2.0 * (sum(2).powi(2) - sum(4));
        squares += sum(2) + run.len() as f64;
    }
    let dispersion = 1.0 + products / squares;
    (dispersion > DISPERSION_ALLOWED && products > SURPRISE * variance.max(0.0).sqrt())
        .then_some(dispersion)
}

fn by_window(jobs: &Jobs, window: f64) -> impl Iterator<Item = &Jobs> {
    jobs.chunk_by(move |a, b| (a.1.arrival / window).floor() == (b.1.arrival / window).floor())
}
