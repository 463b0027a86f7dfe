//! Small Markov chains, written out move by move and solved by Gaussian elimination. They share
//! nothing with the crate's solvers or its simulator.

use std::collections::BTreeMap;

use lindley::simulate::{Estimates, Options, Verdict};

/// The long-run chance of each state.
pub struct Law<S>(Vec<(S, f64)>);

impl<S: Ord + Copy> Law<S> {
    /// Of the states that can be reached from `start`. `moves` lists the next states and their rates.
    pub fn of(start: S, moves: impl Fn(S) -> Vec<(S, f64)>) -> Self {
        let (mut states, mut places) = (vec![start], BTreeMap::from([(start, 0)]));
        let (mut rates, mut from) = (Vec::new(), 0);
        while from < states.len() {
            for (state, rate) in moves(states[from]).into_iter().filter(|next| next.1 > 0.0) {
                let to = *places.entry(state).or_insert_with(|| {
                    states.push(state);
                    states.len() - 1
                });
                rates.push((from, to, rate));
            }
            from += 1;
        }
        // Each row is the balance of one state, and the last says that the chances sum to 1.
        let size = states.len();
        let mut rows = vec![vec![0.0; size + 1]; size];
        for (from, to, rate) in rates {
            rows[to][from] += rate;
            rows[from][from] -= rate;
        }
        rows[size - 1].fill(1.0);
        for pivot in 0..size {
            let row = rows[pivot].clone();
            for other in (0..size).filter(|&other| other != pivot) {
                let factor = rows[other][pivot] / row[pivot];
                rows[other].iter_mut().zip(&row).skip(pivot).for_each(|(x, y)| *x -= factor * y);
            }
        }
        Self(
            states
                .into_iter()
                .enumerate()
                .map(|(at, it)| (it, rows[at][size] / rows[at][at]))
                .collect(),
        )
    }

    pub fn mean(&self, of: impl Fn(S) -> f64) -> f64 {
        self.0.iter().map(|&(state, chance)| chance * of(state)).sum()
    }
}

/// Two million jobs, which put each figure here within a few per cent.
pub fn options() -> Options {
    let options = Options::seeded(1).with_false_alarm_rate(1e-6).unwrap();
    options.with_precision(0.05).unwrap().with_jobs(2_000_000).unwrap()
}

/// Asserts that the estimate is precise, and that its interval holds the value.
#[track_caller]
pub fn assert_estimates(
    model: impl std::fmt::Display,
    estimates: &Estimates,
    wanted: &[(&str, f64)],
) {
    for &(name, value) in wanted {
        let estimate = estimates.get(name).unwrap();
        let verdict = estimate.check(value, &options()).unwrap();
        assert_eq!(
            verdict,
            Verdict::Agrees,
            "{model}: {name} is {:?}, not {value}",
            estimate.interval()
        );
    }
}
