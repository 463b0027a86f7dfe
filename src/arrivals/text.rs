//! Arrival processes and group sizes as text.

use std::fmt;
use std::str::FromStr;

use super::{Arrivals, Given, GroupSize, Sizes};
use crate::dist::{Settings, list};
use crate::error::{Error, Number, Result};
use crate::numeric::linear::Matrix;
use crate::require;
use crate::units::{self, quoted};

/// It comes last, because a group size can have settings of its own.
const GROUP_SIZE: &str = ",group-size=";

impl FromStr for Arrivals {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.split_once(GROUP_SIZE) {
            Some((process, size)) => of_single_jobs(process)?.with_group_size(size.parse()?),
            None => of_single_jobs(text),
        }
    }
}

fn of_single_jobs(text: &str) -> Result<Arrivals> {
    let Some((kind, settings)) = text.split_once(':') else {
        let rule = "a rate such as 120/s, or a process such as mmpp:rates=2/20,durations=10/1";
        let rate = units::parse_rate(text);
        return Arrivals::poisson(
            rate.map_err(|_| Error::invalid("arrivals", quoted(text), rule))?,
        );
    };
    let kind = kind.trim().to_ascii_lowercase();
    match kind.as_str() {
        "renewal" => Arrivals::renewal(settings.parse()?),
        "poisson" => Settings::read(&kind, settings, |given| {
            Arrivals::poisson(units::parse_rate(given.take("rate")?)?)
        }),
        "mmpp" => Settings::read(&kind, settings, |given| {
            let rates = given.list("rates")?;
            Arrivals::mmpp(&rates, &given.times("durations")?)
        }),
        "map" => Settings::read(&kind, settings, |given| {
            let (d0, d1) = (given.list("d0")?, given.list("d1")?);
            Arrivals::markovian(&rows("d0", &d0)?, &rows("d1", &d1)?)
        }),
        _ => {
            let rule = "one of poisson, renewal, mmpp, map";
            Err(Error::invalid("the kind of arrivals", quoted(&kind), rule))
        }
    }
}

fn rows<'a>(name: &str, entries: &'a [f64]) -> Result<Vec<&'a [f64]>> {
    let side = entries.len().isqrt();
    if side * side != entries.len() {
        let rule = "a square, such as 4 or 9: the matrix is written row after row";
        return Err(Error::invalid(
            format!("the number of entries in {name}"),
            entries.len(),
            rule,
        ));
    }
    Ok(entries.chunks(side).collect())
}

/// Writes the text that parses back to this process.
impl fmt::Display for Arrivals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let by_rows = |matrix: &Matrix| list(matrix.transpose().as_slice());
        match &self.given {
            Given::Rate(rate) => write!(f, "poisson:rate={}", Number(*rate)),
            Given::Gaps(gap) => write!(f, "renewal:{gap}"),
            Given::Modulated { rates, mean_durations } => {
                write!(f, "mmpp:rates={},durations={}", list(rates), list(mean_durations))
            }
            Given::Matrices(process) => {
                write!(f, "map:d0={},d1={}", by_rows(&process.d0), by_rows(&process.d1))
            }
        }?;
        if self.group_size.is_one() { Ok(()) } else { write!(f, "{GROUP_SIZE}{}", self.group_size) }
    }
}

impl FromStr for GroupSize {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let rule = "a whole number, geometric:mean=M, or discrete:weights=…,values=…";
        let unreadable = || Error::invalid("group size", quoted(text), rule);
        let Some((family, settings)) = text.split_once(':') else {
            return Self::fixed(whole(text.trim().parse().map_err(|_| unreadable())?)?);
        };
        let family = family.trim().to_ascii_lowercase();
        match family.as_str() {
            "geometric" => {
                Settings::read(&family, settings, |given| Self::geometric(given.number("mean")?))
            }
            "discrete" => Settings::read(&family, settings, |given| {
                let weights = given.list("weights")?;
                let sizes = given.list("values")?.into_iter().map(whole);
                Self::discrete(&weights, &sizes.collect::<Result<Vec<_>>>()?)
            }),
            _ => Err(unreadable()),
        }
    }
}

fn whole(size: f64) -> Result<u64> {
    let holds = size >= 1.0 && size.fract() == 0.0;
    Ok(require::that(holds, "group size", size, "a whole number, and at least 1")? as u64)
}

/// Writes the text that parses back to this law.
impl fmt::Display for GroupSize {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Sizes::Fixed(size) => write!(f, "{size}"),
            Sizes::Geometric { mean } => write!(f, "geometric:mean={mean}"),
            Sizes::Discrete(points) => {
                let (sizes, weights): (Vec<f64>, Vec<f64>) =
                    points.iter().map(|&(size, weight)| (size as f64, weight)).unzip();
                write!(f, "discrete:weights={},values={}", list(&weights), list(&sizes))
            }
        }
    }
}
