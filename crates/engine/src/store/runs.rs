//! Creates, lists and prunes the runs in the state folder.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use judgectl_core::run::{AttachmentId, NewRun, Stamped};
use judgectl_messages::Explain;
use judgectl_sys::environment::Environment;
use judgectl_sys::files::{self, entries};
use serde::Serialize;
use tempfile::TempDir;

use super::chain::Chain;
use super::error::cannot_write;
use super::journal::{JOURNAL, JOURNAL_END};
use super::layout::{self, ATTACHMENTS, LEDGER, PROGRESS, name_for};
use super::ledger::Ledger;
use super::retention::prune_checkpoints;
use crate::clock;

const KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 60 * 60);

/// The folder that holds the runs of every workspace.
pub struct RunStore {
    runs: PathBuf,
}

/// The folder of a run that has no ledger yet. It is removed unless the run is started.
pub struct RunDraft {
    folder: TempDir,
    workspace: PathBuf,
}

impl RunDraft {
    /// Returns where the run will keep the snapshots of `folder`.
    pub(crate) fn snapshots_folder(&self, folder: &Path) -> PathBuf {
        layout::snapshots_folder(self.folder.path(), &self.workspace, folder)
    }

    /// Copies the snapshots of `folder` from an `earlier` run.
    pub(crate) fn copy_snapshots(&self, earlier: &Ledger, folder: &Path) -> Result<()> {
        let copy = self.snapshots_folder(folder);
        copy_folder(&earlier.snapshots_folder(folder), &copy).explain(|| cannot_write(&copy))
    }

    pub(crate) fn attach(&self, value: &impl Serialize) -> Result<AttachmentId> {
        layout::attach(self.folder.path(), value)
    }

    /// Starts the run by writing its first ledger entries, and keeps its folder from being removed
    /// as a draft.
    pub(crate) fn start(mut self, run: NewRun) -> Result<Ledger> {
        let folder = self.folder.path();
        // Other processes must never find a ledger without its first lines.
        let draft = folder.join(ATTACHMENTS).join(LEDGER);
        (File::create_new(folder.join(JOURNAL)).and_then(|_| File::create_new(&draft)))
            .explain(|| cannot_write(folder))?;
        let mut chain = Chain::for_writing(&draft)?;
        for transition in run.transitions() {
            let uptime = Some(clock::uptime());
            chain.append(&Stamped { at: clock::now(), uptime, entry: transition.into_entry() })?;
        }
        drop(chain);
        fs::rename(draft, folder.join(LEDGER)).explain(|| cannot_write(folder))?;
        let ledger = Ledger::open(folder, None)?;
        self.folder.disable_cleanup(true);
        Ok(ledger)
    }
}

impl RunStore {
    pub fn new(environment: &Environment) -> Self {
        Self::at(&environment.state_folder())
    }

    pub fn at(state_folder: &Path) -> Self {
        Self { runs: state_folder.join("runs") }
    }

    /// Returns the store that holds the run of `ledger`.
    pub(super) fn holding(ledger: &Ledger) -> Self {
        Self { runs: ledger.folder().ancestors().take(3).last().unwrap_or(ledger.folder()).into() }
    }

    fn folder_of(&self, workspace: &Path) -> PathBuf {
        self.runs.join(name_for(workspace))
    }

    /// Creates the folder for a new run in `workspace`. Its name sorts by time.
    pub fn draft(&self, workspace: &Path) -> Result<RunDraft> {
        let parent = self.folder_of(workspace);
        let time = humantime::format_rfc3339_millis(clock::now().into()).to_string();
        let name = time.replace(['-', ':'], "").replace(['T', '.', 'Z'], "-");
        let folder = files::create_private_folder(&parent)
            .and_then(|()| tempfile::Builder::new().prefix(&name).rand_bytes(4).tempdir_in(&parent))
            .explain(|| cannot_write(&self.runs))?;
        Ok(RunDraft { folder, workspace: workspace.into() })
    }

    /// Lists the run under `workspace` too, so that commands find it from there.
    pub(crate) fn list_under(&self, workspace: &Path, ledger: &Ledger) -> Result<()> {
        let link = self.folder_of(workspace).join(&ledger.run.id);
        if link.exists() {
            return Ok(());
        }
        files::create_private_folder(&self.folder_of(workspace))
            .and_then(|()| files::make_link(ledger.folder(), &link))
            .explain(|| cannot_write(&link))
    }

    /// Returns the folders of the runs in `workspace`, newest first.
    pub fn list(&self, workspace: &Path) -> Vec<PathBuf> {
        self.newest_first(workspace).collect()
    }

    /// Returns the folders of the runs in `workspace`, newest first. Unlike [`Self::list`], it
    /// looks at a run only when the iterator reaches it.
    pub fn newest_first(&self, workspace: &Path) -> impl Iterator<Item = PathBuf> + use<> {
        let mut runs: Vec<_> = entries(&self.folder_of(workspace)).collect();
        runs.sort_by(|a, b| b.as_os_str().cmp(a.as_os_str()));
        let started = runs.into_iter().filter(|run| run.join(LEDGER).exists());
        started.map(|run| run.read_link().unwrap_or(run))
    }

    /// Returns the folders of the runs in every workspace that `is_wanted`.
    pub fn list_where(&self, is_wanted: impl Fn(&Path) -> bool) -> Vec<PathBuf> {
        let own_runs = |folder: &Path| {
            entries(folder).filter(|run| !run.is_symlink() && run.join(LEDGER).exists())
        };
        // A workspace's folder is named by a hash, so a ledger in it has to say which workspace it
        // is.
        let holds_wanted = |folder: &PathBuf| {
            let first = own_runs(folder).find_map(|run| Ledger::open(&run, None).ok());
            first.is_some_and(|ledger| is_wanted(&ledger.run.folders.origin))
        };
        entries(&self.runs).filter(holds_wanted).flat_map(|folder| own_runs(&folder)).collect()
    }

    pub(super) fn all_runs(&self) -> impl Iterator<Item = PathBuf> {
        entries(&self.runs).flat_map(|workspace| entries(&workspace))
    }

    /// Removes the checkpoints that are too old, or for which there is no more room.
    pub(crate) fn prune_checkpoints(&self) {
        prune_checkpoints(self.all_runs(), &self.runs.with_file_name("checkpoint-sizes"));
    }

    /// Removes each run that nobody can resume, 30 days after its last change.
    pub(crate) fn prune(&self) {
        let is_over = |ledger: Ledger| ledger.run.has_ended() || !ledger.run.terms().can_resume();
        let is_expired = |run: &Path| match run.join(LEDGER) {
            ledger if ledger.exists() => {
                is_old(&ledger) && Ledger::open(run, None).is_ok_and(is_over)
            }
            // A judgectl that was killed has left a draft.
            _ => is_old(run),
        };
        for run in self.all_runs() {
            // Nearly every run is recent, and one look at its ledger settles that.
            if files::age(&run.join(LEDGER)).is_some_and(|age| age <= KEPT_FOR) {
                continue;
            }
            if run.is_symlink() && !run.exists() {
                let _ = fs::remove_file(&run);
            } else if is_expired(&run) {
                // Files are removed by name, so that kept files stay, as do any that others put here.
                for file in [LEDGER, JOURNAL, JOURNAL_END, PROGRESS] {
                    let _ = fs::remove_file(run.join(file));
                }
                let _ = fs::remove_dir_all(run.join(ATTACHMENTS));
                layout::remove_snapshots(&run);
                let _ = fs::remove_dir(&run);
            }
        }
    }
}

/// Returns whether `path` has not been modified for 30 days, which is how long state is kept.
pub fn is_old(path: &Path) -> bool {
    files::age(path) > Some(KEPT_FOR)
}

fn copy_folder(from: &Path, to: &Path) -> std::io::Result<()> {
    files::create_private_folder(to)?;
    entries(from).try_for_each(|entry| {
        let copy = to.join(entry.file_name().unwrap_or_default());
        if entry.is_dir() { copy_folder(&entry, &copy) } else { fs::copy(entry, copy).map(drop) }
    })
}
