//! How large a problem each method may take on. Every path asks here before it allocates.

use super::pool::arrangements;
use crate::queue::{Solver, Workload};

/// The states a level of [`Solver::Fast`]: three phases on seven servers.
const FAST_STATES: f64 = 36.0;
/// The share of the state limit that a fit may use. More would cost much and gain little.
const FITTED_SHARE: f64 = 0.4;
/// On more servers the sums over a signed fit can cancel.
const MOST_FITTED_SERVERS: u64 = 40;
/// The entries of the matrices that are kept, one for each level: 2 GB.
const MOST_ENTRIES: f64 = 2.5e8;

#[derive(Debug, Clone, Copy)]
pub(super) struct Limits {
    is_fast: bool,
    exact_states: f64,
    fitted_states: f64,
    /// For M/D/k.
    pub(super) deterministic_servers: u64,
    /// For GI/M/k.
    pub(super) renewal_servers: u64,
}

impl Limits {
    pub(super) fn of(load: &Workload) -> Self {
        let (states, is_fast) = (load.state_limit as f64, load.solver == Solver::Fast);
        Self {
            is_fast,
            exact_states: if is_fast { states.min(FAST_STATES) } else { states },
            fitted_states: if is_fast { FAST_STATES } else { (FITTED_SHARE * states).max(120.0) },
            deterministic_servers: if is_fast { 100 } else { 20_000 },
            renewal_servers: if is_fast { 2000 } else { 4_000_000 },
        }
    }

    /// Whether the chain of these laws is within the limit, with this many `places` to wait in,
    /// or none for an unlimited room.
    pub(super) fn allows_exact(&self, servers: u64, phases: (u64, u64), places: u64) -> bool {
        let states = arrangements(servers, phases.0) * phases.1 as f64;
        states <= self.exact_states && self.allows_levels(states, servers, phases.0, places)
    }

    /// The same for a fit, on the pool itself.
    pub(super) fn allows_fit(&self, servers: u64, phases: (usize, usize), places: u64) -> bool {
        let states = arrangements(servers, phases.0 as u64) * phases.1 as f64;
        servers <= self.fitted_servers(phases.0, phases.1)
            && self.allows_levels(states, servers, phases.0 as u64, places)
    }

    /// The most servers on which to solve a fit of the service with one of the gaps.
    pub(super) fn fitted_servers(&self, phases: usize, gap_phases: usize) -> u64 {
        let states = self.fitted_states / (gap_phases as f64).sqrt();
        let fits = |&servers: &u64| arrangements(servers, phases as u64) <= states;
        (1..=MOST_FITTED_SERVERS).take_while(fits).last().unwrap_or(1)
    }

    pub(super) fn gap_phases(&self, servers: u64) -> u64 {
        match servers {
            5.. if self.is_fast => 2,
            ..=2 if !self.is_fast => 5,
            _ => 3,
        }
    }

    fn allows_levels(&self, states: f64, servers: u64, phases: u64, places: u64) -> bool {
        // The levels below the servers shrink like a power, and each has some cost however small.
        let levels = servers as f64 / (2.0 * phases as f64 - 1.0) + places as f64;
        let allowed = self.exact_states.max(FAST_STATES);
        let (most_levels, most_entries) =
            (allowed.max(100.0), (allowed.powi(3) / 2.0).min(MOST_ENTRIES));
        levels * (states + 4.0).powi(2) <= most_entries.max(1e5)
            && levels * (states + 20.0).powi(3) <= most_levels * (allowed + 20.0).powi(3) / 2.0
    }
}
