//! A caller's own records and policies. Every expected value is worked by hand.

use lindley::Result;
use lindley::control::{Application, Budget, QosClass};
use lindley::simulate::control::{CapPolicy, Dataflow};

use crate::{assert_near, assert_no_answer};

/// Two applications share one core, and a third has two to itself. The interval is 10.
fn workload() -> Result<Dataflow> {
    let low = Application::new(QosClass::new(8.0, 0.5)?, 1.0)?;
    let top = Application::new(QosClass::new(3.0, 0.9)?.with_weight(2.0)?, 1.0)?;
    Dataflow::new(Budget::new(&[1.0, 2.0])?, 10.0, &[top, low, top.with_host(1)])?
        .with_records(0, &[(12.0, 3.0), (0.0, 3.0)])?
        .with_records(1, &[(0.0, 6.0)])?
        .with_records(2, &[(1.0, 4.0)])
}

#[test]
fn recorded_records_run_under_fixed_caps_and_weights() -> Result<()> {
    let equal = workload()?.run(&CapPolicy::EqualShares)?;
    assert_near(equal[0].latencies(), &[12.0], 1e-12);
    assert_near(equal[1].latencies(), &[6.0, 6.0, 2.0], 1e-12);
    let weighted = workload()?.run(&CapPolicy::ClassWeights(vec![1.0, 3.0]))?;
    assert_near(weighted[0].latencies(), &[9.0], 1e-12);
    assert_near(weighted[1].latencies(), &[4.0, 3.0, 2.0], 1e-12);
    Ok(())
}

#[test]
fn a_policy_of_ones_own_is_told_each_interval_and_sets_the_next() -> Result<()> {
    let mut seen = Vec::new();
    let outcomes = workload()?.run_with_caps(|measured| {
        let each = measured[..2].iter();
        seen.extend(
            each.map(|it| [it.arrivals(), it.backlog(), it.violations(), it.cpu_time().unwrap()]),
        );
        Ok(vec![0.75, 0.25, 0.0])
    })?;
    let wanted =
        [[1.0, 0.0, 1.0, 3.0], [1.0, 1.0, 0.0, 5.0], [1.0, 0.0, 1.0, 3.0], [0.0, 0.0, 1.0, 1.0]];
    assert_near(seen[..4].as_flattened(), wanted.as_flattened(), 1e-12);
    assert_near(outcomes[0].latencies(), &[14.0], 1e-12);
    Ok(())
}

#[test]
fn bad_records_and_bad_policies_are_refused() -> Result<()> {
    for (index, record) in
        [(3, (0.0, 1.0)), (0, (-1.0, 1.0)), (0, (0.0, f64::NAN)), (0, (1e9, 1.0))]
    {
        assert!(workload()?.with_records(index, &[record]).is_err());
    }
    for caps in [&[0.6, 0.6, 0.0][..], &[0.5, 0.5], &[0.5, -0.1, 0.0], &[f64::NAN; 3]] {
        assert!(workload()?.run_with_caps(|_| Ok(caps.to_vec())).unwrap_err().is_invalid_input());
    }
    assert_no_answer(workload()?.run_with_caps(|_| Ok(vec![0.0; 3])), "had not emptied");
    Ok(())
}
