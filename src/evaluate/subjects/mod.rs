//! Each kind of system: its keys, its formulas, its simulator, and how it is sized.

mod batch;
mod deferral;
mod network;
mod network_sizing;
mod offload;
mod pool;
mod priority;
mod service;
mod staffing;
mod trace;
mod varying;
