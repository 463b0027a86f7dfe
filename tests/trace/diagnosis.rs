//! Each departure from Poisson is found, and none is found where there is none.

use lindley::trace::{Finding, Log, Scaling, Trust};

use crate::common::assert_close;
use crate::sampled::{self, Arrivals, Service};

/// Four tests at 1e-4 each: two alarms in 600 logs would come by chance less than 3% of the time.
#[test]
fn poisson_logs_pass() {
    let sample = |seed: u64| {
        let service =
            [Service::Constant, Service::Exponential, Service::Lognormal][seed as usize % 3];
        sampled::log(
            Arrivals::Poisson([0.05, 2.0, 20.0, 5.0][seed as usize % 4]),
            service,
            3000,
            seed,
        )
    };
    let alarms: Vec<_> = (0..600)
        .map(|seed| sample(seed).diagnosis())
        .filter(|it| it.trust() != Trust::Either)
        .collect();
    assert!(alarms.len() <= 1, "{alarms:?}");
}

#[test]
fn each_departure_is_named_alone() {
    let found = |arrivals| sampled::log(arrivals, Service::Exponential, 20_000, 1).diagnosis();
    let bursts = found(Arrivals::Switching(2.0, 20.0, 3.0));
    assert!(matches!(bursts.findings(), [Finding::Bursty { .. }]), "{bursts:?}");
    let day = found(Arrivals::Cycle(5.0, 4000.0));
    assert!(matches!(day.findings(), [Finding::Unsteady { high, .. }] if *high > 1.6), "{day:?}");
    let batches = found(Arrivals::Batches(0.5, 8));
    assert!(
        matches!(batches.findings(), [Finding::Bursty { dispersion, .. }] if (dispersion - 8.0).abs() < 1.0),
        "{batches:?}"
    );

    let log = sampled::log(Arrivals::Poisson(2.0), Service::Exponential, 20_000, 1);
    let slowed = log
        .jobs()
        .iter()
        .enumerate()
        .map(|(n, job)| (job.0, job.1 * if n / 500 % 4 == 0 { 4.0 } else { 1.0 }));
    let slowed = Log::new(slowed).unwrap().diagnosis();
    assert!(matches!(slowed.findings(), [Finding::CorrelatedService { .. }]), "{slowed:?}");
    assert!([bursts, day, batches, slowed].iter().all(|it| it.trust() == Trust::Replay));

    let short = Log::new(log.jobs()[..30].iter().copied()).unwrap().diagnosis();
    assert_eq!((short.findings(), short.trust()), (&[Finding::Short][..], Trust::Neither));
}

#[test]
fn a_coarse_clock_is_found_and_undone() {
    let log = sampled::log(Arrivals::Poisson(2.0), Service::Exponential, 200_000, 1);
    let coarse =
        Log::new(log.jobs().iter().map(|job| ((job.0 / 10.0).floor() * 10.0, job.1))).unwrap();
    let diagnosis = coarse.diagnosis();
    assert!(matches!(diagnosis.findings().last(), Some(Finding::CoarseClock { tick: 10.0, .. })));
    assert_eq!(diagnosis.trust(), Trust::Neither);

    let wait = |log: &Log| log.replay(4).unwrap().mean_wait().unwrap();
    assert!(wait(&coarse) > 10.0 * wait(&log));
    assert_close(wait(&coarse.spread(10.0, 1).unwrap()), wait(&log), 0.15);
}

#[test]
fn constant_gaps_are_not_poisson_in_a_short_log() {
    for (jobs, service) in [(20, 0.5), (100, 0.5), (101, 4.9), (150, 7.0)] {
        let log = Log::new((0..jobs).map(|job| (f64::from(job), service))).unwrap();
        let diagnosis = log.diagnosis();
        assert!(matches!(diagnosis.findings()[0], Finding::Regular { .. }), "{diagnosis:?}");
    }
    let short = |seed| {
        sampled::log(Arrivals::Poisson(1.0), Service::Constant, 12 + seed as usize % 80, seed)
    };
    let is_regular = |it: &Finding| matches!(it, Finding::Regular { .. });
    assert!((0..1000).all(|seed| !short(seed).diagnosis().findings().iter().any(is_regular)));
}

#[test]
fn batches_that_are_meant_are_no_coarse_clock() {
    let doubts = |log: &Log| {
        log.diagnosis().findings().iter().any(|it| matches!(it, Finding::CoarseClock { .. }))
    };
    let single = Log::new((0..500).map(|job| (f64::from(job) * 60.0, 1.0))).unwrap();
    assert!(!doubts(&single.scaled(5.0, Scaling::Copies).unwrap()));

    let cron = Log::new((0..500).map(|job| (f64::from(job / 5) * 60.0, 1.0))).unwrap();
    let real = cron.spread(0.0, 1).unwrap();
    assert_eq!((real.jobs(), real.diagnosis().trust()), (cron.jobs(), Trust::Replay));
    for how in [Scaling::Speed, Scaling::Copies, Scaling::Shifted] {
        assert!(
            doubts(&cron.scaled(2.0, how).unwrap()) && !doubts(&real.scaled(2.0, how).unwrap())
        );
    }
}
