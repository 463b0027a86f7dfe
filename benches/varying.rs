//! How the transient solution grows with the pool, and what staffing a day costs.

use std::hint::black_box;
use std::time::Instant;

use lindley::varying::{Forecast, Schedule, Staffing, Stage};
use lindley::{Dist, Result, Target, Workload};

fn main() -> Result<()> {
    let mut last = None;
    for servers in [10, 100, 1000, 10_000] {
        let schedule = burst(servers)?;
        let mut least = f64::INFINITY;
        for _ in 0..3 {
            let start = Instant::now();
            black_box(schedule.solve()?);
            least = least.min(start.elapsed().as_secs_f64());
        }
        let ratio = last.replace(least).map(|last| format!(", {:.1} times the last", least / last));
        println!(
            "a burst on {servers} servers: {:.2} ms{}",
            1e3 * least,
            ratio.unwrap_or_default()
        );
    }
    divan::main();
    Ok(())
}

/// Ten service times at 120% of capacity, then twenty at 70%.
fn burst(servers: u64) -> Result<Schedule> {
    let stages = [Stage::new(1.2 * servers as f64, 10.0)?, Stage::new(0.7 * servers as f64, 20.0)?];
    Schedule::new(&stages, Dist::exponential(1.0)?, servers)
}

/// Fourteen hours in five-minute intervals, on up to 200 servers.
#[divan::bench(args = [Staffing::CarryOver, Staffing::Stationary], sample_count = 5)]
fn staff_a_day(staffing: Staffing) -> Result<usize> {
    let count = |index: i32| 80.0 + 240.0 * (std::f64::consts::PI * f64::from(index) / 168.0).sin();
    let calls = Workload::poisson(0.0, Dist::exponential(180.0)?)?;
    let day = Forecast::from_counts(calls, 300.0, &(0..168).map(count).collect::<Vec<_>>())?;
    let roster = day.with_staffing(staffing).roster_for(&[Target::service_level(0.8, 20.0)?])?;
    Ok(roster.solve()?.intervals().len())
}

/// A day and night of stays of three hours, round the clock, under the laws that the arguments name.
#[divan::bench(args = ["3", "hyperexp:mean=3,scv=2", "lognormal:mean=3,scv=1.5"], sample_count = 3)]
fn staff_a_cycle(stays: &str) -> Result<u64> {
    let count = |hour: i32| 9.0 + 5.0 * (std::f64::consts::TAU * f64::from(hour) / 24.0).sin();
    let patients = Workload::poisson(0.0, stays.parse()?)?;
    let day = Forecast::from_counts(patients, 1.0, &(0..24).map(count).collect::<Vec<_>>())?;
    Ok(day.cyclic().roster_for(&[Target::service_level(0.9, 0.5)?])?.servers()[0])
}
