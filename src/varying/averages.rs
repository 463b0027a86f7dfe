//! The figures of one interval, over its time and over the jobs that arrive in it.

use std::f64::consts::PI;

use super::Piece;
use super::chain::{Chain, restore};
use super::law::{Budget, Law};
use super::uniformization::{Leg, Walker};
use super::waits::{Fate, Future};
use crate::error::{Error, Result};
use crate::numeric::{poisson, roots};
use crate::queue::{Figure, Target};

/// Figures in a form that mixes linearly over the possible levels of load.
#[derive(Debug, Clone, Default)]
pub(super) struct Averages {
    pub(super) utilization: f64,
    pub(super) queue_length: f64,
    pub(super) in_system: f64,
    pub(super) waited: f64,
    pub(super) abandoned: f64,
    pub(super) wait: f64,
    /// The wait, counted as 0 for a job that gives up.
    pub(super) served_wait: f64,
    /// Times, each with the share of arrivals that start within it.
    pub(super) service_levels: Vec<(f64, f64)>,
}

impl Averages {
    /// Adds one level of load, by its share of the time and its share of the arrivals.
    pub(super) fn add(&mut self, other: &Self, (of_time, of_arrivals): (f64, f64)) {
        self.utilization += of_time * other.utilization;
        self.queue_length += of_time * other.queue_length;
        self.in_system += of_time * other.in_system;
        self.waited += of_arrivals * other.waited;
        self.abandoned += of_arrivals * other.abandoned;
        self.wait += of_arrivals * other.wait;
        self.served_wait += of_arrivals * other.served_wait;
        self.service_levels.resize(other.service_levels.len(), (0.0, 0.0));
        for (sum, &(within, share)) in self.service_levels.iter_mut().zip(&other.service_levels) {
            *sum = (within, sum.1 + of_arrivals * share);
        }
    }

    pub(super) fn figures(&self) -> Vec<(Figure, f64)> {
        let share = |value: f64| value.clamp(0.0, 1.0);
        let mut figures = vec![
            (Figure::Utilization, share(self.utilization)),
            (Figure::WaitProbability, share(self.waited)),
            (Figure::AbandonProbability, share(self.abandoned)),
            (Figure::MeanWait, self.wait.max(0.0)),
            (Figure::MeanQueueLength, self.queue_length),
            (Figure::MeanInSystem, self.in_system),
        ];
        let levels = self.service_levels.iter();
        figures.extend(levels.map(|&(within, level)| (Figure::ServiceLevel(within), share(level))));
        figures
    }

    /// The log of how far the worst target is missed: not positive if all are met.
    pub(super) fn miss(&self, targets: &[Target]) -> Result<f64> {
        let served = (1.0 - self.abandoned).max(f64::MIN_POSITIVE);
        let level = |time: f64| {
            let found = self.service_levels.iter().find(|&&(within, _)| within == time);
            found.map_or(0.0, |&(_, level)| level.clamp(0.0, 1.0))
        };
        targets.iter().try_fold(f64::NEG_INFINITY, |worst, target| {
            let miss = match target.figure() {
                Figure::Utilization => target.miss_of(self.utilization.min(1.0)),
                Figure::WaitProbability => target.miss_of(self.waited.min(1.0)),
                Figure::AbandonProbability => target.miss_of(self.abandoned.clamp(0.0, 1.0)),
                Figure::BlockingProbability => f64::NEG_INFINITY,
                Figure::ServedMeanWait => target.miss_of(self.served_wait.max(0.0) / served),
                Figure::ServiceLevel(within) => target.miss_of(level(within)),
                Figure::ServedWaitQuantile(p) => {
                    roots::ln_excess((1.0 - level(target.limit()) / served).max(0.0), 1.0 - p)
                }
                figure => {
                    let model = "intervals with carry-over or forecast error";
                    return Err(Error::no_formula(figure.over_all_jobs(), model));
                }
            };
            Ok(worst.max(miss))
        })
    }
}

/// What to work out beyond the figures that hold if the interval's servers stay on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Detail {
    /// The service levels under the servers that follow.
    ServiceLevels,
    /// Also the mean wait and abandonment.
    Waits,
    /// Also the mean wait of the served, where jobs give up.
    ServedWaits,
}

/// An interval that has been run through.
#[derive(Debug)]
pub(super) struct Passage {
    /// The figures if the interval's servers stayed on for good.
    pub(super) held: Averages,
    pub(super) end: Law,
    /// The time from which a service level may depend on later servers, and the law then.
    late: (f64, Law),
    /// The share of the interval's arrivals that still wait at its end, by the jobs ahead of
    /// them; and the same weighted by their wait so far, in lengths of the interval.
    left: [Law; 2],
    duration: f64,
}

impl Passage {
    /// Runs from `future.now` to the end of its first piece.
    pub(super) fn new(
        start: &Law,
        future: Future<'_>,
        withins: &[f64],
        detail: Detail,
        budget: &mut Budget,
    ) -> Result<Self> {
        let chain = Chain::new(&future.pieces[0], future.patience_rate);
        let duration = future.pieces[0].end - future.now;
        let reach = withins.iter().copied().fold(0.0, f64::max);
        let early = if future.pieces.len() == 1 { duration } else { (duration - reach).max(0.0) };
        let (mut law, mut average) = (start.clone(), Law::default());
        let mut left = [Law::default(), Law::default()];
        let tracked = &mut left[..detail as usize];
        sweep(&chain, (early, duration), &mut law, &mut average, tracked, budget)?;
        let late = (future.now + early, law.clone());
        sweep(&chain, (duration - early, duration), &mut law, &mut average, tracked, budget)?;
        restore(&mut average, 1.0);

        let (servers, held) = (chain.servers, future.held());
        let fate = held.fate(&average, budget)?;
        let level = |&within: &f64| Ok((within, held.served_within(&average, within, budget)?));
        let held = Averages {
            utilization: average.expect(|jobs| jobs.min(servers) as f64) / servers.max(1) as f64,
            queue_length: average.expect(|jobs| jobs.saturating_sub(servers) as f64),
            in_system: average.expect(|jobs| jobs as f64),
            waited: average.expect(|jobs| f64::from(jobs >= servers)),
            abandoned: abandoned(&chain, fate.wait),
            wait: fate.wait,
            served_wait: if chain.patience_rate == 0.0 { fate.wait } else { fate.served_wait },
            service_levels: withins.iter().map(level).collect::<Result<_>>()?,
        };
        Ok(Self { held, end: law, late, left, duration })
    }

    /// The figures under the servers that really follow, as far as the detail goes.
    pub(super) fn averages(&self, future: Future<'_>, budget: &mut Budget) -> Result<Averages> {
        let mut averages = self.held.clone();
        if future.pieces.len() == 1 {
            return Ok(averages);
        }
        let chain = Chain::new(&future.pieces[0], future.patience_rate);
        let at_end = Future { now: future.pieces[0].end, ..future };
        let mut fates = |law: &Law| -> Result<(Fate, Fate)> {
            Ok((at_end.fate(law, budget)?, at_end.held().fate(law, budget)?))
        };
        let ((real, held), (aged_real, aged_held)) = (fates(&self.left[0])?, fates(&self.left[1])?);
        averages.wait = if held.wait.is_finite() {
            averages.wait + real.wait - held.wait
        } else {
            // Without servers or patience every arrival waits for the end of the interval.
            0.5 * self.duration + real.wait
        };
        averages.abandoned = abandoned(&chain, averages.wait);
        averages.served_wait = if chain.patience_rate == 0.0 {
            averages.wait
        } else {
            averages.served_wait + real.served_wait - held.served_wait
                + self.duration * (aged_real.served - aged_held.served)
        };
        for (within, level) in &mut averages.service_levels {
            *level += self.level_change(future, *within, budget)? / self.duration;
        }
        Ok(averages)
    }

    /// The integral, over the time of arrival, of what later servers change in a service level.
    fn level_change(&self, future: Future<'_>, within: f64, budget: &mut Budget) -> Result<f64> {
        let chain = Chain::new(&future.pieces[0], future.patience_rate);
        let end = future.pieces[0].end;
        let (mut time, mut law) = self.late.clone();
        // The integrand jumps wherever the deadline meets a change of servers.
        let changes = future.pieces.windows(2).take_while(|pair| pair[0].end < end + within);
        let differ =
            |a: &Piece, b: &Piece| (a.servers, a.mean_service) != (b.servers, b.mean_service);
        let changes = changes.filter(|pair| differ(&pair[0], &pair[1]));
        let mut knots: Vec<f64> = changes.map(|pair| (pair[0].end - within).max(time)).collect();
        knots.push(end);
        knots.dedup();
        let reached = future.pieces.iter().take_while(|piece| piece.end < end + within).count();
        let chains = future
            .pieces
            .iter()
            .take(reached + 1)
            .map(|piece| Chain::new(piece, future.patience_rate));
        let fullest = self.end.end().max(law.end());
        let (most_servers, fastest) = chains.fold((0, 0.0_f64), |(servers, rate), chain| {
            (servers.max(chain.servers), rate.max(chain.departure_rate(fullest)))
        });
        // From a queue that is too long to pass by the last deadline, every job is late either way.
        let passing = poisson::window_bounds((fastest * (end + within - time)).min(1e18)).1;
        law.mass.truncate((most_servers + passing).saturating_sub(law.first) as usize);
        law = law.trimmed();
        let pace = chain.arrival_rate + chain.patience_rate + fastest;
        let mut change = 0.0;
        for panel in knots.windows(2) {
            // It is a mixture of Poisson terms, whose width is the root of their mean.
            let nodes = 5.0 + 1.5 * (pace * (panel[1] - panel[0])).sqrt();
            budget.spend(50.0 * nodes * nodes)?;
            for (node, weight) in gauss_legendre(nodes as usize, panel[0], panel[1]) {
                chain.advance(&mut law, node - time, budget)?;
                time = node;
                let mut waiting = law.at_least(chain.servers);
                chain.ahead().advance(&mut waiting, end - node, budget)?;
                let (at_end, rest) = (Future { now: end, ..future }, within - (end - node));
                let real = at_end.served_within(&waiting, rest, budget)?;
                change += weight * (real - at_end.held().served_within(&waiting, rest, budget)?);
            }
        }
        Ok(change)
    }
}

fn abandoned(chain: &Chain, mean_wait: f64) -> f64 {
    if chain.patience_rate == 0.0 { 0.0 } else { chain.patience_rate * mean_wait }
}

/// Moves `law` on by `time`, and adds its integral over `whole` to `average`. Each of `left` is
/// fed by the one before it, the first by the law, and moves as the jobs ahead of a waiting job do.
fn sweep(
    chain: &Chain,
    (time, whole): (f64, f64),
    law: &mut Law,
    average: &mut Law,
    left: &mut [Law],
    budget: &mut Budget,
) -> Result<()> {
    // The law spreads with the root of the arrivals that it remembers.
    let is_overloaded = chain.arrival_rate > chain.capacity();
    let forgetting = if is_overloaded { chain.patience_rate } else { chain.service_rate };
    let width = 8.0 * (chain.arrival_rate * time.min(1.0 / forgetting)).sqrt();
    budget.foresee(
        (chain.arrival_rate + chain.service_rate + chain.patience_rate) * time * (200.0 + width),
    )?;
    let mut remaining = time;
    while remaining > 0.0 {
        let held = (left.iter().filter(|law| !law.is_empty()))
            .fold(law.first..law.end(), |all, law| {
                all.start.min(law.first)..all.end.max(law.end())
            });
        let leg = Leg::new(chain, held, remaining, budget)?;
        let mut walkers = vec![Walker::new(chain, law, &leg)];
        walkers.extend(left.iter().map(|law| Walker::new(&chain.ahead(), law, &leg)));
        let (mut cells, share) = (walkers[0].cells(), 1.0 / (leg.clock_rate * whole));
        let mut later = 1.0_f64;
        for tick in 0..leg.ticks.end() {
            if let Some(index) = tick.checked_sub(leg.ticks.first) {
                later = (later - leg.ticks.mass[index as usize]).max(0.0);
            }
            walkers[0].add_to(&mut cells, later * share);
            for index in (0..walkers.len()).rev() {
                let (sources, rest) = walkers.split_at_mut(index);
                rest[0].tick(&leg, tick);
                sources.last().inspect(|source| rest[0].feed(source, share));
            }
        }
        average.add(&walkers[0].law_of(&cells));
        *law = walkers[0].finish();
        restore(law, 1.0);
        left.iter_mut().zip(&walkers[1..]).for_each(|(law, walker)| *law = walker.finish());
        remaining -= leg.duration;
    }
    Ok(())
}

/// The nodes, in rising order, and weights of Gauss's rule, by Newton's method.
fn gauss_legendre(count: usize, from: f64, to: f64) -> impl Iterator<Item = (f64, f64)> {
    let (order, half) = (count as f64, 0.5 * (to - from));
    (0..count).map(move |index| {
        let (mut x, mut slope) = (-(PI * (index as f64 + 0.75) / (order + 0.5)).cos(), 1.0);
        for _ in 0..4 {
            let (value, previous) = (1..=count).fold((1.0, 0.0), |(value, previous), degree| {
                let n = degree as f64;
                (((2.0 * n - 1.0) * x * value - (n - 1.0) * previous) / n, value)
            });
            slope = order * (x * value - previous) / (x * x - 1.0);
            x -= value / slope;
        }
        (from + half * (1.0 + x), 2.0 * half / ((1.0 - x * x) * slope * slope))
    })
}
