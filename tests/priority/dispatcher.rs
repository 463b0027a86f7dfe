//! The dispatcher's promises, checked from its actions alone, and the elastic pool.

use std::collections::{BTreeMap, BTreeSet};

use lindley::priority::Preemption::Never;
use lindley::priority::{Action, Autoscaler, Dispatcher, Favor, Indicator, Job, Scoring, Task};
use lindley::{Target, simulate};
use proptest::prelude::*;

use crate::common::{assert_close, seeded};
use crate::{BOTH, pool, workload};

fn by_urgency() -> Scoring {
    Scoring::default().with_weight(Indicator::Urgency, Favor::High, 1.0).unwrap()
}

/// The pool as a caller who carries out the actions sees it.
#[derive(Default)]
struct Ledger {
    waiting: BTreeSet<u64>,
    /// Each machine's ready time and task.
    machines: BTreeMap<u64, (f64, Option<u64>)>,
}

impl Ledger {
    fn apply(&mut self, now: f64, delay: f64, actions: Vec<Action>) {
        for action in actions {
            match action {
                Action::Start { task, machine, .. } => {
                    let (ready, held) = self.machines.get_mut(&machine).unwrap();
                    assert!(
                        self.waiting.remove(&task) && *ready <= now && held.replace(task).is_none()
                    );
                }
                Action::Preempt { task, machine, .. } => {
                    assert_eq!(self.machines.get_mut(&machine).unwrap().1.take(), Some(task));
                    assert!(self.waiting.insert(task));
                }
                Action::Reject { task, .. } => assert!(self.waiting.remove(&task)),
                Action::Launch { machine, .. } => {
                    assert!(self.machines.insert(machine, (now + delay, None)).is_none())
                }
                Action::Release { machine, .. } => {
                    assert_eq!(self.machines.remove(&machine).unwrap().1, None)
                }
                _ => unreachable!(),
            }
        }
    }
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn no_task_is_lost_or_doubled_and_no_ready_machine_idles(
        events in prop::collection::vec((0..10, 0..3_u32, 0..5_u64), 1..200),
        weights in prop::array::uniform4(0..3_u32),
        (places, delay, threshold) in (0..8_u64, 0..4_u32, 0.0..1.0),
    ) {
        let indicators = [Indicator::Urgency, Indicator::Occupation, Indicator::WaitingTime, Indicator::Payment];
        let scoring = indicators.into_iter().zip(weights).fold(Scoring::default(), |scoring, (indicator, weight)| {
            scoring.with_weight(indicator, if indicator == Indicator::Occupation { Favor::Low } else { Favor::High }, weight.into()).unwrap()
        });
        let (delay, mut now, mut wanted) = (f64::from(delay), 0.0, 2);
        let pool = Dispatcher::new(scoring, 2).unwrap().with_waiting_room(places).with_startup_delay(delay).unwrap();
        let mut pool = pool.with_preemption_threshold(threshold).unwrap();
        let mut ledger = Ledger { machines: [(0, (0.0, None)), (1, (0.0, None))].into(), ..Ledger::default() };
        for (id, (kind, pause, value)) in (0..).zip(events) {
            now += f64::from(pause);
            let actions = match kind {
                0..5 => {
                    ledger.waiting.insert(id);
                    let task = Task::new(id).with_urgency(value as f64).unwrap().with_occupation((id % 3) as f64).unwrap();
                    pool.arrive(now, task.with_payment(pause.into()).unwrap())
                }
                5..9 => match ledger.machines.values_mut().filter(|machine| machine.1.is_some()).nth(value as usize % 2) {
                    Some(machine) => pool.finish(now, machine.1.take().unwrap()),
                    None => pool.advance(now),
                },
                _ => {
                    wanted = value;
                    pool.resize(now, value)
                }
            };
            ledger.apply(now, delay, actions.unwrap());
            let busy = ledger.machines.values().filter(|machine| machine.1.is_some()).count() as u64;
            prop_assert_eq!((pool.waiting(), pool.running()), (ledger.waiting.len() as u64, busy));
            prop_assert_eq!((pool.machines(), ledger.machines.len() as u64), (wanted.max(busy), wanted.max(busy)));
            prop_assert!(pool.waiting() <= places);
            prop_assert!(ledger.waiting.is_empty() || ledger.machines.values().all(|&(ready, task)| ready > now || task.is_some()));
        }
    }
}

#[test]
fn bad_input_is_refused_and_changes_nothing() {
    assert!(
        Task::new(0).with_urgency(f64::NAN).unwrap_err().to_string().contains("urgency is NaN")
    );
    assert!(
        Scoring::default()
            .with_weight(Indicator::Payment, Favor::High, -1.0)
            .unwrap_err()
            .is_invalid_input()
    );
    let mut pool = Dispatcher::new(by_urgency(), 1).unwrap();
    pool.arrive(5.0, Task::new(1)).unwrap();
    let before = format!("{pool:?}");
    let refused = [
        pool.arrive(6.0, Task::new(1)),
        pool.arrive(4.0, Task::new(2)),
        pool.finish(6.0, 2),
        pool.advance(f64::NAN),
    ];
    assert!(refused.iter().all(|outcome| outcome.as_ref().unwrap_err().is_invalid_input()));
    assert_eq!(format!("{pool:?}"), before);
}

#[test]
fn identical_indicators_go_in_order_of_arrival() {
    let jobs: Vec<Job> = (0..4)
        .map(|id| Job::new(Task::new(id).with_urgency(7.0).unwrap(), 0.0, 2.0).unwrap())
        .collect();
    let replay = Dispatcher::new(by_urgency(), 1)
        .unwrap()
        .with_preemption_threshold(0.0)
        .unwrap()
        .replay(&jobs)
        .unwrap();
    assert_eq!((replay.waits(), replay.preemptions()), (&[0.0, 2.0, 4.0, 6.0].map(Some)[..], 0));
    assert_eq!(replay.method().kind(), lindley::MethodKind::Exact);
}

#[test]
fn scores_follow_the_stated_directions() {
    let scoring = Scoring::default().with_weight(Indicator::Occupation, Favor::Low, 1.0).unwrap();
    let scoring = scoring.with_weight(Indicator::Payment, Favor::High, 3.0).unwrap();
    let task = |occupation, payment| {
        (Task::new(0).with_occupation(occupation).unwrap().with_payment(payment).unwrap(), 0.0)
    };
    assert_eq!(
        scoring.scores(&[task(10.0, 0.0), task(20.0, 500.0), task(30.0, 1000.0)]).unwrap(),
        [0.25, 0.5, 0.75]
    );
}

/// Each mean varies by about 1.2% between seeds, so 6% raises a false alarm less than once in 10,000.
#[test]
fn by_urgency_alone_it_is_the_priority_queue() {
    for preemption in BOTH {
        let model = pool("1.5@1 0.75@2", preemption, 2, Some(6));
        let jobs = simulate::priority::sample_jobs(model.workload(), &[(2.25, 1e5)], 1).unwrap();
        let dispatcher = Dispatcher::new(by_urgency(), 2).unwrap().with_waiting_room(4);
        let dispatcher = if preemption == Never {
            dispatcher
        } else {
            dispatcher.with_preemption_threshold(0.5).unwrap()
        };
        let replay = dispatcher.replay(&jobs).unwrap();
        for (class, urgency) in model.solve().unwrap().stable_classes().iter().zip([1.0, 0.0]) {
            let waits = jobs
                .iter()
                .zip(replay.waits())
                .filter(|(job, _)| job.task().urgency() == urgency)
                .filter_map(|(_, wait)| *wait);
            assert_close(
                waits.clone().sum::<f64>() / waits.count() as f64,
                class.mean_wait().unwrap(),
                0.06,
            );
        }
    }
}

#[test]
fn the_elastic_pool_holds_its_target_for_less_than_the_fixed_one() {
    let targets: [&[Target]; 1] = [&[Target::mean_wait(2.0).unwrap()]];
    let stages: Vec<(f64, f64)> =
        (0..40).map(|stage| (2.2 - 0.1 * f64::from(stage - 20).abs(), 500.0)).collect();
    let (quiet, peak) = (workload("0.2@20", Never), workload("2.2@20", Never));
    let jobs = simulate::priority::sample_jobs(&quiet, &stages, 1).unwrap();
    let start = Dispatcher::new(Scoring::default(), quiet.servers_for(&targets).unwrap())
        .unwrap()
        .with_startup_delay(120.0)
        .unwrap();
    let mean = |waits: &[Option<f64>]| {
        waits.iter().map(|wait| wait.unwrap()).sum::<f64>() / waits.len() as f64
    };
    let scaler = Autoscaler::new(quiet, &targets, 400.0).unwrap().with_lookahead(120.0).unwrap();
    let elastic = start.replay_elastic(&jobs, &scaler, 30.0).unwrap();
    let fixed = Dispatcher::new(Scoring::default(), peak.servers_for(&targets).unwrap())
        .unwrap()
        .replay(&jobs)
        .unwrap();
    assert!(mean(elastic.waits()) < 2.0 && elastic.machine_time() < 0.75 * fixed.machine_time());
    assert!(elastic.machine_counts().last().unwrap().1 < 20);
    let capped =
        start.replay_elastic(&jobs[..3000], &scaler.with_limits(1, 10).unwrap(), 30.0).unwrap();
    assert!(mean(capped.waits()) > 20.0 && capped.machine_counts().iter().all(|size| size.1 <= 10));
}

#[test]
fn the_autoscaler_reads_the_clock_of_the_dispatcher() {
    let targets: [&[Target]; 1] = [&[Target::mean_wait(1.0).unwrap()]];
    let scaler = Autoscaler::new(workload("1@10", Never), &targets, 300.0).unwrap();
    for start in [0.0, 1e9] {
        let mut scaler = scaler.clone().with_start_time(start).unwrap();
        for minute in 1..=10 {
            scaler.observe(start + 60.0 * f64::from(minute), 60, 0).unwrap();
        }
        assert!(scaler.observe(start + 600.0, 60, 0).unwrap_err().is_invalid_input());
        assert_close(scaler.arrival_rate(), 1.0, 1e-12);
    }
}

/// It must come to advise what one that starts at the true rate does.
#[test]
fn an_autoscaler_can_start_with_no_traffic() {
    let targets: [&[Target]; 1] = [&[Target::mean_wait(1.0).unwrap()]];
    let [idle, busy] = ["0@10", "1@10"].map(|classes| {
        let mut scaler = Autoscaler::new(workload(classes, Never), &targets, 300.0).unwrap();
        let first = scaler.arrival_rate();
        let sizes =
            (1..=200).map(|minute| scaler.observe(60.0 * f64::from(minute), 60, 0).unwrap());
        (first, sizes.fold(0, |_, size| size))
    });
    assert_eq!((idle.0, idle.1), (0.0, busy.1));
}
