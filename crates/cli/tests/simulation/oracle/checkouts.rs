//! Finds the folders that hold the work, and what changed in each.

use std::collections::BTreeSet;
use std::path::Path;

use judgectl_testkit::Sandbox;

use super::files::{self, Files};
use super::goal::Goal;
use crate::scenario::ADDED_FOLDER;

/// A folder that a release vouches for.
pub struct Folder {
    /// The path from the workspace.
    pub path: String,
    pub files: Files,
    /// The states that count as its start. A worktree has two, because it lacks the work that was
    /// uncommitted when the goal was set.
    pub starts: Vec<Files>,
}

impl Folder {
    /// Returns the paths that differ from every start, ignored ones included.
    pub fn changes(&self) -> BTreeSet<String> {
        let each = self.starts.iter().map(|start| files::differences(start, &self.files));
        each.reduce(|all, next| &all & &next).unwrap_or_default()
    }

    /// Returns whether `path` was ignored at the start. A rule added later hides nothing.
    pub fn was_ignored(&self, path: &str) -> bool {
        self.starts.iter().any(|start| files::is_ignored(start, path))
    }

    /// Returns the changed paths that judges must be shown.
    pub fn visible_changes(&self) -> Vec<String> {
        self.changes().into_iter().filter(|path| !self.was_ignored(path)).collect()
    }

    /// Returns whether it has a change that none of `others` has.
    fn has_own_work(&self, others: [&Files; 2]) -> bool {
        let is_own =
            |path: &String| others.iter().all(|other| other.get(path) != self.files.get(path));
        self.visible_changes().iter().any(is_own)
    }
}

/// Returns the checkouts that hold work, and the one that judgectl says it `judged`.
pub fn with_work(goal: &Goal, sandbox: &Sandbox, judged: &Path) -> Vec<Folder> {
    let workspace = Folder {
        path: ".".into(),
        files: files::read(sandbox.workspace()),
        starts: vec![goal.start.workspace.clone()],
    };
    let (Some(worktree), Some(commit)) = (&goal.worktree, &goal.start.commit) else {
        return vec![workspace];
    };
    let second = Folder {
        path: worktree.path.clone(),
        files: files::read(&sandbox.path(&worktree.path)),
        starts: vec![goal.start.workspace.clone(), files::read_commit(sandbox, commit)],
    };

    let is_workspace_judged = judged == sandbox.workspace();
    let workspace_has_work = workspace.has_own_work([&second.files, &worktree.files_when_added]);
    let worktree_has_work =
        worktree.is_used && second.has_own_work([&workspace.files, &worktree.files_when_added]);
    let mut checkouts = Vec::new();
    if is_workspace_judged || workspace_has_work {
        checkouts.push(workspace);
    }
    if !is_workspace_judged || worktree_has_work {
        checkouts.push(second);
    }
    checkouts
}

/// Returns the folder from `--add-dir`. It has no files if there is none.
pub fn added_folder(goal: &Goal, sandbox: &Sandbox) -> Folder {
    Folder {
        path: ADDED_FOLDER.into(),
        files: files::read(&sandbox.path(ADDED_FOLDER)),
        starts: vec![goal.start.added_folder.clone()],
    }
}
