//! Service or arrivals that are not exponential, served in order of arrival: exact where a method
//! is within its limits, and otherwise a labelled approximation.
//!
//! Inside this module time is counted in mean service times, so the arrival rate is the load.

mod accuracy;
mod approximate;
mod bins;
mod deterministic;
mod fit;
mod geometric_room;
mod limits;
mod peakedness;
mod phase_room;
mod phase_type;
mod pool;
mod renewal;
pub(super) mod room;
mod single;
mod single_room;
mod traffic;
mod twin;
mod wait;

use super::{Means, Methods, Solver, SteadyState, Workload, two_moment};
use crate::method::Method;
use limits::Limits;
use pool::{Pool, phases_in};
use traffic::{Traffic, at_load};
use wait::{Wait, Waiting};

/// Closer to full load than this, rounding takes the digits that "exact" promises.
const LEAST_SLACK: f64 = 1e-7;

/// For a stable queue with an unlimited room and a positive load.
pub(super) fn solve(load: &Workload, servers: u64) -> SteadyState {
    if load.solver == Solver::TwoMoment {
        return two_moment::solve(load, servers);
    }
    exact(load, servers).unwrap_or_else(|| approximate::solve(load, servers))
}

/// `None` if no exact method is within its limits, or one that is fails its own check.
fn exact(load: &Workload, servers: u64) -> Option<SteadyState> {
    let (traffic, limits) = (Traffic::of(load), Limits::of(load));
    let (service, offered) = (&load.service, load.offered_load());
    let solved = |name, laws: Waiting| {
        let means = means(load, servers, &laws.wait);
        Some(SteadyState::new(means, Methods::all(Method::exact(name)), laws))
    };
    if traffic.is_poisson() && service.is_deterministic() && servers <= limits.deterministic_servers
    {
        let wait = deterministic::solve(servers, offered).ok()?;
        let least_risk = 1e-20 * wait.probability;
        return solved("Franx's formula", Waiting::new(wait, service).with_least_risk(least_risk));
    }
    if has_slack(servers, offered) {
        if service.phase_count() == Some(1) && servers <= limits.renewal_servers {
            let wait = traffic.exponential_wait(servers, offered).ok()?;
            return solved("Takács's formula", Waiting::new(wait, service));
        }
        if let Some(pool) = exact_pool(load, servers, 0)
            && let Ok((wait, occupancy)) = phase_type::solve(&pool, servers as f64 - offered, 1e-7)
        {
            let laws = Waiting::new(wait, service).with_occupancy(occupancy);
            return solved("matrix-geometric method", laws);
        }
    }
    (servers == 1 && traffic.is_poisson()).then(|| single::solve(load))
}

/// The chain of the workload's own laws, if they are phase-type and it is within the limits.
fn exact_pool(load: &Workload, servers: u64, places: u64) -> Option<Pool> {
    let (traffic, service) = (Traffic::of(load), &load.service);
    let phases = (service.phase_count()?, traffic.phase_count()?);
    if !Limits::of(load).allows_exact(servers, phases, places) {
        return None;
    }
    let gap = at_load(&traffic.phases(phases.1)?, load.offered_load());
    Some(Pool::new(gap, phases_in(service, service.mean(), phases.0)?, servers as usize))
}

fn has_slack(servers: u64, load: f64) -> bool {
    servers as f64 - load >= LEAST_SLACK * servers as f64
}

fn means(load: &Workload, servers: u64, wait: &Wait) -> Means {
    let mean_service = load.service.mean();
    Means::lossless(load.arrival_rate(), mean_service, servers as f64)
        .waiting(wait.probability, wait.mean() * mean_service)
}
