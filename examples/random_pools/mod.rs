//! Random pools that mix every feature, and how a formula's figure stands to a simulation's.

use lindley::simulate::{self, Estimate, Options};
use lindley::{Arrivals, Dist, Figure, GroupSize, Queue, Result, Workload};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus as Stream;

const GAPS: [&str; 9] = [
    "det:mean=1",
    "erlang:mean=1,phases=2",
    "gamma:mean=1,scv=0.4",
    "uniform:min=0,max=2",
    "gamma:mean=1,scv=2.5",
    "lognormal:mean=1,scv=1.5",
    "weibull:mean=1,shape=0.7",
    "pareto:mean=1,shape=2.7",
    "hyperexp:mean=1,scv=5",
];
const SERVICES: [&str; 15] = [
    "1",
    "erlang:mean=1,phases=3",
    "hyperexp:mean=1,scv=4",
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
const PATIENCE: [&str; 6] = [
    "1",
    "1",
    "det:mean=1",
    "uniform:min=0,max=2",
    "lognormal:mean=1,scv=1",
    "weibull:mean=1,shape=0.6",
];
const BALKING: [&[f64]; 3] = [&[1.0, 0.8, 0.5, 0.0], &[0.9, 0.7], &[1.0, 1.0, 1.0, 0.5]];

/// The sources of jobs, which the seeds take in turn.
pub const SOURCES: [&str; 4] = ["Poisson", "Renewal", "Markov-modulated", "Finite source"];

/// 2 to 200 servers, with up to 2.2 standard deviations spare. A pool that sheds load may have too
/// few. Three in ten have a room, as many have patience, and fewer have balking or groups.
pub fn random_pool(seed: u64) -> Result<Queue> {
    let stream = &mut Stream::seed_from_u64(seed);
    let (service, gap, patience) =
        (law(&SERVICES, stream)?, law(&GAPS, stream)?, law(&PATIENCE, stream)?);
    let servers = (2.0 * 100.4_f64.powf(stream.random())).floor();
    let [has_room, has_patience, balks, has_groups] =
        [0.3, 0.3, 0.12, 0.2].map(|p| stream.random_bool(p));
    let source = seed as usize % SOURCES.len();
    let (group_size, group_scv) = match (has_groups && source != 3, stream.random_range(2..=8)) {
        (false, _) => (GroupSize::default(), 0.0),
        (true, size) if size % 2 == 0 => (GroupSize::fixed(size)?, 0.0),
        (true, size) => (GroupSize::geometric(0.6 * size as f64)?, 1.0 - 1.0 / (0.6 * size as f64)),
    };
    let dispersion = group_size.mean() * (group_scv + if source == 1 { gap.scv() } else { 1.0 });
    let sheds = has_room || has_patience || source == 3;
    let margin = stream.random_range(if sheds { -1.5..2.0 } else { 0.3..2.2 });
    let half = 0.5 * margin * (0.5 + 0.5 * dispersion).sqrt();
    let load = (half.hypot(servers.sqrt()) - half).powi(2);
    let open = |arrivals: Arrivals, load: f64| {
        Workload::new(arrivals.with_group_size(group_size)?.with_rate(load)?, service.clone())
    };
    let mut workload = match source {
        0 => open(Arrivals::poisson(1.0)?, load)?,
        1 => open(Arrivals::renewal(gap)?, load)?,
        2 => {
            let (height, share) = (stream.random_range(1.3..3.8), stream.random_range(0.1..0.4));
            let cycle = 20_f64.powf(stream.random());
            open(
                Arrivals::mmpp(&[1.0, height], &[cycle * (1.0 - share), cycle * share])?,
                0.9 * load,
            )?
        }
        _ => {
            let users = (servers * stream.random_range(1.5..9.5)).floor() + 2.0;
            Workload::finite_source(users as u64, (users / load - 1.0).max(0.2), service)?
        }
    };
    if has_room {
        workload = workload.with_waiting_room(60_f64.powf(stream.random()) as u64);
    }
    if has_patience {
        workload = workload.with_patience(patience.scaled(0.2 * 25_f64.powf(stream.random()))?);
    }
    if balks {
        workload = workload.with_balking(BALKING[stream.random_range(..BALKING.len())])?;
    }
    Queue::new(workload, servers as u64)
}

/// One of the laws, with a mean of 1.
fn law(laws: &[&str], stream: &mut Stream) -> Result<Dist> {
    let law: Dist = laws[stream.random_range(..laws.len())].parse()?;
    law.scaled(1.0 / law.mean())
}

/// Estimates of the mean wait and of its p99.
pub fn simulated(pool: &Queue, seed: u64, jobs: u64) -> Result<[Option<Estimate>; 2]> {
    let figures = [Figure::MeanWait, Figure::WaitQuantile(0.99)];
    let options = Options::seeded(seed).with_jobs(jobs)?.with_figures(&figures)?;
    let estimates = simulate::estimate(pool, &options)?;
    Ok(figures.map(|figure| estimates.get(figure).ok().cloned()))
}

/// The relative distance from `value` to the estimate's 99.9% interval: 0 inside it.
pub fn certain_error(value: f64, estimate: &Estimate) -> Result<f64> {
    let (low, high) = estimate.interval_at(0.999)?;
    let nearest = value.clamp(low, high);
    Ok(if nearest == value { 0.0 } else { (value / nearest - 1.0).abs() })
}
