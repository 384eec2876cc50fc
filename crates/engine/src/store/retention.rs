//! Removes the checkpoints of runs that have ended, by age and by total size.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use judgectl_sys::text;

use super::layout::{LEDGER, remove_snapshots, snapshot_folders};
use super::ledger::Ledger;

/// How long the checkpoints of a run that has ended are kept. Git's reflog keeps a rewritten commit
/// for about twice as long.
const KEPT_FOR: Duration = Duration::from_secs(14 * 24 * 60 * 60);
/// The limit on the total size of the checkpoints of all runs.
const MAX_TOTAL_BYTES: u64 = 2_000_000_000;

/// The size of each run's checkpoints, with the time at which its ledger had last been written.
/// Measuring takes long, so it is repeated only for a run that has changed.
type Sizes = HashMap<OsString, (SystemTime, u64)>;

/// Removes the checkpoints that are too old, and then the oldest until the rest fit the size limit.
/// The checkpoints of a run that can still be resumed count towards the limit, but are never
/// removed.
pub fn prune_checkpoints(runs: impl Iterator<Item = PathBuf>, sizes_file: &Path) {
    let stored = fs::read(sizes_file).unwrap_or_default();
    let known: Sizes = postcard::from_bytes(&stored).unwrap_or_default();
    let mut sizes = Sizes::new();
    let written_at =
        |run: &Path| run.join(LEDGER).metadata().and_then(|ledger| ledger.modified()).ok();
    let mut runs: Vec<_> = runs.filter_map(|run| Some((written_at(&run)?, run))).collect();
    runs.sort_by(|a, b| b.cmp(a));
    let mut total = 0;
    for (written_at, run) in runs {
        let mut bytes = match known.get(run.as_os_str()) {
            Some(&(at, bytes)) if at == written_at => bytes,
            _ if run.is_symlink() => 0,
            _ => snapshot_folders(&run).map(|folder| size(&folder)).sum(),
        };
        let is_old = written_at.elapsed().is_ok_and(|age| age > KEPT_FOR);
        let is_due = bytes > 0 && (is_old || total + bytes > MAX_TOTAL_BYTES);
        if is_due
            && Ledger::open(&run, None)
                .is_ok_and(|ledger| ledger.run.has_ended() && !ledger.run.awaits_commit())
        {
            remove_snapshots(&run);
            bytes = 0;
        }
        total += bytes;
        sizes.insert(run.into(), (written_at, bytes));
    }
    if sizes != known
        && let Ok(bytes) = postcard::to_stdvec(&sizes)
    {
        // Without the file, the next pruning only takes longer.
        let _ = text::write(sizes_file, bytes);
    }
}

fn size(folder: &Path) -> u64 {
    let entries = ignore::WalkBuilder::new(folder).standard_filters(false).build().flatten();
    entries.filter_map(|entry| entry.metadata().ok()).map(|metadata| metadata.len()).sum()
}
