//! The checkpoint of the files as they were when a run started. The base of the run's diff may be
//! older, such as a commit or an earlier run's start.

use std::collections::HashSet;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use bstr::ByteSlice;

use crate::git::{self, Git};
use crate::{MAX_BYTES, MAX_FILES, SnapshotError, Store, TreeId};

/// The name of the file in a store that holds two tree ids, one on each line: the first snapshot,
/// and the same folder in `HEAD` at that time.
const FILE: &str = "beginning";

/// The checkpoint of the workspace at the start of a run.
pub struct StartCheckpoint {
    pub tree: TreeId,
    /// The time when the run started, measured by the file system's clock.
    pub at: SystemTime,
    committed: Option<String>,
}

impl StartCheckpoint {
    /// Reads the start checkpoint of the store at `store`. Returns `None` if [`Store::take_start_checkpoint`] was
    /// never called for it.
    pub fn of(store: &Path) -> Option<Self> {
        let path = store.join(FILE);
        let text = fs::read_to_string(&path).ok()?;
        let mut lines = text.lines().map(String::from);
        let at = path.metadata().ok()?.modified().ok()?;
        Some(Self { tree: TreeId(lines.next()?), at, committed: lines.next() })
    }
}

impl Store {
    /// Takes the run's first checkpoint, and copies the content that it needs to stay readable
    /// after the person's history is rewritten.
    pub fn take_start_checkpoint(&self) -> Result<TreeId, SnapshotError> {
        let tree = self.snapshot()?;
        let head = ["rev-parse", "--verify", "--quiet", "HEAD:./"];
        let committed = Git::User(&self.workspace).line_if_success(&head)?;
        self.copy_unpublished(&tree)?;
        self.save_start_inventory()?;
        let text = format!("{}\n{}", tree.0, committed.unwrap_or_default());
        fs::write(self.dir.join(FILE), text).map_err(SnapshotError::io(&self.dir))?;
        Ok(tree)
    }

    pub fn start_checkpoint(&self) -> Option<StartCheckpoint> {
        StartCheckpoint::of(&self.dir)
    }

    /// Copies into the store the borrowed blobs that the remote's default branch lacks, because a
    /// rewrite of history could delete them. If they exceed the snapshot limits, none is copied and
    /// only the person's reflog keeps them.
    fn copy_unpublished(&self, tree: &TreeId) -> Result<(), SnapshotError> {
        // `rev-list --missing` would search the packs again for each blob that it cannot find.
        let own = ["cat-file", "--batch-all-objects", "--unordered", "--batch-check=%(objectname)"];
        let own = Git::Private(&self.dir).line(&own)?;
        let own: HashSet<_> = own.lines().collect();
        let files = Git::Private(&self.dir).bytes(&["ls-tree", "-r", "-z", &tree.0])?;
        let blobs = git::records(&files).filter_map(|(fields, _)| fields.rsplit(' ').next());
        let mut borrowed: HashSet<_> = blobs.filter(|id| !own.contains(id)).collect();
        if !borrowed.is_empty() {
            let published = ["ls-tree", "-r", "refs/remotes/origin/HEAD"];
            let published =
                Git::User(&self.workspace).line_if_success(&published)?.unwrap_or_default();
            for id in published.lines().filter_map(|line| line.split_ascii_whitespace().nth(2)) {
                borrowed.remove(id);
            }
        }
        if borrowed.is_empty() || borrowed.len() > MAX_FILES {
            return Ok(());
        }
        let git = Git::PrivateWithAlternates(&self.dir);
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

    /// Returns the absolute paths of the files that existed when the run started.
    pub fn present_at(
        &self,
        beginning: &StartCheckpoint,
    ) -> Result<HashSet<PathBuf>, SnapshotError> {
        let listing =
            self.read(&["ls-tree", "-r", "-z", "--name-only", &beginning.tree.0], git::read_all)?;
        Ok(listing.split_str("\0").map(|path| self.workspace.join(git::path(path))).collect())
    }

    /// Returns the absolute paths of the files that differed from `HEAD` when the run started.
    /// Differences in line endings do not count.
    pub fn uncommitted_at(
        &self,
        beginning: &StartCheckpoint,
    ) -> Result<HashSet<PathBuf>, SnapshotError> {
        let Some(committed) = &beginning.committed else { return self.present_at(beginning) };
        let args = ["diff-tree", "-r", "-z", "--numstat", "--no-renames", "--ignore-cr-at-eol"];
        let listing =
            self.read(&[&args[..], &[committed, &beginning.tree.0]].concat(), git::read_all)?;
        let changed = listing.split_str("\0").filter(|entry| !entry.starts_with(b"0\t0\t"));
        let paths = changed.filter_map(|entry| entry.splitn_str(3, "\t").nth(2));
        Ok(paths.map(|path| self.workspace.join(git::path(path))).collect())
    }
}
