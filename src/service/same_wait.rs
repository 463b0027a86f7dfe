//! The other end of what the formulas for a request can be off by.
//!
//! They take the attempts of a request to meet independent waits. But shards share their arrivals,
//! and a quick retry meets the queue that failed it. Here all attempts of a request meet one and the
//! same wait, or are all lost, and only their service times are independent. The distance between the
//! two models is the stated error.

use super::attempt::{Attempt, SERVED_WAIT, area};
use super::fan_out::given_success;
use super::{Client, FanOut, Service};
use crate::dist::Dist;
use crate::error::{Error, Result};
use crate::numeric::roots;
use crate::queue::Discipline;

const CELLS: u32 = 48;

/// Whether the attempts of one request meet the same wait.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Waits {
    Same,
    Independent,
}

/// An attempt's wait on a grid. Both models are worked out on it, so that its own error cancels.
#[derive(Debug, Clone)]
pub(super) struct WaitGrid {
    /// Each wait with its chance. That of an attempt which is lost is infinite.
    cells: Vec<(f64, f64)>,
    service: Dist,
    client: Client,
    fan_out: FanOut,
}

impl WaitGrid {
    pub(super) fn new(service: &Service, attempt: &Attempt) -> Result<Self> {
        let load = &service.pool.workload;
        if load.discipline != Discipline::default() || service.pool.speeds().is_some() {
            // A job's wait then says something of its time in service.
            return Err(Error::no_formula("the error of a request's figures", service));
        }
        let end = attempt.reach(SERVED_WAIT)?;
        let mut cells = vec![(f64::INFINITY, attempt.loss.above)];
        let (mut last, mut left) = (0.0, 1.0);
        for step in 0..=if end > 0.0 { CELLS } else { 0 } {
            let time = end * (f64::from(step) / f64::from(CELLS)).powi(2);
            let tail = attempt.steady.tail(SERVED_WAIT, time)?.min(left);
            cells.push((0.5 * (last + time), attempt.loss.below * (left - tail)));
            (last, left) = (time, tail);
        }
        cells.push((end, attempt.loss.below * left));
        cells.retain(|cell| cell.1 > 0.0);
        let (client, fan_out) = (service.client().clone(), service.fan_out());
        Ok(Self { cells, service: load.service.clone(), client, fan_out })
    }

    /// The mean number of attempts of a call.
    pub(super) fn attempts(&self, waits: Waits) -> f64 {
        self.over(waits, |unanswered| self.client.attempts(unanswered(f64::INFINITY)))
    }

    /// The attempts of a call after each wait that is not lost.
    pub(super) fn most_attempts(&self) -> f64 {
        let longest = self.cells.iter().map(|cell| cell.0).filter(|wait| wait.is_finite());
        self.attempts_after(longest.fold(0.0, f64::max))
    }

    pub(super) fn attempts_after(&self, wait: f64) -> f64 {
        self.client.attempts(self.unanswered(wait, f64::INFINITY))
    }

    /// The chance that a request fails.
    pub(super) fn failure(&self, waits: Waits) -> f64 {
        self.unfinished(waits, 0.0, f64::INFINITY)
    }

    /// The time that the share `risk` of the successful requests pass, or without one their mean
    /// time. Each retry is sent `delay` after the attempt before it.
    pub(super) fn time(&self, waits: Waits, delay: f64, risk: Option<f64>) -> Result<f64> {
        let failure = self.failure(waits);
        let tail = |t: f64| given_success(self.unfinished(waits, delay, t), failure);
        let typical = self.service.mean();
        let time = roots::invert_tail(tail, risk.unwrap_or(1e-7), typical, 1e-6)?;
        if risk.is_some() { Ok(time) } else { area(tail, (typical, time), &[], 1e-4) }
    }

    /// The chance that a request is not done at the time `t`.
    fn unfinished(&self, waits: Waits, delay: f64, t: f64) -> f64 {
        self.over(waits, |unanswered| {
            let failure = unanswered(f64::INFINITY);
            let (mut sent, mut pending) = (1.0, 0.0);
            for retry in 0..=self.client.most_retries() {
                if sent > f64::EPSILON * pending && t.is_finite() {
                    pending += sent * (unanswered(t - retry as f64 * delay) - failure);
                }
                sent *= failure;
            }
            self.fan_out.too_few(sent + pending)
        })
    }

    /// The mean of a figure that follows from the chance that an attempt is unanswered at a time.
    fn over(&self, waits: Waits, figure: impl Fn(&dyn Fn(f64) -> f64) -> f64) -> f64 {
        let mean = |of: &dyn Fn(f64) -> f64| {
            self.cells.iter().map(|&(wait, chance)| chance * of(wait)).sum::<f64>()
        };
        match waits {
            Waits::Same => mean(&|wait| figure(&|t| self.unanswered(wait, t))),
            Waits::Independent => figure(&|t| mean(&|wait| self.unanswered(wait, t)).min(1.0)),
        }
    }

    fn unanswered(&self, wait: f64, t: f64) -> f64 {
        if wait.is_infinite() {
            return 1.0;
        }
        self.service.split(t.min(self.client.time_limit()) - wait).above
    }
}
