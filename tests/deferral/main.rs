//! Service deferral. Expected values come from reference.py unless a test says otherwise.

#[path = "../common/mod.rs"]
mod common;

mod any_laws;
mod closed_forms;
#[cfg(feature = "cli")]
mod command;
mod learners;
mod least_laxity;
mod own_power;
mod quantiles;
mod rewards;
mod sampled_paths;
mod site;

use lindley::Dist;
use lindley::deferral::Demand;

fn law(text: &str) -> Dist {
    text.parse().unwrap()
}

fn demand(arrival_rate: f64, service: &str, laxity: &str) -> Demand {
    Demand::new(arrival_rate, law(service), law(laxity)).unwrap()
}

/// Exponential laws, with a mean service time of 1.
fn exponential(load: f64, deferrability: f64) -> Demand {
    demand(load, "1", &format!("{deferrability:e}"))
}
