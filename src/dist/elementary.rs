//! The laws whose quantile is elementary: Weibull, Pareto and uniform.

use super::law::{Integrand, Law, expect_through, expect_through_exponential};
use crate::error::Result;
use crate::numeric::{Split, gamma, mean_decay};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Weibull {
    pub(crate) mean: f64,
    pub(crate) shape: f64,
}

impl Weibull {
    pub(crate) fn scale(&self) -> f64 {
        self.mean / libm::tgamma(1.0 + 1.0 / self.shape)
    }
}

impl Law for Weibull {
    fn mean(&self) -> f64 {
        self.mean
    }

    fn scv(&self) -> f64 {
        let inverse = 1.0 / self.shape;
        (libm::lgamma(1.0 + 2.0 * inverse) - 2.0 * libm::lgamma(1.0 + inverse)).exp_m1()
    }

    fn split(&self, t: f64) -> Split {
        from_hazard((t / self.scale()).powf(self.shape))
    }

    fn quantile(&self, split: Split) -> Result<f64> {
        Ok(self.scale() * (-split.ln_above()).powf(1.0 / self.shape))
    }

    fn partial_moments(&self, order: u32, t: f64) -> (f64, f64) {
        let (scale, shifted) = (self.scale(), 1.0 + f64::from(order) / self.shape);
        let whole =
            (scale * (libm::lgamma(shifted) / f64::from(order.max(1))).exp()).powi(order as i32);
        let split = gamma::tails(shifted, (t / scale).powf(self.shape));
        (whole * split.below, whole * split.above)
    }

    fn expect(&self, f: Integrand<'_>, kinks: &[f64]) -> Result<f64> {
        let (scale, shape) = (self.scale(), self.shape);
        let value = |e: f64| scale * e.powf(1.0 / shape);
        expect_through_exponential(f, value, |x| (x / scale).powf(shape), kinks)
    }
}

/// Pareto's first kind: P(X > t) = (least / t)^shape.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Pareto {
    pub(crate) mean: f64,
    pub(crate) shape: f64,
}

impl Pareto {
    pub(crate) fn least(&self) -> f64 {
        self.mean * (self.shape - 1.0) / self.shape
    }

    fn ln_ratio(&self, t: f64) -> f64 {
        (t / self.least()).ln().clamp(0.0, 1400.0)
    }
}

impl Law for Pareto {
    fn mean(&self) -> f64 {
        self.mean
    }

    fn scv(&self) -> f64 {
        if self.shape > 2.0 { 1.0 / (self.shape * (self.shape - 2.0)) } else { f64::INFINITY }
    }

    fn split(&self, t: f64) -> Split {
        from_hazard(self.shape * self.ln_ratio(t))
    }

    fn quantile(&self, split: Split) -> Result<f64> {
        Ok(self.least() * (-split.ln_above() / self.shape).exp())
    }

    fn partial_moments(&self, order: u32, t: f64) -> (f64, f64) {
        let (spare, ln_ratio) = (self.shape - f64::from(order), self.ln_ratio(t));
        let factor = self.shape * self.least().powi(order as i32);
        let above =
            if spare > 0.0 { factor * (-spare * ln_ratio).exp() / spare } else { f64::INFINITY };
        (factor * ln_ratio * mean_decay(spare * ln_ratio), above)
    }

    fn expect(&self, f: Integrand<'_>, kinks: &[f64]) -> Result<f64> {
        const KNOTS: [f64; 11] = [0.0, 1.0, 3.0, 6.0, 12.0, 24.0, 48.0, 96.0, 192.0, 384.0, 740.0];
        let (least, shape) = (self.least(), self.shape);
        let kinks = kinks.iter().map(|&kink| shape * self.ln_ratio(kink));
        expect_through(f, |e| least * (e / shape).exp(), |e| (-e).exp(), &KNOTS, kinks)
    }

    fn support(&self) -> (f64, f64) {
        (self.least(), f64::INFINITY)
    }

    fn kinks(&self) -> Vec<f64> {
        vec![self.least()]
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Uniform {
    pub(crate) min: f64,
    pub(crate) max: f64,
}

impl Law for Uniform {
    fn mean(&self) -> f64 {
        0.5 * (self.min + self.max)
    }

    fn scv(&self) -> f64 {
        ((self.max - self.min) / (self.max + self.min)).powi(2) / 3.0
    }

    fn split(&self, t: f64) -> Split {
        let (t, width) = (t.clamp(self.min, self.max), self.max - self.min);
        Split { below: (t - self.min) / width, above: (self.max - t) / width }
    }

    fn quantile(&self, split: Split) -> Result<f64> {
        Ok(self.min + split.below * (self.max - self.min))
    }

    fn partial_moments(&self, order: u32, t: f64) -> (f64, f64) {
        // (bⁿ⁺¹ - aⁿ⁺¹) / (b - a), with the division done in the algebra.
        let mean_power = |a: f64, b: f64| {
            let terms = (0..=order).map(|n| a.powi(n as i32) * b.powi((order - n) as i32));
            terms.sum::<f64>() / f64::from(order + 1)
        };
        let (split, t) = (self.split(t), t.clamp(self.min, self.max));
        (split.below * mean_power(self.min, t), split.above * mean_power(t, self.max))
    }

    fn expect(&self, f: Integrand<'_>, kinks: &[f64]) -> Result<f64> {
        // On a log scale from the lower end, where a steep transform has all its weight.
        const KNOTS: [f64; 10] =
            [-600.0, -300.0, -150.0, -80.0, -40.0, -20.0, -10.0, -4.0, -1.5, 0.0];
        let width = self.max - self.min;
        let kinks = kinks.iter().map(|&kink| self.split(kink).below.ln());
        expect_through(f, |u| self.min + width * u.exp(), f64::exp, &KNOTS, kinks)
    }

    fn support(&self) -> (f64, f64) {
        (self.min, self.max)
    }

    fn kinks(&self) -> Vec<f64> {
        vec![self.min, self.max]
    }
}

fn from_hazard(cumulative: f64) -> Split {
    Split { below: -(-cumulative).exp_m1(), above: (-cumulative).exp() }
}
