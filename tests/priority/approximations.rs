//! The approximations on hard inputs: each is near the truth, or absent. Expected values that are
//! not worked out here come from long runs of an independent simulator.

use lindley::priority::Preemption::{Never, Resume};
use lindley::priority::{Batch, PriorityQueue};
use lindley::simulate::{Options, priority};
use lindley::{Error, Figure, Result, Target};

use crate::common::assert_close;
use crate::{BOTH, pool, workload};

fn wait(pool: &PriorityQueue, class: usize) -> Result<f64> {
    pool.solve()?.class(class)?.mean_wait()
}

#[track_caller]
fn assert_absent<T: std::fmt::Debug>(found: Result<T>) {
    assert!(matches!(found, Err(Error::NoFormula { .. })), "{found:?}");
}

#[test]
fn a_light_class_of_long_jobs_waits_behind_the_short_ones() {
    let middle = |classes, servers| wait(&pool(classes, Never, servers, None), 1).unwrap();
    assert_close(middle("7@1 0.1@9 0.6@9", 16), 0.672, 0.15);
    assert_close(middle("18@1 0.1@9 1.9@9", 40), 0.429, 0.15);
    let targets: [&[Target]; 3] = [&[], &[Target::mean_wait(0.3).unwrap()], &[]];
    assert_eq!(workload("7@1 0.1@9 0.6@9", Never).servers_for(&targets), Ok(18));
}

#[test]
fn nearly_equal_means_give_the_closed_form_without_preemption() {
    for (rates, servers) in
        [([2.0, 3.0, 4.0], 10), ([40.0, 0.0, 50.0], 100), ([1.0, 2.0, 9.0], 4), ([1e-9; 3], 2)]
    {
        let [high, middle, low] = rates;
        let pool = |mean| pool(&format!("{high}@1 {middle}@1 {low}@{mean}"), Never, servers, None);
        for class in 0..2 {
            let (near, exact) = (wait(&pool(1.0 + 1e-9), class), wait(&pool(1.0), class));
            assert_close(near.unwrap(), exact.unwrap(), 1e-6);
        }
    }
}

#[test]
fn unlimited_rooms_that_were_not_measured_have_no_wait() {
    assert_absent(wait(&pool("80@0.1 0.04@100", Never, 16, None), 0));
    assert_absent(wait(&pool("85@det:mean=1 3@det:mean=1", Resume, 100, None), 1));
    for preemption in BOTH {
        assert_absent(wait(&pool("20@0.1 0.4@3 0.1@30", preemption, 10, None), 2));
        assert_absent(wait(&pool("2@1 1@gamma:mean=1,scv=8", preemption, 4, None), 1));
        assert_absent(wait(&pool("500@1 240@2", preemption, 1000, None), 1));
    }
}

#[test]
fn one_law_in_a_long_room_is_corrected() {
    let classes = "4.5@lognormal:mean=1,scv=2 0.4@lognormal:mean=1,scv=2";
    let pool = pool(classes, Never, 4, Some(1000));
    assert_close(wait(&pool, 0).unwrap(), 1.72, 0.35);
    assert!(pool.solve().unwrap().class(0).unwrap().method_of(Figure::MeanWait).tolerance() < 0.4);
}

#[test]
fn finite_rooms_that_were_not_measured_have_no_wait() {
    let one_law = |rates: [f64; 2], scv: f64| {
        rates.map(|rate| format!("{rate}@lognormal:mean=1,scv={scv}")).join(" ")
    };
    assert_absent(wait(&pool(&one_law([5.0, 0.5], 2.0), Never, 4, Some(1000)), 0));
    assert_absent(wait(&pool(&one_law([50.0, 10.0], 0.5), Resume, 50, Some(500)), 0));
    assert_absent(wait(&pool("2.1@gamma:mean=1,scv=3 0.04@8", Resume, 2, Some(13)), 1));
    // The top class barely waits, and the other keeps its figure.
    let crowded = pool(&one_law([2.0, 2.0], 2.0), Resume, 4, Some(10));
    assert_absent(wait(&crowded, 0));
    assert_close(wait(&crowded, 1).unwrap(), 1.27, 0.1);
}

#[test]
fn an_infinite_variance_in_a_finite_room_is_left_to_simulation() {
    for preemption in BOTH {
        let classes = "0.3@pareto:mean=1,shape=1.5 0.3@pareto:mean=1,shape=1.5";
        assert_absent(pool(classes, preemption, 1, Some(10)).solve());
    }
}

#[test]
fn a_batch_that_one_long_task_decides_is_left_to_simulation() {
    let batch =
        |tasks, law: &str, deadline| Batch::new(tasks, law.parse().unwrap(), deadline).unwrap();
    let skewed = batch(40, "pareto:mean=1,shape=2.5", 61.0);
    assert_absent(skewed.finish_probability(1));
    assert_absent(skewed.servers_for(0.999));
    assert_absent(batch(120, "pareto:mean=1,shape=2.1", 415.0).finish_probability(4));
    assert_absent(batch(400, "lognormal:mean=1,scv=4", 550.0).finish_probability(1));

    // It is in time just if no task is long.
    let lumpy = batch(50, "discrete:weights=0.998/0.002,values=1/50", 82.6);
    assert_absent(lumpy.finish_probability(1));
    let options = Options::seeded(1).with_jobs(1_000_000).unwrap();
    let estimates = priority::estimate_batch(&lumpy, 1, &options).unwrap();
    assert_close(estimates.get("finish_probability").unwrap().value(), 0.998_f64.powi(50), 0.01);
}

#[test]
fn rough_estimates_fill_the_gaps_on_request_and_change_nothing_else() {
    let classes = "2@lognormal:mean=1,scv=2 2@lognormal:mean=1,scv=2";
    let strict = pool(classes, Resume, 4, Some(10));
    let rough = PriorityQueue::new(strict.workload().clone().with_rough_estimates(), 4).unwrap();
    assert_eq!(wait(&rough, 1), wait(&strict, 1));
    let state = rough.solve().unwrap();
    assert!(state.warnings().len() == 1 && state.warnings()[0].starts_with("class 0: "));

    let options = Options::seeded(1).with_jobs(500_000).unwrap();
    let estimates = lindley::simulate::estimate(&rough, &options).unwrap();
    let simulated = estimates.get("classes.0.mean_wait").unwrap().value();
    assert_close(wait(&rough, 0).unwrap(), simulated, 0.5);
}

/// Percentiles in a finite room have no formula. The least size is checked by longer runs.
#[test]
fn sizing_by_short_runs_first_finds_the_size_of_a_full_run() {
    let load = workload("3@1 2@2", Never).with_waiting_room(20);
    let blocking = Target::blocking_probability(0.05).unwrap();
    let targets: [&[Target]; 2] = [&[blocking], &[Target::wait_quantile(0.9, 1.0).unwrap()]];
    let options = Options::seeded(1).with_job_budget(2_000_000).unwrap();
    let servers = priority::servers_for(&load, &targets, &options).unwrap();
    let p90 = |servers| {
        let options = Options::seeded(2).with_jobs(2_000_000).unwrap();
        let options = options.with_figures(&[Figure::WaitQuantile(0.9)]).unwrap();
        let pool = PriorityQueue::new(load.clone(), servers).unwrap();
        let estimates = lindley::simulate::estimate(&pool, &options).unwrap();
        estimates.get("classes.1.wait_p90").unwrap().value()
    };
    assert!(p90(servers) <= 1.0 && p90(servers - 1) > 1.0, "{servers}");
}
