//! Phase-type laws: the time until a Markov chain leaves its phases.

use super::hyperexponential::search_quantile;
use super::law::{Integrand, Law, expect_through};
use crate::error::{Error, Number, Result};
use crate::numeric::Split;
use crate::numeric::inversion::Complex;
use crate::numeric::linear::{self, Matrix, Vector};
use crate::numeric::matrix_exponential::MatrixExponential;
use crate::require;

const MOST_PHASES: u64 = 500;
const MOST_MOVES: u64 = 10_000;

/// A start vector and a sub-generator. A fit may give them negative entries: the algebra of the
/// solvers holds all the same.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Phases {
    pub(crate) initial: Vector,
    pub(crate) generator: Matrix,
}

impl Phases {
    pub(crate) fn count(&self) -> usize {
        self.initial.len()
    }

    /// The rate of finishing from each phase.
    pub(crate) fn exits(&self) -> Vector {
        let noise = |phase: usize| 1e-12 * self.generator[(phase, phase)].abs();
        let sums = self.generator.column_sum();
        sums.map_with_location(|phase, _, sum| if sum.abs() <= noise(phase) { 0.0 } else { -sum })
    }

    pub(crate) fn erlang(mean: f64, count: usize) -> Self {
        let rate = count as f64 / mean;
        let generator = Matrix::from_fn(count, count, |from, to| match to.wrapping_sub(from) {
            0 => -rate,
            1 => rate,
            _ => 0.0,
        });
        Self { initial: Vector::from_fn(count, |phase, _| f64::from(phase == 0)), generator }
    }

    /// From a weight and a rate for each branch.
    pub(crate) fn mixture(branches: &[(f64, f64)]) -> Self {
        let column = |part: fn(&(f64, f64)) -> f64| {
            Vector::from_iterator(branches.len(), branches.iter().map(part))
        };
        Self {
            initial: column(|branch| branch.0),
            generator: Matrix::from_diagonal(&column(|branch| -branch.1)),
        }
    }

    /// Checks a caller's law, and drops the phases that it never visits.
    pub(super) fn checked(initial: &[f64], rows: &[&[f64]]) -> Result<Self> {
        let initial = require::weights("initial probabilities", initial)?;
        let count =
            require::limit("the number of phases", initial.len() as u64, MOST_PHASES)? as usize;
        require::same_length("generator rows", rows.len(), "initial probabilities", count)?;
        for (from, row) in rows.iter().enumerate() {
            check_row(from, row, count)?;
        }
        let generator = Matrix::from_fn(count, count, |from, to| rows[from][to]);
        let whole = Self { initial: Vector::from_vec(initial), generator };
        let exits = whole.exits();
        let can_finish =
            reachable(count, |phase| exits[phase] > 0.0, |from, to| rows[to][from] > 0.0);
        let visited =
            reachable(count, |phase| whole.initial[phase] > 0.0, |from, to| rows[from][to] > 0.0);
        if let Some(phase) = visited.iter().find(|phase| !can_finish.contains(phase)) {
            let parameter =
                format!("the chance of ever finishing from phase {phase} of the generator");
            return Err(Error::invalid(parameter, 0, "positive"));
        }
        Ok(Self {
            initial: whole.initial.select_rows(&visited),
            generator: whole.generator.select_rows(&visited).select_columns(&visited),
        })
    }
}

fn check_row(from: usize, row: &[f64], count: usize) -> Result<()> {
    require::same_length(&format!("entries in generator row {from}"), row.len(), "phases", count)?;
    let diagonal = format!("the diagonal of generator row {from}");
    require::that(row[from] < 0.0, &diagonal, row[from], "negative")?;
    require::within(&diagonal, row[from], -1e100..=-1e-100)?;
    for (to, &rate) in row.iter().enumerate().filter(|&(to, _)| to != from) {
        require::non_negative(&format!("the generator's rate from phase {from} to {to}"), rate)?;
    }
    let sum: f64 = row.iter().sum();
    if sum > -1e-12 * row[from] {
        let parameter = format!("the sum of generator row {from}");
        return Err(Error::invalid(parameter, Number(sum), "zero or negative"));
    }
    Ok(())
}

/// The phases that can be reached from those that start, in order.
pub(crate) fn reachable(
    count: usize,
    is_start: impl Fn(usize) -> bool,
    leads: impl Fn(usize, usize) -> bool,
) -> Vec<usize> {
    let mut seen: Vec<bool> = (0..count).map(is_start).collect();
    let mut pending: Vec<usize> = (0..count).filter(|&phase| seen[phase]).collect();
    while let Some(from) = pending.pop() {
        for (to, seen) in seen.iter_mut().enumerate() {
            if leads(from, to) && !std::mem::replace(seen, true) {
                pending.push(to);
            }
        }
    }
    (0..count).filter(|&phase| seen[phase]).collect()
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct PhaseType {
    pub(crate) phases: Phases,
    exits: Vector,
    /// The mean time spent in each phase from each phase: minus the generator's inverse.
    sojourns: Matrix,
    evolution: MatrixExponential,
}

impl PhaseType {
    pub(super) fn new(phases: Phases) -> Result<Self> {
        let sojourns = linear::inverse(&-&phases.generator)?;
        // Sampling walks the chain, and a chain that circles this long is ill-conditioned too.
        let moves = -sojourns.tr_mul(&phases.initial).dot(&phases.generator.diagonal());
        require::limit("the mean number of moves between phases", moves as u64, MOST_MOVES)?;
        let evolution = MatrixExponential::new(&phases.generator)?;
        Ok(Self { exits: phases.exits(), phases, sojourns, evolution })
    }

    fn at(&self, t: f64) -> Vector {
        self.evolution.advance(&self.phases.initial, t)
    }

    /// E[(t + the time left)ⁿ], summed over a vector of phases.
    fn shifted_moment(&self, state: &Vector, order: u32, t: f64) -> f64 {
        let mut weights = state.clone();
        let mut sum = state.sum() * t.powi(order as i32);
        for taken in 1..=order {
            weights = self.sojourns.tr_mul(&weights) * f64::from(order + 1 - taken);
            sum += weights.sum() * t.powi((order - taken) as i32);
        }
        sum
    }

    /// E[Xⁿ; X ≤ t] by quadrature, for where the whole less the rest would cancel.
    fn small_part(&self, order: u32, t: f64) -> Option<f64> {
        self.expect(&mut |x| if x <= t { x.powi(order as i32) } else { 0.0 }, &[t]).ok()
    }
}

impl Law for PhaseType {
    fn mean(&self) -> f64 {
        self.shifted_moment(&self.phases.initial, 1, 0.0)
    }

    fn scv(&self) -> f64 {
        self.shifted_moment(&self.phases.initial, 2, 0.0) / self.mean().powi(2) - 1.0
    }

    fn split(&self, t: f64) -> Split {
        let mut split = Split::above(self.at(t).sum().clamp(0.0, 1.0));
        if split.below < 1e-5 {
            split.below = self.small_part(0, t).unwrap_or(split.below);
        }
        split
    }

    fn quantile(&self, split: Split) -> Result<f64> {
        search_quantile(self, split)
    }

    fn partial_moments(&self, order: u32, t: f64) -> (f64, f64) {
        let whole = self.shifted_moment(&self.phases.initial, order, 0.0);
        let state = self.at(t);
        let above = if state.sum() > 0.0 { self.shifted_moment(&state, order, t) } else { 0.0 };
        let below = (whole - above).max(0.0);
        (
            if below < 1e-5 * whole { self.small_part(order, t).unwrap_or(below) } else { below },
            above,
        )
    }

    fn expect(&self, f: Integrand<'_>, kinks: &[f64]) -> Result<f64> {
        let fastest = -self.phases.generator.diagonal().amax().ln();
        let slowest = (800.0 * self.sojourns.column_sum().max()).ln();
        let mut knots: Vec<f64> =
            [300.0, 100.0, 40.0, 16.0, 6.0].iter().map(|back| fastest - back).collect();
        knots.extend(
            (-2..100).map(|step| fastest + f64::from(step)).take_while(|&u| u < slowest + 1.0),
        );
        let density = |u: f64| u.exp() * self.at(u.exp()).dot(&self.exits);
        expect_through(f, f64::exp, density, &knots, kinks.iter().map(|kink| kink.ln()))
    }

    fn closed_transform(&self, s: Complex) -> Option<(Complex, Complex)> {
        let mut shifted = self.phases.generator.transpose().map(|rate| Complex::from(-rate));
        shifted.set_diagonal(&shifted.diagonal().add_scalar(s));
        let weights = shifted.lu().solve(&self.phases.initial.map(Complex::from))?;
        Some((weights.dot(&self.exits.map(Complex::from)), s * weights.sum()))
    }
}
