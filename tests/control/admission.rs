use lindley::Result;
use lindley::control::{AdmissionController, Arx, Gate, Mpc};

use crate::{assert_near, assert_no_answer};

/// Unfinished work that falls by 30 an interval, and rises by 10 for each unit of threshold.
fn mpc() -> Result<Mpc> {
    Mpc::new(Arx::new(1, &[-30.0], &[[1.0]], &[[10.0]])?, 10, 2)
}

#[test]
fn settles_at_the_limit_and_opens_again() -> Result<()> {
    let mpc = mpc()?.with_soft_output_limits(0, f64::NEG_INFINITY..=500.0, 1.0)?;
    let mut controller = AdmissionController::new(mpc, &[Gate::at_most(1.0..=6.0)?], 0.1)?;
    let mut work = 0.0;
    for _ in 0..100 {
        work += 10.0 * controller.step(&[work])?[0] - 30.0;
        assert!(work < 500.1);
    }
    assert_near(&[work, controller.thresholds()[0]], &[500.0, 3.0], 0.1);
    assert!(controller.admits(0, 2.8)? && !controller.admits(0, 3.2)?);
    assert_eq!(controller.step(&[0.0])?, [6.0]);
    Ok(())
}

#[test]
fn a_failed_step_changes_nothing() -> Result<()> {
    let mpc = mpc()?.with_output_limits(0, f64::NEG_INFINITY..=500.0)?;
    let mut controller = AdmissionController::new(mpc, &[Gate::at_most(1.0..=6.0)?], 0.1)?;
    for _ in 0..2 {
        let before = format!("{controller:?}");
        for bad in [&[f64::NAN][..], &[-1.0], &[], &[1.0, 1.0]] {
            assert!(controller.step(bad).unwrap_err().is_invalid_input());
        }
        assert_no_answer(controller.step(&[900.0]), "hard limits");
        assert_eq!(format!("{controller:?}"), before);
        controller.step(&[490.0])?;
    }
    assert!(controller.admits(1, 2.0).is_err() && controller.admits(0, f64::NAN).is_err());
    Ok(())
}
