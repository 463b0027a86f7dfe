//! `evaluate` and the sizing on top of it: when they simulate, and what they say of it.

#[path = "../common/mod.rs"]
mod common;

mod check;
mod combinations;
#[cfg(feature = "cli")]
mod command;
mod rule;
mod sizing;

use std::sync::{Arc, Mutex};

use lindley::queue::Discipline;
use lindley::simulate::Options;
use lindley::{Evaluation, Question, WarningKind, Workload};

fn poisson(rate: f64, service: &str) -> Workload {
    Workload::poisson(rate, service.parse().unwrap()).unwrap()
}

fn shared_evenly(rate: f64) -> Workload {
    poisson(rate, "1").with_discipline(Discipline::ProcessorSharing)
}

fn warns(evaluation: &Evaluation, kind: WarningKind) -> bool {
    evaluation.warnings().iter().any(|warning| warning.kind() == kind)
}

/// A question, and the jobs in each of the runs that it has caused.
fn metered(seed: u64) -> (Question, impl Fn() -> Vec<u64>) {
    let runs = Arc::new(Mutex::new(Vec::new()));
    let noted = runs.clone();
    let options = Options::seeded(seed).with_progress(move |done, _| {
        let mut runs = noted.lock().unwrap();
        runs.pop_if(|so_far| *so_far < done);
        runs.push(done);
    });
    (Question::new(options), move || runs.lock().unwrap().clone())
}

/// P(response > t) in M/M/k under processor sharing with a mean service of 1, for which the crate
/// has no formula. It follows one job through the number of others present, by uniformization.
fn sharing_tail(rate: f64, servers: u64, t: f64) -> f64 {
    const STATES: usize = 250;
    let busy = |jobs: usize| jobs.min(servers as usize) as f64;
    let mut alive = vec![1.0; STATES];
    (1..STATES).for_each(|n| alive[n] = alive[n - 1] * rate / busy(n));
    let (total, events) = (alive.iter().sum::<f64>(), rate + servers as f64);
    let (mut tail, mut ln_weight) = (0.0, -events * t);
    for step in 1..(events * t + 8.0 * (events * t).sqrt()) as usize + 20 {
        tail += ln_weight.exp() * alive.iter().sum::<f64>() / total;
        ln_weight += (events * t / step as f64).ln();
        let mut next = vec![0.0; STATES + 1];
        for (others, mass) in alive.iter().enumerate() {
            let done = busy(others + 1) / events;
            next[others + 1] += mass * rate / events;
            next[others.saturating_sub(1)] += mass * done * others as f64 / (others + 1) as f64;
            next[others] += mass * (1.0 - rate / events - done);
        }
        alive.copy_from_slice(&next[..STATES]);
    }
    tail
}

/// Where a rising function passes 0, by bisection.
fn root(mut low: f64, mut high: f64, f: impl Fn(f64) -> f64) -> f64 {
    for _ in 0..18 {
        let middle = 0.5 * (low + high);
        if f(middle) > 0.0 { high = middle } else { low = middle }
    }
    low
}

fn sharing_p99(rate: f64, servers: u64) -> f64 {
    root(0.0, 60.0, |t| 0.01 - sharing_tail(rate, servers, t))
}
