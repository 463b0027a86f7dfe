//! Bursts, rosters and shared servers, job by job and for any laws.

mod floor;
pub(crate) mod roster;
pub(crate) mod schedule;
pub(crate) mod shared;
