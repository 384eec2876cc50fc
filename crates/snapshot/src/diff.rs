//! The difference between two trees.

use std::io::{self, BufRead};

use bstr::{ByteSlice, ByteVec};
use judgectl_evidence::change::{Change, ChangeKind};

use crate::{SnapshotError, Store, Tree};

/// Once patches fill this much, only small ones are kept, and none past twice as much. Generated
/// files thus cannot crowd out the edit that sorts after them.
const PATCH_BUDGET: usize = 16 << 20;
const SMALL_PATCH: usize = 32 << 10;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ChangedFile {
    pub path: String,
    /// The id of the new contents. `None` if the file was removed.
    pub blob: Option<String>,
}

impl Store {
    /// The files that differ, in order of path.
    pub fn entries(&self, from: &Tree, to: &Tree) -> Result<Vec<ChangedFile>, SnapshotError> {
        let changes = self.diff(from, to, &[])?;
        Ok(changes
            .into_iter()
            .map(|(change, blob)| ChangedFile { path: change.path, blob })
            .collect())
    }

    /// The files that differ, each with its patch and the id of its new contents. A binary file, one over
    /// 1 MiB, and one past the memory set aside for patches have no patch.
    pub fn changes(
        &self,
        from: &Tree,
        to: &Tree,
    ) -> Result<Vec<(Change, Option<String>)>, SnapshotError> {
        self.diff(from, to, &["--patch"])
    }

    fn diff(
        &self,
        from: &Tree,
        to: &Tree,
        options: &[&str],
    ) -> Result<Vec<(Change, Option<String>)>, SnapshotError> {
        if from == to {
            return Ok(Vec::new());
        }
        let args = [
            &["diff-tree", "-r", "-z", "--raw", "--no-renames"],
            options,
            &["--end-of-options", &from.0, &to.0, "--"],
        ];
        self.read(&args.concat(), |output| {
            let mut changes = records(output)?;
            patches(output, changes.iter_mut().map(|(change, _)| &mut change.patch))?;
            Ok(changes)
        })
    }
}

/// Reads `:MODE MODE ID ID STATUS<nul>PATH<nul>` up to the end, or the NUL that precedes the patches.
fn records(output: &mut dyn BufRead) -> io::Result<Vec<(Change, Option<String>)>> {
    let mut field = || -> io::Result<String> {
        let mut bytes = Vec::new();
        output.read_until(0, &mut bytes)?;
        bytes.pop();
        Ok(bytes.into_string_lossy())
    };
    let mut changes = Vec::new();
    while let [_, _, _, id, status] = field()?.split(' ').collect::<Vec<_>>()[..] {
        let kind = match status {
            "A" => ChangeKind::Added,
            "D" => ChangeKind::Removed,
            _ => ChangeKind::Modified,
        };
        let blob = (kind != ChangeKind::Removed).then(|| id.to_owned());
        changes.push((Change { path: field()?, kind, patch: None }, blob));
    }
    Ok(changes)
}

/// Fills `slots` from the patches, which come in the order of the records.
fn patches<'a>(
    output: &mut dyn BufRead,
    mut slots: impl Iterator<Item = &'a mut Option<String>>,
) -> io::Result<()> {
    let (mut header, mut line) = (Vec::new(), Vec::new());
    let mut slot = &mut None;
    let (mut in_hunks, mut kept) = (false, 0);
    while output.read_until(b'\n', &mut line)? > 0 {
        if line.starts_with(b"diff --git ") {
            in_hunks = false;
            // A file that became a symlink has two patches under one header.
            if line != header {
                kept += slot.as_ref().map_or(0, String::len);
                slot = slots
                    .next()
                    .ok_or_else(|| io::Error::other("it gave more patches than files"))?;
                *slot = Some(String::new());
                header.clone_from(&line);
            }
        } else if line.starts_with(b"Binary files ") {
            *slot = None;
        } else if in_hunks || line.starts_with(b"@@") {
            in_hunks = true;
            slot.iter_mut().for_each(|patch| patch.push_str(&line.to_str_lossy()));
            slot.take_if(|patch| {
                kept + patch.len()
                    > if patch.len() > SMALL_PATCH { PATCH_BUDGET } else { 2 * PATCH_BUDGET }
            });
        }
        line.clear();
    }
    Ok(())
}
