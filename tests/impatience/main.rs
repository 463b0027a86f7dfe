//! Callers who hang up, and devices that choose between an edge server and themselves.

#[path = "../common/mod.rs"]
mod common;

mod abandonment;
mod estimates;
#[cfg(feature = "cli")]
mod command;
mod latency;
mod learning;
mod population;
mod rule;
