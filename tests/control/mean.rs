use lindley::control::MeanEstimator;
use rand::RngExt;

use crate::{assert_no_answer, rng};

fn finish(mut estimator: MeanEstimator, mut sample: impl FnMut() -> f64) -> (f64, u64) {
    let estimate = (0..10_000_000).find_map(|_| estimator.observe(sample()).unwrap());
    (estimate.unwrap(), estimator.samples())
}

// An estimator that kept its promise with nothing to spare would fail half the time; this one
// misses far less often than δ, so a false alarm is rarer than 1 in 10⁹.
#[test]
fn keeps_its_promise_over_many_seeds() {
    type Law = fn(f64) -> f64;
    let laws: [(f64, f64, Law); 4] = [
        (3.0, 2.0, |u| (3.0 * u).floor() + 1.0),
        (1.0, 0.05, |u| f64::from(u < 0.05)),
        (1.0, 0.5, |u| f64::from(u < 0.5)),
        (100.0, 1.99, |u| if u < 0.01 { 100.0 } else { 1.0 }),
    ];
    for (bound, mean, law) in laws {
        for (error, risk) in [(0.1, 0.05), (0.3, 0.2)] {
            let misses = (0..100).filter(|&seed| {
                let (estimator, mut rng) = (MeanEstimator::new(bound, error, risk), rng(seed));
                (finish(estimator.unwrap(), || law(rng.random())).0 - mean).abs() > error * mean
            });
            assert!(misses.count() as f64 <= 100.0 * risk, "mean {mean}, error {error}");
        }
    }
}

// By hand, with Υ₁ = 182.06 and Υ₂ = 5055.6: the rough mean 182.06 / 365, then 1,014 pairs, then
// 1,014 samples at the floor of the variance, or 10,161 at a variance of 1/2.
#[test]
fn takes_the_samples_that_the_algorithm_prescribes() {
    let estimator = MeanEstimator::new(1.0, 0.1, 0.05).unwrap();
    assert_eq!(finish(estimator.clone(), || 0.5), (0.5, 365 + 2 * 1014 + 1014));
    let mut flips = [1.0, 0.0].into_iter().cycle();
    assert_eq!(finish(estimator, || flips.next().unwrap()).1, 365 + 2 * 1014 + 10_161);
}

#[test]
fn gives_up_on_a_mean_of_zero() {
    let mut estimator = MeanEstimator::new(1.0, 0.1, 0.05).unwrap().with_sample_limit(500).unwrap();
    assert!((0..500).all(|_| estimator.observe(0.0) == Ok(None)));
    assert_no_answer(estimator.observe(0.0), "limit of 500 samples");
    assert_eq!((estimator.samples(), estimator.running_mean()), (500, Some(0.0)));
}

#[test]
fn a_bad_sample_changes_nothing() {
    let mut estimator = MeanEstimator::new(3.0, 0.1, 0.05).unwrap();
    estimator.observe(3.0).unwrap();
    for bad in [f64::NAN, -1.0, 3.5] {
        assert!(estimator.observe(bad).unwrap_err().is_invalid_input());
    }
    assert_eq!((estimator.samples(), estimator.running_mean()), (1, Some(3.0)));
}
