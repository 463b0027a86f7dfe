//! From a cell to a point in time, exact to the nanosecond.

use super::Fault;
use super::calendar::{self, DAY, SECOND, Stamp, WrittenDate};
use super::date_order::{Orders, SERIAL_DAYS};
use super::number::Marks;
use super::options::DateOrder::YearMonthDay;
use super::record::Cell;

const NOT_A_TIME: Fault = Fault::Bad(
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
pub(super) enum Kind {
    /// A date and time with an offset, or a number since 1970.
    Universal,
    Local,
    TimeOfDay,
    Elapsed,
}

impl Kind {
    pub(super) fn description(self) -> &'static str {
        match self {
            Self::Universal => "a time with a known offset from UTC",
            Self::Local => "a date without an offset from UTC",
            Self::TimeOfDay => "a time of day without a date",
            Self::Elapsed => "a plain number",
        }
    }
}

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

/// How the cells of one column are read.
#[derive(Debug, Clone)]
pub(super) struct Reading {
    pub(super) orders: Orders,
    marks: Marks,
    numbers: Numbers,
    has_known_unit: bool,
    /// The cells are like `2025-03-04 08:00-08:30`, which is not an offset from UTC.
    has_ranges: bool,
}

/// What a plain number in the column is.
#[derive(Debug, Clone, PartialEq)]
enum Numbers {
    /// A count of this many seconds, and of what kind.
    Count(f64, Kind),
    /// Like 20250304083000.
    Compact,
    Unsettled(Fault),
}

impl Reading {
    /// `named_unit` is the one that the column's name suggests.
    pub(super) fn of(
        cells: &[Cell<'_>],
        marks: Marks,
        orders_of: impl FnOnce(Vec<WrittenDate>) -> Orders,
        given_unit: Option<f64>,
        named_unit: Option<f64>,
    ) -> Self {
        let mut values: Vec<f64> = cells.iter().filter_map(|&it| marks.number(it).ok()).collect();
        values.sort_by(f64::total_cmp);
        let middle = values.get(values.len() / 2).copied().unwrap_or(0.0);
        let least = values.first().copied().unwrap_or(0.0);
        let is_epoch = |unit: &f64| EPOCH_SECONDS.contains(&(middle * unit));
        let is_compact = |cell: &&Cell<'_>| {
            let date = calendar::parse(cell.text).and_then(|stamp| stamp.date?.days(YearMonthDay));
            matches!(cell.text.len(), 8 | 12 | 14)
                && cell.text.bytes().all(|byte| byte.is_ascii_digit())
                && date.is_some_and(|days| EPOCH_SECONDS.contains(&(days as f64 * 86_400.0)))
        };
        let counting = |unit| {
            Numbers::Count(unit, if is_epoch(&unit) { Kind::Universal } else { Kind::Elapsed })
        };
        let epoch_unit = [1.0, 1e-3, 1e-6, 1e-9].into_iter().find(is_epoch);
        let numbers = match given_unit.or(epoch_unit) {
            Some(unit) => counting(unit),
            None if 10 * cells.iter().filter(is_compact).count() > 9 * values.len() => {
                Numbers::Compact
            }
            None => match named_unit {
                Some(unit) => counting(unit),
                None if SERIAL_DAYS.contains(&least) && SERIAL_DAYS.contains(&middle) => {
                    Numbers::Unsettled(MAYBE_DAYS)
                }
                None if middle >= 1e8 => Numbers::Unsettled(UNKNOWN_UNIT),
                None => counting(1.0),
            },
        };
        let has_known_unit = given_unit.or(epoch_unit).or(named_unit).is_some();
        let written = || cells.iter().copied().filter(|&cell| marks.number(cell).is_err());
        let ranges = written().filter(|cell| range_start(cell.text).is_some()).count();
        let has_ranges = 10 * ranges > 9 * written().count();
        let is_stray = 2 * values.len() < written().count();
        let numbers = if is_stray { Numbers::Unsettled(NOT_A_TIME) } else { numbers };
        Self {
            orders: orders_of(written().filter_map(date_in).collect()),
            marks,
            numbers,
            has_known_unit,
            has_ranges,
        }
    }

    /// Whether plain numbers are taken as this unit, and not as times since 1970.
    pub(super) fn counts_elapsed(&self, unit: f64) -> bool {
        self.numbers == Numbers::Count(unit, Kind::Elapsed)
    }

    /// `day` is that of the row's date column.
    pub(super) fn instant(&self, cell: Cell<'_>, day: Option<i64>) -> Result<Instant, Fault> {
        let is_written = self.numbers == Numbers::Compact || cell.text.contains(':');
        if !is_written {
            match (self.marks.plain(cell), &self.numbers) {
                (Ok(number), &Numbers::Count(unit, kind)) => {
                    let form =
                        if self.has_known_unit { TimeForm::Count } else { TimeForm::BareNumber };
                    return counted(&number, unit, (kind, form), day);
                }
                (Ok(_), Numbers::Unsettled(fault)) => return Err(fault.clone()),
                (Err(fault @ Fault::Ambiguous(_)), _) => return Err(fault),
                _ => {}
            }
        }
        let stamp = stamp(cell.text, self.has_ranges).ok_or(NOT_A_TIME)?;
        let day = stamp.date.map(|date| self.orders.days(date)).transpose()?.or(day);
        let kind = match (day, stamp.offset) {
            (None, None) => Kind::TimeOfDay,
            (None, Some(_)) => return Err(Fault::Bad("has an offset from UTC, but no date")),
            (Some(_), None) => Kind::Local,
            (Some(_), Some(_)) => Kind::Universal,
        };
        let form = match (stamp.date, stamp.offset) {
            (_, Some(_)) => TimeForm::Offset,
            (Some(_), None) => TimeForm::Local,
            (None, None) => TimeForm::TimeOfDay,
        };
        let midnight =
            i128::from(day.unwrap_or(0)) * i128::from(DAY) - i128::from(stamp.offset.unwrap_or(0));
        Ok(Instant {
            kind,
            form,
            nanoseconds: midnight + i128::from(stamp.clock.unwrap_or(0)),
            midnight,
            day,
        })
    }
}

pub(super) fn date_in(cell: Cell<'_>) -> Option<WrittenDate> {
    stamp(cell.text, true)?.date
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
fn range_start(text: &str) -> Option<Stamp> {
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
    (kind, form): (Kind, TimeForm),
    day: Option<i64>,
) -> Result<Instant, Fault> {
    let value: f64 = number.parse().map_err(|_| NOT_A_TIME)?;
    if (value * unit).abs() > 1e12 {
        return Err(Fault::Bad("is too far from 0 to be a time"));
    }
    if kind == Kind::Universal && !(1e8..1e10).contains(&(value * unit)) {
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
    let start_of_day = nanoseconds - nanoseconds.rem_euclid(DAY.into());
    Ok(match day {
        Some(day) if kind == Kind::Elapsed => {
            let midnight = i128::from(day) * i128::from(DAY);
            Instant {
                kind: Kind::Local,
                form,
                nanoseconds: midnight + nanoseconds,
                midnight,
                day: Some(day),
            }
        }
        _ if (value * unit).abs() < 1e8 => {
            Instant { kind, form, nanoseconds, midnight: 0, day: None }
        }
        _ => {
            let day = (kind != Kind::Elapsed).then_some((start_of_day / i128::from(DAY)) as i64);
            Instant { kind, form, nanoseconds, midnight: start_of_day, day }
        }
    })
}
