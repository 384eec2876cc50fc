//! Keeps the stand-in repositories that the sandbox shows at `.git`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use judgectl_snapshot::{LayeredWorkspace, SnapshotError, StandIn};

/// The stand-in git repositories that one sandbox shows at `.git` in place of the real one. Few
/// commands need one, so a failure of git does not keep the others from running.
#[derive(Default)]
pub struct StandIns {
    whole: OnceLock<Option<Arc<StandIn>>>,
    /// The cache of the stand-in git repositories that sandboxed commands get, by the paths of the
    /// files that were replaced. Most commands run on the same files as an earlier one.
    shown: Mutex<BTreeMap<Vec<PathBuf>, Option<Arc<StandIn>>>>,
}

impl StandIns {
    /// Returns the stand-in git repository, which the sandbox shows in place of the real one, for
    /// all the tracked files in `root`, or `None` if it is not in a repository.
    pub fn whole(&self, root: &Path) -> Option<&Arc<StandIn>> {
        self.whole.get_or_init(|| StandIn::of(root).inspect_err(log).ok()?.map(Arc::new)).as_ref()
    }

    /// Returns the stand-in git directory that the sandbox shows at `.git`, for the files of `root`
    /// as the layered `workspace` shows them.
    pub fn get(&self, root: &Path, workspace: &LayeredWorkspace) -> Option<PathBuf> {
        let create = || {
            let whole = self.whole(root)?;
            let own = whole.under(workspace).inspect_err(log).ok()?;
            Some(own.map_or_else(|| whole.clone(), Arc::new))
        };
        let mut shown = self.shown.lock().unwrap_or_else(PoisonError::into_inner);
        let stand_in = shown.entry(workspace.replaced.to_vec()).or_insert_with(create);
        stand_in.as_ref().map(|stand_in| stand_in.path().to_owned())
    }
}

fn log(error: &SnapshotError) {
    tracing::debug!(%error, "made no stand-in repository");
}
