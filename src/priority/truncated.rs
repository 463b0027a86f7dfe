//! General laws in a finite room, or a chain too large to solve.
//!
//! A first estimate takes each class's wait in an unlimited room at the rates that are admitted,
//! and cuts it as the room cuts the wait in order of arrival. That estimate's error on
//! exponential classes, which the chain gives exactly, then corrects it.

use super::bounded::{Outcome, by_chain};
use super::{Class, Preemption, PriorityQueue, PriorityWorkload, mixture, total_load, total_rate};
use crate::dist::Dist;
use crate::error::{Error, Result};
use crate::method::Method;
use crate::numeric::{Split, roots};
use crate::queue::{Methods, Room};

const CORRECTED: Method = Method::approximate("truncated waits, corrected by a Markov chain", 1.2);
const UNCORRECTED: Method = Method::approximate("truncated waits", 1.2);

pub(super) fn solve(queue: &PriorityQueue, capacity: u64) -> Result<(Outcome, Methods)> {
    let classes = &queue.workload.classes;
    let (count, mut outcome) = (classes.len(), estimate(queue, capacity)?);
    let mut method = CORRECTED;
    // The groups of classes that have been tried, by where each ends, with what came of them.
    let mut tried: Vec<(Vec<usize>, Option<[Outcome; 2]>)> = Vec::new();
    for index in 0..count {
        let groupings = [
            (1..=count).collect(),
            vec![index, index + 1, count],
            vec![(index + 1).min(count - 1), count],
        ];
        let mut is_corrected = false;
        for mut ends in groupings {
            ends.retain(|&end| end > 0);
            ends.dedup();
            let place = tried.iter().position(|other| other.0 == ends).unwrap_or(tried.len());
            if place == tried.len() {
                tried.push((ends.clone(), on_exponential_groups(queue, capacity, &ends)?));
            }
            if let Some([exact, rough]) = &tried[place].1 {
                let group = ends.partition_point(|&end| end <= index);
                outcome.waits[index] *= ratio(exact.waits[group], rough.waits[group]);
                if index + 1 == count {
                    correct_shares(&mut outcome, exact, rough, queue);
                }
                is_corrected = true;
                break;
            }
        }
        method = if is_corrected { method } else { UNCORRECTED };
    }
    if method == UNCORRECTED && !needs_no_correction(queue, capacity, &outcome) {
        return Err(Error::no_formula("the steady state", queue));
    }
    let shares = Method::approximate(method.name(), 0.5);
    Ok((outcome, Methods { flow: shares, probability: shares, ..Methods::all(method) }))
}

/// An order that favours large or small jobs changes how many are present, which the estimate
/// alone misses by up to 90%. That cannot matter with one law, or in a room far from full.
fn needs_no_correction(queue: &PriorityQueue, capacity: u64, outcome: &Outcome) -> bool {
    let classes = &queue.workload.classes;
    let waiting: f64 =
        classes.iter().zip(&outcome.waits).map(|(class, wait)| class.rate * wait).sum();
    let is_roomy = 40.0 * waiting <= (capacity - queue.servers) as f64 * outcome.all_busy;
    classes.iter().all(|class| class.service == classes[0].service)
        || (is_roomy && outcome.blocking.above < 1e-12)
}

fn ratio(exact: f64, rough: f64) -> f64 {
    Some(exact / rough).filter(|ratio| ratio.is_finite()).unwrap_or(1.0)
}

fn correct_shares(outcome: &mut Outcome, exact: &Outcome, rough: &Outcome, queue: &PriorityQueue) {
    // The overload is lost in any order of service; only the loss beyond it can be corrected.
    let most_admitted = (queue.servers as f64 / queue.workload.offered_load()).min(1.0);
    let avoidable = |outcome: &Outcome| (outcome.blocking.above - (1.0 - most_admitted)).max(0.0);
    let odds = |share: f64, whole: f64| share / (whole - share);
    let corrected = |share: &dyn Fn(&Outcome) -> f64, whole: f64| {
        let factor = ratio(odds(share(exact), whole), odds(share(rough), whole));
        let share = share(outcome);
        Some(whole * factor * share / (whole - share + factor * share))
            .filter(|share| share.is_finite())
    };
    let all_busy = corrected(&|outcome| outcome.all_busy, 1.0);
    if let Some(lost) = corrected(&avoidable, most_admitted)
        .filter(|_| avoidable(rough) > 1e-9 * rough.blocking.above)
    {
        outcome.blocking = Split { below: most_admitted - lost, above: 1.0 - most_admitted + lost };
    }
    outcome.all_busy = all_busy.unwrap_or(outcome.all_busy).clamp(0.0, 1.0);
}

/// The exact outcome and the estimate, with each group of classes as one exponential class.
fn on_exponential_groups(
    queue: &PriorityQueue,
    capacity: u64,
    ends: &[usize],
) -> Result<Option<[Outcome; 2]>> {
    let starts = std::iter::once(&0).chain(ends);
    let groups = starts.zip(ends).map(|(&start, &end)| {
        let group = &queue.workload.classes[start..end];
        let rate = total_rate(group);
        let mean = if rate > 0.0 && group.len() > 1 {
            total_load(group) / rate
        } else {
            group[0].service.mean()
        };
        Ok(Class { rate, service: Dist::exponential(mean)? })
    });
    let twin = with_classes(queue, groups.collect::<Result<_>>()?);
    by_chain(&twin, capacity).map(|exact| Ok([exact, estimate(&twin, capacity)?])).transpose()
}

fn with_classes(queue: &PriorityQueue, classes: Vec<Class>) -> PriorityQueue {
    PriorityQueue { workload: PriorityWorkload { classes, ..queue.workload }, ..*queue }
}

fn estimate(queue: &PriorityQueue, capacity: u64) -> Result<Outcome> {
    let (classes, servers, room) =
        (&queue.workload.classes, queue.servers, Room::Capacity(capacity));
    let (load, mix) = (total_load(classes), mixture::law(classes)?);
    let whole = mixture::in_order(&mix, load, servers, room)?;
    // A pool that is never idle would have no steady state in an unlimited room.
    let admitted = whole.means.blocking.below.min(servers as f64 * (1.0 - 1e-6) / load);
    let thinned: Vec<Class> = classes
        .iter()
        .map(|class| Class { rate: class.rate * admitted, ..class.clone() })
        .collect();
    let unlimited = with_classes(queue, thinned.clone()).solve_unlimited()?;
    let waits = unlimited.iter().enumerate().map(|(index, steady)| {
        let (offered, carried) = (total_load(&classes[..=index]), total_load(&thinned[..=index]));
        let law = match queue.workload.preemption {
            Preemption::Never => mix.clone(),
            Preemption::Resume => mixture::law(&classes[..=index])?,
        };
        // The load that these classes would have to offer, alone, to be carried as much.
        let shortfall = |offered: f64| {
            let steady = mixture::in_order(&Dist::exponential(1.0)?, offered, servers, room)?;
            Ok(roots::ln_excess(carried, steady.throughput()?))
        };
        let alone = if index + 1 == classes.len() || carried == 0.0 || shortfall(offered)? >= 0.0 {
            offered
        } else if shortfall(carried)? <= 0.0 {
            carried
        } else {
            roots::crossing_between(shortfall, carried, offered, 1e-6)?
        };
        let bounded = mixture::in_order(&law, alone, servers, room)?;
        let unbounded = mixture::in_order(&law, carried, servers, Room::Unlimited)?;
        Ok(steady.mean_wait()? * ratio(bounded.mean_wait()?, unbounded.mean_wait()?))
    });
    Ok(Outcome {
        blocking: whole.means.blocking,
        all_busy: whole.wait_probability()?,
        waits: waits.collect::<Result<_>>()?,
    })
}
