//! A file of any format as a stream of rows.

use std::collections::VecDeque;
use std::fmt;
use std::io::Read;
use std::path::Path;
use std::sync::{Mutex, OnceLock, PoisonError};

use super::delimited::Delimited;
use super::filter::Filter;
use super::header::{Header, Wanted, folded};
use super::json::{self, JsonLines};
use super::number::Marks;
use super::record::Record;
use super::row::Visit;
use super::source::{Lines, Source};
use super::{ReadOptions, Row, file_error, workbook};
use crate::error::{Error, Result};
use crate::require;
use crate::warning::{Warning, WarningKind, Warnings};

/// The rows read ahead, which settle the order of dates and the decimal mark, take this much.
const BYTES_AHEAD: usize = 8 << 20;
const MOST_ROWS: u64 = 100_000_000;
const MOST_COLUMNS: u64 = 16_384;

/// A file that is open for reading, with its header found. See the [module](super) for an example.
///
/// Text is streamed, so memory does not grow with the file. A workbook's sheet is read whole.
///
/// # Limits
/// 16 GiB, 100 million rows, 16,384 columns and 1 MiB a line. A workbook may have 256 MiB, and
/// 1 GiB unpacked. The header must be in the first 200 lines.
pub struct Table<'a> {
    pub(super) path: String,
    pub(super) names: Vec<String>,
    pub(super) has_header: bool,
    /// The caller named columns, and so can name one as `NAME=TIME`.
    pub(super) has_named_columns: bool,
    /// That of delimited text.
    pub(super) separator: Option<u8>,
    pub(super) options: ReadOptions,
    pub(super) wanted: Wanted,
    pub(super) ahead: VecDeque<Record>,
    /// The rows read ahead may not be all.
    pub(super) has_rows_unseen: bool,
    /// What the wanted columns together show of the decimal mark.
    pub(super) shared_marks: OnceLock<Option<Marks>>,
    format: Format<'a>,
    data_line: u64,
    filter: Filter,
    warnings: Mutex<Warnings>,
}

enum Format<'a> {
    Delimited(Delimited<'a>),
    Json(JsonLines<'a>),
    Sheet(std::vec::IntoIter<Record>),
}

/// Why a row as a whole is not data.
enum Flaw {
    Shape(String),
    Totals,
}

impl<'a> Table<'a> {
    /// Opens a file, or standard input for `-`.
    ///
    /// `names` are columns that the caller may ask for, with or without `=TIME`. The header is the
    /// row that holds most of them, or with none the fullest row of words above the data.
    pub fn open(path: impl AsRef<Path>, names: &[&str], options: &ReadOptions) -> Result<Self> {
        Self::new(Source::open(path.as_ref())?, names, options)
    }

    /// Like [`Table::open`], for bytes from anywhere. Errors call them `label`.
    pub fn from_reader(
        label: &str,
        reader: impl Read + Send + Sync + 'a,
        names: &[&str],
        options: &ReadOptions,
    ) -> Result<Self> {
        Self::new(Source::new(label, reader)?, names, options)
    }

    fn new(mut source: Source<'a>, names: &[&str], options: &ReadOptions) -> Result<Self> {
        source.progress.clone_from(&options.progress);
        let path = source.name.clone();
        let filtered = options.conditions.iter().map(|condition| condition.column.as_str());
        let wanted = Wanted::new(
            names.iter().copied().chain(filtered).chain(options.date_column.as_deref()),
        );
        let (mut warnings, mut separator) = (Warnings::default(), None);
        let (format, header) = if source.is_zip() {
            let sheet = workbook::read(source, options.sheet.as_deref(), &wanted)?;
            warnings.extend(sheet.warning.map(|it| Warning::new(WarningKind::AmbiguousInput, it)));
            (Format::Sheet(sheet.rows.into_iter()), sheet.header)
        } else {
            let mut lines = Lines::new(source)?;
            if json::is_json(&mut lines)? {
                (Format::Json(JsonLines::new(lines)), Header::default())
            } else {
                let (text, header) = Delimited::new(lines, options.separator, &wanted)?;
                separator = Some(text.separator);
                (Format::Delimited(text), header)
            }
        };
        require::limit(
            &format!("the number of columns in {path}"),
            header.names.len() as u64,
            MOST_COLUMNS,
        )?;
        let mut table = Self {
            path,
            names: header.names,
            has_header: header.is_in_file,
            has_named_columns: !names.is_empty(),
            separator,
            options: options.clone(),
            wanted,
            ahead: VecDeque::new(),
            has_rows_unseen: false,
            shared_marks: OnceLock::new(),
            format,
            data_line: header.data_line,
            filter: Filter::default(),
            warnings: Mutex::new(warnings),
        };
        table.read_ahead()?;
        for condition in &options.conditions {
            table.filter.add(condition.clone(), table.index_of(&condition.column)?);
        }
        Ok(table)
    }

    /// The file as errors name it.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// Calls `visit` on each row that the filters keep, in the file's order.
    ///
    /// An [`Error::File`] from `visit` marks a bad row: it ends the reading, unless bad rows are to
    /// be skipped. So take all of a row's values before storing any. Any other error always ends
    /// the reading, and so does a file that leaves no row.
    pub fn for_each_row(self, mut visit: impl FnMut(Row<'_>) -> Result<()>) -> Result<ReadSummary> {
        let shared = Visit::new(&self.path, self.ahead.front().map(|first| first.line));
        self.visit_rows(shared, |row, flaw| match flaw {
            Some(Flaw::Shape(problem)) => Err(row.error(problem)),
            Some(Flaw::Totals) => Err(row.error(
                "the row holds totals, not data; delete it or pass `with_bad_rows_skipped`",
            )),
            None => visit(row),
        })
    }

    /// Like [`Table::for_each_row`], for rows that each stand alone, so that none is refused.
    ///
    /// A row whose cells may have slipped comes with that error. One named Total is like any other.
    #[doc(hidden)]
    pub fn for_each_row_with_error(
        self,
        mut visit: impl FnMut(Row<'_>, Option<Error>) -> Result<()>,
    ) -> Result<ReadSummary> {
        let shared = Visit::new(&self.path, None);
        self.visit_rows(shared, |row, flaw| match flaw {
            Some(Flaw::Shape(problem)) => visit(row, Some(row.error(problem))),
            _ => visit(row, None),
        })
    }

    fn visit_rows(
        mut self,
        shared: Visit,
        mut visit: impl FnMut(Row<'_>, Option<Flaw>) -> Result<()>,
    ) -> Result<ReadSummary> {
        let mut summary = ReadSummary::default();
        let (mut record, mut first_skipped, mut count) = (Record::default(), None, 0);
        let quantity = format!("the number of rows in {}", self.path);
        while self.next(&mut record)? {
            count = require::limit(&quantity, count + 1, MOST_ROWS)?;
            let row = Row { record: &record, visit: &shared };
            let outcome = match self.flaw(&record)? {
                Some(flaw) => visit(row, Some(flaw)),
                None => {
                    self.filter.observe(&record);
                    if !self.filter.keeps(&record) {
                        summary.filtered_rows += 1;
                        continue;
                    }
                    visit(row, None)
                }
            };
            let may_skip = !shared.is_ambiguous.take() && self.options.skips_bad_rows;
            match outcome {
                Ok(()) => summary.rows += 1,
                Err(error @ Error::File { .. }) if may_skip => {
                    summary.skipped_rows += 1;
                    first_skipped.get_or_insert(error);
                }
                Err(error) => return Err(error),
            }
        }
        self.finish(summary, first_skipped, &shared)
    }

    fn finish(
        self,
        mut summary: ReadSummary,
        first_skipped: Option<Error>,
        shared: &Visit,
    ) -> Result<ReadSummary> {
        if summary.rows == 0 {
            let problem = match (summary.filtered_rows, self.filter.unmatched().next()) {
                (0, _) => "has no rows below its header".to_owned(),
                (_, Some(unmatched)) => format!("the filters leave no row: {unmatched}"),
                (_, None) => "the filters leave no row".to_owned(),
            };
            return Err(first_skipped.unwrap_or_else(|| file_error(&self.path, None, problem)));
        }
        summary.warnings = self.warnings.into_inner().unwrap_or_else(PoisonError::into_inner);
        summary
            .warnings
            .extend(self.filter.unmatched().map(|it| Warning::new(WarningKind::NoEffect, it)));
        summary.warnings.extend(shared.midnight_line.get().map(|line| {
            Warning::new(
                WarningKind::AmbiguousInput,
                format!(
                    "the times have no date and fall back on line {line}, but are all taken as one \
                 day's; if they run past midnight, give their dates using `with_date_column`"
                ),
            )
        }));
        summary.warnings.extend(first_skipped.map(|error| {
            let (skipped, all) = (summary.skipped_rows, summary.skipped_rows + summary.rows);
            Warning::new(
                WarningKind::SkippedRows,
                format!("skipped {skipped} of {all} rows; the first is {error}"),
            )
        }));
        Ok(summary)
    }

    pub(super) fn warn(&self, warning: String) {
        let mut warnings = self.warnings.lock().unwrap_or_else(PoisonError::into_inner);
        warnings.push(WarningKind::AmbiguousInput, warning);
    }

    fn read_ahead(&mut self) -> Result<()> {
        let (mut record, mut bytes) = (Record::default(), 0);
        while bytes < BYTES_AHEAD && self.read(&mut record)? {
            bytes += record.bytes_held();
            self.ahead.push_back(record.clone());
        }
        self.has_rows_unseen = bytes >= BYTES_AHEAD;
        if let Format::Json(json) = &self.format {
            (self.names, self.has_header) = (json.names.clone(), true);
        }
        if !self.names.is_empty() {
            return Ok(());
        }
        Err(match self.ahead.front() {
            Some(Record { line, flaw: Some(flaw), .. }) => {
                file_error(&self.path, Some(*line), flaw)
            }
            Some(_) => file_error(&self.path, None, "has no header in its first 200 lines"),
            None => file_error(&self.path, None, "is empty"),
        })
    }

    fn next(&mut self, record: &mut Record) -> Result<bool> {
        let Some(ahead) = self.ahead.pop_front() else { return self.read(record) };
        *record = ahead;
        Ok(true)
    }

    /// The next row of data from the file itself.
    fn read(&mut self, record: &mut Record) -> Result<bool> {
        loop {
            let has_more = match &mut self.format {
                Format::Delimited(text) => text.next(record)?,
                Format::Json(json) => json.next(record)?,
                Format::Sheet(rows) => rows.next().map(|row| *record = row).is_some(),
            };
            // Files that were joined end to end repeat their header.
            let is_header = self.has_header
                && self.names.iter().enumerate().all(|(index, name)| record.text(index) == name);
            let is_remark = record.is_blank() || self.separator.is_some() && record.is_comment();
            if !has_more || !(is_remark || is_header || record.line < self.data_line) {
                return Ok(has_more);
            }
        }
    }

    fn flaw(&mut self, record: &Record) -> Result<Option<Flaw>> {
        if record.flaw.is_some() {
            return Ok(record.flaw.clone().map(Flaw::Shape));
        }
        // A stray separator moves the cells after it into the wrong columns.
        if self.separator.is_some() && record.width() > self.names.len() {
            return Ok(Some(Flaw::Shape(format!(
                "the row has {} cells, but the table has {} columns; a cell that holds the \
                 separator must be in double quotes, and `with_separator` sets another",
                record.width(),
                self.names.len()
            ))));
        }
        if record.filled().next().is_some_and(is_total) {
            let mut following = Record::default();
            if self.ahead.is_empty() && self.read(&mut following)? {
                self.ahead.push_back(following);
            }
            if self.ahead.front().is_none_or(|next| next.filled().next().is_some_and(is_total)) {
                return Ok(Some(Flaw::Totals));
            }
        }
        Ok(None)
    }
}

/// `Total`, also with a remark: `Total (all)`, `Sum: calls`.
fn is_total(cell: &str) -> bool {
    const WORDS: [&str; 9] =
        ["total", "totals", "grandtotal", "subtotal", "sum", "summe", "gesamt", "average", "mean"];
    if !cell.starts_with(['T', 'G', 'S', 'A', 'M', 't', 'g', 's', 'a', 'm']) {
        return false;
    }
    let word = cell.split(['(', '[', ':']).next().unwrap_or(cell);
    word.len() <= 12 && WORDS.contains(&folded(word).as_str())
}

impl fmt::Debug for Table<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Table")
            .field("path", &self.path)
            .field("columns", &self.names)
            .finish_non_exhaustive()
    }
}

/// What became of a table's rows.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct ReadSummary {
    rows: u64,
    filtered_rows: u64,
    skipped_rows: u64,
    pub(super) warnings: Warnings,
}

impl ReadSummary {
    /// The rows that were read.
    pub fn rows(&self) -> u64 {
        self.rows
    }

    /// The rows that a filter left out.
    pub fn filtered_rows(&self) -> u64 {
        self.filtered_rows
    }

    /// The bad rows that were left out on request.
    pub fn skipped_rows(&self) -> u64 {
        self.skipped_rows
    }

    /// What was assumed or skipped, for the user to see.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The same, each with its kind.
    pub fn typed_warnings(&self) -> Vec<Warning> {
        self.warnings.typed().collect()
    }
}
