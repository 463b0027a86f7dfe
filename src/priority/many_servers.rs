//! Different means or general laws on k servers, with an unlimited room.
//!
//! Each approximation is exact on one server and for one exponential law.

use super::common_rate::preemptive_wait;
use super::mixture::{self, equivalent_mean};
use super::{Class, is_common_rate, means_only, total_load, two_classes};
use crate::error::{Error, Result};
use crate::method::Method;
use crate::queue::{Room, SteadyState};

const SCALED_COBHAM: Method = Method::approximate("Cobham's formulas on M/G/k", 0.5);
const EQUIVALENT_CLASSES: Method = Method::approximate("two equivalent exponential classes", 0.5);
/// The pool that stands in for a larger one.
const TWIN_SERVERS: u64 = 64;

/// A wait that no formula gives leaves the other figures standing.
fn if_known<T>(figure: Result<T>) -> Result<Option<T>> {
    match figure {
        Err(Error::NoFormula { .. }) => Ok(None),
        other => other.map(Some),
    }
}

/// For the first `stable` of the classes, which are at the rates at which they are served.
///
/// While all servers are busy, the work of the classes down to any one queues much as a lone
/// stream of their load would. A class's wait is the step that it adds to that work.
pub(super) fn non_preemptive(
    classes: &[Class],
    stable: usize,
    servers: u64,
) -> Result<Vec<SteadyState>> {
    let (count, load) = (servers as f64, total_load(classes));
    let mix = if_known(mixture::law(classes))?;
    let all_busy = match &mix {
        _ if stable < classes.len() => Some(1.0),
        Some(mix) => if_known(
            mixture::in_order(mix, load, servers, Room::Unlimited)
                .and_then(|steady| steady.wait_probability()),
        )?,
        None => None,
    };
    let solve_class = |index: usize| {
        let (higher, ahead) = (total_load(&classes[..index]), total_load(&classes[..=index]));
        let wait = mix.as_ref().zip(all_busy).map(|(mix, all_busy)| {
            let mean = equivalent_mean(mix, ahead, servers)?;
            // The slope is taken over a span wide enough to hide the solver's own error.
            let lighter = higher.min(ahead - 0.2 * (count - ahead));
            let slope = if higher > 0.0 {
                (mean - equivalent_mean(mix, lighter, servers)?) / (ahead - lighter)
            } else {
                0.0
            };
            let first = mean * count / (count - ahead);
            Ok(all_busy * (first + slope * higher).max(0.5 * first) / (count - higher))
        });
        let wait = wait.map(if_known).transpose()?.flatten();
        Ok(means_only(classes[index].means(servers, all_busy, wait), SCALED_COBHAM))
    };
    (0..stable).map(solve_class).collect()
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
    let wait = if_known(equivalent_wait(above, own, servers))?;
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
