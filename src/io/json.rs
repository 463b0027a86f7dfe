//! JSON Lines: one object a line, its keys as columns.

use std::collections::{BTreeMap, HashMap};

use serde_json::value::RawValue;

use super::file_error;
use super::record::{Cell, Record};
use super::source::Lines;
use crate::error::Result;
use crate::units::quoted;

const MOST_COLUMNS: usize = 16_384;
/// An object deeper than this stays as text.
const MOST_DEPTH: usize = 8;

pub(super) struct JsonLines<'a> {
    lines: Lines<'a>,
    line: String,
    /// The keys met so far. Those of a nested object are joined with a point.
    pub(super) names: Vec<String>,
    indices: HashMap<String, usize>,
}

fn is_remark(line: &str) -> bool {
    line.is_empty()
        || line.starts_with('#')
        || line.starts_with("//")
        || super::delimited::is_remark(line)
}

/// Whether a file that starts with these lines is JSON Lines. Other JSON is an error.
pub(super) fn is_json(lines: &mut Lines<'_>) -> Result<bool> {
    let sample = lines.peek(super::header::ROWS_SEARCHED)?;
    let mut sample = sample.iter().map(|(_, line)| line.trim()).filter(|line| !is_remark(line));
    let first = sample.next().unwrap_or("");
    let is_array = first
        .strip_prefix('[')
        .is_some_and(|rest| rest.is_empty() || rest.trim_start().starts_with('{'));
    if is_array || first == "{" {
        let problem = "is one JSON document, but must have one object a line: \
                       `jq -c '.[]'` turns a list of objects into that";
        return Err(file_error(lines.name(), None, problem));
    }
    Ok(first.starts_with('{'))
}

impl<'a> JsonLines<'a> {
    pub(super) fn new(lines: Lines<'a>) -> Self {
        Self { lines, line: String::new(), names: Vec::new(), indices: HashMap::new() }
    }

    pub(super) fn next(&mut self, record: &mut Record) -> Result<bool> {
        let mut line = std::mem::take(&mut self.line);
        let Some(number) = self.lines.next(&mut line)? else { return Ok(false) };
        record.restart(number);
        let object = line.trim_start_matches('\u{feff}').trim().trim_end_matches(',');
        if !is_remark(object)
            && let Err(error) = self.add_object(object, "", 0, record)
        {
            let from = (0..error.column()).rev().find(|&at| object.is_char_boundary(at));
            let rest = quoted(&object[from.unwrap_or(0)..]);
            record.flaw = Some(format!("the line is not a JSON object: it goes wrong at {rest}"));
        }
        self.line = line;
        Ok(true)
    }

    fn add_object(
        &mut self,
        object: &str,
        prefix: &str,
        depth: usize,
        record: &mut Record,
    ) -> serde_json::Result<()> {
        // Raw values keep every digit of a time in nanoseconds.
        let members: BTreeMap<String, &RawValue> = serde_json::from_str(object)?;
        let mut members = Vec::from_iter(members);
        members.sort_by_key(|(_, value)| value.get().as_ptr());
        for (key, value) in members {
            let name = if depth == 0 { key } else { format!("{prefix}.{key}") };
            let text = value.get();
            if text.starts_with('{') && depth < MOST_DEPTH {
                self.add_object(text, &name, depth + 1, record)?;
            } else if let Some(index) = self.index_of(name) {
                match text.as_bytes().first() {
                    Some(b'"') => {
                        record.set(index, Cell::plain(&serde_json::from_str::<String>(text)?));
                    }
                    Some(b'n') => {}
                    _ => record.set(index, Cell { text, is_typed: true }),
                }
            }
        }
        Ok(())
    }

    fn index_of(&mut self, name: String) -> Option<usize> {
        if let Some(&index) = self.indices.get(&name) {
            return Some(index);
        }
        let index = self.names.len();
        (index < MOST_COLUMNS && name.len() <= 1000).then(|| {
            self.names.push(name.clone());
            self.indices.insert(name, index);
            index
        })
    }
}
