//! The entry points that callers find under [`simulate`](crate::simulate).

pub use super::System;
pub use super::check::{Comparison, Report};
use super::{Key, Measure, Part, Question};
use crate::deferral::{self, Demand, Incentive, Policy};
use crate::error::Result;
use crate::offload::EdgeServer;
use crate::priority::{Batch, PriorityWorkload};
use crate::queue::{Figure, Target};
use crate::require;
use crate::simulate::{self, Estimates, Options};
use crate::warning::WarningKind;

use super::system::Model;

/// Solves a system, simulates it, and compares the two figure by figure.
///
/// ```
/// use lindley::simulate::{Options, Verdict, cross_check};
/// use lindley::{Dist, Figure, Queue, Workload};
///
/// let pool = Queue::new(Workload::poisson(3.0, Dist::exponential(1.0)?)?, 4)?;
/// let report = cross_check(&pool, &Options::seeded(1).with_figures(&[Figure::WaitQuantile(0.99)])?)?;
/// assert_eq!(report.verdict(), Verdict::Agrees, "{report}");
/// # Ok::<(), lindley::Error>(())
/// ```
///
/// A figure without a formula is still estimated, and is inconclusive.
///
/// # Errors
/// [`Unstable`](crate::Error::Unstable) for a system without a steady state, and
/// [`PastLimit`](crate::Error::PastLimit) for one that is too large to solve or to simulate.
pub fn cross_check<S: System>(system: &S, options: &Options) -> Result<Report> {
    let measures: Vec<Measure> = options.figures.iter().map(|&figure| figure.into()).collect();
    let formulas = system.formulas(&measures)?;
    Report::new(estimate(system, options)?, &*formulas.solution, options)
}

/// Estimates a system's figures by simulation alone.
///
/// ```
/// use lindley::simulate::{Options, estimate};
/// use lindley::{Dist, Figure, Queue, Workload};
///
/// let server = Queue::new(Workload::poisson(0.75, Dist::deterministic(1.0)?)?, 1)?;
/// let estimates = estimate(&server, &Options::seeded(1))?;
/// let (low, high) = estimates.get(Figure::MeanWait)?.interval_at(0.9999)?;
/// assert!(low < 1.5 && 1.5 < high);
/// # Ok::<(), lindley::Error>(())
/// ```
///
/// # Errors
/// As for [`cross_check`].
pub fn estimate<S: System>(system: &S, options: &Options) -> Result<Estimates> {
    let mut estimates = system.estimates(&[], options)?;
    let is_absent =
        |figure: &&Figure| estimates.figures.iter().all(|it| it.key.measure != (**figure).into());
    let absent: Vec<String> =
        options.figures.iter().filter(is_absent).map(Figure::to_string).collect();
    if !absent.is_empty() {
        let message = format!("the simulation of this system does not give {}", absent.join(", "));
        estimates.warnings.push(WarningKind::LeftOut, message);
    }
    Ok(estimates)
}

/// Sets each figure of [`estimate`](simulate::deferral::estimate) beside its formula. The verdict
/// rests on the least precise variance that has one.
///
/// The asymptotic figures of Least Laxity First are allowed 0.01 in the miss probability, and in
/// the frontier 10% of itself or of the mean laxity. Where
/// [`Capacity::warnings`](deferral::Capacity::warnings) says that the system is too small for
/// them, they are not judged.
pub fn cross_check_policies(
    demand: &Demand,
    policies: &[Policy],
    figures: &[deferral::Figure],
    options: &Options,
) -> Result<Report> {
    let formulas = (demand.clone(), policies.to_vec()).formulas(&[])?;
    let run = simulate::deferral::estimate(demand, policies, figures, options)?;
    Report::new(run, &*formulas.solution, options)
}

/// Checks the `variance`, `mean_in_system`, `payout` and `cost` at a reward, on sampled customers
/// who respond to it and are served by Exact Scheduling.
///
/// ```
/// use lindley::Dist;
/// use lindley::deferral::{Incentive, Utility};
/// use lindley::simulate::{Options, Verdict, deferral};
///
/// let (service, tolerance) = (Dist::exponential(1.0)?, Dist::uniform(0.0, 1.0)?);
/// let incentive = Incentive::new(2.0, service, 100.0, Utility::Log, tolerance)?;
/// let report = deferral::cross_check_reward(&incentive, 10.0, &Options::seeded(1))?;
/// assert_eq!(report.verdict(), Verdict::Agrees);
/// # Ok::<(), lindley::Error>(())
/// ```
pub fn cross_check_reward(incentive: &Incentive, reward: f64, options: &Options) -> Result<Report> {
    cross_check(&(incentive.clone(), reward), options)
}

/// Checks [`EdgeServer::latency_tail_quantile`] by drawing the latency at `position`.
///
/// The report has `edge_latency`, the quantile, and `outage`, the share of draws beyond the
/// formula's value, which should be `risk`. A risk under about 1e-6 is too rare to see, and gives
/// an inconclusive report.
///
/// ```
/// use lindley::offload::EdgeServer;
/// use lindley::simulate::{Options, Verdict, offload};
///
/// let stalls = EdgeServer::modulated(&[2.0, 0.0], &[[0.0, 0.1], [0.5, 0.0]])?;
/// let report = offload::cross_check_latency(&stalls, 5, 0.01, &Options::seeded(1))?;
/// assert_eq!(report.verdict(), Verdict::Agrees);
/// # Ok::<(), lindley::Error>(())
/// ```
pub fn cross_check_latency(
    server: &EdgeServer,
    position: u64,
    risk: f64,
    options: &Options,
) -> Result<Report> {
    cross_check(&(server.clone(), position, risk), options)
}

/// Compares [`Batch::finish_probability`] with its estimate.
///
/// ```
/// use lindley::Dist;
/// use lindley::priority::Batch;
/// use lindley::simulate::{Options, Verdict, priority};
///
/// let batch = Batch::new(100, Dist::exponential(1.0)?, 15.0)?;
/// assert_eq!(priority::cross_check_batch(&batch, 10, &Options::seeded(1))?.verdict(), Verdict::Agrees);
/// # Ok::<(), lindley::Error>(())
/// ```
pub fn cross_check_batch(batch: &Batch, servers: u64, options: &Options) -> Result<Report> {
    cross_check(&(batch.clone(), servers), options)
}

/// The servers of [`PriorityWorkload::size_servers`], without their evaluation.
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
    let mut question = Question::new(options.clone()).without_headroom();
    question.figures.clear();
    Ok(load.size_servers(targets, &question)?.0.servers())
}

/// As [`Batch::servers_for`], by simulation alone.
///
/// The budget of `options` must allow so many runs that 50 would be late at the `probability`, or
/// it is [`PastLimit`](crate::Error::PastLimit).
///
/// ```
/// use lindley::Dist;
/// use lindley::priority::Batch;
/// use lindley::simulate::{Options, priority};
///
/// let batch = Batch::new(12, Dist::uniform(1.0, 1.2)?, 3.7)?;
/// assert_eq!(priority::batch_servers_for(&batch, 0.95, &Options::seeded(1))?, 4);
/// # Ok::<(), lindley::Error>(())
/// ```
pub fn batch_servers_for(batch: &Batch, probability: f64, options: &Options) -> Result<u64> {
    require::probability("probability", probability)?;
    let question = Question::new(options.clone());
    let (sized, _) = batch.size_by(
        probability,
        &question,
        super::system::no_formula(Key::new(Part::Whole, Measure::FinishProbability)),
    )?;
    Ok(sized.1)
}
