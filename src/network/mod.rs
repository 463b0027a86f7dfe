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

mod closed;
mod convolution;
mod flow;
mod knapsack;
mod lattice;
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
    /// One for each class; an open network has one.
    pub(crate) chains: Arc<[Chain]>,
    pub(crate) traffic: Traffic,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Traffic {
    Open { arrival_rate: f64 },
    Closed(Vec<Class>),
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
        require::not_empty("classes", classes)?;
        require::limit("the number of classes", classes.len() as u64, MOST_CLASSES)?;
        require::limit("population", classes.iter().map(Class::population).sum(), MOST_POPULATION)?;
        index_by_name("class", classes.iter().map(Class::name))?;
        refuse_arrivals(stations, "the network has a population")?;
        let places = places(stations)?;
        let is_shared = classes.iter().any(|class| class.visits.is_empty());
        let shared = is_shared.then(|| Chain::from_start(stations, &places)).transpose()?;
        let chains =
            classes.iter().map(|class| Chain::of_class(class, shared.as_ref(), stations, &places));
        Ok(Self {
            chains: chains.collect::<Result<_>>()?,
            stations: stations.to_vec(),
            traffic: Traffic::Closed(classes.to_vec()),
        })
    }

    /// The same open network at another total rate, shared among its entries as before.
    pub fn with_arrival_rate(self, arrival_rate: f64) -> Result<Self> {
        let arrival_rate = require::scale_or_zero("arrival rate", arrival_rate)?;
        if self.population().is_some() {
            return Err(Error::invalid(
                "the arrival rate",
                "given",
                "left out of a closed network",
            ));
        }
        Ok(Self { traffic: Traffic::Open { arrival_rate }, ..self })
    }

    /// The same closed network with another population. Several classes keep their shares as
    /// nearly as whole numbers allow, each with at least one user.
    pub fn with_population(self, population: u64) -> Result<Self> {
        let Some(before) = self.population() else {
            return Err(Error::invalid("population", population, "left out of an open network"));
        };
        let mut classes = self.classes().to_vec();
        require::at_least("population", population, classes.len() as u64)?;
        let mut left = require::limit("population", population, MOST_POPULATION)?;
        let (mut old_left, mut later) = (before, classes.len() as u64);
        for class in &mut classes {
            later -= 1;
            let share = (class.population * left + old_left / 2) / old_left;
            old_left -= class.population;
            class.population = share.clamp(1, left - later);
            left -= class.population;
        }
        Ok(Self { traffic: Traffic::Closed(classes), ..self })
    }

    /// The stations, in the order given. Every list of figures has this order.
    pub fn stations(&self) -> &[Station] {
        &self.stations
    }

    /// The classes of a closed network; none for an open one.
    pub fn classes(&self) -> &[Class] {
        match &self.traffic {
            Traffic::Open { .. } => &[],
            Traffic::Closed(classes) => classes,
        }
    }

    /// The rate at which jobs enter, if the network is open.
    pub fn arrival_rate(&self) -> Option<f64> {
        match self.traffic {
            Traffic::Open { arrival_rate } => Some(arrival_rate),
            Traffic::Closed(_) => None,
        }
    }

    /// The users of all classes, if the network is closed.
    pub fn population(&self) -> Option<u64> {
        self.classes().iter().map(Class::population).reduce(|sum, count| sum + count)
    }

    /// The long-run figures, by the best method that there is for this network.
    ///
    /// They are exact (Jackson; Baskett, Chandy, Muntz and Palacios) where arrivals are Poisson
    /// and each station has infinite servers, shares its processors, or has one exponential
    /// service law for all classes. Otherwise [`NetworkState::method`] names the approximation.
    /// Overloaded stations are [`Error::UnstableStations`].
    pub fn solve(&self) -> Result<NetworkState> {
        let mut solved = match &self.traffic {
            Traffic::Open { arrival_rate } => open::solve(self, *arrival_rate),
            Traffic::Closed(classes) => closed::solve(self, classes),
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

    /// The mean response with endless servers at every station that sizing may change.
    pub(crate) fn least_mean_response(&self) -> Result<f64> {
        let mut roomy = self.clone();
        roomy.stations.iter_mut().filter(|it| !it.is_fixed).for_each(|it| it.servers = None);
        roomy.solve()?.mean_response()
    }

    pub(crate) fn require_stable(&self) -> Result<()> {
        self.arrival_rate().map_or(Ok(()), |rate| open::stable_bounds(self, rate).map(drop))
    }
}

impl fmt::Display for Network {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let counted =
            |count: u64, noun: &str| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
        let stations = counted(self.stations.len() as u64, "station");
        match (self.population(), self.classes().len()) {
            (None, _) => write!(f, "open network of {stations}"),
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
