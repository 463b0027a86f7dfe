//! Sampled logs of known kinds. Every service law here has a mean of 1.

use std::f64::consts::TAU;

use lindley::trace::Log;
use rand::{RngExt, SeedableRng};
use rand_distr::{Exp1, StandardNormal};
use rand_xoshiro::Xoshiro256PlusPlus as Rng;

#[derive(Debug, Clone, Copy)]
pub enum Service {
    Constant,
    Exponential,
    /// With an scv of 4.
    Lognormal,
}

#[derive(Debug, Clone, Copy)]
pub enum Arrivals {
    Poisson(f64),
    /// The rates of a calm and of a burst, and the mean length of a burst. A calm is 5 times as long.
    Switching(f64, f64, f64),
    /// A mean rate that swings by ±80% in a sine, and its period.
    Cycle(f64, f64),
    /// The rate of batches, and the jobs in each.
    Batches(f64, usize),
    /// The rate at the top of a ramp, and its length. A silence 5 times as long comes before each.
    Ramps(f64, f64),
    /// So many jobs at once, by the clock, with this period.
    Cron(usize, f64),
    /// A rate, and the one that takes its place for the last fifth of the jobs.
    BusyLast(f64, f64),
}

pub fn log(arrivals: Arrivals, service: Service, jobs: usize, seed: u64) -> Log {
    let mut rng = Rng::seed_from_u64(seed);
    let (mut now, mut is_burst, mut times) = (0.0, false, Vec::new());
    while times.len() < jobs {
        let (step, chance): (f64, f64) = (rng.sample(Exp1), rng.random());
        let (rate, count) = match arrivals {
            Arrivals::Poisson(rate) => (rate, 1),
            Arrivals::Batches(rate, size) => (rate, size),
            Arrivals::Switching(calm, burst, length) => {
                let (rate, switch) =
                    if is_burst { (burst, 1.0 / length) } else { (calm, 0.2 / length) };
                let switches = chance * (rate + switch) < switch;
                is_burst ^= switches;
                (rate + switch, usize::from(!switches))
            }
            Arrivals::Cron(size, period) => (step / period, size),
            Arrivals::BusyLast(calm, busy) => {
                (if 5 * times.len() < 4 * jobs { calm } else { busy }, 1)
            }
            Arrivals::Ramps(top, length) => {
                let height = (now + step / top) / length % 6.0 - 5.0;
                (top, usize::from(chance < height))
            }
            Arrivals::Cycle(mean, period) => {
                let phase = TAU * (now + step / (1.8 * mean)) / period;
                (1.8 * mean, usize::from(1.8 * chance < 1.0 + 0.8 * phase.sin()))
            }
        };
        now += step / rate;
        times.extend(std::iter::repeat_n(now, count));
    }
    let mut draw = || match service {
        Service::Constant => 1.0,
        Service::Exponential => rng.sample(Exp1),
        Service::Lognormal => {
            (5_f64.ln().sqrt() * rng.sample::<f64, _>(StandardNormal)).exp() / 5_f64.sqrt()
        }
    };
    Log::new(times.into_iter().map(|time| (time, draw()))).unwrap()
}
