//! Splits a patch into the lines before the change and the lines after it.

#[derive(Clone, Copy)]
pub(super) struct PatchLine<'a> {
    /// The line's text, without its diff sign and its line ending.
    pub text: &'a str,
    pub changed: bool,
    /// The line's index in the patch. An unchanged line has the same index on both sides.
    pub index: usize,
}

#[derive(Default)]
pub(super) struct Hunk<'a> {
    /// The function or section in which the hunk begins, where the patch names it.
    pub heading: &'a str,
    pub old: Vec<PatchLine<'a>>,
    pub new: Vec<PatchLine<'a>>,
}

pub(super) fn hunks(patch: &str) -> Vec<Hunk<'_>> {
    let mut hunks = vec![];
    let mut hunk = Hunk::default();
    for (index, row) in patch.lines().enumerate() {
        let (sign, text) = row.split_at_checked(1).unwrap_or((" ", row));
        let text = text.trim_start_matches('\u{feff}').trim_end();
        let line = PatchLine { text, changed: sign != " ", index };
        match sign {
            "@" => {
                let heading = row.splitn(3, "@@").nth(2).unwrap_or_default().trim();
                hunks.push(std::mem::replace(&mut hunk, Hunk { heading, ..Hunk::default() }));
            }
            "-" => hunk.old.push(line),
            "+" => hunk.new.push(line),
            " " => {
                hunk.old.push(line);
                hunk.new.push(line);
            }
            _ => {}
        }
    }
    hunks.push(hunk);
    hunks
}

/// Returns `code` without the details that a formatter may change: white space, the style of
/// quotes, and trailing punctuation.
pub(super) fn strip_formatting(code: &str) -> String {
    let mut stripped = String::with_capacity(code.len());
    for c in code.chars().filter(|c| !c.is_whitespace() && *c != ';') {
        if matches!(c, ')' | ']' | '}') && stripped.ends_with(',') {
            stripped.pop();
        }
        stripped.push(if matches!(c, '\'' | '`') { '"' } else { c });
    }
    stripped.truncate(stripped.trim_end_matches(',').len());
    stripped
}

/// Removes the items that `old` and `new` have in common, pairing them one to one by `key`.
/// Afterwards `old` holds only what was lost, and `new` only what was gained.
pub(super) fn remove_matching<T, K: Eq + std::hash::Hash>(
    old: &mut Vec<T>,
    new: &mut Vec<T>,
    key: impl Fn(&T) -> K,
) {
    let mut surplus = std::collections::HashMap::<K, isize>::new();
    old.iter().for_each(|item| *surplus.entry(key(item)).or_default() += 1);
    new.iter().for_each(|item| *surplus.entry(key(item)).or_default() -= 1);
    for (items, sign) in [(old, 1), (new, -1)] {
        items.retain(|item| {
            let left = surplus.get_mut(&key(item)).filter(|left| left.signum() == sign);
            left.map(|left| *left -= sign).is_some()
        });
    }
}
