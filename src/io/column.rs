//! A table's columns, each with the way of reading it that its first rows show.

use super::date_order::{Orders, YearFirst};
use super::delimited::NO_SEPARATOR;
use super::header::folded;
use super::instant::{Reading, date_in};
use super::number::Marks;
use super::record::Cell;
use super::unit_name::{NamedUnit, unit_in_name};
use super::{Assumption, DecimalMark, Table, file_error, listed, time_cell};
use crate::error::Result;
use crate::require;
use crate::units::{self, quoted};

/// A column of text or of numbers, from [`Table::column`].
#[derive(Debug, Clone)]
pub struct Column {
    pub(super) index: usize,
    name: String,
    pub(super) marks: Marks,
}

impl Column {
    /// The name as the file has it.
    pub fn name(&self) -> &str {
        &self.name
    }
}

/// A column of lengths of time, from [`Table::duration_column`].
#[derive(Debug, Clone)]
pub struct DurationColumn {
    pub(super) column: Column,
    pub(super) unit: Option<f64>,
    /// Its time cells were typed as minutes and seconds, and stored as hours and minutes.
    pub(super) has_shifted_times: bool,
}

/// A column of points in time, from [`Table::instant_column`].
#[derive(Debug, Clone)]
pub struct InstantColumn {
    pub(super) column: Column,
    pub(super) reading: Reading,
    pub(super) dates: Option<(Column, Orders)>,
}

impl AsRef<Column> for Column {
    fn as_ref(&self) -> &Column {
        self
    }
}

impl AsRef<Column> for DurationColumn {
    fn as_ref(&self) -> &Column {
        &self.column
    }
}

impl AsRef<Column> for InstantColumn {
    fn as_ref(&self) -> &Column {
        &self.column
    }
}

impl Table<'_> {
    /// The columns that have a name, in the file's order.
    pub fn columns(&self) -> Vec<Column> {
        let named = (0..self.names.len()).filter(|&index| !self.names[index].is_empty());
        named.map(|index| self.column_at(index)).collect()
    }

    /// The column of this name, whatever its case, spaces and punctuation, or at this position
    /// from 1. If there is none, the error lists those that exist.
    pub fn column(&self, name: &str) -> Result<Column> {
        Ok(self.column_at(self.index_of(name)?))
    }

    /// A column of lengths of time: `NAME`, or `NAME=TIME` where 1 in it stands for that time.
    ///
    /// Without `=TIME` a plain number is seconds, unless the name ends in another unit, as
    /// `latency_ms` does. The summary warns of that, and of any other word that may be a unit.
    pub fn duration_column(&self, name: &str) -> Result<DurationColumn> {
        let (column, given) = self.column_with_unit(name)?;
        let (column, assumption) = self.durations(column, given);
        self.warn_of_unit(assumption);
        Ok(column)
    }

    pub(super) fn durations(
        &self,
        column: Column,
        given: Option<f64>,
    ) -> (DurationColumn, Option<Assumption>) {
        let named = unit_in_name(&column.name).filter(|_| given.is_none());
        let unit = given.or(named.as_ref().and_then(NamedUnit::seconds));
        let is_bare = |cell: Cell<'_>| {
            !cell.text.ends_with(char::is_alphabetic) && cell.text.matches(':').count() < 2
        };
        let named = named.filter(|_| self.first_cells(column.index).any(is_bare));
        let assumption = named.map(|named| named.assumption(&column.name));
        let (has_shifted_times, of_times) =
            time_cell::judge(&column.name, self.first_cells(column.index), unit, given);
        (DurationColumn { column, unit, has_shifted_times }, of_times.or(assumption))
    }

    /// A column of points in time: `NAME`, or `NAME=TIME` where it holds counts of that time.
    pub fn instant_column(&self, name: &str) -> Result<InstantColumn> {
        let (column, given) = self.column_with_unit(name)?;
        let given = given.or(self.options.time_unit);
        let given =
            given.map(|unit| require::within("the time unit", unit, 1e-15..=1e9)).transpose()?;
        let named = unit_in_name(&column.name).filter(|_| given.is_none());
        // All columns together, since an arrival and its deadline may each keep to one date.
        let all_dates = self.wanted_cells().chain(self.first_cells(column.index));
        let year_first = YearFirst::of(all_dates.filter_map(date_in), self.has_rows_unseen);
        let orders_of = |dates| Orders::of(dates, self.options.date_order, year_first);
        let cells: Vec<_> = self.first_cells(column.index).collect();
        let named_unit = named.as_ref().and_then(NamedUnit::seconds);
        let reading = Reading::of(&cells, column.marks, orders_of, given, named_unit);
        let named = named.filter(|_| reading.counts_elapsed(named_unit.unwrap_or(1.0)));
        self.warn_of_unit(named.map(|named| named.assumption(&column.name)));
        let dates =
            self.options.date_column.as_deref().map(|name| self.column(name)).transpose()?;
        let dates = dates.map(|dates| {
            let orders = orders_of(self.first_cells(dates.index).filter_map(date_in).collect());
            (dates, orders)
        });
        if reading.orders.is_assumed || dates.as_ref().is_some_and(|it| it.1.is_assumed) {
            self.warn(
                "dates like 03.04.2025 or 25/03/04 are read day first; `with_date_order` says otherwise"
                    .into(),
            );
        }
        Ok(InstantColumn { column, reading, dates })
    }

    pub(super) fn index_of(&self, name: &str) -> Result<usize> {
        let (name, key) = (name.trim(), folded(name));
        let having = |is_it: &dyn Fn(&str) -> bool| -> Vec<usize> {
            (0..self.names.len()).filter(|&index| is_it(&self.names[index])).collect()
        };
        let mut found = having(&|other| !name.is_empty() && other == name);
        if found.is_empty() && !key.is_empty() {
            found = having(&|other| folded(other) == key);
        }
        let position = name.parse::<usize>().ok().filter(|at| (1..=self.names.len()).contains(at));
        let problem = match (found.as_slice(), position) {
            (&[index], _) => return Ok(index),
            ([], Some(position)) => return Ok(position - 1),
            ([], None) if self.has_header => {
                let names = listed(self.names.iter().filter(|name| !name.is_empty()));
                format!("has no column {}; its columns are {names}", quoted(name))
            }
            ([], None) => format!(
                "has no column {}, and no header; name its columns by position, from 1 to {}",
                quoted(name),
                self.names.len()
            ),
            ([one, other, ..], _) => format!(
                "has the column {} twice; name the one to read by its position, {} or {}",
                quoted(name),
                one + 1,
                other + 1
            ),
        };
        Err(file_error(&self.path, None, problem))
    }

    pub(super) fn column_with_unit(&self, text: &str) -> Result<(Column, Option<f64>)> {
        match text.rsplit_once('=').filter(|_| !self.names.iter().any(|name| name == text)) {
            Some((name, unit)) => Ok((self.column(name)?, Some(parse_unit(unit)?))),
            None => Ok((self.column(text)?, None)),
        }
    }

    fn column_at(&self, index: usize) -> Column {
        Column { index, name: self.names[index].clone(), marks: self.marks_of(index) }
    }

    fn marks_of(&self, index: usize) -> Marks {
        if let Some(mark) = self.options.decimal_mark {
            return Marks::Given(mark);
        }
        let in_other_columns = || {
            let shown = *self.shared_marks.get_or_init(|| Marks::shown_by(self.wanted_cells()));
            // A column that nobody named may hold a list, such as 3,2.
            let may_be_list =
                !self.has_named_columns && matches!(self.separator, None | Some(b','));
            shown.filter(|&marks| !(may_be_list && marks == Marks::Shown(DecimalMark::Comma)))
        };
        let is_whole = |cell: Cell<'_>| cell.text.bytes().all(|byte| byte.is_ascii_digit());
        Marks::shown_by(self.first_cells(index)).or_else(in_other_columns).unwrap_or_else(|| {
            // Where points group thousands, commas cannot separate cells.
            match self.separator {
                None | Some(b',' | b' ') => Marks::PointUnlessComma,
                Some(NO_SEPARATOR) if !self.first_cells(index).any(is_whole) => {
                    Marks::PointUnlessComma
                }
                Some(_) => Marks::Unknown,
            }
        })
    }

    /// The cells that have been read ahead and are not empty.
    fn first_cells(&self, index: usize) -> impl Iterator<Item = Cell<'_>> {
        self.ahead.iter().map(move |row| row.cell(index)).filter(|cell| !cell.text.is_empty())
    }

    /// The same, of every column that the caller may ask for.
    fn wanted_cells(&self) -> impl Iterator<Item = Cell<'_>> {
        let wanted = (0..self.names.len()).filter(|&at| self.wanted.may_include(&self.names[at]));
        wanted.flat_map(|at| self.first_cells(at))
    }

    fn warn_of_unit(&self, assumption: Option<Assumption>) {
        if let Some(Assumption { text, .. }) = assumption {
            let advice = if self.has_named_columns { "; NAME=TIME sets the unit" } else { "" };
            self.warn(text + advice);
        }
    }
}

/// `1ms`, or just `ms`.
pub(super) fn parse_unit(text: &str) -> Result<f64> {
    let count = if text.trim_start().starts_with(char::is_alphabetic) { "1" } else { "" };
    let unit = units::time("a column's unit", &format!("{count}{text}"))?;
    require::scale_or_zero("a column's unit", unit)
}
