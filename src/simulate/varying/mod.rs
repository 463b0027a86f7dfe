//! Load that varies, simulated.
