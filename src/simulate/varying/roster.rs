//! Many runs of a roster, with the totals of each interval.

use rand_distr::{Distribution, StandardNormal};

use super::floor::{self, Draws, Row};
use crate::error::{Error, Result};
use crate::key::Part;
use crate::queue::{Discipline, Figure};
use crate::simulate::estimates::Named;
use crate::simulate::sampler::Stream;
use crate::simulate::{Estimates, Options};
use crate::varying::{Piece, Roster};

/// Always the real day, with its carry-over. The main figure is the mean wait over all intervals,
/// or the chance of waiting where the forecast has an error.
pub(crate) fn estimate(roster: &Roster, options: &Options) -> Result<Estimates> {
    let forecast = roster.forecast();
    let (load, intervals) = (&forecast.workload, forecast.intervals());
    if load.can_block() || load.discipline != Discipline::default() {
        let reason = "intervals are simulated only for one unlimited queue, served in order";
        return Err(Error::no_answer("the simulation", reason));
    }
    let draws =
        Draws::new(load.service(), load.patience(), floor::withins(roster.withins(), options));
    let days = forecast.open_runs(|index| roster.is_open(index)).into_iter();
    let days: Vec<_> = days
        .map(|day| (day.start, forecast.pieces(day, |index| roster.servers()[index])))
        .collect();
    let run = |rows: &mut [Row], stream: &mut Stream| {
        for (first, pieces) in &days {
            let score: f64 = StandardNormal.sample(stream);
            let mut floor = draws.floor(rows, stream);
            for (index, piece) in (*first..).zip(pieces) {
                let spread = forecast.log_spread(index);
                let arrival_rate = piece.arrival_rate * (spread * (score - 0.5 * spread)).exp();
                floor.run(&Piece { arrival_rate, ..*piece }, Some(index), |_| false)?;
            }
            let closing =
                Piece { end: f64::INFINITY, arrival_rate: 0.0, ..pieces[pieces.len() - 1] };
            floor.run(&closing, None, |floor| floor.uncounted == 0)?;
        }
        Ok(())
    };
    let read = |runs: &[Vec<Row>], rows: std::ops::Range<usize>, figure: Figure| {
        let total = |all: &Vec<Row>| {
            let parts = all[rows.clone()].iter().map(|row| row.parts(figure, &draws.withins));
            parts.fold((0.0, 0.0), |sum, part| (sum.0 + part.0, sum.1 + part.1))
        };
        floor::estimate_of(figure, runs.iter().map(total))
    };
    let main = if forecast.is_uncertain() { Figure::WaitProbability } else { Figure::MeanWait };
    let (count, jobs) = (intervals.len(), intervals.iter().map(|row| row.arrivals()).sum());
    let size = (jobs, count, draws.withins.len());
    let figures = floor::figures(&draws.withins, load.patience());
    floor::repeat(size, options, run, |runs| {
        let mut named = Vec::new();
        for index in 0..count {
            for &figure in &figures {
                if runs.iter().any(|rows| rows[index].parts(figure, &draws.withins).1 > 0.0) {
                    let estimate = read(runs, index..index + 1, figure);
                    named.push(Named::new(Part::Interval(index), figure, estimate));
                }
            }
        }
        named.extend(
            figures.iter().map(|&it| Named::new(Part::Whole, it, read(runs, 0..count, it))),
        );
        Estimates::new(named, main)
    })
}
