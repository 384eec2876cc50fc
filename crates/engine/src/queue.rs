//! Gives each goal of a queue its own git worktree and branch.
//!
//! A queue keeps no state besides these and each goal's ledger, so a queue that was killed can be
//! resumed.

mod branch_status;
mod commit;
mod error;
mod setup;
mod variables;

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail, ensure};
use judgectl_core::run::Fact;
use judgectl_core::run::event::RunEvent;
use judgectl_core::session::queue::is_cut_short;
use judgectl_core::session::supervisor::Task;
use judgectl_messages::Explain;
use judgectl_snapshot::{GIT_DEADLINE, Worktree, worktrees};
use judgectl_sys::environment::Environment;
use judgectl_sys::files;
use judgectl_sys::process::{Finished, Program};
use judgectl_sys::text;
use tokio::sync::Mutex;
use unicode_normalization::UnicodeNormalization;

pub use self::branch_status::BranchStatus;
use self::error::QueueError;
use crate::goal::request::Start;
use crate::secrets;
use crate::session::supervision::Supervision;
use crate::store::Ledger;

/// A git repository, opened from one of its folders, in which queued goals get their worktrees.
pub struct Repository {
    worktrees: Vec<Worktree>,
    /// The top folder of the worktree from which the repository was opened.
    top: PathBuf,
    /// The path from `top` to the folder from which the repository was opened.
    prefix: PathBuf,
    /// The folder that holds the worktrees of this repository's queues. It is outside the state
    /// folder, which the guard keeps agents out of.
    queue_folder: PathBuf,
    environment: Environment,
    /// The lock that is held while a worktree is added. Git fails if one worktree is added while
    /// another is only half created.
    adding: Mutex<()>,
}

impl Repository {
    /// Opens the repository that contains `folder`, if there is one.
    pub fn around(folder: &Path, environment: &Environment) -> Result<Option<Self>> {
        let worktrees = worktrees(folder)?;
        let tops =
            worktrees.iter().map(|worktree| &worktree.top).filter(|top| folder.starts_with(top));
        let Some(top) = tops.max().cloned() else { return Ok(None) };
        let main = &worktrees[0].top;
        let hash = judgectl_evidence::hash([main.as_os_str().as_encoded_bytes()]);
        let name = format!("{}-{}", main.file_name().unwrap_or_default().display(), &hash[..8]);
        let all = worktrees_folder(environment);
        Ok(Some(Self {
            prefix: folder.strip_prefix(&top)?.into(),
            queue_folder: all.canonicalize().unwrap_or(all).join(name),
            environment: environment.clone().without(&[
                "GIT_DIR",
                "GIT_WORK_TREE",
                "GIT_INDEX_FILE",
            ]),
            adding: Mutex::default(),
            worktrees,
            top,
        }))
    }

    /// Returns whether `folder` is in one of the repository's worktrees, or in one that a queue
    /// once had.
    pub fn holds(&self, folder: &Path) -> bool {
        folder.starts_with(&self.queue_folder) || self.worktree_of(folder).is_some()
    }

    pub fn worktree_of(&self, folder: &Path) -> Option<&Worktree> {
        let top = folder.ancestors().find(|ancestor| ancestor.join(".git").exists())?;
        self.worktrees.iter().find(|worktree| worktree.top == top)
    }

    /// Returns the name of the queued goal whose worktree contains `folder`.
    pub fn queued_name(&self, folder: &Path) -> Option<String> {
        Some(folder.strip_prefix(&self.queue_folder).ok()?.iter().next()?.to_str()?.into())
    }

    /// Returns the commit that new branches start from, and whether the checkout has uncommitted
    /// changes to tracked files.
    pub async fn head(&self) -> Result<(String, bool)> {
        let commit = self.git(&self.top, ["rev-parse", "--verify", "HEAD"]).await;
        let commit = commit.map_err(without_hint).explain(|| QueueError::NoCommit)?;
        let changes =
            self.git(&self.top, ["--no-optional-locks", "status", "--porcelain", "-uno"]).await?;
        Ok((commit, !changes.is_empty()))
    }

    /// Checks that git knows an author for commits. Without this check, the queue's first commit
    /// would fail long after the person has left.
    pub async fn check_author(&self) -> Result<()> {
        let author = self.git(&self.top, ["var", "GIT_AUTHOR_IDENT"]).await;
        author.map(drop).map_err(without_hint).explain(|| QueueError::NoAuthor)
    }

    /// Locks the worktree of the goal called `name`, so that no other queue uses it. The worktree
    /// need not exist yet.
    pub fn claim(&self, name: &str) -> Result<GoalWorktree<'_>> {
        files::create_private_folder(&self.queue_folder).explain(|| {
            QueueError::CannotCreateFolder { folder: self.queue_folder.display().to_string() }
        })?;
        let top = self.queue_folder.canonicalize()?.join(name);
        let lock = File::create(top.with_extension("lock"))?;
        ensure!(lock.try_lock().is_ok(), QueueError::GoalInUse { name: name.into() });
        Ok(GoalWorktree { repository: self, branch: branch_for(name), top, _lock: lock })
    }

    async fn git(
        &self,
        folder: &Path,
        args: impl IntoIterator<Item: AsRef<OsStr>>,
    ) -> Result<String> {
        self.git_with_input(folder, args, "").await
    }

    async fn git_with_input(
        &self,
        folder: &Path,
        args: impl IntoIterator<Item: AsRef<OsStr>>,
        input: &str,
    ) -> Result<String> {
        let git = Program::new(["git"])
            .args(args)
            .within(&self.environment)
            .in_folder(folder)
            .input(input);
        let finished = git.run(GIT_DEADLINE).await.explain(|| QueueError::CannotStartGit)?;
        output_of(finished, &self.environment, folder, |ending, output| QueueError::GitFailed {
            ending,
            output,
        })
    }
}

fn worktrees_folder(environment: &Environment) -> PathBuf {
    environment.data_folder().with_file_name("judgectl-worktrees")
}

/// Returns whether the person has ever queued a goal, in any repository.
pub fn has_been_used(environment: &Environment) -> bool {
    worktrees_folder(environment).exists()
}

/// Derives a goal's name from its file name, with only characters that are valid both in a git
/// branch and in a folder name.
pub fn name_for(goal_file: &Path) -> Option<String> {
    let stem: String = goal_file.file_stem()?.to_string_lossy().nfkc().collect();
    let words: Vec<_> = stem
        .split(|c: char| !c.is_alphanumeric() && c != '_')
        .filter(|word| !word.is_empty())
        .collect();
    (!words.is_empty()).then(|| words.join("-"))
}

pub fn branch_for(name: &str) -> String {
    format!("judgectl/{name}")
}

/// The worktree and branch of one queued goal, locked against other queues.
pub struct GoalWorktree<'r> {
    repository: &'r Repository,
    branch: String,
    top: PathBuf,
    _lock: File,
}

impl GoalWorktree<'_> {
    /// Returns the folder that the agent works in: the same subfolder of the repository as the
    /// queue was started in.
    pub fn workspace(&self) -> PathBuf {
        self.top.join(&self.repository.prefix).components().collect()
    }

    pub async fn has_branch(&self) -> bool {
        let reference = format!("refs/heads/{}", self.branch);
        self.repository
            .git(&self.repository.top, ["show-ref", "--verify", &reference])
            .await
            .is_ok()
    }

    /// Creates the goal's worktree at `commit`, unless it exists. It refuses to reset a branch that
    /// would lose a commit.
    pub async fn create(&self, commit: &str) -> Result<()> {
        let Self { repository, branch, top, .. } = self;
        let checkout = &repository.top;
        let _adding = repository.adding.lock().await;
        // A worktree that was left half made would look as if its files had been deleted.
        let unfinished = top.with_extension("adding");
        if unfinished.exists() {
            let _ = fs::remove_dir_all(top);
            let remove = ["worktree", "remove", "--force", "--force"].map(OsStr::new);
            let _ = repository.git(checkout, remove.into_iter().chain([top.as_os_str()])).await;
        }
        if !top.exists() {
            let is_merged =
                ["merge-base", "--is-ancestor", &format!("refs/heads/{branch}"), commit];
            ensure!(
                !self.has_branch().await || repository.git(checkout, is_merged).await.is_ok(),
                QueueError::BranchHasCommits { branch: branch.clone() }
            );
            let in_use = worktrees(checkout)?
                .into_iter()
                .find(|worktree| worktree.branch.as_ref() == Some(branch));
            if let Some(Worktree { top, .. }) = in_use {
                bail!(QueueError::BranchCheckedOut {
                    branch: branch.clone(),
                    folder: top.display().to_string()
                });
            }
            let add = ["worktree", "add", "--quiet", "-B", branch].map(OsStr::new);
            text::write(&unfinished, "")?;
            let _ = fs::remove_file(top.with_extension("setup"));
            let added = repository
                .git(checkout, add.into_iter().chain([top.as_os_str(), commit.as_ref()]))
                .await;
            fs::remove_file(unfinished)?;
            added?;
        }
        ensure!(
            self.workspace().is_dir(),
            QueueError::FolderNotCommitted { folder: repository.prefix.display().to_string() }
        );
        Ok(())
    }

    /// Returns the base that the diff of a new run in this worktree starts from. The base is where
    /// the goal's branch forked from `commit`, so that the damage of an earlier run never becomes
    /// the base.
    pub async fn start(&self, commit: &str) -> Start {
        let is_merged = ["merge-base", "--is-ancestor", "HEAD", commit];
        let is_untouched = !self.top.exists()
            || self.git(is_merged).await.is_ok()
                && self
                    .git(["status", "--porcelain"])
                    .await
                    .is_ok_and(|changes| changes.is_empty());
        if is_untouched { Start::Fresh } else { Start::Fork(commit.into()) }
    }

    /// Has a host do `task`, if there is one, and then commits the work. As long as the commit
    /// turns out to differ from the released files, the agent is sent back to fix the difference.
    pub async fn work_on(
        &self,
        ledger: &mut Ledger,
        mut supervision: Supervision<'_>,
        mut task: Option<Task>,
        is_stopped: &dyn Fn() -> bool,
    ) -> Result<()> {
        ledger.report(Fact::Queued(self.branch.clone()))?;
        supervision.variables = self.variables();
        loop {
            if let Some(task) = task {
                supervision.work_on(ledger, task).await?;
                if is_stopped() && is_cut_short(&ledger.run) {
                    return Ok(());
                }
            }
            let was_running = ledger.run.is_running();
            self.commit(ledger).await?;
            if was_running || !ledger.run.is_running() || is_stopped() {
                return Ok(());
            }
            (supervision.watch)(&ledger.run, RunEvent::BranchDiffers);
            supervision.typed_goal = "";
            task = Some(Task::Instruct);
        }
    }

    async fn git(&self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Result<String> {
        self.repository.git(&self.top, args).await
    }

    /// Runs a git command that prints paths with `-z`, and returns them.
    async fn paths(&self, args: &[&str]) -> Result<BTreeSet<String>> {
        Ok(self.git(args).await?.split_terminator('\0').map(String::from).collect())
    }
}

/// Turns git's failure into a plain cause, so that the person sees the caller's more specific hint.
fn without_hint(error: anyhow::Error) -> anyhow::Error {
    anyhow!("{error:#}")
}

/// Returns the standard output of a program that succeeded. For one that failed, it returns the
/// error that `failure` makes from how the program ended and from its masked output.
fn output_of(
    finished: Finished,
    environment: &Environment,
    folder: &Path,
    failure: impl FnOnce(String, String) -> QueueError,
) -> Result<String> {
    let Finished { ending, stdout, stderr, .. } = finished;
    if !ending.is_success() {
        let output = secrets::masker(environment, Some(folder)).mask(&format!("{stdout}{stderr}"));
        bail!(failure(ending.to_string(), output.trimmed().excerpt(1000).to_string()));
    }
    Ok(stdout.trim_end().into())
}
