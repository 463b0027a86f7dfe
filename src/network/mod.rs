//! Networks of queues: pipelines, loops and closed systems.
//!
//! Describe the [`Station`]s, make a [`Network`] of them, then [`solve`](Network::solve) it, size
//! it with [`servers_for`](Network::servers_for), or check it with
//! [`simulate`](crate::simulate::System#impl-System-for-Network), which also gives end-to-end percentiles.
//!
//! ```
//! use lindley::Dist;
//! use lindley::network::{Network, Station};
//!
//! let web = Station::new("web", Dist::exponential(0.05)?, 1)?;
//! let database = Station::new("database", Dist::exponential(0.02)?, 1)?;
//! let shop = Network::open(&[
//!     web.with_arrival_rate(10.0)?.with_route("database", 1.0)?,
//!     database.with_route("database", 0.75)?,
//! ])?;
//! let solution = shop.solve()?;
//! assert!((solution.mean_response()? - 0.5).abs() < 1e-12);
//! assert_eq!(solution.bottleneck(), Some(1));
//! # Ok::<(), lindley::Error>(())
//! ```

mod classes;
mod closed;
mod convolution;
mod crowding;
mod flow;
mod knapsack;
mod lattice;
mod mixed;
mod open;
mod pace;
mod sizing;
mod solution;
mod station;
mod summation;

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

pub(crate) use flow::{Chain, Itinerary};
pub use sizing::Sizing;
pub use solution::{Bounds, ClassState, NetworkState};
pub(crate) use station::Inflow;
pub use station::{Class, Station};

use crate::error::{Error, Result};
use crate::method::MethodKind;
use crate::require;
use crate::units::quoted;
use crate::warning::WarningKind;

const MOST_STATIONS: u64 = 2000;
const MOST_CLASSES: u64 = 50;
const MOST_POPULATION: u64 = 1_000_000;

/// Stations, and the way that jobs take through them.
///
/// The way is given by routes or by visit counts, not both. With neither, a job visits each
/// station once, in order. A loop of routes that no job can leave is
/// [`Error::UnstableStations`] as soon as the network is described.
///
/// # Limits
/// 2,000 stations, 50 classes and 1,000,000 jobs in a closed network.
#[derive(Debug, Clone, PartialEq)]
pub struct Network {
    pub(crate) stations: Vec<Station>,
    /// One for each class; a network without classes has one.
    pub(crate) chains: Arc<[Chain]>,
    pub(crate) traffic: Traffic,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Traffic {
    Open { arrival_rate: f64 },
    Classes(Vec<Class>),
}

impl Network {
    /// An open network, which jobs enter at the stations that have arrivals of their own.
    pub fn open(stations: &[Station]) -> Result<Self> {
        let places = places(stations)?;
        let rates: Vec<_> = stations.iter().map(Station::arrival_rate).collect();
        let doors = rates.iter().flatten().count();
        if doors == 0 {
            let rule = "given for a station or for the whole network, unless it has a population";
            return Err(Error::invalid("the arrival rate", "missing", rule));
        }
        let is_routed = stations.iter().any(|station| !station.routes.is_empty());
        let is_pipeline = !is_routed && doors == 1 && rates[0].is_some();
        if !is_pipeline && stations.iter().any(|station| station.visits.is_some()) {
            let rule = "given for the whole network, or its first station, where there are visits";
            return Err(Error::invalid("the arrival rate", "given for other stations", rule));
        }
        let arrival_rate: f64 = rates.iter().flatten().sum();
        // Without traffic, the figures are those of the first job to come.
        let share =
            |rate: f64| if arrival_rate > 0.0 { rate / arrival_rate } else { 1.0 / doors as f64 };
        let chain = if is_pipeline {
            Chain::from_start(stations, &places)?
        } else {
            Chain::routed(
                stations,
                &places,
                rates.iter().map(|rate| rate.map_or(0.0, share)).collect(),
            )?
        };
        Ok(Self {
            stations: stations.to_vec(),
            chains: [chain].into(),
            traffic: Traffic::Open { arrival_rate },
        })
    }

    /// An open network with one Poisson stream of jobs, which make their visits or else follow
    /// the routes from the first station.
    ///
    /// ```
    /// use lindley::Dist;
    /// use lindley::network::{Network, Station};
    ///
    /// let disk = Station::new("disk", Dist::exponential(0.01)?, 1)?.with_visits(5.0)?;
    /// assert_eq!(Network::poisson(10.0, &[disk])?.solve()?.max_throughput(), 20.0);
    /// # Ok::<(), lindley::Error>(())
    /// ```
    pub fn poisson(arrival_rate: f64, stations: &[Station]) -> Result<Self> {
        let arrival_rate = require::scale_or_zero("arrival rate", arrival_rate)?;
        refuse_arrivals(stations, "the whole network has an arrival rate")?;
        let chain = Chain::from_start(stations, &places(stations)?)?;
        Ok(Self {
            stations: stations.to_vec(),
            chains: [chain].into(),
            traffic: Traffic::Open { arrival_rate },
        })
    }

    /// A fixed `population` of users, who each send a job through the stations, wait for it, and
    /// think before the next. The think time may be 0.
    ///
    /// ```
    /// use lindley::Dist;
    /// use lindley::network::{Network, Station};
    ///
    /// let server = Station::new("server", Dist::exponential(1.0)?, 1)?;
    /// let solution = Network::closed(2, 1.0, &[server])?.solve()?;
    /// assert!((solution.throughput()? - 0.8).abs() < 1e-14);
    /// # Ok::<(), lindley::Error>(())
    /// ```
    pub fn closed(population: u64, mean_think_time: f64, stations: &[Station]) -> Result<Self> {
        Self::closed_classes(&[Class::new("all", population, mean_think_time)?], stations)
    }

    /// A closed network with several classes of user. See [`Class`] for an example.
    pub fn closed_classes(classes: &[Class], stations: &[Station]) -> Result<Self> {
        match classes.iter().find(|class| class.arrival_rate.is_some()) {
            Some(class) => Err(Error::invalid(
                format_args!("the class {}", quoted(class.name())),
                "open",
                "closed, unless the network is a mixed one",
            )),
            None => Self::mixed(classes, stations),
        }
    }

    /// A network of any classes: open ones, closed ones, or both.
    ///
    /// ```
    /// use lindley::Dist;
    /// use lindley::network::{Class, Network, Station};
    ///
    /// // A batch job that never pauses doubles the time of the requests beside it.
    /// let cpu = Station::new("cpu", Dist::exponential(0.1)?, 1)?.with_processor_sharing();
    /// let batch = Class::new("batch", 1, 0.0)?.with_service("cpu", Dist::deterministic(60.0)?)?;
    /// let solution = Network::mixed(&[Class::open("web", 5.0)?, batch], &[cpu])?.solve()?;
    /// assert!((solution.classes()[0].mean_response()? - 0.4).abs() < 1e-12);
    /// assert!((solution.classes()[1].mean_response()? - 120.0).abs() < 1e-9);
    /// # Ok::<(), lindley::Error>(())
    /// ```
    ///
    /// With an open class, [`solve`](Self::solve) is exact in product form and otherwise
    /// [`Error::NoFormula`], so that [`evaluate`](crate::evaluate()) simulates.
    ///
    /// # Errors
    /// [`Error::Invalid`] for a name that is unknown or given twice, and for a station with
    /// arrivals of its own.
    #[doc(alias = "multiclass", alias = "BCMP")]
    pub fn mixed(classes: &[Class], stations: &[Station]) -> Result<Self> {
        require::not_empty("classes", classes)?;
        require::limit("the number of classes", classes.len() as u64, MOST_CLASSES)?;
        require::limit("population", classes.iter().map(Class::population).sum(), MOST_POPULATION)?;
        index_by_name("class", classes.iter().map(Class::name))?;
        let is_closed = classes.iter().all(|class| class.population > 0);
        let source =
            if is_closed { "the network has a population" } else { "its classes bring the jobs" };
        refuse_arrivals(stations, source)?;
        let places = places(stations)?;
        let is_shared = classes.iter().any(|class| class.visits.is_empty());
        let shared = is_shared.then(|| Chain::from_start(stations, &places)).transpose()?;
        let chains =
            classes.iter().map(|class| Chain::of_class(class, shared.as_ref(), stations, &places));
        Ok(Self {
            chains: chains.collect::<Result<_>>()?,
            stations: stations.to_vec(),
            traffic: Traffic::Classes(classes.to_vec()),
        })
    }

    /// The same network at another total rate, shared among its entries or its open classes as
    /// before. Classes that have no traffic at all get equal shares.
    pub fn with_arrival_rate(self, arrival_rate: f64) -> Result<Self> {
        let arrival_rate = require::scale_or_zero("arrival rate", arrival_rate)?;
        if self.arrival_rate().is_none() {
            return Err(Error::invalid(
                "the arrival rate",
                "given",
                "left out of a closed network",
            ));
        }
        let traffic = match self.traffic.clone() {
            Traffic::Open { arrival_rate: _ } => Traffic::Open { arrival_rate },
            Traffic::Classes(mut classes) => {
                let rates = classes.iter_mut().filter_map(|class| class.arrival_rate.as_mut());
                for (rate, share) in rates.zip(self.open_shares()) {
                    *rate = require::scale_or_zero("a class's arrival rate", arrival_rate * share)?;
                }
                Traffic::Classes(classes)
            }
        };
        Ok(Self { traffic, ..self })
    }

    /// The same network with another population. Several closed classes keep their shares as
    /// nearly as whole numbers allow, each with at least one user.
    pub fn with_population(self, population: u64) -> Result<Self> {
        let Some(before) = self.population() else {
            return Err(Error::invalid("population", population, "left out of an open network"));
        };
        let mut all = self.classes().to_vec();
        let classes: Vec<&mut Class> = all.iter_mut().filter(|it| it.population > 0).collect();
        require::at_least("population", population, classes.len() as u64)?;
        let mut left = require::limit("population", population, MOST_POPULATION)?;
        let (mut old_left, mut later) = (before, classes.len() as u64);
        for class in classes {
            later -= 1;
            let share = (class.population * left + old_left / 2) / old_left;
            old_left -= class.population;
            class.population = share.clamp(1, left - later);
            left -= class.population;
        }
        Ok(Self { traffic: Traffic::Classes(all), ..self })
    }

    /// The stations, in the order given. Every list of figures has this order.
    pub fn stations(&self) -> &[Station] {
        &self.stations
    }

    /// The classes, in the order given. An open network that was made without any has none.
    pub fn classes(&self) -> &[Class] {
        match &self.traffic {
            Traffic::Open { .. } => &[],
            Traffic::Classes(classes) => classes,
        }
    }

    /// The rate at which jobs enter from outside, unless the network is closed.
    pub fn arrival_rate(&self) -> Option<f64> {
        self.open_chains().map(|(_, rate)| rate).reduce(|sum, rate| sum + rate)
    }

    /// The users of all classes, unless the network is open.
    pub fn population(&self) -> Option<u64> {
        Some(self.classes().iter().map(Class::population).sum()).filter(|&users| users > 0)
    }

    /// The long-run figures, by the best method that there is for this network.
    ///
    /// They are exact (Jackson; Baskett, Chandy, Muntz and Palacios) where arrivals are Poisson
    /// and each station has infinite servers, shares its processors, or has one exponential
    /// service law for all classes. Otherwise [`NetworkState::method`] names the approximation,
    /// but with open classes there is none, and the result is [`Error::NoFormula`].
    /// Overloaded stations are [`Error::UnstableStations`].
    pub fn solve(&self) -> Result<NetworkState> {
        let mut solved = match &self.traffic {
            Traffic::Open { arrival_rate } => open::solve(self, *arrival_rate),
            Traffic::Classes(classes) if self.has_open_classes() => mixed::solve(self, classes),
            Traffic::Classes(_) => closed::solve(self),
        }?;
        let is_paced = |at: &usize| {
            let is_steady =
                |chain: &Chain| chain.visits[*at] > 0.0 && chain.service[*at].scv() < 0.1;
            self.stations[*at].is_sensitive() && self.chains.iter().any(is_steady)
        };
        let paced = (0..self.stations.len()).filter(is_paced).count();
        if paced > 1 && solved.method.kind() != MethodKind::Exact {
            let warning = "stations with nearly constant service pace each other, so the waits can \
                           be far shorter than these: simulate them";
            solved.warnings.push(WarningKind::Rough, warning);
        }
        Ok(solved)
    }

    pub(crate) fn require_stable(&self) -> Result<()> {
        self.arrival_rate().map_or(Ok(()), |rate| open::stable_bounds(self, rate).map(drop))
    }

    pub(crate) fn has_open_classes(&self) -> bool {
        self.classes().iter().any(|class| class.arrival_rate.is_some())
    }

    /// The chain of each stream from outside, with its rate.
    pub(crate) fn open_chains(&self) -> impl Iterator<Item = (&Chain, f64)> {
        self.chains.iter().enumerate().filter_map(|(index, chain)| match &self.traffic {
            Traffic::Open { arrival_rate } => Some((chain, *arrival_rate)),
            Traffic::Classes(classes) => Some((chain, classes[index].arrival_rate?)),
        })
    }

    fn open_shares(&self) -> Vec<f64> {
        shares(&self.open_chains().map(|(_, rate)| rate).collect::<Vec<_>>())
    }

    /// The servers that jobs from outside keep busy at a station.
    pub(crate) fn open_load(&self, at: usize) -> f64 {
        self.open_chains().map(|(chain, rate)| rate * chain.demand(at)).sum()
    }

    /// The bounds for the jobs from outside alone, and the mean service of one at each station.
    pub(crate) fn open_bounds(&self) -> (Bounds, Vec<f64>) {
        let shares = self.open_shares();
        let demand =
            |at| self.open_chains().zip(&shares).map(|(it, share)| share * it.0.demand(at)).sum();
        let demands: Vec<f64> = (0..self.stations.len()).map(demand).collect();
        (Bounds::open(self, &demands), demands)
    }

    /// Whether all that come to a station have one exponential law of service.
    fn is_alike_at(&self, at: usize) -> bool {
        let laws = || self.chains.iter().filter(|it| it.visits[at] > 0.0).map(|it| &it.service[at]);
        let first = laws().next().map(|law| law.mean());
        laws().all(|law| law.is_exponential() && Some(law.mean()) == first)
    }
}

/// Each rate's share of their sum. Without traffic, the figures are those of the first job to
/// come, which is as likely of one kind as of another.
fn shares(rates: &[f64]) -> Vec<f64> {
    let total: f64 = rates.iter().sum();
    rates
        .iter()
        .map(|rate| if total > 0.0 { rate / total } else { 1.0 / rates.len() as f64 })
        .collect()
}

impl fmt::Display for Network {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let counted =
            |count: u64, noun: &str| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
        let stations = counted(self.stations.len() as u64, "station");
        match (self.population(), self.classes().len()) {
            (None, ..=1) => write!(f, "open network of {stations}"),
            (None, classes) => write!(f, "open network of {stations} and {classes} classes"),
            (Some(users), classes) if self.has_open_classes() => {
                let users = counted(users, "user");
                write!(f, "mixed network of {stations}, {classes} classes and {users}")
            }
            (Some(users), 1) => {
                write!(f, "closed network of {stations} and {}", counted(users, "user"))
            }
            (Some(users), classes) => {
                write!(f, "closed network of {stations} and {users} users in {classes} classes")
            }
        }
    }
}

/// Each station's index by its name.
type Places<'a> = HashMap<&'a str, usize>;

fn places(stations: &[Station]) -> Result<Places<'_>> {
    require::not_empty("stations", stations)?;
    require::limit("the number of stations", stations.len() as u64, MOST_STATIONS)?;
    index_by_name("station", stations.iter().map(Station::name))
}

fn index_by_name<'a>(kind: &str, names: impl Iterator<Item = &'a str>) -> Result<Places<'a>> {
    let mut places = Places::new();
    for (index, name) in names.enumerate() {
        if places.insert(name, index).is_some() {
            return Err(Error::invalid(
                format_args!("the {kind} name {}", quoted(name)),
                "a duplicate",
                "unique",
            ));
        }
    }
    Ok(places)
}

fn refuse_arrivals(stations: &[Station], reason: &str) -> Result<()> {
    stations.iter().find(|station| station.arrivals.is_some()).map_or(Ok(()), |station| {
        Err(Error::invalid(
            station.own("arrival rate"),
            "given",
            format_args!("left out, since {reason}"),
        ))
    })
}
