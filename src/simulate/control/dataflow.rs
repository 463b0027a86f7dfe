//! Dataflow applications with loops, under CPU caps.

use std::fmt;

use rand::{RngExt, SeedableRng};

use super::platform::{LEAST_WEIGHT, Platform, Queue};
use crate::control::{Application, Budget, CapController, Measurement, QosClass, Request};
use crate::error::{Error, Result};
use crate::method::Method;
use crate::numeric::careful_sum;
use crate::require;
use crate::simulate::sampler::{Stream, exponential};

const CORES: f64 = 12.0;
const MAX_CAP: f64 = 4.0;
const LOAD: f64 = 0.8;
/// Delay target, compliance and weight, from the lowest class.
const CLASSES: [(f64, f64, f64); 3] = [(2.0, 0.5, 1.0), (1.0, 0.8, 2.0), (0.5, 0.99, 3.0)];
const MODULES: u64 = 4;
const MOST_PASSES: u64 = 3;
/// The mean of 0.1 + 4.9·U^(4/3).
const MEAN_MODULE_COST: f64 = 2.2;
/// That of the sum of 4, 8 or 12 module costs.
const WORK_SCV: f64 = 0.222;
/// The mean rate of 12.5, and a ninth more for the bursts.
const MEAN_RATE: f64 = 12.5 * 10.0 / 9.0;
const WARM_UP: u64 = 20;
const MOST_APPLICATION_SECONDS: u64 = 1_000_000;
/// The queues must empty within this many times the length of the run.
const MOST_DRAIN: u64 = 100;

/// A sampled workload of dataflow applications that share 12 cores, at a mean load of 0.8.
///
/// - An application is one queue, served in order on at most 4 cores. The classes are low, mid
///   and top in turn, with delay targets of 2, 1 and 0.5 s, compliance of 0.5, 0.8 and 0.99, and
///   weights of 1, 2 and 3.
/// - Records arrive as a Poisson process, at a rate drawn from 5 to 20 a second. In seconds 30 to
///   39 of each minute, each application triples its rate with probability 1/3.
/// - A record makes 1, 2 or 3 passes through 4 modules, each at a cost in proportion to
///   0.1 + 4.9·U^(4/3) for a uniform U.
///
/// ```
/// use lindley::simulate::control::{CapPolicy, Dataflow};
///
/// let workload = Dataflow::sample(30, 120, 1)?;
/// let open = workload.run(&CapPolicy::EqualShares)?;
/// let closed = workload.run(&CapPolicy::HardCaps(workload.controller()?))?;
/// assert_eq!(closed[2].class().delay_target(), 0.5);
/// assert!(closed[2].mean_latency() < open[2].mean_latency() / 2.0);
/// # Ok::<(), lindley::Error>(())
/// ```
#[derive(Clone)]
pub struct Dataflow {
    applications: Vec<Records>,
    /// For each second, the application of each arrival in order of time.
    order: Vec<Vec<u32>>,
}

/// One application's records, in order of arrival.
#[derive(Debug, Clone, Default)]
pub(super) struct Records {
    pub(super) arrivals: Vec<f64>,
    pub(super) works: Vec<f64>,
    passes: Vec<u64>,
}

/// How the cores are divided.
///
/// ```
/// use lindley::simulate::control::{CapPolicy, Dataflow};
///
/// let outcomes = Dataflow::sample(30, 120, 1)?.run(&CapPolicy::ClassWeights(vec![1.0, 3.0, 9.0]))?;
/// assert!(outcomes[2].mean_latency() < outcomes[0].mean_latency() / 3.0);
/// # Ok::<(), lindley::Error>(())
/// ```
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum CapPolicy {
    /// Equal caps that never change: round robin.
    EqualShares,
    /// Equal shares among the applications that have a record at each instant. No core idles
    /// while an application could use it.
    EqualSharesAmongBusy,
    /// Fixed weights for the low, mid and top class, with no controller: the applications that have
    /// a record share all the cores in proportion to them. The largest is at most 1e9 times the
    /// least.
    ClassWeights(Vec<f64>),
    /// The controller's caps, set each second. What an application does not use is lost.
    HardCaps(CapController),
    /// The controller's caps as weights: the applications that have a record share all the cores
    /// in proportion to them.
    Weights(CapController),
}

/// What the records of one class met, leaving out those that came in the first 20 seconds.
#[derive(Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct ClassOutcome {
    class: QosClass,
    latencies: Vec<f64>,
}

impl ClassOutcome {
    /// The class.
    pub fn class(&self) -> QosClass {
        self.class
    }

    /// The time from arrival to departure of each record, in seconds.
    pub fn latencies(&self) -> &[f64] {
        &self.latencies
    }

    /// Their mean.
    pub fn mean_latency(&self) -> f64 {
        careful_sum(self.latencies.iter().copied()) / self.latencies.len().max(1) as f64
    }

    /// The share of records slower than the class's target.
    pub fn violation_share(&self) -> f64 {
        let late = self.latencies.iter().filter(|&&latency| latency > self.class.delay_target());
        late.count() as f64 / self.latencies.len().max(1) as f64
    }

    /// Simulated, on one sampled path.
    pub fn method(&self) -> Method {
        Method::simulated("one run of the dataflow scenario", f64::INFINITY)
    }
}

impl Dataflow {
    /// Samples 3 or more applications for 30 or more seconds. Their product is at most a million.
    pub fn sample(applications: u64, seconds: u64, seed: u64) -> Result<Self> {
        let size = require::at_least("the number of applications", applications, 3)?
            .saturating_mul(require::at_least("the number of seconds", seconds, WARM_UP + 10)?);
        require::limit("applications times seconds", size, MOST_APPLICATION_SECONDS)?;
        let mut rng = Stream::seed_from_u64(seed);
        let rates: Vec<f64> = (0..applications).map(|_| rng.random_range(5.0..20.0)).collect();
        let unit = cost_unit(rates.len());
        let mut records = vec![Records::default(); rates.len()];
        let mut factors = vec![1.0; rates.len()];
        let mut order = Vec::new();
        for second in 0..seconds {
            match second % 60 {
                30 => factors.fill_with(|| if rng.random_ratio(1, 3) { 3.0 } else { 1.0 }),
                40 => factors.fill(1.0),
                _ => {}
            }
            let mut arrivals = Vec::new();
            for (index, records) in records.iter_mut().enumerate() {
                let from = records.arrivals.len();
                records.add_second(second as f64, rates[index] * factors[index], unit, &mut rng);
                arrivals.extend(records.arrivals[from..].iter().map(|&time| (time, index as u32)));
            }
            arrivals.sort_unstable_by_key(|&(time, _)| time.to_bits());
            order.push(arrivals.into_iter().map(|(_, index)| index).collect());
        }
        Ok(Self { applications: records, order })
    }

    /// A controller for these applications, with the default settings. It is told the cost of a
    /// pass and how much a record's work varies, and must learn the rates and the loop counts.
    pub fn controller(&self) -> Result<CapController> {
        let pass_work = cost_unit(self.applications.len()) * MODULES as f64 * MEAN_MODULE_COST;
        let describe = |index: usize| {
            let application = Application::new(class_of(index)?, 0.0)?;
            application
                .with_loop(pass_work, MOST_PASSES)?
                .with_work_scv(WORK_SCV)?
                .with_max_cap(MAX_CAP)
        };
        let applications =
            (0..self.applications.len()).map(describe).collect::<Result<Vec<_>>>()?;
        CapController::new(Budget::new(&[CORES])?, 1.0, &applications)
    }

    /// Runs until every record has left, and returns the outcomes of the low, mid and top class.
    /// A controller's caps are equal in the first second, before anything has been measured.
    pub fn run(&self, policy: &CapPolicy) -> Result<Vec<ClassOutcome>> {
        let count = self.applications.len();
        let requests = vec![Request::new(0.0, 1.0)?.with_max_cap(MAX_CAP)?; count];
        let mut caps = match policy {
            CapPolicy::ClassWeights(weights) => weights_by_class(weights, count)?,
            _ => Budget::new(&[CORES])?.equal_shares(&requests)?,
        };
        let mut controller = match policy {
            CapPolicy::HardCaps(controller) | CapPolicy::Weights(controller) => {
                Some(controller.clone())
            }
            _ => None,
        };
        let mut platform = Platform::new(&self.applications, CORES, MAX_CAP);
        let seconds = self.order.len();
        for second in 0..seconds * MOST_DRAIN as usize {
            if second >= seconds && platform.is_empty() {
                return (0..CLASSES.len()).map(|class| outcome(&platform, class)).collect();
            }
            let before: Vec<(usize, usize)> = platform.queues().iter().map(Queue::counts).collect();
            match policy {
                CapPolicy::EqualShares | CapPolicy::HardCaps(_) => {
                    platform.run_capped(second as f64, &caps);
                }
                CapPolicy::EqualSharesAmongBusy
                | CapPolicy::ClassWeights(_)
                | CapPolicy::Weights(_) => {
                    let order = self.order.get(second).map_or(&[][..], Vec::as_slice);
                    platform.run_shared(second as f64, &caps, order);
                }
            }
            if let Some(controller) = &mut controller {
                let queues = platform.queues().iter().zip(before).enumerate();
                let measured = queues.map(|(index, (queue, before))| measure(index, queue, before));
                caps = controller.step(&measured.collect::<Result<Vec<_>>>()?)?.caps().to_vec();
            }
        }
        let reason = format!("the queues had not emptied after {MOST_DRAIN} times its length");
        Err(Error::no_answer("the run", reason))
    }
}

impl Records {
    fn add_second(&mut self, start: f64, rate: f64, unit: f64, rng: &mut Stream) {
        let mut time = start + exponential(rng) / rate;
        while time < start + 1.0 {
            let passes = rng.random_range(1..=MOST_PASSES);
            let costs = (0..passes * MODULES).map(|_| {
                // The largest of three uniforms is distributed as U^(1/3).
                let root = rng.random::<f64>().max(rng.random()).max(rng.random());
                0.1 + 4.9 * root.powi(4)
            });
            self.works.push(unit * costs.sum::<f64>());
            self.arrivals.push(time);
            self.passes.push(passes);
            time += exponential(rng) / rate;
        }
    }
}

/// The core-seconds in a unit of module cost that give the mean load.
fn cost_unit(applications: usize) -> f64 {
    let mean_passes = (1 + MOST_PASSES) as f64 / 2.0;
    LOAD * CORES
        / (applications as f64 * MEAN_RATE * mean_passes * MODULES as f64 * MEAN_MODULE_COST)
}

fn class_of(application: usize) -> Result<QosClass> {
    let (delay_target, compliance, weight) = CLASSES[application % CLASSES.len()];
    QosClass::new(delay_target, compliance)?.with_weight(weight)
}

/// Each application's weight, as a share of the largest.
fn weights_by_class(weights: &[f64], applications: usize) -> Result<Vec<f64>> {
    require::same_length("class weights", weights.len(), "classes", CLASSES.len())?;
    let mut largest = 0.0_f64;
    for &weight in weights {
        largest = largest.max(require::scale("a class weight", weight)?);
    }
    let share = |&weight: &f64| {
        require::within("a class weight over the largest", weight / largest, LEAST_WEIGHT..=1.0)
    };
    weights.iter().cycle().take(applications).map(share).collect()
}

/// What a queue did since it had these numbers of arrivals and departures.
fn measure<'a>(index: usize, queue: &Queue<'a>, before: (usize, usize)) -> Result<Measurement<'a>> {
    let (arrived, departed) = queue.counts();
    let target = CLASSES[index % CLASSES.len()].0;
    let late = queue.latencies()[before.1..].iter().filter(|&&latency| latency > target).count();
    Ok(Measurement::new((arrived - before.0) as f64, (arrived - departed) as f64)?
        .with_completions((departed - before.1) as f64, late as f64)?
        .with_loop_counts(&queue.records().passes[before.1..departed]))
}

fn outcome(platform: &Platform<'_>, class: usize) -> Result<ClassOutcome> {
    let mut latencies = Vec::new();
    for queue in platform.queues().iter().skip(class).step_by(CLASSES.len()) {
        let early = queue.records().arrivals.partition_point(|&time| time < WARM_UP as f64);
        latencies.extend_from_slice(&queue.latencies()[early..]);
    }
    Ok(ClassOutcome { class: class_of(class)?, latencies })
}

impl fmt::Debug for Dataflow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("Dataflow"))
            .field("applications", &self.applications.len())
            .field("seconds", &self.order.len())
            .finish_non_exhaustive()
    }
}

impl fmt::Debug for ClassOutcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("ClassOutcome"))
            .field("class", &self.class)
            .field("records", &self.latencies.len())
            .field("mean_latency", &self.mean_latency())
            .field("violation_share", &self.violation_share())
            .finish()
    }
}
