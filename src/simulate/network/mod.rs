//! Networks of queues, simulated.
