//! Identical servers that each hold one job, at a cost of log n an event.

use std::collections::BTreeMap;

use rand::RngExt;

use super::path::{Job, Model, Order, Pool, Rank};
use crate::error::Result;
use crate::simulate::sampler::Stream;

pub(super) struct Ranked {
    order: Order,
    interrupts: bool,
    servers: u64,
    /// By the bits of the time at which each ends, and its turn.
    running: BTreeMap<(u64, u64), Job>,
    /// The ends of the running jobs by their rank, where arrivals interrupt by a fixed rank.
    ends: BTreeMap<Rank, u64>,
    waiting: BTreeMap<Rank, Job>,
    /// In place of `waiting`, for random order.
    crowd: Vec<Job>,
}

impl Ranked {
    pub(super) fn new(model: &Model) -> Self {
        let Model { order, interrupts, servers, .. } = *model;
        Self {
            order,
            interrupts,
            servers,
            running: BTreeMap::new(),
            ends: BTreeMap::new(),
            waiting: BTreeMap::new(),
            crowd: Vec::new(),
        }
    }

    fn tracks_ranks(&self) -> bool {
        self.interrupts && self.order != Order::LeastLeft
    }

    fn start(&mut self, now: f64, job: Job) {
        let end = (now + job.left()).to_bits();
        if self.tracks_ranks() {
            self.ends.insert(job.rank(self.order), end);
        }
        let started =
            Job { waited: job.waited + (now - job.since), since: now, has_started: true, ..job };
        self.running.insert((end, job.turn), started);
    }

    /// Suspends the worst running job, if `job` outranks it.
    fn displace(&mut self, now: f64, job: &Job) -> Option<Job> {
        let key = if self.order == Order::LeastLeft {
            *self.running.last_key_value().filter(|(key, _)| key.0 > (now + job.size).to_bits())?.0
        } else {
            let (rank, end) = self
                .ends
                .last_entry()
                .filter(|worst| *worst.key() > job.rank(self.order))?
                .remove_entry();
            (end, rank.1)
        };
        let victim = self.running.remove(&key)?;
        Some(Job { attained: victim.attained + (now - victim.since), since: now, ..victim })
    }
}

impl Pool for Ranked {
    fn present(&self) -> u64 {
        (self.running.len() + self.waiting.len() + self.crowd.len()) as u64
    }

    fn next_event(&self) -> f64 {
        self.running.first_key_value().map_or(f64::INFINITY, |(key, _)| f64::from_bits(key.0))
    }

    fn fire(&mut self, stream: &mut Stream) -> Option<Job> {
        let ((end, _), done) = self.running.pop_first()?;
        if self.tracks_ranks() {
            self.ends.remove(&done.rank(self.order));
        }
        let next = match self.crowd.len() {
            0 => self.waiting.pop_first().map(|(_, job)| job),
            count => Some(self.crowd.swap_remove(stream.random_range(0..count))),
        };
        if let Some(next) = next {
            self.start(f64::from_bits(end), next);
        }
        Some(done)
    }

    fn admit(&mut self, now: f64, job: Job) -> Result<()> {
        if (self.running.len() as u64) < self.servers {
            self.start(now, job);
        } else if self.order == Order::Random {
            self.crowd.push(job);
        } else if let Some(victim) = self.interrupts.then(|| self.displace(now, &job)).flatten() {
            self.waiting.insert(victim.rank(self.order), victim);
            self.start(now, job);
        } else {
            self.waiting.insert(job.rank(self.order), job);
        }
        Ok(())
    }

    fn withdraw(&mut self, now: f64, rank: Rank) -> Option<Job> {
        let job = match self.crowd.iter().position(|job| job.turn == rank.1) {
            Some(place) => self.crowd.swap_remove(place),
            None if self.waiting.get(&rank)?.has_started => return None,
            None => self.waiting.remove(&rank)?,
        };
        Some(Job { waited: now - job.since, ..job })
    }
}
