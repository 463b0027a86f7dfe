//! Laws of time as a start vector and a generator, in the basis that the chain needs.

use crate::dist::Phases;
use crate::error::Result;
use crate::numeric::linear::{self, Matrix, Vector};

/// A matrix-exponential law with a mean of 1: P(X > t) = `start` · exp(`generator` · t) · mass.
///
/// In the natural basis the phases are those of a Markov chain, and the mass is a column of ones.
/// In the centred basis phase 0 stands for the mix of phases that a random instant finds, the
/// others are deviations from that mix, and only phase 0 has mass.
#[derive(Debug, Clone)]
pub(crate) struct MatrixLaw {
    pub(crate) start: Vector,
    pub(crate) generator: Matrix,
    pub(crate) exits: Vector,
    pub(crate) is_centred: bool,
}

impl MatrixLaw {
    /// A phase-type law with this `mean`, in its own phases.
    pub(crate) fn natural(phases: &Phases, mean: f64) -> Self {
        Self {
            start: phases.initial.clone(),
            generator: &phases.generator * mean,
            exits: phases.exits() * mean,
            is_centred: false,
        }
    }

    pub(crate) fn phases(&self) -> usize {
        self.start.len()
    }

    /// How many phases, the first ones, have mass.
    pub(crate) fn masses(&self) -> usize {
        if self.is_centred { 1 } else { self.phases() }
    }

    /// The same law in the centred basis, whose deviations are orthonormal under the mix.
    pub(crate) fn centred(&self) -> Result<Self> {
        if self.is_centred {
            return Ok(self.clone());
        }
        let mix = linear::solve(&-self.generator.transpose(), &self.start)?;
        let root = mix.map(|share| share.max(f64::MIN_POSITIVE).sqrt());
        let scaled = self.generator.map_with_location(|i, j, rate| rate * root[i] / root[j]);
        Ok(Self::centring(&self.start.component_div(&root), &scaled, &root, &root))
    }

    /// The centred form of the law whose tail is `start` · exp(`generator` · t) · `mass`, given its
    /// `mix` of phases, `start` · (-`generator`)⁻¹.
    pub(super) fn centring(
        start: &Vector,
        generator: &Matrix,
        mass: &Vector,
        mix: &Vector,
    ) -> Self {
        let count = start.len();
        // With the first deviation along `start` - `mix`, a start stirs only that one.
        let mut leading = Matrix::zeros(count, count);
        leading.set_column(0, mass);
        if count > 1 {
            leading.set_column(1, &(start - mix));
        }
        let orthogonal = leading.qr().q();
        let mut basis = orthogonal.transpose();
        basis.set_row(0, &mix.transpose());
        let mut inverse = &orthogonal - mass * mix.tr_mul(&orthogonal);
        inverse.set_column(0, mass);
        let mut generator = basis * generator * inverse;
        generator[(0, 0)] = -1.0;
        (2..count).for_each(|phase| generator[(0, phase)] = 0.0);
        Self {
            start: -generator.row(0).transpose(),
            exits: -generator.column(0),
            generator,
            is_centred: true,
        }
    }
}
