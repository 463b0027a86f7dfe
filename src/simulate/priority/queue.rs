//! A queue under another discipline, or with unequal servers.

use std::collections::VecDeque;

use super::path::{Model, Order, Path, Source};
use crate::error::Result;
use crate::queue::{self as described, Discipline, Queue, Servers};
use crate::require;
use crate::simulate::options::Length;
use crate::simulate::sampler::{Choice, Sampler, Stream, streams};
use crate::simulate::tally::Tally;
use crate::simulate::{Estimates, Options, SampledJob, queue};

/// Jobs that have left are held until all that came before them have too.
const MOST_HELD: u64 = 2_000_000;

pub(in crate::simulate) fn estimate(pool: &Queue, options: &Options) -> Result<Estimates> {
    let model = model(pool);
    let tally = Tally::new(&options.figures, model.mean_service);
    let paths = streams(options.seed)
        .take(model.paths())
        .map(|stream| Path::new(&model, vec![tally.clone()], stream));
    // Where each event passes over all jobs present, fewer fit in the same time.
    let crowd =
        if pool.workload.offered_load() < pool.total_speed() { None } else { pool.capacity() };
    let present = crowd.map_or(model.busy_servers, |capacity| capacity as f64);
    let cost = if model.is_shared() { 1.0 + 0.05 * present.min(1e4) } else { 1.0 };
    let options = match options.length {
        Length::Exactly(_) => options.clone(),
        _ => options
            .clone()
            .with_job_budget(options.most_jobs((super::DEFAULT_BUDGET as f64 / cost) as u64))?,
    };
    queue::measure(pool, paths.collect(), &options)
}

pub(in crate::simulate) fn sample_jobs(
    pool: &Queue,
    stream: Stream,
) -> Result<Box<dyn Iterator<Item = Result<SampledJob>> + Send>> {
    let mut path = Path::new(&model(pool), vec![Tally::new(&[], 1.0)], stream);
    let (mut held, mut first) = (VecDeque::<Option<SampledJob>>::new(), 0);
    let next = move || loop {
        if let Some(&Some(job)) = held.front() {
            held.pop_front();
            first += 1;
            return Ok(job);
        }
        if let Some((job, sampled)) = path.step()? {
            let place = require::limit(
                "the number of jobs that overtake one",
                job.turn - first,
                MOST_HELD,
            )? as usize;
            held.resize(held.len().max(place + 1), None);
            held[place] = Some(sampled);
        }
    };
    Ok(Box::new(std::iter::repeat_with(next)))
}

fn model(pool: &Queue) -> Model {
    let (load, servers) = (&pool.workload, pool.servers().unwrap_or(u64::MAX));
    let arrivals = match load.source {
        described::Source::Open(ref arrivals) => match load.renewal_gap() {
            Some(gap) => Source::Renewal(Sampler::new(gap)),
            None => Source::Poisson { rate: arrivals.rate() },
        },
        described::Source::Finite { population, mean_think_time } => {
            Source::Finite { population, mean_think_time }
        }
    };
    let order = match load.discipline {
        Discipline::FirstComeFirstServed => Order::Class,
        Discipline::LastComeFirstServed => Order::Latest,
        Discipline::RandomOrder => Order::Random,
        Discipline::ShortestJobFirst | Discipline::PreemptiveShortFirst => Order::Smallest,
        Discipline::PreemptiveLongFirst => Order::Largest,
        Discipline::ShortestRemainingTime => Order::LeastLeft,
        Discipline::ProcessorSharing => Order::Together,
        Discipline::LeastAttainedService => Order::LeastAttained,
    };
    let is_impatient = load.patience.is_some() || !load.joining.is_empty();
    Model {
        arrivals,
        classes: Choice::new([1.0]),
        sizes: vec![Sampler::new(&load.service)],
        backlog: None,
        order,
        interrupts: load.discipline.interrupts(),
        servers,
        speeds: if let Servers::Speeds(speeds) = &pool.servers {
            Some(speeds.to_vec())
        } else {
            None
        },
        capacity: pool.capacity().unwrap_or(u64::MAX),
        impatient: is_impatient.then(|| (load.clone(), load.patience.as_ref().map(Sampler::new))),
        mean_service: load.service.mean(),
        busy_servers: load.offered_load().min(servers as f64),
    }
}
