//! Least squares with soft and hard linear limits, as a quadratic programme for clarabel.

use clarabel::algebra::CscMatrix;
use clarabel::solver::{DefaultSettings, DefaultSolver, IPSolver, NonnegativeConeT, SolverStatus};

use crate::error::{Error, Result};
use crate::numeric::linear::{Matrix, Vector};

/// A limit this many times further off than the move that is called for spoils the solver's
/// scaling. It is left out unless the solution turns out to cross it.
const DISTANT: f64 = 1e4;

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
#[derive(Debug, Default)]
pub(super) struct Programme {
    pub(super) squares: Vec<Affine>,
    pub(super) soft: Vec<Affine>,
    pub(super) hard: Vec<Affine>,
}

impl Programme {
    pub(super) fn cost(&self, x: &Vector) -> f64 {
        let excesses = self.soft.iter().map(|term| term.at(x).max(0.0));
        self.squares.iter().map(|term| term.at(x)).chain(excesses).map(|value| value * value).sum()
    }

    pub(super) fn solve(mut self, unknowns: usize) -> Result<Vector> {
        let Some(units) = self.normalize(unknowns)? else { return Ok(Vector::zeros(unknowns)) };
        let is_near = |term: &&Affine| term.offset > -DISTANT;
        let near = |terms: &[Affine]| terms.iter().filter(is_near).cloned().collect::<Vec<_>>();
        let mut x = minimize(unknowns, &self.squares, &near(&self.soft), &near(&self.hard))?;
        if self.soft.iter().chain(&self.hard).any(|term| !is_near(&term) && term.at(&x) > 0.0) {
            x = minimize(unknowns, &self.squares, &self.soft, &self.hard)?;
        }
        Ok(x.component_mul(&units))
    }

    /// Brings slopes and offsets near 1, since the solver's tolerances are absolute, and returns
    /// the new unit of each unknown. There is none if x = 0 is plainly the best.
    fn normalize(&mut self, unknowns: usize) -> Result<Option<Vector>> {
        let mut units = Vector::zeros(unknowns);
        for term in self.squares.iter().chain(&self.soft) {
            units.zip_apply(&term.slope, |most, slope| *most = most.max(slope.abs()));
        }
        for (index, unit) in units.iter_mut().enumerate() {
            if *unit == 0.0 {
                // An unknown that costs nothing moves as little as the limits let it.
                *unit = 1.0;
                let slope = Vector::from_fn(unknowns, |row, _| f64::from(row == index));
                self.squares.push(Affine { slope, offset: 0.0 });
            }
            *unit = unit.recip();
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
        let size =
            self.squares.iter().map(|term| term.offset.abs()).chain(unmet).fold(0.0, f64::max);
        if size == 0.0 {
            return Ok(None);
        }
        self.terms().for_each(|term| term.offset = (term.offset / size).max(f64::MIN));
        let is_finite = |term: &mut Affine| term.slope.iter().all(|slope| slope.is_finite());
        if !(size.is_finite() && self.terms().all(is_finite)) {
            return Err(failed());
        }
        Ok(Some(units * size))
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
    let (mut costs, mut slopes) = (Columns::default(), Columns::default());
    for column in 0..unknowns {
        costs.push((0..=column).map(|row| (row, hessian[(row, column)])));
        slopes.push(soft.iter().chain(hard).map(|term| term.slope[column]).enumerate());
    }
    for slack in 0..soft.len() {
        costs.push([(unknowns + slack, 1.0)]);
        slopes.push([(slack, -1.0)]);
    }
    let bounds: Vec<f64> = soft.iter().chain(hard).map(|term| -term.offset).collect();
    let settings = DefaultSettings {
        verbose: false,
        max_iter: 200,
        tol_gap_abs: 1e-12,
        tol_gap_rel: 1e-12,
        tol_feas: 1e-10,
        // What the solver calls almost solved is still solved to these.
        reduced_tol_gap_abs: 1e-7,
        reduced_tol_gap_rel: 1e-7,
        reduced_tol_feas: 1e-7,
        ..DefaultSettings::default()
    };
    let mut solver = DefaultSolver::new(
        &costs.into_matrix(variables),
        gradient.as_slice(),
        &slopes.into_matrix(limits),
        &bounds,
        &[NonnegativeConeT(limits)],
        settings,
    )
    .map_err(|_| failed())?;
    solver.solve();
    match solver.solution.status {
        SolverStatus::Solved | SolverStatus::AlmostSolved => {
            Ok(Vector::from_column_slice(&solver.solution.x[..unknowns]))
        }
        SolverStatus::PrimalInfeasible | SolverStatus::AlmostPrimalInfeasible => Err(infeasible()),
        _ => Err(failed()),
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
