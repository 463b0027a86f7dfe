//! A law of a few phases whose Laplace transform meets that of another law at chosen points.
//!
//! The transform of the tail is interpolated by a rational function, in one small linear system.
//! The result has real matrices, but need not be a probability law: some entries are negative
//! where the poles are complex. The chain's algebra holds all the same.

use crate::dist::{Dist, Phases};
use crate::error::{Error, Result};
use crate::numeric::linear::{Matrix, Vector};

/// With more, the linear system is too ill-conditioned to gain anything.
pub(super) const MOST_PHASES: usize = 6;

/// Whether a fit may have jobs that take no time. In a finite room they would take a place.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Idle {
    Allowed,
    Barred,
}

/// The fits of this many `phases` for a pool with so many `spare` servers of `servers`, best first.
///
/// The queue forgets its past at a rate near spare² / (servers · variability), so the transform is
/// met from below that rate to above that of service. A third moment would weigh jobs so long that
/// they only take one server of many. The later sets of points are for when the first give no law.
pub(super) fn candidates(
    law: &Dist,
    phases: usize,
    (spare, servers): (f64, f64),
    idle: Idle,
) -> impl Iterator<Item = Fit> {
    use Idle::{Allowed, Barred};
    const TRIES: [(f64, Idle); 8] = [
        (1.0, Allowed),
        (1.0, Barred),
        (0.3, Allowed),
        (3.0, Allowed),
        (0.3, Barred),
        (3.0, Barred),
        (10.0, Allowed),
        (0.1, Barred),
    ];
    let margin = (spare * spare / servers).clamp(0.003, 1.0);
    let low = 0.4 * margin / (0.5 + 0.5 * law.scv().min(50.0));
    let high = margin.sqrt() * if phases == 2 { 1.2 } else { 3.0 };
    // Without a spare server, one huge job stalls the pool, and the second moment counts in full.
    let is_tight = (spare <= 1.0 || margin <= 0.003) && law.scv().is_finite();
    let tries = TRIES.into_iter().filter(move |&(_, kind)| idle == Allowed || kind == Barred);
    tries.filter_map(move |(shift, kind)| {
        let ends = [if is_tight { 0.0 } else { 0.1 * low * shift }, f64::INFINITY];
        let ends = &ends[..if kind == Barred { 2 } else { 1 }];
        let inner =
            geometric(low * shift, high.max(2.0 * low) * shift, 2 * phases - 1 - ends.len());
        Fit::through(law, &inner.chain(ends.iter().copied()).collect::<Vec<_>>()).ok()
    })
}

/// Points evenly spaced on a log scale; a single one lies in the middle.
pub(super) fn geometric(low: f64, high: f64, count: usize) -> impl Iterator<Item = f64> {
    let place =
        move |index: usize| if count == 1 { 0.5 } else { index as f64 / (count - 1) as f64 };
    (0..count).map(move |index| low * (high / low).powf(place(index)))
}

/// A law with a mean of 1 that is zero but for a `share` of the time, and then follows `phases`.
///
/// Jobs that take no time delay nobody, so the queue is that of the others. The algebra allows a
/// share above 1 too, which gives the fit one more degree of freedom at no cost in states.
#[derive(Debug, Clone)]
pub(super) struct Fit {
    pub(super) phases: Phases,
    pub(super) share: f64,
}

impl Fit {
    pub(super) fn exact(phases: Phases) -> Self {
        Self { phases, share: 1.0 }
    }

    /// Meets the mean of `law`, and its transform at `points`, in units of that mean. A point at
    /// 0 stands for the second moment, and one at infinity for a share of 1. It takes 2m - 1
    /// points to fix m ≥ 2 phases.
    pub(super) fn through(law: &Dist, points: &[f64]) -> Result<Self> {
        let values = points.iter().map(|&s| match s {
            0.0 => Ok(0.5 * (1.0 + law.scv())),
            f64::INFINITY => Ok(0.0),
            _ => Ok((1.0 - law.transform(s / law.mean())?.1 / s) / s),
        });
        let values = values.collect::<Result<Vec<f64>>>()?;
        interpolate(points, &values).ok_or_else(|| Error::no_convergence("the phase-type fit"))
    }

    /// The gaps between the jobs that take time, among arrivals with the given gaps.
    pub(super) fn thinned(&self, gap: &Phases) -> Phases {
        if gap.count() == 1 {
            return Phases { generator: &gap.generator * self.share, ..gap.clone() };
        }
        let restarts = gap.exits() * gap.initial.transpose() * (1.0 - self.share);
        Phases { generator: &gap.generator + restarts, ..gap.clone() }
    }
}

/// The tail's transform is P(s) / Q(s), where both are 1 at 0 and P has the lower degree. `values`
/// holds 1 less that, over s.
fn interpolate(points: &[f64], values: &[f64]) -> Option<Fit> {
    let (size, order) = (points.len(), points.len().div_ceil(2));
    // The unknowns are q₁ … qₘ, then p₁ … pₘ₋₁. Each row is (Q·transform - P) / s = 0.
    let mut system = Matrix::from_fn(size, size + 1, |row, column| {
        let (s, value) = (points[row], values[row]);
        match column {
            _ if s == f64::INFINITY && column == order - 1 => 1.0,
            _ if s == f64::INFINITY => -f64::from(column == size - 1),
            _ if column == size => value,
            _ if column < order => (1.0 - s * value) * s.powi(column as i32),
            _ => -s.powi((column - order) as i32),
        }
    });
    system.row_iter_mut().for_each(|mut row| row /= row.amax());
    let unknowns = system.columns(0, size).into_owned().lu().solve(&system.column(size))?;
    let (q, p) = unknowns.as_slice().split_at(order);
    let generator = series_with_poles(q)?;

    // The tail's transform from each phase is known, so the start vector is linear in P / Q.
    let polynomial =
        |terms: &[f64], s: f64| 1.0 + s * terms.iter().rev().fold(0.0, |sum, c| sum * s + c);
    let probes: Vec<f64> =
        (0..order).map(|i| -generator[(i, i)] * (1.0 + i as f64) / 3.0).collect();
    let from_each = probes.iter().map(|&s| {
        let shifted = Matrix::identity(order, order) * s - &generator;
        let tails = shifted.lu().solve(&Vector::repeat(order, 1.0))?;
        Some(tails.transpose() * (polynomial(q, s) / polynomial(p, s)))
    });
    let from_each = Matrix::from_rows(&from_each.collect::<Option<Vec<_>>>()?);
    let initial = from_each.lu().solve(&Vector::repeat(order, 1.0))?;
    let share = initial.sum();
    (share.is_normal() && share > 0.0)
        .then(|| Fit { phases: Phases { initial: initial / share, generator }, share })
}

/// Phases in series, the slowest first, whose poles are the roots of 1 + q₁s + … + qₘsᵐ, if those
/// all decay.
///
/// A complex pair is two phases with a negative rate back from the second. The mean time in each
/// phase is then positive, which keeps the sums over many servers from cancelling.
fn series_with_poles(q: &[f64]) -> Option<Matrix> {
    let order = q.len();
    if !q.iter().all(|&term| (1e-100..1e100).contains(&term)) {
        return None;
    }
    // The companion matrix of the poles' reciprocals, in a unit that keeps its entries near 1.
    let unit = q[order - 1].powf(1.0 / order as f64);
    let companion = Matrix::from_fn(order, order, |row, column| match row {
        0 => -q[column] / unit.powi(column as i32 + 1),
        _ => f64::from(row == column + 1),
    });
    let times = companion.try_schur(f64::EPSILON, 200)?.complex_eigenvalues();
    let mut poles: Vec<_> = times.iter().map(|time| -(time * unit).inv()).collect();
    poles.retain(|pole| pole.im >= 0.0);
    poles.sort_by(|a, b| a.re.total_cmp(&b.re));
    let (mut generator, mut phase) = (Matrix::zeros(order + 2, order + 2), 0);
    for pole in poles {
        if !(pole.re > 0.0 && pole.re.is_finite()) || phase >= order {
            return None;
        }
        let mut onward = pole.re;
        if pole.im > 0.0 {
            let back = pole.im * pole.im / pole.re;
            (generator[(phase, phase)], generator[(phase, phase + 1)]) = (-pole.re, pole.re);
            generator[(phase + 1, phase)] = -back;
            (phase, onward) = (phase + 1, onward + back);
        }
        (generator[(phase, phase)], generator[(phase, phase + 1)]) = (-pole.re, onward);
        phase += 1;
    }
    (phase == order).then(|| generator.view((0, 0), (order, order)).into_owned())
}
