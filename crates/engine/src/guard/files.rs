//! Finds the files that a command names.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use globset::GlobBuilder;
use judgectl_evidence::paths::is_build_output;
use judgectl_guard::without_shared_prefix;
use judgectl_snapshot::is_installed;
use judgectl_sys::files::entries;

/// The maximum number of files and folders that a glob pattern in a shell command is matched
/// against. A larger search would outlast the hook's timeout.
const MAX_SEARCHED: usize = 200_000;

/// Returns the paths that `pattern` matches, as the shell or `find` would expand it. Symbolic links
/// in the parent folders are followed.
pub fn expand(pattern: &Path, workspace: &Path) -> Result<Vec<PathBuf>> {
    let mut found = vec![PathBuf::new()];
    let mut is_search = false;
    for part in pattern {
        let name = part.to_string_lossy();
        let glob =
            GlobBuilder::new(&name).case_insensitive(is_search).literal_separator(true).build();
        let glob = glob
            .ok()
            .filter(|_| is_search || name.contains(['*', '?', '[']))
            .map(|glob| glob.compile_matcher());
        let step = |folder: &PathBuf| -> Vec<PathBuf> {
            if name == "**" {
                return walk(folder, workspace).take(MAX_SEARCHED).collect();
            }
            let is_match = |path: &PathBuf| {
                let own = path.file_name().unwrap_or_default();
                let is_hidden = own.as_encoded_bytes().starts_with(b".") && !name.starts_with('.');
                own != part
                    && (is_search || !is_hidden)
                    && glob.as_ref().is_some_and(|glob| glob.is_match(own))
            };
            let listed = glob.iter().flat_map(|_| entries(folder)).filter(is_match);
            // The quotes have been removed by now, so `[id]` may be a literal name too.
            listed
                .chain(Some(folder.join(part)).filter(|path| path.symlink_metadata().is_ok()))
                .collect()
        };
        found = found.iter().flat_map(step).take(MAX_SEARCHED).collect();
        ensure!(found.len() < MAX_SEARCHED, "too many files to look at");
        is_search = name == "**";
    }
    let resolve = |path: PathBuf| match path.parent().zip(path.file_name()) {
        Some((parent, name)) => {
            parent.canonicalize().map_or(path.clone(), |parent| parent.join(name))
        }
        None => path,
    };
    Ok(found.into_iter().map(resolve).collect())
}

/// Lists `root` and everything below it, without entering folders of dependencies, caches or
/// compiler output.
pub fn walk(root: &Path, workspace: &Path) -> impl Iterator<Item = PathBuf> {
    let mut pending = vec![root.to_owned()];
    std::iter::from_fn(move || {
        let path = pending.pop()?;
        let is_output =
            || is_build_output(&without_shared_prefix(workspace, &path)) || is_installed(&path);
        if is_folder(&path) && !is_output() {
            pending.extend(entries(&path));
        }
        Some(path)
    })
}

/// Returns whether `path` is a real folder, and not a symbolic link to one.
pub fn is_folder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|metadata| metadata.is_dir())
}
