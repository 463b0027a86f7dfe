//! The command `size`: the least servers, or the greatest arrival rate, that meet targets.

use lindley::dist::TailGuess;
use lindley::queue::staff_for;
use lindley::{Dist, Figure, Queue, Target, Workload};
use serde_json::{Value, json};

use crate::answer::Answer;
use crate::failure::{Failure, Outcome};
use crate::figures::{key_of, unit_of};
use crate::plot::{self, Chart, Mark};
use crate::table::Unit;
use crate::target_flags::{self, TargetFlags};
use crate::{queue, values};

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    targets: TargetFlags,
    /// The share of paid time lost to breaks, training and absence, which staff must cover
    #[arg(long, value_name = "SHARE", value_parser = values::share, help_heading = "Staff")]
    shrinkage: Option<f64>,
    #[command(flatten)]
    pool: queue::Args,
}

/// What the flags leave open.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Sought {
    Servers,
    ArrivalRate,
}

pub fn run(args: &Args) -> Outcome<Answer> {
    let pool = &args.pool;
    let targets = args.targets.required(pool.figures.within)?;
    let service = pool.servers.service(&pool.workload)?;
    let sought = if pool.servers.is_given() { Sought::ArrivalRate } else { Sought::Servers };
    let queue = sized(pool, service.clone(), &targets)?;
    let (servers, rate) = (queue.servers().unwrap_or(0), queue.workload().arrival_rate());
    let goal = target_flags::describe(&targets);
    let mut answer = Answer::new(match sought {
        Sought::Servers => format!("The least servers for {goal}: {queue}"),
        Sought::ArrivalRate => format!("The greatest arrival rate for {goal}: {queue}"),
    });
    answer.set("model", queue.to_string()).count("servers", servers);
    let staff = staff_for(servers as f64, args.shrinkage.unwrap_or(0.0));
    match args.shrinkage {
        Some(_) => answer.count("staff", staff?),
        None => answer.set("staff", servers),
    };
    answer.number("arrival_rate", Unit::Rate, rate);
    add_tail_guesses(&mut answer, pool, &service, &targets, sought)?;
    pool.describe(&queue, &targets, &[], &mut answer)?;
    if let Some(path) = &pool.plot.plot {
        let charts = targets.iter().map(|target| chart(pool, &queue, target, sought));
        plot::save(path, &charts.collect::<Vec<_>>())?;
    }
    Ok(answer)
}

fn sized(pool: &queue::Args, service: Dist, targets: &[Target]) -> Outcome<Queue> {
    let given = pool.arrivals.workload(service.clone())?;
    if !pool.servers.is_given() {
        let advice =
            "give --arrival-rate to find the least servers, or --servers to find the greatest rate";
        let load = pool.workload.apply(given.ok_or_else(|| Failure::usage(advice))?)?;
        let servers = load.servers_for(targets)?;
        return Ok(Queue::new(load, servers)?);
    }
    // --interarrival, --arrivals and --group-size still give the shape of the arrivals.
    if pool.arrivals.fix_the_rate() {
        let advice = "leave out the servers or the arrivals: `size` finds the one that is missing";
        return Err(Failure::usage(advice));
    }
    let load = pool.workload.apply(Workload::new(pool.arrivals.process()?, service)?)?;
    let rate = pool.servers.queue(load.clone())?.arrival_rate_for(targets)?;
    pool.servers.queue(load.with_arrival_rate(rate)?)
}

/// Past the last percentile the law is a guess, so shows what hangs on it.
fn add_tail_guesses(
    answer: &mut Answer,
    pool: &queue::Args,
    service: &Dist,
    targets: &[Target],
    sought: Sought,
) -> Outcome<()> {
    let Some(given) = service.given_percentiles() else { return Ok(()) };
    for (key, guess) in [("light_tail", TailGuess::Light), ("heavy_tail", TailGuess::Heavy)] {
        let law = Dist::percentiles(&given.clone().with_tail(guess)).map_err(Failure::from);
        match law.and_then(|law| sized(pool, law, targets)) {
            Ok(queue) => {
                let (servers, rate) =
                    (queue.servers().unwrap_or(0), queue.workload().arrival_rate());
                answer.set(key, json!({ "servers": servers, "arrival_rate": rate }));
                match sought {
                    Sought::Servers => answer.row(&format!("servers with a {key}"), servers),
                    Sought::ArrivalRate => {
                        answer.row(&format!("rate with a {key}"), Unit::Rate.show(rate))
                    }
                }
            }
            Err(failure) => answer
                .set(key, Value::Null)
                .warn(format!("with a {}, {failure}", key.replace('_', " "))),
        };
    }
    Ok(())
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
        Ok(other.solve()?.figure(figure)?)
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
    let name = key_of(shown).replace('_', " ");
    let chart = Chart::new(target_flags::describe(&[*target]), axis, (&name, unit_of(figure)));
    let spans_decades = !matches!(figure, Figure::ServiceLevel(_) | Figure::Utilization)
        && curve.iter().all(|point| point.1 > 0.0)
        && curve.iter().any(|point| point.1 > 10.0 * target.limit());
    let start = curve.first().map_or(from, |point| point.0);
    let chosen = curve.iter().copied().find(|point| point.0 == found);
    (if spans_decades { chart.with_log_y() } else { chart })
        .with(Mark::Line, &name, curve)
        .with(Mark::Dashes, "target", [(start, target.limit()), (to, target.limit())])
        .with(Mark::Points, format!("{}: {}", axis.0, axis.1.show(found)), chosen)
}
