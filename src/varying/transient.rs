//! A solved schedule: the law at each change, the peaks between them, and the time to drain.

use std::sync::Arc;

use super::chain::Chain;
use super::law::{Budget, Law};
use super::{Piece, Schedule, Snapshot};
use crate::error::Result;
use crate::method::Method;
use crate::numeric::roots;
use crate::require;
use crate::warning::{WarningKind, Warnings};

/// The parts of a piece in which a mean is watched for turning from rise to fall.
const WATCHES: u32 = 4;
const MOST_POINTS: u64 = 100_000;

/// The exact figures of a [`Schedule`] over time.
///
/// The law of the number of jobs is carried forward by uniformization (Jensen, "Markoff chains as
/// an aid in the study of Markoff processes", 1953), on just the states that hold probability.
/// What that leaves out is counted in [`error_bound`](Self::error_bound).
///
/// ```
/// use lindley::Dist;
/// use lindley::varying::{Schedule, Stage};
///
/// let full = Schedule::new(&[Stage::new(5.0, 5.0)?], Dist::exponential(1.0)?, 5)?;
/// let solved = full.with_backlog(10)?.solve()?;
/// assert!((solved.stage_ends()[0].mean_in_system()? - 10.894_090_218_443_5).abs() < 1e-11);
/// assert!(solved.error_bound() < 1e-13);
/// # Ok::<(), lindley::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Transient {
    /// The start of each piece of the stages, as that piece sees it.
    starts: Vec<Snapshot>,
    stage_ends: Vec<Snapshot>,
    /// By the number present, and by the number waiting.
    peaks: [Snapshot; 2],
    drain_start: f64,
    mean_drain_time: f64,
    error_bound: f64,
    pub(crate) warnings: Warnings,
}

impl Transient {
    pub(super) fn new(schedule: &Schedule, patience_rate: f64) -> Result<Self> {
        let (pieces, ends) = (schedule.pieces(), schedule.stage_ends());
        let (duration, budget) = (ends[ends.len() - 1], &mut Budget::new());
        let runs = pieces.chunk_by(|a, b| a.servers == b.servers);
        let supply = runs.map(|run| run[run.len() - 1]).collect();
        let law = Arc::new(Law::point(schedule.backlog));
        let mut now = Snapshot { time: 0.0, piece: pieces[0], law, supply, patience_rate };
        let mut peaks = [now.clone(), now.clone()];
        let (mut starts, mut stage_ends, mut error_bound) = (Vec::new(), Vec::new(), 0.0);
        let before_drain = Schedule::pieces_before_drain(&pieces);
        let mut overload_end = now.clone();
        for (index, &piece) in pieces.iter().enumerate() {
            let is_staged = piece.end <= duration;
            if !is_staged && index >= before_drain {
                break;
            }
            now.piece = piece;
            let start = now.time;
            if is_staged {
                starts.push(now.clone());
            }
            for left in (0..WATCHES).rev() {
                let time = piece.end - (piece.end - start) * f64::from(left) / f64::from(WATCHES);
                let (next, error) = moved(&now, time, budget)?;
                if is_staged {
                    raise_peaks(&mut peaks, &now, &next, budget)?;
                }
                (now, error_bound) = (next, error_bound + error);
            }
            if ends.get(stage_ends.len()) == Some(&piece.end) {
                stage_ends.push(now.clone());
            }
            if index + 1 == before_drain {
                overload_end = now.clone();
            }
        }
        let mean_drain_time = mean_drain_time(&overload_end, &pieces[before_drain..], budget)?;
        let last = pieces[pieces.len() - 1];
        let mut warnings = Warnings::default();
        if last.servers == 0 && patience_rate == 0.0 {
            warnings.push(
                WarningKind::InfiniteMean,
                "the last stage has no servers, so jobs that are left wait for good",
            );
        } else if last.arrival_rate != starts[starts.len() - 1].arrival_rate() {
            warnings.push(
                WarningKind::Overloaded, "the last stage is overloaded, so the time to drain assumes that arrivals stop at its end",
            );
        }
        let drain_start = overload_end.time;
        Ok(Self { starts, stage_ends, peaks, drain_start, mean_drain_time, error_bound, warnings })
    }

    /// The figures at the end of each stage.
    pub fn stage_ends(&self) -> &[Snapshot] {
        &self.stage_ends
    }

    /// The figures at a time from 0 to the end of the last stage.
    pub fn at(&self, time: f64) -> Result<Snapshot> {
        let time = require::within("time", time, 0.0..=self.duration())?;
        Ok(moved(self.start_before(time), time, &mut Budget::new())?.0)
    }

    /// The figures at 2 to 100,000 evenly spaced times, from the start to the end.
    pub fn curve(&self, points: usize) -> Result<Vec<Snapshot>> {
        let name = "the number of points";
        require::limit(name, require::at_least(name, points as u64, 2)?, MOST_POINTS)?;
        let (mut curve, budget) = (Vec::<Snapshot>::new(), &mut Budget::new());
        for point in 0..points {
            let time = self.duration() * (point as f64 / (points - 1) as f64);
            let start = self.start_before(time);
            let from = curve.last().filter(|last| last.time > start.time).unwrap_or(start);
            // Each point is kept, so its memory is charged as work.
            budget.spend(400.0 * from.law.mass.len() as f64)?;
            curve.push(moved(from, time, budget)?.0);
        }
        Ok(curve)
    }

    /// The instant at which the mean number of jobs present is greatest.
    pub fn peak(&self) -> &Snapshot {
        &self.peaks[0]
    }

    /// The instant at which the mean number of jobs waiting is greatest. After a drop in servers
    /// it can be the instant just after the drop.
    pub fn peak_queue(&self) -> &Snapshot {
        &self.peaks[1]
    }

    /// The last time at which work arrives as fast as the servers can do it, or 0 if it never does.
    pub fn drain_start(&self) -> f64 {
        self.drain_start
    }

    /// The mean time from [`drain_start`](Self::drain_start) until the queue is first empty.
    ///
    /// The last stage goes on for as long as that takes. If it is overloaded itself, its
    /// arrivals stop at its end, and a warning says so.
    pub fn mean_drain_time(&self) -> f64 {
        self.mean_drain_time
    }

    /// A bound on what truncation has changed in the probability of any set of states, at the
    /// end of any stage.
    pub fn error_bound(&self) -> f64 {
        self.error_bound
    }

    /// The method behind every figure.
    pub fn method(&self) -> Method {
        Method::exact("uniformization")
    }

    /// What a reader of the figures should know.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    fn duration(&self) -> f64 {
        self.stage_ends[self.stage_ends.len() - 1].time
    }

    fn start_before(&self, time: f64) -> &Snapshot {
        &self.starts[self.starts.partition_point(|start| start.time < time).saturating_sub(1)]
    }
}

/// The snapshot at a later time of the same piece, and the error that the move adds.
fn moved(from: &Snapshot, time: f64, budget: &mut Budget) -> Result<(Snapshot, f64)> {
    let mut law = Law::clone(&from.law);
    let chain = Chain::new(&from.piece, from.patience_rate);
    let error = chain.advance(&mut law, time - from.time, budget)?;
    Ok((Snapshot { time, law: Arc::new(law), ..from.clone() }, error))
}

fn raise_peaks(
    peaks: &mut [Snapshot; 2],
    from: &Snapshot,
    to: &Snapshot,
    budget: &mut Budget,
) -> Result<()> {
    let chain = Chain::new(&from.piece, from.patience_rate);
    for (peak, counts_servers) in peaks.iter_mut().zip([0, 1]) {
        let height = |at: &Snapshot| at.mean_above(counts_servers * at.servers());
        let level = counts_servers * from.servers();
        let slope = |at: &Snapshot| {
            at.law.expect(|jobs| {
                f64::from(jobs >= level) * chain.arrival_rate
                    - f64::from(jobs > level) * chain.departure_rate(jobs)
            })
        };
        let span = to.time - from.time;
        // A law that has settled has a slope of rounding error, and may have overshot on the way.
        let flat = 1e-9 * chain.arrival_rate;
        let turn = if slope(from) > flat && slope(to) <= flat {
            let at = |after: f64, budget: &mut Budget| moved(from, from.time + after, budget);
            let is_settled = slope(to) >= -flat;
            let tolerance = if is_settled { 0.1 } else { 1e-7 };
            let rise = |after| {
                Ok(if after < span { slope(&at(after, budget)?.0) } else { slope(to) } - flat)
            };
            let after = roots::crossing_between(rise, 0.0, span, tolerance)?;
            Some(at(after, budget)?.0)
        } else {
            None
        };
        for candidate in [Some(from), turn.as_ref(), Some(to)].into_iter().flatten() {
            if height(candidate) > height(peak) * (1.0 + 1e-9) {
                *peak = candidate.clone();
            }
        }
    }
    Ok(())
}

/// The mean time until nobody waits. No piece but the last can be overloaded.
fn mean_drain_time(from: &Snapshot, pieces: &[Piece], budget: &mut Budget) -> Result<f64> {
    let (mut law, mut time, mut total) = (Law::clone(&from.law), from.time, 0.0);
    let runs = pieces.chunk_by(|a, b| (a.servers, a.arrival_rate) == (b.servers, b.arrival_rate));
    for piece in runs.map(|run| &run[run.len() - 1]) {
        let chain = Chain { floor: piece.servers + 1, ..Chain::new(piece, from.patience_rate) };
        law = law.at_least(chain.floor);
        total += drain_time_if_held(&chain, &law, budget)?;
        if piece.end.is_finite() {
            chain.advance(&mut law, piece.end - time, budget)?;
            total -= drain_time_if_held(&chain, &law, budget)?;
            time = piece.end;
        }
    }
    Ok(total.max(0.0))
}

/// The mean time from n jobs to n - 1 is t(n) = (1 + λ t(n + 1)) / (the departure rate at n).
fn drain_time_if_held(chain: &Chain, law: &Law, budget: &mut Budget) -> Result<f64> {
    let spare = |jobs: u64| (chain.departure_rate(jobs) - chain.arrival_rate).max(0.0);
    if law.is_empty() {
        return Ok(0.0);
    } else if chain.patience_rate == 0.0 {
        return Ok(law.expect(|jobs| (jobs - chain.servers) as f64) / spare(chain.servers));
    }
    // Start so high that the error of the first guess dies out on the way down.
    let (mut top, mut influence) = (law.end(), 1.0);
    while influence > 1e-15 {
        budget.spend(1000.0)?;
        influence *= chain.arrival_rate / chain.departure_rate(top);
        top += 1;
    }
    budget.spend(10.0 * (top - chain.servers) as f64)?;
    let (mut step, mut above, mut total) = (1.0 / spare(top), 0.0, 0.0);
    for jobs in (chain.floor..top).rev() {
        step = (1.0 + chain.arrival_rate * step) / chain.departure_rate(jobs);
        let index = jobs.checked_sub(law.first);
        above += index.and_then(|index| law.mass.get(index as usize)).unwrap_or(&0.0);
        total += above * step;
    }
    Ok(total)
}
