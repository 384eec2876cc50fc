//! Where a path lies, judged by its spelling alone. Paths may hold globs.

use std::path::{Component, Path, PathBuf};

use judgectl_evidence::paths::is_rebuildable;

use crate::Scene;
use judgectl_shell::word::{UNKNOWN, glob, is_literal};

const TEMP_ROOTS: &[&str] = &["/tmp", "/var/tmp", "/dev/shm", "/var/folders"];

/// Joins `path` to `cwd` and folds `.` and `..`, without asking the file system.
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

/// Like [`normalize`], but what is unknown stays so: `$x/..` is not the working folder.
pub fn resolve(cwd: &Path, word: &str) -> PathBuf {
    let is_lost = !word.starts_with('/') && is_unknown(cwd);
    if word.starts_with(UNKNOWN) || (is_lost || word.contains(UNKNOWN)) && word.contains("..") {
        return UNKNOWN.into();
    }
    normalize(cwd, Path::new(word))
}

/// Whether `path` is named like something that can be made again. For a disk that cannot be looked at.
pub fn is_disposable(path: &Path, scene: &Scene) -> bool {
    is_scratch(path, scene)
        || !is_unknown(path) && is_rebuildable(&seen_from(scene.workspace, path))
}

/// Whether `path` is a temporary file outside the workspace.
pub fn is_scratch(path: &Path, scene: &Scene) -> bool {
    let [path, workspace, home, temp] =
        &[path, scene.workspace, scene.home, scene.temp].map(without_private);
    !is_unknown(path) && is_temporary(path, &Scene { workspace, home, temp, ..*scene })
}

/// `path` without the folders that it shares with the workspace, which may lie in one named `build`.
pub fn seen_from(workspace: &Path, path: &Path) -> String {
    let [path, workspace] = &[path, workspace].map(without_private);
    let shared = path.iter().zip(workspace).take_while(|(a, b)| a == b).count();
    parts(path)[shared..].join("/")
}

/// Whether `path` is a search for what is output even among sources, such as `**/*.pyc`.
pub fn seeks_leftovers(path: &Path) -> bool {
    matches!(parts(path)[..], [.., "**", name] if is_rebuildable(&format!("src/{name}")))
}

pub fn is_known(path: &Path) -> bool {
    is_literal(&path.to_string_lossy())
}

/// On macOS, `/tmp` and `/var` are links into `/private`, so what lies in them has two spellings.
fn without_private(path: &Path) -> PathBuf {
    path.strip_prefix("/private").map_or_else(|_| path.into(), |rest| Path::new("/").join(rest))
}

/// Whether `path` may be `folder` or lie in it.
pub fn is_within(path: &Path, folder: &Path) -> bool {
    let (path, folder) = (parts(path), parts(folder));
    path.len() >= folder.len() && path.iter().zip(folder).all(|(p, f)| *p != "**" && glob(p, f))
}

/// Whether `path` may be `folder` or hold it.
pub fn holds(path: &Path, folder: &Path) -> bool {
    let folder = parts(folder);
    let mut folder = folder.iter();
    let mut at_any_depth = false;
    parts(path).into_iter().all(|part| match std::mem::replace(&mut at_any_depth, part == "**") {
        _ if part == "**" => true,
        true => folder.any(|name| glob(part, name)),
        false => folder.next().is_some_and(|name| glob(part, name)),
    })
}

fn is_temporary(path: &Path, scene: &Scene) -> bool {
    let searched: PathBuf = path.iter().take_while(|&part| part != "**").collect();
    let touches = |folder| is_within(&searched, folder) || holds(&searched, folder);
    let mut roots = TEMP_ROOTS.iter().map(Path::new).chain([scene.temp]);
    !touches(scene.workspace)
        && roots.any(|root| {
            let Ok(rest) = path.strip_prefix(root) else { return false };
            // Emptying the root takes other programs' files too.
            let is_picked = parts(rest).iter().any(|part| !matches!(*part, "*" | "**"));
            is_picked && (root.starts_with(scene.home) || !touches(scene.home))
        })
}

fn is_unknown(path: &Path) -> bool {
    path.to_string_lossy().contains(UNKNOWN)
}

fn parts(path: &Path) -> Vec<&str> {
    path.iter().map(|part| part.to_str().unwrap_or(UNKNOWN)).collect()
}
