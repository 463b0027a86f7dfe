//! An unlimited room past the exact methods: a fit of a few phases, solved on the pool itself if
//! that is small, and otherwise on two twins.

use super::fit::{self, Fit, Idle};
use super::limits::Limits;
use super::peakedness::{Peakedness, load_at_margin};
use super::pool::{Pool, phases_in};
use super::traffic::{Traffic, at_load};
use super::wait::{Wait, Waiting};
use super::{accuracy, bins, deterministic, has_slack, means, phase_type, twin};
use crate::Arrivals;
use crate::dist::Phases;
use crate::erlang;
use crate::error::Result;
use crate::method::Method;
use crate::queue::{Methods, Source, SteadyState, Workload, two_moment};
use crate::warning::WarningKind;

/// A signed fit loses digits to cancellation, and is refused when its flows are off by this much.
pub(super) const BALANCE: f64 = 1e-5;

/// An approximate wait.
struct Fitted {
    wait: Wait,
    methods: Methods,
    /// False if a check on the approximation failed.
    is_sound: bool,
}

pub(super) fn solve(load: &Workload, servers: u64) -> SteadyState {
    let (traffic, most) = (Traffic::of(load), Limits::of(load).renewal_servers);
    let exponential = exponential_wait(&traffic, servers, load.offered_load(), most).ok();
    let fitted = exponential.as_ref().and_then(|plain| wait(load, servers, &traffic, plain));
    let stretched = || {
        let plain =
            exponential.filter(|_| !traffic.is_poisson() && load.service.scv().is_finite())?;
        let stretch = 1.0 + (load.service.scv() - 1.0) / (load.interarrival_scv() + 1.0);
        let mean_if_waiting = plain.mean_if_waiting * stretch.max(0.1);
        let wait = Wait::exponential(plain.probability, mean_if_waiting);
        Some(Fitted { wait, methods: accuracy::of_stretching(), is_sound: false })
    };
    let Some(Fitted { wait, mut methods, is_sound }) = fitted.or_else(stretched) else {
        let steady = two_moment::solve(load, servers);
        return steady.with_warning(
            WarningKind::Rough,
            "no phase-type law fits, so these are two-moment figures",
        );
    };
    let is_rough = !is_sound || accuracy::hangs_on_gaps(load, wait.probability);
    if is_rough {
        methods = accuracy::of_order_only(methods);
    }
    let means = means(load, servers, &wait);
    let least_risk = accuracy::least_share(load, servers) * wait.probability;
    let laws = Waiting::new(wait, &load.service).with_least_risk(least_risk);
    let mut steady = SteadyState::new(means, methods, laws);
    if is_rough {
        steady = steady.with_warning(WarningKind::Rough, accuracy::ROUGH_WAITS);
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
    steady.with_warning(
        WarningKind::InfiniteMean,
        format!("the service time has an infinite variance: {mean}, and percentiles are rough"),
    )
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
) -> Option<Fitted> {
    let (limits, offered) = (Limits::of(load), load.offered_load());
    if load.service.phase_count() == Some(1) {
        let methods = accuracy::of_twins(load, exponential.probability);
        return Some(Fitted { wait: exponential.clone(), methods, is_sound: true });
    }
    let gap = traffic.fitted_phases(limits.gap_phases(servers), offered / servers as f64)?;
    let Solved { wait, twin_servers, is_own } = with_gap(load, servers, &gap, exponential)?;
    let (wait, is_sound) = match twin_servers {
        _ if traffic.is_poisson() => (wait, true),
        None => (wait, traffic.is_matched_by(&gap, servers, offered)),
        Some(most) => match by_peakedness(load, servers, traffic, exponential) {
            Some((peakedness, estimate)) => peakedness.joined(&estimate, wait, (servers, most)),
            None => (wait, false),
        },
    };
    let methods = if is_own && traffic.phase_count() == Some(gap.count() as u64) {
        accuracy::of_twins(load, wait.probability)
    } else {
        accuracy::of_fit(load, servers, wait.probability)
    };
    Some(Fitted { wait, methods, is_sound })
}

struct Solved {
    wait: Wait,
    /// The size of the larger twin, unless the pool itself was solved.
    twin_servers: Option<u64>,
    /// Whether the service law was taken as it is.
    is_own: bool,
}

/// The wait with these phases for the gaps between arrivals.
fn with_gap(load: &Workload, servers: u64, gap: &Phases, exponential: &Wait) -> Option<Solved> {
    let (limits, offered, traffic) = (Limits::of(load), load.offered_load(), Traffic::fitted(gap));
    let pooled = |most: u64, is_own: bool, solve: &dyn Fn(u64, f64) -> Result<Wait>| {
        if servers <= most && has_slack(servers, offered) && exponential.probability > 1e-100 {
            return Some(Solved {
                wait: solve(servers, offered).ok()?,
                twin_servers: None,
                is_own,
            });
        }
        // A twin is set against the same fitted gaps, so that the error of their fit cancels.
        let wait = twin::extrapolate(&traffic, exponential, (servers, most), solve).ok()?;
        Some(Solved { wait, twin_servers: Some(most.min(servers)), is_own })
    };
    if traffic.is_poisson() && load.service.is_deterministic() {
        return pooled(limits.deterministic_servers.min(1000), true, &deterministic::solve);
    }
    let most_servers = |phases: usize| limits.fitted_servers(phases, gap.count());
    let solve_fit = |fit: &Fit, is_own: bool| {
        pooled(most_servers(fit.phases.count()), is_own, &|servers, offered| {
            let gap = fit.thinned(&at_load(gap, offered));
            let pool = Pool::new(gap, fit.phases.clone(), servers as usize);
            twin::falling(phase_type::solve(&pool, servers as f64 - offered, BALANCE)?.0)
        })
    };
    // Twins of more than three phases would be too small to extrapolate from.
    let phases =
        (4..=fit::MOST_PHASES).rfind(|&phases| most_servers(phases) >= servers).unwrap_or(3);
    let own = phases_in(&load.service, load.service.mean(), phases as u64);
    own.and_then(|own| solve_fit(&Fit::exact(own), true)).or_else(|| {
        let (service, spare) = (bins::coarse(&load.service), servers as f64 - offered);
        (2..=phases).rev().find_map(|phases| {
            let mut fits =
                fit::candidates(&service, phases, (spare, servers as f64), Idle::Allowed);
            fits.find_map(|fit| solve_fit(&fit, false))
        })
    })
}

fn by_peakedness(
    load: &Workload,
    servers: u64,
    traffic: &Traffic<'_>,
    exponential: &Wait,
) -> Option<(Peakedness, Wait)> {
    let peakedness = Peakedness::new(load.interarrival_scv(), &bins::coarse(&load.service)).ok()?;
    let alike = peakedness.exponential_load(servers, load.offered_load());
    let most = Limits::of(load).renewal_servers;
    let probability = exponential_wait(traffic, servers, alike, most).ok()?.probability;

    let offered =
        erlang::load_for_wait_probability(servers, probability.clamp(1e-9, 1.0 - 1e-5)).ok()?;
    let rate = offered / load.service.mean();
    let poisson = Workload { source: Source::Open(Arrivals::poisson(rate).ok()?), ..load.clone() };
    let plain = Traffic::of(&poisson).exponential_wait(servers, offered).ok()?;
    let general = with_gap(&poisson, servers, &Phases::erlang(1.0, 1), &plain)?.wait;

    let height = general.probability / plain.probability;
    let length = peakedness.length(general.mean_if_waiting / plain.mean_if_waiting, probability);
    Some((peakedness, general.rescaled(height * probability, length * exponential.mean_if_waiting)))
}

/// The wait under exponential service. Past the limits of Takács's formula it comes from a pool
/// whose spare servers are the same multiple of √load.
fn exponential_wait(traffic: &Traffic<'_>, servers: u64, load: f64, most: u64) -> Result<Wait> {
    if traffic.is_poisson() {
        return traffic.exponential_wait(servers, load);
    }
    let (count, spare) = (servers.min(most) as f64, servers as f64 - load);
    let twin_load =
        load_at_margin(servers.min(most), spare / load.sqrt()).min((1.0 - 1e-6) * count);
    let wait = traffic.tabulated_wait(servers.min(most), twin_load)?;
    Ok(Wait::exponential(wait.probability, wait.mean_if_waiting * (count - twin_load) / spare))
}
