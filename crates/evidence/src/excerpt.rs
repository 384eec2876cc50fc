//! Shortens long text, keeping what tells most.

use std::borrow::Cow;
use std::ops::Range;

const ELLIPSIS: &str = "…";
/// So that one minified line cannot crowd out the other failures.
const MAX_FAILURE_BYTES: usize = 320;

/// At most `max_bytes` of `text`: its head, its tail and the failure lines between them, with the
/// size of each gap. A limit too small for that gives what [`clip`] does.
pub fn excerpt(text: &str, max_bytes: usize) -> Cow<'_, str> {
    let gap_bytes = gap(text.len()).len() + 1;
    if text.len() <= max_bytes || max_bytes < 2 * gap_bytes {
        return clip(text, max_bytes);
    }
    let room = max_bytes - gap_bytes;
    let head = head_end(text, room / 4);
    let middle = head..tail_start(text, room / 3);
    let (failures, spent) = failures(text, middle, room - head - room / 3, gap_bytes);
    let tail = tail_start(text, room - head - spent);

    let mut out = text[..head].to_owned();
    let mut shown = head;
    for part in failures.into_iter().chain(std::iter::once(tail..text.len())) {
        if part.start > shown {
            if !out.is_empty() && !out.ends_with('\n') {
                out.push('\n');
            }
            out += &gap(part.start - shown);
        }
        out += &text[part.start.max(shown)..part.end];
        shown = part.end;
    }
    out.into()
}

/// At most `max_bytes` from the start of `text`, ending in "…" if any was cut and there is room.
pub fn clip(text: &str, max_bytes: usize) -> Cow<'_, str> {
    if text.len() <= max_bytes {
        return text.into();
    }
    match max_bytes.checked_sub(ELLIPSIS.len()) {
        Some(room) => [&text[..text.floor_char_boundary(room)], ELLIPSIS].concat().into(),
        None => "".into(),
    }
}

/// `text` without terminal escape sequences, control characters and bidirectional overrides.
/// Tabs stay, and every kind of line end becomes `\n`.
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
    // Only these bytes can start one, which spares decoding the rest.
    let suspects =
        text.bytes().enumerate().filter(|(_, b)| matches!(b, ..0x20 | 0x7f | 0xc2 | 0xe2));
    suspects.filter_map(|(at, _)| Some((at, text[at..].chars().next()?))).find(|&(_, c)| match c {
        '\n' | '\t' => false,
        '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => true,
        _ => c.is_control(),
    })
}

fn after_escape(text: &str) -> &str {
    if let Some(rest) = text.strip_prefix('[') {
        after_parameters(rest, '?')
    } else if let Some(rest) = text.strip_prefix([']', 'P', 'X', '^', '_']) {
        // A terminal would swallow all that follows an unclosed string, and so hide it.
        match rest.find(['\x07', '\x1b', '\u{9c}', '\n']) {
            Some(end) if !rest[end..].starts_with('\n') => &rest[end..],
            _ => rest,
        }
    } else {
        after_parameters(text, '/')
    }
}

/// Skips the characters from space to `last`, then the one that ends the sequence.
fn after_parameters(text: &str, last: char) -> &str {
    let rest = text.trim_start_matches(|c| (' '..=last).contains(&c));
    rest.strip_prefix(|c: char| c.is_ascii_graphic()).unwrap_or(rest)
}

fn gap(bytes: usize) -> String {
    format!("[… {bytes} bytes left out …]\n")
}

/// Prefers the end of a line, unless that wastes over half of `room`.
fn head_end(text: &str, room: usize) -> usize {
    let end = text.floor_char_boundary(room);
    text[..end].rfind('\n').filter(|&at| at >= end / 2).map_or(end, |at| at + 1)
}

fn tail_start(text: &str, room: usize) -> usize {
    let start = text.ceil_char_boundary(text.len() - room);
    text[start..].find('\n').filter(|&at| at < room / 2).map_or(start, |at| start + at + 1)
}

/// The first failure lines in `middle` that fit in `room`, and what they cost, gaps included.
fn failures(
    text: &str,
    middle: Range<usize>,
    room: usize,
    gap_bytes: usize,
) -> (Vec<Range<usize>>, usize) {
    let mut kept = Vec::<Range<usize>>::new();
    let (mut start, mut spent, mut follows_heading) = (middle.start, 0, false);
    for line in text[middle].split_inclusive('\n') {
        if follows_heading || is_failure(line) {
            let len = line.floor_char_boundary(MAX_FAILURE_BYTES);
            let adjoins = kept.last().is_some_and(|last| last.end == start);
            let cost = len + if adjoins { 0 } else { gap_bytes };
            if spent + cost <= room {
                kept.push(start..start + len);
                spent += cost;
            }
            // Rust gives a panic's message, and an error's place, on the next line.
            follows_heading = line.contains("panicked at") || line.starts_with("error");
        }
        start += line.len();
    }
    (kept, spent)
}

fn is_failure(line: &str) -> bool {
    #[rustfmt::skip]
    const OPENINGS: &[&str] = &[
        "error:", "error[", "Error", "ERROR", "fatal", "panic:", "E  ", "Traceback", "not ok", "✕",
        "✖", "✗", "×", "●", "(fail)", "assertion", "left:", "right:", "Expected", "Received",
        "npm ERR!", "npm error", "make: ***",
    ];
    #[rustfmt::skip]
    const PARTS: &[&str] = &[
        "FAIL", "panicked at", "Error:", "Exception:", ": error", " error TS", "  error  ", ".go:",
        " failing", "Segmentation fault",
    ];
    let line = line.trim_start();
    OPENINGS.iter().any(|opening| line.starts_with(opening))
        || PARTS.iter().any(|part| line.contains(part))
        || line.contains(" failed") && !line.contains(" 0 failed")
}
