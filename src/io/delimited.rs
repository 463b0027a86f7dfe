//! Lines to cells.
//!
//! The usual CSV parsers accept a quote that is never closed, and with it swallow the rows that
//! follow. This one refuses, since a log with rows missing gives a plausible wrong answer.

use super::file_error;
use super::header::{self, Header, Wanted};
use super::record::Record;
use super::source::{Lines, MOST_LINE_BYTES};
use crate::error::Result;

/// The separator of a file with one column: no line holds it.
pub(super) const NO_SEPARATOR: u8 = b'\n';

pub(super) struct Delimited<'a> {
    lines: Lines<'a>,
    pub(super) separator: u8,
    line: String,
}

impl<'a> Delimited<'a> {
    /// Finds the separator, unless it is given, and the header.
    pub(super) fn new(
        mut lines: Lines<'a>,
        given: Option<u8>,
        wanted: &Wanted,
    ) -> Result<(Self, Header)> {
        let sample = lines.peek(header::ROWS_SEARCHED)?;
        let declared = sample.front().and_then(|(_, line)| declared_separator(line));
        let sample = sample.iter().skip(usize::from(declared.is_some()));
        let read_with = |separator| {
            let header = header::find(&split_sample(sample.clone(), separator), wanted);
            (separator, header)
        };
        let (separator, header) = match given.or(declared) {
            Some(separator) => read_with(separator),
            None => {
                let mut best = read_with(NO_SEPARATOR);
                for other in b"\t;|,".map(read_with) {
                    if other.1.rank() > best.1.rank() {
                        best = other;
                    }
                }
                // Spaces stand in titles and dates too, so only the names can speak for them.
                Some(read_with(b' ')).filter(|it| it.1.matches > best.1.matches).unwrap_or(best)
            }
        };
        Ok((Self { lines, separator, line: String::new() }, header))
    }

    pub(super) fn next(&mut self, record: &mut Record) -> Result<bool> {
        let Some(number) = self.lines.next(&mut self.line)? else { return Ok(false) };
        record.restart(number);
        let mut open_cell = split(&self.line, self.separator, None, record);
        let mut length = self.line.len();
        while open_cell.is_some() {
            let goes_on = length <= MOST_LINE_BYTES && self.lines.next(&mut self.line)?.is_some();
            if goes_on {
                length += self.line.len() + 1;
                open_cell = split(&self.line, self.separator, open_cell, record);
            }
            if !goes_on || record.flaw.is_some() {
                let problem = "a double quote opens a cell here and is not closed";
                return Err(file_error(self.lines.name(), Some(number), problem));
            }
        }
        Ok(true)
    }
}

/// Excel's first line `sep=;`.
fn declared_separator(line: &str) -> Option<u8> {
    match line.trim_matches('"').to_ascii_lowercase().strip_prefix("sep=")?.as_bytes() {
        &[separator] => Some(separator),
        _ => None,
    }
}

fn split_sample<'s>(lines: impl Iterator<Item = &'s (u64, String)>, separator: u8) -> Vec<Record> {
    let (mut records, mut record, mut open_cell) = (Vec::new(), Record::default(), None);
    for (number, line) in lines {
        if open_cell.is_none() {
            record.restart(*number);
        }
        open_cell = split(line, separator, open_cell, &mut record);
        if open_cell.is_none() && !record.is_blank() {
            records.push(record.clone());
        }
    }
    records
}

/// Whether a line is the fence round a table copied from Markdown, or the DOS end of file.
pub(super) fn is_remark(line: &str) -> bool {
    line.starts_with("```") || line.trim_end() == "\u{1a}"
}

/// Adds a line's cells to `record`. Takes and returns the text of a quoted cell that is still open.
fn split(
    line: &str,
    separator: u8,
    mut open: Option<String>,
    record: &mut Record,
) -> Option<String> {
    if open.is_none() && is_remark(line) {
        return None;
    }
    let ends_cell = |byte: u8| byte == separator || separator == b' ' && byte == b'\t';
    let mut rest = line;
    loop {
        if open.is_none() {
            rest = rest.trim_start_matches(|c| c == ' ' || c == '\t' && separator == b' ');
            if let Some(inside) = rest.strip_prefix('"') {
                (open, rest) = (Some(String::new()), inside);
            }
        }
        let quoted = match open.take() {
            Some(mut text) => match close_quote(rest, &mut text) {
                Some(after) => {
                    rest = after;
                    Some(text)
                }
                None => return Some(text + "\n"),
            },
            None => None,
        };
        let end = rest.bytes().position(ends_cell);
        let bare = &rest[..end.unwrap_or(rest.len())];
        if quoted.is_some() && !bare.trim().is_empty() {
            record.flaw = Some("a cell goes on after its closing double quote".to_owned());
        }
        record.push(quoted.as_deref().unwrap_or(bare));
        rest = &rest[end? + 1..];
    }
}

/// Moves a quoted cell's content to `text`, and gives what follows the closing quote.
fn close_quote<'l>(mut rest: &'l str, text: &mut String) -> Option<&'l str> {
    while let Some((before, after)) = rest.split_once('"') {
        text.push_str(before);
        let Some(after_pair) = after.strip_prefix('"') else { return Some(after) };
        text.push('"');
        rest = after_pair;
    }
    text.push_str(rest);
    None
}
