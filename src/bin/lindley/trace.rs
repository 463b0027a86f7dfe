//! The command `trace`: a log's replay, beside the formulas for it.

mod charts;

use std::path::PathBuf;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use lindley::io::LogColumns;
use lindley::queue::staff_for;
use lindley::trace::{BurstyWorkload, Finding, Log, Replay, Scaling, Trust};
use lindley::{Figure, Queue, SteadyState, Target, Workload, simulate};
use serde_json::{Value, json};

use crate::answer::Answer;
use crate::check::CheckFlags;
use crate::failure::{Failure, Outcome};
use crate::figures::{FigureFlags, key_of, unit_of};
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
    #[arg(long, value_name = "COLUMN", required = true)]
    service_column: Vec<String>,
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

/// The two formulas for a log. Either may have no answer where the replay has one.
enum Formula {
    Bursty(lindley::Result<BurstyWorkload>),
    Poisson(lindley::Result<Workload>),
}

impl Formula {
    fn key(&self) -> &'static str {
        match self {
            Self::Bursty(_) => "bursty_formula",
            Self::Poisson(_) => "formula",
        }
    }

    fn name(&self) -> &'static str {
        match self {
            Self::Bursty(_) => "bursty formula",
            Self::Poisson(_) => "Poisson formula",
        }
    }

    fn solve(&self, servers: u64) -> lindley::Result<SteadyState> {
        match self {
            Self::Bursty(load) => load.clone()?.solve(servers),
            Self::Poisson(load) => Queue::new(load.clone()?, servers)?.solve(),
        }
    }

    fn servers_for(&self, targets: &[Target]) -> lindley::Result<u64> {
        match self {
            Self::Bursty(load) => load.clone()?.servers_for(targets),
            Self::Poisson(load) => load.clone()?.servers_for(targets),
        }
    }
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
    let trust = diagnose(&log, &mut answer);
    let mut charts = Vec::from_iter(args.plot.plot.as_ref().map(|_| charts::load_chart(&log)));

    if args.servers.is_some() || !targets.is_empty() {
        bar.set_message("replaying");
        let replay = log.replay(args.servers.map_or_else(|| log.servers_for(&targets), Ok)?)?;
        bar.set_message("fitting bursts");
        let formulas = [Formula::Bursty(log.bursty_workload()), Formula::Poisson(log.workload())];
        let comparison = Comparison { args, log: &log, targets: &targets, replay, formulas };
        if let Some(load) = charts.pop() {
            bar.set_message("plotting");
            charts = comparison.charts(load);
        }
        bar.finish_and_clear();
        comparison.report(trust, &mut answer)?;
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
        let (mut log, summary) =
            LogColumns::new(&self.arrival_column, &services)?.read(&self.file, &options)?;
        if let Some(tick) = self.spread {
            log = log.spread(tick, self.check.seed.unwrap_or(1))?;
        }
        if let Some(factor) = self.scale {
            log = log.scaled(factor, self.scale_by)?;
            answer.number("scale", Unit::Plain, factor);
        }
        answer.count("jobs", log.jobs().len() as u64).warn_all(summary.warnings());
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
    let shortest = 10_f64.powf(log.mean_service().max(1.0 / log.arrival_rate()).log10().round());
    let windows = (0..4).map(|step| shortest * 10_f64.powi(step));
    let windows = windows.take_while(|window| 10.0 * window <= log.duration());
    let curve: Vec<_> = windows
        .filter_map(|window| Some((window, log.index_of_dispersion(window).ok()?)))
        .collect();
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

fn diagnose(log: &Log, answer: &mut Answer) -> Trust {
    let diagnosis = log.diagnosis();
    for finding in diagnosis.findings() {
        match *finding {
            Finding::CoarseClock { tick, .. } => {
                let tick = Unit::Time.show(tick).replace(' ', "");
                answer.warn(format_args!("{finding}; --spread {tick} spreads them over its tick"))
            }
            _ => answer.warn(finding),
        };
    }
    answer.set("findings", json!(diagnosis.findings())).set("trust", json!(diagnosis.trust()));
    diagnosis.trust()
}

struct Comparison<'a> {
    args: &'a Args,
    log: &'a Log,
    targets: &'a [Target],
    replay: Replay,
    formulas: [Formula; 2],
}

impl Comparison<'_> {
    fn report(&self, trust: Trust, answer: &mut Answer) -> Outcome<()> {
        let Self { args, log, targets, replay, .. } = self;
        let figures = args.figures.figures(targets);
        let mut first = self.column("replay", Some(replay.servers()))?;
        first.figures(&figures, |figure| Ok((replay.figure(figure)?, replay.method())))?;
        let (mut columns, mut sizes) = (vec![first], Vec::new());
        for formula in &self.formulas {
            let servers = args.servers.map_or_else(|| formula.servers_for(targets), Ok);
            let mut column = self.column(formula.key(), servers.as_ref().ok().copied())?;
            sizes.push(servers.as_ref().ok().copied());
            match servers.and_then(|servers| formula.solve(servers)) {
                Ok(steady) => drop(column.steady_state(&figures, &steady)?),
                Err(error) => {
                    answer.warn(format_args!(
                        "the {} has no answer: {}",
                        formula.name(),
                        Failure::from(error)
                    ));
                    for &figure in &figures {
                        leave_empty(&mut column, figure);
                    }
                }
            }
            columns.push(column);
        }
        for column in &mut columns {
            column.keep_rows(|key| !["throughput", "mean_in_system"].contains(&key));
        }
        answer.named(None, &columns);

        if args.servers.is_some() && !targets.is_empty() {
            let met =
                targets.iter().map(|target| replay.meets(target)).collect::<Result<Vec<_>, _>>()?;
            let meets = met.into_iter().all(|is_met| is_met);
            let (verb, goal) =
                (if meets { "meets" } else { "misses" }, target_flags::describe(targets));
            answer.set("meets_targets", meets).block(format_args!("The replay {verb} {goal}."));
        }
        if log.offered_load() >= replay.servers() as f64 && log.duration() > 0.0 {
            answer.warn("the servers are overloaded: the replay's waits are finite only because the log ends");
        }
        let highest = args.figures.quantiles(targets).into_iter().fold(0.0, f64::max);
        if (1.0 - highest) * (log.jobs().len() as f64) < 9.99 && log.jobs().len() >= 100 {
            let share = Unit::Share.show(1.0 - highest);
            answer.warn(format_args!(
                "the replay's slowest {share} is fewer than 10 jobs, so that percentile is rough"
            ));
        }
        self.advise(trust, sizes[1], answer)?;
        self.check(sizes[1], &figures, answer)
    }

    /// The replay needs no check. This one tells the formula's own error from that of its premise.
    fn check(&self, servers: Option<u64>, figures: &[Figure], answer: &mut Answer) -> Outcome<()> {
        let report = self.args.check.run(figures, |options| {
            let load = self.log.workload()?;
            let servers = servers.map_or_else(|| load.servers_for(self.targets), Ok)?;
            simulate::cross_check(&Queue::new(load, servers)?, options)
        })?;
        if let Some(report) = report {
            answer
                .block("The check simulates the Poisson formula's queue, not the log's arrivals.")
                .check(&report);
        }
        Ok(())
    }

    fn column(&self, key: &str, servers: Option<u64>) -> Outcome<Answer> {
        let mut column = Answer::new(key);
        column.row(
            "arrivals",
            match key {
                "replay" => "as logged",
                "formula" => "Poisson",
                _ => "fitted bursts",
            },
        );
        match servers {
            Some(servers) => column.count("servers", servers),
            None => column.set("servers", Value::Null).row("servers", "-"),
        };
        if let Some((servers, shrinkage)) = servers.zip(self.args.shrinkage) {
            column.count("staff", staff_for(servers as f64, shrinkage)?);
        }
        Ok(column)
    }

    /// Says which number to go by, and what the Poisson size would do to this log.
    fn advise(
        &self,
        trust: Trust,
        poisson_servers: Option<u64>,
        answer: &mut Answer,
    ) -> Outcome<()> {
        let servers = self.replay.servers();
        let mut outcome = String::new();
        if let Some(fewer) = poisson_servers.filter(|&size| size < servers) {
            let short = self.log.replay(fewer)?;
            let mut misses = Vec::new();
            for target in self.targets.iter().filter(|target| short.meets(target) == Ok(false)) {
                let figure = target.figure().over_all_jobs();
                let value = unit_of(figure).show(short.figure(figure)?);
                misses.push(format!("a {} of {value}", key_of(figure).replace('_', " ")));
            }
            outcome = format!(
                "; on the Poisson formula's {} this log has {}",
                counted(fewer),
                misses.join(" and ")
            );
        }
        let size = if self.args.servers.is_some() {
            String::new()
        } else {
            format!("'s {}", counted(servers))
        };
        match trust {
            Trust::Replay => answer.warn(format_args!("trust the replay{size}, not the Poisson formula{outcome}")),
            Trust::Either => answer.block(crate::table::wrapped(&format!(
                "The log passes as steady and Poisson: the formula gives the long run, and the replay is one sample of it{outcome}."
            ))),
            _ => answer.warn("trust neither the replay nor the formulas beyond this log as it is written"),
        };
        Ok(())
    }
}

/// Keeps a figure's key in JSON where the formula has no answer at all.
fn leave_empty(column: &mut Answer, figure: Figure) {
    let key = key_of(figure);
    column.set(&key, Value::Null);
    match figure {
        Figure::WaitQuantile(p) => column.move_to_list(&key, "wait_quantiles", "p", p.into()),
        Figure::ResponseQuantile(p) => {
            column.move_to_list(&key, "response_quantiles", "p", p.into())
        }
        _ => {}
    }
}

fn counted(servers: u64) -> String {
    format!("{servers} server{}", if servers == 1 { "" } else { "s" })
}
