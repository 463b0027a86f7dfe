//! Queues that share the cores of a host, a second at a time and with no time step.

use super::dataflow::Records;

/// A queue of weight 0 still takes the cores that no other can use.
pub(super) const LEAST_WEIGHT: f64 = 1e-9;

/// One application's records as they are served.
#[derive(Debug)]
pub(super) struct Queue<'a> {
    records: &'a Records,
    arrived: usize,
    /// The work left of the first record that has not departed, whether or not it has arrived.
    left: f64,
    latencies: Vec<f64>,
}

impl<'a> Queue<'a> {
    fn new(records: &'a Records) -> Self {
        let left = records.works.first().copied().unwrap_or(0.0);
        Self { records, arrived: 0, left, latencies: Vec::with_capacity(records.works.len()) }
    }

    pub(super) fn records(&self) -> &'a Records {
        self.records
    }

    /// The arrivals and departures so far.
    pub(super) fn counts(&self) -> (usize, usize) {
        (self.arrived, self.latencies.len())
    }

    pub(super) fn latencies(&self) -> &[f64] {
        &self.latencies
    }

    fn is_busy(&self) -> bool {
        self.latencies.len() < self.arrived
    }

    fn depart(&mut self, now: f64) {
        self.latencies.push(now - self.records.arrivals[self.latencies.len()]);
        self.left = self.records.works.get(self.latencies.len()).copied().unwrap_or(0.0);
    }

    fn run_capped(&mut self, mut now: f64, end: f64, cap: f64) {
        let coming = self.records.arrivals[self.arrived..].iter();
        self.arrived += coming.take_while(|&&time| time < end).count();
        while self.is_busy() {
            now = now.max(self.records.arrivals[self.latencies.len()]);
            let capacity = (end - now) * cap;
            if self.left >= capacity {
                self.left -= capacity;
                return;
            }
            now += self.left / cap;
            self.depart(now);
        }
    }
}

#[derive(Debug)]
pub(super) struct Platform<'a> {
    queues: Vec<Queue<'a>>,
    cores: f64,
    max_cap: f64,
}

/// A busy queue while the cores are shared.
struct Sharer {
    queue: usize,
    weight: f64,
    left: f64,
    speed: f64,
}

impl<'a> Platform<'a> {
    pub(super) fn new(applications: &'a [Records], cores: f64, max_cap: f64) -> Self {
        Self { queues: applications.iter().map(Queue::new).collect(), cores, max_cap }
    }

    pub(super) fn queues(&self) -> &[Queue<'a>] {
        &self.queues
    }

    pub(super) fn is_empty(&self) -> bool {
        !self.queues.iter().any(Queue::is_busy)
    }

    /// One second in which each queue runs at its cap.
    pub(super) fn run_capped(&mut self, start: f64, caps: &[f64]) {
        for (queue, &cap) in self.queues.iter_mut().zip(caps) {
            queue.run_capped(start, start + 1.0, cap);
        }
    }

    /// One second in which the busy queues share the cores by weight. `order` names the queue of
    /// each arrival in it.
    pub(super) fn run_shared(&mut self, start: f64, weights: &[f64], order: &[u32]) {
        let sharer = |queue: usize, left: f64| Sharer {
            queue,
            weight: weights[queue].max(LEAST_WEIGHT),
            left,
            speed: 0.0,
        };
        let busy = self.queues.iter().enumerate().filter(|(_, queue)| queue.is_busy());
        let mut sharers: Vec<Sharer> =
            busy.map(|(index, queue)| sharer(index, queue.left)).collect();
        // Heaviest first, the order in which they reach the largest cap.
        sharers.sort_by(|a, b| b.weight.total_cmp(&a.weight));
        self.set_speeds(&mut sharers);
        let mut now = start;
        for index in order.iter().map(|&index| index as usize) {
            let arrival = self.queues[index].records.arrivals[self.queues[index].arrived];
            self.serve(&mut sharers, now, arrival);
            now = arrival;
            if !self.queues[index].is_busy() {
                let joiner = sharer(index, self.queues[index].left);
                sharers
                    .insert(sharers.partition_point(|other| other.weight >= joiner.weight), joiner);
                self.set_speeds(&mut sharers);
            }
            self.queues[index].arrived += 1;
        }
        self.serve(&mut sharers, now, start + 1.0);
        sharers.iter().for_each(|sharer| self.queues[sharer.queue].left = sharer.left);
    }

    /// From `now` to `end`, with no arrival between. Each turn but the last is a departure.
    fn serve(&mut self, sharers: &mut Vec<Sharer>, mut now: f64, end: f64) {
        loop {
            let (mut step, mut first) = ((end - now).max(0.0), None);
            for (place, sharer) in sharers.iter().enumerate() {
                if sharer.left < step * sharer.speed {
                    (step, first) = ((sharer.left / sharer.speed).max(0.0), Some(place));
                }
            }
            sharers.iter_mut().for_each(|sharer| sharer.left -= step * sharer.speed);
            now += step;
            let Some(place) = first else { return };
            let queue = &mut self.queues[sharers[place].queue];
            queue.depart(now);
            if queue.is_busy() {
                sharers[place].left = queue.left;
            } else {
                sharers.remove(place);
                self.set_speeds(sharers);
            }
        }
    }

    fn set_speeds(&self, mut sharers: &mut [Sharer]) {
        let mut cores = self.cores;
        while !sharers.is_empty() {
            let per_weight = cores / sharers.iter().map(|sharer| sharer.weight).sum::<f64>();
            if sharers[0].weight * per_weight <= self.max_cap {
                sharers.iter_mut().for_each(|sharer| sharer.speed = sharer.weight * per_weight);
                return;
            }
            sharers[0].speed = self.max_cap;
            cores -= self.max_cap;
            sharers = &mut sharers[1..];
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::recursion::kleinrock_responses;

    fn records(jobs: &[(f64, f64)]) -> Records {
        let mut records = Records::default();
        (records.arrivals, records.works) = jobs.iter().copied().unzip();
        records
    }

    fn assert_latencies(queue: &Queue<'_>, wanted: &[f64]) {
        assert_eq!(queue.latencies().len(), wanted.len());
        for (got, wanted) in queue.latencies().iter().zip(wanted) {
            assert!((got - wanted).abs() < 1e-8, "{got} against {wanted}");
        }
    }

    #[test]
    fn a_steady_cap_gives_kleinrocks_recursion() {
        let jobs: Vec<_> =
            (1..200).map(|k| (0.3 * f64::from(k), f64::from(k * k % 7) / 14.0)).collect();
        let applications = [records(&jobs)];
        let mut platform = Platform::new(&applications, 12.0, 4.0);
        (0..70).for_each(|second| platform.run_capped(f64::from(second), &[0.5]));
        let wanted = kleinrock_responses(jobs.iter().map(|job| (0.3, job.1 / 0.5)));
        assert_latencies(&platform.queues()[0], &wanted.map(Result::unwrap).collect::<Vec<_>>());
    }

    #[test]
    fn a_record_waits_out_a_cap_of_zero_and_keeps_its_progress() {
        let applications = [records(&[(0.5, 2.0)])];
        let mut platform = Platform::new(&applications, 12.0, 4.0);
        for (second, cap) in [(0.0, 1.0), (1.0, 0.0), (2.0, 3.0)] {
            platform.run_capped(second, &[cap]);
        }
        assert_latencies(&platform.queues()[0], &[2.0]);
    }

    #[test]
    fn sharing_follows_the_weights_up_to_the_largest_cap() {
        // Speeds of (2, 0, 0) until 0.5, (2, 0.75, 0.25) until 1.5, then (0, 2, 1) until 2.
        let applications =
            [records(&[(0.0, 3.0)]), records(&[(0.5, 1.75)]), records(&[(0.5, 1.75)])];
        let mut platform = Platform::new(&applications, 3.0, 2.0);
        for (second, order) in [(0.0, &[0, 1, 2][..]), (1.0, &[]), (2.0, &[])] {
            platform.run_shared(second, &[100.0, 3.0, 1.0], order);
        }
        for (queue, wanted) in platform.queues().iter().zip([1.5, 1.5, 2.0]) {
            assert_latencies(queue, &[wanted]);
        }
    }
}
