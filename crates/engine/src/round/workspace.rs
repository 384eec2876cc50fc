//! Takes a round's snapshots on a background thread, so that the main thread can still react to
//! signals.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use anyhow::Result;
use judgectl_core::round::DiffBasis;
use judgectl_core::round::snapshot::{Content, Snapshot, SnapshotId};
use judgectl_evidence::Masked;
use judgectl_evidence::change::{Change, ChangeKind};
use judgectl_evidence::file_digests::FileDigests;
use judgectl_evidence::paths::is_build_output;
use judgectl_evidence::secrets::{Masker, PrivateContent};
use judgectl_snapshot::{FileVersion, SnapshotError, Store, TreeId, head_moved_at};
use judgectl_sys::environment::Environment;
use judgectl_sys::files;
use tokio::sync::OnceCell;

use super::task::Task;
use crate::goal::detect::Project;
use crate::sandbox::{KnownWork, Sandbox};
use crate::secrets::{self, PrivateFiles};

/// A sandbox, or the reason why there is none, once it has been set up.
type SandboxCell = OnceCell<Result<Rc<Sandbox>>>;

/// The folders that a round judges, with their snapshots.
pub struct Workspace {
    pub root: PathBuf,
    /// The folder in which checks run. It is the workspace's root, or a package inside that root.
    pub working_folder: PathBuf,
    /// The run's additional folders. Their files are named by their absolute paths.
    pub extra: Vec<Self>,
    pub(super) store: Arc<Store>,
    diff_basis: DiffBasis,
    /// Whether the base of the diff is a commit from before the snapshot store was created.
    pub(super) is_base_older: bool,
    /// The tree that the diff starts from. If no earlier state is known, the first snapshot becomes
    /// the base.
    base: RefCell<Option<TreeId>>,
    latest: RefCell<Rc<Snapshot>>,
    /// The changed files in the latest snapshot to which a private file has been moved or copied.
    private_copies: RefCell<Vec<PathBuf>>,
    /// The texts that the secret files have had since the round began.
    secret_texts: RefCell<BTreeSet<String>>,
    /// The snapshot that [`Self::look_ahead`] has started, if any.
    pending_scan: Cell<Option<Task<Scan>>>,
    /// The sandbox for trials and tests. It is set up and self-tested when it is first needed.
    sandbox: RefCell<Rc<SandboxCell>>,
}

impl Workspace {
    pub fn new(store: Store, base: Option<TreeId>) -> Self {
        let diff_basis = if base.is_some() { DiffBasis::Base } else { DiffBasis::NoBase };
        Self {
            root: store.workspace().into(),
            working_folder: store.working_folder(),
            extra: Vec::new(),
            is_base_older: false,
            store: store.into(),
            diff_basis,
            base: base.into(),
            latest: RefCell::default(),
            private_copies: RefCell::default(),
            secret_texts: RefCell::default(),
            pending_scan: Cell::default(),
            sandbox: RefCell::default(),
        }
    }

    /// Returns the project's files, with these `earlier` versions in place of the current ones.
    pub(super) fn project<'p>(&'p self, earlier: &'p [FileVersion]) -> Project<'p> {
        Project::new(&self.root, &self.working_folder).with_earlier(earlier)
    }

    /// Returns each secret file in the commit that was checked out at the start.
    pub(crate) fn secret_files_at_start(&self) -> Result<Vec<FileVersion>> {
        Ok(self.store.secret_files_at_start()?)
    }

    pub(super) fn sandbox(&self) -> Rc<SandboxCell> {
        self.sandbox.borrow().clone()
    }

    /// Makes the next check set up a new sandbox. A sandbox hides the private files that there were when
    /// it was set up, so it must not outlast a change of the files or a long wait.
    pub(super) fn discard_sandbox(&self) {
        self.sandbox.take();
    }

    pub(super) fn diff_basis(&self) -> DiffBasis {
        self.diff_basis
    }

    /// Returns the latest snapshots of the workspace and its additional folders, merged into one.
    pub(super) fn latest(&self) -> Rc<Snapshot> {
        let mut all = self.own_latest();
        for other in &self.extra {
            let all = Rc::make_mut(&mut all);
            let part = other.own_latest();
            all.id.0.extend_from_slice(&part.id.0);
            all.head_moved_at = all.head_moved_at.max(part.head_moved_at);
            all.omitted.extend(part.omitted.iter().map(|path| other.full_path(path)));
            all.files.extend(
                part.files.iter().map(|(path, content)| (other.full_path(path), content.clone())),
            );
            all.written_at
                .extend(part.written_at.iter().map(|(path, time)| (other.full_path(path), *time)));
            all.changes.extend(
                part.changes
                    .iter()
                    .map(|change| Change { path: other.full_path(&change.path), ..change.clone() }),
            );
        }
        all
    }

    /// Takes a snapshot of the workspace and its additional folders.
    pub async fn snapshot(
        &self,
        masker: &Masker,
        environment: &Environment,
    ) -> Result<Rc<Snapshot>> {
        for part in [self].into_iter().chain(&self.extra) {
            part.refresh(masker, environment).await?;
        }
        Ok(self.latest())
    }

    /// Returns a copy of `masker` that also knows the secret values and the private files which have
    /// come into the project since it was made.
    pub(super) fn current_masker(&self, masker: &Masker) -> Masker {
        let copies = self.private_copies.borrow().clone();
        let masker = masker.clone().with_files(self.secret_texts.borrow().iter().cloned());
        masker.with_private(PrivateContent::new(&self.working_folder, copies, []))
    }

    /// Reads the secret files again for [`Self::current_masker`], because something may have
    /// written them.
    pub(super) fn note_secret_files(&self) {
        self.secret_texts.borrow_mut().extend(secrets::nearby_contents(&self.root));
    }

    pub(super) fn own_latest(&self) -> Rc<Snapshot> {
        self.latest.borrow().clone()
    }

    /// Returns what a sandbox must know of the agent's work: the files that the latest snapshot
    /// shows as added, and the snapshot store.
    pub(super) fn known_work(&self) -> KnownWork {
        let latest = self.own_latest();
        let added = latest.changes.iter().filter(|change| change.kind == ChangeKind::Added);
        KnownWork {
            added: added.map(|change| path_of(&change.path, &self.working_folder)).collect(),
            snapshots: Some(self.store.clone()),
        }
    }

    fn full_path(&self, path: &str) -> String {
        self.working_folder.join(path).to_string_lossy().into()
    }

    /// Returns the name of the absolute `path`: its path from the working folder, if it lies in the
    /// workspace.
    pub(super) fn name_of(&self, path: &Path) -> String {
        match path.strip_prefix(&self.root) {
            Ok(inside) => self.store.name_of(&inside.to_string_lossy()),
            Err(_) => path.to_string_lossy().into(),
        }
    }

    /// Starts taking the next snapshot in the background, so that other work can continue
    /// meanwhile.
    pub fn look_ahead(&self) {
        self.pending_scan.replace(Some(self.begin_scan()));
    }

    fn begin_scan(&self) -> Task<Scan> {
        let known = self.own_latest().id.clone();
        let base = self.base.borrow().clone();
        let is_base_older = self.is_base_older;
        self.begin(move |store| {
            let tree = store.snapshot()?;
            let is_new = known.0.first() != Some(&tree);
            let changes = is_new.then(|| store.changes(base.as_ref().unwrap_or(&tree), &tree));
            let (folders, files) = match is_base_older {
                true => (store.all_omitted(), Vec::new()),
                false => (store.omitted(), store.changes_not_checked_out()?),
            };
            let name_of = |path: &PathBuf| store.name_of(&path.to_string_lossy());
            let folders = folders.iter().map(|folder| name_of(folder) + "/");
            let omitted = folders.chain(files.iter().map(name_of)).collect();
            Ok(Scan { changes: changes.transpose()?, tree, omitted })
        })
    }

    async fn refresh(&self, masker: &Masker, environment: &Environment) -> Result<()> {
        let scan = self.pending_scan.take().unwrap_or_else(|| self.begin_scan());
        let Scan { tree, changes, omitted } = scan.finish().await?;
        self.base.borrow_mut().get_or_insert(tree.clone());
        let previous = self.own_latest();
        let mut snapshot = match changes {
            Some(changes) => Rc::new(self.snapshot_of(tree, changes, masker, environment)),
            None => previous.clone(),
        };
        // A removed file has no time of its own, and it is git that brings one back for a while.
        let git_time = head_moved_at(&self.root);
        let time_of = |name: &String| {
            let file = path_of(name, &self.working_folder).symlink_metadata();
            Some((name.clone(), file.map_or(git_time, |file| Some(files::changed_at(&file)))?))
        };
        let written_at = snapshot.files.keys().filter_map(time_of).collect();
        // These can change while the tree stays the same.
        if omitted != snapshot.omitted
            || written_at != snapshot.written_at
            || git_time != snapshot.head_moved_at
        {
            let snapshot = Rc::make_mut(&mut snapshot);
            snapshot.omitted = omitted;
            snapshot.written_at = written_at;
            snapshot.head_moved_at = git_time;
        }
        if !snapshot.is_undisturbed_since(&previous) {
            self.discard_sandbox();
        }
        self.latest.replace(snapshot);
        Ok(())
    }

    /// Builds the snapshot of the git `tree` from the `changes` that lead to it, with the secrets
    /// in those changes masked.
    fn snapshot_of(
        &self,
        tree: TreeId,
        changes: Vec<(Change, Option<String>)>,
        masker: &Masker,
        environment: &Environment,
    ) -> Snapshot {
        let private = PrivateFiles::recorded(environment, &self.working_folder);
        let paths = Vec::from_iter(changes.iter().map(|(change, _)| self.root.join(&change.path)));
        let copies = private.originals().found_among(&paths);
        self.private_copies.replace(copies.into_iter().map(|(path, _)| path.clone()).collect());
        // The masker is as new as the first snapshot.
        if !self.own_latest().id.0.is_empty() {
            self.note_secret_files();
        }
        let masker = &self.current_masker(masker);

        let mut snapshot = Snapshot { id: SnapshotId(vec![tree]), ..Snapshot::default() };
        for (mut change, blob) in changes {
            change.path = self.store.name_of(&change.path);
            snapshot
                .files
                .insert(change.path.clone(), blob.map_or(Content::Removed, Content::Hash));
            snapshot.changes.push(change.masked(masker));
        }
        snapshot
    }

    /// Returns the versions that the changed files had at the start of the run.
    pub(super) async fn files_at_start(&self) -> Result<Vec<FileVersion>> {
        let Some(now) = self.own_latest().id.0.first().cloned() else { return Ok(Vec::new()) };
        let base = self.base.borrow().clone().unwrap_or_else(|| now.clone());
        self.begin(move |store| store.earlier(&base, &now)).finish().await
    }

    /// Returns the paths of the files in the latest snapshot.
    pub(super) async fn paths(&self) -> Result<Vec<String>> {
        let Some(now) = self.own_latest().id.0.first().cloned() else { return Ok(Vec::new()) };
        self.begin(move |store| store.paths(&now)).finish().await
    }

    /// Starts a background task that calls `summarise` with the files of the latest snapshot that a
    /// release records. Each file is given by its name and the id of its content.
    pub(super) fn begin_summary<T: Send + 'static>(
        &self,
        masker: &Masker,
        summarise: impl FnOnce(Vec<(&str, &str)>) -> T + Send + 'static,
    ) -> Option<Task<T>> {
        let tree = self.own_latest().id.0.first().cloned()?;
        let masker = self.current_masker(masker);
        Some(self.begin(move |store| {
            let blobs = store.blobs(&tree)?;
            Ok(summarise(blobs.files().filter(|(path, _)| !masker.withholds(path)).collect()))
        }))
    }

    /// Starts to compute the digests of the latest snapshot, which a release records. The files that
    /// were `written_by_gates` may be missing on another machine.
    pub(super) fn begin_digests(
        &self,
        masker: &Masker,
        written_by_gates: &[Masked],
    ) -> Option<Task<FileDigests>> {
        let written_by_gates = written_by_gates.to_vec();
        let is_optional = move |path: &str| {
            is_build_output(path) || written_by_gates.iter().any(|file| **file == *path)
        };
        self.begin_summary(masker, move |files| FileDigests::new(files, is_optional))
    }

    /// Returns the paths of the files that have changed since the snapshot `id`.
    pub async fn changed_since(&self, id: &SnapshotId) -> Result<Vec<String>> {
        let mut changed = Vec::new();
        for (part, judged) in [self].into_iter().chain(&self.extra).zip(id.0.clone()) {
            let entries = part
                .begin(move |store| store.entries(&judged, &store.snapshot()?))
                .finish()
                .await?;
            let name =
                |path: String| if part.root == self.root { path } else { part.full_path(&path) };
            changed.extend(entries.into_iter().map(|entry| name(part.store.name_of(&entry.path))));
        }
        Ok(changed)
    }

    fn begin<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Store) -> Result<T, SnapshotError> + Send + 'static,
    ) -> Task<T> {
        let store = self.store.clone();
        Task::begin(move || work(&store))
    }
}

/// Returns the absolute path of the file with this `name` from the working `folder`.
pub(super) fn path_of(name: &str, folder: &Path) -> PathBuf {
    let rest = name.trim_start_matches("../");
    let levels_up = (name.len() - rest.len()) / "../".len();
    folder.ancestors().nth(levels_up).unwrap_or(folder).join(rest)
}

/// The result of taking one snapshot of a folder.
struct Scan {
    tree: TreeId,
    /// The changes since the base, each with its blob's id, or `None` if the tree is the same as in
    /// the previous snapshot.
    changes: Option<Vec<(Change, Option<String>)>>,
    omitted: Vec<String>,
}
