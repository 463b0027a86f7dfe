//! Renewal arrivals on a large pool, from two pools that each have one exponential law.
//!
//! With endless servers the number of jobs varies z = 1 + (ca² - 1) E[min(S, S')] / E[S] times as
//! much as a Poisson count: the peakedness. As in Hayward's approximation, jobs wait about as often
//! in any pool whose spare servers are as many standard deviations of that number. This is
//! coarser than twins with the same arrivals, but holds where one burst would swamp a twin.

use super::wait::Wait;
use crate::dist::Dist;
use crate::error::Result;

/// The most by which twins may differ from this estimate, as a logarithm, before they are doubted.
const MOST_DIFFERENCE: f64 = 0.4;

#[derive(Debug, Clone, Copy)]
pub(super) struct Peakedness {
    /// The scv of the gaps, less 1.
    excess: f64,
    /// E[min(S, S')] / E[S], which is 1/2 for exponential service.
    overlap: f64,
}

impl Peakedness {
    pub(super) fn new(interarrival_scv: f64, service: &Dist) -> Result<Self> {
        let overlap = 1.0 - service.expect(|x| service.mean_excess(x), &[])? / service.mean();
        Ok(Self { excess: interarrival_scv.min(1e3) - 1.0, overlap })
    }

    /// The load at which as many jobs would wait if service were exponential.
    pub(super) fn exponential_load(self, servers: u64, load: f64) -> f64 {
        let ratio = (1.0 + 0.5 * self.excess) / (1.0 + self.overlap * self.excess).max(0.02);
        load_at_margin(servers, (servers as f64 - load) * (ratio / load).sqrt())
    }

    /// How many times as long a wait is as under exponential service, given that factor for
    /// Poisson arrivals. Common waits follow the two scvs, and rare ones the peakedness; the
    /// power between them is fitted to simulations.
    pub(super) fn length(self, with_poisson: f64, wait_probability: f64) -> f64 {
        let weight = self.overlap + (0.5 - self.overlap) * wait_probability.powf(0.15);
        (with_poisson + weight * self.excess).max(0.02) / (1.0 + 0.5 * self.excess)
    }

    /// Moves the `estimate` toward the wait by twins of up to `most` servers, and says whether the
    /// two agree. Under bursts a twin counts for less the smaller it is than the pool.
    pub(super) fn joined(
        self,
        estimate: &Wait,
        twins: Wait,
        (servers, most): (u64, u64),
    ) -> (Wait, bool) {
        let weight = if self.excess > 0.0 { (most as f64 / servers as f64).sqrt() } else { 1.0 };
        let mut do_agree = true;
        let mut between = |estimate: f64, twins: f64| {
            let difference = (twins.max(1e-300) / estimate.max(1e-300)).ln();
            do_agree &= difference.abs() <= 2.0 * MOST_DIFFERENCE;
            estimate * (weight * difference.clamp(-MOST_DIFFERENCE, MOST_DIFFERENCE)).exp()
        };
        let probability = between(estimate.probability, twins.probability);
        let mean_if_waiting = between(estimate.mean_if_waiting, twins.mean_if_waiting);
        (twins.rescaled(probability, mean_if_waiting), do_agree)
    }
}

/// The load that leaves `margin` times its own root of the servers spare.
pub(super) fn load_at_margin(servers: u64, margin: f64) -> f64 {
    let count = servers as f64;
    (count / (0.5 * margin + (0.5 * margin).hypot(count.sqrt()))).powi(2)
}
