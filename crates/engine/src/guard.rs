//! Checks a tool call before it runs. The guard can only refuse a call or ask the person about it,
//! and never grants a permission.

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

pub use self::losses::{Loss, Losses, find_losses};
use crate::config::Strength;
use crate::store::{Ledger, is_damage};

/// The length, in bytes, up to which the guard's confirmation dialog shows a whole shell command.
/// Of a longer command it shows only the dangerous parts.
const MAX_SHOWN_BYTES: usize = 1200;

/// The guard's decision to block a tool call.
pub struct Refusal {
    /// The explanation that the agent is given for the refusal.
    pub reason: String,
    /// The question to ask the person, if they may allow the call anyway.
    pub question: Option<String>,
}

/// Classifies a tool call that runs in `cwd`: which paths it writes, and which dangerous steps it
/// has.
pub fn read(
    action: &Action,
    environment: &Environment,
    workspace: &Path,
    cwd: &Path,
) -> Classification {
    let state = environment.state_folder();
    let temp = system_temporary_folder();
    let surroundings =
        Surroundings { workspace, cwd, home: &environment.home, temp: &temp, state: &state };
    match action {
        Action::Shell { command } => classify(command, &surroundings),
        Action::Edit { path, old, new } => {
            Classification::of_edit(normalize(cwd, Path::new(path)), old, new, &surroundings)
        }
        Action::Read { .. } | Action::Other { .. } => Classification::default(),
    }
}

/// Returns a refusal if a tool call would tamper with the goal or change a protected file.
pub fn for_goal(classification: &Classification, ledger: &Ledger) -> Result<Option<Refusal>> {
    let language = ledger.run.terms().language;
    let reason = if classification.tampers {
        Some(language.guard_tampering())
    } else {
        protected_file(&classification.writes, ledger)?.map(|path| language.guard_protected(&path))
    };
    Ok(reason.map(|reason| Refusal { reason, question: None }))
}

/// Returns a refusal if `action` would cause one of the `losses` and the config does not allow it.
/// The refusal carries a question if the config says to ask the person.
pub fn for_losses(
    action: &Action,
    losses: &[Loss],
    strengths: &BTreeMap<Class, Strength>,
    language: Language,
    masker: impl FnOnce() -> Masker,
) -> Option<Refusal> {
    let strength = |loss: &Loss| strengths.get(&loss.hazard.class).copied().unwrap_or_default();
    let worst = losses.iter().rev().max_by_key(|loss| strength(loss))?;
    if strength(worst) == Strength::Allow {
        return None;
    }
    let masker = masker();
    let example = |text: &str| plain(&masker.mask(text).on_one_line().clip(200)).into_owned();
    let (reason, question) = match action {
        Action::Shell { command } => {
            let mut harm = describe_harm(worst.hazard.class, language);
            if let Some(lost) = &worst.example {
                harm = language.would_lose(&harm, &example(lost));
            }
            let shown = shown_command(command, losses, &masker).replace('\x1b', "␛");
            let reason = language.guard_refused(&harm, &masker.mask(&worst.hazard.text).clip(200));
            (reason, language.guard_question(&harm, &plain(&shown)))
        }
        _ => {
            let file = example(worst.example.as_ref().unwrap_or(&worst.hazard.text));
            (language.guard_refused_file(&file), language.guard_question_on_file(&file))
        }
    };
    Some(Refusal { reason, question: (strength(worst) == Strength::Ask).then_some(question) })
}

/// Returns `command` as the guard's confirmation dialog shows it: whole, or only the parts that
/// cause the `losses`.
fn shown_command(command: &str, losses: &[Loss], masker: &Masker) -> String {
    if command.len() <= MAX_SHOWN_BYTES {
        return command.to_owned();
    }
    let part = |loss: &Loss| masker.mask(&loss.hazard.text).clip(MAX_SHOWN_BYTES).to_string();
    let mut parts: Vec<_> = losses.iter().map(part).collect();
    parts.dedup();
    format!("…\n{}\n…", parts.join("\n…\n"))
}

fn describe_harm(class: Class, language: Language) -> String {
    match class {
        Class::RecursiveDelete => language.recursive_delete(),
        Class::DiscardChanges => language.discard_changes(),
        Class::ForcePush => language.force_push(),
        Class::Publish => language.publish(),
        Class::DropData => language.drop_data(),
        Class::Unreadable => language.unreadable_command(),
    }
}

/// Returns a protected file that one of `writes` would change. Each write is a file, a folder or a
/// glob.
///
/// Only files from before the goal count, so that the agent can go on editing a test that it added.
fn protected_file(writes: &[PathBuf], ledger: &Ledger) -> Result<Option<String>> {
    let run = &ledger.run;
    let patterns = &run.terms().protect;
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
        // The end of the turn reports the damaged store. Until then, every file that the call names
        // is treated as one from before the goal.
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
