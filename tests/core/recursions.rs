use lindley::recursion::*;
use proptest::prelude::*;

use crate::common::seeded;

/// Each job takes the server that is free first, on one absolute clock.
fn waits_by_the_clock(servers: usize, jobs: &[(u64, u64)]) -> Vec<u64> {
    let (mut free, mut now) = (vec![0; servers], 0);
    let serve = |&(gap, service): &(u64, u64)| {
        now += gap;
        let first = free.iter_mut().min().unwrap();
        let start = now.max(*first);
        *first = start + service;
        start - now
    };
    jobs.iter().map(serve).collect()
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn recursions_match_a_plain_schedule(servers in 1..9usize, jobs in prop::collection::vec((0..20u64, 0..90u64), 0..600)) {
        let wanted = waits_by_the_clock(servers, &jobs);
        let waits: Vec<u64> = kiefer_wolfowitz_waits(servers as u64, jobs.clone()).unwrap().map(Result::unwrap).collect();
        prop_assert_eq!(&waits, &wanted);
        let floats = kiefer_wolfowitz_waits(servers as u64, jobs.iter().map(|job| (job.0 as f64, job.1 as f64))).unwrap();
        prop_assert_eq!(floats.map(|wait| wait.unwrap() as u64).collect::<Vec<_>>(), wanted);

        let wanted = waits_by_the_clock(1, &jobs);
        prop_assert_eq!(&lindley_waits(jobs.clone()).map(Result::unwrap).collect::<Vec<_>>(), &wanted);
        let responses: Vec<u64> = wanted.iter().zip(&jobs).map(|(wait, job)| wait + job.1).collect();
        prop_assert_eq!(kleinrock_responses(jobs).map(Result::unwrap).collect::<Vec<_>>(), responses);
    }
}

#[test]
fn integer_ticks_stay_exact_where_floats_and_a_running_clock_would_not() {
    let long = u64::MAX / 3;
    let waits = kiefer_wolfowitz_waits(1, [(long, long + 1); 9]).unwrap();
    assert_eq!(waits.map(Result::unwrap).collect::<Vec<_>>(), (0..9).collect::<Vec<_>>());
}

#[test]
fn a_refused_job_leaves_the_servers_as_they_were() {
    let mut pool = MultiServer::new(1).unwrap();
    pool.serve(0.0, 5.0).unwrap();
    assert!(pool.serve(1.0, f64::NAN).is_err() && pool.serve(-1.0, 1.0).is_err());
    assert_eq!(pool.serve(1.0, 1.0).unwrap().wait(), 4.0);
    let mut server = SingleServer::with_backlog(200u8).unwrap();
    assert!(server.serve(0, 100).is_err());
    assert_eq!(server.backlog(), 200);
}

#[test]
fn a_long_idle_gap_costs_no_digits() {
    let jobs = [(0.0_f32, 1.0), (86_400.0, 0.003), (0.001, 0.003), (0.001, 0.003)];
    let last = kiefer_wolfowitz_waits(1, jobs).unwrap().last().unwrap().unwrap();
    assert!((last - 0.004).abs() < 1e-8, "{last}");
}
