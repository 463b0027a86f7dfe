//! The number of jobs present while rates hold still, and how its law moves.

use super::Piece;
use super::law::{Budget, Law};
use super::uniformization::{LEG_TICKS, Leg, Walker};
use crate::error::Result;

/// A law this near to the stationary one, in total variation, is replaced by it.
const SETTLED: f64 = 5e-11;

#[derive(Debug, Clone, Copy)]
pub(super) struct Chain {
    pub(super) arrival_rate: f64,
    pub(super) servers: u64,
    pub(super) service_rate: f64,
    pub(super) patience_rate: f64,
    /// A path ends when it falls under this count.
    pub(super) floor: u64,
    /// A path also ends at this rate.
    pub(super) leak_rate: f64,
}

impl Chain {
    pub(super) fn new(piece: &Piece, patience_rate: f64) -> Self {
        let Piece { arrival_rate, servers, mean_service, .. } = *piece;
        let service_rate = 1.0 / mean_service;
        Self { arrival_rate, servers, service_rate, patience_rate, floor: 0, leak_rate: 0.0 }
    }

    /// The jobs ahead of one that waits, until it starts or gives up.
    pub(super) fn ahead(self) -> Self {
        Self { arrival_rate: 0.0, floor: self.servers, leak_rate: self.patience_rate, ..self }
    }

    /// The rate of completions while all servers are busy.
    pub(super) fn capacity(&self) -> f64 {
        self.servers as f64 * self.service_rate
    }

    pub(super) fn departure_rate(&self, jobs: u64) -> f64 {
        jobs.min(self.servers) as f64 * self.service_rate
            + jobs.saturating_sub(self.servers) as f64 * self.patience_rate
    }

    /// Moves a law on by `duration`. For a chain whose paths never end, returns a bound on the
    /// error that this adds to the probability of any event.
    pub(super) fn advance(&self, law: &mut Law, duration: f64, budget: &mut Budget) -> Result<f64> {
        let is_whole = self.floor == 0 && self.leak_rate == 0.0;
        let (mut remaining, mut error) = (duration, 0.0);
        while remaining > 0.0 && !law.is_empty() {
            let is_long =
                (self.arrival_rate + self.departure_rate(law.end())) * remaining > LEG_TICKS;
            if is_whole
                && is_long
                && let Some(distance) = self.settle(law)
            {
                return Ok(error + distance);
            }
            if is_whole {
                budget.foresee(self.least_work(law, remaining))?;
            }
            let before = law.total();
            if let Some(time) = self.free_time(law, remaining) {
                let means = (self.arrival_rate * time, self.capacity() * time);
                *law = law.shifted(means, self.floor, budget)?;
                remaining -= time;
            } else {
                let leg = Leg::new(self, law.first..law.end(), remaining, budget)?;
                let mut walker = Walker::new(self, law, &leg);
                (0..leg.ticks.end()).for_each(|tick| walker.tick(&leg, tick));
                *law = walker.finish();
                remaining -= leg.duration;
            }
            if is_whole {
                error += restore(law, before);
            }
        }
        Ok(error)
    }

    /// A low estimate of the updates before a law settles, or `remaining` is over.
    fn least_work(&self, law: &Law, remaining: f64) -> f64 {
        let is_overloaded = self.arrival_rate > self.capacity();
        let forgetting = if is_overloaded { self.patience_rate } else { self.service_rate };
        let mut memory = if forgetting > 0.0 { 3.0 / forgetting } else { 0.0 };
        if self.patience_rate == 0.0 && law.first <= self.servers {
            // Near full load the count wanders for a long time before its drift tells.
            let drift = self.arrival_rate - self.capacity();
            memory = memory.max(self.arrival_rate / (drift * drift));
        }
        if self.arrival_rate == 0.0 {
            return 0.0;
        }
        let arrivals = self.arrival_rate * remaining.min(memory);
        let one_jump = remaining.min(1.0 / (self.arrival_rate + self.capacity()));
        let idle_ticks = if self.servers > 0 { self.patience_rate * one_jump } else { 0.0 };
        8.0 * arrivals * arrivals.sqrt() + 200.0 * idle_ticks
    }

    /// A time for which all servers stay busy, but for a chance of e⁻⁴⁰. The count is then a
    /// difference of two Poisson counts, and a long overload takes one convolution.
    fn free_time(&self, law: &Law, remaining: f64) -> Option<f64> {
        let (up, down) = (self.arrival_rate, self.capacity());
        if self.patience_rate > 0.0 {
            return None;
        }
        let gap = law.first.checked_sub(self.servers.max(self.floor))? as f64;
        if down == 0.0 || (up == 0.0 && self.floor >= self.servers) {
            return Some(remaining);
        }
        // The gambler's ruin bounds the fall for all time, and Bernstein's inequality for a while.
        let is_safe = |time: f64| {
            gap * (up / down).ln() > 40.0
                || (down - up).max(0.0) * time + 9.0 * ((up + down) * time).sqrt() + 30.0 <= gap
        };
        std::iter::successors(Some(remaining), |time| Some(0.5 * time))
            .take_while(|time| (up + down) * time > 0.5 * LEG_TICKS)
            .take(1000)
            .find(|&time| is_safe(time))
    }

    /// Replaces a law by the stationary one if they are as good as equal, and returns their
    /// distance, which can only shrink with time.
    fn settle(&self, law: &mut Law) -> Option<f64> {
        let rise = |jobs: u64| match self.arrival_rate {
            0.0 => 0.0,
            rate => rate / self.departure_rate(jobs + 1),
        };
        let (first, last) = (law.first, law.end() - 1);
        let fall = if first == 0 { 0.0 } else { 1.0 / rise(first - 1) };
        if !(fall < 1.0 && rise(last) < 1.0) {
            return None;
        }
        let mode = (first..last).take_while(|&jobs| rise(jobs) > 1.0).count();
        let mut mass = vec![1.0; law.mass.len()];
        for index in mode + 1..mass.len() {
            mass[index] = mass[index - 1] * rise(first + index as u64 - 1);
        }
        for index in (0..mode).rev() {
            mass[index] = mass[index + 1] / rise(first + index as u64);
        }
        let mut steady = Law { first, mass };
        steady.scale(law.total() / steady.total());
        let beyond = |edge: f64, ratio: f64| edge * ratio / (1.0 - ratio);
        let outside = beyond(steady.mass[0], fall) + beyond(*steady.mass.last()?, rise(last));
        let apart: f64 = steady.mass.iter().zip(&law.mass).map(|(a, b)| (a - b).abs()).sum();
        let distance = 0.5 * apart + 2.0 * outside;
        (distance <= SETTLED).then(|| {
            *law = steady;
            distance
        })
    }
}

/// Scales a law back to its total, and returns the mass that truncation and rounding had moved.
pub(super) fn restore(law: &mut Law, total: f64) -> f64 {
    let left = law.total();
    if left > 0.0 {
        law.scale(total / left);
    }
    (total - left).abs()
}
