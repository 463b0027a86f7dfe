//! Lengths of time in a cell.

use jiff::{Span, SpanRelativeTo};

use super::Fault;
use super::calendar::leading_digits;
use super::number::Marks;
use super::record::Cell;
use crate::units;

const NOT_A_DURATION: Fault =
    Fault::Bad("is not a length of time, such as 90, 1.5min, 250ms or 0:01:30");
const TWO_READINGS: Fault = Fault::Ambiguous(
    "is ambiguous, as it may be minutes and seconds or hours and minutes; \
     say which by naming the column as NAME=1min or NAME=1h",
);

/// Seconds. `unit` is what 1 stands for in a plain number, or before the colon of `3:20`.
pub(super) fn parse(cell: Cell<'_>, marks: Marks, unit: Option<f64>) -> Result<f64, Fault> {
    let seconds = match marks.number(cell) {
        Ok(number) => number * unit.unwrap_or(1.0),
        Err(fault @ Fault::Ambiguous(_)) => return Err(fault),
        Err(_) if cell.text.starts_with('-') => -1.0,
        Err(_) if cell.text.contains(':') => with_colons(cell.text.trim_start_matches('+'), unit)?,
        Err(fault) if Marks::Unknown.number(cell).is_ok() => return Err(fault),
        Err(_) => with_units(cell.text, marks)?,
    };
    match seconds {
        ..0.0 => Err(Fault::Bad("is negative, but a length of time must not be")),
        0.0 | 1e-100..=1e100 => Ok(seconds),
        _ => Err(Fault::Bad("is not a length of time from 1e-100 to 1e100 seconds")),
    }
}

/// `h:mm:ss` or two of those parts, also after days: `2 days`, Slurm's `2-` or .NET's `2.`.
fn with_colons(text: &str, unit: Option<f64>) -> Result<f64, Fault> {
    let (days, mark, clock) = match text.split_at(leading_digits(text)) {
        (_, rest) if rest.starts_with(':') => ("0", "", text),
        (days, rest) => {
            let (mark, clock) = rest.split_at(rest.find(|c: char| c.is_ascii_digit()).unwrap_or(0));
            (days, mark, clock)
        }
    };
    let is_known = ["", "-", ".", "d", "day", "days"].contains(&mark.trim_matches([' ', ',']));
    // Digits past the nanosecond are dropped.
    let clock = clock.trim_end_matches('.');
    let clock = clock.find(['.', ',']).and_then(|point| clock.get(..point + 10)).unwrap_or(clock);
    let (hours, factor) = match (clock.matches(':').count(), unit) {
        _ if !is_known => return Err(NOT_A_DURATION),
        (2, _) => ("", Ok(1.0)),
        _ if mark == "." => return Err(NOT_A_DURATION),
        (_, unit) if unit == Some(3600.0) || mark == "-" => ("0:", Ok(60.0)),
        (_, unit) if unit == Some(60.0) || clock.contains(['.', ',']) => ("0:", Ok(1.0)),
        _ => ("0:", Err(TWO_READINGS)),
    };
    let is_clock = |it: &Span| it.get_seconds() < 60 && (it.get_minutes() < 60 || hours == "0:");
    let clock = seconds([hours, clock].concat().parse().ok().filter(is_clock))?;
    Ok(f64::from(days.parse::<u32>().or(Err(NOT_A_DURATION))?) * 86_400.0 + factor? * clock)
}

/// `250ms`, `1,5 mins`, `1m30s`, or ISO 8601's `P1DT1M30S`.
fn with_units(text: &str, marks: Marks) -> Result<f64, Fault> {
    let number = text.trim_end_matches(char::is_alphabetic);
    let unit = text[number.len()..].to_lowercase();
    match marks.number(Cell::plain(number.trim_end())) {
        Err(fault @ Fault::Ambiguous(_)) => Err(fault),
        // Alone, `m` could as well be metres or millions.
        Ok(_) if unit == "m" => Err(NOT_A_DURATION),
        Ok(count) => units::time("", &format!("{count:e}{unit}"))
            .or_else(|_| Ok(count * seconds(format!("1{unit}").parse().ok())?)),
        Err(_) => seconds(text.parse().ok()),
    }
}

/// Months and years have no fixed length, and are refused.
fn seconds(span: Option<Span>) -> Result<f64, Fault> {
    let duration = span.and_then(|it| it.to_duration(SpanRelativeTo::days_are_24_hours()).ok());
    duration.map(|duration| duration.as_secs_f64()).ok_or(NOT_A_DURATION)
}
