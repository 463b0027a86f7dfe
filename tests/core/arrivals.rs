//! The description of arrivals. Each expected rate is a line of arithmetic, shown beside it.

use lindley::queue::Discipline;
use lindley::{Arrivals, Dist, Error, GroupSize, Queue, Workload};
use proptest::prelude::*;

use crate::common::{assert_close, seeded};

fn parsed(text: &str) -> Arrivals {
    text.parse().unwrap_or_else(|error| panic!("{text}: {error}"))
}

fn pool(arrivals: &str, service: &str, servers: u64) -> Queue {
    Queue::new(Workload::new(parsed(arrivals), service.parse().unwrap()).unwrap(), servers).unwrap()
}

#[test]
fn rates_count_jobs_and_gaps_lie_between_groups() {
    for (text, rate, model) in [
        ("120/min", 2.0, "M/M/9"),
        ("poisson:rate=2,group-size=5", 2.0, "M^X/M/9"),
        ("renewal:det:mean=2,group-size=5", 5.0 / 2.0, "D^X/M/9"),
        ("renewal:2,group-size=geometric:mean=3", 3.0 / 2.0, "M^X/M/9"),
        ("mmpp:rates=2/20/6,durations=10/1/3", (20.0 + 20.0 + 18.0) / 14.0, "MMPP/M/9"),
        ("mmpp:rates=0/6,durations=2min/1min,group-size=4", 6.0 / 3.0, "MMPP^X/M/9"),
        // Each phase is left at rate 1, so half of the time is spent in each.
        ("map:d0=-4/1/0/-2,d1=3/0/1/1", (3.0 + 2.0) / 2.0, "MAP/M/9"),
        ("map:d0=-4/1/0/-2,d1=3/0/1/1,group-size=2", 3.0 + 2.0, "MAP^X/M/9"),
    ] {
        let queue = pool(text, "1.5", 9);
        assert_close(queue.workload().arrival_rate(), rate, 1e-15);
        assert_close(queue.workload().offered_load(), 1.5 * rate, 1e-15);
        assert_eq!(queue.to_string(), model);
    }
}

#[test]
fn a_poisson_stream_in_disguise_is_the_plain_kind() {
    for text in [
        "mmpp:rates=4/4/4,durations=1/2/7",
        "mmpp:rates=4,durations=3",
        "map:d0=-5/1/1/-5,d1=1/3/3/1",
        "renewal:exp:mean=0.25",
        "4,group-size=geometric:mean=1",
        "4,group-size=discrete:weights=0.5/0.5/0,values=1/1/7",
    ] {
        assert_eq!(parsed(text), Arrivals::poisson(4.0).unwrap(), "{text}");
    }
    // Its phases have the rates 1 and 3, but an arrival leaves them equally likely, as before it.
    assert_eq!(parsed("map:d0=-2/1/0/-3,d1=1/0/1/2"), Arrivals::poisson(2.0).unwrap());
}

#[test]
fn scaling_keeps_the_shape_and_the_length_of_bursts() {
    for (text, rate, wanted) in [
        ("0,group-size=3", 6.0, "6,group-size=3"),
        ("renewal:det:mean=1,group-size=4", 2.0, "renewal:det:mean=2,group-size=4"),
        ("mmpp:rates=1/3,durations=5/5", 4.0, "mmpp:rates=2/6,durations=5/5"),
        ("map:d0=-2/1/1/-4,d1=1/0/0/3", 4.0, "mmpp:rates=2/6,durations=1/1"),
        ("map:d0=-4/4/0/-4,d1=0/0/4/0", 1.0, "map:d0=-2/2/0/-2,d1=0/0/2/0"),
        ("mmpp:rates=1/3,durations=5/5,group-size=2", 0.0, "0,group-size=2"),
    ] {
        assert_eq!(parsed(text).with_rate(rate), Ok(parsed(wanted)), "{text}");
    }
}

#[test]
fn what_is_no_arrival_process_is_refused_by_name() {
    for (text, words) in [
        ("bursty", "a rate such as"),
        ("hawkes:rate=1", "one of poisson, renewal, mmpp, map"),
        ("mmpp:rates=1/2", "durations is missing"),
        ("mmpp:rates=1/2,durations=1/1,mean=3", "\"mean\""),
        ("mmpp:rates=1/2,durations=1", "the number of durations is 1"),
        ("mmpp:rates=1/-2,durations=1/1", "one of the rates is -2"),
        ("mmpp:rates=1/2,durations=1/0", "one of the durations is 0"),
        ("mmpp:rates=0/0,durations=1/1", "positive in some phase"),
        ("map:d0=-1/1/1,d1=0/0/0", "the number of entries in d0 is 3"),
        ("map:d0=-1,d1=1/0/0/1", "the number of rows of d1 is 2"),
        ("map:d0=-2/1/1/-2,d1=1/0/0/2", "diagonal of d0 in row 1 is -2, but must be -3"),
        ("map:d0=-1/-1/1/-2,d1=2/0/0/1", "from phase 0 to 1 in d0 is -1"),
        ("map:d0=-2/1/1/-2,d1=NaN/0/0/1", "from phase 0 to 0 in d1 is NaN"),
        ("map:d0=-1/1/1/-1,d1=0/0/0/0", "positive in some phase"),
        ("map:d0=-2/1/0/-3,d1=1/0/0/3", "ever go from phase 1 to 0"),
        ("map:d0=-1/0/1/-3,d1=1/0/0/2", "ever go from phase 0 to 1"),
        ("1,group-size=0", "group size is 0"),
        ("1,group-size=2.5", "group size is 2.5, but must be a whole number"),
        ("1,group-size=1e7", "past the limit"),
        ("1,group-size=geometric:mean=0.5", "mean group size is 0.5"),
        ("1,group-size=discrete:weights=0.5/0.5,values=1/1.5", "group size is 1.5"),
        ("1,group-size=lognormal:mean=2,scv=1", "geometric:mean=M"),
    ] {
        let message = text.parse::<Arrivals>().unwrap_err().to_string();
        assert!(message.contains(words), "{text}: {message}");
    }
    assert!(matches!(Arrivals::mmpp(&[1.0; 101], &[1.0; 101]), Err(Error::PastLimit { .. })));
}

#[test]
fn bursts_and_groups_are_never_solved_as_poisson() {
    for text in ["mmpp:rates=0/1,durations=9/9", "0.5,group-size=3"] {
        let bursty = pool(text, "erlang:mean=1,phases=2", 1).workload().clone();
        let plain = Workload::poisson(0.5, bursty.service().clone()).unwrap();
        let patient = |load: Workload| load.with_patience(Dist::exponential(5.0).unwrap());
        let mut changes: Vec<Box<dyn Fn(Workload) -> Workload>> =
            vec![Box::new(patient), Box::new(|load| load.with_waiting_room(4))];
        for discipline in Discipline::all() {
            changes.push(Box::new(move |load| load.with_discipline(discipline)));
        }
        for change in changes {
            let wait = |load: &Workload| Queue::new(change(load.clone()), 1)?.solve()?.mean_wait();
            match wait(&bursty) {
                Ok(longer) => assert!(longer > 1.1 * wait(&plain).unwrap(), "{text}"),
                Err(error) => assert!(matches!(error, Error::NoFormula { .. }), "{text}: {error}"),
            }
        }
    }
}

#[test]
fn paced_groups_never_wait_on_enough_servers() {
    // A job of 2.5 is still there when the next two groups of 4 come.
    let wait = |servers| {
        pool("renewal:det:mean=1,group-size=4", "det:mean=2.5", servers).solve()?.wait_probability()
    };
    assert_eq!(wait(12), Ok(0.0));
    assert_ne!(wait(11), Ok(0.0));
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn text_parses_back_exactly(
        numbers in prop::collection::vec(1e-3..1e3_f64, 8),
        kind in 0..4,
        group in 0..4,
    ) {
        let [a, b, c, d, e, f, g, h] = numbers[..] else { unreachable!() };
        let process = match kind {
            0 => Arrivals::poisson(a),
            1 => Arrivals::renewal(Dist::lognormal(a, b)?),
            2 => Arrivals::mmpp(&[a, b, c], &[d, e, f]),
            _ => Arrivals::markovian(&[[-a - b - c, a], [d, -d - e - f]], &[[b, c], [e, f]]),
        };
        let size = match group {
            0 => GroupSize::fixed(1),
            1 => GroupSize::fixed(g as u64 + 1),
            2 => GroupSize::geometric(1.0 + g),
            _ => GroupSize::discrete(&[a, g, h].map(|weight| weight / (a + g + h)), &[7, 1, 3]),
        };
        let arrivals = process?.with_group_size(size?)?;
        prop_assert_eq!(&parsed(&arrivals.to_string()), &arrivals);
        let scaled = arrivals.with_rate(h)?;
        assert_close(scaled.rate(), h, 1e-14);
        prop_assert_eq!(parsed(&scaled.to_string()), scaled);
    }
}
