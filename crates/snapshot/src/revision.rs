//! The workspace as it was at a commit.

use std::fs;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::PoisonError;

use bstr::ByteSlice;

use judgectl_evidence::secrets::is_secret_file;

use crate::git::{self, Git};
use crate::repository::CommitFiles;
use crate::repository::Repository;
use crate::tree_edits::{MAX_COPIED_BYTES, TreeEdits, TreeEntry, contents};
use crate::{FileContent, FileVersion, SnapshotError, Store, TreeId, first_snapshot, stamp};

/// The file in a store that lists the secret files of the commit at the start.
const START_SECRETS_FILE: &str = "start-secrets";

impl Store {
    /// Returns the workspace's tree at the merge base of `rev` and `HEAD`, or at `rev` if their
    /// histories are unrelated. Fails in a shallow clone that lacks the merge base.
    pub fn revision(&self, rev: &str) -> Result<TreeId, SnapshotError> {
        self.edits_to(rev)?.apply(self, None)
    }

    /// Returns the edits that build the tree of [`Self::revision`] from an empty tree.
    pub(crate) fn edits_to(&self, rev: &str) -> Result<TreeEdits, SnapshotError> {
        let repository = Repository::containing(&self.workspace)?;
        let base = repository.merge_base(rev)?;
        let mut edits = TreeEdits::default();
        self.add_commit_files(&repository, &base, Path::new(""), &mut edits)?;
        Ok(edits)
    }

    fn files_of(
        &self,
        repository: &Repository,
        commit: &str,
    ) -> Result<CommitFiles, SnapshotError> {
        let key = (repository.folder.clone(), commit.to_owned());
        let listed = self.listed.lock().unwrap_or_else(PoisonError::into_inner).remove(&key);
        listed.map_or_else(|| repository.files(&self.dir, commit), Ok)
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
        let index = repository.index(&self.dir)?;
        let mut with_crlf = Vec::new();
        for (object, size) in self.files_of(repository, commit)? {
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
            let Ok(stat) = rustix::fs::lstat(&absolute) else {
                let is_sparse = object
                    .path
                    .ancestors()
                    .any(|ancestor| index.get(ancestor).is_some_and(|entry| entry.skip_worktree));
                edits.link.extend((!is_sparse).then_some(TreeEntry { path, ..object }));
                continue;
            };
            let is_clean = index
                .get(&object.path)
                .is_some_and(|entry| entry.id == object.id && entry.is_clean(&stat));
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

/// Returns each secret file that the commit `rev` holds in `workspace`. There are none if git does not
/// know that commit.
pub fn committed_secret_files(
    workspace: &Path,
    rev: &str,
) -> Result<Vec<FileVersion>, SnapshotError> {
    let Some(commit) = commit_of(workspace, rev) else { return Ok(Vec::new()) };
    Ok(read_files(workspace, &list_secret_files(workspace, &commit)?))
}

/// Returns the records of `git ls-tree -z` for the secret files of `commit`.
fn list_secret_files(workspace: &Path, commit: &str) -> Result<String, SnapshotError> {
    let listing = Git::User(workspace).bytes(&["ls-tree", "-r", "-z", commit])?;
    let listing = listing.to_str_lossy();
    let is_secret = |record: &&str| {
        record.trim_end_matches('\0').split_once('\t').is_some_and(|(_, path)| is_secret_file(path))
    };
    Ok(listing.split_inclusive('\0').filter(is_secret).collect())
}

/// Returns the regular files of a `listing` that git can still read.
fn read_files(workspace: &Path, listing: &str) -> Vec<FileVersion> {
    let read = |record: &str| {
        let (object, path) = record.split_once('\t')?;
        let ("100644" | "100755", id) = object.split_once(" blob ")? else { return None };
        let bytes = Git::User(workspace).bytes(&["cat-file", "blob", id]).ok()?;
        Some(FileVersion { path: path.into(), content: FileContent::File(bytes) })
    };
    listing.split('\0').filter_map(read).collect()
}

impl Store {
    /// Returns each secret file in the commit that was checked out when the store was created. Only
    /// that content is the project's, and its values must stay masked after the file is gone.
    pub fn secret_files_at_start(&self) -> Result<Vec<FileVersion>, SnapshotError> {
        let stored = self.dir.join(START_SECRETS_FILE);
        if let Ok(listing) = fs::read_to_string(&stored) {
            return Ok(read_files(&self.workspace, &listing));
        }
        let start = fs::read_to_string(self.dir.join(first_snapshot::START_COMMIT_FILE)).ok();
        let Some(commit) = start.and_then(|start| commit_of(&self.workspace, &start)) else {
            return Ok(Vec::new());
        };
        let listing = list_secret_files(&self.workspace, &commit)?;
        // Without the file, the next round only takes longer.
        let _ = judgectl_sys::text::write(&stored, &listing);
        Ok(read_files(&self.workspace, &listing))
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
