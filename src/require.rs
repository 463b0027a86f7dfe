//! The rules for input. Each returns its value, and each comparison fails for NaN.

use std::ops::RangeInclusive;

use crate::error::{Error, Number, Result};

/// Times and rates that describe a system stay in this range, so that their cubes and products
/// neither overflow nor underflow.
pub(crate) const SCALE_RANGE: RangeInclusive<f64> = 1e-100..=1e100;

#[inline]
pub(crate) fn that(holds: bool, parameter: &str, value: f64, rule: &str) -> Result<f64> {
    // Adding zero turns -0.0 into 0.0, whose reciprocal has the expected sign.
    if holds { Ok(value + 0.0) } else { Err(Error::invalid(parameter, Number(value), rule)) }
}

#[inline]
pub(crate) fn finite(parameter: &str, value: f64) -> Result<f64> {
    that(value.is_finite(), parameter, value, "finite")
}

#[inline]
pub(crate) fn non_negative(parameter: &str, value: f64) -> Result<f64> {
    that((0.0..f64::INFINITY).contains(&value), parameter, value, "finite and not negative")
}

#[inline]
pub(crate) fn positive(parameter: &str, value: f64) -> Result<f64> {
    that(value > 0.0 && value.is_finite(), parameter, value, "finite and positive")
}

/// A positive time or rate that describes a system.
#[inline]
pub(crate) fn scale(parameter: &str, value: f64) -> Result<f64> {
    positive(parameter, value)?;
    within(parameter, value, SCALE_RANGE)
}

/// A time or rate that describes a system, and may be zero.
#[inline]
pub(crate) fn scale_or_zero(parameter: &str, value: f64) -> Result<f64> {
    if non_negative(parameter, value)? == 0.0 { Ok(0.0) } else { scale(parameter, value) }
}

#[inline]
pub(crate) fn within(parameter: &str, value: f64, range: RangeInclusive<f64>) -> Result<f64> {
    if range.contains(&value) {
        return Ok(value + 0.0);
    }
    let rule = format!("from {} to {}", Number(*range.start()), Number(*range.end()));
    Err(Error::invalid(parameter, Number(value), rule))
}

/// From 0 to 1, both included.
#[inline]
pub(crate) fn share(parameter: &str, value: f64) -> Result<f64> {
    within(parameter, value, 0.0..=1.0)
}

/// Between 0 and 1, both excluded.
#[inline]
pub(crate) fn probability(parameter: &str, value: f64) -> Result<f64> {
    that(value > 0.0 && value < 1.0, parameter, value, "above 0 and below 1")
}

#[inline]
pub(crate) fn at_least(parameter: &str, value: u64, least: u64) -> Result<u64> {
    if value >= least {
        Ok(value)
    } else {
        Err(Error::invalid(parameter, value, format_args!("at least {least}")))
    }
}

/// A limit of the implementation, not a rule of the model.
#[inline]
pub(crate) fn limit(quantity: &str, value: u64, most: u64) -> Result<u64> {
    if value <= most { Ok(value) } else { Err(Error::past_limit(quantity, value, most)) }
}

pub(crate) fn not_empty<T>(parameter: &str, values: &[T]) -> Result<()> {
    at_least(&format!("the number of {parameter}"), values.len() as u64, 1).map(drop)
}

pub(crate) fn same_length(
    parameter: &str,
    length: usize,
    other: &str,
    wanted: usize,
) -> Result<()> {
    if length == wanted {
        return Ok(());
    }
    let rule = format!("that of {other}, {wanted}");
    Err(Error::invalid(format_args!("the number of {parameter}"), length, rule))
}

/// Probabilities that sum to 1, as far as people type them; returned with the sum made exact.
pub(crate) fn weights(parameter: &str, values: &[f64]) -> Result<Vec<f64>> {
    not_empty(parameter, values)?;
    for &weight in values {
        share(&format!("one of the {parameter}"), weight)?;
    }
    let sum: f64 = values.iter().sum();
    that((sum - 1.0).abs() <= 1e-6, &format!("the sum of the {parameter}"), sum, "1")?;
    // Weights that are right but for rounding stay as they are, so that text round trips.
    let sum =
        if (sum - 1.0).abs() <= (16 + values.len()) as f64 * f64::EPSILON { 1.0 } else { sum };
    Ok(values.iter().map(|weight| weight / sum).collect())
}
