//! Every combination of features is answered, or is unstable.

use lindley::evaluate::{Part, System};
use lindley::network::{Network, Station};
use lindley::priority::{Preemption, PriorityQueue, PriorityWorkload};
use lindley::queue::{Routing, SharedQueue, SharedWorkload};
use lindley::simulate::Options;
use lindley::varying::{Forecast, Roster, Schedule, Stage};
use lindley::{
    Arrivals, Dist, Error, Evaluation, Figure, Question, Queue, Result, Target, Workload, evaluate,
};
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

const LAWS: [&str; 7] = [
    "det:mean=1",
    "erlang:mean=1,phases=3",
    "hyperexp:mean=1,scv=5",
    "lognormal:mean=1,scv=2",
    "uniform:min=0,max=2",
    "pareto:mean=1,shape=2.5",
    "discrete:weights=0.9/0.1,values=0.5/5.5",
];
const DISCIPLINES: [&str; 8] =
    ["lcfs", "random", "sjf", "srpt", "ps", "las", "short-first", "long-first"];

/// One combination: each feature takes the next digit of its number, and draws its values.
struct Draw {
    digits: u32,
    rng: TestRng,
}

impl Draw {
    fn each(combinations: u32) -> impl Iterator<Item = Self> {
        (0..combinations).map(|digits| {
            let seed: Vec<u8> = digits.to_le_bytes().into_iter().cycle().take(32).collect();
            Self { digits, rng: TestRng::from_seed(RngAlgorithm::ChaCha, &seed) }
        })
    }

    fn kind(&mut self, kinds: u32) -> u32 {
        let kind = self.digits % kinds;
        self.digits /= kinds;
        kind
    }

    fn has(&mut self) -> bool {
        self.kind(2) == 1
    }

    fn between(&mut self, low: f64, high: f64) -> f64 {
        low + (high - low) * f64::from(self.rng.next_u32()) / f64::from(u32::MAX)
    }

    fn count(&mut self, low: u64, high: u64) -> u64 {
        low + self.rng.next_u64() % (high - low + 1)
    }

    fn pick<'a>(&mut self, texts: &[&'a str]) -> &'a str {
        texts[self.count(0, texts.len() as u64 - 1) as usize]
    }

    fn law(&mut self, mean: f64) -> Dist {
        self.pick(&LAWS).parse::<Dist>().unwrap().scaled(mean).unwrap()
    }

    fn service(&mut self) -> Dist {
        if self.has() { self.law(1.0) } else { Dist::exponential(1.0).unwrap() }
    }

    fn patience(&mut self) -> Option<Dist> {
        let mean = self.between(0.5, 3.0);
        self.has().then(|| {
            if self.count(0, 1) == 0 { self.law(mean) } else { Dist::exponential(mean).unwrap() }
        })
    }

    /// Adds any of a room, patience, balking and a discipline. The flag says whether the queue can grow without end.
    fn rules(&mut self, mut load: Workload) -> Result<(Workload, bool)> {
        let (has_room, patience, balks) = (self.has(), self.patience(), self.has());
        let is_endless = !has_room && patience.is_none() && !balks;
        if has_room {
            load = load.with_waiting_room(self.count(0, 12));
        }
        if balks {
            load = load.with_balking(&[1.0, 0.7, 0.3])?;
        }
        if self.has() {
            load = load.with_discipline(self.pick(&DISCIPLINES).parse()?);
        }
        Ok((patience.into_iter().fold(load, Workload::with_patience), is_endless))
    }

    /// A load for each server: one in eight is an overload.
    fn load(&mut self) -> f64 {
        if self.count(0, 7) == 0 { self.between(1.01, 1.3) } else { self.between(0.3, 0.85) }
    }
}

fn question() -> Question {
    Question::new(Options::seeded(1).with_jobs(20_000).unwrap()).without_headroom()
}

#[track_caller]
fn assert_answered(
    system: &(impl System + std::fmt::Debug),
    figures: &[Figure],
    is_unstable: bool,
) {
    match evaluate(system, &question().with_figures(figures).unwrap()) {
        Err(Error::Unstable { .. } | Error::UnstableStations { .. }) if is_unstable => {}
        Ok(answer) if !is_unstable => assert_whole(&answer, figures, system),
        other => panic!("{system:?}: {other:?}"),
    }
}

#[track_caller]
fn assert_whole(answer: &Evaluation, figures: &[Figure], system: &impl std::fmt::Debug) {
    use lindley::WarningKind::{LeftOut, NoFormula};
    let is_absent = answer.warnings().iter().any(|it| matches!(it.kind(), LeftOut | NoFormula));
    let has = |figure: &Figure| answer.iter().any(|(key, _)| key.measure() == (*figure).into());
    assert!(!is_absent && figures.iter().all(has), "{system:?}: {:?}", answer.warnings());
    for (key, reading) in answer.iter() {
        assert!(
            reading.value() >= 0.0 && reading.method().tolerance() >= 0.0,
            "{system:?}: {key} is {reading:?}"
        );
    }
}

const ASKED: [Figure; 4] = [
    Figure::MeanWait,
    Figure::ServiceLevel(0.2),
    Figure::WaitQuantile(0.9),
    Figure::ResponseQuantile(0.9),
];

fn pool(draw: &mut Draw) -> Result<(Queue, bool)> {
    let (servers, each, service) = (draw.count(1, 8), draw.load(), draw.service());
    let rate = each * servers as f64;
    let arrivals = match draw.kind(7) {
        0 => None,
        kind => {
            let single = match kind % 3 {
                0 => Arrivals::poisson(1.0)?,
                1 => Arrivals::renewal(draw.law(1.0))?,
                _ => "mmpp:rates=1/4,durations=6/2".parse()?,
            };
            let size = if kind > 3 { draw.pick(&["3", "geometric:mean=2"]) } else { "1" };
            Some(single.with_group_size(size.parse()?)?.with_rate(rate)?)
        }
    };
    let is_open = arrivals.is_some();
    let load = match arrivals {
        Some(arrivals) => Workload::new(arrivals, service)?,
        None => Workload::finite_source(4 * servers, 3.0 / each, service)?,
    };
    let (load, is_endless) = draw.rules(load)?;
    // Speeds that fall evenly, and add up to the number of servers.
    let speeds: Vec<f64> =
        (0..servers).map(|at| 2.0 * (servers - at) as f64 / (servers + 1) as f64).collect();
    let queue = if draw.has() {
        Queue::unequal_servers(load, &speeds)?
    } else {
        Queue::new(load, servers)?
    };
    Ok((queue, is_open && is_endless && each > 1.0))
}

#[test]
fn pools() {
    for mut draw in Draw::each(2 * 7 * 16 * 2) {
        let (queue, is_unstable) = pool(&mut draw).unwrap();
        assert_answered(&queue, &ASKED, is_unstable);
    }
}

#[test]
fn pools_are_sized() {
    let targets = [Target::service_level(0.7, 0.5).unwrap()];
    let question =
        Question::new(Options::seeded(1).with_job_budget(400_000).unwrap()).without_headroom();
    // Five is prime to every base, so this still meets each pair of features.
    for mut draw in Draw::each(2 * 7 * 16).step_by(5) {
        let load = pool(&mut draw).unwrap().0.workload().clone();
        let (_, answer) = load
            .size_servers(&targets, &question)
            .unwrap_or_else(|error| panic!("{load:?}: {error}"));
        assert_whole(&answer, &[Figure::MeanWait], &load);
        assert!(answer.get(Figure::ServiceLevel(0.5)).unwrap().value() > 0.68, "{load:?}");
    }
}

#[test]
fn priority_classes() {
    for mut draw in Draw::each(64) {
        let (servers, each) = (draw.count(1, 8), draw.load());
        let (top, mean) = (draw.service(), if draw.has() { 3.0 } else { 1.0 });
        let half = 0.5 * each * servers as f64;
        let classes = [(half, top), (half / mean, draw.service().scaled(mean).unwrap())];
        let load = PriorityWorkload::new(
            &classes,
            if draw.has() { Preemption::Resume } else { Preemption::Never },
        )
        .unwrap();
        let load = if draw.has() { load.with_waiting_room(draw.count(0, 12)) } else { load };
        let load = draw.patience().into_iter().fold(load, PriorityWorkload::with_patience);
        // The top class is stable, so an overload is a warning.
        let pool = PriorityQueue::new(load, servers).unwrap();
        let answer = evaluate(&pool, &question().with_figures(&ASKED).unwrap())
            .unwrap_or_else(|error| panic!("{pool:?}: {error}"));
        assert_whole(&answer, &ASKED, &pool);
        assert!(answer.iter().any(|(key, _)| key.part() == Part::Class(1)));
    }
}

#[test]
fn shared_servers() {
    for mut draw in Draw::each(24) {
        let (servers, each) = (draw.count(1, 6), draw.load());
        let (slowdowns, speed) = if draw.has() { ([1.0, 1.2, 1.5], 2.0) } else { ([1.0; 3], 3.0) };
        let load =
            SharedWorkload::new(each * speed * servers as f64, draw.service(), &slowdowns).unwrap();
        let load = load.with_routing(
            [Routing::LeastLoaded, Routing::Balanced, Routing::Random][draw.kind(3) as usize],
        );
        let patience = draw.patience();
        let is_unstable = each > 1.0 && patience.is_none();
        let load = patience.into_iter().fold(load, SharedWorkload::with_patience);
        assert_answered(&SharedQueue::new(load, servers).unwrap(), &ASKED, is_unstable);
    }
}

#[test]
fn networks() {
    for mut draw in Draw::each(32) {
        let each = draw.load();
        let first =
            Station::new("first", draw.service(), 2).unwrap().with_route("second", 1.0).unwrap();
        let first = if draw.has() { first.with_processor_sharing() } else { first };
        let loops = draw.has();
        let second = Station::new("second", draw.law(0.4), 1).unwrap();
        let second = if loops { second.with_route("first", 0.5).unwrap() } else { second };
        let (rate, kind) = (each * if loops { 1.0 } else { 2.0 }, draw.kind(4));
        let network = match kind {
            0 => Network::open(&[first.with_arrival_rate(rate).unwrap(), second]),
            1 => Network::open(&[first.with_interarrival(draw.law(1.0 / rate)).unwrap(), second]),
            _ => Network::closed(draw.count(1, 12), f64::from(kind - 2), &[first, second]),
        };
        assert_answered(&network.unwrap(), &ASKED, kind < 2 && each > 1.0);
    }
}

#[test]
fn schedules_and_rosters() {
    for mut draw in Draw::each(16) {
        let last =
            Stage::new(1.0, 10.0).unwrap().with_servers(if draw.has() { 5 } else { 2 }).unwrap();
        let stages = [Stage::new(4.0 * draw.load(), 10.0).unwrap(), last];
        let burst = Schedule::new(&stages, draw.service(), 3)
            .unwrap()
            .with_backlog(if draw.has() { 7 } else { 0 })
            .unwrap();
        assert_answered(
            &draw.patience().into_iter().fold(burst, Schedule::with_patience),
            &ASKED[..3],
            false,
        );
    }
    for mut draw in Draw::each(64) {
        let load = Workload::poisson(0.0, draw.service()).unwrap();
        let day =
            Forecast::from_counts(draw.rules(load).unwrap().0, 10.0, &[20.0, 45.0, 10.0]).unwrap();
        let day = day.with_error(if draw.has() { 0.1 } else { 0.0 }).unwrap();
        assert_answered(&Roster::new(day, &[3, 5, 2]).unwrap(), &ASKED[..2], false);
    }
}
