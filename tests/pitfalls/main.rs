//! Questions that a planner really asks, and that invite a confident wrong answer.

#[path = "../common/mod.rs"]
mod common;

mod claims;
mod full_load;
mod relations;
mod targets;
mod values;

fn law(text: &str) -> lindley::Dist {
    text.parse().unwrap()
}
