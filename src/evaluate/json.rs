//! An evaluation as the JSON that the command prints.

use std::collections::HashMap;

use serde::{Serialize, Serializer};
use serde_json::{Map, Value, json};

use super::check::{Comparison, Report};
use super::evaluation::{Detail, weakest, without_formula};
use super::{Evaluation, Key, Measure, Part, Reading};
use crate::deferral;
use crate::error::{Error, Result};
use crate::method::Method;
use crate::queue::Figure;
use crate::warning::Warning;

type Found = (Key, Result<Reading>);

impl Serialize for Evaluation {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        self.to_json().serialize(serializer)
    }
}

impl Evaluation {
    fn to_json(&self) -> Value {
        let mut root = json!({});
        let (whole, parts): (Vec<_>, Vec<_>) =
            self.details.iter().partition(|it| it.0 == Part::Whole);
        for (_, name, detail) in whole {
            *at(&mut root, name) = detail.to_json();
        }
        if let Some(within) = self.within {
            root["within"] = within.into();
        }
        for (part, name, detail) in parts {
            *at(at(&mut root, &path(*part)), name) = detail.to_json();
        }
        for (key, found) in &self.figures {
            self.put_figure(at(&mut root, &path(key.part)), key.measure, found);
        }
        if let Some(meets) = self.meets_targets {
            root["meets_targets"] = meets.into();
        }
        if let Some(report) = &self.check {
            root["check"] = check_json(report);
        }
        let mut methods = Map::new();
        for (part, figures) in self.by_part() {
            let (path, own) = (path(part), self.methods(&figures));
            match part {
                Part::Whole => methods.extend(own),
                // There are too many of these to list each figure's method.
                Part::Interval(_) | Part::ClassAtStation { .. } => {}
                _ => {
                    methods.extend(
                        own.iter().map(|(name, it)| (format!("{path}.{name}"), it.clone())),
                    );
                    let warnings = self
                        .warnings_by_part
                        .iter()
                        .filter(|it| it.0 == part)
                        .map(|it| it.1.clone());
                    let warnings: Vec<Warning> =
                        warnings.chain(without_formula(figures.iter().copied())).collect();
                    put_summary(at(&mut root, &path), weakest(readings(&figures)), own, &warnings);
                }
            }
        }
        if let Some(method) =
            weakest(self.iter().filter(|it| matches!(it.0.part, Part::Interval(_))))
        {
            methods.insert("intervals".into(), json!(method));
        }
        if let Some(method) = weakest(self.iter().filter(|it| matches!(it.0.part, Part::Point(_))))
        {
            methods.insert("curve".into(), json!(method));
        }
        put_summary(&mut root, self.method(), methods, &self.warnings);
        root
    }

    fn by_part(&self) -> Vec<(Part, Vec<&Found>)> {
        let (mut parts, mut places) = (Vec::new(), HashMap::new());
        for figure in self
            .figures
            .iter()
            .filter(|it| !matches!(it.0.part, Part::Interval(_) | Part::Point(_)))
        {
            let place = *places.entry(figure.0.part.to_string()).or_insert(parts.len());
            parts.extend((place == parts.len()).then(|| (figure.0.part, Vec::new())));
            parts[place].1.push(figure);
        }
        parts
    }

    fn put_figure(&self, object: &mut Value, measure: Measure, found: &Result<Reading>) {
        let value = found.as_ref().map_or(Value::Null, |reading| match measure {
            Measure::Servers | Measure::Replicas | Measure::MaxSafeWaitingRoom
                if reading.value.is_finite() =>
            {
                (reading.value as u64).into()
            }
            _ => number(reading.value),
        });
        match (list_of(measure), found) {
            (None, _) => object[self.name(measure)] = value,
            (Some((list, ..)), Err(Error::Unstable { .. })) => object[list] = Value::Null,
            (Some((list, label, argument)), _) => {
                let mut entry = json!({ label: argument, "value": value });
                if let Ok(Reading { interval: Some(interval), .. }) = found {
                    entry["interval"] = pair(*interval);
                }
                match &mut object[list] {
                    Value::Array(entries) => entries.push(entry),
                    empty => *empty = json!([entry]),
                }
            }
        }
    }

    /// The method of each figure by its name, and the weakest of each list by the list's.
    fn methods(&self, figures: &[&Found]) -> Map<String, Value> {
        let mut methods = Map::new();
        for (key, reading) in readings(figures) {
            let mut method = json!(reading.method);
            if let Some(interval) = reading.interval {
                method["interval"] = pair(interval);
            }
            methods.insert(self.name(key.measure), method);
            if let Some((list, ..)) = list_of(key.measure) {
                let listed = readings(figures)
                    .filter(|it| list_of(it.0.measure).is_some_and(|it| it.0 == list));
                methods.entry(list).or_insert_with(|| json!(weakest(listed)));
            }
        }
        methods
    }

    fn name(&self, measure: Measure) -> String {
        match measure.figure() {
            Some(Figure::ServiceLevel(time)) if Some(time) == self.within => "service_level".into(),
            Some(Figure::ServiceLevel(time)) => format!("service_level_{time}s"),
            _ => measure.to_string(),
        }
    }
}

fn readings(figures: &[&Found]) -> impl Iterator<Item = (Key, Reading)> {
    figures.iter().filter_map(|(key, found)| Some((*key, *found.as_ref().ok()?)))
}

fn put_summary(
    object: &mut Value,
    method: Option<Method>,
    methods: Map<String, Value>,
    warnings: &[Warning],
) {
    object["method"] = json!(method);
    object["methods"] = methods.into();
    object["warnings"] = warnings.iter().map(Warning::message).collect();
    object["warning_kinds"] = warnings.iter().map(|warning| warning.kind().to_string()).collect();
}

/// The list that a figure with an argument goes in, with the argument's label and value.
fn list_of(measure: Measure) -> Option<(&'static str, &'static str, Value)> {
    Some(match measure {
        Measure::Queue(Figure::WaitQuantile(p)) => ("wait_quantiles", "p", p.into()),
        Measure::Queue(Figure::ResponseQuantile(p)) => ("response_quantiles", "p", p.into()),
        Measure::Queue(Figure::ServedWaitQuantile(p)) => ("served_wait_quantiles", "p", p.into()),
        Measure::Queue(Figure::ServedResponseQuantile(p)) => {
            ("served_response_quantiles", "p", p.into())
        }
        Measure::Queue(Figure::StateProbability(jobs)) => {
            ("state_probabilities", "jobs", jobs.into())
        }
        Measure::Capacity(deferral::Figure::CapacityQuantile(p)) => {
            ("capacity_quantiles", "p", p.into())
        }
        Measure::UtilityQuantile(p) => ("utility_quantiles", "p", p.into()),
        _ => return None,
    })
}

fn path(part: Part) -> String {
    match part {
        Part::Policy(_) => format!("policies.{part}"),
        _ => part.to_string(),
    }
}

/// The value at a path of names and list indices, made as far as it is not there yet.
fn at<'a>(root: &'a mut Value, path: &str) -> &'a mut Value {
    path.split_terminator('.').fold(root, |value, step| match step.parse::<usize>() {
        Ok(index) => {
            match value {
                Value::Array(items) => items.resize(items.len().max(index + 1), Value::Null),
                _ => *value = vec![Value::Null; index + 1].into(),
            }
            &mut value[index]
        }
        Err(_) => &mut value[step],
    })
}

/// JSON has no infinity.
fn number(value: f64) -> Value {
    match value {
        f64::INFINITY => "inf".into(),
        f64::NEG_INFINITY => "-inf".into(),
        value => value.into(),
    }
}

fn pair((low, high): (f64, f64)) -> Value {
    json!([number(low), number(high)])
}

impl Detail {
    fn to_json(&self) -> Value {
        match self {
            Detail::None => Value::Null,
            Detail::Flag(flag) => (*flag).into(),
            Detail::Count(count) => (*count).into(),
            Detail::Number(value) => number(*value),
            Detail::Text(text) => text.as_str().into(),
        }
    }
}

fn check_json(report: &Report) -> Value {
    let row = |row: &Comparison| {
        json!({
            "name": row.name(),
            "formula": row.formula().map(number),
            "estimate": number(row.estimate().value()),
            "interval": pair(row.estimate().interval()),
            "error": row.error().map(number),
            "tolerance": row.tolerance().map(number),
            "verdict": row.verdict(),
        })
    };
    let figures: Value = report.comparisons().iter().map(row).collect();
    json!({ "verdict": report.verdict(), "jobs": report.jobs(), "warm_up_jobs": report.warm_up_jobs(), "figures": figures })
}
