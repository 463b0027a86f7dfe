//! The chain of a pool while its rates hold still, and how its law moves.
//!
//! A level is the number of jobs present. Its states are those of the projected chain of `markov`,
//! and exponential service has just one. A room, balking and exponential patience make the rates
//! depend on the level.

mod generator;
mod law;
mod phases;
mod series;
mod stencil;
mod step;

use generator::Generator;
pub(super) use law::{Budget, Law};
pub(super) use phases::Projection;
use step::{Motion, Outcome, Step, steps_until_rare};

use super::Piece;
use crate::dist::Dist;
use crate::error::{Error, Result};
use crate::numeric::add_scaled;
use crate::queue::Room;
use crate::require;

/// The error of one step, in the sum over all states, behind figures that are called exact.
const EXACT: f64 = 1e-14;
/// The same where the law of service is projected, which costs more than this.
const PROJECTED: f64 = 1e-6;
/// About the work of moving a law by one level, where no convolution can do it.
const TRAVEL: f64 = 1500.0;

/// What stays the same while load and servers change.
#[derive(Debug)]
pub(super) struct Pool {
    pub(super) patience_rate: f64,
    room: Room,
    /// The chance of joining each length of queue. The last holds for all longer ones.
    joining: Vec<f64>,
    /// `None` for exponential service.
    projection: Option<Projection>,
    pub(super) tolerance: f64,
}

impl Pool {
    /// With exponential service. Patience of another law has no chain.
    pub(super) fn new(room: Room, joining: &[f64], patience: Option<&Dist>) -> Result<Self> {
        let patience_rate = match patience {
            None => 0.0,
            Some(law) if law.is_exponential() => 1.0 / require::scale("mean patience", law.mean())?,
            Some(_) => {
                let model = "patience that is not exponential";
                return Err(Error::no_formula("the figures over time", model));
            }
        };
        Ok(Self {
            patience_rate,
            room,
            joining: joining.to_vec(),
            projection: None,
            tolerance: EXACT,
        })
    }

    /// The same room and patience under another law of service.
    pub(super) fn serving(&self, projection: Option<Projection>) -> Self {
        let tolerance = if projection.is_some() { PROJECTED } else { EXACT };
        Self { joining: self.joining.clone(), projection, tolerance, ..*self }
    }

    /// Allows each step at least this error.
    pub(super) fn loosened(mut self, tolerance: f64) -> Self {
        self.tolerance = self.tolerance.max(tolerance);
        self
    }

    pub(super) fn is_projected(&self) -> bool {
        self.projection.is_some()
    }

    pub(super) fn can_block(&self) -> bool {
        self.room != Room::Unlimited || !self.joining.is_empty()
    }

    /// This many jobs, of which none has started.
    pub(super) fn backlog(&self, jobs: u64) -> Law {
        Law::point(jobs, self.width())
    }

    /// The jobs of a law with one phase, with those in service in the phases of a random instant.
    pub(super) fn in_progress(&self, counts: &Law, servers: u64) -> Law {
        let mut cells = vec![0.0; counts.cells.len() * self.width()];
        cells
            .iter_mut()
            .step_by(self.width())
            .zip(&counts.cells)
            .for_each(|(to, from)| *to = *from);
        Law { first: counts.first, width: self.width(), servers, cells }
    }

    fn width(&self) -> usize {
        self.projection.as_ref().map_or(1, Projection::width)
    }

    fn variability(&self) -> f64 {
        self.projection.as_ref().map_or(1.0, |it| it.variability.clamp(1.0, 4.0))
    }
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Chain<'a> {
    pub(super) pool: &'a Pool,
    pub(super) arrival_rate: f64,
    pub(super) servers: u64,
    pub(super) service_rate: f64,
    /// A path ends when it falls under this count.
    pub(super) floor: u64,
    /// A path also ends at this rate.
    pub(super) leak_rate: f64,
}

impl<'a> Chain<'a> {
    pub(super) fn new(piece: &Piece, pool: &'a Pool) -> Self {
        let Piece { arrival_rate, servers, mean_service, .. } = *piece;
        Self {
            pool,
            arrival_rate,
            servers,
            service_rate: 1.0 / mean_service,
            floor: 0,
            leak_rate: 0.0,
        }
    }

    /// The jobs ahead of one that waits, until it starts or gives up.
    pub(super) fn ahead(self) -> Self {
        Self { arrival_rate: 0.0, floor: self.servers, leak_rate: self.pool.patience_rate, ..self }
    }

    /// The mean rate of completions while all servers are busy.
    pub(super) fn capacity(&self) -> f64 {
        self.servers as f64 * self.service_rate
    }

    /// The share of the servers that are busy; 0 without any.
    pub(super) fn utilization(&self, jobs: u64) -> f64 {
        jobs.min(self.servers) as f64 / self.servers.max(1) as f64
    }

    /// With several phases this is the rate in the phases of a random instant.
    #[inline]
    pub(super) fn departure_rate(&self, jobs: u64) -> f64 {
        jobs.min(self.servers) as f64 * self.service_rate
            + jobs.saturating_sub(self.servers) as f64 * self.pool.patience_rate
    }

    /// The chance that a job which finds this many present stays.
    #[inline]
    pub(super) fn joins(&self, jobs: u64) -> f64 {
        let joining = &self.pool.joining;
        match jobs.checked_sub(self.servers) {
            _ if jobs >= self.most_jobs() => 0.0,
            Some(waiting) => *joining.get(waiting as usize).or(joining.last()).unwrap_or(&1.0),
            None => 1.0,
        }
    }

    #[inline]
    fn most_jobs(&self) -> u64 {
        match self.pool.room {
            Room::Unlimited => u64::MAX,
            Room::Capacity(capacity) => capacity,
            Room::Waiting(places) => self.servers.saturating_add(places),
        }
    }

    #[inline]
    fn joining_rate(&self, jobs: u64) -> f64 {
        self.arrival_rate * self.joins(jobs)
    }

    /// What the arrivals that stay find.
    pub(super) fn admitted(&self, law: &Law) -> Law {
        let mut found = law.under(self.most_jobs());
        if !self.pool.joining.is_empty() {
            for (jobs, level) in (law.first..).zip(found.cells.chunks_exact_mut(law.width)) {
                level.iter_mut().for_each(|cell| *cell *= self.joins(jobs));
            }
        }
        found
    }

    /// The growth of the mean number of jobs beyond `level`, in a unit of time.
    pub(super) fn growth_above(&self, law: &Law, level: u64) -> f64 {
        let leaving = |jobs: u64, cells: &[f64]| {
            let of_phases = self.pool.projection.as_ref().map_or(0.0, |projection| {
                let finishes = &projection.at(jobs.min(self.servers)).finishes;
                let deviations = finishes.entries.iter().filter(|it| it.0 > 0 && it.1 == 0);
                deviations.map(|it| it.2 * cells[it.0]).sum()
            });
            cells[0] * self.departure_rate(jobs) + self.service_rate * of_phases
        };
        let beyond = law.levels().filter(|it| it.0 >= level);
        let flow = |(jobs, cells): (u64, &[f64])| {
            cells[0] * self.joining_rate(jobs) - f64::from(jobs > level) * leaving(jobs, cells)
        };
        beyond.map(flow).sum()
    }

    /// Puts the jobs of a law on this chain's servers.
    pub(super) fn seat(&self, law: &mut Law, budget: &mut Budget) -> Result<()> {
        if let Some(projection) =
            self.pool.projection.as_ref().filter(|_| law.servers != self.servers)
        {
            projection.seat(law, self.servers, budget)?;
        }
        law.servers = self.servers;
        Ok(())
    }

    /// Moves a law on by `duration`, and returns an estimate of the error that this adds to the
    /// probability of any event.
    pub(super) fn advance(&self, law: &mut Law, duration: f64, budget: &mut Budget) -> Result<f64> {
        self.integrate(law, duration, None, budget)
    }

    /// The same, and adds to `integral` the time that is spent in each state.
    pub(super) fn integrate(
        &self,
        law: &mut Law,
        duration: f64,
        mut integral: Option<&mut Law>,
        budget: &mut Budget,
    ) -> Result<f64> {
        self.seat(law, budget)?;
        integral.iter_mut().for_each(|sum| sum.servers = self.servers);
        let total = (self.floor == 0 && self.leak_rate == 0.0).then(|| law.total());
        let (mut elapsed, mut error) = (0.0, 0.0);
        let (mut caution, mut spread) = (1.0_f64, self.pool.variability());
        while elapsed < duration && !law.is_empty() {
            let (remaining, motion) = (duration - elapsed, Motion::of(self, law));
            let stride = motion.stride_time();
            let (end, time) = if let Some(time) = self.free_time(law, remaining, stride) {
                let means = (self.arrival_rate * time, self.capacity() * time);
                let end = law.shifted(means, (self.floor, self.pool.tolerance), budget)?;
                if let Some(sum) = integral.as_deref_mut() {
                    sum.add(&self.free_integral(law, &end, time, budget)?, 1.0);
                }
                (end, time)
            } else {
                budget.foresee(TRAVEL * self.least_travel(law, motion.drift, remaining))?;
                // A sliver at the end would cost as much as a whole step.
                let time = caution * stride.min(4.0 * remaining);
                let time = if 1.25 * time >= remaining { remaining } else { time };
                let wants_mean = integral.is_some();
                match (Step { chain: self, motion, duration: time, spread, wants_mean })
                    .take(law, budget)?
                {
                    Outcome::Done(end, mean, missed) => {
                        integral.iter_mut().for_each(|sum| sum.add(&mean, time));
                        // The drift is only an estimate, so steps grow while the law belies it.
                        let moved = Motion::of(self, &end).mean - motion.mean;
                        let is_still = moved.abs() < 0.1 * motion.drift.abs() * time;
                        caution = if is_still { 4.0 * caution } else { (1.2 * caution).min(1.0) };
                        error += missed;
                        (end, time)
                    }
                    Outcome::TooLong => {
                        caution = 0.5 * time / stride.min(4.0 * remaining);
                        continue;
                    }
                    Outcome::TooNarrow => {
                        spread *= 2.0;
                        continue;
                    }
                }
            };
            *law = end.trimmed(0.25 * self.pool.tolerance);
            error += total.map_or(0.0, |total| law.restore(total));
            elapsed = if time == remaining { duration } else { elapsed + time };
        }
        Ok(error)
    }

    /// The time that is spent in each state until the paths end, which they all must.
    pub(super) fn sojourn(&self, law: &Law, budget: &mut Budget) -> Result<Law> {
        let mut times = law.at_least(self.floor);
        self.seat(&mut times, budget)?;
        if times.is_empty() {
            return Ok(times);
        }
        let depth = -2.0 * self.pool.variability() * self.pool.tolerance.ln();
        let end = times.end() + self.climb(times.end() - 1, 1 << 40, depth);
        budget.hold((end - self.floor) as f64 * law.width as f64)?;
        times.cover(self.floor, end);
        let generator = Generator::new(self, self.floor..end);
        let [_, factoring, solving] = generator.costs();
        let is_uniform = self.arrival_rate + self.pool.patience_rate == 0.0 && self.floor > 1;
        budget.spend(solving + if is_uniform { 0.0 } else { factoring })?;
        generator.resolvent(0.0)?.apply(&mut times.cells);
        Ok(times)
    }

    /// What a `change` of mass in one `period` adds up to as it dies away, if the law goes on moving by
    /// this chain, which has one phase.
    pub(super) fn further_change(&self, change: &Law, period: f64) -> Result<Law> {
        let mut masses: Vec<f64> = change.iter().map(|level| level.1 / period).collect();
        let generator = Generator::new(self, change.first..change.end());
        let (resolvent, mut steady) =
            (generator.resolvent(1e-7 / period)?, vec![1.0; masses.len()]);
        resolvent.apply(&mut masses);
        // A change has no mass but for rounding, which would never die away.
        resolvent.apply(&mut steady);
        let excess = masses.iter().sum::<f64>() / steady.iter().sum::<f64>();
        add_scaled(&mut masses, &steady, -excess);
        let mut further = change.like(change.first, vec![0.0; change.size()]);
        further
            .cells
            .iter_mut()
            .step_by(change.width)
            .zip(masses)
            .for_each(|(cell, mass)| *cell = mass);
        Ok(further)
    }

    /// The levels above `jobs`, up to `most`, that are reached with a chance over exp(-`depth`).
    fn climb(&self, jobs: u64, most: u64, depth: f64) -> u64 {
        let rising = |steps: u64| match self.joining_rate(jobs + steps) {
            0.0 => 0.0,
            rate => rate / self.departure_rate(jobs + steps + 1),
        };
        steps_until_rare(rising, most.min(self.most_jobs().saturating_sub(jobs)), depth)
    }

    /// A low estimate of the levels by which steps will have to move the law.
    fn least_travel(&self, law: &Law, drift: f64, remaining: f64) -> f64 {
        let patience_rate = self.pool.patience_rate;
        let distance = drift.abs() * remaining.min(1.0 / self.service_rate.max(patience_rate));
        let limit = match drift > 0.0 {
            true if patience_rate == 0.0 => {
                self.servers.min(self.most_jobs()).saturating_sub(law.end())
            }
            true => self.most_jobs().saturating_sub(law.end()),
            false => law.first - self.floor,
        };
        0.5 * distance.min(limit as f64)
    }

    /// A time, longer than a step, for which all servers stay busy and all jobs join, but for a
    /// chance of e⁻⁴⁰. With one phase and no patience the count is then a difference of two Poisson
    /// counts, and a long overload takes one convolution.
    fn free_time(&self, law: &Law, remaining: f64, stride: f64) -> Option<f64> {
        let (up, down, pool) = (self.arrival_rate, self.capacity(), self.pool);
        if pool.patience_rate > 0.0 || pool.is_projected() || up > 0.0 && !pool.joining.is_empty() {
            return None;
        }
        let gap = law.first.checked_sub(self.servers.max(self.floor))? as f64;
        // The gambler's ruin bounds a move for all time, and Bernstein's inequality for a while.
        let stays_within = |gap: f64, (toward, away): (f64, f64), time: f64| {
            toward == 0.0
                || gap * (away / toward).ln() > 40.0
                || (toward - away).max(0.0) * time + 9.0 * ((up + down) * time).sqrt() + 30.0 <= gap
        };
        let places = self.most_jobs().saturating_sub(law.end()) as f64;
        let is_safe = |&time: &f64| {
            (up == 0.0 && self.floor >= self.servers || stays_within(gap, (down, up), time))
                && (pool.room == Room::Unlimited || stays_within(places, (up, down), time))
        };
        std::iter::successors(Some(remaining), |time| Some(0.5 * time).filter(|&it| it > stride))
            .take(1000)
            .find(is_safe)
    }

    /// The time in each state between two laws of that walk. The flow across each cut between
    /// levels is what the mass above it has gained.
    fn free_integral(&self, start: &Law, end: &Law, time: f64, budget: &mut Budget) -> Result<Law> {
        let (up, down) = (self.arrival_rate, self.capacity());
        let (mut flows, mut gained) = (start.clone(), 0.0);
        if (up + down) * time < 1e-5 {
            flows.add(end, 1.0);
            flows.scale(0.5 * time);
            return Ok(flows);
        }
        let first = start.first.min(if end.is_empty() { self.floor } else { end.first });
        let last = start.end().max(end.end());
        budget.hold((last - first) as f64)?;
        flows.cover(first, last);
        flows.scale(-1.0);
        flows.add(end, 1.0);
        // Each recurrence runs the way in which its errors shrink.
        let mut spent = 0.0;
        for cell in flows.cells.iter_mut().rev() {
            let own = *cell;
            spent = if up >= down { (gained + down * spent) / up } else { gained + own };
            (*cell, gained) = (spent, gained + own);
        }
        spent = 0.0;
        for cell in flows.cells.iter_mut().filter(|_| up < down) {
            spent = (up * spent - *cell) / down;
            *cell = spent;
        }
        Ok(flows)
    }
}
