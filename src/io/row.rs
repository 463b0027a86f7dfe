//! One row, and the values in its cells.

use std::borrow::Cow;
use std::cell::Cell as Shared;
use std::fmt::Display;

use super::calendar::{DAY, SECOND};
use super::header::is_value;
use super::instant::{Instant, Kind, TimeForm};
use super::record::{Cell, Record};
use super::{Column, DurationColumn, Fault, InstantColumn, duration, file_error, time_cell};
use crate::error::{Error, Result};
use crate::units::quoted;

/// A row of a [`Table`](super::Table). Each error names the file, the line and the column.
#[derive(Debug, Clone, Copy)]
pub struct Row<'a> {
    pub(super) record: &'a Record,
    pub(super) visit: &'a Visit,
}

/// What the rows of one table share.
#[derive(Debug, Default)]
pub(super) struct Visit {
    pub(super) path: String,
    /// The row that may be a second line of the header, where such a row can be skipped.
    first_line: Option<u64>,
    /// The first instant, whose midnight is the origin of them all.
    pub(super) first_instant: Shared<Option<Instant>>,
    /// The last time of day in the first column that had one.
    last_clock: Shared<Option<(usize, i128)>>,
    /// The first line on which times of day fall back by more than half a day.
    pub(super) midnight_line: Shared<Option<u64>>,
    /// The last error must not be skipped.
    pub(super) is_ambiguous: Shared<bool>,
}

impl Visit {
    pub(super) fn new(path: &str, first_line: Option<u64>) -> Self {
        Self { path: path.to_owned(), first_line, ..Self::default() }
    }
}

impl<'a> Row<'a> {
    /// The line in the file, or the row in the sheet, counted from 1.
    pub fn line(&self) -> u64 {
        self.record.line
    }

    /// The cell as written, without quotes and outer spaces. It is empty if the row has none.
    pub fn text(&self, column: impl AsRef<Column>) -> &'a str {
        self.record.text(column.as_ref().index)
    }

    /// The text of an instant, after that of its date column if it has one.
    pub fn instant_text(&self, column: &InstantColumn) -> Cow<'a, str> {
        match &column.dates {
            Some((dates, _)) => {
                let date = self.text(dates).trim_end_matches(" 00:00:00");
                Cow::Owned(format!("{date} {}", self.text(column)))
            }
            None => Cow::Borrowed(self.text(column)),
        }
    }

    /// A finite number, with either decimal mark and any grouping of thousands.
    pub fn number(&self, column: &Column) -> Result<f64> {
        let number = column.marks.number(self.record.cell(column.index));
        number.map_err(|fault| self.faulty(column, fault))
    }

    /// The cell with each number in it written with a point and without grouping, for a parser of
    /// rates, shares or laws. Under a decimal comma `1.200/h` is `1200/h`, and `2,5min` is `2.5min`.
    #[doc(hidden)]
    pub fn text_with_plain_numbers(&self, column: &Column) -> Result<String> {
        let text = column.marks.plain_within(self.record.cell(column.index));
        text.map_err(|fault| self.faulty(column, fault))
    }

    /// A length of time in seconds, never negative: `90`, `250ms`, `0:01:30` or `PT1M30S`.
    pub fn duration(&self, column: &DurationColumn) -> Result<f64> {
        let DurationColumn { column, unit, has_shifted_times } = column;
        let cell = self.record.cell(column.index);
        let typed = time_cell::as_typed(cell).filter(|_| *has_shifted_times);
        let seconds = duration::parse(typed.map_or(cell, Cell::plain), column.marks, *unit);
        seconds.map_err(|fault| self.faulty(column, fault))
    }

    /// A point in time, in seconds from an origin that all of the table's columns share.
    ///
    /// The origin is the midnight before the first instant that is read, so an earlier one may be
    /// negative. Times of day without a date, and small plain numbers, keep their own zero. The
    /// origin is taken off in whole nanoseconds, before any rounding.
    pub fn instant(&self, column: &InstantColumn) -> Result<f64> {
        let (seconds, instant) = self.placed(column)?;
        if instant.kind == Kind::TimeOfDay {
            self.watch_for_midnight(column.column.index, instant.nanoseconds);
        }
        Ok(seconds)
    }

    /// The same, and how it is written, for a caller that judges the order of the rows itself.
    /// The summary then does not warn of times of day that fall back at midnight.
    #[doc(hidden)]
    pub fn instant_with_form(&self, column: &InstantColumn) -> Result<(f64, TimeForm)> {
        self.placed(column).map(|(seconds, instant)| (seconds, instant.form))
    }

    /// The date on which the instants' origin falls, in days since 1970, if they have dates.
    pub(super) fn origin_day(&self) -> Option<i64> {
        self.visit.first_instant.get()?.day
    }

    /// The instant, after its seconds from the table's origin.
    fn placed(&self, column: &InstantColumn) -> Result<(f64, Instant)> {
        let InstantColumn { column, reading, dates } = column;
        let day = dates.as_ref().map(|(dates, orders)| {
            orders.date(self.text(dates)).map_err(|fault| self.faulty(dates, fault))
        });
        let instant = reading.instant(self.record.cell(column.index), day.transpose()?);
        let instant = instant.map_err(|fault| self.faulty(column, fault))?;
        let first = self.visit.first_instant.get().unwrap_or(instant);
        self.visit.first_instant.set(Some(first));
        if instant.kind != first.kind {
            self.visit.is_ambiguous.set(true);
            let (this, that) = (instant.kind.description(), first.kind.description());
            let text = quoted(self.text(column));
            let problem = format!(
                "{text} is {this}, but the first time read is {that}; write them all alike"
            );
            return Err(self.cell_error(column, problem));
        }
        let nanoseconds = instant.nanoseconds - first.midnight;
        let nanoseconds =
            i64::try_from(nanoseconds).map_or_else(|_| nanoseconds as f64, |it| it as f64);
        Ok((nanoseconds / SECOND as f64, instant))
    }

    /// An error of the caller's own about this row. Like any other, it is skipped on request.
    pub fn error(&self, problem: impl Display) -> Error {
        file_error(&self.visit.path, Some(self.line()), problem)
    }

    /// An error of the caller's own about one cell of this row.
    pub fn cell_error(&self, column: impl AsRef<Column>, problem: impl Display) -> Error {
        Error::File {
            path: self.visit.path.clone(),
            line: Some(self.line()),
            column: Some(column.as_ref().name().to_owned()),
            problem: problem.to_string(),
        }
    }

    fn watch_for_midnight(&self, index: usize, clock: i128) {
        let (watched, last) = self.visit.last_clock.get().unwrap_or((index, clock));
        if watched == index {
            self.visit.last_clock.set(Some((index, clock)));
            if last - clock > i128::from(DAY / 2) && self.visit.midnight_line.get().is_none() {
                self.visit.midnight_line.set(Some(self.line()));
            }
        }
    }

    #[cold]
    fn faulty(&self, column: &Column, fault: Fault) -> Error {
        self.visit.is_ambiguous.set(matches!(fault, Fault::Ambiguous(_)));
        let (Fault::Bad(why) | Fault::Ambiguous(why)) = fault;
        let problem = match self.text(column) {
            "" => "the cell is empty".to_owned(),
            text => format!("{} {why}", quoted(text)),
        };
        if Some(self.line()) == self.visit.first_line && !self.record.filled().any(is_value) {
            let hint =
                "if this row holds units or more names, delete it or pass `with_bad_rows_skipped`";
            return self.cell_error(column, format_args!("{problem}; {hint}"));
        }
        self.cell_error(column, problem)
    }
}
