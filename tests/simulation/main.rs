//! The simulator: its intervals, its verdicts, and the formulas against it.

#[path = "../common/mod.rs"]
mod common;

mod chain;
mod combinations;
mod honesty;
mod impatient;
mod models;
