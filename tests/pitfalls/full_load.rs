//! Loads that are whole numbers, but not as floats. Each expected value is by hand.

use lindley::erlang::{erlang_c, erlang_c_fractional, servers_for_wait_probability};
use lindley::network::{Network, Station};
use lindley::priority::{Preemption, PriorityQueue, PriorityWorkload};
use lindley::queue::{SharedQueue, SharedWorkload, mmk_mean_wait};
use lindley::simulate::{self, Options};
use lindley::{
    Dist, Error, Figure, MethodKind, Question, Queue, Result, Target, Workload, evaluate,
};

use crate::law;

/// Rates and times whose product is a whole number of servers, and just under it in floats.
fn just_under() -> Vec<(f64, f64, u64)> {
    let by_hundredths = (1..200).map(|load| (100.0, f64::from(load) / 100.0, load as u64));
    let by_periods = (1..200).map(|time| (1.0 / f64::from(time), f64::from(time), 1));
    let cases: Vec<_> =
        by_hundredths.chain(by_periods).filter(|it| it.0 * it.1 < it.2 as f64).collect();
    assert!(cases.contains(&(100.0, 0.29, 29)) && cases.contains(&(1.0 / 49.0, 49.0, 1)));
    cases
}

#[test]
fn a_load_within_rounding_of_the_servers_is_unstable_in_every_system() -> Result<()> {
    let (question, any) = (Question::seeded(1), [Target::utilization(1.0)?]);
    for (rate, time, servers) in just_under() {
        let service = Dist::exponential(time)?;
        let load = Workload::poisson(rate, service.clone())?;
        let pool = Queue::new(load.clone(), servers)?;
        let balking = Workload::poisson(2.0 * rate, service.clone())?.with_balking(&[1.0, 0.5])?;
        let speeds = vec![1.0 / time; servers as usize];
        let shared = SharedWorkload::new(rate, service.clone(), &[1.0, 2.0])?;
        let halves = [(0.5 * rate, service.clone()), (0.5 * rate, service.clone())];
        let classes = PriorityWorkload::new(&halves, Preemption::Resume)?;
        let errors = [
            erlang_c(servers, rate * time).err(),
            erlang_c_fractional(servers as f64, rate * time).err(),
            mmk_mean_wait(rate, time, servers).err(),
            evaluate(&pool, &question).err(),
            simulate::estimate(&pool, &Options::seeded(1)).err(),
            Queue::new(balking, servers)?.solve().err(),
            Queue::unequal_servers(Workload::poisson(rate, law("1"))?, &speeds)?.solve().err(),
            evaluate(&SharedQueue::new(shared.clone(), servers)?, &question).err(),
            PriorityQueue::new(classes.clone(), servers)?.solve()?.class(1).err(),
        ];
        for (index, error) in errors.iter().enumerate() {
            let is_right = matches!(error, Some(Error::Unstable { least_stable_servers, .. }) if *least_stable_servers == servers + 1);
            assert!(is_right, "system {index} at {rate} × {time}: {error:?}");
        }
        let line = Network::poisson(rate, &[Station::new("one", service, servers)?])?;
        assert!(matches!(line.solve(), Err(Error::UnstableStations { .. })));
        let sizes = [
            load.servers_for(&any)?,
            load.servers_for(&[Target::service_level(1e-300, 0.0)?])?,
            shared.servers_for(&any)?,
            classes.servers_for(&[&any, &[]])?,
            servers_for_wait_probability(rate * time, 1.0)?,
        ];
        assert_eq!(sizes, [servers + 1; 5], "{rate} × {time}");
    }
    assert!(Queue::new(Workload::poisson(29.0 - 1e-11, law("1"))?, 29)?.solve().is_ok());
    Ok(())
}

#[test]
fn the_condition_for_an_infinite_mean_does_not_turn_on_rounding() -> Result<()> {
    // A load of 7 on 8 servers: as floats 100 × 0.07 is over 7, and 7 × 1 is not.
    let wait = |rate: f64, mean: f64| {
        let pool = Queue::new(Workload::poisson(rate, Dist::pareto(mean, 1.8)?)?, 8)?;
        Ok::<_, Error>(pool.solve()?.mean_wait().is_ok_and(f64::is_infinite))
    };
    assert_eq!((wait(100.0, 0.07)?, wait(7.0, 1.0)?, wait(7.01, 1.0)?), (false, false, true));
    Ok(())
}

#[test]
fn constant_gaps_and_service_at_full_load_never_wait() -> Result<()> {
    for (gap, time, servers) in
        [(3600.0, 3600.0, 1), (0.3, 0.9, 3), (0.01, 0.07, 7), (0.01, 0.29, 29)]
    {
        let load = Workload::renewal(Dist::deterministic(gap)?, Dist::deterministic(time)?)?;
        let answer = evaluate(&Queue::new(load.clone(), servers)?, &Question::seeded(1))?;
        let figures = [Figure::MeanWait, Figure::WaitProbability, Figure::Utilization];
        assert_eq!(figures.map(|it| answer.get(it).unwrap().value()), [0.0, 0.0, 1.0]);
        let targets = [Target::mean_wait(0.0)?];
        assert_eq!(load.size_servers(&targets, &Question::seeded(1))?.0.servers(), Some(servers));
        if let Ok(short) = Queue::new(load, servers - 1) {
            assert!(
                matches!(short.solve(), Err(Error::Unstable { least_stable_servers, .. }) if least_stable_servers == servers)
            );
        }
    }
    for (gap, service) in [("det:mean=1", "uniform:min=0.5,max=1.5"), ("1", "det:mean=1")] {
        assert!(Queue::new(Workload::renewal(law(gap), law(service))?, 1)?.solve().is_err());
    }
    Ok(())
}

#[test]
fn so_does_a_paced_line_of_stations() -> Result<()> {
    let line = |last: &str| {
        Network::open(&[
            Station::new("cut", law("det:mean=0.5"), 1)?
                .with_interarrival(law("det:mean=1"))?
                .with_route("sew", 1.0)?,
            Station::new("sew", law("det:mean=3"), 3)?.with_route("pack", 1.0)?,
            Station::new("pack", law(last), 1)?,
        ])?
        .solve()
    };
    let solved = line("det:mean=1")?;
    assert_eq!((solved.mean_response()?, solved.method().kind()), (4.5, MethodKind::Exact));
    assert!(matches!(line("uniform:min=0.5,max=1.5"), Err(Error::UnstableStations { .. })));
    Ok(())
}
