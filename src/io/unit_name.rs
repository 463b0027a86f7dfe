//! What a column's name says of the unit of its plain numbers.

use super::Assumption;
use crate::units::quoted;

/// Each unit's seconds, its name in a message, and its spellings.
const UNITS: [(f64, &str, &str); 7] = [
    (1e-9, "nanoseconds", "ns nsec nanos nanoseconds"),
    (1e-6, "microseconds", "us µs μs usec usecs micros microseconds"),
    (1e-3, "milliseconds", "ms msec msecs millis millisecs milliseconds millisekunden"),
    (1.0, "seconds", "s sec secs second seconds sek sekunden secondes seg segundos secondi"),
    (60.0, "minutes", "min mins minute minutes minuten minutos minuti"),
    (3600.0, "hours", "hr hrs hour hours stunden heures horas"),
    (86_400.0, "days", "day days tage jours días"),
];

#[derive(Debug, Clone, PartialEq)]
pub(super) enum NamedUnit {
    /// The name ends in it, as `latency_ms`, `durationMs` and `AHT (min.)` do.
    Stated(f64, &'static str),
    /// This word may be a unit, as in `min_per_call`, or not, as in `min_latency`.
    Suspected(String),
}

impl NamedUnit {
    pub(super) fn seconds(&self) -> Option<f64> {
        match *self {
            Self::Stated(seconds, _) => Some(seconds),
            Self::Suspected(_) => None,
        }
    }

    pub(super) fn assumption(&self, column: &str) -> Assumption {
        let reading = match self {
            Self::Stated(_, unit) => format!("{unit}, by its name"),
            Self::Suspected(word) => format!("seconds, though {} may be its unit", quoted(word)),
        };
        let text = format!("column {} is read as {reading}", quoted(column));
        Assumption { text, is_doubtful: self.seconds().is_none() }
    }
}

/// `None` where nothing speaks against seconds.
pub(super) fn unit_in_name(name: &str) -> Option<NamedUnit> {
    let words = words(name);
    let (last, before) = words.split_last()?;
    let stem = name.trim_end_matches([')', ']', '.', ' ']);
    let ends_in_word = stem.ends_with(char::is_alphabetic);
    let is_set_off = stem.trim_end_matches(char::is_alphabetic).ends_with(['(', '[', '_']);
    let is_divisor = before.last().is_some_and(|word| word == "per");
    let spelling = if last == "h" && is_set_off { "hours" } else { last };
    if let Some((seconds, unit)) = unit_of(spelling).filter(|_| ends_in_word && !is_divisor) {
        return (seconds != 1.0).then_some(NamedUnit::Stated(seconds, unit));
    }
    if words.iter().any(|word| word != "s" && unit_of(word).is_some_and(|unit| unit.0 == 1.0)) {
        return None;
    }
    let bracketed = name.split(['(', '[']).skip(1).filter_map(|it| it.split([')', ']']).next());
    let mut bracketed = bracketed.filter(|text| text.contains(char::is_alphabetic)).peekable();
    let in_brackets = bracketed.peek().map(|text| text.trim().to_owned());
    if bracketed.any(|text| text.trim() == "s") {
        return None;
    }
    let is_letter = ["m", "h", "d"].contains(&last.as_str()) && !before.is_empty() && ends_in_word;
    let known = words.iter().find(|word| unit_of(word).is_some_and(|unit| unit.0 != 1.0));
    known.or(is_letter.then_some(last)).cloned().or(in_brackets).map(NamedUnit::Suspected)
}

fn unit_of(word: &str) -> Option<(f64, &'static str)> {
    let unit = UNITS.iter().find(|unit| unit.2.split(' ').any(|spelling| spelling == word))?;
    Some((unit.0, unit.1))
}

/// In lower case. A capital after a small letter starts a word.
fn words(name: &str) -> Vec<String> {
    let (mut spaced, mut follows_small) = (String::new(), false);
    for letter in name.chars() {
        if follows_small && letter.is_uppercase() {
            spaced.push(' ');
        }
        follows_small = letter.is_lowercase();
        spaced.push(if letter.is_alphabetic() { letter } else { ' ' });
    }
    spaced.split_whitespace().map(str::to_lowercase).collect()
}
