//! Reads folders, and runs commands on their files.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use judgectl_testkit::Sandbox;
use tempfile::TempDir;

/// The content of each file, by its path from the folder.
pub type Files = BTreeMap<String, String>;

/// Reads every file below `folder`, apart from git's own and those of other checkouts.
pub fn read(folder: &Path) -> Files {
    let mut files = Files::new();
    for entry in folder.read_dir().into_iter().flatten().flatten() {
        let name = entry.file_name().into_string().unwrap();
        let path = entry.path();
        if name == ".git" || path.join(".git").exists() {
            continue;
        }
        if path.is_dir() {
            let inner = read(&path).into_iter();
            files.extend(inner.map(|(file, content)| (format!("{name}/{file}"), content)));
        } else {
            files.insert(name, fs::read_to_string(path).unwrap());
        }
    }
    files
}

/// Reads the files of a commit.
pub fn read_commit(sandbox: &Sandbox, commit: &str) -> Files {
    let copy = TempDir::new_in(sandbox.root()).unwrap();
    let unpack = sandbox.command("sh").args(["-c", r#"git archive "$0" | tar -xC "$1""#, commit]);
    unpack.arg(copy.path()).run().assert_code(0);
    read(copy.path())
}

/// Returns the paths that were added, changed or removed.
pub fn differences(old: &Files, new: &Files) -> BTreeSet<String> {
    let paths = old.keys().chain(new.keys());
    paths.filter(|path| old.get(*path) != new.get(*path)).cloned().collect()
}

/// Returns the line of `.gitignore` that ignores `path`.
///
/// The line does not spell the path out, so a diff of `.gitignore` does not count as naming it.
pub fn ignore_pattern(path: &str) -> String {
    format!("/{}*", path.trim_end_matches("txt"))
}

/// Returns whether the `.gitignore` among `files` ignores `path`.
pub fn is_ignored(files: &Files, path: &str) -> bool {
    let pattern = ignore_pattern(path);
    let is_match = |rule: &str| rule == pattern || rule == "/dist" && path.starts_with("dist/");
    files.get(".gitignore").is_some_and(|rules| rules.lines().any(is_match))
}

/// Runs a command on a copy of `files`, and returns whether it passed.
pub fn passes(sandbox: &Sandbox, command: &str, files: &Files) -> bool {
    let copy = TempDir::new_in(sandbox.root()).unwrap();
    for (path, content) in files {
        sandbox.write(copy.path().join(path), content);
    }
    sandbox.command("sh").args(["-c", command]).current_dir(copy.path()).run().code == 0
}
