//! Two exponential classes without preemption, while every server is busy.
//!
//! The level is the number of high jobs that wait, and the phase the number in service. A server
//! that finds none waiting starts a job of either class at once, in the proportion that keeps
//! each class's share of the busy servers. Under overload that is the true system.

use crate::error::Result;
use crate::numeric::linear::{self, Matrix};
use crate::numeric::qbd::{self, Level};

/// A larger pool is solved as this one at the same utilisation.
const MOST_SERVERS: u64 = 64;

/// The mean wait of the high class times the servers that it leaves spare, from each class's
/// load and mean service time. With one mean, it is that mean.
pub(super) fn scaled_wait(
    servers: u64,
    (high_load, high_mean): (f64, f64),
    (low_load, low_mean): (f64, f64),
) -> Result<f64> {
    let k = servers.min(MOST_SERVERS) as usize;
    let (count, speedup) = (k as f64, low_mean / high_mean);
    let (high, low) = ((high_load / servers as f64).max(1e-12), low_load / servers as f64);
    let arrivals = count * high * speedup;
    let (high_starts, low_starts) = (high * (1.0 - high - low).max(0.0) * speedup, low);
    let (mut down, mut refills) = (Matrix::zeros(k + 1, k + 1), Matrix::zeros(k + 1, k + 1));
    for highs in 0..k {
        let (low_ends, high_ends) = ((k - highs) as f64, (highs + 1) as f64 * speedup);
        (down[(highs, highs + 1)], down[(highs + 1, highs + 1)]) = (low_ends, high_ends);
        refills[(highs, highs + 1)] = low_ends * high_starts / (high_starts + low_starts);
        refills[(highs + 1, highs)] = high_ends * low_starts / (high_starts + low_starts);
    }
    let up = Matrix::from_diagonal_element(k + 1, k + 1, arrivals);
    let level = |waiting: usize| match waiting {
        0 => Level { down: Matrix::zeros(k + 1, 0), local: refills.clone(), up: up.clone() },
        _ => Level { down: down.clone(), local: Matrix::zeros(k + 1, k + 1), up: up.clone() },
    };
    let sojourn = level(1).repeating_sojourn()?;
    let weights = qbd::weights(1, &sojourn, level)?;
    let rest = Matrix::identity(k + 1, k + 1) - (sojourn * arrivals).transpose();
    let queued = linear::solve(&rest, &weights[1].phases)? * weights[1].scale(0.0);
    let waiting = linear::solve(&rest, &queued)?.sum() / (weights[0].phases.sum() + queued.sum());
    Ok(low_mean * waiting / arrivals * count * (1.0 - high))
}
