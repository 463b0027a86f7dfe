//! The arrivals of a workload at any load, with time counted in mean service times.

use super::fit::{self, Fit};
use super::pool::phases_in;
use super::wait::Wait;
use super::{bins, renewal};
use crate::dist::{Dist, Phases};
use crate::erlang;
use crate::error::{Error, Result};
use crate::numeric::chebyshev::LazyTable;
use crate::numeric::linear::Matrix;
use crate::numeric::roots;
use crate::queue::Workload;

#[derive(Debug)]
pub(super) struct Traffic<'a> {
    gap: Gap<'a>,
    ln_odds: LazyTable,
}

#[derive(Debug)]
enum Gap<'a> {
    Exponential,
    /// Whatever its mean.
    Law(&'a Dist),
    /// With a mean of 1.
    Fitted(&'a Phases),
}

impl<'a> Traffic<'a> {
    pub(super) fn of(load: &'a Workload) -> Self {
        Self::new(load.renewal_gap().map_or(Gap::Exponential, Gap::Law))
    }

    /// The stream that a chain with these gaps really gets.
    pub(super) fn fitted(gap: &'a Phases) -> Self {
        Self::new(if gap.count() == 1 { Gap::Exponential } else { Gap::Fitted(gap) })
    }

    fn new(gap: Gap<'a>) -> Self {
        Self { gap, ln_odds: LazyTable::new(1.0) }
    }

    pub(super) fn is_poisson(&self) -> bool {
        matches!(self.gap, Gap::Exponential)
    }

    pub(super) fn phase_count(&self) -> Option<u64> {
        match self.gap {
            Gap::Exponential => Some(1),
            Gap::Law(gap) => gap.phase_count(),
            Gap::Fitted(_) => None,
        }
    }

    /// The gaps' own phases with a mean of 1, if they have at most `most`.
    pub(super) fn phases(&self, most: u64) -> Option<Phases> {
        match self.gap {
            Gap::Exponential => Some(Phases::erlang(1.0, 1)),
            Gap::Law(gap) => phases_in(gap, gap.mean(), most),
            Gap::Fitted(_) => None,
        }
    }

    /// Their own phases, or else a fit of 2 to `most`, with a mean of 1, for a pool this `busy`.
    pub(super) fn fitted_phases(&self, most: u64, busy: f64) -> Option<Phases> {
        self.phases(most).or_else(|| {
            let Gap::Law(gap) = self.gap else { return None };
            let gap = bins::coarse(gap);
            // The root that sets the wait lies near the spare capacity over the load, and at a
            // light load the chance of waiting hangs on gaps as short as the time between exits.
            let scale = 1.0 / (0.5 + 0.5 * gap.scv().min(10.0));
            let first = if gap.tail_index() > 2.5 { 0.0 } else { 0.02 * scale };
            let tries = [(1.0, 1.0 / busy), (1.0, 0.0), (0.3, 0.0), (3.0, 0.0)];
            let mut tries = (2..=most).rev().flat_map(|count| tries.map(|it| (count, it)));
            tries.find_map(|(count, (shift, exits))| {
                let (low, high) = (0.3 * scale * shift, (count as f64 * scale * shift).max(exits));
                let inner = fit::geometric(low, high, 2 * count as usize - 3);
                let points: Vec<f64> = inner.chain([first, f64::INFINITY]).collect();
                Fit::through(&gap, &points).ok().map(|fit| fit.phases)
            })
        })
    }

    /// Whether these `phases` give about the same waits as the true gaps, under exponential service.
    pub(super) fn is_matched_by(&self, phases: &Phases, servers: u64, load: f64) -> bool {
        let probability = |traffic: &Traffic<'_>| {
            traffic.exponential_wait(servers, load).map_or(f64::NAN, |wait| wait.probability)
        };
        self.phase_count() == Some(phases.count() as u64)
            || (0.9..1.1).contains(&(probability(&Traffic::fitted(phases)) / probability(self)))
    }

    /// The exact wait under exponential service, at a cost that grows with √`servers`.
    pub(super) fn exponential_wait(&self, servers: u64, load: f64) -> Result<Wait> {
        if self.is_poisson() {
            let mean_if_waiting = 1.0 / (servers as f64 - load);
            return Ok(Wait::exponential(erlang::delay(servers, load), mean_if_waiting));
        }
        renewal::solve(servers, load, |s| self.transform(s / load))
    }

    /// E[e⁻ˢˣ] of a gap with a mean of 1, and 1 less that.
    fn transform(&self, s: f64) -> Result<(f64, f64)> {
        match self.gap {
            Gap::Exponential => Ok((1.0 / (1.0 + s), s / (1.0 + s))),
            Gap::Law(gap) => gap.transform(s / gap.mean()),
            Gap::Fitted(gap) => {
                let shifted = Matrix::identity(gap.count(), gap.count()) * s - &gap.generator;
                let times = (shifted.transpose().lu().solve(&gap.initial))
                    .ok_or_else(|| Error::no_convergence("the phase-type fit"))?;
                Ok((times.dot(&gap.exits()), s * times.sum()))
            }
        }
    }

    /// The same from a table of the transform, for a caller that asks at many loads.
    pub(super) fn tabulated_wait(&self, servers: u64, load: f64) -> Result<Wait> {
        if !matches!(self.gap, Gap::Law(_)) {
            return self.exponential_wait(servers, load);
        }
        let ln_odds = |s: f64| Ok(renewal::ln_odds(self.transform(s)?));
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
