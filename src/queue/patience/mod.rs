//! Jobs that give up or balk.

use super::{Queue, SteadyState};
use crate::error::{Error, Result};

/// For a stable queue in order of arrival, with traffic and a place to wait.
pub(super) fn solve(queue: &Queue, _servers: u64) -> Result<SteadyState> {
    Err(Error::no_formula("the steady state", queue))
}
