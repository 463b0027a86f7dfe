//! JSON Lines: one object a line, its keys as columns.

use indexmap::{IndexMap, IndexSet};
use serde_json::value::RawValue;

use super::file_error;
use super::record::{Cell, MOST_COLUMNS, Record};
use super::source::{Lines, is_fence};
use crate::error::Result;
use crate::units::quoted;

/// An object deeper than this stays as text.
const MOST_DEPTH: usize = 8;

/// The keys met so far. Those of a nested object are joined with a point.
#[derive(Default)]
pub(super) struct Keys(pub(super) IndexSet<String>);

fn is_remark(line: &str) -> bool {
    line.is_empty() || line.starts_with('#') || line.starts_with("//") || is_fence(line)
}

/// Whether a file that starts so is JSON Lines. Other JSON is an error.
pub(super) fn is_json(path: &str, sample: &str) -> Result<bool> {
    let first = sample.lines().map(str::trim).find(|line| !is_remark(line)).unwrap_or("");
    let opens_list = |rest: &str| rest.is_empty() || rest.trim_start().starts_with('{');
    if first.strip_prefix('[').is_some_and(opens_list) || first == "{" {
        let problem = "is one JSON document, but must have one object a line: \
                       `jq -c '.[]'` turns a list of objects into that";
        return Err(file_error(path, None, problem));
    }
    Ok(first.starts_with('{'))
}

impl Keys {
    pub(super) fn next(&mut self, lines: &mut Lines<'_>, record: &mut Record) -> Result<bool> {
        let has_line = lines.advance()?;
        record.restart(lines.number);
        let object = lines.text.trim_start_matches('\u{feff}').trim().trim_end_matches(',');
        if !is_remark(object)
            && let Err(error) = self.add_object(object, "", 0, record)
        {
            let from = (0..error.column()).rev().find(|&at| object.is_char_boundary(at));
            let rest = quoted(&object[from.unwrap_or(0)..]);
            let flaw = format!("the line is not a JSON object: it goes wrong at {rest}");
            record.flaw = Some(flaw.into());
        }
        Ok(has_line)
    }

    fn add_object(
        &mut self,
        object: &str,
        prefix: &str,
        depth: usize,
        record: &mut Record,
    ) -> serde_json::Result<()> {
        // Raw values keep every digit of a time in nanoseconds.
        for (key, value) in serde_json::from_str::<IndexMap<String, &RawValue>>(object)? {
            let name = if depth == 0 { key } else { format!("{prefix}.{key}") };
            let text = value.get();
            if text.starts_with('{') && depth < MOST_DEPTH {
                self.add_object(text, &name, depth + 1, record)?;
            } else if name.len() <= 1000 && (self.0.len() < MOST_COLUMNS || self.0.contains(&name))
            {
                let index = self.0.insert_full(name).0;
                if text.starts_with('"') {
                    record.set(index, Cell::plain(&serde_json::from_str::<String>(text)?));
                } else if text != "null" {
                    record.set(index, Cell { text, is_typed: true });
                }
            }
        }
        Ok(())
    }
}
