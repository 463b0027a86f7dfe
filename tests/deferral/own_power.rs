//! Jobs of unequal power, the policies driven live, and the least possible peak.

use lindley::deferral::Policy::{self, *};
use lindley::deferral::{Job, PresentJob, Scheduler, Site};
use lindley::simulate::deferral::sample_jobs;
use lindley::{Error, Result};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::common::assert_close;
use crate::exponential;

fn policies() -> Vec<Policy> {
    [Policy::all_at(0.4), vec![CappedLeastLaxity { max_power: 14.0 }]].concat()
}

/// Sampled jobs with a power of 1, 2 or 7, of which every other one has a leaving time.
fn mixed(origin: f64) -> Result<Vec<(Job, u32)>> {
    let sampled = sample_jobs(&exponential(4.0, 2.0), 400, 1)?;
    let vary = |(index, job): (usize, &Job)| {
        let arrival = origin + job.arrival();
        let own = Job::new(arrival, job.service(), arrival + job.service() + job.laxity())?;
        let own = if index % 2 == 0 { own.with_leave(arrival + 2.5)? } else { own };
        Ok((own, [1, 2, 7][index % 3]))
    };
    sampled.iter().enumerate().map(vary).collect()
}

fn site_of(jobs: &[(Job, u32)]) -> Result<Site> {
    let powered = jobs.iter().map(|(job, power)| job.with_power(f64::from(*power)));
    Site::new(&powered.collect::<Result<Vec<_>>>()?)
}

#[test]
fn a_job_of_threefold_power_is_three_jobs() -> Result<()> {
    let jobs = mixed(0.0)?;
    let copies: Vec<Job> =
        jobs.iter().flat_map(|&(job, power)| vec![job; power as usize]).collect();
    for policy in policies() {
        let (own, plain) = (site_of(&jobs)?.replay(policy)?, Site::new(&copies)?.replay(policy)?);
        assert_close(own.capacity().peak(), plain.capacity().peak(), 1e-9);
        assert_close(own.capacity().variance(), plain.capacity().variance(), 1e-9);
        assert_close(own.shortfall(), plain.shortfall(), 1e-9);
        assert_close(own.delivered_share(), plain.delivered_share(), 1e-9);
    }
    let (own, plain) = (site_of(&jobs)?, Site::new(&copies)?);
    assert_close(own.least_possible_peak()?, plain.least_possible_peak()?, 1e-9);
    assert_close(own.demand()?.mean_capacity(), plain.demand()?.mean_capacity(), 1e-12);
    assert!(own.power().is_none() && own.warnings().concat().contains("differ in full power"));
    Ok(())
}

/// The live form sorts the jobs anew at each decision, and shares no code with the engines.
#[test]
fn each_policy_driven_live_matches_its_replay() -> Result<()> {
    for (origin, error) in [(0.0, 1e-8), (1.7e9, 1e-4)] {
        let site = site_of(&mixed(origin)?)?;
        for policy in policies().into_iter().chain([ExpiringLaxity { level: 0.0 }]) {
            let (live, replay) =
                (site.replay_with(&mut policy.scheduler()?)?, site.replay(policy)?);
            assert_close(live.capacity().variance(), replay.capacity().variance(), error);
            assert_close(live.shortfall(), replay.shortfall(), error);
            assert_close(live.undelivered(), replay.undelivered(), error);
            let mut ends = live.end_times().iter().zip(replay.end_times());
            assert!(ends.all(|(a, b)| (a - b).abs() < error), "{policy}");
        }
    }
    Ok(())
}

#[test]
fn a_live_site_is_refused_bad_jobs_and_levels() -> Result<()> {
    assert!(PresentJob::new(0, 0.0, 1.0).is_err() && PresentJob::new(0, 1.0, f64::NAN).is_err());
    assert!(EqualService { level: 1.5 }.scheduler().is_err());
    let (late, mut levels) = (PresentJob::new(0, 1.0, -3.0)?, [0.0]);
    assert_eq!(ExactScheduling.scheduler()?.decide(0.0, &[late; 2], &mut levels), None);
    assert_eq!(levels, [1.0]);
    Ok(())
}

#[test]
fn work_after_the_deadline_is_a_shortfall() -> Result<()> {
    // At a quarter of 4 kW, 3 of 8 kWh are in by the deadline.
    let site = Site::new(&[Job::new(0.0, 2.0, 3.0)?])?.with_power(4.0)?;
    for policy in [EqualService { level: 0.25 }, CappedLeastLaxity { max_power: 1.0 }] {
        let replay = site.replay(policy)?;
        assert_eq!((replay.shortfall(), replay.delivered_share()), (5.0, 0.375));
        assert_eq!((replay.undelivered(), replay.end_times()), (0.0, &[8.0][..]));
    }
    Ok(())
}

/// On whole hours the slots are the hours, so the greatest bound is found by trying every set.
#[test]
fn the_least_peak_is_the_greatest_bound_over_all_sets_of_hours() -> Result<()> {
    const HOURS: u32 = 9;
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    for _ in 0..300 {
        let (mut jobs, mut stays) = (Vec::new(), Vec::new());
        for _ in 0..rng.random_range(1..12) {
            let from = rng.random_range(0..HOURS);
            let (to, power) = (rng.random_range(from + 1..=HOURS), rng.random_range(0.5..20.0));
            let service = f64::from(to - from) * rng.random_range(0.01..1.2);
            jobs.push(
                Job::new(from.into(), service, 99.0)?.with_leave(to.into())?.with_power(power)?,
            );
            stays.push(((1_u32 << to) - (1 << from), service.min(f64::from(to - from)), power));
        }
        let bound = |set: u32| {
            let forced = stays.iter().map(|&(stay, service, power)| {
                power * (service - f64::from((stay & !set).count_ones())).max(0.0)
            });
            forced.sum::<f64>() / f64::from(set.count_ones())
        };
        let wanted = (1..1 << HOURS).map(bound).fold(0.0, f64::max);
        assert_close(Site::new(&jobs)?.least_possible_peak()?, wanted, 1e-9);
    }
    Ok(())
}

#[test]
fn no_cap_below_the_least_peak_delivers_everything() -> Result<()> {
    let site = Site::new(&sample_jobs(&exponential(20.0, 2.0), 3000, 1)?)?;
    let least = site.least_possible_peak()?;
    assert!(site.replay(CappedLeastLaxity { max_power: 0.999 * least })?.shortfall() > 0.0);
    assert!((least..1.2 * least).contains(&site.max_power_for(0.0)?));

    let crowd = sample_jobs(&exponential(1e4, 2.0), 10_000, 1)?;
    assert!(matches!(Site::new(&crowd)?.least_possible_peak(), Err(Error::PastLimit { .. })));
    Ok(())
}

#[test]
fn a_comparison_caps_least_laxity_at_the_lowest_peak() -> Result<()> {
    let site = site_of(&mixed(0.0)?)?;
    let replays = site.compare(None, None)?;
    let lowest = replays[..5].iter().map(|it| it.capacity().peak()).fold(f64::MAX, f64::min);
    assert_eq!(replays[5].policy(), Some(CappedLeastLaxity { max_power: lowest }));
    assert_eq!(replays[0].gain_kept(), None);

    // By hand: 2 undeferred, 1/4 + 1/4 as declared, and 1/4 + 1/2 in hindsight.
    let pair = [Job::new(8.0, 2.0, 16.0)?, Job::new(9.5, 1.0, 13.5)?.with_leave(11.5)?];
    let exact = &Site::new(&pair)?.compare(Some(0.5), Some(3.0))?[4];
    assert_close(exact.gain_kept().unwrap(), 1.5 / 1.25, 1e-12);
    Ok(())
}
