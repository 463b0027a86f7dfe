//! Questions that a planner really asks, and that invite a confident wrong answer.

#[path = "../common/mod.rs"]
mod common;

mod claims;
#[cfg(feature = "cli")]
mod command;
mod full_load;
#[cfg(feature = "cli")]
mod outputs;
mod relations;
#[cfg(feature = "cli")]
mod sweep;
mod targets;
mod values;

fn law(text: &str) -> lindley::Dist {
    text.parse().unwrap()
}
