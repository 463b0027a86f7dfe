//! The command `shared`: the figures or the size of servers that hold several jobs at once.

use lindley::queue::{Routing, SharedQueue, SharedWorkload, staff_for};
use lindley::{Dist, Error, SteadyState, Target, simulate};

use crate::answer::Answer;
use crate::check::{CheckFlags, or_simulated};
use crate::failure::{Failure, Outcome};
use crate::figures::FigureFlags;
use crate::table::Unit;
use crate::target_flags::{self, TargetFlags};
use crate::values;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Independent (Poisson) arrivals at this rate; leave it out to find the greatest
    #[arg(long, value_name = "RATE", value_parser = values::rate)]
    arrival_rate: Option<f64>,
    /// The mean service time of a job alone on a server. A law other than the exponential
    /// needs --check
    #[arg(long, value_name = "LAW", value_parser = values::law)]
    service: Dist,
    /// The number of servers, to score against any targets; leave it out to find the least
    #[arg(long, value_name = "K", value_parser = values::count)]
    servers: Option<u64>,
    /// How many times longer a job takes with 1, 2, 3... jobs on its server, as 1,1.3,1.8. The
    /// list's length is the most that a server holds
    #[arg(long, value_name = "FACTOR,...", value_delimiter = ',')]
    #[arg(required_unless_present = "limit", conflicts_with_all = ["limit", "slowdown_per_job"])]
    slowdowns: Vec<f64>,
    /// The most jobs that a server holds
    #[arg(long, value_name = "N", value_parser = values::count, requires = "slowdown_per_job")]
    limit: Option<u64>,
    /// What each job beyond the first adds to the time of all on its server, from 0 to 100%
    #[arg(long, value_name = "SHARE", value_parser = values::share, requires = "limit")]
    slowdown_per_job: Option<f64>,
    /// How jobs are spread over the servers
    #[arg(long, value_name = "NAME", default_value = "least-loaded")]
    routing: RoutingName,
    /// The share of paid time lost to breaks, training and absence, which staff must cover
    #[arg(long, value_name = "SHARE", value_parser = values::share)]
    shrinkage: Option<f64>,
    #[command(flatten)]
    targets: TargetFlags,
    #[command(flatten)]
    figures: FigureFlags,
    #[command(flatten)]
    check: CheckFlags,
}

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
enum RoutingName {
    /// One queue; a job stays on the server that held fewest
    LeastLoaded,
    /// One queue; jobs move between servers to keep them even
    Balanced,
    /// Each server has its own queue, and jobs pick one at random
    Random,
}

pub fn run(args: &Args) -> Outcome<Answer> {
    let (queue, targets) = args.queue()?;
    let load = queue.workload();
    let goal = target_flags::describe(&targets);
    let mut answer = Answer::new(match (args.servers, args.arrival_rate) {
        (None, _) => format!("The least servers for {goal}: {queue}"),
        (_, None) => format!("The greatest arrival rate for {goal}: {queue}"),
        _ => queue.to_string(),
    });
    answer.set("model", queue.to_string()).count("servers", queue.servers());
    match args.shrinkage {
        Some(shrinkage) => answer.count("staff", staff_for(queue.servers() as f64, shrinkage)?),
        None => answer.set("staff", queue.servers()),
    };
    answer.number("arrival_rate", Unit::Rate, load.arrival_rate());
    answer.number("offered_load", Unit::Plain, load.offered_load());
    answer.number("full_servers", Unit::Plain, load.full_servers());
    if let Some(within) = args.figures.within {
        answer.number("within", Unit::Time, within);
    }
    let steady = match queue.solve() {
        Err(error @ Error::NoFormula { .. }) if args.check.check => Err(error),
        solved => Ok(solved?),
    };
    let figures = args.figures.figures(&targets);
    let report = args.check.run(&figures, |options| simulate::cross_check(&queue, options))?;
    answer.figures(&figures, |figure| {
        let solved = steady.as_ref().map_err(Clone::clone);
        let found =
            solved.and_then(|steady| Ok((steady.figure(figure)?, steady.method_of(figure))));
        or_simulated(found, report.as_ref(), figure)
    })?;
    if let Ok(steady) = &steady {
        answer.warn_all(steady.warnings());
    }
    if args.servers.is_some() && args.arrival_rate.is_some() && !targets.is_empty() {
        score(&steady, &targets, &mut answer);
    }
    if let Some(report) = &report {
        answer.check(report);
    }
    Ok(answer)
}

fn score(steady: &lindley::Result<SteadyState>, targets: &[Target], answer: &mut Answer) {
    let meets = steady.as_ref().map_err(Clone::clone).and_then(|steady| {
        targets.iter().try_fold(true, |so_far, target| Ok(so_far && steady.meets(target)?))
    });
    answer.set("meets_targets", meets.as_ref().ok().copied());
    match meets {
        Ok(meets) => {
            let verb = if meets { "meets" } else { "misses" };
            answer.block(format_args!("The pool {verb} {}.", target_flags::describe(targets)))
        }
        Err(error) => {
            answer.warn(format_args!("the targets are not scored: {}", Failure::from(error)))
        }
    };
}

impl Args {
    fn queue(&self) -> Outcome<(SharedQueue, Vec<Target>)> {
        let (rate, service) = (self.arrival_rate.unwrap_or(0.0), self.service.clone());
        let load = match self.limit.zip(self.slowdown_per_job) {
            Some((limit, per_job)) => SharedWorkload::linear(rate, service, limit, per_job)?,
            None => SharedWorkload::new(rate, service, &self.slowdowns)?,
        };
        let load = load.with_routing(match self.routing {
            RoutingName::LeastLoaded => Routing::LeastLoaded,
            RoutingName::Balanced => Routing::Balanced,
            RoutingName::Random => Routing::Random,
        });
        let within = self.figures.within;
        match (self.servers, self.arrival_rate) {
            (Some(servers), Some(_)) => {
                Ok((SharedQueue::new(load, servers)?, self.targets.targets(within)?))
            }
            (None, Some(_)) => {
                let targets = self.targets.required(within)?;
                let servers = load.servers_for(&targets)?;
                Ok((SharedQueue::new(load, servers)?, targets))
            }
            (Some(servers), None) => {
                let targets = self.targets.required(within)?;
                let rate = SharedQueue::new(load.clone(), servers)?.arrival_rate_for(&targets)?;
                Ok((SharedQueue::new(load.with_arrival_rate(rate)?, servers)?, targets))
            }
            (None, None) => Err(Failure::usage("give --arrival-rate, --servers, or both")),
        }
    }
}
