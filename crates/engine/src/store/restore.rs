//! Restores a checkpoint in each of a run's folders, in a way that can always be undone.

use std::fs;
use std::iter::zip;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use judgectl_core::run::Fact;
use judgectl_core::run::checkpoint::{
    Checkpoint, CheckpointName, CheckpointReason, UnfinishedRestore,
};
use judgectl_messages::errors;
use judgectl_snapshot::{RestorePlan, Restored, Store, TreeId, is_linked_worktree};
use judgectl_sys::{signal, text};

use super::ledger::Ledger;
use super::runs::RunStore;
use super::{checkpoints, kept};
use crate::clock;

/// The file beside the workspace's snapshots that holds an [`UnfinishedRestore`]. It is written
/// before the first change and removed after the last, which works on a full disk too.
const UNFINISHED: &str = "unfinished-restore.json";

errors! {
    enum RestoreError {
        AgentIsWorking { run: String } =>
            "the agent of run {run} is at work on these files"
            "実行 {run} のエージェントが、これらのファイルで作業中です",
            hint "Stop it with Esc or Ctrl-C, and then restore."
            "Esc か Ctrl-C で止めてから復元してください。";
    }
}

/// What restoring a checkpoint did to the files in each folder, whether or not the restore
/// finished.
pub struct RestoreReport {
    pub target: Checkpoint,
    pub is_undo: bool,
    pub folders: Vec<(PathBuf, Restored)>,
}

impl RestoreReport {
    /// Returns the number of files that an error or an interruption kept from being restored.
    pub fn remaining(&self) -> usize {
        self.folders.iter().map(|(_, restored)| restored.remaining).sum()
    }
}

/// Saves the current files as a checkpoint, and then restores those of the checkpoint `name`. An
/// error means that no file was changed.
///
/// `idle_host` is the process id of the host that asks for the restore, which it does only between
/// turns.
pub fn restore(
    ledger: &mut Ledger,
    name: &CheckpointName,
    idle_host: Option<u32>,
) -> Result<RestoreReport> {
    let marker = ledger.snapshots_folder(ledger.run.workspace()).join(UNFINISHED);
    let unfinished = read_unfinished(&marker, ledger);
    let is_undo = *name == CheckpointName::Undo;
    let target = match &unfinished {
        // Repeating an undo that was cut short finishes it, as with any other restore.
        Some(unfinished) if is_undo && unfinished.is_undo => unfinished.target.clone(),
        _ => checkpoints::find(ledger, name)?,
    };
    if is_agent_working(ledger, idle_host) {
        bail!(RestoreError::AgentIsWorking { run: ledger.run.id.clone() });
    }

    let stores = target.trees.iter().map(|(folder, _)| ledger.snapshots_of(folder));
    let stores = stores.collect::<Result<Vec<_>>>()?;
    let mut plans = Vec::new();
    let mut trees = Vec::new();
    for (store, (folder, wanted)) in zip(&stores, &target.trees) {
        let present = store.snapshot_without_limits()?;
        plans.push(store.plan_restore(&present, wanted)?);
        trees.push((folder.clone(), tree_to_undo_to(store, present, unfinished.as_ref())?));
    }
    let changes: Vec<_> = plans.iter().flat_map(RestorePlan::paths).collect();
    // A second restore of the same files must not replace the checkpoint that undoes the first.
    if !changes.is_empty() {
        if let Some(run) = run_working_on(&changes, ledger, idle_host) {
            bail!(RestoreError::AgentIsWorking { run });
        }
        let before =
            Checkpoint { at: clock::now(), reason: CheckpointReason::BeforeRestore, trees };
        ledger.report(Fact::Checkpointed(before.clone()))?;
        let begun = UnfinishedRestore { before, target: target.clone(), is_undo };
        text::write(&marker, serde_json::to_vec(&begun)?)?;
    }

    let is_interrupted = signal::interruption_flag()?;
    let apply = |(store, plan): (&Store, RestorePlan)| {
        (
            store.workspace().to_owned(),
            plan.apply(&kept::folder_for_restore(ledger), &is_interrupted),
        )
    };
    let report =
        RestoreReport { folders: zip(&stores, plans).map(apply).collect(), target, is_undo };
    if report.remaining() == 0 {
        let _ = fs::remove_file(marker);
    }
    Ok(report)
}

fn read_unfinished(marker: &Path, ledger: &Ledger) -> Option<UnfinishedRestore> {
    let unfinished: UnfinishedRestore = serde_json::from_slice(&fs::read(marker).ok()?).ok()?;
    unfinished.can_continue(&ledger.run.checkpoints).then_some(unfinished)
}

/// Returns the tree that undoes a restore from `present`. If an earlier restore is `unfinished`,
/// the tree undoes both, since nobody wants the half-restored files back.
fn tree_to_undo_to(
    store: &Store,
    present: TreeId,
    unfinished: Option<&UnfinishedRestore>,
) -> Result<TreeId> {
    let folder = store.workspace();
    let earlier = unfinished.and_then(|UnfinishedRestore { before, target, .. }| {
        before.tree_of(folder).zip(target.tree_of(folder))
    });
    match earlier {
        Some((before, target)) => Ok(store.without_partial_restore(&present, before, target)?),
        None => Ok(present),
    }
}

fn is_agent_working(ledger: &Ledger, idle_host: Option<u32>) -> bool {
    let run = &ledger.run;
    run.is_running()
        && run.is_in_turn()
        && ledger.live_host().is_some_and(|pid| Some(pid) != idle_host)
}

/// Returns the id of a run whose agent is at work in a folder that holds one of `files`.
fn run_working_on(files: &[PathBuf], own: &Ledger, idle_host: Option<u32>) -> Option<String> {
    // A worktree inside a folder is not a part of it.
    let holds = |folder: &Path, file: &Path| {
        file.starts_with(folder)
            && !file.ancestors().take_while(|inner| *inner != folder).any(is_linked_worktree)
    };
    let holds_any = |folder: &Path| files.iter().any(|file| holds(folder, file));
    let store = RunStore::holding(own);
    let runs = store.all_runs().filter_map(|run| Ledger::open(&run, None).ok());
    runs.filter(|other| is_agent_working(other, idle_host))
        .find(|other| {
            holds_any(other.run.workspace()) || other.run.folders.snapshotted().any(holds_any)
        })
        .map(|other| other.run.id)
}
