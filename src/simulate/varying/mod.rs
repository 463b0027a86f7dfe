//! Simulation of bursts, rosters and shared servers, job by job and for any laws.
//!
//! ```
//! use lindley::Dist;
//! use lindley::simulate::{self, Options, Verdict};
//! use lindley::varying::{Schedule, Stage};
//!
//! let stages = [Stage::new(15.0, 10.0)?, Stage::new(2.0, 2.0)?.with_servers(8)?];
//! let burst = Schedule::new(&stages, Dist::exponential(1.0)?, 12)?;
//! let report = simulate::varying::cross_check(&burst, &Options::seeded(1))?;
//! assert_eq!(report.verdict(), Verdict::Agrees, "{report}");
//! # Ok::<(), lindley::Error>(())
//! ```
//!
//! Servers that leave hand back their jobs, as in [`varying`](crate::varying#when-servers-leave).
//! Such a job keeps the work that it has left, and draws its patience afresh.

mod floor;
mod roster;
mod schedule;
mod shared;

pub use roster::{cross_check_roster, estimate_roster};
pub use schedule::{cross_check, estimate};
pub use shared::{cross_check_shared, estimate_shared};

use crate::error::{Error, Result};

/// A solution, or `None` where only simulation gives figures.
fn if_formula<T>(solved: Result<T>) -> Result<Option<T>> {
    match solved {
        Err(Error::NoFormula { .. }) => Ok(None),
        solved => solved.map(Some),
    }
}
