//! Turns the toolchains' mounts into the paths that a confined command may read.

use std::path::{Path, PathBuf};

use judgectl_confine::Policy;
use judgectl_sys::files::entries;

use crate::sandbox::toolchains::{Mount, Toolchains};

pub fn to_toolchains(toolchains: &Toolchains) -> Policy {
    let (covered, shown): (Vec<_>, Vec<_>) = (toolchains.mounts.iter())
        .filter(|(_, mount)| !matches!(mount, Mount::Empty | Mount::Link(_)))
        .partition(|(_, mount)| matches!(mount, Mount::Hidden | Mount::Text(_)));
    let covered: Vec<_> = covered.into_iter().map(|(path, _)| path.as_path()).collect();
    let mut policy = Policy::default();
    for (path, _) in shown {
        allow(path.clone(), &covered, &mut policy);
    }
    policy
}

/// Adds `path` to what the `policy` lets a command read, except the `covered` paths beneath it,
/// which must stay hidden. Landlock cannot take back a part of what it has allowed, so each folder
/// on the way to one of them is allowed entry by entry.
fn allow(path: PathBuf, covered: &[&Path], policy: &mut Policy) {
    if covered.contains(&path.as_path()) {
        return;
    }
    if !covered.iter().any(|inner| inner.starts_with(&path)) {
        return policy.readable.push(path);
    }
    // A rule for a link would allow whatever the link leads to.
    for entry in entries(&path).filter(|entry| !entry.is_symlink()) {
        allow(entry, covered, policy);
    }
    policy.listable.push(path);
}
