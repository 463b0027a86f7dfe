//! Prints the table of measured errors in `docs/general-service.md`. It takes a few minutes.
//!
//! ```sh
//! cargo run --release --features parallel --example approximation_error
//! ```

use lindley::queue::Solver;
use lindley::simulate::{self, Options};
use lindley::{Dist, Figure, Queue, Result, Workload};

const FIGURES: [Figure; 3] =
    [Figure::MeanWait, Figure::WaitQuantile(0.99), Figure::BlockingProbability];
const POISSON: &str = "1";

/// Servers and their load.
const POOLS: [(u64, f64); 4] = [(4, 0.6), (16, 0.85), (64, 0.9), (1000, 0.96)];
const SERVICES: [&str; 10] = [
    "lognormal:mean=1,scv=0.25",
    "lognormal:mean=1,scv=4",
    "lognormal:mean=1,scv=9",
    "gamma:mean=1,scv=4",
    "weibull:mean=1,shape=0.5",
    "pareto:mean=1,shape=3",
    "uniform:min=0,max=2",
    "erlang:mean=1,phases=20",
    "discrete:weights=0.95/0.05,values=1/19",
    "percentiles:p50=8,p95=32,p99=85",
];

/// Gaps, service, servers, load and places to wait in.
const OTHERS: [(&str, &str, u64, f64, Option<u64>); 16] = [
    (POISSON, "hyperexp:mean=1,scv=4", 400, 0.93, None),
    (POISSON, "erlang:mean=1,phases=3", 64, 0.9, None),
    ("lognormal:mean=1,scv=2", "lognormal:mean=1,scv=4", 1, 0.5, None),
    ("lognormal:mean=1,scv=2", "lognormal:mean=1,scv=4", 16, 0.85, None),
    ("gamma:mean=1,scv=4", "uniform:min=0,max=2", 100, 0.92, None),
    ("det:mean=1", "lognormal:mean=1,scv=4", 4, 0.7, None),
    ("det:mean=1", "lognormal:mean=1,scv=0.25", 1, 0.85, None),
    ("uniform:min=0,max=2", "det:mean=1", 100, 0.92, None),
    (POISSON, "lognormal:mean=1,scv=4", 4, 0.8, Some(10)),
    (POISSON, "lognormal:mean=1,scv=4", 16, 1.1, Some(20)),
    (POISSON, "lognormal:mean=1,scv=4", 32, 0.9, Some(30)),
    (POISSON, "lognormal:mean=1,scv=4", 200, 0.95, Some(40)),
    (POISSON, "det:mean=1", 4, 0.9, Some(3)),
    (POISSON, "det:mean=1", 32, 1.0, Some(10)),
    (POISSON, "det:mean=1", 200, 0.95, Some(20)),
    (POISSON, "uniform:min=0,max=2", 200, 1.05, Some(50)),
];

fn main() -> Result<()> {
    println!("| Gaps | Service | Servers | Load | Places | Noise | Default | Fast | Two moments |");
    println!("|---|---|--:|--:|--:|--:|--:|--:|--:|");
    let fits = SERVICES
        .into_iter()
        .flat_map(|law| POOLS.map(|(servers, busy)| (POISSON, law, servers, busy, None)));
    for (gap, service, servers, busy, places) in fits.chain(OTHERS) {
        let law: Dist = service.parse()?;
        let rate = busy * servers as f64 / law.mean();
        let mut load = Workload::renewal(gap.parse()?, law)?.with_arrival_rate(rate)?;
        if let Some(places) = places {
            load = load.with_waiting_room(places);
        }
        let figures = &FIGURES[..if places.is_some() { 3 } else { 2 }];
        let places = places.map(|places| places.to_string()).unwrap_or_default();
        let cells = errors(&load, servers, figures)?.join(" | ");
        println!(
            "| {} | {} | {servers} | {busy} | {places} | {cells} |",
            short(gap),
            short(service)
        );
    }
    Ok(())
}

/// The half-width of the simulation's 95% intervals, then each solver's errors, in per cent.
fn errors(load: &Workload, servers: u64, figures: &[Figure]) -> Result<Vec<String>> {
    let jobs = if servers > 16 { 120_000_000 } else { 40_000_000 };
    let options = Options::seeded(1).with_jobs(jobs)?.with_figures(figures)?;
    let estimates = simulate::estimate(&Queue::new(load.clone(), servers)?, &options)?;
    let cell = |text: &dyn Fn(Figure) -> Result<String>| -> Result<String> {
        Ok(figures.iter().map(|&figure| text(figure)).collect::<Result<Vec<_>>>()?.join(" / "))
    };
    let mut cells = vec![cell(&|figure| {
        let (low, high) = estimates.get(figure)?.interval();
        let half_width = 100.0 * (high - low) / (high + low);
        Ok(if high.is_finite() { format!("{half_width:.1}") } else { "?".to_owned() })
    })?];
    for solver in [Solver::Accurate, Solver::Fast, Solver::TwoMoment] {
        let steady = Queue::new(load.clone().with_solver(solver), servers)?.solve()?;
        cells.push(cell(&|figure| {
            let error = steady.figure(figure)? / estimates.get(figure)?.value() - 1.0;
            Ok(format!("{:+.1}", 100.0 * error))
        })?);
    }
    Ok(cells)
}

fn short(law: &str) -> String {
    if law == POISSON {
        "Poisson".to_owned()
    } else {
        law.replace(":mean=1", "").replace([':', ','], " ")
    }
}
