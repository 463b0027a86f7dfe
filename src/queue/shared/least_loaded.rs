//! Jobs that stay on the server that held fewest: the mean speed of the pool at each number of jobs.
//!
//! A state says how many servers hold each number of jobs. Given the mean speeds, the total is a
//! birth-death chain; so the iteration keeps only the law within each total, which settles fast
//! at any load and cannot underflow (iterative aggregation, with Gauss-Seidel sweeps).

use std::collections::{BTreeMap, HashMap};

use super::SharedWorkload;

const MOST_STATES: f64 = 25_000.0;
const MOST_UPDATES: usize = 300_000_000;
const SETTLED: f64 = 1e-12;

/// The servers that hold each number of jobs, where there are any.
type Loads = BTreeMap<u64, u64>;

/// The states with one total, and the ways into each: the index of the source, and for a
/// completion its rate.
#[derive(Debug, Default)]
struct Level {
    speeds: Vec<f64>,
    from_below: Vec<(usize, usize)>,
    from_above: Vec<(usize, usize, f64)>,
    law: Vec<f64>,
}

/// The mean speed with 0, 1, … jobs in service, for `arrivals` in a mean service time. `None` if
/// there are too many states.
pub(super) fn mean_speeds(load: &SharedWorkload, servers: u64, arrivals: f64) -> Option<Vec<f64>> {
    let (few, many) = (servers.min(load.limit()), servers.max(load.limit()));
    let states: f64 = (1..=few).map(|i| (many + i) as f64 / i as f64).product();
    if states > MOST_STATES {
        return None;
    }
    let mut levels = levels(load, servers);
    let mean =
        |level: &Level| level.law.iter().zip(&level.speeds).map(|(p, speed)| p * speed).sum();
    let mut speeds: Vec<f64> = levels.iter().map(mean).collect();
    let (full, mut law) = (levels.len() - 1, Vec::new());
    for _ in 0..MOST_UPDATES / (2 * states as usize) {
        let mut change = 0.0_f64;
        for jobs in (1..full).chain((1..full).rev()) {
            let (below, level, above) = (&levels[jobs - 1], &levels[jobs], &levels[jobs + 1]);
            law.clear();
            law.resize(level.law.len(), 0.0);
            // As much flows up across a cut as down, which gives the weights of the neighbours.
            let (rising, falling) = (speeds[jobs], arrivals / speeds[jobs + 1]);
            for &(to, from) in &level.from_below {
                law[to] += rising * below.law[from];
            }
            for &(to, from, rate) in &level.from_above {
                law[to] += falling * rate * above.law[from];
            }
            law.iter_mut().zip(&level.speeds).for_each(|(p, speed)| *p /= arrivals + speed);
            let scale = 1.0 / law.iter().sum::<f64>();
            // Numbers near underflow are slow to work with, and play no part.
            law.iter_mut().for_each(|p| *p = (*p * scale).max(1e-150));
            std::mem::swap(&mut levels[jobs].law, &mut law);
            let speed: f64 = mean(&levels[jobs]);
            change = change.max((speed / speeds[jobs] - 1.0).abs());
            speeds[jobs] = speed;
        }
        if change < SETTLED {
            return Some(speeds);
        }
    }
    None
}

/// Every state, found by completions from the full pool downward.
fn levels(load: &SharedWorkload, servers: u64) -> Vec<Level> {
    let moved = |loads: &Loads, from: u64, to: u64| {
        let mut next = loads.clone();
        next.entry(from).and_modify(|count| *count -= 1);
        next.retain(|_, count| *count > 0);
        *next.entry(to).or_default() += 1;
        next
    };
    let speed =
        |loads: &Loads| loads.iter().map(|(&jobs, &count)| count as f64 * load.speed(jobs)).sum();
    let mut states = vec![Loads::from([(load.limit(), servers)])];
    let mut levels =
        vec![Level { speeds: vec![speed(&states[0])], law: vec![1.0], ..Level::default() }];
    for above in 0..(servers * load.limit()) as usize {
        let (mut level, mut found, mut lower) = (Level::default(), HashMap::new(), Vec::new());
        for (from, loads) in states.iter().enumerate() {
            for (&jobs, &count) in loads.range(1..) {
                let to = *found.entry(moved(loads, jobs, jobs - 1)).or_insert_with_key(|loads| {
                    lower.push(loads.clone());
                    lower.len() - 1
                });
                level.from_above.push((to, from, count as f64 * load.speed(jobs)));
            }
        }
        let index: HashMap<&Loads, usize> = states.iter().zip(0..).collect();
        let joined = |(from, loads): (usize, &Loads)| {
            let least = *loads.keys().next()?;
            Some((*index.get(&moved(loads, least, least + 1))?, from))
        };
        levels[above].from_below = lower.iter().enumerate().filter_map(joined).collect();
        level.speeds = lower.iter().map(speed).collect();
        level.law = vec![1.0 / lower.len() as f64; lower.len()];
        levels.push(level);
        states = lower;
    }
    levels.reverse();
    levels
}
