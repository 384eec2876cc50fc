//! Points the person's variables at a goal's worktree, so that its checks never run the code in their
//! own checkout.

use std::env::{join_paths, split_paths};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use judgectl_sys::files::entries;
use judgectl_sys::text;

use super::{GoalWorktree, Repository};

/// The environment variables that list folders of programs or of modules.
const PATH_VARIABLES: [&str; 6] =
    ["PATH", "VIRTUAL_ENV", "PYTHONPATH", "NODE_PATH", "RUBYLIB", "PERL5LIB"];

impl GoalWorktree<'_> {
    /// Returns the environment variables, such as `PATH`, to override for the agent of a queued
    /// goal. In their values, a folder in the person's checkout becomes the same folder in the
    /// worktree, if that exists.
    pub(super) fn variables(&self) -> Vec<(&'static str, OsString)> {
        let Repository { top: checkout, environment, .. } = self.repository;
        let moved = |path: PathBuf| {
            let in_worktree = path.strip_prefix(checkout).map(|rest| self.top.join(rest));
            in_worktree.ok().filter(|folder| folder.exists()).unwrap_or(path)
        };
        let python = environment.var("VIRTUAL_ENV").or(environment.var("CONDA_PREFIX"));
        let editable = python.map(|prefix| editable_folders(&moved(prefix.into()), checkout));
        let variable = |name: &'static str| {
            let old = Vec::from_iter(environment.var(name).into_iter().flat_map(split_paths));
            // Python looks in these folders before it looks at an editable install.
            let added = editable.iter().flatten().filter(|_| name == "PYTHONPATH");
            let new: Vec<_> = old.iter().chain(added).cloned().map(&moved).collect();
            Some((name, join_paths(&new).ok().filter(|_| new != old)?))
        };
        PATH_VARIABLES.into_iter().filter_map(variable).collect()
    }
}

/// Returns the folders in `checkout` from which the Python environment at `prefix` imports.
fn editable_folders(prefix: &Path, checkout: &Path) -> Vec<PathBuf> {
    let installed =
        entries(&prefix.join("lib")).flat_map(|python| entries(&python.join("site-packages")));
    let mut folders = Vec::new();
    for file in installed {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let read = || text::read(&file, text::SMALL).unwrap_or_default();
        if name.ends_with(".pth") {
            folders.extend(read().lines().map(PathBuf::from));
        } else if name.starts_with("__editable__") && name.ends_with(".py") {
            // The finder that setuptools writes maps each top-level package to its own path.
            let text = read();
            let mapping = text.lines().filter(|line| line.starts_with("MAPPING"));
            let packages = mapping.flat_map(|line| line.split('\''));
            folders.extend(
                packages.filter_map(|package| Some(Path::new(package).parent()?.to_owned())),
            );
        }
    }
    folders.retain(|folder| folder.starts_with(checkout) && !folder.starts_with(prefix));
    folders
}
