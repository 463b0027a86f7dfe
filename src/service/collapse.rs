//! Whether timeouts and retries can keep a service overloaded after a spike has passed.
//!
//! Attempts at the rate Λ are what requests at the rate g(Λ) = Λ / (1 + p + … + pʳ) make. Where g falls,
//! a range of rates has two stable states, and the least value that g falls to is the greatest safe
//! rate. See Bronson, Aghayev, Charapko and Zhu, "Metastable Failures in Distributed Systems" (2021).

use super::Service;
use super::attempt::Attempt;
use super::same_wait::{WaitGrid, Waits};
use crate::arrivals::Arrivals;
use crate::error::{Error, Result};
use crate::method::Method;
use crate::numeric::{roots, snap_to_whole};
use crate::queue::{Discipline, Room, Routing, Solver, Source, Workload};

/// The loads on each side of full load at which g is sampled, each half as far from it as the last.
const HALVINGS: i32 = 6;
/// The times that the step around the least sample is halved.
const REFINEMENTS: usize = 3;
const MOST_PLACES: u64 = 1 << 40;
const STORM: Method = Method::exact("load once every attempt times out");

/// The requests that succeed in a unit of time, against those that are offered.
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct GoodputCurve {
    healthy: Vec<(f64, f64)>,
    collapsed: Vec<(f64, f64)>,
}

impl GoodputCurve {
    /// Arrival rates with their goodput, as traffic rises from nothing.
    pub fn healthy(&self) -> &[(f64, f64)] {
        &self.healthy
    }

    /// The same after a collapse, from the least rate that keeps it up. It is empty if none does.
    pub fn collapsed(&self) -> &[(f64, f64)] {
        &self.collapsed
    }
}

/// One value of g.
struct Point {
    /// The attempts' load on each server.
    load: f64,
    rate: f64,
    attempt: Attempt,
}

impl Service {
    /// Goodput against the rate of requests, by the fixed point of retries. It is an approximation,
    /// which takes requests as Poisson, and routing as random unless there is one queue.
    ///
    /// # Errors
    /// [`Error::NoFormula`] where the pool has no formula for its response times, and
    /// [`Error::Invalid`] for infinite servers.
    pub fn goodput_curve(&self) -> Result<GoodputCurve> {
        let (twin, full) = (self.twins()?.swap_remove(0), self.full_rate()?);
        if full.is_infinite() {
            return Err(Error::invalid("servers", "infinite", "a number, for a curve of goodput"));
        }
        let light = (1..16).map(|step| f64::from(step) / 16.0);
        let near =
            |side: f64| (9..24).map(move |step| 1.0 + side * (-0.5 * f64::from(step)).exp2());
        let most = 1.5 * self.client().attempts(1.0);
        let heavy = (0..=40).map(|step| 1.06 * (most / 1.06).powf(f64::from(step) / 40.0));
        let mut loads: Vec<f64> = light.chain(near(-1.0)).chain(near(1.0)).chain(heavy).collect();
        loads.sort_by(f64::total_cmp);
        let mut points = vec![(0.0, 0.0)];
        for load in loads {
            let Point { rate, attempt, .. } = match twin.point(load) {
                Err(Error::Unstable { .. }) => break,
                // A chain can be too long near full load.
                Err(Error::NoFormula { .. }) if points.len() > 1 => continue,
                point => point?,
            };
            let outcome = self.fan_out().outcome(self.client().outcome(attempt.outcome()));
            points.push((rate, rate * outcome.below));
        }
        let falls = |at: &usize| points[at + 1].0 < points[*at].0;
        let steps = || 0..points.len() - 1;
        let mut collapsed = steps().rfind(falls).map_or(Vec::new(), |at| points[at + 1..].to_vec());
        points.truncate(steps().find(falls).map_or(points.len(), |at| at + 1));
        if self.can_run_away() && self.client().timeout.is_some() {
            collapsed = vec![(self.storm_rate()?, 0.0), (1.2 * full, 0.0)];
        }
        collapsed.retain(|point| point.0 <= 1.5 * full);
        points.retain(|point| point.0 <= 1.5 * full);
        Ok(GoodputCurve { healthy: points, collapsed })
    }

    /// Whether nothing but its own draining bounds the queue.
    pub(crate) fn can_run_away(&self) -> bool {
        let load = &self.pool.workload;
        load.room == Room::Unlimited && load.patience.is_none() && !load.joining.contains(&0.0)
    }

    /// Whether the attempts keep an unlimited queue growing once it is long.
    pub(crate) fn storm_overloads(&self) -> Result<bool> {
        let (client, load) = (self.client(), &self.pool.workload);
        let rate = match load.source {
            Source::Open(ref arrivals) => arrivals.rate(),
            Source::Finite { population, mean_think_time } => {
                let pauses =
                    client.backoff().map_or(0.0, |it| it.mean()) * client.most_retries() as f64;
                let failing = client.attempts(1.0) * client.time_limit() + pauses;
                population as f64 / (mean_think_time + failing)
            }
        };
        Ok(self.can_run_away() && snap_to_whole(rate / self.storm_rate()?) >= 1.0)
    }

    /// Whether every job waits long in a long queue. An order that favours some keeps serving them.
    pub(crate) fn delays_all(&self) -> bool {
        use Discipline::{FirstComeFirstServed, ProcessorSharing, RandomOrder};
        matches!(
            self.pool.workload.discipline,
            FirstComeFirstServed | ProcessorSharing | RandomOrder
        )
    }

    /// The greatest rate of requests at which no spike can leave the service collapsed.
    pub(crate) fn max_safe_rate(&self) -> Result<(f64, Method)> {
        let client = self.client();
        if self.pool.workload.population().is_some() {
            return Err(Error::no_formula("the greatest safe rate", "a finite source"));
        }
        let wastes_work = client.timeout.is_some() && client.retries.is_some();
        match (self.can_run_away(), wastes_work) {
            (true, true) if !self.delays_all() => {
                Err(Error::no_formula("the greatest safe rate", self))
            }
            (true, _) => Ok((self.storm_rate()?, STORM)),
            // More attempts then never get less done, so g rises throughout.
            (false, false) => Ok((f64::INFINITY, Method::exact("no work is wasted and retried"))),
            (false, true) => self.least_fall(),
        }
    }

    /// Whether the rate of requests is past the safe one, which is `safe_rate` if that is known.
    pub(crate) fn can_collapse(&self, safe_rate: Option<f64>) -> Result<Option<bool>> {
        Ok(match safe_rate {
            Some(safe) => Some(snap_to_whole(self.pool.workload.arrival_rate() / safe) >= 1.0),
            None if self.can_run_away() => {
                Some(self.storm_overloads()?).filter(|&overloads| !overloads || self.delays_all())
            }
            None => None,
        })
    }

    /// The most places to wait at each replica that leave the rate of requests safe.
    pub(crate) fn max_safe_waiting_room(&self) -> Result<(f64, Method)> {
        let load = &self.pool.workload;
        let with = |room| self.with_workload(Workload { room, ..load.clone() });
        let (unlimited, method) = with(Room::Unlimited).max_safe_rate()?;
        if snap_to_whole(load.arrival_rate() / unlimited) < 1.0 {
            return Ok((f64::INFINITY, method));
        }
        let margin = |places: u64| {
            let safe = with(Room::Waiting(places)).max_safe_rate()?.0;
            Ok(roots::ln_excess(safe, load.arrival_rate()))
        };
        // A room that takes about the timeout to serve.
        let guess = self.client().time_limit() * self.pool.total_speed() / load.service.mean();
        let unsafe_room = roots::least_integer(
            margin,
            1..=MOST_PLACES,
            (0.8 * guess) as u64,
            (0.1 * guess) as u64,
        )?;
        let places = unsafe_room.map_or(f64::INFINITY, |places| (places - 1) as f64);
        Ok((places, Method::approximate("fixed point of retries", f64::INFINITY)))
    }

    /// The rate of attempts that would keep every server busy.
    fn full_rate(&self) -> Result<f64> {
        Ok(self.pooled()?.total_speed() / self.pool.workload.service.mean())
    }

    /// The rate of requests whose attempts just fill the servers behind an endless queue.
    fn storm_rate(&self) -> Result<f64> {
        let (client, joins) = (self.client(), self.pool.workload.join_probability(u64::MAX));
        let failure = if client.timeout.is_some() { 1.0 } else { 1.0 - joins };
        Ok(self.full_rate()? / (joins * client.attempts(failure)))
    }

    /// Services with formulas that stand in for this one. A lasting state is mostly retries, so they
    /// have Poisson arrivals. Other routings keep the rooms between those of these two in fullness.
    fn twins(&self) -> Result<Vec<Self>> {
        let source = Source::Open(Arrivals::poisson(0.0)?);
        let twin = self.with_workload(Workload {
            source,
            solver: Solver::Fast,
            ..self.pool.workload.clone()
        });
        let routings = match self.routing {
            routing if self.survivors() == 1 => vec![routing],
            routing @ (Routing::Random | Routing::Balanced) => vec![routing],
            Routing::RoundRobin | Routing::TwoChoices | Routing::LeastLoaded => {
                vec![Routing::Random, Routing::Balanced]
            }
        };
        Ok(routings.into_iter().map(|routing| twin.clone().with_routing(routing)).collect())
    }

    fn point(&self, load: f64) -> Result<Point> {
        let rate = load * self.full_rate()?;
        let steady = self.clone().with_arrival_rate(rate)?.solve_attempts(1.0)?;
        let attempt = Attempt::new(steady, self.client().time_limit())?;
        Ok(Point { load, rate: rate / self.client().attempts(attempt.outcome().above), attempt })
    }

    /// The least rate that g falls to for any twin. Its error is the distance to the rate of the
    /// other twin, and to the rate if a request's attempts all met the same wait.
    fn least_fall(&self) -> Result<(f64, Method)> {
        let (mut least, mut most, mut by_model) = (f64::INFINITY, 0.0_f64, 0.0_f64);
        for twin in self.twins()?.iter().filter(|_| self.pool.servers().is_some()) {
            let Some(Point { rate, attempt, .. }) = twin.trough()? else { continue };
            let gap = WaitGrid::new(twin, &attempt).map_or(f64::INFINITY, |grid| {
                grid.attempts(Waits::Same) / grid.attempts(Waits::Independent) - 1.0
            });
            (least, most) = (least.min(rate), most.max(rate));
            by_model = by_model.max(gap + attempt.error().unwrap_or(f64::INFINITY));
        }
        let error = if least.is_finite() { most / least - 1.0 + by_model } else { f64::INFINITY };
        Ok((least, Method::approximate("fixed point of retries", error)))
    }

    /// The lowest point that g falls to, if it falls.
    fn trough(&self) -> Result<Option<Point>> {
        let near = |halvings: i32| f64::from(-halvings).exp2();
        let below = (1..HALVINGS).map(|it| 1.0 - near(it));
        let mut loads = below.chain((-20..HALVINGS).rev().map(|it| 1.0 + near(it)));
        let (mut points, mut lowest): (Vec<Point>, Option<usize>) = (Vec::new(), None);
        let most_attempts = self.client().attempts(1.0);
        let mut highest = 0.0_f64;
        for load in loads.by_ref() {
            let point = self.point(load)?;
            let has_fallen = point.rate < highest * (1.0 - 1e-9);
            if has_fallen && lowest.is_none_or(|at| point.rate < points[at].rate) {
                lowest = Some(points.len());
            }
            highest = highest.max(point.rate);
            points.push(point);
            // From here on g is at least this, even if every attempt fails.
            if load * self.full_rate()? / most_attempts
                >= lowest.map_or(highest, |at| points[at].rate)
                || lowest.is_none() && load > 2.0 * most_attempts
            {
                break;
            }
        }
        let Some(at) = lowest else { return Ok(None) };
        let (mut left, mut right) =
            (points[at - 1].load, points[(at + 1).min(points.len() - 1)].load);
        let mut best = points.swap_remove(at);
        for _ in 0..REFINEMENTS {
            (left, right) = (0.5 * (left + best.load), 0.5 * (right + best.load));
            let middle = best.load;
            for point in [self.point(left)?, self.point(right)?] {
                if point.rate < best.rate {
                    let reach = (point.load - middle).abs();
                    (left, right, best) = (point.load - reach, point.load + reach, point);
                }
            }
        }
        Ok(Some(best))
    }
}
