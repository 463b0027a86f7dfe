//! Figures and targets from text.

use std::str::FromStr;

use super::{Figure, Target};
use crate::error::{Error, Result};
use crate::units::{self, quoted};

/// Reads the name that `Display` writes. The time of a service level may have a unit.
///
/// ```
/// use lindley::Figure;
///
/// assert_eq!("served_wait_p99.9".parse(), Ok(Figure::ServedWaitQuantile(0.999)));
/// assert_eq!("service_level(2min)".parse(), Ok(Figure::ServiceLevel(120.0)));
/// ```
impl FromStr for Figure {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let name = text.trim();
        let within = |function: &str| name.strip_prefix(function)?.strip_suffix(')');
        if let Some(time) = within("service_level(") {
            return units::time("within", time).map(Self::ServiceLevel);
        }
        let after = |start: &str| units::hundredths(name.strip_prefix(start)?);
        let plain = Self::BASIC.iter().copied().chain([
            Self::ServedMeanWait,
            Self::ServedMeanResponse,
            Self::FailureProbability,
        ]);
        let found = (plain.into_iter().find(|figure| figure.to_string() == name))
            .or_else(|| after("wait_p").map(Self::WaitQuantile))
            .or_else(|| after("response_p").map(Self::ResponseQuantile))
            .or_else(|| after("served_wait_p").map(Self::ServedWaitQuantile))
            .or_else(|| after("served_response_p").map(Self::ServedResponseQuantile))
            .or_else(|| {
                within("state_probability(")?.trim().parse().ok().map(Self::StateProbability)
            });
        let rule = "a figure's name, such as mean_wait, wait_p99, response_p95, service_level(20s), \
                    blocking_probability, abandon_probability or utilization";
        found.ok_or_else(|| Error::invalid("figure", quoted(text), rule))?.checked()
    }
}

/// Reads a [`Figure`], then `<=` (or `>=` for a service level), then a time or a share. What
/// `Display` writes is such a text.
///
/// ```
/// use lindley::Target;
///
/// assert_eq!("wait_p99 <= 200ms".parse(), Target::wait_quantile(0.99, 0.2));
/// assert_eq!("service_level(20s) >= 80%".parse(), Target::service_level(0.8, 20.0));
/// ```
impl FromStr for Target {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let split = |signs: [&str; 2]| signs.iter().find_map(|sign| text.split_once(sign));
        let (ceiling, floor) = (split(["<=", "≤"]), split([">=", "≥"]));
        let refused = |rule: &str| Error::invalid("target", quoted(text), rule);
        let (figure, limit) = ceiling.or(floor).ok_or_else(|| {
            refused("a figure and its bound, as in wait_p99 <= 200ms or service_level(20s) >= 80%")
        })?;
        let figure = figure.parse::<Figure>()?;
        let (time, share) =
            (|| units::time("the target's limit", limit), || units::parse_share(limit));
        let target = match figure {
            Figure::MeanWait | Figure::ServedMeanWait => Self::mean_wait(time()?),
            Figure::MeanResponse | Figure::ServedMeanResponse => Self::mean_response(time()?),
            Figure::WaitQuantile(p) | Figure::ServedWaitQuantile(p) => {
                Self::wait_quantile(p, time()?)
            }
            Figure::ResponseQuantile(p) | Figure::ServedResponseQuantile(p) => {
                Self::response_quantile(p, time()?)
            }
            Figure::ServiceLevel(within) => Self::service_level(share()?, within),
            Figure::WaitProbability => Self::wait_probability(share()?),
            Figure::BlockingProbability => Self::blocking_probability(share()?),
            Figure::AbandonProbability => Self::abandon_probability(share()?),
            Figure::FailureProbability => Self::failure_probability(share()?),
            Figure::Utilization => Self::utilization(share()?),
            Figure::Throughput
            | Figure::MeanQueueLength
            | Figure::MeanInSystem
            | Figure::StateProbability(_) => Err(refused(
                "on a wait, a response time, a service level, a loss or the utilization",
            )),
        };
        match (matches!(figure, Figure::ServiceLevel(_)), ceiling) {
            (true, Some(_)) => Err(refused("a floor, written with >=")),
            (false, None) => Err(refused("a ceiling, written with <=")),
            (true, None) | (false, Some(_)) => target,
        }
    }
}
