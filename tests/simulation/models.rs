//! Formula against simulation. Each check has a false-alarm rate of 1e-6, so the file's is under 1e-3.

use lindley::simulate::{Options, Verdict, cross_check, estimate, sample_jobs};
use lindley::{Dist, Figure, Queue, Workload};
use proptest::prelude::*;

use crate::common::seeded;

const LAWS: [&str; 12] = [
    "1",
    "det:mean=1",
    "erlang:mean=1,phases=3",
    "gamma:mean=1,scv=2.5",
    "lognormal:mean=1,scv=1.5",
    "weibull:mean=1,shape=0.7",
    "pareto:mean=1,shape=6",
    "uniform:min=0.5,max=1.5",
    "hyperexp:mean=1,scv=4",
    "discrete:weights=0.9/0.1,values=0.5/5.5",
    "phasetype:initial=1/0,generator=-2/1/0/-1",
    "percentiles:p50=0.7,p95=2.8,p99=5,mean=1",
];

fn options(seed: u64) -> Options {
    let figures =
        [Figure::WaitQuantile(0.9), Figure::ResponseQuantile(0.99), Figure::ServiceLevel(0.3)];
    Options::seeded(seed).with_false_alarm_rate(1e-6).unwrap().with_figures(&figures).unwrap()
}

#[track_caller]
fn assert_agrees(queue: &Queue, options: &Options) {
    let report = cross_check(queue, options).unwrap();
    assert_eq!(
        report.verdict(),
        Verdict::Agrees,
        "{queue} {}: {report}",
        queue.workload().service()
    );
}

#[test]
fn every_law_agrees_on_one_server_in_a_loss_system_and_on_infinite_servers() {
    for law in LAWS {
        let load = |rate| Workload::poisson(rate, law.parse().unwrap()).unwrap();
        let with_states = options(1).with_figures(&[Figure::StateProbability(2)]).unwrap();
        assert_agrees(&Queue::new(load(0.6), 1).unwrap(), &options(1));
        assert_agrees(&Queue::new(load(4.0).with_waiting_room(0), 5).unwrap(), &with_states);
        assert_agrees(&Queue::infinite_servers(load(3.0)).unwrap(), &with_states);
        let sources = Workload::finite_source(12, 2.0, law.parse().unwrap()).unwrap();
        assert_agrees(&Queue::new(sources.with_waiting_room(0), 4).unwrap(), &with_states);
    }
}

#[test]
fn each_engine_agrees_with_erlang_c() {
    for (rate, servers) in [(9.0, 10), (56.0, 64), (57.0, 65), (280.0, 300)] {
        let queue =
            Queue::new(Workload::poisson(rate, Dist::exponential(1.0).unwrap()).unwrap(), servers)
                .unwrap();
        assert_agrees(&queue, &options(1));
    }
}

#[test]
fn the_time_unit_scales_the_estimates() {
    let wait = |unit: f64| {
        let queue =
            Queue::new(Workload::poisson(3.0 / unit, Dist::exponential(unit).unwrap()).unwrap(), 4)
                .unwrap();
        estimate(&queue, &options(1)).unwrap().get(Figure::MeanWait).unwrap().value() / unit
    };
    for unit in [1e-9, 1e9] {
        crate::common::assert_close(wait(unit), wait(1.0), 1e-9);
    }
}

#[test]
fn sampled_jobs_replay_to_the_same_waits() {
    let queue =
        Queue::new(Workload::poisson(4.8, Dist::lognormal(1.0, 2.0).unwrap()).unwrap(), 5).unwrap();
    let mut replay = lindley::recursion::MultiServer::new(5).unwrap();
    let mut total = 0.0;
    for job in sample_jobs(&queue, 3).unwrap().take(20_000).map(Result::unwrap) {
        assert!((replay.serve(job.gap(), job.service()).unwrap().wait() - job.wait()).abs() < 1e-9);
        total += job.wait();
    }
    assert!(total > 20_000.0);
}

proptest! {
    #![proptest_config(seeded(256))]

    /// As a caller would write it.
    #[test]
    fn right_formulas_raise_no_alarm(kind in 0..5u8, servers in 1..30u64, utilization in 0.1..0.95f64, places in 0..20u64, seed: u64) {
        let (rate, service) = (utilization * servers as f64, Dist::exponential(1.0).unwrap());
        let sources = Workload::finite_source(4 * servers, 2.0 / utilization, service.clone()).unwrap();
        let load = match kind {
            0 | 1 => Workload::poisson(rate, service).unwrap(),
            2 => Workload::poisson(1.4 * rate, service).unwrap().with_waiting_room(places),
            3 => sources,
            _ => sources.with_waiting_room(places),
        };
        let states = if kind == 0 { vec![] } else { vec![Figure::StateProbability(servers)] };
        let options = options(seed).with_job_budget(400_000).unwrap().with_figures(&states).unwrap();
        let report = cross_check(&Queue::new(load, servers).unwrap(), &options).unwrap();
        prop_assert_ne!(report.verdict(), Verdict::Disagrees, "{}", report);
    }
}
