//! The command `queue`: the figures of one pool.

use std::path::Path;

use lindley::{Figure, Queue, SteadyState, Target};

use crate::answer::Answer;
use crate::failure::{Failure, Outcome};
use crate::figures::FigureFlags;
use crate::plot::{self, Chart, Mark, PlotFlag};
use crate::table::Unit;
use crate::values;
use crate::workload_flags::{ArrivalFlags, PERCENTILES_WARNING, ServerFlags, WorkloadFlags};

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
    pub plot: PlotFlag,
}

pub fn run(args: &Args) -> Outcome<Answer> {
    let load = args.arrivals.workload(args.servers.service(&args.workload)?)?.ok_or_else(|| {
        Failure::usage("give --arrival-rate, --interarrival, or --population with --think-time")
    })?;
    let queue = args.servers.queue(args.workload.apply(load)?)?;
    let mut answer = Answer::new(&queue);
    answer.set("model", queue.to_string());
    answer.set("servers", queue.servers().map_or("inf".into(), serde_json::Value::from));
    answer.number("arrival_rate", Unit::Rate, queue.workload().arrival_rate());
    let steady = args.describe(&queue, &[], &mut answer)?;
    if let Some(path) = &args.plot.plot {
        draw_tail(path, &queue, &steady)?;
    }
    Ok(answer)
}

impl Args {
    /// Adds the figures of a queue to an answer.
    pub fn describe(
        &self,
        queue: &Queue,
        targets: &[Target],
        answer: &mut Answer,
    ) -> Outcome<SteadyState> {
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
        let steady = queue.solve()?;
        answer.steady_state(&figures, &steady)?;
        Ok(steady)
    }
}

fn draw_tail(path: &Path, queue: &Queue, steady: &SteadyState) -> Outcome<()> {
    const STEPS: u32 = 120;
    let end = steady.wait_quantile(0.9999)?;
    let times = (0..=STEPS).map(|step| end * f64::from(step) / f64::from(STEPS));
    let curve = times.map(|t| Ok((t, steady.wait_tail(t)?))).collect::<Outcome<Vec<_>>>()?;
    let chart = Chart::new(queue, ("wait", Unit::Time), ("jobs that wait longer", Unit::Share));
    plot::save(path, &[chart.with_log_y().with(Mark::Line, steady.method(), curve)])
}
