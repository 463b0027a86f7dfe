//! Picks the method for a finite room.

use super::approximate::BALANCE;
use super::fit::{self, Fit, Idle};
use super::limits::Limits;
use super::phase_room::{self, Solution};
use super::pool::{Pool, phases_in};
use super::single_room::MOST_CAPACITY;
use super::traffic::{Traffic, at_load};
use super::wait::{Wait, Waiting};
use super::{accuracy, bins, exact_pool, geometric_room, single, twin};
use crate::error::{Error, Result};
use crate::method::Method;
use crate::numeric::Split;
use crate::queue::{Means, Methods, Queue, Room, Solver, SteadyState, Workload};
use crate::warning::WarningKind;

/// The most multiplications that the tail of the wait is expected to take.
const MOST_TAIL_WORK: f64 = 1e9;

/// Arrivals are Poisson with `places` ≥ 1, or renewal with any number.
pub(in crate::queue) fn solve(queue: &Queue, servers: u64, places: u64) -> Result<SteadyState> {
    let load = &queue.workload;
    let is_poisson = Traffic::of(load).is_poisson();
    let mut steady = None;
    if load.solver != Solver::TwoMoment {
        steady = (exact(load, servers, places))
            .or_else(|| never_full(load, servers, places))
            .or_else(|| fitted(load, servers, places));
    }
    if steady.is_none() && is_poisson && places > 0 {
        steady = geometric_room::solve(load, servers, places).ok().map(|(blocking, wait)| {
            let methods = accuracy::of_geometric_room(load, blocking.above);
            approximate(load, (servers, places), (blocking, wait), methods, true)
        });
    }
    steady.ok_or_else(|| Error::no_formula("the steady state", queue))
}

/// The share of the servers that would be spare in an unlimited queue that forgets its past as
/// fast as this one: the walls of a room bring it back as a drift does.
pub(super) fn equivalent_slack(load: f64, servers: u64, places: u64) -> f64 {
    let drift = (1.0 - load / servers as f64).clamp(-1.0, 1.0);
    let slack = drift.hypot(std::f64::consts::PI / (places as f64 + 1.0));
    (slack / (1.0 + slack)).max(drift.min(0.999)).max(1e-6)
}

fn exact(load: &Workload, servers: u64, places: u64) -> Option<SteadyState> {
    let chain = exact_pool(load, servers, places)
        .and_then(|pool| phase_room::solve(&pool, places as usize, 1e-8).ok());
    let is_single = servers == 1 && (1..MOST_CAPACITY).contains(&places);
    let single = || {
        (is_single && Traffic::of(load).is_poisson())
            .then(|| single::solve_with_room(load, places as usize + 1).ok())?
    };
    let Some(Solution { blocking, mut wait, occupancy, tail_work }) = chain else {
        return single();
    };
    let mut methods = Methods::all(Method::exact("finite phase-type chain"));
    if tail_work > MOST_TAIL_WORK {
        if let Some(steady) = single() {
            return Some(steady);
        }
        wait = with_geometric_shape(load, servers, places, wait)?;
        methods.tail = accuracy::of_geometric_room(load, blocking.above).tail;
    }
    let (means, least_risk) =
        (means(load, servers, blocking, &wait), 1e6 * phase_room::NEGLIGIBLE * wait.probability);
    let laws = Waiting::new(wait, &load.service).with_occupancy(occupancy);
    Some(SteadyState::new(means, methods, laws.with_least_risk(least_risk)))
}

/// The unlimited queue, where that is as good as never half as long as the room.
fn never_full(load: &Workload, servers: u64, places: u64) -> Option<SteadyState> {
    if places < 200 || load.offered_load() >= servers as f64 || load.service.tail_index() <= 3.0 {
        return None;
    }
    let unlimited = Workload { room: Room::Unlimited, ..load.clone() };
    let steady = super::solve(&unlimited, servers);
    let half_full = 0.5 * places as f64 / load.arrival_rate() / load.interarrival_scv().max(1.0);
    (steady.wait_tail(half_full).ok()? < 1e-10).then(|| {
        let Methods { flow, probability, mean, tail } = steady.methods;
        let [flow, probability, mean, tail] = [flow, probability, mean, tail]
            .map(|method| method.weaker(Method::approximate("a room that never fills", 1e-6)));
        SteadyState { methods: Methods { flow, probability, mean, tail }, ..steady }
    })
}

fn fitted(load: &Workload, servers: u64, places: u64) -> Option<SteadyState> {
    let (limits, offered) = (Limits::of(load), load.offered_load());
    let spare = servers as f64 * equivalent_slack(offered, servers, places);
    let (traffic, alike) = (Traffic::of(load), servers as f64 - spare);
    let gap = traffic.fitted_phases(limits.gap_phases(servers), offered / servers as f64)?;
    let is_matched = traffic.is_matched_by(&gap, servers, alike.min(offered));
    let gap = at_load(&gap, offered);
    let service = bins::coarse(&load.service);
    let solve = |fit: Fit| {
        let count = fit.phases.count();
        limits.allows_fit(servers, (count, gap.count()), places).then_some(())?;
        let pool = Pool::new(gap.clone(), fit.phases, servers as usize);
        let solution = phase_room::solve(&pool, places as usize, BALANCE).ok()?;
        let mut methods = accuracy::of_fit_with_room(
            load,
            solution.blocking.above,
            solution.wait.probability.max(solution.blocking.above),
        );
        // A signed tail is checked before it is used, so its cost is paid at once.
        let checked = (solution.tail_work <= 0.1 * MOST_TAIL_WORK)
            .then(|| twin::falling(solution.wait.clone()));
        let wait = checked.and_then(Result::ok).or_else(|| {
            methods.tail = accuracy::of_geometric_room(load, solution.blocking.above).tail;
            with_geometric_shape(load, servers, places, solution.wait)
        })?;
        Some(approximate(load, (servers, places), (solution.blocking, wait), methods, is_matched))
    };
    let own = phases_in(&service, service.mean(), 3).map(Fit::exact);
    own.and_then(solve).or_else(|| {
        let counts = (2..fit::MOST_PHASES).rev();
        let counts =
            counts.filter(|&count| limits.allows_fit(servers, (count, gap.count()), places));
        counts
            .flat_map(|count| {
                fit::candidates(&service, count, (spare, servers as f64), Idle::Barred)
            })
            .find_map(solve)
    })
}

fn with_geometric_shape(load: &Workload, servers: u64, places: u64, wait: Wait) -> Option<Wait> {
    let shape = geometric_room::solve(load, servers, places).ok()?.1;
    Some(shape.rescaled(wait.probability, wait.mean_if_waiting))
}

fn approximate(
    load: &Workload,
    (servers, places): (u64, u64),
    (blocking, wait): (Split, Wait),
    methods: Methods,
    are_gaps_matched: bool,
) -> SteadyState {
    let means = means(load, servers, blocking, &wait);
    let is_rough = !are_gaps_matched
        || accuracy::is_rough_in_room(load, servers)
        || accuracy::hangs_on_gaps(load, wait.probability.max(blocking.above));
    // What a varied law leaves beyond the fit's tail is the waits behind its longest jobs.
    let guessed = if load.service.scv() > 1.0 { wait.guessed_share() } else { 0.0 };
    let least_risk = accuracy::least_share(load, servers).max(guessed) * wait.probability;
    let longest = places.div_ceil(servers).max(1) as f64 * load.service.support().1;
    let laws = Waiting::new(wait, &load.service).with_least_risk(least_risk).with_longest(longest);
    let mut steady = SteadyState::new(means, methods, laws);
    if accuracy::is_rare_blocking(load, blocking.above) {
        steady = steady.with_warning(WarningKind::Rough, accuracy::ROUGH_BLOCKING);
    }
    if is_rough {
        steady.methods = Methods { flow: methods.flow, ..accuracy::of_order_only(methods) };
        steady = steady.with_warning(WarningKind::Rough, accuracy::ROUGH_WAITS);
    }
    steady
}

fn means(load: &Workload, servers: u64, blocking: Split, wait: &Wait) -> Means {
    let mean_service = load.service.mean();
    Means::with_blocking(load.arrival_rate(), mean_service, servers as f64, blocking)
        .waiting(wait.probability, wait.mean() * mean_service)
}
