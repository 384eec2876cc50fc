//! The difference between two trees.

use std::io::{self, BufRead, Write};

use bstr::{ByteSlice, ByteVec};
use judgectl_evidence::change::{self, Change, ChangeKind};
use judgectl_evidence::paths::is_source;

use crate::git::{self, Git};
use crate::{SnapshotError, Store, TreeId, first_snapshot};

/// The memory budget for one diff's patches. Once it is used up only small patches are kept, and
/// none beyond twice the budget, so that generated files cannot crowd out an edit that sorts after
/// them.
const PATCH_BUDGET: usize = 16 << 20;
const SMALL_PATCH: usize = 32 << 10;
/// The size of the largest file that gets a patch. It equals `bigFileThreshold` in the store's git
/// config.
const MAX_TEXT_BYTES: u64 = 1 << 20;
/// The maximum number of files that are diffed a second time, for example as text after git called
/// them binary.
const MAX_RETRIED_FILES: usize = 500;
const RETRY_BUDGET: usize = 2 << 20;
const PLAIN_MODE: &str = "100644";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ChangedFile {
    pub path: String,
    /// The id of the file's new content, followed by its mode unless that is 100644. A removed file
    /// has `None`.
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
    /// Returns the files that differ between two trees, sorted by path.
    pub fn entries(&self, from: &TreeId, to: &TreeId) -> Result<Vec<ChangedFile>, SnapshotError> {
        let records = self.diff([from, to], &[], &[], 0)?;
        Ok(records
            .into_iter()
            .map(|record| ChangedFile { blob: record.id(), path: record.change.path })
            .collect())
    }

    /// Returns the files that differ between two trees, each with its patch and the id of its new
    /// content. A file has no patch if it is binary, is larger than 1 MiB, or does not fit in the
    /// memory budget for patches.
    pub fn changes(
        &self,
        from: &TreeId,
        to: &TreeId,
    ) -> Result<Vec<(Change, Option<String>)>, SnapshotError> {
        let mut records = match self.diff([from, to], &["--patch"], &[], PATCH_BUDGET) {
            Err(error) if error.is_damaged() && first_snapshot::has_lost_alternate(&self.dir) => {
                self.diff_without_lost_blobs([from, to])?
            }
            records => records?,
        };
        self.retry_as_text([from, to], &mut records)?;
        Ok(records.into_iter().map(DiffRecord::finish).collect())
    }

    /// Lists every changed file after a repository that lent blobs to the store was deleted. Only
    /// files whose blobs can still be read get a patch, and at most [`MAX_RETRIED_FILES`] of them.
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
        let reply = Git::PrivateWithAlternates(&self.dir).run(
            &["cat-file", "--batch-check"],
            feed,
            git::read_all,
        )?;
        // The side on which a file does not exist has an id of zeros, and is reported as missing
        // too.
        let is_lost: Vec<bool> = ByteSlice::lines(&reply[..])
            .map(|line| {
                line.strip_suffix(b" missing").is_some_and(|id| id.find_not_byteset("0").is_some())
            })
            .collect();
        let readable =
            records.iter().zip(is_lost.chunks(2)).filter(|(_, lost)| !lost.contains(&true));
        let paths: Vec<&str> = readable
            .map(|(record, _)| record.change.path.as_str())
            .take(MAX_RETRIED_FILES)
            .collect();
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

    /// Diffs again, as text, the files that git called binary. One zero byte makes a file binary to
    /// git, and UTF-16 text has many. A file stays binary if it has three zero bytes in a row.
    fn retry_as_text(
        &self,
        trees: [&TreeId; 2],
        records: &mut [DiffRecord],
    ) -> Result<(), SnapshotError> {
        let mut binary: Vec<_> =
            records.iter_mut().filter(|record| record.is_binary_to_git).collect();
        binary.sort_by_key(|record| !is_source(&record.change.path));
        binary.truncate(MAX_RETRIED_FILES);
        if binary.is_empty() {
            return Ok(());
        }
        let feed = |out: &mut dyn Write| {
            binary
                .iter()
                .flat_map(|record| &record.blobs)
                .try_for_each(|blob| writeln!(out, "{blob}"))
        };
        let args = ["cat-file", "--batch-check=%(objectsize)"];
        let sizes = Git::PrivateWithAlternates(&self.dir).run(&args, feed, git::read_all)?;
        // The side on which a file does not exist is reported as missing.
        let sizes: Vec<u64> =
            sizes.to_str_lossy().lines().map(|line| line.parse().unwrap_or(0)).collect();
        let small = binary.iter().zip(sizes.chunks(2));
        let small = small.filter(|(_, sizes)| sizes.iter().all(|&size| size <= MAX_TEXT_BYTES));
        let paths: Vec<&str> = small.map(|(record, _)| record.change.path.as_str()).collect();
        if paths.is_empty() {
            return Ok(());
        }
        for DiffRecord { change, .. } in
            self.diff(trees, &["--patch", "--text"], &paths, RETRY_BUDGET)?
        {
            if let Some(record) = binary.iter_mut().find(|record| record.change.path == change.path)
            {
                record.change.patch = change.patch;
            }
        }
        Ok(())
    }

    /// Runs `git diff-tree` on `paths`, or on all files if `paths` is empty.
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
            let mut records = read_records(output)?;
            read_patches(output, &mut records, budget)?;
            Ok(records)
        })
    }
}

impl DiffRecord {
    fn id(&self) -> Option<String> {
        let [_, mode] = &self.modes;
        let [_, blob] = &self.blobs;
        let id = if mode == PLAIN_MODE { blob.clone() } else { format!("{blob}:{mode}") };
        (self.change.kind != ChangeKind::Removed).then_some(id)
    }

    /// Returns one file's change and the id of its new content. An unusual or changed file mode is
    /// noted before the patch's hunks.
    fn finish(mut self) -> (Change, Option<String>) {
        let id = self.id();
        let [old, new] = &self.modes;
        let mode_note = match self.change.kind {
            ChangeKind::Added if new != PLAIN_MODE => format!("\\ Mode {new}\n"),
            ChangeKind::Removed if old != PLAIN_MODE => format!("\\ Mode {old}\n"),
            ChangeKind::Modified if old != new => format!("\\ Mode {old} became {new}\n"),
            _ => String::new(),
        };
        self.change.patch.iter_mut().for_each(|patch| patch.insert_str(0, &mode_note));
        (self.change, id)
    }
}

/// Reads records of the form `:MODE MODE ID ID STATUS<nul>PATH<nul>`, up to the end of the output
/// or the NUL that precedes the patches.
fn read_records(output: &mut dyn BufRead) -> io::Result<Vec<DiffRecord>> {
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

/// Reads the patches from git's output into `records`, which are in the same order.
fn read_patches(
    output: &mut dyn BufRead,
    records: &mut [DiffRecord],
    budget: usize,
) -> io::Result<()> {
    let mut header = Vec::new();
    let mut line = Vec::new();
    let mut records = records.iter_mut();
    let mut current_patch = &mut None;
    let mut is_binary = &mut false;
    let mut in_hunks = false;
    let mut is_code = false;
    let mut kept = 0;
    while output.read_until(b'\n', &mut line)? > 0 {
        if line.starts_with(b"diff --git ") {
            in_hunks = false;
            // A file that became a symlink has two patches under one header.
            if line != header {
                kept += current_patch.as_ref().map_or(0, Vec::len);
                let DiffRecord { change, is_binary_to_git, .. } = records
                    .next()
                    .ok_or_else(|| io::Error::other("the output has more patches than files"))?;
                is_code = is_source(&change.path);
                current_patch = &mut change.patch;
                is_binary = is_binary_to_git;
                *current_patch = Some(Vec::new());
                header.clone_from(&line);
            }
        } else if line.starts_with(b"Binary files ") || !is_code && change::is_binary(&line) {
            *current_patch = None;
            *is_binary = true;
        } else if in_hunks || line.starts_with(b"@@") {
            in_hunks = true;
            current_patch.iter_mut().for_each(|patch| patch.extend(&line));
            current_patch.take_if(|patch| {
                kept + patch.len() > if patch.len() > SMALL_PATCH { budget } else { 2 * budget }
            });
        }
        line.clear();
    }
    Ok(())
}
