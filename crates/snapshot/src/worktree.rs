//! Other checkouts of the same repository.

use std::fs;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use judgectl_evidence::findings::Protected;

use crate::import::Object;
use crate::repository::Repository;
use crate::{SnapshotError, Store, TreeId, git, start};

/// The same part of the repository as `workspace`, in the other checkout of it that holds `folder`.
pub fn counterpart(workspace: &Path, folder: &Path) -> Result<Option<PathBuf>, SnapshotError> {
    let Some((own, other)) = Repository::find(workspace)?.zip(Repository::find(folder)?) else {
        return Ok(None);
    };
    let is_other_checkout = own.common_dir == other.common_dir && own.top != other.top;
    let part = other.top.join(&own.prefix).canonicalize().unwrap_or(other.top);
    Ok(is_other_checkout.then_some(part))
}

/// One of a repository's worktrees.
pub struct Worktree {
    pub top: PathBuf,
    pub branch: Option<String>,
}

/// Those of the repository around `folder`, the main one first. A plain folder has none.
pub fn worktrees(folder: &Path) -> Result<Vec<Worktree>, SnapshotError> {
    let listing = git::Git::Theirs(folder).answer(&["worktree", "list", "--porcelain"])?;
    let worktree = |record: &str| {
        let field = |name| record.lines().find_map(|line| line.strip_prefix(name));
        let top = Path::new(field("worktree ")?);
        let branch = field("branch refs/heads/").map(String::from);
        Some(Worktree { top: top.canonicalize().unwrap_or(top.into()), branch })
    };
    let mut all: Vec<_> = listing.unwrap_or_default().split("\n\n").filter_map(worktree).collect();
    // For a submodule git lists the folder of its data, which knows where the files are.
    if let Some(main) = all.first_mut().filter(|main| !main.top.join(".git").exists())
        && let Some(repository) = Repository::find(&main.top)?
    {
        main.top = repository.top;
    }
    Ok(all)
}

impl Store {
    /// Where the diff starts here, given that it started at `base` in another checkout: at the commit
    /// that both share, but with the protected files as they were there. This one may lack some.
    pub fn base_like(&self, other: &Self, base: &TreeId) -> Result<TreeId, SnapshotError> {
        let commit = fs::read_to_string(other.dir.join(start::COMMIT)).unwrap_or("HEAD".into());
        fs::write(self.dir.join(start::COMMIT), &commit).map_err(SnapshotError::io(&self.dir))?;
        let mut edits = self.edits_to(&commit)?;
        start::borrow_objects(&self.dir, &other.dir)?;

        let protected = Protected::new(&crate::Manifest::load(&self.dir)?.always)?;
        let listing =
            other.read(&["ls-tree", "-r", "-z", "--end-of-options", &base.0], git::read_all)?;
        for (fields, path) in
            listing.split_str("\0").filter_map(|record| record.split_once_str("\t"))
        {
            if let [mode, _, id] = fields.to_str_lossy().split(' ').collect::<Vec<_>>()[..]
                && protected.matches(&path.to_str_lossy())
            {
                let path = git::path(path).to_owned();
                edits.copy.retain(|copied| *copied != path);
                edits.link.push(Object { path, mode: mode.into(), id: id.into() });
            }
        }
        edits.apply(self, None)
    }
}
