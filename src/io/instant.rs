//! From a cell to a point in time, exact to the nanosecond.

use std::collections::HashSet;

use TimeForm::{BareNumber, Count};

use super::calendar::{self, DAY, SECOND, Stamp, WrittenDate, leading_digits};
use super::date_order::SERIAL_DAYS;
use super::record::Cell;
use super::{Fault, InstantColumn};

pub(super) const NOT_A_TIME: Fault = Fault::Bad(
    "is not a time, such as 2025-03-04T08:30:00Z, 2025-03-04 08:30, 08:30 or a number of seconds",
);
const MAYBE_DAYS: Fault = Fault::Ambiguous(
    "is ambiguous, as it may count seconds or be a spreadsheet's serial date; \
     say which using `with_time_unit` 1s or `with_time_unit` 1d",
);
const UNKNOWN_UNIT: Fault = Fault::Ambiguous(
    "is ambiguous, as it is no time since 1970 in any usual unit; \
     give the unit using `with_time_unit`, such as 1ms or 1ns",
);

/// The years 1990 to 2099, in seconds since 1970.
const EPOCH_SECONDS: std::ops::Range<f64> = 631_152_000.0..4_102_444_800.0;

/// What a time is counted from. Times of different kinds cannot be compared.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Kind(pub(super) &'static str);

/// A date and time with an offset, or a number since 1970.
const UNIVERSAL: Kind = Kind("a time with a known offset from UTC");
const LOCAL: Kind = Kind("a date without an offset from UTC");
pub(super) const TIME_OF_DAY: Kind = Kind("a time of day without a date");
pub(super) const ELAPSED: Kind = Kind("a plain number");

/// How a cell gives its point in time, from [`Row::instant_with_form`](super::Row::instant_with_form).
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[doc(hidden)]
pub enum TimeForm {
    /// A number that is taken as seconds, since nothing gives its unit.
    BareNumber,
    /// A number whose unit is given, or shown by its size or its column's name.
    Count,
    /// A time of day alone. Any date is that of the date column.
    TimeOfDay,
    /// A date and time without an offset from UTC.
    Local,
    /// A time with an offset from UTC.
    Offset,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Instant {
    pub(super) kind: Kind,
    pub(super) form: TimeForm,
    pub(super) nanoseconds: i128,
    /// The start of its own day where it has a date, or else 0.
    pub(super) midnight: i128,
    /// That day on its own clock, counted from 1970.
    pub(super) day: Option<i64>,
}

/// What a plain number in the column is.
#[derive(Debug, Clone, PartialEq)]
pub(super) enum Numbers {
    /// Seconds from any origin, since nothing gives the unit.
    Bare,
    /// A count of this many seconds, and of what kind.
    Count(f64, Kind),
    /// A date and time like 20250304083000, once this century stands before it.
    Compact(&'static str),
    /// A time of day like 083000 with this many digits, less any leading zeros.
    Clock(usize),
    Unsettled(Fault),
}

/// A reading, and how to name it if it must be reported.
type Guess = (Numbers, Option<&'static str>);

impl Numbers {
    /// What these values and their cells are. A unit that is given always holds, and so does one
    /// in the column's name, unless it makes the times centuries long.
    pub(super) fn of(cells: &mut [(f64, &str)], given: Option<f64>, named: Option<f64>) -> Guess {
        cells.sort_by(|a, b| a.0.total_cmp(&b.0));
        let value = |at: usize| cells.get(at).map_or(0.0, |cell| cell.0);
        let (least, middle) = (value(0), value(cells.len() / 2));
        let is_epoch = |unit: &f64| EPOCH_SECONDS.contains(&(middle * unit));
        let counting = |unit| Self::Count(unit, if is_epoch(&unit) { UNIVERSAL } else { ELAPSED });
        let is_compact = |century: &&str| {
            10 * cells.iter().filter(|it| is_compact_date(century, it.1)).count() > 9 * cells.len()
        };
        let is_clock = |&width: &usize| cells.iter().all(|it| compact_clock(it.1, width).is_some());
        let width = [4, 6].into_iter().find(is_clock);
        // Seconds are not padded with zeros, and many of them would not all end in 00 to 59.
        let is_full = |text: &str| text.starts_with('0') && Some(leading_digits(text)) == width;
        let is_padded = cells.iter().any(|cell| is_full(cell.1));
        let endings = HashSet::<u64>::from_iter(cells.iter().map(|cell| cell.0 as u64 % 100));
        let is_likely = is_padded || endings.len() >= 30 && middle - least >= 500.0;
        let named = named.filter(|&unit| middle * unit < 1e10 && !(is_padded && unit > 1.0));
        if let Some(unit) = given.or(named) {
            (counting(unit), None)
        } else if let Some(width) = width.filter(|_| is_likely) {
            (Self::Clock(width), Some("times of day, hhmmss or hhmm"))
        } else if let Some(century) = ["", "20"].into_iter().find(is_compact) {
            (Self::Compact(century), is_epoch(&1.0).then_some("dates and times like yyyymmddhh"))
        } else if let Some(unit) = [1.0, 1e-3, 1e-6, 1e-9].into_iter().find(is_epoch) {
            (counting(unit), None)
        } else if SERIAL_DAYS.contains(&least) && SERIAL_DAYS.contains(&middle) {
            (Self::Unsettled(MAYBE_DAYS), None)
        } else if middle >= 1e8 {
            (Self::Unsettled(UNKNOWN_UNIT), None)
        } else {
            let doubt = "seconds, though it may hold times of day, which are NAME=hhmmss";
            (Self::Bare, (width.is_some() && least >= 1e4).then_some(doubt))
        }
    }
}

impl InstantColumn {
    /// `day` is that of the row's date column.
    pub(super) fn instant(&self, cell: Cell<'_>, day: Option<i64>) -> Result<Instant, Fault> {
        let marks = self.column.marks;
        let number = if cell.text.contains(':') { Err(NOT_A_TIME) } else { marks.plain(cell) };
        let stamp = match (number, &self.numbers) {
            (Ok(it), Numbers::Bare) => return counted(&it, 1.0, ELAPSED, BareNumber, day),
            (Ok(it), &Numbers::Count(unit, kind)) => return counted(&it, unit, kind, Count, day),
            (Ok(it), Numbers::Compact(century)) => calendar::parse(&[century, &*it].concat()),
            (Ok(it), &Numbers::Clock(width)) => compact_clock(&it, width),
            (Ok(_), &Numbers::Unsettled(fault)) => return Err(fault),
            (Err(fault @ Fault::Ambiguous(_)), _) => return Err(fault),
            (Err(_), _) => stamp(cell.text, self.has_ranges),
        };
        let stamp = stamp.ok_or(NOT_A_TIME)?;
        let day = stamp.date.map(|date| self.orders.days(date)).transpose()?.or(day);
        let (kind, form) = match (day, stamp.date, stamp.offset) {
            (None, _, None) => (TIME_OF_DAY, TimeForm::TimeOfDay),
            (None, _, Some(_)) => return Err(Fault::Bad("has an offset from UTC, but no date")),
            (_, _, Some(_)) => (UNIVERSAL, TimeForm::Offset),
            (_, Some(_), None) => (LOCAL, TimeForm::Local),
            (_, None, None) => (LOCAL, TimeForm::TimeOfDay),
        };
        let midnight = midnight_of(day) - i128::from(stamp.offset.unwrap_or(0));
        let nanoseconds = midnight + i128::from(stamp.clock.unwrap_or(0));
        Ok(Instant { kind, form, nanoseconds, midnight, day })
    }
}

fn midnight_of(day: Option<i64>) -> i128 {
    i128::from(day.unwrap_or(0)) * i128::from(DAY)
}

/// Without its century, a date is only known by its length, and from 2020 on.
fn is_compact_date(century: &str, text: &str) -> bool {
    let is_likely = century.is_empty() || text.len() >= 10 && text.starts_with('2');
    let days = || calendar::parse(&[century, text].concat())?.date?.days[0];
    let is_recent = |days: i64| EPOCH_SECONDS.contains(&(days as f64 * 86_400.0));
    is_likely && leading_digits(text) == text.len().max(8) && days().is_some_and(is_recent)
}

pub(super) fn date_in(cell: Cell<'_>) -> Option<WrittenDate> {
    stamp(cell.text, true)?.date
}

fn compact_clock(number: &str, width: usize) -> Option<Stamp> {
    let padded = "0".repeat(width.checked_sub(leading_digits(number))?) + number;
    let (clock, rest) = calendar::clock(&padded)?;
    // The clock's parser takes second 60 for a leap second.
    let is_valid = rest.is_empty() && clock <= DAY && padded.get(4..6) != Some("60");
    is_valid.then_some(Stamp { date: None, clock: Some(clock), offset: None })
}

fn stamp(text: &str, may_be_range: bool) -> Option<Stamp> {
    let whole = calendar::parse(text);
    // Without a date there is no offset, so 08:00-08:30 can only be a range.
    if may_be_range || whole.is_none_or(|whole| whole.date.is_none() && whole.offset.is_some()) {
        range_start(text).filter(|start| may_be_range || start.date.is_none()).or(whole)
    } else {
        whole
    }
}

/// The start of an interval that is written like `08:00-08:30`, with or without a date.
pub(super) fn range_start(text: &str) -> Option<Stamp> {
    let (start, end) = text.rsplit_once(['-', '–'])?;
    let end = calendar::parse(end.trim()).filter(|end| end.date.is_none())?.clock?;
    let start = calendar::parse(start.trim()).filter(|start| start.offset.is_none())?;
    let length = (end - start.clock?).rem_euclid(DAY);
    let is_round = start.clock? % (60 * SECOND) == 0 && !text.contains('T');
    (start.date.is_none() || is_round && (1..=7200 * SECOND).contains(&length)).then_some(start)
}

/// The whole part is multiplied as an integer, since a float holds only 16 of an epoch's 19 digits.
fn counted(
    number: &str,
    unit: f64,
    kind: Kind,
    form: TimeForm,
    day: Option<i64>,
) -> Result<Instant, Fault> {
    let value: f64 = number.parse().map_err(|_| NOT_A_TIME)?;
    if (value * unit).abs() > 1e12 {
        return Err(Fault::Bad("is too far from 0 to be a time"));
    }
    if kind == UNIVERSAL && !(1e8..1e10).contains(&(value * unit)) {
        return Err(Fault::Bad("is not a time since 1970 in the unit that the others have"));
    }
    let step = unit * 1e9;
    let is_exact = (step - step.round()).abs() <= 1e-15 * step && !number.contains(['e', 'E', '-']);
    let (whole, fraction) = number.split_at(number.find('.').unwrap_or(number.len()));
    let mut nanoseconds = match whole.parse::<i128>() {
        Ok(whole) if is_exact => {
            let fraction = fraction.parse::<f64>().unwrap_or(0.0);
            whole * step.round() as i128 + (fraction * step).round() as i128
        }
        _ => (value * step).round() as i128,
    };
    if unit == 86_400.0 {
        // A serial date holds 08:00 as a hair less than a third.
        nanoseconds = (nanoseconds + 500_000).div_euclid(1_000_000) * 1_000_000;
    }
    // A count that is not since 1970 runs from the row's date, if it has one.
    let date = day.filter(|_| kind == ELAPSED);
    let own_day = ((value * unit).abs() >= 1e8).then(|| nanoseconds.div_euclid(DAY.into()) as i64);
    let (midnight, kind) = (midnight_of(date.or(own_day)), date.map_or(kind, |_| LOCAL));
    let day = date.or(own_day).filter(|_| kind != ELAPSED);
    Ok(Instant { kind, form, nanoseconds: nanoseconds + midnight_of(date), midnight, day })
}
