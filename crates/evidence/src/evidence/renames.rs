//! Shows a file that was removed in one place and added in another as one rename.
//!
//! Findings still see both halves, so a test that is renamed out of its suite is a lost one.

use std::collections::{HashMap, HashSet, VecDeque};

use super::FileDiff;
use crate::Masked;
use crate::change::{ChangeKind, NOT_UTF8, hunks_between};
use crate::text::file_name;

/// Each added file is compared with no more removed ones than this.
const MOST_COMPARED: usize = 200;

/// A file that came or went.
struct WholeFile<'a> {
    index: usize,
    name: &'a str,
    lines: Vec<&'a str>,
    distinct: HashSet<&'a str>,
}

pub fn joined(mut files: Vec<FileDiff>) -> Vec<FileDiff> {
    let mut gone = HashSet::new();
    for (from, to, patch) in pairs(&files) {
        let renamed_from = Some(files[from].path.clone());
        let (path, kind) = (files[to].path.clone(), ChangeKind::Modified);
        files[to] = FileDiff { renamed_from, ..FileDiff::new(path, kind, Some(patch)) };
        gone.insert(from);
    }
    let kept = files.into_iter().enumerate().filter(|(index, _)| !gone.contains(index));
    kept.map(|(_, file)| file).collect()
}

/// The places of each removed file and of the added one that it became, and what changed between.
fn pairs(files: &[FileDiff]) -> Vec<(usize, usize, Masked)> {
    let removed = whole_files(files, ChangeKind::Removed);
    if removed.is_empty() {
        return Vec::new();
    }
    let added = whole_files(files, ChangeKind::Added);
    let (mut pairs, mut taken) = (Vec::new(), HashSet::new());

    let mut by_content = HashMap::<_, VecDeque<_>>::new();
    removed.iter().for_each(|old| by_content.entry(old.identity()).or_default().push_back(old));
    for new in &added {
        if let Some(old) = by_content.get_mut(&new.identity()).and_then(VecDeque::pop_front) {
            taken.extend([old.index, new.index]);
            pairs.push((old.index, new.index, Masked::default()));
        }
    }

    let removed: Vec<_> = removed.iter().filter(|old| !taken.contains(&old.index)).collect();
    let mut alike = Vec::new();
    for new in added.iter().filter(|new| !taken.contains(&new.index)) {
        let rivals =
            removed.iter().filter(|old| removed.len() <= MOST_COMPARED || old.name == new.name);
        let scored = rivals.take(MOST_COMPARED).map(|old| (old.percent_shared(new), *old, new));
        alike.extend(scored.filter(|(percent, ..)| *percent >= 50));
    }
    alike.sort_by_key(|(percent, old, new)| (old.name != new.name, 100 - percent));
    for (_, old, new) in alike {
        if !taken.contains(&old.index) && taken.insert(new.index) {
            taken.insert(old.index);
            let hunks = hunks_between(&old.lines, &new.lines);
            let is_escaped = !hunks.is_empty() && new.lines.contains(&NOT_UTF8.trim_end());
            let remark = if is_escaped { NOT_UTF8 } else { "" };
            pairs.push((old.index, new.index, Masked::derived(remark.to_owned() + &hunks)));
        }
    }
    pairs
}

fn whole_files(files: &[FileDiff], kind: ChangeKind) -> Vec<WholeFile<'_>> {
    let files = files.iter().enumerate().filter(|(_, file)| file.kind == kind);
    let whole = files.filter_map(|(index, file)| {
        // Remarks stay among the lines, so that a new mode is a difference.
        let rows = file.patch.as_ref()?.lines().filter(|row| !row.starts_with('@'));
        let lines: Vec<_> = rows.map(|row| row.strip_prefix(['-', '+']).unwrap_or(row)).collect();
        let distinct = lines.iter().copied().collect();
        Some(WholeFile { index, name: file_name(&file.path), lines, distinct })
    });
    whole.collect()
}

impl WholeFile<'_> {
    /// Empty files are all alike, so their names must match too.
    fn identity(&self) -> (&[&str], Option<&str>) {
        (&self.lines, self.lines.is_empty().then_some(self.name))
    }

    fn percent_shared(&self, other: &Self) -> usize {
        let shared = self.distinct.intersection(&other.distinct).count();
        200 * shared / (self.distinct.len() + other.distinct.len()).max(1)
    }
}
