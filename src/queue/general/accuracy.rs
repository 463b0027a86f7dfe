//! The measured error of each approximation, which `examples/approximation_error.rs` tabulates.

use super::wait::has_few_values;
use crate::dist::Dist;
use crate::method::Method;
use crate::queue::{Methods, Solver, Workload};

pub(super) const ROUGH_WAITS: &str = "with these laws the waits hang on detail that a fit misses, \
    and can be off many times over: simulate them if they matter";
pub(super) const ROUGH_BLOCKING: &str = "blocking this rare comes from the longest jobs, which a \
    fit misses, so it can be far too low";

/// For laws that are solved as they are, on smaller pools.
pub(super) fn of_twins(load: &Workload, wait_probability: f64) -> Methods {
    let factor = roughness(load).max(rarity(load, wait_probability));
    with_errors("extrapolation from smaller pools", [0.03, 0.03, 0.05], factor)
}

pub(super) fn of_fit(load: &Workload, servers: u64, wait_probability: f64) -> Methods {
    let tail = match (load.service.tail_index(), is_tight(load, servers)) {
        (..=2.0, true) => 10.0,
        (..=2.0, false) => 2.0,
        (..3.0, true) => 4.0,
        _ => 1.0,
    };
    let factor = roughness(load).max(rarity(load, wait_probability)).max(tail);
    with_errors("phase-type fit", [0.05, 0.05, 0.1], factor)
}

pub(super) fn of_fit_with_room(load: &Workload, blocking: f64, wait_probability: f64) -> Methods {
    let name = "phase-type fit";
    let factor = roughness(load).max(rarity(load, wait_probability));
    let tail = if load.service.tail_index() < 5.0 { 0.4 } else { 0.22 };
    Methods {
        flow: of_blocking(name, blocking, 0.05 * factor),
        ..with_errors(name, [0.12, 0.08, tail], factor)
    }
}

pub(super) fn of_geometric_room(load: &Workload, blocking: f64) -> Methods {
    let name = "geometric approximation of the queue";
    // Its wait is a sum of exponential steps, which is too wide for steady service.
    let tail = if load.service.scv() < 0.5 { 0.6 } else { 0.4 };
    let flow = of_blocking(name, blocking, 0.25 * roughness(load));
    Methods { flow, ..with_errors(name, [0.25, 0.2, tail], roughness(load)) }
}

/// A chance of blocking moves by a power of any error in the queue's length.
fn of_blocking(name: &'static str, blocking: f64, error: f64) -> Method {
    Method::approximate(name, error * (1.0 - blocking.max(1e-30).log10()))
}

/// The least share of the waits that a fit resolves. It says nothing of the service times that
/// make the rarest ones, and with few spare servers each huge job makes some.
pub(super) fn least_share(load: &Workload, servers: u64) -> f64 {
    let is_exposed = is_tight(load, servers) || load.can_block();
    match load.service.tail_index() {
        // On more servers it takes a longer job to make the same wait.
        shape @ ..5.0 if is_exposed => {
            (0.99e-3 * (servers as f64).powf(2.0 - shape).min(1.0)).max(0.99e-5)
        }
        _ if is_exposed && is_long_tailed(&load.service) => 0.99e-5,
        _ => 0.99e-6,
    }
}

/// Whether the waits in a finite room hang on when each of a few servers is next free.
pub(super) fn is_rough_in_room(load: &Workload, servers: u64) -> bool {
    let is_paced = load.service.scv() < 0.05;
    let is_renewal = load.renewal_gap().is_some();
    (is_lumpy(&load.service) && load.service.scv() > 1.0)
        || (is_paced && (is_renewal || load.offered_load() > 1.2 * servers as f64))
}

pub(super) fn is_rare_blocking(load: &Workload, blocking: f64) -> bool {
    blocking < 1e-4 && is_long_tailed(&load.service)
}

/// For exponential service's wait, stretched by the two scvs, where no fit holds.
pub(super) fn of_stretching() -> Methods {
    with_errors("Takács's formula with two moments", [1.0; 3], 1.0)
}

/// Whether a wait takes a run of short gaps that a few phases cannot follow: because it is rare,
/// or the gaps have only a few lengths. With Poisson arrivals the error stays small however few wait.
pub(super) fn hangs_on_gaps(load: &Workload, wait_probability: f64) -> bool {
    let Some(gap) = load.renewal_gap() else { return false };
    let least = match gap.scv() + load.service.scv() {
        _ if is_lumpy(gap) => 1.0,
        ..0.1 => 0.1,
        ..0.8 => 1e-2,
        _ if load.solver == Solver::Fast || gap.support().0 > 0.0 => 2e-3,
        _ => 1e-4,
    };
    wait_probability > 0.0 && wait_probability <= least
}

/// The same methods, where they give only the order of magnitude.
pub(super) fn of_order_only(methods: Methods) -> Methods {
    with_errors(methods.mean.name(), [10.0, 10.0, 1.5], 1.0)
}

/// How many times the usual error these laws and this solver can have.
fn roughness(load: &Workload) -> f64 {
    let service = &load.service;
    let of_service = if service.scv() > 10.0 || is_lumpy(service) { 2.0 } else { 1.0 };
    let of_arrivals = match load.renewal_gap() {
        // With little variability on either side, what is left of the wait is in the fine detail.
        Some(gap) if gap.scv() + service.scv() < 0.8 => 8.0,
        Some(_) => 2.0,
        None => 1.0,
    };
    f64::max(of_service, of_arrivals) * if load.solver == Solver::Fast { 2.0 } else { 1.0 }
}

/// The same for renewal arrivals, whose error grows as waits get rare.
fn rarity(load: &Workload, wait_probability: f64) -> f64 {
    let growth = 2.0 - 3.0 * wait_probability.max(1e-9).log10();
    match (load.renewal_gap(), load.solver) {
        (Some(_), Solver::Fast) => 2.0 * growth,
        (Some(_), _) => growth,
        (None, _) => 1.0,
    }
}

fn is_tight(load: &Workload, servers: u64) -> bool {
    servers as f64 - load.offered_load() < 2.0
}

/// A few widely spread values.
fn is_lumpy(law: &Dist) -> bool {
    has_few_values(law) && law.scv() > 0.5
}

/// Whether the far tail falls ever more slowly, as no phase-type law's does.
fn is_long_tailed(law: &Dist) -> bool {
    let [near, middle, far] =
        [1e-4, 1e-8, 1e-12].map(|risk| law.tail_quantile(risk).unwrap_or(0.0));
    far - middle > 1.2 * (middle - near)
}

fn with_errors(name: &'static str, errors: [f64; 3], factor: f64) -> Methods {
    let [probability, mean, tail] = errors.map(|error| Method::approximate(name, factor * error));
    Methods { flow: Methods::FLOW_BALANCE, probability, mean, tail }
}
