//! Devices that choose between an edge server and their own processor.

use crate::error::Result;
use crate::evaluate::system::{Formulas, Model, Solution, Solved, System, no_formula};
use crate::evaluate::{Evaluation, Key, Measure};
use crate::method::{Method, MethodKind};
use crate::offload::{EdgeServer, Policy, Population, PopulationState};
use crate::simulate::{self, Estimates, Options};

/// Any policy can be simulated, at a constant or a modulated rate.
///
/// ```
/// use lindley::Dist;
/// use lindley::offload::{EdgeServer, Population, Utility};
/// use lindley::simulate::{self, Options, Verdict};
///
/// let (server, local_mean) = (EdgeServer::constant(1.0)?, Dist::uniform(2.0, 10.0)?);
/// let users = Population::new(1.5, server, local_mean, Utility::exponential(0.1)?)?;
/// let report = simulate::cross_check(&users.with_risk_rule(0.1)?, &Options::seeded(1))?;
/// assert_eq!(report.verdict(), Verdict::Agrees);
/// # Ok::<(), lindley::Error>(())
/// ```
///
/// The basic figures are [`Measure::Admission`], [`Measure::MeanLatency`] and, as the main one,
/// [`Measure::MeanUtility`]. A run also gives [`Measure::Reneging`], [`Measure::UtilityQuantile`] at
/// 1%, 10%, 25%, 50%, 75%, 90% and 99%, [`Measure::Outage`] under the risk rule, and
/// [`Measure::Observations`] under learning. A simulated queue that grows past 50,000 tasks is
/// [`PastLimit`](crate::Error::PastLimit).
impl System for Population {}

impl Model for Population {
    fn formulas(&self, _: &[Measure]) -> Result<Formulas> {
        Formulas::of(self, self.solve())
    }

    fn estimates(&self, _: &[Key], options: &Options) -> Result<Estimates> {
        simulate::offload::estimate(self, options)
    }
}

impl Solution for Solved<Population, PopulationState> {
    fn keys(&self, measures: &[Measure]) -> Vec<Key> {
        use Measure::*;
        let asked = measures
            .iter()
            .filter(|it| matches!(it, Reneging | UtilityQuantile(_) | Outage | Observations));
        [Admission, MeanUtility, MeanLatency].iter().chain(asked).map(|&it| it.into()).collect()
    }

    fn figure(&self, key: Key) -> Result<(f64, Method)> {
        let state = self.state()?;
        let value = match (key.measure, self.system.policy) {
            (Measure::Admission, _) => state.admission(),
            (Measure::Reneging, _) => 0.0,
            (Measure::MeanUtility, _) => state.mean_utility(),
            (Measure::MeanLatency, _) => state.mean_latency(),
            (Measure::Outage, Policy::Risk(risk)) => risk,
            _ => return no_formula(key),
        };
        Ok((value, state.method()))
    }

    fn describe(&self, _: &mut Evaluation) -> Result<()> {
        Ok(())
    }
}

/// An edge server, a task's position in its queue, and a risk. The figure is
/// [`Measure::EdgeLatency`], and on request [`Measure::Outage`].
impl System for (EdgeServer, u64, f64) {}

impl Model for (EdgeServer, u64, f64) {
    fn formulas(&self, _: &[Measure]) -> Result<Formulas> {
        Formulas::of(self, Ok(self.0.latency_tail_quantile(self.1, self.2)?))
    }

    fn estimates(&self, _: &[Key], options: &Options) -> Result<Estimates> {
        let (server, position, risk) = self;
        // The outage is the share of draws beyond the formula's value, so a run must be told it.
        let claimed = server.latency_tail_quantile(*position, *risk)?;
        simulate::offload::latency::estimate(server, *position, (*risk, claimed), options)
    }
}

impl Solution for Solved<(EdgeServer, u64, f64), f64> {
    fn keys(&self, measures: &[Measure]) -> Vec<Key> {
        let asked = measures.iter().filter(|&&measure| measure == Measure::Outage);
        [Measure::EdgeLatency].iter().chain(asked).map(|&measure| measure.into()).collect()
    }

    fn figure(&self, key: Key) -> Result<(f64, Method)> {
        let (method, risk) = (self.system.0.method(), self.system.2);
        match key.measure {
            Measure::EdgeLatency => Ok((*self.state()?, method)),
            Measure::Outage if method.kind() == MethodKind::Exact => Ok((risk, method)),
            _ => no_formula(key),
        }
    }

    fn describe(&self, _: &mut Evaluation) -> Result<()> {
        Ok(())
    }

    fn keeps_approximations(&self) -> bool {
        true
    }
}
