//! Erlang C beside the textbook recurrence, and sizing in units of one evaluation.

use divan::{Bencher, black_box};
use lindley::erlang::erlang_c;
use lindley::{Dist, Target, Workload};

mod ratios;

fn main() {
    divan::main();
    let ours = |servers: u64| move || erlang_c(black_box(servers), black_box(busy(servers)));
    let textbook = || recurrence(black_box(1000), black_box(busy(1000)));
    ratios::print("Erlang C at 1,000 servers: recurrence over ours", textbook, ours(1000));
    ratios::print("Erlang C: 1e9 servers over 1,000", ours(1_000_000_000), ours(1000));
    for load in [1e1, 1e2, 1e3, 1e6, 1e9] {
        let (calls, targets) = call_centre(load);
        let servers = calls.servers_for(&targets).unwrap();
        let name = format!("least servers at load {load:e} over one Erlang C");
        ratios::print(
            &name,
            || black_box(&calls).servers_for(black_box(&targets)),
            || erlang_c(black_box(servers), black_box(load)),
        );
    }
}

/// A load one standard deviation under the servers, where pools are run.
fn busy(servers: u64) -> f64 {
    servers as f64 - (servers as f64).sqrt()
}

/// 80% in 20 s, with calls of three minutes.
fn call_centre(load: f64) -> (Workload, [Target; 1]) {
    let calls = Workload::poisson(load / 180.0, Dist::exponential(180.0).unwrap()).unwrap();
    (calls, [Target::service_level(0.8, 20.0).unwrap()])
}

fn recurrence(servers: u64, load: f64) -> f64 {
    let blocking = (1..=servers).fold(1.0, |b, n| load * b / (n as f64 + load * b));
    servers as f64 * blocking / (servers as f64 - load + load * blocking)
}

#[divan::bench(args = [10, 100, 1000, 1_000_000, 1_000_000_000])]
fn wait_probability(bencher: Bencher, servers: u64) {
    let load = busy(servers);
    bencher.bench(|| erlang_c(black_box(servers), black_box(load)));
}
