//! The error of each figure of a solved service: the pool's own, and what it costs to take a
//! request's attempts as independent.

use super::ServiceState;
use crate::error::Result;
use crate::method::Method;
use crate::numeric::Split;
use crate::queue::{Figure, SteadyState};
use crate::service::attempt::{Attempt, SERVED_RESPONSE, SERVED_WAIT};
use crate::service::call::LATTICE_ERROR;
use crate::service::same_wait::{WaitGrid, Waits};

/// The service if all attempts of a request met the same wait.
#[derive(Debug, Clone)]
pub(super) struct Doubt {
    /// The waits of the solution itself, and those of the busier pool.
    own: WaitGrid,
    busier: WaitGrid,
    /// The pool under the greater number of retries.
    steady: SteadyState,
    attempts: f64,
    /// The share of attempts that are retries which do not meet the pool at a random instant.
    untimely: f64,
}

/// How far apart two values are, relative to the smaller.
fn distance(first: f64, second: f64) -> f64 {
    if first == second { 0.0 } else { (first - second).abs() / first.min(second) }
}

impl ServiceState {
    /// The method behind a figure of [`pool`](Self::pool), with the error that retries add to it.
    pub fn method_of(&self, figure: Figure) -> Method {
        let own = self.steady.method_of(figure);
        if self.attempts == 1.0 {
            return own;
        }
        let error = self.doubt().and_then(|doubt| doubt.of_pool(&self.steady, figure).ok());
        self.labelled(own, error)
    }

    pub(crate) fn method_of_attempts(&self) -> Method {
        if self.attempts == 1.0 && self.service.client().retries.is_none() {
            return Method::exact("no retries");
        }
        let error = || {
            let outcome = self.call().ok()?.attempt.outcome().above;
            let most = self.service.client().attempts(self.most_failing()?.max(outcome));
            let by_pool = distance(most, self.attempts);
            Some(
                by_pool
                    + if outcome > 0.0 {
                        distance(self.doubt()?.attempts, self.attempts)
                    } else {
                        0.0
                    },
            )
        };
        self.labelled(self.tail_method(0.0), error())
    }

    /// The method behind the share of requests that fail, or else the share that succeed.
    pub(crate) fn method_of_share(&self, side: fn(Split) -> f64) -> Method {
        let error = || {
            let outcome = self.outcome().ok()?;
            let by_pool = self.outcome_if(Split::above(self.most_failing()?)).above - outcome.above;
            let by_model = match self.is_independent() || !self.service.can_fail() {
                true => 0.0,
                false => {
                    let Doubt { own, busier, .. } = self.doubt()?;
                    busier.failure(Waits::Same) - own.failure(Waits::Independent)
                }
            };
            let [pool, model] = [by_pool, by_model].map(|more| {
                let other = Split { below: outcome.below - more, above: outcome.above + more };
                distance(side(outcome), side(other).max(0.0))
            });
            Some(pool + model)
        };
        self.labelled(self.tail_method(0.0), error())
    }

    /// The method behind a request's time at the percentile `p`, or without one its mean time.
    pub(crate) fn method_of_time(&self, time: f64, p: Option<f64>) -> Method {
        if self.is_one_job() {
            let figure = p.map_or(Figure::ServedMeanResponse, Figure::ServedResponseQuantile);
            return self.steady.method_of(figure);
        }
        let error = || {
            let call = self.call().ok()?;
            let risk = self.steady.tail(SERVED_RESPONSE, time.min(call.attempt.timeout)).ok()?;
            let of_mean = self.steady.method_of(Figure::ServedMeanResponse).tolerance();
            let mut error =
                call.attempt.time_error(risk).max(if p.is_none() { of_mean } else { 0.0 });
            if !self.is_independent() {
                let (Doubt { own, busier, .. }, delay) = (self.doubt()?, call.mean_delay().ok()?);
                let risk = p.map(|p| 1.0 - p);
                error += distance(
                    busier.time(Waits::Same, delay, risk).ok()?,
                    own.time(Waits::Independent, delay, risk).ok()?,
                );
            }
            if self.attempts > 1.0 {
                let retried = call.retry_answered_after(time).ok()?;
                let share = retried / call.answered_after(time).ok()?.max(f64::MIN_POSITIVE);
                // The chance of a retry is known no better than the chance of failing.
                error += share * (LATTICE_ERROR + call.attempt.error().ok()?);
            }
            Some(error)
        };
        self.labelled(self.tail_method(0.0), error())
    }

    /// Whether a request has one attempt, so that nothing is taken as independent that is not.
    fn is_independent(&self) -> bool {
        self.attempts == 1.0 && self.service.fan_out().shards == 1
    }

    /// The greatest chance of failing that the pool's errors allow an attempt.
    fn most_failing(&self) -> Option<f64> {
        let attempt = &self.call().ok()?.attempt;
        Some((attempt.outcome().above * (1.0 + attempt.error().ok()?)).min(1.0))
    }

    fn tail_method(&self, tolerance: f64) -> Method {
        self.steady.methods.tail.with_tolerance(tolerance)
    }

    /// The pool's method with `error` added, which is `None` where it is not known.
    fn labelled(&self, own: Method, error: Option<f64>) -> Method {
        let name = match (self.attempts > 1.0, self.service.fan_out().shards > 1) {
            (true, _) => "fixed point of retries",
            (false, true) => "independent shards",
            (false, false) => own.name(),
        };
        match own.tolerance() + error.filter(|it| !it.is_nan()).unwrap_or(f64::INFINITY) {
            0.0 if self.attempts == 1.0 => Method::exact(name),
            error => Method::approximate(name, error.max(f64::EPSILON)),
        }
    }

    /// `None` where the other model has no formula, or no healthy state that lasts.
    fn doubt(&self) -> Option<&Doubt> {
        self.doubt.get_or_init(|| self.find_doubt().ok().flatten()).as_ref()
    }

    fn find_doubt(&self) -> Result<Option<Doubt>> {
        let (service, attempt) = (&self.service, &self.call()?.attempt);
        let own = WaitGrid::new(service, attempt)?;
        if self.attempts == 1.0 {
            let (busier, steady) = (own.clone(), self.steady.clone());
            return Ok(Some(Doubt { own, busier, steady, attempts: 1.0, untimely: 0.0 }));
        }
        let (attempts, attempt) = service.healthy_state(|attempt: &Attempt| {
            let grid = WaitGrid::new(service, attempt)?;
            let more = grid.attempts(Waits::Same) - grid.attempts(Waits::Independent);
            Ok(service.client().attempts(attempt.outcome().above) + more.max(0.0))
        })?;
        let (busier, load) = (WaitGrid::new(service, &attempt)?, &service.pool.workload);
        // Past a wait whose timeouts overload the servers, the queue grows by itself.
        let full = service.pooled()?.total_speed() / load.offered_load();
        if full > 1.0 && busier.most_attempts() >= full {
            return Ok(None);
        }
        // A Poisson stream stays one when some of its jobs come again for their own long service.
        let timely = if load.is_poisson() { busier.attempts_after(0.0) } else { 1.0 };
        let untimely = (1.0 - timely / attempts).max(0.0);
        Ok(Some(Doubt { own, busier, steady: attempt.steady, attempts, untimely }))
    }
}

impl Doubt {
    /// A figure moves with the load, and at worst the untimely retries all fare as the worst do.
    fn of_pool(&self, own: &SteadyState, figure: Figure) -> Result<f64> {
        let (value, busier) = (own.figure(figure)?, self.steady.figure(figure)?);
        let (share, means) = (self.untimely, &self.steady.means);
        let long_wait = || match share.max(2.0 * self.steady.laws.least_risk()) {
            0.0 => Ok(0.0),
            risk => self.steady.quantile(SERVED_WAIT, Split::above(risk.min(0.5))),
        };
        let worst = match figure.over_all_jobs() {
            Figure::Utilization | Figure::Throughput => busier * (1.0 + share),
            Figure::MeanWait | Figure::MeanResponse => busier + share * long_wait()?,
            Figure::MeanQueueLength | Figure::MeanInSystem => {
                busier + means.admitted_rate * share * long_wait()?
            }
            Figure::ServiceLevel(_) => (busier - share).max(0.0),
            Figure::WaitQuantile(p) | Figure::ResponseQuantile(p) if p + share < 1.0 => {
                self.steady.quantile(figure, Split::above(1.0 - p - share))?
            }
            Figure::WaitQuantile(_) | Figure::ResponseQuantile(_) => f64::INFINITY,
            // What cannot happen to a first attempt cannot happen to a retry.
            _ if busier == 0.0 => 0.0,
            _ => busier + share,
        };
        Ok(distance(value, worst))
    }
}
