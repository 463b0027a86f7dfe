//! Many runs of a schedule, watched at the end of each stage.

use super::floor::{self, Draws, Row};
use crate::error::Result;
use crate::key::{Key, Measure, Part};
use crate::queue::Figure;
use crate::simulate::estimates::Named;
use crate::simulate::sampler::{Stream, streams};
use crate::simulate::{Estimates, Options};
use crate::varying::Schedule;

/// The main figure is the greatest mean number present at the end of a stage.
pub(crate) fn estimate(schedule: &Schedule, options: &Options) -> Result<Estimates> {
    let (pieces, ends) = (schedule.pieces(), schedule.stage_ends());
    let before_drain = Schedule::pieces_before_drain(&pieces);
    let drain_start = before_drain.checked_sub(1).map_or(0.0, |last| pieces[last].end);
    let patience = schedule.patience.as_ref();
    let draws = Draws::new(&schedule.service, patience, floor::withins(Vec::new(), options));
    // The row after the last stage counts the time to drain, as if it were a wait.
    let run = |rows: &mut [Row], stream: &mut Stream| -> Result<u64> {
        let mut floor = draws.floor(rows, stream);
        floor.set_servers(pieces[0].servers);
        (0..schedule.backlog).try_for_each(|_| floor.add_job(None))?;
        let (mut stage, mut drained) = (0, None);
        for (index, piece) in pieces.iter().enumerate() {
            if index >= before_drain && drained.is_none() {
                floor.run(piece, None, |floor| floor.queued == 0)?;
                drained = (floor.queued == 0).then_some(floor.now - drain_start);
            }
            if floor.now < piece.end {
                floor.run(piece, None, |floor| piece.end.is_infinite() && floor.uncounted == 0)?;
            }
            if ends.get(stage) == Some(&piece.end) {
                floor.probe(stage);
                stage += 1;
            }
        }
        floor.rows[stage].arrivals += 1.0;
        floor.rows[stage].wait += drained.unwrap_or(f64::INFINITY);
        Ok(floor.arrived)
    };
    let stages = schedule.stages().iter();
    let mut jobs = schedule.backlog as f64
        + stages.map(|stage| stage.arrival_rate() * stage.duration()).sum::<f64>();
    // Jobs go on arriving while the queue drains, and one trial run tells roughly how many.
    if let Some(mut stream) = streams(!options.seed).next().filter(|_| jobs < 1e7) {
        jobs = jobs.max(run(&mut vec![Row::default(); ends.len() + 1], &mut stream)? as f64);
    }
    let read = |runs: &[Vec<Row>], row: usize, figure: Figure| {
        floor::estimate_of(figure, runs.iter().map(|rows| rows[row].parts(figure, &draws.withins)))
    };
    let size = (jobs, ends.len() + 1, draws.withins.len());
    let experiment = |rows: &mut [Row], stream: &mut Stream| run(rows, stream).map(drop);
    floor::repeat(size, options, experiment, |runs| {
        let mut named = Vec::new();
        for stage in 0..ends.len() {
            for figure in floor::figures(&draws.withins, patience) {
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
