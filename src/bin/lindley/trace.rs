//! The command `trace`: a log's replay, beside the formulas for it.

mod charts;

use std::path::PathBuf;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use lindley::evaluate::Part;
use lindley::io::LogColumns;
use lindley::queue::staff_for;
use lindley::trace::{Finding, Log, Scaling};
use lindley::{Evaluation, Target, WarningKind};
use serde_json::{Value, json};

use crate::answer::Answer;
use crate::check::{CheckFlags, plain_name};
use crate::failure::{Failure, Outcome};
use crate::figures::FigureFlags;
use crate::file_flags::FileFlags;
use crate::plot::{self, PlotFlag};
use crate::table::Unit;
use crate::target_flags::{self, TargetFlags};
use crate::values;

/// A shorter file is done before a bar could be read.
const BAR_FROM_BYTES: u64 = 4 << 20;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The log, one job a row: CSV, JSON Lines or xlsx; - for standard input
    file: PathBuf,
    /// The column with each job's time of arrival
    #[arg(long, value_name = "COLUMN")]
    arrival_column: String,
    /// The column with its service time, or NAME=TIME for the time that 1 stands for; repeats add up
    #[arg(long, value_name = "COLUMN", required_unless_present = "end_column")]
    service_column: Vec<String>,
    /// In place of --service-column: the column with the time at which its service ends
    #[arg(long, value_name = "COLUMN", conflicts_with = "service_column")]
    end_column: Option<String>,
    /// The column with the time at which its service starts [default: the arrival]
    #[arg(long, value_name = "COLUMN", requires = "end_column", conflicts_with = "service_column")]
    start_column: Option<String>,
    /// Replay on this many servers; without it, find the least that meet the targets
    #[arg(long, value_name = "K", value_parser = values::count)]
    servers: Option<u64>,
    /// The share of paid time lost to breaks, training and absence, which staff must cover
    #[arg(long, value_name = "SHARE", value_parser = values::share)]
    shrinkage: Option<f64>,
    /// Multiply the arrival rate: 2 asks what happens if traffic doubles
    #[arg(long, value_name = "FACTOR", help_heading = "What if")]
    scale: Option<f64>,
    /// speed (the same arrivals in less time; errs low) or copies (of each job; errs high)
    #[arg(
        long,
        value_name = "HOW",
        default_value = "speed",
        requires = "scale",
        help_heading = "What if"
    )]
    scale_by: Scaling,
    /// Spread arrivals at random over the clock's tick, such as 1s where it writes whole seconds
    #[arg(long, value_name = "TIME", value_parser = values::time, help_heading = "What if")]
    spread: Option<f64>,
    #[command(flatten)]
    targets: TargetFlags,
    #[command(flatten)]
    figures: FigureFlags,
    #[command(flatten)]
    file_flags: FileFlags,
    #[command(flatten)]
    check: CheckFlags,
    #[command(flatten)]
    plot: PlotFlag,
}

pub fn run(args: &Args) -> Outcome<Answer> {
    let targets = args.targets.targets(args.figures.within)?;
    args.shrinkage.map(|share| staff_for(1.0, share)).transpose()?;
    let goal = target_flags::describe(&targets);
    let mut answer = Answer::new(match args.servers {
        Some(servers) => format!("The log on {}", counted(servers)),
        None if targets.is_empty() => "The log; give --servers or a target to replay it".into(),
        None => format!("The least servers for {goal}"),
    });
    // Drawn only on a terminal, and only once the file has proved long.
    let bar = ProgressBar::hidden().with_finish(ProgressFinish::AndClear);
    let log = args.read(&bar, &mut answer)?;
    describe(&log, &mut answer);
    diagnose(&log, &mut answer);
    let mut charts = Vec::from_iter(args.plot.plot.as_ref().map(|_| charts::load_chart(&log)));

    if args.servers.is_some() || !targets.is_empty() {
        bar.set_message("replaying");
        let evaluation = args.check.ask(|question| {
            log.evaluate(
                args.servers,
                &args.figures.add_to(question, &targets)?.with_targets(&targets)?,
            )
        })?;
        args.report(&evaluation, &targets, &mut answer)?;
        if let Some(load) = charts.pop() {
            bar.set_message("plotting");
            let servers = answer.json["replay"]["servers"].as_u64().unwrap_or(1);
            charts = charts::Sizes { args, log: &log, targets: &targets, servers }.charts(load);
        }
    } else if args.check.check {
        return Err(Failure::usage("--check needs --servers or a target"));
    }
    if let Some(path) = &args.plot.plot {
        plot::save(path, &charts)?;
    }
    Ok(answer)
}

impl Args {
    fn read(&self, bar: &ProgressBar, answer: &mut Answer) -> Outcome<Log> {
        let services: Vec<&str> = self.service_column.iter().map(String::as_str).collect();
        let shown = bar.clone();
        let options = self.file_flags.read_options()?;
        let options = options.with_progress(move |bytes, size| show_progress(&shown, bytes, size));
        let (arrival, start) = (&self.arrival_column, self.start_column.as_ref());
        let columns = match &self.end_column {
            Some(end) => LogColumns::between(arrival, start.unwrap_or(arrival), end),
            None => LogColumns::new(arrival, &services)?,
        };
        let (mut log, summary) = columns.read(&self.file, &options)?;
        if let Some(tick) = self.spread {
            log = log.spread(tick, self.check.seed.unwrap_or(1))?;
        }
        if let Some(factor) = self.scale {
            log = log.scaled(factor, self.scale_by)?;
            answer.number("scale", Unit::Plain, factor);
        }
        answer.count("jobs", log.jobs().len() as u64).warn_all(&summary.typed_warnings());
        for (key, rows) in
            [("filtered_rows", summary.filtered_rows()), ("skipped_rows", summary.skipped_rows())]
        {
            if rows > 0 {
                answer.count(key, rows)
            } else {
                answer.set(key, rows)
            };
        }
        Ok(log)
    }

    fn report(
        &self,
        evaluation: &Evaluation,
        targets: &[Target],
        answer: &mut Answer,
    ) -> Outcome<()> {
        answer.figures(evaluation, &["within"]);
        let mut columns = Vec::new();
        for (part, arrivals) in [
            (Part::Replay, "as logged"),
            (Part::BurstyFormula, "fitted bursts"),
            (Part::PoissonFormula, "Poisson"),
        ] {
            let json = &mut answer.json[&part.to_string()];
            let mut column =
                Answer::column(plain_name(part), json, &["throughput", "mean_in_system"]);
            if let Some(servers) = json["servers"].as_u64().filter(|_| self.shrinkage.is_some()) {
                json["staff"] = column.staff(servers, self.shrinkage)?.json["staff"].take();
            }
            column.row("arrivals", arrivals).rows.rotate_right(1);
            columns.push(column);
        }
        answer.side_by_side(&columns);
        if self.servers.is_some() {
            answer.score("replay", evaluation.meets_targets(), targets);
        }
        let advice = answer.json.get("advice").and_then(Value::as_str).map(crate::table::wrapped);
        answer.block(advice.unwrap_or_default());
        if self.check.check {
            answer
                .block("The check simulates the Poisson formula's queue, not the log's arrivals.");
        }
        answer.check(evaluation, plain_name);
        Ok(())
    }
}

fn show_progress(bar: &ProgressBar, bytes: u64, size: Option<u64>) {
    if bytes >= BAR_FROM_BYTES && bar.position() < BAR_FROM_BYTES {
        let template =
            if size.is_some() { "{msg} {wide_bar} {bytes}/{total_bytes}" } else { "{msg} {bytes}" };
        bar.set_style(ProgressStyle::with_template(template).unwrap_or_else(|_| bar.style()));
        bar.set_length(size.unwrap_or(0));
        bar.set_message("reading");
        bar.set_draw_target(indicatif::ProgressDrawTarget::stderr());
    }
    bar.set_position(bytes);
}

fn describe(log: &Log, answer: &mut Answer) {
    answer
        .number("duration", Unit::Time, log.duration())
        .number("arrival_rate", Unit::Rate, log.arrival_rate())
        .number("interarrival_scv", Unit::Plain, log.interarrival_scv())
        .number("mean_service", Unit::Time, log.mean_service())
        .number("service_scv", Unit::Plain, log.service_scv())
        .number("offered_load", Unit::Plain, log.offered_load())
        .count("peak_concurrency", log.peak_concurrency());
    let curve = log.dispersion_curve();
    answer.set(
        "dispersion",
        Value::from_iter(
            curve.iter().map(|(window, value)| json!({"window": window, "value": value})),
        ),
    );
    if !curve.is_empty() {
        let at = |&(window, value)| {
            format!("{} over {}", Unit::Plain.show(value), Unit::Time.show(window))
        };
        answer.row(
            "dispersion",
            format_args!("{} (Poisson: 1)", Vec::from_iter(curve.iter().map(at)).join(", ")),
        );
    }
}

fn diagnose(log: &Log, answer: &mut Answer) {
    let diagnosis = log.diagnosis();
    for finding in diagnosis.findings() {
        match *finding {
            Finding::CoarseClock { tick, .. } => {
                let tick = Unit::Time.show(tick).replace(' ', "");
                answer.warn(
                    WarningKind::PoorFit,
                    format_args!("{finding}; --spread {tick} spreads them over its tick"),
                )
            }
            _ => answer.warn(WarningKind::PoorFit, finding),
        };
    }
    answer.set("findings", json!(diagnosis.findings())).set("trust", json!(diagnosis.trust()));
}

fn counted(servers: u64) -> String {
    format!("{servers} server{}", if servers == 1 { "" } else { "s" })
}
