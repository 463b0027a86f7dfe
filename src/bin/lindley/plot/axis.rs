//! The range of an axis, and round ticks on it.

use crate::table::{self, Unit};

pub(super) const MINUTE: f64 = 60.0;
pub(super) const HOUR: f64 = 3600.0;
pub(super) const DAY: f64 = 86_400.0;

#[derive(Debug, Clone, Default)]
pub(super) struct Axis {
    /// With its unit, unless the ticks show that.
    pub(super) label: String,
    pub(super) ticks: Vec<(f64, String)>,
    /// A second row of names, in the label's place.
    pub(super) lower_ticks: Vec<(f64, String)>,
    ends: (f64, f64),
    is_log: bool,
    folds: Vec<(f64, f64)>,
    /// The length that the folds take away, up to the end of each.
    lost: Vec<f64>,
}

impl Axis {
    /// Where a value lies, from 0 to 1. It is not finite for one that the axis cannot show.
    pub(super) fn place(&self, value: f64) -> f64 {
        let [value, low, high] = [value, self.ends.0, self.ends.1]
            .map(|it| if self.is_log { it.ln() } else { self.unfolded(it) });
        (value - low) / (high - low)
    }

    /// From the least value to the greatest.
    pub(super) fn horizontal(
        (name, unit): &(String, Unit),
        values: &[f64],
        most_ticks: usize,
    ) -> Self {
        let ends = span(values.iter().copied());
        let (label, size) = in_unit(name, *unit, ends);
        let step = step(ends, size, values, most_ticks);
        Self {
            label,
            ticks: multiples(ends, step, |it| table::rounded(it / size, 8)),
            ends,
            ..Self::default()
        }
    }

    /// From tick to tick, and from 0 unless the values are shares that keep to the upper half.
    pub(super) fn vertical(quantity: &(String, Unit), values: &[f64], most_ticks: usize) -> Self {
        let is_high_share =
            quantity.1 == Unit::Share && values.iter().all(|it| (0.5..=1.0).contains(it));
        let ends = match is_high_share && !values.is_empty() {
            true => span(values.iter().flat_map(|it| [it - 0.01, (it + 0.01).min(1.0)])),
            false => span(values.iter().copied().chain([0.0])),
        };
        let (label, size) = in_unit(&quantity.0, quantity.1, ends);
        let step = step(ends, size, values, most_ticks);
        let ends = ((ends.0 / step + 1e-9).floor() * step, (ends.1 / step - 1e-9).ceil() * step);
        Self {
            label,
            ticks: multiples(ends, step, |it| table::rounded(it / size, 8)),
            ends,
            ..Self::default()
        }
    }

    /// For positive values, with ticks such as 10 s, 1 min and 10 min.
    pub(super) fn logarithmic(
        (name, unit): &(String, Unit),
        values: &[f64],
        most_ticks: usize,
    ) -> Self {
        let (low, high) = if values.is_empty() { (0.1, 1.0) } else { span(values.iter().copied()) };
        let (label, size) = match unit {
            Unit::Rate => in_unit(name, *unit, (low, high)),
            _ => (name.clone(), 1.0),
        };
        let (low, high) = ((low / size).max(1e-300), (high / size).clamp(2e-300, 1e300));
        let covering = |multiples: &[f64]| {
            let mut rungs = ladder(*unit, multiples);
            rungs.truncate(rungs.partition_point(|&it| it < high * (1.0 - 1e-6)) + 1);
            let below = rungs.partition_point(|&it| it <= low * (1.0 + 1e-6));
            rungs.split_off(below.saturating_sub(1).min(rungs.len() - 2))
        };
        let rungs = Some(covering(&[1.0, 2.0, 5.0])).filter(|it| it.len() <= most_ticks + 1);
        let rungs = rungs.unwrap_or_else(|| covering(&[1.0]));
        let tick = |&value: &f64| match unit {
            Unit::Time => (value, round_time(value)),
            Unit::Share => (value, unit.show(value)),
            Unit::Rate | Unit::Plain => (value * size, table::rounded(value, 4)),
        };
        let ticks =
            rungs.iter().rev().step_by((rungs.len() - 1).div_ceil(most_ticks)).map(tick).collect();
        Self {
            label,
            ticks,
            ends: (rungs[0] * size, rungs[rungs.len() - 1] * size),
            is_log: true,
            ..Self::default()
        }
    }

    /// A linear axis without ticks, on which each of the `folds` shrinks to a thin gap.
    pub(super) fn folded(ends: (f64, f64), folds: Vec<(f64, f64)>) -> Self {
        let mut axis = Self { ends, folds, ..Self::default() };
        let open: f64 = axis.stretches().map(|it| it.1 - it.0).sum();
        let gap = open * (0.15 / (axis.folds.len() + 1) as f64).min(0.02);
        let mut lost = 0.0;
        let add = |fold: &(f64, f64)| {
            lost += (fold.1 - fold.0 - gap).max(0.0);
            lost
        };
        axis.lost = axis.folds.iter().map(add).collect();
        axis
    }

    /// The stretches between the folds.
    pub(super) fn stretches(&self) -> impl Iterator<Item = (f64, f64)> {
        let starts = [self.ends.0].into_iter().chain(self.folds.iter().map(|it| it.1));
        starts.zip(self.folds.iter().map(|it| it.0).chain([self.ends.1]))
    }

    /// From end to end, less what the folds take away.
    pub(super) fn length(&self) -> f64 {
        self.unfolded(self.ends.1) - self.ends.0
    }

    /// A value within a fold stands at the fold's start.
    fn unfolded(&self, value: f64) -> f64 {
        let passed = self.folds.partition_point(|fold| fold.1 <= value);
        let value =
            self.folds.get(passed).filter(|fold| fold.0 < value).map_or(value, |fold| fold.0);
        value - passed.checked_sub(1).map_or(0.0, |last| self.lost[last])
    }

    /// The ticks that lie on the axis, each at least this share of it after the one before.
    pub(super) fn spaced(
        &self,
        ticks: impl Iterator<Item = (f64, String)>,
        share: f64,
    ) -> Vec<(f64, String)> {
        let mut kept: Vec<(f64, String)> = Vec::new();
        for tick in ticks {
            if self.place(tick.0) >= kept.last().map_or(-1e-9, |last| self.place(last.0) + share) {
                kept.push(tick);
            }
        }
        kept
    }
}

/// The least and greatest value, moved apart if ticks could not tell them from each other.
pub(super) fn span(values: impl Iterator<Item = f64>) -> (f64, f64) {
    match values.map(|value| (value, value)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))) {
        Some((low, high)) if high - low > 1e-7 * high.abs().max(1e-290) => (low, high),
        Some((low, high)) if high.abs() > 1e-290 => {
            (low - 0.05 * low.abs(), high + 0.05 * high.abs())
        }
        _ => (0.0, 1.0),
    }
}

/// An axis's label with the unit that suits its ends, and that unit's size.
fn in_unit(name: &str, unit: Unit, (low, high): (f64, f64)) -> (String, f64) {
    let (symbol, size) = match (unit, high.abs().max(low.abs())) {
        (Unit::Time, greatest) => table::time_unit(greatest),
        (Unit::Rate, 1.0..) => ("per second", 1.0),
        (Unit::Rate, _) => ("per hour", 1.0 / HOUR),
        (Unit::Share, _) => ("%", 0.01),
        (Unit::Plain, _) => return (name.to_owned(), 1.0),
    };
    (format!("{name} ({symbol})"), size)
}

/// One, two or five times a power of ten, in a unit of this `size`. Counts get whole steps.
fn step((low, high): (f64, f64), size: f64, values: &[f64], most_ticks: usize) -> f64 {
    let least = (high - low) / size / most_ticks as f64;
    let power = 10f64.powf(least.log10().floor());
    let step = [1.0, 2.0, 5.0].into_iter().find(|it| it * power >= least).unwrap_or(10.0) * power;
    let are_counts = size == 1.0 && high - low >= 2.0 && values.iter().all(|it| it.fract() == 0.0);
    size * if are_counts { step.max(1.0) } else { step }
}

pub(super) fn multiples(
    (low, high): (f64, f64),
    step: f64,
    name: impl Fn(f64) -> String,
) -> Vec<(f64, String)> {
    let (first, last) = ((low / step - 1e-6).ceil() as i64, (high / step + 1e-6).floor() as i64);
    (first..=last).take(100).map(|count| (count as f64 * step, name(count as f64 * step))).collect()
}

/// These multiples of every power of ten, in order. A time's are those of its own unit.
fn ladder(unit: Unit, multiples: &[f64]) -> Vec<f64> {
    let all =
        || (-301..=301).flat_map(|power| multiples.iter().map(move |it| it * 10f64.powi(power)));
    if unit != Unit::Time {
        return all().collect();
    }
    let units = [(1.0, 0.0..30.0), (MINUTE, 1.0..30.0), (HOUR, 1.0..11.0), (DAY, 1.0..1e300)];
    let of_unit = |(size, range): (f64, std::ops::Range<f64>)| {
        all().filter(move |it| range.contains(it)).map(move |it| it * size)
    };
    units.into_iter().flat_map(of_unit).collect()
}

fn round_time(seconds: f64) -> String {
    let units = [("d", DAY), ("h", HOUR), ("min", MINUTE)];
    let (name, size) =
        units.into_iter().find(|it| seconds >= it.1).unwrap_or(table::time_unit(seconds * 1.001));
    format!("{} {name}", table::rounded(seconds / size, 4))
}
