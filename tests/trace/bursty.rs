//! The error of the bursty formula, against the replay of sampled logs.

use lindley::trace::Log;
use lindley::{MethodKind, Queue, Target};

use crate::common::assert_close;
use crate::sampled::{self, Arrivals, Service};

/// Run with `--nocapture` to see the table that the guide quotes.
#[test]
fn sizes_and_waits_are_within_the_documented_error() {
    let targets = [Target::wait_quantile(0.99, 1.0).unwrap()];
    let kinds = [
        Arrivals::Switching(2.0, 20.0, 1.0),
        Arrivals::Switching(2.0, 20.0, 30.0),
        Arrivals::Switching(0.2, 3.0, 10.0),
        Arrivals::Switching(50.0, 200.0, 5.0),
        Arrivals::Cycle(10.0, 500.0),
        Arrivals::Batches(0.5, 8),
    ];
    let mut worst = (0.0_f64, 1.0_f64);
    for arrivals in kinds {
        for service in [Service::Constant, Service::Exponential, Service::Lognormal] {
            let log = sampled::log(arrivals, service, 40_000, 1);
            let (bursty, wanted) =
                (log.bursty_workload().unwrap(), log.servers_for(&targets).unwrap());
            let size = bursty.servers_for(&targets).unwrap();
            let poisson = log.workload().unwrap().servers_for(&targets).unwrap();
            let ratio = bursty.solve(wanted).unwrap().mean_wait().unwrap()
                / log.replay(wanted).unwrap().mean_wait().unwrap();
            println!(
                "{arrivals:?} {service:?}: replay {wanted}, bursty {size}, Poisson {poisson}; mean wait ratio {ratio:.2}"
            );
            let error = size.abs_diff(wanted) as f64 / wanted as f64;
            worst = (worst.0.max(error), worst.1.max(ratio).max(1.0 / ratio));
        }
    }
    assert!(worst.0 <= 0.2 && worst.1 <= 3.0, "{worst:?}");
}

/// About 500 bursts, so the bounds on the shares are 4 standard errors.
#[test]
fn the_fit_finds_the_levels_in_any_unit() {
    let log = sampled::log(Arrivals::Switching(2.0, 20.0, 10.0), Service::Exponential, 150_000, 1);
    let fit = log.bursty_workload().unwrap();
    // A level may be split in two, and the windows in which the rate switches may get their own.
    let share_near = |rate: f64| -> f64 {
        let levels = fit.arrival_rates().iter().zip(fit.time_shares());
        levels.filter(|level| (level.0 / rate - 1.0).abs() < 0.2).map(|level| level.1).sum()
    };
    assert_close(share_near(2.0), 5.0 / 6.0, 0.05);
    assert_close(share_near(20.0), 1.0 / 6.0, 0.22);

    let steady = fit.solve(18).unwrap();
    assert_eq!(steady.method().kind(), MethodKind::Approximate);
    let tiny = Log::new(log.jobs().iter().map(|job| (job.0 * 1e-9, job.1 * 1e-9))).unwrap();
    let wait = tiny.bursty_workload().unwrap().solve(18).unwrap().mean_wait().unwrap();
    assert_close(wait, 1e-9 * steady.mean_wait().unwrap(), 1e-3);
}

#[test]
fn a_poisson_log_gets_the_poisson_answer() {
    for (seed, rate) in [(1, 0.1), (2, 3.0), (3, 40.0)] {
        let log = sampled::log(Arrivals::Poisson(rate), Service::Exponential, 5000, seed);
        let poisson = Queue::new(log.workload().unwrap(), 50).unwrap().solve().unwrap();
        assert_eq!(
            log.bursty_workload().unwrap().solve(50).unwrap().mean_wait(),
            poisson.mean_wait()
        );
    }
}
