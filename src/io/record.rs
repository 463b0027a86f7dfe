//! One row of any format, as text.

use super::survey::Doubt;

pub(super) const MOST_COLUMNS: usize = 16_384;

#[derive(Debug, Clone, Default)]
pub(super) struct Record {
    pub(super) line: u64,
    /// Why the row cannot be split into cells.
    pub(super) flaw: Option<Box<str>>,
    pub(super) doubt: Option<Doubt>,
    text: String,
    /// Where each cell starts and ends in the text, and whether it is typed.
    spans: Vec<(usize, usize, bool)>,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Cell<'a> {
    pub(super) text: &'a str,
    /// The format stores it as a number or a time, so its point is a decimal point in any locale.
    pub(super) is_typed: bool,
}

impl<'a> Cell<'a> {
    pub(super) fn plain(text: &'a str) -> Self {
        Self { text, is_typed: false }
    }
}

impl Record {
    pub(super) fn restart(&mut self, line: u64) {
        (self.line, self.flaw, self.doubt) = (line, None, None);
        self.text.clear();
        self.spans.clear();
    }

    pub(super) fn push(&mut self, text: &str) {
        self.set(self.spans.len(), Cell::plain(text));
    }

    pub(super) fn set(&mut self, index: usize, cell: Cell<'_>) {
        let start = self.text.len();
        let is_padding = |c: char| c.is_whitespace() || matches!(c, '\u{feff}' | '\u{200b}');
        self.text.push_str(cell.text.trim_matches(is_padding));
        self.spans.resize(self.spans.len().max(index + 1), (0, 0, false));
        self.spans[index] = (start, self.text.len(), cell.is_typed);
    }

    /// Empty past the row's end.
    pub(super) fn cell(&self, index: usize) -> Cell<'_> {
        let (start, end, is_typed) = self.spans.get(index).copied().unwrap_or_default();
        Cell { text: &self.text[start..end], is_typed }
    }

    pub(super) fn text(&self, index: usize) -> &str {
        self.cell(index).text
    }

    pub(super) fn len(&self) -> usize {
        self.spans.len()
    }

    /// The number of cells up to the last that is not empty.
    pub(super) fn width(&self) -> usize {
        self.spans.iter().rposition(|span| span.0 < span.1).map_or(0, |last| last + 1)
    }

    pub(super) fn filled(&self) -> impl Iterator<Item = &str> {
        (0..self.len()).map(|index| self.text(index)).filter(|text| !text.is_empty())
    }

    pub(super) fn is_blank(&self) -> bool {
        self.text.is_empty() && self.flaw.is_none()
    }

    /// Whether it starts as a comment does, with a `#` or a `;` that stands alone.
    pub(super) fn is_comment(&self) -> bool {
        matches!(self.text(0).as_bytes(), [b'#' | b';'] | [b'#' | b';', b' ' | b'\t', ..])
    }

    pub(super) fn bytes_held(&self) -> usize {
        size_of::<Self>() + self.text.len() + size_of_val(&self.spans[..])
    }
}
