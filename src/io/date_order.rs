//! Which of a date's parts is the day, the month and the year.

use super::Fault;
use super::calendar::{self, Stamp, WrittenDate};
use super::options::DateOrder::{self, DayMonthYear, MonthDayYear, YearMonthDay};

const NO_SUCH_DATE: Fault = Fault::Bad("is no date that exists, in the order that the others have");
const TWO_DATES: Fault = Fault::Ambiguous(
    "is ambiguous, as the order of its day, month and year is not known; \
     say which using `with_date_order` dmy, mdy or ymd",
);
const SERIAL_DAY_OF_1970: i64 = 25_569;
/// The years 1990 to 2049, in a spreadsheet's days.
pub(super) const SERIAL_DAYS: std::ops::Range<f64> = 32_874.0..54_789.0;

/// Whether dates like 25/03/04 start with the year: to take days for years spreads a table over
/// decades, so the closer reading is the likelier. `None` if they are all one date.
pub(super) fn is_year_first(dates: impl Iterator<Item = WrittenDate>) -> Option<bool> {
    let dates = dates.filter(|date| matches!(date.separator, Some('/' | '.')));
    let dates = Vec::from_iter(dates.filter(|date| date.days[YearMonthDay as usize].is_some()));
    let span = |order: DateOrder| {
        let days: Vec<_> = dates.iter().map(|it| it.days[order as usize]).collect::<Option<_>>()?;
        Some(days.iter().max()? - days.iter().min()?)
    };
    let year_last = [DayMonthYear, MonthDayYear].into_iter().filter_map(span).min();
    match span(YearMonthDay) {
        Some(0) if year_last.is_some() => None,
        days => Some(days.is_some_and(|days| year_last.is_none_or(|other| days < other))),
    }
}

/// The orders in which a column's dates may be written.
#[derive(Debug, Clone)]
pub(super) struct Orders(pub(super) Vec<DateOrder>);

impl Orders {
    /// The orders that make a date of all of these, and whether day first was taken from the marks
    /// between the parts alone. `is_year_first` is `None` where the rows yet unseen may show it.
    pub(super) fn of(mut dates: Vec<WrittenDate>, is_year_first: Option<bool>) -> (Self, bool) {
        dates.retain(|date| date.separator.is_some() && date.days != [None; 3]);
        let all = vec![DayMonthYear, MonthDayYear, YearMonthDay];
        let (mut possible, mut is_assumed) = (all.clone(), false);
        possible.retain(|&order| dates.iter().all(|date| date.days[order as usize].is_some()));
        let marks = String::from_iter(dates.iter().filter_map(|date| date.separator));
        let all_have = |some: &str| !marks.is_empty() && marks.chars().all(|it| some.contains(it));
        let may_start_with_year = possible.contains(&YearMonthDay);
        let is_open = may_start_with_year && is_year_first == Some(true);
        if possible.len() > 1 && all_have("/.") && !is_open {
            possible.retain(|&order| order != YearMonthDay);
            is_assumed = may_start_with_year && is_year_first.is_none();
            if possible.len() > 1 && all_have(".") {
                (possible, is_assumed) = (vec![DayMonthYear], true);
            }
        }
        (Self(if possible.is_empty() { all } else { possible }), is_assumed)
    }

    pub(super) fn days(&self, date: WrittenDate) -> Result<i64, Fault> {
        let mut readings = self.0.iter().filter_map(|&order| date.days[order as usize]);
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
