//! Finds the agent's work where snapshots do not reach: in ignored folders, or outside.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use judgectl_core::progress::{Files, Traces, steps};
use judgectl_evidence::event::Status;
use judgectl_evidence::paths::is_build_output;

use super::{RoundRunner, Work, Workspace};
use crate::environment::millis;
use crate::guard;

const MOST_LOOKED_AT: usize = 20_000;
const MOST_FILES: usize = 200;
/// A larger file is told by its size and time.
const MOST_HASHED_BYTES: u64 = 1 << 20;

/// Such files with their present content. `turn` is when the agent had the workspace to itself.
pub fn written(
    workspace: &Workspace,
    runner: &RoundRunner,
    work: &Work,
    traces: &Traces,
    files: &Files,
    turn: RangeInclusive<u64>,
) -> Files {
    let root = &workspace.root;
    let name = |path: &Path| path.strip_prefix(root).unwrap_or(path).to_string_lossy().into_owned();
    let modified = |path: &Path| {
        path.metadata().ok().filter(|found| found.is_file())?.modified().ok().map(millis)
    };
    let is_of_this_turn = |path: &PathBuf| modified(path).is_some_and(|at| turn.contains(&at));

    let ran = steps(work.turn).filter(|step| step.status != Status::Refused);
    let named =
        ran.flat_map(|step| guard::read(&step.action, runner.environment, root, root).writes);
    let (inside, mut paths): (BTreeSet<PathBuf>, BTreeSet<PathBuf>) = named
        .filter(|path| is_of_this_turn(path) && !files.contains_key(&name(path)))
        .partition(|path| path.starts_with(root));

    // Listing ignored files walks the whole tree, so it is done only where it can matter.
    let so_far = traces.fingerprint(files);
    if !inside.is_empty()
        || so_far.is_none()
        || runner.earlier.iter().any(|round| round.facts.files == so_far)
    {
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

    let known = traces.elsewhere.keys().map(|path| root.join(path));
    let hashed = paths.into_iter().chain(known).filter_map(|path| {
        // Written after the turn, it is the gates'.
        let at = modified(&path).filter(|at| at <= turn.end())?;
        let content = match path.metadata().ok()?.len() {
            0..=MOST_HASHED_BYTES => std::fs::read(&path).ok()?,
            size => format!("{size} {at}").into_bytes(),
        };
        Some((name(&path), judgectl_evidence::hash([content])))
    });
    hashed.take(MOST_FILES).collect()
}
