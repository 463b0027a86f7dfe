//! What becomes of a job that finds others ahead of it, under the servers that are still to come.
//!
//! While the servers hold still there are closed forms. With capacity c and patience rate θ, a
//! job at place j of the queue waits j / (c + jθ) on average, and is served with probability
//! c / (c + jθ). What a stretch of time contributes is the closed form at its start less that at
//! its end. Everything is linear in the law, which need not sum to 1.

use super::Piece;
use super::chain::Chain;
use super::law::{Budget, Law};
use crate::error::Result;
use crate::numeric::{mean_decay, poisson};

/// Means over a law of jobs ahead.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Fate {
    pub(super) wait: f64,
    /// The chance of starting service.
    pub(super) served: f64,
    /// The wait, counted as 0 for a job that gives up.
    pub(super) served_wait: f64,
}

/// The servers from a time on. The first piece is in force at that time; the last never ends.
#[derive(Debug, Clone, Copy)]
pub(super) struct Future<'a> {
    pub(super) now: f64,
    pub(super) pieces: &'a [Piece],
    pub(super) patience_rate: f64,
}

/// A job's state at the last change of servers within some time.
struct Reached {
    chain: Chain,
    waiting: Law,
    elapsed: f64,
    so_far: Fate,
}

impl Future<'_> {
    /// The same if the present servers stayed for good.
    pub(super) fn held(self) -> Self {
        Self { pieces: &self.pieces[..1], ..self }
    }

    pub(super) fn fate(&self, ahead: &Law, budget: &mut Budget) -> Result<Fate> {
        let Reached { chain, waiting, elapsed, so_far } =
            self.follow(ahead, f64::INFINITY, budget)?;
        let rest = fate_if_held(&chain, &waiting, elapsed);
        Ok(Fate {
            wait: so_far.wait + rest.wait,
            served: so_far.served + rest.served,
            served_wait: so_far.served_wait + rest.served_wait,
        })
    }

    /// The chance of starting service in at most `time`.
    pub(super) fn served_within(&self, ahead: &Law, time: f64, budget: &mut Budget) -> Result<f64> {
        let Reached { chain, waiting, elapsed, so_far } = self.follow(ahead, time, budget)?;
        // Given that the job is served, each departure ahead had to beat its own patience too.
        let (capacity, patience) = (chain.capacity(), chain.patience_rate);
        let mut fewer = Departures::new(capacity + patience, patience, time - elapsed, &waiting);
        let later = waiting.expect(|jobs| {
            let place = jobs - chain.servers + 1;
            share_served(&chain, place) * (1.0 - fewer.than(place))
        });
        Ok(so_far.served + later)
    }

    /// The chance of still waiting after `time`.
    pub(super) fn waiting_after(&self, ahead: &Law, time: f64, budget: &mut Budget) -> Result<f64> {
        let Reached { chain, waiting, elapsed, .. } = self.follow(ahead, time, budget)?;
        let (patience, rest) = (chain.patience_rate, (time - elapsed).max(0.0));
        let mut fewer = Departures::new(chain.capacity(), patience, rest, &waiting);
        Ok((-patience * rest).exp() * waiting.expect(|jobs| fewer.than(jobs - chain.servers + 1)))
    }

    fn follow(&self, ahead: &Law, horizon: f64, budget: &mut Budget) -> Result<Reached> {
        let chain_of = |piece| Chain::new(piece, self.patience_rate).ahead();
        let mut chain = chain_of(&self.pieces[0]);
        let mut waiting = ahead.at_least(chain.servers);
        let mut so_far = Fate { served: ahead.total() - waiting.total(), ..Fate::default() };
        let mut elapsed = 0.0;
        for pair in self.pieces.windows(2) {
            // Servers that come just at the horizon count, whichever way the times were rounded.
            let change = (pair[0].end - self.now).max(elapsed);
            if waiting.is_empty() || change > horizon + 4.0 * f64::EPSILON * pair[0].end {
                break;
            }
            budget.spend(30.0 * waiting.mass.len() as f64)?;
            if chain.capacity() + chain.patience_rate == 0.0 {
                so_far.wait += (change - elapsed) * waiting.total();
            } else {
                let before = fate_if_held(&chain, &waiting, elapsed);
                chain.advance(&mut waiting, change - elapsed, budget)?;
                let after = fate_if_held(&chain, &waiting, change);
                so_far.wait += (before.wait - after.wait).max(0.0);
                so_far.served += before.served - after.served;
                so_far.served_wait += before.served_wait - after.served_wait;
            }
            (chain, elapsed) = (chain_of(&pair[1]), change);
            let before = waiting.total();
            waiting = waiting.at_least(chain.servers);
            let started = before - waiting.total();
            so_far.served += started;
            so_far.served_wait += started * elapsed;
        }
        Ok(Reached { chain, waiting, elapsed, so_far })
    }
}

fn share_served(chain: &Chain, place: u64) -> f64 {
    match chain.capacity() {
        0.0 => 0.0,
        capacity => capacity / (capacity + place as f64 * chain.patience_rate),
    }
}

/// The fate of jobs that have waited for `elapsed`. `wait` is what is still to come.
fn fate_if_held(chain: &Chain, waiting: &Law, elapsed: f64) -> Fate {
    let (capacity, patience) = (chain.capacity(), chain.patience_rate);
    let mut fate = Fate::default();
    let (mut passed, mut time_if_served) = (0, 0.0);
    for (jobs, mass) in waiting.iter().filter(|&(_, mass)| mass > 0.0) {
        let place = jobs - chain.servers + 1;
        let step = 1.0 / (capacity + place as f64 * patience);
        fate.wait += mass * place as f64 * step;
        if capacity == 0.0 {
            continue;
        }
        if patience == 0.0 {
            time_if_served = place as f64 * step;
        } else {
            let skipped = (passed + 1..place).map(|i| 1.0 / (capacity + i as f64 * patience));
            (passed, time_if_served) = (place, time_if_served + skipped.sum::<f64>() + step);
        }
        fate.served += mass * capacity * step;
        fate.served_wait += mass * capacity * step * (elapsed + time_if_served);
    }
    fate
}

/// The count, by some time, of events that come at the rates r, r + θ, r + 2θ and so on. It is
/// negative binomial, or Poisson if θ is 0. A queue runs through the same rates in reverse order,
/// which takes as long.
struct Departures {
    /// The mean count without θ, and the θ-part of the ratio of one term to the last.
    base: f64,
    growth: f64,
    count: u64,
    /// P(count) and P(fewer), both divided by exp(`ln_scale`), since the first terms underflow.
    term: f64,
    sum: f64,
    ln_scale: f64,
    scale: f64,
}

impl Departures {
    fn new(rate: f64, patience_rate: f64, time: f64, waiting: &Law) -> Self {
        let time = time.clamp(0.0, 1e200);
        let (mean, decay) = ((rate * time).min(1e18), (patience_rate * time).min(1e18));
        let (count, ln_scale) = if decay == 0.0 && mean > 0.0 {
            let count = poisson::window_bounds(mean).0.min(waiting.end());
            (count, poisson::ln_term(count as f64, mean))
        } else {
            (0, -mean)
        };
        let (base, growth) = (mean * mean_decay(decay), -(-decay).exp_m1());
        Self { base, growth, count, term: 1.0, sum: 0.0, ln_scale, scale: ln_scale.exp() }
    }

    /// The chance of fewer than `wanted`, which must not fall from call to call.
    fn than(&mut self, wanted: u64) -> f64 {
        const LARGE: f64 = 1e200;
        while self.count < wanted && self.term > 1e-20 * self.sum {
            self.sum += self.term;
            self.term *= (self.base + self.count as f64 * self.growth) / (self.count + 1) as f64;
            self.count += 1;
            if self.term > LARGE {
                (self.term, self.sum) = (self.term / LARGE, self.sum / LARGE);
                self.ln_scale += LARGE.ln();
                self.scale = self.ln_scale.exp();
            }
        }
        (self.sum * self.scale).min(1.0)
    }
}
