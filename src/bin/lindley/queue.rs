//! The command `queue`: the figures of one pool.

use std::path::Path;

use lindley::simulate::{self, Report};
use lindley::{Error, Figure, Queue, SteadyState, Target};

use crate::answer::Answer;
use crate::check::{CheckFlags, or_simulated};
use crate::failure::{Failure, Outcome};
use crate::figures::FigureFlags;
use crate::plot::{self, Chart, Mark, PlotFlag};
use crate::table::Unit;
use crate::values;
use crate::workload_flags::{ArrivalFlags, PERCENTILES_WARNING, ServerFlags, WorkloadFlags};

/// The quantiles of the wait that a plot shows as simulated points.
const PLOTTED: [f64; 8] = [0.5, 0.75, 0.9, 0.95, 0.98, 0.99, 0.997, 0.999];

/// The flags that `size` shares.
#[derive(Debug, clap::Args)]
#[group(id = "pool")]
pub struct Args {
    #[command(flatten)]
    pub arrivals: ArrivalFlags,
    #[command(flatten)]
    pub workload: WorkloadFlags,
    #[command(flatten)]
    pub servers: ServerFlags,
    #[command(flatten)]
    pub figures: FigureFlags,
    /// Show the share of time with this many jobs present; repeats
    #[arg(long, value_name = "N", value_parser = values::count, help_heading = "Figures")]
    state: Vec<u64>,
    #[command(flatten)]
    check: CheckFlags,
    #[command(flatten)]
    pub plot: PlotFlag,
}

pub fn run(args: &Args) -> Outcome<Answer> {
    let load = args.arrivals.workload(args.servers.service(&args.workload)?)?.ok_or_else(|| {
        Failure::usage(
            "give --arrival-rate, --interarrival, --arrivals, or --population with --think-time",
        )
    })?;
    let queue = args.servers.queue(args.workload.apply(load)?)?;
    let mut answer = Answer::new(&queue);
    answer.set("model", queue.to_string());
    answer.set("servers", queue.servers().map_or("inf".into(), serde_json::Value::from));
    answer.number("arrival_rate", Unit::Rate, queue.workload().arrival_rate());
    let unlisted = if args.plot.plot.is_some() { &PLOTTED[..] } else { &[] };
    let unlisted: Vec<_> = unlisted.iter().copied().map(Figure::WaitQuantile).collect();
    let (steady, report) = args.describe(&queue, &[], &unlisted, &mut answer)?;
    if let Some(path) = &args.plot.plot {
        draw_tail(path, &queue, steady.as_ref(), report.as_ref())?;
    }
    Ok(answer)
}

impl Args {
    /// Adds the figures of a queue to an answer. A check also estimates the `unlisted` ones.
    pub fn describe(
        &self,
        queue: &Queue,
        targets: &[Target],
        unlisted: &[Figure],
        answer: &mut Answer,
    ) -> Outcome<(Option<SteadyState>, Option<Report>)> {
        let load = queue.workload();
        answer.number("mean_service", Unit::Time, load.service().mean());
        answer.number("offered_load", Unit::Plain, load.offered_load());
        if let Some(within) = self.figures.within {
            answer.number("within", Unit::Time, within);
        }
        if load.service().given_percentiles().is_some() {
            answer.warn(PERCENTILES_WARNING);
        }
        let mut figures = self.figures.figures(targets);
        if load.patience().is_some() {
            let quantiles = self.figures.quantiles(targets);
            figures.extend([Figure::ServedMeanWait, Figure::ServedMeanResponse]);
            figures.extend(quantiles.iter().copied().map(Figure::ServedWaitQuantile));
            figures.extend(quantiles.iter().copied().map(Figure::ServedResponseQuantile));
        }
        figures.extend(self.state.iter().copied().map(Figure::StateProbability));
        let steady = match queue.solve() {
            Err(error) if !(self.check.check && matches!(error, Error::NoFormula { .. })) => {
                return Err(error.into());
            }
            steady => steady,
        };
        let report = self
            .check
            .run(&[&figures, unlisted].concat(), |options| simulate::cross_check(queue, options))?;
        if let Ok(steady) = &steady {
            answer.warn_all(steady.warnings());
        }
        answer.figures(&figures, |figure| {
            let by_formula =
                |steady: SteadyState| Ok((steady.figure(figure)?, steady.method_of(figure)));
            or_simulated(steady.clone().and_then(by_formula), report.as_ref(), figure)
        })?;
        if let Some(report) = &report {
            answer.check(report);
        }
        Ok((steady.ok(), report))
    }
}

fn draw_tail(
    path: &Path,
    queue: &Queue,
    steady: Option<&SteadyState>,
    report: Option<&Report>,
) -> Outcome<()> {
    let mut chart = Chart::new(queue, ("wait", Unit::Time), ("jobs that wait longer", Unit::Share));
    if let Some(steady) = steady {
        match tail_curve(steady) {
            Ok(curve) => {
                chart = chart.with(Mark::Line, steady.method_of(Figure::WaitQuantile(0.5)), curve)
            }
            Err(Error::NoFormula { .. }) if report.is_some() => {}
            Err(error) => return Err(error.into()),
        }
    }
    let points = report.iter().flat_map(|report| report.comparisons()).filter_map(|row| {
        let value = row.estimate().value();
        match row.figure()? {
            Figure::WaitProbability => Some((0.0, value)),
            Figure::WaitQuantile(p) if value > 0.0 => Some((value, 1.0 - p)),
            _ => None,
        }
    });
    plot::save(path, &[chart.with_log_y().with(Mark::Points, "simulated", points)])
}

/// The tail of the wait down to 1 job in 10,000 or, where few wait, to 1 in 100 of those.
fn tail_curve(steady: &SteadyState) -> lindley::Result<Vec<(f64, f64)>> {
    const STEPS: u32 = 120;
    let risk = (0.01 * steady.wait_tail(0.0)?).clamp(1e-12, 1e-4);
    let end = steady.wait_quantile(1.0 - risk).or_else(|_| steady.wait_quantile(0.999))?;
    let times = (0..=STEPS).map(|step| end * f64::from(step) / f64::from(STEPS));
    times.map(|t| Ok((t, steady.wait_tail(t)?))).collect()
}
