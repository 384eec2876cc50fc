//! Sorts the files of a workspace by their owner, under its current ignore rules.

use std::collections::{HashSet, VecDeque};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::{Owner, holds_secrets, machine};
use crate::file_names;
use crate::git::{self, Git};
use crate::ignore_rules::{Rules, Scopes};
use crate::repository::{GitDirs, excludes, is_registered_worktree};

/// The folders of version control systems. They hold every secret that was ever committed, and
/// often a token in their config.
const HISTORY_FOLDERS: [&str; 4] = [".git", ".hg", ".jj", ".svn"];
/// The limits on how many files are listed when a workspace is sorted by owner: in the project, and
/// in one ignored folder.
const MAX_PROJECT_ENTRIES: usize = 500_000;
const MAX_IGNORED_ENTRIES: usize = 5000;

/// The files in a workspace, sorted into the project's files and the person's private files. All
/// paths are absolute.
#[derive(Default)]
pub struct FilesByOwner {
    pub projects: Vec<PathBuf>,
    /// The outermost files and folders that hold only the person's private data, which judges may
    /// not see.
    pub private: Vec<PathBuf>,
    /// The person's private files one by one, and the private folders that have too many files to
    /// be listed.
    pub persons: Vec<PathBuf>,
    /// The outermost files and folders that are not the project's, whoever may use them.
    pub others: Vec<PathBuf>,
    /// The folders that were read to sort the workspace's files by owner. Creating a private file
    /// of the person's changes one of these folders.
    pub folders: Vec<PathBuf>,
}

pub fn is_history(path: &Path) -> bool {
    path.file_name().is_some_and(is_history_name)
}

fn is_history_name(name: &OsStr) -> bool {
    HISTORY_FOLDERS.iter().any(|folder| name == *folder)
}

impl FilesByOwner {
    /// Walks `workspace`, and sorts its files into the project's, the person's private ones and the
    /// rest. A file for which `is_shared` returns true counts as nobody's.
    pub fn list(workspace: &Path, is_shared: &dyn Fn(&Path) -> bool) -> Self {
        let mut files = Self::default();
        let ignored = files.list_project(workspace, is_shared);
        files.others.extend(ignored.iter().chain(&files.private).cloned());
        let candidates =
            ignored.into_iter().filter(|path| Owner::of_ignored(path, path) == Owner::Person);
        let candidates: Vec<_> = candidates.collect();

        let checkout_of = |path: &PathBuf| {
            let mut above = path.ancestors().skip(1).take_while(|folder| *folder != workspace);
            above.find(|folder| folder.join(".git").exists()).unwrap_or(workspace).to_owned()
        };
        let checkouts: HashSet<_> = candidates.iter().map(checkout_of).collect();
        let tracked = checkouts.iter().flat_map(|top| tracked_despite_rules(top)).collect();
        for ignored_as in &candidates {
            let entries_left = MAX_IGNORED_ENTRIES;
            let mut walk = IgnoredWalk {
                files: &mut files,
                ignored_as,
                tracked: &tracked,
                is_shared,
                entries_left,
            };
            if walk.add(ignored_as) {
                files.private.push(ignored_as.clone());
            }
        }
        files
    }

    /// Records by owner the files that no ignore rule matches, and returns the outermost paths that
    /// are ignored.
    fn list_project(
        &mut self,
        workspace: &Path,
        is_shared: &dyn Fn(&Path) -> bool,
    ) -> Vec<PathBuf> {
        let mut rules = Rules::default();
        let mut scopes = Scopes::default();
        let mut ignored = Vec::new();
        let mut folders = VecDeque::from([workspace.to_owned()]);
        while let Some(folder) =
            folders.pop_front().filter(|_| self.projects.len() < MAX_PROJECT_ENTRIES)
        {
            let entries = file_names::list(&folder, |_| false).unwrap_or_default();
            let has = |wanted: &str| entries.iter().any(|(name, _)| name == wanted);
            let excludes =
                has(".git").then(|| excludes(&folder, &GitDirs::at(&folder)?.common_dir).ok());
            rules.read(&folder, &excludes.flatten().unwrap_or_default());
            let scope = scopes.of(&folder, &rules);
            for (name, is_dir) in entries {
                let path = folder.join(&name);
                if is_history_name(&name) {
                    continue;
                } else if scope.matches(&path, is_dir) {
                    ignored.push(path);
                } else if is_dir && is_registered_worktree(&path) {
                    self.private.push(path);
                } else if is_dir {
                    folders.extend(Some(path).filter(|path| !path.ends_with("node_modules")));
                } else if !holds_secrets(&path) {
                    self.projects.push(path);
                } else if is_shared(&path) {
                    self.others.push(path);
                } else {
                    self.persons.push(path.clone());
                    self.private.push(path);
                }
            }
            self.folders.push(folder);
        }
        ignored
    }
}

/// A walk through one ignored file or folder whose content counts as private to the person by
/// default.
struct IgnoredWalk<'a> {
    files: &'a mut FilesByOwner,
    ignored_as: &'a Path,
    /// The tracked files that a rule ignores, and the folders that lead to them.
    tracked: &'a HashSet<PathBuf>,
    is_shared: &'a dyn Fn(&Path) -> bool,
    entries_left: usize,
}

impl IgnoredWalk<'_> {
    /// Records by owner the files at or below `path`, and returns whether all of that content is
    /// private to the person. If only some is, those parts are added to the private paths.
    fn add(&mut self, path: &Path) -> bool {
        let is_tracked = self.tracked.contains(path);
        if (self.is_shared)(path) || !is_tracked && machine::is_installed(path) {
            return false;
        } else if path.is_symlink() || !path.is_dir() {
            let is_persons = !is_tracked || holds_secrets(path);
            let list = if is_persons { &mut self.files.persons } else { &mut self.files.projects };
            list.push(path.into());
            return is_persons;
        } else if is_history(path) || path != self.ignored_as && is_registered_worktree(path) {
            return true;
        }

        let entries = file_names::list(path, |_| false).unwrap_or_default();
        self.files.folders.push(path.into());
        match self.entries_left.checked_sub(entries.len()) {
            Some(left) => self.entries_left = left,
            None if is_tracked => {}
            None => {
                self.files.persons.push(path.into());
                return true;
            }
        }
        let children = entries.iter().map(|(name, _)| path.join(name));
        let private: Vec<_> = children.filter(|child| self.add(child)).collect();
        let is_whole = private.len() == entries.len();
        if !is_whole {
            self.files.private.extend(private);
        }
        is_whole
    }
}

/// Returns the files below `folder` that git tracks although a rule ignores them, together with the
/// folders that lead to them. If git fails there are none, and so more files count as private to
/// the person.
fn tracked_despite_rules(folder: &Path) -> Vec<PathBuf> {
    let args =
        ["-c", "core.fsmonitor=", "ls-files", "-z", "--cached", "--ignored", "--exclude-standard"];
    let listing = Git::User(folder).line_if_success(&args).ok().flatten().unwrap_or_default();
    let paths = listing.as_bytes().split_str("\0").flat_map(|path| git::path(path).ancestors());
    paths.map(|path| folder.join(path)).collect()
}
