//! A histogram in Prometheus's text format, as a scrape of `/metrics` gives it.

use std::collections::BTreeMap;
use std::path::Path;

use regex_lite::Regex;

use super::source::{Lines, Source};
use super::{file_error, listed, unit};
use crate::dist::Dist;
use crate::error::{Error, Result};
use crate::units::quoted;

const MOST_BYTES: u64 = 256 << 20;
/// A name that ends in `_bucket` or `_sum`, its labels, and its value. A time stamp may follow.
const SAMPLE: &str =
    r#"^\s*([A-Za-z_:][\w:.]*)_(bucket|sum)\b\s*(?:\{((?:[^"}]|"(?:[^"\\]|\\.)*")*)\})?\s+(\S+)"#;
const LABEL: &str = r#"([\w.]+)\s*=\s*"((?:[^"\\]|\\.)*)""#;

/// Which histogram of a file to read, and how.
#[derive(Default)]
pub(super) struct Selection<'a> {
    pub(super) metric: Option<&'a str>,
    /// The seconds in one unit of the bounds.
    pub(super) unit: Option<f64>,
    /// The labels that a series must have, with their values.
    pub(super) labels: Vec<(&'a str, &'a str)>,
}

/// One set of labels of one metric.
#[derive(Default)]
struct Series {
    buckets: Vec<(f64, f64)>,
    sum: Option<f64>,
}

type Metrics = BTreeMap<String, BTreeMap<Vec<(String, String)>, Series>>;

/// The law of all selected series together.
pub(super) fn read(path: &str, selection: &Selection<'_>) -> Result<Dist> {
    let (source, _) = Source::open(Path::new(path))?.unpacked(MOST_BYTES, None)?.decoded()?;
    let mut lines = Lines::new(source);
    let mut metrics = scan(&mut lines)?;
    let refused = |problem: String| file_error(&lines.name, None, problem);
    // A summary has a sum too, but no buckets.
    metrics.retain(|_, all| all.values().any(|series| !series.buckets.is_empty()));
    let names: Vec<String> = metrics.keys().cloned().collect();
    let name = match (selection.metric, &names[..]) {
        (_, []) => {
            return Err(refused(
                "has no histogram: no line like NAME_bucket{le=\"0.1\"} 42".into(),
            ));
        }
        (None, [only]) => only.as_str(),
        (None, _) => {
            return Err(refused(format!(
                "has the histograms {}; add metric=NAME to the law",
                listed(&names)
            )));
        }
        (Some(name), _) => name.strip_suffix("_bucket").unwrap_or(name),
    };
    let all = metrics.get(name).ok_or_else(|| {
        refused(format!("has no histogram {}, but has {}", quoted(name), listed(&names)))
    })?;
    let has_labels = |labels: &[(String, String)]| {
        selection.labels.iter().all(|wanted| labels.iter().any(|it| (&*it.0, &*it.1) == *wanted))
    };
    let mut chosen =
        all.iter().filter(|it| has_labels(it.0) && !it.1.buckets.is_empty()).map(|it| it.1);
    let first = chosen.next().ok_or_else(|| {
        let labels: Vec<String> =
            all.keys().flatten().map(|it| format!("{}={}", it.0, it.1)).collect();
        refused(format!("has no series of {name} with those labels; it has {}", listed(&labels)))
    })?;
    let (mut buckets, mut sum) = (first.buckets.clone(), first.sum);
    for series in chosen {
        if !series.buckets.iter().map(|it| it.0).eq(buckets.iter().map(|it| it.0)) {
            return Err(refused(format!(
                "has series of {name} with different bounds; add where=LABEL=VALUE to the law"
            )));
        }
        buckets.iter_mut().zip(&series.buckets).for_each(|(total, it)| total.1 += it.1);
        sum = sum.zip(series.sum).map(|(total, more)| total + more);
    }
    if buckets.last().is_some_and(|last| last.0.is_finite()) {
        return Err(refused(format!(
            "has no bucket of {name} with le=\"+Inf\", so it may be cut short"
        )));
    }
    let unit = selection.unit.or(unit::in_name(name).0).ok_or_else(|| {
        refused(format!(
            "does not say in the name {name} what its unit is; add unit=1s or unit=1ms to the law"
        ))
    })?;
    buckets.iter_mut().for_each(|bucket| bucket.0 *= unit);
    Dist::histogram(&buckets, sum.map(|sum| sum * unit)).map_err(|error| match error {
        Error::Invalid { .. } => refused(format!("in {name}, {error}")),
        error => error,
    })
}

fn scan(lines: &mut Lines<'_>) -> Result<Metrics> {
    let compiled =
        |pattern| Regex::new(pattern).map_err(|error| Error::invalid("a pattern", pattern, error));
    let (sample, label, mut metrics) = (compiled(SAMPLE)?, compiled(LABEL)?, Metrics::new());
    while lines.advance()? {
        let (text, number) = (lines.text.trim(), Some(lines.number));
        if text.starts_with('#') || !(text.contains("_bucket") || text.contains("_sum")) {
            continue;
        }
        let refused =
            |problem: &str| file_error(&lines.name, number, format!("{} {problem}", quoted(text)));
        let Some(found) = sample.captures(text) else {
            let name = text.split(['{', ' ', '\t']).next().unwrap_or_default();
            if name.ends_with("_bucket") || name.ends_with("_sum") {
                return Err(refused("is not a name, its labels and a value"));
            }
            continue;
        };
        let pairs = label.captures_iter(found.get(3).map_or("", |it| it.as_str()));
        let (bound, mut labels): (Vec<_>, Vec<_>) =
            pairs.map(|it| (it[1].to_owned(), it[2].to_owned())).partition(|it| it.0 == "le");
        labels.sort();
        let value: f64 = found[4].parse().map_err(|_| refused("has a value that is no number"))?;
        let series = metrics.entry(found[1].to_owned()).or_default().entry(labels).or_default();
        let is_repeated = match (&found[2], bound.first()) {
            ("sum", _) => series.sum.replace(value).is_some(),
            (_, Some((_, bound))) => {
                let bound: f64 =
                    bound.parse().map_err(|_| refused("has a bound that is no number"))?;
                let place = series.buckets.binary_search_by(|it| it.0.total_cmp(&bound));
                place.inspect_err(|&at| series.buckets.insert(at, (bound, value))).is_ok()
            }
            (_, None) => false,
        };
        if is_repeated {
            return Err(refused("repeats a series; keep one scrape in the file"));
        }
    }
    Ok(metrics)
}
