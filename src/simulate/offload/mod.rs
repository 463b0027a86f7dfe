//! Waiting or leaving, simulated.
