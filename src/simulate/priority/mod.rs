//! Priority classes, simulated.

pub(super) mod queue;
