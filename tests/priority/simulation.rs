//! Formulas against simulation. Each check raises a false alarm at most once in 10,000 seeds, so
//! all of them together less than once in 100.

use lindley::priority::Batch;
use lindley::priority::Preemption::{Never, Resume};
use lindley::queue::Discipline;
use lindley::simulate::{self, Options, Report, Verdict, priority};
use lindley::{Figure, Queue, Workload};

use crate::{BOTH, law, pool};

fn options() -> Options {
    let figures =
        [Figure::WaitQuantile(0.95), Figure::ResponseQuantile(0.9), Figure::ServiceLevel(0.5)];
    Options::seeded(1).with_precision(0.08).unwrap().with_figures(&figures).unwrap()
}

#[track_caller]
fn assert_agrees(model: impl std::fmt::Display, report: lindley::Result<Report>) {
    let report = report.unwrap();
    assert_eq!(report.verdict(), Verdict::Agrees, "{model}: {report}");
}

#[test]
fn classes_agree() {
    let models = [
        ("0.2@erlang:mean=1,phases=2 0.1@2 0.3@det:mean=1", 1, None),
        ("0.3@uniform:min=0,max=2 0.2@lognormal:mean=1,scv=0.5", 1, None),
        ("0.3@det:mean=1 0.2@gamma:mean=1,scv=2 1@2", 1, None),
        ("1@1 1@1 1@1", 4, None),
        ("1@1 1.5@1 5@1", 4, None),
        ("3@0.5 0.3@4", 4, None),
        ("2@0.5 0.5@2 0.3@5", 3, Some(9)),
        ("1@lognormal:mean=1,scv=1 1@det:mean=2", 3, Some(10)),
        ("1@lognormal:mean=1,scv=1 1@det:mean=2", 3, Some(3)),
    ];
    for (classes, servers, capacity) in models {
        for preemption in BOTH {
            let pool = pool(classes, preemption, servers, capacity);
            assert_agrees(
                format_args!("{pool}, {classes}"),
                simulate::cross_check(&pool, &options()),
            );
        }
    }
}

#[test]
fn the_check_tells_the_two_kinds_of_priority_apart() {
    let estimates = simulate::estimate(&pool("1@1 2@1", Resume, 4, None), &options()).unwrap();
    let other =
        pool("1@1 2@1", Never, 4, None).solve().unwrap().class(0).unwrap().mean_wait().unwrap();
    assert_eq!(
        estimates.get("classes.0.mean_wait").unwrap().check(other, &options()).unwrap(),
        Verdict::Disagrees
    );
}

#[test]
fn every_discipline_agrees_on_one_server() {
    for discipline in Discipline::all() {
        for shape in [2, 6] {
            let queue = Queue::new(
                Workload::poisson(0.6, law(shape, 1.0)).unwrap().with_discipline(discipline),
                1,
            )
            .unwrap();
            assert_agrees(&queue, simulate::cross_check(&queue, &options()));
        }
    }
}

#[test]
fn blind_disciplines_agree_in_a_finite_room_and_on_unequal_servers() {
    for (name, shape) in [("fcfs", 0), ("random", 0), ("lcfs", 0), ("las", 0), ("ps", 6)] {
        let load = Workload::poisson(3.0, law(shape, 1.0))
            .unwrap()
            .with_discipline(name.parse().unwrap())
            .with_capacity(8)
            .unwrap();
        for queue in [
            Queue::new(load.clone(), 3).unwrap(),
            Queue::unequal_servers(load, &[2.0, 0.5, 1.0]).unwrap(),
        ] {
            assert_agrees(
                &queue,
                simulate::cross_check(
                    &queue,
                    &options().with_figures(&[Figure::StateProbability(2)]).unwrap(),
                ),
            );
        }
    }
}

#[test]
fn one_unit_speed_for_each_server_gives_the_models_of_identical_servers() {
    let open = Workload::poisson(3.0, law(0, 1.0)).unwrap();
    let loads = [
        open.clone().with_patience(law(0, 2.0)),
        open.with_balking(&[0.9, 0.4]).unwrap(),
        Workload::finite_source(6, 1.0, law(0, 1.0)).unwrap(),
    ];
    for load in loads {
        let wanted = Queue::new(load.clone(), 2).unwrap().solve().unwrap().mean_wait().unwrap();
        let random = Queue::new(load.clone().with_discipline(Discipline::RandomOrder), 2).unwrap();
        let latest =
            Queue::new(load.clone().with_discipline(Discipline::LastComeFirstServed), 2).unwrap();
        for queue in [Queue::unequal_servers(load, &[1.0, 1.0]).unwrap(), random, latest] {
            let estimates = simulate::estimate(&queue, &options()).unwrap();
            assert_eq!(
                estimates.get(Figure::MeanWait).unwrap().check(wanted, &options()).unwrap(),
                Verdict::Agrees,
                "{queue}"
            );
        }
    }
}

#[test]
fn both_engines_give_the_same_path_under_size_based_orders() {
    for name in ["sjf", "srpt", "short-first", "long-first", "lcfs"] {
        let load = Workload::poisson(3.2, law(4, 1.0))
            .unwrap()
            .with_discipline(name.parse().unwrap())
            .with_capacity(12)
            .unwrap();
        let ranked = simulate::sample_jobs(&Queue::new(load.clone(), 3).unwrap(), 1).unwrap();
        let shared =
            simulate::sample_jobs(&Queue::unequal_servers(load, &[1.0; 3]).unwrap(), 1).unwrap();
        for (a, b) in ranked.map(Result::unwrap).zip(shared.map(Result::unwrap)).take(5000) {
            assert!(
                a.outcome() == b.outcome() && (a.response() - b.response()).abs() < 1e-8,
                "{name}: {a:?} {b:?}"
            );
        }
    }
}

#[test]
fn batches_agree() {
    for (shape, tasks, servers, deadline) in
        [(0, 30, 4, 10.0), (2, 20, 1, 22.0), (4, 10, 10, 5.0), (5, 200, 5, 43.0)]
    {
        let batch = Batch::new(tasks, law(shape, 1.0), deadline).unwrap();
        assert_agrees(tasks, priority::cross_check_batch(&batch, servers, &Options::seeded(1)));
    }
}
