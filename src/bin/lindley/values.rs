//! Readers of flag values, for `#[arg(value_parser = values::time)]`. Clap adds the flag's name
//! to their errors.

use std::cell::RefCell;
use std::path::PathBuf;

pub use lindley::units::{parse_rate as rate, parse_share as share, parse_time as time};
use lindley::{Dist, Warning};

thread_local! {
    /// What the files behind laws have brought. Clap gives a reader no way to return it.
    pub static LAW_WARNINGS: RefCell<Vec<Warning>> = RefCell::default();
}

pub fn law(text: &str) -> lindley::Result<Dist> {
    let (law, warnings) = lindley::io::parse_law_with_warnings(text)?;
    LAW_WARNINGS.with_borrow_mut(|all| all.extend(warnings));
    Ok(law)
}

/// A whole number, also as `1e6`, `1_000_000` or a spreadsheet's `12.0`.
pub fn count(text: &str) -> Result<u64, String> {
    let digits = text.trim().replace('_', "");
    // 1.000 is a thousand in much of the world.
    let is_whole = |value: &f64| {
        value.fract() == 0.0 && (0.0..=9e15).contains(value) && !digits.ends_with(".000")
    };
    (digits.parse().ok())
        .or_else(|| digits.parse().ok().filter(is_whole).map(|value| value as u64))
        .ok_or_else(|| "it must be a whole number that is not negative".to_owned())
}

/// The probability of a quantile: `0.99`, `99%` or `p99`.
pub fn probability(text: &str) -> Result<f64, String> {
    let text = text.trim();
    let share = match text.strip_prefix(['p', 'P']) {
        Some(percent) => share(&format!("{percent}%")),
        None => share(text),
    };
    (share.ok().filter(|&p| p > 0.0 && p < 1.0))
        .ok_or_else(|| "a quantile must be above 0 and below 1, as 0.99, 99% or p99".to_owned())
}

pub fn svg_path(text: &str) -> Result<PathBuf, String> {
    let path = PathBuf::from(text);
    let is_svg = path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("svg"));
    is_svg.then_some(path).ok_or_else(|| "plots are SVG, so the name must end in .svg".to_owned())
}
