//! Queues whose service or arrivals are not exponential.

#[path = "../common/mod.rs"]
mod common;

mod approximate;
mod exact;
mod extremes;
mod features;
mod finite_room;
mod percentiles;
mod properties;
mod survey;

use lindley::{Dist, MethodKind, Queue, SteadyState, Workload};

fn law(text: &str) -> Dist {
    text.parse().unwrap()
}

fn poisson(arrival_rate: f64, service: &str) -> Workload {
    Workload::poisson(arrival_rate, law(service)).unwrap()
}

fn renewal(gap: &str, service: &str) -> Workload {
    Workload::renewal(law(gap), law(service)).unwrap()
}

#[track_caller]
fn solve(load: Workload, servers: u64) -> SteadyState {
    Queue::new(load, servers).unwrap().solve().unwrap()
}

#[track_caller]
fn exact(load: Workload, servers: u64) -> SteadyState {
    let steady = solve(load, servers);
    assert_eq!(steady.method().kind(), MethodKind::Exact, "{}", steady.method());
    steady
}

/// The same workload, kept from the whole chain of its own phases.
fn without_chain(load: &Workload) -> Workload {
    load.clone().with_state_limit(1).unwrap()
}

/// Asserts that two solutions give the same figures.
#[track_caller]
fn assert_same(got: &SteadyState, wanted: &SteadyState, relative: f64) {
    let figures = |steady: &SteadyState| {
        [
            steady.blocking_probability(),
            steady.wait_probability(),
            steady.mean_wait(),
            steady.wait_tail(wanted.mean_wait().unwrap()),
            steady.wait_quantile(0.999),
            steady.response_quantile(0.6),
            steady.response_quantile(0.99),
        ]
        .map(Result::unwrap)
    };
    let (got, wanted) = (figures(got), figures(wanted));
    let is_close = got.iter().zip(wanted).all(|(a, b)| (a - b).abs() <= relative * b);
    assert!(is_close, "{got:?} is not {wanted:?}");
}
