//! The arrivals of a workload at any load, with time counted in mean service times.

use super::fit::{self, Fit};
use super::pool::phases_in;
use super::wait::Wait;
use super::{bins, renewal};
use crate::dist::{Dist, Phases};
use crate::erlang;
use crate::error::Result;
use crate::numeric::chebyshev::LazyTable;
use crate::numeric::roots;
use crate::queue::{Arrivals, Workload};

#[derive(Debug)]
pub(super) struct Traffic<'a> {
    /// The law of the gaps, whatever their mean. `None` is a Poisson stream.
    gap: Option<&'a Dist>,
    ln_odds: LazyTable,
}

impl<'a> Traffic<'a> {
    pub(super) fn of(load: &'a Workload) -> Self {
        let gap = match &load.arrivals {
            Arrivals::Renewal(gap) if gap.phase_count() != Some(1) => Some(gap),
            _ => None,
        };
        Self { gap, ln_odds: LazyTable::new(1.0) }
    }

    pub(super) fn is_poisson(&self) -> bool {
        self.gap.is_none()
    }

    pub(super) fn phase_count(&self) -> Option<u64> {
        self.gap.map_or(Some(1), Dist::phase_count)
    }

    /// The gaps' own phases with a mean of 1, if they have at most `most`.
    pub(super) fn phases(&self, most: u64) -> Option<Phases> {
        self.gap.map_or(Some(Phases::erlang(1.0, 1)), |gap| phases_in(gap, gap.mean(), most))
    }

    /// Their own phases, or else a fit of 2 to `most`, with a mean of 1.
    pub(super) fn fitted_phases(&self, most: u64) -> Option<Phases> {
        self.phases(most).or_else(|| {
            let gap = bins::coarse(self.gap?);
            // The root that sets the wait lies near the spare capacity over the load.
            let scale = 1.0 / (0.5 + 0.5 * gap.scv().min(10.0));
            let first = if gap.tail_index() > 2.5 { 0.0 } else { 0.02 * scale };
            let mut tries =
                (2..=most).rev().flat_map(|count| [1.0, 0.3, 3.0].map(|shift| (count, shift)));
            tries.find_map(|(count, shift)| {
                let (low, high) = (0.3 * scale * shift, count as f64 * scale * shift);
                let inner = fit::geometric(low, high, 2 * count as usize - 3);
                let points: Vec<f64> = inner.chain([first, f64::INFINITY]).collect();
                Fit::through(&gap, &points).ok().map(|fit| fit.phases)
            })
        })
    }

    /// The exact wait under exponential service, at a cost that grows with √`servers`.
    pub(super) fn exponential_wait(&self, servers: u64, load: f64) -> Result<Wait> {
        let Some(gap) = self.gap else {
            let mean_if_waiting = 1.0 / (servers as f64 - load);
            return Ok(Wait::exponential(erlang::delay(servers, load), mean_if_waiting));
        };
        renewal::solve(servers, load, |s| gap.transform(s / (load * gap.mean())))
    }

    /// The same from a table of the transform, for a caller that asks at many loads.
    pub(super) fn tabulated_wait(&self, servers: u64, load: f64) -> Result<Wait> {
        let Some(gap) = self.gap else { return self.exponential_wait(servers, load) };
        let ln_odds = |s: f64| Ok(renewal::ln_odds(gap.transform(s / gap.mean())?));
        renewal::solve(servers, load, |s| {
            let odds = self.ln_odds.at(s / load, ln_odds)?.exp();
            Ok((1.0 / (1.0 + odds), odds / (1.0 + odds)))
        })
    }

    /// The load at which this share of jobs waits under exponential service.
    pub(super) fn load_for(&self, servers: u64, wait_probability: f64) -> Result<f64> {
        if self.is_poisson() {
            return erlang::load_for_wait_probability(servers, wait_probability);
        }
        let load_at = |slack: f64| servers as f64 / (1.0 + slack.clamp(1e-6, 1e6));
        let miss = |slack: f64| {
            let wait = self.tabulated_wait(servers, load_at(slack))?;
            let miss = roots::ln_excess(wait.probability.max(1e-300), wait_probability);
            Ok(match slack {
                ..1e-6 => 1.0,
                1e6.. => -1.0,
                _ => miss,
            })
        };
        Ok(load_at(roots::crossing(miss, 0.3, 1e-9)?))
    }
}

/// Gaps with a mean of 1, sped up to this load.
pub(super) fn at_load(gap: &Phases, load: f64) -> Phases {
    Phases { generator: &gap.generator * load, ..gap.clone() }
}
