//! A birth-death chain as a jump at each tick of a Poisson clock (Jensen's uniformization).
//!
//! Every term is positive, so nothing cancels, and mass that is dropped is simply missing from
//! the total. Only the states that hold mass are updated: about 17 standard deviations of them.

use std::ops::Range;

use super::chain::Chain;
use super::law::{Budget, Law, NEGLIGIBLE};
use crate::error::Result;
use crate::numeric::add_scaled;

/// The mean ticks of one leg. Longer legs waste fewer ticks on the Poisson tail, but need a
/// faster clock for the states that they might reach.
pub(super) const LEG_TICKS: f64 = 2000.0;
const MOST_TICKS: u64 = 2500;
/// Empty cells at each end, so that a jump needs no special case.
const PAD: usize = 2;

/// A stretch of time with one clock.
#[derive(Debug)]
pub(super) struct Leg {
    pub(super) duration: f64,
    pub(super) clock_rate: f64,
    pub(super) ticks: Law,
    states: Range<u64>,
}

impl Leg {
    /// The next leg of at most `remaining`, for mass that lies on `held`.
    pub(super) fn new(
        chain: &Chain,
        held: Range<u64>,
        remaining: f64,
        budget: &mut Budget,
    ) -> Result<Self> {
        // Above its mode the stationary law bounds the chance of climbing any higher.
        let (mut top, mut chance) = (held.end, 1.0);
        let most_arrivals = chain.arrival_rate * remaining;
        let climb = (most_arrivals + 9.0 * most_arrivals.sqrt() + 30.0).min(MOST_TICKS as f64);
        while chain.arrival_rate > 0.0 && chance > NEGLIGIBLE && top < held.end + climb as u64 {
            chance *= (chain.arrival_rate / chain.departure_rate(top)).min(1.0);
            top += 1;
        }
        let fastest = chain.arrival_rate + chain.departure_rate(top) + chain.patience_rate;
        let clock_rate = fastest.max(1e-3 / remaining).min(f64::MAX);
        let duration = remaining.min(LEG_TICKS / clock_rate);
        let ticks = Law::poisson(clock_rate * duration);
        budget.spend(ticks.end() as f64 * (held.end - held.start + 200) as f64)?;
        let states = held.start.saturating_sub(ticks.end())..top;
        Ok(Self { duration, clock_rate, ticks, states })
    }
}

/// A law that jumps tick by tick, with its sum over the ticks at which the leg may end.
#[derive(Debug)]
pub(super) struct Walker {
    first_state: u64,
    /// The cells that the chain may enter, and those that hold mass.
    allowed: Range<usize>,
    live: Range<usize>,
    up: f64,
    stay: Vec<f64>,
    down: Vec<f64>,
    now: Vec<f64>,
    next: Vec<f64>,
    at_end: Vec<f64>,
}

impl Walker {
    pub(super) fn new(chain: &Chain, law: &Law, leg: &Leg) -> Self {
        let Range { start, end } = leg.states;
        let cells = (end - start) as usize + 2 * PAD;
        let cell = |state: u64| (state.clamp(start, end) - start) as usize + PAD;
        let tick = 1.0 / leg.clock_rate;
        let up = chain.arrival_rate * tick;
        let mut down = vec![0.0; PAD];
        down.extend((start..end + PAD as u64).map(|jobs| chain.departure_rate(jobs) * tick));
        let kept = 1.0 - up - chain.leak_rate * tick;
        let stay = down.iter().map(|down| (kept - down).max(0.0)).collect();
        let live = if law.is_empty() { PAD..PAD } else { cell(law.first)..cell(law.end()) };
        let mut now = vec![0.0; cells];
        now[live.clone()].copy_from_slice(&law.mass);
        let (next, at_end) = (vec![0.0; cells], vec![0.0; cells]);
        let allowed = cell(chain.floor)..cell(end);
        Self { first_state: start, allowed, live, up, stay, down, now, next, at_end }
    }

    /// Counts the present law with the chance that the leg ends at this tick, and jumps.
    pub(super) fn tick(&mut self, leg: &Leg, tick: u64) {
        let Range { start, end } = self.live;
        if start >= end {
            return;
        }
        if let Some(index) = tick.checked_sub(leg.ticks.first) {
            let chance = leg.ticks.mass[index as usize];
            add_scaled(&mut self.at_end[start..end], &self.now[start..end], chance);
        }
        for outside in [start - 2, start - 1, end, end + 1] {
            self.now[outside] = 0.0;
        }
        let mut start = (start - 1).max(self.allowed.start);
        let mut end = (end + 1).min(self.allowed.end);
        let (stay, down) = (&self.stay[start..end], &self.down[start + 1..=end]);
        jump(&mut self.next[start..end], &self.now[start - 1..=end], self.up, stay, down);
        std::mem::swap(&mut self.now, &mut self.next);
        while start < end && self.now[start] < NEGLIGIBLE {
            start += 1;
        }
        while start < end && self.now[end - 1] < NEGLIGIBLE {
            end -= 1;
        }
        self.live = start..end;
    }

    /// Adds a share of another walker of the same leg, as far as this one's states go.
    pub(super) fn feed(&mut self, source: &Self, share: f64) {
        let fed = source.live.start.max(self.allowed.start)..source.live.end;
        if fed.is_empty() {
            return;
        }
        if self.live.is_empty() {
            self.live = fed.start..fed.start;
        }
        let wider = self.live.start.min(fed.start)..self.live.end.max(fed.end);
        self.now[wider.start..self.live.start].fill(0.0);
        self.now[self.live.end..wider.end].fill(0.0);
        self.live = wider;
        add_scaled(&mut self.now[fed.clone()], &source.now[fed], share);
    }

    /// An empty sum for [`add_to`](Self::add_to).
    pub(super) fn cells(&self) -> Vec<f64> {
        vec![0.0; self.now.len()]
    }

    pub(super) fn add_to(&self, cells: &mut [f64], weight: f64) {
        add_scaled(&mut cells[self.live.clone()], &self.now[self.live.clone()], weight);
    }

    pub(super) fn law_of(&self, cells: &[f64]) -> Law {
        Law { first: self.first_state, mass: cells[PAD..].to_vec() }.trimmed()
    }

    pub(super) fn finish(&self) -> Law {
        self.law_of(&self.at_end)
    }
}

/// `around` is the present law from one state below `next` to one above.
#[multiversion::multiversion(targets("x86_64+avx+avx2"))]
fn jump(next: &mut [f64], around: &[f64], up: f64, stay: &[f64], down: &[f64]) {
    let count = next.len();
    let (below, here, above) = (&around[..count], &around[1..][..count], &around[2..][..count]);
    let (stay, down) = (&stay[..count], &down[..count]);
    let mut i = 0;
    while i < count {
        next[i] = up * below[i] + stay[i] * here[i] + down[i] * above[i];
        i += 1;
    }
}
