//! What the zero of a file's times is, for labels and for the axes of plots.

use jiff::SignedDuration;
use jiff::civil::{Date, date};

const WEEKDAYS: [&str; 7] = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];

/// The time 0 of a file.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[doc(hidden)]
pub enum Origin {
    /// Its times count from any point.
    #[default]
    Elapsed,
    /// A midnight, of no known day.
    Midnight,
    /// The midnight that starts this day of a typical week, counted from a Monday.
    Weekday(i64),
    /// The midnight that starts this day, counted from 1970.
    Date(i64),
}

impl Origin {
    /// The origin that lies so many days later.
    pub fn later(self, days: i64) -> Self {
        match self {
            Self::Elapsed | Self::Midnight => self,
            Self::Weekday(day) => Self::Weekday(day + days),
            Self::Date(day) => Self::Date(day + days),
        }
    }

    /// Its day as `Mon` or `Mon 3 Mar`, if it has one.
    pub fn day_name(self) -> Option<String> {
        match self {
            Self::Elapsed | Self::Midnight => None,
            Self::Weekday(day) => Some(WEEKDAYS[day.rem_euclid(7) as usize].into()),
            Self::Date(_) => Some(self.date()?.strftime("%a %-d %b").to_string()),
        }
    }

    /// The days since the Monday before it. Without a calendar, the origin counts as one.
    pub fn weekday(self) -> i64 {
        match self {
            Self::Elapsed | Self::Midnight => 0,
            Self::Weekday(day) => day.rem_euclid(7),
            Self::Date(day) => (day + 3).rem_euclid(7),
        }
    }

    /// Seconds since a midnight as `08:30`, or as `08:30:15` where that differs.
    pub fn time_of_day(seconds: f64) -> String {
        let seconds = (seconds.round() as i64).rem_euclid(86_400);
        let clock = format!("{:02}:{:02}", seconds / 3600, seconds / 60 % 60);
        if seconds % 60 == 0 { clock } else { format!("{clock}:{:02}", seconds % 60) }
    }

    pub(super) fn date(self) -> Option<Date> {
        let Self::Date(day) = self else { return None };
        let since = SignedDuration::from_hours(24 * day.clamp(-10_000_000, 10_000_000));
        date(1970, 1, 1).checked_add(since).ok()
    }
}
