//! Networks of queues.

#[path = "../common/mod.rs"]
mod common;

mod accuracy;
mod closed;
#[cfg(feature = "cli")]
mod command;
#[cfg(feature = "io")]
mod file;
mod mixed;
mod open;
mod simulation;
mod sizing;

use lindley::Dist;
use lindley::network::Station;

fn exponential(mean: f64) -> Dist {
    Dist::exponential(mean).unwrap()
}

/// Station `s{index}` with exponential service; 0 servers stand for infinite ones.
fn station(index: usize, mean: f64, servers: u64) -> Station {
    with_law(index, exponential(mean), servers)
}

fn with_law(index: usize, service: Dist, servers: u64) -> Station {
    let name = format!("s{index}");
    match servers {
        0 => Station::infinite_servers(&name, service),
        _ => Station::new(&name, service, servers),
    }
    .unwrap()
}

/// Stations from visits, mean service and servers.
fn visited(rows: &[(f64, f64, u64)]) -> Vec<Station> {
    let one =
        |(at, &(visits, mean, servers))| station(at, mean, servers).with_visits(visits).unwrap();
    rows.iter().enumerate().map(one).collect()
}

/// A dataflow whose last stage sends the share `back` round again.
fn looped(back: f64) -> Vec<Station> {
    vec![
        station(0, 0.05, 1).with_arrival_rate(4.0).unwrap().with_route("s1", 1.0).unwrap(),
        station(1, 0.2, 4).with_route("s2", 1.0).unwrap(),
        station(2, 0.03, 1).with_route("s1", back).unwrap(),
    ]
}
