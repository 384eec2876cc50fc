//! Splits a stream of bytes into lines of text, in bounded memory.

use std::borrow::Cow;
use std::io::{self, BufRead, BufReader, Chain, Cursor, Read};

use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};
use memchr::{memchr, memmem};

use crate::{Skipped, TranscriptError};

/// The length of the longest log line that is read. A longer line is skipped without being kept in
/// memory, and is counted in [`Skipped::too_long`].
pub const MAX_LINE_BYTES: usize = 8 << 20;

const BUFFER_BYTES: usize = 64 << 10;

/// A reader of a log's decoded text: the first bytes, which were read ahead to detect binary data,
/// followed by the rest of the input.
type Decoded<R> = Chain<Cursor<Vec<u8>>, DecodeReaderBytes<R, Vec<u8>>>;

pub struct Lines<R> {
    input: BufReader<Decoded<R>>,
    /// A copy of the most recent line, used when that line did not fit entirely in the input's
    /// buffer.
    line: Vec<u8>,
    /// The number of bytes in the input's buffer that the most recent line still borrows.
    borrowed_bytes: usize,
    pub skipped: Skipped,
}

impl<R: Read> Lines<R> {
    pub fn open(input: R) -> Result<Self, TranscriptError> {
        let mut input =
            DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input);
        let mut head = Vec::new();
        input.by_ref().take(BUFFER_BYTES as u64).read_to_end(&mut head)?;
        if is_binary(&head) {
            return Err(TranscriptError::Binary);
        }
        let input = BufReader::with_capacity(BUFFER_BYTES, Cursor::new(head).chain(input));
        Ok(Self { input, line: Vec::new(), borrowed_bytes: 0, skipped: Skipped::default() })
    }

    /// Returns the next line without its line ending, or `None` at the end of the input. A line
    /// that is too long is returned as an empty line.
    pub fn next(&mut self) -> io::Result<Option<Cow<'_, str>>> {
        self.input.consume(std::mem::take(&mut self.borrowed_bytes));
        let line = match memchr(b'\n', self.input.buffer()) {
            Some(end) => {
                self.borrowed_bytes = end + 1;
                &self.input.buffer()[..end]
            }
            None if self.read_across_buffers()? => &self.line,
            None => return Ok(None),
        };
        // Files that were joined keep their byte order marks.
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
        let (text, invalid) = encoding_rs::UTF_8.decode_without_bom_handling(line.trim_ascii_end());
        self.skipped.invalid_utf8 += usize::from(invalid);
        Ok(Some(text))
    }

    /// Copies the input up to the next line ending into `self.line`. Returns false if the input had
    /// already ended.
    fn read_across_buffers(&mut self) -> io::Result<bool> {
        self.line.clear();
        let mut length = 0_usize;
        loop {
            let chunk = match self.input.fill_buf() {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                Ok([]) if length == 0 => return Ok(false),
                Ok([]) => break,
                chunk => chunk?,
            };
            let newline = memchr(b'\n', chunk);
            let end = newline.unwrap_or(chunk.len());
            length = length.saturating_add(end);
            if length <= MAX_LINE_BYTES {
                self.line.extend_from_slice(&chunk[..end]);
            }
            self.input.consume(end + usize::from(newline.is_some()));
            if newline.is_some() {
                break;
            }
        }
        if length > MAX_LINE_BYTES {
            self.skipped.too_long += 1;
            self.line.clear();
        }
        Ok(true)
    }
}

/// Returns whether `head`, the start of an input, looks like binary data. About a tenth of
/// compressed data is control bytes. A crash can also leave zeros in a real log, so an input with a
/// JSON `type` field is never binary.
fn is_binary(head: &[u8]) -> bool {
    let controls = head.iter().filter(|byte| matches!(byte, 0..=6 | 14..=26 | 28..=31)).count();
    controls * 32 > head.len() && memmem::find(head, br#""type":""#).is_none()
}

/// Returns an offset at or before `at` where `text` can be cut without splitting a word. Secrets in
/// the text are not masked yet, and masking would not recognise half of a secret. A word of over 4
/// KiB is treated as data, and is cut at `at`.
pub fn between_words(text: &str, at: usize) -> usize {
    let at = text.floor_char_boundary(at);
    let near = text.floor_char_boundary(at.saturating_sub(4 << 10));
    text[near..at].rfind(char::is_whitespace).map_or(at, |space| near + space)
}
