//! Takes a round's snapshots, off the thread that waits for signals.

use std::cell::RefCell;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use anyhow::Result;
use judgectl_core::round::Sight;
use judgectl_core::snapshot::{Content, Snapshot};
use judgectl_evidence::secrets::Masker;
use judgectl_snapshot::{EarlierFile, GIT_DEADLINE, SnapshotError, Store, Tree, cancellable};
use tokio::sync::OnceCell;
use tokio::task::spawn_blocking;

use crate::sandbox::Sandbox;

pub struct Workspace {
    pub root: PathBuf,
    pub(super) store: Arc<Store>,
    sight: Sight,
    /// Where the diff starts. With no earlier state known, that is the first snapshot.
    base: RefCell<Option<Tree>>,
    latest: RefCell<Rc<Snapshot>>,
    /// Proved when it is first needed.
    pub(super) sandbox: OnceCell<Result<Sandbox>>,
}

impl Workspace {
    pub fn new(root: PathBuf, store: Store, base: Option<Tree>) -> Self {
        let sight = if base.is_some() { Sight::SinceBase } else { Sight::Present };
        Self {
            root,
            store: store.into(),
            sight,
            base: base.into(),
            latest: RefCell::default(),
            sandbox: OnceCell::new(),
        }
    }

    pub(super) fn sight(&self) -> Sight {
        self.sight
    }

    pub(super) fn latest(&self) -> Rc<Snapshot> {
        self.latest.borrow().clone()
    }

    pub(super) async fn snapshot(&self, masker: &Masker) -> Result<Rc<Snapshot>> {
        let tree = self.in_store(Store::snapshot).await?;
        if tree.0 != self.latest().id {
            let base = self.base.borrow_mut().get_or_insert_with(|| tree.clone()).clone();
            let mut snapshot = Snapshot { id: tree.0.clone(), ..Snapshot::default() };
            for (change, blob) in self.in_store(move |store| store.changes(&base, &tree)).await? {
                let content = blob.map_or(Content::Removed, Content::Hash);
                snapshot.files.insert(change.path.clone(), content);
                snapshot.changes.push(change.masked(masker));
            }
            self.latest.replace(snapshot.into());
        }
        Ok(self.latest())
    }

    /// The files that have changed, as they were at the start.
    pub(super) async fn at_start(&self) -> Result<Vec<EarlierFile>> {
        let now = Tree(self.latest().id.clone());
        let base = self.base.borrow().clone().unwrap_or_else(|| now.clone());
        self.in_store(move |store| store.earlier(&base, &now)).await
    }

    /// The files that are no longer as in the snapshot with this id.
    pub async fn changed_since(&self, id: &str) -> Result<Vec<String>> {
        let judged = Tree(id.into());
        let entries =
            self.in_store(move |store| store.entries(&judged, &store.snapshot()?)).await?;
        Ok(entries.into_iter().map(|entry| entry.path).collect())
    }

    async fn in_store<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Store) -> Result<T, SnapshotError> + Send + 'static,
    ) -> Result<T> {
        let store = self.store.clone();
        let (_cancel, work) = cancellable(GIT_DEADLINE, move || work(&store));
        Ok(spawn_blocking(work).await??)
    }
}
