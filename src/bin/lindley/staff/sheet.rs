//! A roster and its figures as totals, a table, CSV and charts.

use lindley::evaluate::{Key, Part};
use lindley::io::ForecastFile;
use lindley::varying::Roster;
use lindley::{Evaluation, Figure, MethodKind, Target};
use serde_json::{Map, Value};

use crate::failure::{Failure, Outcome};
use crate::figures::{cell, label, unit_of};
use crate::output;
use crate::plot::{Chart, Mark};
use crate::table::{self, Cell, Layout, Unit};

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

    pub fn charts(&self) -> Vec<Chart> {
        let intervals = self.counts.forecast().intervals();
        let origin = intervals[0].start();
        let steps = |value: &dyn Fn(usize) -> f64| {
            let mut points = Vec::new();
            for (index, interval) in intervals.iter().enumerate() {
                let start = interval.start() - origin;
                if let Some(&(end, _)) = points
                    .last()
                    .filter(|last: &&(f64, f64)| start - last.0 > 1e-6 * interval.duration())
                {
                    points.extend([(end, 0.0), (start, 0.0)]);
                }
                points.extend([(start, value(index)), (start + interval.duration(), value(index))]);
            }
            points
        };
        let middle =
            |index: usize| intervals[index].start() - origin + 0.5 * intervals[index].duration();
        let axis =
            format!("time since {}", self.counts.labels()[0].chars().take(40).collect::<String>());
        let time = (axis.as_str(), Unit::Time);
        let servers = |roster: &Roster| steps(&|index| roster.servers()[index] as f64);
        let loads = self.roster.forecast().offered_loads();
        let pool = Chart::new("Servers in each interval", time, ("servers", Unit::Plain))
            .with(Mark::Line, "servers", servers(self.roster))
            .with(Mark::Line, "offered load", steps(&|index| loads[index]))
            .with(Mark::Dashes, "needed", self.needed.map(servers).unwrap_or_default());

        let first = self.evaluation.iter().find_map(|(key, _)| key.measure().figure());
        let (figure, method) = (first.unwrap_or(Figure::MeanWait), self.evaluation.method());
        let name = label(figure);
        let point = |key: Key, value: f64| match key.part() {
            Part::Interval(index) if key.measure() == figure.into() => Some((middle(index), value)),
            _ => None,
        };
        let answered =
            self.evaluation.iter().filter_map(|(key, reading)| point(key, reading.value()));
        let checked = self.evaluation.check().into_iter().flat_map(|report| report.comparisons());
        let simulated = checked.filter_map(|row| point(row.key(), row.estimate().value()));
        let target = self.targets.iter().find(|target| target.figure().over_all_jobs() == figure);
        let ends = [0.0, middle(intervals.len() - 1) + 0.5 * intervals[0].duration()];
        let limit = target.into_iter().flat_map(|target| ends.map(|end| (end, target.limit())));
        let service = Chart::new(
            format!("The {name} of each interval's arrivals"),
            time,
            (&name, unit_of(figure)),
        )
        .with(Mark::Line, method.map_or(MethodKind::Exact, |method| method.kind()), answered)
        .with(Mark::Points, "check", simulated)
        .with(Mark::Dashes, "target", limit);
        vec![pool, service]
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
