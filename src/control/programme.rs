//! Least squares with soft and hard linear limits, as a quadratic programme for clarabel.

use clarabel::algebra::CscMatrix;
use clarabel::solver::{DefaultSettings, DefaultSolver, IPSolver, NonnegativeConeT, SolverStatus};

use crate::error::{Error, Result};
use crate::numeric::linear::{Matrix, Vector};

/// A limit this many times further off than the move that is called for spoils the solver's
/// scaling. It is left out unless the solution turns out to cross it.
const DISTANT: f64 = 1e4;
const REFINEMENTS: usize = 4;

/// slope · x + offset.
#[derive(Debug, Clone)]
pub(super) struct Affine {
    pub(super) slope: Vector,
    pub(super) offset: f64,
}

impl Affine {
    pub(super) fn at(&self, x: &Vector) -> f64 {
        self.slope.dot(x) + self.offset
    }

    /// factor · (self - level).
    pub(super) fn beyond(&self, level: f64, factor: f64) -> Self {
        Self { slope: &self.slope * factor, offset: (self.offset - level) * factor }
    }
}

/// Minimise Σ squares² + Σ (soft⁺)², subject to hard ≤ 0.
#[derive(Debug, Clone, Default)]
pub(super) struct Programme {
    pub(super) squares: Vec<Affine>,
    pub(super) soft: Vec<Affine>,
    pub(super) hard: Vec<Affine>,
}

pub(super) struct Solution {
    pub(super) x: Vector,
    /// What the solver counted as 1 of each unknown. Its errors are relative to these.
    pub(super) units: Vector,
}

impl Programme {
    pub(super) fn cost(&self, x: &Vector) -> f64 {
        let excesses = self.soft.iter().map(|term| term.at(x).max(0.0));
        self.squares.iter().map(|term| term.at(x)).chain(excesses).map(|value| value * value).sum()
    }

    /// The solver's tolerances are absolute, and no one scale suits both a soft limit that is
    /// crossed and one of great weight that is not. So it solves again about its own answer.
    pub(super) fn solve(&self, unknowns: usize) -> Result<Solution> {
        let mut best = self.solve_in_either_scale(unknowns)?;
        let at_rest: f64 = self.squares.iter().map(|term| term.offset * term.offset).sum();
        for _ in 0..REFINEMENTS {
            let cost = self.cost(&best.x);
            if cost <= 1e-16 * at_rest {
                break;
            }
            let mut centered = self.clone();
            centered.terms().for_each(|term| term.offset = term.at(&best.x));
            let step = match centered.solve_in_either_scale(unknowns) {
                Ok(step) => step,
                // All but a billionth of the cost is gone already.
                Err(_) if cost <= 1e-9 * at_rest => break,
                Err(_) => return Err(failed()),
            };
            best = Solution { x: best.x + step.x, ..step };
            if self.cost(&best.x) > cost * (1.0 - 1e-3) {
                break;
            }
        }
        Ok(best)
    }

    fn solve_in_either_scale(&self, unknowns: usize) -> Result<Solution> {
        let pull = self.squares.iter().map(|term| term.offset.abs()).fold(0.0, f64::max);
        (self.clone().solve_once(unknowns, pull))
            .or_else(|_| self.clone().solve_once(unknowns, f64::NEG_INFINITY))
    }

    /// Soft limits crossed by more than `pull` have a say in the scale.
    fn solve_once(mut self, unknowns: usize, pull: f64) -> Result<Solution> {
        let units = self.normalize(unknowns, pull)?;
        if units.amax() == 0.0 {
            return Ok(Solution { x: units.clone(), units });
        }
        let is_near = |term: &&Affine| term.offset > -DISTANT * term.slope.amax().max(1.0);
        let near = |terms: &[Affine]| terms.iter().filter(is_near).cloned().collect::<Vec<_>>();
        let mut x = minimize(unknowns, &self.squares, &near(&self.soft), &near(&self.hard))?;
        if self.soft.iter().chain(&self.hard).any(|term| !is_near(&term) && term.at(&x) > 0.0) {
            x = minimize(unknowns, &self.squares, &self.soft, &self.hard)?;
        }
        Ok(Solution { x: x.component_mul(&units), units })
    }

    /// Brings slopes and offsets near 1, and returns the new unit of each unknown. The units are
    /// 0 if x = 0 is plainly the best.
    fn normalize(&mut self, unknowns: usize, pull: f64) -> Result<Vector> {
        let mut units = Vector::zeros(unknowns);
        for (index, unit) in units.iter_mut().enumerate() {
            let steepest = |least_offset: f64| {
                let soft = self.soft.iter().filter(|term| term.offset > least_offset);
                let slopes = self.squares.iter().chain(soft).map(|term| term.slope[index].abs());
                slopes.filter(|&slope| slope > 0.0).reduce(f64::max)
            };
            let slope = steepest(pull).or_else(|| steepest(f64::NEG_INFINITY));
            *unit = slope.map_or(1.0, f64::recip);
            if slope.is_none() {
                // An unknown that costs nothing moves as little as the limits let it.
                let slope = Vector::from_fn(unknowns, |row, _| f64::from(row == index));
                self.squares.push(Affine { slope, offset: 0.0 });
            }
        }
        self.terms().for_each(|term| term.slope.component_mul_assign(&units));
        let is_fixed = |term: &Affine| term.slope.iter().all(|&slope| slope == 0.0);
        if self.hard.iter().any(|term| is_fixed(term) && term.offset > 0.0) {
            return Err(infeasible());
        }
        for terms in [&mut self.squares, &mut self.soft, &mut self.hard] {
            terms.retain(|term| !is_fixed(term));
        }
        for term in &mut self.hard {
            *term = term.beyond(0.0, term.slope.amax().recip());
        }
        let unmet = self.soft.iter().chain(&self.hard).map(|term| term.offset);
        let gaps = self.squares.iter().map(|term| term.offset.abs());
        let size = gaps.chain(unmet).fold(0.0, f64::max);
        self.terms().for_each(|term| term.offset = (term.offset / size).max(f64::MIN));
        let is_finite = |term: &mut Affine| term.slope.iter().all(|slope| slope.is_finite());
        if !(size.is_finite() && self.terms().all(is_finite)) {
            return Err(failed());
        }
        Ok(units * size)
    }

    fn terms(&mut self) -> impl Iterator<Item = &mut Affine> {
        self.squares.iter_mut().chain(&mut self.soft).chain(&mut self.hard)
    }
}

/// Each soft limit has a slack variable of its own after the unknowns: soft ≤ slack, at a cost
/// of slack².
fn minimize(
    unknowns: usize,
    squares: &[Affine],
    soft: &[Affine],
    hard: &[Affine],
) -> Result<Vector> {
    let (variables, limits) = (unknowns + soft.len(), soft.len() + hard.len());
    let (mut hessian, mut gradient) = (Matrix::zeros(unknowns, unknowns), Vector::zeros(variables));
    for term in squares {
        hessian.ger(1.0, &term.slope, &term.slope, 1.0);
        gradient.rows_mut(0, unknowns).axpy(term.offset, &term.slope, 1.0);
    }
    // Divided by its slope, a soft limit of great weight looks like the hard one that it nears.
    let rows: Vec<(&Affine, f64)> =
        soft.iter().chain(hard).map(|term| (term, term.slope.amax().max(1.0))).collect();
    let (mut costs, mut slopes) = (Columns::default(), Columns::default());
    for column in 0..unknowns {
        costs.push((0..=column).map(|row| (row, hessian[(row, column)])));
        slopes
            .push(rows.iter().map(|(term, steepness)| term.slope[column] / steepness).enumerate());
    }
    for (slack, (_, steepness)) in rows[..soft.len()].iter().enumerate() {
        costs.push([(unknowns + slack, 1.0)]);
        slopes.push([(slack, -1.0 / steepness)]);
    }
    let bounds: Vec<f64> = rows.iter().map(|(term, steepness)| -term.offset / steepness).collect();
    let (costs, slopes) = (costs.into_matrix(variables), slopes.into_matrix(limits));
    // Full steps cycle on about one programme in ten thousand, and shorter ones break the cycle.
    for max_step_fraction in [0.99, 0.7] {
        let (cones, settings) = ([NonnegativeConeT(limits)], settings(max_step_fraction));
        let mut solver =
            DefaultSolver::new(&costs, gradient.as_slice(), &slopes, &bounds, &cones, settings)
                .map_err(|_| failed())?;
        solver.solve();
        match solver.solution.status {
            SolverStatus::Solved | SolverStatus::AlmostSolved => {
                return Ok(Vector::from_column_slice(&solver.solution.x[..unknowns]));
            }
            SolverStatus::PrimalInfeasible | SolverStatus::AlmostPrimalInfeasible => {
                return Err(infeasible());
            }
            _ => {}
        }
    }
    Err(failed())
}

fn settings(max_step_fraction: f64) -> DefaultSettings<f64> {
    DefaultSettings {
        verbose: false,
        max_iter: 200,
        max_step_fraction,
        tol_gap_abs: 1e-12,
        tol_gap_rel: 1e-12,
        tol_feas: 1e-10,
        // What the solver calls almost solved is still solved to these.
        reduced_tol_gap_abs: 1e-7,
        reduced_tol_gap_rel: 1e-7,
        reduced_tol_feas: 1e-7,
        ..DefaultSettings::default()
    }
}

/// A sparse matrix, built a column at a time.
#[derive(Default)]
struct Columns {
    ends: Vec<usize>,
    rows: Vec<usize>,
    values: Vec<f64>,
}

impl Columns {
    fn push(&mut self, entries: impl IntoIterator<Item = (usize, f64)>) {
        for (row, value) in entries.into_iter().filter(|entry| entry.1 != 0.0) {
            self.rows.push(row);
            self.values.push(value);
        }
        self.ends.push(self.rows.len());
    }

    fn into_matrix(self, height: usize) -> CscMatrix<f64> {
        let starts = [&[0], self.ends.as_slice()].concat();
        CscMatrix::new(height, self.ends.len(), starts, self.rows, self.values)
    }
}

fn infeasible() -> Error {
    let reason = "no inputs keep all the hard limits; widen them, or make an output's limits soft";
    Error::no_answer("the control programme", reason)
}

pub(super) fn failed() -> Error {
    Error::no_convergence("the quadratic programme")
}
