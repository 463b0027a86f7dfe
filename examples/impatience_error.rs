//! Measures the approximation for general service with patience against simulation: in the range
//! where it gives no warning, and past each edge of that range.

use lindley::simulate::{self, Options};
use lindley::{Figure, Queue, Result, Workload};

const FIGURES: [Figure; 6] = [
    Figure::WaitProbability,
    Figure::AbandonProbability,
    Figure::MeanWait,
    Figure::ServedMeanWait,
    Figure::WaitQuantile(0.95),
    Figure::BlockingProbability,
];
const HEADINGS: [&str; 6] =
    ["waiting", "abandonment", "mean wait", "served wait", "p95 wait", "blocking"];
/// Each share is compared only where it is at least this, and can be measured.
const LEAST_SHARE: f64 = 0.005;
const SERVICES: [&str; 8] = [
    "det:mean=1",
    "erlang:mean=1,phases=2",
    "lognormal:mean=1,scv=0.25",
    "lognormal:mean=1,scv=1",
    "lognormal:mean=1,scv=2",
    "lognormal:mean=1,scv=4",
    "hyperexp:mean=1,scv=2",
    "hyperexp:mean=1,scv=4",
];

/// Every combination of these. Loads and rooms are in units of √servers.
#[derive(Clone, Copy)]
struct Grid<'a> {
    services: &'a [&'a str],
    servers: &'a [u32],
    excess_loads: &'a [f64],
    patiences: &'a [&'a str],
    room: Option<f64>,
}

const RANGE: Grid = Grid {
    services: &["det:mean=1", "lognormal:mean=1,scv=4"],
    servers: &[2, 10, 100],
    excess_loads: &[-0.6, 0.0, 0.8],
    patiences: &["0.3", "1", "4"],
    room: None,
};

const BEYOND: [(&str, Grid); 13] = [
    (
        "Erlang patience",
        Grid { patiences: &["erlang:mean=0.3,phases=3", "erlang:mean=4,phases=3"], ..RANGE },
    ),
    ("uniform patience", Grid { patiences: &["uniform:min=1,max=2"], ..RANGE }),
    ("constant patience", Grid { patiences: &["det:mean=0.5", "det:mean=2"], ..RANGE }),
    ("patience of 0.1", Grid { patiences: &["0.1"], ..RANGE }),
    ("patience of 20", Grid { patiences: &["20"], ..RANGE }),
    ("Pareto service", Grid { services: &["pareto:mean=1,shape=2.2"], ..RANGE }),
    ("lognormal service, scv 16", Grid { services: &["lognormal:mean=1,scv=16"], ..RANGE }),
    ("1 server", Grid { servers: &[1], ..RANGE }),
    ("1,000 servers", Grid { servers: &[1000], patiences: &["1"], ..RANGE }),
    ("load of k - 1.2√k", Grid { excess_loads: &[-1.2], ..RANGE }),
    ("load of k + 3√k", Grid { excess_loads: &[3.0], ..RANGE }),
    ("room of √k", Grid { room: Some(1.0), ..RANGE }),
    ("room of 3√k", Grid { room: Some(3.0), ..RANGE }),
];

impl Grid<'_> {
    fn queues(&self) -> Result<Vec<(Queue, u64)>> {
        let mut queues = Vec::new();
        for service in self.services {
            for &servers in self.servers {
                let root = f64::from(servers).sqrt();
                for excess in self.excess_loads {
                    let mut load =
                        Workload::poisson(f64::from(servers) + excess * root, service.parse()?)?;
                    if let Some(room) = self.room {
                        load = load.with_waiting_room((room * root).ceil() as u64);
                    }
                    for patience in self.patiences {
                        let load = load.clone().with_patience(patience.parse()?);
                        queues.push((Queue::new(load, servers.into())?, servers.into()));
                    }
                }
            }
        }
        Ok(queues)
    }
}

fn print_row(name: &str, grid: Grid) -> Result<()> {
    let mut errors = [const { Vec::new() }; FIGURES.len()];
    for (queue, servers) in grid.queues()? {
        let steady = queue.solve()?;
        if steady.abandon_probability()? < LEAST_SHARE {
            continue;
        }
        // Many servers take many jobs to forget that they started empty.
        let jobs = (30_000 * servers).max(1_500_000);
        let options = Options::seeded(1).with_jobs(jobs)?.with_figures(&FIGURES)?;
        let estimates = simulate::estimate(&queue, &options)?;
        let waits = estimates.get(Figure::WaitProbability)?.value();
        for (&figure, errors) in FIGURES.iter().zip(&mut errors) {
            let truth = estimates.get(figure)?.value();
            let is_clear = match figure {
                Figure::WaitQuantile(_) => waits > 0.15,
                Figure::BlockingProbability => truth >= LEAST_SHARE,
                _ => true,
            };
            if is_clear {
                errors.push(100.0 * (steady.figure(figure)? / truth - 1.0).abs());
            }
        }
    }
    print!("{name:27}");
    for errors in &mut errors {
        errors.sort_by(f64::total_cmp);
        let cell =
            errors.last().map(|worst| format!("{:.1}%, {worst:.0}%", errors[errors.len() / 2]));
        print!("{:>14}", cell.unwrap_or_default());
    }
    println!();
    Ok(())
}

fn main() -> Result<()> {
    println!(
        "{:27}{}",
        "Median and worst error",
        HEADINGS.map(|name| format!("{name:>14}")).concat()
    );
    for service in SERVICES {
        print_row(service, Grid { services: &[service], ..RANGE })?;
    }
    println!("\nWith a warning:");
    BEYOND.into_iter().try_for_each(|(name, grid)| print_row(name, grid))
}
