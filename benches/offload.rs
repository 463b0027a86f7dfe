//! An offloading decision against statrs's gamma quantile, and the solvers for impatient users.

mod ratios;

use std::hint::black_box;

use lindley::offload::{EdgeServer, RiskRule};
use lindley::{Dist, Queue, Workload};
use statrs::distribution::{ContinuousCDF, Gamma};

const POSITIONS: [u64; 6] = [1, 2, 5, 20, 100, 1000];

fn main() {
    divan::main();
    println!("statrs's gamma quantile over a decision, in time (above 1: the decision is faster)");
    for risk in [0.1, 1e-3, 1e-9] {
        let (rule, server) = device(risk);
        let ratios = POSITIONS.map(|position| {
            let theirs = ratios::best(|| quantile(position, risk));
            let ratio = theirs / ratios::best(|| rule.decide(&server, black_box(position)));
            format!("{ratio:.1} at {position}")
        });
        println!("  risk {risk:e}: {}", ratios.join(", "));
    }
}

fn device(risk: f64) -> (RiskRule, EdgeServer) {
    let rule = RiskRule::new(Dist::exponential(6.0).unwrap(), risk).unwrap();
    black_box((rule, EdgeServer::constant(2.0).unwrap()))
}

fn quantile(position: u64, risk: f64) -> f64 {
    Gamma::new(black_box(position) as f64, 2.0).unwrap().inverse_cdf(black_box(1.0 - risk))
}

#[divan::bench(args = POSITIONS)]
fn decision(bencher: divan::Bencher, position: u64) {
    let (rule, server) = device(0.001);
    bencher.bench(|| rule.decide(&server, black_box(position)));
}

#[divan::bench(args = POSITIONS)]
fn statrs_gamma_quantile(position: u64) -> f64 {
    quantile(position, 0.001)
}

#[divan::bench(args = [5, 100, 1000, 10_000], max_time = 1)]
fn decision_with_two_states(bencher: divan::Bencher, position: u64) {
    let server = EdgeServer::modulated(&[2.0, 1.0], &[[0.0, 0.3], [0.3, 0.0]]).unwrap();
    let rule = device(0.001).0;
    bencher.bench(|| rule.decide(&server, black_box(position)));
}

#[divan::bench(args = [10, 1000, 1_000_000])]
fn erlang_a(bencher: divan::Bencher, servers: u64) {
    let load = Workload::poisson(1.02 * servers as f64, Dist::exponential(1.0).unwrap()).unwrap();
    let queue = Queue::new(load.with_patience(Dist::exponential(2.0).unwrap()), servers).unwrap();
    bencher.bench(|| black_box(&queue).solve());
}
