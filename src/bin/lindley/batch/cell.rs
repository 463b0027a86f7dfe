//! A batch's cell as the value of a flag.

use clap::Arg;
use lindley::io::{Column, DecimalMark, DurationColumn, Row};

use crate::failure::Outcome;

const COMMA_IN_LIST: &str = "is ambiguous, as its commas may part values or start fractions; \
    part the values with ; and write a single one with a point";

/// The reader settles numbers such as 2,5min or 1 200, and 0:03:00.
pub fn value(
    row: &Row,
    column: &Column,
    as_time: Option<&DurationColumn>,
    flag: &Arg,
    given_mark: Option<DecimalMark>,
) -> Outcome<String> {
    let text = row.text(column);
    let kind = flag.get_value_names().and_then(<[_]>::first).map_or("", |name| name.as_str());
    let is_name = ["COLUMN", "CONDITION", "SHEET"].contains(&kind)
        || text.to_lowercase().starts_with("samples");
    let is_clock =
        text.contains(':') && text.chars().all(|c| c.is_ascii_digit() || ":.,".contains(c));
    Ok(match as_time {
        _ if given_mark == Some(DecimalMark::Comma) && is_list_with_commas(text, flag) => {
            return Err(row.cell_error(column, format_args!("{text:?} {COMMA_IN_LIST}")).into());
        }
        _ if is_name || is_list_with_commas(text, flag) => text.into(),
        Some(column) if is_clock => {
            let rule = "must have hours, minutes and seconds, as 0:03:20, or a unit, as 200s";
            let unclear = |_| row.cell_error(column, format_args!("{text:?} {rule}"));
            format!("{}s", row.duration(column).map_err(unclear)?)
        }
        _ => row.text_with_plain_numbers(column)?,
    })
}

/// Whether commas part the values, as in 3,2,1. Where semicolons do, a comma is part of a number.
fn is_list_with_commas(text: &str, flag: &Arg) -> bool {
    let parts_digits = |three: &[u8]| matches!(three, [b'0'..=b'9', b',', b'0'..=b'9']);
    flag.get_value_delimiter().is_some()
        && !text.contains(';')
        && text.as_bytes().windows(3).any(parts_digits)
}
