//! An unlimited queue of single jobs that never give up.
//!
//! With Ψ the way in which a rise of the offered wait returns to its height, S the moves of the
//! busy servers and J the arrivals, the wait has a density in proportion to u · exp((S + ΨJ) t) · Ψ.

use std::sync::{Arc, OnceLock};

use super::chain::Chain;
use super::curve::{Curve, MatrixTail};
use super::fluid::Fluid;
use super::levels::{Levels, Top};
use super::solution::{Effort, Free, Listed, Occupancy, Solution, far_levels, shares};
use crate::error::{Error, Result};
use crate::numeric::Split;
use crate::numeric::elimination::{flushed, largest, sojourn};
use crate::numeric::linear::{Matrix, Vector};

/// Each doubling, and each step of cyclic reduction, covers twice the queue of the last.
const MOST_DOUBLINGS: usize = 90;

impl Chain {
    /// For single jobs from an open stream, all of which join and stay.
    pub(crate) fn solve_unlimited(self, effort: &mut Effort) -> Result<Solution> {
        let (allowed, fluid) = (*effort, Fluid::of(&self));
        // A first layer past 2 has signs, which the centred basis has in any case.
        let thickness = if self.servers.is_centred() { 8.0 } else { 2.0 };
        let returns =
            returns(&fluid, thickness / fluid.rate(), 1.0 - self.load / self.count as f64, effort)?;
        let closing = fluid.joins.times(&returns);
        let free = Free::of(&self, Levels::solve(&self, Top::Closed(&closing), effort)?);

        let generator = fluid.joins.after(&returns) + &fluid.moves;
        let heights = sojourn(generator.clone(), Vector::zeros(generator.nrows()), 0)?;
        let mut start = Vector::zeros(generator.nrows());
        fluid.joins.add_product(start.as_mut_slice(), free.last.as_slice(), 1.0);
        let beyond = &heights * (&returns * self.seen(self.count - 1));
        let (rising, waits) = (heights.tr_mul(&start), start.dot(&beyond));
        let (all_busy, scale) = (rising.rows(0, fluid.masses.0).sum(), free.ln_last.exp());
        let waiting = shares(free.arrivals, waits * scale);
        let mean_wait = waiting.above * rising.dot(&beyond) / waits;
        let total = free.masses.iter().sum::<f64>() + all_busy * scale;
        let tail = MatrixTail::new(start / waits, generator, beyond);
        Solution {
            arrival_rate: self.load,
            blocking: Split::above(0.0),
            is_blocking_guessed: false,
            waiting,
            abandonment: Split::above(0.0),
            mean_wait,
            served_mean_wait: Some(mean_wait),
            offered: Arc::new(Curve::new(tail, effort.is_precise)),
            imbalance: (free.idle() / total / (self.count as f64 - self.load) - 1.0).abs(),
            occupancy: Arc::new(Geometric {
                last: free.last * (scale / total),
                near: Listed::new(free.lowest, free.masses, total),
                chain: self,
                effort: allowed,
                closing,
                far: OnceLock::new(),
                ratios: OnceLock::new(),
            }),
        }
        .checked()
    }
}

/// Ψ, by doubling a layer until nothing rises through it, beside the `slack` of the load.
fn returns(fluid: &Fluid, height: f64, slack: f64, effort: &mut Effort) -> Result<Matrix> {
    let mut layer = fluid.layer(0.0, height, effort)?;
    for _ in 0..MOST_DOUBLINGS {
        if largest(layer.rises_through.as_slice()) < slack * effort.negligible {
            return Ok(layer.returns_below);
        }
        layer = fluid.doubled(&layer, effort)?;
    }
    Err(Error::no_convergence("the doubling algorithm"))
}

/// The law of the levels, whose weights from all servers busy on are matrix-geometric.
#[derive(Debug)]
struct Geometric {
    chain: Chain,
    effort: Effort,
    closing: Matrix,
    near: Listed,
    far: OnceLock<Result<Listed>>,
    /// The probabilities of the level with one server free.
    last: Vector,
    /// Those of the next level, and the rate matrix R from each level to the next.
    ratios: OnceLock<Result<(Vector, Matrix)>>,
}

impl Geometric {
    fn far(&self) -> Result<Listed> {
        let chain = &self.chain;
        let free = Free::of(chain, far_levels(chain, Top::Closed(&self.closing), self.effort)?);
        let known: f64 = (free.lowest..chain.count).map(|jobs| self.near.get(jobs)).sum();
        let total = free.masses.iter().sum::<f64>() / known;
        Ok(Listed::new(free.lowest, free.masses, total))
    }

    /// By the cyclic reduction of Bini and Meini.
    fn ratios(&self) -> Result<(Vector, Matrix)> {
        let (chain, jobs) = (&self.chain, self.chain.count + 1);
        let masses = chain.masses(jobs);
        let outflow = |rates: &Matrix| rates.columns(0, masses).column_sum();
        let (mut down, mut up) =
            (chain.down(jobs, &chain.handovers()).dense(), chain.up(jobs).dense());
        let (mut local, exits) = (chain.local(jobs), outflow(&down));
        let (mut censored, negligible) = (local.clone(), 1e-18 * up.amax());
        for _ in 0..MOST_DOUBLINGS {
            if up.amax() <= negligible {
                let stay = sojourn(censored, exits, masses)?;
                let first = chain.up(chain.count - 1).times(&stay).tr_mul(&self.last);
                return Ok((first, chain.up(jobs).times(&stay)));
            }
            let stay = sojourn(local.clone(), outflow(&down) + outflow(&up), masses)?;
            let (falls, rises) = (flushed(&stay * &down), flushed(&stay * &up));
            let returns = &up * &falls;
            local += &down * &rises + &returns;
            censored += returns;
            (down, up) = (flushed(down * falls), flushed(up * rises));
        }
        Err(Error::no_convergence("cyclic reduction"))
    }
}

impl Occupancy for Geometric {
    fn probability(&self, jobs: u64) -> Result<f64> {
        let Some(mut steps) = jobs.checked_sub(self.chain.count) else {
            return self.near.resolved(jobs, &self.effort).map(Ok).unwrap_or_else(|| {
                Ok(self.far.get_or_init(|| self.far()).as_ref().map_err(Clone::clone)?.get(jobs))
            });
        };
        let (mut weights, mut power) = self.ratios.get_or_init(|| self.ratios()).clone()?;
        // A square costs as much as some tens of single steps.
        while steps > 32 && power.amax() > 0.0 {
            if steps % 2 == 1 {
                weights = power.tr_mul(&weights);
            }
            let square = (&power * &power).map(|x| if x.abs() < 1e-300 { 0.0 } else { x });
            (steps, power) = (steps / 2, square);
        }
        let weights = (0..steps.min(32)).fold(weights, |weights, _| power.tr_mul(&weights));
        Ok(weights.dot(&self.chain.mass(jobs)).clamp(0.0, 1.0))
    }
}
