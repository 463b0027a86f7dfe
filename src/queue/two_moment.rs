//! The two-moment formulas: M/M/k with its waits stretched by the mean of the two scvs.

use super::erlang_delay::{ErlangDelay, ExponentialWait};
use super::{Laws, Means, Methods, SteadyState, Workload};
use crate::dist::Dist;
use crate::error::Result;
use crate::method::Method;
use crate::numeric::Split;
use crate::warning::WarningKind;

const NAME: &str = "two-moment formula";

pub(super) fn solve(load: &Workload, servers: u64) -> SteadyState {
    let mean_service = load.service.mean();
    let base = ErlangDelay::new(servers, load.offered_load(), mean_service).wait;
    let stretch = 0.5 * (load.interarrival_scv() + load.service.scv());
    let wait = ExponentialWait { mean_if_waiting: base.mean_if_waiting * stretch, ..base };
    let means = Means::lossless(load.arrival_rate(), mean_service, servers as f64)
        .waiting(wait.probability, wait.mean());
    let mut methods = measured_errors(load);
    let is_poisson_on_one = servers == 1 && load.is_poisson();
    if is_poisson_on_one {
        methods.mean = Method::exact("Pollaczek-Khinchine formula");
        methods.probability = methods.mean;
    }
    if stretch.is_finite() {
        return SteadyState::new(means, methods, TwoMoment { wait, service: load.service.clone() });
    }
    // On several servers the true mean wait can be finite, so the formula's infinity is no answer.
    let mean_wait = is_poisson_on_one.then_some(f64::INFINITY);
    SteadyState::new(Means { mean_wait, ..means }, methods, NoLaws)
        .with_warning(WarningKind::NoFormula, "the two-moment formula needs a finite variance")
}

/// Bounds on the errors seen on 2 to 1,000 servers where at least 2% of jobs wait. The formula
/// takes the chance of waiting from Poisson arrivals, so regular ones put it far out.
fn measured_errors(load: &Workload) -> Methods {
    let tail = if load.service.tail_index() < 3.0 { 2.0 } else { 1.0 };
    let of_service = 0.3 + 0.22 * tail * load.service.scv().min(100.0);
    let of_arrivals =
        load.renewal_gap().map_or(0.0, |gap| 0.5 + 8.0 * (1.0 - gap.scv()).max(0.0).powi(2));
    let wait = Method::approximate(NAME, of_service + 0.5 * of_arrivals);
    let probability = Method::approximate(NAME, 0.15 + of_arrivals);
    Methods { flow: Methods::FLOW_BALANCE, probability, mean: wait, tail: wait }
}

#[derive(Debug)]
pub(crate) struct NoLaws;

impl Laws for NoLaws {}

#[derive(Debug)]
struct TwoMoment {
    wait: ExponentialWait,
    service: Dist,
}

impl Laws for TwoMoment {
    fn wait_tail(&self, t: f64) -> Option<Result<f64>> {
        Some(Ok(self.wait.tail(t)))
    }

    fn wait_quantile(&self, split: Split) -> Option<Result<f64>> {
        Some(Ok(self.wait.quantile(split)))
    }

    fn response_tail(&self, t: f64) -> Option<Result<f64>> {
        let scale = self.wait.mean_if_waiting;
        let kinks = [t, t - scale, t - 6.0 * scale, t - 36.0 * scale].map(|kink| kink.max(0.0));
        Some(self.service.expect(|x| if x > t { 1.0 } else { self.wait.tail(t - x) }, &kinks))
    }

    fn precision(&self) -> f64 {
        1e-11
    }
}
