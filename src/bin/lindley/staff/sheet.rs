//! A roster and its figures as a table and as CSV.

use lindley::io::ForecastFile;
use lindley::varying::Roster;
use lindley::{Evaluation, MethodKind, Target};
use serde_json::{Map, Value};

use crate::failure::{Failure, Outcome};
use crate::figures::cell;
use crate::output;
use crate::table::{self, Cell, Layout};

pub struct Sheet<'a> {
    pub counts: &'a ForecastFile,
    pub roster: &'a Roster,
    /// What the targets call for, beside a roster that was given.
    pub needed: Option<&'a Roster>,
    pub evaluation: &'a Evaluation,
    pub targets: &'a [Target],
}

impl Sheet<'_> {
    /// The evaluation's intervals with the file's labels, in the order of the CSV's columns.
    pub fn lines(&self, intervals: Value) -> Vec<Map<String, Value>> {
        let Value::Array(intervals) = intervals else { return Vec::new() };
        let line = |(index, interval): (usize, Value)| {
            let mut line =
                Map::from_iter([("time".into(), self.counts.labels()[index].as_str().into())]);
            let mut meets = None;
            for (key, value) in
                if let Value::Object(fields) = interval { fields } else { Map::new() }
            {
                let needed = self.needed.filter(|_| key == "fractional_staff");
                if key == "meets_targets" {
                    meets = Some((key, value))
                } else {
                    line.extend([(key, value)])
                }
                line.extend(
                    needed.map(|needed| ("needed_servers".into(), needed.servers()[index].into())),
                );
            }
            line.extend(meets);
            line
        };
        intervals.into_iter().enumerate().map(line).collect()
    }

    pub fn table(&self, lines: &[Map<String, Value>]) -> String {
        let is_shown = |key: &&String| match key.as_str() {
            "staff" => lines.iter().any(|line| line["staff"] != line["servers"]),
            "fractional_staff" => {
                self.roster.fractional_servers().iter().any(|it| it.fract() > 0.0)
            }
            "start" | "fractional_servers" | "wait_probability" => false,
            "meets_targets" => lines.iter().any(|line| line[*key] == false),
            _ => true,
        };
        let keys: Vec<&String> = lines[0].keys().filter(is_shown).collect();
        let heading = |key: &&String| Cell::from(key.replace("_probability", "").replace('_', " "));
        let mut rows = vec![keys.iter().map(heading).collect()];
        rows.extend(
            lines.iter().map(|line| keys.iter().map(|key| cell(key, &line[*key], line)).collect()),
        );
        let is_simulated =
            self.evaluation.method().is_some_and(|it| it.kind() == MethodKind::Simulated);
        table::of_cells(&rows, Layout::Down)
            + if is_simulated { "  The figures of each interval are simulated." } else { "" }
    }
}

pub fn csv(lines: &[Map<String, Value>]) -> Outcome<String> {
    let cell = |value: &Value| match value {
        Value::String(text) => output::inert(&output::printable(text)).into_owned(),
        Value::Null => String::new(),
        value => value.to_string(),
    };
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(lines[0].keys()).map_err(Failure::usage)?;
    for line in lines {
        writer.write_record(line.values().map(cell)).map_err(Failure::usage)?;
    }
    Ok(String::from_utf8_lossy(&writer.into_inner().map_err(Failure::usage)?).into_owned())
}
