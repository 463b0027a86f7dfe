//! Counts of calls by day and interval, the mean of like intervals, and how much those differ.

use std::collections::{BTreeMap, BTreeSet};

use crate::error::{Error, Result};
use crate::io::Origin;
use crate::require;
use crate::varying::Forecast;
use crate::warning::{WarningKind, Warnings};

pub(super) const DAY: f64 = 86_400.0;
const MOST_INTERVALS: u64 = 20_000_000;
/// Where this many calls are expected, none come by chance less than once in a thousand times.
const MISSED_CALLS: f64 = 7.0;

/// Which intervals of a log are alike, and so have one mean.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Profile {
    /// Those at the same time of day.
    Day,
    /// Those at the same time on the same day of the week. The week starts on Monday.
    Week,
}

/// The calls so far, by day from the origin and by interval of the day.
pub(super) struct Tally {
    interval: f64,
    /// An interval that the log does not reach has no count.
    days: BTreeMap<i64, Vec<Option<u32>>>,
    span: (f64, f64),
}

/// The expected calls of each interval.
#[derive(Debug, Clone)]
pub(super) struct Counts {
    pub(super) interval: f64,
    pub(super) origin: Origin,
    profile: Option<Profile>,
    /// Starts and calls, in order of time.
    calls: Vec<(f64, f64)>,
    pub(super) days: u64,
    pub(super) dispersion: Result<f64>,
    pub(super) error: Option<f64>,
}

/// The counts of one set of like intervals.
#[derive(Debug, Clone, Copy, Default)]
struct Alike {
    intervals: f64,
    sum: f64,
    squares: f64,
}

impl Alike {
    fn mean(self) -> f64 {
        self.sum / self.intervals
    }

    /// The summed squares of the counts about their mean.
    fn scatter(self) -> f64 {
        (self.squares - self.sum * self.mean()).max(0.0)
    }
}

impl Tally {
    pub(super) fn new(interval: f64) -> Self {
        Self { interval, days: BTreeMap::new(), span: (f64::INFINITY, f64::NEG_INFINITY) }
    }

    pub(super) fn add(&mut self, time: f64) -> Result<()> {
        let ((day, slot), slots) = (self.place(time), (DAY / self.interval) as usize);
        let counts = self.days.entry(day).or_insert_with(|| vec![Some(0); slots]);
        counts[slot] = counts[slot].map(|calls| calls + 1);
        self.span = (self.span.0.min(time), self.span.1.max(time));
        let intervals = (self.days.len() * slots) as u64;
        require::limit("the number of intervals on the days of a log", intervals, MOST_INTERVALS)
            .map(drop)
    }

    fn place(&self, time: f64) -> (i64, usize) {
        let (slot, slots) = ((time / self.interval).floor() as i64, (DAY / self.interval) as i64);
        (slot.div_euclid(slots), slot.rem_euclid(slots) as usize)
    }

    pub(super) fn counts(
        mut self,
        profile: Option<Profile>,
        origin: Origin,
    ) -> Result<(Counts, Warnings)> {
        let Some(&first_day) = self.days.keys().next() else {
            return Err(Error::no_answer("a forecast from the log", "every call is left out"));
        };
        // A log without a calendar starts its weeks on its first day.
        let shift = if origin.day_name().is_some() { origin.weekday() } else { -first_day };
        let kind =
            |day: i64| if profile == Some(Profile::Day) { 0 } else { (day + shift).rem_euclid(7) };
        let mut warnings = Warnings::default();
        if origin == Origin::Midnight && self.days.len() == 1 {
            let message = "the times have no dates, so all calls count as one day's; if there are several, give `with_date_column`";
            warnings.push(WarningKind::AmbiguousInput, message);
        }
        self.settle_ends(profile.map(|_| &kind), origin, &mut warnings);
        let mut alike = BTreeMap::<(i64, usize), Alike>::new();
        for (day, slot, calls) in self.observed() {
            let set = alike.entry((kind(day), slot)).or_default();
            *set = Alike {
                intervals: set.intervals + 1.0,
                sum: set.sum + calls,
                squares: set.squares + calls * calls,
            };
        }
        let start = |day: i64, slot: usize| day as f64 * DAY + slot as f64 * self.interval;
        let calls: Vec<(f64, f64)> = match profile {
            Some(_) => {
                alike.iter().map(|(&(day, slot), set)| (start(day, slot), set.mean())).collect()
            }
            None => self.observed().map(|(day, slot, calls)| (start(day, slot), calls)).collect(),
        };
        Forecast::require_room_for(calls.iter().filter(|it| it.1 > 0.0).count())?;
        let busy: Vec<Alike> = alike.into_values().filter(|set| set.sum > 0.0).collect();
        let dispersion = dispersion(&busy);
        if let Some(profile) = profile {
            self.warn_of_days(profile, origin, &kind, &mut warnings);
            if let Err(error) = &dispersion {
                let message = format!(
                    "{error}; the plan allows for no difference between days, unless you give a forecast error"
                );
                warnings.push(WarningKind::LeftOut, message);
            }
        }
        let origin = match (profile, origin) {
            (Some(Profile::Week), Origin::Date(_)) => Origin::Weekday(0),
            (Some(Profile::Day), Origin::Date(_)) => Origin::Midnight,
            _ => origin,
        };
        let (interval, days, error) =
            (self.interval, self.days.len() as u64, profile.map(|_| error(&busy)));
        Ok((Counts { interval, origin, profile, calls, days, dispersion, error }, warnings))
    }

    /// The day, the interval and the calls of each count.
    fn observed(&self) -> impl Iterator<Item = (i64, usize, f64)> {
        self.days.iter().flat_map(|(&day, counts)| {
            counts
                .iter()
                .enumerate()
                .filter_map(move |(slot, calls)| Some((day, slot, f64::from((*calls)?))))
        })
    }

    /// Before the first call and after the last, either nobody called or nothing was logged. Like
    /// days tell which: where they have many calls, that stretch gets no count, and otherwise 0.
    fn settle_ends(
        &mut self,
        kind: Option<&impl Fn(i64) -> i64>,
        origin: Origin,
        warnings: &mut Warnings,
    ) {
        let slots = (DAY / self.interval) as usize;
        let [(first_day, first), (last_day, last)] =
            [self.span.0, self.span.1].map(|it| self.place(it));
        let part = |time: f64| (time / self.interval).rem_euclid(1.0);
        let ends = [
            ("starts", self.span.0, first_day, first, 0..first, part(self.span.0)),
            ("ends", self.span.1, last_day, last, last + 1..slots, 1.0 - part(self.span.1)),
        ];
        for (_, _, day, _, outside, _) in ends.clone() {
            self.days.entry(day).and_modify(|counts| counts[outside].fill(None));
        }
        for (verb, time, day, edge, outside, unlogged) in ends {
            let is_like =
                |other: i64| other != day && kind.is_some_and(|kind| kind(other) == kind(day));
            let usual = |slot: usize| {
                let counts =
                    self.days.iter().filter(|it| is_like(*it.0)).filter_map(|it| it.1[slot]);
                let (days, sum) =
                    counts.fold((0.0, 0.0), |(days, sum), it| (days + 1.0, sum + f64::from(it)));
                (days > 0.0).then(|| sum / days)
            };
            let seen: Vec<(usize, f64)> =
                outside.filter_map(|slot| Some((slot, usual(slot)?))).collect();
            let (at_edge, own) = (usual(edge), self.days[&day][edge].map_or(0.0, f64::from));
            // Without a like day, the interval's own rate shows what its unlogged part would hold.
            let in_edge = unlogged * at_edge.unwrap_or((own - 1.0) / (1.0 - unlogged).max(1e-9));
            let is_cut = seen.iter().map(|it| it.1).sum::<f64>() + in_edge >= MISSED_CALLS;
            let Some(counts) = self.days.get_mut(&day) else { continue };
            let at = label(origin, None, time);
            match (is_cut, at_edge) {
                (false, _) => seen.iter().for_each(|it| counts[it.0] = Some(0)),
                (true, Some(_)) => {
                    counts[edge] = None;
                    warnings.push(WarningKind::Assumption, format!(
                        "the log {verb} at {at}, when like days have calls, so that day counts only for its whole intervals in the log"
                    ));
                }
                (true, None) if in_edge >= MISSED_CALLS => warnings.push(WarningKind::Assumption, format!(
                    "the log {verb} at {at}, within an interval, whose count may therefore be too low"
                )),
                (true, None) => {}
            }
        }
    }

    /// Says which days the profile lacks, which are missing from the log, and which are unlike their kind.
    fn warn_of_days(
        &self,
        profile: Profile,
        origin: Origin,
        kind: &impl Fn(i64) -> i64,
        warnings: &mut Warnings,
    ) {
        let mut totals = BTreeMap::<i64, Vec<(i64, f64)>>::new();
        let (first, last) = (self.place(self.span.0).0, self.place(self.span.1).0);
        for (&day, counts) in &self.days {
            totals
                .entry(kind(day))
                .or_default()
                .push((day, counts.iter().flatten().map(|&it| f64::from(it)).sum()));
        }
        let name = |day: i64| day_label(origin, None, day).unwrap_or_default();
        let lacking = (0..7).filter(|day| profile == Profile::Week && !totals.contains_key(day));
        let week = if origin.day_name().is_some() { Origin::Weekday(0) } else { Origin::Elapsed };
        if let Some(days) = listed(lacking.filter_map(|day| day_label(week, Some(profile), day))) {
            let cause = if last - first < 6 { "is shorter than a week" } else { "has no calls" };
            let link = if last - first < 6 { ", so it says nothing of" } else { " on" };
            warnings.push(
                WarningKind::LeftOut,
                format!("the log {cause}{link} {days}, which the plan leaves out"),
            );
        }
        if self.days.len() == 1 && profile == Profile::Day {
            let [from, to] = [self.span.0, self.span.1].map(Origin::time_of_day);
            warnings.push(
                WarningKind::LeftOut,
                format!(
                    "the log has one day, from {from} to {to}, and says nothing of other hours"
                ),
            );
        }
        // A weekday that never has calls is closed, and needs no remark each week.
        let worked: BTreeSet<i64> = self.days.keys().map(|day| day.rem_euclid(7)).collect();
        let is_worked = |day: &i64| worked.contains(&day.rem_euclid(7));
        let pairs = self.days.keys().zip(self.days.keys().skip(1));
        let gaps = pairs.flat_map(|(&day, &next)| day + 1..next.min(day + 367));
        if let Some(days) = listed(gaps.filter(is_worked).map(name)) {
            warnings.push(WarningKind::Assumption, format!("days without a call are taken as missing from the log, and lower no mean: {days}"));
        }
        let mut odd = Vec::new();
        for days in totals.values_mut().filter(|days| days.len() > 2) {
            days.sort_by(|a, b| a.1.total_cmp(&b.1));
            let usual = days[days.len() / 2].1;
            let is_whole =
                |day: i64| ![first, last].contains(&day) || !self.days[&day].contains(&None);
            let is_odd = |calls: f64| {
                !(0.5 * usual..=2.0 * usual).contains(&calls)
                    && (calls - usual).abs() > 4.0 * usual.sqrt()
            };
            odd.extend(
                days.iter()
                    .filter(|it| is_whole(it.0) && is_odd(it.1))
                    .map(|&(day, calls)| (day, calls, usual)),
            );
        }
        odd.sort_by_key(|it| it.0);
        if let Some(days) = listed(
            odd.iter().map(|(day, calls, usual)| format!("{} ({calls}, not {usual})", name(*day))),
        ) {
            let advice = if profile == Profile::Day {
                "take the week's profile, or leave them out"
            } else {
                "leave out a holiday or an outage"
            };
            warnings.push(
                WarningKind::PoorFit,
                format!(
                    "some days have under half or over twice the usual calls: {days}; {advice}"
                ),
            );
        }
    }
}

/// Pearson's statistic over its degrees of freedom.
fn dispersion(busy: &[Alike]) -> Result<f64> {
    let freedom: f64 = busy.iter().map(|set| set.intervals - 1.0).sum();
    (freedom > 0.0)
        .then(|| busy.iter().map(|set| set.scatter() / set.mean()).sum::<f64>() / freedom)
        .ok_or_else(|| {
            Error::no_answer(
                "the estimate of dispersion",
                "no interval of the day or week comes twice in the log",
            )
        })
}

/// A count with mean m, whose rate has a relative variance v, has the variance m + v m². So v comes
/// from the scatter beyond Poisson's. A coming rate differs from the mean of n counts by v m² + (m + v m²) / n.
fn error(busy: &[Alike]) -> f64 {
    let sum = |of: &dyn Fn(Alike) -> f64| busy.iter().map(|&set| of(set)).sum::<f64>();
    let excess = sum(&|set| set.scatter() - (set.intervals - 1.0) * set.mean());
    // The square of a mean is too large by that mean's variance.
    let scale =
        sum(&|set| (set.intervals - 1.0) * set.mean().powi(2) - set.scatter() / set.intervals);
    let between = if excess > 0.0 && scale > 0.0 { excess / scale } else { 0.0 };
    let of_means = sum(&|set| (set.mean() + between * set.mean().powi(2)) / set.intervals);
    (between + of_means / sum(&|set| set.mean().powi(2))).sqrt()
}

impl Counts {
    /// The intervals, less any stretch without calls that lasts `closed` or longer. The two ends of
    /// a profile are one stretch, with all of the period that the log does not reach.
    pub(super) fn while_open(&self, closed: f64) -> Vec<(f64, f64)> {
        let busy: Vec<f64> = self.calls.iter().filter(|it| it.1 > 0.0).map(|it| it.0).collect();
        let period = self.period().unwrap_or(f64::INFINITY);
        let is_open = |&&(start, calls): &&(f64, f64)| {
            let next = busy.partition_point(|&it| it < start);
            let gap = match (next.checked_sub(1), busy.get(next)) {
                (Some(before), Some(after)) => after - busy[before],
                _ => period + busy[0] - busy[busy.len() - 1],
            };
            calls > 0.0 || gap - self.interval < closed
        };
        self.calls.iter().filter(is_open).copied().collect()
    }

    /// Adds the first and the last interval of a profile's period, if they are closed.
    pub(super) fn to_whole_period(&self, open: Vec<(f64, f64)>) -> Vec<(f64, f64)> {
        let Some(period) = self.period() else { return open };
        let closed = |start: f64| open.iter().all(|it| it.0 != start).then_some((start, 0.0));
        let (first, last) = (closed(0.0), closed(period - self.interval));
        first.into_iter().chain(open).chain(last).collect()
    }

    fn period(&self) -> Option<f64> {
        self.profile.map(|profile| match profile {
            Profile::Day => DAY,
            Profile::Week => 7.0 * DAY,
        })
    }

    pub(super) fn label(&self, start: f64) -> String {
        label(self.origin, self.profile, start)
    }
}

/// `2025-03-03 09:00`, `Mon 09:00` or `09:00`.
fn label(origin: Origin, profile: Option<Profile>, time: f64) -> String {
    let (day, clock) =
        (day_label(origin, profile, (time / DAY).floor() as i64), Origin::time_of_day(time));
    day.map(|day| format!("{day} {clock}")).unwrap_or(clock)
}

fn day_label(origin: Origin, profile: Option<Profile>, day: i64) -> Option<String> {
    let midnight = origin.later(day);
    let is_plain = profile == Some(Profile::Day) || origin == Origin::Midnight && day == 0;
    let named = midnight.date().map(|date| date.to_string()).or(midnight.day_name());
    named.or_else(|| (!is_plain).then(|| format!("day {}", day + 1)))
}

/// A few names and the count of the rest, unless there are none.
fn listed(mut names: impl Iterator<Item = String>) -> Option<String> {
    let shown = Vec::from_iter(names.by_ref().take(6)).join(", ");
    match names.count() {
        0 => Some(shown).filter(|it| !it.is_empty()),
        more => Some(format!("{shown} and {more} more")),
    }
}
