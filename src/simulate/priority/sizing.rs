//! The least servers for priority classes, where only simulation gives a target's figure.

use super::estimate;
use crate::error::{Error, Result};
use crate::priority::{PriorityQueue, PriorityWorkload};
use crate::queue::{Figure, Target};
use crate::simulate::options::Length;
use crate::simulate::{Estimates, Options};

const DEFAULT_BUDGET: u64 = 30_000_000;
/// A size gets these parts of the budget first, in case its targets are clearly met or missed.
const TRIAL_PARTS: [u64; 2] = [20, 4];

/// As [`PriorityWorkload::servers_for`], with an estimate for each target that no formula gives.
///
/// Every size is run on the same seed and judged by its estimate, so a target within the run's
/// precision of a figure can fall either way. A size far from its targets gets a short run, and
/// one near them up to 3e7 jobs by default.
///
/// ```
/// use lindley::priority::{Preemption, PriorityWorkload};
/// use lindley::simulate::{Options, priority};
/// use lindley::{Dist, Target};
///
/// let classes = [(3.0, Dist::exponential(0.5)?), (0.4, Dist::exponential(4.0)?)];
/// let load = PriorityWorkload::new(&classes, Preemption::Resume)?;
/// let options = Options::seeded(1).with_jobs(300_000)?;
/// assert_eq!(priority::servers_for(&load, &[&[], &[Target::wait_quantile(0.95, 6.0)?]], &options)?, 5);
/// # Ok::<(), lindley::Error>(())
/// ```
pub fn servers_for(
    load: &PriorityWorkload,
    targets: &[&[Target]],
    options: &Options,
) -> Result<u64> {
    let figures: Vec<Figure> =
        targets.concat().iter().map(|target| target.figure().over_all_jobs()).collect();
    let options = options.clone().with_figures(&figures)?;
    let rough = load.clone().with_rough_estimates().servers_for(targets);
    let guess = rough.unwrap_or((load.offered_load() + load.offered_load().sqrt()) as u64);
    load.least_servers(targets, guess, |pool, targets| {
        let state = pool.solve();
        let (mut worst, mut unknown) = (f64::NEG_INFINITY, Vec::new());
        for (index, target) in targets
            .iter()
            .enumerate()
            .flat_map(|(index, list)| list.iter().map(move |target| (index, target)))
        {
            match state
                .as_ref()
                .map_err(Error::clone)
                .and_then(|state| target.miss(state.class(index)?))
            {
                Err(Error::NoFormula { .. }) => unknown.push((index, target)),
                miss => worst = worst.max(miss?),
            }
        }
        if worst > 0.0 || unknown.is_empty() {
            return Ok(worst);
        }
        Ok(worst.max(simulated_miss(pool, &unknown, &options)?))
    })
}

/// The worst miss of these targets, each with its class.
fn simulated_miss(
    pool: &PriorityQueue,
    targets: &[(usize, &Target)],
    options: &Options,
) -> Result<f64> {
    let mut full = options.clone();
    if !matches!(options.length, Length::Exactly(_)) {
        let budget = options.most_jobs(DEFAULT_BUDGET);
        for part in TRIAL_PARTS {
            let trial = options.clone().with_job_budget(budget.div_ceil(part))?;
            if let (worst, true) = judge(&estimate(pool, &trial)?, targets)? {
                return Ok(worst);
            }
        }
        full = full.with_job_budget(budget)?;
    }
    let estimates = estimate(pool, &full)?;
    let (worst, _) = judge(&estimates, targets)?;
    if worst <= 0.0 && !estimates.warnings().is_empty() {
        return Err(Error::no_answer(targets[0].1, estimates.warnings().join("; ")));
    }
    Ok(worst)
}

/// The worst miss in one run, and whether a longer run would leave its sign as it is.
fn judge(estimates: &Estimates, targets: &[(usize, &Target)]) -> Result<(f64, bool)> {
    // A run that has not settled leans toward meeting a target, so only a miss stands.
    let (mut are_all_met, mut is_one_missed) = (estimates.warnings().is_empty(), false);
    let mut worst = f64::NEG_INFINITY;
    for &(index, target) in targets {
        let name = format!("classes.{index}.{}", target.figure().over_all_jobs());
        let estimate = estimates.get(name).map_err(|_| {
            Error::no_answer(target, format_args!("class {index} has no arrivals to simulate"))
        })?;
        let (low, high) = estimate.interval_at(0.999)?;
        let [miss, at_low, at_high] = [estimate.value(), low, high].map(|it| target.miss_of(it));
        worst = worst.max(miss);
        is_one_missed |= at_low.min(at_high) > 0.0;
        are_all_met &= at_low.max(at_high) <= 0.0 || is_far_under(target, miss, estimates.jobs());
    }
    Ok((worst, are_all_met || is_one_missed))
}

fn is_far_under(target: &Target, miss: f64, jobs: u64) -> bool {
    let share_at_limit = match target.figure() {
        Figure::BlockingProbability | Figure::WaitProbability => target.limit(),
        Figure::ServiceLevel(_) => 1.0 - target.limit(),
        Figure::ServedWaitQuantile(p) | Figure::ServedResponseQuantile(p) => 1.0 - p,
        _ => 1e-3,
    };
    // Rare events have wide intervals, but a tenth of the thousand that the limit allows is plain.
    share_at_limit * jobs as f64 >= 1000.0 && miss < 0.1_f64.ln()
}
