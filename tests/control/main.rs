//! The two controllers, their parts and their scenarios.

#[path = "../common/mod.rs"]
mod common;

#[cfg(feature = "mpc")]
mod admission;
mod arima;
mod arx;
mod budget;
mod caps;
mod closed_loop;
mod cpu_time;
mod demand;
mod jobs;
mod mean;
#[cfg(feature = "mpc")]
mod mpc;
mod own_data;
mod scenarios;
mod statistics;

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

fn rng(seed: u64) -> Xoshiro256PlusPlus {
    Xoshiro256PlusPlus::seed_from_u64(seed)
}

fn normal(rng: &mut Xoshiro256PlusPlus) -> f64 {
    rng.sample(rand_distr::StandardNormal)
}

fn exponential(rng: &mut Xoshiro256PlusPlus) -> f64 {
    rng.sample(rand_distr::Exp1)
}

/// Asserts an absolute error, value by value.
#[track_caller]
fn assert_near(got: &[f64], wanted: &[f64], error: f64) {
    let is_near = got.iter().zip(wanted).all(|(got, wanted)| (got - wanted).abs() <= error);
    assert!(is_near && got.len() == wanted.len(), "{got:?} against {wanted:?}");
}

#[track_caller]
fn assert_no_answer<T: std::fmt::Debug>(result: lindley::Result<T>, words: &str) {
    let error = result.unwrap_err();
    assert!(matches!(error, lindley::Error::NoAnswer { .. }), "{error}");
    assert!(error.to_string().contains(words), "{error}");
}
