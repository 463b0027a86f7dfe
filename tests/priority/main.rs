//! Priority classes, disciplines, the dispatcher and the batch. `reference.py` prints the
//! expected values that no closed form gives.

#[path = "../common/mod.rs"]
mod common;

mod approximations;
mod classes;
#[cfg(feature = "cli")]
mod command;
mod disciplines;
mod dispatcher;
mod simulation;
mod sizing;

use lindley::Dist;
use lindley::priority::{Preemption, PriorityQueue, PriorityWorkload};

const BOTH: [Preemption; 2] = [Preemption::Never, Preemption::Resume];

/// Classes as the command writes them, between spaces.
fn workload(classes: &str, preemption: Preemption) -> PriorityWorkload {
    let parts = classes.split(' ').map(|class| class.split_once('@').unwrap());
    let classes: Vec<(f64, Dist)> =
        parts.map(|(rate, law)| (rate.parse().unwrap(), law.parse().unwrap())).collect();
    PriorityWorkload::new(&classes, preemption).unwrap()
}

fn pool(
    classes: &str,
    preemption: Preemption,
    servers: u64,
    capacity: Option<u64>,
) -> PriorityQueue {
    let load = capacity
        .into_iter()
        .try_fold(workload(classes, preemption), PriorityWorkload::with_capacity);
    PriorityQueue::new(load.unwrap(), servers).unwrap()
}

/// A law of each of several shapes, with this mean.
fn law(shape: usize, mean: f64) -> Dist {
    let shapes = [
        "1",
        "det:mean=1",
        "erlang:mean=1,phases=3",
        "hyperexp:mean=1,scv=4",
        "lognormal:mean=1,scv=2",
        "uniform:min=0,max=2",
        "discrete:weights=0.8/0.2,values=0.5/3",
    ];
    shapes[shape % shapes.len()].parse::<Dist>().unwrap().scaled(mean).unwrap()
}
