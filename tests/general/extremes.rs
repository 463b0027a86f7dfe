//! Odd laws, sizes and loads all get an answer that hangs together.

use lindley::queue::Solver;
use lindley::{Error, Queue, Workload};

use crate::{poisson, renewal};

const LAWS: [&str; 13] = [
    "det:mean=1",
    "erlang:mean=1,phases=2",
    "erlang:mean=1,phases=1000000",
    "hyperexp:mean=1,scv=1e6",
    "gamma:mean=1,scv=50",
    "gamma:mean=1,scv=1.0001",
    "lognormal:mean=1,scv=1e-4",
    "lognormal:mean=1,scv=1000",
    "weibull:mean=1,shape=0.25",
    "pareto:mean=1,shape=2.05",
    "uniform:min=0.9,max=1.1",
    "discrete:weights=0.999/0.001,values=0.5/500.5",
    "percentiles:p50=0.5,p90=0.5,p99=9,max=30",
];

fn faults(load: Workload, servers: u64, may_be_too_long: bool) -> Result<(), String> {
    let steady = match Queue::new(load, servers).unwrap().solve() {
        Err(Error::NoFormula { .. }) if may_be_too_long => return Ok(()),
        steady => steady.map_err(|error| error.to_string())?,
    };
    let figures = || -> lindley::Result<[f64; 5]> {
        let (waits, mean) = (steady.wait_probability()?, steady.mean_wait()?);
        let typical = if waits > 0.0 { mean / waits } else { 1.0 };
        let [early, late] = [0.5, 3.0].map(|times| steady.wait_tail(times * typical));
        Ok([waits, early?, late?, mean, steady.wait_quantile(0.99)?])
    };
    let all @ [waits, early, late, mean, p99] = figures().map_err(|error| error.to_string())?;
    // Markov's inequality bounds the late tail and the p99.
    let is_sound = waits * (1.0 + 1e-7) >= early
        && early >= late
        && late <= waits / 2.9
        && p99 <= 105.0 * mean;
    let is_last_resort = steady.method().name().starts_with("two-moment");
    let owns_up = (may_be_too_long || waits < 1e-15) && steady.method().tolerance().is_infinite();
    if is_sound && mean.is_finite() && (!is_last_resort || owns_up) {
        Ok(())
    } else {
        Err(format!("{all:?} by {} {:?}", steady.method(), steady.warnings()))
    }
}

fn assert_no_faults(workload: impl Fn(&str) -> Workload, pools: &[(u64, f64)]) {
    let mut found = Vec::new();
    for law in LAWS {
        for &(servers, busy) in pools {
            let load = workload(law).with_solver(Solver::Fast);
            let rate = busy * servers as f64 / load.service().mean();
            // So wild a law on so many servers has more levels than the fast solver may sum.
            let is_wild = crate::law(law).scv() > 200.0 && servers >= 1_000_000;
            if let Err(fault) = faults(load.with_arrival_rate(rate).unwrap(), servers, is_wild) {
                found.push(format!("{law} on {servers} at {busy}: {fault}"));
            }
        }
    }
    assert!(found.is_empty(), "{}", found.join("\n"));
}

const POOLS: [(u64, f64); 10] = [
    (1, 1e-30),
    (1, 0.5),
    (1, 1.0 - 1e-12),
    (3, 1e-6),
    (3, 0.7),
    (7, 1.0 - 1e-10),
    (200, 0.95),
    (1_000_000, 0.5),
    (1_000_000, 0.9999),
    (1 << 50, 1.0 - 1e-8),
];

#[test]
fn any_service_law() {
    assert_no_faults(|law| poisson(1.0, law), &POOLS);
}

#[test]
fn any_law_of_gaps() {
    assert_no_faults(|law| renewal(law, "1"), &POOLS);
    assert_no_faults(|law| renewal(law, "lognormal:mean=1,scv=2"), &POOLS);
}

#[test]
fn any_room() {
    let pools = [(1, 1e-9), (1, 1.0), (4, 0.8), (4, 1e9), (1_000_000, 0.5), (1_000_000, 1.001)];
    for places in [1, 30, 1 << 40] {
        assert_no_faults(|law| poisson(1.0, law).with_waiting_room(places), &pools);
    }
}

/// Of each 2,000 jobs, the last 1,100 find all 900 servers busy, however low the mean load is.
#[test]
fn a_large_group_by_the_clock_is_not_taken_for_no_wait() {
    let arrivals = "renewal:det:mean=500,group-size=2000".parse().unwrap();
    let load = Workload::new(arrivals, lindley::Dist::exponential(1.0).unwrap()).unwrap();
    match Queue::new(load.with_solver(Solver::Fast), 900).unwrap().solve() {
        Ok(steady) => assert!((steady.wait_probability().unwrap() - 0.55).abs() < 0.01),
        Err(error) => assert!(matches!(error, Error::NoFormula { .. }), "{error}"),
    }
}
