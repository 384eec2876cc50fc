//! One file's part in a diff.

mod bytes;

use serde::{Deserialize, Serialize};
use similar::{Algorithm, TextDiff};

pub(crate) use self::bytes::NOT_UTF8;
use crate::secrets::{Masker, is_secret_file};
use crate::{Masked, masked};

/// A remark in a patch that was made from more edits than could be kept.
pub(crate) const SHORTENED: &str = "\\ Some edits to this file are left out\n";
/// Comparing more lines than this can take seconds, and there is no clock here to give up by.
const MAX_COMPARED_LINES: usize = 20_000;

/// `Patch` is the bytes that git gave, and `Masked` from then on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change<Patch = Vec<u8>> {
    /// Relative to the workspace, with `/` between the parts. A rename is a removal and an addition.
    pub path: String,
    pub kind: ChangeKind,
    /// Unified hunks, and remarks on lines that begin with `\`. `None` for a binary or oversized file.
    pub patch: Option<Patch>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ChangeKind {
    Added,
    Modified,
    Removed,
}

impl<Patch: AsRef<[u8]>> Change<Patch> {
    /// A secret file's patch is dropped. The path stays as it is, since files are matched by it.
    pub fn masked(self, masker: &Masker) -> Change<Masked> {
        let patch = self.patch.filter(|_| !is_secret_file(&self.path)).map(|patch| {
            let text = bytes::as_text(patch.as_ref(), masker);
            match bytes::new_line_ending(patch.as_ref()) {
                Some(ending) => masked!("\\ Line endings became {}\n{}", ending, edits_in(text)),
                None => text,
            }
        });
        Change { path: self.path, kind: self.kind, patch }
    }
}

/// Where new line endings made one hunk of a whole file, this leaves what else changed.
fn edits_in(patch: Masked) -> Masked {
    let Some((remarks, hunk)) = patch.split_once("@@ -1,") else { return patch };
    let rows: Vec<&str> = hunk.lines().skip(1).collect();
    if !remarks.lines().all(|row| row.starts_with('\\')) || hunk.contains("\n@") {
        return patch;
    }
    let [old, new] = ['-', '+'].map(|sign| {
        rows.iter().filter_map(|row| row.strip_prefix([sign, ' '])).collect::<Vec<_>>()
    });
    Masked::derived(remarks.to_owned() + &hunks_between(&old, &new))
}

/// The unified hunks that turn the lines `old` into `new`.
pub(crate) fn hunks_between(old: &[&str], new: &[&str]) -> String {
    let diff = |old: &[&str], new: &[&str]| {
        let diff = TextDiff::configure().algorithm(Algorithm::Patience).diff_slices(old, new);
        diff.unified_diff().missing_newline_hint(false).to_string()
    };
    if old != new && old.len() + new.len() > MAX_COMPARED_LINES {
        diff(old, &[]) + &diff(&[], new)
    } else {
        diff(old, new)
    }
}
