//! Waits and response times, over all admitted jobs and over those that are served.

use std::fmt::Debug;

use crate::dist::Dist;
use crate::error::Result;
use crate::numeric::{Split, roots};
use crate::queue::Laws;

/// The law of the offered wait V over admitted jobs, with the laws of a job's own times.
pub(in crate::queue) trait Offered: Debug + Send + Sync {
    fn service(&self) -> &Dist;

    /// P(patience ≤ x) and P(patience > x).
    fn patience(&self, x: f64) -> Split;

    /// Where the law of patience bends or jumps, in order.
    fn bends(&self) -> &[f64];

    /// A time on the scale of the waits.
    fn typical(&self) -> f64;

    /// P(V = 0).
    fn at_zero(&self) -> f64;

    /// P(V > t).
    fn beyond(&self, t: f64) -> Result<f64>;

    /// E[f(V); 0 < V ≤ t], where f is smooth but at the `kinks` and the bends.
    fn expect_up_to(&self, t: f64, f: &dyn Fn(f64) -> f64, kinks: &[f64]) -> Result<f64>;

    fn served_share(&self) -> Result<f64>;

    /// The share that are served after a wait longer than t.
    fn begun_after(&self, t: f64) -> Result<f64>;

    fn state_probability(&self, jobs: u64) -> Option<Result<f64>>;

    /// As in [`Laws`].
    fn precision(&self) -> f64;

    /// As in [`Laws`].
    fn least_risk(&self) -> f64;

    /// As in [`Laws`].
    fn longest(&self) -> (f64, f64) {
        (f64::INFINITY, f64::INFINITY)
    }

    /// The share that are in service t after their arrival.
    fn in_service_at(&self, t: f64) -> Result<f64> {
        let service = self.service();
        let spans = [0.0, 0.25, 1.0, 6.0, 40.0, 700.0].map(|means| means * service.mean());
        let kinks: Vec<f64> = service.kinks().iter().chain(&spans).map(|span| t - span).collect();
        let unfinished = |x: f64| self.patience(x).above * service.split(t - x).above;
        Ok(self.at_zero() * service.split(t).above + self.expect_up_to(t, &unfinished, &kinks)?)
    }
}

#[derive(Debug)]
pub(in crate::queue) struct AllJobs<V>(Served<V>);

#[derive(Debug)]
struct Served<V>(V);

impl<V: Offered> AllJobs<V> {
    pub(in crate::queue) fn new(offered: V) -> Self {
        Self(Served(offered))
    }

    fn offered(&self) -> &V {
        &self.0.0
    }

    fn waits_beyond(&self, t: f64) -> Result<f64> {
        match self.offered().patience(t).above {
            0.0 => Ok(0.0),
            patient => Ok(patient * self.offered().beyond(t)?),
        }
    }

    /// A job is there at t if it still waits, or began a service that has not ended.
    fn stays_beyond(&self, t: f64) -> Result<f64> {
        Ok(self.waits_beyond(t)? + self.offered().in_service_at(t)?)
    }

    /// The jobs that give up at one value of patience make the tail jump, and a quantile inside
    /// the jump is that value exactly. `None` leaves a risk that is not resolved to be refused.
    fn quantile(&self, tail: impl Fn(f64) -> Result<f64>, risk: f64) -> Option<Result<f64>> {
        let (precision, bends) = (self.precision(), self.offered().bends());
        (risk >= self.least_risk()).then(|| {
            let found = roots::invert_tail(&tail, risk, self.offered().typical(), precision)?;
            match bends[..bends.partition_point(|&bend| bend <= found)].last() {
                Some(&bend) if bend >= found * (1.0 - 4.0 * precision) && tail(bend)? <= risk => {
                    Ok(bend)
                }
                _ => Ok(found),
            }
        })
    }
}

impl<V: Offered> Laws for AllJobs<V> {
    fn wait_tail(&self, t: f64) -> Option<Result<f64>> {
        Some(self.waits_beyond(t))
    }

    fn response_tail(&self, t: f64) -> Option<Result<f64>> {
        Some(self.stays_beyond(t))
    }

    fn state_probability(&self, jobs: u64) -> Option<Result<f64>> {
        self.offered().state_probability(jobs)
    }

    fn wait_quantile(&self, split: Split) -> Option<Result<f64>> {
        self.quantile(|t| self.waits_beyond(t), split.above)
    }

    fn response_quantile(&self, split: Split) -> Option<Result<f64>> {
        self.quantile(|t| self.stays_beyond(t), split.above)
    }

    fn served(&self) -> Option<&dyn Laws> {
        Some(&self.0)
    }

    fn precision(&self) -> f64 {
        self.offered().precision()
    }

    fn longest(&self) -> (f64, f64) {
        self.offered().longest()
    }

    fn least_risk(&self) -> f64 {
        self.offered().least_risk()
    }
}

impl<V: Offered> Laws for Served<V> {
    fn wait_tail(&self, t: f64) -> Option<Result<f64>> {
        Some(self.0.begun_after(t).and_then(|late| Ok(late / self.0.served_share()?)))
    }

    fn response_tail(&self, t: f64) -> Option<Result<f64>> {
        let present = self.0.begun_after(t).and_then(|late| Ok(late + self.0.in_service_at(t)?));
        Some(present.and_then(|present| Ok(present / self.0.served_share()?)))
    }

    fn precision(&self) -> f64 {
        self.0.precision()
    }
}
