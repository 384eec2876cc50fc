//! The files as a run found them. The base may be older: a commit, or an earlier run's.

use std::collections::HashSet;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use bstr::ByteSlice;

use crate::git::{self, Git};
use crate::{MAX_BYTES, MAX_FILES, SnapshotError, Store, TreeId};

/// Holds the id of the first snapshot, and on a second line that of the same folder in `HEAD`.
const FILE: &str = "beginning";

pub struct Beginning {
    pub tree: TreeId,
    /// On the clock that dates files.
    pub at: SystemTime,
    committed: Option<String>,
}

impl Beginning {
    /// `None` for a store that was not made to hold checkpoints.
    pub fn of(store: &Path) -> Option<Self> {
        let path = store.join(FILE);
        let text = fs::read_to_string(&path).ok()?;
        let mut lines = text.lines().map(String::from);
        let at = path.metadata().ok()?.modified().ok()?;
        Some(Self { tree: TreeId(lines.next()?), at, committed: lines.next() })
    }
}

impl Store {
    /// Takes the run's first snapshot, and sees to it that this one and all later ones keep opening.
    pub fn begin(&self) -> Result<TreeId, SnapshotError> {
        let tree = self.snapshot()?;
        let head = ["rev-parse", "--verify", "--quiet", "HEAD:./"];
        let committed = Git::Theirs(&self.workspace).answer(&head)?;
        self.copy_unpublished(&tree)?;
        let text = format!("{}\n{}", tree.0, committed.unwrap_or_default());
        fs::write(self.dir.join(FILE), text).map_err(SnapshotError::io(&self.dir))?;
        Ok(tree)
    }

    pub fn beginning(&self) -> Option<Beginning> {
        Beginning::of(&self.dir)
    }

    /// Copies the borrowed files that a rewrite of history could take away: those that the remote's
    /// default branch lacks. If they are too many, the reflog has to keep them.
    fn copy_unpublished(&self, tree: &TreeId) -> Result<(), SnapshotError> {
        let objects = Git::Ours(&self.dir).line(&[
            "rev-list",
            "--objects",
            "--quiet",
            "--missing=print",
            &tree.0,
        ])?;
        let mut borrowed: HashSet<_> =
            objects.lines().filter_map(|it| it.strip_prefix('?')).collect();
        if !borrowed.is_empty() {
            let published = ["ls-tree", "-r", "refs/remotes/origin/HEAD"];
            let published = Git::Theirs(&self.workspace).answer(&published)?.unwrap_or_default();
            for id in published.lines().filter_map(|line| line.split_ascii_whitespace().nth(2)) {
                borrowed.remove(id);
            }
        }
        if borrowed.is_empty() || borrowed.len() > MAX_FILES {
            return Ok(());
        }
        let git = Git::Borrowing(&self.dir);
        let feed = |out: &mut dyn Write| borrowed.iter().try_for_each(|id| writeln!(out, "{id}"));
        let sizes =
            git.run(&["cat-file", "--buffer", "--batch-check=%(objectsize)"], feed, git::read_all)?;
        let sizes = sizes.lines().map(|size| size.to_str_lossy().parse::<u64>().ok());
        if sizes.sum::<Option<u64>>().is_some_and(|bytes| bytes <= MAX_BYTES) {
            git.run(
                &["pack-objects", "-q", "--window=0", "objects/pack/pack"],
                feed,
                git::read_all,
            )?;
        }
        Ok(())
    }

    /// The files that were there at the beginning, as full paths.
    pub fn present_at(&self, beginning: &Beginning) -> Result<HashSet<PathBuf>, SnapshotError> {
        let listing =
            self.read(&["ls-tree", "-r", "-z", "--name-only", &beginning.tree.0], git::read_all)?;
        Ok(listing.split_str("\0").map(|path| self.workspace.join(git::path(path))).collect())
    }

    /// Those of them that were not as committed, line endings aside.
    pub fn uncommitted_at(&self, beginning: &Beginning) -> Result<HashSet<PathBuf>, SnapshotError> {
        let Some(committed) = &beginning.committed else { return self.present_at(beginning) };
        let args = ["diff-tree", "-r", "-z", "--numstat", "--no-renames", "--ignore-cr-at-eol"];
        let listing =
            self.read(&[&args[..], &[committed, &beginning.tree.0]].concat(), git::read_all)?;
        let changed = listing.split_str("\0").filter(|entry| !entry.starts_with(b"0\t0\t"));
        let paths = changed.filter_map(|entry| entry.splitn_str(3, "\t").nth(2));
        Ok(paths.map(|path| self.workspace.join(git::path(path))).collect())
    }
}
