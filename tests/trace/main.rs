//! Logs of requests: the replay, the formulas beside it, and the command.

#[path = "../common/mod.rs"]
mod common;

mod bursty;
#[cfg(feature = "cli")]
mod command;
mod diagnosis;
mod replay;
mod sampled;
mod system;
