//! Bytes to lines of text, in bounded memory.

use std::borrow::Cow;
use std::io::{self, BufRead, BufReader, Chain, Cursor, Read};

use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};
use memchr::{memchr, memmem};

use crate::{Skipped, TranscriptError};

/// A longer line is counted in [`Skipped::too_long`] and passed over without being held.
pub const MAX_LINE_BYTES: usize = 8 << 20;

const BUFFER_BYTES: usize = 64 << 10;

/// The bytes that were inspected, then the rest.
type Decoded<R> = Chain<Cursor<Vec<u8>>, DecodeReaderBytes<R, Vec<u8>>>;

pub struct Lines<R> {
    input: BufReader<Decoded<R>>,
    /// The last line, if it did not lie whole in the input's buffer.
    line: Vec<u8>,
    /// How much of that buffer the last line still takes up.
    lent: usize,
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
        Ok(Self { input, line: Vec::new(), lent: 0, skipped: Skipped::default() })
    }

    /// The next line without its ending. One that is too long comes back empty.
    pub fn next(&mut self) -> io::Result<Option<Cow<'_, str>>> {
        self.input.consume(std::mem::take(&mut self.lent));
        let line = match memchr(b'\n', self.input.buffer()) {
            Some(end) => {
                self.lent = end + 1;
                &self.input.buffer()[..end]
            }
            None if self.gather()? => &self.line,
            None => return Ok(None),
        };
        // Files that were joined keep their byte order marks.
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
        let (text, invalid) = encoding_rs::UTF_8.decode_without_bom_handling(line.trim_ascii_end());
        self.skipped.invalid_utf8 += usize::from(invalid);
        Ok(Some(text))
    }

    /// Reads on to the next line end, into `line`. False if the input had ended.
    fn gather(&mut self) -> io::Result<bool> {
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

/// Compressed data is a tenth control bytes. A crash can leave a run of zeros in a real log too.
fn is_binary(head: &[u8]) -> bool {
    let controls = head.iter().filter(|byte| matches!(byte, 0..=6 | 14..=26 | 28..=31)).count();
    controls * 32 > head.len() && memmem::find(head, br#""type":""#).is_none()
}

/// A place at or before `at` where text that is not yet masked may be cut: half a secret would not
/// be recognised. A word of over 4 KiB is data, and is cut where it must be.
pub fn between_words(text: &str, at: usize) -> usize {
    let at = text.floor_char_boundary(at);
    let near = text.floor_char_boundary(at.saturating_sub(4 << 10));
    text[near..at].rfind(char::is_whitespace).map_or(at, |space| near + space)
}
