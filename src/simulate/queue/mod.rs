//! The simulation of one [`Queue`]: picks an engine, runs it, and reads the figures.

mod block;
mod line;
mod sorted_lanes;
mod tournament;

use line::Line;
use sorted_lanes::SortedLanes;
use tournament::Tournament;

use super::driver::{self, PATHS, Paths, Plan};
use super::estimates::Named;
use super::lanes::LANES;
use super::sampler::{Sampler, streams};
use super::tally::{Tally, unseen_share};
use super::{Estimate, Estimates, Options, SampledJob, priority};
use crate::error::{Error, Result};
use crate::key::Part;
use crate::numeric::roots;
use crate::queue::{Discipline, Figure, Queue, Servers, Workload};
use crate::warning::WarningKind;

/// Times within this ratio are one instant that sums of constant gaps have rounded apart.
const TIE: f64 = 1.0 + 1e-12;
const DEFAULT_BUDGET: u64 = 500_000_000;
/// Up to here keeping all servers sorted in lanes beats a tree.
const MOST_SORTED_SERVERS: u64 = 64;
const MOST_TREE_SERVERS: u64 = 1 << 20;

/// The main figure is the mean wait, or the blocking where nobody waits.
pub(crate) fn estimate(queue: &Queue, options: &Options) -> Result<Estimates> {
    queue.require_stable()?;
    let load = &queue.workload;
    if load.arrival_rate() == 0.0 {
        return idle(queue, options);
    }
    require_single_gaps(load)?;
    if needs_scheduler(queue) {
        return priority::queue::estimate(queue, options);
    }
    let tally = Tally::new(&options.figures, load.service.mean());
    let servers = queue.servers().unwrap_or(u64::MAX);
    // A large pool is slow to fill, and each path must do so.
    let paths = if load.offered_load().min(servers as f64) > 4000.0 { LANES } else { PATHS };
    let streams = streams(options.seed);
    match gaps(load).filter(|_| load.is_plain() && tally.states.is_empty()) {
        Some(gaps) if servers <= MOST_SORTED_SERVERS => {
            let groups = streams
                .take(PATHS / LANES)
                .map(|stream| SortedLanes::new(&gaps, load, servers, &tally, stream));
            measure(queue, groups.collect(), options)
        }
        Some(gaps)
            if servers <= MOST_TREE_SERVERS
                && servers as f64 <= 1000.0 + 4.0 * load.offered_load() =>
        {
            measure(
                queue,
                streams
                    .take(paths)
                    .map(|stream| Tournament::new(&gaps, load, servers, &tally, stream))
                    .collect(),
                options,
            )
        }
        _ => measure(
            queue,
            streams.take(paths).map(|stream| Line::new(queue, &tally, stream)).collect(),
            options,
        ),
    }
}

/// The jobs of one sampled path from an empty system, in order of arrival and without end.
///
/// ```
/// use lindley::recursion::lindley_waits;
/// use lindley::{Dist, Queue, Workload, simulate};
///
/// let server = Queue::new(Workload::poisson(0.9, Dist::exponential(1.0)?)?, 1)?;
/// let jobs = simulate::sample_jobs(&server, 1)?.take(100).collect::<Result<Vec<_>, _>>()?;
/// for (job, wait) in jobs.iter().zip(lindley_waits(jobs.iter().map(|job| (job.gap(), job.service())))) {
///     assert!((job.wait() - wait?).abs() < 1e-12);
/// }
/// # Ok::<(), lindley::Error>(())
/// ```
///
/// The queue may be overloaded: an item is an error once 2 million jobs are present. Without
/// traffic there are no jobs.
pub fn sample_jobs(
    queue: &Queue,
    seed: u64,
) -> Result<impl Iterator<Item = Result<SampledJob>> + Send + use<>> {
    require_single_gaps(&queue.workload)?;
    let stream = streams(seed).next().filter(|_| queue.workload.arrival_rate() > 0.0);
    let jobs: Box<dyn Iterator<Item = Result<SampledJob>> + Send> = match stream {
        None => Box::new(std::iter::empty()),
        Some(stream) if needs_scheduler(queue) => priority::queue::sample_jobs(queue, stream)?,
        Some(stream) => {
            let mut line = Line::new(queue, &Tally::new(&[], 1.0), stream);
            Box::new(std::iter::repeat_with(move || line.next_job()))
        }
    };
    Ok(jobs)
}

/// Paths of a queue.
pub(super) trait Engine: Paths {
    /// One for each path.
    fn tallies(&self) -> &[Tally];
}

/// Runs any engine on a queue, and reads the basic figures and those that `options` asks for.
pub(super) fn measure<E: Engine>(
    queue: &Queue,
    mut groups: Vec<E>,
    options: &Options,
) -> Result<Estimates> {
    let load = &queue.workload;
    let servers = queue.servers().map_or(f64::INFINITY, |count| count as f64);
    let read = |groups: &[E], figure: Figure, jobs: u64| {
        let tallies: Vec<&Tally> = groups.iter().flat_map(Engine::tallies).collect();
        if is_ruled_out(queue, figure) {
            return Estimate::certain(0.0);
        }
        let order =
            if figure.is_mean_time() && !is_ruled_out(queue, Figure::MeanWait) { 2 } else { 1 };
        Tally::estimate(&tallies, figure, servers).with_unseen(unseen_share(
            &load.service,
            order,
            jobs,
        ))
    };
    let main = [Figure::MeanWait, Figure::BlockingProbability, Figure::AbandonProbability]
        .into_iter()
        .find(|&figure| !is_ruled_out(queue, figure));
    let main = main.unwrap_or(Figure::MeanInSystem);
    let plan = Plan { least_warm_up: jobs_to_fill(load)?, default_budget: DEFAULT_BUDGET };
    let estimates = driver::run_steady(&mut groups, plan, options, |groups, jobs| {
        let figures = Figure::BASIC.iter().chain(&options.figures);
        let named = figures.map(|&it| Named::new(Part::Whole, it, read(groups, it, jobs)));
        Estimates::new(named.collect(), main)
    })?;
    Ok(if load.service.scv().is_finite() {
        estimates
    } else {
        estimates.with_warning(
            WarningKind::InfiniteMean,
            "service has infinite variance, so no run can bound the mean wait",
        )
    })
}

/// The arrivals during the time in which all but 3e-4 of the work at the start is done.
pub(super) fn jobs_to_fill(load: &Workload) -> Result<f64> {
    let service = &load.service;
    let time = roots::invert_tail(
        |t| Ok(service.mean_excess(t) / service.mean()),
        3e-4,
        service.mean(),
        0.01,
    )?;
    // By the offered load, since a finite source sends nothing while it is served.
    Ok(load.offered_load() * time / service.mean())
}

/// Whether the description alone makes a figure zero.
fn is_ruled_out(queue: &Queue, figure: Figure) -> bool {
    let load = &queue.workload;
    let is_slowed = needs_scheduler(queue) && load.population().is_none();
    let never_busy = queue.servers().is_none_or(|servers| !is_slowed && load.never_fills(servers));
    let never_queued =
        never_busy || queue.capacity() == queue.servers() || load.join_probability(0) == 0.0;
    match figure.over_all_jobs() {
        Figure::BlockingProbability => never_busy || !load.can_block(),
        Figure::AbandonProbability => never_queued || load.patience.is_none(),
        Figure::WaitProbability => never_queued,
        Figure::MeanWait | Figure::MeanQueueLength | Figure::WaitQuantile(_) => {
            never_queued || load.patience.as_ref().is_some_and(|patience| patience.mean() == 0.0)
        }
        _ => false,
    }
}

fn needs_scheduler(queue: &Queue) -> bool {
    match queue.servers {
        Servers::Identical(_) => queue.workload.discipline != Discipline::default(),
        Servers::Infinite => false,
        Servers::Speeds(_) => true,
    }
}

/// The sampler of the gaps between arrivals, unless they depend on the state.
pub(super) fn gaps(load: &Workload) -> Option<Sampler> {
    let poisson = Sampler::Exponential { mean: 1.0 / load.arrival_rate() };
    load.arrivals().map(|_| load.renewal_gap().map_or(poisson, Sampler::new))
}

fn require_single_gaps(load: &Workload) -> Result<()> {
    if load.is_bursty() {
        return Err(Error::no_answer(
            "the simulation",
            "it takes no Markovian or grouped arrivals",
        ));
    }
    Ok(())
}

/// Without traffic there is nothing to sample: the figures are those of a lone job.
fn idle(queue: &Queue, options: &Options) -> Result<Estimates> {
    let service = &queue.workload.service;
    let speed = match &queue.servers {
        Servers::Speeds(speeds) => speeds[0],
        _ => 1.0,
    };
    let figures = Figure::BASIC.iter().chain(&options.figures).map(|&figure| {
        let value = match figure.over_all_jobs() {
            Figure::MeanResponse => service.mean() / speed,
            Figure::ResponseQuantile(p) => service.quantile(p)? / speed,
            Figure::ServiceLevel(_) | Figure::StateProbability(0) => 1.0,
            _ => 0.0,
        };
        Ok(Named::new(Part::Whole, figure, Estimate::certain(value)))
    });
    Ok(Estimates::new(figures.collect::<Result<_>>()?, Figure::MeanWait))
}
