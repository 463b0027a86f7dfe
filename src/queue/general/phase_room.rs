//! PH/PH/k/K: every level is folded in turn, and the wait comes from uniformising the chain of a
//! job's place in the queue and the phases of the servers.

use std::sync::{Mutex, PoisonError};

use super::pool::{Occupancy, Pool};
use super::wait::{Shape, Wait};
use crate::error::{Error, Result};
use crate::numeric::linear::{self, Matrix, Vector};
use crate::numeric::{Split, poisson, qbd};

/// The most multiplications spent on the tail of one wait: some seconds.
const MOST_WORK: f64 = 6e9;
/// A share of the waiting jobs that is left out of the tail.
pub(super) const NEGLIGIBLE: f64 = 1e-22;

#[derive(Debug)]
pub(super) struct Solution {
    pub(super) blocking: Split,
    pub(super) wait: Wait,
    pub(super) occupancy: Occupancy,
    /// About how many multiplications the tail of the wait takes.
    pub(super) tail_work: f64,
}

/// For a service time with a mean of 1. It is an error if the mean number of busy servers differs
/// from the rate of admissions by more than the relative `tolerance`.
pub(super) fn solve(pool: &Pool, places: usize, tolerance: f64) -> Result<Solution> {
    let (servers, capacity) = (pool.servers, pool.servers + places);
    let queueing = pool.level(servers + 1);
    let mut full = pool.level(capacity);
    // An arrival that is turned away still starts the next gap.
    full.local += &full.up;
    let level = |jobs: usize| if jobs > servers { queueing.clone() } else { pool.level(jobs) };
    let levels = qbd::weights(capacity, &full.last_sojourn()?, level)?;

    let ln_unit = |levels: &[qbd::Weights]| {
        levels.iter().map(|level| level.ln_scale).fold(f64::MIN, f64::max)
    };
    let unit = ln_unit(&levels);
    let mut listed: Vec<f64> =
        levels.iter().map(|level| level.phases.sum() * level.scale(unit)).collect();
    let total: f64 = listed.iter().sum();
    listed.iter_mut().for_each(|mass| *mass /= total);
    let arrivals = |levels: &[qbd::Weights]| -> f64 {
        levels.iter().map(|level| pool.found(&level.phases).sum() * level.scale(unit) / total).sum()
    };
    let (admitted, lost) = (arrivals(&levels[..capacity]), arrivals(&levels[capacity..]));
    let blocking = Split { below: admitted / (admitted + lost), above: lost / (admitted + lost) };

    let queue = &levels[servers..capacity];
    let probability = arrivals(queue) / admitted;
    let queue_unit = ln_unit(queue);
    let found = queue.iter().map(|level| pool.found(&level.phases) * level.scale(queue_unit));
    let (shape, mean) = Places::new(pool, found.collect())?;
    let busy: f64 = listed.iter().enumerate().map(|(jobs, p)| jobs.min(servers) as f64 * p).sum();
    if !((busy / admitted - 1.0).abs() <= tolerance
        && mean >= 0.0
        && probability >= 0.0
        && lost >= 0.0)
    {
        return Err(Error::no_convergence("the finite phase-type chain"));
    }
    let tail_work = shape.work(mean);
    let wait = if mean > 0.0 {
        Wait::new(probability.min(1.0), mean, shape)
    } else {
        Wait::exponential(0.0, 1.0)
    };
    Ok(Solution { blocking, wait, occupancy: Occupancy { listed, beyond: None }, tail_work })
}

/// The chain of a waiting job, stepped at the ticks of a Poisson clock.
#[derive(Debug)]
struct Places {
    tick_rate: f64,
    /// From, to and chance, for a tick that keeps the job's place, and one that moves it up.
    stays: Vec<(usize, usize, f64)>,
    advances: Vec<(usize, usize, f64)>,
    progress: Mutex<Progress>,
}

#[derive(Debug)]
struct Progress {
    /// The share of jobs at each place (row) and arrangement of the servers (column).
    waiting: Matrix,
    /// The share still waiting after each number of ticks.
    survivals: Vec<f64>,
    work: f64,
}

impl Places {
    /// From the arrangements found by the jobs that take each place. Also gives their mean wait.
    fn new(pool: &Pool, found: Vec<Vector>) -> Result<(Self, f64)> {
        let (generator, handovers) = (pool.while_busy(), pool.handovers());
        let size = generator.nrows();
        let total = found.iter().map(Vector::sum).sum::<f64>().max(f64::MIN_POSITIVE);
        let stay = linear::inverse(&-&generator)?;
        let (mut passing, mut mean) = (Vector::zeros(size), 0.0);
        for joining in found.iter().rev() {
            let times = stay.tr_mul(&(passing + joining / total));
            (passing, mean) = (handovers.tr_mul(&times), mean + times.sum());
        }
        let tick_rate = generator.diagonal().amax();
        let entries = |chances: Matrix| {
            let entries = chances.iter().enumerate().filter(|(_, chance)| **chance != 0.0);
            entries.map(|(at, &chance)| (at % size, at / size, chance)).collect()
        };
        let waiting =
            Matrix::from_fn(found.len(), size, |place, phase| found[place][phase] / total);
        let places = Self {
            tick_rate,
            stays: entries(generator / tick_rate + Matrix::identity(size, size)),
            advances: entries(handovers / tick_rate),
            progress: Mutex::new(Progress {
                waiting: trimmed(waiting),
                survivals: vec![1.0],
                work: 0.0,
            }),
        };
        Ok((places, mean))
    }

    fn step_work(&self, places: usize) -> f64 {
        ((self.stays.len() + self.advances.len()) * (places + 8) + 200) as f64
    }

    fn work(&self, mean_wait: f64) -> f64 {
        let places = self.progress.lock().unwrap_or_else(PoisonError::into_inner).waiting.nrows();
        self.step_work(places) * self.tick_rate * 8.0 * mean_wait
    }

    fn step(&self, progress: &mut Progress) {
        let (places, size) = progress.waiting.shape();
        let mut next = Matrix::zeros(places, size);
        let (before, after) = (progress.waiting.as_slice(), next.as_mut_slice());
        for (entries, moved) in [(&self.stays, 0), (&self.advances, 1)] {
            for &(from, to, chance) in entries {
                let sources = &before[from * places + moved..(from + 1) * places];
                after[to * places..]
                    .iter_mut()
                    .zip(sources)
                    .for_each(|(sum, p)| *sum += chance * p);
            }
        }
        // Shares that underflow are slow.
        after.iter_mut().for_each(|p| *p = if p.abs() < 1e-200 { 0.0 } else { *p });
        progress.survivals.push(after.iter().sum());
        progress.work += self.step_work(places);
        progress.waiting = trimmed(next);
    }
}

/// Without the places at the back that next to no job is in.
fn trimmed(waiting: Matrix) -> Matrix {
    let is_used = |&place: &usize| waiting.row(place).amax() > 1e-6 * NEGLIGIBLE;
    let used = (0..waiting.nrows()).rfind(is_used).map_or(0, |last| last + 1);
    if used == waiting.nrows() { waiting } else { waiting.rows(0, used).into_owned() }
}

impl Shape for Places {
    fn tail(&self, t: f64) -> Result<f64> {
        let ticks = (t * self.tick_rate).min(1e18);
        let (first, last) = poisson::window_bounds(ticks);
        let mut progress = self.progress.lock().unwrap_or_else(PoisonError::into_inner);
        while progress.survivals.len() as u64 <= last && !progress.waiting.is_empty() {
            if progress.work > MOST_WORK {
                let value = format!("over {MOST_WORK:e} steps");
                return Err(Error::past_limit("the work for this tail of the wait", value, "6e9"));
            }
            self.step(&mut progress);
        }
        let Some(survivals) = progress.survivals.get(first as usize..) else { return Ok(0.0) };
        Ok(poisson::window(ticks).1.iter().zip(survivals).map(|(term, share)| term * share).sum())
    }
}
