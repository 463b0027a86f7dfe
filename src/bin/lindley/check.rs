//! `--check`: its flags, its progress bar, and its report in an answer.

use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use lindley::simulate::{Comparison, Options, Report, Verdict};
use lindley::{Error, Figure, Method};
use serde_json::{Value, json};

use crate::answer::{Answer, number};
use crate::failure::{Outcome, Status};
use crate::figures::unit_of;
use crate::table::{self, Unit};
use crate::values;

/// A shorter run ends before a bar could be read.
const QUIET: Duration = Duration::from_millis(400);
/// A longer report shows only its first rows, and those that disagree.
const MOST_ROWS: usize = 40;

#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Simulation")]
pub struct CheckFlags {
    /// Simulate too, and set each figure beside its estimate
    #[arg(long)]
    pub check: bool,
    /// The seed; the same one gives the same result [default: 1]
    #[arg(long, value_name = "N", value_parser = values::count)]
    pub seed: Option<u64>,
    /// The jobs to simulate in all [default: until the run can tell]
    #[arg(long, value_name = "N", value_parser = values::count)]
    pub jobs: Option<u64>,
    /// The threads to use, which changes no result [default: all cores]
    #[arg(long, value_name = "N", value_parser = values::count)]
    pub threads: Option<u64>,
}

impl CheckFlags {
    /// Runs a simulation that also estimates `figures`, if `--check` is given.
    pub fn run<T>(
        &self,
        figures: &[Figure],
        run: impl FnOnce(&Options) -> lindley::Result<T>,
    ) -> Outcome<Option<T>> {
        self.check.then(|| self.simulate(figures, run)).transpose()
    }

    /// Runs it in any case, with a progress bar if standard error is a terminal.
    pub fn simulate<T>(
        &self,
        figures: &[Figure],
        run: impl FnOnce(&Options) -> lindley::Result<T>,
    ) -> Outcome<T> {
        let mut options = Options::seeded(self.seed.unwrap_or(1)).with_figures(figures)?;
        if let Some(jobs) = self.jobs {
            options = options.with_jobs(jobs)?;
        }
        if let Some(threads) = self.threads {
            options = options.with_threads(threads.try_into().unwrap_or(usize::MAX))?;
        }
        let style =
            ProgressStyle::with_template("simulating {wide_bar} {human_pos} jobs, {eta} left");
        let bar = ProgressBar::no_length()
            .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
        let (shown, start) = (bar.clone(), Instant::now());
        let result = run(&options.with_progress(move |done, most| {
            if start.elapsed() > QUIET {
                shown.set_length(most);
                shown.set_position(done);
            }
        }));
        bar.finish_and_clear();
        Ok(result?)
    }
}

/// A formula's figure or, where there is none, the report's estimate of that name.
pub fn or_simulated(
    found: lindley::Result<(f64, Method)>,
    report: Option<&Report>,
    name: impl std::fmt::Display,
) -> lindley::Result<(f64, Method)> {
    match (&found, report.and_then(|report| report.get(name).ok())) {
        (Err(Error::NoFormula { .. }), Some(row)) => {
            Ok((row.estimate().value(), row.estimate().method()))
        }
        _ => found,
    }
}

impl Answer {
    /// Adds a report as the key `check` and as a table, and sets the exit status by its verdict.
    pub fn check(&mut self, report: &Report) -> &mut Self {
        self.check_with(report, |row| {
            (row.name().into(), row.figure().map_or(Unit::Plain, unit_of))
        })
    }

    /// The same, with a label and a unit for each row of the table.
    pub fn check_with(
        &mut self,
        report: &Report,
        describe: impl Fn(&Comparison) -> (String, Unit),
    ) -> &mut Self {
        let (verdict, jobs) = (report.verdict(), report.jobs());
        let figures: Vec<Value> = report.comparisons().iter().map(to_json).collect();
        let warm_up = report.warm_up_jobs();
        self.set("check", json!({ "verdict": verdict, "jobs": jobs, "warm_up_jobs": warm_up, "figures": figures }));
        let mut rows =
            vec![["", "formula", "simulated", "95% interval", ""].map(String::from).to_vec()];
        let mut left_out = 0;
        for row in report.comparisons() {
            let ((label, unit), (low, high)) = (describe(row), row.estimate().interval());
            if row.formula() == Some(0.0) && row.estimate().value() == 0.0 {
                continue;
            } else if rows.len() > MOST_ROWS && row.verdict() != Verdict::Disagrees {
                left_out += 1;
                continue;
            }
            rows.push(vec![
                label.replace('_', " "),
                row.formula().map_or("-".into(), |value| unit.show(value)),
                unit.show(row.estimate().value()),
                format!("{} to {}", unit.show(low), unit.show(high)),
                if row.verdict() == Verdict::Disagrees {
                    "DISAGREES".into()
                } else {
                    String::new()
                },
            ]);
        }
        let more =
            if left_out > 0 { format!("  and {left_out} more with --json") } else { String::new() };
        let jobs = indicatif::HumanCount(jobs);
        self.block(format!(
            "Check: {verdict}, after {jobs} simulated jobs\n{}{more}",
            table::aligned(&rows)
        ));
        if verdict == Verdict::Disagrees {
            self.set_status(Status::Disagrees);
        }
        self.warn_all(report.warnings())
    }
}

fn to_json(row: &Comparison) -> Value {
    let (low, high) = row.estimate().interval();
    json!({
        "name": row.name(),
        "formula": row.formula().map(number),
        "estimate": number(row.estimate().value()),
        "interval": [number(low), number(high)],
        "verdict": row.verdict(),
    })
}
