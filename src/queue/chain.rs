//! The stationary law of a birth-death chain, and the waits that follow from it.

use super::positions::Positions;
use crate::error::{Error, Result};
use crate::numeric::roots;

const MOST_STATES: usize = 10_000_000;

/// A law on a run of whole numbers; outside it the probabilities underflow.
#[derive(Debug, Clone)]
pub(crate) struct Table {
    first: u64,
    probabilities: Vec<f64>,
}

impl Table {
    /// The stationary law on `0..=last`, where `ratio(n)` is the birth rate in state n over the
    /// death rate in state n + 1, and never rises with n.
    ///
    /// It is built outward from the likeliest state, so the cost follows the law's spread and
    /// not the size of the chain.
    pub(crate) fn stationary(last: u64, ratio: impl Fn(u64) -> f64) -> Result<Self> {
        let rises = |n: u64| Ok(if n < last && ratio(n) > 1.0 { 1.0 } else { 0.0 });
        let mode = roots::least_integer(rises, 0..=last, 0, 1)?.unwrap_or(last);
        let walk = |steps: &mut dyn Iterator<Item = f64>| -> Vec<f64> {
            let weights = steps.scan(1.0, |weight, step| {
                *weight *= step;
                Some(*weight)
            });
            weights.take_while(|weight| weight.is_normal()).take(MOST_STATES).collect()
        };
        let mut weights = walk(&mut (0..mode).rev().map(|n| 1.0 / ratio(n)));
        let first = mode - weights.len() as u64;
        weights.reverse();
        weights.push(1.0);
        weights.extend(walk(&mut (mode..last).map(&ratio)));
        if weights.len() > MOST_STATES {
            return Err(Error::past_limit(
                "the number of likely states",
                format_args!("over {MOST_STATES}"),
                MOST_STATES,
            ));
        }
        Ok(Self::from_weights(first, weights))
    }

    /// From weights in any proportion with a positive sum, the first being that of `first`.
    pub(crate) fn from_weights(first: u64, mut weights: Vec<f64>) -> Self {
        let total: f64 = weights.iter().sum();
        weights.iter_mut().for_each(|weight| *weight /= total);
        Self { first, probabilities: weights }
    }

    pub(crate) fn probability(&self, n: u64) -> f64 {
        n.checked_sub(self.first)
            .and_then(|index| self.probabilities.get(index as usize))
            .copied()
            .unwrap_or(0.0)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (u64, f64)> {
        (self.first..=u64::MAX).zip(self.probabilities.iter().copied())
    }

    pub(crate) fn expect(&self, f: impl Fn(u64) -> f64) -> f64 {
        self.iter().map(|(n, probability)| probability * f(n)).sum()
    }
}

/// The law of the departures that a job waits for, as a table.
#[derive(Debug)]
pub(super) struct PositionTable {
    law: Table,
    /// P(J ≥ each value of the table).
    tails: Vec<f64>,
}

impl PositionTable {
    /// From the law of the number of jobs that an admitted arrival finds.
    pub(super) fn new(found: &Table, servers: u64) -> Self {
        let position = |present: u64| present.saturating_sub(servers - 1);
        let first = position(found.first);
        let mut weights = Vec::new();
        for (present, probability) in found.iter() {
            let index = (position(present) - first) as usize;
            weights.resize(index + 1, 0.0);
            weights[index] += probability;
        }
        let law = Table::from_weights(first, weights);
        let mut tails = law.probabilities.clone();
        for index in (1..tails.len()).rev() {
            tails[index - 1] += tails[index];
        }
        Self { law, tails }
    }

    pub(super) fn mean(&self) -> f64 {
        self.law.expect(|departures| departures as f64)
    }
}

impl Positions for PositionTable {
    fn beyond(&self, count: u64) -> f64 {
        match count.checked_sub(self.law.first) {
            Some(index) => {
                self.tails.get((index as usize).saturating_add(1)).map_or(0.0, |tail| tail.min(1.0))
            }
            None => 1.0,
        }
    }

    fn at(&self, count: u64) -> f64 {
        self.law.probability(count)
    }

    fn discounted(&self, count: u64, ln_stay: f64) -> f64 {
        self.law.expect(|j| if j <= count { (ln_stay * (count - j) as f64).exp() } else { 0.0 })
    }
}
