//! Classifies paths by their text alone, without touching the file system. Paths may contain globs.

use std::path::{Component, Path, PathBuf};

use judgectl_evidence::paths::is_rebuildable;

use crate::Surroundings;
use judgectl_shell::word::{UNKNOWN, glob, is_literal};

const TEMP_ROOTS: &[&str] = &["/tmp", "/var/tmp", "/dev/shm", "/var/folders"];

/// Joins `path` to `cwd` and resolves `.` and `..`, without touching the file system.
pub fn normalize(cwd: &Path, path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for part in cwd.join(path).components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir => drop(normal.pop()),
            _ => normal.push(part),
        }
    }
    normal
}

/// Resolves the shell word `word` against `cwd`, like [`normalize`], but keeps an unknown path
/// unknown: `$x/..` does not become the working folder.
pub fn resolve(cwd: &Path, word: &str) -> PathBuf {
    let has_unknown_base = !word.starts_with('/') && is_unknown(cwd);
    if word.starts_with(UNKNOWN)
        || (has_unknown_base || word.contains(UNKNOWN)) && word.contains("..")
    {
        return UNKNOWN.into();
    }
    normalize(cwd, Path::new(word))
}

/// Returns whether `path` is named like something temporary or rebuildable. It is used where the
/// disk cannot be inspected, such as on a remote machine.
pub fn is_disposable(path: &Path, scene: &Surroundings) -> bool {
    is_scratch(path, scene)
        || !is_unknown(path) && is_rebuildable(&without_shared_prefix(scene.workspace, path))
}

/// Returns whether `path` is a temporary file outside the workspace.
pub fn is_scratch(path: &Path, scene: &Surroundings) -> bool {
    let [path, workspace, home, temp] =
        &[path, scene.workspace, scene.home, scene.temp].map(without_private);
    !is_unknown(path) && is_temporary(path, &Surroundings { workspace, home, temp, ..*scene })
}

/// Returns `path` without the leading folders that it shares with `workspace`. This keeps a
/// workspace inside a folder such as `build` from being mistaken for build output.
pub fn without_shared_prefix(workspace: &Path, path: &Path) -> String {
    let [path, workspace] = &[path, workspace].map(without_private);
    let shared = path.iter().zip(workspace).take_while(|(a, b)| a == b).count();
    parts(path)[shared..].join("/")
}

/// Returns whether `path` is a recursive glob for files that are tool output even inside a source
/// folder, such as `**/*.pyc`.
pub fn is_artifact_glob(path: &Path) -> bool {
    matches!(parts(path)[..], [.., "**", name] if is_rebuildable(&format!("src/{name}")))
}

pub fn is_known(path: &Path) -> bool {
    is_literal(&path.to_string_lossy())
}

/// Removes a leading `/private` from `path`. On macOS, `/tmp` and `/var` are links into `/private`,
/// so each file in them has two paths.
fn without_private(path: &Path) -> PathBuf {
    path.strip_prefix("/private").map_or_else(|_| path.into(), |rest| Path::new("/").join(rest))
}

/// Returns whether `path`, which may be a glob, can match `folder` or something inside it.
pub fn is_within(path: &Path, folder: &Path) -> bool {
    let path = parts(path);
    let folder = parts(folder);
    path.len() >= folder.len()
        && path.iter().zip(folder).all(|(pattern, name)| *pattern != "**" && glob(pattern, name))
}

/// Returns whether `path`, which may be a glob, can match `folder` or one of its ancestors.
pub fn may_contain(path: &Path, folder: &Path) -> bool {
    let folder = parts(folder);
    let mut folder = folder.iter();
    let mut at_any_depth = false;
    parts(path).into_iter().all(|part| {
        let follows_double_star = std::mem::replace(&mut at_any_depth, part == "**");
        if part == "**" {
            true
        } else if follows_double_star {
            folder.any(|name| glob(part, name))
        } else {
            folder.next().is_some_and(|name| glob(part, name))
        }
    })
}

fn is_temporary(path: &Path, scene: &Surroundings) -> bool {
    let searched: PathBuf = path.iter().take_while(|&part| part != "**").collect();
    let touches = |folder| is_within(&searched, folder) || may_contain(&searched, folder);
    let mut roots = TEMP_ROOTS.iter().map(Path::new).chain([scene.temp]);
    !touches(scene.workspace)
        && roots.any(|root| {
            let Ok(rest) = path.strip_prefix(root) else { return false };
            // Emptying a whole temporary folder would delete other programs' files too.
            let is_specific = parts(rest).iter().any(|part| !matches!(*part, "*" | "**"));
            is_specific && (root.starts_with(scene.home) || !touches(scene.home))
        })
}

fn is_unknown(path: &Path) -> bool {
    path.to_string_lossy().contains(UNKNOWN)
}

fn parts(path: &Path) -> Vec<&str> {
    path.iter().map(|part| part.to_str().unwrap_or(UNKNOWN)).collect()
}
