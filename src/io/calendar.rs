//! The parts of a date and a time of day, as they are written.

use jiff::civil::Date;

use super::options::DateOrder;

pub(super) const SECOND: i64 = 1_000_000_000;
pub(super) const DAY: i64 = 86_400 * SECOND;

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] =
    ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

/// A date, a time of day, or both.
#[derive(Debug, Clone, Copy)]
pub(super) struct Stamp {
    pub(super) date: Option<WrittenDate>,
    /// Nanoseconds since midnight.
    pub(super) clock: Option<i64>,
    /// Nanoseconds ahead of UTC.
    pub(super) offset: Option<i64>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct WrittenDate {
    parts: [Digits; 3],
    /// Set by a month's name or a leading year of four digits.
    pub(super) order: Option<DateOrder>,
    /// What stands between the parts, or 0.
    pub(super) separator: u8,
}

#[derive(Debug, Clone, Copy, PartialEq)]
struct Digits {
    value: u32,
    count: usize,
}

impl WrittenDate {
    /// Days since 1970, if the date exists when read in this order.
    pub(super) fn days(&self, order: DateOrder) -> Option<i64> {
        let [a, b, c] = self.parts;
        let (year, month, day) = match self.order.unwrap_or(order) {
            DateOrder::YearMonthDay => (a, b, c),
            DateOrder::DayMonthYear => (c, b, a),
            DateOrder::MonthDayYear => (c, a, b),
        };
        let year = match (year.count, year.value) {
            (4, year) => year,
            // The POSIX rule.
            (2, year @ ..69) => 2000 + year,
            (2, year) => 1900 + year,
            _ => return None,
        };
        if month.count > 2 || day.count > 2 {
            return None;
        }
        let date = Date::new(year as i16, month.value as i8, day.value as i8).ok()?;
        Some(date.duration_since(Date::constant(1970, 1, 1)).as_hours() / 24)
    }
}

pub(super) fn parse(text: &str) -> Option<Stamp> {
    let text = text.strip_prefix('[').and_then(|text| text.strip_suffix(']')).unwrap_or(text);
    let mut scanner = Scanner(text);
    let date = scanner.attempt(Scanner::date);
    if date.is_some() {
        if scanner.0.is_empty() {
            return Some(Stamp { date, clock: None, offset: None });
        }
        scanner.skip(&['T', 't', ' ', ',', ':', '_', '\u{a0}']);
    }
    let is_compact = date.is_some_and(|date| date.separator == 0);
    let clock = scanner.clock(is_compact).filter(|&clock| date.is_none() || clock <= DAY)?;
    scanner.skip(&[' ']);
    let offset = if scanner.0.is_empty() { None } else { Some(scanner.offset()?) };
    scanner.0.is_empty().then_some(Stamp { date, clock: Some(clock), offset })
}

/// The text that is still to be read.
#[derive(Clone, Copy)]
struct Scanner<'a>(&'a str);

impl<'a> Scanner<'a> {
    fn attempt<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mut trial = *self;
        let found = read(&mut trial)?;
        *self = trial;
        Some(found)
    }

    fn skip(&mut self, any_of: &[char]) {
        self.0 = self.0.trim_start_matches(any_of);
    }

    fn byte(&mut self, any_of: &[u8]) -> Option<u8> {
        let byte = self.0.bytes().next().filter(|byte| any_of.contains(byte))?;
        self.0 = &self.0[1..];
        Some(byte)
    }

    fn run(&mut self, belongs: impl Fn(&u8) -> bool, most: usize) -> &'a str {
        let (run, rest) = self.0.split_at(self.0.bytes().take(most).take_while(belongs).count());
        self.0 = rest;
        run
    }

    fn digits(&mut self, most: usize) -> Option<Digits> {
        let run = self.run(u8::is_ascii_digit, most);
        let value = run.bytes().fold(0, |value, digit| 10 * value + u32::from(digit - b'0'));
        (!run.is_empty()).then_some(Digits { value, count: run.len() })
    }

    fn sixtieths(&mut self, most: u32) -> Option<i64> {
        self.digits(2).filter(|it| it.count == 2 && it.value <= most).map(|it| it.value.into())
    }

    /// The position from 1 of a name, which may be cut to three letters or more.
    fn name(&mut self, names: &[&str]) -> Option<Digits> {
        self.attempt(|scanner| {
            let word = scanner.run(u8::is_ascii_alphabetic, 12);
            let starts = |name: &&str| {
                word.len() >= 3
                    && name.get(..word.len()).is_some_and(|it| it.eq_ignore_ascii_case(word))
            };
            Some(Digits { value: names.iter().position(starts)? as u32 + 1, count: 2 })
        })
    }

    fn date(&mut self) -> Option<WrittenDate> {
        const BETWEEN: &[char] = &[' ', '-', '/', '.', ','];
        let named = |parts, order| Some(WrittenDate { parts, order: Some(order), separator: b' ' });
        if !self.0.starts_with(|c: char| c.is_ascii_digit()) {
            self.name(&WEEKDAYS);
            self.skip(&[' ', ',', '.']);
            if let Some(month) = self.name(&MONTHS) {
                self.skip(BETWEEN);
                let day = self.digits(2)?;
                self.skip(BETWEEN);
                let year =
                    self.digits(4).filter(|year| year.count == 4 || !self.0.starts_with(':'))?;
                return named([month, day, year], DateOrder::MonthDayYear);
            }
        }
        let first = self.digits(8)?;
        if matches!(first.count, 6 | 8) {
            let part = |value, count| Digits { value, count };
            let (year, rest) = (part(first.value / 10_000, first.count - 4), first.value % 10_000);
            let parts = [year, part(rest / 100, 2), part(rest % 100, 2)];
            let order = (first.count == 8).then_some(DateOrder::YearMonthDay);
            return (first.count == 6 || year.value >= 1900).then_some(WrittenDate {
                parts,
                order,
                separator: 0,
            });
        }
        let separator = self.byte(b"-/. ")?;
        self.skip(&[' ']);
        if let Some(month) = self.name(&MONTHS) {
            self.skip(BETWEEN);
            let last = self.digits(4).filter(|last| last.count == 4 || !self.0.starts_with(':'))?;
            let order =
                if first.count == 4 { DateOrder::YearMonthDay } else { DateOrder::DayMonthYear };
            return named([first, month, last], order);
        }
        let second = self.digits(2).filter(|_| separator != b' ')?;
        self.byte(&[separator])?;
        self.skip(&[' ']);
        let third = self.digits(if first.count == 4 { 2 } else { 4 })?;
        let order = (first.count == 4).then_some(DateOrder::YearMonthDay);
        Some(WrittenDate { parts: [first, second, third], order, separator })
    }

    fn clock(&mut self, may_be_compact: bool) -> Option<i64> {
        let is_compact = may_be_compact && !self.0.bytes().take(3).any(|byte| byte == b':');
        let hour = i64::from(self.digits(if is_compact { 2 } else { 4 })?.value);
        let mut part = |most| {
            self.attempt(|scanner| {
                if !is_compact {
                    scanner.byte(b":")?;
                }
                scanner.sixtieths(most)
            })
        };
        let minute = part(59);
        // 60 is a leap second.
        let second = minute.and_then(|_| part(60));
        let mut fraction = 0;
        if second.is_some() && self.byte(b".,").is_some() {
            let digits = self.digits(9)?;
            fraction = i64::from(digits.value) * 10_i64.pow(9 - digits.count as u32);
            self.run(u8::is_ascii_digit, usize::MAX);
        }
        let hour = match self.attempt(Self::half_of_day) {
            Some(start) => (1..=12).contains(&hour).then_some(start + hour % 12)?,
            None => minute.and(Some(hour))?,
        };
        Some(((hour * 60 + minute.unwrap_or(0)) * 60 + second.unwrap_or(0)) * SECOND + fraction)
    }

    /// The hour at which AM or PM starts.
    fn half_of_day(&mut self) -> Option<i64> {
        self.skip(&[' ', '\u{a0}', '\u{202f}']);
        let letter = self.byte(b"aApP")?;
        self.skip(&['.']);
        self.byte(b"mM")?;
        self.skip(&['.']);
        Some(if letter.eq_ignore_ascii_case(&b'p') { 12 } else { 0 })
    }

    fn offset(&mut self) -> Option<i64> {
        let word = self.run(u8::is_ascii_alphabetic, 4);
        // Other abbreviations, such as CST and IST, each stand for several zones.
        if !["", "Z", "UTC", "GMT"].iter().any(|name| name.eq_ignore_ascii_case(word)) {
            return None;
        }
        let Some(sign) = self.byte(b"+-") else { return (!word.is_empty()).then_some(0) };
        let hours = self.digits(2).filter(|hours| hours.value <= 14)?.value;
        let has_minutes =
            self.byte(b":").is_some() || self.0.starts_with(|c: char| c.is_ascii_digit());
        let minutes = i64::from(hours) * 60 + if has_minutes { self.sixtieths(59)? } else { 0 };
        // A zone's name after the offset adds nothing.
        self.skip(&[' ']);
        if self.0.starts_with('[') && self.0.ends_with(']') {
            self.0 = "";
        }
        self.run(u8::is_ascii_uppercase, 5);
        Some(if sign == b'-' { -minutes } else { minutes } * 60 * SECOND)
    }
}
