//! The replays of a log over time: as CSV, and as plots.

use std::path::Path;

use lindley::deferral::{Policy, Replay};
use lindley::io::{Origin, SiteLog};

use crate::failure::{Failure, Outcome};
use crate::output::write_file;
use crate::plot::{self, Chart, Mark};
use crate::table::Unit;

const DAY: f64 = 86_400.0;
/// What a spreadsheet can open.
const MOST_ROWS: f64 = 1e6;
/// About one for each pixel of a plot's width.
const PLOT_STEPS: u32 = 720;
const CAPS: u32 = 32;

pub fn key(replay: &Replay) -> &'static str {
    replay.policy().map_or("random_subset", |policy| policy.name())
}

/// From the first arrival until the last policy has ended.
fn extent(replays: &[Replay]) -> (f64, f64) {
    let steps = replays.iter().flat_map(|replay| replay.capacity().steps());
    steps.fold((f64::MAX, f64::MIN), |(start, end), step| (start.min(step.0), end.max(step.1)))
}

/// A row for each window, with each policy's mean capacity in it.
pub fn write(path: &Path, log: &SiteLog, replays: &[Replay], window: f64) -> Outcome<()> {
    let (start, end) = extent(replays);
    let (first, last) = ((start / window).floor(), (end / window).ceil());
    if last - first > MOST_ROWS {
        return Err(Failure::usage("the load profile would pass 1e6 rows: give a longer --window"));
    }
    let unit = log.power_unit().map(|unit| format!("_{unit}")).unwrap_or_default();
    let names: String = replays.iter().map(|replay| format!(",{}{unit}", key(replay))).collect();
    let mut text = format!("start{names}\n");
    for index in (first as i64..last as i64).map(|index| index as f64) {
        let (from, to) = (index * window, (index + 1.0) * window);
        text += &log.date_and_time(from).unwrap_or_else(|| from.to_string());
        for replay in replays {
            text += &format!(",{}", replay.capacity().between(from, to)?.mean());
        }
        text.push('\n');
    }
    write_file(path, text.as_bytes())
}

/// The day of the highest peak without deferral, and the energy that each cap costs.
pub fn draw(path: &Path, log: &SiteLog, replays: &[Replay], bound: Option<f64>) -> Outcome<()> {
    let name =
        |replay: &Replay| replay.policy().map_or("Random subset".into(), |it| it.to_string());
    let unit = log.power_unit();
    let axis =
        |what: &str, ending: &str| unit.map_or(what.into(), |it| format!("{what} ({it}{ending})"));
    let undeferred = replays[0].capacity();
    let (midnight, (start, end)) = ((undeferred.peak_time() / DAY).floor() * DAY, extent(replays));
    let (from, to) = (start.max(midnight), end.min(midnight + DAY));
    let date =
        log.date_and_time(midnight).and_then(|it| Some(format!(", {}", it.split_once(' ')?.0)));
    let title = format!("The day of the peak{}", date.unwrap_or_default());
    let mut day = Chart::new(title, ("time of day", Unit::Time), (&axis("power", ""), Unit::Plain));
    let edge = |step: u32| from + (to - from) * f64::from(step) / f64::from(PLOT_STEPS);
    for replay in replays {
        let mut corners = Vec::new();
        for (left, right) in (0..PLOT_STEPS).map(|step| (edge(step), edge(step + 1))) {
            let peak = replay.capacity().between(left, right.max(left.next_up()))?.peak();
            // A level stretch needs only its two ends.
            if corners.pop_if(|last: &mut (f64, f64)| last.1 == peak).is_none() {
                corners.push((left - midnight, peak));
            }
            corners.push((right - midnight, peak));
        }
        day = day.with(Mark::Line, name(replay), corners);
    }
    let floor = bound.into_iter().flat_map(|peak| [(from - midnight, peak), (to - midnight, peak)]);
    let day = day.with(Mark::Limit, "least possible peak", floor).with_clock(Origin::Midnight);

    let hours = |replay: &Replay| (replay.capacity().peak(), replay.shortfall() / 3600.0);
    let lowest = 0.5 * replays.iter().map(|it| it.capacity().peak()).fold(f64::MAX, f64::min);
    let mut curve = Vec::new();
    for share in (0..=CAPS).map(|step| f64::from(step) / f64::from(CAPS)).filter(|_| lowest > 0.0) {
        let max_power = lowest * (undeferred.peak() / lowest).powf(share);
        curve.push((
            max_power,
            hours(&log.site().replay(Policy::CappedLeastLaxity { max_power })?).1,
        ));
    }
    let (x, y) = (axis("cap or peak", ""), axis("energy lost or late", "h"));
    let mut cost = Chart::new("What a lower peak costs", (&x, Unit::Plain), (&y, Unit::Plain));
    for replay in replays {
        cost = match replay.policy() {
            Some(Policy::CappedLeastLaxity { .. }) => {
                cost.with(Mark::Line, name(replay), curve.clone())
            }
            _ => cost.with(Mark::Points, name(replay), [hours(replay)]),
        };
    }
    plot::save(path, &[day, cost])
}
