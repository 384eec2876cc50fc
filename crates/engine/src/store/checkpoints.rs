//! Taking, comparing and restoring a run's checkpoints. A round's are its snapshots, and cost nothing more.

use std::iter::zip;
use std::path::{Path, PathBuf};

use crate::clock::now;
use anyhow::{Context, Result, ensure};
use judgectl_core::run::Fact;
use judgectl_core::run::checkpoint::{Checkpoint, CheckpointName, CheckpointReason};
use judgectl_evidence::secrets::Masker;
use judgectl_snapshot::{Patch, Restored, Store, TreeId};

use super::ledger::Ledger;

/// Oldest first.
pub fn list(ledger: &Ledger) -> Result<Vec<Checkpoint>> {
    let (run, say) = (&ledger.run, ledger.run.terms().language);
    ensure!(
        run.base().is_some() && ledger.snapshots_folder(run.workspace()).exists(),
        say.no_checkpoints()
    );
    let start = |folder: &Path| {
        let beginning =
            ledger.snapshots_of(folder).ok()?.start_checkpoint().map(|beginning| beginning.tree);
        Some((folder.to_owned(), beginning.or(run.folders.base_in(folder).cloned())?))
    };
    let trees = run.folders.snapshotted().filter_map(start).collect();
    let start = Checkpoint { at: run.start.at, reason: CheckpointReason::Round(0), trees };
    Ok([start].into_iter().chain(run.checkpoints.iter().cloned()).collect())
}

pub fn find(ledger: &Ledger, name: &CheckpointName) -> Result<Checkpoint> {
    let say = ledger.run.terms().language;
    list(ledger)?.into_iter().rfind(|it| it.has_name(name)).with_context(|| match name {
        CheckpointName::Round(number) => say.no_such_round(*number, ledger.run.turns_judged()),
        CheckpointName::Id(id) => say.no_such_checkpoint(id),
        CheckpointName::Undo => say.nothing_to_undo(),
    })
}

/// The snapshots of those of the run's folders that still open.
pub fn stores(ledger: &Ledger) -> Vec<Store> {
    ledger.run.folders.snapshotted().filter_map(|folder| ledger.snapshots_of(folder).ok()).collect()
}

/// Keeps the files as they are, unless the last checkpoint has them already.
pub fn take_before(
    command: &str,
    ledger: &mut Ledger,
    masker: impl FnOnce() -> Masker,
) -> Result<()> {
    let trees = snapshot(&stores(ledger))?;
    if ledger.run.checkpoints.last().is_some_and(|last| last.trees == trees) {
        return Ok(());
    }
    let reason = CheckpointReason::BeforeCommand(masker().mask(command).on_one_line().clip(200));
    ledger.report(Fact::Checkpointed(Checkpoint { at: now(), reason, trees })).map(drop)
}

/// Brings back the files of `target`, once the present ones are on the record.
///
/// `idle_host` is the process id of the host that asks, which does so only between turns.
pub fn restore(
    ledger: &mut Ledger,
    target: &Checkpoint,
    idle_host: Option<u32>,
) -> Result<Vec<(PathBuf, Restored)>> {
    let run = &ledger.run;
    let is_hosted = ledger.live_host().is_some_and(|pid| Some(pid) != idle_host);
    ensure!(
        !(run.is_running() && run.is_in_turn() && is_hosted),
        run.terms().language.busy_for_restore()
    );

    let stores = target.trees.iter().map(|(folder, _)| ledger.snapshots_of(folder));
    let stores = stores.collect::<Result<Vec<_>>>()?;
    let present = Checkpoint {
        at: now(),
        reason: CheckpointReason::BeforeRestore,
        trees: snapshot(&stores)?,
    };
    // Restoring twice must not take the way back from before the first time.
    if present.trees == target.trees {
        return Ok(Vec::new());
    }
    ledger.report(Fact::Checkpointed(present.clone()))?;
    let mut restored = Vec::new();
    for (store, ((folder, now), (_, wanted))) in zip(stores, zip(present.trees, &target.trees)) {
        restored.push((folder, store.restore(&now, wanted)?));
    }
    Ok(restored)
}

/// What changed in each folder of `to`: since `from`, or else since the base that the judges compare with.
pub fn diff(
    ledger: &Ledger,
    from: Option<&Checkpoint>,
    to: &Checkpoint,
) -> Result<Vec<(PathBuf, Patch)>> {
    let patch = |(folder, tree): &(PathBuf, TreeId)| {
        let earlier = from.and_then(|from| from.trees.iter().find(|(known, _)| known == folder));
        let earlier =
            earlier.map(|(_, tree)| tree).or(ledger.run.folders.base_in(folder)).unwrap_or(tree);
        let store = ledger.snapshots_of(folder)?;
        Ok((folder.clone(), store.patch(earlier, tree)?))
    };
    to.trees.iter().map(patch).collect()
}

fn snapshot(stores: &[Store]) -> Result<Vec<(PathBuf, TreeId)>> {
    stores.iter().map(|store| Ok((store.workspace().into(), store.snapshot()?))).collect()
}
