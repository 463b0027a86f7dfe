//! The values that a sweep gives its flag.

use crate::command_line::{CommandLine, Setting, WRITING};
use crate::failure::{Failure, Outcome};
use crate::values;

const MOST_STEPS: u64 = 1000;
const FORM: &str = "FLAG=FROM..TO or FLAG=A,B,C, such as arrival-rate=100/s..150/s";

pub struct Range {
    /// The flag, and after a dot the setting within its value, as in `service.scv`.
    pub name: String,
    /// What follows the number in the first value: `ms`, `/h`, `%`, or `x` for factors.
    pub unit: String,
    pub points: Vec<Point>,
    is_whole: bool,
}

pub struct Point {
    pub text: String,
    /// In the range's unit, unless the value is a name or a law.
    pub number: Option<f64>,
}

impl Range {
    pub fn read(line: &CommandLine) -> Outcome<Self> {
        let [text] = line.texts("sweep").collect::<Vec<_>>()[..] else {
            return Err(Failure::usage(format!("give --sweep once, as {FORM}")));
        };
        let refuse = |rule: &str| Failure::usage(format!("--sweep is {text:?}, but must {rule}"));
        let malformed = || refuse(&format!("be {FORM}"));
        let (name, values) = text.split_once('=').ok_or_else(malformed)?;
        let name = name.trim().trim_start_matches('-').to_lowercase().replace('_', "-");
        let inputs = line.flags.iter().filter(|flag| flag.get_action().takes_values());
        let mut inputs = inputs
            .filter_map(|flag| Some((flag.get_long()?, flag)))
            .filter(|it| !WRITING.contains(&it.0) && it.0 != "batch" && !it.0.starts_with("sweep"));
        let longs: Vec<&str> = inputs.clone().map(|it| it.0).collect();
        let (_, flag) = inputs
            .find(|it| Some(it.0) == name.split('.').next())
            .ok_or_else(|| refuse(&format!("start with one of {}", longs.join(", "))))?;
        let is_whole = flag.get_value_names().is_some_and(|it| it[0] == "K" || it[0] == "N");
        let ends = values.split_once("..").filter(|_| !values.contains('='));
        let texts: Vec<&str> = match ends {
            Some((from, to)) => vec![from, to],
            None if values.contains([';', '=']) => values.split(';').collect(),
            None => values.split(',').collect(),
        };
        let units = texts.iter().filter_map(|text| split_number(text)).map(|it| it.1);
        let unit = units.into_iter().find(|unit| !unit.is_empty()).unwrap_or("").to_owned();
        // A bare end of a range has the other's unit, as in 100..150/h.
        let number = |text: &str| match split_number(text)? {
            (number, own) if own == unit || own.is_empty() && ends.is_some() => Some(number),
            _ => {
                let ratio = |read: fn(&str) -> lindley::Result<f64>| {
                    Some(read(text).ok()? / read(&format!("1{unit}")).ok()?)
                };
                [values::time, values::rate, values::share].into_iter().find_map(ratio)
            }
        };
        let mut points: Vec<Point> = texts
            .iter()
            .map(|text| Point { text: text.trim().into(), number: number(text) })
            .collect();
        if ends.is_some() {
            let (from, to) = points[0].number.zip(points[1].number).ok_or_else(malformed)?;
            let counts = is_whole && unit.is_empty();
            let usual = Some((to - from).abs() as u64).filter(|&span| counts && span <= 30);
            let steps = line.texts("sweep-steps").next().map(values::count).transpose();
            let steps = steps.ok().map(|steps| steps.unwrap_or(usual.unwrap_or(10).max(1)));
            let steps =
                steps.filter(|steps| (1..=MOST_STEPS).contains(steps)).ok_or_else(|| {
                    Failure::usage(format!(
                        "--sweep-steps must be a whole number from 1 to {MOST_STEPS}"
                    ))
                })?;
            let point = |step: u64| {
                let share = step as f64 / steps as f64;
                let number = tidy(from * (1.0 - share) + to * share, counts);
                Point { text: format!("{number}{unit}"), number: Some(number) }
            };
            points = (0..=steps).map(point).collect();
            points.dedup_by(|a, b| a.text == b.text);
        } else if line.has("sweep-steps") {
            return Err(refuse("be a range FROM..TO to go with --sweep-steps"));
        } else if !(2..=MOST_STEPS as usize + 1).contains(&points.len()) {
            return Err(refuse(&format!("have 2 to {} values, as {FORM}", MOST_STEPS + 1)));
        }
        Ok(Self { name, unit, points, is_whole })
    }

    /// What people call the input.
    pub fn label(&self) -> String {
        match (self.name.as_str(), self.unit.as_str()) {
            ("class" | "stage", "x") => "arrival rates".into(),
            (name, _) => name.replace(['-', '.'], " "),
        }
    }

    /// The flag's words at a point. A factor or a setting changes each value that the flag was given.
    pub fn settings(&self, line: &CommandLine, point: &Point) -> Outcome<Vec<Setting<'_>>> {
        let (flag, key) = self.name.split_once('.').unwrap_or((&self.name, ""));
        let factor = point.number.filter(|_| self.unit == "x");
        let word = |value: String| (flag, Some(format!("--{flag}={value}")));
        if factor.is_none() && (key.is_empty() || !line.has(flag)) {
            let key = if key.is_empty() { String::new() } else { format!("{key}=") };
            return Ok(vec![word(key + &point.text)]);
        }
        let changed = |given: &str| {
            let setting = format!("{key}=");
            let is_start = |at: &usize| *at == 0 || given[..*at].ends_with([':', ',', ' ']);
            let found = given.match_indices(&setting).map(|it| it.0).find(is_start);
            let start = if key.is_empty() { 0 } else { found? + setting.len() };
            let end = given[start..].find(',').map_or(given.len(), |length| start + length);
            let new = match factor {
                Some(factor) => split_number(&given[start..end])
                    .map(|(old, unit)| format!("{}{unit}", tidy(old * factor, self.is_whole)))?,
                None => point.text.clone(),
            };
            Some([&given[..start], &new, &given[end..]].concat())
        };
        if line.texts(flag).all(|given| changed(given).is_none()) {
            return Err(Failure::usage(match key {
                "" => format!(
                    "--sweep multiplies --{flag}, so give that as a number; for a law, sweep {flag}.mean"
                ),
                _ => format!(
                    "--sweep changes {key}= in --{flag}, so give that with a value for {key}="
                ),
            }));
        }
        Ok(line.texts(flag).map(|given| word(changed(given).unwrap_or(given.into()))).collect())
    }
}

/// A value in seconds, per second, as a share or as a factor.
pub fn magnitude(text: &str) -> Option<f64> {
    let plain = split_number(text).filter(|it| it.1 == "x").map(|it| it.0);
    plain.or_else(|| {
        values::time(text).or_else(|_| values::rate(text)).or_else(|_| values::share(text)).ok()
    })
}

/// The number that a value starts with, and the rest.
fn split_number(text: &str) -> Option<(f64, &str)> {
    let text = text.trim();
    let digits = text.find(|c: char| !c.is_ascii_digit() && !"._eE+-".contains(c));
    let (number, rest) = text.split_at(digits.unwrap_or(text.len()));
    Some((number.replace('_', "").parse().ok().filter(|it: &f64| it.is_finite())?, rest.trim()))
}

/// Without the rounding error of a step, so that 0.1 + 0.2 is written 0.3.
fn tidy(number: f64, is_whole: bool) -> f64 {
    if is_whole { number.round() } else { format!("{number:.11e}").parse().unwrap_or(number) }
}
