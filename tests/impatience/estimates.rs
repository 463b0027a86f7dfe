//! Patience from a call log.

use lindley::queue::ObservedWait::{Abandoned, Served};
use lindley::queue::PatienceEstimate;
use lindley::{Dist, Error};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::common::assert_close;

#[test]
fn kaplan_meier_matches_the_textbook_example() {
    // The treated arm of the 6-MP leukaemia trial (Freireich and others, 1963), in weeks.
    let events = [6.0, 6.0, 6.0, 7.0, 10.0, 13.0, 16.0, 22.0, 23.0].map(Abandoned);
    let cut = [6.0, 9.0, 10.0, 11.0, 17.0, 19.0, 20.0, 25.0, 32.0, 32.0, 34.0, 35.0].map(Served);
    let estimate = PatienceEstimate::new(&[&cut[..], &events[..]].concat()).unwrap();
    let law = estimate.kaplan_meier().unwrap();
    for (week, share) in [(6.0, 0.857), (7.0, 0.807), (10.0, 0.753), (16.0, 0.627), (35.0, 0.448)] {
        assert!((law.tail(week).unwrap() - share).abs() < 5e-4);
    }
    assert_close(estimate.unobserved_share(), law.tail(35.0).unwrap(), 1e-14);
    assert_close(estimate.exponential().unwrap().mean(), 359.0 / 9.0, 1e-15);
    // The chi-squared law with 18 degrees of freedom has 95% between 8.2307 and 31.526.
    let (low, high) = estimate.exponential_mean_interval(0.95).unwrap();
    assert_close(low, 718.0 / 31.526, 1e-4);
    assert_close(high, 718.0 / 8.2307, 1e-4);
}

/// Each bound is over five standard errors, so false alarms are rarer than 1e-5.
#[test]
fn both_estimates_recover_a_patience_that_service_mostly_hides() {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let mut draw = |mean: f64| -mean * (1.0 - rng.random::<f64>()).ln();
    let mut call = |_| match (draw(100.0), draw(25.0)) {
        (patience, offered) if offered <= patience => Served(offered),
        (patience, _) => Abandoned(patience),
    };
    let estimate = PatienceEstimate::new(&(0..100_000).map(&mut call).collect::<Vec<_>>()).unwrap();
    assert_close(estimate.exponential().unwrap().mean(), 100.0, 0.04);
    let law = estimate.kaplan_meier().unwrap();
    for t in [10.0, 30.0, 60.0] {
        assert_close(law.tail(t).unwrap(), (-t / 100.0f64).exp(), 0.03);
    }
}

#[test]
fn odd_logs_have_plain_answers() {
    let nobody = PatienceEstimate::new(&[Served(3.0)]);
    assert!(matches!(nobody, Err(Error::NoAnswer { .. })));
    assert!(PatienceEstimate::new(&[Abandoned(-1.0)]).unwrap_err().is_invalid_input());
    let at_once = PatienceEstimate::new(&[Served(0.0), Abandoned(0.0)]).unwrap();
    assert_eq!(at_once.kaplan_meier().unwrap(), Dist::deterministic(0.0).unwrap());
    assert_eq!(at_once.exponential().unwrap().mean(), 0.0);
}
