//! The paper's approximation (its equation 14): services are Poisson at the server's expected rate.

use super::server::Modulation;
use crate::error::Result;
use crate::numeric::linear::{Matrix, Vector};
use crate::numeric::roots;

/// The expected number of services by t, from `state`: the integral of the expected rate.
pub(super) fn services_by(server: &Modulation, state: usize, t: f64) -> f64 {
    let states = server.states();
    let tick_rate = 2.0 * (0..states).map(|state| server.event_rate(state)).fold(0.0, f64::max);
    let ticks = tick_rate * t;
    if ticks == f64::INFINITY {
        return ticks;
    }
    let generator = Matrix::from_fn(states, states, |from, to| match from == to {
        true => -server.leaving_rates[from] / tick_rate,
        false => server.switch_rates[from][to] / tick_rate,
    });
    let doublings = (ticks.log2().ceil() + 2.0).max(0.0) as i32;
    let step = libm::scalbn(ticks, -doublings);
    let rates = Vector::from_fn(states, |state, _| server.service_rates[state] / tick_rate);
    let mut term = Matrix::identity(states, states);
    let (mut moves, mut services) = (term.clone(), Vector::zeros(states));
    for order in (1..=14).map(f64::from) {
        services += &term * &rates * (step / order);
        term = term * &generator * (step / order);
        moves += &term;
    }
    for _ in 0..doublings {
        services += &moves * &services;
        moves = &moves * &moves;
        // The error in a row's sum would double each time.
        for mut row in moves.row_iter_mut() {
            row /= row.sum();
        }
    }
    services[state]
}

/// The time by which this many services are expected.
pub(super) fn time_for(server: &Modulation, state: usize, services: f64) -> Result<f64> {
    let fastest = server.service_rates.iter().copied().fold(0.0, f64::max);
    let short_by = |t: f64| Ok(roots::ln_excess(services, services_by(server, state, t)));
    roots::crossing(short_by, services / fastest, 1e-14)
}
