//! Bursts, rosters and shared servers, job by job and for any laws.

mod floor;
mod roster;
mod schedule;
mod shared;
