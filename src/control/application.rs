//! What the cap controller is told of an application: once, and each interval.

use super::demand::require_scv;
use super::{QosClass, Request, require_records};
use crate::error::{Number, Result};
use crate::require;

/// An application under a [`CapController`](super::CapController): one queue of records, served
/// in order at the speed of its cap. Work is CPU time on one core.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Application {
    pub(super) class: QosClass,
    pub(super) mean_work: f64,
    pub(super) pass_work: f64,
    pub(super) most_passes: u64,
    pub(super) work_scv: f64,
    pub(super) request: Request,
}

impl Application {
    /// An application on the first host, whose records each take `mean_work` outside its loop.
    /// That may be 0 if it has a loop.
    pub fn new(class: QosClass, mean_work: f64) -> Result<Self> {
        Ok(Self {
            class,
            mean_work: require::scale_or_zero("the mean work", mean_work)?,
            pass_work: 0.0,
            most_passes: 0,
            work_scv: 1.0,
            request: Request::new(0.0, class.weight())?,
        })
    }

    /// Gives it a loop that a record passes up to `most_passes` times, at `pass_work` each. The
    /// controller plans for the most until [`Measurement::with_loop_counts`] tells it better.
    pub fn with_loop(self, pass_work: f64, most_passes: u64) -> Result<Self> {
        let name = "the largest number of passes";
        require::limit(name, require::at_least(name, most_passes, 1)?, u32::MAX.into())?;
        Ok(Self {
            pass_work: require::scale("the work of a pass", pass_work)?,
            most_passes,
            ..self
        })
    }

    /// Sets the variance of a record's whole work over its squared mean: 1 unless set.
    pub fn with_work_scv(self, scv: f64) -> Result<Self> {
        Ok(Self { work_scv: require_scv(scv)?, ..self })
    }

    /// Sets the most cores that it can use.
    pub fn with_max_cap(self, cores: f64) -> Result<Self> {
        Ok(Self { request: self.request.with_max_cap(cores)?, ..self })
    }

    /// Sets the host that it runs on, by its place in the budget.
    pub fn with_host(self, host: usize) -> Self {
        Self { request: self.request.with_host(host), ..self }
    }
}

/// What one application did in the interval just ended. Numbers of records need not be whole.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Measurement<'a> {
    pub(super) arrivals: f64,
    pub(super) backlog: f64,
    pub(super) completions: f64,
    pub(super) violations: f64,
    pub(super) loop_counts: &'a [u64],
}

impl<'a> Measurement<'a> {
    /// The records that arrived in the interval, and those waiting or in service at its end.
    pub fn new(arrivals: f64, backlog: f64) -> Result<Self> {
        Ok(Self {
            arrivals: require_records("the number of arrivals", arrivals)?,
            backlog: require_records("the backlog", backlog)?,
            completions: 0.0,
            violations: 0.0,
            loop_counts: &[],
        })
    }

    /// Adds the records that finished, and how many of them missed the delay target. Without it
    /// the headroom stays as it is.
    pub fn with_completions(self, completions: f64, violations: f64) -> Result<Self> {
        let completions = require_records("the number of completions", completions)?;
        let violations = require_records("the number of violations", violations)?;
        if violations > completions {
            let rule = format!("at most the number of completions, {}", Number(completions));
            require::that(false, "the number of violations", violations, &rule)?;
        }
        Ok(Self { completions, violations, ..self })
    }

    /// Adds the number of passes that each finished record made, or a random sample of them.
    pub fn with_loop_counts(self, loop_counts: &'a [u64]) -> Self {
        Self { loop_counts, ..self }
    }
}
