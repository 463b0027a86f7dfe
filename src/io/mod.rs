//! Files as people save them: one reader for logs, interval tables and lists of questions.
//!
//! A [`Table`] is CSV with any usual separator and encoding, JSON Lines or an xlsx workbook, with
//! or without gzip; the content tells which. Open it, ask for its columns, then visit its rows. Where a file can be read
//! in two ways, the error names the setting of [`ReadOptions`] that settles it.
//! [`LogColumns`] reads a log of requests in one call, [`ForecastColumns`] a table of intervals,
//! and [`CallColumns`] a log of calls as a forecast.
//!
//! ```
//! use lindley::io::{ReadOptions, Table};
//!
//! let file = "Calls by hour\n\nSTART;Handle time\n24.03.2025 08:00;2,5\n24.03.2025 09:00;3\n";
//! let names = ["start", "handle_time=1min"];
//! let table = Table::from_reader("calls.csv", file.as_bytes(), &names, &ReadOptions::new())?;
//! let (start, handle) = (table.instant_column(names[0])?, table.duration_column(names[1])?);
//!
//! let mut rows = Vec::new();
//! table.for_each_row(|row| {
//!     rows.push((row.instant(&start)? / 3600.0, row.duration(&handle)?));
//!     Ok(())
//! })?;
//! assert_eq!(rows, [(8.0, 150.0), (9.0, 180.0)]);
//! # Ok::<(), lindley::Error>(())
//! ```

mod calendar;
mod column;
mod date_order;
mod delimited;
mod duration;
mod filter;
mod forecast;
mod header;
mod instant;
mod json;
mod law;
mod log;
mod network;
mod number;
mod options;
mod origin;
mod prometheus;
mod record;
mod row;
mod site;
mod source;
mod survey;
mod table;
mod unit;
mod workbook;

pub use column::{Column, DurationColumn, InstantColumn};
pub use forecast::{CallColumns, CallLog, ForecastColumns, ForecastFile, Profile};
pub use instant::TimeForm;
pub use law::{parse_law, parse_law_with_warnings};
pub use log::LogColumns;
pub use network::{parse_network, read_network};
pub use options::{DateOrder, DecimalMark, ReadOptions};
pub use origin::Origin;
pub use row::Row;
pub use site::{SiteColumns, SiteLog};
pub use table::{ReadSummary, Table};

use crate::error::Error;
use crate::warning::{Warning, WarningKind};

type Pattern = std::sync::LazyLock<regex_lite::Regex>;

fn pattern(text: &str) -> regex_lite::Regex {
    regex_lite::Regex::new(text).expect("the pattern is valid")
}

#[cold]
fn file_error(path: &str, line: Option<u64>, problem: impl ToString) -> Error {
    Error::File { path: path.to_owned(), line, column: None, problem: problem.to_string() }
}

/// Why a cell has no value. The text follows the cell's own in a message.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Fault {
    /// The cell is at fault, so its row may be skipped.
    Bad(&'static str),
    /// The cell has two readings. To skip it would drop good rows.
    Ambiguous(&'static str),
}

fn ambiguous(message: impl std::fmt::Display) -> Warning {
    Warning::new(WarningKind::AmbiguousInput, message)
}

/// A length of time for a message.
fn shown(seconds: f64) -> String {
    let units = [("d", 86_400.0), ("h", 3600.0), ("min", 60.0)];
    let (name, size) = units.into_iter().find(|it| seconds >= 2.0 * it.1).unwrap_or(("s", 1.0));
    let rounded = format!("{:.3e}", seconds / size).parse().unwrap_or(seconds / size);
    format!("{} {name}", crate::error::Number(rounded))
}

/// A list of a user's words for a message, cut if it is long.
fn listed<'a>(words: impl IntoIterator<Item = &'a String>) -> String {
    const MOST: usize = 40;
    let mut words = words.into_iter();
    let shown: Vec<_> = words.by_ref().take(MOST).map(|word| crate::units::quoted(word)).collect();
    match words.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
