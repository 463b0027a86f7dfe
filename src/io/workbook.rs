//! The rows of a sheet in an xlsx workbook.

use std::io::Cursor;

use calamine::{DataRef, ExcelDateTime, Reader, Xlsx, XlsxError};

use super::header::{self, Header, Wanted};
use super::record::{Cell, Record};
use super::source::Source;
use super::{file_error, listed};
use crate::error::{Error, Result};
use crate::require;
use crate::units::quoted;

const MOST_FILE_BYTES: u64 = 256 << 20;
/// For the unpacked parts, and again for a sheet's cells in memory.
const MOST_UNPACKED_BYTES: u64 = 1 << 30;
const MOST_COLUMNS: u64 = 16_384;

pub(super) struct Sheet {
    pub(super) rows: Vec<Record>,
    pub(super) header: Header,
    pub(super) warning: Option<String>,
}

/// The sheet that is asked for, or the first with most of the wanted columns.
pub(super) fn read(source: Source<'_>, asked: Option<&str>, wanted: &Wanted) -> Result<Sheet> {
    let path = source.name.clone();
    let bytes = source.limited_to(MOST_FILE_BYTES)?.into_bytes()?;
    let quantity = format!("the unpacked size of {path} in bytes");
    require::limit(&quantity, unpacked_size(&bytes), MOST_UNPACKED_BYTES)?;
    let file = Xlsx::new(Cursor::new(bytes)).map_err(|error| damaged(&path, &error))?;
    let names = file.sheet_names();
    let mut workbook = Workbook { file, path: &path };

    let mut rivals = Vec::new();
    let chosen = if let Some(asked) = asked {
        let by_name = names.iter().find(|name| name.to_lowercase() == asked.to_lowercase());
        let by_position = || names.get(asked.parse::<usize>().ok()?.checked_sub(1)?);
        by_name.or_else(by_position).ok_or_else(|| {
            let problem = format!("has no sheet {}; it has {}", quoted(asked), listed(&names));
            file_error(&path, None, problem)
        })?
    } else {
        let mut most_matches = 0;
        for name in &names {
            let header = header::find(&workbook.rows(name, header::ROWS_SEARCHED)?, wanted);
            if header.matches > most_matches {
                (most_matches, rivals) = (header.matches, Vec::new());
            }
            if header.matches == most_matches && !header.names.is_empty() {
                rivals.push(name);
            }
        }
        *rivals.first().ok_or_else(|| file_error(&path, None, "is empty"))?
    };
    let rows = workbook.rows(chosen, usize::MAX)?;
    let header = header::find(&rows[..rows.len().min(header::ROWS_SEARCHED)], wanted);
    let warning = (rivals.len() > 1 && header.matches == wanted.len()).then(|| {
        let others = listed(rivals[1..].iter().copied());
        format!("read the sheet {} and not {others}; `with_sheet` picks another", quoted(chosen))
    });
    Ok(Sheet { rows, header, warning })
}

struct Workbook<'a> {
    file: Xlsx<Cursor<Vec<u8>>>,
    path: &'a str,
}

impl Workbook<'_> {
    /// Cell by cell: a whole range would take memory for every empty cell up to the farthest.
    fn rows(&mut self, sheet: &str, most: usize) -> Result<Vec<Record>> {
        let path = self.path;
        let mut cells = match self.file.worksheet_cells_reader(sheet) {
            Err(XlsxError::NotAWorksheet(_)) => return Ok(Vec::new()),
            other => other.map_err(|error| damaged(path, &error))?,
        };
        let (mut rows, mut row, mut bytes) = (Vec::new(), Record::default(), 0);
        while let Some(cell) = cells.next_cell().map_err(|error| damaged(path, &error))? {
            let (line, column) = cell.get_position();
            if u64::from(line) + 1 != row.line {
                if !row.is_blank() {
                    bytes += row.bytes_held();
                    rows.push(row.clone());
                }
                row.restart(u64::from(line) + 1);
            }
            if rows.len() >= most {
                break;
            }
            let Some((text, is_typed)) = text_of(cell.get_value()) else { continue };
            require::limit("a sheet's number of columns", u64::from(column) + 1, MOST_COLUMNS)?;
            row.set(column as usize, Cell { text: &text, is_typed });
            let held = (bytes + row.bytes_held()) as u64;
            require::limit("the size of a sheet's cells in bytes", held, MOST_UNPACKED_BYTES)?;
        }
        rows.extend(Some(row).filter(|row| !row.is_blank()));
        Ok(rows)
    }
}

fn damaged(path: &str, error: &XlsxError) -> Error {
    file_error(path, None, format_args!("is a zip archive, but not a sound xlsx workbook: {error}"))
}

/// The sum of the sizes that the archive's directory states.
fn unpacked_size(archive: &[u8]) -> u64 {
    const ENTRY: usize = 46;
    let number = |at: usize, length: usize| {
        let bytes = archive.get(at..at + length)?;
        Some(bytes.iter().rev().fold(0, |sum, &byte| sum << 8 | usize::from(byte)))
    };
    let end = archive.windows(4).rposition(|bytes| bytes == b"PK\x05\x06");
    let first = end.and_then(|end| number(end + 16, 4));
    let entries = std::iter::successors(first, |&at| {
        Some(at + ENTRY + number(at + 28, 2)? + number(at + 30, 2)? + number(at + 32, 2)?)
    });
    let entries = entries.take_while(|&at| number(at, 4) == Some(0x0201_4b50));
    // All ones says that the size is in a field for 64 bits, which some writers always use.
    let sizes = entries.filter_map(|at| number(at + 24, 4)).map(|size| size as u64);
    sizes.filter(|&size| size != u64::from(u32::MAX)).sum()
}

/// A cell as a text file would hold it, and whether it is a number or a time.
fn text_of(value: &DataRef<'_>) -> Option<(String, bool)> {
    let text = match value {
        DataRef::Empty => return None,
        DataRef::Int(number) => return Some((number.to_string(), true)),
        DataRef::Float(number) => return Some((number.to_string(), true)),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
            text.clone()
        }
        DataRef::SharedString(text) => (*text).to_owned(),
        DataRef::Bool(truth) => truth.to_string(),
        DataRef::Error(error) => error.to_string(),
        DataRef::DateTime(time) => return Some((time_text(time), true)),
    };
    Some((text, false))
}

/// To the millisecond, as spreadsheets show it: 08:00 is stored as a hair less than a third.
fn time_text(time: &ExcelDateTime) -> String {
    let clock = |milliseconds: u64| {
        let (seconds, fraction) = (milliseconds / 1000, milliseconds % 1000);
        let whole = format!("{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
        if fraction == 0 { whole } else { format!("{whole}.{fraction:03}") }
    };
    let days = time.as_f64();
    if !(0.0..2_958_466.0).contains(&days) {
        return format!("#{days} days");
    }
    // Day 1 is a time of day that has run past midnight, not a date in 1900.
    if time.is_duration() || days < 2.0 {
        return clock((days * 86_400_000.0).round() as u64);
    }
    let (year, month, day, hour, minute, second, millisecond) = time.to_ymd_hms_milli();
    let seconds = u64::from(hour) * 3600 + u64::from(minute) * 60 + u64::from(second);
    format!("{year:04}-{month:02}-{day:02} {}", clock(seconds * 1000 + u64::from(millisecond)))
}
