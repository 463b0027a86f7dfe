//! M/G/k/K of any size, approximately, after Tijms: Erlang's loss model with a geometric queue on
//! top, whose ratio gives the unlimited queue its true length. It is exact for exponential
//! service, and its flows balance for any.

use super::room::equivalent_slack;
use super::wait::{Shape, Wait};
use crate::dist::Dist;
use crate::error::{Error, Result};
use crate::numeric::{Split, mean_decay};
use crate::queue::no_wait::loss_split;
use crate::queue::{Room, SteadyState, Workload, finite_room};

/// The share turned away, and the wait, for one or more `places`.
pub(super) fn solve(load: &Workload, servers: u64, places: u64) -> Result<(Split, Wait)> {
    let (offered, room) = (load.offered_load(), places as f64);
    let (busy, stretch) = (offered / servers as f64, stretch(load, servers, places)?);
    let (ln_ratio, first_place) = if busy < 1.0 {
        (-((1.0 - busy) / (stretch * busy)).ln_1p(), 1.0 / (1.0 - busy + stretch * busy))
    } else {
        (((busy - 1.0) / stretch).ln_1p(), 1.0 / stretch)
    };
    let ln_ratio = ln_ratio.clamp(-200.0, 200.0);
    // Each weight is over the sum of the ratio's powers below `places`, which can overflow.
    let (loss, step) = (loss_split(servers, offered), mean_decay(-ln_ratio) / room);
    let free = loss.below * step / mean_decay(-room * ln_ratio);
    let (queueing, full) =
        (loss.above * first_place, loss.above * step / mean_decay(room * ln_ratio));
    let admitted = free + queueing;
    let blocking = Split { below: admitted / (admitted + full), above: full / (admitted + full) };

    // The places that jobs take are those of one exponential server at a load of the ratio.
    let single = |ln_ratio: f64, places: u64| -> Result<(Single, f64)> {
        let load = Workload::poisson(ln_ratio.clamp(-200.0, 200.0).exp(), Dist::exponential(1.0)?)?;
        let steady = finite_room::solve(&load, 1, places);
        let (waits, mean) = (steady.wait_probability()?, steady.mean_wait()?);
        Ok((Single { steady, waits }, mean / waits))
    };
    let place = single(ln_ratio, places)?.1;
    // A longer room has the same shape of wait as a shorter one with a steeper ratio.
    let short = places.min(100_000);
    let (shape, shape_mean) = single(ln_ratio * (room / short as f64), short)?;
    let length = place - 1.0 + room * step / mean_decay(room * ln_ratio) / first_place;
    // Little's law loses its digits where next to nobody waits behind another.
    let mean_if_waiting =
        if ln_ratio < -15.0 { stretch / servers as f64 } else { length / offered };
    if !(mean_if_waiting.is_normal() && blocking.below >= 0.0) {
        return Err(Error::no_convergence("the geometric approximation"));
    }
    let wait = Wait::new(1.0, shape_mean, shape);
    Ok((blocking, wait.rescaled(queueing / admitted, mean_if_waiting)))
}

/// How many times as long a wait is as under exponential service, on the room's scale of time.
fn stretch(load: &Workload, servers: u64, places: u64) -> Result<f64> {
    let slack = equivalent_slack(load.offered_load(), servers, places);
    // On a large pool the wait would underflow, and the factor has all but reached 1.
    let spare = (servers as f64 * slack).min(20.0 * (servers as f64).sqrt());
    let unlimited = Workload { room: Room::Unlimited, ..load.clone() }
        .with_arrival_rate((servers as f64 - spare) / load.service.mean())?;
    let steady = super::solve(&unlimited, servers);
    let stretch = steady.mean_wait()? / steady.wait_probability()? / load.service.mean() * spare;
    if stretch.is_normal() {
        Ok(stretch)
    } else {
        Err(Error::no_convergence("the geometric approximation"))
    }
}

#[derive(Debug)]
struct Single {
    steady: SteadyState,
    waits: f64,
}

impl Shape for Single {
    fn tail(&self, t: f64) -> Result<f64> {
        Ok(self.steady.wait_tail(t)? / self.waits)
    }
}
