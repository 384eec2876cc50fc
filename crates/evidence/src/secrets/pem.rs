//! Finds the bodies of PEM private keys. Either the BEGIN or the END marker is enough, because
//! `head` and `tail` show only one of them.

use memchr::memmem;

use super::{Spans, span_of};

pub(super) fn find(text: &str, spans: &mut Spans) {
    let mut mask = |part: &str| spans.push(span_of(text, part));
    let mut done = 0;
    let mut is_open = false;
    for at in memmem::find_iter(text.as_bytes(), "PRIVATE KEY") {
        let Some((start, end, begins)) = marker(text, at) else { continue };
        let between = &text[done..start.max(done)];
        if is_open {
            mask_key_body(lines(between), &mut mask);
        }
        if !begins {
            mask_key_body(lines(between).rev(), &mut mask);
        }
        done = end;
        is_open = begins;
    }
    if is_open {
        mask_key_body(lines(&text[done..]), &mut mask);
    }
}

/// Returns the start and end offsets of the PEM marker around offset `at`, and whether it is a
/// BEGIN marker.
fn marker(text: &str, at: usize) -> Option<(usize, usize, bool)> {
    let rest = text[at + "PRIVATE KEY".len()..].trim_start_matches(" BLOCK");
    let end = text.len() - rest.strip_prefix("-----")?.len();
    let before = &text[text.ceil_char_boundary(at.saturating_sub(32))..at];
    let label = &before[before.rfind("-----")?..];
    Some((at - label.len(), end, label.contains("BEGIN")))
}

/// Splits `text` into lines, including at the escaped line breaks (`\n`) of JSON and string
/// literals.
fn lines(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split('\n').flat_map(|line| {
        line.split('\\').enumerate().collect::<Vec<_>>().into_iter().map(|(index, part)| {
            if index == 0 { part } else { part.strip_prefix(['n', 'r']).unwrap_or(part) }
        })
    })
}

/// Masks `lines`, which lead away from a PEM marker, for as long as they look like the body of a
/// key. Prefixes such as diff signs and line numbers are tolerated.
fn mask_key_body<'t>(lines: impl Iterator<Item = &'t str>, mask: &mut impl FnMut(&str)) {
    const HEADERS: &[&str] = &["Proc-Type:", "DEK-Info:", "Version:", "Comment:"];
    let is_base64 = |c: char| c.is_ascii_alphanumeric() || matches!(c, '+' | '/' | '=');
    // A marker's own line may hold a file name or the start of an assignment.
    for (index, line) in lines.enumerate() {
        let line = line.strip_prefix('+').unwrap_or(line);
        let mut runs: Vec<_> = line.split(|c| !is_base64(c)).collect();
        runs.retain(|run| run.contains(|c: char| c.is_ascii_alphabetic()));
        let is_mixed = |run: &str| run.contains(|c: char| c.is_ascii_uppercase());
        match (runs.iter().position(|run| run.len() >= 40 && is_mixed(run)), &runs[..]) {
            (Some(first), _) => {
                runs[first..].iter().filter(|run| is_mixed(run)).for_each(|run| mask(run))
            }
            _ if index == 0 || runs.is_empty() => {}
            _ if line.ends_with(':') && !line.contains(' ') => {}
            _ if HEADERS.iter().any(|header| line.contains(header)) => {}
            (_, [only]) if is_mixed(only) || only.len() >= 16 => mask(only),
            // This is the key's short last line, after a prefix that `grep` added.
            (_, [.., last])
                if is_mixed(last) && line.trim_end_matches(last).ends_with([':', '-']) =>
            {
                mask(last)
            }
            _ => break,
        }
    }
}
