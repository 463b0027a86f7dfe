//! An axis of clock times and days, on which the hours that are closed take almost no room.

use lindley::io::Origin;

use super::axis::{Axis, DAY, HOUR, MINUTE, multiples, span};

/// The room that a time of day and a date need, as shares of the axis.
const TIME_WIDTH: f64 = 0.07;
const DATE_WIDTH: f64 = 0.125;
/// A shorter break, such as lunch, keeps its length.
const LEAST_FOLD: f64 = 3.0 * HOUR;

/// `None` if the times are on no clock, or span too little or too much for one. `breaks` are the
/// stretches in which nothing is drawn, in order.
pub(super) fn axis(origin: Origin, times: &[f64], breaks: &[(f64, f64)]) -> Option<Axis> {
    let ends = span(times.iter().copied());
    let most_days = if origin.day_name().is_some() { 1e5 } else { 2.0 };
    if origin == Origin::Elapsed || !(5.0..=most_days * DAY).contains(&(ends.1 - ends.0)) {
        return None;
    }
    let folds: Vec<(f64, f64)> =
        breaks.iter().copied().filter(|it| it.1 - it.0 >= LEAST_FOLD).collect();
    let mut axis = Axis::folded(ends, folds);
    let within_day = [1.0, 5.0, 15.0, 30.0].into_iter().flat_map(|it| [it, it * MINUTE]);
    let steps = within_day.chain([1.0, 2.0, 3.0, 4.0, 6.0, 12.0].map(|it| it * HOUR));
    let width = |step: f64| if step < MINUTE { DATE_WIDTH } else { TIME_WIDTH };
    let step = steps.filter(|&step| step >= width(step) * axis.length()).fold(DAY, f64::min);
    let (first, last) = ((ends.0 / DAY).floor() as i64, (ends.1 / DAY).ceil() as i64 - 1);
    let name = |day: i64| origin.later(day).day_name();
    if step < DAY {
        let ticks = axis.stretches().flat_map(|open| multiples(open, step, Origin::time_of_day));
        axis.ticks = axis.spaced(ticks, 0.9 * width(step));
    }
    match name(first) {
        None => axis.label = "time of day".into(),
        Some(day) if first == last => axis.label = format!("time of day, {day}"),
        // Each day's name stands under the middle of its open hours.
        Some(_) if axis.length() < 32.0 * DAY => {
            let middle = |day: i64| {
                let (from, to) = (day as f64 * DAY, (day + 1) as f64 * DAY);
                let open = axis
                    .stretches()
                    .map(|it| (it.0.max(from), it.1.min(to)))
                    .filter(|it| it.0 < it.1);
                let (from, to) = open.max_by(|a, b| (a.1 - a.0).total_cmp(&(b.1 - b.0)))?;
                Some((0.5 * (from + to), name(day)?))
            };
            let room =
                if matches!(origin, Origin::Date(_)) { DATE_WIDTH } else { 0.7 * TIME_WIDTH };
            let days = axis.spaced((first..=last).filter_map(middle), room);
            if step < DAY { axis.lower_ticks = days } else { axis.ticks = days }
        }
        Some(_) => {
            let mondays = (first..=last).filter(|&day| origin.later(day).weekday() == 0);
            axis.ticks = axis
                .spaced(mondays.filter_map(|day| Some((day as f64 * DAY, name(day)?))), DATE_WIDTH);
        }
    }
    Some(axis)
}
