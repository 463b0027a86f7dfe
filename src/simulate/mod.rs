//! Monte Carlo.

pub mod control;
pub mod deferral;
pub mod network;
pub mod offload;
pub mod priority;
pub mod varying;
