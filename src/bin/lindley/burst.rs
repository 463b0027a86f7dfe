//! The command `burst`: how a backlog builds and drains as load and servers change.

use std::path::Path;

use lindley::evaluate::Part;
use lindley::varying::{Schedule, Snapshot, Stage, Transient};
use lindley::{Dist, Figure, evaluate};
use serde_json::{Value, json};

use crate::answer::{Answer, number};
use crate::check::{CheckFlags, plain_name};
use crate::failure::{Failure, Outcome};
use crate::figures::{cell, shown};
use crate::plot::{self, Chart, Mark, PlotFlag};
use crate::table::{self, Cell, Layout, Unit};
use crate::values;

const PLOT_POINTS: usize = 161;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// An arrival rate and how long it lasts, as 120/s@90s, or 120/s@90s@40 with its own number
    /// of servers; repeats, one after another
    #[arg(long, required = true, value_name = "RATE@TIME[@K]", value_parser = stage)]
    stage: Vec<Stage>,
    /// The law of service time, or its mean if it is exponential
    #[arg(long, value_name = "LAW", value_parser = values::law)]
    service: Dist,
    /// The servers at the start, and in each stage without a number of its own
    #[arg(long, value_name = "K", value_parser = values::count)]
    servers: Option<u64>,
    /// The jobs present at the start, those in service included
    #[arg(long, value_name = "N", value_parser = values::count, default_value = "0")]
    backlog: u64,
    /// The law of the time that a job waits before it gives up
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
    let usual = if args.quantile.is_empty() { &[0.5, 0.99][..] } else { &[] };
    let waits =
        |shares: &[f64]| shares.iter().copied().map(Figure::WaitQuantile).collect::<Vec<_>>();
    let evaluation = args.check.ask(|question| {
        let question = question.with_figures(args.within.map(Figure::ServiceLevel).as_slice())?;
        evaluate(
            &schedule,
            &question.with_optional_figures(&waits(usual))?.with_figures(&waits(&args.quantile))?,
        )
    })?;
    let mut answer =
        Answer::new("The state at the end of each stage, and the wait of a job that arrives then");
    answer
        .figures(&evaluation, &["within"])
        .parts("stages", &[], |stage| plain_name(Part::Stage(stage)));
    for (peak, figure, name) in [
        ("peak", "mean_in_system", "peak in system"),
        ("peak_queue", "mean_queue_length", "peak queue length"),
    ] {
        let at = |now: &Value| {
            format!("{} at {}", shown(figure, &now[figure]), shown("time", &now["time"]))
        };
        answer.json.get(peak).map(at).map(|text| answer.row(name, text));
    }
    if args.points.is_some() || args.plot.plot.is_some() {
        let solved = schedule
            .solve()
            .map_err(|error| Failure::Advised(error, "only --points and --plot need that"))?;
        add_curve(args, &solved, &mut answer)?;
    }
    answer.check(&evaluation, plain_name);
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
}

fn add_curve(args: &Args, solved: &Transient, answer: &mut Answer) -> Outcome<()> {
    if let Some(points) = args.points {
        let curve = solved.curve(points.try_into().unwrap_or(usize::MAX))?;
        let curve = curve.iter().map(|now| point(now, args.within)).collect::<Outcome<Vec<_>>>()?;
        let keys = ["time", "servers", "mean_in_system", "mean_queue_length", "mean_wait"];
        let mut rows = vec![
            ["time", "servers", "in system", "queue length", "mean wait"].map(Cell::from).to_vec(),
        ];
        let points = curve.iter().filter_map(Value::as_object);
        rows.extend(points.map(|now| keys.map(|key| cell(key, &now[key], now)).to_vec()));
        answer.set("curve", curve).block(table::of_cells(&rows, Layout::Down));
    }
    args.plot.plot.as_ref().map_or(Ok(()), |path| draw(path, solved))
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
