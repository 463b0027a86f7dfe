//! From bytes in any usual encoding to numbered lines of text.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::Path;

use encoding_rs::{Decoder, Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

use super::file_error;
use super::options::Progress;
use crate::error::{Error, Result};
use crate::require;

const MOST_FILE_BYTES: u64 = 16 << 30;
/// For a file that is read whole.
const MOST_TEXT_BYTES: u64 = 16 << 20;
pub(super) const MOST_LINE_BYTES: usize = 1 << 20;
const CHUNK: u64 = 1 << 16;

/// The whole of a small text file, or of standard input for `-`, with `\n` for every line end.
pub(crate) fn read_text(path: &Path) -> Result<String> {
    let mut lines = Lines::new(Source::open(path)?.limited_to(MOST_TEXT_BYTES)?)?;
    let (mut text, mut line) = (String::new(), String::new());
    while lines.next(&mut line)?.is_some() {
        text.push_str(&line);
        text.push('\n');
    }
    Ok(text)
}

/// Bytes, counted against a limit.
pub(super) struct Source<'a> {
    pub(super) name: String,
    pub(super) progress: Option<Progress>,
    reader: Box<dyn Read + Send + Sync + 'a>,
    size: Option<u64>,
    bytes_read: u64,
    most_bytes: u64,
    /// The latest bytes; empty at the end.
    chunk: Vec<u8>,
}

impl<'a> Source<'a> {
    pub(super) fn open(path: &Path) -> Result<Self> {
        if path == Path::new("-") {
            return Self::new("standard input", io::stdin());
        }
        let name = path.display().to_string();
        let file = File::open(path).map_err(|error| unreadable(&name, &error))?;
        let size = file.metadata().ok().filter(|about| about.is_file()).map(|about| about.len());
        Self { size, ..Self::new(&name, file)? }.limited_to(MOST_FILE_BYTES)
    }

    pub(super) fn new(name: &str, reader: impl Read + Send + Sync + 'a) -> Result<Self> {
        let mut source = Self {
            name: name.to_owned(),
            progress: None,
            reader: Box::new(reader),
            size: None,
            bytes_read: 0,
            most_bytes: MOST_FILE_BYTES,
            chunk: Vec::new(),
        };
        source.advance()?;
        Ok(source)
    }

    pub(super) fn limited_to(mut self, most_bytes: u64) -> Result<Self> {
        self.most_bytes = most_bytes;
        self.check_size(self.size.unwrap_or(0))?;
        Ok(self)
    }

    pub(super) fn is_zip(&self) -> bool {
        self.chunk.starts_with(b"PK\x03\x04")
    }

    pub(super) fn into_bytes(mut self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        while !self.chunk.is_empty() {
            bytes.extend_from_slice(&self.chunk);
            self.advance()?;
        }
        Ok(bytes)
    }

    fn check_size(&self, bytes: u64) -> Result<u64> {
        require::limit(&format!("the size of {} in bytes", self.name), bytes, self.most_bytes)
    }

    fn advance(&mut self) -> Result<()> {
        // A terminal would wait for a second end of input.
        let has_ended = self.bytes_read > 0 && (self.chunk.len() as u64) < CHUNK;
        self.chunk.clear();
        if has_ended {
            return Ok(());
        }
        let read = self.reader.by_ref().take(CHUNK).read_to_end(&mut self.chunk);
        self.bytes_read += read.map_err(|error| unreadable(&self.name, &error))? as u64;
        if let Some(Progress(report)) = &self.progress {
            report(self.bytes_read, self.size);
        }
        self.check_size(self.bytes_read).map(drop)
    }
}

fn unreadable(name: &str, error: &io::Error) -> Error {
    match error.kind() {
        ErrorKind::NotFound => file_error(name, None, "there is no such file"),
        ErrorKind::IsADirectory => file_error(name, None, "this is a folder, not a file"),
        _ => file_error(name, None, format_args!("cannot be read: {error}")),
    }
}

/// Lines that end in LF, CRLF or CR. One that is not UTF-8 is taken as Windows-1252.
pub(super) struct Lines<'a> {
    source: Source<'a>,
    utf16: Option<Decoder>,
    buffer: Vec<u8>,
    position: usize,
    follows_return: bool,
    count: u64,
    peeked: VecDeque<(u64, String)>,
}

impl<'a> Lines<'a> {
    pub(super) fn new(source: Source<'a>) -> Result<Self> {
        let (encoding, mark) =
            encoding_of(&source.chunk).map_err(|why| file_error(&source.name, None, why))?;
        let utf16 = (encoding != UTF_8).then(|| encoding.new_decoder_without_bom_handling());
        let mut lines = Self {
            source,
            utf16,
            buffer: Vec::new(),
            position: 0,
            follows_return: false,
            count: 0,
            peeked: VecDeque::new(),
        };
        lines.refill(mark)?;
        Ok(lines)
    }

    pub(super) fn name(&self) -> &str {
        &self.source.name
    }

    /// Up to `count` lines, from the first that is not blank. They stay to be read.
    pub(super) fn peek(&mut self, count: usize) -> Result<&VecDeque<(u64, String)>> {
        let (mut line, mut bytes) = (String::new(), 0);
        while self.peeked.len() < count && bytes < MOST_LINE_BYTES {
            let Some(number) = self.read(&mut line)? else { break };
            bytes += line.len();
            if !(self.peeked.is_empty() && line.trim().is_empty()) {
                self.peeked.push_back((number, line.clone()));
            }
        }
        Ok(&self.peeked)
    }

    /// Puts the next line in `line` and gives its number.
    pub(super) fn next(&mut self, line: &mut String) -> Result<Option<u64>> {
        let Some((number, text)) = self.peeked.pop_front() else { return self.read(line) };
        *line = text;
        Ok(Some(number))
    }

    fn read(&mut self, line: &mut String) -> Result<Option<u64>> {
        let mut bytes = std::mem::take(line).into_bytes();
        bytes.clear();
        loop {
            if self.position == self.buffer.len() {
                if !self.source.chunk.is_empty() {
                    self.refill(0)?;
                    continue;
                } else if bytes.is_empty() {
                    return Ok(None);
                }
                break;
            }
            let rest = &self.buffer[self.position..];
            if std::mem::take(&mut self.follows_return) && rest[0] == b'\n' {
                self.position += 1;
                continue;
            }
            let end = rest.iter().position(|&byte| matches!(byte, b'\n' | b'\r'));
            bytes.extend_from_slice(&rest[..end.unwrap_or(rest.len())]);
            if bytes.len() > MOST_LINE_BYTES {
                let quantity = format!("the length of line {} of {}", self.count + 1, self.name());
                let value = format!("at least {} bytes", bytes.len());
                return Err(Error::past_limit(quantity, value, MOST_LINE_BYTES));
            }
            self.position += end.map_or(rest.len(), |end| end + 1);
            if let Some(end) = end {
                self.follows_return = rest[end] == b'\r';
                break;
            }
        }
        *line = String::from_utf8(bytes).unwrap_or_else(|error| {
            WINDOWS_1252.decode_without_bom_handling(error.as_bytes()).0.into_owned()
        });
        self.count += 1;
        Ok(Some(self.count))
    }

    fn refill(&mut self, skipped: usize) -> Result<()> {
        let chunk = &self.source.chunk[skipped..];
        self.position = 0;
        self.buffer.clear();
        if let Some(decoder) = &mut self.utf16 {
            // Two bytes become at most three, so the whole chunk fits.
            self.buffer.resize(2 * chunk.len() + 16, 0);
            let (_, _, written, _) = decoder.decode_to_utf8(chunk, &mut self.buffer, false);
            self.buffer.truncate(written);
        } else {
            self.buffer.extend_from_slice(chunk);
        }
        self.source.advance()
    }
}

/// The encoding of a file that starts so, and the length of its byte-order mark.
fn encoding_of(start: &[u8]) -> std::result::Result<(&'static Encoding, usize), &'static str> {
    const COMPRESSED: &str = "is compressed: unpack it, or pipe it in and name the file -";
    const NOT_TEXT: [(&[u8], &str); 8] = [
        (b"\x1f\x8b", COMPRESSED),
        (b"\x28\xb5\x2f\xfd", COMPRESSED),
        (b"\xfd7zXZ", COMPRESSED),
        (b"\xd0\xcf\x11\xe0", "is an xls workbook, or has a password: save it as xlsx or CSV"),
        (b"PAR1\x15", "is a Parquet file: export it as CSV or JSON Lines"),
        (b"%PDF-", "is a PDF file, not text"),
        (b"\xff\xfe\0\0", "is in UTF-32: save it as UTF-8"),
        (b"\0\0\xfe\xff", "is in UTF-32: save it as UTF-8"),
    ];
    if let Some((_, why)) = NOT_TEXT.iter().find(|(magic, _)| start.starts_with(magic)) {
        return Err(why);
    }
    if let Some(marked) = Encoding::for_bom(start) {
        return Ok(marked);
    }
    let start = &start[..start.len().min(512)];
    let zeros = |from| start.iter().skip(from).step_by(2).filter(|&&byte| byte == 0).count();
    match (zeros(0), zeros(1)) {
        // A stray zero in one cell does not make a file binary.
        (even, odd) if even + odd <= 1 + start.len() / 200 => Ok((UTF_8, 0)),
        (even, odd) if odd > 8 * even && 4 * odd > start.len() => Ok((UTF_16LE, 0)),
        (even, odd) if even > 8 * odd && 4 * even > start.len() => Ok((UTF_16BE, 0)),
        _ => Err("holds binary data, not text"),
    }
}
