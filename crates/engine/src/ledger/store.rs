//! Where runs are kept: `STATE/runs/WORKSPACE/RUN`.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use judgectl_core::run::State;

use super::error::cannot_write;
use super::journal::{JOURNAL, JOURNAL_END};
use super::{ATTACHMENTS, LEDGER, Ledger, PROGRESS, SNAPSHOTS};
use crate::environment::Environment;
use crate::freeze::Contract;
use crate::platform;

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
        self.runs.join(&judgectl_evidence::hash([workspace.as_os_str().as_encoded_bytes()])[..16])
    }

    /// A new folder for `workspace`, removed when dropped, whose name sorts by time.
    pub fn scratch(&self, workspace: &Path) -> Result<tempfile::TempDir> {
        let parent = self.of(workspace);
        let time = humantime::format_rfc3339_millis(SystemTime::now()).to_string();
        let name = time.replace(['-', ':'], "").replace(['T', '.', 'Z'], "-");
        platform::create_private_folder(&parent)
            .and_then(|()| tempfile::Builder::new().prefix(&name).rand_bytes(4).tempdir_in(&parent))
            .with_context(|| cannot_write(&self.runs))
    }

    /// Begins a run. A loop under a goal needs a `snapshot` to measure its diff from.
    pub fn start(&self, workspace: &Path, contract: &Contract, snapshot: bool) -> Result<Ledger> {
        self.prune();
        let mut folder = self.scratch(workspace)?;
        let ledger = Ledger::start(folder.path(), workspace, contract, snapshot)?;
        folder.disable_cleanup(true);
        Ok(ledger)
    }

    /// The folders of the runs in `workspace`, newest first.
    pub fn list(&self, workspace: &Path) -> Vec<PathBuf> {
        let mut runs: Vec<_> =
            entries(&self.of(workspace)).filter(|run| run.join(LEDGER).exists()).collect();
        runs.sort_by(|a, b| b.cmp(a));
        runs
    }

    /// Removes what nobody can resume, 30 days after its last change.
    fn prune(&self) {
        let is_old = |path: &Path| {
            let age = || path.metadata().ok()?.modified().ok()?.elapsed().ok();
            age() > Some(KEPT_FOR)
        };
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
            if is_spent(&run) {
                // By name, so that a file which somebody else put here stays.
                let _ = [LEDGER, JOURNAL, JOURNAL_END, PROGRESS]
                    .map(|file| fs::remove_file(run.join(file)));
                let _ = [ATTACHMENTS, SNAPSHOTS].map(|folder| fs::remove_dir_all(run.join(folder)));
                let _ = fs::remove_dir(&run);
            }
        }
    }
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}
