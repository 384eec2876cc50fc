//! Finds the agent's work in places that snapshots do not cover: ignored folders, and paths outside
//! the workspace.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::{Duration, SystemTime};

use ignore::{WalkBuilder, WalkState};
use judgectl_core::round::Search;
use judgectl_core::round::history::steps_that_ran;
use judgectl_core::round::snapshot::{Content, Files};
use judgectl_core::time::Timestamp;
use judgectl_evidence::event::LogEvent;
use judgectl_snapshot::is_linked_worktree;
use judgectl_sys::environment::Environment;
use judgectl_sys::files;

use super::workspace::{Workspace, path_of};
use crate::guard;

/// The maximum number of written files that are listed for one folder. If a turn wrote more, as a
/// build does, only the folder is named.
const MAX_FILES_PER_FOLDER: usize = 20;
/// The size above which a file is identified by its size and change time, and not by a hash of its
/// content.
const MAX_HASHED_BYTES: u64 = 1 << 20;
/// How far a file's timestamp can lag behind the clock. Files get the time of the kernel's last
/// tick, so a file that a gate writes at once can look older than the gate.
const FILE_CLOCK_LAG: Duration = Duration::from_millis(10);

/// The agent's turn that a round follows.
#[derive(Clone, Copy)]
pub struct Turn<'a> {
    pub events: &'a [LogEvent],
    pub ended_at: Timestamp,
}

/// Returns the files outside the snapshots that the agent wrote during `turn` or that `search`
/// already knows, each with a hash of its current content.
pub fn find(
    workspace: &Workspace,
    environment: &Environment,
    search: &Search,
    turn: Turn,
) -> Files {
    let root = &workspace.working_folder;
    let during = search.since.into()..=SystemTime::from(turn.ended_at) - FILE_CLOCK_LAG;
    let folders = || [workspace].into_iter().chain(&workspace.extra);
    let is_outside = |path: &PathBuf| !folders().any(|folder| path.starts_with(&folder.root));
    let ran = steps_that_ran(turn.events);
    let named = ran.flat_map(|step| guard::read(&step.action, environment, root, root).writes);

    let mut paths: BTreeSet<_> =
        named.filter(|path| is_outside(path) && is_written(path, &during)).collect();
    paths.extend(written_in(
        &folders().flat_map(|folder| folder.store.ignored()).collect::<Vec<_>>(),
        &during,
    ));
    paths.extend(search.known.iter().map(|name| path_of(name, root)));
    let hashed = paths.into_iter().filter_map(|path| {
        let name = workspace.name_of(&path);
        let found = path.symlink_metadata().ok()?;
        let at = files::changed_at(&found);
        let stamp = Timestamp::from(at).as_millis();
        let (name, content) = match found.len() {
            _ if found.is_dir() => {
                (format!("{}/", name.trim_end_matches('/')), stamp.to_string().into())
            }
            // A file that was written after the turn is the output of a gate.
            _ if at > *during.end() => return None,
            0..=MAX_HASHED_BYTES if found.is_file() => (name, std::fs::read(&path).ok()?),
            size => (name, format!("{size} {stamp}").into_bytes()),
        };
        Some((name, Content::Hash(judgectl_evidence::hash([content]))))
    });
    hashed.collect()
}

fn is_written(path: &Path, during: &RangeInclusive<SystemTime>) -> bool {
    path.symlink_metadata()
        .is_ok_and(|metadata| !metadata.is_dir() && during.contains(&files::changed_at(&metadata)))
}

/// Returns the files that were written `during` the turn, among the paths in `tops` and under them.
/// A folder with too many such files is returned in their place.
fn written_in(tops: &[PathBuf], during: &RangeInclusive<SystemTime>) -> Vec<PathBuf> {
    let (folders, files): (Vec<_>, Vec<_>) =
        tops.iter().partition(|top| top.is_dir() && !top.is_symlink());
    let mut written: Vec<PathBuf> =
        files.into_iter().filter(|file| is_written(file, during)).cloned().collect();
    let Some((first, others)) = folders.split_first() else { return written };
    let mut walk = WalkBuilder::new(first);
    others.iter().for_each(|folder| _ = walk.add(folder));
    let (sender, found) = mpsc::channel();
    walk.standard_filters(false).build_parallel().run(|| {
        Box::new(|entry| {
            let Ok(entry) = entry else { return WalkState::Continue };
            let is_dir = entry.file_type().is_some_and(|kind| kind.is_dir());
            if entry.file_name() == ".git" || is_dir && is_linked_worktree(entry.path()) {
                return WalkState::Skip;
            } else if !is_dir && is_written(entry.path(), during) {
                let _ = sender.send((entry.depth(), entry.into_path()));
            }
            WalkState::Continue
        })
    });

    // The files are grouped by the direct children of each top folder, so that a patch to one
    // package is not lost among the files of a cache beside it.
    let mut by_part = BTreeMap::<PathBuf, Vec<PathBuf>>::new();
    for (depth, path) in found.try_iter() {
        let part = path.ancestors().nth(depth.saturating_sub(1)).unwrap_or(&path);
        by_part.entry(part.into()).or_default().push(path);
    }
    for top in folders {
        let parts = by_part.range(top.clone()..).take_while(|(part, _)| part.starts_with(top));
        let parts: Vec<_> = parts.collect();
        if parts.len() > MAX_FILES_PER_FOLDER {
            written.push(top.clone());
            continue;
        }
        for (part, files) in parts {
            written.extend_from_slice(if files.len() > MAX_FILES_PER_FOLDER {
                std::slice::from_ref(part)
            } else {
                files
            });
        }
    }
    written
}
