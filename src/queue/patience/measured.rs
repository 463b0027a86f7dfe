//! The range in which the approximation for general service keeps its stated error. The example
//! `impatience_error` measures it, and what happens past each of its edges.

use std::ops::RangeInclusive;

use crate::dist::{Dist, Family};
use crate::queue::Workload;

/// What puts a queue outside the range, if anything does.
pub(super) fn warning(
    load: &Workload,
    servers: u64,
    places: f64,
    abandonment: f64,
) -> Option<String> {
    let count = servers as f64;
    let excess = (load.offered_load() - count) / count.sqrt();
    let is_usual = |patience: &Dist| {
        patience.is_exponential() && is_within(patience.mean() / load.service.mean(), 0.3..=4.0)
    };
    let conditions = [
        (
            is_measured(&load.service),
            "constant, Erlang, lognormal or balanced hyperexponential service with an scv up to 4",
        ),
        (
            load.patience.as_ref().is_some_and(is_usual),
            "exponential patience of 0.3 to 4 mean services",
        ),
        (places.is_infinite(), "an unlimited waiting room"),
        ((2..=100).contains(&servers), "2 to 100 servers"),
        (is_within(excess, -0.6..=0.8), "an offered load from k - 0.6√k to k + 0.8√k on k servers"),
        (abandonment >= 0.005, "abandonment of 0.5% or more"),
    ];
    let unmet: Vec<&str> = conditions.iter().filter(|each| !each.0).map(|each| each.1).collect();
    (!unmet.is_empty()).then(|| {
        format!(
            "the approximation's stated error holds for {}; it may be larger here, so simulate too",
            unmet.join(", and for ")
        )
    })
}

/// Two moments do not settle the error: a Pareto law with an scv of 2.3 is past it.
fn is_measured(service: &Dist) -> bool {
    let scv = service.scv();
    match service.family() {
        Family::Gamma(_) => scv <= 1.0,
        Family::Lognormal(_) => is_within(scv, 0.0..=4.0),
        Family::Hyperexponential(_) => {
            let balanced = 3.0 * scv * (1.0 + scv) * service.mean().powi(3);
            is_within(scv, 1.0..=4.0)
                && service.moment(3).is_ok_and(|third| is_within(third / balanced, 0.99..=1.01))
        }
        _ => service.is_deterministic(),
    }
}

/// Rounding must not decide on an edge, or the time unit would.
fn is_within(value: f64, range: RangeInclusive<f64>) -> bool {
    (range.start() - 1e-9..=range.end() + 1e-9).contains(&value)
}
