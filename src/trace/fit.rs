//! Fits a Markov-modulated Poisson process to counts of arrivals in equal windows.
//!
//! The counts are a hidden Markov chain with Poisson outputs, fitted by the algorithm of Baum and
//! Welch. The number of states doubles for as long as that clearly fits better.

use crate::error::Result;
use crate::numeric::linear::{self, Matrix};

const STATE_COUNTS: [usize; 4] = [2, 4, 8, 16];
/// The gain in log-likelihood for which states are added. On Poisson counts chance gives about 3.
/// A criterion that charges for each parameter would drop the rare highest level, which is the one
/// that sets the tail of the wait.
const LEAST_GAIN: f64 = 12.0;
/// The backward pass starts afresh after this many windows, which bounds its memory.
const BLOCK: usize = 1024;
/// The number of states is chosen on about this many blocks, spread over the log.
const SAMPLE_BLOCKS: usize = 16;
const MOST_ROUNDS: usize = 40;
/// Rounds on the whole of a log that is longer than the sample.
const FINAL_ROUNDS: usize = 4;
/// The chance of a step that was never seen. It keeps every state within reach.
const LEAST_STEP: f64 = 1e-14;

/// A chain that moves once a window.
#[derive(Debug, Clone)]
pub(super) struct Chain {
    /// The mean count in each state.
    pub(super) means: Vec<f64>,
    /// Row by row, the chance of each next state.
    steps: Vec<f64>,
    /// The share of windows spent in each state.
    shares: Vec<f64>,
    ln_likelihood: f64,
}

/// The chain, and the mean of the windows' `work` in each of its states.
pub(super) fn fit(counts: &[f64], work: &[f64]) -> (Chain, Vec<f64>) {
    let counts = Counts::new(counts);
    let sample = counts.sample();
    let mut best = Chain::spanning(&sample, 1, 1).improved(&sample, 2);
    // Bursts may be as short as a window, or show only over some dozens of arrivals.
    let slow = (30.0 / best.means[0]).clamp(8.0, (sample.indices.len() as f64 / 8.0).max(8.0));
    for states in STATE_COUNTS {
        let starts = [1, slow as usize]
            .map(|span| Chain::spanning(&sample, states, span).improved(&sample, 8));
        let [quick, slow] = starts;
        let likelier = if quick.ln_likelihood > slow.ln_likelihood { quick } else { slow };
        let chain = likelier.improved(&sample, MOST_ROUNDS);
        if chain.ln_likelihood <= best.ln_likelihood + LEAST_GAIN {
            break;
        }
        best = chain;
    }
    if sample.indices.len() < counts.indices.len() {
        best = best.loosened().improved(&counts, FINAL_ROUNDS);
    }
    let mut totals = vec![0.0; best.means.len()];
    let chain =
        best.reestimated(&counts, |window, state, share| totals[state] += share * work[window]);
    let windows = chain.shares.iter().map(|share| (share * work.len() as f64).max(1e-300));
    let mean_work = totals.iter().zip(windows).map(|(total, windows)| total / windows).collect();
    (chain, mean_work)
}

/// Counts by their index among the distinct ones, so that each Poisson term is computed once.
struct Counts {
    distinct: Vec<f64>,
    indices: Vec<u32>,
}

impl Counts {
    fn new(counts: &[f64]) -> Self {
        let mut distinct = counts.to_vec();
        distinct.sort_unstable_by(f64::total_cmp);
        distinct.dedup();
        distinct.shrink_to_fit();
        let index = |count: &f64| distinct.partition_point(|other| other < count) as u32;
        Self { indices: counts.iter().map(index).collect(), distinct }
    }

    fn values<'a>(&'a self, indices: &'a [u32]) -> impl Iterator<Item = f64> {
        indices.iter().map(|&index| self.distinct[index as usize])
    }

    /// Evenly spaced blocks, and those with the highest count and the most arrivals: the few
    /// bursts of a long log must not be missed.
    fn sample(&self) -> Self {
        let blocks = || self.indices.chunks(BLOCK).enumerate();
        let stride = blocks().len().div_ceil(SAMPLE_BLOCKS);
        let sharpest = blocks().max_by_key(|(_, block)| block.iter().max()).map(|it| it.0);
        let fullest =
            blocks().max_by_key(|(_, block)| self.values(block).sum::<f64>() as u64).map(|it| it.0);
        let chosen =
            blocks().filter(|&(at, _)| at % stride == 0 || [sharpest, fullest].contains(&Some(at)));
        let indices = chosen.flat_map(|(_, block)| block).copied().collect();
        Self { distinct: self.distinct.clone(), indices }
    }
}

impl Chain {
    /// The rates, per window, of a chain in continuous time with the same long-run variance:
    /// 2(P - I)(P + I)⁻¹. P - I alone would give a burst of exactly one window an exponential
    /// length, and so twice its variance. The diagonal is 0.
    pub(super) fn switch_rates(&self) -> Result<Matrix> {
        // A little under ½, so that a chain that alternates has an inverse too.
        const WEIGHT: f64 = 0.49;
        let identity = Matrix::identity(self.means.len(), self.means.len());
        let steps = Matrix::from_row_slice(self.means.len(), self.means.len(), &self.steps);
        let change = &steps - &identity;
        let rates = &change * linear::inverse(&(identity + &change * WEIGHT))?;
        let rates = rates.map_with_location(
            |from, to, rate| if from == to { 0.0 } else { rate.max(LEAST_STEP) },
        );
        // Dropping the negative rates shifts the shares of time. Each state's pace puts them back.
        let pace = linear::stationary(&rates)?.component_div(&linear::stationary(&steps)?);
        Ok(Matrix::from_diagonal(&pace) * rates)
    }

    /// A first guess: states that last some times `span` windows, and cover the range of the means
    /// over that many. They are even in the square root, where Poisson noise has one size.
    fn spanning(counts: &Counts, states: usize, span: usize) -> Self {
        let means = counts.indices.chunks_exact(span.min(counts.indices.len()));
        let roots =
            means.map(|chunk| (counts.values(chunk).sum::<f64>() / chunk.len() as f64).sqrt());
        let (low, high) =
            roots.fold((f64::INFINITY, 0.0), |(low, high), root| (root.min(low), root.max(high)));
        let mean =
            |state: usize| (low + (high - low) * (state as f64 + 0.5) / states as f64).powi(2);
        let leaving = 0.2 / span as f64;
        let step = |at: usize| {
            leaving / states as f64
                + if at.is_multiple_of(states + 1) { 1.0 - leaving } else { 0.0 }
        };
        Self {
            means: (0..states).map(mean).collect(),
            steps: (0..states * states).map(step).collect(),
            shares: vec![1.0 / states as f64; states],
            ln_likelihood: f64::NEG_INFINITY,
        }
    }

    /// Ready for more counts, in which steps that the sample lacked may happen.
    fn loosened(mut self) -> Self {
        self.steps.iter_mut().for_each(|step| *step += 1e-7);
        Self { ln_likelihood: f64::NEG_INFINITY, ..self }
    }

    fn improved(mut self, counts: &Counts, rounds: usize) -> Self {
        for _ in 0..rounds {
            let next = self.reestimated(counts, |_, _, _| ());
            let has_settled = next.ln_likelihood - self.ln_likelihood < 0.1;
            self = next;
            if has_settled {
                break;
            }
        }
        self.without_unused_states(counts.indices.len())
    }

    fn without_unused_states(self, windows: usize) -> Self {
        let states = self.means.len();
        let kept: Vec<usize> = (0..states)
            .filter(|&at| self.shares[at] * windows as f64 >= 0.5 / states as f64)
            .collect();
        let pairs = kept.iter().flat_map(|from| kept.iter().map(move |to| from * states + to));
        Self {
            means: kept.iter().map(|&at| self.means[at]).collect(),
            steps: pairs.map(|at| self.steps[at]).collect(),
            shares: kept.iter().map(|&at| self.shares[at]).collect(),
            ..self
        }
    }

    /// For each distinct count, its chance in each state over that in the likeliest, and the log
    /// of the latter less the term that no model changes.
    fn outputs(&self, counts: &Counts) -> (Vec<f64>, Vec<f64>) {
        let (mut chances, mut ln_scales) = (Vec::new(), Vec::new());
        for count in &counts.distinct {
            let logs = self.means.iter().map(|&mean| count * mean.max(1e-12).ln() - mean);
            let top = logs.clone().fold(f64::NEG_INFINITY, f64::max);
            chances.extend(logs.map(|log| (log - top).exp().max(1e-60)));
            ln_scales.push(top);
        }
        (chances, ln_scales)
    }

    /// One round. The likelihood that it records is that of the chain before the round.
    /// `observe` is given each window and state, with the chance that the chain was in it then.
    fn reestimated(&self, counts: &Counts, mut observe: impl FnMut(usize, usize, f64)) -> Self {
        let states = self.means.len();
        let (chances, ln_scales) = self.outputs(counts);
        let output = |index: u32| &chances[index as usize * states..][..states];
        let (mut visits, mut arrivals) = (vec![0.0; states], vec![0.0; states]);
        let (mut moves, mut ln_likelihood) = (vec![0.0; states * states], 0.0);
        // Row n is the law of the state after n windows of the block, given the counts so far.
        let mut forward = vec![0.0; (BLOCK + 1) * states];
        forward[..states].copy_from_slice(&self.shares);
        let (mut scales, mut ahead) = (vec![0.0; BLOCK], vec![0.0; states]);
        for (number, block) in counts.indices.chunks(BLOCK).enumerate() {
            for (at, &index) in block.iter().enumerate() {
                let (before, now) = forward[at * states..][..2 * states].split_at_mut(states);
                now.fill(0.0);
                for (from, row) in before.iter().zip(self.steps.chunks_exact(states)) {
                    now.iter_mut().zip(row).for_each(|(to, step)| *to += from * step);
                }
                now.iter_mut().zip(output(index)).for_each(|(to, chance)| *to *= chance);
                scales[at] = 1.0 / now.iter().sum::<f64>();
                now.iter_mut().for_each(|to| *to *= scales[at]);
                ln_likelihood += ln_scales[index as usize] - scales[at].ln();
            }
            let mut backward = vec![1.0; states];
            for (at, &index) in block.iter().enumerate().rev() {
                let (before, now) = forward[at * states..][..2 * states].split_at(states);
                for state in 0..states {
                    let share = now[state] * backward[state];
                    observe(number * BLOCK + at, state, share);
                    visits[state] += share;
                    arrivals[state] += share * counts.distinct[index as usize];
                    ahead[state] = backward[state] * output(index)[state] * scales[at];
                }
                let rows = self.steps.chunks_exact(states).zip(moves.chunks_exact_mut(states));
                for (from, (steps, moves)) in rows.enumerate() {
                    backward[from] = steps.iter().zip(&ahead).map(|(step, to)| step * to).sum();
                    moves.iter_mut().zip(&ahead).for_each(|(sum, to)| *sum += before[from] * to);
                }
            }
            forward.copy_within(block.len() * states..(block.len() + 1) * states, 0);
        }
        moves.iter_mut().zip(&self.steps).for_each(|(sum, step)| *sum *= step);
        self.with_totals(&visits, &arrivals, moves, ln_likelihood)
    }

    fn with_totals(
        &self,
        visits: &[f64],
        arrivals: &[f64],
        mut moves: Vec<f64>,
        ln_likelihood: f64,
    ) -> Self {
        for row in moves.chunks_exact_mut(visits.len()) {
            let total = row.iter().sum::<f64>().max(f64::MIN_POSITIVE);
            row.iter_mut().for_each(|step| *step = (*step / total).max(LEAST_STEP));
        }
        let windows: f64 = visits.iter().sum();
        Self {
            means: arrivals
                .iter()
                .zip(visits)
                .map(|(sum, visits)| sum / visits.max(1e-300))
                .collect(),
            steps: moves,
            shares: visits.iter().map(|visits| visits / windows).collect(),
            ln_likelihood,
        }
    }
}
