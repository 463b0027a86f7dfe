//! The Monte Carlo cross-check: the same descriptions as the solvers take, and none of their
//! formulas.
//!
//! ```
//! use lindley::simulate::{self, Options, Verdict};
//! use lindley::{Dist, Figure, Queue, Workload};
//!
//! let pool = Queue::new(Workload::poisson(8.0, Dist::exponential(1.0)?)?, 10)?;
//! let report = simulate::cross_check(&pool, &Options::seeded(1))?;
//! assert_eq!(report.verdict(), Verdict::Agrees);
//!
//! // A number of your own, against the same kind of estimate.
//! let options = Options::seeded(1);
//! let estimates = simulate::estimate(&pool, &options)?;
//! assert_eq!(estimates.get(Figure::MeanWait)?.check(0.25, &options)?, Verdict::Disagrees);
//! # Ok::<(), lindley::Error>(())
//! ```
//!
//! A run is many independent paths, so its intervals hold however correlated the waits are. It
//! finds its own warm-up, keeps no job, and gives the same result on any number of threads.
//! The submodules do the same for the other subjects.

mod driver;
mod estimate;
mod histogram;
mod lanes;
mod options;
mod queue;
mod report;
mod sampler;
mod tally;

pub mod control;
pub mod deferral;
pub mod network;
pub mod offload;
pub mod priority;
pub mod varying;

pub use estimate::{Estimate, Verdict};
pub use options::Options;
pub use queue::{cross_check, estimate, sample_jobs};
pub use report::{Comparison, Estimates, Report};
pub use tally::{Outcome, SampledJob};
