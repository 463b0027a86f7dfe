//! Servers that jobs share, or that differ in speed. Each event passes over all jobs present.

use rand::RngExt;

use super::path::{Job, Model, Order, Pool, Rank};
use crate::error::Result;
use crate::require;
use crate::simulate::sampler::Stream;

const MOST_PRESENT: u64 = 10_000;

pub(super) struct Shared {
    order: Order,
    interrupts: bool,
    servers: usize,
    /// Empty if all are 1.
    speeds: Vec<f64>,
    /// The n-th has the n-th server, and jobs that tie share theirs.
    jobs: Vec<Job>,
    groups: Vec<Group>,
    now: f64,
    next: (f64, Event),
}

/// A run of jobs, with the share of a server and the speed that each of them has.
#[derive(Clone, Copy)]
struct Group {
    start: usize,
    end: usize,
    share: f64,
    speed: f64,
}

#[derive(Clone, Copy)]
enum Event {
    Completion(usize),
    /// A group attains as much service as the next one has.
    CatchUp(Group),
}

impl Shared {
    pub(super) fn new(model: &Model) -> Self {
        Self {
            order: model.order,
            interrupts: model.interrupts,
            servers: usize::try_from(model.servers).unwrap_or(usize::MAX),
            speeds: model.speeds.clone().unwrap_or_default(),
            jobs: Vec::new(),
            groups: Vec::new(),
            now: 0.0,
            next: (f64::INFINITY, Event::Completion(0)),
        }
    }

    fn run_until(&mut self, now: f64) {
        let span = now - std::mem::replace(&mut self.now, now);
        for group in &self.groups {
            for job in &mut self.jobs[group.start..group.end] {
                job.attained += span * group.speed;
                job.served += span * group.share;
                job.waited += span * (1.0 - group.share);
                job.has_started |= group.share > 0.0;
            }
        }
    }

    /// Shares out the servers, and finds the next event.
    fn plan(&mut self) {
        let order = self.order;
        if self.interrupts && order != Order::Together {
            self.jobs.sort_by_key(|job| job.rank(order).0);
        }
        self.groups.clear();
        self.next = (f64::INFINITY, Event::Completion(0));
        let mut start = 0;
        while let Some(first) = self.jobs.get(start) {
            let count = match order {
                _ if start >= self.servers || order == Order::Together => self.jobs.len() - start,
                Order::LeastAttained => self.jobs[start..]
                    .iter()
                    .take_while(|job| job.attained == first.attained)
                    .count(),
                _ => 1,
            };
            let end = start + count;
            let held = start.min(self.servers)..end.min(self.servers);
            let work = self
                .speeds
                .get(held.clone())
                .map_or(held.len() as f64, |speeds| speeds.iter().sum());
            let group = Group {
                start,
                end,
                share: held.len() as f64 / count as f64,
                speed: work / count as f64,
            };
            let mut consider = |span: f64, event: Event| {
                if self.now + span < self.next.0 {
                    self.next = (self.now + span, event);
                }
            };
            for place in (start..end).filter(|_| work > 0.0) {
                consider(self.jobs[place].left() / group.speed, Event::Completion(place));
            }
            if let Some(&before) = self
                .groups
                .last()
                .filter(|before| order == Order::LeastAttained && before.speed > group.speed)
            {
                consider(
                    (first.attained - self.jobs[before.start].attained)
                        / (before.speed - group.speed),
                    Event::CatchUp(before),
                );
            }
            self.groups.push(group);
            start = end;
        }
    }
}

impl Pool for Shared {
    fn present(&self) -> u64 {
        self.jobs.len() as u64
    }

    fn next_event(&self) -> f64 {
        self.next.0
    }

    fn fire(&mut self, stream: &mut Stream) -> Option<Job> {
        self.run_until(self.next.0);
        let done = match self.next.1 {
            Event::Completion(place) => Some(self.jobs.remove(place)),
            Event::CatchUp(group) => {
                let level = self.jobs[group.end].attained;
                self.jobs[group.start..group.end].iter_mut().for_each(|job| job.attained = level);
                None
            }
        };
        if !self.interrupts && self.jobs.len() > self.servers {
            // The jobs in service have moved up, and the last server takes the next in order.
            let waiting = &mut self.jobs[self.servers - 1..];
            let best = (0..waiting.len()).min_by_key(|&place| waiting[place].rank(self.order));
            let next = if self.order == Order::Random {
                stream.random_range(0..waiting.len())
            } else {
                best.unwrap_or(0)
            };
            waiting.swap(0, next);
        }
        self.plan();
        done
    }

    fn admit(&mut self, now: f64, job: Job) -> Result<()> {
        require::limit(
            "the number of jobs present on shared or unequal servers",
            self.present() + 1,
            MOST_PRESENT,
        )?;
        self.run_until(now);
        self.jobs.push(job);
        self.plan();
        Ok(())
    }

    fn withdraw(&mut self, now: f64, rank: Rank) -> Option<Job> {
        self.run_until(now);
        let place = self.jobs.iter().position(|job| job.turn == rank.1 && !job.has_started);
        let job = place.map(|place| self.jobs.remove(place));
        self.plan();
        job
    }
}
