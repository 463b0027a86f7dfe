use lindley::Result;
use lindley::control::{
    Allocation, Application, Arima, Budget, CapController, Measurement, Outlook, QosClass,
    sensitivity,
};

use crate::common::assert_close;
use crate::{assert_near, assert_no_answer};

fn class() -> QosClass {
    QosClass::new(0.5, 0.9).unwrap()
}

fn controller(cores: f64, applications: usize) -> CapController {
    let application = Application::new(class(), 0.002).unwrap().with_loop(0.001, 8).unwrap();
    CapController::new(Budget::new(&[cores]).unwrap(), 1.0, &vec![application; applications])
        .unwrap()
}

fn measured(arrivals: f64, violations: f64) -> Measurement<'static> {
    Measurement::new(arrivals, 3.0).unwrap().with_completions(arrivals, violations).unwrap()
}

/// The demand after this many steps with the same measurement.
fn demand(controller: &mut CapController, measurement: Measurement<'_>, steps: usize) -> f64 {
    (0..steps)
        .map(|_| controller.step(&[measurement]).unwrap().demands()[0])
        .fold(0.0, |_, last| last)
}

fn least_cap(arrivals: f64, work: f64) -> f64 {
    Outlook::new(1.0, arrivals, work).unwrap().with_backlog(3.0).unwrap().least_cap(&class())
}

#[test]
fn plans_for_the_most_passes_until_it_has_counted_them_and_follows_a_drift() {
    let (mut controller, steady) = (controller(12.0, 1), measured(100.0, 10.0));
    assert_close(demand(&mut controller, steady, 50), least_cap(100.0, 0.010), 1e-9);
    for (counts, work) in [([3; 1000], 0.005), ([0; 1000], 0.002), ([6; 1000], 0.008)] {
        let asked = demand(&mut controller, steady.with_loop_counts(&counts), 250);
        assert_close(asked, least_cap(100.0, work), 1e-9);
    }
}

#[test]
fn uses_the_forecaster_and_the_factor_that_it_is_given() {
    let mut controller = controller(12.0, 1).with_forecaster(&Arima::new(0, 2, 0).unwrap());
    controller = controller.with_forecast_factor(0.5).unwrap();
    let asked = (1..=50).map(|step| {
        demand(&mut controller, Measurement::new(10.0 * f64::from(step), 3.0).unwrap(), 1)
    });
    assert_close(asked.fold(0.0, f64::max), least_cap(255.0, 0.010), 1e-9);
}

#[test]
fn arrivals_that_are_hard_to_forecast_raise_the_demand() {
    let mut controller = controller(12.0, 1).with_forecaster(&Arima::new(0, 0, 0).unwrap());
    let swings = [50.0, 150.0].into_iter().cycle().take(200);
    let asked =
        swings.map(|count| demand(&mut controller, Measurement::new(count, 3.0).unwrap(), 1));
    assert!(asked.fold(0.0, |_, last| last) > 1.5 * least_cap(100.0, 0.010));
}

#[test]
fn violations_move_the_headroom_within_its_range() {
    let mut controller = controller(12.0, 1);
    let asked = demand(&mut controller, measured(100.0, 60.0), 2);
    assert_close(controller.headrooms()[0], (2.0 * 0.1 * 0.5_f64).exp(), 1e-12);
    assert_close(asked, controller.headrooms()[0] * least_cap(100.0, 0.010), 0.01);
    demand(&mut controller, measured(100.0, 60.0), 100);
    assert_eq!(controller.headrooms(), [4.0]);
    demand(&mut controller, measured(100.0, 0.0), 200);
    assert_eq!(controller.headrooms(), [0.8]);

    let mut deaf = self::controller(12.0, 1).with_feedback_gain(0.0).unwrap();
    demand(&mut deaf, measured(100.0, 60.0), 10);
    assert_eq!(deaf.headrooms(), [1.0]);
}

#[test]
fn the_headroom_does_not_wind_up_while_there_are_too_few_cores() {
    let mut controller = controller(0.1, 1);
    demand(&mut controller, measured(100.0, 10.0), 1);
    demand(&mut controller, measured(100.0, 100.0), 100);
    assert_close(controller.headrooms()[0], 1.0, 1e-12);
}

#[test]
fn an_idle_application_keeps_enough_for_one_record() {
    let mut controller = controller(1.0, 2);
    let one_record = 0.010 * (1.0 + (2.0 * 10.0_f64.ln()).sqrt()) / 0.5;
    for _ in 0..5000 {
        let idle = Measurement::new(0.0, 0.0).unwrap();
        let allocation = controller.step(&[idle, measured(50.0, 5.0)]).unwrap();
        assert_close(allocation.demands()[0], one_record, 1e-12);
        assert!(allocation.caps()[0] >= one_record);
    }
}

#[test]
fn a_bad_measurement_changes_nothing() {
    for bad in [f64::NAN, -1.0, f64::INFINITY] {
        assert!(Measurement::new(bad, 0.0).is_err() && Measurement::new(0.0, bad).is_err());
        assert!(measured(1.0, 0.0).with_completions(bad, 0.0).is_err());
        assert!(measured(1.0, 0.0).with_completions(1.0, bad).is_err());
    }
    assert!(measured(1.0, 0.0).with_completions(1.0, 2.0).is_err());

    let (mut controller, good) = (controller(1.0, 2), measured(10.0, 5.0));
    controller.step(&[good, good]).unwrap();
    let before = format!("{controller:?}");
    assert!(controller.step(&[good]).unwrap_err().is_invalid_input());
    let error = controller.step(&[good, good.with_loop_counts(&[2, 9])]).unwrap_err();
    assert_eq!(error.to_string(), "a loop count of application 1 is 9, but must be at most 8");
    assert_eq!(format!("{controller:?}"), before);
}

#[test]
fn sensitivity_is_a_ratio_of_lengths() {
    assert_close(sensitivity(&[3.0, 4.0], &[3.0, 2.0]).unwrap(), 0.4, 1e-15);
    assert_no_answer(sensitivity(&[0.0], &[1.0]), "all 0");
}

/// The allocation of 4 cores among idle applications with these weights and demands. At a
/// compliance near 0, the demand is one record's work over the target.
fn divide(claims: &[(f64, f64)]) -> Result<Allocation> {
    let describe = |&(weight, demand): &(f64, f64)| {
        Application::new(QosClass::new(1.0, 1e-40)?.with_weight(weight)?, demand)
    };
    let applications = claims.iter().map(describe).collect::<Result<Vec<_>>>()?;
    let idle = vec![Measurement::new(0.0, 0.0)?; claims.len()];
    CapController::new(Budget::new(&[4.0])?, 1.0, &applications)?.step(&idle)
}

#[test]
fn a_lower_weight_gets_only_what_the_higher_ones_leave() -> Result<()> {
    for low in [3.5, 3.99, 4.0, 400.0] {
        let allocation = divide(&[(1.0, low), (3.0, 0.6)])?;
        assert_eq!(allocation.granted(), [false, true]);
        assert_near(allocation.caps(), &[3.4, 0.6], 1e-12);
    }
    assert_near(divide(&[(1.0, 0.5), (3.0, 5.0)])?.caps(), &[0.0, 4.0], 1e-12);

    // The knapsack fills the 3 cores that the top weight leaves with 1.4 and 1.5.
    let allocation = divide(&[(2.0, 2.0), (2.0, 1.4), (1.0, 0.05), (3.0, 1.0), (2.0, 1.5)])?;
    assert_eq!(allocation.granted(), [false, true, false, true, true]);
    assert_near(allocation.caps(), &[0.1, 1.4, 0.0, 1.0, 1.5], 1e-12);
    Ok(())
}

#[test]
fn the_headroom_waits_the_same_intervals_after_a_shortage_in_any_unit() -> Result<()> {
    for unit in [1.0, 0.1, 0.7, 1e-3, 1e-9, 1e9] {
        for target in [2, 3, 7] {
            let class = QosClass::new(f64::from(target) * unit, 0.99)?;
            let applications = [Application::new(class, 0.01 * unit)?];
            let mut controller = CapController::new(Budget::new(&[4.0])?, unit, &applications)?;
            controller.step(&[Measurement::new(50.0, 5000.0)?])?;
            // The interval that was short, and then a target's worth.
            demand(&mut controller, measured(50.0, 50.0), 1 + target as usize);
            assert_eq!(controller.headrooms(), [1.0], "{unit}, {target}");
            demand(&mut controller, measured(50.0, 50.0), 1);
            assert_close(controller.headrooms()[0], (0.1 * 0.99_f64).exp(), 1e-12);
        }
    }
    Ok(())
}

#[test]
fn a_batch_is_spread_evenly_over_the_whole_intervals_left_of_its_target() -> Result<()> {
    for (unit, target, left) in
        [(1.0, 11.0, 10), (0.1, 11.0, 10), (1e-9, 11.5, 10), (7.0, 501.0, 500)]
    {
        let class = QosClass::new(target * unit, 1e-40)?;
        let applications = [Application::new(class, 0.01 * unit)?];
        let controller = CapController::new(Budget::new(&[1e3])?, unit, &applications)?;
        let mut controller = controller.with_forecast_factor(0.0)?;
        // A backlog that it did not see arrive is due in one interval.
        assert_close(demand(&mut controller, Measurement::new(0.0, 700.0)?, 1), 7.0, 1e-12);
        let each = 5000.0 / f64::from(left);
        for step in 0..left {
            let arrivals = if step == 0 { 5000.0 } else { 0.0 };
            let measured = Measurement::new(arrivals, each * f64::from(left - step))?;
            assert_close(demand(&mut controller, measured, 1), 0.01 * each, 1e-12);
        }
    }
    Ok(())
}

#[test]
fn loop_counts_of_zero_do_not_freeze_an_application() -> Result<()> {
    let application = Application::new(class(), 0.0)?.with_loop(0.01, 3)?;
    for zeros in [1, 50_000, 150_000] {
        let greedy = Application::new(class().with_weight(0.1)?, 100.0)?;
        let mut controller = CapController::new(Budget::new(&[4.0])?, 1.0, &[application, greedy])?;
        let (counts, idle) = (vec![0; zeros], Measurement::new(0.0, 0.0)?);
        let first = controller.step(&[idle.with_loop_counts(&counts), idle])?;
        assert!(first.caps()[0] > 0.0);
        // Records that do loop come, and none finishes to be counted.
        let mut cap = 0.0;
        for second in 1..=3 {
            let stuck = Measurement::new(50.0, 50.0 * f64::from(second))?;
            cap = controller.step(&[stuck, idle])?.caps()[0];
        }
        assert!(cap > 50.0 * 0.03, "{zeros} zeros: {cap}");
    }
    Ok(())
}

#[test]
fn applications_and_the_budget_change_without_loss_of_what_was_learnt() -> Result<()> {
    let trend = Arima::new(0, 2, 0)?;
    let start = |count| controller(12.0, count).with_forecaster(&trend);
    let (mut changed, mut old, mut new) = (start(2), start(1), start(1));
    let rising = |step: u32| measured(10.0 * f64::from(step), 5.0).with_loop_counts(&[1, 2]);
    for step in 1..10 {
        changed.step(&[measured(3.0, 0.0), rising(step)])?;
        old.step(&[rising(step)])?;
    }
    let application = changed.remove_application(0)?;
    assert_eq!(changed.add_application(application)?, 1);
    changed.set_budget(Budget::new(&[20.0])?)?;
    for step in 10..15 {
        let allocation = changed.step(&[rising(step), rising(step - 9)])?;
        let alone = [demand(&mut old, rising(step), 1), demand(&mut new, rising(step - 9), 1)];
        assert_eq!(allocation.demands(), alone);
        assert_close(allocation.caps().iter().sum(), 20.0, 1e-12);
    }
    Ok(())
}

#[test]
fn a_refused_change_leaves_the_controller_as_it_was() -> Result<()> {
    let application = Application::new(class(), 0.01)?.with_host(1);
    let mut controller = CapController::new(Budget::new(&[1.0, 1.0])?, 1.0, &[application])?;
    let before = format!("{controller:?}");
    for refused in [
        controller.add_application(application.with_host(2)).map(drop),
        controller.add_application(Application::new(class(), 0.0)?).map(drop),
        controller.remove_application(1).map(drop),
        controller.set_budget(Budget::new(&[1.0])?),
    ] {
        assert!(refused.unwrap_err().is_invalid_input());
    }
    assert_eq!(format!("{controller:?}"), before);
    controller.remove_application(0)?;
    assert!(controller.step(&[])?.caps().is_empty());
    Ok(())
}
