//! Many runs of a roster, with the totals of each interval.

use rand_distr::{Distribution, StandardNormal};

use super::day::{Day, Setting};
use super::rows::{self, Row};
use crate::error::Result;
use crate::key::Part;
use crate::queue::Figure;
use crate::simulate::estimates::Named;
use crate::simulate::sampler::Stream;
use crate::simulate::{Estimates, Options, pool};
use crate::varying::{Piece, Roster};

/// Always the real day, with its carry-over. The main figure is the mean wait over all intervals,
/// or the chance of waiting where the forecast has an error.
pub(crate) fn estimate(roster: &Roster, options: &Options) -> Result<Estimates> {
    let forecast = roster.forecast();
    let (load, intervals) = (&forecast.workload, forecast.intervals());
    let (rules, withins) = (pool::rules_of(load, 0), rows::withins(roster.withins(), options));
    let mut figures = rows::figures(&withins, &rules);
    figures.push(Figure::MeanResponse);
    figures.extend(load.patience().map(|_| Figure::ServedMeanWait));
    let setting = Setting::new(load.service(), rules, withins);
    let days = forecast.open_runs(|index| roster.is_open(index)).into_iter();
    let days: Vec<_> = days
        .map(|day| (day.start, forecast.pieces(day, |index| roster.servers()[index])))
        .collect();
    let run = |day: &mut Day, stream: &mut Stream| {
        for (first, pieces) in &days {
            let score: f64 = StandardNormal.sample(stream);
            day.open(&pieces[0]);
            for (index, piece) in (*first..).zip(pieces) {
                let spread = forecast.log_spread(index);
                let arrival_rate = piece.arrival_rate * (spread * (score - 0.5 * spread)).exp();
                day.run(&Piece { arrival_rate, ..*piece }, Some(index), |_| false)?;
            }
            let closing =
                Piece { end: f64::INFINITY, arrival_rate: 0.0, ..pieces[pieces.len() - 1] };
            day.run(&closing, None, |path| path.observer().uncounted == 0)?;
        }
        Ok(())
    };
    let read = |runs: &[Vec<Row>], rows: std::ops::Range<usize>, figure: Figure| {
        let total = |all: &Vec<Row>| {
            let parts = all[rows.clone()].iter().map(|row| row.parts(figure, &setting.withins));
            parts.fold((0.0, 0.0), |sum, part| (sum.0 + part.0, sum.1 + part.1))
        };
        rows::estimate_of(figure, runs.iter().map(total))
    };
    let main = if forecast.is_uncertain() { Figure::WaitProbability } else { Figure::MeanWait };
    let (count, jobs) = (intervals.len(), intervals.iter().map(|row| row.arrivals()).sum());
    let size = (&setting, jobs, count);
    rows::repeat(size, options, run, |runs| {
        let mut named = Vec::new();
        for index in 0..count {
            for &figure in &figures {
                if runs.iter().any(|rows| rows[index].parts(figure, &setting.withins).1 > 0.0) {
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
