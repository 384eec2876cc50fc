//! Runs an operation on a snapshot store on a background thread.

use anyhow::Result;
use judgectl_snapshot::{CancelOnDrop, GIT_DEADLINE, SnapshotError, cancellable};
use tokio::task::{JoinHandle, spawn_blocking};

/// An operation on a snapshot store that is running on a background thread. Dropping the task
/// cancels it.
pub(super) struct Task<T> {
    thread: JoinHandle<Result<T, SnapshotError>>,
    _cancel: CancelOnDrop,
}

impl<T: Send + 'static> Task<T> {
    pub fn begin(work: impl FnOnce() -> Result<T, SnapshotError> + Send + 'static) -> Self {
        let (_cancel, work) = cancellable(GIT_DEADLINE, work);
        Self { thread: spawn_blocking(work), _cancel }
    }

    pub async fn finish(mut self) -> Result<T> {
        Ok((&mut self.thread).await??)
    }
}
