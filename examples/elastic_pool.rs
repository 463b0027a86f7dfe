//! A day of urgent and ordinary work on a pool that follows the load, against a fixed pool that
//! is sized for the peak.

use lindley::priority::{
    Autoscaler, Dispatcher, Favor, Indicator, Job, Preemption, PriorityWorkload, Replay, Scoring,
};
use lindley::{Dist, Result, Target, simulate};

const STARTUP_DELAY: f64 = 180.0;
const PEAK_RATE: f64 = 2.0;

/// Arrivals a second, from a tenth of the peak at 02:00 to the peak at 14:00.
fn rate_at(time: f64) -> f64 {
    PEAK_RATE * (0.55 - 0.45 * (std::f64::consts::TAU * (time / 3600.0 - 2.0) / 24.0).cos())
}

fn workload(rate: f64) -> Result<PriorityWorkload> {
    let service = Dist::exponential(30.0)?;
    PriorityWorkload::new(
        &[(0.25 * rate, service.clone()), (0.75 * rate, service)],
        Preemption::Never,
    )
}

fn main() -> Result<()> {
    let targets: [&[Target]; 2] =
        [&[Target::wait_quantile(0.95, 2.0)?], &[Target::mean_wait(5.0)?]];
    let stages: Vec<(f64, f64)> =
        (0..288).map(|stage| (rate_at(300.0 * f64::from(stage)), 300.0)).collect();
    let jobs = simulate::priority::sample_jobs(&workload(PEAK_RATE)?, &stages, 1)?;
    let scoring = Scoring::default().with_weight(Indicator::Urgency, Favor::High, 1.0)?;

    let fixed =
        Dispatcher::new(scoring, workload(PEAK_RATE)?.servers_for(&targets)?)?.replay(&jobs)?;

    let midnight = workload(rate_at(0.0))?;
    let pool = Dispatcher::new(scoring, midnight.servers_for(&targets)?)?
        .with_startup_delay(STARTUP_DELAY)?;
    let scaler = Autoscaler::new(midnight, &targets, 600.0)?.with_lookahead(STARTUP_DELAY)?;
    let elastic = pool.replay_elastic(&jobs, &scaler, 60.0)?;

    println!("{} jobs. Targets: urgent p95 wait 2 s, ordinary mean wait 5 s.\n", jobs.len());
    println!(
        "pool     machines  machine-hours  urgent mean  urgent p95  ordinary mean  ordinary p95"
    );
    for (name, replay) in [("fixed", &fixed), ("elastic", &elastic)] {
        let sizes = replay.machine_counts().iter().map(|size| size.1);
        let range = format!("{}-{}", sizes.clone().min().unwrap_or(0), sizes.max().unwrap_or(0));
        let [(urgent, urgent_p95), (ordinary, ordinary_p95)] =
            [1.0, 0.0].map(|urgency| waits(&jobs, replay, urgency));
        let hours = replay.machine_time() / 3600.0;
        println!(
            "{name:8} {range:>8} {hours:14.0} {urgent:10.2} s {urgent_p95:9.2} s {ordinary:12.2} s {ordinary_p95:11.2} s"
        );
    }
    Ok(())
}

/// The mean and the 95th percentile of the waits of one class.
fn waits(jobs: &[Job], replay: &Replay, urgency: f64) -> (f64, f64) {
    let of_class =
        jobs.iter().zip(replay.waits()).filter(|(job, _)| job.task().urgency() == urgency);
    let mut waits: Vec<f64> = of_class.filter_map(|(_, wait)| *wait).collect();
    waits.sort_by(f64::total_cmp);
    (waits.iter().sum::<f64>() / waits.len() as f64, waits[waits.len() * 95 / 100])
}
