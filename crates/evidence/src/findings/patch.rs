//! A patch as two texts: the lines before the change, and the lines after it.

#[derive(Clone, Copy)]
pub(super) struct PatchLine<'a> {
    /// Without its sign and its line ending.
    pub text: &'a str,
    pub changed: bool,
    /// The line's place in the patch, so an unchanged line has the same on both sides.
    pub place: usize,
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
    for (place, row) in patch.lines().enumerate() {
        let (sign, text) = row.split_at_checked(1).unwrap_or((" ", row));
        let text = text.trim_start_matches('\u{feff}').trim_end();
        let line = PatchLine { text, changed: sign != " ", place };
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

/// `code` without what a formatter may change: spacing, the style of quotes, trailing punctuation.
pub(super) fn squash(code: &str) -> String {
    let mut squashed = String::with_capacity(code.len());
    for c in code.chars().filter(|c| !c.is_whitespace() && *c != ';') {
        if matches!(c, ')' | ']' | '}') && squashed.ends_with(',') {
            squashed.pop();
        }
        squashed.push(if matches!(c, '\'' | '`') { '"' } else { c });
    }
    squashed.truncate(squashed.trim_end_matches(',').len());
    squashed
}

/// Drops from both lists the items that pair up by `key`, leaving what was lost and what was gained.
pub(super) fn cancel<T, K: Eq + std::hash::Hash>(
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
