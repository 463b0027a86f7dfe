//! What a reader of an answer should know, as a value that a program can match on.

use std::fmt::{self, Display};
use std::ops::Deref;

/// What a [`Warning`] is about. It displays as a name that stays the same in later releases, such
/// as `infinite_mean`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum WarningKind {
    /// A figure is absent, since no formula gives it and it was not simulated.
    NoFormula,
    /// A figure is absent for another reason, such as a limit.
    LeftOut,
    /// An approximation may be far off in this case.
    Rough,
    /// A mean is infinite, or may be.
    InfiniteMean,
    /// A part of the system has more work than its servers can do.
    Overloaded,
    /// A size, a level or a policy's figures come from simulation.
    Simulated,
    /// A simulation had not forgotten its empty start when its budget was spent.
    Unsettled,
    /// An estimate rests on too few jobs to be precise.
    Imprecise,
    /// The size that was found cannot be told apart from its neighbour.
    CloseSizes,
    /// A little more traffic would make the size that was found miss a target.
    LowHeadroom,
    /// A cheaper plan, or a better setting, may exist.
    NotOptimal,
    /// The answer rests on an assumption that the description leaves open.
    Assumption,
    /// A part of the description has no effect, which may not be what was meant.
    NoEffect,
    /// Recorded jobs do not behave as a formula assumes.
    PoorFit,
    /// A file can be read in more than one way, and the warning says which was taken.
    AmbiguousInput,
    /// Some rows of a file were not read.
    SkippedRows,
    /// Retries can keep a service overloaded after a spike has passed.
    Collapse,
    /// Much work is left at closing time, and is done in hours that the roster does not show.
    Overtime,
}

impl Display for WarningKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::NoFormula => "no_formula",
            Self::LeftOut => "left_out",
            Self::Rough => "rough",
            Self::InfiniteMean => "infinite_mean",
            Self::Overloaded => "overloaded",
            Self::Simulated => "simulated",
            Self::Unsettled => "unsettled",
            Self::Imprecise => "imprecise",
            Self::CloseSizes => "close_sizes",
            Self::LowHeadroom => "low_headroom",
            Self::NotOptimal => "not_optimal",
            Self::Assumption => "assumption",
            Self::NoEffect => "no_effect",
            Self::PoorFit => "poor_fit",
            Self::AmbiguousInput => "ambiguous_input",
            Self::SkippedRows => "skipped_rows",
            Self::Collapse => "collapse",
            Self::Overtime => "overtime",
        })
    }
}

/// Something that a reader of an answer should know. It displays as its message.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Warning {
    kind: WarningKind,
    message: String,
}

impl Warning {
    pub(crate) fn new(kind: WarningKind, message: impl Display) -> Self {
        Self { kind, message: message.to_string() }
    }

    /// What it is about.
    pub fn kind(&self) -> WarningKind {
        self.kind
    }

    /// A sentence for people to read. Its wording may change between releases.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The same warning about one named part of a larger system.
    pub(crate) fn about(self, part: impl Display) -> Self {
        Self::new(self.kind, format_args!("{part}: {}", self.message))
    }
}

impl Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

/// A result's warnings, each once. It lends the messages as a slice, which is how results show them.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Warnings {
    kinds: Vec<WarningKind>,
    messages: Vec<String>,
}

impl Warnings {
    pub(crate) fn push(&mut self, kind: WarningKind, message: impl Display) {
        let message = message.to_string();
        if !self.messages.contains(&message) {
            self.kinds.push(kind);
            self.messages.push(message);
        }
    }

    pub(crate) fn typed(&self) -> impl Iterator<Item = Warning> {
        self.kinds.iter().zip(&self.messages).map(|(&kind, message)| Warning::new(kind, message))
    }
}

impl Deref for Warnings {
    type Target = [String];

    fn deref(&self) -> &[String] {
        &self.messages
    }
}

impl Extend<Warning> for Warnings {
    fn extend<I: IntoIterator<Item = Warning>>(&mut self, warnings: I) {
        warnings.into_iter().for_each(|warning| self.push(warning.kind, warning.message));
    }
}

impl FromIterator<Warning> for Warnings {
    fn from_iter<I: IntoIterator<Item = Warning>>(warnings: I) -> Self {
        let mut all = Self::default();
        all.extend(warnings);
        all
    }
}

#[cfg(feature = "serde")]
impl serde::Serialize for WarningKind {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[cfg(feature = "serde")]
impl serde::Serialize for Warnings {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.messages.serialize(serializer)
    }
}
