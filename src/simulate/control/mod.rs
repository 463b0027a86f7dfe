//! The two controllers of [`control`](crate::control) on sampled workloads.
//!
//! A workload is sampled once from a seed and then run under each policy, so that open and closed
//! loop meet the same records and tasks. Every figure is simulated.
//!
//! | Scenario | Workload | Runs under |
//! |---|---|---|
//! | Dataflow applications with loops | [`Dataflow`] | a [`CapPolicy`] |
//! | Chained tasks on a cluster | [`Workflows`] | a [`Cluster`], with or without admission control |
//!
//! [`FiveNumbers`] and [`Anova`] compare the outcomes.

mod cluster;
mod dataflow;
mod platform;
mod statistics;
mod workflows;

pub use cluster::{Cluster, ClusterOutcome, Scheduling, TaskOutcome};
pub use dataflow::{CapPolicy, ClassOutcome, Dataflow};
pub use statistics::{Anova, FiveNumbers};
pub use workflows::{JobType, Workflows};
