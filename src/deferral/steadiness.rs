//! Whether a log's arrivals look like the steady Poisson stream that the formulas assume.

use super::Job;
use crate::numeric::gamma;

const LEAST_WINDOWS: f64 = 20.0;
/// Counts may vary this many times more, or less, than Poisson counts before it matters.
const DISPERSION_ALLOWED: f64 = 1.25;
const FALSE_ALARM_RATE: f64 = 1e-4;

/// Why the stationary formulas do not describe these jobs, which are in order and start at 0.
///
/// Capacity follows the arrivals within about one stay, so the variance of counts over that time
/// (the mean stay, and the mean service time) is tested against Poisson's.
pub(super) fn doubt(jobs: &[(usize, Job)], mean_service: f64, mean_stay: f64) -> Option<String> {
    let span = jobs.last().map_or(0.0, |(_, job)| job.arrival);
    if span < LEAST_WINDOWS * mean_stay {
        return Some(format!(
            "arrivals span only {:.1} mean stays, too short for a steady state: \
             trust the replay, not the stationary formula",
            span / mean_stay
        ));
    }
    let dispersion = [mean_stay, mean_service].into_iter().find_map(|window| {
        let windows = (span / window).floor();
        let counted = &jobs[..jobs.partition_point(|(_, job)| job.arrival < windows * window)];
        let runs = counted
            .chunk_by(|a, b| (a.1.arrival / window).floor() == (b.1.arrival / window).floor());
        let squares: f64 = runs.map(|run| (run.len() as f64).powi(2)).sum();
        let total = counted.len() as f64;
        let statistic = (squares * windows / total - total).max(0.0);
        let dispersion = statistic / (windows - 1.0);
        let chance = gamma::tails(0.5 * (windows - 1.0), 0.5 * statistic);
        let matters = !(1.0 / DISPERSION_ALLOWED..=DISPERSION_ALLOWED).contains(&dispersion);
        (matters && chance.above.min(chance.below) < 0.25 * FALSE_ALARM_RATE).then_some(dispersion)
    })?;
    let verdict = if dispersion > 1.0 { "too unsteady" } else { "too regular" };
    Some(format!(
        "arrivals are {verdict} for the stationary formula: their counts vary {dispersion:.2} \
         times as much as Poisson counts, so trust the replay"
    ))
}
