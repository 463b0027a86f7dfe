//! PH/PH/k with an unlimited room, by the matrix-geometric method.
//!
//! The wait is matrix-exponential (Sengupta; Asmussen and Møller). With x the phases that an
//! arrival finds when no job waits but all servers are busy, and R the rate matrix from one
//! arrival's level to the next, P(wait > t) = x (I - R)⁻¹ exp((S₀ + R S₁) t) 1, where S₀ and S₁
//! are the rates of the busy pool without and with a departure.

use std::sync::OnceLock;

use super::pool::{Occupancy, Pool};
use super::wait::{Shape, Wait};
use crate::error::{Error, Result};
use crate::numeric::linear::{self, Matrix, Vector};
use crate::numeric::matrix_exponential::MatrixExponential;
use crate::numeric::qbd;

/// Time is in any unit. It is an error if the servers are not idle for `spare` on average, to
/// the relative `tolerance`: rounding has then spoilt the solution.
pub(super) fn solve(pool: &Pool, spare: f64, tolerance: f64) -> Result<(Wait, Occupancy)> {
    let (servers, repeating) = (pool.servers, pool.level(pool.servers + 1));
    let stay = repeating.repeating_sojourn()?;
    let levels = qbd::weights(servers, &stay, |jobs| pool.level(jobs))?;
    let ratio = qbd::product(&repeating.up, &stay);
    let full = &levels[servers];
    let all_busy = geometric_sum(&full.phases, &ratio)?;

    let ln_unit = levels.iter().map(|level| level.ln_scale).fold(0.0, f64::max);
    let free = || levels[..servers].iter().map(|level| (&level.phases, level.scale(ln_unit)));
    let mut listed: Vec<f64> = free().map(|(phases, scale)| phases.sum() * scale).collect();
    let total = listed.iter().sum::<f64>() + all_busy.sum() * full.scale(ln_unit);
    listed.iter_mut().for_each(|mass| *mass /= total);
    let idle: f64 = listed.iter().enumerate().map(|(jobs, p)| (servers - jobs) as f64 * p).sum();

    let found = pool.found(&all_busy);
    let waiting = found.sum() * full.scale(ln_unit);
    let served_at_once: f64 = free().map(|(phases, scale)| pool.found(phases).sum() * scale).sum();
    let probability = waiting / (waiting + served_at_once);
    let generator =
        pool.while_busy() + qbd::product(&arrival_ratio(pool, &stay), &pool.handovers());
    // At a load so light that nobody is seen to wait, any start will do.
    let start = if found.sum().is_normal() { found } else { found.map(|_| 1.0) };
    let start = &start / start.sum();
    let mean = linear::solve(&-generator.transpose(), &start)?.sum();
    if !((idle / spare - 1.0).abs() <= tolerance
        && mean > 0.0
        && (0.0..=1.0).contains(&probability))
    {
        return Err(Error::no_convergence("the matrix-geometric method"));
    }
    let beyond = Some((&full.phases * (full.scale(ln_unit) / total), ratio));
    let shape = MatrixTail { start, generator, evolution: OnceLock::new() };
    Ok((Wait::new(probability, mean, shape), Occupancy { listed, beyond }))
}

/// `first` (I - `ratio`)⁻¹.
fn geometric_sum(first: &Vector, ratio: &Matrix) -> Result<Vector> {
    linear::solve(&(Matrix::identity(first.len(), first.len()) - ratio.transpose()), first)
}

/// The mean number of arrivals that find a level in each arrangement, for each that entered it.
fn arrival_ratio(pool: &Pool, stay: &Matrix) -> Matrix {
    let size = stay.nrows() / pool.gap.count();
    let mut ratio = Matrix::zeros(size, size);
    for (from, chance) in pool.gap.initial.iter().enumerate() {
        for (to, rate) in pool.gap.exits().iter().enumerate() {
            if chance * rate != 0.0 {
                ratio += stay.view((from * size, to * size), (size, size)) * (chance * rate);
            }
        }
    }
    ratio
}

#[derive(Debug)]
struct MatrixTail {
    start: Vector,
    generator: Matrix,
    /// Built for the first tail, which a caller who wants means never pays for.
    evolution: OnceLock<Result<MatrixExponential>>,
}

impl Shape for MatrixTail {
    fn tail(&self, t: f64) -> Result<f64> {
        let evolution = self.evolution.get_or_init(|| MatrixExponential::new(&self.generator));
        Ok(evolution.as_ref().map_err(Clone::clone)?.advance(&self.start, t).sum())
    }
}
