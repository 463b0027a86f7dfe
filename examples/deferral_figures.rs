//! Redraws Figures 3, 6 and 9 to 12 of Ferragut, Paganini and Wierman, "Controlling the
//! variability of capacity allocations using service deferrals".
//!
//! `cargo run --release --example deferral_figures -- FOLDER` writes one SVG file for each.

mod chart;

use std::path::{Path, PathBuf};

use lindley::Dist;
use lindley::deferral::{
    Algorithm, Demand, Incentive, Job, Learner, Policy, Site, Utility, closed_form,
};
use lindley::simulate::deferral::{Round, learn, sample_jobs};
use plotters::chart::SeriesLabelPosition;

use chart::{Curve, Outcome};

const CUSTOMERS: u64 = 25_000;

fn main() -> Outcome<()> {
    let folder = PathBuf::from(std::env::args_os().nth(1).ok_or("give the folder to write to")?);
    std::fs::create_dir_all(&folder)?;
    equal_service_misses(&folder)?;
    least_laxity_misses(&folder)?;
    variability(&folder)?;
    learning(&folder)
}

fn equal_service_misses(folder: &Path) -> Outcome<()> {
    let levels = |miss: fn(f64) -> lindley::Result<f64>| curve(0.01, 1.0, 99, miss);
    let curves = [
        (
            "both exponential",
            levels(|level| closed_form::miss_probability(Policy::EqualService { level }, 2.0))?,
        ),
        (
            "constant service",
            levels(|level| closed_form::equal_service_miss_fixed_service(2.0, level))?,
        ),
        (
            "constant laxity",
            levels(|level| closed_form::equal_service_miss_fixed_laxity(2.0, level))?,
        ),
    ];
    draw(folder, 3, "Misses under Equal Service, Δ = 2", ["level", "miss probability"], &curves)
}

fn least_laxity_misses(folder: &Path) -> Outcome<()> {
    let demand = Demand::new(500.0, Dist::exponential(1.0)?, Dist::exponential(2.0)?)?;
    let jobs = sample_jobs(&demand, 100_000, 1)?;
    let site = Site::new(&jobs)?;
    let miss = |level| {
        // The first and the last jobs meet a system that is filling or draining.
        let schedule = site.replay(Policy::LeastLaxity { level })?;
        let settled = jobs.iter().zip(schedule.end_times()).skip(15_000).take(80_000);
        let late = settled
            .filter(|(job, end)| **end > job.arrival() + job.service() + job.laxity() + 1e-9);
        Ok(late.count() as f64 / 80_000.0)
    };
    let curves = [
        ("Least Laxity First, simulated", curve(0.2, 0.6, 40, miss)?),
        (
            "Equal Service",
            curve(0.2, 0.6, 40, |level| {
                demand.solve(Policy::EqualService { level })?.miss_probability()
            })?,
        ),
        ("minimum level η", vec![(demand.min_level(), 0.0), (demand.min_level(), 1.0)]),
    ];
    draw(folder, 6, "Misses at load 500, Δ = 2", ["level", "miss probability"], &curves)
}

fn variability(folder: &Path) -> Outcome<()> {
    use closed_form::*;
    let cv2 = |of: fn(f64) -> lindley::Result<f64>| curve(0.0, 10.0, 100, of);
    let curves = [
        ("Equal Service and LLF", cv2(|delta| least_laxity_cv2(1.0, min_level(delta)?))?),
        (
            "Expiring Laxity",
            cv2(|delta| expiring_laxity_cv2(1.0, delta, expiring_laxity_best_level(delta)?))?,
        ),
        ("Exact Scheduling", cv2(|delta| exact_scheduling_cv2(1.0, delta))?),
    ];
    draw(
        folder,
        9,
        "Variability of capacity",
        ["deferrability Δ", "cv² times the offered load"],
        &curves,
    )
}

/// Example 5.5, from a low reward. As in the paper, all three learners take the same step.
fn learning(folder: &Path) -> Outcome<()> {
    let (service, tolerance) = (Dist::exponential(1.0)?, Dist::uniform(0.0, 1.0)?);
    let incentive = Incentive::new(50.0, service, 1000.0, Utility::Quadratic, tolerance)?;
    let run = |algorithm| {
        let learner = Learner::new(algorithm, 1000.0, 1)?.with_reward(4.0)?;
        learn(
            &incentive,
            &mut learner.with_constant_step(0.06)?.with_perturbation(0.25)?,
            CUSTOMERS,
            1,
        )
    };
    let runs = [
        ("Bandit Gradient Descent", run(Algorithm::BanditGradientDescent)?),
        ("Kiefer-Wolfowitz", run(Algorithm::KieferWolfowitz)?),
        ("Smoothed KW", run(Algorithm::SmoothedKieferWolfowitz { batch: 50 })?),
    ];
    let over_time = |height: fn(&Round) -> Option<f64>, optimum: f64| {
        let point = |round: &Round| Some((round.job().arrival(), height(round)?));
        let paths = runs
            .iter()
            .map(|(name, rounds)| (*name, rounds.iter().step_by(100).filter_map(point).collect()));
        paths.chain([("optimum", vec![(0.0, optimum), (500.0, optimum)])]).collect::<Vec<Curve>>()
    };
    let best = incentive.solve()?;
    let rewards = over_time(|round| Some(round.reward()), best.reward());
    draw(folder, 10, "The reward as it is learned", ["time", "reward"], &rewards)?;
    let costs = over_time(|round| Some(round.measured_cost()? / 1000.0), best.cost() / 1000.0);
    draw(folder, 11, "The cost that each update measures", ["time", "cost in thousands"], &costs)?;

    let jobs: Vec<Job> = runs[2].1.iter().map(Round::job).collect();
    let site = Site::new(&jobs)?;
    let capacity = |policy| {
        let steps: Vec<_> = site.replay(policy)?.capacity().steps().collect();
        curve(0.0, 490.0, 490, |time| Ok(steps[steps.partition_point(|step| step.1 <= time)].2))
    };
    let curves = [
        ("no reward", capacity(Policy::Immediate)?),
        ("Smoothed KW", capacity(Policy::ExactScheduling)?),
    ];
    draw(folder, 12, "Capacity with and without rewards", ["time", "capacity"], &curves)
}

fn curve(
    from: f64,
    to: f64,
    steps: u32,
    f: impl Fn(f64) -> lindley::Result<f64>,
) -> lindley::Result<Vec<(f64, f64)>> {
    let places =
        (0..=steps).map(|step| (from + (to - from) * f64::from(step) / f64::from(steps)).min(to));
    places.map(|x| Ok((x, f(x)?))).collect()
}

fn draw(folder: &Path, figure: u32, title: &str, axes: [&str; 2], curves: &[Curve]) -> Outcome<()> {
    let path = folder.join(format!("deferral-figure-{figure}.svg"));
    chart::draw(&path, title, axes, curves, SeriesLabelPosition::UpperRight)
}
