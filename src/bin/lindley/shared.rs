//! The command `shared`: the figures or the size of servers that hold several jobs at once.

use lindley::queue::{Routing, SharedQueue, SharedWorkload};
use lindley::{Dist, evaluate};

use crate::answer::Answer;
use crate::check::{CheckFlags, plain_name};
use crate::failure::{Failure, Outcome};
use crate::figures::FigureFlags;
use crate::target_flags::{self, TargetFlags};
use crate::values;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Independent (Poisson) arrivals at this rate; leave it out to find the greatest
    #[arg(long, value_name = "RATE", value_parser = values::rate)]
    arrival_rate: Option<f64>,
    /// The law of service time of a job alone on a server, or its mean if it is exponential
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
    /// How jobs are spread. With one queue: least-loaded, or balanced if jobs move between servers.
    /// With a queue for each server: random, round-robin or two-choices
    #[arg(long, value_name = "NAME", default_value = "least-loaded")]
    routing: Routing,
    /// The law of the time that a job waits before it gives up
    #[arg(long, value_name = "LAW", value_parser = values::law)]
    patience: Option<Dist>,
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

pub fn run(args: &Args) -> Outcome<Answer> {
    let (load, within) = (args.workload()?, args.figures.within);
    let is_given = args.servers.is_some() && args.arrival_rate.is_some();
    if args.servers.is_none() && args.arrival_rate.is_none() {
        return Err(Failure::usage("give --arrival-rate, --servers, or both"));
    }
    let targets =
        if is_given { args.targets.targets(within)? } else { args.targets.required(within)? };
    let goal = target_flags::describe(&targets);
    let (title, (queue, evaluation)) = args.check.ask(|question| {
        let question = args.figures.add_to(question, &targets)?;
        Ok(
            match args.servers.map(|servers| SharedQueue::new(load.clone(), servers)).transpose()? {
                None => (
                    format!("The least servers for {goal}: "),
                    load.size_servers(&targets, &question)?,
                ),
                Some(queue) if is_given => (
                    String::new(),
                    (queue.clone(), evaluate(&queue, &question.with_targets(&targets)?)?),
                ),
                Some(queue) => (
                    format!("The greatest arrival rate for {goal}: "),
                    queue.size_arrival_rate(&targets, &question)?,
                ),
            },
        )
    })?;
    let mut answer = Answer::new(format_args!("{title}{queue}"));
    answer.figures(&evaluation, &[]).staff(queue.servers(), args.shrinkage)?;
    if is_given {
        answer.score("pool", evaluation.meets_targets(), &targets);
    }
    answer.check(&evaluation, plain_name);
    Ok(answer)
}

impl Args {
    fn workload(&self) -> Outcome<SharedWorkload> {
        let (rate, service) = (self.arrival_rate.unwrap_or(0.0), self.service.clone());
        let load = match self.limit.zip(self.slowdown_per_job) {
            Some((limit, per_job)) => SharedWorkload::linear(rate, service, limit, per_job)?,
            None => SharedWorkload::new(rate, service, &self.slowdowns)?,
        };
        let load = self.patience.iter().cloned().fold(load, SharedWorkload::with_patience);
        Ok(load.with_routing(self.routing))
    }
}
