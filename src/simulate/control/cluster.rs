//! Chained tasks on a cluster, with and without admission control.

use std::collections::BinaryHeap;

use rand::{RngExt, SeedableRng};

use super::workflows::{Job, JobType, Workflows};
use crate::control::Recording;
#[cfg(feature = "mpc")]
use crate::control::{AdmissionController, Arx, Mpc};
use crate::error::Result;
use crate::method::Method;
use crate::recursion::Earliest;
use crate::require;
use crate::simulate::sampler::Stream;

const DEADLINE_FACTOR: f64 = 1.2;
/// Unfinished work is measured in this many hours of the whole cluster.
const WORK_UNIT: f64 = 6.0;

/// Which ready task a free CPU takes. A task that has started runs to its end.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Scheduling {
    /// The one that has been ready longest.
    Fcfs,
    /// The one that is due first.
    Edf,
}

/// Identical CPUs that run [`Workflows`].
///
/// A task is admitted or rejected at its job's release, and the chain closes over a rejected one.
/// At the start of each hour three outputs are measured: the utilisation of the hour before, and
/// the unfinished admitted work of Data and of Design jobs, each over 6 hours × CPUs.
///
/// ```
/// use lindley::simulate::control::{Cluster, JobType, Scheduling, Workflows};
///
/// // The jobs need 86 CPUs.
/// let outcome = Cluster::new(36, Scheduling::Fcfs)?.run_open(&Workflows::sample(200, 1)?)?;
/// let design = outcome.tasks(JobType::Design);
/// assert_eq!((design.released(), design.rejected()), (2500, 0));
/// assert!(design.unfinished() > 1000);
/// # Ok::<(), lindley::Error>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Cluster {
    cpus: u64,
    scheduling: Scheduling,
}

/// What came of one run on a [`Cluster`].
///
/// Rejecting everything also gives low lateness: read it beside the utilisation, the rejections
/// and the unfinished tasks.
#[derive(Debug, Clone, PartialEq)]
pub struct ClusterOutcome {
    running_utilization: Vec<f64>,
    tasks: [TaskOutcome; 2],
    recording: Recording,
}

/// What came of the tasks of one [`JobType`].
#[derive(Debug, Clone, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct TaskOutcome {
    released: u64,
    rejected: u64,
    lateness: Vec<f64>,
}

impl ClusterOutcome {
    /// The share of CPU time used over the whole run.
    pub fn utilization(&self) -> f64 {
        self.running_utilization.last().copied().unwrap_or(0.0)
    }

    /// The share of CPU time used from the start to the end of each hour.
    pub fn running_utilization(&self) -> &[f64] {
        &self.running_utilization
    }

    /// The tasks of one type of job.
    pub fn tasks(&self, job_type: JobType) -> &TaskOutcome {
        &self.tasks[job_type as usize]
    }

    /// The three outputs and the two thresholds of each hour.
    pub fn recording(&self) -> &Recording {
        &self.recording
    }

    /// Simulated, on one sampled path.
    pub fn method(&self) -> Method {
        Method::simulated("one run of the workflow scenario", f64::INFINITY)
    }
}

impl TaskOutcome {
    /// The number of tasks that asked for admission.
    pub fn released(&self) -> u64 {
        self.released
    }

    /// The number turned away.
    pub fn rejected(&self) -> u64 {
        self.rejected
    }

    /// The number admitted but not finished at the end.
    pub fn unfinished(&self) -> u64 {
        self.released - self.rejected - self.lateness.len() as u64
    }

    /// For each finished task, (finish - its job's release) / deadline - 1.
    pub fn lateness(&self) -> &[f64] {
        &self.lateness
    }
}

impl Cluster {
    /// A cluster of one or more CPUs.
    pub fn new(cpus: u64, scheduling: Scheduling) -> Result<Self> {
        Ok(Self { cpus: require::at_least("the number of CPUs", cpus, 1)?, scheduling })
    }

    /// Runs the workload with every task admitted.
    pub fn run_open(&self, workflows: &Workflows) -> Result<ClusterOutcome> {
        let open = Workflows::gates()?.map(|gate| gate.open_threshold());
        self.run(workflows, |_| Ok(open))
    }

    /// Runs a fresh workload with each threshold drawn at random and held for 5 to 20 hours: data
    /// to identify a model from, or to validate it on.
    pub fn excite(&self, hours: u64, seed: u64) -> Result<Recording> {
        let mut rng = Stream::seed_from_u64(seed);
        let (workflows, gates) = (Workflows::sample_from(hours, &mut rng)?, Workflows::gates()?);
        let (mut thresholds, mut hours_left) = ([0.0; 2], [0; 2]);
        let outcome = self.run(&workflows, |_| {
            for ((threshold, left), gate) in thresholds.iter_mut().zip(&mut hours_left).zip(&gates)
            {
                if *left == 0 {
                    (*threshold, *left) =
                        (rng.random_range(gate.thresholds()), rng.random_range(5..=20));
                }
                *left -= 1;
            }
            Ok(thresholds)
        })?;
        Ok(outcome.recording)
    }

    /// The scenario's controller, for a model identified from [`excite`](Self::excite). Needs the
    /// feature `mpc`.
    ///
    /// Over 10 hours with two moves, it minimises (4·(y₁ - 1))² + (0.5·(y₂ - 2.5)⁺)² +
    /// ((y₃ - 2.25)⁺)² + |0.1·Δu|² + |0.05·(u - open)|². Fit the model to about 100 runs of 200
    /// hours: with 10, the thresholds' effect on utilisation is mostly noise.
    #[cfg(feature = "mpc")]
    pub fn controller(model: Arx) -> Result<AdmissionController> {
        let mpc = Mpc::new(model, 10, 2)?
            .with_output_target(0, 1.0, 4.0)?
            .with_soft_output_limits(1, f64::NEG_INFINITY..=2.5, 0.5)?
            .with_soft_output_limits(2, f64::NEG_INFINITY..=2.25, 1.0)?
            .with_move_weight(0, 0.1)?
            .with_move_weight(1, 0.1)?;
        AdmissionController::new(mpc, &Workflows::gates()?, 0.05)
    }

    /// Runs the workload with a copy of the controller setting the thresholds each hour. It must
    /// have the three outputs and the [gates](JobType::gate) of the scenario. Needs the feature
    /// `mpc`.
    ///
    /// ```
    /// use lindley::control::Arx;
    /// use lindley::simulate::control::{Cluster, JobType, Scheduling, Workflows};
    ///
    /// let cluster = Cluster::new(10, Scheduling::Fcfs)?;
    /// let runs = (0..20).map(|seed| cluster.excite(200, seed)).collect::<Result<Vec<_>, _>>()?;
    /// let controller = Cluster::controller(Arx::identify(&runs, 2, 2)?)?;
    /// let outcome = cluster.run_closed(&Workflows::sample(100, 99)?, &controller)?;
    /// assert!(outcome.tasks(JobType::Data).rejected() > 0); // ten CPUs are overloaded
    /// # Ok::<(), lindley::Error>(())
    /// ```
    #[cfg(feature = "mpc")]
    pub fn run_closed(
        &self,
        workflows: &Workflows,
        controller: &AdmissionController,
    ) -> Result<ClusterOutcome> {
        require::same_length("gates", controller.thresholds().len(), "the types of job", 2)?;
        let mut controller = controller.clone();
        self.run(workflows, |outputs| controller.step(outputs).map(|set| [set[0], set[1]]))
    }

    fn run(
        &self,
        workflows: &Workflows,
        mut decide: impl FnMut(&[f64; 3]) -> Result<[f64; 2]>,
    ) -> Result<ClusterOutcome> {
        let (gates, cpus) = (Workflows::gates()?, self.cpus as f64);
        let mut run = Run::new(*self);
        let (mut recording, mut running_utilization) = (Recording::new(3, 2)?, Vec::new());
        let mut jobs = workflows.jobs.iter().peekable();
        let mut utilization = 0.0;
        for end in (1..=workflows.hours).map(|hour| hour as f64) {
            let [data, design] = run.unfinished_work.map(|work| work.max(0.0) / (WORK_UNIT * cpus));
            let outputs = [utilization, data, design];
            let thresholds = decide(&outputs)?;
            recording.push(&outputs, &thresholds)?;
            let used_before = run.cpu_hours;
            while let Some(job) = jobs.next_if(|job| job.release < end) {
                let kind = job.job_type as usize;
                run.release(job, |time| gates[kind].admits(time, thresholds[kind]))?;
            }
            run.advance_to(end);
            utilization = (run.cpu_hours - used_before) / cpus;
            running_utilization.push(run.cpu_hours / (cpus * end));
        }
        Ok(ClusterOutcome { running_utilization, tasks: run.tasks, recording })
    }
}

/// A cluster as it runs. Its heaps hold (time, chain), so ties go to the earlier release.
struct Run {
    cluster: Cluster,
    now: f64,
    /// The admitted tasks of each job that are not finished, last first.
    chains: Vec<Job>,
    ready: BinaryHeap<Earliest<(f64, usize)>>,
    running: BinaryHeap<Earliest<(f64, usize)>>,
    running_by_type: [f64; 2],
    unfinished_work: [f64; 2],
    cpu_hours: f64,
    tasks: [TaskOutcome; 2],
}

impl Run {
    fn new(cluster: Cluster) -> Self {
        Self {
            cluster,
            now: 0.0,
            chains: Vec::new(),
            ready: BinaryHeap::new(),
            running: BinaryHeap::new(),
            running_by_type: [0.0; 2],
            unfinished_work: [0.0; 2],
            cpu_hours: 0.0,
            tasks: Default::default(),
        }
    }

    fn release(&mut self, job: &Job, admits: impl Fn(f64) -> Result<bool>) -> Result<()> {
        self.advance_to(job.release);
        let mut tasks = Vec::new();
        for &time in job.tasks.iter().rev() {
            tasks.extend(admits(time)?.then_some(time));
        }
        let kind = job.job_type as usize;
        self.tasks[kind].released += job.tasks.len() as u64;
        self.tasks[kind].rejected += (job.tasks.len() - tasks.len()) as u64;
        self.unfinished_work[kind] += tasks.iter().sum::<f64>();
        self.chains.push(Job { tasks, ..*job });
        self.make_ready(self.chains.len() - 1);
        Ok(())
    }

    fn advance_to(&mut self, end: f64) {
        while let Some(&Earliest((finish, index))) =
            self.running.peek().filter(|next| next.0.0 <= end)
        {
            self.pass_time(finish);
            self.running.pop();
            let chain = &mut self.chains[index];
            let kind = chain.job_type as usize;
            let lateness = |time: f64| (finish - chain.release) / (DEADLINE_FACTOR * time) - 1.0;
            self.tasks[kind].lateness.extend(chain.tasks.pop().map(lateness));
            self.running_by_type[kind] -= 1.0;
            self.make_ready(index);
        }
        self.pass_time(end);
    }

    fn pass_time(&mut self, until: f64) {
        for (work, running) in self.unfinished_work.iter_mut().zip(self.running_by_type) {
            *work -= running * (until - self.now);
            self.cpu_hours += running * (until - self.now);
        }
        self.now = until;
    }

    /// Queues the chain's next task, if it has one, and fills the free CPUs.
    fn make_ready(&mut self, index: usize) {
        let chain = &self.chains[index];
        if let Some(time) = chain.tasks.last() {
            let rank = match self.cluster.scheduling {
                Scheduling::Fcfs => self.now,
                Scheduling::Edf => chain.release + DEADLINE_FACTOR * time,
            };
            self.ready.push(Earliest((rank, index)));
        }
        while (self.running.len() as u64) < self.cluster.cpus {
            let Some(Earliest((_, index))) = self.ready.pop() else { break };
            let chain = &self.chains[index];
            self.running.extend(chain.tasks.last().map(|time| Earliest((self.now + time, index))));
            self.running_by_type[chain.job_type as usize] += 1.0;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// On one CPU: a Data chain of 5, 4 and 10 hours from 0, and a Design task of 5 hours from 1.
    fn run(scheduling: Scheduling, data_threshold: f64) -> ClusterOutcome {
        let jobs = vec![
            Job { job_type: JobType::Data, release: 0.0, tasks: vec![5.0, 4.0, 10.0] },
            Job { job_type: JobType::Design, release: 1.0, tasks: vec![5.0] },
        ];
        let cluster = Cluster::new(1, scheduling).unwrap();
        cluster.run(&Workflows { hours: 30, jobs }, |_| Ok([data_threshold, 6.0])).unwrap()
    }

    #[test]
    fn the_order_of_service_follows_the_scheduler() {
        let fcfs = run(Scheduling::Fcfs, 4.0);
        assert_eq!(fcfs.tasks(JobType::Data).lateness(), [5.0 / 6.0 - 1.0, 14.0 / 4.8 - 1.0, 1.0]);
        assert_eq!(fcfs.tasks(JobType::Design).lateness(), [0.5]);
        let edf = run(Scheduling::Edf, 4.0);
        assert_eq!(edf.tasks(JobType::Data).lateness(), [5.0 / 6.0 - 1.0, 9.0 / 4.8 - 1.0, 1.0]);
        assert_eq!(edf.tasks(JobType::Design).lateness(), [13.0 / 6.0 - 1.0]);
        assert_eq!((fcfs.utilization(), edf.utilization()), (0.8, 0.8));
    }

    #[test]
    fn the_chain_closes_over_a_rejected_task() {
        let outcome = run(Scheduling::Fcfs, 4.5);
        let data = outcome.tasks(JobType::Data);
        assert_eq!((data.released(), data.rejected(), data.unfinished()), (3, 1, 0));
        assert_eq!(data.lateness(), [5.0 / 6.0 - 1.0, 20.0 / 12.0 - 1.0]);
    }
}
