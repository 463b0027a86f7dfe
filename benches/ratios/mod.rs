//! Times two pieces of work in turns, so that a noisy machine slows both alike.

#![allow(dead_code, reason = "each benchmark uses a part")]

use std::hint::black_box;
use std::time::{Duration, Instant};

const ROUNDS: usize = 9;

/// Prints the best time of `first` over the best time of `second`, unless run as a test.
pub fn print<A, B>(name: &str, mut first: impl FnMut() -> A, mut second: impl FnMut() -> B) {
    if cfg!(test) && !std::env::args().any(|argument| argument == "--bench") {
        return;
    }
    let (mut top, mut bottom) = (f64::INFINITY, f64::INFINITY);
    for _ in 0..ROUNDS {
        top = top.min(seconds(&mut first));
        bottom = bottom.min(seconds(&mut second));
    }
    println!("{name}: {:.2} ({top:.3e} s / {bottom:.3e} s)", top / bottom);
}

/// The best of several times of one call.
pub fn best<T>(mut work: impl FnMut() -> T) -> f64 {
    (0..ROUNDS).map(|_| seconds(&mut work)).fold(f64::INFINITY, f64::min)
}

/// The time of one call, from enough of them to outlast the clock's grain.
fn seconds<T>(work: &mut impl FnMut() -> T) -> f64 {
    let mut calls = 1_u32;
    loop {
        let start = Instant::now();
        (0..calls).for_each(|_| drop(black_box(work())));
        let elapsed = start.elapsed();
        if elapsed > Duration::from_millis(2) {
            return elapsed.as_secs_f64() / f64::from(calls);
        }
        calls *= 4;
    }
}
