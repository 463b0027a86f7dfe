//! Probability on a run of job counts, and the cap on the work done with it.

use crate::error::{Error, Result};
use crate::numeric::{add_scaled, poisson};

/// A probability under this is dropped from the edge of a law.
pub(super) const NEGLIGIBLE: f64 = 1e-16;

/// Counts the updates of states, so that one solution ends within about half a minute.
#[derive(Debug)]
pub(super) struct Budget(f64);

impl Budget {
    const UPDATES: f64 = 4e10;

    pub(super) fn new() -> Self {
        Self(Self::UPDATES)
    }

    pub(super) fn spend(&mut self, updates: f64) -> Result<()> {
        self.foresee(updates)?;
        self.0 -= updates;
        Ok(())
    }

    /// Refuses at once work that is sure to come, if there is no room for it.
    pub(super) fn foresee(&self, updates: f64) -> Result<()> {
        if updates <= self.0 {
            return Ok(());
        }
        let limit = format!("{:e} updates of a state", Self::UPDATES);
        Err(Error::past_limit("the work of the transient solution", "too great", limit))
    }
}

/// The mass at each number of jobs from `first` on. It sums to less than 1 where it stands for
/// the paths on which something has not yet happened.
#[derive(Debug, Clone, Default)]
pub(super) struct Law {
    pub(super) first: u64,
    pub(super) mass: Vec<f64>,
}

impl Law {
    pub(super) fn point(jobs: u64) -> Self {
        Self { first: jobs, mass: vec![1.0] }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.mass.is_empty()
    }

    /// One past the greatest count.
    pub(super) fn end(&self) -> u64 {
        self.first + self.mass.len() as u64
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (u64, f64)> {
        (self.first..).zip(self.mass.iter().copied())
    }

    pub(super) fn total(&self) -> f64 {
        self.mass.iter().sum()
    }

    pub(super) fn expect(&self, mut f: impl FnMut(u64) -> f64) -> f64 {
        self.iter().fold(0.0, |sum, (jobs, mass)| sum + mass * f(jobs))
    }

    /// The part at `floor` or more.
    pub(super) fn at_least(&self, floor: u64) -> Self {
        let skipped = floor.saturating_sub(self.first).min(self.mass.len() as u64);
        Self { first: self.first.max(floor), mass: self.mass[skipped as usize..].to_vec() }
    }

    pub(super) fn scale(&mut self, factor: f64) {
        self.mass.iter_mut().for_each(|mass| *mass *= factor);
    }

    pub(super) fn add(&mut self, other: &Self) {
        if self.is_empty() {
            self.first = other.first;
        } else if other.is_empty() {
            return;
        }
        let missing = self.first.saturating_sub(other.first);
        self.mass.splice(0..0, std::iter::repeat_n(0.0, missing as usize));
        self.first -= missing;
        self.mass.resize((self.end().max(other.end()) - self.first) as usize, 0.0);
        add_scaled(&mut self.mass[(other.first - self.first) as usize..], &other.mass, 1.0);
    }

    pub(super) fn trimmed(mut self) -> Self {
        let kept = self.mass.iter().rposition(|&mass| mass >= NEGLIGIBLE).map_or(0, |at| at + 1);
        self.mass.truncate(kept);
        let skipped = self.mass.iter().take_while(|&&mass| mass < NEGLIGIBLE).count();
        self.mass.drain(..skipped);
        self.first += skipped as u64;
        self
    }

    pub(super) fn poisson(mean: f64) -> Self {
        let (first, mass) = poisson::window(mean);
        Self { first, mass }.trimmed()
    }

    /// The law after Poisson numbers of jobs have come and gone, less what falls under `floor`.
    pub(super) fn shifted(
        &self,
        (arrivals, departures): (f64, f64),
        floor: u64,
        budget: &mut Budget,
    ) -> Result<Self> {
        let least_gone = poisson::window_bounds(departures.min(1e18)).0;
        if self.is_empty() || (arrivals == 0.0 && least_gone >= self.end()) {
            return Ok(Self::default());
        }
        let reach = 18.0 * (arrivals.sqrt() + departures.sqrt());
        let width = self.mass.len() as f64 + if arrivals > 0.0 { 0.5 * reach } else { 0.0 };
        budget.spend(0.5 * reach * (width + 2000.0))?;
        let (come, mut gone) = (Self::poisson(arrivals), Self::poisson(departures));
        gone.mass.reverse();
        let mass = convolve(&convolve(&self.mass, &come.mass), &gone.mass);
        // Counted from the most departures below zero, so that nothing is negative.
        let lift = gone.end() - 1;
        let mut law = Self { first: self.first + come.first, mass }.at_least(floor + lift);
        law.first -= lift;
        Ok(law.trimmed())
    }
}

fn convolve(long: &[f64], short: &[f64]) -> Vec<f64> {
    let mut sum = vec![0.0; long.len() + short.len() - 1];
    for (offset, &weight) in short.iter().enumerate() {
        add_scaled(&mut sum[offset..], long, weight);
    }
    sum
}
