//! The workspace as it was at a commit.

use std::fs;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use bstr::ByteSlice;

use judgectl_evidence::secrets::is_secret_file;

use crate::git::{self, Git};
use crate::import::{MAX_COPIED_BYTES, Object, TreeEdits, contents};
use crate::repository::Repository;
use crate::{SnapshotError, Store, TreeId, stamp, start};

impl Store {
    /// The workspace's part of the merge base of `rev` and `HEAD`, or of `rev` if they have none.
    pub fn revision(&self, rev: &str) -> Result<TreeId, SnapshotError> {
        self.edits_to(rev)?.apply(self, None)
    }

    pub(crate) fn edits_to(&self, rev: &str) -> Result<TreeEdits, SnapshotError> {
        let repository = Repository::around(&self.workspace)?;
        let base = repository.merge_base(rev)?;
        let mut edits = TreeEdits::default();
        self.check_out(&repository, &base, Path::new(""), &mut edits)?;
        Ok(edits)
    }

    /// Adds the files of `commit` under `base` as a checkout would lay them out here, so that what git
    /// converts or leaves out does not show as a change.
    fn check_out(
        &self,
        repository: &Repository,
        commit: &str,
        base: &Path,
        edits: &mut TreeEdits,
    ) -> Result<(), SnapshotError> {
        start::borrow_objects(&self.dir, &repository.common_dir)?;
        let index = repository.index(&self.dir)?;
        let mut with_crlf = Vec::new();
        for (object, size) in repository.files(&self.dir, commit)? {
            let path = base.join(&object.path);
            let absolute = self.workspace.join(&path);
            if object.mode == git::SUBMODULE_MODE {
                if let Some(nested) = Repository::find(&absolute)?.filter(|it| it.top == absolute)
                    && nested.object_format == repository.object_format
                    && let Some(commit) = nested.find_commit(&object.id)?
                {
                    self.check_out(&nested, &commit, &path, edits)?;
                }
                continue;
            }
            let Ok(stat) = rustix::fs::lstat(&absolute) else {
                let is_sparse = object
                    .path
                    .ancestors()
                    .any(|it| index.get(it).is_some_and(|it| it.skip_worktree));
                edits.link.extend((!is_sparse).then_some(Object { path, ..object }));
                continue;
            };
            let is_clean =
                index.get(&object.path).is_some_and(|it| it.id == object.id && it.is_clean(&stat));
            let is_verbatim = size
                .is_some_and(|size| size == stat.st_size as u64 && size <= MAX_COPIED_BYTES)
                && stamp::mode(&stat) == Some(&object.mode);
            // A snapshot has a stand-in for a secret file, and so must this tree if they are equal.
            let is_secret = size.is_some() && is_secret_file(&path.to_string_lossy());
            let is_same_secret = is_secret && stamp::mode(&stat) == Some(&object.mode) && {
                let now = match object.mode.as_str() {
                    "120000" => {
                        fs::read_link(&absolute).map(|it| it.into_os_string().into_encoded_bytes())
                    }
                    _ => fs::read(&absolute),
                };
                let then = repository.git().bytes(&["cat-file", "blob", &object.id])?;
                now.is_ok_and(|now| now == then || now.replace("\r\n", "\n") == then)
            };
            if is_clean && !is_verbatim || is_same_secret {
                edits.copy.push(path);
                continue;
            }
            let has_crlf = || contents(&absolute).is_some_and(|(_, it)| it.contains_str("\r\n"));
            if !is_clean && size.is_some_and(|size| size <= MAX_COPIED_BYTES) && has_crlf() {
                with_crlf.push(Object {
                    path: object.path,
                    mode: object.mode.clone(),
                    id: object.id.clone(),
                });
            }
            edits.link.push(Object { path, ..object });
        }
        for Object { path, mode, id } in self.stored_with_lf(repository, with_crlf)? {
            let blob = self.read(&["cat-file", "blob", &id], git::read_all)?;
            if blob.find_byteset(b"\r\0").is_none() {
                edits.write.push((base.join(path), mode, blob.replace("\n", "\r\n")));
            }
        }
        Ok(())
    }

    /// Those of `files` whose line endings git converts. Its filters are never run.
    fn stored_with_lf(
        &self,
        repository: &Repository,
        files: Vec<Object>,
    ) -> Result<Vec<Object>, SnapshotError> {
        if files.is_empty() {
            return Ok(files);
        }
        let setting =
            repository.git().answer(&["config", "--type=bool-or-str", "core.autocrlf"])?;
        let is_automatic = setting.is_some_and(|it| it != "false");
        let dir = std::path::absolute(&self.dir).map_err(SnapshotError::io(&self.dir))?;
        // Asked through the store, so that the person's index is not touched.
        let git_dir = format!("--git-dir={}", dir.display());
        let top = format!("--work-tree={}", repository.top.display());
        let folder = repository.folder.to_string_lossy();
        let args = [&git_dir, &top, "-C", &folder, "check-attr", "-z", "--stdin", "text", "eol"];
        let feed = |out: &mut dyn Write| {
            files.iter().try_for_each(|file| {
                out.write_all(&[file.path.as_os_str().as_bytes(), b"\0"].concat())
            })
        };
        let reply = Git::Ours(&self.dir).run(&args, feed, git::read_all)?;
        // For each file: its path, `text` and a value, then its path, `eol` and a value.
        let fields: Vec<_> = reply.split_str("\0").collect();
        let converted = files.into_iter().zip(fields.chunks_exact(6)).filter(|(_, it)| {
            it[2] != b"unset"
                && (is_automatic || it[2] != b"unspecified" || it[5] != b"unspecified")
        });
        Ok(converted.map(|(file, _)| file).collect())
    }
}

/// The file at `path`, relative to `workspace`, as commit `rev` has it. `None` if it has no such file.
pub fn file_at(workspace: &Path, rev: &str, path: &str) -> Result<Option<Vec<u8>>, SnapshotError> {
    let commit = Repository::around(workspace)?.commit(rev)?;
    let git = Git::Theirs(workspace);
    let listing = git.line(&["--literal-pathspecs", "ls-tree", &commit, "--", path])?;
    match listing.split_ascii_whitespace().collect::<Vec<_>>()[..] {
        [_, "blob", id, ..] => git.bytes(&["cat-file", "blob", id]).map(Some),
        _ => Ok(None),
    }
}

/// The id of `rev`, if `workspace` lies in a repository that has it.
pub fn commit_of(workspace: &Path, rev: &str) -> Option<String> {
    Repository::find(workspace).ok()??.find_commit(rev).ok()?
}

/// The commit that was checked out at this many seconds since the Unix epoch, if git remembers.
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
    let log = Git::Theirs(folder).answer(&args)?.unwrap_or_default();
    let entries = log.lines().filter_map(|line| {
        let (commit, rest) = line.split_once(" HEAD@{")?;
        let (time, subject) = rest.split_once('}')?;
        let is_commit = subject.starts_with(" commit");
        Some(ReflogEntry { commit: commit.into(), time: time.parse().ok()?, is_commit })
    });
    Ok(entries.collect())
}
