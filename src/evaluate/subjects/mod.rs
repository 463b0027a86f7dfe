//! Each kind of system: its keys, its formulas, its simulator, and how it is sized.

mod batch;
mod burst;
mod deferral;
mod fitted;
mod network;
mod network_sizing;
mod offload;
mod pool;
mod priority;
mod replay;
mod roster;
mod service;
mod staffing;
mod trace;
