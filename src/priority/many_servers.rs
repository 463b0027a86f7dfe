//! Different means or general laws on k servers, with an unlimited room.
//!
//! Each approximation is exact on one server and for one exponential law.

use super::common_rate::preemptive_wait;
use super::mixture::{self, equivalent_mean};
use super::{Class, is_common_rate, means_only, saturated, total_load, two_classes};
use crate::error::{Result, if_formula};
use crate::method::Method;
use crate::queue::{Room, SteadyState};

const WORK_AHEAD: Method = Method::approximate("work ahead of each class on busy servers", 0.35);
const EQUIVALENT_CLASSES: Method = Method::approximate("two equivalent exponential classes", 0.25);
/// The pool that stands in for a larger one.
const TWIN_SERVERS: u64 = 64;

/// For the first `stable` of the classes, which are at the rates at which they are served.
///
/// A job waits about as often as in order of arrival. The work that waits down to any class
/// follows from a model of busy servers, and a class's wait is the step that it adds to that work.
pub(super) fn non_preemptive(
    classes: &[Class],
    stable: usize,
    servers: u64,
) -> Result<Vec<SteadyState>> {
    let (count, load) = (servers as f64, total_load(classes));
    let mix = if_formula(mixture::law(classes))?;
    let all_busy = match &mix {
        _ if stable < classes.len() => Some(1.0),
        Some(mix) => if_formula(
            mixture::in_order(mix, load, servers, Room::Unlimited)
                .and_then(|steady| steady.wait_probability()),
        )?,
        None => None,
    };
    let solve_class = |index: usize| {
        let (higher, ahead) = (total_load(&classes[..index]), total_load(&classes[..=index]));
        let wait = all_busy.map(|all_busy| {
            let mean = scaled_wait_of_top(classes, ahead, servers)?;
            // The slope is taken over a span wide enough to hide the solver's own error.
            let lighter = higher.min(ahead - 0.05 * (count - ahead)).max(0.0);
            let slope = if higher > 0.0 {
                (mean - scaled_wait_of_top(classes, lighter, servers)?) / (ahead - lighter)
            } else {
                0.0
            };
            let first = mean * count / (count - ahead);
            Ok(all_busy * (first + slope * higher).max(0.5 * first) / (count - higher))
        });
        let wait = wait.map(if_formula).transpose()?.flatten();
        Ok(means_only(classes[index].means(servers, all_busy, wait), WORK_AHEAD))
    };
    (0..stable).map(solve_class).collect()
}

/// The mean wait, while all servers are busy, of the highest jobs that make up this `load`, times
/// the servers that they leave spare.
fn scaled_wait_of_top(classes: &[Class], load: f64, servers: u64) -> Result<f64> {
    let (mut top, mut rest) = (classes.to_vec(), classes.to_vec());
    for (index, class) in classes.iter().enumerate() {
        let share = match total_load(&classes[..=index]) <= load {
            true => 1.0,
            false => ((load - total_load(&classes[..index])) / class.load()).max(0.0),
        };
        (top[index].rate, rest[index].rate) = (class.rate * share, class.rate * (1.0 - share));
    }
    let high_mean = equivalent_mean(&mixture::law(&top)?, load, servers)?;
    if total_load(&rest) <= 1e-9 * load {
        return Ok(high_mean);
    }
    // The other jobs only hold servers, so their spread counts as at a lighter load.
    let low_mean = equivalent_mean(&mixture::law(&rest)?, 0.5 * load, servers)?;
    saturated::scaled_wait(servers, (load, high_mean), (total_load(&rest), low_mean))
}

/// For the last of these classes.
pub(super) fn preemptive(classes: &[Class], servers: u64) -> Result<SteadyState> {
    let (above, own) = (&classes[..classes.len() - 1], &classes[classes.len() - 1]);
    let (higher, mean) = (total_load(above), own.service.mean());
    if is_common_rate(above) && own.service.is_exponential() && servers <= two_classes::MOST_SERVERS
    {
        let wait = mean
            * two_classes::low_wait(servers, higher, own.load(), mean / above[0].service.mean())?;
        let method = Method::exact("matrix-geometric solution");
        return Ok(means_only(own.means(servers, None, Some(wait)), method));
    }
    let wait = if_formula(equivalent_wait(above, own, servers))?;
    Ok(means_only(own.means(servers, None, wait), EQUIVALENT_CLASSES))
}

/// Solves the class and those above it as two exponential classes that queue as they do, and
/// then gives the interruptions back the class's true mean service time.
fn equivalent_wait(above: &[Class], own: &Class, servers: u64) -> Result<f64> {
    let (count, higher) = (servers as f64, total_load(above));
    let ahead = higher + own.load();
    let high_mean = equivalent_mean(&mixture::law(above)?, ahead, servers)?;
    let low_mean = equivalent_mean(&own.service, ahead, servers)?;
    let share = higher / ahead;
    let rough = |servers: u64, load: f64, mean: f64| {
        let (initial, interruptions) = preemptive_wait(servers, share * load, load);
        initial * (share * high_mean + (1.0 - share) * low_mean) + interruptions * mean
    };
    // A smaller pool with as many spare servers, in square roots, waits about as often.
    let twin = servers.min(TWIN_SERVERS);
    let spare = (count - ahead) * (twin as f64 / count).sqrt();
    let load = if twin < servers { (twin as f64 - spare).max(0.3 * twin as f64) } else { ahead };
    let exact = low_mean
        * two_classes::low_wait(twin, share * load, (1.0 - share) * load, low_mean / high_mean)?;
    let correction = Some(exact / rough(twin, load, low_mean)).filter(|ratio| ratio.is_finite());
    Ok(correction.unwrap_or(1.0) * rough(servers, ahead, own.service.mean()))
}
