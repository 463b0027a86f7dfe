//! Random phase-type laws, against simpler models and the simulator.

use lindley::simulate::{self, Options, Verdict};
use lindley::{Dist, Figure, Queue, Workload};
use proptest::collection::vec;
use proptest::prelude::*;

use crate::common::{assert_close, seeded};
use crate::{assert_same, exact, poisson, renewal, solve};

/// Two or three phases with any rates between them, and exits at the given rates.
fn phase_type(exits: impl Strategy<Value = f64>) -> impl Strategy<Value = Dist> {
    let parts = (2..4_usize, vec(0.01..1.0_f64, 3), vec(0.0..2.0_f64, 9), vec(exits, 3));
    parts.prop_map(|(count, starts, rates, exits)| {
        let total: f64 = starts[..count].iter().sum();
        let initial: Vec<f64> = starts[..count].iter().map(|start| start / total).collect();
        let row = |from: usize| {
            let mut row: Vec<f64> =
                rates[3 * from..][..count].iter().map(|rate| rate.powi(3)).collect();
            row[from] -= row.iter().sum::<f64>() + exits[from];
            row
        };
        Dist::phase_type(&initial, &(0..count).map(row).collect::<Vec<_>>()).unwrap()
    })
}

fn at_load(service: Dist, load: f64) -> Workload {
    Workload::poisson(load / service.mean(), service).unwrap()
}

proptest! {
    #![proptest_config(seeded(24))]

    /// A law that ends at the same rate from every phase is exponential.
    #[test]
    fn reduces_to_erlang_c(service in phase_type(Just(1.0)), servers in 1..9_u64, busy in 0.05..0.999) {
        let load = busy * servers as f64;
        let (got, wanted) = (exact(at_load(service, load), servers), solve(poisson(load, "1"), servers));
        assert_same(&got, &wanted, 1e-9);
        for jobs in [0, servers, servers + 100] {
            assert_close(got.state_probability(jobs)?, wanted.state_probability(jobs)?, 1e-9);
        }
    }

    #[test]
    fn reduces_to_pollaczek_khinchine(service in phase_type(0.01..5.0), busy in 0.001..0.9999) {
        let wanted = busy / (1.0 - busy) * service.moment(2)? / (2.0 * service.mean());
        let steady = exact(at_load(service, busy), 1);
        assert_close(steady.mean_wait()?, wanted, 1e-9);
        assert_close(steady.wait_probability()?, busy, 1e-11);
    }

    #[test]
    fn has_no_unit_of_time(service in phase_type(0.01..5.0), power in -60..60) {
        let unit = 10f64.powi(power);
        let [scaled, plain] = [service.scaled(unit)?, service].map(|law| exact(at_load(law, 2.5), 3));
        assert_close(scaled.response_quantile(0.99)?, unit * plain.response_quantile(0.99)?, 1e-9);
    }
}

/// Each check has a false-alarm rate of 1e-4, so all 17 together have under 2e-3.
fn assert_simulator_agrees(load: Workload, servers: u64) {
    let figures = [Figure::WaitQuantile(0.95), Figure::ResponseQuantile(0.95)];
    let options = Options::seeded(1).with_figures(&figures).unwrap().with_jobs(1_500_000).unwrap();
    let report = simulate::cross_check(&Queue::new(load, servers).unwrap(), &options).unwrap();
    assert_ne!(report.verdict(), Verdict::Disagrees, "{report:?}");
    let (low, high) = report.get(Figure::MeanWait).unwrap().estimate().interval();
    assert!(high < 1.15 * low, "too short a run to tell: {report:?}");
}

proptest! {
    #![proptest_config(seeded(8))]

    #[test]
    fn agrees_with_simulation(gap in phase_type(0.1..5.0), service in phase_type(0.1..5.0), servers in 1..6_u64) {
        let rate = 0.7 * servers as f64 / service.mean();
        assert_simulator_agrees(Workload::renewal(gap, service)?.with_arrival_rate(rate)?, servers);
    }
}

#[test]
fn every_method_agrees_with_simulation() {
    let lognormal = "lognormal:mean=1,scv=2";
    for (load, servers) in [
        (poisson(5.0, "det:mean=1"), 7),
        (poisson(0.6, lognormal), 1),
        (poisson(1.1, lognormal).with_waiting_room(5), 1),
        (poisson(1.3, "det:mean=1").with_waiting_room(3), 1),
        (poisson(4.0, lognormal).with_waiting_room(6), 4),
        (poisson(95.0, lognormal).with_waiting_room(15), 100),
        (poisson(25.0, "uniform:min=0,max=2"), 30),
        (renewal("lognormal:mean=0.25,scv=3", "1"), 6),
        (renewal("uniform:min=0,max=0.5", lognormal), 5),
    ] {
        assert_simulator_agrees(load, servers);
    }
}
