//! The folders of a run: following its session to another, and opening them for a round.

use std::path::Path;

use judgectl_sys::environment::Environment;
use anyhow::Result;
use judgectl_core::round::decision::Decision;
use judgectl_core::run::{Entry, Place};
use judgectl_evidence::Masked;
use judgectl_evidence::secrets::Masker;
use judgectl_snapshot::{TreeId, counterpart};

use crate::store::{Ledger, RunStore};
use crate::round::Workspace;

/// What to record now that the session is in `session_folder`.
pub fn moved(ledger: &Ledger, session_folder: &Path, environment: &Environment) -> Result<Entry> {
    let run = &ledger.run;
    let other_checkout = counterpart(&run.folder, session_folder)?;
    let folder = match &other_checkout {
        Some(folder) => folder,
        // The workspace still holds all that the agent can reach.
        None if session_folder.starts_with(&run.folder) => &run.folder,
        None => session_folder,
    };
    let base = match (run.base_in(folder), &run.base) {
        (Some(known), _) => TreeId(known.clone()),
        (None, Some(base)) if other_checkout.is_some() => {
            ledger.new_snapshots(folder)?.base_like(&ledger.snapshots()?, &TreeId(base.clone()))?
        }
        (None, _) => ledger.new_snapshots(folder)?.snapshot()?,
    };
    RunStore::new(environment).list_under(session_folder, ledger)?;
    let to = Place { folder: folder.into(), base: Some(base.0) };
    Ok(Entry::Moved {
        session_folder: session_folder.into(),
        to,
        keeps_last: other_checkout.is_none(),
    })
}

/// What to record of a further folder. One that cannot be snapshotted holds nothing up.
pub fn added(ledger: &Ledger, folder: &Path) -> Entry {
    let first = || Some(ledger.new_snapshots(folder).ok()?.snapshot().ok()?.0);
    Entry::Added(Place {
        folder: folder.into(),
        base: ledger.run.base_in(folder).cloned().or_else(first),
    })
}

/// A review has none.
pub fn workspace(ledger: &Ledger) -> Result<Option<Workspace>> {
    let open = |folder: &Path, base: &String| -> Result<_> {
        Ok(Workspace::new(folder.into(), ledger.snapshots_of(folder)?, Some(TreeId(base.clone()))))
    };
    let Some(base) = &ledger.run.base else { return Ok(None) };
    let mut workspace = open(&ledger.run.folder, base)?;
    for Place { folder, base } in ledger.run.beside.iter().filter(|place| place.folder.is_dir()) {
        workspace.beside.extend(base.as_ref().map(|base| open(folder, base)).transpose()?);
    }
    Ok(Some(workspace))
}

/// The files that are no longer as in the snapshot with this id.
pub async fn changed_since(ledger: &Ledger, id: &str, masker: &Masker) -> Result<Vec<Masked>> {
    let Some(workspace) = workspace(ledger)? else { return Ok(Vec::new()) };
    Ok(workspace.changed_since(id).await?.iter().take(100).map(|path| masker.mask(path)).collect())
}

/// Takes a release back if the files have changed since. For when nothing is left running.
pub async fn confirm_release(ledger: &mut Ledger, masker: &Masker) -> Result<()> {
    let last = ledger.run.rounds().next_back().filter(|last| last.decision == Decision::Released);
    let Some(id) = last.and_then(|last| last.tree.clone()) else { return Ok(()) };
    let late_changes = changed_since(ledger, &id, masker).await?;
    if late_changes.is_empty() { Ok(()) } else { ledger.record(Entry::Withdrawn { late_changes }) }
}
