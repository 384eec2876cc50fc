//! Rules on a tool call before it runs. It can only refuse or ask, and never grants anything.

mod baseline;
mod files;
mod losses;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use globset::GlobBuilder;
use judgectl_evidence::event::Action;
use judgectl_evidence::findings::Protected;
use judgectl_evidence::plain;
use judgectl_evidence::secrets::Masker;
use judgectl_guard::{Class, Classification, Surroundings, classify, normalize};
use judgectl_messages::Language;
use judgectl_sys::environment::Environment;
use judgectl_sys::files::system_temporary_folder;

pub use self::losses::{Loss, Losses, weigh};
use crate::config::Strength;
use crate::store::{Ledger, is_damage};

/// A dialog shows a command of this length whole, and of a longer one the parts at fault.
const SHOWN_BYTES: usize = 1200;

pub struct Refusal {
    /// For the agent.
    pub reason: String,
    /// To be put to the person, if they may lift the refusal.
    pub question: Option<String>,
}

pub fn read(
    action: &Action,
    environment: &Environment,
    workspace: &Path,
    cwd: &Path,
) -> Classification {
    let state = environment.state_folder();
    let temp = system_temporary_folder();
    let scene =
        Surroundings { workspace, cwd, home: &environment.home, temp: &temp, state: &state };
    match action {
        Action::Shell { command } => classify(command, &scene),
        Action::Edit { path, .. } => {
            Classification::of_edit(normalize(cwd, Path::new(path)), &scene)
        }
        Action::Read { .. } | Action::Other { .. } => Classification::default(),
    }
}

/// Refuses what would alter the goal or a protected file.
pub fn for_goal(reading: &Classification, ledger: &Ledger) -> Result<Option<Refusal>> {
    let say = ledger.run.terms().language;
    let reason = match reading.tampers {
        true => Some(say.guard_tampering()),
        false => protected_file(&reading.writes, ledger)?.map(|path| say.guard_protected(&path)),
    };
    Ok(reason.map(|reason| Refusal { reason, question: None }))
}

/// Refuses, or asks about, what cannot be undone.
pub fn for_losses(
    command: &str,
    losses: &[Loss],
    strengths: &BTreeMap<Class, Strength>,
    say: Language,
    masker: impl FnOnce() -> Masker,
) -> Option<Refusal> {
    let strength = |loss: &Loss| strengths.get(&loss.hazard.class).copied().unwrap_or_default();
    let worst = losses.iter().rev().max_by_key(|loss| strength(loss))?;
    let masker = masker();
    let mut harm = describe(worst.hazard.class, say);
    if let Some(example) = &worst.example {
        harm = say.would_lose(&harm, &plain(&masker.mask(example).on_one_line().clip(200)));
    }
    let reason = say.guard_refused(&harm, &masker.mask(&worst.hazard.text).clip(200));
    let parts = || {
        let part = |loss: &Loss| masker.mask(&loss.hazard.text).clip(SHOWN_BYTES).to_string();
        let mut parts: Vec<_> = losses.iter().map(part).collect();
        parts.dedup();
        parts.join("\n…\n")
    };
    let shown = if command.len() <= SHOWN_BYTES {
        command.to_owned()
    } else {
        format!("…\n{}\n…", parts())
    };
    let question = match strength(worst) {
        Strength::Allow => return None,
        Strength::Deny => None,
        Strength::Ask => Some(say.guard_question(&harm, &plain(&shown.replace('\x1b', "␛")))),
    };
    Some(Refusal { reason, question })
}

fn describe(class: Class, say: Language) -> String {
    match class {
        Class::RecursiveDelete => say.recursive_delete(),
        Class::DiscardChanges => say.discard_changes(),
        Class::ForcePush => say.force_push(),
        Class::Publish => say.publish(),
        Class::DropData => say.drop_data(),
        Class::Unreadable => say.unreadable_command(),
    }
}

/// A protected file that one of `writes`, each a file, a folder or a glob, would reach.
///
/// Only files from before the goal count, so that the agent can go on editing a test that it added.
fn protected_file(writes: &[PathBuf], ledger: &Ledger) -> Result<Option<String>> {
    let (run, patterns) = (&ledger.run, &ledger.run.terms().protect);
    let Some(base) = run.base().filter(|_| !patterns.is_empty() && !writes.is_empty()) else {
        return Ok(None);
    };
    let protected = Protected::new(patterns)?;
    let inside = |path: &PathBuf| {
        let path = path.canonicalize().unwrap_or_else(|_| path.clone());
        Some(path.strip_prefix(run.workspace()).ok()?.to_owned())
    };
    // Most calls write one file that is not protected, and for those no snapshot is opened.
    let may_reach = |path: &PathBuf| {
        protected.matches(&path.to_string_lossy()) || !run.workspace().join(path).is_file()
    };
    let paths: Vec<_> = writes.iter().filter_map(inside).filter(may_reach).collect();
    if paths.is_empty() {
        return Ok(None);
    }
    let as_glob = |path: &PathBuf| {
        let glob = GlobBuilder::new(&path.to_string_lossy()).literal_separator(true).build();
        glob.ok().map(|glob| glob.compile_matcher())
    };
    let globs: Vec<_> = paths.iter().filter_map(as_glob).collect();
    let is_reached = |file: &Path| {
        paths.iter().any(|path| file.starts_with(path))
            || globs.iter().any(|glob| file.ancestors().any(|part| glob.is_match(part)))
    };
    let files = match ledger.snapshots().and_then(|snapshots| Ok(snapshots.paths(base)?)) {
        // The end of the turn reports the damage. Until then, every file that is named counts as old.
        Err(error) if is_damage(&error) => {
            paths.iter().map(|path| path.to_string_lossy().into_owned()).collect()
        }
        files => files?,
    };
    let is_refused = |file: &String| {
        protected.matches(file) && is_reached(Path::new(file)) && !run.is_disputed(file)
    };
    Ok(files.into_iter().find(is_refused))
}
