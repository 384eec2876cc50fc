//! Finds the agent's work where snapshots do not reach: in ignored folders, or outside.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use judgectl_core::progress::steps;
use judgectl_core::round::Search;
use judgectl_core::snapshot::{Content, Files};
use judgectl_evidence::event::{LogEvent, Status};
use judgectl_evidence::paths::is_build_output;

use super::workspace::Workspace;
use crate::environment::{Environment, millis};
use crate::guard;

const MOST_LOOKED_AT: usize = 20_000;
const MOST_FILES: usize = 200;
/// A larger file is told by its size and time.
const MOST_HASHED_BYTES: u64 = 1 << 20;
/// In milliseconds. A file's time is that of the kernel's last tick, so what a gate writes at once
/// can look older than the gate.
const FILE_CLOCK_LAG: u64 = 10;

/// Such files with their present content, given the turn's events and when it ended.
pub fn find(
    workspace: &Workspace,
    environment: &Environment,
    search: &Search,
    (turn, ended): (&[LogEvent], u64),
) -> Files {
    let (root, seen) = (&workspace.root, workspace.latest());
    let during = search.since..=ended - FILE_CLOCK_LAG;
    let name = |path: &Path| path.strip_prefix(root).unwrap_or(path).to_string_lossy().into_owned();
    let modified = |path: &Path| {
        path.metadata().ok().filter(|found| found.is_file())?.modified().ok().map(millis)
    };
    let is_of_this_turn = |path: &PathBuf| modified(path).is_some_and(|at| during.contains(&at));

    let ran = steps(turn).filter(|step| step.status != Status::Refused);
    let named = ran.flat_map(|step| guard::read(&step.action, environment, root, root).writes);
    let (inside, mut paths): (BTreeSet<PathBuf>, BTreeSet<PathBuf>) = named
        .filter(|path| is_of_this_turn(path) && !seen.files.contains_key(&name(path)))
        .partition(|path| path.starts_with(root));

    // Listing ignored files walks the whole tree, so it is done only where it can matter.
    if !inside.is_empty() || search.is_thorough {
        let ignored = workspace.store.ignored();
        paths.extend(
            inside.into_iter().filter(|path| ignored.iter().any(|top| path.starts_with(top))),
        );
        let tops = ignored.iter().filter(|top| !is_build_output(&name(top)));
        let found = tops.flat_map(|top| {
            let mut walk = ignore::WalkBuilder::new(top);
            walk.standard_filters(false)
                .filter_entry(|entry| !is_build_output(&entry.file_name().to_string_lossy()));
            walk.build().flatten().map(ignore::DirEntry::into_path)
        });
        paths.extend(found.take(MOST_LOOKED_AT).filter(is_of_this_turn));
    }

    let known = search.known.iter().map(|path| root.join(path));
    let hashed = paths.into_iter().chain(known).filter_map(|path| {
        // Written after the turn, it is the gates'.
        let at = modified(&path).filter(|at| at <= during.end())?;
        let content = match path.metadata().ok()?.len() {
            0..=MOST_HASHED_BYTES => std::fs::read(&path).ok()?,
            size => format!("{size} {at}").into_bytes(),
        };
        Some((name(&path), Content::Hash(judgectl_evidence::hash([content]))))
    });
    hashed.take(MOST_FILES).collect()
}
