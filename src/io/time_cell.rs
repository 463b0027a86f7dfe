//! A workbook's time cells as lengths of time. A typed 3:20 is stored as 3 h 20 min, whatever was
//! meant, so only the whole column and its unit can tell.

use super::Assumption;
use super::record::Cell;
use crate::units::quoted;

/// The cell as it would be typed, if it is a time cell without seconds: `03:20` for 03:20:00.
pub(super) fn as_typed(cell: Cell<'_>) -> Option<&str> {
    cell.text.strip_suffix(":00").filter(|_| is_time(cell))
}

fn is_time(cell: Cell<'_>) -> bool {
    cell.is_typed && cell.text.contains(':') && !cell.text.contains([' ', '{', '['])
}

/// Whether a column's time cells were typed as minutes and seconds, and what to say of them.
pub(super) fn judge<'a>(
    name: &str,
    cells: impl Iterator<Item = Cell<'a>>,
    unit: Option<f64>,
    given_unit: Option<f64>,
) -> (bool, Option<Assumption>) {
    let times: Vec<_> = cells.filter(|&cell| is_time(cell)).map(as_typed).collect();
    let lacks_seconds = times.iter().all(Option::is_some);
    let is_in_minutes = unit == Some(60.0);
    // Under an hour, 00:03:00 is most likely three minutes, unless the caller speaks up.
    let long = times.iter().flatten().find(|text| !text.starts_with("00:"));
    let short = times.iter().flatten().next().filter(|_| given_unit == Some(60.0) && lacks_seconds);
    let is_settled = unit == Some(3600.0) || !(lacks_seconds || is_in_minutes);
    let Some(example) = long.or(short).filter(|_| !is_settled) else { return (false, None) };
    let is_shifted = lacks_seconds && is_in_minutes;
    let reading = if is_shifted {
        "minutes and seconds, though the workbook holds hours and minutes"
    } else {
        "hours and minutes, which is how a workbook holds a typed m:ss too"
    };
    let text = format!("in column {}, the time {example} is read as {reading}", quoted(name));
    (is_shifted, Some(Assumption { text, is_doubtful: unit.is_none() }))
}
