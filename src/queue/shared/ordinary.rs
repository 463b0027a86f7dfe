//! Shared servers by way of an ordinary queue: where jobs do not slow each other, and while every
//! place is taken.

use std::sync::Arc;

use super::SharedWorkload;
use crate::dist::Dist;
use crate::error::{Error, Result};
use crate::numeric::Split;
use crate::queue::{Laws, Means, Queue, SteadyState};

/// Where jobs do not slow each other, each place is a server. The `pools` split the arrivals.
pub(super) fn undisturbed(
    load: &SharedWorkload,
    (servers, pools): (u64, u64),
) -> Result<SteadyState> {
    let whole = load.ordinary(load.arrival_rate, load.service.scaled(load.slowdowns[0])?)?;
    Queue::new(whole, servers * load.limit())?.solve_replicated(pools, load.routing)
}

/// Exponential service with any patience. From one free place on, a pool is one server that works
/// at the pool's full speed, `capacity`. That queue gives the waits, and the states below are
/// joined to it. `weights` are in proportion to the chances of 0, 1, 2… jobs, up to one free place.
pub(super) fn impatient(
    load: &SharedWorkload,
    pools: u64,
    weights: &[f64],
    capacity: f64,
) -> Result<SteadyState> {
    let rate = load.arrival_rate / pools as f64;
    let full = load.ordinary(rate, Dist::exponential(load.service.mean() / capacity)?)?;
    let full = Queue::new(full, 1)?.solve()?;
    let (lower, shared) = (&weights[..weights.len() - 1], weights[weights.len() - 1]);
    let idle = full.state_probability(0)?;
    let total = idle * lower.iter().sum::<f64>() + shared;
    if total == 0.0 {
        return Err(Error::no_convergence("the birth-death chain"));
    }
    let lower: Vec<f64> = lower.iter().map(|weight| weight * idle / total).collect();
    let upper = shared / total;
    let abandonment = Split {
        below: (lower.iter().sum::<f64>() + upper * full.means.abandonment.below).min(1.0),
        above: upper * full.means.abandonment.above,
    };
    let served_upper = upper * full.means.abandonment.below / abandonment.below;
    let in_service = lower.iter().enumerate().map(|(jobs, p)| jobs as f64 * p).sum::<f64>()
        + upper * (lower.len() as f64 + full.utilization()?);
    let means = Means {
        admitted_rate: load.arrival_rate,
        utilization: (in_service / weights.len() as f64).min(1.0),
        blocking: Split::above(0.0),
        abandonment,
        wait_probability: Some(upper * full.wait_probability()?),
        mean_wait: Some(upper * full.mean_wait()?),
        served_mean_wait: full.means.served_mean_wait.map(|wait| served_upper * wait),
        mean_service: in_service / (rate * abandonment.below),
    };
    let laws =
        Part { lower: (pools == 1).then_some(lower), ..Part::of(&full, upper, served_upper) };
    Ok(SteadyState::new(means, full.methods, laws))
}

/// The waits of a system in which a `share` of jobs fare as in another queue, and the rest never wait.
#[derive(Debug)]
struct Part {
    queue: Arc<dyn Laws>,
    is_over_served: bool,
    share: f64,
    /// The chances of the states below those of the queue, if states are known.
    lower: Option<Vec<f64>>,
    served: Option<Box<Self>>,
}

impl Part {
    fn of(steady: &SteadyState, share: f64, served_share: f64) -> Self {
        let part = |share: f64, is_over_served: bool| {
            let queue = steady.laws.clone();
            Self { queue, is_over_served, share, lower: None, served: None }
        };
        Self { served: Some(Box::new(part(served_share, true))), ..part(share, false) }
    }

    fn laws(&self) -> Option<&dyn Laws> {
        if self.is_over_served { self.queue.served() } else { Some(&*self.queue) }
    }
}

impl Laws for Part {
    fn wait_tail(&self, t: f64) -> Option<Result<f64>> {
        Some(self.laws()?.wait_tail(t)?.map(|tail| self.share * tail))
    }

    fn wait_quantile(&self, split: Split) -> Option<Result<f64>> {
        match split.above / self.share {
            1.0.. => Some(Ok(0.0)),
            risk => self.laws()?.wait_quantile(Split::above(risk)),
        }
    }

    fn state_probability(&self, jobs: u64) -> Option<Result<f64>> {
        let lower = self.lower.as_ref()?;
        match jobs.checked_sub(lower.len() as u64) {
            Some(more) => Some(self.queue.state_probability(more)?.map(|p| self.share * p)),
            None => Some(Ok(lower[jobs as usize])),
        }
    }

    fn served(&self) -> Option<&dyn Laws> {
        self.served.as_deref().map(|served| served as &dyn Laws)
    }

    fn precision(&self) -> f64 {
        self.queue.precision()
    }

    fn least_risk(&self) -> f64 {
        self.queue.least_risk()
    }
}
