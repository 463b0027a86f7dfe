//! Picks the model that solves a queue.

use super::{
    Discipline, Queue, Servers, Source, SteadyState, Workload, discipline, erlang_delay,
    finite_room, finite_source, general, no_wait, patience,
};
use crate::arrivals::Process;
use crate::error::{Error, Result};

/// The queue is known to be stable.
pub(super) fn solve(queue: &Queue) -> Result<SteadyState> {
    let load = &queue.workload;
    let Workload {
        source,
        service,
        room: _,
        patience,
        joining,
        discipline,
        solver: _,
        state_limit: _,
    } = load;
    let servers = match queue.servers {
        Servers::Infinite => return Ok(no_wait::unlimited(load, f64::INFINITY)),
        Servers::Speeds(_) => return discipline::solve(queue),
        Servers::Identical(servers) => servers,
    };
    let places = queue.capacity().map(|capacity| capacity - servers);
    if load.never_fills(servers) {
        return Ok(no_wait::unlimited(load, servers as f64));
    }
    if load.never_thinks() && *discipline == Discipline::default() {
        return finite_source::saturated(queue, servers);
    }
    if places != Some(0) {
        if *discipline != Discipline::default() {
            return discipline::solve(queue);
        }
        if patience.is_some() || !joining.is_empty() {
            return patience::solve(queue, servers);
        }
    }
    let is_exponential = service.phase_count() == Some(1);
    let process = match source {
        Source::Open(arrivals) => arrivals.of_single_jobs(),
        Source::Finite { population: _, mean_think_time: _ } => {
            return if is_exponential || places == Some(0) {
                finite_source::solve(load, servers, queue.capacity())
            } else {
                Err(Error::no_formula("the steady state", queue))
            };
        }
    };
    match (process, places) {
        (Some(Process::Poisson { rate: _ }), Some(0)) => Ok(no_wait::loss(load, servers)),
        (Some(Process::Poisson { rate: _ }), None) if is_exponential => {
            Ok(erlang_delay::solve(load, servers))
        }
        (Some(Process::Poisson { rate: _ }), Some(places)) if is_exponential => {
            Ok(finite_room::solve(load, servers, places))
        }
        (Some(Process::Poisson { rate: _ } | Process::Renewal(_)), Some(places)) => {
            general::room::solve(queue, servers, places)
        }
        (Some(Process::Poisson { rate: _ } | Process::Renewal(_)), None) => {
            Ok(general::solve(load, servers))
        }
        (Some(Process::Markovian(_)) | None, _) => {
            Err(Error::no_formula("the steady state", queue))
        }
    }
}
