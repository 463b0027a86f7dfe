//! The command `priority`: classes on one pool, or a batch with a deadline.

use lindley::priority::{Batch, Preemption, PriorityQueue, PriorityState, PriorityWorkload};
use lindley::simulate::{self, Comparison, Estimate, Estimates, priority};
use lindley::{Dist, Error, Figure, Target};
use serde_json::Value;

use crate::answer::Answer;
use crate::check::{CheckFlags, or_simulated};
use crate::failure::{Failure, Outcome};
use crate::figures::{FigureFlags, key_of, unit_of};
use crate::table::Unit;
use crate::target_flags::{Bound, bound, describe};
use crate::values;
use crate::workload_flags::PERCENTILES_WARNING;

/// Each end of a simulated mean wait's interval must be this near it, or the reader is told.
const PRECISION: f64 = 0.1;
const FILL_IN_BUDGET: u64 = 20_000_000;
const WITHIN_HELP: &str = "Show the service level: the share of arrivals that wait no longer than \
    this in all, interruptions included";

#[derive(Debug, clap::Args)]
#[command(mut_arg("within", |arg| arg.help(WITHIN_HELP)))]
pub struct Args {
    /// A class's arrival rate and service, as 3/s@250ms; repeats, highest first, numbered from 0
    #[arg(long, value_name = "RATE@LAW", value_parser = class, required_unless_present = "tasks")]
    class: Vec<(f64, Dist)>,
    /// The number of servers; leave it out to find the least that meet the targets
    #[arg(long, value_name = "K", value_parser = values::count)]
    servers: Option<u64>,
    /// A higher class interrupts a lower one, which later resumes
    #[arg(long)]
    preemptive: bool,
    /// The most jobs present, those in service included; others are turned away
    #[arg(long, value_name = "N", value_parser = values::count, conflicts_with = "waiting_room")]
    capacity: Option<u64>,
    /// The most jobs waiting, those in service not included
    #[arg(long, value_name = "N", value_parser = values::count)]
    waiting_room: Option<u64>,
    #[command(flatten)]
    targets: ClassTargets,
    #[command(flatten)]
    figures: FigureFlags,
    #[command(flatten)]
    batch: BatchFlags,
    #[command(flatten)]
    check: CheckFlags,
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Targets (for every class, or for one with its number in front)")]
#[group(conflicts_with_all = ["servers", "tasks"])]
struct ClassTargets {
    /// The longest wait, as mean=2s or 0:p99=200ms; repeats
    #[arg(long, value_name = "[CLASS:]FIGURE=TIME", value_parser = |text: &str| of_class(text, bound))]
    max_wait: Vec<(Option<usize>, Bound)>,
    /// The longest response time, written the same way; repeats
    #[arg(long, value_name = "[CLASS:]FIGURE=TIME", value_parser = |text: &str| of_class(text, bound))]
    max_response: Vec<(Option<usize>, Bound)>,
    /// The least share of arrivals that wait no longer than --within; repeats
    #[arg(long, value_name = "[CLASS:]SHARE", requires = "within", value_parser = |text: &str| of_class(text, values::share))]
    service_level: Vec<(Option<usize>, f64)>,
    /// The greatest share of arrivals turned away, which is the same for every class
    #[arg(long, value_name = "SHARE", value_parser = values::share)]
    max_blocking: Option<f64>,
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "A batch, in place of classes")]
#[group(conflicts_with_all = ["class", "preemptive", "capacity", "waiting_room", "quantile", "within"])]
struct BatchFlags {
    /// The number of tasks, all there at the start
    #[arg(long, value_name = "N", value_parser = values::count, requires_all = ["service", "deadline"])]
    tasks: Option<u64>,
    /// The law of a task's time
    #[arg(long, value_name = "LAW", value_parser = values::law)]
    service: Option<Dist>,
    /// The time by which all must be done
    #[arg(long, value_name = "TIME", value_parser = values::time)]
    deadline: Option<f64>,
    /// Find the least servers that finish in time with this probability
    #[arg(long, value_name = "SHARE", value_parser = values::share, conflicts_with = "servers")]
    probability: Option<f64>,
}

fn class(text: &str) -> Result<(f64, Dist), Box<dyn std::error::Error + Send + Sync>> {
    let (rate, law) = text.split_once('@').ok_or("it must be a rate and a law, as 3/s@250ms")?;
    Ok((values::rate(rate)?, values::law(law)?))
}

fn of_class<T, E: ToString>(
    text: &str,
    read: impl Fn(&str) -> Result<T, E>,
) -> Result<(Option<usize>, T), String> {
    let (class, value) =
        text.split_once(':').map_or((None, text), |(class, value)| (Some(class), value));
    let class = class.map(|class| class.trim().parse()).transpose();
    let class = class.map_err(|_| "the class before the colon must be its number, from 0")?;
    Ok((class, read(value).map_err(|error| error.to_string())?))
}

impl ClassTargets {
    fn by_class(&self, classes: usize, within: Option<f64>) -> Outcome<Vec<Vec<Target>>> {
        let waits = self.max_wait.iter().map(|&(class, Bound { quantile, limit })| {
            (
                class,
                quantile
                    .map_or_else(|| Target::mean_wait(limit), |p| Target::wait_quantile(p, limit)),
            )
        });
        let responses = self.max_response.iter().map(|&(class, Bound { quantile, limit })| {
            (
                class,
                quantile.map_or_else(
                    || Target::mean_response(limit),
                    |p| Target::response_quantile(p, limit),
                ),
            )
        });
        let levels = self
            .service_level
            .iter()
            .filter_map(|&(class, share)| Some((class, Target::service_level(share, within?))));
        let blocking = self.max_blocking.map(|max| (None, Target::blocking_probability(max)));
        let mut lists = vec![Vec::new(); classes];
        for (class, target) in waits.chain(responses).chain(levels).chain(blocking) {
            let target = target?;
            let chosen = lists
                .get_mut(class.map_or(0..classes, |class| class..class.saturating_add(1)))
                .ok_or_else(|| {
                    let (named, last) = (class.unwrap_or(0), classes - 1);
                    Failure::usage(format_args!(
                        "a target names class {named}, but the classes are numbered 0 to {last}"
                    ))
                })?;
            chosen.iter_mut().for_each(|list| list.push(target));
        }
        Ok(lists)
    }
}

pub fn run(args: &Args) -> Outcome<Answer> {
    if let BatchFlags {
        tasks: Some(tasks), service: Some(service), deadline: Some(deadline), ..
    } = &args.batch
    {
        return run_batch(args, *tasks, service, *deadline);
    }
    let preemption = if args.preemptive { Preemption::Resume } else { Preemption::Never };
    let load = PriorityWorkload::new(&args.class, preemption)?;
    let load = args.capacity.into_iter().try_fold(load, PriorityWorkload::with_capacity)?;
    let load = args.waiting_room.into_iter().fold(load, PriorityWorkload::with_waiting_room);
    let targets = args.targets.by_class(args.class.len(), args.figures.within)?;
    let (servers, is_sized_by_simulation) = match args.servers {
        Some(servers) => (servers, false),
        None => size(args, &load, &targets)?,
    };
    let pool = PriorityQueue::new(load, servers)?;
    let solved = pool.solve();
    let state = match &solved {
        Err(Error::NoFormula { .. }) => None,
        solved => Some(solved.as_ref().map_err(Error::clone)?),
    };
    let figures = args.figures.figures(&targets.concat());
    let is_asked = !args.figures.quantile.is_empty() || args.figures.within.is_some();
    let lacks_figures = |state: &PriorityState| {
        state.stable_classes().iter().zip(&args.class).any(|(class, (rate, _))| {
            let is_absent = |found| matches!(found, Err(Error::NoFormula { .. }));
            *rate > 0.0
                && (is_absent(class.mean_wait()) || (is_asked && is_absent(class.wait_tail(0.0))))
        })
    };
    let report = args.check.run(&figures, |options| simulate::cross_check(&pool, options))?;
    // Figures that are only shown need less of a run than a verdict does.
    let fill_in = |options: &simulate::Options| match args.check.jobs {
        Some(_) => simulate::estimate(&pool, options),
        None => simulate::estimate(&pool, &options.clone().with_job_budget(FILL_IN_BUDGET)?),
    };
    let estimates = (report.is_none()
        && (is_sized_by_simulation || state.is_none_or(lacks_figures)))
    .then(|| args.check.simulate(&figures, fill_in))
    .transpose()?;
    let simulated = |name: &str| match &report {
        Some(report) => report.get(name).ok().map(Comparison::estimate),
        None => estimates.as_ref()?.get(name).ok(),
    };

    let mut answer = Answer::new(&pool);
    answer
        .set("model", pool.to_string())
        .set("preemptive", args.preemptive)
        .count("servers", servers);
    answer.number("offered_load", Unit::Plain, pool.workload().offered_load());
    if let Some(within) = args.figures.within {
        answer.number("within", Unit::Time, within);
    }
    for (index, targets) in targets.iter().enumerate().filter(|(_, targets)| !targets.is_empty()) {
        answer.row(&format!("class {index} meets"), describe(targets));
    }
    let classes = (0..args.class.len())
        .map(|index| describe_class(&pool, index, &figures, &solved, simulated));
    answer
        .list("classes", &classes.collect::<Outcome<Vec<_>>>()?)
        .warn_all(state.map_or(&[], PriorityState::warnings));
    if is_sized_by_simulation {
        answer.warn("no formula gives a target's figure, so the size comes from simulation");
    }
    match &report {
        Some(report) => answer.check_with(report, |row| {
            let label = row.name().replacen("classes.", "class ", 1).replacen('.', " ", 1);
            (label, row.figure().map_or(Unit::Plain, unit_of))
        }),
        None => answer.warn_all(estimates.as_ref().map_or(&[], Estimates::warnings)),
    };
    Ok(answer)
}

/// The least servers, and whether it took simulation to find them.
fn size(args: &Args, load: &PriorityWorkload, targets: &[Vec<Target>]) -> Outcome<(u64, bool)> {
    if targets.iter().all(Vec::is_empty) {
        return Err(Failure::usage("give --servers, or a target such as --max-wait 0:p99=200ms"));
    }
    let targets: Vec<&[Target]> = targets.iter().map(Vec::as_slice).collect();
    match load.servers_for(&targets) {
        Err(Error::NoFormula { .. }) => Ok((
            args.check.simulate(&[], |options| priority::servers_for(load, &targets, options))?,
            true,
        )),
        servers => Ok((servers?, false)),
    }
}

fn describe_class<'a>(
    pool: &PriorityQueue,
    index: usize,
    figures: &[Figure],
    solved: &lindley::Result<PriorityState>,
    simulated: impl Fn(&str) -> Option<&'a Estimate>,
) -> Outcome<Answer> {
    let mut answer = Answer::new(format_args!("class {index}"));
    if let Some((rate, service)) = pool.workload().classes().nth(index) {
        answer.number("arrival_rate", Unit::Rate, rate).number(
            "mean_service",
            Unit::Time,
            service.mean(),
        );
        answer.warn_all(service.given_percentiles().map(|_| PERCENTILES_WARNING).as_slice());
    }
    let steady = match solved.as_ref().map(|state| state.class(index)) {
        Ok(Err(_)) => {
            describe_unstable(&mut answer, figures);
            return Ok(answer);
        }
        Ok(steady) => steady,
        Err(absent) => Err(absent.clone()),
    };
    let by_formula = |figure: Figure| {
        let steady = steady.clone()?;
        Ok((steady.figure(figure)?, steady.method_of(figure)))
    };
    let in_its_place = |figure: Figure| match by_formula(figure) {
        Err(Error::NoFormula { .. }) => simulated(&format!("classes.{index}.{figure}")),
        _ => None,
    };
    answer.set("stable", true).figures(figures, |figure| match in_its_place(figure) {
        Some(estimate) => Ok((estimate.value(), estimate.method())),
        None => by_formula(figure),
    })?;
    for (figure, name) in
        [(Figure::MeanWait, "mean wait"), (Figure::BlockingProbability, "blocking")]
    {
        let Some(estimate) = in_its_place(figure) else { continue };
        let (value, (low, high)) = (estimate.value(), estimate.interval());
        if (value - low).max(high - value) > PRECISION * value {
            let (low, high) = (unit_of(figure).show(low), unit_of(figure).show(high));
            answer.warn(format!(
                "the simulated {name} is known only to lie from {low} to {high}; more --jobs narrow that"
            ));
        }
    }
    Ok(answer)
}

/// The class's queue grows without end, so its means are infinite and it has no other figures.
fn describe_unstable<'a>(answer: &'a mut Answer, figures: &[Figure]) -> &'a mut Answer {
    for &figure in figures {
        match figure {
            Figure::MeanWait
            | Figure::MeanResponse
            | Figure::MeanQueueLength
            | Figure::MeanInSystem => {
                answer.number(&key_of(figure), unit_of(figure), f64::INFINITY)
            }
            Figure::WaitQuantile(_) => answer.set("wait_quantiles", Value::Null),
            Figure::ResponseQuantile(_) => answer.set("response_quantiles", Value::Null),
            _ => answer.set(&key_of(figure), Value::Null),
        };
    }
    answer.set("stable", false)
}

fn run_batch(args: &Args, tasks: u64, service: &Dist, deadline: f64) -> Outcome<Answer> {
    const FINISH: &str = "finish_probability";
    let batch = Batch::new(tasks, service.clone(), deadline)?;
    let servers = match (args.servers, args.batch.probability) {
        (Some(servers), _) => servers,
        (None, Some(probability)) => match batch.servers_for(probability) {
            Err(Error::NoFormula { .. }) => args.check.simulate(&[], |options| {
                priority::batch_servers_for(&batch, probability, options)
            })?,
            servers => servers?,
        },
        (None, None) => return Err(Failure::usage("give --servers or --probability")),
    };
    let found = batch.finish_probability(servers).map(|value| (value, batch.method(servers)));
    let is_simulated = args.check.check || matches!(found, Err(Error::NoFormula { .. }));
    let report = is_simulated
        .then(|| {
            args.check
                .simulate(&[], |options| priority::cross_check_batch(&batch, servers, options))
        })
        .transpose()?;
    let (probability, method) = or_simulated(found, report.as_ref(), FINISH)?;
    let mut answer = Answer::new("A batch with a deadline");
    answer.count("tasks", tasks).number("mean_service", Unit::Time, service.mean());
    answer.number("deadline", Unit::Time, deadline).count("servers", servers);
    answer.figure(FINISH, Unit::Share, probability, method);
    if let Some(report) = report.filter(|_| args.check.check) {
        answer.check_with(&report, |row| {
            (row.name().into(), if row.name() == FINISH { Unit::Share } else { Unit::Time })
        });
    }
    Ok(answer)
}
