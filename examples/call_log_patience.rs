//! Estimates patience from a call log, and predicts each hour's abandonment from its mean wait.
//!
//! ```sh
//! cargo run --features io --example call_log_patience -- calls.tsv
//! ```
//!
//! The log has the columns of the Technion's "Anonymous Bank" data: `vru_exit` (the time of day at
//! which the caller left the menu), `q_time` (seconds in the queue) and `outcome` (`AGENT` or `HANG`;
//! other rows are left out).

use std::process::ExitCode;

use lindley::Result;
use lindley::io::{ReadOptions, Table};
use lindley::queue::{ObservedWait, PatienceEstimate};

#[derive(Clone, Copy, Default)]
struct Hour {
    calls: f64,
    abandoned: f64,
    waited: f64,
}

fn main() -> ExitCode {
    let Some(path) = std::env::args_os().nth(1) else {
        eprintln!("usage: call_log_patience FILE");
        return ExitCode::from(2);
    };
    match read(path.as_ref()).and_then(|(waits, hours)| report(&waits, &hours)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error}");
            ExitCode::from(if error.is_invalid_input() { 2 } else { 3 })
        }
    }
}

fn read(path: &std::path::Path) -> Result<(Vec<ObservedWait>, [Hour; 24])> {
    let table = Table::open(path, &["vru_exit", "q_time", "outcome"], &ReadOptions::new())?;
    let (clock, queued) =
        (table.duration_column("vru_exit=1s")?, table.duration_column("q_time=1s")?);
    let outcome = table.column("outcome")?;
    let (mut waits, mut hours) = (Vec::new(), [Hour::default(); 24]);
    table.for_each_row(|row| {
        let wait = row.duration(&queued)?;
        let gave_up = match row.text(&outcome).to_ascii_uppercase().as_str() {
            "AGENT" => false,
            // A caller who hangs up in the menu never asked for an agent.
            "HANG" if wait > 0.0 => true,
            "HANG" | "PHANTOM" => return Ok(()),
            other => {
                let problem = format!("{other:?} is not AGENT, HANG or PHANTOM");
                return Err(row.cell_error(&outcome, problem));
            }
        };
        let hour = &mut hours[(row.duration(&clock)? / 3600.0) as usize % 24];
        waits.push(if gave_up {
            ObservedWait::Abandoned(wait)
        } else {
            ObservedWait::Served(wait)
        });
        hour.calls += 1.0;
        hour.abandoned += f64::from(gave_up);
        hour.waited += wait;
        Ok(())
    })?;
    Ok((waits, hours))
}

fn report(waits: &[ObservedWait], hours: &[Hour]) -> Result<()> {
    let estimate = PatienceEstimate::new(waits)?;
    let (exponential, shapeless) = (estimate.exponential()?, estimate.kaplan_meier()?);
    let (low, high) = estimate.exponential_mean_interval(0.95)?;
    println!("{} calls, of which {} hung up in the queue", waits.len(), estimate.abandoned());
    println!(
        "Mean patience, if exponential: {:.0} s (95%: {low:.0} to {high:.0} s)",
        exponential.mean()
    );

    println!("\n  wait   would have hung up: Kaplan-Meier  exponential");
    for t in [10.0, 30.0, 60.0, 120.0, 300.0, 600.0] {
        let (seen, fitted) = (100.0 * shapeless.cdf(t)?, 100.0 * exponential.cdf(t)?);
        println!("{t:4} s {seen:33.1}% {fitted:11.1}%");
    }

    // Under exponential patience, the share who give up is the mean wait over the mean patience.
    println!("\nhour  calls  mean wait  predicted  observed");
    let (mut missed, mut calls) = (0.0, 0.0);
    for (start, hour) in hours.iter().enumerate().filter(|(_, hour)| hour.calls > 0.0) {
        let mean_wait = hour.waited / hour.calls;
        let predicted = 100.0 * mean_wait / exponential.mean();
        let observed = 100.0 * hour.abandoned / hour.calls;
        println!("{start:4} {:6} {mean_wait:8.1} s {predicted:9.1}% {observed:8.1}%", hour.calls);
        missed += hour.calls * (predicted - observed).abs();
        calls += hour.calls;
    }
    println!("\nMean gap, weighted by calls: {:.1} percentage points", missed / calls);
    Ok(())
}
