//! Closed networks: picks the method, and turns throughputs and waits into a solution.

use super::solution::MeansOnly;
use super::{Bounds, Class, ClassState, Network, NetworkState, convolution, lattice, summation};
use crate::error::{Error, Result};
use crate::method::Method;
use crate::queue::{Means, Methods, SteadyState};
use crate::warning::{WarningKind, Warnings};

const EXACT: Method = Method::exact("product form, by convolution");
/// The errors of throughput, of the response end to end, and of the response of one visit.
const MANY_CLASSES: (&str, [f64; 3]) = ("summation method", [0.2, 0.25, 0.25]);
const GENERAL_LAWS: (&str, [f64; 3]) = ("summation method for general service", [0.3, 0.4, 1.0]);

/// A closed network by its means alone, with the stations at which no job can wait set aside.
#[derive(Debug, Clone)]
pub(super) struct Model {
    pub(super) populations: Vec<u64>,
    /// Each class's time a cycle in thought and at the stations set aside.
    pub(super) delays: Vec<f64>,
    pub(super) pools: Vec<Pool>,
}

/// A station at which jobs can wait. The lists are by class.
#[derive(Debug, Clone)]
pub(super) struct Pool {
    station: usize,
    pub(super) servers: u64,
    /// The users who come here, who outnumber the servers.
    pub(super) visitors: u64,
    pub(super) demands: Vec<f64>,
    /// Where service is in order of arrival and spoils the product form: its mean and scv.
    pub(super) laws: Option<Vec<(f64, f64)>>,
}

/// What a method finds.
#[derive(Debug, Clone)]
pub(super) struct Flows {
    pub(super) throughputs: Vec<f64>,
    /// The mean number waiting, by pool and class.
    pub(super) queues: Vec<Vec<f64>>,
    /// By pool, where the method gives them.
    pub(super) wait_probabilities: Option<Vec<f64>>,
}

impl Model {
    pub(super) fn new(network: &Network, classes: &[Class]) -> Self {
        let mut model = Self {
            populations: classes.iter().map(Class::population).collect(),
            delays: classes.iter().map(Class::mean_think_time).collect(),
            pools: Vec::new(),
        };
        for (at, station) in network.stations.iter().enumerate() {
            let demands: Vec<f64> = network.chains.iter().map(|chain| chain.demand(at)).collect();
            let callers = || (0..classes.len()).filter(|&class| demands[class] > 0.0);
            let visitors = callers().map(|class| classes[class].population).sum();
            let Some(servers) = station.servers.filter(|&servers| servers < visitors) else {
                model.delays.iter_mut().zip(&demands).for_each(|(delay, demand)| *delay += demand);
                continue;
            };
            let law = |class: usize| &network.chains[class].service[at];
            let first = callers().next().map(|class| law(class).mean());
            let is_alike = callers()
                .all(|class| law(class).is_exponential() && Some(law(class).mean()) == first);
            let laws = (!station.is_shared && !is_alike).then(|| {
                (0..classes.len()).map(|class| (law(class).mean(), law(class).scv())).collect()
            });
            model.pools.push(Pool { station: at, servers, visitors, demands, laws });
        }
        model
    }

    /// About the multiplications that a solution takes.
    pub(super) fn work(&self) -> f64 {
        lattice::work(self).unwrap_or(0.0) + convolution::work(self)
    }
}

pub(super) fn solve(network: &Network, classes: &[Class]) -> Result<NetworkState> {
    let model = Model::new(network, classes);
    let laws = || model.pools.iter().filter_map(|pool| Some((pool, pool.laws.as_ref()?)));
    let is_wild = |pool: &Pool, laws: &[(f64, f64)]| {
        laws.iter().zip(&pool.demands).any(|(law, &demand)| demand > 0.0 && law.1.is_infinite())
    };
    if let Some((pool, _)) = laws().find(|(pool, laws)| is_wild(pool, laws)) {
        let name = network.stations[pool.station].name();
        return Err(Error::no_formula(
            "the steady state",
            format_args!("a closed network with service of infinite variance at {name}"),
        ));
    }
    let approximate = |(name, errors): (&'static str, [f64; 3])| {
        errors.map(|error| Method::approximate(name, error))
    };
    let (flows, methods) = if laws().next().is_some() {
        (summation::solve(&model)?, approximate(GENERAL_LAWS))
    } else if model.pools.is_empty() {
        let throughputs =
            model.populations.iter().zip(&model.delays).map(|(&users, delay)| users as f64 / delay);
        let flows = Flows {
            throughputs: throughputs.collect(),
            queues: Vec::new(),
            wait_probabilities: None,
        };
        (flows, [Method::exact("no job waits"); 3])
    } else if classes.len() == 1 {
        (convolution::solve(&model)?, [EXACT; 3])
    } else {
        let rough = summation::solve(&model)?;
        match lattice::solve(&model, &rough.throughputs) {
            Some(flows) => (flows, [EXACT; 3]),
            None => (rough, approximate(MANY_CLASSES)),
        }
    };
    let numbers = flows.throughputs.iter().chain(flows.queues.iter().flatten());
    if !flows.throughputs.iter().all(|&rate| rate > 0.0) || !numbers.sum::<f64>().is_finite() {
        return Err(Error::no_convergence(methods[0].name()));
    }
    Ok(assemble(network, &model, &flows, methods))
}

fn assemble(
    network: &Network,
    model: &Model,
    flows: &Flows,
    [flow, end_to_end, visit]: [Method; 3],
) -> NetworkState {
    let methods = Methods { flow, ..Methods::all(visit) };
    let throughput: f64 = flows.throughputs.iter().sum();
    let mut classes: Vec<ClassState> = (flows.throughputs.iter())
        .map(|&throughput| ClassState { throughput, mean_response: 0.0, stations: Vec::new() })
        .collect();
    let (mut stations, mut visits, mut demands, mut warnings) =
        (Vec::new(), Vec::new(), Vec::new(), Warnings::default());
    for (at, station) in network.stations.iter().enumerate() {
        let pool = model.pools.binary_search_by_key(&at, |pool| pool.station).ok();
        let wait_probability = match pool {
            None => Some(0.0),
            Some(_) if station.is_shared => None,
            Some(pool) => flows.wait_probabilities.as_ref().map(|all| all[pool]),
        };
        let steady = |rate: f64, mean_service: f64, wait: f64| {
            let means = Means::lossless(rate, mean_service, station.server_count());
            let means = Means {
                utilization: means.utilization.min(1.0),
                wait_probability,
                mean_wait: Some(wait),
                ..means
            };
            SteadyState::new(means, methods, MeansOnly)
        };
        // Sums over a job of the mix, so that no product of a rate and a time can overflow.
        let (mut count, mut demand, mut waiting) = (0.0, 0.0, 0.0);
        for (index, (class, chain)) in classes.iter_mut().zip(network.chains.iter()).enumerate() {
            let wait = pool.map_or(0.0, |pool| flows.queues[pool][index] / class.throughput);
            let (own, share) = (chain.visits[at], class.throughput / throughput);
            class.mean_response += wait + chain.demand(at);
            class.stations.push(steady(
                class.throughput * own,
                chain.service[at].mean(),
                if own > 0.0 { wait / own } else { 0.0 },
            ));
            (count, demand, waiting) =
                (count + share * own, demand + share * chain.demand(at), waiting + share * wait);
        }
        stations.push(if count > 0.0 {
            steady(throughput * count, demand / count, waiting / count)
        } else {
            warnings.push(WarningKind::NoEffect, format!("no job comes to {}", station.name()));
            steady(0.0, station.service.mean(), 0.0)
        });
        visits.push(count);
        demands.push(demand);
    }
    let mean = |of: &dyn Fn(usize) -> f64| {
        (0..classes.len())
            .map(|class| classes[class].throughput / throughput * of(class))
            .sum::<f64>()
    };
    let mean_response = Some(mean(&|class| classes[class].mean_response));
    let bounds =
        Bounds::new(network, &demands, mean(&|class| network.classes()[class].mean_think_time));
    NetworkState {
        throughput,
        mean_response,
        visits,
        stations,
        classes,
        bounds,
        method: end_to_end,
        throughput_method: flow,
        warnings,
    }
}

/// Calls `visit` for each pool with the weights of all the others, which `add` folds into
/// `weights`. Halving makes that n log n additions for n pools, and needs no division.
pub(super) fn leave_one_out(
    pools: std::ops::Range<usize>,
    weights: Vec<f64>,
    add: &impl Fn(&[f64], usize) -> Vec<f64>,
    visit: &mut impl FnMut(usize, &[f64]),
) {
    if pools.len() <= 1 {
        return pools.for_each(|pool| visit(pool, &weights));
    }
    let middle = pools.start + pools.len() / 2;
    let (left, right) = (pools.start..middle, middle..pools.end);
    let with = |start: Vec<f64>, half: std::ops::Range<usize>| {
        half.fold(start, |weights, pool| add(&weights, pool))
    };
    leave_one_out(left.clone(), with(weights.clone(), right.clone()), add, visit);
    leave_one_out(right, with(weights, left), add, visit);
}

/// Scales weights to a peak of 1, and drops those whose products would be subnormal, and slow.
pub(super) fn normalised(mut weights: Vec<f64>) -> Vec<f64> {
    let scale = 1.0 / weights.iter().copied().fold(0.0, f64::max);
    weights.iter_mut().for_each(|weight| *weight = flushed(*weight * scale));
    weights
}

pub(super) fn flushed(weight: f64) -> f64 {
    if weight < 1e-150 { 0.0 } else { weight }
}
