//! A large pool from two small twins.
//!
//! A twin has the load at which as many jobs would wait as in the large pool, if service were
//! exponential in both. What the service law does to that wait is a pair of factors, on its height
//! and its length, and a shape. Each tends to a limit like 1 / √servers, so two twins give a line
//! that is followed out to the large pool.

use super::traffic::Traffic;
use super::wait::{Shape, Wait};
use crate::error::{Error, Result};

/// The twin is no lighter or heavier than this, where the factors have stopped changing.
const WAIT_PROBABILITIES: (f64, f64) = (1e-9, 1.0 - 1e-5);
/// A tail is followed down to here, and is exponential from there on.
const LEAST_TAIL: f64 = 1e-7;

/// `exponential` is the wait of the large pool under exponential service, and `solve` gives that of
/// a pool of up to `most` servers, from its servers and load.
pub(super) fn extrapolate(
    traffic: &Traffic<'_>,
    exponential: &Wait,
    (servers, most): (u64, u64),
    solve: impl Fn(u64, f64) -> Result<Wait>,
) -> Result<Wait> {
    let share = exponential.probability.clamp(WAIT_PROBABILITIES.0, WAIT_PROBABILITIES.1);
    let twin = |servers: u64| -> Result<(f64, f64, Wait)> {
        let load = traffic.load_for(servers, share)?;
        let (wait, plain) = (solve(servers, load)?, traffic.tabulated_wait(servers, load)?);
        let height = wait.probability / plain.probability;
        Ok((height, wait.mean_if_waiting / plain.mean_if_waiting, wait.rescaled(1.0, 1.0)))
    };
    let (large, small) = (most.min(servers), most.div_ceil(2));
    let (mut height, mut length, mut shape) = twin(large)?;
    if small < large && large < servers {
        let (small_height, small_length, small_shape) = twin(small)?;
        let place = |servers: u64| (servers as f64).powf(-0.5);
        let reach = (place(large) - place(servers)) / (place(small) - place(large));
        height *= followed(small_height, height, reach);
        length *= followed(small_length, length, reach);
        let blend = Blend { small: small_shape, large: shape.clone(), reach };
        shape = falling(Wait::new(1.0, 1.0, blend)).unwrap_or(shape);
    }
    if !(height >= 0.0 && height.is_finite() && length.is_normal()) {
        return Err(Error::no_convergence("the twin pool"));
    }
    Ok(shape.rescaled(height * exponential.probability, length * exponential.mean_if_waiting))
}

/// How a factor goes on changing. Twins that differ more than this are not yet on a line.
fn followed(small: f64, large: f64, reach: f64) -> f64 {
    (large / small).clamp(1.0 / 1.5, 1.5).powf(reach)
}

#[derive(Debug)]
struct Blend {
    small: Wait,
    large: Wait,
    reach: f64,
}

impl Shape for Blend {
    fn tail(&self, t: f64) -> Result<f64> {
        let (small, large) = (self.small.tail_if_waiting(t)?, self.large.tail_if_waiting(t)?);
        Ok(large * (large / small.max(1e-300)).powf(self.reach))
    }
}

/// A fit that is no probability law can give a tail that turns or goes negative far out. This
/// follows the tail while it falls, and goes on from there at its last rate. It is an error if
/// more than a twentieth of the waits would be guessed in that way, or if the tail is too short
/// for the mean.
pub(super) fn falling(wait: Wait) -> Result<Wait> {
    let mut trusted = vec![(0.0, 1.0)];
    let (mut t, mut factor) = (0.25 * wait.mean_if_waiting, 1.5_f64);
    for _ in 0..64 {
        let (tail, (last_t, last)) = (wait.tail_if_waiting(t)?, trusted[trusted.len() - 1]);
        if tail > 0.0 && tail < last {
            trusted.push((t, tail));
        } else if last > 1e-3 && last_t > 0.0 && factor > 1.02 {
            // A bounded wait ends steeply, and one step can pass its whole tail.
            (t, factor) = (last_t, factor.sqrt());
        } else {
            break;
        }
        if (0.0..LEAST_TAIL).contains(&tail) && tail < last {
            break;
        }
        t *= factor;
    }
    let failure = || Error::no_convergence("the phase-type fit");
    let [.., before, (end, tail)] = trusted[..] else { return Err(failure()) };
    let rate = (before.1 / tail).ln() / (end - before.0);
    let steps = trusted.windows(2).map(|pair| pair[0].1 * (pair[1].0 - pair[0].0));
    let (probability, mean) = (wait.probability, wait.mean_if_waiting);
    if tail >= 0.05 || steps.sum::<f64>() + tail / rate < 0.9 * mean {
        return Err(failure());
    }
    Ok(Wait::new(probability, mean, Continued { wait, end, tail, rate }))
}

#[derive(Debug)]
struct Continued {
    wait: Wait,
    end: f64,
    tail: f64,
    rate: f64,
}

impl Shape for Continued {
    fn guessed_share(&self) -> f64 {
        self.tail
    }

    fn tail(&self, t: f64) -> Result<f64> {
        if t < self.end {
            Ok(self.wait.tail_if_waiting(t)?.clamp(self.tail, 1.0))
        } else {
            Ok(self.tail * (-self.rate * (t - self.end)).exp())
        }
    }
}
