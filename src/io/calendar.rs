//! The parts of a date and a time of day, as they are written.

use std::borrow::Cow;
use std::cell::RefCell;

use jiff::civil::{Date, Time};
use jiff::fmt::strtime::BrokenDownTime;
use jiff::fmt::temporal::{DateTimeParser, Pieces};
use jiff::tz::Offset;

use super::{Pattern, pattern};

pub(super) const SECOND: i64 = 1_000_000_000;
pub(super) const DAY: i64 = 86_400 * SECOND;
static HOUR_ALONE: Pattern = Pattern::new(|| pattern(r"(?i)\d+ *[ap]\.?m"));
static WORD: Pattern = Pattern::new(|| pattern(r"\d+|[^\d\s[:punct:]]+"));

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
    /// Days since 1970 in each [`DateOrder`](super::DateOrder), where that makes a date.
    pub(super) days: [Option<i64>; 3],
    /// What stands between the parts, unless a month's name or a leading year shows their order.
    pub(super) separator: Option<char>,
}

pub(super) fn parse(text: &str) -> Option<Stamp> {
    let text = text.strip_prefix('[').and_then(|text| text.strip_suffix(']')).unwrap_or(text);
    let (date, clock, offset) = iso_8601(text).or_else(|| other_form(text))?;
    // A larger offset is the end of a range, as in 20:30-20:45.
    let offset = offset.map(|offset| i64::from(offset.seconds()) * SECOND);
    offset.is_none_or(|it| it.abs() < 15 * 3600 * SECOND).then_some(Stamp { date, clock, offset })
}

type Parts = (Option<WrittenDate>, Option<i64>, Option<Offset>);

fn iso_8601(text: &str) -> Option<Parts> {
    let pieces = Pieces::parse(Some(text).filter(|text| leading_digits(text) >= 4)?).ok()?;
    let date = WrittenDate { days: [Some(days(pieces.date())); 3], separator: None };
    let clock = pieces.time().map(|time| time.duration_since(Time::MIN).as_nanos() as i64);
    Some((Some(date), clock, pieces.to_numeric_offset()))
}

/// Finds where the clock starts, and reads what stands before it and after it.
fn other_form(text: &str) -> Option<Parts> {
    const SPACES: [char; 2] = ['\u{a0}', '\u{202f}'];
    let text = match text.contains(',') || !text.is_ascii() {
        true => Cow::Owned(text.replace(',', ".").replace(SPACES, " ")),
        false => Cow::Borrowed(text),
    };
    let number_before = |end: usize| text[..end].trim_end_matches(char::is_numeric).len();
    let mut hours = text.match_indices(':').map(|(colon, _)| (number_before(colon), colon));
    // In 28/02/24:20:30 and 28.02.24:20:30, the number before the first colon ends the date.
    let is_open = |date: &str| {
        let lacks_a_part = date.matches('.').count() == 2 && !date.contains([' ', '/', '-']);
        date.ends_with(['-', '/']) || date.ends_with('.') && lacks_a_part
    };
    let is_hour = |&(at, end): &(_, _)| at == 0 || end - at <= 2 && !is_open(&text[..at]);
    let first = text.find(|c: char| c.is_ascii_digit())?;
    let start = match (leading_digits(&text[first..]), hours.find(is_hour)) {
        (compact @ (6 | 8..), _) => first + compact.min(8),
        (_, Some((hour, _))) => hour,
        _ if !text.contains(['m', 'M']) => text.len(),
        _ => HOUR_ALONE.find(&text).map_or(text.len(), |hour| hour.start()),
    };
    if start == text.len() {
        return Some((Some(date(&text)?), None, None));
    }
    let (clock, rest) = clock(text[start..].trim_start_matches(['T', 't', ' ', '.', ':', '_']))?;
    let mut before = Cow::Borrowed(text[..start].trim_end_matches(['T', 't']));
    let mut zone = Cow::Borrowed(rest);
    // C's asctime writes the year after the clock.
    if let Some(year) = rest.split(' ').find(|word| word.len() == 4 && leading_digits(word) == 4) {
        (before, zone) = (format!("{before} {year}").into(), rest.replacen(year, "", 1).into());
    }
    let date = if before.is_empty() { None } else { Some(date(&before).filter(|_| clock <= DAY)?) };
    Some((date, Some(clock), if zone.is_empty() { None } else { Some(offset(&zone)?) }))
}

/// Nanoseconds since midnight, and the text that follows. The hour may be past 23, as in a timetable.
pub(super) fn clock(text: &str) -> Option<(i64, &str)> {
    let parts = text.bytes().take_while(|&byte| byte.is_ascii_digit() || byte == b':');
    let (width, format) = match (leading_digits(text), parts.filter(|&it| it == b':').count()) {
        (width @ 1..=4, 2) => (width, ":%M:%S%.f"),
        (width @ 1..=4, 1) => (width, ":%M"),
        (width @ 1..=2, 0) => (width, ""),
        (4, 0) => (2, "%M"),
        (6, 0) => (2, "%M%S%.f"),
        _ => return None,
    };
    let (time, length) = BrokenDownTime::parse_prefix(format, &text[width..]).ok()?;
    let (mut hour, rest): (i64, _) = (text[..width].parse().ok()?, &text[width + length..]);
    let finer = time.subsec_nanosecond().map_or(0, |_| leading_digits(rest));
    let mut rest = rest[finer..].trim_start();
    if let Some(after) = rest.strip_prefix(['a', 'A', 'p', 'P']) {
        let noon = if rest.starts_with(['p', 'P']) { 12 } else { 0 };
        hour = (1..=12).contains(&hour).then_some(noon + hour % 12)?;
        rest =
            after.trim_start_matches('.').strip_prefix(['m', 'M'])?.trim_start_matches(['.', ' ']);
    }
    let [minute, second] = [time.minute(), time.second()].map(|it| i64::from(it.unwrap_or(0)));
    let fraction = i64::from(time.subsec_nanosecond().unwrap_or(0));
    Some((((hour * 60 + minute) * 60 + second) * SECOND + fraction, rest))
}

fn date(text: &str) -> Option<WrittenDate> {
    thread_local!(static LATEST: RefCell<(String, Option<WrittenDate>)> = RefCell::default());
    // A log repeats each date many times, and to try it in every order is slow.
    LATEST.with_borrow_mut(|latest| {
        if latest.0 != text {
            *latest = (text.to_owned(), date_in_every_order(text));
        }
        latest.1
    })
}

fn date_in_every_order(text: &str) -> Option<WrittenDate> {
    const NAME: usize = 0;
    let words = WORD.find_iter(text).map(|word| word.as_str()).filter(|&word| word != "at");
    let in_short = |word| if str::eq_ignore_ascii_case(word, "sept") { "sep" } else { word };
    let words = Vec::from_iter(words.map(in_short));
    let has_weekday = matches!(words.len(), 2 | 4) && leading_digits(words[0]) == NAME;
    let words = &words[usize::from(has_weekday)..];
    let formats = match Vec::from_iter(words.iter().map(|word| leading_digits(word)))[..] {
        [8] | [4, 1 | 2, 1 | 2] => ["%Y %m %d"; 3],
        [4, NAME, 1 | 2] => ["%Y %b %d"; 3],
        [1 | 2, NAME, 4] => ["%d %b %Y"; 3],
        [1 | 2, NAME, 2] => ["%d %b %y"; 3],
        [NAME, 1 | 2, 4] => ["%b %d %Y"; 3],
        [NAME, 1 | 2, 2] => ["%b %d %y"; 3],
        [1 | 2, 1 | 2, 4] => ["%d %m %Y", "%m %d %Y", ""],
        [6] | [2, 1 | 2, 2] => ["%d %m %y", "%m %d %y", "%y %m %d"],
        [1, 1 | 2, 2] => ["%d %m %y", "%m %d %y", ""],
        [2, 1 | 2, 1] => ["", "", "%y %m %d"],
        _ => return None,
    };
    let is_in_full = words.iter().any(|word| word.len() > 3 && leading_digits(word) == NAME);
    let read = |format: &str| {
        let format = format.replace("%b", if is_in_full { "%B" } else { "%b" });
        Date::strptime(format, words.join(" ")).ok().map(days)
    };
    let mark = text.chars().find(|c| "/.-".contains(*c)).unwrap_or(' ');
    let separator = (formats[0] != formats[2]).then_some(mark);
    Some(WrittenDate { days: formats.map(read), separator })
}

/// `Z`, `+01:00` or `GMT+1`. A zone's name after the offset adds nothing.
fn offset(zone: &str) -> Option<Offset> {
    let zone = zone.split(['[', '(']).next()?.trim();
    let (name, number) = zone.split_at(zone.find(['+', '-']).unwrap_or(zone.len()));
    // Other abbreviations, such as CST and IST, each stand for several zones.
    ["", "Z", "UTC", "GMT"].iter().find(|it| it.eq_ignore_ascii_case(name.trim()))?;
    let number = number.trim_end_matches(|c: char| c.is_ascii_uppercase() || c == ' ');
    let Some((sign, digits)) = number.split_at_checked(1) else {
        return (!name.is_empty()).then_some(Offset::UTC);
    };
    let padding = if leading_digits(digits) == 1 { "0" } else { "" };
    let zone = DateTimeParser::new().parse_time_zone([sign, padding, digits].concat());
    zone.ok()?.to_fixed_offset().ok()
}

fn days(date: Date) -> i64 {
    date.duration_since(Date::constant(1970, 1, 1)).as_hours() / 24
}

pub(super) fn leading_digits(text: &str) -> usize {
    text.bytes().take_while(u8::is_ascii_digit).count()
}
