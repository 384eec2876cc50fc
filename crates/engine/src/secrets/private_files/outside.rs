//! Finds the person's private files that lie outside a workspace, and that its agent is likely to read.

use std::path::{Path, PathBuf};

use ignore::WalkBuilder;
use judgectl_snapshot::{FilesByOwner, is_history, is_installed, is_linked_worktree, worktrees};

/// The most files that are listed behind one private symbolic link, when looking for private files
/// outside the workspace.
const MAX_LINKED_FILES: usize = 1000;

/// Returns the files outside `root` that private symbolic links lead to, for the links in the
/// `listing` of `root`. If `root` is a linked worktree, the private files of the main checkout are
/// among them too.
pub fn reachable_from(
    root: &Path,
    listing: &FilesByOwner,
    is_shared: &dyn Fn(&Path) -> bool,
) -> Vec<PathBuf> {
    let checkouts =
        if is_linked_worktree(root) { worktrees(root).unwrap_or_default() } else { Vec::new() };
    let in_main = checkouts.first().filter(|main| main.top.join(".git").exists()).map(|main| {
        let is_shared = |path: &Path| {
            path.strip_prefix(&main.top).is_ok_and(|name| is_shared(&root.join(name)))
        };
        FilesByOwner::list(&main.top, &is_shared).persons
    });
    let mut found = in_main.unwrap_or_default();
    let links = listing.persons.iter().chain(&found).filter(|path| path.is_symlink());
    let targets = links.filter_map(|link| link.canonicalize().ok());
    let linked: Vec<_> =
        targets.filter(|target| !root.starts_with(target)).flat_map(files_in).collect();
    found.extend(linked);
    found.retain(|path| !path.starts_with(root));
    found
}

fn files_in(path: PathBuf) -> impl Iterator<Item = PathBuf> {
    let walk = WalkBuilder::new(path)
        .standard_filters(false)
        .filter_entry(|entry| !is_history(entry.path()) && !is_installed(entry.path()))
        .build();
    walk.flatten()
        .map(ignore::DirEntry::into_path)
        .filter(|path| path.is_file())
        .take(MAX_LINKED_FILES)
}
