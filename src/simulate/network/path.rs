//! One path of a network, from event to event.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use rand::RngExt;

use crate::error::Result;
use crate::network::{Inflow, Itinerary, Network};
use crate::queue::Figure;
use crate::require;
use crate::simulate::driver::Paths;
use crate::simulate::sampler::{Choice, Sampler, Stream, exponential};
use crate::simulate::tally::{Outcome, SampledJob, Tally};

/// Past this the network is as good as unstable, and memory would run out.
const MOST_JOBS_HELD: u64 = 1_000_000;

/// What all paths share.
pub(super) struct Setting<'a> {
    network: &'a Network,
    classes: Vec<Ways>,
    sources: Vec<Source>,
}

/// One class's laws, ready to draw from.
struct Ways {
    service: Vec<Sampler>,
    /// With routes: the choice at each station, whose last outcome is to leave.
    onward: Vec<Choice>,
}

struct Source {
    /// `None` where jobs follow their visit counts.
    station: Option<usize>,
    gaps: Sampler,
    /// The factor on a gap that gives the network's present rate.
    stretch: f64,
}

impl<'a> Setting<'a> {
    pub(super) fn new(network: &'a Network) -> Self {
        let ways = |chain: &crate::network::Chain| Ways {
            service: chain.service.iter().map(Sampler::new).collect(),
            onward: match &chain.itinerary {
                Itinerary::Visits => Vec::new(),
                Itinerary::Routes(routing) => (routing.onward.iter().zip(&routing.exit))
                    .map(|(routes, &exit)| {
                        Choice::new(routes.iter().map(|route| route.1).chain([exit]))
                    })
                    .collect(),
            },
        };
        let source = |station: Option<usize>, rate: f64| match &network.stations()
            [station.unwrap_or(0)]
        .arrivals
        {
            Some(Inflow::Renewal(gap)) => {
                Source { station, gaps: Sampler::new(gap), stretch: 1.0 / (rate * gap.mean()) }
            }
            _ => Source { station, gaps: Sampler::Exponential { mean: 1.0 }, stretch: 1.0 / rate },
        };
        let sources = match (network.arrival_rate(), &network.chains[0].itinerary) {
            (None, _) => Vec::new(),
            (Some(rate), Itinerary::Visits) => vec![source(None, rate)],
            (Some(rate), Itinerary::Routes(routing)) => (routing.entry.iter().enumerate())
                .filter(|door| *door.1 > 0.0)
                .map(|(at, share)| source(Some(at), rate * share))
                .collect(),
        };
        Self { network, classes: network.chains.iter().map(ways).collect(), sources }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Event {
    /// By its job. Of events at one time, those that free a server come first.
    Finish(u32),
    /// By its station, under processor sharing; stale unless the station's turn is still this.
    Share(u16, u32),
    Arrive(u32),
    /// By its job, whose user has done thinking.
    Wake(u32),
}

/// Earliest first. Times are not negative, so they have the order of their bits.
type Agenda<T> = BinaryHeap<Reverse<(u64, T)>>;

#[derive(Clone, Copy, Default)]
struct Job {
    class: usize,
    station: usize,
    /// With visit counts, the visits still to make to this station.
    repeats: u32,
    /// The time of arrival here or, under processor sharing, the station's lag then.
    since: f64,
    wait: f64,
    service: f64,
    total_wait: f64,
    total_service: f64,
}

pub(super) struct Stop {
    pub(super) tally: Tally,
    present: u64,
    changed: f64,
    waiting: VecDeque<u32>,
    /// Under processor sharing: the jobs by the time at which they would be done were there no
    /// further lag, and the time by which sharing has held each job back.
    sharing: Agenda<u32>,
    lag: f64,
    turn: u32,
}

pub(super) struct Path<'a> {
    setting: &'a Setting<'a>,
    stream: Stream,
    now: f64,
    /// The time up to which the tallies have been credited.
    counted: f64,
    agenda: Agenda<Event>,
    jobs: Vec<Job>,
    unused: Vec<u32>,
    /// Jobs at the stations, and jobs done since the clock was last set back.
    present: u64,
    done_since_rewind: usize,
    pub(super) whole: Tally,
    pub(super) classes: Vec<Tally>,
    pub(super) stations: Vec<Stop>,
}

impl<'a> Path<'a> {
    /// Gathers `whole` figures end to end, and `local` ones at each station.
    pub(super) fn new(
        setting: &'a Setting<'a>,
        stream: Stream,
        whole: &[Figure],
        local: &[Figure],
    ) -> Self {
        let network = setting.network;
        let size = network.stations().len();
        let tally = |class: usize| {
            Tally::new(whole, (0..size).map(|at| network.chains[class].demand(at)).sum())
        };
        let stop = |at: usize| Stop {
            tally: Tally::new(local, network.chains[0].service[at].mean()),
            present: 0,
            changed: 0.0,
            waiting: VecDeque::new(),
            sharing: Agenda::new(),
            lag: 0.0,
            turn: 0,
        };
        let mut path = Self {
            setting,
            stream,
            now: 0.0,
            counted: 0.0,
            agenda: Agenda::new(),
            jobs: Vec::new(),
            unused: Vec::new(),
            present: 0,
            done_since_rewind: 0,
            whole: tally(0),
            classes: (0..network.classes().len())
                .filter(|_| network.classes().len() > 1)
                .map(tally)
                .collect(),
            stations: (0..size).map(stop).collect(),
        };
        (0..setting.sources.len()).for_each(|source| path.await_arrival(source));
        for (class, users) in network.classes().iter().enumerate() {
            for _ in 0..users.population() {
                path.jobs.push(Job { class, ..Job::default() });
                path.think(path.jobs.len() as u32 - 1);
            }
        }
        path
    }

    fn schedule(&mut self, delay: f64, event: Event) {
        self.agenda.push(Reverse(((self.now + delay).to_bits(), event)));
    }

    fn await_arrival(&mut self, index: usize) {
        let source = &self.setting.sources[index];
        let gap = source.stretch * source.gaps.sample(&mut self.stream);
        self.schedule(gap, Event::Arrive(index as u32));
    }

    fn think(&mut self, id: u32) {
        let mean = self.setting.network.classes()[self.jobs[id as usize].class].mean_think_time();
        let time = mean * exponential(&mut self.stream);
        self.schedule(time, Event::Wake(id));
    }

    /// Handles the next event, and returns whether a job was done.
    fn step(&mut self) -> Result<bool> {
        let Some(Reverse((time, event))) = self.agenda.pop() else { return Ok(true) };
        self.now = f64::from_bits(time);
        let (id, next) = match event {
            Event::Share(at, turn) if self.stations[at as usize].turn != turn => return Ok(false),
            Event::Share(at, _) => {
                let id = self.finish_shared(at as usize);
                (id, self.after_visit(id))
            }
            Event::Finish(id) => {
                self.finish(id);
                (id, self.after_visit(id))
            }
            Event::Arrive(source) => {
                require::limit(
                    "the number of jobs in a simulated network",
                    self.present,
                    MOST_JOBS_HELD,
                )?;
                self.rewind_if_idle();
                self.await_arrival(source as usize);
                let id = self.unused.pop().unwrap_or_else(|| {
                    self.jobs.push(Job::default());
                    self.jobs.len() as u32 - 1
                });
                (id, self.begin(id, self.setting.sources[source as usize].station))
            }
            Event::Wake(id) => {
                self.rewind_if_idle();
                let is_routed =
                    !self.setting.classes[self.jobs[id as usize].class].onward.is_empty();
                (id, self.begin(id, is_routed.then_some(0)))
            }
        };
        match next {
            Some(station) => self.enter(id, station),
            None => self.leave(id),
        }
        Ok(next.is_none())
    }

    /// Starts a job, at `door` or else by its visit counts, and returns its first station.
    fn begin(&mut self, id: u32, door: Option<usize>) -> Option<usize> {
        let job = &mut self.jobs[id as usize];
        *job = Job { class: job.class, ..Job::default() };
        self.present += 1;
        door.or_else(|| self.next_by_visits(id, 0))
    }

    fn next_by_visits(&mut self, id: u32, start: usize) -> Option<usize> {
        let job = &mut self.jobs[id as usize];
        let counts = self.setting.network.chains[job.class].visits.iter().enumerate().skip(start);
        counts.into_iter().find_map(|(at, &mean)| {
            let whole = mean as u32;
            let part = mean - f64::from(whole);
            let visits = whole + u32::from(part > 0.0 && self.stream.random::<f64>() < part);
            job.repeats = visits.checked_sub(1)?;
            Some(at)
        })
    }

    /// Counts the visit that has ended, and returns the job's next station.
    fn after_visit(&mut self, id: u32) -> Option<usize> {
        let job = &mut self.jobs[id as usize];
        let at = job.station;
        self.stations[at].tally.record(&served(job.wait, job.service));
        job.total_wait += job.wait;
        job.total_service += job.service;
        match &self.setting.network.chains[job.class].itinerary {
            Itinerary::Routes(routing) => {
                let choice = self.setting.classes[job.class].onward[at].draw(&mut self.stream);
                routing.onward[at].get(choice).map(|route| route.0)
            }
            Itinerary::Visits if job.repeats > 0 => {
                job.repeats -= 1;
                Some(at)
            }
            Itinerary::Visits => self.next_by_visits(id, at + 1),
        }
    }

    fn leave(&mut self, id: u32) {
        let job = &self.jobs[id as usize];
        let passage = served(job.total_wait, job.total_service);
        self.whole.record(&passage);
        if let Some(class) = self.classes.get_mut(job.class) {
            class.record(&passage);
        }
        self.present -= 1;
        self.done_since_rewind += 1;
        if self.setting.sources.is_empty() { self.think(id) } else { self.unused.push(id) }
    }

    fn enter(&mut self, id: u32, at: usize) {
        self.catch_up(at);
        let (station, stop) = (&self.setting.network.stations()[at], &mut self.stations[at]);
        let job = &mut self.jobs[id as usize];
        let service = self.setting.classes[job.class].service[at].sample(&mut self.stream);
        *job = Job { station: at, since: self.now, wait: 0.0, service, ..*job };
        stop.present += 1;
        if station.is_shared && station.servers().is_some() {
            job.since = stop.lag;
            stop.sharing.push(Reverse((((self.now - stop.lag).max(0.0) + service).to_bits(), id)));
            self.plan_sharing(at);
        } else if station.servers().is_some_and(|servers| stop.present > servers) {
            stop.waiting.push_back(id);
        } else {
            self.schedule(service, Event::Finish(id));
        }
    }

    fn finish(&mut self, id: u32) {
        let at = self.jobs[id as usize].station;
        self.catch_up(at);
        self.stations[at].present -= 1;
        if let Some(next) = self.stations[at].waiting.pop_front() {
            let job = &mut self.jobs[next as usize];
            job.wait = self.now - job.since;
            let service = job.service;
            self.schedule(service, Event::Finish(next));
        }
    }

    fn finish_shared(&mut self, at: usize) -> u32 {
        self.catch_up(at);
        let stop = &mut self.stations[at];
        let id = stop.sharing.pop().map_or(0, |first| first.0.1);
        let job = &mut self.jobs[id as usize];
        job.wait = stop.lag - job.since;
        stop.present -= 1;
        if stop.present == 0 {
            stop.lag = 0.0;
        }
        self.plan_sharing(at);
        id
    }

    /// The share of a server that each job present has.
    fn speed(&self, at: usize) -> f64 {
        (self.setting.network.stations()[at].server_count() / self.stations[at].present as f64)
            .min(1.0)
    }

    fn plan_sharing(&mut self, at: usize) {
        let speed = self.speed(at);
        let stop = &mut self.stations[at];
        stop.turn = stop.turn.wrapping_add(1);
        if let Some(&Reverse((due, _))) = stop.sharing.peek() {
            let left = (f64::from_bits(due) - (self.now - stop.lag)).max(0.0);
            let event = Event::Share(at as u16, stop.turn);
            self.schedule(left / speed, event);
        }
    }

    /// Credits a station with the time since its number of jobs last changed.
    fn catch_up(&mut self, at: usize) {
        let time = self.now - std::mem::replace(&mut self.stations[at].changed, self.now);
        if !self.stations[at].sharing.is_empty() {
            self.stations[at].lag += time * (1.0 - self.speed(at));
        }
        let stop = &mut self.stations[at];
        stop.tally.dwell(stop.present, time);
    }

    fn count_time(&mut self) {
        let time = self.now - std::mem::replace(&mut self.counted, self.now);
        (0..self.stations.len()).for_each(|at| self.catch_up(at));
        self.tallies().for_each(|tally| tally.totals.elapsed += time);
    }

    /// Sets the clock back to 0, so that short times are not lost in the rounding of a late one.
    fn rewind_if_idle(&mut self) {
        if self.present == 0
            && self.done_since_rewind > 8 * (self.agenda.len() + self.stations.len())
        {
            self.count_time();
            let origin = std::mem::take(&mut self.now);
            let earlier = |Reverse((time, event))| {
                Reverse(((f64::from_bits(time) - origin).to_bits(), event))
            };
            self.agenda = self.agenda.drain().map(earlier).collect();
            self.stations.iter_mut().for_each(|stop| stop.changed = 0.0);
            (self.counted, self.done_since_rewind) = (0.0, 0);
        }
    }

    fn tallies(&mut self) -> impl Iterator<Item = &mut Tally> {
        let at_stations = self.stations.iter_mut().map(|stop| &mut stop.tally);
        at_stations.chain(&mut self.classes).chain([&mut self.whole])
    }
}

impl Paths for Path<'_> {
    fn advance(&mut self, jobs: u64) -> Result<()> {
        let mut done = 0;
        while done < jobs {
            done += u64::from(self.step()?);
        }
        self.count_time();
        Ok(())
    }

    fn forget(&mut self) {
        self.tallies().for_each(Tally::clear);
    }

    fn signal(&self) -> Vec<f64> {
        let laws = &self.setting.network.chains[0].service;
        vec![self.stations.iter().zip(laws).map(|(stop, law)| stop.tally.signal(law.mean())).sum()]
    }
}

fn served(wait: f64, service: f64) -> SampledJob {
    SampledJob { gap: 0.0, service, wait, outcome: Outcome::Served }
}
