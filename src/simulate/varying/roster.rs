//! Many runs of a roster, with the totals of each interval.

use rand_distr::{Distribution, StandardNormal};

use super::floor::{self, Draws, Row};
use crate::error::{Error, Result, if_formula};
use crate::queue::{Discipline, Figure};
use crate::simulate::report::Named;
use crate::simulate::sampler::Stream;
use crate::simulate::system::{Simulator, System};
use crate::simulate::{Estimates, Options, Report};
use crate::varying::{Piece, Roster};

/// The figures of each open interval have names such as `intervals.3.service_level(20)`, and those
/// of all together such as `mean_wait`. That is the main figure, or `wait_probability` where the
/// forecast has an error.
///
/// The simulation is always of the real day, with its carry-over. So under
/// [`Staffing::Stationary`](crate::varying::Staffing::Stationary) it shows where that method is wrong.
///
/// ```
/// use lindley::simulate::{self, Options, Verdict};
/// use lindley::varying::Forecast;
/// use lindley::{Dist, Target, Workload};
///
/// let calls = Workload::poisson(0.0, Dist::exponential(180.0)?)?;
/// let morning = Forecast::from_counts(calls, 900.0, &[50.0, 80.0, 30.0])?;
/// let roster = morning.roster_for(&[Target::service_level(0.8, 20.0)?])?;
/// let report = simulate::cross_check(&roster, &Options::seeded(1))?;
/// assert_eq!(report.verdict(), Verdict::Agrees, "{report}");
/// # Ok::<(), lindley::Error>(())
/// ```
impl System for Roster {
    const SIMULATOR: Simulator<Self> = Simulator { cross_check, estimate };
}

fn cross_check(roster: &Roster, options: &Options) -> Result<Report> {
    let mut withins = floor::withins(Vec::new(), options).into_iter();
    let roster = withins.try_fold(roster.clone(), Roster::with_service_level)?;
    let score = if_formula(roster.solve())?;
    let (estimates, rows) = simulate(&roster, options)?;
    let mut rows = rows.into_iter();
    estimates.compare(options, |named| {
        let Some((score, figure)) = score.as_ref().zip(named.figure) else { return Ok(None) };
        let value = match rows.next() {
            Some(row) => score.intervals()[row].figure(figure),
            None => score.overall(figure),
        };
        Ok(value.ok().map(|value| floor::claim(figure, value, score.method())))
    })
}

fn estimate(roster: &Roster, options: &Options) -> Result<Estimates> {
    Ok(simulate(roster, options)?.0)
}

/// The estimates, and the interval of each that has one.
fn simulate(roster: &Roster, options: &Options) -> Result<(Estimates, Vec<usize>)> {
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
    let (runs, length) = floor::repeat(size, options, run, |runs| read(runs, 0..count, main))?;

    let figures = floor::figures(&draws.withins, load.patience());
    let (mut named, mut rows) = (Vec::new(), Vec::new());
    for index in 0..count {
        for &figure in &figures {
            if runs.iter().any(|rows| rows[index].parts(figure, &draws.withins).1 > 0.0) {
                let estimate = read(&runs, index..index + 1, figure);
                named.push(Named::figure(&format!("intervals.{index}."), figure, estimate));
                rows.push(index);
            }
        }
    }
    named.extend(
        figures.iter().map(|&figure| Named::figure("", figure, read(&runs, 0..count, figure))),
    );
    Ok((Estimates::new(named, main, length), rows))
}
