//! The command `queue`: the figures of one pool.

use std::path::Path;

use lindley::{Figure, Question, Queue, SteadyState, Target, evaluate};

use crate::answer::Answer;
use crate::check::{CheckFlags, plain_name};
use crate::failure::{Failure, Outcome};
use crate::figures::FigureFlags;
use crate::plot::{self, Chart, Mark, PlotFlag};
use crate::table::Unit;
use crate::values;
use crate::workload_flags::{ArrivalFlags, ServerFlags, WorkloadFlags};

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
    pub check: CheckFlags,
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
    let evaluation = args.check.ask(|question| evaluate(&queue, &args.add_to(question, &[])?))?;
    let mut answer = Answer::new(&queue);
    answer.figures(&evaluation, &["servers"]).check(&evaluation, plain_name);
    if let Some(path) = &args.plot.plot {
        draw_tail(path, &queue, &args.check)?;
    }
    Ok(answer)
}

impl Args {
    pub fn add_to(&self, question: Question, targets: &[Target]) -> lindley::Result<Question> {
        let states: Vec<Figure> =
            self.state.iter().copied().map(Figure::StateProbability).collect();
        self.figures.add_to(question, targets)?.with_figures(&states)
    }
}

/// The formula's curve, if there is one, and the points of any run.
fn draw_tail(path: &Path, queue: &Queue, check: &CheckFlags) -> Outcome<()> {
    let quantiles = PLOTTED.map(Figure::WaitQuantile);
    let evaluation = check.ask(|question| evaluate(queue, &question.with_figures(&quantiles)?))?;
    let simulated = |figure: Figure| match evaluation.check() {
        Some(report) => Some(report.get(figure).ok()?.estimate().value()),
        None => {
            evaluation.get(figure).ok().filter(|it| it.interval().is_some()).map(|it| it.value())
        }
    };
    let waits =
        PLOTTED.into_iter().filter_map(|p| Some((simulated(Figure::WaitQuantile(p))?, 1.0 - p)));
    let start = simulated(Figure::WaitProbability).map(|share| (0.0, share));
    let points: Vec<_> = start.into_iter().chain(waits.filter(|point| point.0 > 0.0)).collect();
    let mut chart = Chart::new(queue, ("wait", Unit::Time), ("jobs that wait longer", Unit::Share));
    match queue
        .solve()
        .and_then(|steady| Ok((steady.method_of(quantiles[0]), tail_curve(&steady)?)))
    {
        Ok((method, curve)) => chart = chart.with(Mark::Line, method, curve),
        Err(error) if points.is_empty() => return Err(error.into()),
        Err(_) => {}
    }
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
