//! The simulator that one would write by hand, and ours set to gather the same statistics:
//! the means, the share that waits, a service level, and histograms of wait and response.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use lindley::simulate::{self, Estimates, Options};
use lindley::{Dist, Figure, Queue, Workload};
use rand::SeedableRng;
use rand_distr::{Distribution, Exp};
use rand_xoshiro::Xoshiro256PlusPlus;

const WITHIN: f64 = 0.5;

/// One standard deviation under the servers, and at least 80% busy.
pub fn arrival_rate(servers: u64) -> f64 {
    (servers as f64 - (servers as f64).sqrt()).max(0.8 * servers as f64)
}

pub fn ours(servers: u64, jobs: u64, threads: usize) -> Estimates {
    let load = Workload::poisson(arrival_rate(servers), Dist::exponential(1.0).unwrap()).unwrap();
    let figures =
        [Figure::WaitQuantile(0.99), Figure::ResponseQuantile(0.99), Figure::ServiceLevel(WITHIN)];
    let options = Options::seeded(1).with_jobs(jobs).unwrap().with_threads(threads).unwrap();
    simulate::estimate(
        &Queue::new(load, servers).unwrap(),
        &options.with_figures(&figures).unwrap(),
    )
    .unwrap()
}

pub fn plain(servers: u64, jobs: u64) -> ([f64; 3], [u64; 2], [Vec<u32>; 2]) {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let (gaps, services) = (Exp::new(arrival_rate(servers)).unwrap(), Exp::new(1.0).unwrap());
    // Floats that are not negative order as their bits do.
    let mut free_at: BinaryHeap<Reverse<u64>> = (0..servers).map(|_| Reverse(0)).collect();
    let bucket =
        |time: f64| ((time.clamp(4e-9, 1e6).to_bits() >> 45) - (4e-9_f64.to_bits() >> 45)) as usize;
    let (mut waits, mut responses) = (vec![0; bucket(1e6) + 1], vec![0; bucket(1e6) + 1]);
    let (mut now, mut total_wait, mut total_service, mut waited, mut in_time) =
        (0.0, 0.0, 0.0, 0, 0);
    for _ in 0..jobs {
        now += gaps.sample(&mut rng);
        let service: f64 = services.sample(&mut rng);
        let mut first = free_at.peek_mut().unwrap();
        let wait = (f64::from_bits(first.0) - now).max(0.0);
        first.0 = (now + wait + service).to_bits();
        total_wait += wait;
        total_service += service;
        waited += u64::from(wait > 0.0);
        in_time += u64::from(wait <= WITHIN);
        waits[bucket(wait)] += 1;
        responses[bucket(wait + service)] += 1;
    }
    ([now, total_wait, total_service], [waited, in_time], [waits, responses])
}
