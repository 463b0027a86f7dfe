//! Service deferral, simulated.
