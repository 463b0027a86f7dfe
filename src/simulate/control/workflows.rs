//! The jobs of the admission scenario.

use rand::{RngExt, SeedableRng};

use crate::control::Gate;
use crate::error::Result;
use crate::require;
use crate::simulate::sampler::Stream;

const TASKS_PER_JOB: usize = 10;
const MOST_HOURS: u64 = 100_000;

/// The two types of job. Their order is that of the controller's inputs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(rename_all = "snake_case"))]
#[non_exhaustive]
pub enum JobType {
    /// One every 4 hours. A task takes 4 to 6 or 12 to 15 hours, equally likely, and is admitted
    /// if that is at least the threshold.
    Data,
    /// One every 0.8 hours. A task takes 4 to 6 hours, and is admitted if that is at most the
    /// threshold.
    Design,
}

impl JobType {
    /// The gate of its tasks, with the range of their computation times. A controller takes that
    /// of `Data` first.
    pub fn gate(self) -> Result<Gate> {
        match self {
            Self::Data => Gate::at_least(4.0..=15.0),
            Self::Design => Gate::at_most(4.0..=6.0),
        }
    }
}

/// A sampled workload of jobs of each [`JobType`], each a chain of 10 tasks.
///
/// A task is due 1.2 times its computation time after its job's release.
#[derive(Debug, Clone, PartialEq)]
pub struct Workflows {
    pub(super) hours: u64,
    /// In order of release.
    pub(super) jobs: Vec<Job>,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Job {
    pub(super) job_type: JobType,
    pub(super) release: f64,
    pub(super) tasks: Vec<f64>,
}

impl Workflows {
    /// Samples the jobs of 1 to 100,000 hours.
    pub fn sample(hours: u64, seed: u64) -> Result<Self> {
        Self::sample_from(hours, &mut Stream::seed_from_u64(seed))
    }

    pub(super) fn sample_from(hours: u64, rng: &mut Stream) -> Result<Self> {
        let name = "the number of hours";
        require::limit(name, require::at_least(name, hours, 1)?, MOST_HOURS)?;
        let mut jobs = Vec::new();
        // Fifths of an hour keep a release on the hour from slipping to either side of it.
        for fifth in 0..5 * hours {
            for (job_type, period) in [(JobType::Data, 20), (JobType::Design, 4)] {
                if fifth % period == 0 {
                    let tasks = (0..TASKS_PER_JOB).map(|_| task_time(job_type, rng)).collect();
                    jobs.push(Job { job_type, release: fifth as f64 / 5.0, tasks });
                }
            }
        }
        Ok(Self { hours, jobs })
    }

    pub(super) fn gates() -> Result<[Gate; 2]> {
        Ok([JobType::Data.gate()?, JobType::Design.gate()?])
    }
}

fn task_time(job_type: JobType, rng: &mut Stream) -> f64 {
    let is_long = job_type == JobType::Data && rng.random();
    rng.random_range(if is_long { 12.0..15.0 } else { 4.0..6.0 })
}
