//! Whether retries can keep a service overloaded.

use lindley::evaluate::Measure;
use lindley::queue::{Discipline, Routing};
use lindley::service::Service;
use lindley::{Error, Question, WarningKind, Workload, evaluate};

use crate::common::assert_close;
use crate::{by_formula, client, poisson, request, service, warns};

fn stormy(load: Workload, workers: u64) -> Service {
    service(load, workers).with_client(client(10.0, 2, "1"))
}

fn safe_rate(service: &Service) -> f64 {
    by_formula(service).get(request(Measure::MaxSafeRate)).unwrap().value()
}

/// The rate of requests that makes `attempts` at one server with that capacity, as `stormy` has it.
fn requests_behind(attempts: f64, capacity: i32) -> f64 {
    let total: f64 = (0..=capacity).map(|jobs| attempts.powi(jobs)).sum();
    // An attempt that finds n jobs is late if fewer than n + 1 services end within the timeout.
    let (mut term, mut late, mut failure) = ((-10.0_f64).exp(), 0.0, attempts.powi(capacity));
    for found in 0..capacity {
        late += term;
        term *= 10.0 / f64::from(found + 1);
        failure += attempts.powi(found) * late;
    }
    let p = failure / total;
    attempts / (1.0 + p + p * p)
}

/// The least value that `requests_behind` falls to, on a fine grid.
fn trough(capacity: i32) -> f64 {
    let rates: Vec<f64> =
        (1..4000).map(|step| requests_behind(f64::from(step) / 1000.0, capacity)).collect();
    let falls = rates.windows(2).filter(|pair| pair[1] < pair[0]);
    falls.map(|pair| pair[1]).fold(f64::INFINITY, f64::min)
}

#[test]
fn an_unlimited_room_is_safe_up_to_its_capacity_over_the_attempts() {
    for routing in [Routing::Random, Routing::RoundRobin, Routing::Balanced] {
        let at =
            |rate| stormy(poisson(rate, "1"), 16).with_replicas(3).unwrap().with_routing(routing);
        assert_close(safe_rate(&at(20.0)), 16.0, 1e-14);
        assert!(warns(&by_formula(&at(16.1)), WarningKind::Collapse));
        assert!(!warns(&by_formula(&at(15.9)), WarningKind::Collapse));
    }
}

#[test]
fn a_finite_room_is_safe_up_to_the_trough_of_its_fixed_points() {
    for capacity in [4, 14, 20, 60] {
        let server = stormy(poisson(0.3, "1").with_capacity(capacity as u64).unwrap(), 1);
        assert_close(safe_rate(&server), trough(capacity), 0.005);
    }
    assert!(trough(4).is_infinite() && trough(60) < 0.4);
}

#[test]
fn the_safe_room_is_the_last_without_a_trough_under_the_rate() {
    let answer = by_formula(&stormy(poisson(0.55, "1"), 1));
    let places = answer.get(request(Measure::MaxSafeWaitingRoom)).unwrap().value() as i32;
    assert!(trough(places + 1) > 0.55 && trough(places + 2) <= 0.55, "{places}");
    let light = by_formula(&stormy(poisson(0.3, "1"), 1));
    assert!(light.get(request(Measure::MaxSafeWaitingRoom)).unwrap().value().is_infinite());
}

#[test]
fn the_curve_of_goodput_has_both_branches() {
    let curve = stormy(poisson(0.3, "1").with_capacity(20).unwrap(), 1).goodput_curve().unwrap();
    let (last_healthy, first_collapsed) = (*curve.healthy().last().unwrap(), curve.collapsed()[0]);
    assert_close(first_collapsed.0, trough(20), 0.01);
    assert!(last_healthy.0 > 1.1 * first_collapsed.0 && last_healthy.1 > 0.9 * last_healthy.0);
    assert!(curve.collapsed().last().unwrap().1 < 0.1);
    assert!(
        stormy(poisson(0.3, "1").with_capacity(4).unwrap(), 1)
            .goodput_curve()
            .unwrap()
            .collapsed()
            .is_empty()
    );
}

#[test]
fn a_load_without_a_healthy_state_blames_the_retries() {
    let most =
        (1..1000).map(|step| requests_behind(f64::from(step) / 1000.0, 600)).fold(0.0, f64::max);
    assert!(stormy(poisson(0.995 * most, "1"), 1).solve().is_ok());
    let error = stormy(poisson(1.005 * most, "1"), 1).solve().unwrap_err();
    assert!(matches!(error, Error::Collapse { .. }) && error.to_string().contains("retries"));
    // With no formula, a run shows it.
    let pair =
        stormy(poisson(1.9, "1"), 1).with_replicas(2).unwrap().with_routing(Routing::TwoChoices);
    assert!(matches!(evaluate(&pair, &Question::seeded(1)), Err(Error::Collapse { .. })));
}

#[test]
fn a_healthy_state_that_does_not_last_is_said_to() {
    let answer = evaluate(&stormy(poisson(31.0, "1"), 32), &Question::seeded(1)).unwrap();
    assert!(answer.warnings().iter().any(|it| it.message().contains("until it collapses")));
    assert!(answer.method().unwrap().tolerance().is_infinite());
}

#[test]
fn an_order_that_favours_new_jobs_gets_no_verdict_from_the_formula() {
    let stack = stormy(poisson(2.0, "1").with_discipline(Discipline::LastComeFirstServed), 4);
    let answer = evaluate(
        &stack,
        &Question::new(lindley::simulate::Options::seeded(1).with_jobs(100_000).unwrap()),
    )
    .unwrap();
    assert!(matches!(answer.get(request(Measure::MaxSafeRate)), Err(Error::NoFormula { .. })));
    assert!(answer.warnings().iter().any(|it| it.message().contains("no formula says whether")));
}
