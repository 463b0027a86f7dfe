//! Orders of service other than that of arrival, and servers of different speeds.

use std::fmt;

use super::{Queue, SteadyState};
use crate::error::{Error, Result};

/// The order in which waiting jobs are served.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Discipline {
    /// In order of arrival.
    #[default]
    FirstComeFirstServed,
}

impl fmt::Display for Discipline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad("fcfs")
    }
}

impl std::str::FromStr for Discipline {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text {
            "fcfs" => Ok(Self::FirstComeFirstServed),
            _ => Err(Error::invalid("discipline", crate::units::quoted(text), "fcfs")),
        }
    }
}

/// For a stable queue with another discipline, or with unequal servers.
pub(super) fn solve(queue: &Queue) -> Result<SteadyState> {
    Err(Error::no_formula("the steady state", queue))
}
