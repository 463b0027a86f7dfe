//! Numbers in readable units, and aligned columns.

use comfy_table::ColumnConstraint::UpperBoundary;
use comfy_table::Width;

use crate::output::printable;

/// A longer cell wraps, so that it does not widen every row.
const WIDEST_COLUMN: u16 = 202;

/// What a number measures, which decides how a person is shown it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Unit {
    Time,
    Rate,
    Share,
    Plain,
}

impl Unit {
    pub fn show(self, value: f64) -> String {
        match self {
            _ if value.is_infinite() => if value > 0.0 { "infinite" } else { "-infinite" }.into(),
            Self::Time => {
                let (name, seconds) = time_unit(value);
                format!("{} {name}", rounded(value / seconds, 4))
            }
            Self::Rate if value == 0.0 || value.abs() >= 1.0 => format!("{}/s", rounded(value, 4)),
            Self::Rate if value.abs() >= 1.0 / 60.0 => format!("{}/min", rounded(value * 60.0, 4)),
            Self::Rate => format!("{}/h", rounded(value * 3600.0, 4)),
            // 99.9997% must not read as 100%.
            Self::Share if (0.999..1.0).contains(&value) => {
                let digits = (2.0 - (1.0 - value).log10()).clamp(4.0, 12.0);
                format!("{}%", rounded(100.0 * value, digits as i32))
            }
            Self::Share => format!("{}%", rounded(100.0 * value, 4)),
            Self::Plain => rounded(value, 4),
        }
    }
}

/// The unit that suits a time, and its length in seconds.
pub fn time_unit(seconds: f64) -> (&'static str, f64) {
    match seconds.abs() {
        172_800.0.. => ("d", 86_400.0),
        7200.0.. => ("h", 3600.0),
        120.0.. => ("min", 60.0),
        1.0.. => ("s", 1.0),
        1e-3.. => ("ms", 1e-3),
        1e-6.. => ("µs", 1e-6),
        1e-12.. => ("ns", 1e-9),
        _ => ("s", 1.0),
    }
}

/// A number to so many significant digits, without trailing zeros.
pub fn rounded(value: f64, digits: i32) -> String {
    if value == 0.0 {
        return "0".into();
    }
    if !(1e-4..1e10).contains(&value.abs()) {
        let short: f64 = format!("{value:.2e}").parse().unwrap_or(value);
        return format!("{short:e}");
    }
    let decimals = (digits - 1 - value.abs().log10().floor() as i32).max(0) as usize;
    let text = format!("{value:.decimals$}");
    if decimals == 0 { text } else { text.trim_end_matches('0').trim_end_matches('.').into() }
}

/// Rows of cells as indented lines, each column as wide as its widest cell.
pub fn aligned(rows: &[Vec<String>]) -> String {
    let mut table = comfy_table::Table::new();
    table.load_style(comfy_table::presets::NOTHING);
    table.add_rows(
        rows.iter().map(|row| row.iter().map(|cell| printable(cell)).collect::<Vec<_>>()),
    );
    for column in table.column_iter_mut() {
        column.set_padding((2, 0)).set_constraint(UpperBoundary(Width::Fixed(WIDEST_COLUMN)));
    }
    table.lines().map(|line| line.trim_end().to_owned() + "\n").collect()
}

/// A paragraph in lines of about 100 characters, the later ones indented.
pub fn wrapped(text: &str) -> String {
    let (mut lines, mut width) = (String::new(), 0);
    for word in printable(text).split_whitespace() {
        let length = word.chars().count();
        if width > 0 {
            let fits = width + length < 100;
            lines += if fits { " " } else { "\n  " };
            width = if fits { width + 1 } else { 2 };
        }
        lines += word;
        width += length;
    }
    lines + "\n"
}
