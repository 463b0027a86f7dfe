//! The measured error of each approximation, which `examples/approximation_error.rs` tabulates.

use crate::dist::Family;
use crate::method::Method;
use crate::queue::{Arrivals, Methods, Solver, Workload};

/// For laws that are solved as they are, on smaller pools.
pub(super) fn of_twins(load: &Workload) -> Methods {
    with_errors("extrapolation from smaller pools", [0.03, 0.03, 0.05], roughness(load))
}

pub(super) fn of_fit(load: &Workload, servers: u64) -> Methods {
    let is_tight = servers as f64 - load.offered_load() < 2.0;
    let tail = match load.service.tail_index() {
        ..=2.0 if is_tight => 10.0,
        ..=2.0 => 2.0,
        ..3.0 if is_tight => 4.0,
        _ => 1.0,
    };
    with_errors("phase-type fit", [0.05, 0.05, 0.1], roughness(load).max(tail))
}

/// A chance of blocking moves by a power of any error in the queue's length.
pub(super) fn of_fit_with_room(load: &Workload, blocking: f64) -> Methods {
    let name = "phase-type fit";
    let flow =
        Method::approximate(name, roughness(load) * 0.05 * (1.0 - blocking.max(1e-30).log10()));
    Methods { flow, ..with_errors(name, [0.05, 0.05, 0.15], roughness(load)) }
}

pub(super) fn of_geometric_room(load: &Workload, blocking: f64) -> Methods {
    let name = "geometric approximation of the queue";
    let flow =
        Method::approximate(name, roughness(load) * 0.25 * (1.0 - blocking.max(1e-30).log10()));
    // Its wait is a sum of exponential steps, which is too wide for steady service.
    let tail = if load.service.scv() < 0.5 { 0.6 } else { 0.4 };
    Methods { flow, ..with_errors(name, [0.25, 0.2, tail], roughness(load)) }
}

/// For exponential service's wait, stretched by the two scvs, where no fit holds.
pub(super) fn of_stretching() -> Methods {
    with_errors("Takács's formula with two moments", [1.0; 3], 1.0)
}

/// Whether so few jobs wait that it takes a run of short gaps, which a few phases cannot follow.
/// With Poisson arrivals the error stays as small however few wait.
pub(super) fn is_rare_wait(load: &Workload, wait_probability: f64) -> bool {
    let least = if load.solver == Solver::Fast { 2e-3 } else { 1e-4 };
    matches!(load.arrivals, Arrivals::Renewal(_))
        && wait_probability > 0.0
        && wait_probability < least
}

/// The same methods, where they give only the order of magnitude.
pub(super) fn of_order_only(methods: Methods) -> Methods {
    with_errors(methods.mean.name(), [10.0, 10.0, 1.5], 1.0)
}

/// How many times the usual error these laws and this solver can have.
fn roughness(load: &Workload) -> f64 {
    let service = &load.service;
    let is_lumpy = matches!(service.family(), Family::Discrete(law) if law.values.len() <= 20)
        && service.scv() > 0.5;
    let of_service = if service.scv() > 10.0 || is_lumpy { 2.0 } else { 1.0 };
    let of_arrivals = match &load.arrivals {
        // With little variability on either side, what is left of the wait is in the fine detail.
        Arrivals::Renewal(gap) if gap.scv() + service.scv() < 0.8 => 8.0,
        Arrivals::Renewal(_) => 2.0,
        _ => 1.0,
    };
    f64::max(of_service, of_arrivals) * if load.solver == Solver::Fast { 2.0 } else { 1.0 }
}

fn with_errors(name: &'static str, errors: [f64; 3], factor: f64) -> Methods {
    let [probability, mean, tail] = errors.map(|error| Method::approximate(name, factor * error));
    Methods { flow: Methods::FLOW_BALANCE, probability, mean, tail }
}
