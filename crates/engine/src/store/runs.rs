//! Where runs are kept: `STATE/runs/WORKSPACE/RUN`.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use judgectl_sys::environment::Environment;
use judgectl_sys::files;
use anyhow::{Context, Result};
use judgectl_core::run::{Place, Predecessor, State};
use judgectl_snapshot::{Store, TreeId};

use super::error::cannot_write;
use super::journal::{JOURNAL, JOURNAL_END};
use super::retention::prune_checkpoints;
use super::{ATTACHMENTS, LEDGER, Ledger, PROGRESS, SNAPSHOTS, name_for, remove_snapshots};
use crate::goal::contract::{Contract, idle_patterns};
use crate::goal::request::Start;

const KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 60 * 60);

pub struct RunStore {
    runs: PathBuf,
}

impl RunStore {
    pub fn new(environment: &Environment) -> Self {
        Self::at(&environment.state_folder())
    }

    pub fn at(state_folder: &Path) -> Self {
        Self { runs: state_folder.join("runs") }
    }

    fn of(&self, workspace: &Path) -> PathBuf {
        self.runs.join(name_for(workspace))
    }

    /// A new folder for `workspace`, removed when dropped, whose name sorts by time.
    pub fn scratch(&self, workspace: &Path) -> Result<tempfile::TempDir> {
        let parent = self.of(workspace);
        let time = humantime::format_rfc3339_millis(SystemTime::now()).to_string();
        let name = time.replace(['-', ':'], "").replace(['T', '.', 'Z'], "-");
        files::create_private_folder(&parent)
            .and_then(|()| tempfile::Builder::new().prefix(&name).rand_bytes(4).tempdir_in(&parent))
            .with_context(|| cannot_write(&self.runs))
    }

    /// Begins a run that needs no snapshots of its own: a check or a review.
    pub fn start(&self, workspace: &Path, contract: &Contract) -> Result<Ledger> {
        self.prune();
        let mut folder = self.scratch(workspace)?;
        let ledger = Ledger::start(
            folder.path(),
            contract,
            Place { folder: workspace.into(), base: None },
            None,
        )?;
        folder.disable_cleanup(true);
        Ok(ledger)
    }

    /// Begins a goal, and returns with it those `personal` patterns that protect nothing here.
    ///
    /// Its usual `start` keeps the base of an unfinished run of the same goal. Otherwise what
    /// halted that run, such as a deleted test, would become the base of this one.
    pub fn start_goal(
        &self,
        workspace: &Path,
        contract: &Contract,
        personal: &[String],
        start: &Start,
    ) -> Result<(Ledger, Vec<String>)> {
        self.prune();
        prune_checkpoints(entries(&self.runs).flat_map(|workspace| entries(&workspace)));
        let mut folder = self.scratch(workspace)?;
        let (snapshots, terms) = (folder.path().join(SNAPSHOTS), &contract.terms);
        let earlier =
            (*start == Start::Usual).then(|| self.unfinished(workspace, contract)).flatten();
        let (store, base) = match &earlier {
            Some((earlier, base)) => {
                copy_folder(&earlier.snapshots_folder(workspace), &snapshots)
                    .with_context(|| cannot_write(&snapshots))?;
                let store = Store::open(&snapshots, workspace)?;
                store.begin()?;
                (store, base.clone())
            }
            None => {
                let store = Store::create(&snapshots, workspace, &terms.protect)?;
                let present = store.begin()?;
                let base = match start {
                    Start::Revision(rev) => store.revision(rev).context("cannot use --base")?,
                    Start::Usual | Start::Fresh => present,
                };
                (store, base)
            }
        };
        let files = if terms.protect.is_empty() {
            Vec::new()
        } else {
            [store.paths(&base)?, store.paths(&store.snapshot()?)?].concat()
        };
        let idle = idle_patterns(terms, personal, &files)?;

        let continues =
            earlier.map(|(it, _)| Predecessor { run: it.id(), since: it.run.started_at });
        let place = Place { folder: workspace.into(), base: Some(base.0) };
        let ledger = Ledger::start(folder.path(), contract, place, continues)?;
        folder.disable_cleanup(true);
        Ok((ledger, idle))
    }

    /// The last run of this goal with its base here, if it has worked and was left without an end.
    fn unfinished(&self, workspace: &Path, contract: &Contract) -> Option<(Ledger, TreeId)> {
        let goal = contract.terms.goal.text.on_one_line();
        let is_same = |ledger: &Ledger| {
            let mut goals = ledger.run.legs().iter().map(|leg| &leg.frozen.terms.goal.text);
            ledger.run.base.is_some()
                && ledger.run.has_begun()
                && goals.any(|it| it.on_one_line() == goal)
        };
        let last = self
            .list(workspace)
            .into_iter()
            .filter_map(|run| Ledger::open(&run, None).ok())
            .find(is_same)?;
        let base =
            last.run.base_in(workspace).filter(|_| last.run.state() != State::Ended)?.clone();
        last.snapshots_of(workspace).is_ok().then_some((last, TreeId(base)))
    }

    /// Makes the run one of `workspace`'s too.
    pub fn list_under(&self, workspace: &Path, ledger: &Ledger) -> Result<()> {
        let link = self.of(workspace).join(ledger.id());
        if link.exists() {
            return Ok(());
        }
        files::create_private_folder(&self.of(workspace))
            .and_then(|()| files::make_link(ledger.folder(), &link))
            .with_context(|| cannot_write(&link))
    }

    /// The folders of the runs in `workspace`, newest first.
    pub fn list(&self, workspace: &Path) -> Vec<PathBuf> {
        let mut runs: Vec<_> =
            entries(&self.of(workspace)).filter(|run| run.join(LEDGER).exists()).collect();
        runs.sort_by(|a, b| b.cmp(a));
        runs.into_iter().map(|run| run.read_link().unwrap_or(run)).collect()
    }

    /// The folders of the runs in every workspace that `is_wanted`.
    pub fn list_where(&self, is_wanted: impl Fn(&Path) -> bool) -> Vec<PathBuf> {
        let own = |folder: &Path| {
            entries(folder).filter(|run| !run.is_symlink() && run.join(LEDGER).exists())
        };
        // A workspace's folder is named by a hash, so a ledger in it must say which that is.
        let holds_wanted = |folder: &PathBuf| {
            let first = own(folder).find_map(|run| Ledger::open(&run, None).ok());
            first.is_some_and(|ledger| is_wanted(&ledger.run.origin))
        };
        entries(&self.runs).filter(holds_wanted).flat_map(|it| own(&it)).collect()
    }

    /// Removes what nobody can resume, 30 days after its last change.
    fn prune(&self) {
        let is_over = |ledger: Ledger| {
            let terms = ledger.run.terms();
            ledger.run.state() == State::Ended || terms.is_single_round() || terms.mode.is_review()
        };
        let is_spent = |run: &Path| match run.join(LEDGER) {
            ledger if ledger.exists() => {
                is_old(&ledger) && Ledger::open(run, None).is_ok_and(is_over)
            }
            // A judgectl that was killed left its snapshots.
            _ => is_old(run),
        };
        for run in entries(&self.runs).flat_map(|workspace| entries(&workspace)) {
            if run.is_symlink() && !run.exists() {
                let _ = fs::remove_file(&run);
            } else if is_spent(&run) {
                // By name, so that a file which somebody else put here stays.
                let _ = [LEDGER, JOURNAL, JOURNAL_END, PROGRESS]
                    .map(|file| fs::remove_file(run.join(file)));
                let _ = fs::remove_dir_all(run.join(ATTACHMENTS));
                remove_snapshots(&run);
                let _ = fs::remove_dir(&run);
            }
        }
    }
}

/// Whether `path` has gone unchanged for as long as state is kept.
pub fn is_old(path: &Path) -> bool {
    let age = || path.metadata().ok()?.modified().ok()?.elapsed().ok();
    age() > Some(KEPT_FOR)
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}

fn copy_folder(from: &Path, to: &Path) -> std::io::Result<()> {
    files::create_private_folder(to)?;
    entries(from).try_for_each(|entry| {
        let copy = to.join(entry.file_name().unwrap_or_default());
        if entry.is_dir() { copy_folder(&entry, &copy) } else { fs::copy(entry, copy).map(drop) }
    })
}
