//! How a figure was obtained.

use std::fmt;

/// How far a figure can be trusted, from strongest to weakest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(rename_all = "snake_case"))]
#[non_exhaustive]
pub enum MethodKind {
    /// True of the model, up to rounding and the stated error of a numerical kernel.
    Exact,
    /// From an approximation whose error has been measured.
    Approximate,
    /// True in a limit, such as a very large system.
    Asymptotic,
    /// Estimated from sampled paths.
    Simulated,
}

impl fmt::Display for MethodKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Exact => "exact",
            Self::Approximate => "approximate",
            Self::Asymptotic => "asymptotic",
            Self::Simulated => "simulated",
        })
    }
}

/// The method behind a figure: its name, its kind and its documented error.
///
/// ```
/// use lindley::{Dist, MethodKind, Queue, Workload};
///
/// let pool = Queue::new(Workload::poisson(8.0, Dist::exponential(1.0)?)?, 10)?;
/// let method = pool.solve()?.method();
/// assert_eq!(method.kind(), MethodKind::Exact);
/// assert_eq!(method.to_string(), "Erlang C (exact)");
/// # Ok::<(), lindley::Error>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Method {
    name: &'static str,
    kind: MethodKind,
    tolerance: f64,
}

impl Method {
    pub(crate) const fn exact(name: &'static str) -> Self {
        Self { name, kind: MethodKind::Exact, tolerance: 0.0 }
    }

    pub(crate) const fn approximate(name: &'static str, tolerance: f64) -> Self {
        Self { name, kind: MethodKind::Approximate, tolerance }
    }

    pub(crate) const fn asymptotic(name: &'static str, tolerance: f64) -> Self {
        Self { name, kind: MethodKind::Asymptotic, tolerance }
    }

    pub(crate) const fn simulated(name: &'static str, tolerance: f64) -> Self {
        Self { name, kind: MethodKind::Simulated, tolerance }
    }

    /// The same method, for a figure with another error.
    pub(crate) const fn with_tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// A name for people to read. Its wording may change between releases.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// Whether the figure is exact.
    pub fn kind(&self) -> MethodKind {
        self.kind
    }

    /// The relative error to allow: 0 for an exact figure, the stated error of an approximation,
    /// and the longer side of the 95% interval of a simulated one. It is infinite where no error
    /// is known, which serializes to JSON as `null`.
    pub fn tolerance(&self) -> f64 {
        self.tolerance
    }

    pub(crate) fn is_approximation(&self) -> bool {
        matches!(self.kind, MethodKind::Approximate | MethodKind::Asymptotic)
    }

    /// The true values from which `value` is off by no more than the tolerance.
    pub(crate) fn allowed_range(&self, value: f64) -> (f64, f64) {
        if self.tolerance.is_infinite() {
            return (f64::NEG_INFINITY, f64::INFINITY);
        }
        // No figure is 100% too low, so from 50% on the upper end grows in proportion.
        let widest = if self.tolerance < 0.5 {
            1.0 / (1.0 - self.tolerance)
        } else {
            1.0 + 2.0 * self.tolerance
        };
        let (inner, outer) = (value / (1.0 + self.tolerance), value * widest);
        (inner.min(outer), inner.max(outer))
    }

    /// The less trustworthy of two methods; this one if they rank the same.
    pub fn weaker(self, other: Self) -> Self {
        if (other.kind, other.tolerance) > (self.kind, self.tolerance) { other } else { self }
    }
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.name, self.kind)
    }
}
