//! Learning from the CPU time used, least caps, floods and weights.

use lindley::Result;
use lindley::control::{
    Application, Budget, CapController, Measurement, Outlook, QosClass, Request,
};
use lindley::simulate::control::{CapPolicy, Dataflow};
use proptest::collection::vec;
use proptest::prelude::*;

use crate::assert_near;
use crate::common::{assert_close, seeded};

fn class() -> QosClass {
    QosClass::new(0.5, 0.9).unwrap()
}

fn alone(application: Application) -> Result<CapController> {
    CapController::new(Budget::new(&[12.0])?, 1.0, &[application])
}

#[test]
fn the_demand_settles_on_the_work_and_the_arrivals_that_really_came() -> Result<()> {
    let steady = Measurement::new(100.0, 0.0)?.with_cpu_time(1.0)?;
    let wanted = Outlook::new(1.0, 100.0, 0.01)?.least_cap(&class());
    for (declared, forecast) in [(0.005, 1.0), (0.02, 1.9), (0.001, 0.5)] {
        let mut controller =
            alone(Application::new(class(), declared)?)?.with_forecast_factor(forecast)?;
        for _ in 0..30 {
            controller.step(&[steady])?;
        }
        assert_close(controller.step(&[steady])?.demands()[0], wanted, 0.01);
    }
    Ok(())
}

#[test]
fn a_second_loop_adds_to_the_first() -> Result<()> {
    let looping = Application::new(class(), 0.001)?.with_loop(0.002, 3)?.with_loop(0.01, 4)?;
    let (mut controller, idle) = (alone(looping)?, Measurement::new(0.0, 0.0)?);
    let needs = |work| Outlook::new(1.0, 0.0, work).map(|outlook| outlook.least_cap(&class()));
    assert_close(controller.step(&[idle])?.demands()[0], needs(0.047)?, 1e-12);
    assert_close(
        controller.step(&[idle.with_loop_counts(&[1; 99])])?.demands()[0],
        needs(0.017)?,
        1e-12,
    );
    Ok(())
}

#[test]
fn bad_cpu_time_and_least_caps_are_refused_and_change_nothing() -> Result<()> {
    let (idle, application) = (Measurement::new(0.0, 0.0)?, Application::new(class(), 0.01)?);
    assert!([f64::NAN, -1.0, f64::INFINITY].iter().all(|&bad| idle.with_cpu_time(bad).is_err()));
    assert!(application.with_max_cap(1.0)?.with_min_cap(2.0).is_err());
    assert!(application.with_min_cap(2.0)?.with_max_cap(1.0).is_err());
    CapController::new(Budget::new(&[0.3])?, 1.0, &[application.with_min_cap(0.1)?; 3])?;

    let reserved = application.with_min_cap(7.0)?;
    let mut controller = alone(reserved)?;
    let before = format!("{controller:?}");
    let error = controller.add_application(reserved).unwrap_err().to_string();
    assert_eq!(
        error,
        "the sum of the least caps on host 0 is 14, but must be at most its cores, 12"
    );
    assert!(controller.set_budget(Budget::new(&[6.0])?).unwrap_err().is_invalid_input());
    // Microseconds, as a cgroup reports them.
    assert!(controller.step(&[idle.with_cpu_time(5e5)?]).unwrap_err().is_invalid_input());
    assert_eq!(format!("{controller:?}"), before);
    Ok(())
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn least_caps_are_kept_within_the_budget(
        claims in vec((0.0..2.0, 0.1..5.0, 0.0..0.2), 1..20),
        spare in 0.0..5.0_f64,
    ) {
        let cores = spare + claims.iter().map(|claim| claim.2).sum::<f64>();
        let requests = claims.iter().map(|c| Request::new(c.0, c.1)?.with_min_cap(c.2));
        let allocation = Budget::new(&[cores])?.allocate(&requests.collect::<Result<Vec<_>>>()?)?;
        prop_assert!(allocation.caps().iter().sum::<f64>() <= cores);
        assert_close(allocation.caps().iter().sum(), cores, 1e-12);
        for ((cap, &granted), claim) in allocation.caps().iter().zip(allocation.granted()).zip(&claims) {
            let owed = if granted { claim.2.max(claim.0) } else { claim.2 };
            prop_assert!(*cap >= owed * (1.0 - 1e-12));
        }
    }
}

#[test]
fn a_least_cap_holds_against_a_higher_class_and_weights_follow_the_allowance() -> Result<()> {
    let gold = Application::new(QosClass::new(0.5, 0.99)?.with_weight(3.0)?, 0.01)?;
    let bronze = Application::new(QosClass::new(2.0, 0.5)?, 0.01)?.with_min_cap(0.5)?;
    let busy = [Measurement::new(450.0, 0.0)?, Measurement::new(100.0, 0.0)?];
    let step = |bronze| CapController::new(Budget::new(&[4.0])?, 1.0, &[gold, bronze])?.step(&busy);
    assert_near(step(bronze)?.caps(), &[3.5, 0.5], 1e-12);
    assert_near(step(bronze)?.weights(), &[1.0, 2.0 * 0.5 / (100.0 * 3.5)], 1e-12);
    assert_near(step(bronze.with_weight_factor(1400.0)?)?.weights(), &[0.5, 1.0], 1e-12);
    Ok(())
}

/// Over ten seeds of 100 applications, the low class uses about 60% of its allowance.
#[test]
fn every_class_keeps_its_allowance_when_the_controller_is_misled() -> Result<()> {
    let workload = Dataflow::sample(100, 300, 50)?;
    for (work, forecast) in [(2.0, 1.9), (0.5, 0.5)] {
        let misled =
            workload.controller()?.with_work_factor(work)?.with_forecast_factor(forecast)?;
        for each in workload.run(&CapPolicy::HardCaps(misled))? {
            assert!(each.violation_share() < 1.0 - each.class().compliance(), "{each:?}");
        }
    }
    Ok(())
}

#[test]
fn a_flood_costs_the_low_class_little() -> Result<()> {
    let calm = Dataflow::sample(100, 200, 50)?;
    let flood: Vec<_> = (0..40_000).map(|n| (45.0 + f64::from(n) / 2000.0, 0.007)).collect();
    let flooded = calm.clone().with_records(2, &flood)?;
    for policy in [CapPolicy::HardCaps(calm.controller()?), CapPolicy::Weights(calm.controller()?)]
    {
        let (before, after) = (calm.run(&policy)?, flooded.run(&policy)?);
        assert!(after[0].mean_latency() < 2.0 * before[0].mean_latency(), "{before:?} {after:?}");
    }
    Ok(())
}

#[test]
fn an_overrun_application_recovers_beside_others_that_would_take_every_core() -> Result<()> {
    let gold = Application::new(class().with_weight(3.0)?, 0.01)?;
    let mut applications = vec![Application::new(class(), 0.01)?; 20];
    applications[0] = gold;
    let mut controller = CapController::new(Budget::new(&[4.0])?, 1.0, &applications)?;
    let (mut backlog, mut cap) = (0.0_f64, 0.0);
    for second in 0..200 {
        // Its load is half a core, but for one batch of 50 core-seconds.
        let arrivals = if second == 50 { 5000.0 } else { 50.0 };
        backlog = (backlog + arrivals - cap / 0.01).max(0.0);
        let mut measured = vec![Measurement::new(100.0, 300.0)?; 20];
        measured[0] = Measurement::new(arrivals, backlog)?;
        cap = controller.step(&measured)?.caps()[0];
        if second == 60 {
            assert_close(cap, 1.0, 0.01);
        }
    }
    assert!(backlog < 25.0, "{backlog}");
    Ok(())
}
