//! Removes the checkpoints of runs that have ended, by age and by total size.

use std::path::{Path, PathBuf};
use std::time::Duration;

use judgectl_sys::files;

use super::layout::{LEDGER, remove_snapshots, snapshot_folders};
use super::ledger::Ledger;

/// How long the checkpoints of a run that has ended are kept. Git's reflog keeps a rewritten commit
/// for about twice as long.
const KEPT_FOR: Duration = Duration::from_secs(14 * 24 * 60 * 60);
/// The limit on the total size of the checkpoints of all runs.
const MAX_TOTAL_BYTES: u64 = 2_000_000_000;

/// Removes the checkpoints that are too old, and then the oldest until the rest fit the size limit.
/// The checkpoints of a run that can still be resumed count towards the limit, but are never
/// removed.
pub fn prune_checkpoints(runs: impl Iterator<Item = PathBuf>) {
    let age = |run: &Path| files::age(&run.join(LEDGER));
    let mut runs: Vec<_> =
        runs.filter(|run| !run.is_symlink()).map(|run| (age(&run), run)).collect();
    runs.sort();
    let mut total = 0;
    for (age, run) in runs {
        let bytes: u64 = snapshot_folders(&run).map(|folder| size(&folder)).sum();
        let is_due = bytes > 0 && (age > Some(KEPT_FOR) || total + bytes > MAX_TOTAL_BYTES);
        if is_due && Ledger::open(&run, None).is_ok_and(|ledger| ledger.run.has_ended()) {
            remove_snapshots(&run);
        } else {
            total += bytes;
        }
    }
}

fn size(folder: &Path) -> u64 {
    let entries = ignore::WalkBuilder::new(folder).standard_filters(false).build().flatten();
    entries.filter_map(|entry| entry.metadata().ok()).map(|metadata| metadata.len()).sum()
}
