//! Takes a round's snapshots, off the thread that waits for signals.

use std::cell::{Cell, RefCell};
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use anyhow::Result;
use judgectl_core::round::DiffBasis;
use judgectl_core::round::snapshot::{Content, Snapshot};
use judgectl_evidence::change::Change;
use judgectl_evidence::secrets::Masker;
use judgectl_snapshot::{
    CancelOnDrop, EarlierFile, GIT_DEADLINE, SnapshotError, Store, TreeId, cancellable,
};
use tokio::sync::OnceCell;
use tokio::task::{JoinHandle, spawn_blocking};

use crate::sandbox::Sandbox;

pub struct Workspace {
    pub root: PathBuf,
    /// Further folders. Their files go by their full paths.
    pub beside: Vec<Self>,
    pub(super) store: Arc<Store>,
    sight: DiffBasis,
    /// Where the diff starts. With no earlier state known, that is the first snapshot.
    base: RefCell<Option<TreeId>>,
    latest: RefCell<Rc<Snapshot>>,
    ahead: Cell<Option<Task<Option<Sighting>>>>,
    /// Proved when it is first needed.
    pub(super) sandbox: OnceCell<Result<Sandbox>>,
}

impl Workspace {
    pub fn new(root: PathBuf, store: Store, base: Option<TreeId>) -> Self {
        let sight = if base.is_some() { DiffBasis::SinceBase } else { DiffBasis::Present };
        Self {
            root,
            beside: Vec::new(),
            store: store.into(),
            sight,
            base: base.into(),
            latest: RefCell::default(),
            ahead: Cell::default(),
            sandbox: OnceCell::new(),
        }
    }

    pub(super) fn sight(&self) -> DiffBasis {
        self.sight
    }

    /// The last snapshot of all the folders.
    pub(super) fn latest(&self) -> Rc<Snapshot> {
        let mut all = self.own_latest();
        for other in &self.beside {
            let (all, part) = (Rc::make_mut(&mut all), other.own_latest());
            all.id = format!("{} {}", all.id, part.id);
            all.files.extend(part.files.iter().map(|(path, it)| (other.full(path), it.clone())));
            all.changes.extend(
                part.changes.iter().map(|it| Change { path: other.full(&it.path), ..it.clone() }),
            );
        }
        all
    }

    pub async fn snapshot(&self, masker: &Masker) -> Result<Rc<Snapshot>> {
        for part in [self].into_iter().chain(&self.beside) {
            part.look(masker).await?;
        }
        Ok(self.latest())
    }

    fn own_latest(&self) -> Rc<Snapshot> {
        self.latest.borrow().clone()
    }

    fn full(&self, path: &str) -> String {
        self.root.join(path).to_string_lossy().into()
    }

    /// Begins the next snapshot now, so that other work can go on beside it.
    pub fn look_ahead(&self) {
        self.ahead.replace(Some(self.begin_look()));
    }

    fn begin_look(&self) -> Task<Option<Sighting>> {
        let (known, base) = (self.own_latest().id.clone(), self.base.borrow().clone());
        self.begin(move |store| {
            let tree = store.snapshot()?;
            if tree.0 == known {
                return Ok(None);
            }
            let changes = store.changes(base.as_ref().unwrap_or(&tree), &tree)?;
            Ok(Some(Sighting { tree, changes }))
        })
    }

    async fn look(&self, masker: &Masker) -> Result<()> {
        let look = self.ahead.take().unwrap_or_else(|| self.begin_look());
        let Some(Sighting { tree, changes }) = look.finish().await? else { return Ok(()) };
        let mut snapshot = Snapshot { id: tree.0.clone(), ..Snapshot::default() };
        for (change, blob) in changes {
            snapshot
                .files
                .insert(change.path.clone(), blob.map_or(Content::Removed, Content::Hash));
            snapshot.changes.push(change.masked(masker));
        }
        self.base.borrow_mut().get_or_insert(tree);
        self.latest.replace(snapshot.into());
        Ok(())
    }

    /// The files that have changed, as they were at the start.
    pub(super) async fn at_start(&self) -> Result<Vec<EarlierFile>> {
        let now = TreeId(self.own_latest().id.clone());
        let base = self.base.borrow().clone().unwrap_or_else(|| now.clone());
        self.begin(move |store| store.earlier(&base, &now)).finish().await
    }

    /// The files that are no longer as in the snapshot with this id.
    pub async fn changed_since(&self, id: &str) -> Result<Vec<String>> {
        let mut changed = Vec::new();
        for (part, id) in [self].into_iter().chain(&self.beside).zip(id.split(' ')) {
            let judged = TreeId(id.into());
            let entries = part
                .begin(move |store| store.entries(&judged, &store.snapshot()?))
                .finish()
                .await?;
            let name = |path: String| if part.root == self.root { path } else { part.full(&path) };
            changed.extend(entries.into_iter().map(|entry| name(entry.path)));
        }
        Ok(changed)
    }

    fn begin<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Store) -> Result<T, SnapshotError> + Send + 'static,
    ) -> Task<T> {
        let store = self.store.clone();
        let (_cancel, work) = cancellable(GIT_DEADLINE, move || work(&store));
        Task { thread: spawn_blocking(work), _cancel }
    }
}

/// Files that differ from those last seen, with their changes since the base.
struct Sighting {
    tree: TreeId,
    changes: Vec<(Change, Option<String>)>,
}

/// Work on the store that is under way. Dropping it ends the work.
struct Task<T> {
    thread: JoinHandle<Result<T, SnapshotError>>,
    _cancel: CancelOnDrop,
}

impl<T> Task<T> {
    async fn finish(mut self) -> Result<T> {
        Ok((&mut self.thread).await??)
    }
}
