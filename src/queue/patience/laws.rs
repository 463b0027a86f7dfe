//! Waits and response times, over all admitted jobs and over those that are served.

use std::sync::Arc;

use super::offered_wait::OfferedWait;
use crate::error::Result;
use crate::numeric::{Split, roots};
use crate::queue::Laws;

const PRECISION: f64 = 1e-12;

#[derive(Debug)]
pub(super) struct AllJobs(Served);

#[derive(Debug)]
struct Served {
    wait: Arc<OfferedWait>,
    /// Of the admitted jobs.
    share: f64,
}

impl AllJobs {
    pub(super) fn new(wait: Arc<OfferedWait>, served_share: f64) -> Self {
        Self(Served { wait, share: served_share })
    }

    fn waits_beyond(&self, t: f64) -> Result<f64> {
        let wait = &self.0.wait;
        match wait.patience(t).above {
            0.0 => Ok(0.0),
            patient => Ok(patient * wait.expect_beyond(t, |_| 1.0, &[])?),
        }
    }

    /// A job is there at t if it still waits, or began a service that has not ended.
    fn stays_beyond(&self, t: f64) -> Result<f64> {
        Ok(self.waits_beyond(t)? + self.0.in_service_at(t)?)
    }

    /// The jobs that give up at one value of patience make the tail jump, and a quantile inside
    /// the jump is that value exactly.
    fn quantile(&self, tail: impl Fn(f64) -> Result<f64>, risk: f64) -> Result<f64> {
        let found = roots::invert_tail(&tail, risk, self.0.wait.typical(), PRECISION)?;
        let bends = self.0.wait.bends();
        match bends[..bends.partition_point(|&bend| bend <= found)].last() {
            Some(&bend) if bend >= found * (1.0 - 4.0 * PRECISION) && tail(bend)? <= risk => {
                Ok(bend)
            }
            _ => Ok(found),
        }
    }
}

impl Laws for AllJobs {
    fn wait_tail(&self, t: f64) -> Option<Result<f64>> {
        Some(self.waits_beyond(t))
    }

    fn response_tail(&self, t: f64) -> Option<Result<f64>> {
        Some(self.stays_beyond(t))
    }

    fn state_probability(&self, jobs: u64) -> Option<Result<f64>> {
        self.0.wait.state_probability(jobs)
    }

    fn wait_quantile(&self, split: Split) -> Option<Result<f64>> {
        Some(self.quantile(|t| self.waits_beyond(t), split.above))
    }

    fn response_quantile(&self, split: Split) -> Option<Result<f64>> {
        Some(self.quantile(|t| self.stays_beyond(t), split.above))
    }

    fn served(&self) -> Option<&dyn Laws> {
        Some(&self.0)
    }
}

impl Served {
    /// The share of admitted jobs that are served after a wait longer than t.
    fn begun_after(&self, t: f64) -> Result<f64> {
        self.wait.expect_beyond(t, |x| self.wait.patience(x).above, &[])
    }

    /// The share of admitted jobs that are in service t after their arrival.
    fn in_service_at(&self, t: f64) -> Result<f64> {
        let (wait, service) = (&self.wait, &self.wait.load().service);
        let spans = [0.0, 0.25, 1.0, 6.0, 40.0, 700.0].map(|means| means * service.mean());
        let kinks: Vec<f64> = service.kinks().iter().chain(&spans).map(|span| t - span).collect();
        let unfinished = |x: f64| match x <= t {
            true => wait.patience(x).above * service.split(t - x).above,
            false => 0.0,
        };
        Ok(wait.at_zero() * service.split(t).above + wait.expect_beyond(0.0, unfinished, &kinks)?)
    }
}

impl Laws for Served {
    fn wait_tail(&self, t: f64) -> Option<Result<f64>> {
        Some(self.begun_after(t).map(|late| late / self.share))
    }

    fn response_tail(&self, t: f64) -> Option<Result<f64>> {
        Some(self.begun_after(t).and_then(|late| Ok((late + self.in_service_at(t)?) / self.share)))
    }

    fn precision(&self) -> f64 {
        PRECISION
    }
}
