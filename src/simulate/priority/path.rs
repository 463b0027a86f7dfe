//! One path of a pool whose jobs are not served in order of arrival.

use std::collections::BTreeSet;

use rand::RngExt;

use super::ranked::Ranked;
use super::shared::Shared;
use crate::error::Result;
use crate::queue::Workload;
use crate::require;
use crate::simulate::driver::{PATHS, Paths};
use crate::simulate::queue::Engine;
use crate::simulate::sampler::{Choice, Sampler, Stream, exponential};
use crate::simulate::tally::Tally;
use crate::simulate::{Outcome, SampledJob};

/// Of each of up to 64 paths.
pub(super) const MOST_PRESENT: u64 = 200_000;

/// What ranks a job. The least goes first, and equals go in order of arrival.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Order {
    Class,
    Latest,
    Random,
    Smallest,
    Largest,
    LeastLeft,
    LeastAttained,
    /// All are served at once.
    Together,
}

#[derive(Clone)]
pub(super) enum Source {
    Poisson { rate: f64 },
    Renewal(Sampler),
    Finite { population: u64, mean_think_time: f64 },
}

#[derive(Clone)]
pub(super) struct Model {
    pub(super) arrivals: Source,
    pub(super) classes: Choice,
    pub(super) sizes: Vec<Sampler>,
    /// The sizes of a lower class that always has a job waiting.
    pub(super) backlog: Option<Sampler>,
    pub(super) order: Order,
    pub(super) interrupts: bool,
    pub(super) servers: u64,
    pub(super) speeds: Option<Vec<f64>>,
    pub(super) capacity: u64,
    /// The workload and its patience, if jobs balk or give up.
    pub(super) impatient: Option<(Workload, Option<Sampler>)>,
    pub(super) mean_service: f64,
    /// Roughly, to plan a run.
    pub(super) busy_servers: f64,
}

impl Model {
    /// A large pool is slow to fill, and each path must do so.
    pub(super) fn paths(&self) -> usize {
        if self.busy_servers > 4000.0 { 16 } else { PATHS }
    }

    /// Whether jobs in service move at different or changing speeds.
    pub(super) fn is_shared(&self) -> bool {
        self.speeds.is_some() || matches!(self.order, Order::LeastAttained | Order::Together)
    }
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Job {
    pub(super) class: usize,
    /// Its number in order of arrival.
    pub(super) turn: u64,
    pub(super) gap: f64,
    pub(super) size: f64,
    pub(super) attained: f64,
    /// Its time out of service and in it, up to `since`.
    pub(super) waited: f64,
    pub(super) served: f64,
    pub(super) since: f64,
    pub(super) has_started: bool,
}

/// A job's place in the order. Times and sizes are not negative, so their bits sort as they do.
pub(super) type Rank = (u64, u64);

impl Job {
    pub(super) fn left(&self) -> f64 {
        (self.size - self.attained).max(0.0)
    }

    pub(super) fn rank(&self, order: Order) -> Rank {
        let key = match order {
            Order::Class => self.class as u64,
            Order::Latest => !self.turn,
            Order::Smallest => self.size.to_bits(),
            Order::Largest => !self.size.to_bits(),
            Order::LeastLeft => self.left().to_bits(),
            Order::LeastAttained => self.attained.to_bits(),
            Order::Random | Order::Together => 0,
        };
        (key, self.turn)
    }
}

/// The servers and the jobs present.
pub(super) trait Pool: Send {
    fn present(&self) -> u64;

    /// When the pool next changes by itself; infinite if never.
    fn next_event(&self) -> f64;

    /// Makes that change, and returns the job that it completes, if any.
    fn fire(&mut self, stream: &mut Stream) -> Option<Job>;

    fn admit(&mut self, now: f64, job: Job) -> Result<()>;

    /// Removes the job that arrived with this rank, if it has not started.
    fn withdraw(&mut self, now: f64, rank: Rank) -> Option<Job>;
}

pub(super) struct Path {
    model: Model,
    pool: Box<dyn Pool>,
    stream: Stream,
    tallies: Vec<Tally>,
    now: f64,
    /// The time up to which the tallies have counted.
    counted: f64,
    last_arrival: f64,
    next_arrival: f64,
    arrived: u64,
    from_backlog: u64,
    /// When jobs lose patience. Those that have started by then are passed over.
    deadlines: BTreeSet<(u64, Rank)>,
}

impl Path {
    pub(super) fn new(model: &Model, tallies: Vec<Tally>, stream: Stream) -> Self {
        let pool: Box<dyn Pool> = if model.is_shared() {
            Box::new(Shared::new(model))
        } else {
            Box::new(Ranked::new(model))
        };
        let mut path = Self {
            model: model.clone(),
            pool,
            stream,
            tallies,
            now: 0.0,
            counted: 0.0,
            last_arrival: 0.0,
            next_arrival: 0.0,
            arrived: 0,
            from_backlog: 0,
            deadlines: BTreeSet::new(),
        };
        path.draw_arrival();
        path
    }

    /// Runs to the next event, and returns the job that leaves at it, if any.
    pub(super) fn step(&mut self) -> Result<Option<(Job, SampledJob)>> {
        while let Some(backlog) =
            self.model.backlog.as_ref().filter(|_| self.pool.present() < self.model.servers)
        {
            let size = backlog.sample(&mut self.stream);
            self.from_backlog += 1;
            self.admit(Job { turn: !self.from_backlog, ..self.job(self.tallies.len(), size) })?;
        }
        let deadline =
            self.deadlines.first().map_or(f64::INFINITY, |first| f64::from_bits(first.0));
        let change = self.pool.next_event();
        let now = change.min(deadline).min(self.next_arrival);
        self.tallies[0].dwell(self.pool.present(), now - self.now);
        self.now = now;
        let left = if now == change {
            self.pool.fire(&mut self.stream).map(|job| (job, Outcome::Served))
        } else if now == deadline {
            let job =
                self.deadlines.pop_first().and_then(|(_, rank)| self.pool.withdraw(now, rank));
            job.map(|job| (job, Outcome::Abandoned))
        } else {
            self.arrive()?.map(|job| (job, Outcome::Blocked))
        };
        if left.is_some() && matches!(self.model.arrivals, Source::Finite { .. }) {
            self.draw_arrival();
        }
        Ok(left.map(|(job, outcome)| {
            let is_timed = outcome == Outcome::Served && self.model.speeds.is_some();
            (
                job,
                SampledJob {
                    gap: job.gap,
                    service: if is_timed { job.served } else { job.size },
                    wait: job.waited,
                    outcome,
                },
            )
        }))
    }

    fn job(&self, class: usize, size: f64) -> Job {
        let gap = self.now - self.last_arrival;
        Job {
            class,
            turn: self.arrived,
            gap,
            size: size.abs(),
            attained: 0.0,
            waited: 0.0,
            served: 0.0,
            since: self.now,
            has_started: false,
        }
    }

    fn admit(&mut self, job: Job) -> Result<()> {
        require::limit(
            "the number of jobs present in a simulation",
            self.pool.present() + 1,
            MOST_PRESENT,
        )?;
        self.pool.admit(self.now, job)
    }

    /// Returns the job if it is turned away.
    fn arrive(&mut self) -> Result<Option<Job>> {
        let class =
            if self.model.sizes.len() > 1 { self.model.classes.draw(&mut self.stream) } else { 0 };
        let size = self.model.sizes[class].sample(&mut self.stream);
        let (job, present) = (self.job(class, size), self.pool.present());
        (self.arrived, self.last_arrival) = (self.arrived + 1, self.now);
        let mut joins = present < self.model.capacity;
        if let Some(((load, patience), waiting)) =
            self.model.impatient.as_ref().zip(present.checked_sub(self.model.servers))
        {
            joins &= self.stream.random::<f64>() < load.join_probability(waiting);
            if let Some(patience) = patience.as_ref().filter(|_| joins) {
                let deadline = self.now + patience.sample(&mut self.stream);
                self.deadlines.insert((deadline.to_bits(), job.rank(self.model.order)));
                require::limit(
                    "the number of arrivals within one patience",
                    self.deadlines.len() as u64,
                    MOST_PRESENT,
                )?;
            }
        }
        if joins {
            self.admit(job)?;
        }
        self.draw_arrival();
        Ok((!joins).then_some(job))
    }

    fn draw_arrival(&mut self) {
        let gap = match &self.model.arrivals {
            Source::Poisson { rate } => exponential(&mut self.stream) / rate,
            Source::Renewal(gap) => gap.sample(&mut self.stream),
            Source::Finite { population, mean_think_time } => {
                match population - self.pool.present() {
                    0 => f64::INFINITY,
                    thinking => exponential(&mut self.stream) * mean_think_time / thinking as f64,
                }
            }
        };
        self.next_arrival = self.now + gap;
    }
}

impl Paths for Path {
    fn advance(&mut self, jobs: u64) -> Result<()> {
        let end = self.arrived + jobs;
        while self.arrived < end {
            let Some((job, sampled)) = self.step()? else { continue };
            match self.tallies.get_mut(job.class) {
                Some(tally) => tally.record(&SampledJob { gap: 0.0, ..sampled }),
                None => {
                    let each = self.from_backlog / (self.arrived + 100 + self.model.servers);
                    require::limit(
                        "the jobs of an unstable class for each of a stable one",
                        each,
                        100,
                    )?;
                }
            }
        }
        let elapsed = self.now - std::mem::replace(&mut self.counted, self.now);
        self.tallies.iter_mut().for_each(|tally| tally.totals.elapsed += elapsed);
        Ok(())
    }

    fn forget(&mut self) {
        self.tallies.iter_mut().for_each(Tally::clear);
    }

    fn signal(&self) -> Vec<f64> {
        // Waits are counted as jobs leave, so the jobs that an order holds back are added.
        let held = self.pool.present().saturating_sub(self.model.servers) as f64;
        vec![
            held + self
                .tallies
                .iter()
                .map(|tally| tally.signal(self.model.mean_service))
                .sum::<f64>(),
        ]
    }
}

impl Engine for Path {
    fn tallies(&self) -> &[Tally] {
        &self.tallies
    }
}
