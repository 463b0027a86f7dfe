//! One class in product form, exactly, by Buzen's convolution.
//!
//! The closed network is the open one, at any arrival rate, given that it holds N jobs. At the
//! rate for which N is the mean, each station's weights are a probability law whose bulk is what
//! counts, so nothing overflows and what underflows is negligible. No step subtracts, which is
//! where mean value analysis with many servers loses its digits.

use super::closed::{Flows, Model, flushed, leave_one_out, normalised};
use crate::erlang;
use crate::error::{Error, Result};
use crate::numeric::roots;

/// Multiplications: some ten seconds.
const MOST_WORK: f64 = 3e10;

pub(super) fn work(model: &Model) -> f64 {
    // Weights of more than 1e-150 lie within 27 standard deviations.
    let terms = |servers: f64| servers.min(54.0 * servers.sqrt()) + 12.0;
    let each: f64 = model.pools.iter().map(|pool| terms(pool.servers as f64)).sum();
    model.populations.iter().sum::<u64>() as f64
        * each
        * ((model.pools.len() as f64).max(1.0).log2().ceil() + 1.0)
}

pub(super) fn solve(model: &Model) -> Result<Flows> {
    if work(model) > MOST_WORK {
        let quantity = "the work of the exact solution, which grows with population × servers,";
        return Err(Error::past_limit(
            quantity,
            format_args!("{:.1e}", work(model)),
            format_args!("{MOST_WORK:e}"),
        ));
    }
    let users = model.populations[0] as usize;
    let rate = matching_rate(model)?;
    let stations: Vec<Weights> = (model.pools.iter())
        .map(|pool| Weights::new(rate * pool.demands[0], pool.servers as usize))
        .collect();
    let thinking = Weights::new(rate * model.delays[0], users).head;
    let (mut throughput, mut queues, mut waits) = (0.0, Vec::new(), Vec::new());
    let add = |others: &[f64], pool: usize| stations[pool].convolved(others);
    leave_one_out(0..stations.len(), thinking, &add, &mut |pool, others| {
        let servers = stations[pool].head.len() - 1;
        // An arrival sees the network with one job less.
        let (mut total, mut waiting, mut seen, mut seen_full) = (0.0, 0.0, 0.0, 0.0);
        for (present, own) in stations[pool].iter().take(users + 1).enumerate() {
            let weight = own * others[users - present];
            total += weight;
            waiting += weight * present.saturating_sub(servers) as f64;
            let weight = if present < users { own * others[users - 1 - present] } else { 0.0 };
            seen += weight;
            seen_full += if present >= servers { weight } else { 0.0 };
        }
        throughput = rate * (seen / total);
        queues.push(vec![waiting / total]);
        waits.push(seen_full / seen);
    });
    Ok(Flows { throughputs: vec![throughput], queues, wait_probabilities: Some(waits) })
}

/// The arrival rate at which the open network holds about as many jobs as the closed one.
fn matching_rate(model: &Model) -> Result<f64> {
    let users = model.populations[0] as f64;
    let limits = model.pools.iter().map(|pool| pool.servers as f64 / pool.demands[0]);
    let most = limits.fold(users / model.delays[0], f64::min);
    let excess = |slack: f64| {
        let rate = most / (1.0 + slack.max(1e-12));
        let at_pools = model.pools.iter().map(|pool| {
            let load = rate * pool.demands[0];
            load + erlang::delay(pool.servers, load) * load / (pool.servers as f64 - load)
        });
        Ok(roots::ln_excess(rate * model.delays[0] + at_pools.sum::<f64>(), users))
    };
    Ok(most / (1.0 + roots::crossing(excess, 1.0 / users, 1e-6)?.max(1e-12)))
}

/// The law of the number present in M/M/k, up to a factor.
struct Weights {
    /// From 0 to k jobs.
    head: Vec<f64>,
    /// Each further job multiplies the weight by this.
    ratio: f64,
}

impl Weights {
    fn new(load: f64, servers: usize) -> Self {
        let mut head = vec![0.0; servers + 1];
        let mode = (load as usize).min(servers);
        head[mode] = 1.0;
        (mode..servers)
            .for_each(|jobs| head[jobs + 1] = flushed(head[jobs] * load / (jobs + 1) as f64));
        (0..mode)
            .rev()
            .for_each(|jobs| head[jobs] = flushed(head[jobs + 1] * (jobs + 1) as f64 / load));
        Self { head, ratio: load / servers as f64 }
    }

    fn iter(&self) -> impl Iterator<Item = f64> {
        let (below, full) = self.head.split_at(self.head.len() - 1);
        below.iter().copied().chain(std::iter::successors(Some(full[0]), |weight| {
            Some(flushed(weight * self.ratio))
        }))
    }

    /// The geometric part is one recurrence, so the cost grows with the servers and not with
    /// the population squared.
    fn convolved(&self, others: &[f64]) -> Vec<f64> {
        let servers = self.head.len() - 1;
        let mut sums = vec![0.0; others.len()];
        let mut queued = 0.0;
        for (sum, other) in sums[servers..].iter_mut().zip(others) {
            queued = flushed(queued * self.ratio + self.head[servers] * other);
            *sum = queued;
        }
        let first = others.iter().position(|&weight| weight > 0.0).unwrap_or(0);
        let last = others.iter().rposition(|&weight| weight > 0.0).unwrap_or(0);
        for (jobs, &own) in self.head[..servers].iter().enumerate().filter(|term| *term.1 > 0.0) {
            let shifted = sums.iter_mut().skip(first + jobs).zip(&others[first..=last]);
            shifted.for_each(|(sum, other)| *sum += own * other);
        }
        normalised(sums)
    }
}
