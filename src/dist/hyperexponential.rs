//! Mixtures of exponential laws.

use super::gamma::Gamma;
use super::law::{Integrand, Law};
use crate::error::Result;
use crate::numeric::inversion::Complex;
use crate::numeric::{Split, roots};

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Hyperexponential {
    /// A positive weight and a rate for each branch.
    pub(crate) branches: Vec<(f64, f64)>,
}

impl Hyperexponential {
    fn mix(&self, part: impl Fn(Gamma) -> (f64, f64)) -> (f64, f64) {
        self.branches.iter().fold((0.0, 0.0), |sum, &(weight, rate)| {
            let (first, second) = part(Gamma::exponential(1.0 / rate));
            (sum.0 + weight * first, sum.1 + weight * second)
        })
    }
}

impl Law for Hyperexponential {
    fn mean(&self) -> f64 {
        self.branches.iter().map(|(weight, rate)| weight / rate).sum()
    }

    fn scv(&self) -> f64 {
        let mean = self.mean();
        let terms =
            self.branches.iter().map(|(weight, rate)| weight / (rate * mean) / (rate * mean));
        2.0 * terms.sum::<f64>() - 1.0
    }

    fn split(&self, t: f64) -> Split {
        let (below, above) = self.mix(|branch| {
            let split = branch.split(t);
            (split.below, split.above)
        });
        Split { below: below.min(1.0), above: above.min(1.0) }
    }

    fn quantile(&self, split: Split) -> Result<f64> {
        search_quantile(self, split)
    }

    fn partial_moments(&self, order: u32, t: f64) -> (f64, f64) {
        self.mix(|branch| branch.partial_moments(order, t))
    }

    fn expect(&self, f: Integrand<'_>, kinks: &[f64]) -> Result<f64> {
        let mut sum = 0.0;
        for &(weight, rate) in &self.branches {
            sum += weight * Gamma::exponential(1.0 / rate).expect(f, kinks)?;
        }
        Ok(sum)
    }

    fn closed_transform(&self, s: Complex) -> Option<(Complex, Complex)> {
        Some(self.branches.iter().fold(
            Default::default(),
            |sum: (Complex, Complex), &(weight, rate)| {
                let share = weight * (s + rate).finv();
                (sum.0 + share * rate, sum.1 + share * s)
            },
        ))
    }
}

/// The quantile of a continuous law, by a root search on the smaller of its two tails.
pub(super) fn search_quantile(law: &impl Law, wanted: Split) -> Result<f64> {
    let miss = |t: f64| {
        let at = law.split(t);
        Ok(if wanted.above < 0.5 { at.above / wanted.above } else { wanted.below / at.below }.ln())
    };
    roots::crossing(miss, law.mean(), roots::FULL_PRECISION)
}
