//! Laws whose text names a file.

use super::column::parse_unit;
use super::prometheus::{self, Selection};
use super::{ReadOptions, Table, file_error, listed};
use crate::dist::Dist;
use crate::error::{Error, Result};
use crate::require;
use crate::units::quoted;

const KEYS: [&str; 7] = ["file", "column", "unit", "sheet", "decimal-mark", "where", "separator"];
const HISTOGRAM_KEYS: [&str; 4] = ["file", "metric", "unit", "where"];
const MOST_SAMPLES: u64 = 10_000_000;

/// A law as [`Dist`] parses it, or the measured times in a file: `samples:file=PATH`.
///
/// The file has one column, with or without a header, or else `column=NAME` picks one. Plain
/// numbers are seconds, unless `unit=1ms` or the end of a header such as `latency_ms` says
/// otherwise; a header that leaves the unit in doubt needs `unit=`. `sheet=`, `separator=`,
/// `decimal-mark=` and `where=` are as in [`ReadOptions`]. Up to 10 million samples.
///
/// `histogram:file=PATH` reads a [histogram](Dist::histogram) with its sum, in Prometheus's text format.
/// `metric=NAME` picks one of several. Its series are added up, or those with each `where=LABEL=VALUE`.
/// The unit is the one that the name ends in, as `_seconds`, or else `unit=`.
///
/// ```
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("times.csv");
/// std::fs::write(&path, "path,latency\n/a,10\n/b,30\n").unwrap();
/// let text = format!("samples:file={},column=latency,unit=1s", path.display());
/// assert_eq!(lindley::io::parse_law(&text)?.mean(), 20.0);
/// assert_eq!(lindley::io::parse_law("det:mean=2min")?.mean(), 120.0);
/// # Ok::<(), lindley::Error>(())
/// ```
pub fn parse_law(text: &str) -> Result<Dist> {
    match text.split_once(':') {
        Some((family, settings)) if family.trim().eq_ignore_ascii_case("samples") => {
            read_samples(&split_settings(settings, &KEYS)?).map_err(in_terms_of_settings)
        }
        Some((family, settings))
            if family.trim().eq_ignore_ascii_case("histogram") && settings.contains("file=") =>
        {
            read_histogram(&split_settings(settings, &HISTOGRAM_KEYS)?)
        }
        _ => text.parse(),
    }
}

/// Splits only at a comma that a known key follows, since a path may hold commas.
fn split_settings<'a>(text: &'a str, keys: &[&str]) -> Result<Vec<(&'a str, String)>> {
    let mut settings: Vec<(&str, String)> = Vec::new();
    for piece in text.split(',') {
        let pair = piece.split_once('=').map(|(key, value)| (key.trim(), value));
        match (pair, settings.last_mut()) {
            (Some((key, value)), _) if keys.contains(&key) => {
                if key != "where" && settings.iter().any(|it| it.0 == key) {
                    return Err(Error::invalid(quoted(key), "given twice", "given once"));
                }
                settings.push((key, value.to_owned()));
            }
            (None, Some((_, value))) => value.extend([",", piece]),
            _ => {
                let rule = format!("KEY=VALUE with a key among {}", keys.join(", "));
                return Err(Error::invalid("a law's setting", quoted(piece), rule));
            }
        }
    }
    Ok(settings)
}

fn read_histogram(settings: &[(&str, String)]) -> Result<Dist> {
    let (mut path, mut selection) = ("", Selection::default());
    for (key, value) in settings {
        match *key {
            "file" => path = value.trim(),
            "metric" => selection.metric = Some(value.trim()),
            "unit" => selection.unit = Some(parse_unit(value)?),
            _ => {
                let refused = || Error::invalid("where", quoted(value), "LABEL=VALUE");
                let (label, wanted) = value.split_once('=').ok_or_else(refused)?;
                selection.labels.push((label.trim(), wanted.trim().trim_matches('"')));
            }
        }
    }
    prometheus::read(path, &selection)
}

fn read_samples(settings: &[(&str, String)]) -> Result<Dist> {
    let (mut path, mut name, mut unit, mut options) = (None, None, None, ReadOptions::new());
    for (key, value) in settings {
        match *key {
            "file" => path = Some(value.trim()),
            "column" => name = Some(value.as_str()),
            "unit" => unit = Some(parse_unit(value)?),
            "sheet" => options = options.with_sheet(value),
            "decimal-mark" => options = options.with_decimal_mark(value.parse()?),
            "separator" => options = options.with_separator(value)?,
            _ => options = options.with_filter(value)?,
        }
    }
    let path = path.ok_or_else(|| Error::invalid("file", "missing", "given for a samples law"))?;
    if name.is_none() && options.decimal_mark == Some(super::DecimalMark::Comma) {
        options.separator.get_or_insert(b';');
    }
    options.refuses_doubts = true;
    let table = Table::open(path, name.as_slice(), &options)?;
    let (column, given) = match (name, table.header.names.as_slice()) {
        (Some(name), _) => table.column_with_unit(name)?,
        (None, [_]) => table.column_with_unit("1")?,
        (None, names) => {
            let or_else = if table.header.is_in_file {
                ""
            } else {
                ", or decimal-mark=comma if 1,5 is one number"
            };
            let problem =
                format!("has the columns {}; add column=NAME to the law{or_else}", listed(names));
            return Err(file_error(table.path(), None, problem));
        }
    };
    let column = table.durations(column, unit.or(given))?;
    let mut times = Vec::new();
    table.for_each_row(|row| {
        times.push(row.duration(&column)?);
        require::limit("the number of samples", times.len() as u64, MOST_SAMPLES).map(drop)
    })?;
    Dist::samples(&times)
}

/// The reader's messages name the settings of `ReadOptions`, which a law spells otherwise.
fn in_terms_of_settings(mut error: Error) -> Error {
    if let Error::File { problem, .. } = &mut error {
        for (method, setting) in [
            ("`with_decimal_mark` ", "decimal-mark="),
            ("`with_separator`", "separator="),
            ("naming the column as NAME=1min or NAME=1h", "unit=1min or unit=1h"),
            ("NAME=1d", "unit=1d"),
            (" or pass `with_bad_rows_skipped`", ""),
        ] {
            *problem = problem.replace(method, setting);
        }
    }
    error
}
