//! Follows a run's work to other folders, and opens its folders for a round.

use std::path::{Path, PathBuf};

use anyhow::Result;
use judgectl_core::round::history::steps_that_ran;
use judgectl_core::round::snapshot::SnapshotId;
use judgectl_core::run::{Fact, Place, PriorWork};
use judgectl_core::session::checkouts::{CheckoutUse, OtherCheckout, WorkLocation, locate_work};
use judgectl_evidence::event::LogEvent;
use judgectl_evidence::secrets::Masker;
use judgectl_evidence::{Masked, TreeId};
use judgectl_snapshot::{
    other_checkouts, repository_around, same_folder_in_checkout, work_missing_from,
};
use judgectl_sys::environment::Environment;

use super::Workspace;
use crate::guard;
use crate::secrets::PrivateFiles;
use crate::store::{Ledger, RunStore};

const MAX_PATHS: usize = 100;

/// Prepares the snapshots for moving a run to the folder `target`, and returns the fact that
/// records the move. The run's session is then in `session_folder`.
pub fn move_to(
    ledger: &Ledger,
    target: &Path,
    session_folder: &Path,
    environment: &Environment,
) -> Result<Fact> {
    let run = &ledger.run;
    let is_workspace_gone = !run.workspace().is_dir();
    let other_checkout =
        if is_workspace_gone { None } else { same_folder_in_checkout(run.workspace(), target)? };
    let folder = match &other_checkout {
        Some(folder) => folder,
        // The workspace still holds all that the agent can reach.
        None if target.starts_with(run.workspace()) => run.workspace(),
        None => target,
    };
    let known_base = run.folders.base_in(folder);
    let base = match (known_base, run.base()) {
        (Some(known), _) => known.clone(),
        (None, Some(base)) if other_checkout.is_some() => {
            PrivateFiles::carry_over(environment, run.workspace(), folder)?;
            let last = ledger.snapshots()?;
            let is_package = last.workspace() != last.working_folder();
            let root =
                if is_package { repository_around(folder, &environment.home) } else { folder };
            ledger.new_snapshots(root, folder)?.continue_from_other_checkout(&last, base)?
        }
        (None, _) => {
            PrivateFiles::record_added_folder(environment, &run.folders.origin, folder)?;
            ledger.new_snapshots(folder, folder)?.snapshot()?
        }
    };
    RunStore::new(environment).list_under(target, ledger)?;
    // Returning from a worktree that has been removed deletes nothing of the project.
    let is_return = is_workspace_gone && known_base.is_some();
    Ok(Fact::Moved {
        session_folder: session_folder.into(),
        to: Place { folder: folder.into(), base: Some(base) },
        keeps_last: other_checkout.is_none() && !is_return,
    })
}

/// Takes the first snapshot of an additional folder, and returns the fact that adds it to the run.
/// If the snapshot fails, the folder is added without a base, so that the run can continue.
pub fn add(ledger: &Ledger, folder: &Path, environment: &Environment) -> Result<Fact> {
    if ledger.run.folders.base_in(folder).is_none() {
        PrivateFiles::record_added_folder(environment, &ledger.run.folders.origin, folder)?;
    }
    let first_snapshot = || ledger.new_snapshots(folder, folder).ok()?.snapshot().ok();
    let base = ledger.run.folders.base_in(folder).cloned().or_else(first_snapshot);
    Ok(Fact::FolderAdded(Place { folder: folder.into(), base }))
}

/// Finds out which checkouts of the repository hold the work in `journal`.
pub fn find_work(
    ledger: &Ledger,
    journal: &[LogEvent],
    environment: &Environment,
) -> Result<WorkLocation> {
    let run = &ledger.run;
    let workspace = run.workspace();
    let session = &run.folders.session;
    if run.base().is_none() {
        return Ok(WorkLocation::Workspace);
    } else if !workspace.is_dir() && session.is_dir() {
        return Ok(WorkLocation::Moved(session.clone()));
    }
    let tops = other_checkouts(workspace)?;
    if tops.is_empty() {
        return Ok(WorkLocation::Workspace);
    }

    let journal = &[&earlier_journals(ledger, environment), journal].concat();
    let written: Vec<PathBuf> = steps_that_ran(journal)
        .flat_map(|step| guard::read(&step.action, environment, session, session).writes)
        .collect();
    // One checkout may lie inside another, and then a path belongs to the inner one.
    let checkout_of = |path: &Path| {
        let top = path.ancestors().find(|folder| folder.join(".git").exists())?;
        top.canonicalize().ok()
    };
    let since = run.start.at.into();
    let mut others = Vec::new();
    for top in tops {
        let added_at = top.join(".git").symlink_metadata().ok().filter(|link| link.is_file());
        let is_own_run = |folder: &PathBuf| folder == ledger.folder();
        let usage = CheckoutUse {
            is_new: added_at.is_some_and(|link| link.modified().is_ok_and(|at| at >= since)),
            is_written: written.iter().any(|path| checkout_of(path).as_ref() == Some(&top)),
            holds_session: checkout_of(session).as_ref() == Some(&top),
            has_other_run: !RunStore::new(environment).list(&top).iter().all(is_own_run),
            is_judged_anyway: run.folders.extra.iter().any(|extra| top.starts_with(&extra.folder)),
        };
        if usage.is_agents(journal) && !work_missing_from(workspace, &top, since)?.is_empty() {
            let own_top = checkout_of(workspace).unwrap_or_else(|| workspace.into());
            let has_all_work = work_missing_from(&top, &own_top, since)?.is_empty();
            others.push(OtherCheckout { top, has_all_work });
        }
    }
    Ok(locate_work(others))
}

/// Returns the journal events of the earlier, unfinished runs whose base snapshot this run
/// inherited, as far as those journals can be read.
fn earlier_journals(ledger: &Ledger, environment: &Environment) -> Vec<LogEvent> {
    let store = RunStore::new(environment);
    let predecessor_of = |later: &Ledger| {
        let id = &later.run.start.predecessor.as_ref()?.run;
        let folder = store.newest_first(&later.run.folders.origin).find(|run| run.ends_with(id))?;
        Ledger::open(&folder, None).ok()
    };
    let runs = std::iter::successors(predecessor_of(ledger), predecessor_of);
    runs.flat_map(|earlier| earlier.journal().events().unwrap_or_default()).collect()
}

/// Opens the snapshot stores of a run's folders. Returns `None` for a run without snapshots, such
/// as a review.
pub fn workspace(ledger: &Ledger) -> Result<Option<Workspace>> {
    let open = |folder: &Path, base: &TreeId| -> Result<_> {
        Ok(Workspace::new(ledger.snapshots_of(folder)?, Some(base.clone())))
    };
    let Some(base) = ledger.run.base() else { return Ok(None) };
    let mut workspace = open(ledger.run.workspace(), base)?;
    workspace.is_base_older = ledger.run.start.prior_work == PriorWork::InDiff;
    for Place { folder, base } in &ledger.run.folders.extra {
        let base = base.as_ref().filter(|_| {
            workspace.root == workspace.working_folder || !folder.starts_with(&workspace.root)
        });
        workspace.extra.extend(base.map(|base| open(folder, base)).transpose()?);
    }
    Ok(Some(workspace))
}

/// Returns the files that are no longer as they were in the snapshot `id`.
pub async fn changed_since(
    ledger: &Ledger,
    id: &SnapshotId,
    masker: &Masker,
) -> Result<Vec<Masked>> {
    let Some(workspace) = workspace(ledger)? else { return Ok(Vec::new()) };
    let changed = workspace.changed_since(id).await?;
    Ok(changed.iter().take(MAX_PATHS).map(|path| masker.mask(path)).collect())
}
