//! The difference between two trees.

use std::io::{self, BufRead, Write};

use bstr::{ByteSlice, ByteVec};
use judgectl_evidence::change::{Change, ChangeKind};
use judgectl_evidence::paths::is_source;

use crate::git::{self, Git};
use crate::{SnapshotError, Store, TreeId, start};

/// Once patches fill this much, only small ones are kept, and none past twice as much. Generated
/// files thus cannot crowd out the edit that sorts after them.
const PATCH_BUDGET: usize = 16 << 20;
const SMALL_PATCH: usize = 32 << 10;
/// The same as git's `bigFileThreshold` in the store.
const MAX_TEXT_BYTES: u64 = 1 << 20;
/// Of the files that git calls binary, so many get a second look, with a budget of their own.
const MOST_RETRIED: usize = 500;
const RETRY_BUDGET: usize = 2 << 20;
const PLAIN_MODE: &str = "100644";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ChangedFile {
    pub path: String,
    /// The id of the new contents, with the mode unless that is the usual one. `None` if the file was removed.
    pub blob: Option<String>,
}

/// A changed file, with its mode and its blob before and after.
struct DiffRecord {
    change: Change,
    modes: [String; 2],
    blobs: [String; 2],
    is_binary_to_git: bool,
}

impl Store {
    /// The files that differ, in order of path.
    pub fn entries(&self, from: &TreeId, to: &TreeId) -> Result<Vec<ChangedFile>, SnapshotError> {
        let records = self.diff([from, to], &[], &[], 0)?;
        Ok(records
            .into_iter()
            .map(|it| ChangedFile { blob: it.id(), path: it.change.path })
            .collect())
    }

    /// The files that differ, each with its patch and the id of its new contents. A binary file, one over
    /// 1 MiB, and one past the memory set aside for patches have no patch.
    pub fn changes(
        &self,
        from: &TreeId,
        to: &TreeId,
    ) -> Result<Vec<(Change, Option<String>)>, SnapshotError> {
        let mut records = match self.diff([from, to], &["--patch"], &[], PATCH_BUDGET) {
            Err(error) if error.is_damaged() && start::has_lost_lender(&self.dir) => {
                self.diff_without_lost_blobs([from, to])?
            }
            records => records?,
        };
        self.retry_as_text([from, to], &mut records)?;
        Ok(records.into_iter().map(DiffRecord::finish).collect())
    }

    /// Lists every changed file after a repository that lent blobs to the store was deleted. Only files
    /// whose blobs can still be read get a patch, and at most [`MOST_RETRIED`] of them.
    fn diff_without_lost_blobs(
        &self,
        trees: [&TreeId; 2],
    ) -> Result<Vec<DiffRecord>, SnapshotError> {
        let mut records = self.diff(trees, &[], &[], 0)?;
        let feed = |out: &mut dyn Write| {
            records
                .iter()
                .flat_map(|record| &record.blobs)
                .try_for_each(|blob| writeln!(out, "{blob}"))
        };
        let reply =
            Git::Borrowing(&self.dir).run(&["cat-file", "--batch-check"], feed, git::read_all)?;
        // The side on which a file does not exist has an id of zeros, and is reported as missing too.
        let is_lost: Vec<bool> = ByteSlice::lines(&reply[..])
            .map(|line| {
                line.strip_suffix(b" missing").is_some_and(|id| id.find_not_byteset("0").is_some())
            })
            .collect();
        let readable =
            records.iter().zip(is_lost.chunks(2)).filter(|(_, lost)| !lost.contains(&true));
        let paths: Vec<&str> =
            readable.map(|(record, _)| record.change.path.as_str()).take(MOST_RETRIED).collect();
        if !paths.is_empty() {
            // A path that is now a folder also selects the files in it, whose blobs may be lost.
            let patched = match self.diff(trees, &["--patch"], &paths, PATCH_BUDGET) {
                Err(error) if error.is_damaged() => Vec::new(),
                patched => patched?,
            };
            for new in patched {
                if let Some(record) =
                    records.iter_mut().find(|old| old.change.path == new.change.path)
                {
                    *record = new;
                }
            }
        }
        Ok(records)
    }

    /// One zero byte makes a file binary to git, and UTF-16 is full of them. No text has three in a row.
    fn retry_as_text(
        &self,
        trees: [&TreeId; 2],
        records: &mut [DiffRecord],
    ) -> Result<(), SnapshotError> {
        let mut opaque: Vec<_> = records.iter_mut().filter(|it| it.is_binary_to_git).collect();
        opaque.sort_by_key(|it| !is_source(&it.change.path));
        opaque.truncate(MOST_RETRIED);
        if opaque.is_empty() {
            return Ok(());
        }
        let feed = |out: &mut dyn Write| {
            opaque.iter().flat_map(|it| &it.blobs).try_for_each(|blob| writeln!(out, "{blob}"))
        };
        let args = ["cat-file", "--batch-check=%(objectsize)"];
        let sizes = Git::Borrowing(&self.dir).run(&args, feed, git::read_all)?;
        // The side on which a file does not exist is reported as missing.
        let sizes: Vec<u64> =
            sizes.to_str_lossy().lines().map(|it| it.parse().unwrap_or(0)).collect();
        let small = opaque.iter().zip(sizes.chunks(2));
        let small = small.filter(|(_, sizes)| sizes.iter().all(|&size| size <= MAX_TEXT_BYTES));
        let paths: Vec<&str> = small.map(|(it, _)| it.change.path.as_str()).collect();
        if paths.is_empty() {
            return Ok(());
        }
        for DiffRecord { change, .. } in
            self.diff(trees, &["--patch", "--text"], &paths, RETRY_BUDGET)?
        {
            if let Some(record) = opaque.iter_mut().find(|it| it.change.path == change.path) {
                record.change.patch = change.patch;
            }
        }
        Ok(())
    }

    /// With no `paths`, of all files.
    fn diff(
        &self,
        [from, to]: [&TreeId; 2],
        options: &[&str],
        paths: &[&str],
        budget: usize,
    ) -> Result<Vec<DiffRecord>, SnapshotError> {
        if from == to {
            return Ok(Vec::new());
        }
        let args = [
            &["--literal-pathspecs", "diff-tree", "-r", "-z", "--raw", "--no-renames"],
            options,
            &["--end-of-options", &from.0, &to.0, "--"],
            paths,
        ];
        self.read(&args.concat(), |output| {
            let mut records = records(output)?;
            patches(output, &mut records, budget)?;
            Ok(records)
        })
    }
}

impl DiffRecord {
    fn id(&self) -> Option<String> {
        let ([_, mode], [_, blob]) = (&self.modes, &self.blobs);
        let id = if mode == PLAIN_MODE { blob.clone() } else { format!("{blob}:{mode}") };
        (self.change.kind != ChangeKind::Removed).then_some(id)
    }

    /// Puts what git says of the mode before the hunks.
    fn finish(mut self) -> (Change, Option<String>) {
        let (id, [old, new]) = (self.id(), &self.modes);
        let remark = match self.change.kind {
            ChangeKind::Added if new != PLAIN_MODE => format!("\\ Mode {new}\n"),
            ChangeKind::Removed if old != PLAIN_MODE => format!("\\ Mode {old}\n"),
            ChangeKind::Modified if old != new => format!("\\ Mode {old} became {new}\n"),
            _ => String::new(),
        };
        self.change.patch.iter_mut().for_each(|patch| patch.insert_str(0, &remark));
        (self.change, id)
    }
}

/// Reads `:MODE MODE ID ID STATUS<nul>PATH<nul>` up to the end, or the NUL that precedes the patches.
fn records(output: &mut dyn BufRead) -> io::Result<Vec<DiffRecord>> {
    let mut field = || -> io::Result<String> {
        let mut bytes = Vec::new();
        output.read_until(0, &mut bytes)?;
        bytes.pop();
        Ok(bytes.into_string_lossy())
    };
    let mut records = Vec::new();
    while let [old_mode, new_mode, old, new, status] = field()?.split(' ').collect::<Vec<_>>()[..] {
        let kind = match status {
            "A" => ChangeKind::Added,
            "D" => ChangeKind::Removed,
            _ => ChangeKind::Modified,
        };
        records.push(DiffRecord {
            change: Change { path: field()?, kind, patch: None },
            modes: [old_mode.trim_start_matches(':'), new_mode].map(str::to_owned),
            blobs: [old, new].map(str::to_owned),
            is_binary_to_git: false,
        });
    }
    Ok(records)
}

/// Gives `records` their patches, which come in the same order.
fn patches(output: &mut dyn BufRead, records: &mut [DiffRecord], budget: usize) -> io::Result<()> {
    let (mut header, mut line) = (Vec::new(), Vec::new());
    let mut records = records.iter_mut();
    let (mut slot, mut is_binary) = (&mut None, &mut false);
    let (mut in_hunks, mut is_code, mut kept) = (false, false, 0);
    while output.read_until(b'\n', &mut line)? > 0 {
        if line.starts_with(b"diff --git ") {
            in_hunks = false;
            // A file that became a symlink has two patches under one header.
            if line != header {
                kept += slot.as_ref().map_or(0, Vec::len);
                let DiffRecord { change, is_binary_to_git, .. } = records
                    .next()
                    .ok_or_else(|| io::Error::other("it gave more patches than files"))?;
                is_code = is_source(&change.path);
                (slot, is_binary) = (&mut change.patch, is_binary_to_git);
                *slot = Some(Vec::new());
                header.clone_from(&line);
            }
        } else if line.starts_with(b"Binary files ") || !is_code && line.contains_str(b"\0\0\0") {
            (*slot, *is_binary) = (None, true);
        } else if in_hunks || line.starts_with(b"@@") {
            in_hunks = true;
            slot.iter_mut().for_each(|patch| patch.extend(&line));
            slot.take_if(|patch| {
                kept + patch.len() > if patch.len() > SMALL_PATCH { budget } else { 2 * budget }
            });
        }
        line.clear();
    }
    Ok(())
}
