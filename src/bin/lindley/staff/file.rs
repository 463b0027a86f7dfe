//! The flags that name a file of counts and its columns.

use std::path::PathBuf;

use lindley::Workload;
use lindley::io::{ForecastColumns, ForecastFile};

use crate::file_flags::FileFlags;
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

impl CountsFile {
    /// `usual_service` stands in for an empty cell of the service columns.
    pub fn read(
        &self,
        workload: Workload,
        usual_service: Option<f64>,
    ) -> lindley::Result<ForecastFile> {
        let mut columns = ForecastColumns::new(&self.count_column);
        columns = self.time_column.iter().fold(columns, |it, name| it.with_time(name));
        columns = self.service_column.iter().fold(columns, |it, name| it.with_service(name));
        columns = self.roster_column.iter().fold(columns, |it, name| it.with_roster(name));
        columns = self.interval.into_iter().try_fold(columns, ForecastColumns::with_interval)?;
        columns =
            usual_service.into_iter().try_fold(columns, ForecastColumns::with_usual_service)?;
        columns.read(&self.file, workload, &self.flags.read_options()?)
    }
}
