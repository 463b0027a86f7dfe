use lindley::deferral::Policy::{self, *};
use lindley::deferral::{Job, PresentJob, RandomSubset, Scheduler, Site};
use lindley::simulate::deferral::sample_jobs;
use lindley::{Error, Result};

use crate::common::assert_close;
use crate::{demand, exponential};

const POLICIES: [Policy; 6] = [
    Immediate,
    EqualService { level: 0.4 },
    LeastLaxity { level: 0.4 },
    ExpiringLaxity { level: 0.4 },
    ExactScheduling,
    CappedLeastLaxity { max_power: 11.0 },
];

struct Rule<F>(F, Option<f64>);

impl<F: Fn(&PresentJob) -> f64> Scheduler for Rule<F> {
    fn decide(&mut self, _: f64, jobs: &[PresentJob], levels: &mut [f64]) -> Option<f64> {
        levels.iter_mut().zip(jobs).for_each(|(level, job)| *level = self.0(job));
        self.1
    }
}

fn sampled(jobs: u64) -> Vec<Job> {
    sample_jobs(&exponential(5.0, 2.0), jobs, 1).unwrap()
}

#[test]
fn two_jobs_by_hand() -> Result<()> {
    let site =
        Site::new(&[Job::new(11.0, 1.0, 15.0)?, Job::new(10.0, 2.0, 13.0)?])?.with_power(4.0)?;
    let steps =
        |policy| Ok::<_, Error>(site.replay(policy)?.capacity().steps().collect::<Vec<_>>());
    assert_eq!(steps(Immediate)?, [(10.0, 11.0, 4.0), (11.0, 12.0, 8.0), (12.0, 15.0, 0.0)]);
    assert_eq!(
        steps(ExpiringLaxity { level: 0.5 })?,
        [(10.0, 11.0, 2.0), (11.0, 12.0, 4.0), (12.0, 13.0, 6.0), (13.0, 15.0, 0.0)]
    );
    let equal = site.replay(EqualService { level: 0.5 })?;
    assert_eq!((equal.end_times(), equal.miss_probability()), (&[13.0, 14.0][..], 0.5));
    assert_eq!(equal.mean_in_system(), 1.2);

    let immediate = site.replay(Immediate)?;
    let curve = immediate.capacity();
    assert_close(curve.mean(), 2.4, 1e-15);
    assert_close(curve.variance(), 16.0 - 2.4 * 2.4, 1e-15);
    assert_eq!([0.6, 0.61, 0.8, 0.81].map(|p| curve.quantile(p).unwrap()), [0.0, 4.0, 4.0, 8.0]);
    Ok(())
}

#[test]
fn work_is_served_or_counted_as_undelivered() -> Result<()> {
    let leave = |job: &Job| job.with_leave(job.arrival() + 1.5).unwrap();
    let jobs: Vec<Job> = sampled(2000).iter().map(leave).collect();
    let (site, work) =
        (Site::new(&jobs)?.with_power(2.0)?, jobs.iter().map(Job::service).sum::<f64>());
    let random = site.replay_with(&mut RandomSubset::new(0.4, 1)?);
    for schedule in POLICIES.map(|policy| site.replay(policy)).into_iter().chain([random]) {
        let schedule = schedule?;
        let served: f64 =
            schedule.capacity().steps().map(|(from, to, power)| (to - from) * power).sum();
        assert_close(served + schedule.undelivered(), 2.0 * work, 1e-11);
        assert!(
            schedule.missed_jobs() >= schedule.unfinished_jobs() && schedule.unfinished_jobs() > 0
        );
    }
    Ok(())
}

#[test]
fn neither_the_order_the_origin_nor_the_unit_matters() -> Result<()> {
    let jobs = sampled(500);
    for (origin, unit) in [(1.7e9, 3600.0), (0.0, 1e-9), (-1e12, 1e9)] {
        let moved = jobs.iter().rev().map(|job| {
            let arrival = origin + unit * job.arrival();
            Job::new(arrival, unit * job.service(), arrival + unit * (job.service() + job.laxity()))
        });
        let moved = Site::new(&moved.collect::<Result<Vec<_>>>()?)?;
        for policy in POLICIES {
            let (plain, moved) = (Site::new(&jobs)?.replay(policy)?, moved.replay(policy)?);
            assert_close(moved.capacity().variance(), plain.capacity().variance(), 1e-7);
            assert_eq!(moved.missed_jobs(), plain.missed_jobs(), "{policy}");
        }
    }
    Ok(())
}

#[test]
fn a_plugged_in_policy_matches_the_built_in_one() -> Result<()> {
    let site = Site::new(&sampled(2000))?;
    let exact = |job: &PresentJob| (job.work() / (job.work() + job.laxity())).min(1.0);
    let twins = [
        (site.replay_with(&mut Rule(exact, None))?, site.replay(ExactScheduling)?),
        (
            site.replay_with(&mut Rule(|_: &PresentJob| 0.4, None))?,
            site.replay(EqualService { level: 0.4 })?,
        ),
    ];
    for (own, built_in) in twins {
        assert_close(own.capacity().variance(), built_in.capacity().variance(), 1e-9);
        assert_eq!(own.missed_jobs(), built_in.missed_jobs());
    }
    Ok(())
}

#[test]
fn a_faulty_scheduler_is_an_error() -> Result<()> {
    let site = Site::new(&sampled(3))?;
    let run =
        |level: f64, hold| site.replay_with(&mut Rule(|_: &PresentJob| level, hold)).unwrap_err();
    assert!(matches!(run(0.0, None), Error::NoAnswer { .. }));
    assert!(matches!(run(0.0, Some(1.0)), Error::PastLimit { .. }));
    assert!(run(1.1, None).is_invalid_input() && run(1.0, Some(0.0)).is_invalid_input());
    Ok(())
}

/// Standard errors are 4% of the variance and 0.4% of the misses; the bounds are five of them.
#[test]
fn the_random_subset_is_much_like_equal_service() -> Result<()> {
    let site = Site::new(&sample_jobs(&exponential(20.0, 2.0), 60_000, 1)?)?;
    let schedule = site.replay_with(&mut RandomSubset::new(0.5, 1)?)?;
    assert_close(schedule.capacity().variance(), 10.0, 0.2);
    assert_close(schedule.miss_probability(), 1.0 / 3.0, 0.04);
    Ok(())
}

#[test]
fn billing_windows_match_a_sum_window_by_window() -> Result<()> {
    let schedule = Site::new(&sampled(200)[20..])?.replay(ExactScheduling)?;
    for window in [0.03, 0.7, 9.0, 500.0] {
        let metered = schedule.capacity().averaged(window)?;
        let mut windows = 0;
        for (from, to, mean) in metered.steps() {
            for index in (from / window).round() as i32..(to / window).round() as i32 {
                let (start, end) = (f64::from(index) * window, f64::from(index + 1) * window);
                let inside = schedule
                    .capacity()
                    .steps()
                    .map(|(a, b, power)| power * (b.min(end) - a.max(start)).max(0.0));
                assert!(
                    (inside.sum::<f64>() / window - mean).abs() < 1e-9,
                    "window {index} of {window}"
                );
                windows += 1;
            }
        }
        let work: f64 = sampled(200)[20..].iter().map(Job::service).sum();
        assert_close(metered.mean() * f64::from(windows) * window, work, 1e-10);
    }
    Ok(())
}

#[test]
fn jobs_end_to_end_are_no_peak() -> Result<()> {
    let site =
        Site::new(&[Job::new(0.0, 0.1, 0.1)?, Job::new(0.1, 0.2, 0.3)?, Job::new(0.3, 1.0, 2.0)?])?;
    assert_eq!(site.replay(Immediate)?.capacity().peak(), 1.0);
    assert!(!site.warnings().concat().contains("does not fit"));
    Ok(())
}

#[test]
fn work_that_does_not_fit_runs_at_full_power_until_done() -> Result<()> {
    let site = Site::new(&[Job::new(0.0, 3.0, 2.0)?])?;
    let schedule = site.replay(ExactScheduling)?;
    assert_eq!(
        (schedule.capacity().peak(), schedule.end_times(), schedule.missed_jobs()),
        (1.0, &[3.0][..], 0)
    );
    assert!(site.warnings()[0].contains("1 of 1 jobs"));
    assert!(
        Job::new(5.0, 1.0, 4.0).unwrap_err().to_string().contains("at or after the arrival, 5")
    );
    Ok(())
}

#[test]
fn the_least_cap_meets_the_target_and_a_lower_one_does_not() -> Result<()> {
    let site = Site::new(&sampled(1000))?.with_power(6.6)?;
    for target in [0.0, 0.05] {
        let cap = site.max_power_for(target)?;
        let miss = |max_power| {
            site.replay(CappedLeastLaxity { max_power }).map(|it| it.miss_probability())
        };
        assert!(miss(cap)? <= target && miss(cap * (1.0 - 2e-6))? > target);
    }
    let hasty = Site::new(&[Job::new(0.0, 2.0, 9.0)?.with_leave(1.0)?])?;
    assert!(matches!(hasty.max_power_for(0.5), Err(Error::OutOfReach { .. })));
    Ok(())
}

/// The 20 steady logs raise a false alarm with probability 0.002 at most.
#[test]
fn a_daily_pattern_draws_a_warning_and_a_steady_log_none() -> Result<()> {
    for seed in 0..20 {
        let jobs = sample_jobs(&demand(2.0, "1", "2"), 2000, seed)?;
        assert_eq!(Site::new(&jobs)?.warnings(), [""; 0]);
        let by_day: Vec<Job> = jobs.into_iter().filter(|job| job.arrival() % 24.0 < 10.0).collect();
        assert!(Site::new(&by_day)?.warnings()[0].contains("too unsteady"));
    }
    assert!(Site::new(&sampled(50))?.warnings()[0].contains("too short"));
    Ok(())
}

#[test]
fn long_jobs_that_come_together_draw_a_warning() -> Result<()> {
    let by_time_of_day = |job: &Job| {
        let factor = if job.arrival() % 24.0 < 12.0 { 1.8 } else { 0.2 };
        let service = factor * job.service();
        Job::new(job.arrival(), service, job.arrival() + service + job.laxity())
    };
    let jobs = sampled(10_000).iter().map(by_time_of_day).collect::<Result<Vec<_>>>()?;
    assert!(Site::new(&jobs)?.warnings()[0].contains("long jobs come together"));
    for seed in 0..20 {
        let heavy = demand(5.0, "lognormal:mean=1,scv=10", "2");
        let warnings = Site::new(&sample_jobs(&heavy, 5000, seed)?)?.warnings();
        assert!(!warnings.concat().contains("unsteady"), "{warnings:?}");
    }
    Ok(())
}

#[test]
fn a_far_deadline_counts_only_while_the_job_stays() -> Result<()> {
    let mut jobs = sampled(5000);
    let last = jobs[4999].arrival();
    jobs.push(Job::new(last, 1.0, 5.0 * last)?);
    assert!(Site::new(&jobs)?.warnings()[0].starts_with("80% of the time"));

    jobs[5000] = jobs[5000].with_leave(last + 2.0)?;
    let site = Site::new(&jobs)?;
    assert_close(site.demand()?.arrival_rate(), 5.0, 0.05);
    assert_close(site.replay(Immediate)?.capacity().mean(), 5.0, 0.07);
    Ok(())
}

#[test]
fn leaving_just_when_done_is_no_miss_on_an_epoch_clock() -> Result<()> {
    let at = |millisecond: u32| (1.7e12 + f64::from(millisecond)) / 1e3;
    let job = |start| Job::new(at(start), 0.1, at(start + 10_000))?.with_leave(at(start + 100));
    let site = Site::new(&(0..137_000).step_by(137).map(job).collect::<Result<Vec<_>>>()?)?;
    assert_eq!(site.replay(Immediate)?.missed_jobs(), 0);
    Ok(())
}
