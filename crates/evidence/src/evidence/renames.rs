//! Shows a file that was removed in one place and added in another as one rename.
//!
//! Findings are still computed from the removal and the addition, so a test that is renamed out of
//! its suite is reported as removed.

use std::collections::{HashMap, HashSet, VecDeque};

use super::FileDiff;
use crate::Masked;
use crate::change::{ChangeKind, NOT_UTF8, hunks_between};
use crate::text::file_name;

/// The most removed files that one added file is compared with when looking for renames.
const MAX_CANDIDATES: usize = 200;

/// The full content of a file that was added or removed.
struct WholeFile<'a> {
    index: usize,
    name: &'a str,
    lines: Vec<&'a str>,
    distinct: HashSet<&'a str>,
}

/// Replaces each removed file and the added file that it was renamed to with a single file diff
/// that shows the rename.
pub fn merge_renames(mut files: Vec<FileDiff>) -> Vec<FileDiff> {
    let mut rename_sources = HashSet::new();
    for (from, to, patch) in find_renames(&files) {
        let renamed_from = Some(files[from].path.clone());
        let (path, kind) = (files[to].path.clone(), ChangeKind::Modified);
        files[to] = FileDiff { renamed_from, ..FileDiff::new(path, kind, Some(patch)) };
        rename_sources.insert(from);
    }
    let kept = files.into_iter().enumerate().filter(|(index, _)| !rename_sources.contains(index));
    kept.map(|(_, file)| file).collect()
}

/// Returns the renames among `files`. Each is the index of the removed file, the index of the added
/// file, and the patch between the two.
fn find_renames(files: &[FileDiff]) -> Vec<(usize, usize, Masked)> {
    let removed = whole_files(files, ChangeKind::Removed);
    if removed.is_empty() {
        return Vec::new();
    }
    let added = whole_files(files, ChangeKind::Added);
    let mut pairs = Vec::new();
    let mut paired = HashSet::new();

    let mut by_content = HashMap::<_, VecDeque<_>>::new();
    removed.iter().for_each(|old| by_content.entry(old.identity()).or_default().push_back(old));
    for new in &added {
        if let Some(old) = by_content.get_mut(&new.identity()).and_then(VecDeque::pop_front) {
            paired.extend([old.index, new.index]);
            pairs.push((old.index, new.index, Masked::default()));
        }
    }

    let removed: Vec<_> = removed.iter().filter(|old| !paired.contains(&old.index)).collect();
    let mut similar = Vec::new();
    for new in added.iter().filter(|new| !paired.contains(&new.index)) {
        let candidates =
            removed.iter().filter(|old| removed.len() <= MAX_CANDIDATES || old.name == new.name);
        let scored =
            candidates.take(MAX_CANDIDATES).map(|old| (old.percent_shared(new), *old, new));
        similar.extend(scored.filter(|(percent, ..)| *percent >= 50));
    }
    similar.sort_by_key(|(percent, old, new)| (old.name != new.name, 100 - percent));
    for (_, old, new) in similar {
        if !paired.contains(&old.index) && paired.insert(new.index) {
            paired.insert(old.index);
            let hunks = hunks_between(&old.lines, &new.lines);
            let is_escaped = !hunks.is_empty() && new.lines.contains(&NOT_UTF8.trim_end());
            let note = if is_escaped { NOT_UTF8 } else { "" };
            pairs.push((old.index, new.index, Masked::derived(note.to_owned() + &hunks)));
        }
    }
    pairs
}

fn whole_files(files: &[FileDiff], kind: ChangeKind) -> Vec<WholeFile<'_>> {
    let files = files.iter().enumerate().filter(|(_, file)| file.kind == kind);
    let whole = files.filter_map(|(index, file)| {
        // Notes such as a file's mode are compared too, so that a changed mode counts as a
        // difference.
        let rows = file.patch.as_ref()?.lines().filter(|row| !row.starts_with('@'));
        let lines: Vec<_> = rows.map(|row| row.strip_prefix(['-', '+']).unwrap_or(row)).collect();
        let distinct = lines.iter().copied().collect();
        Some(WholeFile { index, name: file_name(&file.path), lines, distinct })
    });
    whole.collect()
}

impl WholeFile<'_> {
    /// Returns the hash map key by which a removed file is paired with an identical added file. The
    /// key of an empty file includes its name, because all empty files have the same content.
    fn identity(&self) -> (&[&str], Option<&str>) {
        (&self.lines, self.lines.is_empty().then_some(self.name))
    }

    fn percent_shared(&self, other: &Self) -> usize {
        let shared = self.distinct.intersection(&other.distinct).count();
        200 * shared / (self.distinct.len() + other.distinct.len()).max(1)
    }
}
