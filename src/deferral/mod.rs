//! Service deferral.
