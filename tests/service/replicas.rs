//! Replicas under each routing.

use lindley::queue::{Routing, SharedQueue, SharedWorkload};
use lindley::service::Service;
use lindley::simulate::{self, Options, Verdict};
use lindley::{Arrivals, Dist, Error, Figure, MethodKind, Queue, Workload};
use proptest::prelude::*;

use crate::common::{assert_close, seeded};
use crate::{assert_covers, by_formula, client, poisson, request, service, simulated, stationary};

const ALL: [Routing; 5] = [
    Routing::Random,
    Routing::RoundRobin,
    Routing::TwoChoices,
    Routing::LeastLoaded,
    Routing::Balanced,
];

fn replicated(load: Workload, workers: u64, replicas: u64, routing: Routing) -> Service {
    service(load, workers).with_replicas(replicas).unwrap().with_routing(routing)
}

#[test]
fn random_routing_gives_each_replica_its_share() {
    // Each is M/M/1 at a load of 0.8.
    let state = replicated(poisson(8.0, "1"), 1, 10, Routing::Random).solve().unwrap();
    assert_close(state.pool().mean_wait().unwrap(), 4.0, 1e-13);
    assert_close(state.pool().mean_in_system().unwrap(), 40.0, 1e-13);
    assert_eq!(state.pool().method().kind(), MethodKind::Exact);
    assert!(matches!(state.pool().state_probability(0), Err(Error::NoFormula { .. })));
}

#[test]
fn round_robin_gives_each_replica_erlang_gaps() {
    // In GI/M/1 the mean wait is s / (1 - s), where s = E[exp(-(1 - s) gap)].
    let root = (0..2000).fold(0.5, |s: f64, _| (2.4 / (3.4 - s)).powi(3));
    let state = replicated(poisson(2.4, "1"), 1, 3, Routing::RoundRobin).solve().unwrap();
    assert_close(state.pool().mean_wait().unwrap(), root / (1.0 - root), 1e-9);
}

#[test]
fn routing_by_load_matches_its_chain() {
    const DEPTH: usize = 30;
    // Of two replicas, two draws miss the less loaded one a quarter of the time.
    for (routing, to_shorter) in [(Routing::LeastLoaded, 1.0), (Routing::TwoChoices, 0.75)] {
        let law = stationary(DEPTH * DEPTH, |state| {
            let (first, second) = (state / DEPTH, state % DEPTH);
            let share =
                [1.0 - to_shorter, 0.5, to_shorter][(second.cmp(&first) as i8 + 1) as usize];
            let mut moves = vec![(state + DEPTH, 1.4 * share)];
            moves.extend((second + 1 < DEPTH).then_some((state + 1, 1.4 * (1.0 - share))));
            moves.extend((first > 0).then(|| (state - DEPTH, 1.0)));
            moves.extend((second > 0).then(|| (state - 1, 1.0)));
            moves
        });
        let present: f64 =
            law.iter().enumerate().map(|(at, p)| p * (at / DEPTH + at % DEPTH) as f64).sum();
        let pair = replicated(poisson(1.4, "1"), 1, 2, routing);
        assert!(matches!(pair.solve(), Err(Error::NoFormula { .. })));
        assert_covers(&simulated(&pair, 1_000_000), Figure::MeanResponse, present / 1.4, 0.015);
    }
}

/// The simulator routes each job, and knows nothing of the stream that a replica gets.
#[test]
fn the_stream_of_a_replica_is_right_for_every_kind_of_arrivals() {
    let options = Options::seeded(2).with_jobs(500_000).unwrap().with_precision(0.08).unwrap();
    for (routing, arrivals) in [
        (Routing::Random, "mmpp:rates=1/9,durations=4/1"),
        (Routing::Random, "renewal:erlang:mean=0.3,phases=3"),
        (Routing::Random, "renewal:det:mean=0.3"),
        (Routing::Random, "3.5,group-size=5"),
        (Routing::Random, "3.5,group-size=geometric:mean=4"),
        (
            Routing::Random,
            "renewal:hyperexp:mean=1,scv=3,group-size=discrete:weights=0.75/0.25,values=1/9",
        ),
        (Routing::RoundRobin, "mmpp:rates=1/9,durations=4/1"),
        (Routing::RoundRobin, "renewal:hyperexp:mean=0.3,scv=4"),
        (Routing::RoundRobin, "renewal:gamma:mean=0.3,scv=2.5"),
        (Routing::RoundRobin, "3.5,group-size=6"),
        (Routing::RoundRobin, "3.5,group-size=3"),
    ] {
        let load =
            Workload::new(arrivals.parse::<Arrivals>().unwrap(), Dist::exponential(1.0).unwrap());
        let three = replicated(load.unwrap().with_waiting_room(6), 2, 3, routing);
        let report = simulate::cross_check(&three, &options).unwrap();
        assert_eq!(report.verdict(), Verdict::Agrees, "{routing} {arrivals}: {report}");
    }
}

#[test]
fn a_lost_zone_leaves_the_others() {
    let survivors = replicated(poisson(6.0, "1"), 1, 10, Routing::Random).with_zones(3).unwrap();
    // The fullest zone has 4 of the 10, which leaves 6: too few.
    assert!(matches!(survivors.solve(), Err(Error::Unstable { servers: 6, .. })));
    let state = survivors.with_replicas(12).unwrap().solve().unwrap();
    assert_close(state.pool().mean_wait().unwrap(), 0.75 / 0.25, 1e-13);
}

#[test]
fn an_overload_names_whole_replicas() {
    let error = replicated(poisson(33.0, "1"), 8, 4, Routing::TwoChoices).solve().unwrap_err();
    assert!(matches!(error, Error::Unstable { servers: 32, least_stable_servers: 40, .. }));
    // One queue takes constant traffic at full load, and replicas that are picked by chance do not.
    let even =
        Workload::renewal("det:mean=0.5".parse().unwrap(), "det:mean=1".parse().unwrap()).unwrap();
    assert_eq!(
        replicated(even.clone(), 1, 2, Routing::RoundRobin).solve().unwrap().pool().mean_wait(),
        Ok(0.0)
    );
    assert!(replicated(even, 1, 2, Routing::Random).solve().unwrap_err().is_unstable());
}

#[test]
fn shared_servers_take_the_same_routings() {
    let chats = |slowdowns: &[f64], routing| {
        let load = SharedWorkload::new(4.5, Dist::exponential(1.0).unwrap(), slowdowns).unwrap();
        SharedQueue::new(load.with_routing(routing), 3).unwrap()
    };
    let options = Options::seeded(3).with_precision(0.04).unwrap();
    let in_turn =
        simulate::cross_check(&chats(&[1.0, 1.0], Routing::RoundRobin), &options).unwrap();
    assert_eq!(in_turn.verdict(), Verdict::Agrees, "{in_turn}");
    let response = |routing| {
        let run = simulate::estimate(&chats(&[1.0, 1.1], routing), &options).unwrap();
        run.get(Figure::MeanResponse).unwrap().interval()
    };
    let [random, in_turn, two, least] = [0, 1, 2, 3].map(|index| response(ALL[index]));
    assert!(least.1 < two.0 && least.1 < in_turn.0 && two.1 < random.0 && in_turn.1 < random.0);
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn one_replica_no_retries_and_one_shard_are_the_plain_pool(
        load in 0.3..0.9_f64,
        workers in 1..12_u64,
        law in prop::sample::select(&["1", "erlang:mean=1,phases=2", "lognormal:mean=1,scv=2"][..]),
        room in prop::option::of(0..6_u64),
        routing in prop::sample::select(&ALL[..]),
    ) {
        let load = room.into_iter().fold(poisson(load * workers as f64, law), Workload::with_waiting_room);
        let pool = Queue::new(load, workers).unwrap();
        let plain = pool.solve().unwrap();
        let one = Service::new(pool).with_routing(routing);
        for service in [
            one.clone().with_replicas(1).unwrap(),
            one.clone().with_client(client(f64::INFINITY, 0, "1")),
            one.clone().with_fan_out(1, 1).unwrap(),
        ] {
            let answer = by_formula(&service);
            for &figure in Figure::BASIC {
                let reading = answer.get(figure).unwrap();
                prop_assert_eq!((reading.value(), reading.method()), (plain.figure(figure).unwrap(), plain.method_of(figure)));
            }
            let state = service.solve().unwrap();
            prop_assert_eq!(state.mean_response(), plain.mean_response());
            prop_assert_eq!(state.response_quantile(0.99), plain.response_quantile(0.99));
            assert_close(state.failure_probability().unwrap(), plain.blocking_probability().unwrap(), 1e-14);
            prop_assert_eq!(answer.get(request(Figure::MeanResponse)).is_ok(), service != one.clone().with_replicas(1).unwrap());
        }
    }
}
