use lindley::control::{Outlook, QosClass};
use lindley::recursion::SingleServer;
use proptest::prelude::*;

use crate::common::{assert_close, seeded};
use crate::{exponential, rng};

fn class(target: f64, compliance: f64) -> QosClass {
    QosClass::new(target, compliance).unwrap()
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn the_recursion_just_meets_the_target_at_the_least_cap(
        arrivals in prop_oneof![Just(0.0), 0.0..3.0, 0.0..500.0],
        backlog in prop_oneof![Just(0.0), 0.0..300.0],
        error in prop_oneof![Just(0.0), 0.0..30.0],
        scv in prop_oneof![Just(0.0), 0.0..4.0],
        ln_target in -6.0..3.0_f64,
        compliance in 0.01..0.9999,
    ) {
        let outlook = Outlook::new(2.0, arrivals, 0.01)?.with_backlog(backlog)?;
        let outlook = outlook.with_forecast_error(error)?.with_work_scv(scv)?;
        let class = class(ln_target.exp(), compliance);
        let cap = outlook.least_cap(&class);
        assert_close(outlook.worst_delay(&class, cap)?, class.delay_target(), 1e-9);
        prop_assert!(outlook.worst_delay(&class, cap * 0.9999)? > class.delay_target());
    }
}

#[test]
fn without_variation_the_first_or_the_last_record_sets_the_cap() {
    let steady = Outlook::new(1.0, 10.0, 0.1).unwrap();
    let steady = steady.with_forecast_error(0.0).unwrap().with_work_scv(0.0).unwrap();
    assert_close(steady.least_cap(&class(1.0, 0.9)), 11.0 * 0.1 / 2.0, 1e-12);
    let behind = steady.with_backlog(19.0).unwrap();
    assert_close(behind.least_cap(&class(1.0, 0.9)), 20.0 * 0.1 / 1.0, 1e-12);
}

#[test]
fn target_compliance_and_loops_all_count() {
    let outlook = Outlook::new(1.0, 50.0, 0.01).unwrap();
    let cap = outlook.least_cap(&class(0.5, 0.8));
    assert!(outlook.least_cap(&class(0.4, 0.8)) > cap);
    assert!(outlook.least_cap(&class(0.5, 0.9)) > cap);
    let looped = outlook.with_loop(0.01, 2.5).unwrap().with_loop(0.005, 1.0).unwrap();
    assert_close(looped.least_cap(&class(0.5, 0.8)), 4.0 * cap, 1e-12);
}

#[test]
fn has_no_unit() {
    let cap = |unit: f64| {
        Outlook::new(unit, 50.0, 0.01 * unit).unwrap().least_cap(&class(0.2 * unit, 0.99))
    };
    assert_close(cap(1e-9), cap(1.0), 1e-12);
    assert_close(cap(1e9), cap(1.0), 1e-12);
}

/// The share of late records when each interval's cap is the least for its backlog, with Poisson
/// arrivals and exponential work of mean 1.
fn late_share(rate: f64, class: &QosClass) -> f64 {
    let (mut rng, mut queue) = (rng(1), std::collections::VecDeque::<(f64, f64)>::new());
    let (mut arrival, mut late, mut done) = (exponential(&mut rng) / rate, 0, 0);
    for start in (0..(200_000.0 / rate) as u32).map(f64::from) {
        let outlook = Outlook::new(1.0, rate, 1.0).unwrap().with_backlog(queue.len() as f64);
        let cap = outlook.unwrap().least_cap(class);
        while arrival < start + 1.0 {
            queue.push_back((arrival, exponential(&mut rng)));
            arrival += exponential(&mut rng) / rate;
        }
        let (mut server, mut clock) = (SingleServer::new(), start);
        while let Some((came, work)) = queue.front_mut() {
            let ready = came.max(start);
            let finish = ready + server.serve(ready - clock, *work / cap).unwrap().response();
            clock = ready;
            if finish > start + 1.0 {
                *work = (finish - start - 1.0) * cap;
                break;
            }
            (late, done) = (late + u32::from(finish - *came > class.delay_target()), done + 1);
            queue.pop_front();
        }
    }
    f64::from(late) / f64::from(done)
}

// Each share is from 200,000 records and several standard errors inside its bound: false alarms
// are rarer than 1 in 1,000.
#[test]
fn the_least_cap_gives_the_compliance() {
    for compliance in [0.5, 0.8, 0.99] {
        for (rate, target) in [
            (1.0, 0.1),
            (10.0, 0.1),
            (10.0, 0.5),
            (100.0, 0.1),
            (10.0, 2.0),
            (100.0, 0.5),
            (100.0, 2.0),
        ] {
            let late = late_share(rate, &class(target, compliance));
            println!(
                "compliance {compliance}, rate {rate}, target {target}: {:.2}% late",
                100.0 * late
            );
            // The documented shortfall, where one long record is enough to miss the target.
            let floor = if rate * target <= 1.0 { 0.02 } else { 0.0 };
            assert!(late <= (1.0 - compliance).max(floor));
        }
    }
}

#[test]
fn the_worst_delay_counts_the_age_of_the_backlog() {
    let batch = Outlook::new(1.0, 0.0, 0.01).unwrap().with_work_scv(0.0).unwrap();
    let (batch, class) = (batch.with_backlog(600.0).unwrap(), class(10.0, 0.9));
    for (age, cap, delay) in [(4.0, 1.0, 10.0), (6.5, 2.0, 9.5), (20.0, 6.0, 21.0)] {
        let aged = batch.with_backlog_age(age).unwrap();
        assert_close(aged.least_cap(&class), cap, 1e-12);
        assert_close(aged.worst_delay(&class, cap).unwrap(), delay, 1e-12);
    }
}
