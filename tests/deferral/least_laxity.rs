use lindley::Result;
use lindley::deferral::Policy::*;
use lindley::deferral::{Job, PresentJob, Scheduler, Site};
use lindley::simulate::deferral::sample_jobs;
use proptest::prelude::*;

use crate::common::{assert_close, seeded};
use crate::{demand, exponential};

/// The definition itself: sort by laxity, serve from the front, and do it again a moment later.
struct Sorting<F>(F);

impl<F: Fn(f64) -> f64> Scheduler for Sorting<F> {
    fn decide(&mut self, _: f64, jobs: &[PresentJob], levels: &mut [f64]) -> Option<f64> {
        let mut places: Vec<usize> = (0..jobs.len()).collect();
        places.sort_by(|&a, &b| jobs[a].laxity().total_cmp(&jobs[b].laxity()));
        let capacity = self.0(jobs.len() as f64);
        for (rank, place) in places.into_iter().enumerate() {
            levels[place] = (capacity - rank as f64).clamp(0.0, 1.0);
        }
        Some(2e-4)
    }
}

/// Halves of a time unit, so that arrivals, laxities and deadlines often tie.
fn tied_jobs() -> impl Strategy<Value = Vec<Job>> {
    let job = (0..8, 0..5, 0..5, prop::option::weighted(0.3, 0..8)).prop_map(
        |(arrival, service, laxity, stay)| {
            let [arrival, service, laxity] =
                [arrival, service, laxity].map(|halves: i32| 0.5 * f64::from(halves));
            let job = Job::new(arrival, service, arrival + service + laxity).unwrap();
            stay.map_or(job, |halves: i32| {
                job.with_leave(arrival + 0.5 * f64::from(halves)).unwrap()
            })
        },
    );
    prop::collection::vec(job, 0..12).prop_map(|mut jobs| {
        jobs.push(Job::new(1.0, 1.0, 3.0).unwrap());
        jobs
    })
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn groups_are_the_limit_of_fast_switching(jobs in tied_jobs(), level in 0.3..1.0, max_power in 0.7..4.0) {
        let site = Site::new(&jobs)?;
        let twins = [
            (site.replay(LeastLaxity { level })?, site.replay_with(&mut Sorting(|n| level * n))?),
            (site.replay(CappedLeastLaxity { max_power })?, site.replay_with(&mut Sorting(|_| max_power))?),
        ];
        for (exact, sliced) in twins {
            for (exact, sliced) in exact.end_times().iter().zip(sliced.end_times()) {
                prop_assert!((exact - sliced).abs() < 0.01, "{exact} and {sliced}");
            }
            prop_assert!((exact.undelivered() - sliced.undelivered()).abs() < 0.01);
        }
    }

    #[test]
    fn a_higher_cap_delays_no_job(jobs in tied_jobs(), max_power in 0.5..3.0, more in 0.01..1.0) {
        let site = Site::new(&jobs)?;
        let low = site.replay(CappedLeastLaxity { max_power })?;
        let high = site.replay(CappedLeastLaxity { max_power: max_power + more })?;
        prop_assert!(low.capacity().peak() <= max_power);
        prop_assert!(high.end_times().iter().zip(low.end_times()).all(|(high, low)| *high <= low + 1e-9));
    }
}

#[test]
fn a_lone_job_is_served_at_the_level() -> Result<()> {
    let schedule = Site::new(&[Job::new(0.0, 1.0, 3.0)?])?.replay(LeastLaxity { level: 0.25 })?;
    assert_eq!((schedule.end_times(), schedule.missed_jobs()), (&[4.0][..], 1));
    // Its laxity falls evenly from 2 to -1.
    assert_eq!((schedule.frontier_at_arrival(0), schedule.mean_frontier()), (Some(2.0), Some(0.5)));
    Ok(())
}

#[test]
fn jobs_that_tie_share_the_power() -> Result<()> {
    // The second catches up at time 1; then both run at a half until the first is done.
    let site = Site::new(&[Job::new(0.0, 2.0, 3.0)?, Job::new(0.0, 3.0, 5.0)?])?;
    let schedule = site.replay(CappedLeastLaxity { max_power: 1.0 })?;
    assert_eq!((schedule.end_times(), schedule.missed_jobs()), (&[3.0, 5.0][..], 0));
    Ok(())
}

/// Figures 5 and 6. Over 400 time units the frontier has a standard error of 0.03 at the lower
/// level and 0.007 at the higher, so the bounds are four of them wide or more.
#[test]
fn at_load_500_the_frontier_is_near_its_limit_and_misses_fall_sharply() -> Result<()> {
    let demand = exponential(500.0, 2.0);
    let site = Site::new(&sample_jobs(&demand, 200_000, 1)?)?;
    for level in [0.2, 0.5] {
        let schedule = site.replay(LeastLaxity { level })?;
        let settled = (30_000..200_000).filter_map(|index| schedule.frontier_at_arrival(index));
        let limit = demand.solve(LeastLaxity { level })?.frontier()?;
        assert_close(settled.sum::<f64>() / 170_000.0, limit, 0.06);
    }
    let miss = |level| site.replay(LeastLaxity { level }).map(|it| it.miss_probability());
    assert!(miss(0.3)? > 0.95 && miss(0.37)? < 0.02);
    assert!(site.replay(EqualService { level: 0.37 })?.miss_probability() > 0.45);
    Ok(())
}

/// All jobs tie with each other, which makes one group of all that are present.
#[test]
fn equal_jobs_lose_no_work_in_a_long_run() -> Result<()> {
    let site = Site::new(&sample_jobs(&demand(200.0, "det:mean=1", "det:mean=2"), 100_000, 1)?)?;
    let schedule = site.replay(LeastLaxity { level: 0.4 })?;
    let served = schedule.capacity().steps().map(|(from, to, capacity)| (to - from) * capacity);
    assert_close(served.sum(), 100_000.0, 1e-9);
    Ok(())
}

/// The first job ends at 0.4, just as the second comes, but floats leave it 1e-16 of work.
#[test]
fn a_job_that_is_done_but_for_rounding_is_not_displaced() -> Result<()> {
    let site = Site::new(&[Job::new(0.0, 0.2, 0.9)?, Job::new(0.4, 0.5, 0.9)?])?;
    for policy in [LeastLaxity { level: 0.5 }, CappedLeastLaxity { max_power: 0.5 }] {
        let replay = site.replay(policy)?;
        assert_eq!((replay.capacity().peak(), replay.missed_jobs()), (0.5, 1));
    }
    Ok(())
}

/// Simulated, 52% of the deadlines are missed where the limit has none.
#[test]
fn laxity_that_few_jobs_hold_draws_a_warning() -> Result<()> {
    let warnings = |laxity| {
        let capacity = crate::demand(500.0, "1", laxity).solve(LeastLaxity { level: 0.5 });
        capacity.map(|capacity| capacity.warnings().len())
    };
    assert_eq!(warnings("discrete:weights=0.98/0.02,values=0/100")?, 1);
    assert_eq!(warnings("discrete:weights=0.5/0.5,values=0/4")?, 0);
    Ok(())
}
