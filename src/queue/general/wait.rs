//! The wait as every model here gives it, and the response time that follows from it.

use std::fmt::Debug;
use std::sync::Arc;

use super::pool::Occupancy;
use crate::dist::{Dist, Family};
use crate::error::Result;
use crate::numeric::Split;
use crate::numeric::chebyshev::LazyTable;
use crate::queue::Laws;

/// Up to this many service times are summed over directly, which holds at a kink of the wait too.
const FEW_VALUES: usize = 20;

/// The law of a wait that is not zero.
pub(super) trait Shape: Debug + Send + Sync {
    /// P(wait > t | wait > 0), for finite t > 0.
    fn tail(&self, t: f64) -> Result<f64>;

    /// The share of the waits, the longest ones, whose law is only extrapolated.
    fn guessed_share(&self) -> f64 {
        0.0
    }
}

#[derive(Debug)]
struct Exponential;

impl Shape for Exponential {
    fn tail(&self, t: f64) -> Result<f64> {
        Ok((-t).exp())
    }
}

/// The law of the wait, in mean service times.
#[derive(Debug, Clone)]
pub(super) struct Wait {
    pub(super) probability: f64,
    pub(super) mean_if_waiting: f64,
    shape: Arc<dyn Shape>,
    shape_mean: f64,
}

impl Wait {
    pub(super) fn new(probability: f64, mean_if_waiting: f64, shape: impl Shape + 'static) -> Self {
        Self { probability, mean_if_waiting, shape: Arc::new(shape), shape_mean: mean_if_waiting }
    }

    pub(super) fn exponential(probability: f64, mean_if_waiting: f64) -> Self {
        Self::new(probability, 1.0, Exponential).rescaled(probability, mean_if_waiting)
    }

    /// The same shape at another height and length.
    pub(super) fn rescaled(self, probability: f64, mean_if_waiting: f64) -> Self {
        Self { probability: probability.min(1.0), mean_if_waiting, ..self }
    }

    pub(super) fn mean(&self) -> f64 {
        self.probability * self.mean_if_waiting
    }

    pub(super) fn guessed_share(&self) -> f64 {
        self.shape.guessed_share()
    }

    /// P(wait > t | wait > 0).
    pub(super) fn tail_if_waiting(&self, t: f64) -> Result<f64> {
        match t * (self.shape_mean / self.mean_if_waiting) {
            ..=0.0 => Ok(1.0),
            f64::INFINITY => Ok(0.0),
            t => self.shape.tail(t),
        }
    }
}

/// The distributions of a queue served in order of arrival, where a job's own service is
/// independent of its wait.
#[derive(Debug)]
pub(super) struct Waiting {
    pub(super) wait: Wait,
    service: Dist,
    occupancy: Option<Occupancy>,
    least_risk: f64,
    longest: f64,
    ln_tails: LazyTable,
}

impl Waiting {
    pub(super) fn new(wait: Wait, service: &Dist) -> Self {
        let ln_tails = LazyTable::new(wait.mean_if_waiting);
        let (service, longest) = (service.clone(), f64::INFINITY);
        Self { wait, service, occupancy: None, least_risk: 0.0, longest, ln_tails }
    }

    pub(super) fn with_occupancy(self, occupancy: Occupancy) -> Self {
        Self { occupancy: Some(occupancy), ..self }
    }

    pub(super) fn with_least_risk(self, least_risk: f64) -> Self {
        Self { least_risk, ..self }
    }

    /// Cuts an approximate tail off where no wait can reach.
    pub(super) fn with_longest(self, longest: f64) -> Self {
        Self { longest, ..self }
    }

    fn tail(&self, t: f64) -> Result<f64> {
        Ok(self.wait.probability * self.wait.tail_if_waiting(t / self.service.mean())?)
    }

    fn tabulated_tail(&self, t: f64) -> Result<f64> {
        let ln_tail = |t: f64| Ok((self.wait.tail_if_waiting(t)?.abs() + 1e-300).ln());
        let ln_tail = self.ln_tails.at(t / self.service.mean(), ln_tail)?;
        Ok(if ln_tail < -650.0 { 0.0 } else { self.wait.probability * ln_tail.min(0.0).exp() })
    }
}

impl Laws for Waiting {
    fn wait_tail(&self, t: f64) -> Option<Result<f64>> {
        Some(if t < self.longest { self.tail(t) } else { Ok(0.0) })
    }

    fn response_tail(&self, t: f64) -> Option<Result<f64>> {
        if self.wait.probability == 0.0 {
            return Some(self.service.tail(t));
        }
        let is_direct = has_few_values(&self.service);
        let scale = self.wait.mean_if_waiting * self.service.mean();
        let kinks = [0.0, 0.1, 1.0, 6.0, 36.0, 700.0].map(|back| (t - back * scale).max(0.0));
        let given_service = |x: f64| match x > t {
            true => Ok(1.0),
            false if is_direct => self.tail(t - x),
            false => self.tabulated_tail(t - x),
        };
        Some(self.service.try_expect(given_service, &kinks))
    }

    /// Where the service times alone leave just this tail, any wait at all moves the quantile to
    /// the next of them, however the floats round.
    fn response_quantile(&self, split: Split) -> Option<Result<f64>> {
        let Family::Discrete(law) = self.service.family() else { return None };
        let tail = |value: f64| self.service.split(value).above;
        let next = law.values.partition_point(|&value| tail(value) >= split.above - f64::EPSILON);
        let is_on_edge = tail(*law.values.get(next.checked_sub(1)?)?) <= split.above + f64::EPSILON;
        let next = *law.values.get(next).filter(|_| is_on_edge && self.wait.probability > 0.0)?;
        (self.response_tail(next)?.ok()? <= split.above).then_some(Ok(next))
    }

    fn state_probability(&self, jobs: u64) -> Option<Result<f64>> {
        self.occupancy.as_ref().map(|occupancy| Ok(occupancy.probability(jobs)))
    }

    fn precision(&self) -> f64 {
        1e-11
    }

    fn least_risk(&self) -> f64 {
        self.least_risk
    }
}

pub(super) fn has_few_values(law: &Dist) -> bool {
    matches!(law.family(), Family::Discrete(law) if law.values.len() <= FEW_VALUES)
}
