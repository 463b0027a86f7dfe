//! Bursts, staffing by interval and shared servers. `reference.py` prints the expected values.
//!
//! Every simulation is seeded, and a cross-check raises a false alarm once in 10,000 seeds.

#[path = "../common/mod.rs"]
mod common;

mod any_law;
mod burst;
#[cfg(feature = "io")]
mod calls;
#[cfg(feature = "cli")]
mod command;
mod cycles;
mod shared;
mod staffing;

use lindley::Dist;

fn exponential(mean: f64) -> Dist {
    Dist::exponential(mean).unwrap()
}

#[track_caller]
fn assert_near(got: f64, wanted: f64, absolute: f64) {
    assert!((got - wanted).abs() <= absolute, "got {got}, wanted {wanted}");
}
