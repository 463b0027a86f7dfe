//! Each headline function against paths that are sampled here, without the crate's simulator. The
//! cv² of the deferral policies is checked in the same way among the tests of deferral.

use lindley::deferral::closed_form::least_laxity_frontier;
use lindley::deferral::{Job, Policy, Site};
use lindley::offload::erlang_tail_quantile;
use lindley::queue::*;
use lindley::recursion::kleinrock_responses;
use lindley::{Dist, Queue, Result, Workload};
use proptest::prelude::*;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus as Rng;

use crate::common::seeded;

const PATHS: usize = 30;
const JOBS: usize = 40_000;

fn exponential(rng: &mut Rng) -> f64 {
    rng.sample(rand_distr::Exp1)
}

/// The waits on independent paths with Poisson arrivals, each after a warm-up.
fn waits(rate: f64, servers: u64, seed: u64, service: impl Fn(&mut Rng) -> f64) -> Vec<Vec<f64>> {
    let mut rng = Rng::seed_from_u64(seed);
    let path = |_| {
        let (mut free_at, mut now) = (vec![0.0_f64; servers as usize], 0.0);
        let serve = |_| {
            now += exponential(&mut rng) / rate;
            let first = free_at.iter_mut().min_by(|a, b| a.total_cmp(b)).unwrap();
            let start = first.max(now);
            *first = start + service(&mut rng);
            start - now
        };
        (0..JOBS + 5000).map(serve).collect::<Vec<f64>>().split_off(5000)
    };
    (0..PATHS).map(path).collect()
}

/// Asserts that the mean of `figure` is `wanted`, within the share `allowed` and six standard errors:
/// a false alarm once in 600,000. Those six must be under 20%, so that the check can fail.
#[track_caller]
fn assert_mean(paths: &[Vec<f64>], figure: impl Fn(f64) -> f64, wanted: f64, allowed: f64) {
    let mean_of =
        |path: &Vec<f64>| path.iter().map(|&it| figure(it)).sum::<f64>() / path.len() as f64;
    let means: Vec<f64> = paths.iter().map(mean_of).collect();
    let mean = means.iter().sum::<f64>() / PATHS as f64;
    let squares: f64 = means.iter().map(|it| (it - mean).powi(2)).sum();
    let noise = 6.0 * (squares / (PATHS * (PATHS - 1)) as f64).sqrt();
    assert!(noise < 0.2 * wanted, "too noisy: {mean} ± {noise}");
    assert!((mean - wanted).abs() < noise + allowed * wanted, "{mean} ± {noise} against {wanted}");
}

proptest! {
    #![proptest_config(seeded(6))]

    #[test]
    fn the_mmk_wait(servers in 1..9_u64, busy in 0.6..0.85, mean in 0.01..100.0, p in 0.85..0.95, seed: u64) {
        let rate = busy * servers as f64 / mean;
        let paths = waits(rate, servers, seed, |rng| mean * exponential(rng));
        assert_mean(&paths, |wait| wait, mmk_mean_wait(rate, mean, servers)?, 0.0);
        let t = 0.2 * mean;
        assert_mean(&paths, |wait| f64::from(wait > t), mmk_wait_tail(rate, mean, servers, t)?, 0.0);
        let quantile = mmk_wait_quantile(rate, mean, servers, p)?;
        assert_mean(&paths, |wait| f64::from(wait > quantile), 1.0 - p, 0.0);
    }

    /// The two-moment formula is furthest off for constant service. There Cosmetatos's correction,
    /// (1 - ρ)(k - 1)(√(4 + 5k) - 2) / (16ρk), is under 7% for these loads and servers.
    #[test]
    fn the_mgk_wait_for_even_service(servers in 2..9_u64, busy in 0.8..0.87, stages in 2..6_u64, seed: u64) {
        let (law, scv) = (Dist::erlang(2.0, stages)?, 1.0 / stages as f64);
        let service = |rng: &mut Rng| (0..stages).map(|_| 2.0 * scv * exponential(rng)).sum();
        let rate = busy * servers as f64 / 2.0;
        let paths = waits(rate, servers, seed, service);
        assert_mean(&paths, |wait| wait, mgk_mean_wait_of_law(rate, &law, servers)?, 0.0);
        assert_mean(&paths, |wait| wait, mgk_mean_wait(rate, 2.0, scv, servers)?, 0.07);
    }

    #[test]
    fn the_mgk_wait_for_uneven_service(servers in 2..6_u64, busy in 0.65..0.75, long in 2.0..4.0, seed: u64) {
        // One job in five is long, and the mean is 1.
        let short = (1.0 - 0.2 * long) / 0.8;
        let service = |rng: &mut Rng| exponential(rng) * if rng.random_ratio(1, 5) { long } else { short };
        let (law, rate) = (Dist::hyperexponential(&[0.2, 0.8], &[long, short])?, busy * servers as f64);
        assert_mean(&waits(rate, servers, seed, service), |wait| wait, mgk_mean_wait_of_law(rate, &law, servers)?, 0.0);
        let (alone, scv) = (waits(busy, 1, seed, service), 0.4 * long * long + 1.6 * short * short - 1.0);
        assert_mean(&alone, |wait| wait, mgk_mean_wait(busy, 1.0, scv, 1)?, 0.0);
        assert_mean(&alone, |wait| wait, mg1_mean_wait(busy, 1.0, scv)?, 0.0);
    }

    #[test]
    fn the_reneging_quantile(position in 1..30_u64, rate in 0.01..100.0, risk in 0.02..0.9, seed: u64) {
        let mut rng = Rng::seed_from_u64(seed);
        let mut draw = |_| (0..position).map(|_| exponential(&mut rng) / rate).sum::<f64>();
        let paths: Vec<Vec<f64>> = (0..PATHS).map(|_| (0..5000).map(&mut draw).collect()).collect();
        let quantile = erlang_tail_quantile(position, rate, risk)?;
        assert_mean(&paths, |wait| f64::from(wait > quantile), risk, 0.0);
    }

    /// The mean response time of M/M/1 is 1 / (μ - λ).
    #[test]
    fn kleinrocks_recursion(rate in 0.2..0.8, seed: u64) {
        let mut rng = Rng::seed_from_u64(seed);
        let mut path = |_| {
            let jobs = (0..JOBS).map(|_| (exponential(&mut rng) / rate, exponential(&mut rng)));
            kleinrock_responses(jobs).skip(2000).collect::<Result<Vec<f64>>>()
        };
        assert_mean(&(0..PATHS).map(&mut path).collect::<Result<Vec<_>>>()?, |it| it, 1.0 / (1.0 - rate), 0.0);
    }
}

proptest! {
    #![proptest_config(seeded(3))]

    /// A job ends θ* before its deadline, but for one that came with less to spare. At a load of
    /// 2,000 the number present varies by about 1%, which over 30 time units moves the frontier by
    /// about 2% of the mean stay or laxity. The limit is allowed 8% of the mean laxity and θ* together.
    #[test]
    fn the_frontier(delta in 1.0..2.5, below in 0.7..0.85, above in 0.2..0.5, seed: u64) {
        const LOAD: f64 = 2000.0;
        let (mut rng, mut now) = (Rng::seed_from_u64(seed), 0.0);
        let mut job = |_| {
            now += exponential(&mut rng) / LOAD;
            let service = exponential(&mut rng);
            Job::new(now, service, now + service + delta * exponential(&mut rng))
        };
        let site = Site::new(&(0..120_000).map(&mut job).collect::<Result<Vec<_>>>()?)?;
        let least = 1.0 / (1.0 + delta);
        for level in [below * least, least + above * (1.0 - least)] {
            let replay = site.replay(Policy::LeastLaxity { level })?;
            let sampled = (60_000..120_000).filter_map(|job| replay.frontier_at_arrival(job)).sum::<f64>() / 6e4;
            let wanted = least_laxity_frontier(1.0, delta, level)?;
            prop_assert!((sampled - wanted).abs() < 0.08 * (delta + wanted.abs()), "{sampled} against {wanted}");
        }
    }
}

#[test]
fn the_wait_of_a_law_is_that_of_its_queue() -> Result<()> {
    let service = Dist::lognormal(1.0, 4.0)?;
    let steady = Queue::new(Workload::poisson(3.0, service.clone())?, 4)?.solve()?;
    assert_eq!(mgk_mean_wait_of_law(3.0, &service, 4)?, steady.mean_wait()?);
    assert!(matches!(mgk_mean_wait_of_law(4.0, &service, 4), Err(lindley::Error::Unstable { .. })));
    Ok(())
}
