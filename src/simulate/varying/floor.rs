//! One queue, job by job, while arrivals and servers change; and the totals of many such runs.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use crate::dist::Dist;
use crate::error::{Error, Number, Result};
use crate::queue::Figure;
use crate::require;
use crate::simulate::driver;
use crate::simulate::sampler::{Sampler, Stream, exponential};
use crate::simulate::{Estimate, Estimates, Options};
use crate::varying::Piece;

const DEFAULT_BUDGET: u64 = 100_000_000;
/// The most jobs in one run from start to finish, and the most that wait at once.
const MOST_JOBS: u64 = 50_000_000;
const MOST_WAITING: u64 = 11_000_000;
/// The most rows of totals kept over all runs.
const MOST_ROWS: u64 = 1_000_000;

/// The totals of an interval, or of the instant at the end of a stage.
#[derive(Debug, Clone, Default)]
pub(super) struct Row {
    pub(super) arrivals: f64,
    pub(super) waited: f64,
    pub(super) abandoned: f64,
    pub(super) wait: f64,
    pub(super) in_time: Vec<f64>,
    /// The time watched, and the time that it held of servers, busy servers and waiting jobs.
    pub(super) time: f64,
    pub(super) servers: f64,
    pub(super) busy: f64,
    pub(super) queued: f64,
}

impl Row {
    /// A figure's numerator and denominator.
    pub(super) fn parts(&self, figure: Figure, withins: &[f64]) -> (f64, f64) {
        match figure {
            Figure::Utilization => (self.busy, self.servers),
            Figure::WaitProbability => (self.waited, self.arrivals),
            Figure::AbandonProbability => (self.abandoned, self.arrivals),
            Figure::MeanWait => (self.wait, self.arrivals),
            Figure::MeanQueueLength => (self.queued, self.time),
            Figure::ServiceLevel(within) => {
                let found = withins.iter().zip(&self.in_time).find(|pair| *pair.0 == within);
                (found.map_or(0.0, |pair| *pair.1), self.arrivals)
            }
            _ => (self.busy + self.queued, self.time),
        }
    }
}

pub(super) fn estimate_of(figure: Figure, parts: impl Iterator<Item = (f64, f64)>) -> Estimate {
    let parts: Vec<(f64, f64)> = parts.collect();
    match figure {
        _ if parts.iter().any(|part| part.0.is_infinite()) => Estimate::certain(f64::INFINITY),
        Figure::MeanWait | Figure::MeanQueueLength | Figure::MeanInSystem => Estimate::ratio(parts),
        _ => Estimate::share(parts),
    }
}

/// The figures that a [`Row`] gives, less abandonment where nobody gives up.
pub(super) fn figures(withins: &[f64], patience: Option<&Dist>) -> Vec<Figure> {
    use Figure::*;
    let mut figures = vec![MeanInSystem, MeanQueueLength, Utilization, WaitProbability, MeanWait];
    figures.extend(patience.map(|_| AbandonProbability));
    figures.extend(withins.iter().copied().map(ServiceLevel));
    figures
}

/// The times of the service levels that `options` asks for, after `known`.
pub(super) fn withins(mut known: Vec<f64>, options: &Options) -> Vec<f64> {
    for figure in &options.figures {
        if let Figure::ServiceLevel(within) = figure
            && !known.contains(within)
        {
            known.push(*within);
        }
    }
    known
}

/// Repeats `run` on fresh rows, several times to a result where it is short.
pub(super) fn repeat(
    (jobs, rows, withins): (f64, usize, usize),
    options: &Options,
    run: impl Fn(&mut [Row], &mut Stream) -> Result<()> + Sync,
    read: impl Fn(&[Vec<Row>]) -> Estimates,
) -> Result<Estimates> {
    if jobs > MOST_JOBS as f64 {
        return Err(Error::past_limit(
            "the jobs in one simulated run",
            Number(jobs.round()),
            MOST_JOBS,
        ));
    }
    let cells = (rows * (1 + withins / 12)) as u64;
    require::limit("the number of intervals to simulate", cells, MOST_ROWS / 16)?;
    let (jobs, most_kept) = ((jobs as u64).max(rows as u64), (MOST_ROWS / cells).min(4096));
    let repeats = options.most_jobs(DEFAULT_BUDGET).div_ceil(most_kept * jobs);
    let experiment = |stream: &mut Stream| {
        let mut totals = vec![Row { in_time: vec![0.0; withins], ..Row::default() }; rows];
        (0..repeats).try_for_each(|_| run(&mut totals, stream))?;
        Ok(totals)
    };
    driver::run_repeated((jobs * repeats, DEFAULT_BUDGET, most_kept), options, experiment, read)
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Kind {
    Job,
    /// It stands for a job that might have come, and takes no server.
    Probe,
    Gone,
}

#[derive(Debug, Clone, Copy)]
struct Waiting {
    order: u64,
    kind: Kind,
    since: f64,
    deadline: f64,
    /// In mean service times.
    work: f64,
    /// Where its wait is to be counted.
    row: Option<u32>,
}

/// A time that is not negative, which sorts as its bits do, and the job that it belongs to.
type Event = Reverse<(u64, u64)>;

pub(super) struct Floor<'a> {
    service: &'a Sampler,
    work_per_time: f64,
    patience: Option<&'a Sampler>,
    withins: &'a [f64],
    pub(super) rows: &'a mut [Row],
    pub(super) stream: &'a mut Stream,
    pub(super) now: f64,
    /// The work that a job in service all along would have received.
    work_done: f64,
    servers: usize,
    in_service: BinaryHeap<Event>,
    /// In order of arrival.
    queue: VecDeque<Waiting>,
    deadlines: BinaryHeap<Event>,
    pub(super) queued: u64,
    /// The jobs and probes whose wait is still to be counted.
    pub(super) uncounted: u64,
    pub(super) arrived: u64,
}

/// The laws of a [`Floor`], made once for all runs.
pub(super) struct Draws {
    service: Sampler,
    mean_service: f64,
    patience: Option<Sampler>,
    pub(super) withins: Vec<f64>,
}

impl Draws {
    pub(super) fn new(service: &Dist, patience: Option<&Dist>, withins: Vec<f64>) -> Self {
        let (mean_service, patience) = (service.mean(), patience.map(Sampler::new));
        Self { service: Sampler::new(service), mean_service, patience, withins }
    }

    pub(super) fn floor<'a>(&'a self, rows: &'a mut [Row], stream: &'a mut Stream) -> Floor<'a> {
        Floor {
            service: &self.service,
            work_per_time: 1.0 / self.mean_service,
            patience: self.patience.as_ref(),
            withins: &self.withins,
            rows,
            stream,
            now: 0.0,
            work_done: 0.0,
            servers: 0,
            in_service: BinaryHeap::new(),
            queue: VecDeque::new(),
            deadlines: BinaryHeap::new(),
            queued: 0,
            uncounted: 0,
            arrived: 0,
        }
    }
}

impl Floor<'_> {
    /// Servers that leave hand back the latest jobs in service.
    pub(super) fn set_servers(&mut self, servers: u64) {
        self.servers = servers as usize;
        if self.in_service.len() > self.servers {
            let mut held = std::mem::take(&mut self.in_service).into_vec();
            held.sort_unstable_by_key(|Reverse((_, order))| *order);
            for Reverse((finish, order)) in held.drain(self.servers..).rev() {
                let work = (f64::from_bits(finish) - self.work_done).max(0.0);
                let job = self.waiting(order, Kind::Job, work, None);
                self.queue.push_front(job);
            }
            self.in_service = held.into();
        }
        self.start_jobs();
    }

    pub(super) fn add_job(&mut self, row: Option<usize>) -> Result<()> {
        let work = self.service.sample(self.stream) * self.work_per_time;
        self.add(Kind::Job, work, row);
        require::limit(
            "the number of simulated jobs waiting",
            self.queue.len() as u64,
            MOST_WAITING,
        )?;
        require::limit("the jobs in one simulated run", self.arrived, 4 * MOST_JOBS).map(drop)
    }

    /// Counts the present state in a row, and the wait of a job that would come now.
    pub(super) fn probe(&mut self, row: usize) {
        self.watch(row, 1.0);
        self.add(Kind::Probe, 0.0, Some(row));
    }

    /// Runs to the end of a piece, or until `is_done`. Arrivals and time count in `row`.
    pub(super) fn run(
        &mut self,
        piece: &Piece,
        row: Option<usize>,
        is_done: impl Fn(&Self) -> bool,
    ) -> Result<()> {
        self.set_servers(piece.servers);
        let first = |events: &BinaryHeap<Event>| {
            events.peek().map_or(f64::INFINITY, |Reverse((time, _))| f64::from_bits(*time))
        };
        let gap = |stream: &mut Stream| exponential(stream).max(1e-300) / piece.arrival_rate;
        let mut arrival = self.now + gap(self.stream);
        while !is_done(self) {
            let work_left = (first(&self.in_service) - self.work_done).max(0.0);
            let (finish, deadline) =
                (self.now + work_left * piece.mean_service, first(&self.deadlines));
            let next = arrival.min(finish).min(deadline).min(piece.end);
            if next == f64::INFINITY {
                self.strand();
                break;
            }
            row.inspect(|&row| self.watch(row, next - self.now));
            self.work_done += (next - self.now) / piece.mean_service;
            self.now = next;
            if next == finish {
                self.in_service.pop();
                self.start_jobs();
            } else if next == deadline {
                self.give_up();
            } else if next == piece.end {
                break;
            } else {
                self.add_job(row)?;
                arrival = next + gap(self.stream);
            }
        }
        Ok(())
    }

    fn add(&mut self, kind: Kind, work: f64, row: Option<usize>) {
        self.arrived += 1;
        let is_free = self.in_service.len() < self.servers;
        if let Some(row) = row {
            self.rows[row].arrivals += 1.0;
            self.rows[row].waited += f64::from(!is_free);
            self.uncounted += 1;
        }
        let row = row.map(|row| row as u32);
        if is_free {
            let (order, since) = (self.arrived, self.now);
            self.start(&Waiting { order, kind, since, deadline: f64::INFINITY, work, row });
        } else {
            let job = self.waiting(self.arrived, kind, work, row);
            self.queue.push_back(job);
        }
    }

    fn waiting(&mut self, order: u64, kind: Kind, work: f64, row: Option<u32>) -> Waiting {
        let mut deadline = f64::INFINITY;
        if let Some(patience) = self.patience {
            deadline = self.now + patience.sample(self.stream);
            self.deadlines.push(Reverse((deadline.to_bits(), order)));
        }
        self.queued += u64::from(kind == Kind::Job);
        Waiting { order, kind, since: self.now, deadline, work, row }
    }

    fn start_jobs(&mut self) {
        while self.in_service.len() < self.servers
            && let Some(job) = self.queue.pop_front()
        {
            if job.kind != Kind::Gone {
                self.queued -= u64::from(job.kind == Kind::Job);
                self.start(&job);
            }
        }
    }

    fn start(&mut self, job: &Waiting) {
        if job.kind == Kind::Job {
            self.in_service.push(Reverse(((self.work_done + job.work).to_bits(), job.order)));
        }
        let Some(row) = job.row else { return };
        let (row, wait) = (&mut self.rows[row as usize], self.now - job.since);
        row.wait += wait;
        // A probe can start just at its limit, when both lie on the schedule's own times.
        let least_wait = wait - 4.0 * f64::EPSILON * self.now;
        for (count, &within) in row.in_time.iter_mut().zip(self.withins) {
            *count += f64::from(least_wait <= within);
        }
        self.uncounted -= 1;
    }

    fn give_up(&mut self) {
        let Some(Reverse((deadline, order))) = self.deadlines.pop() else { return };
        let Ok(place) = self.queue.binary_search_by_key(&order, |job| job.order) else { return };
        let job = &mut self.queue[place];
        if job.kind == Kind::Gone || job.deadline.to_bits() != deadline {
            return;
        }
        self.queued -= u64::from(job.kind == Kind::Job);
        job.kind = Kind::Gone;
        if let Some(row) = job.row {
            self.rows[row as usize].abandoned += 1.0;
            self.rows[row as usize].wait += self.now - job.since;
            self.uncounted -= 1;
        }
    }

    /// Nothing more will ever happen, so whoever waits does so for good.
    fn strand(&mut self) {
        self.now = f64::INFINITY;
        for job in self.queue.drain(..).filter(|job| job.kind != Kind::Gone) {
            job.row.inspect(|&row| self.rows[row as usize].wait = f64::INFINITY);
        }
        (self.queued, self.uncounted) = (0, 0);
    }

    fn watch(&mut self, row: usize, time: f64) {
        let row = &mut self.rows[row];
        row.time += time;
        row.servers += time * self.servers as f64;
        row.busy += time * self.in_service.len() as f64;
        row.queued += time * self.queued as f64;
    }
}
