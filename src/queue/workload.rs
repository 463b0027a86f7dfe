//! The description of a queue, less its servers.

use super::Discipline;
use crate::dist::Dist;
use crate::error::{Error, Result};
use crate::require;

const DEFAULT_STATE_LIMIT: u64 = 300;
/// One matrix of this order takes 200 MB, and the solver holds about ten.
const GREATEST_STATE_LIMIT: u64 = 5000;

/// How jobs arrive, what they need, and how they queue: a [`Queue`](super::Queue) but for the
/// number of servers.
///
/// ```
/// use lindley::{Dist, Workload};
///
/// let calls = Workload::poisson(100.0 / 1800.0, Dist::exponential(180.0)?)?.with_waiting_room(20);
/// assert_eq!(calls.offered_load(), 10.0);
/// # Ok::<(), lindley::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Workload {
    pub(crate) arrivals: Arrivals,
    pub(crate) service: Dist,
    pub(crate) room: Room,
    pub(crate) patience: Option<Dist>,
    /// Empty if every job joins.
    pub(crate) joining: Vec<f64>,
    pub(crate) discipline: Discipline,
    pub(crate) solver: Solver,
    pub(crate) state_limit: u64,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Arrivals {
    Poisson {
        rate: f64,
    },
    /// By the law of the gaps, which is never exponential.
    Renewal(Dist),
    FiniteSource {
        population: u64,
        mean_think_time: f64,
    },
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Room {
    Unlimited,
    Capacity(u64),
    Waiting(u64),
}

/// What to do where a model has no closed form.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Solver {
    /// Exact wherever the state limit allows, and otherwise the most accurate approximation.
    #[default]
    Accurate,
    /// Small chains only, for a caller that sizes a pool every second.
    Fast,
    /// The textbook formula from the mean and scv of each law, for comparison with other tools.
    TwoMoment,
}

impl Workload {
    /// Independent arrivals at a steady rate, which may be 0.
    pub fn poisson(arrival_rate: f64, service: Dist) -> Result<Self> {
        Self::new(
            Arrivals::Poisson { rate: require::scale_or_zero("arrival rate", arrival_rate)? },
            service,
        )
    }

    /// Arrivals whose gaps are independent draws from `interarrival`.
    pub fn renewal(interarrival: Dist, service: Dist) -> Result<Self> {
        let rate = 1.0 / require::positive("mean interarrival time", interarrival.mean())?;
        if interarrival.is_exponential() {
            Self::new(Arrivals::Poisson { rate }, service)
        } else {
            Self::new(Arrivals::Renewal(interarrival), service)
        }
    }

    /// A fixed `population`, each of whom sends a job, waits for it, and thinks for an
    /// exponential time before the next. One who is turned away thinks again.
    pub fn finite_source(population: u64, mean_think_time: f64, service: Dist) -> Result<Self> {
        require::limit("population", require::at_least("population", population, 1)?, 1 << 53)?;
        let mean_think_time = require::scale("mean think time", mean_think_time)?;
        Self::new(Arrivals::FiniteSource { population, mean_think_time }, service)
    }

    /// Turns away a job that finds this many present, **those in service included**.
    pub fn with_capacity(self, capacity: u64) -> Result<Self> {
        Ok(Self { room: Room::Capacity(require::at_least("capacity", capacity, 1)?), ..self })
    }

    /// Turns away a job that finds this many **waiting**. With 0 nobody waits: a loss system.
    pub fn with_waiting_room(self, places: u64) -> Self {
        Self { room: Room::Waiting(places), ..self }
    }

    /// A job gives up when its wait passes a time drawn from this law.
    pub fn with_patience(self, patience: Dist) -> Self {
        Self { patience: Some(patience), ..self }
    }

    /// A job that finds all servers busy and n jobs waiting joins with the probability at index
    /// n; the last one holds for every longer queue. Jobs that balk count as blocked.
    pub fn with_balking(self, join_probabilities: &[f64]) -> Result<Self> {
        require::not_empty("join probabilities", join_probabilities)?;
        let checked =
            join_probabilities.iter().map(|&share| require::share("a join probability", share));
        Ok(Self { joining: checked.collect::<Result<_>>()?, ..self })
    }

    /// Serves in another order than that of arrival.
    pub fn with_discipline(self, discipline: Discipline) -> Self {
        Self { discipline, ..self }
    }

    /// Trades accuracy for speed, or asks for the textbook formula.
    pub fn with_solver(self, solver: Solver) -> Self {
        Self { solver, ..self }
    }

    /// Lets the exact phase-type solver use up to this many states a level: 300 by default, at
    /// most 5,000. With m phases on k servers it needs C(k + m - 1, k), times the phases of the
    /// arrivals. Time grows with the cube or more.
    pub fn with_state_limit(self, states: u64) -> Result<Self> {
        require::limit(
            "state limit",
            require::at_least("state limit", states, 1)?,
            GREATEST_STATE_LIMIT,
        )?;
        Ok(Self { state_limit: states, ..self })
    }

    /// The same workload at another rate. Renewal arrivals keep the shape of their law; a finite
    /// source has no rate to set, and is an error.
    pub fn with_arrival_rate(self, arrival_rate: f64) -> Result<Self> {
        let rate = require::scale_or_zero("arrival rate", arrival_rate)?;
        let arrivals = match &self.arrivals {
            Arrivals::Renewal(gap) if rate > 0.0 => {
                Arrivals::Renewal(gap.scaled(1.0 / (rate * gap.mean()))?)
            }
            Arrivals::FiniteSource { population, .. } => {
                return Err(Error::invalid(
                    "population",
                    population,
                    "left out where the arrival rate is set or sized",
                ));
            }
            _ => Arrivals::Poisson { rate },
        };
        Ok(Self { arrivals, ..self })
    }

    /// The same workload with another service law.
    pub fn with_service(self, service: Dist) -> Result<Self> {
        require::positive("mean service time", service.mean())?;
        Ok(Self { service, ..self })
    }

    /// The arrival rate. For a finite source, the rate while all are thinking.
    pub fn arrival_rate(&self) -> f64 {
        match &self.arrivals {
            Arrivals::Poisson { rate } => *rate,
            Arrivals::Renewal(gap) => 1.0 / gap.mean(),
            Arrivals::FiniteSource { population, mean_think_time } => {
                *population as f64 / mean_think_time
            }
        }
    }

    /// The law of service time.
    pub fn service(&self) -> &Dist {
        &self.service
    }

    /// The law of patience, if jobs give up.
    pub fn patience(&self) -> Option<&Dist> {
        self.patience.as_ref()
    }

    /// The mean number of busy servers if there were no end of them: for an open stream, the
    /// arrival rate times the mean service time.
    pub fn offered_load(&self) -> f64 {
        let mean_service = self.service.mean();
        match &self.arrivals {
            Arrivals::Poisson { rate } => rate * mean_service,
            Arrivals::Renewal(gap) => mean_service / gap.mean(),
            Arrivals::FiniteSource { population, mean_think_time } => {
                *population as f64 * (mean_service / (mean_service + mean_think_time))
            }
        }
    }

    pub(crate) fn population(&self) -> Option<u64> {
        match self.arrivals {
            Arrivals::FiniteSource { population, .. } => Some(population),
            _ => None,
        }
    }

    pub(crate) fn interarrival_scv(&self) -> f64 {
        match &self.arrivals {
            Arrivals::Renewal(gap) => gap.scv(),
            _ => 1.0,
        }
    }

    /// The chance that a job joins when all servers are busy and this many wait.
    pub(crate) fn join_probability(&self, waiting: u64) -> f64 {
        self.joining.get(waiting as usize).or(self.joining.last()).copied().unwrap_or(1.0)
    }

    pub(crate) fn can_block(&self) -> bool {
        self.room != Room::Unlimited || self.joining.iter().any(|&share| share < 1.0)
    }

    /// The load that an endless queue would not shed, which the servers must exceed.
    pub(crate) fn lasting_load(&self) -> f64 {
        let is_bounded = self.room != Room::Unlimited
            || self.population().is_some()
            || self.joining.contains(&0.0);
        if is_bounded || self.patience.is_some() {
            0.0
        } else {
            self.offered_load() * self.join_probability(u64::MAX)
        }
    }

    /// Whether every job that arrives joins an unlimited queue, and is served in its turn.
    pub(crate) fn is_plain(&self) -> bool {
        self.room == Room::Unlimited
            && self.patience.is_none()
            && self.joining.is_empty()
            && self.population().is_none()
            && self.discipline == Discipline::default()
    }

    fn new(arrivals: Arrivals, service: Dist) -> Result<Self> {
        require::positive("mean service time", service.mean())?;
        Ok(Self {
            arrivals,
            service,
            room: Room::Unlimited,
            patience: None,
            joining: Vec::new(),
            discipline: Discipline::default(),
            solver: Solver::default(),
            state_limit: DEFAULT_STATE_LIMIT,
        })
    }
}
