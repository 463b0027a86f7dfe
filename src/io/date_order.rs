//! Which of a date's parts is the day, the month and the year.

use super::Fault;
use super::calendar::{self, Stamp, WrittenDate};
use super::options::DateOrder::{self, DayMonthYear, MonthDayYear, YearMonthDay};

const NO_SUCH_DATE: Fault = Fault::Bad("is not a date, in the order that the others have");
const TWO_DATES: Fault = Fault::Ambiguous(
    "is ambiguous, as the order of its day, month and year is not known; \
     say which using `with_date_order` dmy, mdy or ymd",
);
const SERIAL_DAY_OF_1970: i64 = 25_569;
/// The years 1990 to 2049, in a spreadsheet's days.
pub(super) const SERIAL_DAYS: std::ops::Range<f64> = 32_874.0..54_789.0;

/// Whether dates like 25/03/04 start with the year.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum YearFirst {
    Likely,
    /// Or it makes no difference, since the file has one date.
    Unlikely,
    /// The rows read ahead have one date, and later ones may have others.
    Unknown,
}

impl YearFirst {
    /// To take days for years spreads a table over decades, so the closer reading is the likelier.
    pub(super) fn of(dates: impl Iterator<Item = WrittenDate>, has_more_rows: bool) -> Self {
        let mut dates: Vec<_> = dates
            .filter(|date| b"/.".contains(&date.separator) && date.order.is_none())
            .filter(|date| date.days(YearMonthDay).is_some())
            .collect();
        dates.dedup();
        let span = |order| {
            let days = dates.iter().map(|date| date.days(order)).collect::<Option<Vec<_>>>()?;
            Some(days.iter().max()? - days.iter().min()?)
        };
        let year_last = [DayMonthYear, MonthDayYear].into_iter().filter_map(span).min();
        match span(YearMonthDay) {
            Some(0) if has_more_rows => Self::Unknown,
            Some(days) if year_last.is_none_or(|other| days < other) => Self::Likely,
            _ => Self::Unlikely,
        }
    }
}

/// The orders in which a column's dates may be written.
#[derive(Debug, Clone)]
pub(super) struct Orders {
    possible: Vec<DateOrder>,
    /// Day first was taken from the marks between the parts alone.
    pub(super) is_assumed: bool,
}

impl Orders {
    /// The orders that make a date of most of these.
    pub(super) fn of(
        mut dates: Vec<WrittenDate>,
        given: Option<DateOrder>,
        year_first: YearFirst,
    ) -> Self {
        if let Some(order) = given {
            return Self { possible: vec![order], is_assumed: false };
        }
        dates.retain(|date| date.order.is_none());
        dates.dedup();
        let mut possible = vec![DayMonthYear, MonthDayYear, YearMonthDay];
        dates.retain(|date| possible.iter().any(|&order| date.days(order).is_some()));
        let all = possible.clone();
        possible.retain(|&order| dates.iter().all(|date| date.days(order).is_some()));
        let all_have = |separators: &[u8]| {
            !dates.is_empty() && dates.iter().all(|date| separators.contains(&date.separator))
        };
        let mut is_assumed = false;
        let may_start_with_year = possible.contains(&YearMonthDay);
        let is_open = may_start_with_year && year_first == YearFirst::Likely;
        if possible.len() > 1 && all_have(b"/.") && !is_open {
            possible.retain(|&order| order != YearMonthDay);
            is_assumed = may_start_with_year && year_first == YearFirst::Unknown;
            if possible.len() > 1 && all_have(b".") {
                (possible, is_assumed) = (vec![DayMonthYear], true);
            }
        }
        Self { possible: if possible.is_empty() { all } else { possible }, is_assumed }
    }

    pub(super) fn days(&self, date: WrittenDate) -> Result<i64, Fault> {
        if let Some(order) = date.order {
            return date.days(order).ok_or(Fault::Bad("is a date that does not exist"));
        }
        let mut readings = self.possible.iter().filter_map(|&order| date.days(order));
        let first = readings.next().ok_or(NO_SUCH_DATE)?;
        if readings.all(|other| other == first) { Ok(first) } else { Err(TWO_DATES) }
    }

    /// Days since 1970 of a cell in a column of dates.
    pub(super) fn date(&self, text: &str) -> Result<i64, Fault> {
        if let (5, Ok(serial)) = (text.len(), text.parse::<u32>())
            && SERIAL_DAYS.contains(&f64::from(serial))
        {
            return Ok(i64::from(serial) - SERIAL_DAY_OF_1970);
        }
        match calendar::parse(text) {
            Some(Stamp { date: Some(date), clock: None | Some(0), offset: None | Some(0) }) => {
                self.days(date)
            }
            _ => Err(Fault::Bad("is not a date alone, such as 2025-03-04 or 250304")),
        }
    }
}
