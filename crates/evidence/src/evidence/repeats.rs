//! Extracts changes that were made in many places from the patches, so that each is shown once.
//!
//! A line is removed from its patch only if repeated changes explain all of it, so every exception
//! to a pattern stays visible.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::hash::Hash;

use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::{FileDiff, Repeat};
use crate::Masked;

/// The number of places in which a change must occur to count as repeated.
const MIN_PLACES: usize = 8;
const CONTEXT_PIECES: usize = 3;
/// The length of the longest line that is diffed word by word. A longer line is slow to diff, and
/// is seldom code.
const MAX_LINE_BYTES: usize = 500;
/// The most distinct words that a line may lose and gain before it counts as rewritten.
const MAX_SWAPPED_WORDS: u32 = 10;

/// A part of a patch. Its lines keep their leading `+`, `-` or space.
enum Piece<'a> {
    /// A hunk's header, or an unchanged line.
    Same(&'a str),
    Changed {
        old: Vec<&'a str>,
        new: Vec<&'a str>,
    },
    /// An unchanged line that still has a name which was replaced nearly everywhere else.
    Missed(&'a str),
    /// Changed lines that are fully explained by repeated changes.
    Repeated(Vec<&'a str>),
}

/// A replacement within a line: the old words and the new words.
type Swap<'a> = (&'a str, &'a str);

/// A count of the places and files in which each repeated change occurs, in order of first
/// appearance.
struct Tally<Key> {
    known: HashMap<Key, usize>,
    repeats: Vec<(Repeat, BTreeSet<usize>)>,
}

/// Removes repeated changes from the patches in `files`, and returns those changes.
pub fn extract(files: &mut [FileDiff]) -> Vec<Repeat> {
    let mut patches: Vec<_> =
        files.iter().map(|file| pieces(file.patch.as_deref().unwrap_or_default())).collect();
    let mut repeats = extract_swaps(&mut patches, files);
    repeats.extend(extract_blocks(&mut patches, files));
    let remainders: Vec<_> = patches.iter().map(|pieces| remaining_patch(pieces)).collect();
    for (file, remainder) in files.iter_mut().zip(remainders) {
        if let Some(remainder) = remainder {
            file.patch = Some(Masked::derived(remainder));
            file.has_repeats = true;
        }
    }
    repeats
}

fn pieces(patch: &str) -> Vec<Piece<'_>> {
    const NO_FINAL_NEWLINE: &str = "\\ No newline at end of file";
    // If both sides have this note, it marks no change, and only separates the old last line from
    // the new one.
    let both_lack_newline = patch.lines().filter(|row| *row == NO_FINAL_NEWLINE).count() == 2;
    let mut pieces = Vec::new();
    for row in patch.lines().filter(|row| !both_lack_newline || *row != NO_FINAL_NEWLINE) {
        match (row.as_bytes().first(), pieces.last_mut()) {
            (Some(b'-'), Some(Piece::Changed { old, new })) if new.is_empty() => old.push(row),
            (Some(b'+'), Some(Piece::Changed { new, .. })) => new.push(row),
            (Some(b'-'), _) => pieces.push(Piece::Changed { old: vec![row], new: Vec::new() }),
            (Some(b'+'), _) => pieces.push(Piece::Changed { old: Vec::new(), new: vec![row] }),
            _ => pieces.push(Piece::Same(row)),
        }
    }
    pieces
}

/// Finds word replacements that recur in many lines, as when a variable is renamed. Marks those
/// lines as repeated, and returns one [`Repeat`] for each replacement.
fn extract_swaps<'a>(patches: &mut [Vec<Piece<'a>>], files: &'a [FileDiff]) -> Vec<Repeat> {
    let blocks = patches.iter().flatten().filter_map(Piece::changed);
    let pairs = blocks.filter(|(old, new)| old.len() == new.len());
    let rows = pairs.flat_map(|(old, new)| old.iter().copied().zip(new.iter().copied()));
    // Diffing two lines is the slow part, so the results are cached.
    let mut compared = HashMap::new();
    let common = frequent(rows.flat_map(|(old, new)| {
        compared.entry((old, new)).or_insert_with(|| swaps(old, new)).clone()
    }));
    let swaps = |old, new| compared.get(&(old, new)).cloned().unwrap_or_else(|| swaps(old, new));
    if common.is_empty() {
        return Vec::new();
    }
    let missed = missed_rows(files, common.keys());
    let is_explained = |old: &'a str, new: &'a str| {
        let swaps = swaps(old, new);
        !swaps.is_empty()
            && swaps.iter().all(|swap| common.contains_key(swap))
            && !missed.contains(new)
    };
    let mut tally = Tally::new();
    for (file, pieces) in patches.iter_mut().enumerate() {
        for piece in
            std::mem::take(pieces).into_iter().flat_map(|piece| align_block(piece, &is_explained))
        {
            if let Piece::Repeated(rows) = &piece {
                let path = &files[file].path;
                let old = rows[0];
                let new = rows[1];
                for swap @ (from, to) in swaps(old, new) {
                    let example = || format!("`{from}` became `{to}`, as in {path}:\n{old}\n{new}");
                    tally.add(swap, file, example);
                }
            }
            pieces.push(match piece {
                Piece::Same(row) if missed.contains(row) => Piece::Missed(row),
                piece => piece,
            });
        }
    }
    tally.finish()
}

/// Returns the patch lines that still contain a name which was replaced nearly everywhere else.
fn missed_rows<'f>(
    files: &'f [FileDiff],
    swaps: impl Iterator<Item = &'f Swap<'f>>,
) -> HashSet<&'f str> {
    let names = swaps.map(|(from, _)| *from).filter(|from| from.starts_with(char::is_alphabetic));
    let mut rows_by_name: HashMap<_, Vec<_>> = names.map(|name| (name, Vec::new())).collect();
    let rows = files.iter().flat_map(|file| &file.patch).flat_map(|patch| patch.lines());
    for row in rows.filter(|row| row.starts_with([' ', '+'])) {
        for word in words(row) {
            rows_by_name.entry(word).and_modify(|rows| rows.push(row));
        }
    }
    rows_by_name.into_values().filter(|rows| rows.len() < MIN_PLACES).flatten().collect()
}

/// Splits a block of changed lines into the old and new pairs that `is_explained` accepts, and the
/// remaining changes between those pairs.
fn align_block<'a>(
    piece: Piece<'a>,
    is_explained: &impl Fn(&'a str, &'a str) -> bool,
) -> Vec<Piece<'a>> {
    /// The most added or removed lines that are skipped to realign the two sides of a block.
    const MAX_SKIPPED: usize = 4;
    let Some((mut old, mut new)) = piece.changed() else { return vec![piece] };
    let mut pieces = Vec::new();
    loop {
        let skips = (0..=MAX_SKIPPED).flat_map(|skip| [(skip, 0), (0, skip)]).skip(1);
        let places = (0..old.len().min(new.len()))
            .flat_map(|at| skips.clone().map(move |(a, b)| (at + a, at + b)));
        let mut places = places.filter(|(a, b)| old.len() != new.len() || a == b);
        let next = places.find(|&(a, b)| {
            old.get(a).zip(new.get(b)).is_some_and(|(old, new)| is_explained(old, new))
        });
        let (a, b) = next.unwrap_or((old.len(), new.len()));
        if a + b > 0 {
            pieces.push(Piece::Changed { old: old[..a].to_vec(), new: new[..b].to_vec() });
        }
        if next.is_none() {
            return pieces;
        }
        pieces.push(Piece::Repeated(vec![old[a], new[b]]));
        old = &old[a + 1..];
        new = &new[b + 1..];
    }
}

/// Finds identical blocks of changed lines that recur in many places, such as a new licence header.
/// Marks them as repeated, and returns one [`Repeat`] for each.
fn extract_blocks(patches: &mut [Vec<Piece<'_>>], files: &[FileDiff]) -> Vec<Repeat> {
    let blocks = patches.iter().flatten().filter_map(Piece::changed);
    let common = frequent(blocks.map(|(old, new)| [old, new].concat()));
    let mut tally = Tally::new();
    for (file, pieces) in patches.iter_mut().enumerate() {
        for piece in pieces {
            let rows = piece.changed().map(|(old, new)| [old, new].concat());
            if let Some(rows) = rows.filter(|rows| common.contains_key(rows)) {
                let example =
                    || format!("These lines, as in {}:\n{}", files[file].path, rows.join("\n"));
                tally.add(rows.clone(), file, example);
                *piece = Piece::Repeated(rows);
            }
        }
    }
    tally.finish()
}

fn frequent<Key: Eq + Hash>(keys: impl Iterator<Item = Key>) -> HashMap<Key, usize> {
    let mut counts = HashMap::new();
    keys.for_each(|key| *counts.entry(key).or_default() += 1);
    counts.retain(|_, count| *count >= MIN_PLACES);
    counts
}

/// Returns the word replacements that turn the patch line `old` into `new`. The set is empty if the
/// lines are too long or too different to compare.
fn swaps<'a>(old: &'a str, new: &'a str) -> BTreeSet<Swap<'a>> {
    if old.len().max(new.len()) > MAX_LINE_BYTES {
        return BTreeSet::new();
    }
    let old = &old[1..];
    let new = &new[1..];
    let old_words = words(old);
    let new_words = words(new);
    if is_rewritten(&old_words, &new_words) {
        return BTreeSet::new();
    }
    let span = |line: &'a str, words: &[&str], from: usize, to: usize| {
        let offset = |count: usize| words[..count].iter().map(|word| word.len()).sum::<usize>();
        &line[offset(from)..offset(to)]
    };
    let edits = capture_diff_slices(Algorithm::Myers, &old_words, &new_words);
    let edits =
        edits.iter().map(|edit| edit.as_tag_tuple()).filter(|edit| edit.0 != DiffTag::Equal);
    let swap = |(_, was, now): (_, std::ops::Range<usize>, std::ops::Range<usize>)| {
        // A number means something else in each place, so the words before it are part of the swap.
        let mut changed = old_words[was.clone()].iter().chain(&new_words[now.clone()]);
        let has_number = changed.any(|word| word.starts_with(|c: char| c.is_ascii_digit()));
        let before = if has_number { 4 } else { 0 };
        (
            span(old, &old_words, was.start.saturating_sub(before), was.end),
            span(new, &new_words, now.start.saturating_sub(before), now.end),
        )
    };
    edits.map(swap).collect()
}

/// Returns whether two lines differ in so many words that they should not be diffed word by word.
/// Such lines take the longest to diff.
fn is_rewritten(old: &[&str], new: &[&str]) -> bool {
    // Two words may share a bit, which only makes the lines seem more alike.
    let bit = |word: &&str| {
        1_u128 << word.bytes().fold(0, |bit, byte| (bit * 31 + u32::from(byte)) % 127)
    };
    let [old, new] = [old, new].map(|words| words.iter().map(bit).fold(0, |bits, bit| bits | bit));
    (old ^ new).count_ones() > MAX_SWAPPED_WORDS
}

/// Splits `line` into tokens: identifiers, numbers, runs of white space, and single other
/// characters.
fn words(line: &str) -> Vec<&str> {
    let is_name = |c: char| c.is_alphanumeric() || c == '_';
    let mut words = Vec::with_capacity(line.len() / 2);
    let mut chars = line.char_indices().peekable();
    while let Some((start, first)) = chars.next() {
        if is_name(first) {
            while chars.next_if(|&(_, c)| is_name(c)).is_some() {}
        } else if first.is_whitespace() {
            while chars.next_if(|&(_, c)| c == first).is_some() {}
        }
        words.push(&line[start..chars.peek().map_or(line.len(), |&(end, _)| end)]);
    }
    words
}

/// Renders the changes that are not part of any repeated change as a patch, with a few lines of
/// context. Returns `None` if the patch has no repeated changes.
fn remaining_patch(pieces: &[Piece]) -> Option<String> {
    pieces.iter().find(|piece| matches!(piece, Piece::Repeated(_)))?;
    let is_header = |piece: &Piece| matches!(piece, Piece::Same(row) if row.starts_with('@'));
    let is_exception = |piece: &Piece| matches!(piece, Piece::Changed { .. } | Piece::Missed(_));
    let mut patch = String::new();
    for hunk in pieces.chunk_by(|_, next| !is_header(next)) {
        let mut last_shown = None;
        for (at, piece) in hunk.iter().enumerate() {
            let near =
                &hunk[at.saturating_sub(CONTEXT_PIECES)..hunk.len().min(at + CONTEXT_PIECES + 1)];
            let is_shown = match piece {
                // Notes about the whole file come before the first hunk header.
                Piece::Same(_) if !is_header(&hunk[0]) => true,
                _ if is_header(piece) => hunk.iter().any(is_exception),
                Piece::Repeated(rows) if rows.len() > 2 => false,
                _ => near.iter().any(is_exception),
            };
            if !is_shown {
                continue;
            }
            if last_shown.replace(at).is_some_and(|last| last + 1 < at) {
                patch += "@@ further on @@\n";
            }
            patch.extend(piece.rows().into_iter().flat_map(|row| [row, "\n"]));
        }
    }
    Some(patch)
}

impl<'a> Piece<'a> {
    fn rows(&self) -> Vec<&'a str> {
        match self {
            Self::Same(row) | Self::Missed(row) => vec![row],
            Self::Changed { old, new } => [&old[..], new].concat(),
            Self::Repeated(rows) => rows.clone(),
        }
    }

    fn changed(&self) -> Option<(&[&'a str], &[&'a str])> {
        match self {
            Self::Changed { old, new } => Some((old, new)),
            Self::Same(_) | Self::Missed(_) | Self::Repeated(_) => None,
        }
    }
}

impl<Key: Eq + Hash> Tally<Key> {
    fn new() -> Self {
        Self { known: HashMap::new(), repeats: Vec::new() }
    }

    fn add(&mut self, key: Key, file: usize, example: impl FnOnce() -> String) {
        let at = *self.known.entry(key).or_insert_with(|| {
            let repeat = Repeat { places: 0, files: 0, example: Masked::derived(example()) };
            self.repeats.push((repeat, BTreeSet::new()));
            self.repeats.len() - 1
        });
        let (repeat, files) = &mut self.repeats[at];
        repeat.places += 1;
        repeat.files += usize::from(files.insert(file));
    }

    fn finish(self) -> Vec<Repeat> {
        self.repeats.into_iter().map(|(repeat, _)| repeat).collect()
    }
}
