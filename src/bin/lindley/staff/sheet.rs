//! A roster and its figures as totals, a table, CSV and charts.

use lindley::io::ForecastFile;
use lindley::queue::staff_for;
use lindley::simulate::{Comparison, Report};
use lindley::varying::{Roster, Score};
use lindley::{Figure, Target};
use serde_json::{Map, Value};

use crate::answer::{Answer, number};
use crate::failure::{Failure, Outcome};
use crate::figures::{key_of, unit_of};
use crate::output;
use crate::plot::{Chart, Mark};
use crate::table::{self, Unit};

pub struct Sheet<'a> {
    pub counts: &'a ForecastFile,
    pub roster: &'a Roster,
    /// What the targets call for, beside a roster that was given.
    pub needed: Option<&'a Roster>,
    /// Absent where only the simulation gives figures.
    pub score: Option<&'a Score>,
    pub report: Option<&'a Report>,
    pub targets: &'a [Target],
    pub figures: Vec<Figure>,
    pub within: Option<f64>,
    pub shrinkage: Option<f64>,
}

impl Sheet<'_> {
    pub fn summarize(&self, answer: &mut Answer) -> Outcome<()> {
        let (intervals, servers) = (self.counts.forecast().intervals(), self.roster.servers());
        let hours = intervals[0].duration() / 3600.0;
        let staff = (0..servers.len()).map(|index| Ok(self.staff(index)?.0 as f64));
        answer
            .row("intervals", intervals.len())
            .number("arrivals", Unit::Plain, intervals.iter().map(|it| it.arrivals()).sum())
            .count("peak_servers", servers.iter().copied().max().unwrap_or(0))
            .number("server_hours", Unit::Plain, servers.iter().sum::<u64>() as f64 * hours)
            .number("staff_hours", Unit::Plain, staff.sum::<Outcome<f64>>()? * hours)
            .keep_rows(|row| row != "staff_hours" || self.shrinkage.is_some());
        for &figure in &self.figures {
            let found = match self.score {
                Some(score) => score.overall(figure).ok().map(|value| (value, score.method())),
                None => (self.report.and_then(|report| report.get(figure).ok()))
                    .map(|row| (row.estimate().value(), row.estimate().method())),
            };
            match found {
                Some((value, method)) => {
                    answer.figure(&self.key(figure), unit_of(figure), value, method)
                }
                None => answer.set(&self.key(figure), Value::Null),
            };
        }
        if let Some(score) = self.score {
            let missed = score.intervals().iter().filter(|row| !row.meets_targets()).count();
            if !self.targets.is_empty() {
                answer.count("intervals_missing_targets", missed as u64);
            }
            answer.method("intervals", score.method()).warn_all(score.warnings());
        }
        Ok(())
    }

    /// One object an interval, all with the same keys.
    pub fn lines(&self) -> Outcome<Vec<Map<String, Value>>> {
        let simulated = self.simulated();
        let mut lines = Vec::with_capacity(self.counts.labels().len());
        for (index, interval) in self.counts.forecast().intervals().iter().enumerate() {
            let mut line = Map::new();
            let mut put = |key: &str, value: Value| line.insert(key.into(), value);
            let (staff, fractional_staff) = self.staff(index)?;
            put("time", self.counts.labels()[index].as_str().into());
            put("start", interval.start().into());
            put("arrivals", interval.arrivals().into());
            interval.mean_service().map(|mean| put("mean_service", mean.into()));
            put("servers", self.roster.servers()[index].into());
            put("fractional_servers", self.roster.fractional_servers()[index].into());
            put("staff", staff.into());
            put("fractional_staff", fractional_staff.into());
            self.needed.map(|needed| put("needed_servers", needed.servers()[index].into()));
            for &figure in &self.figures {
                let value = match self.score {
                    Some(_) => self.value(index, figure),
                    None => {
                        simulated[index].iter().find(|pair| pair.0 == figure).map(|pair| pair.1)
                    }
                };
                put(&self.key(figure), value.map(number).into());
            }
            if let Some(score) = self.score.filter(|_| !self.targets.is_empty()) {
                put("meets_targets", score.intervals()[index].meets_targets().into());
            }
            lines.push(line);
        }
        Ok(lines)
    }

    pub fn table(&self, lines: &[Map<String, Value>]) -> String {
        let is_sized = self.roster.fractional_servers().iter().any(|servers| servers.fract() > 0.0);
        let is_shown = |key: &&String| match key.as_str() {
            "staff" => self.shrinkage.is_some(),
            "fractional_staff" => is_sized,
            "start" | "fractional_servers" | "wait_probability" => false,
            "meets_targets" => lines.iter().any(|line| line[*key] == false),
            _ => true,
        };
        let keys: Vec<&String> = lines[0].keys().filter(is_shown).collect();
        let cell = |key: &str, value: &Value| {
            let figure = self.figures.iter().find(|&&figure| self.key(figure) == key);
            let plain = if key == "mean_service" { Unit::Time } else { Unit::Plain };
            match value {
                Value::Number(value) => {
                    let unit = figure.map_or(plain, |&figure| unit_of(figure));
                    unit.show(value.as_f64().unwrap_or_default())
                }
                Value::String(text) if key == "time" => text.clone(),
                Value::String(_) => "infinite".into(),
                Value::Bool(is_met) => if *is_met { "yes" } else { "NO" }.into(),
                _ => "-".into(),
            }
        };
        let heading = |key: &&String| key.replace("_probability", "").replace('_', " ");
        let mut rows = vec![keys.iter().map(heading).collect()];
        rows.extend(
            lines.iter().map(|line| keys.iter().map(|key| cell(key, &line[*key])).collect()),
        );
        table::aligned(&rows)
    }

    /// A row of the check under its interval's own time.
    pub fn label(&self, row: &Comparison) -> (String, Unit) {
        let place = interval_of(row).map_or("overall", |index| &self.counts.labels()[index]);
        let name = row.figure().map_or(row.name().into(), |figure| self.key(figure));
        (format!("{place} {name}"), row.figure().map_or(Unit::Plain, unit_of))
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

        let figure = self.figures[0];
        let name = self.key(figure).replace('_', " ");
        let solved = (0..intervals.len())
            .filter_map(|index| Some((middle(index), self.value(index, figure)?)));
        let simulated = self.simulated().into_iter().enumerate().filter_map(|(index, found)| {
            Some((middle(index), found.iter().find(|pair| pair.0 == figure)?.1))
        });
        let target = self.targets.iter().find(|target| target.figure().over_all_jobs() == figure);
        let ends = [0.0, middle(intervals.len() - 1) + 0.5 * intervals[0].duration()];
        let limit = target.into_iter().flat_map(|target| ends.map(|end| (end, target.limit())));
        let service = Chart::new(
            format!("The {name} of each interval's arrivals"),
            time,
            (&name, unit_of(figure)),
        )
        .with(Mark::Line, "formula", solved)
        .with(Mark::Points, "simulated", simulated)
        .with(Mark::Dashes, "target", limit);
        vec![pool, service]
    }

    /// `service_level` is for the time of `--within`. Any other carries its own.
    fn key(&self, figure: Figure) -> String {
        match figure {
            Figure::ServiceLevel(time) if Some(time) != self.within => {
                format!("service_level_{time}s")
            }
            _ => key_of(figure),
        }
    }

    /// The whole staff that keep an interval's servers at work, and the same without any rounding.
    fn staff(&self, index: usize) -> Outcome<(u64, f64)> {
        if let Some(scheduled) = self.counts.scheduled_staff() {
            return Ok((scheduled[index].ceil() as u64, scheduled[index]));
        }
        let shrinkage = self.shrinkage.unwrap_or(0.0);
        let whole = staff_for(self.roster.servers()[index] as f64, shrinkage)?;
        Ok((whole, self.roster.fractional_servers()[index] / (1.0 - shrinkage)))
    }

    fn value(&self, index: usize, figure: Figure) -> Option<f64> {
        self.score?.intervals()[index].figure(figure).ok()
    }

    /// The estimates of each interval.
    fn simulated(&self) -> Vec<Vec<(Figure, f64)>> {
        let mut found = vec![Vec::new(); self.counts.forecast().intervals().len()];
        for row in self.report.iter().flat_map(|report| report.comparisons()) {
            if let Some((index, figure)) = interval_of(row).zip(row.figure()) {
                found[index].push((figure, row.estimate().value()));
            }
        }
        found
    }
}

fn interval_of(row: &Comparison) -> Option<usize> {
    row.name().strip_prefix("intervals.")?.split('.').next()?.parse().ok()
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
