//! Calls every public function with hostile values: none may panic, hang or return NaN.

mod sweep;

mod control;
mod core;
mod deferral;
#[cfg(feature = "io")]
mod io;
mod network;
mod offload;
mod patience;
mod priority;
mod service;
mod trace;
mod varying;
