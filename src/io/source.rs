//! From a file's bytes to numbered lines of text.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, ErrorKind, Read, Seek, SeekFrom};
use std::mem;
use std::path::Path;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;
use eolify::{IoExt, LF};
use flate2::read::MultiGzDecoder;

use super::file_error;
use super::options::Progress;
use crate::error::{Error, Result};
use crate::require;

pub(super) const MOST_LINE_BYTES: usize = 1 << 20;
/// The encoding, the format and the header are told from this much of a file.
const SAMPLE_BYTES: usize = 1 << 20;
const NOT_TEXT: &str = "holds binary data, not text: unpack it if it is compressed other than by \
    gzip, and save xls, Parquet or UTF-32 as xlsx, or as CSV in UTF-8";

type Bytes<'a> = Box<dyn Read + Send + Sync + 'a>;

pub(super) struct Source<'a> {
    pub(super) name: String,
    size: Option<u64>,
    /// What a file's last four bytes say, which in gzip is the size of its last part unpacked.
    stated_size: Option<u64>,
    bytes: Bytes<'a>,
}

impl<'a> Source<'a> {
    /// A file, or standard input for `-`.
    pub(super) fn open(path: &Path) -> Result<Self> {
        if path == Path::new("-") {
            return Ok(Self::new("standard input", io::stdin()));
        }
        let name = path.display().to_string();
        let mut file = File::open(path).map_err(|error| unreadable(&name, error))?;
        let size = file.metadata().ok().filter(|about| about.is_file()).map(|about| about.len());
        let mut last = [0; 4];
        if size >= Some(4) {
            let read = file.seek(SeekFrom::End(-4)).and_then(|_| file.read(&mut last));
            read.and_then(|_| file.rewind()).map_err(|error| unreadable(&name, error))?;
        }
        // Deflate packs 1,032 bytes into one at best, so a file that says more is cut short.
        let stated = u64::from(u32::from_le_bytes(last));
        let stated_size = size.and_then(|size| (stated / 1032 <= size).then_some(stated));
        Ok(Self { size, stated_size, ..Self::new(&name, file) })
    }

    pub(super) fn new(name: &str, reader: impl Read + Send + Sync + 'a) -> Self {
        Self { name: name.to_owned(), size: None, stated_size: None, bytes: Box::new(reader) }
    }

    /// The content, which may have `most_bytes` both as it is stored and once gzip is undone.
    pub(super) fn unpacked(self, most_bytes: u64, progress: Option<Progress>) -> Result<Self> {
        let mut stored = self.limited("size", most_bytes, progress)?;
        if stored.peek(2)? != b"\x1f\x8b" {
            return Ok(stored);
        }
        let bytes = Box::new(MultiGzDecoder::new(stored.bytes));
        Self { size: stored.stated_size, bytes, ..stored }.limited(
            "unpacked size",
            most_bytes,
            None,
        )
    }

    pub(super) fn limited(self, what: &str, most: u64, progress: Option<Progress>) -> Result<Self> {
        let (quantity, size) = (format!("the {what} of {} in bytes", self.name), self.size);
        require::limit(&quantity, size.unwrap_or(0), most)?;
        let check = move |count| {
            progress.iter().for_each(|Progress(report)| report(count, size));
            require::limit(&quantity, count, most)
        };
        Ok(Self { bytes: Box::new(Counted(self.bytes, 0, check)), ..self })
    }

    /// Up to `count` bytes, which stay to be read.
    pub(super) fn peek(&mut self, count: usize) -> Result<Vec<u8>> {
        let (mut start, mut rest) = (Vec::new(), mem::replace(&mut self.bytes, Box::new(&b""[..])));
        let read = rest.by_ref().take(count as u64).read_to_end(&mut start);
        // A terminal would wait for a second end of input.
        let has_ended = read.map_err(|error| unreadable(&self.name, error))? < count;
        let rest = rest.take(if has_ended { 0 } else { u64::MAX });
        self.bytes = Box::new(Cursor::new(start.clone()).chain(rest));
        Ok(start)
    }

    pub(super) fn into_bytes(mut self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.bytes.read_to_end(&mut bytes).map_err(|error| unreadable(&self.name, error))?;
        Ok(bytes)
    }

    /// The same file in UTF-8 with `\n` for every line end, and a sample of its start.
    pub(super) fn decoded(mut self) -> Result<(Self, String)> {
        let mut decoder = DecodeReaderBytesBuilder::new();
        decoder.encoding(Some(encoding_of(&self.peek(SAMPLE_BYTES)?))).bom_override(true);
        self.bytes = Box::new(LF::wrap_reader(decoder.build(self.bytes)));
        let sample = String::from_utf8_lossy(&self.peek(SAMPLE_BYTES)?).into_owned();
        // A stray zero in one cell does not make a file binary.
        let is_control = |c: &char| c.is_ascii_control() && !"\t\n\x0c\x1b".contains(*c);
        let is_text = sample.chars().take(64).filter(is_control).count() < 2;
        if is_text { Ok((self, sample)) } else { Err(file_error(&self.name, None, NOT_TEXT)) }
    }
}

/// The encoding of a file that has no byte-order mark.
fn encoding_of(start: &[u8]) -> &'static Encoding {
    // The detector does not know UTF-16, in which each ASCII letter has a zero beside it.
    let is_wide = |bytes: &[u8]| matches!(bytes, [1..=127, 0, 1..=127, 0, 1..=127, 0]);
    if let Some(at) = start.windows(6).take(512).position(is_wide) {
        return [UTF_16LE, UTF_16BE][at % 2];
    }
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(start, start.len() < SAMPLE_BYTES);
    // A table has few words to go by. A western domain tips a close call to Windows-1252.
    detector.guess(Some(b"fr"), Utf8Detection::Allow)
}

/// A reader, the bytes that it has given, and a check of that count.
struct Counted<'a, F>(Bytes<'a>, u64, F);

impl<F: Fn(u64) -> Result<u64>> Read for Counted<'_, F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        self.1 = self.2(self.1 + count as u64).map_err(io::Error::other)?;
        Ok(count)
    }
}

fn unreadable(name: &str, error: io::Error) -> Error {
    let problem = match error.kind() {
        ErrorKind::NotFound => "there is no such file".to_owned(),
        ErrorKind::IsADirectory => "this is a folder, not a file".to_owned(),
        ErrorKind::UnexpectedEof => "is compressed, and cut short".to_owned(),
        _ => format!("cannot be read: {error}"),
    };
    error.downcast().unwrap_or_else(|_| file_error(name, None, problem))
}

pub(super) struct Lines<'a> {
    pub(super) name: String,
    /// The latest line, with its `\n`, and its number.
    pub(super) text: String,
    pub(super) number: u64,
    reader: BufReader<Bytes<'a>>,
}

impl<'a> Lines<'a> {
    pub(super) fn new(Source { name, bytes, .. }: Source<'a>) -> Self {
        Self { name, text: String::new(), number: 0, reader: BufReader::new(bytes) }
    }

    /// Moves to the next line, if there is one.
    pub(super) fn advance(&mut self) -> Result<bool> {
        self.text.clear();
        self.number += 1;
        let mut line = self.reader.by_ref().take(MOST_LINE_BYTES as u64 + 2);
        let read = line.read_line(&mut self.text);
        if line.limit() == 0 {
            let quantity = format!("the length of line {} of {}", self.number, self.name);
            return Err(Error::past_limit(quantity, "longer", MOST_LINE_BYTES));
        }
        let has_line = read.map_err(|error| unreadable(&self.name, error))? > 0;
        self.text.extend(Some('\n').filter(|_| !self.text.ends_with('\n')));
        Ok(has_line)
    }
}

/// Whether a line is the fence round a table copied from Markdown, or the DOS end of file.
pub(super) fn is_fence(line: &str) -> bool {
    let is_language = |word: &str| word.trim_matches('`').trim().chars().all(char::is_alphabetic);
    line.starts_with("```") && is_language(line.trim_end()) || line.trim_end() == "\u{1a}"
}
