//! How the cost of a network grows. Each time includes describing it.

use divan::black_box;
use lindley::network::{Class, Network, Station};
use lindley::{Dist, Result, Target};

fn main() {
    divan::main();
}

fn station(at: usize, mean: f64, servers: u64) -> Result<Station> {
    Station::new(&format!("s{at}"), Dist::exponential(mean)?, servers)
}

/// Each station sends jobs on to the next and, if `scatter` is not 0, to one far away.
fn open(size: usize, scatter: f64) -> Result<Network> {
    let one = |at: usize| {
        let (next, far) = ((at + 1) % size, (at * 7 + 1 + size / 2) % size);
        let station = station(at, 0.001, 1 + at as u64 % 4)?.with_arrival_rate(1.0)?;
        let station = station.with_route(&format!("s{next}"), 0.9 - scatter)?;
        if far == next { Ok(station) } else { station.with_route(&format!("s{far}"), scatter) }
    };
    Network::open(&(0..size).map(one).collect::<Result<Vec<_>>>()?)
}

/// Twenty stations of 1 to 64 servers, all near their limit at one job in a unit of time.
fn tiers() -> Result<Vec<Station>> {
    let servers = |at: usize| 1u64 << (at % 7);
    (0..20)
        .map(|at| station(at, servers(at) as f64 * (0.8 + 0.01 * at as f64), servers(at)))
        .collect()
}

#[divan::bench(args = [250, 500, 1000, 2000], sample_count = 10)]
fn open_ring(stations: usize) -> Result<f64> {
    open(black_box(stations), 0.0)?.solve()?.mean_response()
}

#[divan::bench(args = [250, 500, 1000, 2000], sample_count = 10)]
fn open_tangle(stations: usize) -> Result<f64> {
    open(black_box(stations), 0.3)?.solve()?.mean_response()
}

#[divan::bench(args = [1000, 10_000, 100_000], sample_count = 10)]
fn closed_20_stations(jobs: u64) -> Result<f64> {
    Network::closed(black_box(jobs), 0.5 * jobs as f64, &tiers()?)?.solve()?.mean_response()
}

/// Two classes are solved exactly, and more by the approximation.
#[divan::bench(args = [2, 10, 50], sample_count = 5)]
fn closed_classes_of_100_jobs(count: usize) -> Result<f64> {
    let classes =
        (0..black_box(count)).map(|at| Class::new(&format!("c{at}"), 100, 10.0 * at as f64));
    Network::closed_classes(&classes.collect::<Result<Vec<_>>>()?, &tiers()?)?
        .solve()?
        .mean_response()
}

#[divan::bench(sample_count = 5)]
fn size_open_1000_stations() -> Result<f64> {
    Ok(open(black_box(1000), 0.0)?.servers_for(&[Target::mean_response(0.010_05)?])?.cost())
}
