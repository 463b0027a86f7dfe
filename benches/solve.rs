//! The cost of the projected chain: hyperexponential service with an scv of 4 and 0.8√k spare servers,
//! and the fast solver's fit and sizing. The ratios come first, each from this one run.

mod ratios;

use std::hint::black_box;

use lindley::queue::Solver;
use lindley::{Dist, Queue, Target, Workload};

const LOADS: [f64; 6] = [10.0, 100.0, 1e3, 1e4, 1e5, 1e6];

fn main() {
    let at_64 = ratios::best(|| mean_and_p99(64));
    let ratio = |time: f64| time / at_64;
    println!("exact mean and p99 at 64 servers: {at_64:.2e} s");
    for servers in [200, 100_000] {
        let time = ratios::best(|| mean_and_p99(servers));
        println!("at {servers} servers: {time:.2e} s, {:.1} times that", ratio(time));
    }
    if let Some(peak) = peak_memory() {
        println!("peak memory: {peak} (under 100 MB)");
    }
    println!("fast fit and sizing, in exact solutions at 64 servers:");
    let header: String = LOADS.iter().map(|load| format!("{load:>8.0e}")).collect();
    println!("{:<32}{header}", "load");
    for law in
        ["lognormal:mean=1,scv=4", "hyperexp:mean=1,scv=4", "uniform:min=0,max=2", "det:mean=1"]
    {
        let service: Dist = law.parse().unwrap();
        let times = LOADS.map(|load| ratio(ratios::best(|| size_fast(&service, load))));
        println!("{law:<32}{}", times.map(|time| format!("{time:>8.1}")).concat());
    }
    divan::main();
}

fn mean_and_p99(servers: u64) -> (f64, f64) {
    let service = Dist::balanced_hyperexponential(1.0, 4.0).unwrap();
    let load = Workload::poisson(servers as f64 - 0.8 * (servers as f64).sqrt(), service).unwrap();
    let steady = Queue::new(load, servers).unwrap().solve().unwrap();
    (steady.mean_wait().unwrap(), steady.wait_quantile(0.99).unwrap())
}

/// For a p99 wait of a tenth of the mean service time.
fn size_fast(service: &Dist, load: f64) -> u64 {
    let load = Workload::poisson(load, service.clone()).unwrap().with_solver(Solver::Fast);
    load.servers_for(&[Target::wait_quantile(0.99, 0.1).unwrap()]).unwrap()
}

/// On Linux, which keeps it.
fn peak_memory() -> Option<String> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    status.lines().find_map(|line| Some(line.strip_prefix("VmHWM:")?.trim().to_owned()))
}

#[divan::bench(args = [16, 64, 200, 100_000], sample_count = 10)]
fn exact_mean_and_p99(servers: u64) -> (f64, f64) {
    mean_and_p99(black_box(servers))
}

#[divan::bench(args = [4, 64, 1_000_000], sample_count = 10)]
fn fitted_mean_and_p99(servers: u64) -> (f64, f64) {
    let load = servers as f64 - (servers as f64).sqrt();
    let load = Workload::poisson(load, Dist::lognormal(1.0, 4.0).unwrap()).unwrap();
    let steady = Queue::new(load, servers).unwrap().solve().unwrap();
    (steady.mean_wait().unwrap(), steady.wait_quantile(0.99).unwrap())
}
