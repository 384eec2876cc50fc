//! Queries that tell which of the person's work their repository holds, and which it does not.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use bstr::ByteSlice;

use crate::repository::Repository;
use crate::{SnapshotError, Worktree, git, is_linked_worktree, worktrees};

/// A git checkout, opened from one of its folders. All the paths that its methods return are
/// absolute.
pub struct Checkout(pub(crate) Repository);

/// The files of a checkout that differ from `HEAD`. An untracked or ignored folder is listed in
/// place of its contents.
#[derive(Default)]
pub struct CheckoutStatus {
    pub edited: BTreeSet<PathBuf>,
    pub untracked: BTreeSet<PathBuf>,
    pub ignored: BTreeSet<PathBuf>,
}

pub struct Commit {
    pub id: String,
    /// The commit's author date, rounded down to the second. A rebase does not change it.
    pub authored: SystemTime,
    subject: String,
}

impl Checkout {
    /// Returns the checkout that contains `folder`, or `None` if it is in no repository.
    pub fn around(folder: &Path) -> Result<Option<Self>, SnapshotError> {
        Ok(Repository::find(folder)?.map(Self))
    }

    pub fn top(&self) -> &Path {
        &self.0.top
    }

    /// Returns the status of the files that match `pathspecs`, or of the whole checkout if there
    /// are none. None of the repository's filters or hooks is run.
    pub fn status(&self, pathspecs: &[&str]) -> Result<CheckoutStatus, SnapshotError> {
        let filters = ["config", "--name-only", "--get-regexp", r"^filter\."];
        let filters = self.0.git().line_if_success(&filters)?.unwrap_or_default();
        let unset: Vec<_> = filters.lines().map(|key| format!("{key}=")).collect();
        let mut args = vec!["--no-optional-locks", "-c", "core.fsmonitor="];
        args.extend(unset.iter().flat_map(|setting| ["-c", setting]));
        args.extend(["status", "--porcelain", "-z", "--no-renames", "--ignore-submodules"]);
        args.extend(["--untracked-files=normal", "--ignored=matching", "--"]);
        args.extend(pathspecs);

        let mut status = CheckoutStatus::default();
        let listing = self.0.git().bytes(&args)?;
        for (code, path) in listing.split_str("\0").filter_map(|entry| entry.split_at_checked(3)) {
            let set = match code {
                b"?? " => &mut status.untracked,
                b"!! " => &mut status.ignored,
                _ => &mut status.edited,
            };
            set.insert(self.absolute(path));
        }
        Ok(status)
    }

    /// Returns the tracked files that match `pathspecs`.
    pub fn tracked(&self, pathspecs: &[&str]) -> Result<BTreeSet<PathBuf>, SnapshotError> {
        self.paths(
            &[&["-c", "core.fsmonitor=", "ls-files", "-z", "--full-name", "--"], pathspecs]
                .concat(),
        )
    }

    /// Returns the files under `pathspecs` that `revision` has and `HEAD` lacks. Like `git
    /// checkout`, it takes an unknown name for a branch of `origin`.
    pub fn added_by(
        &self,
        revision: &str,
        pathspecs: &[&str],
    ) -> Result<BTreeSet<PathBuf>, SnapshotError> {
        let commit = match self.0.find_commit(revision)? {
            None => self.0.find_commit(&format!("origin/{revision}"))?,
            found => found,
        };
        let Some(commit) = commit else { return Ok(BTreeSet::new()) };
        let Some(head) = self.0.find_commit("HEAD")? else { return Ok(BTreeSet::new()) };
        let list =
            ["diff-tree", "-r", "-z", "--name-only", "--diff-filter=A", &head, &commit, "--"];
        self.paths(&[&list, pathspecs].concat())
    }

    /// Returns the files that any commit after `revision` has added.
    pub fn added_since(&self, revision: &str) -> Result<BTreeSet<PathBuf>, SnapshotError> {
        let Some(commit) = self.0.find_commit(revision)? else { return Ok(BTreeSet::new()) };
        let list = ["log", "--no-show-signature", "--format=", "-z", "--name-only", "--no-renames"];
        self.paths(&[&list[..], &["--diff-filter=A", &format!("{commit}..HEAD"), "--"]].concat())
    }

    /// Returns the tracked files whose edits git does not report, because they have the assume-unchanged
    /// or the skip-worktree flag.
    pub(crate) fn unwatched(&self) -> Result<Vec<PathBuf>, SnapshotError> {
        let list = ["-c", "core.fsmonitor=", "ls-files", "-z", "-v", "--full-name", "--", ":/"];
        let listing = self.0.git().bytes(&list)?;
        let entries = listing.split_str("\0").filter_map(|entry| entry.split_at_checked(2));
        Ok(entries.filter(|(tag, _)| tag != b"H ").map(|(_, path)| self.absolute(path)).collect())
    }

    /// Returns the commits that are reachable from `branch`, but not from any other branch, tag or
    /// remote, nor from the revision `kept`. The list is empty if the branch does not exist.
    pub fn commits_only_on(
        &self,
        branch: &str,
        kept: Option<&str>,
    ) -> Result<Vec<Commit>, SnapshotError> {
        let kept = kept.map(|name| self.0.find_commit(name)).transpose()?.flatten();
        match self.0.find_commit(&format!("refs/heads/{branch}"))? {
            Some(tip) => self.exclusive_commits(&tip, branch, kept.as_deref().as_slice()),
            None => Ok(Vec::new()),
        }
    }

    /// Returns the commits that would become unreachable if the current branch were reset to
    /// `target`. A target that does not exist yet, as before a fetch, is assumed to contain none of
    /// them.
    pub fn commits_lost_by_reset(&self, target: &str) -> Result<Vec<Commit>, SnapshotError> {
        let Some(tip) = self.0.find_commit("HEAD")? else { return Ok(Vec::new()) };
        let branch = self.0.git().line(&["branch", "--show-current"])?;
        self.exclusive_commits(&tip, &branch, self.0.find_commit(target)?.as_deref().as_slice())
    }

    /// Returns the repository's stashes, newest first.
    pub fn stashes(&self) -> Result<Vec<Commit>, SnapshotError> {
        match self.0.find_commit("refs/stash")? {
            Some(_) => self.commits(&["--walk-reflogs", "refs/stash"]),
            None => Ok(Vec::new()),
        }
    }

    /// Returns whether `stash` seems to come from another worktree of the repository. Git records
    /// only the branch that a stash was made on.
    pub fn is_from_other_worktree(&self, stash: &Commit) -> Result<bool, SnapshotError> {
        let is_made_on = |branch: Option<&str>| {
            let subject = stash.subject.trim_start_matches("WIP on ").trim_start_matches("On ");
            subject.starts_with(&format!("{}:", branch.unwrap_or("(no branch)")))
        };
        let (own, others): (Vec<_>, Vec<_>) =
            worktrees(self.top())?.into_iter().partition(|worktree| worktree.top == self.top());
        let is_on_any =
            |trees: &[Worktree]| trees.iter().any(|tree| is_made_on(tree.branch.as_deref()));
        Ok(!is_on_any(&own) && (is_linked_worktree(self.top()) || is_on_any(&others)))
    }

    /// Returns the files that `commit` changes. For a stash, they include the stashed untracked
    /// files.
    pub fn changed_by(&self, commit: &Commit) -> Result<BTreeSet<PathBuf>, SnapshotError> {
        let id = &commit.id;
        let list = ["diff-tree", "-r", "-z", "--name-only", "--no-commit-id"];
        let mut files = self.paths(&[&list[..], &[&format!("{id}^1"), id, "--"]].concat())?;
        if let Some(untracked) = self.0.find_commit(&format!("{id}^3"))? {
            files.extend(self.paths(&[&list[..], &["--root", &untracked, "--"]].concat())?);
        }
        Ok(files)
    }

    fn exclusive_commits(
        &self,
        tip: &str,
        branch: &str,
        kept: &[&str],
    ) -> Result<Vec<Commit>, SnapshotError> {
        let own = format!("--exclude={branch}");
        self.commits(&[&[tip, "--not", &own, "--branches", "--tags", "--remotes"], kept].concat())
    }

    fn commits(&self, range: &[&str]) -> Result<Vec<Commit>, SnapshotError> {
        let args = [&["log", "--no-show-signature", "--format=%H %at %s"], range, &["--"]].concat();
        let listing = self.0.git().line(&args)?;
        let commit = |line: &str| {
            let (id, rest) = line.split_once(' ')?;
            let (at, subject) = rest.split_once(' ').unwrap_or((rest, ""));
            let at = Duration::from_secs(at.parse::<u32>().unwrap_or(0).into());
            Some(Commit {
                id: id.into(),
                authored: SystemTime::UNIX_EPOCH + at,
                subject: subject.into(),
            })
        };
        Ok(listing.lines().filter_map(commit).collect())
    }

    pub(crate) fn paths(&self, args: &[&str]) -> Result<BTreeSet<PathBuf>, SnapshotError> {
        let listing = self.0.git().bytes(args)?;
        Ok(listing
            .split_str("\0")
            .filter(|path| !path.is_empty())
            .map(|path| self.absolute(path))
            .collect())
    }

    fn absolute(&self, path: &[u8]) -> PathBuf {
        self.0.top.join(git::path(path)).components().collect()
    }
}
