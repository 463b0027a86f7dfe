//! `defer FILE`: each policy replayed on a log.

use std::path::{Path, PathBuf};

use lindley::deferral::{CapacityCurve, Demand, Figure, Job, Policy, RandomSubset, Replay, Site};
use lindley::io::Table;

use super::{Args, add_check, describe, part};
use crate::answer::Answer;
use crate::failure::{Failure, Outcome};
use crate::file_flags::FileFlags;
use crate::plot::{self, Chart, Mark};
use crate::table::Unit;
use crate::values;

const HOUR: f64 = 3600.0;
/// About one for each pixel of a plot's width.
const PLOT_STEPS: usize = 720;

#[derive(Debug, clap::Args)]
#[group(id = "log")]
#[command(next_help_heading = "A log of jobs")]
pub struct Flags {
    /// A log with one job a row: CSV, JSON Lines or xlsx; - is standard input
    pub file: Option<PathBuf>,
    /// When a job arrives
    #[arg(long, value_name = "COLUMN")]
    arrival_column: Option<String>,
    /// When it is due: the deadline that the policies are told
    #[arg(long, value_name = "COLUMN")]
    deadline_column: Option<String>,
    /// Its time at full power; repeats are added
    #[arg(long, value_name = "COLUMN")]
    service_column: Vec<String>,
    /// In place of --service-column: the energy that it needs
    #[arg(long, value_name = "COLUMN", conflicts_with = "service_column", requires = "power")]
    energy_column: Option<String>,
    /// When it really leaves, done or not
    #[arg(long, value_name = "COLUMN")]
    leave_column: Option<String>,
    /// Also show the peak and quantiles of the mean capacity in billing windows of this length
    #[arg(long, value_name = "TIME", value_parser = values::time)]
    window: Option<f64>,
    /// Also serve a random subset of the jobs, drawn from --seed
    #[arg(long)]
    random_subset: bool,
    #[command(flatten)]
    reading: FileFlags,
}

impl Flags {
    pub fn is_any_given(&self) -> bool {
        let columns =
            [&self.arrival_column, &self.deadline_column, &self.energy_column, &self.leave_column];
        columns.iter().any(|column| column.is_some())
            || !self.service_column.is_empty()
            || self.window.is_some()
            || self.random_subset
    }
}

/// The log's jobs, and the same jobs had they declared when they really left.
struct Sites {
    declared: Site,
    hindsight: Option<Site>,
}

pub fn run(args: &Args, path: &Path) -> Outcome<Answer> {
    let mut answer = Answer::new("Service deferral, replayed on a log");
    let Sites { declared: site, hindsight } = read(args, path, &mut answer)?;
    let demand = site.demand()?;
    answer.count("jobs", site.job_count()).warn_all(&site.warnings());
    describe(&mut answer, &demand);

    let mut policies = args.policies(&demand)?;
    let steady_policies = policies.clone();
    let in_hindsight = match &hindsight {
        Some(site) => {
            args.policies(&site.demand()?)?.into_iter().map(|policy| site.replay(policy)).collect()
        }
        None => Ok(Vec::new()),
    }?;
    if let Some(max_miss) = args.shared.max_miss {
        let max_power = site.max_power_for(max_miss)?;
        answer.number("max_miss", Unit::Share, max_miss).number(
            "least_max_power",
            Unit::Plain,
            max_power,
        );
        policies.extend(
            args.shared.max_power.is_none().then_some(Policy::CappedLeastLaxity { max_power }),
        );
    }

    let (mut parts, mut curves) = (Vec::new(), Vec::new());
    let mut undeferred_peak = 0.0;
    for (place, &policy) in policies.iter().enumerate() {
        let (schedule, mut part) = (site.replay(policy)?, part(policy));
        replayed(args, &schedule, &mut part)?;
        let (peak, method) = (schedule.capacity().peak(), schedule.method());
        if policy == Policy::Immediate {
            undeferred_peak = peak;
        }
        if let Some(known) = in_hindsight.get(place).map(|schedule| schedule.capacity().peak()) {
            part.figure("hindsight_peak", Unit::Plain, known, method);
            if policy != Policy::Immediate && known < (1.0 - 1e-6) * undeferred_peak {
                part.figure(
                    "gain_kept",
                    Unit::Share,
                    (undeferred_peak - peak) / (undeferred_peak - known),
                    method,
                );
            } else {
                part.row("gain_kept", "");
            }
        }
        stationary(args, &demand, policy, &mut part);
        parts.push(part);
        curves.extend(
            args.plot.plot.is_some().then(|| (policy.to_string(), outline(schedule.capacity()))),
        );
    }
    if args.log.random_subset {
        let level = args.shared.level.unwrap_or(demand.min_level());
        let schedule =
            site.replay_with(&mut RandomSubset::new(level, args.check.seed.unwrap_or(1))?)?;
        let mut part = Answer::new("random_subset");
        replayed(args, &schedule, part.number("level", Unit::Share, level))?;
        parts.push(part);
        curves.push(("Random subset".into(), outline(schedule.capacity())));
    }
    answer.named(Some("policies"), &parts);

    let report = args.cross_check(&demand, &steady_policies)?;
    if report.is_some() {
        answer.warn("--check tests the stationary formulas on Poisson arrivals of the log's jobs, not the replay");
    }
    add_check(&mut answer, report.as_ref());
    if let Some(path) = &args.plot.plot {
        draw(path, &curves)?;
    }
    Ok(answer)
}

fn read(args: &Args, path: &Path, answer: &mut Answer) -> Outcome<Sites> {
    let flags = &args.log;
    let has_work = flags.energy_column.is_some() || !flags.service_column.is_empty();
    let (Some(arrival), Some(deadline), true) =
        (&flags.arrival_column, &flags.deadline_column, has_work)
    else {
        return Err(Failure::usage(
            "a log needs --arrival-column, --deadline-column, and --service-column or --energy-column",
        ));
    };
    // The power is judged before it divides any row's energy.
    let power = args.shared.power.unwrap_or(1.0);
    lindley::deferral::closed_form::mean_capacity(1.0, power)?;

    let named =
        [arrival, deadline].into_iter().chain(&flags.service_column).chain(&flags.energy_column);
    let names: Vec<&str> = named.chain(&flags.leave_column).map(String::as_str).collect();
    let table = Table::open(path, &names, &flags.reading.read_options()?)?;
    let (arrival, deadline) = (table.instant_column(arrival)?, table.instant_column(deadline)?);
    let services = flags.service_column.iter().map(|name| table.duration_column(name));
    let services = services.collect::<lindley::Result<Vec<_>>>()?;
    let energy = flags.energy_column.as_ref().map(|name| table.column(name)).transpose()?;
    let leave = flags.leave_column.as_ref().map(|name| table.instant_column(name)).transpose()?;

    let (mut declared, mut hindsight) = (Vec::new(), Vec::new());
    let summary = table.for_each_row(|row| {
        let start = row.instant(&arrival)?;
        let after_arrival = |column| match row.instant(column)? {
            time if time >= start => Ok(time),
            _ => {
                let (time, start) = (row.instant_text(column), row.instant_text(&arrival));
                Err(row.cell_error(column, format!("{time:?} is before the arrival, {start:?}")))
            }
        };
        let mut service =
            services.iter().map(|column| row.duration(column)).sum::<lindley::Result<f64>>()?;
        if let Some(column) = &energy {
            service = row.number(column)? / power * HOUR;
            if service < 0.0 {
                return Err(row
                    .cell_error(column, format!("the energy {:?} is negative", row.text(column))));
            }
        }
        let due_at = |time| Job::new(start, service, time).map_err(|error| row.error(error));
        let mut job = due_at(after_arrival(&deadline)?)?;
        if let Some(column) = &leave {
            let left = after_arrival(column)?;
            let leaving = |job: Job| job.with_leave(left).map_err(|error| row.error(error));
            job = leaving(job)?;
            hindsight.push(leaving(due_at(left)?)?);
        }
        declared.push(job);
        Ok(())
    })?;
    answer.warn_all(summary.warnings());
    let site = |jobs: &[Job]| Site::new(jobs)?.with_power(power);
    Ok(Sites {
        declared: site(&declared)?,
        hindsight: leave.map(|_| site(&hindsight)).transpose()?,
    })
}

fn replayed(args: &Args, schedule: &Replay, part: &mut Answer) -> Outcome<()> {
    let (curve, method) = (schedule.capacity(), schedule.method());
    let metered = args.log.window.map(|window| curve.averaged(window)).transpose()?;
    let readings = [("peak", "capacity", Some(curve)), ("window_peak", "window", metered.as_ref())];
    for (peak, name, curve) in readings {
        let Some(curve) = curve else { continue };
        part.figure(peak, Unit::Plain, curve.peak(), method);
        for p in args.quantiles() {
            add_quantile(part, name, p, curve.quantile(p)?, method);
        }
    }
    part.figure("variance", Unit::Plain, curve.variance(), method);
    part.figure("cv2", Unit::Plain, curve.cv2(), method);
    part.figure("miss_probability", Unit::Share, schedule.miss_probability(), method);
    if args.log.leave_column.is_some() {
        part.count("unfinished_jobs", schedule.unfinished_jobs());
        let (key, unit, size) = match args.log.energy_column {
            Some(_) => ("undelivered_energy", Unit::Plain, HOUR),
            None => ("undelivered_service", Unit::Time, args.shared.power.unwrap_or(1.0)),
        };
        part.figure(key, unit, schedule.undelivered() / size, method);
    }
    if let Some(frontier) = schedule.mean_frontier() {
        part.figure("frontier", Unit::Time, frontier, method);
    }
    Ok(())
}

/// What the stationary formulas say of the same jobs, where they say anything.
fn stationary(args: &Args, demand: &Demand, policy: Policy, part: &mut Answer) {
    let Ok(capacity) = demand.solve(policy) else { return };
    for p in args.quantiles() {
        if let Ok(value) = capacity.capacity_quantile(p) {
            add_quantile(
                part,
                "formula",
                p,
                value,
                capacity.method_of(Figure::CapacityQuantile(p)),
            );
        }
    }
    if let Ok(variance) = capacity.variance() {
        part.figure(
            "formula_variance",
            Unit::Plain,
            variance,
            capacity.method_of(Figure::Variance),
        );
    }
}

/// As the row `window_p99`, say, and in the list `window_quantiles`.
fn add_quantile(part: &mut Answer, name: &str, p: f64, value: f64, method: lindley::Method) {
    let key = Figure::CapacityQuantile(p).to_string().replacen("capacity", name, 1);
    part.figure(&key, Unit::Plain, value, method);
    part.move_to_list(&key, &format!("{name}_quantiles"), "p", p.into());
}

/// The corners of a curve, from its start. A long one keeps its extremes within each pixel.
fn outline(curve: &CapacityCurve) -> Vec<(f64, f64)> {
    let start = curve.steps().next().map_or(0.0, |step| step.0);
    let corners =
        curve.steps().flat_map(|(from, to, power)| [(from - start, power), (to - start, power)]);
    let corners: Vec<(f64, f64)> = corners.collect();
    if corners.len() <= 2 * PLOT_STEPS {
        return corners;
    }
    let pixel = corners[corners.len() - 1].0 / PLOT_STEPS as f64;
    let in_pixel = corners.chunk_by(|a, b| (a.0 / pixel).floor() == (b.0 / pixel).floor());
    in_pixel
        .flat_map(|corners| {
            let by_power = |a: &&(f64, f64), b: &&(f64, f64)| a.1.total_cmp(&b.1);
            let extremes = [corners.iter().min_by(by_power), corners.iter().max_by(by_power)];
            let mut kept: Vec<_> = extremes.into_iter().flatten().copied().collect();
            kept.sort_by(|a, b| a.0.total_cmp(&b.0));
            corners.first().copied().into_iter().chain(kept).chain(corners.last().copied())
        })
        .collect()
}

/// A chart for each policy, drawn over the first: no deferral.
fn draw(path: &Path, curves: &[(String, Vec<(f64, f64)>)]) -> Outcome<()> {
    let Some(((_, undeferred), others)) = curves.split_first() else { return Ok(()) };
    let chart = |(name, curve): &(String, Vec<(f64, f64)>)| {
        Chart::new(name, ("time since the first arrival", Unit::Time), ("capacity", Unit::Plain))
            .with(Mark::Line, Policy::Immediate, undeferred.iter().copied())
            .with(Mark::Line, name, curve.iter().copied())
    };
    plot::save(path, &others.iter().map(chart).collect::<Vec<_>>())
}
