//! Choosing rows by a column's value.

use std::collections::BTreeSet;
use std::str::FromStr;

use super::listed;
use super::record::Record;
use crate::error::{Error, Result};
use crate::units::quoted;

#[derive(Debug, Clone)]
pub(super) struct Condition {
    pub(super) column: String,
    value: String,
    number: Option<f64>,
    excludes: bool,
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
            number: short_number(value),
            excludes: left.ends_with('!'),
        })
    }
}

impl Condition {
    fn matches(&self, cell: &str) -> bool {
        let lower = |text| str::chars(text).flat_map(char::to_lowercase);
        cell.eq_ignore_ascii_case(&self.value)
            || !cell.is_ascii() && lower(cell).eq(lower(&self.value))
            || self.number.is_some() && self.number == short_number(cell)
    }
}

/// Lets 200 match 200.0. Long identifiers that round to one float stay apart.
fn short_number(text: &str) -> Option<f64> {
    (text.len() <= 15 && !text.contains(['e', 'E'])).then(|| text.parse().ok())?
}

/// The conditions on one table, and what they have met.
#[derive(Debug, Default)]
pub(super) struct Filter(Vec<Bound>);

#[derive(Debug)]
struct Bound {
    condition: Condition,
    index: usize,
    has_matched: bool,
    /// Some values of the column, to show if none matches.
    seen: BTreeSet<String>,
}

impl Filter {
    pub(super) fn add(&mut self, condition: Condition, index: usize) {
        self.0.push(Bound { condition, index, has_matched: false, seen: BTreeSet::new() });
    }

    pub(super) fn keeps(&self, record: &Record) -> bool {
        let matches = |bound: &Bound| bound.condition.matches(record.text(bound.index));
        self.0.iter().all(|bound| {
            if bound.condition.excludes {
                return !matches(bound);
            }
            let alternatives = self.0.iter().filter(|other| other.index == bound.index);
            alternatives.filter(|other| !other.condition.excludes).any(matches)
        })
    }

    pub(super) fn observe(&mut self, record: &Record) {
        for bound in self.0.iter_mut().filter(|bound| !bound.has_matched) {
            let cell = record.text(bound.index);
            bound.has_matched = bound.condition.matches(cell);
            if bound.seen.len() < 12 && !bound.seen.contains(cell) {
                bound.seen.insert(cell.to_owned());
            }
        }
    }

    /// A value that no row has is likely a slip of the keys.
    pub(super) fn unmatched(&self) -> impl Iterator<Item = String> {
        self.0.iter().filter(|bound| !bound.has_matched).map(|Bound { condition, seen, .. }| {
            let (value, column) = (quoted(&condition.value), quoted(&condition.column));
            format!("no row has {value} in column {column}, whose values include {}", listed(seen))
        })
    }
}
