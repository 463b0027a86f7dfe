//! Jobs that give up or balk: Erlang A, and M/M/k+G with any room and any rule for joining.
//!
//! Everything follows from the offered wait V, which a job would have if it never gave up. It
//! is independent of the job's own patience τ, the job is served if V ≤ τ, and waits min(V, τ).

mod erlang_a;
mod estimate;
mod laws;
mod measured;
mod offered_wait;

use std::sync::Arc;

pub use erlang_a::{erlang_a_abandon_probability, erlang_a_wait_probability};
pub use estimate::{ObservedWait, PatienceEstimate};
use laws::AllJobs;
use offered_wait::OfferedWait;

use super::{Means, Methods, Queue, SteadyState};
use crate::error::{Error, Result};
use crate::method::Method;
use crate::numeric::Split;
use crate::warning::WarningKind;

const STRETCHED: &str = "M/M/k+G stretched for the service law";

/// For a stable queue in order of arrival, with traffic and a place to wait.
pub(super) fn solve(queue: &Queue, servers: u64) -> Result<SteadyState> {
    let load = &queue.workload;
    let is_exact = load.service.is_exponential();
    if !load.is_poisson() || !(is_exact || load.joining.is_empty()) {
        return Err(Error::no_formula("the steady state", queue));
    }
    let places = queue.capacity().map_or(f64::INFINITY, |capacity| (capacity - servers) as f64);
    let mut wait = OfferedWait::new(load, servers, places, 1.0)?;
    if !is_exact {
        wait = OfferedWait::new(load, servers, places, stretch(&wait, servers)?)?;
    }
    let means = means(&wait, servers)?;
    let laws = AllJobs::new(Arc::new(wait), means.abandonment.below);
    if is_exact {
        let name = match &load.patience {
            Some(patience) if patience.is_exponential() => "Erlang A",
            Some(_) => "M/M/k+G",
            None => "birth-death chain",
        };
        return Ok(SteadyState::new(means, Methods::all(Method::exact(name)), laws));
    }
    let methods = Methods {
        flow: Method::approximate(STRETCHED, if places.is_finite() { 0.45 } else { 0.2 }),
        probability: Method::approximate(STRETCHED, 0.15),
        mean: Method::approximate(STRETCHED, 0.2),
        tail: Method::approximate(STRETCHED, 0.35),
    };
    let steady = SteadyState::new(means, methods, laws);
    Ok(match measured::warning(load, servers, places, means.abandonment.above) {
        Some(warning) => steady.with_warning(WarningKind::Rough, warning),
        None => steady,
    })
}

fn means(wait: &OfferedWait, servers: u64) -> Result<Means> {
    let load = wait.load();
    let (served, gone) = match load.patience {
        Some(_) => (
            wait.at_zero() + wait.expect_beyond(0.0, |x| wait.patience(x).above, &[])?,
            wait.expect_beyond(0.0, |x| wait.patience(x).below, &[])?,
        ),
        None => (1.0, 0.0),
    };
    let abandonment = Split { below: served / (served + gone), above: gone / (served + gone) };
    let mean_wait = match &load.patience {
        Some(patience) if patience.is_exponential() => abandonment.above * patience.mean(),
        _ => wait.expect_beyond(0.0, |x| wait.mean_up_to(x), &[])?,
    };
    let served_wait = wait.expect_beyond(0.0, |x| x * wait.patience(x).above, &[])?;
    let (count, blocking) = (servers as f64, wait.blocking());
    let means = Means::with_blocking(load.arrival_rate(), load.service.mean(), count, blocking);
    let carried = load.offered_load() * blocking.below * abandonment.below;
    let means = Means {
        abandonment,
        utilization: (carried / count).min(1.0),
        served_mean_wait: Some(served_wait / served),
        ..means
    };
    Ok(means.waiting(wait.beyond_zero(), mean_wait))
}

/// How much more than under exponential service the queue swings.
///
/// Over a long time, arrivals less departures have (1 + scv) / 2 times the variance that they have
/// in M/M/k. Over a time that is short beside a service, departures from many servers look
/// Poisson whatever the law. The time that counts is that in which the queue forgets its length.
fn stretch(exponential: &OfferedWait, servers: u64) -> Result<f64> {
    /// In mean services. The example `impatience_error` measures the error that this leaves.
    const MEMORY_AT_HALF: f64 = 0.5;
    let service = &exponential.load().service;
    let waits = exponential.beyond_zero();
    if !waits.is_normal() {
        return Ok(1.0);
    }
    let mean = exponential.expect_beyond(0.0, |x| x / service.mean(), &[])? / waits;
    let square = |x: f64| (x / service.mean() - mean).powi(2);
    let memory = servers as f64 * exponential.expect_beyond(0.0, square, &[])? / waits;
    let long_run = 0.5 * (1.0 + service.scv().min(1e100));
    Ok(1.0 + (long_run - 1.0) * memory / (memory + MEMORY_AT_HALF * long_run))
}
