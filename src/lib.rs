//! Queueing answers for capacity planners.

#![forbid(unsafe_code)]
#![deny(missing_docs)]

mod error;
mod method;
mod numeric;
mod require;

pub mod control;
pub mod deferral;
pub mod dist;
pub mod erlang;
#[cfg(feature = "io")]
pub mod io;
pub mod network;
pub mod offload;
pub mod priority;
pub mod queue;
pub mod recursion;
pub mod simulate;
pub mod trace;
pub mod units;
pub mod varying;

pub use dist::Dist;
pub use error::{Error, Result};
pub use method::{Method, MethodKind};
pub use queue::{Figure, Queue, SteadyState, Target, Workload};

/// Runs the code of the README and of the guides as tests.
#[cfg(all(doctest, feature = "io", feature = "mpc"))]
mod guides {
    #[doc = include_str!("../docs/pools.md")]
    mod pools {}
    #[doc = include_str!("../docs/general-service.md")]
    mod general_service {}
    #[doc = include_str!("../docs/simulation.md")]
    mod simulation {}
    #[doc = include_str!("../docs/logs.md")]
    mod logs {}
    #[doc = include_str!("../docs/files.md")]
    mod files {}
    #[doc = include_str!("../docs/staffing.md")]
    mod staffing {}
    #[doc = include_str!("../docs/deferral.md")]
    mod deferral {}
    #[doc = include_str!("../docs/priorities.md")]
    mod priorities {}
    #[doc = include_str!("../docs/impatience.md")]
    mod impatience {}
    #[doc = include_str!("../docs/control.md")]
    mod control {}
    #[doc = include_str!("../docs/networks.md")]
    mod networks {}
}
