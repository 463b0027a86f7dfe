//! The command `burst`: how a backlog builds and drains as load and servers change.

use std::path::Path;

use lindley::simulate::{self, Report};
use lindley::varying::{Schedule, Snapshot, Stage, Transient};
use lindley::{Dist, Error, Figure};
use serde_json::{Value, json};

use crate::answer::{Answer, number};
use crate::check::{CheckFlags, or_simulated};
use crate::failure::{Failure, Outcome};
use crate::figures::unit_of;
use crate::plot::{self, Chart, Mark, PlotFlag};
use crate::table::{self, Unit};
use crate::values;

const PLOT_POINTS: usize = 161;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// An arrival rate and how long it lasts, as 120/s@90s, or 120/s@90s@40 with its own number
    /// of servers; repeats, one after another
    #[arg(long, required = true, value_name = "RATE@TIME[@K]", value_parser = stage)]
    stage: Vec<Stage>,
    /// The mean service time. A law other than the exponential needs --check
    #[arg(long, value_name = "LAW", value_parser = values::law)]
    service: Dist,
    /// The servers at the start, and in each stage without a number of its own
    #[arg(long, value_name = "K", value_parser = values::count)]
    servers: Option<u64>,
    /// The jobs present at the start, those in service included
    #[arg(long, value_name = "N", value_parser = values::count, default_value = "0")]
    backlog: u64,
    /// The mean time that a job waits before it gives up
    #[arg(long, value_name = "LAW", value_parser = values::law)]
    patience: Option<Dist>,
    /// Servers ordered at the start, on top of those of every stage
    #[arg(long, value_name = "K", value_parser = values::count)]
    extra_servers: Option<u64>,
    /// The time that added servers take to start work
    #[arg(long, value_name = "TIME", value_parser = values::time)]
    startup_delay: Option<f64>,
    /// A percentile of the wait to show, as 0.99 or p99; repeats [default: p50, p99]
    #[arg(long, value_name = "P", value_parser = values::probability, help_heading = "Figures")]
    quantile: Vec<f64>,
    /// Show the service level: the chance of starting service within this time
    #[arg(long, value_name = "TIME", value_parser = values::time, help_heading = "Figures")]
    within: Option<f64>,
    /// Also show the figures at this many evenly spaced times
    #[arg(long, value_name = "N", value_parser = values::count, help_heading = "Figures")]
    points: Option<u64>,
    #[command(flatten)]
    plot: PlotFlag,
    #[command(flatten)]
    check: CheckFlags,
}

fn stage(text: &str) -> Result<Stage, Box<dyn std::error::Error + Send + Sync>> {
    let read = |rate, duration| Stage::new(values::rate(rate)?, values::time(duration)?);
    match text.split('@').collect::<Vec<_>>()[..] {
        [rate, duration] => Ok(read(rate, duration)?),
        [rate, duration, servers] => {
            Ok(read(rate, duration)?.with_servers(values::count(servers)?)?)
        }
        _ => {
            Err("it must be a rate and a time, as 120/s@90s, or with servers, as 120/s@90s@40"
                .into())
        }
    }
}

pub fn run(args: &Args) -> Outcome<Answer> {
    let schedule = args.schedule()?;
    let solved = match schedule.solve() {
        Err(error @ Error::NoFormula { .. }) if args.check.check => Err(error),
        solved => Ok(solved?),
    };
    let figures = args.figures(if solved.is_ok() { &[0.5, 0.99] } else { &[] });
    let report = args.check.run(&figures, |options| simulate::cross_check(&schedule, options))?;
    let mut answer =
        Answer::new("The state at the end of each stage, and the wait of a job that arrives then");
    if let Some(within) = args.within {
        answer.set("within", within);
    }
    let (mut stages, mut time) = (Vec::new(), 0.0);
    for (index, stage) in schedule.stages().iter().enumerate() {
        time += stage.duration();
        let mut part = Answer::new(format_args!("stage {}", index + 1));
        part.number("time", Unit::Time, time).number(
            "arrival_rate",
            Unit::Rate,
            stage.arrival_rate(),
        );
        let end = solved.as_ref().map(|solved| (&solved.stage_ends()[index], solved.method()));
        if let Ok((end, _)) = end {
            part.count("servers", end.servers());
        }
        part.figures(&figures, |figure| {
            let found = match end {
                Ok((end, method)) => end.figure(figure).map(|value| (value, method)),
                Err(error) => Err(error.clone()),
            };
            or_simulated(found, report.as_ref(), format_args!("stages.{index}.{figure}"))
        })?;
        stages.push(part);
    }
    answer.list("stages", &stages);
    match &solved {
        Ok(solved) => describe(args, solved, &mut answer)?,
        Err(_) => describe_simulated(args, report.as_ref(), &mut answer)?,
    }
    if let Some(report) = &report {
        answer.check_with(report, |row| match row.figure() {
            Some(figure) => (row.name().into(), unit_of(figure)),
            None => (row.name().into(), Unit::Time),
        });
    }
    Ok(answer)
}

impl Args {
    fn schedule(&self) -> Outcome<Schedule> {
        if self.servers.is_none() && self.stage.iter().any(|stage| stage.servers().is_none()) {
            return Err(Failure::usage(
                "give --servers, or servers for every stage, as 120/s@90s@40",
            ));
        }
        let servers = self.servers.or(self.stage[0].servers()).unwrap_or(0);
        let raised = |stage: &Stage| {
            let own = stage.servers().unwrap_or(servers);
            stage.with_servers(own.saturating_add(self.extra_servers.unwrap_or(0)))
        };
        let stages = self.stage.iter().map(raised).collect::<Result<Vec<_>, _>>()?;
        let schedule = Schedule::new(&stages, self.service.clone(), servers)?
            .with_backlog(self.backlog)?
            .with_startup_delay(self.startup_delay.unwrap_or(0.0))?;
        Ok(self.patience.iter().cloned().fold(schedule, Schedule::with_patience))
    }

    fn figures(&self, usual: &[f64]) -> Vec<Figure> {
        use Figure::*;
        let mut figures =
            vec![MeanInSystem, MeanQueueLength, Utilization, WaitProbability, MeanWait];
        figures.extend(self.patience.as_ref().map(|_| AbandonProbability));
        figures.extend(self.within.map(ServiceLevel));
        let quantiles = if self.quantile.is_empty() { usual } else { &self.quantile };
        figures.extend(quantiles.iter().copied().map(WaitQuantile));
        figures
    }
}

fn describe(args: &Args, solved: &Transient, answer: &mut Answer) -> Outcome<()> {
    let at = |snapshot: &Snapshot| format!("at {}", Unit::Time.show(snapshot.time()));
    let (peak, queue, method) = (solved.peak(), solved.peak_queue(), solved.method());
    let show = |value| Unit::Plain.show(value);
    answer
        .set("peak", point(peak, args.within)?)
        .row("peak in system", format!("{} {}", show(peak.mean_in_system()?), at(peak)))
        .set("peak_queue", point(queue, args.within)?)
        .row("peak queue length", format!("{} {}", show(queue.mean_queue_length()?), at(queue)))
        .number("drain_start", Unit::Time, solved.drain_start())
        .figure("mean_drain_time", Unit::Time, solved.mean_drain_time(), method)
        .set("error_bound", solved.error_bound())
        .warn_all(solved.warnings());
    if let Some(points) = args.points {
        let curve = solved.curve(points.try_into().unwrap_or(usize::MAX))?;
        let mut rows = vec![
            ["time", "servers", "in system", "queue length", "mean wait"]
                .map(String::from)
                .to_vec(),
        ];
        for now in &curve {
            rows.push(vec![
                Unit::Time.show(now.time()),
                now.servers().to_string(),
                show(now.mean_in_system()?),
                show(now.mean_queue_length()?),
                Unit::Time.show(now.mean_wait()?),
            ]);
        }
        let curve = curve.iter().map(|now| point(now, args.within));
        answer.set("curve", curve.collect::<Outcome<Vec<_>>>()?).block(table::aligned(&rows));
    }
    args.plot.plot.as_ref().map_or(Ok(()), |path| draw(path, solved))
}

fn describe_simulated(args: &Args, report: Option<&Report>, answer: &mut Answer) -> Outcome<()> {
    if args.points.is_some() || args.plot.plot.is_some() {
        return Err(Failure::usage("--points and --plot need exponential service and patience"));
    }
    if let Some(drain) = report.and_then(|report| report.get("mean_drain_time").ok()) {
        answer.figure(
            drain.name(),
            Unit::Time,
            drain.estimate().value(),
            drain.estimate().method(),
        );
    }
    Ok(())
}

fn point(now: &Snapshot, within: Option<f64>) -> Outcome<Value> {
    let mut point = json!({
        "time": now.time(),
        "arrival_rate": now.arrival_rate(),
        "servers": now.servers(),
        "mean_in_system": now.mean_in_system()?,
        "mean_queue_length": now.mean_queue_length()?,
        "utilization": now.utilization()?,
        "wait_probability": now.wait_probability()?,
        "mean_wait": number(now.mean_wait()?),
        "abandon_probability": now.abandon_probability()?,
    });
    if let Some(within) = within {
        point["service_level"] = now.service_level(within)?.into();
    }
    Ok(point)
}

fn draw(path: &Path, solved: &Transient) -> Outcome<()> {
    let mut curve = solved.curve(PLOT_POINTS)?;
    curve.extend(solved.stage_ends().iter().chain([solved.peak()]).cloned());
    curve.sort_by(|a, b| a.time().total_cmp(&b.time()));
    let series = |value: &dyn Fn(&Snapshot) -> lindley::Result<f64>| {
        curve.iter().map(|now| Ok((now.time(), value(now)?))).collect::<Outcome<Vec<_>>>()
    };
    let time = ("time", Unit::Time);
    let jobs = Chart::new("Jobs present", time, ("jobs", Unit::Plain))
        .with(Mark::Line, "mean", series(&Snapshot::mean_in_system)?)
        .with(Mark::Line, "p95", series(&|now| Ok(now.in_system_quantile(0.95)? as f64))?)
        .with(Mark::Dashes, "servers", series(&|now| Ok(now.servers() as f64))?);
    let waits = Chart::new(
        "The wait of a job that arrives at each time",
        time,
        ("wait", Unit::Time),
    )
    .with(Mark::Line, "mean", series(&Snapshot::mean_wait)?);
    plot::save(path, &[jobs, waits])
}
