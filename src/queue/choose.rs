//! Picks the model that solves a queue.

use super::{
    Arrivals, Discipline, Queue, Servers, SteadyState, discipline, erlang_delay, finite_room,
    finite_source, general, no_wait, patience,
};
use crate::error::{Error, Result};

/// The queue is known to be stable.
pub(super) fn solve(queue: &Queue) -> Result<SteadyState> {
    let load = &queue.workload;
    let servers = match queue.servers {
        Servers::Infinite => return Ok(no_wait::unlimited(load, f64::INFINITY)),
        Servers::Speeds(_) => return discipline::solve(queue),
        Servers::Identical(servers) => servers,
    };
    let places = queue.capacity().map(|capacity| capacity - servers);
    if no_wait::never_fills(load, servers) {
        return Ok(no_wait::unlimited(load, servers as f64));
    }
    if places != Some(0) {
        if load.discipline != Discipline::default() {
            return discipline::solve(queue);
        }
        if load.patience.is_some() || !load.joining.is_empty() {
            return patience::solve(queue, servers);
        }
    }
    let is_exponential = load.service.phase_count() == Some(1);
    match (&load.arrivals, places) {
        (Arrivals::Poisson { .. }, Some(0)) => Ok(no_wait::loss(load, servers)),
        (Arrivals::Poisson { .. }, None) if is_exponential => {
            Ok(erlang_delay::solve(load, servers))
        }
        (Arrivals::Poisson { .. }, Some(places)) if is_exponential => {
            Ok(finite_room::solve(load, servers, places))
        }
        (Arrivals::FiniteSource { .. }, _) if is_exponential || places == Some(0) => {
            finite_source::solve(load, servers, queue.capacity())
        }
        (Arrivals::FiniteSource { .. }, _) => Err(Error::no_formula("the steady state", queue)),
        (_, Some(places)) => general::room::solve(queue, servers, places),
        (_, None) => Ok(general::solve(load, servers)),
    }
}
