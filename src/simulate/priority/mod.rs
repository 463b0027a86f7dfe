//! Priority classes, simulated.
