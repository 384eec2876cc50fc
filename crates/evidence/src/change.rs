//! The change to one file in a diff.

mod bytes;

use serde::{Deserialize, Serialize};
use similar::{Algorithm, TextDiff};

pub(crate) use self::bytes::NOT_UTF8;
pub use self::bytes::{escaped_lines, is_binary};
use crate::paths::is_runnable;
use crate::secrets::Masker;
use crate::{Masked, masked};

/// The notice line that begins a patch from which some edits were dropped for lack of room.
pub(crate) const SHORTENED: &str = "\\ Some edits to this file are left out\n";
/// The most lines that are diffed against each other. Diffing more can take seconds, and this crate
/// has no clock with which to time out.
const MAX_COMPARED_LINES: usize = 20_000;

/// The change to one file. `Patch` is raw bytes as they come from git, and [`Masked`] text after
/// masking.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change<Patch = Vec<u8>> {
    /// The file's path relative to the workspace, with `/` as the separator. A renamed file appears
    /// as one removal and one addition.
    pub path: String,
    pub kind: ChangeKind,
    /// The unified diff hunks, with remarks about the file on lines that begin with `\`. The patch
    /// is `None` for a binary or oversized file.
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
    /// Masks the secrets in the patch, and drops the whole patch of a secret or private file. The path is not
    /// masked, because it is still used to match files.
    pub fn masked(self, masker: &Masker) -> Change<Masked> {
        let patch = self.patch.filter(|_| !masker.withholds(&self.path)).map(|patch| {
            let text = bytes::as_text(patch.as_ref(), masker);
            match bytes::new_line_ending(patch.as_ref()) {
                Some(ending) => masked!(
                    "\\ Line endings became {}\n{}",
                    ending,
                    without_line_ending_changes(text)
                ),
                None => text,
            }
        });
        Change { path: self.path, kind: self.kind, patch }
    }
}

/// Returns whether the file at `path`, which has this `patch`, is code or a script.
pub fn is_code(path: &str, patch: Option<&str>) -> bool {
    let mut first_rows = patch.iter().flat_map(|patch| patch.lines().take(3));
    is_runnable(path) || first_rows.any(|row| row.starts_with("+#!") || row.starts_with(" #!"))
}

/// Diffs a patch again when a change of line endings turned the whole file into one hunk, so that
/// only the real edits remain. Any other patch is returned unchanged.
fn without_line_ending_changes(patch: Masked) -> Masked {
    let Some((notes, hunk)) = patch.split_once("@@ -1,") else { return patch };
    let rows: Vec<&str> = hunk.lines().skip(1).collect();
    if !notes.lines().all(|row| row.starts_with('\\')) || hunk.contains("\n@") {
        return patch;
    }
    let [old, new] = ['-', '+'].map(|sign| {
        rows.iter().filter_map(|row| row.strip_prefix([sign, ' '])).collect::<Vec<_>>()
    });
    Masked::derived(notes.to_owned() + &hunks_between(&old, &new))
}

/// Returns the unified diff hunks that turn the lines `old` into the lines `new`.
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
