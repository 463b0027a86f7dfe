//! Transforms of laws away from a straight line, where the busy period takes their argument.

use crate::dist::Dist;
use crate::error::{Error, Result};
use crate::numeric::inversion::{self, Complex, Line, exp_m1};

/// Past this many multiples of 1 / Re(s), e⁻ˢˣ is below rounding.
const REACH: f64 = 42.0;
/// The least tail that inversion resolves, and the accuracy to which its quantiles are found.
pub(super) const LEAST_RISK: f64 = 1e-8;
pub(super) const PRECISION: f64 = 1e-10;

/// The transform of a law's tail, (1 - E[e⁻ˢˣ]) / s, on a part of the right half-plane.
pub(super) enum TailTransform<'a> {
    Closed(&'a Dist),
    /// The nodes and weights of a quadrature rule, made once for many points.
    Nodes(Vec<(f64, f64)>),
}

impl<'a> TailTransform<'a> {
    /// For points with at least the real part of `corner`, and at most its imaginary part.
    pub(super) fn new(law: &'a Dist, corner: Complex) -> Result<Self> {
        if law.closed_transform(corner).is_some() {
            return Ok(Self::Closed(law));
        }
        let end = (REACH / corner.re).min(law.support().1);
        Ok(Self::Nodes(law.tail_nodes(end, 6.0 / corner.im.max(corner.re))?))
    }

    pub(super) fn at(&self, s: Complex) -> Complex {
        match self {
            Self::Closed(law) => {
                law.closed_transform(s).map_or(f64::NAN.into(), |(_, gap)| gap.fdiv(s))
            }
            Self::Nodes(nodes) => {
                nodes.iter().map(|&(x, weight)| weight * (1.0 + exp_m1(-s * x))).sum()
            }
        }
    }
}

/// The fixed point of a `map` that contracts the half-plane right of `least_real`, by secant
/// steps that fall back on the map itself.
pub(super) fn fixed_point(
    map: impl Fn(Complex) -> Complex,
    start: Complex,
    least_real: f64,
) -> Result<Complex> {
    let (mut point, mut image) = (start, map(start));
    let mut next = image;
    for _ in 0..200 {
        let next_image = map(next);
        let (miss, next_miss) = (image - point, next_image - next);
        if next_miss.norm() <= 2e-14 * next.norm() {
            let last = next - next_miss * (next - point).fdiv(next_miss - miss);
            return Ok(if (last - next).norm() <= 1e-9 * next.norm() { last } else { next_image });
        }
        let secant = next - next_miss * (next - point).fdiv(next_miss - miss);
        (point, image) = (next, next_image);
        next = if secant.re >= least_real && secant.is_finite() { secant } else { image };
    }
    Err(Error::no_convergence("the transform of the busy period"))
}

/// The tail at `t` of a part of a law with this `mass`, from its transform on a line.
pub(super) fn tail(
    mass: f64,
    t: f64,
    transform: impl Fn(Line) -> Result<Vec<Complex>>,
) -> Result<f64> {
    let of_tail = |line: Line| {
        Ok(line.points().zip(transform(line)?).map(|(s, value)| (mass - value).fdiv(s)).collect())
    };
    inversion::invert(of_tail, t)
}
