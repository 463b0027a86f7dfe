//! A file of counts, as intervals in order of time.

use std::path::PathBuf;

use lindley::io::{DurationColumn, Row, Table, TimeForm};
use lindley::varying::{Forecast, Interval};

use super::clock;
use super::sequence::Sequence;
use crate::failure::{Failure, Outcome};
use crate::file_flags::FileFlags;
use crate::table::Unit;
use crate::values;

#[derive(Debug, clap::Args)]
pub struct CountsFile {
    /// A table with one row an interval, or - for standard input
    pub file: PathBuf,
    /// The column with the start of each interval. Without it, rows follow one another
    #[arg(long, value_name = "COLUMN", required_unless_present = "interval")]
    time_column: Option<String>,
    /// The column with the jobs expected in each interval
    #[arg(long, value_name = "COLUMN")]
    count_column: String,
    /// The column with each interval's mean service time, as NAME or NAME=TIME; repeats are added
    #[arg(long, value_name = "COLUMN")]
    pub service_column: Vec<String>,
    /// Score the roster in this column: the staff scheduled, before any --shrinkage is taken off
    #[arg(long, value_name = "COLUMN")]
    pub roster_column: Option<String>,
    /// The length of an interval [default: the commonest step between the times]
    #[arg(long, value_name = "TIME", value_parser = values::time)]
    interval: Option<f64>,
    #[command(flatten)]
    flags: FileFlags,
}

#[derive(Debug)]
pub struct Counts {
    pub intervals: Vec<Interval>,
    /// Each start as the file has it.
    pub labels: Vec<String>,
    pub scheduled: Option<Vec<f64>>,
    pub warnings: Vec<String>,
}

#[derive(Debug)]
pub struct Entry {
    pub line: u64,
    pub label: String,
    pub start: f64,
    pub form: TimeForm,
    count: f64,
    mean_service: Option<f64>,
    scheduled: f64,
}

impl Counts {
    /// The whole servers that the file's roster leaves at work.
    pub fn servers_present(&self, shrinkage: f64) -> Option<Vec<u64>> {
        let present = |staff: &f64| (staff * (1.0 - shrinkage) * (1.0 + 1e-12)) as u64;
        self.scheduled.as_ref().map(|staff| staff.iter().map(present).collect())
    }
}

impl CountsFile {
    /// `usual_service` stands in for an empty cell of the service columns.
    pub fn read(&self, usual_service: Option<f64>) -> Outcome<Counts> {
        let (mut entries, mut warnings) = self.entries(usual_service)?;
        warnings.extend(clock::put_in_order(&mut entries, self.interval));
        let duration = self.duration(&entries, &mut warnings)?;
        // An interval without arrivals has no handle time, and keeps the pace of the one before.
        let mut pace = entries.iter().find_map(|entry| entry.mean_service);
        let mut intervals = Vec::with_capacity(entries.len());
        for entry in &entries {
            pace = entry.mean_service.or(pace);
            let interval = Interval::new(entry.start, duration, entry.count);
            let interval = pace.into_iter().fold(interval, |it, mean| it?.with_mean_service(mean));
            intervals.push(interval.map_err(|error| self.fault(entry, error))?);
        }
        let scheduled =
            self.roster_column.as_ref().map(|_| entries.iter().map(|it| it.scheduled).collect());
        let labels = entries.into_iter().map(|entry| entry.label).collect();
        Ok(Counts { intervals, labels, scheduled, warnings })
    }

    fn entries(&self, usual_service: Option<f64>) -> Outcome<(Vec<Entry>, Vec<String>)> {
        let names = self.time_column.iter().chain([&self.count_column]);
        let names = names.chain(&self.service_column).chain(&self.roster_column);
        let names: Vec<&str> = names.map(String::as_str).collect();
        let table = Table::open(&self.file, &names, &self.flags.read_options()?)?;
        let time = self.time_column.as_ref().map(|name| table.instant_column(name)).transpose()?;
        let count = table.column(&self.count_column)?;
        let services = self.service_column.iter().map(|name| table.duration_column(name));
        let services = services.collect::<Result<Vec<_>, _>>()?;
        let roster = self.roster_column.as_ref().map(|name| table.column(name)).transpose()?;
        let mut sequence = time.is_none().then(|| Sequence::new(table.columns(), &count));
        let mut entries = Vec::new();
        let summary = table.for_each_row(|row| {
            let amount = |column| match row.number(column)? {
                value if value < 0.0 => {
                    Err(row.cell_error(column, format_args!("{value} is negative")))
                }
                value => Ok(value),
            };
            let ((start, form), label) = match &time {
                Some(time) => (row.instant_with_form(time)?, row.instant_text(time).into_owned()),
                None => (
                    (entries.len() as f64 * self.interval.unwrap_or(0.0), TimeForm::Count),
                    (entries.len() + 1).to_string(),
                ),
            };
            let count = amount(&count)?;
            let has_service = count > 0.0 && !services.is_empty();
            let mean_service =
                has_service.then(|| handle_time(row, &services, usual_service)).transpose()?;
            let scheduled = roster.as_ref().map_or(Ok(0.0), amount)?;
            if let Some(sequence) = &mut sequence {
                sequence.admit(row, count)?;
            }
            entries.push(Entry {
                line: row.line(),
                label,
                start,
                form,
                count,
                mean_service,
                scheduled,
            });
            Forecast::require_room_for(entries.len())
        })?;
        let mut warnings = summary.warnings().to_vec();
        if let Some(sequence) = sequence {
            warnings.extend(sequence.warnings(&entries, summary.skipped_rows()));
        }
        Ok((entries, warnings))
    }

    /// The length of an interval, once the sorted entries are seen not to overlap.
    fn duration(&self, entries: &[Entry], warnings: &mut Vec<String>) -> Outcome<f64> {
        let steps =
            || entries.windows(2).map(|pair| (&pair[0], &pair[1], pair[1].start - pair[0].start));
        if let Some((first, again, _)) =
            steps().find(|step| step.2 == 0.0 && self.time_column.is_some())
        {
            let has_dates = self.flags.date_column.is_some() || again.form != TimeForm::TimeOfDay;
            let advice = clock::advice_on_duplicate(entries, again, has_dates);
            return Err(self.fault(
                again,
                format_args!(
                    "the interval at {:?} is a duplicate of line {}; {advice}",
                    again.label, first.line
                ),
            ));
        }
        let duration =
            self.interval.or_else(|| clock::commonest(steps().map(|step| step.2).collect()));
        let duration = duration.ok_or_else(|| {
            Failure::usage("one row does not show how long an interval is; give --interval")
        })?;
        let length = Unit::Time.show(duration);
        if let Some((before, early, step)) = steps().find(|step| step.2 < duration * (1.0 - 1e-6)) {
            return Err(self.fault(early, format_args!(
                "{:?} is {} after line {}, but an interval lasts {length}; check the time, --interval and --time-unit",
                early.label, Unit::Time.show(step), before.line
            )));
        }
        let is_short = |step: f64| step > duration * (1.0 + 1e-6) && step < duration * 2.5;
        let skipped_hour = clock::before_skipped_hour(entries, duration);
        warnings.extend(skipped_hour.map(clock::skipped_hour_warning));
        let is_explained = |before: &Entry| skipped_hour.is_some_and(|it| it.line == before.line);
        if let Some((before, ..)) = steps().find(|step| is_short(step.2) && !is_explained(step.0)) {
            warnings.push(format!(
                "intervals last {length}, so the short gap after {:?} (line {}) counts as closed; is a row missing?",
                before.label, before.line
            ));
        }
        let is_number = |entry: &Entry| entry.form == TimeForm::BareNumber;
        if self.interval.is_none() && duration <= 100.0 && entries.iter().all(is_number) {
            warnings.push(format!(
                "the times are read as seconds, so an interval lasts {length}; if they are not, give --time-unit"
            ));
        }
        Ok(duration)
    }

    fn fault(&self, entry: &Entry, problem: impl std::fmt::Display) -> Failure {
        Failure::usage(format_args!("{}, line {}: {problem}", self.file.display(), entry.line))
    }
}

fn handle_time(row: Row, columns: &[DurationColumn], usual: Option<f64>) -> lindley::Result<f64> {
    if let Some(usual) = usual.filter(|_| columns.iter().all(|column| row.text(column).is_empty()))
    {
        return Ok(usual);
    }
    match columns.iter().map(|column| row.duration(column)).sum::<lindley::Result<f64>>()? {
        0.0 => {
            Err(row
                .cell_error(&columns[0], "an interval with arrivals needs a service time above 0"))
        }
        total => Ok(total),
    }
}
