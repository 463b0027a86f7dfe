//! Exponential service on servers of different speeds.
//!
//! From k - 1 jobs up, the chain is that of one server with the speed of all k. That queue gives
//! the waits, and the states below are joined to it.

use super::is_open_poisson;
use crate::dist::Dist;
use crate::error::{Error, Result};
use crate::method::Method;
use crate::numeric::Split;
use crate::queue::chain::Table;
use crate::queue::{Laws, Means, Methods, Queue, SteadyState, Workload};

pub(super) fn solve(queue: &Queue, speeds: &[f64]) -> Result<SteadyState> {
    let load = &queue.workload;
    if !is_open_poisson(queue) || !load.service.is_exponential() {
        return Err(Error::no_formula("the steady state", queue));
    }
    let (servers, rate) = (speeds.len() as u64, load.arrival_rate());
    let mut joined =
        Workload::poisson(rate, Dist::exponential(load.service.mean() / queue.total_speed())?)?;
    if let Some(capacity) = queue.capacity() {
        joined = joined.with_waiting_room(capacity - servers);
    }
    let joined = Queue::new(joined, 1)?.solve()?;
    let mut totals = speeds.to_vec();
    (1..totals.len()).for_each(|index| totals[index] += totals[index - 1]);
    let below = Table::stationary(servers - 1, |jobs| load.offered_load() / totals[jobs as usize])?;

    // The two parts share the state with k - 1 jobs, which fixes their proportion.
    let (idle, top) = (joined.state_probability(0)?, below.probability(servers - 1));
    let lower = below.expect(|jobs| f64::from(jobs < servers - 1));
    let total = lower * idle + top;
    if total == 0.0 {
        return Err(Error::no_convergence("the birth-death chain"));
    }
    let (lower_scale, upper) = (idle / total, top / total);
    let blocking = Split {
        below: lower * lower_scale + upper * joined.means.blocking.below,
        above: upper * joined.means.blocking.above,
    };
    let busy = lower_scale
        * below.expect(|jobs| if jobs < servers - 1 { jobs as f64 } else { 0.0 })
        + upper * ((servers - 1) as f64 + joined.utilization()?);
    let mean_service =
        if busy > 0.0 { busy / (rate * blocking.below) } else { load.service.mean() / speeds[0] };
    let admitted_share = upper * joined.means.blocking.below / blocking.below;
    let means = Means::with_blocking(rate, mean_service, servers as f64, blocking)
        .waiting(admitted_share * joined.wait_probability()?, admitted_share * joined.mean_wait()?);
    let laws = Unequal { servers, below, lower_scale, upper, admitted_share, joined };
    Ok(SteadyState::new(means, Methods::all(Method::exact("birth-death chain")), laws))
}

#[derive(Debug)]
struct Unequal {
    servers: u64,
    /// The law up to k - 1 jobs, and what turns it into shares of all time.
    below: Table,
    lower_scale: f64,
    /// The shares of time, and of admitted jobs, with k - 1 jobs or more present.
    upper: f64,
    admitted_share: f64,
    joined: SteadyState,
}

impl Laws for Unequal {
    fn wait_tail(&self, t: f64) -> Option<Result<f64>> {
        Some(self.joined.wait_tail(t).map(|tail| self.admitted_share * tail))
    }

    fn response_tail(&self, t: f64) -> Option<Result<f64>> {
        (self.servers == 1).then(|| self.joined.response_tail(t))
    }

    fn state_probability(&self, jobs: u64) -> Option<Result<f64>> {
        Some(match jobs.checked_sub(self.servers - 1) {
            Some(above) => self.joined.state_probability(above).map(|share| self.upper * share),
            None => Ok(self.lower_scale * self.below.probability(jobs)),
        })
    }
}
