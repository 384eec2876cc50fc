//! The workspace as it was at a commit.

use std::fs;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::PoisonError;
use std::time::SystemTime;

use bstr::ByteSlice;

use judgectl_evidence::secrets::is_secret_file;

use crate::git::{self, Git};
use crate::repository::{GitDirs, Repository};
use crate::tracked_files::CommitComparison;
use crate::tree_edits::{MAX_COPIED_BYTES, TreeEdits, TreeEntry, contents};
use crate::{SnapshotError, Store, TreeId, first_snapshot, stamp};

impl Store {
    /// Returns the workspace's tree at the merge base of `rev` and `HEAD`, or at `rev` if their
    /// histories are unrelated. Fails in a shallow clone that lacks the merge base, and
    /// if the commits since then, or the staged changes, touch something that is not checked out.
    pub fn revision(&self, rev: &str) -> Result<TreeId, SnapshotError> {
        let repository = Repository::containing(&self.workspace)?;
        let base = repository.merge_base(rev)?;
        if let Some(absent) = self.absent_changes(&repository, &base)?.into_iter().next() {
            return Err(absent.into());
        }
        self.edits_to_commit(&repository, &base)?.apply(self, None)
    }

    /// Returns the edits that build the tree of [`Self::revision`] from an empty tree.
    pub(crate) fn edits_to(&self, rev: &str) -> Result<TreeEdits, SnapshotError> {
        let repository = Repository::containing(&self.workspace)?;
        self.edits_to_commit(&repository, &repository.merge_base(rev)?)
    }

    fn edits_to_commit(
        &self,
        repository: &Repository,
        commit: &str,
    ) -> Result<TreeEdits, SnapshotError> {
        let mut edits = TreeEdits::default();
        self.add_commit_files(repository, commit, Path::new(""), &mut edits)?;
        Ok(edits)
    }

    /// Returns the first snapshot's comparison of `commit` with the workspace. If there is none,
    /// returns the commit's files with none known to be unchanged.
    fn comparison_with(
        &self,
        repository: &Repository,
        commit: &str,
    ) -> Result<CommitComparison, SnapshotError> {
        let key = (repository.folder.clone(), commit.to_owned());
        let known = self.compared.lock().unwrap_or_else(PoisonError::into_inner).remove(&key);
        if let Some(known) = known {
            return Ok(known);
        }
        Ok(CommitComparison {
            borrowed: Vec::new(),
            others: repository.files(&self.dir, commit)?,
            index: repository.index(&self.dir)?,
        })
    }

    /// Adds the files of `commit` to `edits`, under the folder `base`. They are added as a checkout
    /// would write them here, so that files which git converts or leaves out do not show as
    /// changed.
    fn add_commit_files(
        &self,
        repository: &Repository,
        commit: &str,
        base: &Path,
        edits: &mut TreeEdits,
    ) -> Result<(), SnapshotError> {
        first_snapshot::borrow_objects(&self.dir, &repository.common_dir)?;
        let CommitComparison { borrowed, others, index } =
            self.comparison_with(repository, commit)?;
        edits.link.extend(borrowed);
        let mut with_crlf = Vec::new();
        for (object, size) in others {
            let path = base.join(&object.path);
            let absolute = self.workspace.join(&path);
            if object.mode == git::SUBMODULE_MODE {
                if let Some(nested) =
                    Repository::find(&absolute)?.filter(|found| found.top == absolute)
                    && nested.object_format == repository.object_format
                    && let Some(commit) = nested.find_commit(&object.id)?
                {
                    self.add_commit_files(&nested, &commit, &path, edits)?;
                }
                continue;
            }
            let stat = rustix::fs::lstat(&absolute).ok();
            if stat.is_none() && index.is_outside_sparse_checkout(&object.path) {
                continue;
            }
            let is_clean = (stat.as_ref().zip(index.get(&object.path)))
                .is_some_and(|(stat, entry)| entry.vouches_for(&object, stat));
            if size.is_none() && !is_clean {
                let path = path.display().to_string();
                return Err(SnapshotError::NotFetched { path, commit: commit.into() });
            }
            let Some(stat) = stat else {
                edits.link.push(TreeEntry { path, ..object });
                continue;
            };
            let is_verbatim = size
                .is_some_and(|size| size == stat.st_size as u64 && size <= MAX_COPIED_BYTES)
                && stamp::mode(&stat) == Some(&object.mode);
            // A snapshot stores a placeholder for a secret file. If the file is unchanged, this
            // tree needs the same placeholder.
            let is_secret = size.is_some() && is_secret_file(&path.to_string_lossy());
            let is_same_secret = is_secret && stamp::mode(&stat) == Some(&object.mode) && {
                let now = match object.mode.as_str() {
                    "120000" => fs::read_link(&absolute)
                        .map(|target| target.into_os_string().into_encoded_bytes()),
                    _ => fs::read(&absolute),
                };
                let committed = repository.git().bytes(&["cat-file", "blob", &object.id])?;
                now.is_ok_and(|now| now == committed || now.replace("\r\n", "\n") == committed)
            };
            if is_clean && !is_verbatim || is_same_secret {
                edits.copy.push(path);
                continue;
            }
            let has_crlf =
                || contents(&absolute).is_some_and(|(_, bytes)| bytes.contains_str("\r\n"));
            if !is_clean && size.is_some_and(|size| size <= MAX_COPIED_BYTES) && has_crlf() {
                with_crlf.push(TreeEntry {
                    path: object.path,
                    mode: object.mode.clone(),
                    id: object.id.clone(),
                });
            }
            edits.link.push(TreeEntry { path, ..object });
        }
        for TreeEntry { path, mode, id } in self.stored_with_lf(repository, with_crlf)? {
            let blob = self.read(&["cat-file", "blob", &id], git::read_all)?;
            if blob.find_byteset(b"\r\0").is_none() {
                edits.write.push((base.join(path), mode, blob.replace("\n", "\r\n")));
            }
        }
        Ok(())
    }

    /// Returns the members of `files` whose line endings git converts. The repository's filters are
    /// never run.
    fn stored_with_lf(
        &self,
        repository: &Repository,
        files: Vec<TreeEntry>,
    ) -> Result<Vec<TreeEntry>, SnapshotError> {
        if files.is_empty() {
            return Ok(files);
        }
        let setting =
            repository.git().line_if_success(&["config", "--type=bool-or-str", "core.autocrlf"])?;
        let is_automatic = setting.is_some_and(|value| value != "false");
        let dir = std::path::absolute(&self.dir).map_err(SnapshotError::io(&self.dir))?;
        // Git runs in the store, so that the person's index is not touched.
        let git_dir = format!("--git-dir={}", dir.display());
        let top = format!("--work-tree={}", repository.top.display());
        let folder = repository.folder.to_string_lossy();
        let args = [&git_dir, &top, "-C", &folder, "check-attr", "-z", "--stdin", "text", "eol"];
        let feed = |out: &mut dyn Write| {
            files.iter().try_for_each(|file| {
                out.write_all(&[file.path.as_os_str().as_bytes(), b"\0"].concat())
            })
        };
        let reply = Git::Private(&self.dir).run(&args, feed, git::read_all)?;
        // For each file: its path, `text` and a value, then its path, `eol` and a value.
        let fields: Vec<_> = reply.split_str("\0").collect();
        let converted = files.into_iter().zip(fields.chunks_exact(6)).filter(|(_, attributes)| {
            attributes[2] != b"unset"
                && (is_automatic
                    || attributes[2] != b"unspecified"
                    || attributes[5] != b"unspecified")
        });
        Ok(converted.map(|(file, _)| file).collect())
    }
}

/// Returns the content of the file at `path`, relative to `workspace`, in the commit `rev`, or
/// `None` if that commit has no such file. The file is read at `rev` itself and not at a merge
/// base, so a shallow clone gives the same answer as a full one.
pub fn file_at(workspace: &Path, rev: &str, path: &str) -> Result<Option<Vec<u8>>, SnapshotError> {
    let commit = Repository::containing(workspace)?.commit(rev)?;
    let git = Git::User(workspace);
    let listing = git.line(&["--literal-pathspecs", "ls-tree", &commit, "--", path])?;
    match listing.split_ascii_whitespace().collect::<Vec<_>>()[..] {
        [_, "blob", id, ..] => git.bytes(&["cat-file", "blob", id]).map(Some),
        _ => Ok(None),
    }
}

/// Returns the id of the commit `rev`, if `workspace` is in a repository that has it.
pub fn commit_of(workspace: &Path, rev: &str) -> Option<String> {
    Repository::find(workspace).ok()??.find_commit(rev).ok()?
}

/// Returns whether `commit` is in the history of `HEAD` in `workspace`.
pub fn is_merged(workspace: &Path, commit: &str) -> bool {
    let args = ["merge-base", "--is-ancestor", commit, "HEAD"];
    Git::User(workspace).line_if_success(&args).is_ok_and(|output| output.is_some())
}

/// Returns the commit that was checked out at `time`, in seconds since the Unix epoch, if the
/// reflog goes back that far.
pub fn commit_at(workspace: &Path, time: u64) -> Option<String> {
    let reflog = head_reflog(workspace).ok()?;
    // A commit made in that very second may be the session's own, so an earlier one is preferred.
    let before = reflog.iter().find(|entry| entry.time < time);
    let entry = before.or_else(|| reflog.iter().rfind(|entry| entry.time == time))?;
    Some(entry.commit.clone())
}

/// Returns when `HEAD` last moved in the checkout around `folder`, as it also does for a stash. No
/// process is started.
pub fn head_moved_at(folder: &Path) -> Option<SystemTime> {
    let reflog = folder.ancestors().find_map(GitDirs::at)?.head_reflog_file();
    reflog.metadata().ok()?.modified().ok()
}

/// One move of `HEAD`, as recorded in git's reflog.
pub(crate) struct ReflogEntry {
    /// The commit that `HEAD` moved to.
    pub commit: String,
    /// The time of the move, in seconds since the Unix epoch.
    pub time: u64,
    /// Whether `git commit` made the move.
    pub is_commit: bool,
}

/// Returns the reflog of `HEAD` in the checkout around `folder`, newest entry first.
pub(crate) fn head_reflog(folder: &Path) -> Result<Vec<ReflogEntry>, SnapshotError> {
    let args = [
        "log",
        "--walk-reflogs",
        "--no-show-signature",
        "--date=unix",
        "--format=%H %gd %gs",
        "HEAD",
        "--",
    ];
    let log = Git::User(folder).line_if_success(&args)?.unwrap_or_default();
    let entries = log.lines().filter_map(|line| {
        let (commit, rest) = line.split_once(" HEAD@{")?;
        let (time, subject) = rest.split_once('}')?;
        let is_commit = subject.starts_with(" commit");
        Some(ReflogEntry { commit: commit.into(), time: time.parse().ok()?, is_commit })
    });
    Ok(entries.collect())
}
