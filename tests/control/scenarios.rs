//! Each bound is several standard deviations of its figure away from the figure's mean, so a false
//! alarm on another seed is rarer than 1 in 100.

use lindley::Result;
use lindley::control::{CapController, Gate, Measurement, utilization_bound};
use lindley::simulate::control::{CapPolicy, Cluster, Dataflow, JobType, Scheduling, Workflows};

use crate::common::assert_close;

#[test]
fn the_controller_protects_the_top_class_on_the_same_records() -> Result<()> {
    let workload = Dataflow::sample(100, 600, 50)?;
    let fixed = workload.run(&CapPolicy::EqualShares)?;
    let busy = workload.run(&CapPolicy::EqualSharesAmongBusy)?;
    let hard = workload.run(&CapPolicy::HardCaps(workload.controller()?))?;
    let weights = workload.run(&CapPolicy::Weights(workload.controller()?))?;
    for outcome in [&busy, &hard, &weights] {
        assert!(
            (0..3).all(|class| outcome[class].latencies().len() == fixed[class].latencies().len())
        );
    }
    let records: usize = fixed.iter().map(|class| class.latencies().len()).sum();
    assert_close(records as f64, 100.0 * 580.0 * 12.5 * 10.0 / 9.0, 0.15);

    assert!(busy[2].mean_latency() < fixed[2].mean_latency());
    assert!(hard[2].mean_latency() < 0.52 * busy[2].mean_latency());
    assert!(hard[2].violation_share() < busy[2].violation_share() / 3.6);
    assert!(weights[2].mean_latency() < hard[2].mean_latency());
    assert!(hard[1..].iter().all(|each| each.violation_share() < 1.0 - each.class().compliance()));
    Ok(())
}

#[test]
fn class_weights_favour_their_class_and_equal_ones_give_equal_shares() -> Result<()> {
    let workload = Dataflow::sample(30, 200, 50)?;
    let run = |weights: &[f64]| workload.run(&CapPolicy::ClassWeights(weights.to_vec()));
    let busy = workload.run(&CapPolicy::EqualSharesAmongBusy)?;
    for (equal, busy) in run(&[1e-30; 3])?.iter().zip(&busy) {
        assert_close(equal.mean_latency(), busy.mean_latency(), 1e-9);
    }
    let graded = run(&[1.0, 3.0, 9.0])?;
    assert!(graded[2].mean_latency() < busy[2].mean_latency() / 2.0);
    assert!(graded[0].mean_latency() > busy[0].mean_latency());
    for bad in [&[1.0, 3.0][..], &[0.0, 1.0, 1.0], &[1e-10, 1.0, 1.0]] {
        assert!(run(bad).unwrap_err().is_invalid_input());
    }
    Ok(())
}

#[test]
fn without_cpu_time_feedback_makes_up_for_forecasts_that_are_too_low() -> Result<()> {
    let workload = Dataflow::sample(30, 600, 50)?;
    let misled = workload.controller()?.with_forecast_factor(0.1)?;
    let run = |mut controller: CapController| {
        workload.run_with_caps(|measured| {
            let blind = measured.iter().map(|all| {
                let counted = Measurement::new(all.arrivals(), all.backlog())?
                    .with_loop_counts(all.loop_counts());
                counted.with_completions(all.completions(), all.violations())
            });
            Ok(controller.step(&blind.collect::<Result<Vec<_>>>()?)?.caps().to_vec())
        })
    };
    let (without, with) = (&run(misled.clone().with_feedback_gain(0.0)?)?[2], &run(misled)?[2]);
    assert!(with.violation_share() < without.violation_share() / 2.0, "{with:?} {without:?}");
    Ok(())
}

#[test]
fn a_seed_fixes_the_outcome() -> Result<()> {
    let run = |seed| Dataflow::sample(6, 40, seed)?.run(&CapPolicy::EqualSharesAmongBusy);
    assert!(run(1)? == run(1)? && run(1)? != run(2)?);
    assert!(Workflows::sample(9, 1)? == Workflows::sample(9, 1)?);
    assert!(Workflows::sample(9, 1)? != Workflows::sample(9, 2)?);
    Ok(())
}

#[test]
fn a_large_cluster_carries_the_load_of_the_utilization_bound() -> Result<()> {
    let load = utilization_bound(&[(10.0 * 9.25, 4.0), (10.0 * 5.0, 0.8)])?;
    assert_close(load, 85.625, 1e-15);
    let outcome = Cluster::new(200, Scheduling::Edf)?.run_open(&Workflows::sample(20_000, 1)?)?;
    assert_close(outcome.utilization(), load / 200.0, 0.01);
    // With no wait, a task finishes after its own time and that of 4.5 others on average.
    let lateness = outcome.tasks(JobType::Design).lateness();
    let wanted = (1.0 + 4.5 * 5.0 * 1.5_f64.ln() / 2.0) / 1.2 - 1.0;
    assert_close(lateness.iter().sum::<f64>() / lateness.len() as f64, wanted, 0.005);
    Ok(())
}

#[test]
fn the_two_rules_admit_their_threshold_and_one_side_of_it() -> Result<()> {
    for (gate, open, wanted) in [
        (Gate::at_least(4.0..=6.0)?, 4.0, [false, true, true]),
        (Gate::at_most(4.0..=6.0)?, 6.0, [true, true, false]),
    ] {
        assert_eq!([4.5, 5.0, 5.5].map(|time| gate.admits(time, 5.0).unwrap()), wanted);
        assert_eq!(gate.open_threshold(), open);
    }
    Ok(())
}

#[cfg(feature = "mpc")]
#[test]
fn admission_cuts_lateness_and_leaves_a_large_cluster_alone() -> Result<()> {
    use lindley::control::Arx;
    use lindley::simulate::control::{ClusterOutcome, FiveNumbers};

    let workflows = Workflows::sample(200, 50)?;
    for (cpus, scheduling) in
        [(36, Scheduling::Fcfs), (50, Scheduling::Edf), (100, Scheduling::Fcfs)]
    {
        let cluster = Cluster::new(cpus, scheduling)?;
        let runs = (60..165).map(|seed| cluster.excite(200, seed)).collect::<Result<Vec<_>>>()?;
        let model = Arx::identify(&runs[..100], 2, 2)?;
        assert!(model.validate(&runs[100..], 0)?.iter().all(|fit| fit.r_squared() > 0.8));
        let open = cluster.run_open(&workflows)?;
        let closed = cluster.run_closed(&workflows, &Cluster::controller(model)?)?;
        assert!(closed.utilization() > open.utilization() - 0.03);
        let median = |outcome: &ClusterOutcome| {
            FiveNumbers::of(outcome.tasks(JobType::Design).lateness()).map(|five| five.median())
        };
        if cpus < 100 {
            assert!(median(&closed)? < 0.6 * median(&open)?);
        } else {
            let types = [JobType::Data, JobType::Design].map(|job_type| closed.tasks(job_type));
            assert!(types.iter().all(|tasks| 20 * tasks.rejected() <= tasks.released()));
        }
    }
    Ok(())
}
