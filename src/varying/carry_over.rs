//! Sizing and scoring intervals that inherit each other's jobs.

use std::ops::Range;

use super::averages::{Averages, Detail, Passage};
use super::forecast::Scenarios;
use super::law::{Budget, Law};
use super::roster::{Size, map_each, withins};
use super::schedule::patience_rate;
use super::waits::Future;
use super::{Forecast, IntervalScore, Piece, Roster};
use crate::error::{Error, Result};
use crate::method::Method;
use crate::numeric::mean_decay;
use crate::queue::{Discipline, Figure, Target};

/// Shares are good to about 1e-10, so a target on a rarer event than this is refused.
const LEAST_RISK: f64 = 1e-7;
const MOST_PASSES: usize = 20;

pub(super) fn size(forecast: &Forecast, targets: &[Target]) -> Result<Vec<Size>> {
    Averages::default().miss(targets)?;
    for target in targets {
        let risk = match target.figure() {
            Figure::ServiceLevel(_) => 1.0 - target.limit(),
            Figure::ServedWaitQuantile(p) => 1.0 - p,
            Figure::WaitProbability => target.limit(),
            Figure::AbandonProbability if forecast.workload.patience.is_some() => target.limit(),
            _ => 1.0,
        };
        if risk < 0.99 * LEAST_RISK {
            let quantity = format!("the share that may miss {target}");
            return Err(Error::past_limit(quantity, format_args!("{risk:.1e}"), "1e-7"));
        }
    }
    let needs_servers = forecast.needs_servers();
    let runs = forecast.open_runs(|index| needs_servers[index]);
    let withins = withins(targets, &[]);
    let sized = map_each(&runs, |run| Day::new(forecast, run.clone(), &withins)?.size(targets))?;
    let mut sizes = vec![Size::default(); needs_servers.len()];
    runs.into_iter().zip(sized).for_each(|(run, day)| sizes[run].copy_from_slice(&day));
    Ok(sizes)
}

pub(super) fn score(roster: &Roster) -> Result<(Vec<IntervalScore>, Method)> {
    let (forecast, withins) = (roster.forecast(), roster.withins());
    let runs = forecast.open_runs(|index| roster.is_open(index));
    let scored = map_each(&runs, |run| {
        let day = Day::new(forecast, run.clone(), &withins)?;
        day.score(&roster.servers()[run.clone()], &roster.targets)
    })?;
    let mut rows = vec![IntervalScore::default(); roster.servers().len()];
    runs.into_iter().zip(scored).for_each(|(run, day)| rows[run].clone_from_slice(&day));
    let method = if forecast.is_uncertain() {
        Method::approximate("uniformization over levels of forecast error", 0.02)
    } else {
        Method::exact("uniformization")
    };
    Ok((rows, method))
}

/// The intervals from an opening to a closing.
struct Day<'a> {
    forecast: &'a Forecast,
    first: usize,
    /// Each interval at its forecast rate, with the servers chosen so far.
    pieces: Vec<Piece>,
    scenarios: Scenarios,
    patience_rate: f64,
    withins: &'a [f64],
}

/// One interval under some number of servers.
struct Trial {
    held: Averages,
    real: Averages,
    /// The law at its end in each scenario.
    ends: Vec<Law>,
}

impl<'a> Day<'a> {
    fn new(forecast: &'a Forecast, run: Range<usize>, withins: &'a [f64]) -> Result<Self> {
        let load = &forecast.workload;
        if load.can_block() || load.discipline != Discipline::default() {
            let model = "a queue that turns jobs away, or serves them out of order";
            return Err(Error::no_formula("the figures over time", model));
        }
        let patience_rate = patience_rate(&load.service, load.patience.as_ref())?;
        let (first, scenarios) = (run.start, forecast.scenarios(run.clone(), 1.0));
        let pieces = forecast.pieces(run, |_| 0);
        Ok(Self { forecast, first, pieces, scenarios, patience_rate, withins })
    }

    fn size(mut self, targets: &[Target]) -> Result<Vec<Size>> {
        let mut sizes = vec![Size::default(); self.pieces.len()];
        let mut laws = self.empty();
        // The margin over the load that the last interval needed, in its standard deviations.
        let mut margin = 1.0;
        for (index, size) in sizes.iter_mut().enumerate() {
            let load = self.expected_load(index, &laws);
            let guess = (load + margin * load.sqrt()).ceil().max(1.0) as u64;
            (*size, laws) = self.least(index, &laws, targets, None, (1, guess))?;
            margin = ((size.fractional - load) / load.sqrt().max(1.0)).clamp(-50.0, 50.0);
        }
        // More servers later never hurt a job that would wait for ever, so one more pass is enough.
        // Jobs that give up sooner than they are served can break that rule, if only just.
        for _ in 0..MOST_PASSES {
            let (mut laws, mut has_raised) = (self.empty(), false);
            for (index, size) in sizes.iter_mut().enumerate() {
                let detail = Some(self.detail_for(targets))
                    .filter(|&detail| self.may_be_hurt(index, detail));
                let from = (size.whole, size.whole);
                let (enough, ends) = self.least(index, &laws, targets, detail, from)?;
                if enough.whole > size.whole {
                    (*size, has_raised) = (enough, true);
                }
                laws = ends;
            }
            if !has_raised || self.patience_rate == 0.0 {
                return Ok(sizes);
            }
        }
        Err(Error::no_convergence("staffing with carry-over"))
    }

    fn score(mut self, servers: &[u64], targets: &[Target]) -> Result<Vec<IntervalScore>> {
        self.pieces.iter_mut().zip(servers).for_each(|(piece, &count)| piece.servers = count);
        let detail = self.detail_for(targets).max(Detail::Waits);
        let mut laws = self.empty();
        let rows = (0..servers.len()).map(|index| {
            let Trial { real, ends, .. } = self.run(index, &laws, Some(detail))?;
            laws = ends;
            IntervalScore::new(&real, targets)
        });
        rows.collect()
    }

    /// Gives an interval its fewest servers, and returns them with the laws at its end.
    fn least(
        &mut self,
        index: usize,
        laws: &[Law],
        targets: &[Target],
        detail: Option<Detail>,
        (least, guess): (u64, u64),
    ) -> Result<(Size, Vec<Law>)> {
        let mut best = (u64::MAX, Vec::new());
        let miss = |servers| {
            self.pieces[index].servers = servers;
            let trial = self.run(index, laws, detail)?;
            let miss = trial.held.miss(targets)?.max(trial.real.miss(targets)?);
            if miss <= 0.0 && servers < best.0 {
                best = (servers, trial.ends);
            }
            Ok(miss)
        };
        let size = Size::search(miss, least, guess)?;
        self.pieces[index].servers = size.whole;
        Ok((size, best.1))
    }

    /// Without a `detail`, the servers that follow are not looked at.
    fn run(&mut self, index: usize, laws: &[Law], detail: Option<Detail>) -> Result<Trial> {
        let now = index.checked_sub(1).map_or(0.0, |before| self.pieces[before].end);
        let (rate, budget) = (self.pieces[index].arrival_rate, &mut Budget::new());
        let mut trial =
            Trial { held: Averages::default(), real: Averages::default(), ends: Vec::new() };
        let levels = self.scenarios.levels(self.forecast.log_spread(self.first + index));
        for ((factor, shares), law) in levels.zip(laws) {
            self.pieces[index].arrival_rate = factor * rate;
            let future =
                Future { now, pieces: &self.pieces[index..], patience_rate: self.patience_rate };
            let future = if detail.is_some() { future } else { future.held() };
            let detail = detail.unwrap_or(Detail::ServiceLevels);
            let passage = Passage::new(law, future, self.withins, detail, budget)?;
            trial.held.add(&passage.held, shares);
            trial.real.add(&passage.averages(future, budget)?, shares);
            trial.ends.push(passage.end);
        }
        self.pieces[index].arrival_rate = rate;
        Ok(trial)
    }

    /// Whether the servers that follow may do worse by an interval's jobs than its own would.
    fn may_be_hurt(&self, index: usize, detail: Detail) -> bool {
        let own = self.pieces[index];
        let horizon = own.end + self.withins.iter().copied().fold(0.0, f64::max);
        let mut reached = self.pieces[index..].windows(2).take_while(|pair| pair[0].end <= horizon);
        detail > Detail::ServiceLevels
            || reached.any(|pair| {
                pair[1].servers < own.servers || pair[1].mean_service > own.mean_service
            })
    }

    fn empty(&self) -> Vec<Law> {
        vec![Law::point(0); self.scenarios.count()]
    }

    fn detail_for(&self, targets: &[Target]) -> Detail {
        let gives_up = self.patience_rate > 0.0;
        let details = targets.iter().map(|target| match target.figure() {
            Figure::ServedMeanWait if gives_up => Detail::ServedWaits,
            Figure::ServedMeanWait => Detail::Waits,
            Figure::AbandonProbability | Figure::ServedWaitQuantile(_) if gives_up => Detail::Waits,
            _ => Detail::ServiceLevels,
        });
        details.max().unwrap_or(Detail::ServiceLevels)
    }

    /// The mean number of busy servers over an interval if there were no end of them.
    fn expected_load(&self, index: usize, laws: &[Law]) -> f64 {
        let levels = self.scenarios.levels(0.0).zip(laws);
        let present: f64 =
            levels.map(|((_, shares), law)| shares.0 * law.expect(|n| n as f64)).sum();
        let (duration, index) =
            (self.forecast.intervals()[self.first + index].duration(), self.first + index);
        let load = self.forecast.offered_load(index);
        load + (present - load) * mean_decay(duration / self.forecast.mean_service(index))
    }
}

impl Forecast {
    /// A run of intervals, timed from its start.
    pub(crate) fn pieces(&self, run: Range<usize>, servers: impl Fn(usize) -> u64) -> Vec<Piece> {
        let mut end = 0.0;
        let piece = |index: usize| {
            let interval = self.intervals()[index];
            end += interval.duration();
            let (arrival_rate, mean_service) = (interval.arrival_rate(), self.mean_service(index));
            Piece { end, arrival_rate, servers: servers(index), mean_service }
        };
        run.map(piece).collect()
    }
}
