//! A batch of tasks with a deadline.

use crate::error::Result;
use crate::evaluate::search::Search;
use crate::evaluate::sizing::boxed;
use crate::evaluate::system::{Formulas, Model, Solution, Solved, System, no_formula};
use crate::evaluate::{Evaluation, Key, Measure, Part, Question};
use crate::method::Method;
use crate::priority::Batch;
use crate::queue::Target;
use crate::require;
use crate::simulate::priority::{DEFAULT_BUDGET, batch::MOST_RUNS, estimate_batch};
use crate::simulate::{Estimates, Options};

/// A batch on this many servers. Its figure is [`Measure::FinishProbability`], and on request
/// [`Measure::MeanFinishTime`].
impl System for (Batch, u64) {}

impl Model for (Batch, u64) {
    fn formulas(&self, _: &[Measure]) -> Result<Formulas> {
        Formulas::of(self, self.0.finish_probability(self.1))
    }

    fn estimates(&self, _: &[Key], options: &Options) -> Result<Estimates> {
        estimate_batch(&self.0, self.1, options)
    }
}

/// The same with its formula set aside, for a search whose sizes must all be judged alike.
struct Sampled(Batch, u64);

impl Model for Sampled {
    fn formulas(&self, _: &[Measure]) -> Result<Formulas> {
        Formulas::of(
            &(self.0.clone(), self.1),
            no_formula::<f64>(Measure::FinishProbability.into()),
        )
    }

    fn estimates(&self, _: &[Key], options: &Options) -> Result<Estimates> {
        estimate_batch(&self.0, self.1, options)
    }
}

impl Solution for Solved<(Batch, u64), f64> {
    fn keys(&self, measures: &[Measure]) -> Vec<Key> {
        let asked = measures.iter().filter(|&&measure| measure == Measure::MeanFinishTime);
        [Measure::FinishProbability].iter().chain(asked).map(|&measure| measure.into()).collect()
    }

    fn figure(&self, key: Key) -> Result<(f64, Method)> {
        let (batch, servers) = &self.system;
        match key.measure {
            Measure::FinishProbability => {
                let (probability, method) = (*self.state()?, batch.method(*servers));
                let (low, high) = self.allowed(key, probability, method)?;
                let error = (high - probability).max(probability - low);
                Ok((
                    probability,
                    method.with_tolerance(if error > 0.0 { error / probability } else { 0.0 }),
                ))
            }
            _ => no_formula(key),
        }
    }

    fn describe(&self, evaluation: &mut Evaluation) -> Result<()> {
        let (batch, servers) = &self.system;
        evaluation.put(Part::Whole, "tasks", batch.tasks);
        evaluation.put(Part::Whole, "mean_service", batch.service.mean());
        evaluation.put(Part::Whole, "deadline", batch.deadline);
        evaluation.put(Part::Whole, "servers", *servers);
        Ok(())
    }

    fn keeps_approximations(&self) -> bool {
        true
    }

    /// The formula's own error is that of the deadline at which its probability is reached.
    fn allowed(&self, _: Key, value: f64, _: Method) -> Result<(f64, f64)> {
        let (batch, servers) = &self.system;
        let (sooner, later) = batch.method(*servers).allowed_range(batch.deadline);
        let at = |deadline: f64| {
            Batch { deadline, ..batch.clone() }.risk(*servers).map(|risk| 1.0 - risk)
        };
        if sooner == later { Ok((value, value)) } else { Ok((at(sooner)?, at(later)?)) }
    }

    fn bounded_key(&self, part: Part, _: &Target) -> Key {
        Key::new(part, Measure::FinishProbability)
    }
}

impl Batch {
    /// The least servers that finish in time with this `probability`, by formula or else by
    /// simulation, and their evaluation.
    ///
    /// # Errors
    /// - [`OutOfReach`](crate::Error::OutOfReach) if even a server for each task is too few.
    /// - [`PastLimit`](crate::Error::PastLimit) where it takes simulation, and the budget does not
    ///   allow so many runs that 50 would be late.
    pub fn size_servers(
        &self,
        probability: f64,
        question: &Question,
    ) -> Result<((Self, u64), Evaluation)> {
        self.size_by(probability, question, self.servers_for(probability))
    }

    pub(in crate::evaluate) fn size_by(
        &self,
        probability: f64,
        question: &Question,
        by_formula: Result<u64>,
    ) -> Result<((Self, u64), Evaluation)> {
        let mut question = question.clone();
        // A service level is the target that bounds a share from below.
        question.targets = vec![(Part::Whole, Target::service_level(probability, self.deadline)?)];
        let is_sampled =
            by_formula.as_ref().is_err_and(crate::evaluate::system::is_gap) && question.simulates;
        if is_sampled {
            let runs = (50.0 / (1.0 - probability)).max(1000.0) as u64;
            let jobs = require::limit("the number of runs for this probability", runs, MOST_RUNS)?
                * self.tasks;
            let most = question.options.most_jobs(DEFAULT_BUDGET);
            question.options = question.options.with_job_budget(require::limit(
                "the number of tasks to simulate",
                jobs,
                most,
            )?)?;
        }
        let build = |servers| match is_sampled {
            true => boxed(Ok(Sampled(self.clone(), servers))),
            false => boxed(Ok((self.clone(), servers))),
        };
        let (servers, evaluation) =
            Search::new(&build, &question).least(by_formula, |search, _| {
                self.least_servers(probability, |servers| {
                    Ok((1.0 - probability) * search.miss(servers)?.exp())
                })
            })?;
        Ok(((self.clone(), servers), evaluation))
    }
}
