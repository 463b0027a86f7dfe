//! Lines to cells.
//!
//! The parser is driven a cell at a time. As a reader of whole records it would let a stray quote
//! swallow rows, and would know neither runs of spaces nor a space before a quote.

use csv_core::{ReadFieldResult, ReaderBuilder, Terminator};

use super::header::{self, Header, Wanted, is_value};
use super::record::Record;
use super::source::{Lines, MOST_LINE_BYTES, Source, is_fence};
use super::survey::Doubt;
use super::{calendar, file_error};
use crate::error::Result;

/// The separator of a file with one column: no line holds it before its end.
pub(super) const NO_SEPARATOR: u8 = b'\n';
const NOT_CLOSED: &str = "a double quote opens a cell here and is not closed before the next row";
const MAY_SWALLOW_ROWS: Doubt =
    &("a cell in double quotes runs over lines that may be rows", "if they are, delete the quotes");

pub(super) struct Delimited<'a> {
    lines: Lines<'a>,
    parser: csv_core::Reader,
    cell: Vec<u8>,
    separator: u8,
    /// The names after `#Fields`, in the logs of IIS, CloudFront and Zeek.
    fields: Option<String>,
    /// The most cells in a row so far.
    widest: usize,
}

/// The separator of a file that starts so, unless it is given, and the header.
pub(super) fn layout(sample: &str, given: Option<u8>, wanted: &Wanted) -> (u8, Header) {
    // Excel's first line `sep=;`.
    let first = sample.trim_start().lines().next().unwrap_or("").trim_matches('"').to_lowercase();
    let declared = first.strip_prefix("sep=").filter(|it| it.len() == 1).map(|it| it.as_bytes()[0]);
    let read_with = |separator| {
        let lines = Lines::new(Source::new("", sample.as_bytes()));
        let (mut text, mut row) = (Delimited::new(lines, separator, sample), Record::default());
        let rows = std::iter::from_fn(|| text.next(&mut row).ok()?.then(|| row.clone()));
        let rows = rows.filter(|row| !row.is_blank()).skip(usize::from(declared.is_some()));
        let rows = Vec::from_iter(rows.take(header::ROWS_SEARCHED));
        (separator, header::find(&rows, wanted, separator == b' '))
    };
    if let Some(separator) = given.or(declared) {
        return read_with(separator);
    }
    let better = |a: (u8, Header), b: (u8, Header)| if b.1.rank > a.1.rank { b } else { a };
    let best = b"\t;|,".map(read_with).into_iter().fold(read_with(NO_SEPARATOR), better);
    // Spaces stand in titles and dates too, so only the wanted columns can speak for them.
    let (spaced, (matches, fitting_rows)) = (read_with(b' '), best.1.rank);
    let has_positions = (2..=spaced.1.names.len()).contains(&wanted.last_position);
    let is_needed = has_positions && matches == 0 && (fitting_rows == 0 || is_access_log(sample));
    if spaced.1.rank.0 > matches || is_needed { spaced } else { best }
}

fn is_access_log(sample: &str) -> bool {
    sample.lines().next().is_some_and(|line| line.contains("] \""))
}

impl<'a> Delimited<'a> {
    pub(super) fn new(lines: Lines<'a>, separator: u8, sample: &str) -> Self {
        let mut parser = ReaderBuilder::new();
        parser.delimiter(separator).terminator(Terminator::Any(b'\n'));
        parser.escape((separator == b' ' && is_access_log(sample)).then_some(b'\\'));
        Self { lines, parser: parser.build(), cell: vec![], separator, fields: None, widest: 2 }
    }

    pub(super) fn next(&mut self, record: &mut Record) -> Result<bool> {
        let has_line = self.advance()?;
        record.restart(self.lines.number);
        let (mut at, is_spaced) = (self.start_of_cells()?, self.separator == b' ');
        // Most lines have no quote, and so nothing for the parser to do.
        let plain = self.lines.text[at..].strip_suffix('\n').filter(|it| !it.contains('"'));
        if let Some(cells) = plain.filter(|_| !is_spaced) {
            cells.split(char::from(self.separator)).for_each(|cell| record.push(cell));
            at = self.lines.text.len();
        }
        while at < self.lines.text.len() {
            let rest = self.lines.text[at..].trim_start_matches([' ', '\u{feff}']);
            at = self.lines.text.len() - rest.len();
            // An access log's time has a space in it, and brackets in place of quotes.
            let bracket = (is_spaced && rest.starts_with('[')).then(|| rest.find(']')).flatten();
            at = match bracket.filter(|&end| calendar::parse(&rest[..=end]).is_some()) {
                Some(end) => {
                    record.push(&rest[..=end]);
                    at + end + 1
                }
                None if rest == "\n" && (is_spaced || record.len() == 0) => break,
                None => self.read_cell(at, record)?,
            };
        }
        self.widest = self.widest.max(if record.is_comment() { 0 } else { record.len() });
        Ok(has_line)
    }

    fn advance(&mut self) -> Result<bool> {
        let has_line = self.lines.advance()?;
        if self.separator == b' ' && self.lines.text.contains('\t') {
            self.lines.text = self.lines.text.replace('\t', " ");
        }
        Ok(has_line)
    }

    /// Where the line's cells start. A fence has none, nor has a directive other than `#Fields`.
    fn start_of_cells(&mut self) -> Result<usize> {
        let line = &self.lines.text;
        let directive = line.split_at_checked(7).filter(|it| it.0.eq_ignore_ascii_case("#fields"));
        let Some(names) = directive.and_then(|it| it.1.strip_prefix([':', ' ', '\t'])) else {
            let is_directive = self.fields.is_some() && line.starts_with('#');
            return Ok(if is_directive || is_fence(line) { line.len() } else { 0 });
        };
        if self.fields.get_or_insert_with(|| names.to_owned()).trim() != names.trim() {
            let problem = "the fields change here; split the file, and read each part alone";
            return Err(file_error(&self.lines.name, Some(self.lines.number), problem));
        }
        Ok(line.len() - names.len())
    }

    /// Adds the cell that starts here, and gives its end, which may be on a later line.
    fn read_cell(&mut self, mut at: usize, record: &mut Record) -> Result<usize> {
        let is_quoted = self.lines.text[at..].starts_with('"');
        let (mut length, mut opening) = (0, None);
        loop {
            let input = &self.lines.text.as_bytes()[at..];
            self.cell.resize(self.cell.len().max(length + input.len()), 0);
            let (outcome, read, written) = self.parser.read_field(input, &mut self.cell[length..]);
            (at, length) = (at + read, length + written);
            let is_closed = matches!(outcome, ReadFieldResult::Field { .. });
            if is_closed && (!is_quoted || input[..read - 1].trim_ascii_end().ends_with(b"\"")) {
                break;
            } else if is_closed && opening.is_none() {
                record.flaw = Some("a cell goes on after its closing double quote".into());
                break;
            } else if self.separator == b' ' && record.is_comment() && opening.is_none() {
                self.parser.reset();
                break;
            }
            let first = opening.get_or_insert_with(|| self.values_in_line());
            let is_row = first.len() >= self.widest && first.contains(&true);
            let is_short = length + record.bytes_held() <= MOST_LINE_BYTES;
            // Text in a cell seldom has its numbers just where a row has them.
            let next = (!is_closed && is_short && self.advance()?).then(|| self.values_in_line());
            let Some(next) = next.filter(|next| !(is_row && next == first)) else {
                return Err(file_error(&self.lines.name, Some(record.line), NOT_CLOSED));
            };
            if is_row && next.len() >= first.len() && first.iter().zip(&next).all(|it| it.0 <= it.1)
            {
                record.doubt = Some(MAY_SWALLOW_ROWS);
            }
            at = 0;
        }
        record.push(str::from_utf8(&self.cell[..length]).unwrap_or_default());
        Ok(at)
    }

    /// Which of the line's cells would be values, if quotes meant nothing.
    fn values_in_line(&self) -> Vec<bool> {
        let cells = self.lines.text.trim_end_matches('\n').split(char::from(self.separator));
        let cells = cells.filter(|cell| self.separator != b' ' || !cell.is_empty());
        cells.map(|cell| is_value(cell.trim().trim_matches('"'))).collect()
    }
}
