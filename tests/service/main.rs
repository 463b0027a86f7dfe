//! Services: replicas, timeouts and retries, fan-out, and laws from histograms.

#[path = "../common/mod.rs"]
mod common;

mod collapse;
#[cfg(feature = "cli")]
mod command;
mod histogram;
mod replicas;
mod requests;
mod sizing;

use lindley::evaluate::{Key, Measure, Part};
use lindley::service::{Client, Service};
use lindley::simulate::{self, Estimates, Options};
use lindley::{Evaluation, Question, Queue, WarningKind, Workload, evaluate};

fn poisson(rate: f64, service: &str) -> Workload {
    Workload::poisson(rate, service.parse().unwrap()).unwrap()
}

fn service(load: Workload, workers: u64) -> Service {
    Service::new(Queue::new(load, workers).unwrap())
}

/// An infinite `timeout` is none.
fn client(timeout: f64, retries: u64, backoff: &str) -> Client {
    let client = Client::default().with_retries(retries, backoff.parse().unwrap()).unwrap();
    if timeout.is_finite() { client.with_timeout(timeout).unwrap() } else { client }
}

fn request(measure: impl Into<Measure>) -> Key {
    Key::new(Part::Request, measure)
}

fn by_formula(service: &Service) -> Evaluation {
    evaluate(service, &Question::seeded(1).formulas_only()).unwrap()
}

fn warns(evaluation: &Evaluation, kind: WarningKind) -> bool {
    evaluation.warnings().iter().any(|warning| warning.kind() == kind)
}

fn simulated(service: &Service, jobs: u64) -> Estimates {
    simulate::estimate(service, &Options::seeded(1).with_jobs(jobs).unwrap()).unwrap()
}

/// Asserts that the truth lies in a run's 99.99% interval, and that the run knows it to `precision`.
#[track_caller]
fn assert_covers(run: &Estimates, key: impl Into<Key>, truth: f64, precision: f64) {
    let key = key.into();
    let estimate = run.get(key).unwrap();
    let (low, high) = estimate.interval_at(0.9999).unwrap();
    assert!((low..=high).contains(&truth), "{key}: {truth} against {estimate:?}");
    assert!(estimate.method().tolerance() <= precision, "{key}: {estimate:?}");
}

/// The stationary law of a chain on 0..`states`, by Gauss-Seidel. `moves` lists the rates out of a state.
fn stationary(states: usize, moves: impl Fn(usize) -> Vec<(usize, f64)>) -> Vec<f64> {
    let (mut inward, mut leaving) = (vec![Vec::new(); states], vec![0.0; states]);
    for (from, out) in leaving.iter_mut().enumerate() {
        for (to, rate) in moves(from).into_iter().filter(|it| it.0 != from && it.0 < states) {
            inward[to].push((from, rate));
            *out += rate;
        }
    }
    let mut law = vec![1.0; states];
    for _ in 0..600 {
        for state in 0..states {
            law[state] =
                inward[state].iter().map(|it| law[it.0] * it.1).sum::<f64>() / leaving[state];
        }
    }
    let total: f64 = law.iter().sum();
    law.iter().map(|weight| weight / total).collect()
}
