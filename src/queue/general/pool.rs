//! The Markov chain of a pool with phase-type service and arrivals.
//!
//! A level is the number of jobs present. Its phase is that of the arrivals, and how many servers
//! are in each phase of service.

use std::collections::HashMap;

use crate::dist::{Dist, Phases};
use crate::numeric::linear::{Matrix, Vector};
use crate::numeric::qbd::{self, Level};

/// The ways to put `servers` in `phases` ≥ 1, C(servers + phases - 1, servers), as a float that
/// stops growing past 1e18.
pub(super) fn arrangements(servers: u64, phases: u64) -> f64 {
    let (few, many) = (servers.min(phases - 1), servers.max(phases - 1) as f64);
    let ways =
        (1..=few.min(64)).fold(1.0, |ways, i| (ways * (many + i as f64) / i as f64).min(1e18));
    ways.round()
}

/// A phase-type law of at most `most` phases, with time counted in `unit`.
pub(super) fn phases_in(law: &Dist, unit: f64, most: u64) -> Option<Phases> {
    law.phases(most).map(|phases| Phases { generator: phases.generator * unit, ..phases })
}

#[derive(Debug)]
pub(super) struct Pool {
    pub(super) gap: Phases,
    service: Phases,
    pub(super) servers: usize,
    /// The number of arrangements of each number of busy servers. They are numbered by the
    /// servers outside the last phase, so each level's list begins with that of the level below.
    sizes: Vec<usize>,
    /// For each arrangement with a server free, and each phase: the arrangement with one more
    /// server in that phase, and how many were in it before, but for the last phase.
    joined: Vec<Vec<(usize, usize)>>,
}

impl Pool {
    /// The caller has checked the number of [`arrangements`].
    pub(super) fn new(gap: Phases, service: Phases, servers: usize) -> Self {
        let last = service.count() - 1;
        let (mut arrangements, mut numbers) = (vec![Vec::<usize>::new()], HashMap::new());
        let (mut sizes, mut joined) = (vec![1], Vec::new());
        for busy in 0..servers {
            for from in joined.len()..sizes[busy] {
                let before = arrangements[from].clone();
                let with_one_more = |phase: usize| {
                    let at = before.partition_point(|&other| other < phase);
                    let after = [&before[..at], &[phase], &before[at..]].concat();
                    let number = *numbers.entry(after).or_insert_with_key(|after| {
                        arrangements.push(after.clone());
                        arrangements.len() - 1
                    });
                    (number, before[at..].partition_point(|&other| other == phase))
                };
                joined.push((0..last).map(with_one_more).collect());
            }
            sizes.push(arrangements.len());
        }
        Self { gap, service, servers, sizes, joined }
    }

    /// The rates out of the level with this many jobs, with an unlimited room.
    pub(super) fn level(&self, jobs: usize) -> Level {
        let busy = jobs.min(self.servers);
        let same = Matrix::identity(self.sizes[busy], self.sizes[busy]);
        let same_gap = Matrix::identity(self.gap.count(), self.gap.count());
        let down = if jobs > self.servers { self.handovers() } else { self.finishes(busy) };
        let up = if jobs < self.servers { &self.starts(busy) } else { &same };
        let arrivals = self.gap.exits() * self.gap.initial.transpose();
        if self.gap.count() == 1 {
            return Level { down, local: self.moves(busy), up: up * arrivals[0] };
        }
        Level {
            down: same_gap.kronecker(&down),
            local: same_gap.kronecker(&self.moves(busy)) + self.gap.generator.kronecker(&same),
            up: arrivals.kronecker(up),
        }
    }

    /// With all servers busy: the generator until a job finishes.
    pub(super) fn while_busy(&self) -> Matrix {
        let moves = self.moves(self.servers);
        let outflow = moves.column_sum() + self.finishes(self.servers).column_sum();
        moves - Matrix::from_diagonal(&outflow)
    }

    /// With all servers busy: the rates at which a job finishes and the next takes its place.
    pub(super) fn handovers(&self) -> Matrix {
        qbd::product(&self.finishes(self.servers), &self.starts(self.servers - 1))
    }

    /// From the weights of a level's phases, the rate of arrivals that find each arrangement.
    pub(super) fn found(&self, weights: &Vector) -> Vector {
        let phases = self.gap.count();
        Matrix::from_column_slice(weights.len() / phases, phases, weights.as_slice())
            * self.gap.exits()
    }

    /// For each arrangement of `busy` - 1 others, and each phase of one more server: the
    /// arrangement of all, and the number in that phase.
    fn tagged(&self, busy: usize) -> impl Iterator<Item = (usize, Vec<(usize, f64)>)> {
        let others = busy.checked_sub(1).map_or(0, |others| self.sizes[others]);
        self.joined[..others].iter().enumerate().map(move |(others, joined)| {
            let in_last = busy - joined.iter().map(|&(_, count)| count).sum::<usize>();
            let all = joined.iter().map(|&(to, count)| (to, (count + 1) as f64));
            (others, all.chain([(others, in_last as f64)]).collect())
        })
    }

    fn starts(&self, busy: usize) -> Matrix {
        let mut chances = Matrix::zeros(self.sizes[busy], self.sizes[busy + 1]);
        for (from, all) in self.tagged(busy + 1) {
            for (&(to, _), &chance) in all.iter().zip(&self.service.initial) {
                chances[(from, to)] = chance;
            }
        }
        chances
    }

    fn finishes(&self, busy: usize) -> Matrix {
        let below = busy.checked_sub(1).map_or(0, |below| self.sizes[below]);
        let (mut rates, exits) = (Matrix::zeros(self.sizes[busy], below), self.service.exits());
        for (to, all) in self.tagged(busy) {
            for (&(from, count), exit) in all.iter().zip(&exits) {
                rates[(from, to)] = count * exit;
            }
        }
        rates
    }

    fn moves(&self, busy: usize) -> Matrix {
        let mut rates = Matrix::zeros(self.sizes[busy], self.sizes[busy]);
        for (_, all) in self.tagged(busy) {
            for (phase, &(from, count)) in all.iter().enumerate() {
                for (next, &(to, _)) in all.iter().enumerate().filter(|&(next, _)| next != phase) {
                    rates[(from, to)] = count * self.service.generator[(phase, next)];
                }
            }
        }
        rates
    }
}

/// The law of the number of jobs present.
#[derive(Debug)]
pub(super) struct Occupancy {
    pub(super) listed: Vec<f64>,
    /// The phases of the first level past the list, and the rate matrix to each next one.
    pub(super) beyond: Option<(Vector, Matrix)>,
}

impl Occupancy {
    pub(super) fn probability(&self, jobs: u64) -> f64 {
        let Some(mut steps) = jobs.checked_sub(self.listed.len() as u64) else {
            return self.listed[jobs as usize];
        };
        let Some((mut phases, mut power)) = self.beyond.clone() else { return 0.0 };
        // A square costs as much as some tens of single steps.
        while steps > 32 && power.amax() > 0.0 {
            if steps % 2 == 1 {
                phases = power.tr_mul(&phases);
            }
            (steps, power) =
                (steps / 2, (&power * &power).map(|x| if x < 1e-300 { 0.0 } else { x }));
        }
        (0..steps.min(32)).fold(phases, |phases, _| power.tr_mul(&phases)).sum()
    }
}
