//! Takes and compares a run's checkpoints. A round's snapshots serve as its checkpoint, so that
//! costs nothing extra.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use judgectl_core::run::Fact;
use judgectl_core::run::checkpoint::{Checkpoint, CheckpointName, CheckpointReason};
use judgectl_evidence::secrets::Masker;
use judgectl_messages::{Explain, errors};
use judgectl_snapshot::{Patch, Store, TreeId};

use super::ledger::Ledger;
use crate::clock;

errors! {
    enum CheckpointError {
        NoCheckpoints =>
            "this run has no checkpoints: only a goal keeps them, and they are removed some time after it ends"
            "この実行にはチェックポイントがありません。保存されるのはゴールの実行だけで、終了後しばらくすると削除されます",
            hint "Choose a more recent run of a goal."
            "もっと新しいゴールの実行を指定してください。";
        NoSuchRound { number: u32, last: u32 } =>
            "no files are kept for round {number}; this run has rounds 0, the start, to {last}"
            "ラウンド {number} のファイルは保存されていません。この実行のラウンドは 0（開始時）から {last} までです",
            hint "Run `judgectl checkpoints` to list what is kept."
            "`judgectl checkpoints` で一覧を確認してください。";
        NoSuchCheckpoint { id: String } =>
            "this run has no checkpoint {id}"
            "この実行にチェックポイント {id} はありません",
            hint "Run `judgectl checkpoints` to list them."
            "`judgectl checkpoints` で一覧を確認してください。";
        NothingToUndo =>
            "nothing has been restored in this run, so there is nothing to undo"
            "この実行ではまだ復元していないため、取り消すものはありません",
            hint "To go back to earlier files, name a round or a checkpoint."
            "以前のファイルに戻すには、ラウンドかチェックポイントを指定してください。";
    }
}

/// Returns a run's checkpoints, oldest first.
pub fn list(ledger: &Ledger) -> Result<Vec<Checkpoint>> {
    let run = &ledger.run;
    ensure!(
        run.base().is_some() && ledger.snapshots_folder(run.workspace()).exists(),
        CheckpointError::NoCheckpoints
    );
    let start = |folder: &Path| {
        let first = ledger.snapshots_of(folder).ok()?.start_checkpoint().map(|first| first.tree);
        Some((folder.to_owned(), first.or(run.folders.base_in(folder).cloned())?))
    };
    let trees = run.folders.snapshotted().filter_map(start).collect();
    let start = Checkpoint { at: run.start.at, reason: CheckpointReason::Round(0), trees };
    Ok([start].into_iter().chain(run.checkpoints.iter().cloned()).collect())
}

/// Returns the latest of a run's checkpoints that has this `name`.
pub fn find(ledger: &Ledger, name: &CheckpointName) -> Result<Checkpoint> {
    list(ledger)?.into_iter().rfind(|checkpoint| checkpoint.has_name(name)).explain(|| match name {
        CheckpointName::Round(number) => {
            CheckpointError::NoSuchRound { number: *number, last: ledger.run.turns_judged() }
        }
        CheckpointName::Id(id) => CheckpointError::NoSuchCheckpoint { id: id.clone() },
        CheckpointName::Undo => CheckpointError::NothingToUndo,
    })
}

/// Opens the snapshot store of each of a run's folders, and skips those that cannot be opened.
pub fn stores(ledger: &Ledger) -> Vec<Store> {
    ledger.run.folders.snapshotted().filter_map(|folder| ledger.snapshots_of(folder).ok()).collect()
}

/// Takes a checkpoint before `command` runs, unless the files are the same as in the last
/// checkpoint.
pub fn take_before(
    command: &str,
    ledger: &mut Ledger,
    masker: impl FnOnce() -> Masker,
) -> Result<()> {
    let snapshot = |store: &Store| Ok((store.workspace().into(), store.snapshot()?));
    let trees = stores(ledger).iter().map(snapshot).collect::<Result<Vec<_>>>()?;
    if ledger.run.checkpoints.last().is_some_and(|last| last.trees == trees) {
        return Ok(());
    }
    let reason = CheckpointReason::BeforeCommand(masker().mask(command).on_one_line().clip(200));
    ledger.report(Fact::Checkpointed(Checkpoint { at: clock::now(), reason, trees })).map(drop)
}

/// Returns a patch for each folder of the checkpoint `to`. It shows the changes since `from`, or
/// else since the base that the judges compare with.
pub fn diff(
    ledger: &Ledger,
    from: Option<&Checkpoint>,
    to: &Checkpoint,
) -> Result<Vec<(PathBuf, Patch)>> {
    let patch = |(folder, tree): &(PathBuf, TreeId)| {
        let earlier = from.and_then(|from| from.tree_of(folder));
        let earlier = earlier.or(ledger.run.folders.base_in(folder)).unwrap_or(tree);
        let store = ledger.snapshots_of(folder)?;
        Ok((folder.clone(), store.patch(earlier, tree)?))
    };
    to.trees.iter().map(patch).collect()
}
