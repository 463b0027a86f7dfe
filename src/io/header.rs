//! Finding the row that names the columns, under any titles.

use std::cmp::Reverse;

use unicode_normalization::UnicodeNormalization;

use super::record::Record;

pub(super) const ROWS_SEARCHED: usize = 200;

/// A name without its case, spaces and punctuation: `Handle time` is `handle_time`.
pub(super) fn folded(name: &str) -> String {
    name.nfc().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// The columns that the caller will ask for.
pub(super) struct Wanted {
    /// Each name as it stands, and less any `=TIME`.
    pub(super) names: Vec<[String; 2]>,
    /// The last column that is named by its position, or 0.
    pub(super) last_position: usize,
}

impl Wanted {
    pub(super) fn new<'a>(names: impl Iterator<Item = &'a str>) -> Self {
        let forms = |name: &str| [name, name.rsplit_once('=').map_or(name, |it| it.0)].map(folded);
        let is_name = |forms: &[String; 2]| !forms[1].bytes().all(|byte| byte.is_ascii_digit());
        let (names, positions): (Vec<_>, Vec<_>) = names.map(forms).partition(is_name);
        let last_position = positions.iter().filter_map(|forms| forms[1].parse().ok()).max();
        Self { names, last_position: last_position.unwrap_or(0) }
    }

    /// Whether a column of this name will be asked for. With no names, any may be.
    pub(super) fn may_include(&self, name: &str) -> bool {
        self.names.is_empty() || self.names.as_flattened().contains(&folded(name))
    }

    fn matches(&self, record: &Record) -> usize {
        let cells: Vec<String> = record.filled().map(folded).collect();
        self.names.iter().filter(|forms| forms.iter().any(|form| cells.contains(form))).count()
    }
}

#[derive(Debug, Default)]
pub(super) struct Header {
    /// In a file without a header, the positions from 1.
    pub(super) names: Vec<String>,
    pub(super) is_in_file: bool,
    /// The first line that may hold data.
    pub(super) data_line: u64,
    /// How many of the wanted names it holds, and how many rows of the sample have its number of
    /// cells, if that is several. The higher, the likelier that the separator is the right one.
    pub(super) rank: (usize, usize),
}

/// The row with most of the wanted names; failing that, the fullest row of words above the data.
pub(super) fn find(sample: &[Record], wanted: &Wanted, is_spaced: bool) -> Header {
    let data = || sample.iter().filter(|row| !row.is_comment() && row.filled().any(is_value));
    let mut lengths = Vec::from_iter(data().map(Record::len));
    lengths.sort_unstable();
    let usual = lengths.get(lengths.len() / 2).copied().unwrap_or(0);
    // Between spaces, the mark of `# a b` or `# Columns: a b` is no name, unless it numbers the rows.
    let is_numbered = data().all(|row| row.text(0).parse::<u64>().is_ok());
    let marks = |row: &Record| match is_spaced && row.is_comment() {
        true if !(is_numbered && row.len() == usual) => 1 + usize::from(row.text(1).ends_with(':')),
        _ => 0,
    };
    let fits = |row: &Record| row.len() == usual + marks(row);
    let filled = |row: &Record| row.filled().count() - marks(row);
    let by_names = || {
        let scored = sample.iter().enumerate().rev().map(|(at, row)| (at, wanted.matches(row)));
        scored
            .filter(|it| it.1 > 0)
            .max_by_key(|it| (it.1, fits(&sample[it.0]), filled(&sample[it.0])))
    };
    let by_shape = || {
        let above_data = sample.iter().take_while(|row| !row.filled().next().is_some_and(is_value));
        let of_words = above_data.enumerate().filter(|(_, row)| !row.filled().any(is_value));
        let of_words = of_words.filter(|(_, row)| fits(row) || !row.is_comment());
        // Over a single column, titles are as full as the header. A blank line sets them off.
        let fullest = of_words.min_by_key(|&(at, row)| {
            let follows_blank = at > 0 && row.line > sample[at - 1].line + 1;
            Reverse((filled(row), !row.is_comment(), follows_blank.then_some(at)))
        });
        fullest.map(|(at, _)| (at, 0))
    };
    let found = by_names().or_else(by_shape);
    let start = found.map(|it| it.0).or_else(|| sample.iter().position(|row| !row.is_comment()));
    let rows = &sample[start.unwrap_or(sample.len())..];
    let Some(first) = rows.first() else { return Header::default() };
    let is_alike = |row: &&Record| row.len() > 1 && row.len() == first.len() && row.flaw.is_none();
    let alike = rows.iter().filter(is_alike).count();
    let single_cells = rows.iter().filter(|row| row.len() == 1).count();
    let name = |at: usize| found.map_or((at + 1).to_string(), |_| first.text(at).to_owned());
    Header {
        names: (marks(first)..first.width()).map(name).collect(),
        is_in_file: found.is_some(),
        data_line: found.map_or(sample[0].line, |_| first.line + 1),
        // A title with a comma in it does not make a table of the single column below.
        rank: (found.map_or(0, |it| it.1), if single_cells >= alike { 0 } else { alike }),
    }
}

/// Whether a cell looks like a number, a time or the lack of one, and not like a name.
pub(super) fn is_value(text: &str) -> bool {
    const MISSING: [&str; 8] = ["nan", "inf", "infinity", "n/a", "na", "null", "none", "#n/a"];
    let digits = text.trim_start_matches(['-', '+', '.', ',', '[']);
    let letters = text.chars().filter(|c| c.is_alphabetic()).count();
    digits.starts_with(char::is_numeric) && (letters <= 7 || text.contains(':'))
        || MISSING.iter().any(|word| digits.eq_ignore_ascii_case(word))
}
