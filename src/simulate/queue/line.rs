//! One path of any queue served in order of arrival, a job at a time.
//!
//! Later jobs cannot affect an earlier one, so a job's fate is known when it arrives: with a
//! finite room, a finite source, balking and patience alike.

use std::collections::BinaryHeap;

use rand::RngExt;

use super::{Engine, TIE, gaps};
use crate::error::Result;
use crate::queue::{Queue, Source, Workload};
use crate::recursion::Earliest;
use crate::require;
use crate::simulate::driver::Paths;
use crate::simulate::sampler::{Sampler, Stream, exponential};
use crate::simulate::tally::{Outcome, SampledJob, Tally};

const MOST_PRESENT: u64 = 2_000_000;

#[derive(Debug)]
pub(super) struct Line {
    load: Workload,
    servers: u64,
    capacity: u64,
    gaps: Option<Sampler>,
    service: Sampler,
    patience: Option<Sampler>,
    stream: Stream,
    now: f64,
    jobs_since_reset: usize,
    /// When each server that has work is next free.
    free_at: BinaryHeap<Earliest<f64>>,
    /// When each job that is present leaves.
    leaves_at: BinaryHeap<Earliest<f64>>,
    tally: [Tally; 1],
}

impl Line {
    pub(super) fn new(queue: &Queue, tally: &Tally, stream: Stream) -> Self {
        let load = &queue.workload;
        Self {
            load: load.clone(),
            servers: queue.servers().unwrap_or(u64::MAX),
            capacity: queue.capacity().unwrap_or(u64::MAX),
            gaps: gaps(load),
            service: Sampler::new(&load.service),
            patience: load.patience.as_ref().map(Sampler::new),
            stream,
            now: 0.0,
            jobs_since_reset: 0,
            free_at: BinaryHeap::new(),
            leaves_at: BinaryHeap::new(),
            tally: [tally.clone()],
        }
    }

    pub(super) fn next_job(&mut self) -> Result<SampledJob> {
        let gap = self.run_to_arrival();
        self.reset_clock_if_due();
        let present = require::limit(
            "the number of jobs present",
            self.leaves_at.len() as u64,
            MOST_PRESENT,
        )?;
        let service = self.service.sample(&mut self.stream);
        let job = |wait: f64, outcome: Outcome| Ok(SampledJob { gap, service, wait, outcome });
        if present >= self.capacity || self.balks(present) {
            return job(0.0, Outcome::Blocked);
        }
        let is_full = self.free_at.len() as u64 >= self.servers;
        let first_free = self.free_at.peek().map(|first| first.0);
        let start = first_free.filter(|&time| is_full && time > self.now * TIE).unwrap_or(self.now);
        let patience =
            self.patience.as_ref().map_or(f64::INFINITY, |law| law.sample(&mut self.stream));
        if start - self.now > patience {
            self.leaves_at.push(Earliest(self.now + patience));
            return job(patience, Outcome::Abandoned);
        }
        let end = Earliest(start + service);
        let reused = self
            .free_at
            .peek_mut()
            .filter(|first| first.0 <= start * TIE)
            .map(|mut first| *first = end);
        if reused.is_none() {
            self.free_at.push(end);
        }
        self.leaves_at.push(end);
        job(start - self.now, Outcome::Served)
    }

    /// Moves the clock to the next arrival, past the departures before it, and gives the gap.
    fn run_to_arrival(&mut self) -> f64 {
        let last_arrival = self.now;
        let mut gap = self.gaps.as_ref().map_or(0.0, |law| law.sample(&mut self.stream));
        loop {
            let present = self.leaves_at.len() as u64;
            if let Source::Finite { population, mean_think_time } = self.load.source {
                // Thinking has no memory, so the draw starts afresh whenever a source returns.
                let think = match population - present {
                    0 => f64::INFINITY,
                    thinking => mean_think_time * exponential(&mut self.stream) / thinking as f64,
                };
                gap = self.now - last_arrival + think;
            }
            let arrival = (last_arrival + gap).max(self.now);
            let leaving = self.leaves_at.peek().filter(|first| first.0 <= arrival * TIE);
            let departure = leaving.map(|first| first.0.min(arrival));
            self.tally[0].dwell(present, departure.unwrap_or(arrival) - self.now);
            self.now = departure.unwrap_or(arrival);
            if departure.and_then(|_| self.leaves_at.pop()).is_none() {
                return gap;
            }
        }
    }

    fn balks(&mut self, present: u64) -> bool {
        present
            .checked_sub(self.servers)
            .map(|waiting| self.load.join_probability(waiting))
            .is_some_and(|joins| joins < 1.0 && self.stream.random::<f64>() >= joins)
    }

    /// The clock goes back to zero, so that times keep their digits.
    fn reset_clock_if_due(&mut self) {
        self.jobs_since_reset += 1;
        if self.leaves_at.is_empty() {
            self.free_at.clear();
        } else if self.jobs_since_reset > 1024 + 16 * (self.leaves_at.len() + self.free_at.len()) {
            for heap in [&mut self.free_at, &mut self.leaves_at] {
                *heap = heap.drain().map(|time| Earliest(time.0 - self.now)).collect();
            }
        } else {
            return;
        }
        (self.now, self.jobs_since_reset) = (0.0, 0);
    }
}

impl Paths for Line {
    fn advance(&mut self, jobs: u64) -> Result<()> {
        for _ in 0..jobs {
            let job = self.next_job()?;
            self.tally[0].record(&job);
        }
        Ok(())
    }

    fn forget(&mut self) {
        self.tally[0].clear();
    }

    fn signal(&self) -> Vec<f64> {
        vec![self.tally[0].signal(self.load.service.mean())]
    }
}

impl Engine for Line {
    fn tallies(&self) -> &[Tally] {
        &self.tally
    }
}
