//! Load that changes over time: a schedule of stages, and a roster for a forecast.

use crate::error::{Error, Result};
use crate::evaluate::system::{
    Formulas, Model, Solution, Solved, System, figures_among, keys_of, no_formula,
};
use crate::evaluate::{Evaluation, Key, Measure, Part};
use crate::method::{Method, MethodKind};
use crate::queue::{Figure, Outcomes, Target};
use crate::simulate::{self, Estimates, Options};
use crate::varying::{Roster, Schedule, Score, Snapshot, Transient};

/// The figures of one instant, but for abandonment.
const OF_INSTANT: [Figure; 5] = [
    Figure::MeanInSystem,
    Figure::MeanQueueLength,
    Figure::Utilization,
    Figure::WaitProbability,
    Figure::MeanWait,
];
const HOUR: f64 = 3600.0;

/// The whole has [`Measure::MeanDrainTime`]. Each [`Part::Stage`] has the state at its end, and the
/// wait of a job that arrives then. The main figure is the greatest mean number in the system.
///
/// Servers that leave hand back their jobs, as in [`varying`](crate::varying#when-servers-leave).
/// In a run such a job keeps the work that it has left, and draws its patience afresh.
///
/// ```
/// use lindley::evaluate::Measure;
/// use lindley::varying::{Schedule, Stage};
/// use lindley::{Dist, Question, evaluate};
///
/// // Ten jobs of 2 s each on one server: the last one starts after 18 s.
/// let rest = Schedule::new(&[Stage::new(0.0, 5.0)?], Dist::deterministic(2.0)?, 1)?;
/// let answer = evaluate(&rest.with_backlog(10)?, &Question::seeded(1))?;
/// assert_eq!(answer.get(Measure::MeanDrainTime)?.value(), 18.0);
/// # Ok::<(), lindley::Error>(())
/// ```
impl System for Schedule {}

impl Model for Schedule {
    fn formulas(&self, _: &[Measure]) -> Result<Formulas> {
        Formulas::of(self, self.solve())
    }

    fn estimates(&self, _: &[Key], options: &Options) -> Result<Estimates> {
        simulate::varying::schedule::estimate(self, options)
    }
}

impl Solution for Solved<Schedule, Transient> {
    fn keys(&self, measures: &[Measure]) -> Vec<Key> {
        let mut basic = OF_INSTANT.to_vec();
        basic.extend(self.system.patience.as_ref().map(|_| Figure::AbandonProbability));
        let mut figures = figures_among(&basic, measures);
        figures.retain(|it| {
            basic.contains(it)
                || matches!(
                    it,
                    Figure::ServiceLevel(_) | Figure::WaitQuantile(_) | Figure::StateProbability(_)
                )
        });
        let stages =
            (0..self.system.stages().len()).flat_map(|stage| keys_of(Part::Stage(stage), &figures));
        stages.chain([Measure::MeanDrainTime.into()]).collect()
    }

    fn figure(&self, key: Key) -> Result<(f64, Method)> {
        let solved = self.state()?;
        match (key.part, key.measure) {
            (Part::Stage(stage), Measure::Queue(figure)) => {
                Ok((solved.stage_ends()[stage].figure(figure)?, solved.method()))
            }
            (Part::Whole, Measure::MeanDrainTime) => {
                Ok((solved.mean_drain_time(), solved.method()))
            }
            _ => no_formula(key),
        }
    }

    fn describe(&self, evaluation: &mut Evaluation) -> Result<()> {
        let (schedule, pieces) = (&self.system, self.system.pieces());
        for (stage, (end, given)) in
            schedule.stage_ends().into_iter().zip(schedule.stages()).enumerate()
        {
            evaluation.put(Part::Stage(stage), "time", end);
            evaluation.put(Part::Stage(stage), "arrival_rate", given.arrival_rate());
            evaluation.put(
                Part::Stage(stage),
                "servers",
                pieces[pieces.partition_point(|it| it.end < end)].servers,
            );
        }
        let Ok(solved) = &self.state else { return Ok(()) };
        put_instant(evaluation, "peak", solved.peak())?;
        put_instant(evaluation, "peak_queue", solved.peak_queue())?;
        evaluation.put(Part::Whole, "drain_start", solved.drain_start());
        evaluation.put(Part::Whole, "error_bound", solved.error_bound());
        evaluation.warn_all(solved.warnings.typed());
        Ok(())
    }

    fn slack(&self, key: Key) -> f64 {
        slack(self.figure(key))
    }

    fn outcomes(&self) -> Option<Outcomes> {
        Some(Outcomes { abandons: self.system.patience.is_some(), ..Outcomes::LOSSLESS })
    }

    fn bounded_parts(&self) -> Vec<Part> {
        (0..self.system.stages().len()).map(Part::Stage).collect()
    }
}

fn put_instant(evaluation: &mut Evaluation, name: &str, now: &Snapshot) -> Result<()> {
    evaluation.put(Part::Whole, format!("{name}.time"), now.time());
    evaluation.put(Part::Whole, format!("{name}.arrival_rate"), now.arrival_rate());
    evaluation.put(Part::Whole, format!("{name}.servers"), now.servers());
    for figure in OF_INSTANT.into_iter().chain([Figure::AbandonProbability]) {
        evaluation.put(Part::Whole, format!("{name}.{figure}"), now.figure(figure)?);
    }
    if let Some(within) = evaluation.within {
        evaluation.put(Part::Whole, format!("{name}.service_level"), now.service_level(within)?);
    }
    Ok(())
}

/// The solver's absolute error matters beside an exact 0 or 1. An endless wait can be too rare for
/// a run to meet, so it is not judged.
fn slack(found: Result<(f64, Method)>) -> f64 {
    match found {
        Ok((f64::INFINITY, method)) if method.kind() != MethodKind::Asymptotic => f64::INFINITY,
        _ => 1e-9,
    }
}

/// The whole and each [`Part::Interval`] have the mean wait, the chance of waiting, utilization,
/// the losses that the workload allows, and the service level at each time that the question or
/// the roster names. The main figure is the whole's mean wait, or its chance of waiting where the
/// forecast has an error.
///
/// A run is always of the real day, with its carry-over. So under
/// [`Staffing::Stationary`](crate::varying::Staffing::Stationary) a check shows where that method
/// is wrong.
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
impl System for Roster {}

impl Model for Roster {
    fn formulas(&self, measures: &[Measure]) -> Result<Formulas> {
        let mut withins = measures.iter().filter_map(|measure| match measure.figure() {
            Some(Figure::ServiceLevel(within)) => Some(within),
            _ => None,
        });
        let roster = withins.try_fold(self.clone(), Self::with_service_level)?;
        Formulas::of(&roster, roster.solve())
    }

    fn estimates(&self, _: &[Key], options: &Options) -> Result<Estimates> {
        simulate::varying::roster::estimate(self, options)
    }
}

impl Solution for Solved<Roster, Score> {
    fn keys(&self, measures: &[Measure]) -> Vec<Key> {
        let (roster, load) = (&self.system, &self.system.forecast().workload);
        let mut basic: Vec<Figure> =
            roster.withins().into_iter().map(Figure::ServiceLevel).collect();
        let is_on_response = |target: &Target| target.figure() == Figure::ServedMeanResponse;
        basic.extend(roster.targets.iter().any(is_on_response).then_some(Figure::MeanResponse));
        basic.extend([Figure::MeanWait, Figure::WaitProbability, Figure::Utilization]);
        basic.extend(load.patience().map(|_| Figure::AbandonProbability));
        basic.extend(load.can_block().then_some(Figure::BlockingProbability));
        if self.state.is_err() {
            basic = figures_among(
                &basic,
                &roster.bounded_figures().into_iter().map(Measure::from).collect::<Vec<_>>(),
            );
        }
        let mut figures = figures_among(&basic, measures);
        figures.retain(|figure| basic.contains(figure) || Figure::BASIC.contains(figure));
        let intervals =
            (0..roster.servers().len()).flat_map(|index| keys_of(Part::Interval(index), &figures));
        keys_of(Part::Whole, &figures).chain(intervals).collect()
    }

    fn figure(&self, key: Key) -> Result<(f64, Method)> {
        let value = match (key.part, key.measure) {
            (Part::Interval(index), _) if !self.system.is_open(index) => {
                Err(Error::no_answer(key, "the interval is closed"))
            }
            (Part::Interval(index), Measure::Queue(figure)) => {
                self.state()?.intervals()[index].figure(figure)
            }
            (Part::Whole, Measure::Queue(figure)) => self.state()?.overall(figure),
            _ => no_formula(key),
        };
        Ok((value?, self.state()?.method()))
    }

    fn describe(&self, evaluation: &mut Evaluation) -> Result<()> {
        let (roster, intervals) = (&self.system, self.system.forecast().intervals());
        evaluation.put(Part::Whole, "interval", intervals[0].duration());
        evaluation.put(
            Part::Whole,
            "arrivals",
            intervals.iter().map(|it| it.arrivals()).sum::<f64>(),
        );
        evaluation.put(Part::Whole, "peak_servers", roster.servers().iter().copied().max());
        evaluation.put(Part::Whole, "server_hours", roster.server_time() / HOUR);
        evaluation.put(Part::Whole, "staff_hours", roster.staff_time() / HOUR);
        let (staff, fractional_staff, meets) =
            (roster.staff(), roster.fractional_staff(), self.meets(evaluation));
        for (index, interval) in intervals.iter().enumerate() {
            let part = Part::Interval(index);
            evaluation.put(part, "start", interval.start());
            evaluation.put(part, "arrivals", interval.arrivals());
            if let Some(mean) = interval.mean_service() {
                evaluation.put(part, "mean_service", mean);
            }
            evaluation.put(part, "servers", roster.servers()[index]);
            evaluation.put(part, "fractional_servers", roster.fractional_servers()[index]);
            evaluation.put(part, "staff", staff[index]);
            evaluation.put(part, "fractional_staff", fractional_staff[index]);
            if !roster.targets.is_empty() {
                evaluation.put(part, "meets_targets", meets[index]);
            }
        }
        if !roster.targets.is_empty() {
            evaluation.put(
                Part::Whole,
                "intervals_missing_targets",
                meets.iter().filter(|&&met| !met).count() as u64,
            );
        }
        evaluation.warn_all(roster.targets.iter().filter_map(|it| self.outcomes()?.warning(it)));
        if let Ok(score) = &self.state {
            evaluation.warn_all(score.warnings.typed());
        }
        Ok(())
    }

    fn outcomes(&self) -> Option<Outcomes> {
        Some(self.system.forecast().workload.outcomes())
    }

    fn keeps_approximations(&self) -> bool {
        true
    }

    fn slack(&self, key: Key) -> f64 {
        slack(self.figure(key))
    }
}

impl Solved<Roster, Score> {
    /// Whether each interval meets the roster's own targets.
    fn meets(&self, evaluation: &Evaluation) -> Vec<bool> {
        let is_simulated =
            evaluation.method().is_some_and(|method| method.kind() == MethodKind::Simulated);
        if let Some(score) = self.state.as_ref().ok().filter(|_| !is_simulated) {
            return score.intervals().iter().map(|row| row.meets_targets()).collect();
        }
        let figures = evaluation.iter().map(|(key, reading)| (key, reading.value));
        self.system.misses(figures).into_iter().map(|misses| !misses).collect()
    }
}
