//! The lognormal law.

use super::law::{Integrand, Law, expect_through};
use crate::error::Result;
use crate::numeric::{Split, normal};

/// Panels that cover a standard normal density until it underflows.
pub(super) const NORMAL_KNOTS: [f64; 13] =
    [-38.0, -24.0, -14.0, -8.0, -4.5, -2.0, 0.0, 2.0, 4.5, 8.0, 14.0, 24.0, 38.0];

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Lognormal {
    pub(crate) mean: f64,
    pub(crate) scv: f64,
}

impl Lognormal {
    pub(crate) fn median(&self) -> f64 {
        self.mean / (1.0 + self.scv).sqrt()
    }

    /// The standard deviation of ln X.
    pub(crate) fn sigma(&self) -> f64 {
        self.scv.ln_1p().sqrt()
    }

    fn score(&self, t: f64) -> f64 {
        (t / self.median()).ln() / self.sigma()
    }
}

impl Law for Lognormal {
    fn mean(&self) -> f64 {
        self.mean
    }

    fn scv(&self) -> f64 {
        self.scv
    }

    fn split(&self, t: f64) -> Split {
        let z = self.score(t);
        Split { below: normal::tail(-z), above: normal::tail(z) }
    }

    fn quantile(&self, split: Split) -> Result<f64> {
        Ok(self.median() * (self.sigma() * normal::quantile(split)).exp())
    }

    fn partial_moments(&self, order: u32, t: f64) -> (f64, f64) {
        let n = f64::from(order);
        let whole = (self.mean * (1.0 + self.scv).powf(0.5 * (n - 1.0))).powi(order as i32);
        let z = self.score(t) - n * self.sigma();
        (whole * normal::tail(-z), whole * normal::tail(z))
    }

    fn expect(&self, f: Integrand<'_>, kinks: &[f64]) -> Result<f64> {
        let (median, sigma) = (self.median(), self.sigma());
        let kinks = kinks.iter().map(|&kink| self.score(kink));
        expect_through(f, |z| median * (sigma * z).exp(), normal::density, &NORMAL_KNOTS, kinks)
    }
}
