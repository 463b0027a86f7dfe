use lindley::network::Network;
use lindley::{Dist, Error, Target};
use proptest::collection::vec;
use proptest::prelude::*;

use crate::common::{assert_close, seeded};
use crate::{looped, station, with_law};

fn within(limit: f64) -> [Target; 1] {
    [Target::mean_response(limit).unwrap()]
}

#[test]
fn targets_past_the_service_times_or_a_fixed_station_are_out_of_reach() {
    let network = Network::open(&looped(0.75)).unwrap();
    assert!(matches!(network.servers_for(&within(0.9)), Err(Error::OutOfReach { .. })));
    assert!(
        network.servers_for(&[Target::mean_wait(1.0).unwrap()]).unwrap_err().is_invalid_input()
    );
    let line =
        vec![station(0, 1.0, 1).with_fixed_servers(), station(1, 1.0, 9), station(2, 1.0, 0)];
    let network = Network::poisson(0.5, &line).unwrap();
    assert!(matches!(network.servers_for(&within(3.9)), Err(Error::OutOfReach { .. })));
    assert_eq!(network.servers_for(&within(4.1)).unwrap().servers(), [Some(1), Some(2), None]);
}

#[test]
fn an_overloaded_network_is_sized() {
    let sizing = Network::open(&looped(0.85)).unwrap().servers_for(&within(100.0)).unwrap();
    assert_eq!((sizing.servers(), sizing.cost()), (&[Some(1), Some(6), Some(1)][..], 8.0));
}

#[test]
fn a_thousand_stations_are_sized_to_a_proven_optimum() {
    let one = |at: usize| {
        station(at, 1.0 + (at % 13) as f64, 1).with_cost(1.0 + (at % 7) as f64).unwrap()
    };
    let sizing = Network::poisson(10.0, &(0..1000).map(one).collect::<Vec<_>>())
        .unwrap()
        .servers_for(&within(7300.0))
        .unwrap();
    assert_eq!(sizing.warnings(), [""; 0]);
    let response = sizing.network().solve().unwrap().mean_response().unwrap();
    assert!((7299.0..=7300.0).contains(&response), "{response}");
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn no_plan_is_cheaper(rows in vec((0.3..2.5f64, 1.0..9.0f64), 3), slack in 1.02..2.5f64, kind in 0..5) {
        let network = |servers: [u64; 3]| {
            let stations = rows.iter().zip(servers).enumerate().map(|(at, (&(mean, cost), servers))| {
                let law = Dist::erlang(mean, if kind == 4 && at == 2 { 2 } else { 1 }).unwrap();
                with_law(at, law, servers).with_cost(cost).unwrap()
            });
            if kind < 2 { Network::closed(9, 3.0, &stations.collect::<Vec<_>>()) } else { Network::poisson(1.0, &stations.collect::<Vec<_>>()) }.unwrap()
        };
        let limit = slack * rows.iter().map(|row| row.0).sum::<f64>();
        let meets = |network: &Network| network.solve().is_ok_and(|solution| solution.mean_response().unwrap() <= limit);
        let sizing = network([1; 3]).servers_for(&within(limit)).unwrap();
        prop_assert!(meets(sizing.network()) && sizing.warnings().is_empty());
        let plans = (0..512).map(|code| [code % 8 + 1, code / 8 % 8 + 1, code / 64 + 1]);
        let cost = |plan: [u64; 3]| rows.iter().zip(plan).map(|(row, servers)| row.1 * servers as f64).sum::<f64>();
        let least = plans.filter(|&plan| cost(plan) < 1.01 * sizing.cost() && meets(&network(plan))).map(cost).fold(f64::INFINITY, f64::min);
        assert_close(sizing.cost(), least, 1e-12);
    }
}

/// More export servers let the batch class flood the database, which raises the mean.
#[test]
fn fewer_servers_can_be_what_several_classes_need() -> lindley::Result<()> {
    use lindley::network::Class;
    let database = station(1, 0.1, 1).with_processor_sharing().with_fixed_servers();
    let web = Class::new("web", 10, 1.0)?.with_visits("s1", 0.5)?;
    let batch = Class::new("batch", 20, 0.0)?.with_visits("s0", 1.0)?.with_visits("s1", 3.0)?;
    let network = |servers| {
        Network::closed_classes(
            &[web.clone(), batch.clone()],
            &[station(0, 1.0, servers), database.clone()],
        )
    };
    assert!(network(20)?.solve()?.mean_response()? > 3.0);
    assert_eq!(network(20)?.servers_for(&within(3.0))?.servers(), [Some(1), Some(1)]);

    let stray = web.with_service("s0", Dist::exponential(3.0)?)?;
    let error = Network::closed_classes(&[stray], &[station(0, 1.0, 1), database]).unwrap_err();
    assert!(error.to_string().contains("in its visits"), "{error}");
    Ok(())
}
