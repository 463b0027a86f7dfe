//! Chained tasks on a cluster: FCFS against EDF, and each with predictive admission control
//! against FCFS without it. Then whole jobs against a simple rule, and models from a single run.
//!
//! `cargo run --release --features mpc --example admission_control`

use std::ops::Range;

use lindley::Result;
use lindley::control::{Arx, JobLimit, OutputFit, Recording, utilization_bound};
use lindley::simulate::control::{
    Anova, Cluster, ClusterOutcome, FiveNumbers, JobType, Scheduling, TaskOutcome, Workflows,
};

const SIZES: [u64; 5] = [10, 36, 50, 90, 100];
const HOURS: u64 = 200;
/// The controllers were tuned on seeds 1 to 10 and 101 to 400.
const SEEDS: Range<u64> = 11..21;
const TRAINING_SEEDS: Range<u64> = 1001..1101;
const HELD_OUT_SEEDS: Range<u64> = 1101..1111;
const ONE_RUN_SEEDS: Range<u64> = 1201..1221;
const LAGS: usize = 10;
const OUTPUTS: [&str; 3] = ["utilisation", "Data work", "Design work"];
const EXPERIMENTS: [&str; 3] = [
    "open loop, FCFS against EDF",
    "open loop against closed loop, both FCFS",
    "open-loop FCFS against closed-loop EDF",
];

type Series = fn(&ClusterOutcome) -> &[f64];
const UTILIZATION: Series = ClusterOutcome::running_utilization;
const DATA_LATENESS: Series = |outcome| outcome.tasks(JobType::Data).lateness();
const DESIGN_LATENESS: Series = |outcome| outcome.tasks(JobType::Design).lateness();

/// One way of running one cluster, on each of the workloads.
struct Case {
    name: String,
    outcomes: Vec<ClusterOutcome>,
}

impl Case {
    fn run(name: String, run: impl Fn(&Workflows) -> Result<ClusterOutcome>) -> Result<Self> {
        let outcomes = SEEDS.map(|seed| run(&Workflows::sample(HOURS, seed)?));
        Ok(Self { name, outcomes: outcomes.collect::<Result<_>>()? })
    }

    fn summary(&self, series: Series) -> Result<FiveNumbers> {
        FiveNumbers::of(&self.outcomes.iter().flat_map(series).copied().collect::<Vec<_>>())
    }

    fn medians(&self, series: Series) -> Result<Vec<f64>> {
        self.outcomes.iter().map(|outcome| Ok(FiveNumbers::of(series(outcome))?.median())).collect()
    }

    fn mean(&self, figure: impl Fn(&ClusterOutcome) -> f64) -> f64 {
        self.outcomes.iter().map(figure).sum::<f64>() / self.outcomes.len() as f64
    }

    fn tasks(&self, job_type: JobType, count: fn(&TaskOutcome) -> u64) -> f64 {
        self.mean(|outcome| count(outcome.tasks(job_type)) as f64)
    }

    fn rejected_share(&self, job_type: JobType) -> f64 {
        self.tasks(job_type, TaskOutcome::rejected) / self.tasks(job_type, TaskOutcome::released)
    }

    fn worst_rejected_share(&self) -> f64 {
        self.rejected_share(JobType::Data).max(self.rejected_share(JobType::Design))
    }

    fn intact(&self, job_type: JobType) -> f64 {
        self.tasks(job_type, |tasks| tasks.intact_times().len() as u64)
    }
}

/// Identifies a model of the cluster, prints how it does on other runs, and returns it with its
/// lowest R².
fn identify(cluster: Cluster, name: &str) -> Result<(Arx, f64)> {
    let excite = |seeds: Range<u64>| -> Result<Vec<Recording>> {
        seeds.map(|seed| cluster.excite(HOURS, seed)).collect()
    };
    let model = Arx::identify(&excite(TRAINING_SEEDS)?, 2, 2)?;
    let fits = model.validate(&excite(HELD_OUT_SEEDS)?, LAGS)?;
    for (output, fit) in OUTPUTS.iter().zip(&fits) {
        let outside = |values: &[f64]| {
            let count = values.iter().filter(|value| value.abs() > fit.band()).count();
            format!("{count} of {}", values.len())
        };
        println!(
            "{name:16} {output:12} {:7.4} {:9.4} {:7.4} {:>11} {:>12}",
            fit.r_squared(),
            fit.naive_r_squared(),
            fit.rmse(),
            outside(fit.autocorrelations()),
            outside(&fit.input_correlations().concat()),
        );
    }
    Ok((model, fits.iter().map(OutputFit::r_squared).fold(1.0, f64::min)))
}

fn print_series(title: &str, series: Series, pairs: &[[&Case; 2]]) -> Result<()> {
    println!(
        "\n{title:23} {:>7} {:>7} {:>7} {:>7} {:>7} {:>10} {:>8}",
        "min", "q1", "median", "q3", "max", "F", "p"
    );
    for pair in pairs {
        let test = Anova::one_way(&[pair[0].medians(series)?, pair[1].medians(series)?])?;
        let verdict = format!(" {:10.1} {:8.1e}", test.f_statistic(), test.p_value());
        for (case, verdict) in pair.iter().zip(["", &verdict]) {
            let five = case.summary(series)?;
            let values = [
                five.min(),
                five.lower_quartile(),
                five.median(),
                five.upper_quartile(),
                five.max(),
            ];
            println!(
                "{:23}{}{verdict}",
                case.name,
                values.map(|value| format!(" {value:7.2}")).concat()
            );
        }
    }
    Ok(())
}

fn print_tasks(pairs: &[[&Case; 2]]) {
    let columns = "rejected unfinished finished";
    println!("\n{:23} {:>11} | {:28} | Design", "A run", "", "Data");
    println!("{:23} utilisation | {columns} | {columns}", "");
    for case in pairs.iter().flatten() {
        print!("{:23} {:11.3}", case.name, case.mean(ClusterOutcome::utilization));
        for job_type in [JobType::Data, JobType::Design] {
            print!(
                " | {:7.1}% {:10.0} {:8.0}",
                100.0 * case.rejected_share(job_type),
                case.tasks(job_type, TaskOutcome::unfinished),
                case.tasks(job_type, |tasks| tasks.lateness().len() as u64),
            );
        }
        println!();
    }
}

/// Prints the jobs that each way of admitting finishes intact. Returns the controller's over the
/// rule's: of all jobs, or of Design jobs if that is less.
fn compare_whole_jobs(cpus: u64, model: Arx, open: &Case, by_task: &Case) -> Result<f64> {
    let (cluster, limit) = (Cluster::new(cpus, Scheduling::Fcfs)?, JobLimit::new(cpus)?);
    let (patient, controller) = (limit.with_longest_deferral(4.0)?, cluster.job_controller(model)?);
    let rule = Case::run("rule".into(), |jobs| cluster.run_with(jobs, &mut { limit }))?;
    let deferring =
        Case::run("rule, deferral".into(), |jobs| cluster.run_with(jobs, &mut { patient }))?;
    let whole = Case::run("controller, jobs".into(), |jobs| cluster.run_closed(jobs, &controller))?;
    let others = [&rule, &deferring, &whole].map(|case| (case.name.as_str(), case));
    for (name, case) in
        [("no control", open), ("controller, tasks", by_task)].into_iter().chain(others)
    {
        let times = case.summary(|outcome| outcome.tasks(JobType::Design).intact_times());
        println!(
            "{cpus:3} CPUs, {name:18} {:6.1} {:6.1} {:11.3} {:>12}",
            case.intact(JobType::Data),
            case.intact(JobType::Design),
            case.mean(ClusterOutcome::utilization),
            times.map_or("-".into(), |five| format!("{:.1}", five.median())),
        );
    }
    let all = |case: &Case| case.intact(JobType::Data) + case.intact(JobType::Design);
    Ok((all(&whole) / all(&rule)).min(whole.intact(JobType::Design) / rule.intact(JobType::Design)))
}

/// Prints what each model from one run does with and without the guard, beside the test of it.
/// Returns the worst share of either type that is rejected with the guard.
fn try_single_runs(cpus: u64) -> Result<f64> {
    let (cluster, mut worst) = (Cluster::new(cpus, Scheduling::Fcfs)?, 0.0_f64);
    let held_out = [cluster.excite(HOURS, HELD_OUT_SEEDS.start)?];
    println!("\n{cpus} CPUs. Rejected of the worse type, utilisation and Design lateness:");
    println!(
        "{:>6} {:>16} {:>5} | {:19} | {:19} | whole jobs intact",
        "R²", "gate effects", "test", "without the guard", "with it"
    );
    for seed in ONE_RUN_SEEDS {
        let model = Arx::identify(&[cluster.excite(HOURS, seed)?], 2, 2)?;
        let r_squared =
            model.validate(&held_out, 0)?.iter().map(OutputFit::r_squared).fold(1.0, f64::min);
        let (guarded, by_job) =
            (Cluster::controller(model.clone())?, cluster.job_controller(model)?);
        let effects = guarded.gate_effects(0)?;
        let verdict = if effects.iter().all(|&effect| effect <= 0.0) { "good" } else { "bad" };
        print!("{r_squared:6.3} {:8.3}{:8.3} {verdict:>5}", effects[0], effects[1]);
        let run =
            |controller| Case::run(String::new(), |jobs| cluster.run_closed(jobs, controller));
        let unguarded = guarded.clone().with_guard(0, 0.0)?;
        let cases = [run(&unguarded)?, run(&guarded)?];
        for case in &cases {
            let lateness = case
                .summary(DESIGN_LATENESS)
                .map_or("-".into(), |it| format!("{:.2}", it.median()));
            let (rejected, used) =
                (case.worst_rejected_share(), case.mean(ClusterOutcome::utilization));
            print!(" | {:5.1}% {used:6.3} {lateness:>5}", 100.0 * rejected);
        }
        let whole = run(&by_job)?;
        println!(
            " | {:5.1} Data {:5.1} Design",
            whole.intact(JobType::Data),
            whole.intact(JobType::Design)
        );
        worst = worst.max(cases[1].worst_rejected_share());
    }
    Ok(worst)
}

fn main() -> Result<()> {
    let load = utilization_bound(&[(10.0 * 9.25, 4.0), (10.0 * 5.0, 0.8)])?;
    println!("Simulated: {HOURS} hours, {} seeds. The jobs need {load:.1} CPUs.", SEEDS.count());
    println!("Summaries pool the seeds; each ANOVA is of the seeds' medians.");
    println!("\n== Models on held-out runs, with the correlations outside the 95% band ==\n");
    println!(
        "{:29} {:>7} {:>9} {:>7} {:>11} {:>12}",
        "", "R²", "naive R²", "RMSE", "with itself", "with inputs"
    );
    let mut r_squared = 1.0_f64;
    // For each size: open FCFS, open EDF, closed FCFS, closed EDF.
    let (mut cases, mut fcfs_models) = (Vec::new(), Vec::new());
    for cpus in SIZES {
        let (mut open, mut closed) = (Vec::new(), Vec::new());
        for (scheduling, label) in [(Scheduling::Fcfs, "FCFS"), (Scheduling::Edf, "EDF")] {
            let (cluster, name) =
                (Cluster::new(cpus, scheduling)?, format!("{cpus:3} CPUs, {label}"));
            let (model, lowest) = identify(cluster, &name)?;
            fcfs_models.extend((scheduling == Scheduling::Fcfs).then(|| model.clone()));
            let controller = Cluster::controller(model)?;
            r_squared = r_squared.min(lowest);
            open.push(Case::run(format!("{name}, open"), |jobs| cluster.run_open(jobs))?);
            closed.push(Case::run(format!("{name}, closed"), |jobs| {
                cluster.run_closed(jobs, &controller)
            })?);
        }
        open.append(&mut closed);
        cases.push(open);
    }

    for (number, title) in (1..).zip(EXPERIMENTS) {
        println!("\n== Experiment {number}: {title} ==");
        let pairs: Vec<[&Case; 2]> = cases.iter().map(|size| [&size[0], &size[number]]).collect();
        print_series("Utilisation so far", UTILIZATION, &pairs)?;
        print_series("Data lateness", DATA_LATENESS, &pairs)?;
        print_series("Design lateness", DESIGN_LATENESS, &pairs)?;
        print_tasks(&pairs);
    }

    // The worst of both closed loops, each against both open loops.
    let (mut cut, mut loss, mut rejected) = (1.0_f64, 0.0_f64, 0.0_f64);
    for (cpus, size) in SIZES.into_iter().zip(&cases) {
        for (open, closed) in [(0, 2), (0, 3), (1, 2), (1, 3)].map(|(a, b)| (&size[a], &size[b])) {
            if cpus <= 50 {
                let median = |case: &Case| case.summary(DESIGN_LATENESS).map(|five| five.median());
                cut = cut.min(1.0 - median(closed)? / median(open)?);
            }
            if cpus >= 36 {
                let median = |case: &Case| case.summary(UTILIZATION).map(|five| five.median());
                let overall = |case: &Case| case.mean(ClusterOutcome::utilization);
                loss =
                    loss.max(median(open)? - median(closed)?).max(overall(open) - overall(closed));
            }
            if cpus == 100 {
                rejected = rejected.max(closed.worst_rejected_share());
            }
        }
    }

    println!("\n== Jobs finished intact, under FCFS ==\n");
    println!("The rule admits a whole job while fewer jobs than CPUs are present.");
    println!("{:28} {:>6} {:>6} utilisation Design hours", "", "Data", "Design");
    let mut intact_ratio = f64::INFINITY;
    for ((cpus, size), model) in SIZES.into_iter().zip(&cases).zip(fcfs_models) {
        intact_ratio = intact_ratio.min(compare_whole_jobs(cpus, model, &size[0], &size[2])?);
    }
    println!("\n== Models from one run each ==");
    try_single_runs(36)?;
    let after_one_run = try_single_runs(100)?;
    println!(
        "\nr_squared={r_squared:.3} lateness_cut={cut:.3} utilization_loss={loss:.4} \
         rejected_at_100={rejected:.4} intact_ratio={intact_ratio:.3} rejected_after_one_run={after_one_run:.4}"
    );
    Ok(())
}
