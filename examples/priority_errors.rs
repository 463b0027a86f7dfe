//! Measures the approximations for priority classes against simulation, and prints the table of
//! errors in docs/priorities.md. With `-v` it prints each model too.

use lindley::priority::{Batch, Preemption, PriorityQueue, PriorityWorkload};
use lindley::simulate::{self, Options, priority};
use lindley::{Dist, Figure, MethodKind, Result};

/// Each class's share of the load, and its law.
const MIXES: [&[(f64, &str)]; 8] = [
    &[(0.5, "1"), (0.5, "8")],
    &[(0.5, "8"), (0.5, "1")],
    &[(0.3, "1"), (0.3, "3"), (0.4, "9")],
    &[(0.5, "det:mean=1"), (0.5, "det:mean=2")],
    &[(0.3, "lognormal:mean=1,scv=2"), (0.7, "lognormal:mean=1,scv=2")],
    &[(0.3, "erlang:mean=1,phases=4"), (0.7, "hyperexp:mean=4,scv=4")],
    &[(0.6, "gamma:mean=3,scv=4"), (0.4, "uniform:min=0,max=2")],
    &[(0.2, "lognormal:mean=1,scv=0.5"), (0.4, "2"), (0.4, "weibull:mean=4,shape=0.7")],
];

fn main() -> Result<()> {
    let is_verbose = std::env::args().any(|argument| argument == "-v");
    let options = Options::seeded(1).with_precision(0.025)?.with_job_budget(3_000_000)?;
    println!(
        "| Room | Preemption | Classes | Response within 5% | Median | Worst | Worst wait | Worst blocking |"
    );
    println!("|---|---|---|---|---|---|---|---|");
    let unlimited = [(2, 0.8, None), (4, 0.85, None), (16, 0.85, None), (40, 0.9, None)];
    let finite = [(4, 0.9, Some(4)), (4, 1.2, Some(16)), (16, 0.95, Some(16))];
    for (room, pools) in [("unlimited", &unlimited[..]), ("finite", &finite)] {
        for preemption in [Preemption::Never, Preemption::Resume] {
            let mut errors = Vec::new();
            for (mix, (servers, utilization, places)) in
                MIXES.iter().flat_map(|mix| pools.iter().map(move |&pool| (mix, pool)))
            {
                let classes = mix.iter().map(|(share, law)| {
                    let law: Dist = law.parse()?;
                    Ok((share * utilization * servers as f64 / law.mean(), law))
                });
                let load =
                    PriorityWorkload::new(&classes.collect::<Result<Vec<_>>>()?, preemption)?;
                let pool = PriorityQueue::new(
                    places.into_iter().fold(load, PriorityWorkload::with_waiting_room),
                    servers,
                )?;
                let found = class_errors(&pool, &options)?;
                if is_verbose && !found.is_empty() {
                    println!("{pool} at {utilization}, {mix:?}: {found:+.3?}");
                }
                errors.extend(found);
            }
            let sorted = |figure: usize| {
                let mut sizes: Vec<f64> =
                    errors.iter().map(|error| 100.0 * error[figure].abs()).collect();
                sizes.sort_by(f64::total_cmp);
                sizes
            };
            let (count, responses) = (errors.len(), sorted(0));
            let (within, median) =
                (responses.partition_point(|&error| error <= 5.0), responses[count / 2]);
            let [response, wait, blocking] = [0, 1, 2].map(|figure| sorted(figure)[count - 1]);
            println!(
                "| {room} | {preemption:?} | {count} | {within} | {median:.1}% | {response:.1}% | {wait:.0}% | {blocking:.0}% |"
            );
        }
    }
    batch_errors()
}

/// The relative errors of response, wait and blocking of each class that is not exact. A figure
/// that the run does not know to ±5% counts as right.
fn class_errors(pool: &PriorityQueue, options: &Options) -> Result<Vec<[f64; 3]>> {
    let state = pool.solve()?;
    let classes = state.stable_classes().iter().enumerate();
    let inexact: Vec<_> = classes
        .filter(|(_, class)| class.method_of(Figure::MeanWait).kind() != MethodKind::Exact)
        .collect();
    if inexact.is_empty() {
        return Ok(Vec::new());
    }
    let estimates = simulate::estimate(pool, options)?;
    let errors = inexact.into_iter().map(|(index, class)| {
        let error = |figure: Figure| {
            let estimate = estimates.get(format!("classes.{index}.{figure}"))?;
            let is_known =
                figure == Figure::MeanResponse || estimate.interval().1 < 1.05 * estimate.value();
            Ok(if is_known { class.figure(figure)? / estimate.value() - 1.0 } else { 0.0 })
        };
        Ok([
            error(Figure::MeanResponse)?,
            error(Figure::MeanWait)?,
            error(Figure::BlockingProbability)?,
        ])
    });
    errors.collect()
}

/// At the deadline that the formula meets 95 times in 100, the share of runs that do.
fn batch_errors() -> Result<()> {
    println!("\n| Law | Tasks | Machines | Simulated share in time, for 95% |\n|---|---|---|---|");
    for law in [
        "uniform:min=0,max=2",
        "erlang:mean=1,phases=10",
        "lognormal:mean=1,scv=2",
        "gamma:mean=1,scv=4",
        "pareto:mean=1,shape=2.5",
    ] {
        for (tasks, servers) in [(100, 4), (1000, 40)] {
            let batch = |deadline: f64| Batch::new(tasks, law.parse()?, deadline);
            let (mut early, mut late) = (1.0, 1000.0);
            for _ in 0..24 {
                let middle = 0.5 * (early + late);
                *(if batch(middle)?.finish_probability(servers)? < 0.95 {
                    &mut early
                } else {
                    &mut late
                }) = middle;
            }
            let estimates = priority::estimate_batch(
                &batch(late)?,
                servers,
                &Options::seeded(1).with_jobs(5000 * tasks)?,
            )?;
            println!(
                "| `{law}` | {tasks} | {servers} | {:.1}% |",
                100.0 * estimates.get("finish_probability")?.value()
            );
        }
    }
    Ok(())
}
