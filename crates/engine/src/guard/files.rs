//! Finds the files that a command names.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use globset::GlobBuilder;
use judgectl_evidence::paths::is_build_output;
use judgectl_guard::without_shared_prefix;
use judgectl_sys::files::entries;

/// A search of more entries than this would outlast the time that a hook is given.
const MOST_SEARCHED: usize = 200_000;

/// What `pattern` matches, as the shell or `find` would have it. Links on the way are followed.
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
            .map(|it| it.compile_matcher());
        let step = |folder: &PathBuf| -> Vec<PathBuf> {
            if name == "**" {
                return walk(folder, workspace).take(MOST_SEARCHED).collect();
            }
            let is_match = |path: &PathBuf| {
                let own = path.file_name().unwrap_or_default();
                let is_hidden = own.as_encoded_bytes().starts_with(b".") && !name.starts_with('.');
                own != part
                    && (is_search || !is_hidden)
                    && glob.as_ref().is_some_and(|it| it.is_match(own))
            };
            let listed = glob.iter().flat_map(|_| entries(folder)).filter(is_match);
            // Quotes are gone by now, so `[id]` may be a name too.
            listed
                .chain(Some(folder.join(part)).filter(|it| it.symlink_metadata().is_ok()))
                .collect()
        };
        found = found.iter().flat_map(step).take(MOST_SEARCHED).collect();
        ensure!(found.len() < MOST_SEARCHED, "too many files to look at");
        is_search = name == "**";
    }
    let resolve = |path: PathBuf| match path.parent().zip(path.file_name()) {
        Some((parent, name)) => parent.canonicalize().map_or(path.clone(), |it| it.join(name)),
        None => path,
    };
    Ok(found.into_iter().map(resolve).collect())
}

/// `root` and all below it, but for the insides of dependencies, caches and compiler output.
pub fn walk(root: &Path, workspace: &Path) -> impl Iterator<Item = PathBuf> {
    let mut pending = vec![root.to_owned()];
    std::iter::from_fn(move || {
        let path = pending.pop()?;
        let is_output = || {
            is_build_output(&without_shared_prefix(workspace, &path))
                || ["CACHEDIR.TAG", "pyvenv.cfg"].iter().any(|mark| path.join(mark).exists())
        };
        if is_folder(&path) && !is_output() {
            pending.extend(entries(&path));
        }
        Some(path)
    })
}

/// A link to a folder is none.
pub fn is_folder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|it| it.is_dir())
}
