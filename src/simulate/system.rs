//! The two entry points, and what they take.

use super::{Estimates, Options, Report};
use crate::error::Result;

/// A description that [`cross_check`] and [`estimate`] take.
///
/// Each implementation below says which figures are estimated, under which names, and which is the
/// main one, whose precision ends the run. Only this crate can implement it.
pub trait System: Sized {
    #[doc(hidden)]
    const SIMULATOR: Simulator<Self>;
}

/// No caller can name or make one, which seals [`System`].
#[derive(Debug)]
pub struct Simulator<S> {
    pub(super) cross_check: fn(&S, &Options) -> Result<Report>,
    pub(super) estimate: fn(&S, &Options) -> Result<Estimates>,
}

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
pub fn cross_check<S: System>(system: &S, options: &Options) -> Result<Report> {
    (S::SIMULATOR.cross_check)(system, options)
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
pub fn estimate<S: System>(system: &S, options: &Options) -> Result<Estimates> {
    Ok((S::SIMULATOR.estimate)(system, options)?.noting_absent(options))
}
