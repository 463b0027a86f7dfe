//! Lengths of time in a cell.

use super::Fault;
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
        Err(_) if cell.text.contains(':') => with_colons(cell.text, unit)?,
        Err(fault) if Marks::Unknown.number(cell).is_ok() => return Err(fault),
        Err(_) => with_units(cell.text, marks)?,
    };
    match seconds {
        ..0.0 => Err(Fault::Bad("is negative, but a length of time must not be")),
        0.0 | 1e-100..=1e100 => Ok(seconds),
        _ => Err(Fault::Bad("is not a length of time from 1e-100 to 1e100 seconds")),
    }
}

/// `h:mm:ss`, also after `2 days`, or two of those parts.
fn with_colons(text: &str, unit: Option<f64>) -> Result<f64, Fault> {
    let whole = |text: &str| text.parse::<u32>().map(f64::from).map_err(|_| NOT_A_DURATION);
    let sixtieths = |text: &str| {
        let is_plain = text.bytes().all(|byte| byte.is_ascii_digit() || b".,".contains(&byte));
        let value = text.replace(',', ".").parse::<f64>().ok();
        value.filter(|&value| is_plain && value < 60.0).ok_or(NOT_A_DURATION)
    };
    let (days, clock) = match text.split_once(" day") {
        Some((days, clock)) => (whole(days)?, clock.trim_start_matches(['s', ',', ' '])),
        None => (0.0, text),
    };
    let mut parts = clock.splitn(3, ':');
    let (first, second) = (whole(parts.next().unwrap_or(""))?, parts.next().unwrap_or(""));
    let seconds = match (parts.next(), unit) {
        (Some(third), _) => {
            (first * 60.0 + whole(second).and(sixtieths(second))?) * 60.0 + sixtieths(third)?
        }
        (None, Some(3600.0)) => (first * 60.0 + sixtieths(second)?) * 60.0,
        (None, Some(60.0)) => first * 60.0 + sixtieths(second)?,
        (None, _) if second.contains(['.', ',']) => first * 60.0 + sixtieths(second)?,
        (None, _) => return sixtieths(second).and(Err(TWO_READINGS)),
    };
    Ok(days * 86_400.0 + seconds)
}

/// `250ms`, `1,5 min`, `1m30s`, or ISO 8601's `PT1M30S`.
fn with_units(text: &str, marks: Marks) -> Result<f64, Fault> {
    let number = text.trim_end_matches(char::is_alphabetic);
    match marks.number(Cell::plain(number.trim_end())) {
        Err(fault @ Fault::Ambiguous(_)) => return Err(fault),
        Ok(count) => {
            // Alone, `m` could as well be metres or millions.
            let unit = &text[number.len()..];
            return units::time("", &format!("{count:e}{unit}")).map_err(|_| NOT_A_DURATION);
        }
        Err(_) => {}
    }
    let duration = text.parse::<jiff::SignedDuration>().map_err(|_| NOT_A_DURATION)?;
    Ok(duration.as_secs_f64())
}
