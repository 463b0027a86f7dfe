//! Many runs of a schedule, watched at the end of each stage.

use super::floor::{self, Draws, Row};
use crate::error::{Result, if_formula};
use crate::queue::Figure;
use crate::simulate::report::Named;
use crate::simulate::sampler::{Stream, streams};
use crate::simulate::system::{Simulator, System};
use crate::simulate::{Estimate, Estimates, Options, Report};
use crate::varying::Schedule;

const DRAIN: &str = "mean_drain_time";

/// The estimates are `mean_drain_time`, and figures at the end of each stage under names such as
/// `stages.0.mean_wait`. Of the figures that the options add, service levels are taken. The main
/// figure is the greatest `mean_in_system`.
///
/// Servers that leave hand back their jobs, as in [`varying`](crate::varying#when-servers-leave).
/// Such a job keeps the work that it has left, and draws its patience afresh.
///
/// ```
/// use lindley::Dist;
/// use lindley::simulate::{self, Options};
/// use lindley::varying::{Schedule, Stage};
///
/// // Ten jobs of 2 s each on one server: the last one starts after 18 s.
/// let rest = Schedule::new(&[Stage::new(0.0, 5.0)?], Dist::deterministic(2.0)?, 1)?;
/// let estimates = simulate::estimate(&rest.with_backlog(10)?, &Options::seeded(1))?;
/// assert_eq!(estimates.get("mean_drain_time")?.value(), 18.0);
/// # Ok::<(), lindley::Error>(())
/// ```
impl System for Schedule {
    const SIMULATOR: Simulator<Self> = Simulator { cross_check, estimate };
}

fn cross_check(schedule: &Schedule, options: &Options) -> Result<Report> {
    let solved = if_formula(schedule.solve())?;
    let (estimates, stages) = simulate(schedule, options)?;
    let mut stages = stages.into_iter();
    estimates.compare(options, |named| {
        let Some(solved) = &solved else { return Ok(None) };
        Ok(Some(match stages.next().zip(named.figure) {
            Some((stage, figure)) => {
                floor::claim(figure, solved.stage_ends()[stage].figure(figure)?, solved.method())
            }
            None => floor::claim(Figure::MeanWait, solved.mean_drain_time(), solved.method()),
        }))
    })
}

fn estimate(schedule: &Schedule, options: &Options) -> Result<Estimates> {
    Ok(simulate(schedule, options)?.0)
}

/// The estimates, and the stage of each but the last.
fn simulate(schedule: &Schedule, options: &Options) -> Result<(Estimates, Vec<usize>)> {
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
    let fullest = |runs: &[Vec<Row>]| -> (usize, Estimate) {
        let present = (0..ends.len()).map(|stage| (stage, read(runs, stage, Figure::MeanInSystem)));
        let fullest = present.max_by(|a, b| a.1.value().total_cmp(&b.1.value()));
        fullest.unwrap_or((0, Estimate::certain(0.0)))
    };
    let size = (jobs, ends.len() + 1, draws.withins.len());
    let (runs, length) = floor::repeat(
        size,
        options,
        |rows, stream| run(rows, stream).map(drop),
        |runs| fullest(runs).1,
    )?;

    let (mut named, mut stages) = (Vec::new(), Vec::new());
    for stage in 0..ends.len() {
        for figure in floor::figures(&draws.withins, patience) {
            if figure != Figure::Utilization || runs[0][stage].servers > 0.0 {
                named.push(Named::figure(
                    &format!("stages.{stage}."),
                    figure,
                    read(&runs, stage, figure),
                ));
                stages.push(stage);
            }
        }
    }
    named.push(Named::new(DRAIN, read(&runs, ends.len(), Figure::MeanWait)));
    let main = format!("stages.{}.{}", fullest(&runs).0, Figure::MeanInSystem);
    Ok((Estimates::new(named, main, length), stages))
}
