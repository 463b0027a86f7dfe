//! Many runs of a schedule, watched at the end of each stage.

use super::day::{Counter, Day, Setting};
use super::rows::{self, Row};
use crate::error::Result;
use crate::key::{Key, Measure, Part};
use crate::queue::Figure;
use crate::simulate::engine::{Path, Rules};
use crate::simulate::estimates::Named;
use crate::simulate::sampler::{Sampler, Stream, streams};
use crate::simulate::{Estimates, Options};
use crate::varying::Schedule;

/// The main figure is the greatest mean number present at the end of a stage.
pub(crate) fn estimate(schedule: &Schedule, options: &Options) -> Result<Estimates> {
    let (pieces, ends) = (schedule.pieces(), schedule.stage_ends());
    let before_drain = Schedule::pieces_before_drain(&pieces);
    let drain_start = before_drain.checked_sub(1).map_or(0.0, |last| pieces[last].end);
    let Schedule { stages: _, service, servers: _, patience, backlog, startup_delay: _ } = schedule;
    let rules = Rules { patience: patience.as_ref().map(Sampler::new), ..Rules::new(0) };
    let withins = rows::withins(Vec::new(), options);
    let mut figures = rows::figures(&withins, &rules);
    figures.extend(options.figures.iter().filter(|it| matches!(it, Figure::WaitQuantile(_))));
    let setting = Setting::new(service, rules, withins);
    let is_drained =
        |path: &Path<Counter>| path.stations()[0].present() <= path.stations()[0].servers();
    // The row after the last stage counts the time to drain, as if it were a wait.
    let run = |day: &mut Day| -> Result<u64> {
        day.open(&pieces[0]);
        (0..*backlog).try_for_each(|_| day.path.add_job(0))?;
        let (mut stage, mut drained) = (0, None);
        for (index, piece) in pieces.iter().enumerate() {
            if index >= before_drain && drained.is_none() {
                day.run(piece, None, is_drained)?;
                drained = is_drained(&day.path).then_some(day.path.now() - drain_start);
            }
            day.run(piece, None, |path| piece.end.is_infinite() && path.observer().uncounted == 0)?;
            if ends.get(stage) == Some(&piece.end) {
                day.probe(stage)?;
                stage += 1;
            }
        }
        day.rows()[stage].arrivals += 1.0;
        day.rows()[stage].wait += drained.unwrap_or(f64::INFINITY);
        Ok(day.path.arrived())
    };
    let stages = schedule.stages().iter();
    let mut jobs = schedule.backlog as f64
        + stages.map(|stage| stage.arrival_rate() * stage.duration()).sum::<f64>();
    // Jobs go on arriving while the queue drains, and one trial run tells roughly how many.
    if let Some(mut stream) = streams(!options.seed).next().filter(|_| jobs < 1e7) {
        jobs = jobs.max(run(&mut setting.day(ends.len() + 1, &mut stream))? as f64);
    }
    let read = |runs: &[Vec<Row>], row: usize, figure: Figure| match figure {
        Figure::WaitQuantile(p) => rows::wait_quantile(runs, row, p, service.mean()),
        _ => rows::estimate_of(
            figure,
            runs.iter().map(|rows| rows[row].parts(figure, &setting.withins)),
        ),
    };
    let size = (&setting, jobs, ends.len() + 1);
    let experiment = |day: &mut Day, _: &mut Stream| run(day).map(drop);
    rows::repeat(size, options, experiment, |runs| {
        let mut named = Vec::new();
        for stage in 0..ends.len() {
            for &figure in &figures {
                if figure != Figure::Utilization || runs[0][stage].servers > 0.0 {
                    named.push(Named::new(Part::Stage(stage), figure, read(runs, stage, figure)));
                }
            }
        }
        let drain = read(runs, ends.len(), Figure::MeanWait);
        named.push(Named::new(Part::Whole, Measure::MeanDrainTime, drain));
        let present = |stage: usize| read(runs, stage, Figure::MeanInSystem).value();
        let fullest = (0..ends.len()).max_by(|&a, &b| present(a).total_cmp(&present(b)));
        Estimates::new(named, Key::new(Part::Stage(fullest.unwrap_or(0)), Figure::MeanInSystem))
    })
}
