//! Servers that share their attention, each with its own jobs and its own clock of work.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap, VecDeque};

use rand::RngExt;

use crate::error::Result;
use crate::key::Part;
use crate::queue::{Figure, Routing, SharedQueue, Workload};
use crate::require;
use crate::simulate::driver::{self, PATHS, Paths, Plan};
use crate::simulate::estimates::Named;
use crate::simulate::queue::jobs_to_fill;
use crate::simulate::sampler::{Sampler, Stream, exponential, streams};
use crate::simulate::tally::{Tally, unseen_share};
use crate::simulate::{Estimate, Estimates, Options, Outcome, SampledJob};

const DEFAULT_BUDGET: u64 = 60_000_000;
const MOST_SERVERS: u64 = 20_000;
const MOST_PRESENT: u64 = 500_000;

/// The main figure is the mean response time.
pub(crate) fn estimate(queue: &SharedQueue, options: &Options) -> Result<Estimates> {
    queue.require_stable()?;
    let load = queue.workload();
    require::positive("the arrival rate of a simulation", load.arrival_rate())?;
    require::limit("the number of shared servers to simulate", queue.servers(), MOST_SERVERS)?;
    let slowest = load.service().scaled(load.slowdowns()[load.slowdowns().len() - 1])?;
    let to_fill = jobs_to_fill(&Workload::poisson(load.arrival_rate(), slowest)?)?;
    let tally = Tally::new(&options.figures, load.service().mean() * load.slowdowns()[0]);
    let paths = streams(options.seed).take(if to_fill > 10_000.0 { 16 } else { PATHS });
    let mut pools: Vec<Pool> =
        paths.map(|stream| Pool::new(queue, tally.clone(), stream)).collect();
    let read = |pools: &[Pool], figure: Figure, jobs: u64| {
        if matches!(figure, Figure::BlockingProbability | Figure::AbandonProbability) {
            return Estimate::certain(0.0);
        }
        let tallies: Vec<&Tally> = pools.iter().map(|pool| &pool.tally).collect();
        let order =
            if matches!(figure, Figure::MeanWait | Figure::MeanQueueLength) { 2 } else { 1 };
        Tally::estimate(&tallies, figure, (queue.servers() * load.limit()) as f64)
            .with_unseen(unseen_share(load.service(), order, jobs))
    };
    let main = Figure::MeanResponse;
    let plan = Plan { least_warm_up: to_fill, default_budget: DEFAULT_BUDGET };
    driver::run_steady(&mut pools, plan, options, |pools, jobs| {
        let figures = Figure::BASIC.iter().chain(&options.figures);
        let named = figures.map(|&it| Named::new(Part::Whole, it, read(pools, it, jobs)));
        Estimates::new(named.collect(), main)
    })
}

/// Times are not negative, so they sort as their bits do.
#[derive(Debug, Clone, Default)]
struct Server {
    /// The work that each of its jobs had received by `updated`, counted from when it was idle.
    work_done: f64,
    updated: f64,
    /// The work at which each job ends, its start and its wait.
    jobs: BinaryHeap<Reverse<[u64; 3]>>,
    next_finish: f64,
}

/// Under balanced routing the whole pool is one server, with places for all jobs.
struct Pool<'a> {
    queue: &'a SharedQueue,
    service: Sampler,
    limit: usize,
    stream: Stream,
    tally: Tally,
    now: f64,
    next_arrival: f64,
    present: u64,
    servers: Vec<Server>,
    /// Arrival times: one line for all, or one for each server.
    lines: Vec<VecDeque<f64>>,
    by_finish: BTreeSet<(u64, usize)>,
    by_load: BTreeSet<(usize, usize)>,
}

impl<'a> Pool<'a> {
    fn new(queue: &'a SharedQueue, tally: Tally, mut stream: Stream) -> Self {
        let (load, count) = (queue.workload(), queue.servers() as usize);
        let (servers, lines) = match load.routing() {
            Routing::LeastLoaded => (count, 1),
            Routing::Balanced => (1, 1),
            Routing::Random => (count, count),
        };
        Self {
            queue,
            service: Sampler::new(load.service()),
            limit: load.slowdowns().len() * count / servers,
            next_arrival: exponential(&mut stream) / load.arrival_rate(),
            stream,
            tally,
            now: 0.0,
            present: 0,
            servers: vec![Server::default(); servers],
            lines: vec![VecDeque::new(); lines],
            by_finish: BTreeSet::new(),
            by_load: (0..servers).map(|server| (0, server)).collect(),
        }
    }

    /// The speed of each of a server's jobs, if it has any.
    fn pace(&self, jobs: usize) -> f64 {
        let slowdowns = self.queue.workload().slowdowns();
        let merged = self.limit / slowdowns.len();
        let (each, fuller) = (jobs / merged, jobs % merged);
        let speed = |held: usize| if held == 0 { 0.0 } else { held as f64 / slowdowns[held - 1] };
        let more = if fuller > 0 { fuller as f64 * speed(each + 1) } else { 0.0 };
        ((merged - fuller) as f64 * speed(each) + more) / jobs as f64
    }

    /// Brings a server up to now, ends its first job if that is due, and fills it from its line.
    fn visit(&mut self, index: usize, has_finished: bool) {
        let held = self.servers[index].jobs.len();
        let pace = self.pace(held);
        let server = &mut self.servers[index];
        self.by_finish.remove(&(server.next_finish.to_bits(), index));
        server.work_done =
            if held == 0 { 0.0 } else { server.work_done + (self.now - server.updated) * pace };
        server.updated = self.now;
        if has_finished && let Some(Reverse([_, start, wait])) = server.jobs.pop() {
            let (service, wait) = (self.now - f64::from_bits(start), f64::from_bits(wait));
            self.tally.record(&SampledJob { gap: 0.0, service, wait, outcome: Outcome::Served });
            self.present -= 1;
        }
        let line = index % self.lines.len();
        if server.jobs.len() < self.limit
            && let Some(arrival) = self.lines[line].pop_front()
        {
            let finish = server.work_done + self.service.sample(&mut self.stream);
            server.jobs.push(Reverse([finish, self.now, self.now - arrival].map(f64::to_bits)));
        }
        let (now_held, work_done) = (server.jobs.len(), server.work_done);
        if let Some(&Reverse([finish, ..])) = server.jobs.peek() {
            let time =
                self.now + (f64::from_bits(finish) - work_done).max(0.0) / self.pace(now_held);
            self.servers[index].next_finish = time;
            self.by_finish.insert((time.to_bits(), index));
        }
        if now_held != held && self.lines.len() < self.servers.len() {
            self.by_load.remove(&(held, index));
            self.by_load.insert((now_held, index));
        }
    }

    fn move_to(&mut self, time: f64) {
        self.tally.totals.elapsed += time - self.now;
        self.tally.dwell(self.present, time - self.now);
        self.now = time;
    }
}

impl Paths for Pool<'_> {
    fn advance(&mut self, jobs: u64) -> Result<()> {
        for _ in 0..jobs {
            while let Some(&(finish, index)) = self.by_finish.first()
                && f64::from_bits(finish) <= self.next_arrival
            {
                self.move_to(f64::from_bits(finish));
                self.visit(index, true);
            }
            self.move_to(self.next_arrival);
            if self.present == 0 {
                // The clock restarts, so that a service is never lost in the rounding of long gaps.
                self.now = 0.0;
            }
            self.next_arrival =
                self.now + exponential(&mut self.stream) / self.queue.workload().arrival_rate();
            let (line, index) = match self.lines.len() {
                1 => (0, self.by_load.first().map_or(0, |least| least.1)),
                lines => {
                    let index = self.stream.random_range(0..lines);
                    (index, index)
                }
            };
            self.lines[line].push_back(self.now);
            self.present =
                require::limit("the simulated jobs present", self.present + 1, MOST_PRESENT)?;
            self.visit(index, false);
        }
        Ok(())
    }

    fn forget(&mut self) {
        self.tally.clear();
    }

    fn signal(&self) -> Vec<f64> {
        let scale = self.queue.workload().service().mean();
        vec![self.tally.signal(scale) + self.tally.totals.service / scale]
    }
}
