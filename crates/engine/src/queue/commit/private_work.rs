//! Finds what of the person's private files has got into a goal's work or its commits.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use judgectl_snapshot::committed_secret_files;

use crate::queue::GoalWorktree;
use crate::secrets::{self, PrivateFiles};

/// The person's private files and text that were found in a queued goal's worktree. The names are
/// paths from the top of the worktree.
pub struct PrivateWork {
    /// The absolute paths of the person's private files and folders. A private folder is listed
    /// without its content.
    pub hidden: BTreeSet<PathBuf>,
    /// The files to leave out of the goal's commit: new private files, and uncommitted files that
    /// hold text from the person's private files.
    pub to_leave_out: BTreeSet<String>,
    /// What keeps the goal from being met: files and commit messages that hold private text, and
    /// private files that were committed.
    pub to_report: BTreeSet<String>,
}

impl PrivateWork {
    pub async fn find(worktree: &GoalWorktree<'_>, workspace: &Path) -> Result<Self> {
        let private = PrivateFiles::current(&worktree.repository.environment, workspace);
        let setup = worktree.setup_record();
        let fork = setup.fork.as_deref().unwrap_or("HEAD");
        // What was committed before the work is the project's, in a secret file too.
        let committed = committed_secret_files(&worktree.top, fork)?;
        let committed: Vec<_> = committed.iter().filter_map(|file| file.content.text()).collect();
        let hidden: BTreeSet<_> = private.hidden().collect();
        let is_hidden = |path: &&String| {
            let file = worktree.top.join(path);
            hidden.contains(&file)
                && secrets::read(&file).is_none_or(|text| !committed.contains(&text))
        };
        let text = private.text_at_start(&committed.join("\n"));
        let holds_text = |path: &&String| {
            let file = worktree.top.join(path);
            !file.is_symlink()
                && secrets::read(&file).is_some_and(|content| text.occurs_in(&content))
        };

        let diff = ["diff", "-z", "--name-only", "--no-renames", "HEAD"];
        let edited = worktree.paths(&diff).await?;
        let new = &worktree.paths(&[&diff[..], &["--diff-filter=A"]].concat()).await?
            | &worktree.paths(&["ls-files", "-z", "--others", "--exclude-standard"]).await?;
        let mut to_leave_out: BTreeSet<_> = new.iter().filter(is_hidden).cloned().collect();
        let work = &(&(&new | &edited) - &to_leave_out) - &setup.written;
        let mut to_report: BTreeSet<_> = work.iter().filter(holds_text).cloned().collect();
        to_leave_out.extend(to_report.iter().cloned());

        let commits = format!("{fork}..HEAD");
        let log = ["log", "--format=", "--no-renames", "--no-show-signature", &commits];
        let added =
            worktree.paths(&[&log[..], &["-z", "--name-only", "--diff-filter=A"]].concat()).await?;
        to_report.extend(added.iter().filter(is_hidden).cloned());
        let options = [
            "--patch",
            "--unified=0",
            "--no-prefix",
            "--no-color",
            "--no-ext-diff",
            "--no-textconv",
        ];
        let patches =
            worktree.git([&["-c", "core.quotePath=false"], &log[..], &options].concat()).await?;
        for (path, patch) in
            patches.split("\n+++ ").skip(1).filter_map(|file| file.split_once('\n'))
        {
            let lines = patch.split_inclusive('\n').filter_map(|line| line.strip_prefix('+'));
            if text.occurs_in(&lines.collect::<String>()) {
                to_report.insert(path.trim_end().into());
            }
        }
        let messages = worktree
            .paths(&["log", "-z", "--format=%h %B", "--no-show-signature", &commits])
            .await?;
        let quoting = messages
            .iter()
            .filter_map(|commit| commit.split_once(' '))
            .filter(|(_, message)| text.occurs_in(message));
        to_report.extend(quoting.map(|(id, _)| format!("commit {id}")));
        Ok(Self { hidden, to_leave_out, to_report })
    }
}
