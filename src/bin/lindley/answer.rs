//! An answer, built once and written as JSON, as a table, or as one flat row.
//!
//! An answer may hold others as parts: classes, stations, policies. Their warnings and methods
//! count towards the whole.

use std::fmt::Display;

use lindley::{Error, Method, MethodKind};
use serde_json::{Map, Value, json};

use crate::failure::{Failure, Outcome, Status};
use crate::table::{self, Unit};

/// With more parts than this, the table has a row for each, unless they have far more figures.
const MOST_COLUMNS: usize = 5;

#[derive(Debug, Clone, Default)]
pub struct Answer {
    title: String,
    json: Map<String, Value>,
    /// One name for each value, such as `wait_p99` and `replay.mean_wait`.
    flat: Map<String, Value>,
    rows: Vec<Row>,
    blocks: Vec<String>,
    methods: Vec<(String, Method)>,
    warnings: Vec<String>,
    without_formula: Vec<String>,
    status: Status,
}

#[derive(Debug, Clone)]
struct Row {
    key: String,
    text: String,
    kind: Option<MethodKind>,
}

impl Answer {
    /// The title heads the table: the model, or the name of a part.
    pub fn new(title: impl Display) -> Self {
        Self { title: title.to_string(), ..Self::default() }
    }

    /// A value for JSON and `--batch` that the table leaves out.
    pub fn set(&mut self, key: &str, value: impl Into<Value>) -> &mut Self {
        let value = value.into();
        flatten(key, &value, &mut self.flat);
        self.json.insert(key.into(), value);
        self
    }

    pub fn count(&mut self, key: &str, count: u64) -> &mut Self {
        self.set(key, count).row(key, count)
    }

    pub fn text(&mut self, key: &str, text: impl Display) -> &mut Self {
        self.set(key, text.to_string()).row(key, text)
    }

    /// A number that has no method of its own, such as an input.
    pub fn number(&mut self, key: &str, unit: Unit, value: f64) -> &mut Self {
        self.set(key, number(value)).row(key, unit.show(value))
    }

    /// A computed number, with the method behind it.
    pub fn figure(&mut self, key: &str, unit: Unit, value: f64, method: Method) -> &mut Self {
        self.number(key, unit, value).method(key, method)
    }

    /// A figure that may be absent: `null` with a warning, unless the input is at fault.
    pub fn try_figure(
        &mut self,
        key: &str,
        unit: Unit,
        found: lindley::Result<(f64, Method)>,
    ) -> Outcome<&mut Self> {
        match found {
            Ok((value, method)) => return Ok(self.figure(key, unit, value, method)),
            Err(error) if error.is_invalid_input() => return Err(error.into()),
            Err(Error::NoFormula { .. }) => self.without_formula.push(key.into()),
            Err(error) => {
                self.warnings.push(format!("{key} is left out: {}", Failure::from(error)))
            }
        }
        Ok(self.set(key, Value::Null).row(key, "-"))
    }

    /// Records the method behind the value at `key`.
    pub fn method(&mut self, key: &str, method: Method) -> &mut Self {
        if let Some(row) = self.rows.iter_mut().find(|row| row.key == key) {
            row.kind = Some(method.kind());
        }
        self.methods.push((key.into(), method));
        self
    }

    /// A row of the table that JSON leaves out. Underscores in the key show as spaces.
    pub fn row(&mut self, key: &str, text: impl Display) -> &mut Self {
        self.rows.push(Row { key: key.into(), text: text.to_string(), kind: None });
        self
    }

    /// Keeps only these rows in the table. JSON keeps all.
    pub fn keep_rows(&mut self, keep: impl Fn(&str) -> bool) -> &mut Self {
        self.rows.retain(|row| keep(&row.key));
        self
    }

    /// Text for people, under the rows: a sentence, or a table from [`table::aligned`].
    pub fn block(&mut self, text: impl Display) -> &mut Self {
        self.blocks.push(text.to_string().trim_end().to_owned() + "\n");
        self
    }

    pub fn warn(&mut self, warning: impl Display) -> &mut Self {
        let warning = crate::file_flags::in_terms_of_flags(warning);
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
        self
    }

    pub fn warn_all(&mut self, warnings: &[impl Display]) -> &mut Self {
        warnings.iter().fold(self, Self::warn)
    }

    /// Moves the value at `key`, in JSON alone, into the list `list` as `{label: argument, value}`.
    pub fn move_to_list(&mut self, key: &str, list: &str, label: &str, argument: Value) {
        let value = self.json.shift_remove(key);
        if let Value::Array(entries) = self.json.entry(list).or_insert(json!([])) {
            entries.push(json!({ label: argument, "value": value }));
        }
        if let Some(method) = self.method_at(key) {
            let weakest = self.method_at(list).map_or(method, |other| other.weaker(method));
            self.methods.retain(|(name, _)| name != list);
            self.methods.push((list.into(), weakest));
        }
    }

    /// Sets one more key in an entry of a list that [`Self::move_to_list`] made.
    pub fn add_to_entry(&mut self, list: &str, place: usize, key: &str, value: Value) {
        if let Some(Value::Object(entry)) = self.json.get_mut(list).and_then(|it| it.get_mut(place))
        {
            entry.insert(key.into(), value);
        }
    }

    /// Parts as the JSON list `key`, and side by side in the table.
    pub fn list(&mut self, key: &str, parts: &[Self]) -> &mut Self {
        for (index, part) in parts.iter().enumerate() {
            self.absorb(&format!("{key}.{index}"), part);
        }
        self.json.insert(key.into(), parts.iter().map(Self::to_json).collect());
        self.block(side_by_side(parts))
    }

    /// Parts as JSON objects named by their titles, under `key` or else at the top, and side by
    /// side in the table.
    pub fn named(&mut self, key: Option<&str>, parts: &[Self]) -> &mut Self {
        let prefix = key.map(|key| format!("{key}.")).unwrap_or_default();
        for part in parts {
            self.absorb(&format!("{prefix}{}", part.title), part);
        }
        let objects = parts.iter().map(|part| (part.title.clone(), part.to_json()));
        match key {
            Some(key) => self.json.extend([(key.to_owned(), objects.collect())]),
            None => self.json.extend(objects),
        }
        let spaced = |part: &Self| Self { title: part.title.replace('_', " "), ..part.clone() };
        self.block(side_by_side(&parts.iter().map(spaced).collect::<Vec<_>>()))
    }

    pub fn set_status(&mut self, status: Status) {
        self.status = self.status.max(status);
    }

    pub fn status(&self) -> Status {
        self.status
    }

    pub fn to_json(&self) -> Value {
        let describe = |method: Method| json!({"name": method.name(), "kind": method.kind()});
        let mut object = self.json.clone();
        object.insert("method".into(), self.weakest().map(describe).into());
        let methods = self.methods.iter().map(|(key, method)| (key.clone(), describe(*method)));
        object.insert("methods".into(), methods.collect());
        object.insert("warnings".into(), self.all_warnings().into());
        object.into()
    }

    pub fn to_flat(&self) -> Map<String, Value> {
        let mut row = self.flat.clone();
        row.insert("method".into(), self.weakest().map(|method| method.name()).into());
        row.insert("method_kind".into(), json!(self.weakest().map(|method| method.kind())));
        row.insert("warnings".into(), self.all_warnings().join(" | ").into());
        row
    }

    pub fn to_text(&self) -> String {
        let is_mixed = self.methods.windows(2).any(|pair| pair[0].1.kind() != pair[1].1.kind());
        let cells = |row: &Row| {
            let kind = row.kind.filter(|_| is_mixed).map(|kind| kind.to_string());
            vec![row.key.replace('_', " "), row.text.clone(), kind.unwrap_or_default()]
        };
        let rows = table::aligned(&self.rows.iter().map(cells).collect::<Vec<_>>());
        let mut methods: Vec<String> = Vec::new();
        for name in self.methods.iter().map(|(_, method)| method.to_string()) {
            if !methods.contains(&name) {
                methods.push(name);
            }
        }
        let method = (!methods.is_empty()).then(|| format!("Method: {}", methods.join("; ")));
        let warnings = self.all_warnings().into_iter().map(|text| format!("Warning: {text}"));
        let footer = method.into_iter().chain(warnings).map(|line| table::wrapped(&line)).collect();
        let mut paragraphs = vec![table::wrapped(&self.title), rows];
        paragraphs.extend(self.blocks.iter().cloned().chain([footer]));
        paragraphs.retain(|text| !text.trim().is_empty());
        paragraphs.join("\n")
    }

    fn absorb(&mut self, path: &str, part: &Self) {
        self.flat
            .extend(part.flat.iter().map(|(key, value)| (format!("{path}.{key}"), value.clone())));
        self.methods
            .extend(part.methods.iter().map(|(key, method)| (format!("{path}.{key}"), *method)));
        self.warnings.extend(part.warnings.iter().map(|text| format!("{}: {text}", part.title)));
        for key in &part.without_formula {
            if !self.without_formula.contains(key) {
                self.without_formula.push(key.clone());
            }
        }
        self.set_status(part.status);
    }

    fn method_at(&self, key: &str) -> Option<Method> {
        self.methods.iter().find(|(name, _)| name == key).map(|&(_, method)| method)
    }

    /// Of methods that rank the same, the one behind the most telling figure.
    fn weakest(&self) -> Option<Method> {
        let all = self.methods.iter().map(|&(_, method)| method);
        self.method_at("mean_wait").into_iter().chain(all).reduce(Method::weaker)
    }

    fn all_warnings(&self) -> Vec<String> {
        let absent = (!self.without_formula.is_empty()).then(|| {
            let names = self.without_formula.join(", ");
            format!("no formula gives {names} for this model; --check estimates by simulation")
        });
        self.warnings.iter().cloned().chain(absent).collect()
    }
}

/// A float for JSON, which has no infinity.
pub fn number(value: f64) -> Value {
    match value {
        f64::INFINITY => "inf".into(),
        f64::NEG_INFINITY => "-inf".into(),
        value => value.into(),
    }
}

/// Lists have no place in a flat row, and are left out.
fn flatten(path: &str, value: &Value, row: &mut Map<String, Value>) {
    match value {
        Value::Object(fields) => {
            fields.iter().for_each(|(key, value)| flatten(&format!("{path}.{key}"), value, row));
        }
        Value::Array(_) => {}
        scalar => row.extend([(path.to_owned(), scalar.clone())]),
    }
}

fn side_by_side(parts: &[Answer]) -> String {
    let mut keys: Vec<&str> = Vec::new();
    for row in parts.iter().flat_map(|part| &part.rows) {
        if !keys.contains(&row.key.as_str()) {
            keys.push(&row.key);
        }
    }
    let heading =
        std::iter::once(String::new()).chain(keys.iter().map(|key| key.replace('_', " ")));
    let mut lines: Vec<Vec<String>> = vec![heading.collect()];
    for part in parts {
        let cell = |key: &&str| {
            let row = part.rows.iter().find(|row| row.key == *key);
            row.map(|row| row.text.clone()).unwrap_or_default()
        };
        lines.push(std::iter::once(part.title.clone()).chain(keys.iter().map(cell)).collect());
    }
    if parts.len() <= MOST_COLUMNS.max(keys.len() / 2) {
        let column = |index: usize| lines.iter().map(|line| line[index].clone()).collect();
        lines = (0..=keys.len()).map(column).collect();
    }
    table::aligned(&lines)
}
