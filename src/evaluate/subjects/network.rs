//! Networks of queues.

use super::pool;
use crate::error::{Error, Result};
use crate::evaluate::search::Search;
use crate::evaluate::sizing::boxed;
use crate::evaluate::system::{
    Formulas, Model, Solution, Solved, System, figures_among, keys_of, no_formula,
};
use crate::evaluate::{Evaluation, Key, Measure, Part, Question, evaluate};
use crate::method::{Method, MethodKind};
use crate::network::{Network, NetworkState, Sizing};
use crate::queue::{Figure, SteadyState, Target, listed};
use crate::require;
use crate::simulate::{self, Estimates, Options, Standing};
use crate::warning::WarningKind;

const CLOSE: &str = "this plan cannot be told apart from its neighbours: on it, or on the next cheaper one, the response is within its error of a target";
const END_TO_END: [Figure; 3] = [Figure::Throughput, Figure::MeanResponse, Figure::MeanInSystem];
const OF_CLASS_AT_STATION: [Figure; 5] = [
    Figure::Throughput,
    Figure::Utilization,
    Figure::MeanWait,
    Figure::MeanResponse,
    Figure::MeanInSystem,
];

/// A job is one passage from entry to exit, and the main figure is its mean response.
///
/// ```
/// use lindley::network::{Network, Station};
/// use lindley::{Dist, Figure, Question, evaluate};
///
/// let stage = |name| Station::new(name, Dist::exponential(1.0)?, 1);
/// let line = Network::poisson(0.5, &[stage("cut")?, stage("sew")?])?;
/// let p99 = Figure::ResponseQuantile(0.99);
/// let answer = evaluate(&line, &Question::seeded(1).with_figures(&[p99])?)?;
/// assert_eq!(answer.get(Figure::MeanResponse)?.value(), 4.0);
/// assert!((answer.get(p99)?.value() / 13.28 - 1.0).abs() < 0.05);
/// # Ok::<(), lindley::Error>(())
/// ```
///
/// | Part | Figures |
/// |---|---|
/// | [`Whole`](Part::Whole) | Throughput, mean response, mean in system and percentiles of the response |
/// | [`Class`](Part::Class), if there are several | The same, but for the mean in system |
/// | [`Station`](Part::Station) | Those of a [`Queue`](crate::Queue), for one visit |
/// | [`ClassAtStation`](Part::ClassAtStation) | Throughput, utilization and the means, by formula only |
///
/// A run has a budget of 2e8 visits, and gives stations' percentiles in networks of up to 100 of
/// them. Its limits are 100,000 visits a job, 200,000 jobs present, and 1e7 for their product.
/// Simulating a network without traffic is [`Error::NoAnswer`].
impl System for Network {}

impl Model for Network {
    fn formulas(&self, _: &[Measure]) -> Result<Formulas> {
        Formulas::of(self, self.solve())
    }

    fn estimates(&self, _: &[Key], options: &Options) -> Result<Estimates> {
        simulate::network::estimate(self, options)
    }
}

impl Solution for Solved<Network, NetworkState> {
    fn keys(&self, measures: &[Measure]) -> Vec<Key> {
        let mut responses = figures_among(&[], measures);
        responses.retain(|figure| matches!(figure, Figure::ResponseQuantile(_)));
        let (classes, stations) = (self.system.classes().len(), 0..self.system.stations().len());
        let mut keys: Vec<Key> =
            keys_of(Part::Whole, &[&END_TO_END[..], &responses].concat()).collect();
        for class in (0..classes).filter(|_| classes > 1) {
            keys.extend(keys_of(Part::Class(class), &[&END_TO_END[..2], &responses].concat()));
            let parts = stations
                .clone()
                .filter(|_| self.state.is_ok())
                .map(|station| Part::ClassAtStation { class, station });
            keys.extend(parts.flat_map(|part| keys_of(part, &OF_CLASS_AT_STATION)));
        }
        let local = figures_among(Figure::BASIC, measures);
        keys.extend(stations.flat_map(|at| keys_of(Part::Station(at), &local)));
        keys
    }

    fn figure(&self, key: Key) -> Result<(f64, Method)> {
        let Some(figure) = key.measure.figure() else { return no_formula(key) };
        if matches!(figure, Figure::BlockingProbability | Figure::AbandonProbability) {
            return Ok((0.0, crate::queue::Methods::FLOW_BALANCE));
        }
        let state = self.state()?;
        match key.part {
            Part::Whole => Ok((state.figure(figure)?, state.method_of(figure))),
            Part::Class(class) => {
                Ok((state.classes()[class].figure(figure)?, state.method_of(figure)))
            }
            Part::Station(at) => read_station(&state.stations()[at], key),
            Part::ClassAtStation { class, station } => {
                read_station(&state.classes()[class].stations()[station], key)
            }
            _ => no_formula(key),
        }
    }

    fn describe(&self, evaluation: &mut Evaluation) -> Result<()> {
        let (network, state) = (&self.system, self.state.as_ref().ok());
        evaluation.put(Part::Whole, "model", network.to_string());
        evaluation.put(Part::Whole, "population", network.population());
        for (at, station) in network.stations().iter().enumerate() {
            evaluation.put(Part::Station(at), "name", station.name());
            match station.servers() {
                Some(servers) => evaluation.put(Part::Station(at), "servers", servers),
                None => evaluation.put(Part::Station(at), "servers", f64::INFINITY),
            }
            evaluation.put(Part::Station(at), "visits", state.map(|state| state.visits()[at]));
            evaluation.warn_all(pool::percentiles_warning(station.service()));
        }
        for (class, users) in
            network.classes().iter().enumerate().filter(|_| network.classes().len() > 1)
        {
            evaluation.put(Part::Class(class), "name", users.name());
            evaluation.put(Part::Class(class), "population", users.population());
            for (station, place) in
                network.stations().iter().enumerate().filter(|_| state.is_some())
            {
                evaluation.put(Part::ClassAtStation { class, station }, "name", place.name());
            }
        }
        let Some(state) = state else { return Ok(()) };
        evaluation.put(
            Part::Whole,
            "bottleneck",
            state.bottleneck().map(|at| network.stations()[at].name()),
        );
        evaluation.put(Part::Whole, "max_throughput", state.max_throughput());
        let bounds = state.bounds();
        for (name, (min, max)) in
            [("throughput", bounds.throughput()), ("mean_response", bounds.mean_response())]
        {
            evaluation.put(Part::Whole, format!("bounds.{name}.min"), min);
            evaluation.put(Part::Whole, format!("bounds.{name}.max"), max);
        }
        evaluation.put(Part::Whole, "bounds.saturation_population", bounds.saturation_population());
        evaluation.warn_all(evaluation.still_true(None, state.warnings.typed()));
        Ok(())
    }

    fn keeps_approximations(&self) -> bool {
        true
    }
}

/// Where a station states one error for all its means, that is the error of its mean response, and
/// all of it lies in the wait.
fn read_station(steady: &SteadyState, key: Key) -> Result<(f64, Method)> {
    let (value, method) = pool::read(steady, key)?;
    let whole = match key.measure.figure() {
        Some(Figure::MeanWait) => Figure::MeanResponse,
        Some(Figure::MeanQueueLength) => Figure::MeanInSystem,
        _ => return Ok((value, method)),
    };
    let share = value / steady.figure(whole)?;
    let is_shared = share > 0.0 && steady.method_of(whole) == method;
    Ok((value, if is_shared { method.with_tolerance(method.tolerance() / share) } else { method }))
}

impl Network {
    /// The cheapest servers that meet targets on the response from end to end, and their evaluation.
    ///
    /// A mean is met as in [`servers_for`](Self::servers_for). For a percentile, and for a mean
    /// whose formula is too rough for the question, the search simulates the plans that are the
    /// cheapest for some mean, and takes the cheapest of those that meet the targets.
    ///
    /// # Errors
    /// [`Error::Invalid`] for a target on anything but the response, [`Error::OutOfReach`] for one
    /// that the service times or the fixed stations rule out, and those of [`evaluate`].
    pub fn size_servers(
        &self,
        targets: &[Target],
        question: &Question,
    ) -> Result<(Self, Evaluation)> {
        require_responses(targets)?;
        let bounded = question.clone().with_targets(targets)?;
        let plan_for = |mean: f64| self.servers_for(&[Target::mean_response(mean)?]);
        let percentile = targets
            .iter()
            .map(|it| it.figure().over_all_jobs())
            .find(|&it| it != Figure::MeanResponse);
        match percentile {
            Some(figure) if !question.simulates => return no_formula(figure.into()),
            Some(_) => {}
            None => {
                let sizing = self.servers_for(targets)?;
                let mut evaluation = evaluate(sizing.network(), &bounded)?;
                let mean = evaluation.get(Figure::MeanResponse)?;
                if mean.method.kind() != MethodKind::Simulated {
                    let range = mean.method.allowed_range(mean.value);
                    if targets.iter().any(|target| Standing::of(target, range) == Standing::Open) {
                        evaluation.warn(WarningKind::CloseSizes, CLOSE);
                    }
                    return Ok(with_cost(&sizing, evaluation));
                }
            }
        }
        // The search is on the mean wait that a plan is made for, beyond the least response.
        let tightest = targets.iter().map(Target::limit).fold(f64::INFINITY, f64::min);
        let floor = self.least_mean_response()?;
        let plans = std::cell::RefCell::new(Vec::<(f64, Sizing)>::new());
        let first_alike = |wait: f64| -> Result<f64> {
            let (plan, mut plans) = (plan_for(floor + wait)?, plans.borrow_mut());
            let known =
                plans.iter().find(|known| known.1.servers() == plan.servers()).map(|known| known.0);
            plans.extend(known.is_none().then_some((wait, plan)));
            Ok(known.unwrap_or(wait))
        };
        let plan = |wait: f64| {
            plans
                .borrow()
                .iter()
                .find(|plan| plan.0 == wait)
                .map(|plan| plan.1.clone())
                .map_or_else(|| plan_for(floor + wait), Ok)
        };
        let build = |wait| boxed(plan(wait).map(|sizing| sizing.network().clone()));
        let mut search = Search::new(&build, &bounded);
        let (mut met, mut missed, mut wait) = (None, None, 0.3 * floor.min(tightest));
        for _ in 0..24 {
            if search.miss(first_alike(wait)?)? > 0.0 {
                missed = Some(wait)
            } else {
                met = Some(wait)
            }
            wait = match (met, missed) {
                (Some(met), Some(missed)) if missed < 1.02 * met => break,
                (Some(met), Some(missed)) => f64::sqrt(met * missed),
                (Some(_), None) if wait > 1e3 * floor.max(tightest) => break,
                (None, _) if wait < 1e-4 * floor => break,
                (Some(_), None) => 4.0 * wait,
                (None, _) => wait / 4.0,
            };
        }
        let reason = "the service times alone, with any fixed stations, are too long";
        let wait = first_alike(met.ok_or_else(|| Error::out_of_reach(listed(targets), reason))?)?;
        let cheaper = missed.map(first_alike).transpose()?;
        let is_close = [Some(wait), cheaper].into_iter().flatten().any(|at| search.is_close(at));
        let mut evaluation = search.evaluate(wait)?;
        if is_close {
            evaluation.warn(WarningKind::CloseSizes, CLOSE);
        }
        let doubt = "the search simulated only the plans that are the cheapest for some mean response, so another may cost less";
        evaluation.warn(WarningKind::NotOptimal, doubt);
        Ok(with_cost(&plan(wait)?, evaluation))
    }

    /// The greatest arrival rate of an open network that meets targets on the response from end
    /// to end, as in [`Queue::size_arrival_rate`](crate::Queue::size_arrival_rate).
    ///
    /// # Errors
    /// As there, and [`Error::Invalid`] for a closed network or a target on anything but the response.
    pub fn size_arrival_rate(
        &self,
        targets: &[Target],
        question: &Question,
    ) -> Result<(Self, Evaluation)> {
        require_responses(targets)?;
        let bounded = question.clone().with_targets(targets)?;
        let at = |rate| self.clone().with_arrival_rate(rate);
        let idle = at(0.0)?.solve()?;
        let guess = (0.7 * idle.max_throughput()).min(1e6 / idle.bounds().mean_response().0);
        let (rate, evaluation) =
            Search::new(&|rate| boxed(at(rate)), &bounded).greatest_rate(None, || guess)?;
        Ok((at(rate)?, evaluation))
    }
}

fn require_responses(targets: &[Target]) -> Result<()> {
    require::not_empty("targets", targets)?;
    let is_other = |target: &&Target| {
        !matches!(target.figure(), Figure::ServedMeanResponse | Figure::ServedResponseQuantile(_))
    };
    targets
        .iter()
        .find(is_other)
        .map_or(Ok(()), |other| Err(Error::invalid("a network's target", other, "on the response")))
}

fn with_cost(sizing: &Sizing, mut evaluation: Evaluation) -> (Network, Evaluation) {
    evaluation.put(Part::Whole, "cost", sizing.cost());
    evaluation.warn_all(sizing.warnings.typed());
    (sizing.network().clone(), evaluation)
}
