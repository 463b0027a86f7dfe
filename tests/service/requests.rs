//! What a client sees: timeouts, retries and fan-out.

use lindley::evaluate::Measure;
use lindley::queue::Routing;
use lindley::service::{Client, Service};
use lindley::simulate::{self, Options};
use lindley::{Dist, Error, Figure, MethodKind, Question, Queue, WarningKind, Workload, evaluate};
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use crate::common::{assert_close, seeded};
use crate::{
    assert_covers, by_formula, client, poisson, request, service, simulated, stationary, warns,
};

const NONE: f64 = f64::INFINITY;

fn without_waits() -> Service {
    Service::new(Queue::infinite_servers(poisson(3.0, "1")).unwrap())
}

#[test]
fn a_timeout_cuts_off_the_response_time_and_not_the_work() {
    // The response time of this M/M/1 queue is exponential with a mean of 2.
    let server = service(poisson(0.5, "1"), 1).with_client(client(3.0, 0, "0"));
    let (late, p90) = ((-1.5_f64).exp(), Figure::ResponseQuantile(0.9));
    let question = Question::seeded(1).with_figures(&[p90]).unwrap();
    let answer = evaluate(&server, &question).unwrap();
    let run = simulate::estimate(
        &server,
        &Options::seeded(1).with_figures(&[p90]).unwrap().with_jobs(400_000).unwrap(),
    )
    .unwrap();
    for (key, truth) in [
        (request(Figure::FailureProbability), late),
        (request(Measure::Goodput), 0.5 * (1.0 - late)),
        (request(Figure::MeanResponse), 2.0 - 3.0 * late / (1.0 - late)),
        (request(p90), -2.0 * (late + 0.1 * (1.0 - late)).ln()),
        (Figure::MeanResponse.into(), 2.0),
    ] {
        assert_close(answer.get(key).unwrap().value(), truth, 1e-10);
        assert_eq!(answer.get(key).unwrap().method().kind(), MethodKind::Exact, "{key}");
        assert_covers(&run, key, truth, 0.03);
    }
}

#[test]
fn retries_without_waits_are_independent() {
    let retried = without_waits().with_client(client(1.0, 2, "det:mean=0.5"));
    let p = (-1.0_f64).exp();
    // The answer comes to attempt n + 1, after n times 1.5, with the chance pⁿ(1 - p).
    let retries = (p + 2.0 * p * p) / (1.0 + p + p * p);
    let mean = 1.0 - p / (1.0 - p) + 1.5 * retries;
    // The slowest 5% of the successes are all third attempts, which start at 3.
    let p95 = 3.0 - (p + 0.05 * (1.0 - p.powi(3)) / (p * p)).ln();
    let state = retried.solve().unwrap();
    assert_close(state.attempts().unwrap(), 1.0 + p + p * p, 1e-12);
    assert_close(state.failure_probability().unwrap(), p.powi(3), 1e-12);
    assert_close(state.mean_response().unwrap(), mean, 1e-9);
    let figure = Figure::ResponseQuantile(0.95);
    let question = Question::seeded(1).with_figures(&[figure]).unwrap().formulas_only();
    let found = evaluate(&retried, &question).unwrap().get(request(figure)).unwrap();
    assert_close(found.value(), p95, found.method().tolerance());
    assert!(found.method().tolerance() < 0.02);
    let run = simulated(&retried, 400_000);
    assert_covers(&run, request(Figure::MeanResponse), mean, 0.01);
    assert_covers(&run, request(Figure::FailureProbability), p.powi(3), 0.03);
    assert_covers(&run, request(Measure::Attempts), 1.0 + p + p * p, 0.01);
}

#[test]
fn a_quick_retry_fails_more_often_than_the_fixed_point_says() {
    // One server with no room and one retry: the states are twice the calls in a pause, and 1 if busy.
    let (rate, returns) = (0.5, 4.0);
    let law = stationary(60, |state| match (state % 2, (state / 2) as f64) {
        (0, pausing) => vec![(state + 1, rate), (state.saturating_sub(1), returns * pausing)],
        (_, pausing) => {
            vec![(state + 2, rate), (state - 1, 1.0), (state.saturating_sub(2), returns * pausing)]
        }
    });
    let lost = law.iter().enumerate().map(|(state, p)| p * (state % 2 * (state / 2)) as f64);
    let truth = lost.sum::<f64>() * returns / rate;
    let line =
        service(poisson(rate, "1").with_waiting_room(0), 1).with_client(client(NONE, 1, "0.25"));
    let key = request(Figure::FailureProbability);
    let rough = by_formula(&line).get(key).unwrap();
    assert!(
        rough.value() < 0.6 * truth && truth < rough.value() * (1.0 + rough.method().tolerance())
    );
    assert!(warns(&by_formula(&line), WarningKind::Rough));
    let answer = evaluate(&line, &Question::seeded(1)).unwrap().get(key).unwrap();
    assert_eq!(answer.method().kind(), MethodKind::Simulated);
    assert_close(answer.value(), truth, 0.03);
}

#[test]
fn fan_out_without_waits_is_an_order_statistic() {
    for (shards, needed) in [(20, 20), (20, 18), (5, 1), (1000, 990)] {
        let mean: f64 = (shards - needed + 1..=shards).map(|left| 1.0 / left as f64).sum();
        let scatter = without_waits().with_fan_out(shards, needed).unwrap();
        assert_close(scatter.solve().unwrap().mean_response().unwrap(), mean, 1e-5);
        if shards <= 20 {
            assert_covers(&simulated(&scatter, 500_000), request(Figure::MeanResponse), mean, 0.01);
        }
    }
    let slowest = without_waits().with_fan_out(20, 20).unwrap().solve().unwrap();
    assert_close(
        slowest.response_quantile(0.99).unwrap(),
        -(1.0 - 0.99_f64.powf(0.05)).ln(),
        1e-12,
    );
    let quorum = without_waits().with_fan_out(3, 2).unwrap().with_client(client(2.0, 0, "0"));
    let late = (-2.0_f64).exp();
    let failure = 3.0 * late * late * (1.0 - late) + late.powi(3);
    assert_close(quorum.solve().unwrap().failure_probability().unwrap(), failure, 1e-12);
    assert_covers(&simulated(&quorum, 600_000), request(Figure::FailureProbability), failure, 0.03);
}

#[test]
fn shards_share_their_arrivals() {
    // Nelson and Tantawi, "Approximate Analysis of Fork/Join Synchronization in Parallel Queues"
    // (1988): two M/M/1 queues take (12 - ρ) / 8 times as long as one.
    let pair = service(poisson(0.6, "1"), 1).with_fan_out(2, 2).unwrap();
    let (key, truth) = (request(Figure::MeanResponse), 11.4 / 8.0 * 2.5);
    assert_covers(&simulated(&pair, 1_500_000), key, truth, 0.015);
    let independent = by_formula(&pair).get(key).unwrap();
    assert_close(independent.value(), 1.5 * 2.5, 1e-5);
    assert!(independent.value() / truth - 1.0 < independent.method().tolerance());
}

#[test]
fn a_user_thinks_again_when_the_request_has_failed() {
    // Each round is a think of 2, two attempts of 1 that time out, and a pause of 1.
    let users = Workload::finite_source(10, 2.0, Dist::deterministic(3.0).unwrap()).unwrap();
    let hopeless = service(users, 100).with_client(client(1.0, 1, "det:mean=1"));
    assert!(matches!(hopeless.solve(), Err(Error::NoFormula { .. })));
    let run = simulated(&hopeless, 200_000);
    assert_covers(&run, Figure::Throughput, 2.0 * 10.0 / 5.0, 0.01);
    assert_eq!(run.get(request(Figure::FailureProbability)).unwrap().value(), 1.0);
}

#[test]
fn retries_too_rare_to_add_load_are_still_not_independent() {
    // One attempt in some 1e13 is turned away, and its immediate retries with it.
    let load = poisson(0.5, "1").with_capacity(42).unwrap();
    let failure = by_formula(&service(load, 1).with_client(client(NONE, 2, "0")))
        .get(request(Figure::FailureProbability))
        .unwrap();
    assert!(failure.value() * (1.0 + failure.method().tolerance()) > 0.99 * 0.5_f64.powi(43));
}

#[test]
fn retries_with_nothing_to_fail_get_a_warning() {
    let pool = service(poisson(3.0, "1"), 4);
    let answer = by_formula(&pool.clone().with_client(client(NONE, 3, "1")));
    assert!(warns(&answer, WarningKind::NoEffect));
    assert_eq!(answer.get(request(Measure::Attempts)).unwrap().value(), 1.0);
    assert!(!warns(&by_formula(&pool.with_client(client(50.0, 3, "1"))), WarningKind::NoEffect));
}

#[test]
fn limits_are_refused_at_once() {
    let pool = service(poisson(3.0, "1"), 4);
    let is_past = |error: Error| matches!(error, Error::PastLimit { .. });
    assert!(is_past(pool.clone().with_replicas(1_000_001).unwrap_err()));
    assert!(is_past(pool.clone().with_fan_out(10_001, 1).unwrap_err()));
    assert!(is_past(
        Client::default().with_retries(101, Dist::exponential(1.0).unwrap()).unwrap_err()
    ));
    let huge = pool.clone().with_replicas(20_001).unwrap().with_routing(Routing::TwoChoices);
    assert!(is_past(evaluate(&huge, &Question::seeded(1)).unwrap_err()));
    assert!(Client::default().with_timeout(0.0).unwrap_err().is_invalid_input());
    assert!(pool.with_zones(3).unwrap().solve().unwrap_err().is_invalid_input());
}

fn any_service() -> impl Strategy<Value = Service> {
    use prop::{option::weighted, sample::select};
    let law = select(&["1", "erlang:mean=1,phases=3", "lognormal:mean=1,scv=1.5"][..]);
    let pool = (0.2..0.85_f64, 1..13_u64, 1..4_u64, law, 0..20_u64, weighted(0.3, 1.0..4.0_f64));
    let calls =
        (weighted(0.7, 4.0..12.0_f64), 0..3_u64, select(&["0", "det:mean=0.5", "2", "20"][..]));
    (pool, calls, 1..5_u64, 0..2_u64).prop_map(
        |(pool, (timeout, retries, backoff), shards, spare)| {
            let (load, workers, replicas, law, room, patience) = pool;
            let load = poisson(load * (workers * replicas) as f64, law).with_waiting_room(room);
            let load = patience
                .into_iter()
                .fold(load, |it, mean| it.with_patience(Dist::exponential(mean).unwrap()));
            (service(load, workers).with_replicas(replicas).unwrap())
                .with_client(client(timeout.unwrap_or(NONE), retries, backoff))
                .with_fan_out(shards, (shards - spare).max(1))
                .unwrap()
        },
    )
}

/// Each figure, give or take its stated error, reaches the 99.99% interval of a run.
#[test]
fn the_stated_errors_hold_the_simulated_figures() {
    let cases = std::env::var("SERVICES").map_or(40, |count| count.parse().unwrap());
    let mut runner = TestRunner::new(seeded(cases));
    let figures = [Figure::ResponseQuantile(0.5), Figure::ResponseQuantile(0.95)];
    let options = Options::seeded(5).with_jobs(300_000).unwrap().with_figures(&figures).unwrap();
    let (mut stated, mut outside) = (Vec::new(), Vec::new());
    for _ in 0..cases {
        let system = any_service().new_tree(&mut runner).unwrap().current();
        let run = simulate::estimate(&system, &options).unwrap();
        let formulas = evaluate(&system, &Question::new(options.clone()).formulas_only()).unwrap();
        for (key, reading) in formulas.iter() {
            let Ok(estimate) = run.get(key) else { continue };
            let (low, high) = estimate.interval_at(0.9999).unwrap();
            let (value, stretch) = (reading.value(), 1.0 + reading.method().tolerance() + 1e-9);
            stated.push(reading.method().tolerance());
            if value / stretch > high || value * stretch < low {
                outside
                    .push(format!("{key}: {value} ±{stretch} against {estimate:?} in {system:?}"));
            }
        }
    }
    let sharp = stated.iter().filter(|&&error| error <= 0.05).count();
    println!(
        "of {} figures, {sharp} state 5% or less, and {} lie outside",
        stated.len(),
        outside.len()
    );
    assert!(outside.is_empty() && 2 * sharp > stated.len(), "{outside:#?}");
}
