//! Feedback controllers, simulated.
