//! Reads the person's git index, without touching it.

use std::path::{Path, PathBuf};
use std::{fs, io};

use bstr::ByteSlice;
use memchr::memchr_iter;
use rustix::fs::Stat;

use crate::SnapshotError;
use crate::git::{self, Git};
use crate::repository::Repository;
use crate::stamp::{self, NANOS_PER_SECOND};
use crate::tree_edits::TreeEntry;

/// The entries of a git index, in the order of their paths' bytes.
#[derive(Default)]
pub(crate) struct GitIndex(Vec<IndexEntry>);

impl GitIndex {
    pub fn entries(&self) -> &[IndexEntry] {
        &self.0
    }

    pub fn get(&self, path: &Path) -> Option<&IndexEntry> {
        let found = self.0.binary_search_by_key(&path.as_os_str(), |entry| entry.path.as_os_str());
        found.ok().map(|position| &self.0[position])
    }

    /// Returns whether a file that is absent at `path` has only been left out of a sparse checkout.
    pub fn is_outside_sparse_checkout(&self, path: &Path) -> bool {
        path.ancestors().any(|ancestor| self.get(ancestor).is_some_and(|entry| entry.skip_worktree))
    }
}

/// An entry for one file in the person's git index.
pub(crate) struct IndexEntry {
    pub path: PathBuf,
    id: String,
    mode: String,
    /// Whether the file has git's skip-worktree flag. An absent file with this flag is outside a
    /// sparse checkout, and not deleted.
    skip_worktree: bool,
    /// The change time, modification time and size that the file had when git last saw the blob
    /// `id` in it.
    recorded_stat: Option<[i128; 3]>,
}

impl IndexEntry {
    /// Returns whether git last saw the `committed` content and mode in the file, and the file's
    /// metadata has not changed since. The assume-unchanged and skip-worktree flags are ignored.
    pub fn vouches_for(&self, committed: &TreeEntry, stat: &Stat) -> bool {
        let now = [stamp::change_time(stat), stamp::modification_time(stat), stat.st_size.into()];
        self.id == committed.id && self.mode == committed.mode && self.recorded_stat == Some(now)
    }
}

impl Repository {
    /// Returns the entries of the git index. They are read from a copy in a temporary git directory
    /// under `store`, so that the person's index is not touched.
    pub fn index(&self, store: &Path) -> Result<GitIndex, SnapshotError> {
        let Ok(written) = fs::metadata(self.index_file()).and_then(|metadata| metadata.modified())
        else {
            return Ok(GitIndex::default());
        };
        let scratch = tempfile::tempdir_in(store).map_err(SnapshotError::io(store))?;
        git::init(scratch.path(), &self.object_format)?;
        self.copy_index(scratch.path()).map_err(SnapshotError::io(&self.git_dir))?;
        let listing = self.list_index(scratch.path())?;

        // Each record ends in a NUL, and is followed by five indented lines of details.
        let mut index = Vec::with_capacity(memchr_iter(0, &listing).count());
        let mut rest = &listing[..];
        while let Some(end) = rest.find_byte(0) {
            let record = &rest[..end];
            rest = &rest[end + 1..];
            let lines = rest.lines_with_terminator().take_while(|line| line.starts_with(b"  "));
            let (details, after_details) = rest.split_at(lines.map(<[u8]>::len).sum());
            rest = after_details;
            if let Some(([tag, mode, id, _], path)) = self.parse_record(record) {
                // A file changed in the tick in which the index was written may have changed again.
                let recorded_stat = parse_recorded_stat(details)
                    .filter(|[changed, ..]| *changed < stamp::nanos(written));
                let skip_worktree = tag == "S";
                let (id, mode) = (id.into(), mode.into());
                // A sparse index has entries for folders, whose paths end in a slash.
                let path = if skip_worktree { path.components().collect() } else { path };
                index.push(IndexEntry { path, id, mode, skip_worktree, recorded_stat });
            }
        }
        index.sort_by(|one, other| one.path.as_os_str().cmp(other.path.as_os_str()));
        // A file with a merge conflict has one entry for each side.
        index.dedup_by(|one, other| one.path.as_os_str() == other.path.as_os_str());
        Ok(GitIndex(index))
    }

    fn list_index(&self, copy: &Path) -> Result<Vec<u8>, SnapshotError> {
        const LIST: &[&str] = &["ls-files", "-z", "-t", "--stage", "--debug"];
        const PATTERNS: &str = "info/sparse-checkout";
        let is_sparse = fs::copy(self.git_dir.join(PATTERNS), copy.join(PATTERNS)).is_ok()
            && self
                .git()
                .line_if_success(&["config", "--bool", "index.sparse"])?
                .is_some_and(|value| value == "true");
        if !is_sparse {
            return Git::Private(copy).bytes(LIST);
        }
        // Without these settings git would expand the sparse index, from trees that it cannot read
        // here. `--sparse` is passed only for a sparse index, because git 2.34 lacks the option.
        let settings =
            ["core.sparseCheckout=true", "core.sparseCheckoutCone=true", "index.sparse=true"];
        let args =
            [settings.map(|setting| ["-c", setting]).as_flattened(), LIST, &["--sparse"]].concat();
        Git::Private(copy).bytes(&args).map_err(|error| match error {
            SnapshotError::Git { message, .. } => SnapshotError::SparseIndex { message },
            other => other,
        })
    }

    fn copy_index(&self, to: &Path) -> io::Result<()> {
        for entry in fs::read_dir(&self.git_dir)? {
            let name = entry?.file_name();
            if name == "index" || name.to_string_lossy().starts_with("sharedindex.") {
                fs::copy(self.git_dir.join(&name), to.join(&name))?;
            }
        }
        Ok(())
    }
}

/// Parses a file's change time, modification time and size from the output of `git ls-files
/// --debug`. Git does not promise this format. If it changes, files are copied instead of borrowed,
/// which is slower but still correct.
fn parse_recorded_stat(details: &[u8]) -> Option<[i128; 3]> {
    let details = str::from_utf8(details).ok()?;
    let mut words = details.split_ascii_whitespace();
    let mut field = |name| words.find(|word| *word == name).and_then(|_| words.next());
    let time = |text: &str| {
        let (seconds, nanos) = text.split_once(':')?;
        let (seconds, nanos) = (seconds.parse::<i64>().ok()?, nanos.parse::<i64>().ok()?);
        Some(i128::from(seconds) * NANOS_PER_SECOND + i128::from(nanos))
    };
    Some([time(field("ctime:")?)?, time(field("mtime:")?)?, field("size:")?.parse().ok()?])
}
