//! Converts the bytes of a patch to masked text, without guessing their encoding.

use std::collections::HashSet;

use crate::Masked;
use crate::secrets::Masker;

/// The notice line that begins a patch in which bytes that are not UTF-8 have been escaped.
pub const NOT_UTF8: &str =
    "\\ Not UTF-8: \\xNN is one byte, \\0 a zero byte and \\\\ a backslash\n";

/// Returns `patch` as masked text. If it is not UTF-8, the bytes that are not text are escaped.
pub fn as_text(patch: &[u8], masker: &Masker) -> Masked {
    if let Some(text) = utf8(patch) {
        return masker.mask(&with_signs(text));
    }
    // Escapes would hide a secret from the masker, so secrets are searched for in the printable
    // characters alone. A line that contains a secret is shown in that form, masked.
    let letters: Vec<String> = rows(patch).map(printable_text).collect();
    let masked = masker.mask(&letters.join("\n"));
    let mut text = NOT_UTF8.to_owned();
    for ((row, letters), masked) in rows(patch).zip(&letters).zip(masked.split('\n')) {
        match utf8(row) {
            _ if letters != masked => text += masked,
            Some(note) if note.starts_with('\\') => text += note,
            Some(line) if line == letters => text += &line.replace('\\', "\\\\"),
            _ => text += &masker.mask(&String::from_iter(row.iter().map(escape))),
        }
        text.push('\n');
    }
    Masked::derived(text)
}

/// Returns whether `bytes` come from a binary file. One or two zero bytes in a row do not show that,
/// since UTF-16 text has them.
pub fn is_binary(bytes: &[u8]) -> bool {
    memchr::memmem::find(bytes, b"\0\0\0").is_some()
}

/// Returns those lines of a file's `bytes` that are not UTF-8, as a patch shows them.
pub fn escaped_lines(bytes: &[u8]) -> String {
    // A binary file has no patch.
    if is_binary(bytes) {
        return String::new();
    }
    let lines = rows(bytes).filter(|row| utf8(row).is_none());
    lines.flat_map(|row| row.iter().map(escape).chain(["\n".into()])).collect()
}

/// Returns the new line ending, "LF" or "CRLF", if some line of `patch` changed only in its ending.
/// Masking normalises line endings, so the masked patch cannot show this.
pub fn new_line_ending(patch: &[u8]) -> Option<&'static str> {
    memchr::memmem::find(patch, b"\r\n")?;
    let side = |sign: &'static [u8]| {
        let lines =
            patch.split(|&byte| byte == b'\n').filter_map(move |row| row.strip_prefix(sign));
        lines.map(|line| line.strip_suffix(b"\r").map_or((line, "LF"), |line| (line, "CRLF")))
    };
    let old: HashSet<_> = side(b"-").collect();
    let other = |ending| if ending == "LF" { "CRLF" } else { "LF" };
    side(b"+")
        .find(|&(line, ending)| old.contains(&(line, other(ending))))
        .map(|(_, ending)| ending)
}

/// Decodes `bytes` as UTF-8, unless they contain a zero byte. UTF-16 text is often valid UTF-8, and
/// only its zero bytes give it away.
fn utf8(bytes: &[u8]) -> Option<&str> {
    str::from_utf8(bytes).ok().filter(|text| !text.contains('\0'))
}

fn rows(patch: &[u8]) -> impl Iterator<Item = &[u8]> {
    let rows = patch.strip_suffix(b"\n").unwrap_or(patch).split(|&byte| byte == b'\n');
    rows.map(|row| row.strip_suffix(b"\r").unwrap_or(row))
}

/// Splits patch lines at lone carriage returns, and repeats the diff sign (`+`, `-` or space) on
/// each part. A lone carriage return starts a new line, which would look unchanged without a sign.
fn with_signs(patch: &str) -> String {
    let mut text = String::with_capacity(patch.len());
    for row in patch.lines() {
        let (sign, line) = row.split_at_checked(1).unwrap_or(("", row));
        line.split('\r').for_each(|line| text.extend([sign, line, "\n"]));
    }
    text
}

/// Returns a patch line without zero bytes and byte order marks, and with `?` for every other byte
/// that is not printable text.
fn printable_text(row: &[u8]) -> String {
    if let Some(line) =
        utf8(row).filter(|line| !line.contains(|c: char| c.is_control() && c != '\t'))
    {
        return line.to_owned();
    }
    let bytes = row.iter().filter(|byte| !matches!(byte, 0 | b'\r' | 0xfe | 0xff));
    bytes.map(|&byte| if is_printable(byte) { byte.into() } else { '?' }).collect()
}

fn escape(&byte: &u8) -> String {
    match byte {
        0 => "\\0".into(),
        b'\\' => "\\\\".into(),
        _ if is_printable(byte) => char::from(byte).into(),
        _ => format!("\\x{byte:02x}"),
    }
}

fn is_printable(byte: u8) -> bool {
    matches!(byte, b' '..=b'~' | b'\t')
}
