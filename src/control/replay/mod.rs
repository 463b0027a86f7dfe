//! Given records and jobs, run under a policy: for a platform's own data and sampled workloads alike.
//!
//! These types are published in [`simulate::control`](crate::simulate::control), beside the
//! functions that sample them.

mod chains;
mod cluster;
mod dataflow;
mod platform;
mod workflows;

pub use cluster::{Cluster, ClusterOutcome, Scheduling, TaskOutcome};
pub use dataflow::{CapPolicy, ClassOutcome, Dataflow};
pub(crate) use platform::Records;
pub use workflows::{JobType, Workflows};
