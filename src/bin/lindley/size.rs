//! The command `size`: the least servers, or the greatest arrival rate, that meet targets.

use lindley::{Evaluation, Figure, Queue, Target, Workload, evaluate};

use crate::answer::Answer;
use crate::check::plain_name;
use crate::failure::{Failure, Outcome};
use crate::figures::{label, shown, unit_of};
use crate::plot::{self, Chart, Mark};
use crate::table::Unit;
use crate::target_flags::{self, TargetFlags};
use crate::{Asked, queue, values};

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    targets: TargetFlags,
    /// The share of paid time lost to breaks, training and absence, which staff must cover
    #[arg(long, value_name = "SHARE", value_parser = values::share, help_heading = "Staff")]
    shrinkage: Option<f64>,
    /// In a batch: give each size's headroom too, as a single answer always does
    #[arg(long, help_heading = "Figures")]
    headroom: bool,
    #[command(flatten)]
    pool: queue::Args,
}

/// What the flags leave open.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Sought {
    Servers,
    ArrivalRate,
}

pub fn run(args: &Args, asked: Asked) -> Outcome<Answer> {
    let pool = &args.pool;
    let targets = args.targets.required(pool.figures.within)?;
    let sought = if pool.servers.is_given() { Sought::ArrivalRate } else { Sought::Servers };
    let (queue, evaluation) = sized(args, &targets, asked)?;
    let goal = target_flags::describe(&targets);
    let (title, key, name) = match sought {
        Sought::Servers => ("The least servers", "servers", "servers"),
        Sought::ArrivalRate => ("The greatest arrival rate", "arrival_rate", "rate"),
    };
    let mut answer = Answer::new(format_args!("{title} for {goal}: {queue}"));
    answer.figures(&evaluation, &[]).staff(queue.servers().unwrap_or(0), args.shrinkage)?;
    for tail in ["heavy_tail", "light_tail"] {
        if let Some(size) = answer.json.get(tail).map(|sized| shown(key, &sized[key])) {
            answer.row(&format!("{name} with a {tail}"), size).after(key);
        }
    }
    answer.check(&evaluation, plain_name);
    if let Some(path) = &pool.plot.plot {
        let charts = targets.iter().map(|target| chart(pool, &queue, target, sought));
        plot::save(path, &charts.collect::<Vec<_>>())?;
    }
    Ok(answer)
}

fn sized(args: &Args, targets: &[Target], asked: Asked) -> Outcome<(Queue, Evaluation)> {
    let pool = &args.pool;
    let service = pool.servers.service(&pool.workload)?;
    let given = pool.arrivals.workload(service.clone())?;
    if !pool.servers.is_given() {
        let advice =
            "give --arrival-rate to find the least servers, or --servers to find the greatest rate";
        let load = pool.workload.apply(given.ok_or_else(|| Failure::usage(advice))?)?;
        return pool.check.ask(|question| {
            let question = if asked == Asked::Alone || args.headroom {
                question
            } else {
                question.without_headroom()
            };
            load.size_servers(targets, &pool.add_to(question, targets)?)
        });
    }
    // --interarrival, --arrivals and --group-size still give the shape of the arrivals.
    if pool.arrivals.fix_the_rate() {
        let advice = "leave out the servers or the arrivals: `size` finds the one that is missing";
        return Err(Failure::usage(advice));
    }
    let queue = pool
        .servers
        .queue(pool.workload.apply(Workload::new(pool.arrivals.process()?, service)?)?)?;
    pool.check.ask(|question| queue.size_arrival_rate(targets, &pool.add_to(question, targets)?))
}

/// A target's figure on both sides of the answer. Sizes that have no figure are left out.
fn chart(pool: &queue::Args, queue: &Queue, target: &Target, sought: Sought) -> Chart {
    const STEPS: u32 = 24;
    let (load, figure) = (queue.workload(), target.figure());
    let (axis, found, from, to) = match sought {
        Sought::Servers => {
            let servers = queue.servers().unwrap_or(0) as f64;
            let reach = (servers - load.offered_load()).max(servers.sqrt()).max(5.0).ceil();
            (("servers", Unit::Plain), servers, (servers - reach).max(1.0), servers + reach)
        }
        Sought::ArrivalRate => {
            let rate = load.arrival_rate();
            (("arrival rate", Unit::Rate), rate, 0.7 * rate, 1.15 * rate)
        }
    };
    let value_at = |x: f64| -> Outcome<f64> {
        let other = match sought {
            Sought::Servers => Queue::new(load.clone(), x as u64)?,
            Sought::ArrivalRate => pool.servers.queue(load.clone().with_arrival_rate(x)?)?,
        };
        Ok(evaluate(&other, &pool.check.for_plot()?.with_figures(&[figure])?)?.get(figure)?.value())
    };
    let place = |step: u32| {
        let x = from + (to - from) * f64::from(step) / f64::from(STEPS);
        if sought == Sought::Servers { x.round() } else { x }
    };
    let mut places: Vec<f64> = (0..=STEPS).map(place).chain([found]).collect();
    places.sort_by(f64::total_cmp);
    places.dedup();
    let curve: Vec<_> = places.into_iter().filter_map(|x| Some((x, value_at(x).ok()?))).collect();
    let shown = if load.patience().is_some() { figure } else { figure.over_all_jobs() };
    let name = label(shown);
    let chart = Chart::new(target_flags::describe(&[*target]), axis, (&name, unit_of(figure)));
    let spans_decades = !matches!(figure, Figure::ServiceLevel(_) | Figure::Utilization)
        && curve.iter().all(|point| point.1 > 0.0)
        && curve.iter().any(|point| point.1 > 10.0 * target.limit());
    let start = curve.first().map_or(from, |point| point.0);
    let chosen = curve.iter().copied().find(|point| point.0 == found);
    (if spans_decades { chart.with_log_y() } else { chart })
        .with(Mark::Line, &name, curve)
        .with(Mark::Limit, "target", [(start, target.limit()), (to, target.limit())])
        .with(Mark::Points, format!("{}: {}", axis.0, axis.1.show(found)), chosen)
}
