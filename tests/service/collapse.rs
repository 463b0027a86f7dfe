//! Whether retries can keep a service overloaded.

use lindley::evaluate::Measure;
use lindley::queue::{Discipline, Routing};
use lindley::service::Service;
use lindley::simulate::Options;
use lindley::varying::{Schedule, Stage};
use lindley::{Error, Figure, Question, Target, WarningKind, Workload, evaluate};
use proptest::prelude::*;

use crate::common::{assert_close, seeded};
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
    let answer =
        evaluate(&stack, &Question::new(Options::seeded(1).with_jobs(100_000).unwrap())).unwrap();
    assert!(matches!(answer.get(request(Measure::MaxSafeRate)), Err(Error::NoFormula { .. })));
    assert!(answer.warnings().iter().any(|it| it.message().contains("no formula says whether")));
}

/// Traffic at `rate`, but for a spike of three times the capacity, which fills any room.
fn spike(rate: f64, law: &str, servers: u64) -> Schedule {
    let stages = [(rate, 20.0), (3.0 * servers as f64, 40.0), (rate, 60.0)];
    let stages = stages.map(|(rate, duration)| Stage::new(rate, duration).unwrap());
    Schedule::new(&stages, law.parse().unwrap(), servers).unwrap().with_client(client(10.0, 2, "1"))
}

fn briefly() -> Question {
    Question::new(Options::seeded(1).with_job_budget(200_000).unwrap())
}

proptest! {
    #![proptest_config(seeded(12))]

    #[test]
    fn a_safe_service_recovers_from_a_spike_and_an_unsafe_one_collapses(
        servers in 16..40_u64,
        law in prop::sample::select(&["1", "erlang:mean=1,phases=3", "lognormal:mean=1,scv=2"][..]),
        // The time that a full room takes to serve, where the timeout is 10.
        depth in prop::option::weighted(0.7, 9.5..20.0_f64),
    ) {
        let room = depth.map(|depth| (depth * servers as f64) as u64);
        let pool = room.into_iter().fold(poisson(0.1, law), Workload::with_waiting_room);
        let safe = safe_rate(&stormy(pool, servers));
        let after_spike = |rate: f64| {
            let schedule = room.into_iter().fold(spike(rate, law, servers), Schedule::with_waiting_room);
            evaluate(&schedule, &briefly()).unwrap()
        };
        let (below, above) = (after_spike(0.8 * safe), after_spike(1.25 * safe));
        prop_assert_eq!(below.get(Measure::RecoveryProbability).unwrap().value(), 1.0);
        prop_assert!(below.get(Measure::MeanDrainTime).unwrap().value().is_finite());
        prop_assert_eq!(above.get(Measure::RecoveryProbability).unwrap().value(), 0.0);
        prop_assert!(warns(&above, WarningKind::Collapse) && !warns(&below, WarningKind::Collapse));
    }
}

#[test]
fn the_safe_room_lets_a_busy_service_recover() {
    let law = "lognormal:mean=1,scv=2";
    let room = by_formula(&stormy(poisson(25.0, law), 32))
        .get(request(Measure::MaxSafeWaitingRoom))
        .unwrap();
    let recovers = |places: f64| {
        let schedule = spike(25.0, law, 32).with_waiting_room(places as u64);
        evaluate(&schedule, &briefly()).unwrap().get(Measure::RecoveryProbability).unwrap().value()
    };
    // A real queue also escapes by chance, so the limit errs on the safe side. With a quarter more
    // places, a full room takes longer than the timeout to serve.
    assert!(1.25 * room.value() / 32.0 > 10.0);
    assert_eq!((recovers(room.value()), recovers(1.25 * room.value())), (1.0, 0.0));
}

#[test]
fn a_burst_counts_each_request_once() {
    // Nobody waits, so each attempt times out on its own with the chance 1 / e.
    let calm = Schedule::new(&[Stage::new(5.0, 30.0).unwrap()], "1".parse().unwrap(), 100).unwrap();
    let (calm, p) = (calm.with_client(client(1.0, 2, "det:mean=0.5")), (-1.0_f64).exp());
    let answer =
        evaluate(&calm, &Question::new(Options::seeded(1).with_jobs(400_000).unwrap())).unwrap();
    for (key, truth) in [
        (request(Figure::FailureProbability), p.powi(3)),
        (request(Measure::Attempts), 1.0 + p + p * p),
        (request(Measure::Goodput), 5.0 * (1.0 - p.powi(3))),
        (
            request(Figure::MeanResponse),
            1.0 - p / (1.0 - p) + 1.5 * (p + 2.0 * p * p) / (1.0 + p + p * p),
        ),
    ] {
        // Twice the 95% interval is about four standard errors.
        let reading = answer.get(key).unwrap();
        assert!(reading.method().tolerance() < 0.03, "{key}");
        assert_close(reading.value(), truth, 2.0 * reading.method().tolerance());
    }
}

#[test]
fn warm_servers_are_sized_for_the_requests() {
    let (warm, answer) = spike(8.0, "1", 10)
        .size_servers(&[Target::failure_probability(0.01).unwrap()], &briefly())
        .unwrap();
    // The spike brings 30 erlangs for 40, so on 24 servers its last jobs would wait for all of the timeout.
    assert!((25..=30).contains(&warm.servers()), "{}", warm.servers());
    assert!(answer.get(request(Figure::FailureProbability)).unwrap().value() <= 0.01);
}
