//! Jobs that arrive together. A group is so many starts in a row, with no time between them.

use crate::numeric::add_scaled;
use crate::numeric::sparse::Sparse;

/// The law of a group's size, as the chance that it ends with its first job, with its second if
/// it has one, and so on. The last chance holds for all later jobs.
///
/// Flows of groups are kept as blocks of equal size, end to end. Block 0 holds the groups that are
/// done, and block 1 + i those whose job at stage i is next.
#[derive(Debug, Clone)]
pub(crate) struct Groups {
    ends: Vec<f64>,
}

impl Groups {
    pub(crate) fn geometric(mean: f64) -> Self {
        Self { ends: vec![1.0 / mean] }
    }

    /// From sizes in rising order, each with its probability.
    pub(crate) fn listed(sizes: &[(u64, f64)]) -> Self {
        let mut ends = vec![0.0; sizes.last().map_or(0, |last| last.0 as usize)];
        let mut at_least = 0.0;
        for &(size, chance) in sizes.iter().rev() {
            at_least += chance;
            ends[size as usize - 1] = chance / at_least;
        }
        Self { ends }
    }

    pub(super) fn blocks(&self) -> usize {
        self.ends.len() + 1
    }

    /// Lets the next job of each group in `flows` try a level, where the share `joins` get in and
    /// the job after one that does not tries at once. Block 0 gains the groups that end so.
    /// Returns the flow of all the tries.
    pub(super) fn try_level(&self, flows: &mut [f64], joins: f64) -> Vec<f64> {
        let (block, fails) = (flows.len() / self.blocks(), 1.0 - joins);
        let mut tries = vec![0.0; block];
        let (done, mut later) = flows.split_at_mut(block);
        for &ends in &self.ends {
            let (flow, rest) = later.split_at_mut(block);
            if fails > 0.0 {
                if rest.is_empty() {
                    let repeats = 1.0 / (joins + fails * ends);
                    flow.iter_mut().for_each(|entry| *entry *= repeats);
                }
                add_scaled(rest, flow, fails * (1.0 - ends));
                add_scaled(done, flow, fails * ends);
            }
            add_scaled(&mut tries, flow, 1.0);
            later = rest;
        }
        tries
    }

    /// The flows into the next level after [`Self::try_level`], where a job that gets in acts by
    /// `entry`, or changes nothing.
    pub(super) fn rising(&self, flows: &[f64], joins: f64, entry: Option<&Sparse>) -> Vec<f64> {
        let before = flows.len() / self.blocks();
        let after = entry.map_or(before, |entry| before / entry.rows * entry.columns);
        let mut rising = vec![0.0; after * self.blocks()];
        for ((stage, &ends), flow) in self.ends.iter().enumerate().zip(flows.chunks(before).skip(1))
        {
            let next = (stage + 2).min(self.ends.len());
            for (block, share) in [(0, ends), (next, 1.0 - ends)] {
                let sums = &mut rising[block * after..][..after];
                match entry {
                    _ if share == 0.0 => {}
                    Some(entry) => entry.add_product(sums, flow, joins * share),
                    None => add_scaled(sums, flow, joins * share),
                }
            }
        }
        rising
    }
}
