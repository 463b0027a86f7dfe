//! A log: its replay, beside the formulas that are fitted to it.

use std::sync::Arc;

use super::pool::{self, Pool};
use crate::dist::Dist;
use crate::error::{Error, Result};
use crate::evaluate::rule::{self, percent};
use crate::evaluate::system::{Formulas, Model, Solution, Solved, keys_of, no_formula};
use crate::evaluate::{Evaluation, Key, Measure, Part, Question, evaluate};
use crate::method::Method;
use crate::queue::{Figure, Outcomes, Queue, Target};
use crate::simulate::{Estimates, Options};
use crate::trace::{BurstyWorkload, Log, Replay, Trust};
use crate::warning::WarningKind;

impl Log {
    /// Replays the log, and sets its two formulas beside that, as [`Part::Replay`],
    /// [`Part::BurstyFormula`] and [`Part::PoissonFormula`]. Each has the figures of a [`Queue`] and
    /// [`Measure::Servers`].
    ///
    /// All three have these `servers` or, with `None`, the least that meet the question's targets.
    /// The warnings say which to go by. A check is of the Poisson formula, since a replay needs none.
    ///
    /// ```
    /// use lindley::evaluate::{Key, Measure, Part};
    /// use lindley::{Question, Target, trace::Log};
    ///
    /// let log = Log::new([(0.0, 1.0), (5.0, 2.0), (5.0, 2.0), (5.0, 2.0)])?;
    /// let answer = log.evaluate(None, &Question::seeded(1).with_targets(&[Target::wait_quantile(0.99, 1.0)?])?)?;
    /// assert_eq!(answer.get(Key::new(Part::Replay, Measure::Servers))?.value(), 3.0);
    /// # Ok::<(), lindley::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of [`servers_for`](Self::servers_for) and [`replay`](Self::replay). A formula without
    /// an answer is no error: its figures are absent, with a warning.
    pub fn evaluate(&self, servers: Option<u64>, question: &Question) -> Result<Evaluation> {
        let targets: Vec<Target> = question.targets.iter().map(|it| it.1).collect();
        let unchecked = Question { checks: false, ..question.clone() }.formulas_only();
        let by_formula =
            |system: &dyn Model| rule::answer(system, &system.formulas(&[])?, &unchecked, None);
        let replay =
            Arc::new(self.replay(servers.map_or_else(|| self.servers_for(&targets), Ok)?)?);
        let replayed = by_formula(&Replayed(replay.clone()))?;
        let bursty = self.bursty_workload().and_then(|load| {
            let size = servers.map_or_else(|| load.servers_for(&targets), Ok)?;
            Ok((size, by_formula(&Bursts(load, size))))
        });
        let poisson = self.workload().and_then(|load| match servers {
            Some(servers) => Ok((servers, evaluate(&Queue::new(load, servers)?, question))),
            None => {
                let unbounded =
                    Question { targets: Vec::new(), ..question.clone() }.without_headroom();
                let (queue, evaluation) = load.size_servers(&targets, &unbounded)?;
                Ok((queue.servers().unwrap_or(0), Ok(evaluation)))
            }
        });
        if let (true, Err(error) | Ok((_, Err(error)))) = (question.checks, &poisson) {
            return Err(error.clone());
        }
        let poisson_servers = poisson.as_ref().ok().map(|sized| sized.0);
        let meets_targets = replayed.meets_targets.filter(|_| servers.is_some());
        let mut whole =
            Evaluation { meets_targets, within: replayed.within, ..Evaluation::default() };
        let measures: Vec<Measure> =
            replayed.figures.iter().map(|figure| figure.0.measure).collect();
        whole.nest((Part::Replay, "replay"), Ok((replay.servers(), Ok(replayed))), &measures);
        whole.nest((Part::BurstyFormula, "bursty formula"), bursty, &measures);
        whole.nest((Part::PoissonFormula, "Poisson formula"), poisson, &measures);
        self.warn_of_replay(&replay, &measures, &mut whole);
        self.advise(
            servers.is_none().then_some(replay.servers()),
            poisson_servers,
            &targets,
            &mut whole,
        )?;
        Ok(whole)
    }

    fn warn_of_replay(&self, replay: &Replay, measures: &[Measure], whole: &mut Evaluation) {
        if self.offered_load() >= replay.servers() as f64 && self.duration() > 0.0 {
            let message = "the servers are overloaded: the replay's waits are finite only because the log ends";
            whole.warn(WarningKind::Overloaded, message);
        }
        let risks = measures.iter().filter_map(|measure| match measure.figure()? {
            Figure::WaitQuantile(p) | Figure::ResponseQuantile(p) => Some(1.0 - p),
            _ => None,
        });
        let (risk, jobs) = (risks.fold(1.0, f64::min), self.jobs().len() as f64);
        if risk * jobs < 9.99 && jobs >= 100.0 {
            let message = format!(
                "the replay's slowest {} is fewer than 10 jobs, so that percentile is rough",
                percent(risk)
            );
            whole.warn(WarningKind::Imprecise, message);
        }
    }

    /// Says which number to go by, and what the Poisson size would do to this log.
    fn advise(
        &self,
        found: Option<u64>,
        poisson: Option<u64>,
        targets: &[Target],
        whole: &mut Evaluation,
    ) -> Result<()> {
        let counted =
            |servers: u64| format!("{servers} server{}", if servers == 1 { "" } else { "s" });
        let mut outcome = String::new();
        if let Some(fewer) = poisson.filter(|&size| Some(size) < found) {
            let (short, mut misses) = (self.replay(fewer)?, Vec::new());
            for target in targets.iter().filter(|target| short.meets(target) == Ok(false)) {
                let (figure, value) = (target.figure(), short.figure(target.figure())?);
                let name = figure.over_all_jobs().to_string().replace('_', " ");
                misses.push(match figure {
                    Figure::ServiceLevel(_) => format!("a service level of {}", percent(value)),
                    _ if !figure.is_over_served() => format!("a {name} of {}", percent(value)),
                    _ if target.limit() == 0.0 => format!("a {name} above 0"),
                    _ => format!("a {name} of {:.1} times the target", value / target.limit()),
                });
            }
            outcome = format!(
                "; on the Poisson formula's {} this log has {}",
                counted(fewer),
                misses.join(" and ")
            );
        }
        let size = found.map(|servers| format!("'s {}", counted(servers))).unwrap_or_default();
        match self.diagnosis().trust() {
            Trust::Replay => whole.warn(
                WarningKind::PoorFit,
                format_args!("trust the replay{size}, not the Poisson formula{outcome}"),
            ),
            Trust::Neither => whole.warn(
                WarningKind::PoorFit,
                "trust neither the replay nor the formulas beyond this log as it is written",
            ),
            Trust::Either => {
                let advice = "The log passes as steady and Poisson: the formula gives the long run, and the replay is one sample of it";
                whole.put(Part::Whole, "advice", format!("{advice}{outcome}."));
            }
        }
        Ok(())
    }
}

impl Evaluation {
    /// Takes in the servers of another system and its evaluation, as a part of this one.
    fn nest(
        &mut self,
        (part, name): (Part, &str),
        sized: Result<(u64, Result<Self>)>,
        measures: &[Measure],
    ) {
        let servers = sized.as_ref().map(|sized| sized.0).map_err(Error::clone);
        self.put(part, "servers", servers.clone().ok());
        match sized.and_then(|sized| sized.1) {
            Ok(mut inner) => {
                let method = inner.method();
                if let (Err(_), Ok(servers), Some(method)) =
                    (inner.get(Measure::Servers), servers, method)
                {
                    inner.add(
                        Measure::Servers.into(),
                        Ok((servers as f64, method.with_tolerance(0.0))),
                    );
                }
                self.figures.extend(
                    inner.figures.into_iter().map(|(key, found)| (Key { part, ..key }, found)),
                );
                for warning in inner.warnings {
                    // A target without effect has none in any part, and is named once.
                    match warning.kind() {
                        WarningKind::NoEffect => self.warn_all([warning]),
                        _ => self.warn_of(part, part, warning),
                    }
                }
                self.check = inner.check.or(self.check.take());
            }
            Err(error) => {
                self.warn(WarningKind::LeftOut, format_args!("the {name} has no answer: {error}"));
                let absent = Error::no_answer(format_args!("the {name}"), error);
                self.figures
                    .extend(measures.iter().map(|&it| (Key::new(part, it), Err(absent.clone()))));
            }
        }
    }
}

/// Shared, since a replay holds a wait for each job.
struct Replayed(Arc<Replay>);

impl Model for Replayed {
    fn formulas(&self, _: &[Measure]) -> Result<Formulas> {
        Formulas::of(&(), Ok(self.0.clone()))
    }

    fn estimates(&self, _: &[Key], _: &Options) -> Result<Estimates> {
        Err(Error::no_answer("the simulation", "a replay is exact"))
    }
}

impl Solution for Solved<(), Arc<Replay>> {
    fn keys(&self, measures: &[Measure]) -> Vec<Key> {
        keys_of(Part::Whole, &pool::queue_figures(measures, None)).collect()
    }

    fn figure(&self, key: Key) -> Result<(f64, Method)> {
        let Some(figure) = key.measure.figure() else { return no_formula(key) };
        Ok((self.state()?.figure(figure)?, self.state()?.method()))
    }

    fn describe(&self, _: &mut Evaluation) -> Result<()> {
        Ok(())
    }

    fn outcomes(&self) -> Option<Outcomes> {
        Some(Outcomes::LOSSLESS)
    }

    fn miss(&self, _: Key, target: &Target) -> Result<f64> {
        self.state()?.miss(target)
    }
}

#[derive(Clone)]
struct Bursts(BurstyWorkload, u64);

impl Model for Bursts {
    fn formulas(&self, _: &[Measure]) -> Result<Formulas> {
        Formulas::of(self, self.0.solve(self.1))
    }

    fn estimates(&self, _: &[Key], _: &Options) -> Result<Estimates> {
        Err(Error::no_answer("the simulation", "the replay is the test of the fitted bursts"))
    }
}

impl Pool for Bursts {
    fn service(&self) -> &Dist {
        self.0.poisson.service()
    }

    fn patience(&self) -> Option<&Dist> {
        None
    }

    fn is_solver_chosen(&self) -> bool {
        true
    }

    fn put_details(&self, _: &mut Evaluation) {}
}
