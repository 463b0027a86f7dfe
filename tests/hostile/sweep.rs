//! The sweep: seeded calls whose arguments are mostly ordinary and sometimes hostile.

use std::fmt::Debug;
use std::panic::{AssertUnwindSafe, catch_unwind};

use lindley::{Dist, Error, Result};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

#[rustfmt::skip]
const FLOATS: [f64; 22] = [
    0.0, -0.0, -1.0, 5e-324, 1e-308, 1e-100, 1e-30, 1e-12, 1e-6, 1.0 - 1e-12, 1.0 - 1e-16, 1.0,
    1.0 + 1e-12, 1e6, 1e12, 1e30, 1e100, 1e308, f64::MAX, f64::INFINITY, f64::NEG_INFINITY, f64::NAN,
];
const COUNTS: [u64; 8] = [0, 1, 2, 1000, 1 << 32, 1 << 53, u64::MAX - 1, u64::MAX];

/// Hands out arguments, and remembers them for the failure message.
pub struct Hostile {
    rng: Xoshiro256PlusPlus,
    drawn: Vec<String>,
}

impl Hostile {
    pub fn float(&mut self, ordinary: f64) -> f64 {
        let value = match self.rng.random_range(0..20) {
            0..3 => self.pick(&FLOATS),
            3 => f64::from_bits(self.rng.random()),
            _ => ordinary,
        };
        self.note(value)
    }

    pub fn count(&mut self, ordinary: u64) -> u64 {
        let value = if self.rng.random_ratio(1, 5) { self.pick(&COUNTS) } else { ordinary };
        self.note(value)
    }

    /// Sometimes empty, one short, or with one hostile entry.
    pub fn floats(&mut self, ordinary: &[f64]) -> Vec<f64> {
        let mut values = ordinary.to_vec();
        match self.rng.random_range(0..12) {
            0 => values.clear(),
            1 => drop(values.pop()),
            2..4 if !values.is_empty() => {
                let index = self.rng.random_range(0..values.len());
                values[index] = self.pick(&FLOATS);
            }
            _ => {}
        }
        self.note(values)
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.random_range(0..choices.len())].clone()
    }

    /// A law of any family with about this mean, at times with an extreme scale or shape.
    pub fn law(&mut self, mean: f64) -> Result<Dist> {
        let mean = self.float(mean);
        let law = match self.rng.random_range(0..14) {
            0 => Dist::deterministic(mean),
            1 => Dist::erlang(mean, self.count(3)),
            2 => Dist::gamma(mean, self.float(2.5)),
            3 => Dist::lognormal(mean, self.float(2.0)),
            4 => Dist::weibull(mean, self.float(0.7)),
            5 => {
                let shape = self.pick(&[1.5, 2.0, 4.5]);
                Dist::pareto(mean, self.float(shape))
            }
            6 => Dist::uniform(self.float(0.0), 2.0 * mean),
            7 => Dist::balanced_hyperexponential(mean, self.float(4.0)),
            8 => Dist::discrete(&[0.25, 0.5, 0.25], &[self.float(0.0), mean, 2.0 * mean]),
            9 => {
                Dist::phase_type(&[1.0, 0.0], &[[-2.0, 1.0], [0.0, -self.float(1.0)]])?.scaled(mean)
            }
            10 => format!("percentiles:p50=0.7,p95=2.8,p99={:e}", self.float(5.0))
                .parse::<Dist>()?
                .scaled(mean),
            _ => Dist::exponential(mean),
        }?;
        self.note(law.to_string());
        Ok(law)
    }

    fn note<T: Debug>(&mut self, value: T) -> T {
        self.drawn.push(format!("{value:?}"));
        value
    }
}

/// Runs `call` on `cases` seeded sets of arguments. Whatever it returns is searched for NaN, so
/// return each figure, as `.ok()` where one error should not hide the rest. Some case must succeed.
pub fn sweep<T: Debug>(cases: u64, call: impl Fn(&mut Hostile) -> Result<T>) {
    let mut answers = 0;
    for seed in 0..cases {
        let mut hostile =
            Hostile { rng: Xoshiro256PlusPlus::seed_from_u64(seed), drawn: Vec::new() };
        let outcome = catch_unwind(AssertUnwindSafe(|| call(&mut hostile)));
        let arguments = hostile.drawn.join(", ");
        match outcome.unwrap_or_else(|_| panic!("case {seed} panicked on {arguments}")) {
            Ok(answer) => {
                let text = format!("{answer:?}");
                assert!(!text.contains("NaN"), "case {seed} gave NaN on {arguments}: {text:.2000}");
                answers += 1;
            }
            Err(error @ (Error::Invalid { .. } | Error::File { .. })) => drop(error),
            Err(error) => {
                assert!(!error.to_string().contains("NaN"), "case {seed} on {arguments}: {error}")
            }
        }
    }
    assert!(answers > 0, "every case was refused, so nothing was tested");
}
