//! Checks the tolerances in `docs/general-service.md` on random pools, and lists each pool with a
//! figure outside them. It takes a few minutes.
//!
//! ```sh
//! cargo run --release --features parallel --example approximation_survey
//! ```

use lindley::simulate::{self, Options, Verdict};
use lindley::{Dist, Error, Figure, MethodKind, Queue, Result, Workload};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus as Stream;

const POOLS: u64 = 800;
const GAPS: [&str; 8] = [
    "det:mean=1",
    "gamma:mean=1,scv=0.4",
    "uniform:min=0,max=2",
    "gamma:mean=1,scv=2.5",
    "lognormal:mean=1,scv=1.5",
    "weibull:mean=1,shape=0.7",
    "pareto:mean=1,shape=2.7",
    "hyperexp:mean=1,scv=5",
];
const SERVICES: [&str; 12] = [
    "det:mean=1",
    "uniform:min=0.5,max=1.5",
    "lognormal:mean=1,scv=0.5",
    "lognormal:mean=1,scv=2",
    "lognormal:mean=1,scv=6",
    "gamma:mean=1,scv=0.3",
    "gamma:mean=1,scv=2",
    "weibull:mean=1,shape=0.6",
    "pareto:mean=1,shape=3",
    "discrete:weights=0.9/0.1,values=1/8",
    "discrete:weights=0.4/0.4/0.2,values=1/2/4",
    "percentiles:p50=10,p95=40,p99=90",
];

fn main() -> Result<()> {
    // By arrivals and room: approximate answers, those with a warning, and the rest that disagree.
    let mut counts = [[0_u64; 3]; 4];
    for seed in 0..POOLS {
        let kind = (seed % 4) as usize;
        let pool = random_pool(kind, &mut Stream::seed_from_u64(seed))?;
        let steady = match pool.solve() {
            Ok(steady) if steady.method().kind() != MethodKind::Exact => steady,
            Ok(_) | Err(Error::NoFormula { .. }) => continue,
            Err(error) => return Err(error),
        };
        counts[kind][0] += 1;
        if !steady.warnings().is_empty() {
            counts[kind][1] += 1;
            continue;
        }
        let quantiles = [0.5, 0.9, 0.99, 0.999].map(Figure::WaitQuantile);
        let jobs = if kind < 2 { 12_000_000 } else { 3_000_000 };
        let options = Options::seeded(seed).with_jobs(jobs)?.with_figures(&quantiles)?;
        let report = simulate::cross_check(&pool, &options)?;
        counts[kind][2] += u64::from(report.verdict() == Verdict::Disagrees);
        for row in report.comparisons().iter().filter(|row| row.verdict() == Verdict::Disagrees) {
            let (formula, estimate) = (row.formula().unwrap_or(0.0), row.estimate().value());
            println!("{seed}: {pool}: {} is {formula:.3e}, not {estimate:.3e}", row.name());
        }
    }
    println!(
        "| Arrivals | Room | Approximate answers | With a warning | Outside the tolerance without one |"
    );
    println!("|---|---|--:|--:|--:|");
    for (kind, [answers, warned, outside]) in counts.iter().enumerate() {
        let (arrivals, room) =
            (["Poisson", "Renewal"][kind % 2], ["Unlimited", "Finite"][kind / 2]);
        println!("| {arrivals} | {room} | {answers} | {warned} | {outside} |");
    }
    Ok(())
}

/// Up to 300 servers, with up to 3.5 standard deviations spare; a finite room may be overloaded.
fn random_pool(kind: usize, stream: &mut Stream) -> Result<Queue> {
    let mut law = |laws: &[&str]| laws[stream.random_range(..laws.len())].parse::<Dist>();
    let (gap, service) = (law(if kind % 2 == 1 { &GAPS } else { &["1"] })?, law(&SERVICES)?);
    let servers = (1.2 * 250_f64.powf(stream.random())).floor();
    let margin = stream.random_range(if kind < 2 { 0.2..3.5 } else { -2.0..2.5 });
    let half = 0.5 * margin * (0.5 + 0.5 * gap.scv()).sqrt();
    let rate = (half.hypot(servers.sqrt()) - half).powi(2) / service.mean();
    let mut load = Workload::renewal(gap, service)?.with_arrival_rate(rate)?;
    if kind >= 2 {
        load = load.with_waiting_room(400_f64.powf(stream.random()) as u64);
    }
    Queue::new(load, servers as u64)
}
