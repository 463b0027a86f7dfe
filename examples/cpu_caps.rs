//! Dataflow applications on 12 cores under five ways of setting CPU caps, and how much the
//! controller suffers from wrong forecasts, wrongly declared work and a flood.
//!
//! `cargo run --release --example cpu_caps`

use std::ops::RangeInclusive;

use lindley::Result;
use lindley::control::{CapController, Measurement, sensitivity};
use lindley::simulate::control::{Anova, CapPolicy, ClassOutcome, Dataflow, FiveNumbers};

const SIZES: [u64; 3] = [50, 100, 150];
/// The controller was tuned on seeds 1 to 10.
const SEEDS: RangeInclusive<u64> = 11..=20;
const SECONDS: u64 = 600;
const CLASSES: [&str; 3] = ["low", "mid", "top"];
const POLICIES: [&str; 5] = [
    "equal shares",
    "equal among busy",
    "class weights 1:3:9",
    "controller, hard caps",
    "controller, weights",
];
const BASELINE: usize = 1;
const FIXED_WEIGHTS: usize = 2;
const HARD_CAPS: usize = 3;
const WEIGHTS: usize = 4;
const LOW: usize = 0;
const TOP: usize = 2;
/// The records a second that one top-class application sends on top of its own, for 60 s. Its 4
/// cores cannot serve the first flood, and among 100 applications can just serve the second.
const FLOODS: [f64; 2] = [2000.0, 450.0];
/// What the declared work and the forecasts are multiplied by.
#[rustfmt::skip]
const MISLED: [(Mode, f64, f64); 21] = [
    (Mode::Caps, 1.0, 0.1), (Mode::Caps, 1.0, 0.5), (Mode::Caps, 1.0, 0.9),
    (Mode::Caps, 1.0, 1.1), (Mode::Caps, 1.0, 1.5), (Mode::Caps, 1.0, 1.9),
    (Mode::Caps, 0.5, 1.0), (Mode::Caps, 1.3, 1.0), (Mode::Caps, 2.0, 1.0),
    (Mode::Caps, 0.5, 0.5), (Mode::Caps, 0.5, 1.9), (Mode::Caps, 2.0, 0.5), (Mode::Caps, 2.0, 1.9),
    (Mode::Weights, 0.5, 0.5), (Mode::Weights, 0.5, 1.9), (Mode::Weights, 2.0, 0.5), (Mode::Weights, 2.0, 1.9),
    (Mode::Blind, 1.0, 1.0), (Mode::Blind, 1.3, 1.0), (Mode::Blind, 2.0, 1.0), (Mode::Blind, 1.0, 0.5),
];

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Caps,
    Weights,
    /// Hard caps, on a platform that does not report the CPU time used.
    Blind,
}

/// One class under one policy: a figure for each seed.
#[derive(Default)]
struct Figures {
    latencies: Vec<f64>,
    violations: Vec<f64>,
    /// The share late over the share allowed.
    allowances_used: Vec<f64>,
    summaries: Vec<FiveNumbers>,
}

impl Figures {
    fn add(&mut self, outcome: &ClassOutcome) {
        self.latencies.push(outcome.mean_latency());
        self.violations.push(outcome.violation_share());
        self.allowances_used.push(outcome.violation_share() / (1.0 - outcome.class().compliance()));
    }

    fn latency(&self) -> f64 {
        mean(&self.latencies)
    }

    fn violation_share(&self) -> f64 {
        mean(&self.violations)
    }
}

#[derive(Default)]
struct Experiment {
    by_policy: [[Figures; 3]; POLICIES.len()],
    misled: [[Figures; 3]; MISLED.len()],
    /// For each flood, the policies from the fixed weights on.
    flooded: [[[Figures; 3]; 3]; FLOODS.len()],
}

impl Experiment {
    fn run(applications: u64) -> Result<Self> {
        let mut experiment = Self::default();
        for seed in SEEDS {
            let workload = Dataflow::sample(applications, SECONDS, seed)?;
            let controller = workload.controller()?;
            let policies = [
                CapPolicy::EqualShares,
                CapPolicy::EqualSharesAmongBusy,
                CapPolicy::ClassWeights(vec![1.0, 3.0, 9.0]),
                CapPolicy::HardCaps(controller.clone()),
                CapPolicy::Weights(controller.clone()),
            ];
            for (policy, classes) in policies.iter().zip(&mut experiment.by_policy) {
                for (outcome, figures) in workload.run(policy)?.iter().zip(classes) {
                    figures.add(outcome);
                    figures.summaries.push(FiveNumbers::of(outcome.latencies())?);
                }
            }
            for (&(mode, work, forecast), classes) in MISLED.iter().zip(&mut experiment.misled) {
                let misled =
                    controller.clone().with_work_factor(work)?.with_forecast_factor(forecast)?;
                let outcomes = match mode {
                    Mode::Caps => workload.run(&CapPolicy::HardCaps(misled))?,
                    Mode::Weights => workload.run(&CapPolicy::Weights(misled))?,
                    Mode::Blind => run_blind(&workload, misled)?,
                };
                add(classes, &outcomes);
            }
            for (&rate, by_policy) in FLOODS.iter().zip(&mut experiment.flooded) {
                let flooded = flood(&workload, rate)?;
                for (policy, classes) in policies[FIXED_WEIGHTS..].iter().zip(by_policy) {
                    add(classes, &flooded.run(policy)?);
                }
            }
        }
        Ok(experiment)
    }

    fn print_classes(&self) {
        println!(
            "{:22} {:5} {:>10} {:>8} {:>8} {:>8} {:>8} {:>8} {:>8}",
            "policy", "class", "violations", "mean", "min", "q1", "median", "q3", "max"
        );
        let statistics = [
            FiveNumbers::min,
            FiveNumbers::lower_quartile,
            FiveNumbers::median,
            FiveNumbers::upper_quartile,
            FiveNumbers::max,
        ];
        for (policy, classes) in POLICIES.iter().zip(&self.by_policy) {
            for (class, figures) in CLASSES.iter().zip(classes) {
                let percent = 100.0 * figures.violation_share();
                print!("{policy:22} {class:5} {percent:9.2}% {:8.3}", figures.latency());
                for statistic in statistics {
                    print!(
                        " {:8.3}",
                        mean(&figures.summaries.iter().map(statistic).collect::<Vec<_>>())
                    );
                }
                println!();
            }
        }
    }

    /// Prints and returns the top class's cut in latency, and its ratio of violations.
    fn compare(&self) -> Result<(f64, f64)> {
        let (open, closed) = (&self.by_policy[BASELINE][TOP], &self.by_policy[HARD_CAPS][TOP]);
        let cut = 1.0 - closed.latency() / open.latency();
        let ratio = open.violation_share() / closed.violation_share();
        let latency = Anova::one_way(&[&open.latencies, &closed.latencies])?;
        let violations = Anova::one_way(&[&open.violations, &closed.violations])?;
        println!("\nTop class, hard caps against equal among busy (ANOVA over seeds):");
        let (f, p) = (latency.f_statistic(), latency.p_value());
        println!("  latency {:.1}% lower (F = {f:.1}, p = {p:.1e})", 100.0 * cut);
        let (f, p) = (violations.f_statistic(), violations.p_value());
        println!("  {ratio:.1} times fewer violations (F = {f:.1}, p = {p:.1e})");
        Ok((cut, ratio))
    }

    /// Prints every class, and returns the most of its allowance that one used: over all seeds
    /// together, and on a single seed.
    fn print_misled(&self) -> Result<(f64, f64)> {
        println!("\nMisled: latency, share late and ψ of the latency, for low | mid | top");
        let (mut worst, mut worst_seed) = (0.0_f64, 0.0_f64);
        let told_right = [(Mode::Caps, 1.0, 1.0), (Mode::Weights, 1.0, 1.0)];
        let cases = told_right
            .iter()
            .chain(&MISLED)
            .zip(self.by_policy[HARD_CAPS..].iter().chain(&self.misled));
        for (&(mode, work, forecast), classes) in cases {
            let (name, nominal) = match mode {
                Mode::Caps => ("hard caps", HARD_CAPS),
                Mode::Weights => ("weights", WEIGHTS),
                Mode::Blind => ("no CPU time", HARD_CAPS),
            };
            print!("{name:11} work ×{work:.1} forecast ×{forecast:.1}");
            for (figures, nominal) in classes.iter().zip(&self.by_policy[nominal]) {
                print!(
                    "{} {:6.2}",
                    cell(figures),
                    sensitivity(&[nominal.latency()], &[figures.latency()])?
                );
                if mode != Mode::Blind && forecast >= 0.5 {
                    worst = worst.max(mean(&figures.allowances_used));
                    worst_seed = figures.allowances_used.iter().copied().fold(worst_seed, f64::max);
                }
            }
            println!();
        }
        Ok((worst, worst_seed))
    }

    /// Returns the low class's latency in the first flood under the controller's weights, over that
    /// under fixed ones.
    fn print_floods(&self) -> f64 {
        println!(
            "\nFlooded: latency and share late, for low | mid | top with the flood's own records"
        );
        for (rate, by_policy) in FLOODS.iter().zip(&self.flooded) {
            for (policy, classes) in POLICIES[FIXED_WEIGHTS..].iter().zip(by_policy) {
                println!("{rate:4}/s {policy:22}{}", classes.each_ref().map(cell).concat());
            }
        }
        let [fixed, _, weights] = &self.flooded[0];
        weights[LOW].latency() / fixed[LOW].latency()
    }
}

fn add(classes: &mut [Figures; 3], outcomes: &[ClassOutcome]) {
    classes.iter_mut().zip(outcomes).for_each(|(figures, outcome)| figures.add(outcome));
}

fn cell(figures: &Figures) -> String {
    format!(" | {:7.3} {:6.2}%", figures.latency(), 100.0 * figures.violation_share())
}

/// The workload with a flood from second 200, whose records repeat the application's own works.
fn flood(workload: &Dataflow, rate: f64) -> Result<Dataflow> {
    let own = workload.records(TOP)?;
    let records = own.iter().cycle().zip(0..(60.0 * rate) as u32);
    let records: Vec<_> = records.map(|(own, n)| (200.0 + f64::from(n) / rate, own.1)).collect();
    workload.clone().with_records(TOP, &records)
}

fn run_blind(workload: &Dataflow, mut controller: CapController) -> Result<Vec<ClassOutcome>> {
    workload.run_with_caps(|measured| {
        let blind = measured.iter().map(|all| {
            Measurement::new(all.arrivals(), all.backlog())?
                .with_loop_counts(all.loop_counts())
                .with_completions(all.completions(), all.violations())
        });
        Ok(controller.step(&blind.collect::<Result<Vec<_>>>()?)?.caps().to_vec())
    })
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

fn main() -> Result<()> {
    println!(
        "Simulated: {SECONDS} s, each figure a mean over {} seeds. Latencies in seconds.",
        SEEDS.count()
    );
    println!("Low, mid and top may miss 2, 1 and 0.5 s in 50%, 20% and 1% of records.");
    let (mut latency_cut, mut violation_ratio) = (f64::INFINITY, f64::INFINITY);
    let (mut allowance, mut flood_ratio) = (0.0_f64, 0.0_f64);
    for applications in SIZES {
        println!("\n== {applications} applications ==\n");
        let experiment = Experiment::run(applications)?;
        experiment.print_classes();
        let (cut, ratio) = experiment.compare()?;
        let (worst, worst_seed) = experiment.print_misled()?;
        println!("Most of an allowance used: {worst:.3}, and {worst_seed:.3} on one seed");
        (allowance, flood_ratio) =
            (allowance.max(worst), flood_ratio.max(experiment.print_floods()));
        (latency_cut, violation_ratio) = (latency_cut.min(cut), violation_ratio.min(ratio));
    }
    println!(
        "\nlatency_cut={latency_cut:.3} violation_ratio={violation_ratio:.2} \
         worst_allowance_used={allowance:.3} flood_latency_ratio={flood_ratio:.3}"
    );
    Ok(())
}
