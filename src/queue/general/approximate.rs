//! An unlimited room past the exact methods: a fit of a few phases, solved on the pool itself if
//! that is small, and otherwise on two twins.

use super::fit::{self, Fit, Idle};
use super::limits::Limits;
use super::pool::{Pool, phases_in};
use super::traffic::{Traffic, at_load};
use super::wait::{Wait, Waiting};
use super::{accuracy, bins, deterministic, has_slack, means, phase_type, twin};
use crate::error::Result;
use crate::method::Method;
use crate::queue::{Methods, SteadyState, Workload, two_moment};

/// A signed fit loses digits to cancellation, and is refused when its flows are off by this much.
pub(super) const BALANCE: f64 = 1e-5;
/// A fit says nothing of the service times that make the rarest waits.
pub(super) const LEAST_RISK: f64 = 0.99e-6;

pub(super) fn solve(load: &Workload, servers: u64) -> SteadyState {
    let (traffic, most) = (Traffic::of(load), Limits::of(load).renewal_servers);
    let exponential = exponential_wait(&traffic, servers, load.offered_load(), most).ok();
    let fitted = exponential.as_ref().and_then(|plain| wait(load, servers, &traffic, plain));
    let is_fitted = fitted.is_some();
    let stretched = || {
        let plain =
            exponential.filter(|_| !traffic.is_poisson() && load.service.scv().is_finite())?;
        let stretch = 1.0 + (load.service.scv() - 1.0) / (load.interarrival_scv() + 1.0);
        let mean_if_waiting = plain.mean_if_waiting * stretch.max(0.1);
        Some((Wait::exponential(plain.probability, mean_if_waiting), accuracy::of_stretching()))
    };
    let Some((wait, mut methods)) = fitted.or_else(stretched) else {
        let steady = two_moment::solve(load, servers);
        return steady.with_warning("no phase-type law fits, so these are two-moment figures");
    };
    let is_rough = !is_fitted || accuracy::is_rare_wait(load, wait.probability);
    if is_rough {
        methods = accuracy::of_order_only(methods);
    }
    let (means, least_risk) = (means(load, servers, &wait), LEAST_RISK * wait.probability);
    let laws = Waiting::new(wait, &load.service).with_least_risk(least_risk);
    let mut steady = SteadyState::new(means, methods, laws);
    if is_rough {
        steady = steady.with_warning(
            "with these arrivals the waits hang on detail that a fit misses, and can be off many \
             times over: simulate them if they matter",
        );
    }
    if load.service.scv().is_finite() {
        return steady;
    }
    let mean = if has_infinite_mean_wait(load, servers) {
        steady.means.mean_wait = Some(f64::INFINITY);
        steady.methods.mean = Method::exact("moment condition of Scheller-Wolf and Vesilo");
        "the mean wait is infinite"
    } else {
        steady.means.mean_wait = None;
        "no fit gives the mean wait"
    };
    steady.with_warning(format!(
        "the service time has an infinite variance: {mean}, and percentiles are rough"
    ))
}

/// The queue grows while enough servers are held by huge jobs at once that the rest are overloaded.
fn has_infinite_mean_wait(load: &Workload, servers: u64) -> bool {
    let huge_jobs = servers as f64 - load.offered_load().ceil() + 1.0;
    load.service.tail_index() <= 1.0 + 1.0 / huge_jobs
}

/// `exponential` is the pool's wait under exponential service.
fn wait(
    load: &Workload,
    servers: u64,
    traffic: &Traffic<'_>,
    exponential: &Wait,
) -> Option<(Wait, Methods)> {
    let (limits, offered) = (Limits::of(load), load.offered_load());
    if load.service.phase_count() == Some(1) {
        return Some((exponential.clone(), accuracy::of_twins(load)));
    }
    let pooled = |most: u64, solve: &dyn Fn(u64, f64) -> Result<Wait>| {
        if servers <= most && has_slack(servers, offered) && exponential.probability > 1e-100 {
            solve(servers, offered).ok()
        } else {
            twin::extrapolate(traffic, exponential, (servers, most), solve).ok()
        }
    };
    if traffic.is_poisson() && load.service.is_deterministic() {
        let wait = pooled(limits.deterministic_servers.min(1000), &deterministic::solve)?;
        return Some((wait, accuracy::of_twins(load)));
    }

    let gap = traffic.fitted_phases(limits.gap_phases(servers))?;
    let most_servers = |phases: usize| limits.fitted_servers(phases, gap.count());
    let solve_fit = |fit: &Fit| {
        pooled(most_servers(fit.phases.count()), &|servers, offered| {
            let gap = fit.thinned(&at_load(&gap, offered));
            let pool = Pool::new(gap, fit.phases.clone(), servers as usize);
            twin::falling(phase_type::solve(&pool, servers as f64 - offered, BALANCE)?.0)
        })
    };
    // Twins of more than three phases would be too small to extrapolate from.
    let phases =
        (4..=fit::MOST_PHASES).rfind(|&phases| most_servers(phases) >= servers).unwrap_or(3);
    if let Some(own) = phases_in(&load.service, load.service.mean(), phases as u64)
        && let Some(wait) = solve_fit(&Fit::exact(own))
    {
        let is_own = traffic.phase_count() == Some(gap.count() as u64);
        return Some((
            wait,
            if is_own { accuracy::of_twins(load) } else { accuracy::of_fit(load, servers) },
        ));
    }
    let spare = servers as f64 - offered;
    let service = bins::coarse(&load.service);
    let wait = (2..=phases).rev().find_map(|phases| {
        let mut fits = fit::candidates(&service, phases, (spare, servers as f64), Idle::Allowed);
        fits.find_map(|fit| solve_fit(&fit))
    })?;
    Some((wait, accuracy::of_fit(load, servers)))
}

/// The wait under exponential service. Past the limits of Takács's formula it comes from a pool
/// whose spare servers are the same multiple of √load.
fn exponential_wait(traffic: &Traffic<'_>, servers: u64, load: f64, most: u64) -> Result<Wait> {
    if traffic.is_poisson() {
        return traffic.exponential_wait(servers, load);
    }
    let (count, spare) = (servers.min(most) as f64, servers as f64 - load);
    let half_margin = 0.5 * spare / load.sqrt();
    let root = count / (half_margin + half_margin.hypot(count.sqrt()));
    let twin_load = (root * root).min((1.0 - 1e-6) * count);
    let wait = traffic.tabulated_wait(servers.min(most), twin_load)?;
    Ok(Wait::exponential(wait.probability, wait.mean_if_waiting * (count - twin_load) / spare))
}
