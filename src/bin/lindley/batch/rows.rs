//! A batch's output: each question's cells beside its result.

use std::collections::HashSet;

use serde_json::{Map, Value};

use crate::output;

type Fields = Map<String, Value>;

/// Starts the name of a flag's column, and of a label that a result's name would hide.
pub const INPUT_PREFIX: &str = "input.";

/// One row for each pair of cells and result. No column holds both, even where a row has no answer.
pub fn joined(pairs: Vec<(Fields, Fields)>) -> Vec<Fields> {
    let of_results: HashSet<String> =
        pairs.iter().flat_map(|pair| pair.1.keys()).cloned().collect();
    let join = |(cells, result): (Fields, Fields)| {
        let mut row = Fields::new();
        for (name, cell) in &cells {
            let mut key = name.clone();
            while of_results.contains(&key) || key != *name && cells.contains_key(&key) {
                key.insert_str(0, INPUT_PREFIX);
            }
            row.insert(key, cell.clone());
        }
        row.extend(result);
        row
    };
    pairs.into_iter().map(join).collect()
}

pub fn to_csv(rows: &[Fields]) -> Result<String, Box<dyn std::error::Error>> {
    let mut names = Map::new();
    for name in rows.iter().flat_map(Map::keys) {
        names.entry(name).or_insert(Value::Null);
    }
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(names.keys().map(|name| output::inert(name).into_owned()))?;
    for row in rows {
        writer.write_record(names.keys().map(|name| match row.get(name) {
            None | Some(Value::Null) => String::new(),
            Some(Value::String(text)) => output::inert(text).into_owned(),
            Some(value) => value.to_string(),
        }))?;
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}
