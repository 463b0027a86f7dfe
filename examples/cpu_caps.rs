//! Dataflow applications on 12 cores under five ways of setting CPU caps, and how much the
//! controller suffers from wrong forecasts.
//!
//! `cargo run --release --example cpu_caps`

use lindley::Result;
use lindley::control::sensitivity;
use lindley::simulate::control::{Anova, CapPolicy, ClassOutcome, Dataflow, FiveNumbers};

const SIZES: [u64; 3] = [50, 100, 150];
const SEEDS: u64 = 10;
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
const HARD_CAPS: usize = 3;
const TOP: usize = 2;
const FORECAST_ERRORS: [f64; 5] = [0.1, 0.3, 0.5, 0.7, 0.9];

/// One class under one policy: a figure for each seed.
#[derive(Default)]
struct Figures {
    latencies: Vec<f64>,
    violations: Vec<f64>,
    summaries: Vec<FiveNumbers>,
}

impl Figures {
    fn add(&mut self, outcome: &ClassOutcome) {
        self.latencies.push(outcome.mean_latency());
        self.violations.push(outcome.violation_share());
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
    /// The top class under hard caps, with forecasts too low and too high.
    by_error: [[Figures; 2]; FORECAST_ERRORS.len()],
}

impl Experiment {
    fn run(applications: u64) -> Result<Self> {
        let mut experiment = Self::default();
        for seed in 1..=SEEDS {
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
            for (error, sides) in FORECAST_ERRORS.iter().zip(&mut experiment.by_error) {
                for (factor, figures) in [1.0 - error, 1.0 + error].into_iter().zip(sides) {
                    let misled = controller.clone().with_forecast_factor(factor)?;
                    figures.add(&workload.run(&CapPolicy::HardCaps(misled))?[TOP]);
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

    fn print_sensitivity(&self) -> Result<()> {
        let nominal = &self.by_policy[HARD_CAPS][TOP];
        println!("\nψ of the top class under hard caps, with forecasts too low / too high:");
        println!("{:>5} {:>17} {:>17} {:>17}", "error", "latency", "violations", "share on time");
        let outputs: [fn(&Figures) -> f64; 3] =
            [Figures::latency, Figures::violation_share, |figures| 1.0 - figures.violation_share()];
        for (error, [low, high]) in FORECAST_ERRORS.iter().zip(&self.by_error) {
            print!("{:4.0}%", 100.0 * error);
            for output in outputs {
                let psi = |misled| sensitivity(&[output(nominal)], &[output(misled)]);
                print!(" {:>17}", format!("{:.3} / {:.3}", psi(low)?, psi(high)?));
            }
            println!();
        }
        Ok(())
    }
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

fn main() -> Result<()> {
    println!(
        "Simulated: {SECONDS} s, each figure a mean over {SEEDS} seeds. Latencies in seconds."
    );
    println!("Low, mid and top may miss 2, 1 and 0.5 s in 50%, 20% and 1% of records.");
    let (mut latency_cut, mut violation_ratio) = (f64::INFINITY, f64::INFINITY);
    for applications in SIZES {
        println!("\n== {applications} applications ==\n");
        let experiment = Experiment::run(applications)?;
        experiment.print_classes();
        let (cut, ratio) = experiment.compare()?;
        experiment.print_sensitivity()?;
        (latency_cut, violation_ratio) = (latency_cut.min(cut), violation_ratio.min(ratio));
    }
    println!("\nlatency_cut={latency_cut:.3} violation_ratio={violation_ratio:.2}");
    Ok(())
}
