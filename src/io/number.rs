//! Numbers with either decimal mark, and with their thousands grouped.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;

use super::calendar::leading_digits;
use super::options::DecimalMark;
use super::record::Cell;
use super::{Fault, Pattern, pattern};

const NOT_A_NUMBER: Fault = Fault::Bad("is not a number");
/// Digits and marks as East Asian keyboards type them.
const FULL_WIDTH: std::ops::RangeInclusive<char> = '＋'..='９';
/// What groups thousands under either decimal mark.
const GROUPING: &str = " '’\u{a0}\u{202f}\u{2009}";
/// A number that starts a value, as in `1.200/1,5h` or `mean=2,5min,scv=2`, but not in `p99.9`.
static NUMBER_IN_TEXT: Pattern = Pattern::new(|| {
    pattern(&format!(r"(?:^|[=/;]|[[:alpha:]%],)\s*(\d(?:(?:[.,{GROUPING}]|[eE][+-]?)?\d)*)"))
});
const TWO_READINGS: Fault = Fault::Ambiguous(
    "is ambiguous, as its mark may start a fraction or group thousands; \
     say which using `with_decimal_mark` point or `with_decimal_mark` comma",
);

/// What is known of a column's decimal mark.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Marks {
    /// The caller said so, and a number with the other mark is bad.
    Given(DecimalMark),
    /// Other cells show it. It settles only the numbers that have two readings.
    Shown(DecimalMark),
    /// Nothing shows it, but in this kind of file 1.234 is not a thousand.
    PointUnlessComma,
    Unknown,
}

impl Marks {
    /// The mark that some of these cells have for certain, if none has the other.
    pub(super) fn shown_by<'a>(cells: impl Iterator<Item = Cell<'a>>) -> Option<Self> {
        let (mut point, mut comma) = (false, false);
        for cell in cells.filter(|cell| !cell.is_typed) {
            let count = cell.text.split_once('/').map_or(cell.text, |rate| rate.0);
            let text = count.trim_end_matches(|c: char| c.is_alphabetic() || " %".contains(c));
            if text.contains(['.', ',']) {
                let reads = |mark| with_point(text, mark).is_some();
                let (as_point, as_comma) = (reads(DecimalMark::Point), reads(DecimalMark::Comma));
                point |= as_point && !as_comma;
                comma |= as_comma && !as_point;
            }
        }
        match (point, comma) {
            (true, true) => Some(Self::Unknown),
            (true, false) => Some(Self::Shown(DecimalMark::Point)),
            (false, true) => Some(Self::Shown(DecimalMark::Comma)),
            (false, false) => None,
        }
    }

    pub(super) fn number(self, cell: Cell<'_>) -> Result<f64, Fault> {
        let value: f64 = self.plain(cell)?.parse().map_err(|_| NOT_A_NUMBER)?;
        if value.is_finite() { Ok(value + 0.0) } else { Err(Fault::Bad("is too large a number")) }
    }

    /// The text with each number in it as Rust writes it: `1.200/h` may become `1200/h`.
    pub(super) fn plain_within(self, cell: Cell<'_>) -> Result<String, Fault> {
        match self.plain(cell) {
            Err(NOT_A_NUMBER) => {}
            whole => return whole.map(Cow::into_owned),
        }
        // A law pasted with points has one reading, whatever the mark of the file.
        let marks = if let Self::Given(mark) = self { Self::Shown(mark) } else { self };
        let (mut text, mut copied) = (String::new(), 0);
        for found in NUMBER_IN_TEXT.captures_iter(cell.text).filter_map(|it| it.get(1)) {
            match marks.plain(Cell { text: found.as_str(), ..cell }) {
                Ok(number) => text.extend([&cell.text[copied..found.start()], &number]),
                Err(NOT_A_NUMBER) => continue,
                Err(fault) => return Err(fault),
            }
            copied = found.end();
        }
        Ok(text + &cell.text[copied..])
    }

    /// The number as Rust writes it, with all its digits.
    pub(super) fn plain<'a>(self, cell: Cell<'a>) -> Result<Cow<'a, str>, Fault> {
        if !cell.text.is_ascii() && cell.text.contains(|c| FULL_WIDTH.contains(&c)) {
            let narrow = String::from_iter(cell.text.nfkc());
            return Ok(Cow::Owned(self.plain(Cell::plain(&narrow))?.into_owned()));
        }
        let read = |mark| with_point(cell.text, mark);
        if cell.is_typed || cell.text.bytes().all(|byte| byte.is_ascii_digit()) {
            return read(DecimalMark::Point).ok_or(NOT_A_NUMBER);
        }
        match self {
            Self::Given(mark) => read(mark).ok_or_else(|| match Self::Unknown.plain(cell) {
                Ok(_) => Fault::Bad("is not a number with the decimal mark that was given"),
                Err(_) => NOT_A_NUMBER,
            }),
            Self::Shown(mark) => read(mark).map_or_else(|| Self::Unknown.plain(cell), Ok),
            Self::PointUnlessComma if !cell.text.contains(',') => {
                Self::Shown(DecimalMark::Point).plain(cell)
            }
            _ => match (read(DecimalMark::Point), read(DecimalMark::Comma)) {
                (Some(one), Some(other)) if one != other => Err(TWO_READINGS),
                (one, other) => one.or(other).ok_or(NOT_A_NUMBER),
            },
        }
    }
}

/// The text with a point for `mark` and without grouping, if it is a number under that mark.
fn with_point(text: &str, mark: DecimalMark) -> Option<Cow<'_, str>> {
    let is_digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    let (decimal, other) = if mark == DecimalMark::Point { (b'.', ',') } else { (b',', '.') };
    let unsigned = text.strip_prefix(['-', '+', '−']).unwrap_or(text);
    let end = unsigned.bytes().position(|byte| [decimal, b'e', b'E', b':'].contains(&byte));
    let (whole, rest) = unsigned.split_at(end.unwrap_or(unsigned.len()));
    let fraction = rest.strip_prefix(char::from(decimal)).unwrap_or(rest);
    let (fraction, exponent) = fraction.split_at(leading_digits(fraction));
    let is_exponent = || exponent.starts_with(['e', 'E']) && exponent[1..].parse::<i32>().is_ok();
    if whole.is_empty() && fraction.is_empty() || !(exponent.is_empty() || is_exponent()) {
        return None;
    } else if !is_digits(whole) {
        let mut groups = whole.split(whole.chars().find(|&c| c == other || GROUPING.contains(c))?);
        groups.next().filter(|it| matches!(it.len(), 1..=3) && is_digits(it) && *it >= "1")?;
        (exponent.is_empty() && groups.all(|it| it.len() == 3 && is_digits(it))).then_some(())?;
    } else if text.is_ascii() && !rest.starts_with(',') {
        return Some(Cow::Borrowed(text));
    }
    let sign = if text.starts_with(['-', '−']) { "-" } else { "" };
    let whole: String = whole.chars().filter(char::is_ascii_digit).collect();
    let point = if fraction.is_empty() { "" } else { "." };
    Some(Cow::Owned([sign, &whole, point, fraction, exponent].concat()))
}
