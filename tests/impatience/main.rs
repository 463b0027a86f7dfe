//! Callers who hang up, and devices that choose between an edge server and themselves.

#[path = "../common/mod.rs"]
mod common;

mod abandonment;
#[cfg(feature = "cli")]
mod command;
mod estimates;
mod latency;
mod learning;
mod population;
mod processors;
mod rule;
