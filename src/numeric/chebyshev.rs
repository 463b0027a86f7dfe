//! A table of a smooth but costly function on the positive axis, filled in as it is read.

use std::f64::consts::PI;
use std::sync::OnceLock;

use crate::error::Result;

const NODES: usize = 18;
/// Each octave from 2⁻⁴⁰ to 2²⁴ times the unit has its own pieces.
const OCTAVES: usize = 64;
const OCTAVES_BELOW_UNIT: f64 = 40.0;
const MOST_HALVINGS: u32 = 3;
const TOLERANCE: f64 = 1e-11;

/// Piecewise Chebyshev interpolation to an absolute 1e-11, which suits a logarithm.
#[derive(Debug)]
pub(crate) struct LazyTable {
    unit: f64,
    octaves: Vec<OnceLock<Result<Vec<Piece>>>>,
}

#[derive(Debug)]
struct Piece {
    from: f64,
    to: f64,
    coefficients: [f64; NODES],
}

impl LazyTable {
    /// For arguments around `unit`.
    pub(crate) fn new(unit: f64) -> Self {
        Self { unit, octaves: (0..OCTAVES).map(|_| OnceLock::new()).collect() }
    }

    /// The value at `x` of `f`, which is the same finite function at every call.
    pub(crate) fn at(&self, x: f64, f: impl Fn(f64) -> Result<f64>) -> Result<f64> {
        let power = (x / self.unit).log2().floor();
        let index = power + OCTAVES_BELOW_UNIT;
        if !(0.0..OCTAVES as f64).contains(&index) {
            return f(x);
        }
        let pieces = self.octaves[index as usize].get_or_init(|| {
            let from = self.unit * power.exp2();
            pieces(&f, from, 2.0 * from, MOST_HALVINGS)
        });
        let pieces = pieces.as_ref().map_err(Clone::clone)?;
        Ok(pieces[pieces.partition_point(|piece| piece.to < x).min(pieces.len() - 1)].at(x))
    }
}

fn pieces(
    f: &impl Fn(f64) -> Result<f64>,
    from: f64,
    to: f64,
    halvings: u32,
) -> Result<Vec<Piece>> {
    let middle = 0.5 * (from + to);
    let mut coefficients = [0.0; NODES];
    for node in 0..NODES {
        let angle = PI * (node as f64 + 0.5) / NODES as f64;
        let value = f(middle + (to - middle) * angle.cos())? * 2.0 / NODES as f64;
        for (order, coefficient) in coefficients.iter_mut().enumerate() {
            *coefficient += value * (order as f64 * angle).cos();
        }
    }
    if halvings == 0 || coefficients[NODES - 2..].iter().all(|last| last.abs() < TOLERANCE) {
        return Ok(vec![Piece { from, to, coefficients }]);
    }
    let mut halves = pieces(f, from, middle, halvings - 1)?;
    halves.extend(pieces(f, middle, to, halvings - 1)?);
    Ok(halves)
}

impl Piece {
    /// By Clenshaw's recurrence.
    fn at(&self, x: f64) -> f64 {
        let u = ((x - self.from) - (self.to - x)) / (self.to - self.from);
        let (last, before) = (self.coefficients[1..].iter().rev())
            .fold((0.0, 0.0), |(last, before), c| (2.0 * u * last - before + c, last));
        u * last - before + 0.5 * self.coefficients[0]
    }
}
