//! What can be wrong with stored state.

use std::path::Path;

/// Stored state is not as judgectl left it.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Damaged(String);

impl Damaged {
    pub fn at(path: &Path, what: &str) -> Self {
        Self(format!("{} {what}", path.display()))
    }

    /// Whether that is what `error` comes down to.
    pub fn explains(error: &anyhow::Error) -> bool {
        error.is::<Self>()
            || error.downcast_ref().is_some_and(judgectl_snapshot::SnapshotError::is_damaged)
    }
}

pub fn cannot_write(path: &Path) -> String {
    format!(
        "cannot write {} (free some space, or point XDG_STATE_HOME at a folder of yours)",
        path.display()
    )
}
