//! The ways to truncate a text. They exist only on masked text, because the masker would not
//! recognise a secret that had been cut in half.

use std::ops::Range;

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::Masked;

const ELLIPSIS: &str = "…";
/// The most bytes of one failure line that an excerpt keeps, so that one minified line cannot crowd
/// out the other failures.
const MAX_FAILURE_BYTES: usize = 320;

impl Masked {
    /// Shortens the text to at most `max_bytes` by keeping its start, its end and the lines between
    /// them that report failures. A notice in the text gives the size of each gap. If the limit is
    /// too small for that, this acts like [`clip`](Self::clip).
    pub fn excerpt(&self, max_bytes: usize) -> Self {
        let text = self.as_str();
        let gap_bytes = gap_note(text.len()).len() + 1;
        if text.len() <= max_bytes || max_bytes < 2 * gap_bytes {
            return self.clip(max_bytes);
        }
        let room = max_bytes - gap_bytes;
        let head = head_end(text, room / 4);
        let middle = head..tail_start(text, room / 3);
        let (failures, spent) = failure_lines(text, middle, room - head - room / 3, gap_bytes);
        let tail = tail_start(text, room - head - spent);

        let mut out = text[..head].to_owned();
        let mut shown = head;
        for part in failures.into_iter().chain(std::iter::once(tail..text.len())) {
            if part.start > shown {
                if !out.is_empty() && !out.ends_with('\n') {
                    out.push('\n');
                }
                out += &gap_note(part.start - shown);
            }
            out += &text[part.start.max(shown)..part.end];
            shown = part.end;
        }
        Self(out)
    }

    /// Returns the start of the text in at most `max_bytes`. A truncated text ends in "…", and is
    /// empty if even that does not fit.
    pub fn clip(&self, max_bytes: usize) -> Self {
        match max_bytes.checked_sub(ELLIPSIS.len()) {
            _ if self.len() <= max_bytes => self.clone(),
            Some(room) => self.cut_at(self.floor_char_boundary(room)),
            None => Self::default(),
        }
    }

    /// Returns the first `count` characters, followed by "…" if the text is longer.
    pub fn clip_chars(&self, count: usize) -> Self {
        self.char_indices().nth(count).map_or_else(|| self.clone(), |(end, _)| self.cut_at(end))
    }

    /// Returns the start of the text in at most `columns` terminal columns, allowing for wide
    /// characters. A truncated text ends in "…".
    pub fn clip_columns(&self, columns: usize) -> Self {
        if self.width() <= columns {
            return self.clone();
        }
        let mut used = 0;
        let first_left_out = self.find(|c: char| {
            used += c.width().unwrap_or(0);
            used >= columns
        });
        self.cut_at(first_left_out.unwrap_or(self.len()))
    }

    /// Returns the last whole lines that fit in `max_bytes`. If the last line alone is too long,
    /// returns the end of that line.
    pub fn last_lines(&self, max_bytes: usize) -> Self {
        self.part(|text| {
            let text = text.trim_end();
            let tail = &text[text.ceil_char_boundary(text.len().saturating_sub(max_bytes))..];
            let whole_lines = tail.split_once('\n').filter(|_| tail.len() < text.len());
            whole_lines.map_or(tail, |(_, lines)| lines)
        })
    }

    fn cut_at(&self, end: usize) -> Self {
        Self([&self[..end], ELLIPSIS].concat())
    }
}

fn gap_note(bytes: usize) -> String {
    format!("[… {bytes} bytes left out …]\n")
}

/// Returns the offset at which to end the first `room` bytes of `text`. It prefers a line boundary,
/// unless that wastes more than half of `room`.
fn head_end(text: &str, room: usize) -> usize {
    let end = text.floor_char_boundary(room);
    text[..end].rfind('\n').filter(|&at| at >= end / 2).map_or(end, |at| at + 1)
}

fn tail_start(text: &str, room: usize) -> usize {
    let start = text.ceil_char_boundary(text.len() - room);
    text[start..].find('\n').filter(|&at| at < room / 2).map_or(start, |at| start + at + 1)
}

/// Returns the ranges of the first failure lines in `middle` that fit in `room` bytes, and the
/// bytes that they use, including the notices that say how many bytes were left out between them.
fn failure_lines(
    text: &str,
    middle: Range<usize>,
    room: usize,
    gap_bytes: usize,
) -> (Vec<Range<usize>>, usize) {
    let mut kept = Vec::<Range<usize>>::new();
    let mut start = middle.start;
    let mut spent = 0;
    let mut follows_heading = false;
    let middle = &text[middle];
    let is_failure = failure_matcher(middle);
    for line in middle.split_inclusive('\n') {
        if follows_heading || is_failure(line) {
            let len = line.floor_char_boundary(MAX_FAILURE_BYTES);
            let adjoins = kept.last().is_some_and(|last| last.end == start);
            let cost = len + if adjoins { 0 } else { gap_bytes };
            if spent + cost <= room {
                kept.push(start..start + len);
                spent += cost;
            }
            // Rust prints a panic's message, and a compile error's location, on the next line.
            follows_heading = line.contains("panicked at") || line.starts_with("error");
        }
        start += line.len();
    }
    (kept, spent)
}

/// Returns a predicate that tests whether a line of `text` reports a failure.
fn failure_matcher(text: &str) -> impl Fn(&str) -> bool {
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
    // One search of the whole text is far quicker than one of each line, and most find nothing.
    let parts: Vec<_> = PARTS.iter().filter(|part| text.contains(*part)).collect();
    move |line| {
        let line = line.trim_start();
        OPENINGS.iter().any(|opening| line.starts_with(opening))
            || parts.iter().any(|part| line.contains(*part))
            || line.contains(" failed") && !line.contains(" 0 failed")
    }
}
