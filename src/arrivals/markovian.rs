//! Markovian arrival processes: a chain of phases, some of whose moves bring an arrival.

use crate::dist::reachable;
use crate::error::{Error, Number, Result};
use crate::numeric::linear::{self, Matrix, Vector};
use crate::require;

const MOST_PHASES: u64 = 100;

/// An irreducible process with some traffic. Each row of `d0` + `d1` sums to 0.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Markovian {
    /// The rates of moves without an arrival.
    pub(crate) d0: Matrix,
    /// The rates of moves with an arrival.
    pub(crate) d1: Matrix,
    /// The share of time in each phase.
    pub(crate) stationary: Vector,
    /// The mean number of arrivals in a unit of time.
    pub(crate) rate: f64,
}

pub(super) fn require_phases(count: usize) -> Result<()> {
    let name = "the number of phases of the arrivals";
    require::limit(name, require::at_least(name, count as u64, 1)?, MOST_PHASES).map(drop)
}

impl Markovian {
    /// Checks a caller's matrices, given by rows.
    pub(super) fn checked(d0: &[&[f64]], d1: &[&[f64]]) -> Result<Self> {
        let count = d0.len();
        require_phases(count)?;
        require::same_length("rows of d1", d1.len(), "rows of d0", count)?;
        for from in 0..count {
            let mut leaving = 0.0;
            for (name, row) in [("d0", d0[from]), ("d1", d1[from])] {
                let entries = format!("entries in row {from} of {name}");
                require::same_length(&entries, row.len(), "phases", count)?;
                for to in (0..count).filter(|&to| (name, to) != ("d0", from)) {
                    let entry = format!("the rate from phase {from} to {to} in {name}");
                    leaving += require::scale_or_zero(&entry, row[to])?;
                }
            }
            let rule = format!("{}, for the row of d0 + d1 to sum to 0", Number(0.0 - leaving));
            let holds = (d0[from][from] + leaving).abs() <= 1e-6 * leaving;
            require::that(
                holds,
                &format!("the diagonal of d0 in row {from}"),
                d0[from][from],
                &rule,
            )?;
        }
        let matrix = |rows: &[&[f64]]| Matrix::from_fn(count, count, |i, j| rows[i][j] + 0.0);
        Self::new(matrix(d0), matrix(d1))
    }

    /// From rates that are not negative. The diagonal of `d0` is worked out here.
    pub(super) fn new(mut d0: Matrix, d1: Matrix) -> Result<Self> {
        d0.fill_diagonal(0.0);
        let (count, moves) = (d0.nrows(), &d0 + &d1);
        if d1.iter().all(|&rate| rate == 0.0) {
            let rule = "positive in some phase; for no traffic, give a Poisson rate of 0";
            return Err(Error::invalid("the rate of Markovian arrivals", 0, rule));
        }
        let onward = reachable(count, |phase| phase == 0, |from, to| moves[(from, to)] > 0.0);
        let back = reachable(count, |phase| phase == 0, |from, to| moves[(to, from)] > 0.0);
        let missing = |found: &[usize]| (0..count).find(|phase| !found.contains(phase));
        if let Some((from, to)) =
            missing(&onward).map(|to| (0, to)).or(missing(&back).map(|from| (from, 0)))
        {
            let parameter = format!("the chance that arrivals ever go from phase {from} to {to}");
            return Err(Error::invalid(parameter, 0, "positive"));
        }
        d0.set_diagonal(&-moves.column_sum());
        let stationary = linear::stationary(&moves)?;
        let rate = require::positive("arrival rate", stationary.dot(&d1.column_sum()))?;
        Ok(Self { d0, d1, stationary, rate })
    }

    /// Whether no arrival changes the phase.
    pub(crate) fn is_modulated_poisson(&self) -> bool {
        self.d1 == Matrix::from_diagonal(&self.d1.diagonal())
    }

    /// Whether the phase makes no difference, or an arrival says nothing about it.
    pub(super) fn is_poisson(&self) -> bool {
        let is_near = |got: f64, wanted: f64| (got - wanted).abs() <= 1e-13 * wanted;
        let after_arrival = self.d1.tr_mul(&self.stationary);
        self.d1.column_sum().iter().all(|&rate| is_near(rate, self.rate))
            || after_arrival.iter().zip(&self.stationary).all(|(&a, p)| is_near(a, self.rate * p))
    }

    /// The process with `factor` times the traffic.
    pub(super) fn scaled(&self, factor: f64) -> Result<Self> {
        let pace = if self.is_modulated_poisson() { 1.0 } else { factor };
        let scaled = Self::new(&self.d0 * pace, &self.d1 * factor)?;
        for &rate in scaled.d1.iter().chain(&scaled.d0) {
            require::scale_or_zero("a scaled rate of the arrivals", rate.abs())?;
        }
        Ok(scaled)
    }
}
