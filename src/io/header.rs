//! Finding the row that names the columns, under any titles.

use std::cmp::Reverse;

use super::record::Record;

pub(super) const ROWS_SEARCHED: usize = 200;

/// A name without its case, spaces and punctuation: `Handle time` is `handle_time`.
pub(super) fn folded(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// The names that the caller will ask for, each as it stands and less any `=TIME`.
pub(super) struct Wanted(Vec<[String; 2]>);

impl Wanted {
    pub(super) fn new<'a>(names: impl Iterator<Item = &'a str>) -> Self {
        let forms = |name: &str| [name, name.rsplit_once('=').map_or(name, |it| it.0)].map(folded);
        // A number is a column's position, and would match a row of data.
        let is_name = |forms: &[String; 2]| !forms[1].bytes().all(|byte| byte.is_ascii_digit());
        Self(names.map(forms).filter(is_name).collect())
    }

    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether a column of this name will be asked for. With no names, any may be.
    pub(super) fn may_include(&self, name: &str) -> bool {
        self.0.is_empty() || self.0.as_flattened().contains(&folded(name))
    }

    fn matches(&self, record: &Record) -> usize {
        let cells: Vec<String> = record.filled().map(folded).collect();
        self.0.iter().filter(|forms| forms.iter().any(|form| cells.contains(form))).count()
    }
}

#[derive(Debug, Default)]
pub(super) struct Header {
    /// In a file without a header, the positions from 1.
    pub(super) names: Vec<String>,
    pub(super) is_in_file: bool,
    /// The first line that may hold data.
    pub(super) data_line: u64,
    /// How many of the wanted names it holds.
    pub(super) matches: usize,
    /// How many rows of the sample have its number of cells, if that is more than one.
    fitting_rows: usize,
}

impl Header {
    /// The higher, the likelier that the file was split with the right separator.
    pub(super) fn rank(&self) -> (usize, usize) {
        (self.matches, self.fitting_rows)
    }
}

/// The row with most of the wanted names; failing that, the fullest row of words above the data.
pub(super) fn find(sample: &[Record], wanted: &Wanted) -> Header {
    let by_names = || {
        let scored = sample.iter().enumerate().rev().map(|(at, row)| (at, wanted.matches(row)));
        scored.filter(|it| it.1 > 0).max_by_key(|it| (it.1, sample[it.0].filled().count()))
    };
    let by_shape = || {
        let above_data = sample.iter().take_while(|row| !row.filled().next().is_some_and(is_value));
        let of_words = above_data.enumerate().filter(|(_, row)| !row.filled().any(is_value));
        // Over a single column, titles are as full as the header. A blank line sets them off.
        let fullest = of_words.min_by_key(|&(at, row)| {
            let follows_blank = at > 0 && row.line > sample[at - 1].line + 1;
            Reverse((row.filled().count(), !row.is_comment(), follows_blank.then_some(at)))
        });
        fullest.map(|(at, _)| (at, 0))
    };
    let found = by_names().or_else(by_shape);
    let rows = &sample[found.map_or(0, |it| it.0)..];
    let Some(first) = rows.first() else { return Header::default() };
    let fits = |row: &&Record| row.len() > 1 && row.len() == first.len() && row.flaw.is_none();
    let fitting_rows = rows.iter().filter(fits).count();
    let single_cells = rows.iter().filter(|row| row.len() == 1).count();
    let name = |index: usize| match found {
        Some(_) => first.text(index).to_owned(),
        None => (index + 1).to_string(),
    };
    Header {
        names: (0..first.width()).map(name).collect(),
        is_in_file: found.is_some(),
        data_line: first.line + u64::from(found.is_some()),
        matches: found.map_or(0, |it| it.1),
        // A title with a comma in it does not make a table of the single column below.
        fitting_rows: if single_cells >= fitting_rows { 0 } else { fitting_rows },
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
