//! Quasi-birth-death processes: Markov chains on levels that move one level at a time.
//!
//! No diagonal is ever read. Each follows from the rates out of its state, as in the elimination
//! of Grassmann, Taksar and Heyman, so nothing is subtracted and small probabilities keep their
//! digits. Signed rates go through the same algebra, but then the caller must check the result.

use super::linear::{self, Matrix, Vector};
use crate::error::{Error, Result};

/// Each step of cyclic reduction doubles the number of levels that it has accounted for.
const MOST_REDUCTIONS: usize = 80;
/// Below this size, splitting a matrix costs more than fast multiplication saves.
const BLOCKS_FROM: usize = 16;

/// The rates out of one level: a row for each of its phases.
#[derive(Debug, Clone)]
pub(crate) struct Level {
    /// To the level below. Level 0 has no columns here.
    pub(crate) down: Matrix,
    pub(crate) local: Matrix,
    pub(crate) up: Matrix,
}

/// The stationary weights of a level's phases: `phases` times exp(`ln_scale`).
#[derive(Debug, Clone)]
pub(crate) struct Weights {
    pub(crate) phases: Vector,
    pub(crate) ln_scale: f64,
}

impl Weights {
    /// The factor that turns `phases` into weights relative to exp(`ln_unit`).
    pub(crate) fn scale(&self, ln_unit: f64) -> f64 {
        (self.ln_scale - ln_unit).exp()
    }
}

impl Level {
    /// For a level that repeats without end and drifts down: the mean time in each of its phases
    /// before the chain first goes below it. The rate matrix R is `up` times this.
    ///
    /// By the cyclic reduction of Bini and Meini.
    pub(crate) fn repeating_sojourn(&self) -> Result<Matrix> {
        let Self { mut down, mut local, mut up } = self.clone();
        let (exits, mut censored) = (self.down.column_sum(), self.local.clone());
        let negligible = 1e-18 * (self.down.abs() + self.up.abs()).column_sum();
        for _ in 0..MOST_REDUCTIONS {
            if up.abs().column_sum() <= negligible {
                return sojourn(censored, exits);
            }
            let stay = sojourn(local.clone(), down.column_sum() + up.column_sum())?;
            let (falls, rises) = (flushed(product(&stay, &down)), flushed(product(&stay, &up)));
            let returns = product(&up, &falls);
            local += product(&down, &rises) + &returns;
            censored += returns;
            (down, up) = (flushed(product(&down, &falls)), flushed(product(&up, &rises)));
        }
        Err(Error::no_convergence("cyclic reduction"))
    }

    /// The same mean times for a level with nothing above it. `up` is not read.
    pub(crate) fn last_sojourn(&self) -> Result<Matrix> {
        sojourn(self.local.clone(), self.down.column_sum())
    }
}

/// The stationary weights of levels 0 to `top` ≥ 1, in proportion, given the mean times in level
/// `top` before the chain goes below it. It keeps one square matrix for each level.
pub(crate) fn weights(
    top: usize,
    top_sojourn: &Matrix,
    level: impl Fn(usize) -> Level,
) -> Result<Vec<Weights>> {
    let mut ratios = Vec::with_capacity(top);
    let (mut stay, mut down_from_above) = (top_sojourn.clone(), level(top).down);
    let mut weights = Vec::with_capacity(top + 1);
    for index in (0..top).rev() {
        let Level { down, local, up } = level(index);
        let ratio = product(&up, &stay);
        let censored = local + product(&ratio, &down_from_above);
        ratios.push(ratio);
        if index == 0 {
            weights.push(Weights { phases: linear::stationary(&censored)?, ln_scale: 0.0 });
        } else {
            (stay, down_from_above) = (sojourn(censored, down.column_sum())?, down);
        }
    }
    for (index, ratio) in ratios.into_iter().rev().enumerate() {
        let phases = ratio.tr_mul(&weights[index].phases);
        let size = phases.amax().max(f64::MIN_POSITIVE);
        let ln_scale = weights[index].ln_scale + size.ln();
        weights.push(Weights { phases: phases / size, ln_scale });
    }
    Ok(weights)
}

/// The mean time in each state from each state, for a chain with these `rates` between its
/// states that leaves them for good at the rates `exits`.
pub(crate) fn sojourn(rates: Matrix, exits: Vector) -> Result<Matrix> {
    let times = sojourn_by_blocks(rates, exits);
    if times.iter().all(|time| time.is_finite()) {
        Ok(times)
    } else {
        Err(Error::no_convergence("the elimination of states"))
    }
}

fn sojourn_by_blocks(mut rates: Matrix, exits: Vector) -> Matrix {
    let size = rates.nrows();
    if size < BLOCKS_FROM {
        return sojourn_by_states(rates, exits);
    }
    let (top, bottom) = (size / 2, size - size / 2);
    let (across, back) = (rates.view((0, top), (top, bottom)), rates.view((top, 0), (bottom, top)));
    let first_exits = across.column_sum() + exits.rows(0, top);
    let first = sojourn_by_blocks(rates.view((0, 0), (top, top)).into_owned(), first_exits);
    let (crossing, visits) = (&first * across, back * &first);
    let mut censored = rates.view((top, top), (bottom, bottom)).into_owned();
    censored.gemm(1.0, &back, &crossing, 1.0);
    let last = sojourn_by_blocks(censored, &visits * exits.rows(0, top) + exits.rows(top, bottom));
    let upper_right = crossing * &last;
    rates.view_mut((0, 0), (top, top)).copy_from(&first);
    rates.view_mut((0, 0), (top, top)).gemm(1.0, &upper_right, &visits, 1.0);
    rates.view_mut((0, top), (top, bottom)).copy_from(&upper_right);
    rates.view_mut((top, 0), (bottom, top)).gemm(1.0, &last, &visits, 0.0);
    rates.view_mut((top, top), (bottom, bottom)).copy_from(&last);
    flushed(rates)
}

/// Gauss-Jordan elimination in place, with each pivot summed from the rates that remain.
fn sojourn_by_states(mut rates: Matrix, mut exits: Vector) -> Matrix {
    let size = rates.nrows();
    let (entries, exits) = (rates.as_mut_slice(), exits.as_mut_slice());
    let mut into = [0.0; BLOCKS_FROM];
    for pivot in 0..size {
        let onward: f64 = (pivot + 1..size).map(|to| entries[to * size + pivot]).sum();
        let time = 1.0 / (exits[pivot] + onward);
        let column = &mut entries[pivot * size..][..size];
        column[pivot] = 1.0;
        column.iter_mut().for_each(|entry| *entry *= time);
        into[..size].copy_from_slice(column);
        let others = entries.chunks_exact_mut(size).enumerate().filter(|(to, _)| *to != pivot);
        for column in others.map(|(_, column)| column).chain([&mut *exits]) {
            let rate = std::mem::take(&mut column[pivot]);
            column.iter_mut().zip(&into).for_each(|(entry, share)| *entry += rate * share);
        }
    }
    rates
}

/// A product that skips the zeros of a factor that has little else.
pub(crate) fn product(left: &Matrix, right: &Matrix) -> Matrix {
    if let Some(entries) = sparse_entries(right) {
        let mut result = Matrix::zeros(left.nrows(), right.ncols());
        for (row, column, value) in entries {
            result.column_mut(column).axpy(value, &left.column(row), 1.0);
        }
        result
    } else if let Some(entries) = sparse_entries(left) {
        let mut result = Matrix::zeros(left.nrows(), right.ncols());
        let sums = result.as_mut_slice().chunks_exact_mut(left.nrows());
        for (sums, factors) in sums.zip(right.as_slice().chunks_exact(right.nrows())) {
            entries.iter().for_each(|&(row, column, value)| sums[row] += value * factors[column]);
        }
        result
    } else {
        left * right
    }
}

fn sparse_entries(matrix: &Matrix) -> Option<Vec<(usize, usize, f64)>> {
    let (rows, most) = (matrix.nrows(), matrix.len() / 16);
    let entries = matrix.as_slice().iter().enumerate().filter(|(_, value)| **value != 0.0);
    let entries: Vec<_> =
        entries.map(|(at, &value)| (at % rows, at / rows, value)).take(most).collect();
    (entries.len() < most).then_some(entries)
}

/// Products that underflow are slow, and are nothing beside the largest entry.
fn flushed(mut matrix: Matrix) -> Matrix {
    let entries = matrix.as_mut_slice();
    let least =
        1e-140 * entries.iter().fold(0.0, |most: f64, entry| most.max(entry.abs())).min(1.0);
    entries.iter_mut().for_each(|entry| *entry = if entry.abs() < least { 0.0 } else { *entry });
    matrix
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sojourn_inverts_the_generator() {
        let rates = Matrix::from_fn(37, 37, |from, to| ((3 * from + 5 * to) % 7) as f64);
        let exits = Vector::from_fn(37, |from, _| (from % 3) as f64);
        let outflow = Matrix::from_diagonal(&(rates.column_sum() + &exits)) - &rates;
        let residual = sojourn(rates, exits).unwrap() * outflow - Matrix::identity(37, 37);
        assert!(residual.amax() < 1e-13);
    }

    #[test]
    fn one_phase_gives_the_geometric_law() {
        let rate = |rate: f64| Matrix::from_element(1, 1, rate);
        let level = Level { down: rate(2.0), local: rate(0.0), up: rate(1.999_999) };
        let stay = level.repeating_sojourn().unwrap();
        let third = &weights(3, &stay, |_| level.clone()).unwrap()[3];
        assert!((third.phases[0] * third.scale(0.0) - 0.999_999_5f64.powi(3)).abs() < 1e-15);
    }
}
