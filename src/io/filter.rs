//! Choosing rows by a column's value.

use std::collections::BTreeSet;
use std::str::FromStr;

use encoding_rs::WINDOWS_1252;
use unicode_normalization::UnicodeNormalization;

use super::listed;
use super::record::Record;
use crate::error::{Error, Result};
use crate::units::quoted;

/// A condition, and what it has met in a table.
#[derive(Debug, Clone, Default)]
pub(super) struct Condition {
    pub(super) column: String,
    pub(super) index: usize,
    value: String,
    /// The value as it comes out of a row that is not in the encoding of the file's start.
    garbled: [String; 2],
    number: Option<f64>,
    excludes: bool,
    has_matched: bool,
    /// Some values of the column, to show if none matches.
    seen: BTreeSet<String>,
}

impl FromStr for Condition {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let invalid = || Error::invalid("a filter", quoted(text), "COLUMN=VALUE or COLUMN!=VALUE");
        let (left, value) = text.split_once('=').ok_or_else(invalid)?;
        let column = left.strip_suffix('!').unwrap_or(left);
        // Names match without their punctuation, so `size>=5` would pass for `size=5`.
        if column.trim().is_empty() || left.ends_with(['<', '>', '~']) {
            return Err(invalid());
        }
        let value = value.strip_prefix('=').unwrap_or(value).trim();
        Ok(Self {
            column: column.trim().to_owned(),
            value: value.to_owned(),
            garbled: [
                String::from_utf8_lossy(&WINDOWS_1252.encode(value).0).into_owned(),
                WINDOWS_1252.decode(value.as_bytes()).0.into_owned(),
            ],
            number: short_number(value),
            excludes: left.ends_with('!'),
            ..Self::default()
        })
    }
}

impl Condition {
    fn matches(&self, record: &Record) -> bool {
        let (cell, lower) =
            (record.text(self.index), |text| str::chars(text).nfc().flat_map(char::to_lowercase));
        let is_spelling = |spelling| lower(cell).eq(lower(spelling));
        cell.eq_ignore_ascii_case(&self.value)
            || !cell.is_ascii()
                && self.garbled.iter().chain([&self.value]).map(String::as_str).any(is_spelling)
            || self.number.is_some() && self.number == short_number(cell)
    }

    /// A value that no row has is likely a slip of the keys.
    pub(super) fn unmatched(&self) -> Option<String> {
        let (value, column, seen) = (quoted(&self.value), quoted(&self.column), listed(&self.seen));
        (!self.has_matched)
            .then(|| format!("no row has {value} in column {column}, whose values include {seen}"))
    }
}

/// Lets 200 match 200.0. Long identifiers that round to one float stay apart.
fn short_number(text: &str) -> Option<f64> {
    (text.len() <= 15 && !text.contains(['e', 'E'])).then(|| text.parse().ok())?
}

/// Whether a row meets the conditions, which take note of it.
pub(super) fn keeps(conditions: &mut [Condition], record: &Record) -> bool {
    for condition in conditions.iter_mut().filter(|condition| !condition.has_matched) {
        condition.has_matched = condition.matches(record);
        if condition.seen.len() < 12 {
            condition.seen.insert(record.text(condition.index).to_owned());
        }
    }
    conditions.iter().all(|this| match this.excludes {
        true => !this.matches(record),
        false => {
            conditions.iter().any(|it| it.index == this.index && !it.excludes && it.matches(record))
        }
    })
}
