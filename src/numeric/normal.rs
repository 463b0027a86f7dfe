//! The standard normal law, with small tails computed directly.

use std::f64::consts::{FRAC_1_SQRT_2, PI, SQRT_2, TAU};

use super::Split;
use super::scaled_erfc::PIECES;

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
        let place = 16.0 * z / (4.0 + z);
        let piece = (place as u32).min(PIECES.len() as u32 - 1);
        let offset = place - (f64::from(piece) + 0.5);
        // Even and odd powers side by side halve the chain of steps.
        let pairs = PIECES[piece as usize].as_chunks::<2>().0.iter().rev();
        let square = offset * offset;
        let [even, odd] = pairs
            .fold([0.0; 2], |sum, pair| [sum[0] * square + pair[0], sum[1] * square + pair[1]]);
        return even + offset * odd;
    }
    let step = 0.5 / z / z;
    let series = (0..12).rev().fold(1.0, |sum, n| 1.0 - f64::from(2 * n + 1) * step * sum);
    series / (z * PI.sqrt())
}

#[cfg(test)]
mod tests {
    use approx::assert_relative_eq;

    #[test]
    fn the_scaled_erfc_matches_libm_on_every_piece() {
        // Multiples of 1/64 have exact squares.
        for z in (0..1000).map(|step| f64::from(step) / 64.0) {
            let wanted = (z * z).exp() * libm::erfc(z);
            assert_relative_eq!(super::scaled_erfc(z), wanted, epsilon = 0.0, max_relative = 1e-15);
        }
    }
}
