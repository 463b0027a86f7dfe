//! The standard normal law, with small tails computed directly.

use std::f64::consts::{FRAC_1_SQRT_2, PI, SQRT_2, TAU};

use super::Split;

pub(crate) fn density(z: f64) -> f64 {
    (-0.5 * z * z).exp() / TAU.sqrt()
}

/// P(Z > z).
pub(crate) fn tail(z: f64) -> f64 {
    0.5 * libm::erfc(z * FRAC_1_SQRT_2)
}

/// P(from < Z ≤ to), from the side where it does not cancel.
pub(crate) fn between(from: f64, to: f64) -> f64 {
    if from > 0.0 { tail(from) - tail(to) } else { tail(-to) - tail(-from) }.max(0.0)
}

pub(crate) fn quantile(split: Split) -> f64 {
    let small = split.below.min(split.above);
    let mut z = SQRT_2 * statrs::function::erf::erfc_inv(2.0 * small);
    // One Newton step makes the result as good as `tail`.
    if density(z).is_normal() {
        z += (tail(z) - small) / density(z);
    }
    if split.below < split.above { -z } else { z }
}

/// exp(z²) erfc(z), for z ≥ 0.
pub(crate) fn scaled_erfc(z: f64) -> f64 {
    if z < 12.0 {
        // The square's rounding error would be magnified by z².
        let square = z * z;
        return square.exp() * (1.0 + z.mul_add(z, -square)) * libm::erfc(z);
    }
    let step = 0.5 / z / z;
    let series = (0..12).rev().fold(1.0, |sum, n| 1.0 - f64::from(2 * n + 1) * step * sum);
    series / (z * PI.sqrt())
}
