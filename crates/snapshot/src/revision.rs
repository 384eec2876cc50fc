//! The workspace as it was at a commit.

use std::path::Path;

use crate::git::Git;
use crate::import::{MAX_COPIED_BYTES, Object, TreeEdits};
use crate::repository::Repository;
use crate::{SnapshotError, Store, Tree, stamp, start};

const SUBMODULE: &str = "160000";

impl Store {
    /// The workspace's part of the merge base of `rev` and `HEAD`, or of `rev` if they have none.
    pub fn revision(&self, rev: &str) -> Result<Tree, SnapshotError> {
        let repository = Repository::around(&self.workspace)?;
        let commit = repository.commit(rev)?;
        let base = repository.git().answer(&["merge-base", &commit, "HEAD"])?.unwrap_or(commit);
        let mut edits = TreeEdits::default();
        self.check_out(&repository, &base, Path::new(""), &mut edits)?;
        edits.apply(self, None)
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
        start::borrow_objects(self, repository)?;
        let index = repository.index(&self.dir)?;
        for (object, size) in repository.files(&self.dir, commit)? {
            let path = base.join(&object.path);
            let absolute = self.workspace.join(&path);
            if object.mode == SUBMODULE {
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
            if is_clean && !is_verbatim {
                edits.copy.push(path);
            } else {
                edits.link.push(Object { path, ..object });
            }
        }
        Ok(())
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
