//! Establishes the start of a run: the snapshot that every claim about "before" is measured
//! against.

use std::path::Path;

use anyhow::{Result, ensure};
use judgectl_core::goal::terms::Terms;
use judgectl_core::run::{Place, Predecessor};
use judgectl_evidence::TreeId;
use judgectl_evidence::findings::{Protected, is_gate_setting};
use judgectl_messages::Explain;
use judgectl_snapshot::{Store, commit_at, commit_of, repository_around};
use judgectl_sys::environment::Environment;

use super::error::GoalSetupError;
use super::request::Start;
use crate::config::Config;
use crate::secrets::PrivateFiles;
use crate::store::{Ledger, RunDraft, RunStore};

/// How many of a folder's goals are searched for an unfinished run of the same goal.
const MAX_RECENT_GOALS: usize = 20;

/// Something about a run's start that the person should be told.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Notice {
    /// The diff starts from the same base as the earlier run with this id.
    StartKept(String),
    /// The base of the earlier run with this id should have been kept, but its snapshots are gone.
    StartLost(String),
    /// This protected pattern from the person's own config matches no file in the workspace.
    UnmatchedPattern(String),
}

pub(super) struct EstablishedStart {
    pub base: TreeId,
    pub predecessor: Option<Predecessor>,
    pub notices: Vec<Notice>,
    /// The earlier run, if a file that defines the checks has changed since the inherited base. The
    /// current settings may then be the agent's, so that run's checks still apply.
    pub earlier_checks: Option<Ledger>,
    /// The folders that an earlier run covered besides its workspace, and that have since been
    /// deleted. No host reports such a folder, and yet its deletion is a part of the work.
    pub deleted_folders: Vec<Place>,
}

/// Creates the snapshot store of a new run, and chooses the base of its diff.
///
/// [`Start::Usual`] keeps the base of an earlier run that is unfinished. Otherwise the damage that
/// stopped that run, such as a deleted test, would become the base of this one.
pub(super) fn establish(
    store: &RunStore,
    draft: &RunDraft,
    workspace: &Path,
    start: &Start,
    terms: &Terms,
    config: &Config,
    environment: &Environment,
) -> Result<EstablishedStart> {
    let earlier = match start {
        Start::Usual => earlier_run(store, workspace, terms),
        Start::Fork(_) => recent_goals(store, workspace).next(),
        Start::Fresh | Start::Revision(_) => None,
    };
    let inherited = earlier.as_ref().and_then(|earlier| {
        let base = earlier.run.folders.base_in(workspace)?;
        earlier.snapshots_of(workspace).is_ok().then_some((earlier, base))
    });
    let share = config.share.as_deref().unwrap_or_default();
    let folder = draft.snapshots_folder(workspace);
    let (snapshots, mut established) = if let Some((earlier, base)) = inherited {
        let predecessor = Some(inherit(earlier, draft, workspace)?);
        let snapshots = Store::open(&folder, workspace)?;
        // A run that was killed has no record of its end.
        let stopped_at = earlier.run.stopped_at.map(Into::into).or(earlier.journal().written_at());
        PrivateFiles::continue_start(environment, &snapshots, share, stopped_at)?;
        let present = snapshots.take_start_checkpoint()?;
        // If the changed files cannot be listed, a setting may be among them.
        let has_changed_settings = snapshots.earlier(base, &present).map_or(true, |files| {
            files.iter().any(|file| is_gate_setting(&file.path.to_string_lossy()))
        });
        let is_deleted = |place: &&Place| place.base.is_some() && !place.folder.exists();
        let established = EstablishedStart {
            base: base.clone(),
            predecessor,
            notices: vec![Notice::StartKept(earlier.run.id.clone())],
            earlier_checks: has_changed_settings.then(|| earlier.clone()),
            deleted_folders: earlier.run.folders.extra.iter().filter(is_deleted).cloned().collect(),
        };
        (snapshots, established)
    } else {
        let work_since = match start {
            Start::Revision(revision) => Some(revision.as_str()),
            Start::Usual | Start::Fresh | Start::Fork(_) => None,
        };
        PrivateFiles::record_start(environment, workspace, share, work_since)?;
        let root = repository_around(workspace, &environment.home);
        let snapshots = Store::create_around(&folder, root, workspace, &terms.protect)?;
        let present = snapshots.take_start_checkpoint()?;
        let base = match start {
            Start::Revision(revision) | Start::Fork(revision) => base_at(&snapshots, revision)?,
            Start::Usual | Start::Fresh => present,
        };
        let notices = earlier.iter().map(|lost| Notice::StartLost(lost.run.id.clone())).collect();
        let established = EstablishedStart {
            base,
            predecessor: None,
            notices,
            earlier_checks: None,
            deleted_folders: Vec::new(),
        };
        (snapshots, established)
    };
    established.notices.extend(check_patterns(&snapshots, Some(&established.base), terms, config)?);
    Ok(established)
}

/// Returns the snapshot of the revision that was given with `--base`.
pub(crate) fn base_at(snapshots: &Store, revision: &str) -> Result<TreeId> {
    snapshots.revision(revision).explain(|| GoalSetupError::BadBase)
}

/// Returns the run in `workspace` whose base a new run must inherit: the latest one of the same goal,
/// or else the latest of any goal whose work is still there.
fn earlier_run(store: &RunStore, workspace: &Path, terms: &Terms) -> Option<Ledger> {
    let goal = words(&terms.goal.text);
    let has_worked_on_goal = |ledger: &Ledger| {
        let mut wordings = ledger.run.legs().iter().map(|leg| &leg.frozen.terms.goal.text);
        ledger.run.turns.has_begun && wordings.any(|wording| words(wording) == goal)
    };
    let goals = || recent_goals(store, workspace);
    let latest = goals().next()?;
    // A halt for a protected file is the person's to settle, even after they have committed.
    if latest.run.has_disputed_changes() {
        return Some(latest);
    }
    // No comparison of words can tell a reworded goal from another one.
    let same_goal = goals().find(has_worked_on_goal).filter(|same| same.run.passes_on_its_start());
    same_goal.or_else(|| has_left_work(&latest, workspace).then_some(latest))
}

/// Returns the latest runs in `workspace` that worked on a goal, newest first.
fn recent_goals(store: &RunStore, workspace: &Path) -> impl Iterator<Item = Ledger> {
    let runs = store.newest_first(workspace).filter_map(|run| Ledger::open(&run, None).ok());
    runs.filter(|ledger| ledger.run.base().is_some()).take(MAX_RECENT_GOALS)
}

/// Returns whether an unfinished run has left changes that the person has not made their own. The
/// person does that by committing, or by checking out another commit, after the agent's last turn.
fn has_left_work(ledger: &Ledger, workspace: &Path) -> bool {
    let run = &ledger.run;
    let has_moved_on = || {
        // The reflog counts whole seconds, and a commit in the turn's last second may be the agent's.
        let then = run.idle_since().and_then(|at| commit_at(workspace, at.as_millis() / 1000 + 1));
        then.is_some() && then != commit_of(workspace, "HEAD")
    };
    let has_changed = |folder: &Path| {
        let present = ledger.snapshots_of(folder).ok().and_then(|store| store.snapshot().ok());
        present.as_ref() != run.folders.base_in(folder)
    };
    run.may_have_left_work() && !has_moved_on() && run.folders.snapshotted().any(has_changed)
}

/// Returns the words of a goal without case or punctuation, which vary when it is typed again.
fn words(goal: &str) -> String {
    let lowercase = goal.to_lowercase();
    let words = lowercase.split_whitespace();
    let words = words.map(|word| word.trim_matches(|c| ".,!。、！".contains(c)));
    words.collect::<Vec<_>>().join(" ")
}

/// Copies the snapshots of all the `earlier` run's folders into the folder of the new run, `draft`.
fn inherit(earlier: &Ledger, draft: &RunDraft, workspace: &Path) -> Result<Predecessor> {
    draft.copy_snapshots(earlier, workspace)?;
    let mut folders = Vec::new();
    for place in earlier.run.folders.all().filter(|place| place.folder != workspace) {
        if place.base.is_some() && earlier.snapshots_of(&place.folder).is_ok() {
            draft.copy_snapshots(earlier, &place.folder)?;
            folders.push(place.clone());
        }
    }
    Ok(Predecessor {
        run: earlier.run.id.clone(),
        since: earlier.run.start.at,
        gates: earlier.run.gates_at_start().into(),
        folders,
    })
}

/// Checks that each protected pattern matches a file in the `base` or among the current files.
/// Returns a notice for each of the person's own patterns that matches none.
pub(crate) fn check_patterns(
    snapshots: &Store,
    base: Option<&TreeId>,
    terms: &Terms,
    config: &Config,
) -> Result<Vec<Notice>> {
    if terms.protect.is_empty() {
        return Ok(Vec::new());
    }
    let mut files = snapshots.paths(&snapshots.snapshot()?)?;
    if let Some(base) = base {
        files.extend(snapshots.paths(base)?);
    }
    let unmatched = unmatched_patterns(terms, &config.personal_protect, &files)?;
    Ok(unmatched.into_iter().map(Notice::UnmatchedPattern).collect())
}

/// Refuses a protected pattern that matches none of `files`, since a typo in it would protect
/// nothing.
///
/// An unmatched pattern that is `exempt` is returned instead, because the person's own patterns are
/// meant for all their projects.
pub(super) fn unmatched_patterns(
    terms: &Terms,
    exempt: &[String],
    files: &[String],
) -> Result<Vec<String>> {
    let mut unmatched = Vec::new();
    for pattern in terms.protect.iter().filter(|pattern| !pattern.trim().starts_with('!')) {
        let protected = Protected::new(std::slice::from_ref(pattern))?;
        if !files.iter().any(|file| protected.matches(file)) {
            let pattern = pattern.clone();
            ensure!(exempt.contains(&pattern), GoalSetupError::UnmatchedPattern { pattern });
            unmatched.push(pattern);
        }
    }
    Ok(unmatched)
}
