//! The flags on simulation, its progress bar, and the table of `--check`.

use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use lindley::evaluate::Part;
use lindley::simulate::{Comparison, Options, Verdict};
use lindley::{Error, Evaluation, Question};

use crate::answer::{Answer, number};
use crate::failure::{Failure, Outcome, Status};
use crate::figures::cell;
use crate::table::{self, Unit};
use crate::values;

/// A shorter run ends before a bar could be read.
const QUIET: Duration = Duration::from_millis(400);
/// A longer report shows only its first rows, and those that disagree.
const MOST_ROWS: usize = 40;
/// Enough for a point of a plot, at a twenty-fifth of the usual jobs.
const PLOT_PRECISION: f64 = 0.1;

#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Simulation")]
pub struct CheckFlags {
    /// Simulate too, and set each figure beside its estimate
    #[arg(long)]
    pub check: bool,
    /// An error for --check to allow, on top of a formula's own, of which it allows up to 10%
    #[arg(long, value_name = "SHARE", value_parser = values::share, requires = "check")]
    check_tolerance: Option<f64>,
    /// Never simulate in place of a formula
    #[arg(long, conflicts_with = "max_error")]
    formulas_only: bool,
    /// Simulate where a formula's stated error on the means is larger [default: 5%, but any for
    /// --method, priorities, networks, deferral and rosters]
    #[arg(long, value_name = "SHARE", value_parser = values::share)]
    max_error: Option<f64>,
    /// The seed; the same one gives the same result [default: 1]
    #[arg(long, value_name = "N", value_parser = values::count)]
    pub seed: Option<u64>,
    /// The jobs to simulate in all [default: until the run can tell]
    #[arg(long, value_name = "N", value_parser = values::count)]
    jobs: Option<u64>,
    /// The threads to use, which changes no result [default: all cores]
    #[arg(long, value_name = "N", value_parser = values::count)]
    threads: Option<u64>,
}

impl CheckFlags {
    /// Puts the question that these flags begin, with a progress bar if standard error is a terminal.
    pub fn ask<T>(&self, put: impl FnOnce(Question) -> lindley::Result<T>) -> Outcome<T> {
        let style =
            ProgressStyle::with_template("simulating {wide_bar} {human_pos} jobs, {eta} left");
        let bar = ProgressBar::no_length()
            .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
        let (shown, start) = (bar.clone(), Instant::now());
        let question = self.question(self.options()?.with_progress(move |done, most| {
            if start.elapsed() > QUIET {
                shown.set_length(most);
                shown.set_position(done);
            }
        }))?;
        let result = put(if self.check { question.with_check() } else { question });
        bar.finish_and_clear();
        result.map_err(|error| match error {
            Error::NoFormula { .. } if self.formulas_only => {
                Failure::Advised(error, "leave out --formulas-only to simulate it")
            }
            error => error.into(),
        })
    }

    /// The question for one point of a plot.
    pub fn for_plot(&self) -> Outcome<Question> {
        Ok(self.question(self.options()?.with_precision(PLOT_PRECISION)?)?)
    }

    fn options(&self) -> lindley::Result<Options> {
        let options = Options::seeded(self.seed.unwrap_or(1))
            .with_tolerance(self.check_tolerance.unwrap_or(0.0))?;
        let options = self.jobs.into_iter().try_fold(options, Options::with_jobs)?;
        let mut threads =
            self.threads.into_iter().map(|count| count.try_into().unwrap_or(usize::MAX));
        threads.try_fold(options, Options::with_threads)
    }

    fn question(&self, options: Options) -> lindley::Result<Question> {
        let question = self
            .max_error
            .into_iter()
            .try_fold(Question::new(options), Question::with_max_error)?;
        Ok(if self.formulas_only { question.formulas_only() } else { question })
    }
}

impl Answer {
    /// Adds the table of an evaluation's check, if it has one, and sets the exit status by its
    /// verdict. `name` says what people call a part.
    pub fn check(&mut self, evaluation: &Evaluation, name: impl Fn(Part) -> String) -> &mut Self {
        let Some(report) = evaluation.check() else { return self };
        let is_empty =
            |row: &&Comparison| row.formula() == Some(0.0) && row.estimate().value() == 0.0;
        let figures = || report.comparisons().iter().filter(|row| !is_empty(row));
        let heading = ["", "formula", "simulated", "95% interval", "error", "allowed", ""];
        let (mut rows, mut left_out) = (vec![heading.map(String::from).to_vec()], 0);
        for row in figures() {
            if rows.len() > MOST_ROWS && row.verdict() != Verdict::Disagrees {
                left_out += 1;
                continue;
            }
            let (measure, (low, high)) = (row.key().measure(), row.estimate().interval());
            let (key, label) = (measure.to_string(), measure.to_string().replace('_', " "));
            let [a, b, c, d] = [row.formula(), Some(row.estimate().value()), Some(low), Some(high)]
                .map(|value| cell(&key, &value.map(number).into(), &self.json));
            let shown = table::in_one_unit(&[&a, &b, &c, &d]);
            let percent = |share: Option<f64>| {
                share.map_or("-".into(), |it| Unit::Share.show((it * 1e4).round() / 1e4))
            };
            rows.push(vec![
                if row.key().part() == Part::Whole {
                    label
                } else {
                    format!("{}: {label}", name(row.key().part()))
                },
                shown[0].clone(),
                shown[1].clone(),
                shown[2..].join(" to "),
                percent(row.error()),
                percent(row.tolerance()),
                match row.verdict() {
                    Verdict::Agrees => String::new(),
                    Verdict::Disagrees => "DISAGREES".into(),
                    _ => "not judged".into(),
                },
            ]);
        }
        let more =
            if left_out > 0 { format!("  and {left_out} more with --json") } else { String::new() };
        let [agree, disagree, open] = [Verdict::Agrees, Verdict::Disagrees, Verdict::Inconclusive]
            .map(|verdict| figures().filter(|row| row.verdict() == verdict).count());
        let (verdict, jobs) = (report.verdict(), indicatif::HumanCount(report.jobs()));
        if verdict == Verdict::Disagrees {
            self.set_status(Status::Disagrees);
        }
        self.block(format_args!(
            "Check: {verdict}, after {jobs} simulated jobs (figures: {agree} agree, {disagree} disagree, {open} not judged)\n{}{more}",
            table::aligned(&rows)
        ))
    }
}

/// What people call a part that has no name of its own.
pub fn plain_name(part: Part) -> String {
    match part {
        Part::Class(class) => format!("class {class}"),
        Part::Stage(stage) => format!("stage {}", stage + 1),
        _ => part.to_string().replace('_', " "),
    }
}
