//! Keeps the stand-in repositories that the sandbox shows at `.git`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use judgectl_snapshot::{LayeredWorkspace, create_stand_in_repository};
use judgectl_sys::files;
use tempfile::TempDir;

/// The stand-in repositories of one sandbox, by the paths of the files that were replaced. Most
/// commands run on the same files as an earlier one.
#[derive(Default)]
pub struct StandIns(Mutex<BTreeMap<Vec<PathBuf>, Option<TempDir>>>);

impl StandIns {
    /// Returns the git directory for `workspace`, or `None` if it is not in a repository or git
    /// fails. Few commands need one, so a failure does not keep the others from running.
    pub fn get(&self, workspace: &LayeredWorkspace) -> Option<PathBuf> {
        let create = || {
            let dir = files::private_temporary_folder().ok()?;
            let was_created = create_stand_in_repository(workspace, dir.path())
                .inspect_err(|error| tracing::debug!(%error, "made no stand-in repository"));
            was_created.ok()?.then_some(dir)
        };
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let dir = known.entry(workspace.replaced.to_vec()).or_insert_with(create);
        dir.as_ref().map(|dir| dir.path().to_owned())
    }
}
