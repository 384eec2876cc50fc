//! Reads the person's repository, and writes nothing to it.

use std::fs;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use judgectl_sys::environment;

use crate::SnapshotError;
use crate::file_names::path_below;
use crate::git::{self, Git};
use crate::tree_edits::TreeEntry;

/// The files and submodules of a commit, in the order of their paths' bytes. A file comes with its
/// size if its blob is available locally.
pub(crate) type CommitFiles = Vec<(TreeEntry, Option<u64>)>;

pub(crate) struct Repository {
    /// The folder from which the repository was found. The paths of its files are relative to this
    /// folder.
    pub folder: PathBuf,
    pub top: PathBuf,
    /// The path from `top` to `folder` in git's spelling, which on macOS may differ from the disk's
    /// in Unicode form.
    pub prefix: PathBuf,
    pub object_format: String,
    pub git_dir: PathBuf,
    /// The git directory that all checkouts of the repository share.
    pub common_dir: PathBuf,
}

impl Repository {
    /// Returns the repository that contains `folder`, and fails if there is none.
    pub fn containing(folder: &Path) -> Result<Self, SnapshotError> {
        let no_repository = |reason| SnapshotError::NoRepository {
            workspace: folder.display().to_string(),
            reason,
        };
        let args = [
            "rev-parse",
            "--path-format=absolute",
            "--show-object-format",
            "--show-toplevel",
            "--show-prefix",
            "--git-dir",
            "--git-common-dir",
        ];
        let reply = Git::User(folder).bytes(&args).map_err(|error| match error {
            SnapshotError::Git { message, .. } => no_repository(message),
            other => other,
        })?;
        match reply.split_str("\n").map(git::path).collect::<Vec<_>>()[..] {
            // An old git prints back an option that it does not know.
            [echo, ..] if echo == args[1] => Err(SnapshotError::OldGit),
            [format, top, prefix, git_dir, common_dir, _] => Ok(Self {
                prefix: prefix.components().collect(),
                folder: folder.to_owned(),
                top: top.to_owned(),
                object_format: format.to_string_lossy().into_owned(),
                git_dir: git_dir.to_owned(),
                common_dir: common_dir.to_owned(),
            }),
            _ => Err(no_repository("its path contains a line break".to_owned())),
        }
    }

    /// Returns the repository that contains `folder`, or `None` if there is none.
    pub fn find(folder: &Path) -> Result<Option<Self>, SnapshotError> {
        match Self::containing(folder) {
            Err(SnapshotError::NoRepository { .. }) => Ok(None),
            found => found.map(Some),
        }
    }

    pub fn index_file(&self) -> PathBuf {
        self.git_dir.join("index")
    }

    /// Returns the merge base of `rev` and `HEAD`, or `rev` itself if their histories are
    /// unrelated. Fails in a shallow clone that has no merge base, because the missing history may
    /// hold one.
    pub fn merge_base(&self, rev: &str) -> Result<String, SnapshotError> {
        let commit = self.commit(rev)?;
        if let Some(base) = self.git().line_if_success(&["merge-base", &commit, "HEAD"])? {
            return Ok(base);
        }
        if self.common_dir.join("shallow").exists() && self.find_commit("HEAD")?.is_some() {
            return Err(SnapshotError::ShallowClone { revision: rev.to_owned() });
        }
        Ok(commit)
    }

    pub fn git(&self) -> Git<'_> {
        Git::User(&self.folder)
    }

    /// Returns the id of the commit that `rev` names, or `None` if git knows no such commit.
    pub fn find_commit(&self, rev: &str) -> Result<Option<String>, SnapshotError> {
        let peeled = format!("{rev}^{{commit}}");
        let id = self.git().line_if_success(&[
            "rev-parse",
            "--verify",
            "--quiet",
            "--end-of-options",
            &peeled,
        ])?;
        Ok(id.filter(|id| id.bytes().all(|byte| byte.is_ascii_hexdigit())))
    }

    pub fn commit(&self, rev: &str) -> Result<String, SnapshotError> {
        self.find_commit(rev)?
            .ok_or_else(|| SnapshotError::UnknownRevision { revision: rev.to_owned() })
    }

    pub fn excludes(&self) -> Result<Vec<PathBuf>, SnapshotError> {
        excludes(&self.top, &self.common_dir)
    }

    /// Returns the files and submodules of `commit`.
    pub fn files(&self, store: &Path, commit: &str) -> Result<CommitFiles, SnapshotError> {
        // Git runs in the store, so that a blob missing from a partial clone is not fetched.
        let prefix = self.prefix.to_string_lossy();
        let scope = if prefix.is_empty() { "." } else { &prefix };
        let listing = Git::PrivateWithAlternates(store).bytes(&[
            "--literal-pathspecs",
            "ls-tree",
            "-r",
            "-l",
            "-z",
            commit,
            "--",
            scope,
        ])?;
        let files = listing.split_str("\0").filter_map(|record| {
            let ([mode, _, id, size], path) = self.parse_record(record)?;
            Some((TreeEntry { path, mode: mode.to_owned(), id: id.to_owned() }, size.parse().ok()))
        });
        Ok(files.collect())
    }

    /// Splits a line of the form `FIELD FIELD FIELD FIELD<tab>PATH`. Returns `None` if the path is
    /// outside [`Self::folder`].
    pub fn parse_record<'a>(&self, record: &'a [u8]) -> Option<([&'a str; 4], PathBuf)> {
        let (fields, path) = git::split_record(record)?;
        let mut fields = fields.split_ascii_whitespace();
        let fields = [fields.next()?, fields.next()?, fields.next()?, fields.next()?];
        let path = path_below(git::path(path), &self.prefix)?;
        Some((fields, path.to_owned()))
    }
}

/// Returns the files of ignore rules that apply to the whole checkout at `top`, lowest precedence
/// first.
pub(crate) fn excludes(top: &Path, common_dir: &Path) -> Result<Vec<PathBuf>, SnapshotError> {
    let configured = Git::User(top).line_if_success(&["config", "--path", "core.excludesFile"])?;
    let global = configured.map(|path| top.join(path)).or_else(|| {
        let home = environment::own_variable("XDG_CONFIG_HOME")
            .filter(|value| !value.is_empty())
            .map(PathBuf::from);
        Some(home.or_else(|| Some(environment::own_home()?.join(".config")))?.join("git/ignore"))
    });
    Ok(global.into_iter().chain([common_dir.join("info/exclude")]).collect())
}

/// Returns whether `git worktree add` created `folder`. A submodule's `.git` is a file too, but its
/// git directory has no `commondir`.
pub fn is_linked_worktree(folder: &Path) -> bool {
    let link = fs::read(folder.join(".git")).unwrap_or_default();
    let git_dir = link.trim_ascii_end().strip_prefix(b"gitdir: ").map(git::path);
    git_dir.is_some_and(|git_dir| folder.join(git_dir).join("commondir").is_file())
}

/// Returns whether `folder` is a linked worktree that its repository lists at this very path. A
/// `.git` file that was copied or written by hand does not make a folder one.
pub(crate) fn is_registered_worktree(folder: &Path) -> bool {
    is_linked_worktree(folder)
        && GitDirs::at(folder).is_some_and(|dirs| {
            let registered = GitDirs::registered_top(&dirs.git_dir);
            dirs.git_dir.parent() == Some(&dirs.common_dir.join("worktrees"))
                && registered.and_then(|top| top.canonicalize().ok()) == folder.canonicalize().ok()
        })
}

/// The git directories of a checkout, found by reading files instead of starting git.
pub(crate) struct GitDirs {
    pub top: PathBuf,
    git_dir: PathBuf,
    /// The git directory that all checkouts of the repository share.
    pub common_dir: PathBuf,
}

impl GitDirs {
    /// Returns the git directories of the checkout whose top folder is `top`, if it is one.
    pub fn at(top: &Path) -> Option<Self> {
        let dot_git = top.join(".git");
        let git_dir = match dot_git.is_dir() {
            true => dot_git,
            false => read_path_file(&dot_git, "gitdir: ")?,
        };
        let git_dir = git_dir.canonicalize().ok()?;
        let common_dir = read_path_file(&git_dir.join("commondir"), "");
        let common_dir = common_dir.as_ref().unwrap_or(&git_dir).canonicalize().ok()?;
        let is_valid = git_dir.join("HEAD").exists() && common_dir.join("objects").is_dir();
        is_valid.then(|| Self { top: top.to_owned(), git_dir, common_dir })
    }

    pub fn head_reflog_file(&self) -> PathBuf {
        self.git_dir.join("logs/HEAD")
    }

    /// Returns whether the checkout is sparse or has submodules, so that it may lack a tracked
    /// path.
    pub fn may_be_partly_checked_out(&self) -> bool {
        self.git_dir.join("info/sparse-checkout").exists() || self.top.join(".gitmodules").exists()
    }

    /// Returns the top folder that a linked worktree's `git_dir` has on record. It may no longer
    /// exist.
    pub fn registered_top(git_dir: &Path) -> Option<PathBuf> {
        read_path_file(&git_dir.join("gitdir"), "")?.parent().map(Path::to_owned)
    }
}

/// Reads a file in which git stores one path after `prefix`. A relative path starts at the file's
/// folder.
fn read_path_file(file: &Path, prefix: &str) -> Option<PathBuf> {
    let content = fs::read(file.is_file().then_some(file)?).ok()?;
    let path = content.trim_ascii_end().strip_prefix(prefix.as_bytes())?;
    Some(file.parent()?.join(git::path(path)))
}
