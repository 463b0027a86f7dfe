//! Waits in a queue with exponential service, from the law of the place at which a job joins.
//!
//! While all k servers are busy, departures are Poisson. A job that needs J of them waits longer
//! than t if fewer than J come by then. Its own service goes on for a geometric number of ticks
//! of the same clock, since each is its own with probability 1 / k.

use crate::error::Result;
use crate::numeric::poisson;
use crate::require;

const MOST_TICKS: u64 = 100_000_000_000;

/// The law of J, the number of departures that an admitted job waits for.
pub(super) trait Positions {
    /// P(J > count).
    fn beyond(&self, count: u64) -> f64;

    /// P(J = count).
    fn at(&self, count: u64) -> f64;

    /// Σ P(J = j) · exp(`ln_stay` · (count - j)) over j ≤ count, for a finite `ln_stay` < 0.
    fn discounted(&self, count: u64, ln_stay: f64) -> f64;
}

/// P(wait > t), where `ticks` departures are expected by t. The absolute error is 1e-30.
pub(super) fn wait_tail(positions: &impl Positions, ticks: f64) -> Result<f64> {
    let (first, last) = poisson::window_bounds(ticks.min(1e19));
    if positions.beyond(first) == positions.beyond(last) {
        return Ok(positions.beyond(first));
    }
    let (first, terms) = window(ticks)?;
    Ok((first..).zip(terms).map(|(count, term)| term * positions.beyond(count)).sum())
}

/// P(response > t), where `ticks` departures are expected by t.
pub(super) fn response_tail(positions: &impl Positions, servers: u64, ticks: f64) -> Result<f64> {
    let ticks = ticks.min(1e19);
    let (first, last) = poisson::window_bounds(ticks);
    let share = 1.0 / servers as f64;
    let ln_stay = (-share).ln_1p();
    if positions.beyond(last) == 1.0 {
        return Ok(1.0);
    }
    let mut in_service =
        if servers == 1 { positions.at(first) } else { positions.discounted(first, ln_stay) };
    if positions.beyond(first) < 1e-30 && first > 0 {
        // Every wait is over, and the sum over ticks is a Poisson generating function.
        let ln_decay = -ticks * share - first as f64 * ln_stay;
        return Ok(if in_service > 0.0 && servers > 1 {
            (in_service.ln() + ln_decay).exp()
        } else {
            0.0
        });
    }
    let (first, terms) = window(ticks)?;
    let mut tail = 0.0;
    for (count, term) in (first..).zip(terms) {
        tail += term * (positions.beyond(count) + in_service);
        in_service += positions.at(count + 1) - share * in_service;
    }
    Ok(tail)
}

fn window(ticks: f64) -> Result<(u64, Vec<f64>)> {
    require::limit("the number of departures during one wait", ticks as u64, MOST_TICKS)?;
    Ok(poisson::window(ticks))
}
