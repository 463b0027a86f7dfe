//! An edge server with several processors, and the distribution of utility.

use lindley::offload::{EdgeServer, Learning, Population, RiskRule, Utility};
use lindley::simulate::{self, Options, Verdict, offload};
use lindley::{Dist, Error, Result};

use crate::common::assert_close;

fn server(rate: f64, processors: u64) -> Result<EdgeServer> {
    EdgeServer::constant(rate)?.with_processors(processors)
}

fn users(server: EdgeServer, utility: Utility) -> Result<Population> {
    Population::new(1.5, server, Dist::uniform(2.0, 10.0)?, utility)
}

fn options() -> Result<Options> {
    Options::seeded(1).with_jobs(400_000)
}

#[test]
fn the_wait_matches_high_precision_values() -> Result<()> {
    // From processors.py, at the rate 1: position, processors, a time, its tail and its cdf.
    let cases = [
        (3, 2, 1e-06, 0.999999999999, 9.999990000005832e-13),
        (9, 4, 2.5, 0.3294772731149272, 0.6705227268850728),
        (70, 64, 200.0, 1.5210383586034484e-87, 1.0),
        (5000, 2, 2600.0, 0.002589378297025225, 0.9974106217029748),
        (5000, 8, 450.0, 1.0, 3.2032856586157945e-107),
        (10500, 10000, 0.06, 0.9900523023278065, 0.009947697672193513),
    ];
    for (position, processors, t, tail, cdf) in cases {
        let server = server(1.0, processors)?;
        assert_close(server.latency_tail(position, t)?, tail, 1e-10);
        assert_close(server.latency_cdf(position, t)?, cdf, 1e-10);
        if cdf > 1e-3 {
            assert_close(server.latency_tail_quantile(position, tail)?, t, 1e-10);
        }
    }
    Ok(())
}

#[test]
fn the_wait_and_the_population_agree_with_simulation() -> Result<()> {
    let server = server(0.4, 3)?.with_overhead(0.2)?;
    for position in [2, 4, 70] {
        let report = offload::cross_check_latency(&server, position, 0.1, &Options::seeded(1))?;
        assert_eq!(report.verdict(), Verdict::Agrees, "{report}");
    }
    let rule = RiskRule::new(Dist::exponential(6.0)?, 0.1)?;
    let deepest = rule.max_position(&server)?;
    let latency = |position| server.latency_tail_quantile(position, 0.1);
    assert!((latency(deepest)?..=latency(deepest + 1)?).contains(&rule.local_latency()));

    let users = users(server, Utility::exponential(0.1)?)?;
    for users in [users.clone().with_risk_rule(0.1)?, users.clone().with_queue_limit(6)] {
        let report = simulate::cross_check(&users, &options()?)?;
        assert_eq!(report.verdict(), Verdict::Agrees, "{report}");
    }
    let at_limit = |limit| users.clone().with_queue_limit(limit).solve().unwrap().mean_utility();
    let best = at_limit(users.best_queue_limit()?);
    assert!((0..30).all(|limit| at_limit(limit) <= best + 1e-13));
    Ok(())
}

#[test]
fn a_population_that_all_joins_is_mmk_under_either_form_of_utility() -> Result<()> {
    let all_join = users(server(1.0, 3)?, Utility::exponential(0.1)?)?;
    // With a load of 1.5 on 3 servers, Erlang's C is 9/38.
    assert_close(all_join.solve()?.mean_latency(), 1.0 + 9.0 / 38.0 / 1.5, 1e-13);
    let own = users(server(1.0, 3)?, Utility::from_fn(|t| (-0.1 * t).exp())?)?.with_queue_limit(6);
    let named = all_join.with_queue_limit(6);
    assert_close(own.solve()?.mean_utility(), named.solve()?.mean_utility(), 1e-10);
    assert_close(own.utility_cdf(0.8)?, named.utility_cdf(0.8)?, 1e-10);
    let slow = users(server(0.5, 3)?, Utility::exponential(0.1)?)?;
    assert!(matches!(slow.solve(), Err(Error::Unstable { servers: 3, .. })));
    Ok(())
}

/// However long it waited, a task's service ends within the time-out with the chance 1 - exp(-μT).
#[test]
fn each_processor_has_its_own_time_out() -> Result<()> {
    let users = users(server(0.5, 3)?, Utility::exponential(0.1)?)?.with_service_timeout(2.0)?;
    let estimates = simulate::estimate(&users, &options()?)?;
    let admission = estimates.get("admission")?;
    assert_eq!(admission.check(1.0 - (-1f64).exp(), &options()?)?, Verdict::Agrees);
    Ok(())
}

#[test]
fn the_distribution_of_utility_passes_through_its_simulated_percentiles() -> Result<()> {
    for server in [server(1.0, 1)?, server(0.4, 3)?.with_overhead(0.5)?] {
        let users = users(server, Utility::exponential(0.1)?)?.with_risk_rule(0.1)?;
        let estimates = simulate::estimate(&users, &options()?)?;
        for percent in [10, 50, 90] {
            let (low, high) = estimates.get(format!("utility_p{percent}"))?.interval_at(0.99999)?;
            let shares = users.utility_cdf(low)?..users.utility_cdf(high)?;
            assert!(
                shares.contains(&(f64::from(percent) / 100.0)) && shares.end < shares.start + 0.1,
                "{shares:?}"
            );
        }
        assert_eq!((users.utility_cdf(0.0)?, users.utility_cdf(1.0)?), (0.0, 1.0));
        assert!(users.utility_cdf(f64::NAN).is_err());
    }
    Ok(())
}

#[test]
fn what_needs_one_processor_refuses_more() -> Result<()> {
    let changing = EdgeServer::modulated(&[2.0, 1.0], &[[0.0, 0.3], [0.3, 0.0]])?;
    assert!(changing.with_processors(2).unwrap_err().is_invalid_input() && server(1.0, 0).is_err());
    let learners =
        users(server(1.0, 2)?, Utility::exponential(0.1)?)?.with_learning(0.1, Learning::online());
    assert!(learners.unwrap_err().is_invalid_input());
    Ok(())
}

#[cfg(feature = "serde")]
#[test]
fn the_processors_are_stored_with_their_server() -> Result<()> {
    let text = serde_json::to_string(&server(0.5, 3)?).unwrap();
    assert_eq!(serde_json::from_str::<EdgeServer>(&text).unwrap(), server(0.5, 3)?);
    Ok(())
}
