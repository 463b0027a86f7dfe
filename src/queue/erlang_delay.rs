//! M/M/k: Erlang's delay model, in constant time.

use super::no_wait::truncated_poisson;
use super::{Laws, Means, Methods, SteadyState, Workload};
use crate::erlang;
use crate::error::Result;
use crate::method::Method;
use crate::numeric::{Split, mean_decay};

pub(super) fn solve(load: &Workload, servers: u64) -> SteadyState {
    let model = ErlangDelay::new(servers, load.offered_load(), load.service.mean());
    let means = Means::lossless(load.arrival_rate(), load.service.mean(), servers as f64);
    let means = means.waiting(model.wait.probability, model.wait.mean());
    SteadyState::new(means, Methods::all(Method::exact("Erlang C")), model)
}

/// A wait that is zero, or else exponential.
#[derive(Debug, Clone, Copy)]
pub(super) struct ExponentialWait {
    pub(super) probability: f64,
    pub(super) mean_if_waiting: f64,
}

impl ExponentialWait {
    pub(super) fn mean(&self) -> f64 {
        self.probability * self.mean_if_waiting
    }

    pub(super) fn tail(&self, t: f64) -> f64 {
        if t == 0.0 {
            self.probability
        } else {
            self.probability * (-t / self.mean_if_waiting).exp()
        }
    }

    pub(super) fn quantile(&self, split: Split) -> f64 {
        self.mean_if_waiting * (self.probability / split.above).ln().max(0.0)
    }

    /// The tail of this wait plus an exponential service, in a form that holds where the two
    /// rates are equal.
    pub(super) fn response_tail(&self, mean_service: f64, t: f64) -> f64 {
        let (served, waited) =
            ((t / mean_service).min(1e300), (t / self.mean_if_waiting).min(1e300));
        let overlap = (-served.min(waited)).exp() * served * mean_decay((served - waited).abs());
        (-served).exp() + self.probability * overlap
    }
}

#[derive(Debug)]
pub(super) struct ErlangDelay {
    servers: u64,
    offered_load: f64,
    mean_service: f64,
    pub(super) wait: ExponentialWait,
}

impl ErlangDelay {
    pub(super) fn new(servers: u64, offered_load: f64, mean_service: f64) -> Self {
        let wait = ExponentialWait {
            probability: erlang::delay(servers, offered_load),
            mean_if_waiting: mean_service / (servers as f64 - offered_load),
        };
        Self { servers, offered_load, mean_service, wait }
    }
}

impl Laws for ErlangDelay {
    fn wait_tail(&self, t: f64) -> Option<Result<f64>> {
        Some(Ok(self.wait.tail(t)))
    }

    fn response_tail(&self, t: f64) -> Option<Result<f64>> {
        Some(Ok(self.wait.response_tail(self.mean_service, t)))
    }

    fn wait_quantile(&self, split: Split) -> Option<Result<f64>> {
        Some(Ok(self.wait.quantile(split)))
    }

    fn state_probability(&self, jobs: u64) -> Option<Result<f64>> {
        let (count, load) = (self.servers as f64, self.offered_load);
        let spare = (count - load) / count;
        Some(Ok(match jobs.checked_sub(self.servers) {
            Some(waiting) => self.wait.probability * spare * (load / count).powf(waiting as f64),
            None => {
                let nobody_waits =
                    spare / (spare + erlang::loss(self.servers, load) * load / count);
                nobody_waits * truncated_poisson(jobs, self.servers, load)
            }
        }))
    }
}
