//! Sizing of priority classes by simulation, their sampled jobs, and batches.
//!
//! A [`PriorityQueue`] is checked like any [`System`](super::System):
//!
//! ```
//! use lindley::Dist;
//! use lindley::priority::{Preemption, PriorityQueue, PriorityWorkload};
//! use lindley::simulate::{self, Options, Verdict};
//!
//! let classes = [(3.0, Dist::exponential(0.5)?), (0.4, Dist::exponential(4.0)?)];
//! let pool = PriorityQueue::new(PriorityWorkload::new(&classes, Preemption::Resume)?, 5)?;
//! let report = simulate::cross_check(&pool, &Options::seeded(1).with_precision(0.1)?)?;
//! assert_eq!(report.verdict(), Verdict::Agrees, "{report}");
//! # Ok::<(), lindley::Error>(())
//! ```

pub(crate) mod batch;
mod path;
pub(super) mod queue;
mod ranked;
mod shared;

pub use batch::estimate_batch;
use path::{Model, Order, Path};

pub use crate::evaluate::released::{batch_servers_for, cross_check_batch, servers_for};

use super::driver::{self, Plan};
use super::estimates::Named;
use super::queue::{Engine, jobs_to_fill};
use super::sampler::{Choice, Sampler, exponential, streams};
use super::tally::{Tally, unseen_share};
use super::{Estimate, Estimates, Options};
use crate::error::{Error, Result};
use crate::key::{Key, Part};
use crate::priority::{Job, Preemption, PriorityQueue, PriorityWorkload, Task};
use crate::queue::{Figure, Room, Workload};
use crate::require;

pub(crate) const DEFAULT_BUDGET: u64 = 100_000_000;
const MOST_LISTED_JOBS: u64 = 10_000_000;

/// Each stable class that has arrivals is estimated. An unstable class is a backlog without end.
pub(crate) fn estimate(pool: &PriorityQueue, options: &Options) -> Result<Estimates> {
    let (load, stable) = (&pool.workload, pool.stable_classes()?);
    let classes = &load.classes[..stable];
    let active: Vec<usize> = (0..stable).filter(|&index| classes[index].rate > 0.0).collect();
    let lowest = *active
        .last()
        .ok_or_else(|| Error::no_answer("the simulation", "no stable class has arrivals"))?;
    let model = Model::of_classes(pool, stable);
    let tallies: Vec<Tally> =
        classes.iter().map(|class| Tally::new(&options.figures, class.service.mean())).collect();
    let rate: f64 = classes.iter().map(|class| class.rate).sum();
    let mut least_warm_up = 0.0_f64;
    for class in active.iter().map(|&index| &classes[index]) {
        least_warm_up = least_warm_up.max(
            jobs_to_fill(&Workload::poisson(class.rate, class.service.clone())?)?
                * (rate / class.rate),
        );
    }
    let mut paths: Vec<Path> = streams(options.seed)
        .take(model.paths())
        .map(|stream| Path::new(&model, tallies.clone(), stream))
        .collect();

    let never_waits = pool.capacity() == Some(pool.servers);
    let read = |paths: &[Path], index: usize, figure: Figure, jobs: u64| {
        match figure.over_all_jobs() {
            Figure::AbandonProbability => return Estimate::certain(0.0),
            Figure::BlockingProbability if load.room == Room::Unlimited => {
                return Estimate::certain(0.0);
            }
            Figure::WaitProbability
            | Figure::MeanWait
            | Figure::MeanQueueLength
            | Figure::WaitQuantile(_)
                if never_waits =>
            {
                return Estimate::certain(0.0);
            }
            _ => {}
        }
        let felt =
            active.iter().filter(|&&other| other <= index || load.preemption == Preemption::Never);
        let unseen = felt.map(|&other| {
            let draws = (jobs as f64 * classes[other].rate / rate) as u64;
            unseen_share(
                &classes[other].service,
                if figure.is_mean_time() && !never_waits { 2 } else { 1 },
                draws.max(1),
            )
        });
        let tallies: Vec<&Tally> = paths.iter().map(|path| &path.tallies()[index]).collect();
        Tally::estimate(&tallies, figure, pool.servers as f64)
            .with_unseen(unseen.fold(0.0, f64::max))
    };
    let main = if never_waits { Figure::BlockingProbability } else { Figure::MeanWait };
    let plan = Plan { least_warm_up, default_budget: DEFAULT_BUDGET };
    let mut figures = Figure::BASIC.to_vec();
    figures.extend(
        options.figures.iter().filter(|figure| !matches!(figure, Figure::StateProbability(_))),
    );
    driver::run_steady(&mut paths, plan, options, |paths, jobs| {
        let of_class = |&index: &usize| {
            figures
                .iter()
                .map(move |&it| Named::new(Part::Class(index), it, read(paths, index, it, jobs)))
        };
        Estimates::new(
            active.iter().flat_map(of_class).collect(),
            Key::new(Part::Class(lowest), main),
        )
    })
}

/// Draws up to ten million jobs for [`Dispatcher::replay`](crate::priority::Dispatcher::replay).
///
/// Each of the `stages` is a total arrival rate and how long it lasts; the classes keep their
/// shares. A task's urgency is the number of classes below its own, and its occupation is its
/// class's mean service time.
///
/// ```
/// use lindley::Dist;
/// use lindley::priority::{Preemption, PriorityWorkload};
///
/// let load = PriorityWorkload::new(&[(1.0, Dist::exponential(5.0)?)], Preemption::Never)?;
/// let jobs = lindley::simulate::priority::sample_jobs(&load, &[(0.0, 50.0), (10.0, 100.0)], 1)?;
/// assert!(jobs[0].arrival() > 50.0 && (850..1150).contains(&jobs.len()));
/// # Ok::<(), lindley::Error>(())
/// ```
pub fn sample_jobs(load: &PriorityWorkload, stages: &[(f64, f64)], seed: u64) -> Result<Vec<Job>> {
    require::positive("the total arrival rate", load.classes().map(|class| class.0).sum())?;
    let mut expected = 0.0;
    for &(rate, duration) in stages {
        expected += require::scale_or_zero("a stage's arrival rate", rate)?
            * require::scale("a stage's duration", duration)?;
    }
    require::limit("the number of jobs", expected as u64, MOST_LISTED_JOBS)?;
    let choice = Choice::new(load.classes().map(|class| class.0));
    let sizes: Vec<Sampler> = load.classes().map(|class| Sampler::new(class.1)).collect();
    let (mut jobs, mut start) = (Vec::new(), 0.0);
    for (&(rate, duration), mut stream) in stages.iter().zip(streams(seed)) {
        let mut time = exponential(&mut stream) / rate;
        while time < duration {
            let class = choice.draw(&mut stream);
            let task =
                Task::new(jobs.len() as u64).with_urgency((sizes.len() - 1 - class) as f64)?;
            let task = task.with_occupation(load.classes[class].service.mean())?;
            jobs.push(Job::new(task, start + time, sizes[class].sample(&mut stream))?);
            time += exponential(&mut stream) / rate;
        }
        start += duration;
    }
    Ok(jobs)
}

impl Model {
    fn of_classes(pool: &PriorityQueue, stable: usize) -> Self {
        let (load, classes) = (&pool.workload, &pool.workload.classes[..stable]);
        let rate: f64 = classes.iter().map(|class| class.rate).sum();
        let offered: f64 = classes.iter().map(|class| class.rate * class.service.mean()).sum();
        let interrupts = load.preemption == Preemption::Resume;
        Self {
            arrivals: path::Source::Poisson { rate },
            classes: Choice::new(classes.iter().map(|class| class.rate)),
            sizes: classes.iter().map(|class| Sampler::new(&class.service)).collect(),
            // Under preemption a backlog is never in the way.
            backlog: load
                .classes
                .get(stable)
                .filter(|_| !interrupts)
                .map(|class| Sampler::new(&class.service)),
            order: Order::Class,
            interrupts,
            servers: pool.servers,
            speeds: None,
            capacity: pool.capacity().unwrap_or(u64::MAX),
            impatient: None,
            mean_service: offered / rate,
            busy_servers: offered.min(pool.servers as f64),
        }
    }
}
