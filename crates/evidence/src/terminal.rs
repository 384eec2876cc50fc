//! Removes terminal escape sequences and control characters from text.

use std::borrow::Cow;

/// Returns `text` without terminal escape sequences, control characters and bidirectional
/// overrides. Tabs are kept, and every kind of line ending becomes `\n`.
pub fn plain(text: &str) -> Cow<'_, str> {
    let mut out = String::new();
    let mut rest = text;
    while let Some((at, found)) = find_hidden(rest) {
        out += &rest[..at];
        rest = &rest[at + found.len_utf8()..];
        match found {
            '\r' if !rest.starts_with('\n') => out.push('\n'),
            '\x1b' => rest = after_escape(rest),
            '\u{9b}' => rest = after_parameters(rest, '?'),
            _ => {}
        }
    }
    if rest.len() == text.len() { text.into() } else { (out + rest).into() }
}

fn find_hidden(text: &str) -> Option<(usize, char)> {
    const BLOCK: usize = 32;
    // Only these bytes can start a hidden character. The compiler vectorises the test of each
    // block.
    let is_suspect =
        |byte: &u8| matches!(byte, ..0x20 | 0x7f | 0xc2 | 0xe2) && !matches!(byte, b'\n' | b'\t');
    let blocks = (0..).step_by(BLOCK).zip(text.as_bytes().chunks(BLOCK));
    let blocks =
        blocks.filter(|(_, block)| block.iter().fold(false, |any, byte| any | is_suspect(byte)));
    let suspects =
        blocks.flat_map(|(at, block)| (at..).zip(block)).filter(|(_, byte)| is_suspect(byte));
    suspects.filter_map(|(at, _)| Some((at, text[at..].chars().next()?))).find(|&(_, c)| {
        c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    })
}

fn after_escape(text: &str) -> &str {
    if let Some(rest) = text.strip_prefix('[') {
        after_parameters(rest, '?')
    } else if let Some(rest) = text.strip_prefix([']', 'P', 'X', '^', '_']) {
        // A terminal would hide all the text after an unterminated control string, so keep that
        // text.
        match rest.find(['\x07', '\x1b', '\u{9c}', '\n']) {
            Some(end) if !rest[end..].starts_with('\n') => &rest[end..],
            _ => rest,
        }
    } else {
        after_parameters(text, '/')
    }
}

/// Skips the rest of an escape sequence: its parameter characters, which range from space to
/// `last`, and its final character. Returns the text after it.
fn after_parameters(text: &str, last: char) -> &str {
    let rest = text.trim_start_matches(|c| (' '..=last).contains(&c));
    rest.strip_prefix(|c: char| c.is_ascii_graphic()).unwrap_or(rest)
}
