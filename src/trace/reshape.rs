//! Logs made from a log: more or less traffic, and a finer clock.

use std::str::FromStr;

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::Log;
use super::log::MOST_JOBS;
use crate::error::{Error, Result};
use crate::require;
use crate::units::quoted;

/// How traffic grows. A log cannot tell, so try both: for more of the same users, the servers
/// needed lie between the two. Parses from `speed` or `copies`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Scaling {
    /// The same arrivals in less time. Poisson arrivals stay Poisson, but bursts get shorter as
    /// they get denser, which errs on the low side.
    #[default]
    Speed,
    /// More jobs wherever there is one. Bursts keep their length, but chance clusters grow with
    /// them, which errs on the high side.
    Copies,
}

impl FromStr for Scaling {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.trim().to_ascii_lowercase().as_str() {
            "speed" => Ok(Self::Speed),
            "copies" => Ok(Self::Copies),
            _ => Err(Error::invalid("the scaling", quoted(text), "speed or copies")),
        }
    }
}

impl Log {
    /// The log with `factor` times the arrival rate, from 1e-6 to 1e6, and the same service times.
    ///
    /// With [`Scaling::Copies`] the jobs are taken in turn, so 1.5 doubles every second one and 0.5
    /// keeps every second one. A copy arrives with its original.
    ///
    /// ```
    /// use lindley::trace::{Log, Scaling};
    ///
    /// let log = Log::new([(0.0, 1.0), (4.0, 2.0)])?;
    /// assert_eq!(log.scaled(2.0, Scaling::Speed)?.jobs(), [(0.0, 1.0), (2.0, 2.0)]);
    /// assert_eq!(log.scaled(1.5, Scaling::Copies)?.jobs(), [(0.0, 1.0), (0.0, 1.0), (4.0, 2.0)]);
    /// # Ok::<(), lindley::Error>(())
    /// ```
    pub fn scaled(&self, factor: f64, scaling: Scaling) -> Result<Self> {
        require::within("the scale of the load", factor, 1e-6..=1e6)?;
        let (jobs, start) = (self.jobs().iter(), self.start());
        Self::from_vec(match scaling {
            Scaling::Speed => jobs.map(|job| ((job.0 - start) / factor, job.1)).collect(),
            Scaling::Copies => {
                let total = |jobs: usize| (jobs as f64 * factor).ceil() as usize;
                require::limit("the number of jobs", total(jobs.len()) as u64, MOST_JOBS)?;
                let mut copies = Vec::with_capacity(total(jobs.len()));
                for (index, &job) in jobs.enumerate() {
                    copies.resize(total(index + 1), job);
                }
                copies
            }
        })
    }

    /// The log with each arrival moved to a random point of the `tick` that follows it.
    ///
    /// A clock that writes whole seconds makes the jobs of each second seem to come at once. This
    /// undoes that, on the premise that the rate is steady within a tick.
    ///
    /// ```
    /// let log = lindley::trace::Log::new([(0.0, 1e-9); 10])?;
    /// assert_eq!((log.peak_concurrency(), log.spread(1.0, 7)?.peak_concurrency()), (10, 1));
    /// # Ok::<(), lindley::Error>(())
    /// ```
    pub fn spread(&self, tick: f64, seed: u64) -> Result<Self> {
        require::scale("the tick", tick)?;
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        Self::new(self.jobs().iter().map(|job| (job.0 + tick * rng.random::<f64>(), job.1)))
    }
}
