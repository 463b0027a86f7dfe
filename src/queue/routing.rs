//! How jobs are spread over replicas, and the steady state where each replica is a pool of its own.

use std::fmt;
use std::str::FromStr;

use super::{Queue, Source, SteadyState, Workload};
use crate::error::{Error, Result};
use crate::units::quoted;

/// How a job picks one of the replicas of a [`Service`](crate::service::Service), or one of the
/// servers of a [`SharedQueue`](super::SharedQueue). It reads and displays as the name given with
/// each variant.
///
/// Each job of a group picks for itself.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "snake_case"))]
#[non_exhaustive]
#[doc(alias("load balancer", "balancing"))]
pub enum Routing {
    /// `least-loaded`: the one that holds the fewest jobs, and of several any at random. The job
    /// stays there. A service's replicas each have a queue, and are simulated.
    ///
    /// Shared servers have one queue, in which a job waits until any has a place. With k of them,
    /// of up to m jobs, there are C(k + m, m) states. Up to 25,000 states (51 servers of 3 jobs, or
    /// 5 of 16) all is exact but the percentiles of the response time. Beyond that the figures are
    /// those of [`Balanced`](Self::Balanced), as an approximation.
    #[default]
    #[doc(alias("JSQ", "least connections"))]
    LeastLoaded,
    /// `balanced`: one queue, from which jobs move freely, so that no server idles while a job
    /// waits. On shared servers all jobs in service advance alike.
    Balanced,
    /// `random`: any, each as likely. Each has its own queue.
    Random,
    /// `round-robin`: each in turn. Each has its own queue.
    RoundRobin,
    /// `two-choices`: the one with fewer jobs, of two that are drawn independently. Each has its
    /// own queue. It is simulated.
    #[doc(alias("P2C", "least request"))]
    TwoChoices,
}

/// Each with its name, and the words for it in a description.
const NAMES: [(Routing, &str, &str); 5] = [
    (Routing::Random, "random", "picked at random"),
    (Routing::RoundRobin, "round-robin", "taken in turn"),
    (Routing::TwoChoices, "two-choices", "the less loaded of two"),
    (Routing::LeastLoaded, "least-loaded", "least loaded first"),
    (Routing::Balanced, "balanced", "kept in balance"),
];

impl Routing {
    pub(crate) fn in_words(self) -> &'static str {
        NAMES.iter().find(|named| named.0 == self).map_or("", |named| named.2)
    }
}

impl fmt::Display for Routing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(NAMES.iter().find(|named| named.0 == *self).map_or("", |named| named.1))
    }
}

impl FromStr for Routing {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let name = text.trim().to_ascii_lowercase().replace('_', "-");
        NAMES.iter().find(|named| named.1 == name).map(|named| named.0).ok_or_else(|| {
            let rule = format!("one of {}", NAMES.map(|named| named.1).join(", "));
            Error::invalid("routing", quoted(text), rule)
        })
    }
}

impl Queue {
    /// The figures of `replicas` of this pool together, each with its own queue, among which the
    /// workload's arrivals are split.
    pub(crate) fn solve_replicated(&self, replicas: u64, routing: Routing) -> Result<SteadyState> {
        if replicas == 1 {
            return self.solve();
        }
        let load = &self.workload;
        let share = load.arrivals().and_then(|arrivals| match routing {
            _ if arrivals.rate() == 0.0 => Some(arrivals.clone()),
            Routing::Random => arrivals.thinned(replicas),
            Routing::RoundRobin => arrivals.dealt(replicas),
            Routing::LeastLoaded | Routing::Balanced | Routing::TwoChoices => None,
        });
        let share = share.ok_or_else(|| {
            let model = format_args!("{replicas} replicas of {self}, {}", routing.in_words());
            Error::no_formula("the steady state", model)
        })?;
        let workload = Workload { source: Source::Open(share), ..load.clone() };
        let mut steady = Self { workload, servers: self.servers.clone() }.solve()?;
        steady.means.admitted_rate = load.arrival_rate() * steady.means.blocking.below;
        steady.has_states = false;
        Ok(steady)
    }
}
