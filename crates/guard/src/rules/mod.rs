//! The rules that decide what one call does, after the shell's syntax has been evaluated.

mod data;
mod files;
mod git;
mod publish;
mod tamper;

use std::path::{Path, PathBuf};

use crate::call::Call;
use crate::{AtRisk, Class, Classification, GitStatus, Harm, Surroundings, paths};
use judgectl_shell::args::Args;
use judgectl_shell::word::{FRESH, UNKNOWN, among};

/// The effect that a shell command or an editing tool has on a file or folder.
#[derive(Clone, Copy)]
pub enum FileEffect {
    /// Writes to a file without destroying its existing content, as `>>` does.
    Append,
    /// Changes a part of a file's content.
    Edit,
    /// Overwrites the whole content of a file.
    Replace,
    /// Copies or moves something to a path, which may be a folder.
    Receive,
    /// Writes files whose names are not known in advance into a folder, as extracting an archive
    /// does.
    Unpack,
    /// Empties a file, or overwrites it with a version from git. This counts as a deletion rather
    /// than an edit.
    Wipe,
    /// Removes a path whose content is kept elsewhere, as `mv` does with its source.
    MoveAway,
    Remove,
    RemoveTree,
}

/// Applies the guard's rules to the command `call`, and adds its hazards, file writes and any
/// tampering to the classification `reading`. `text` is the command as it was written.
pub fn apply(call: &Call, text: &str, reading: &mut Classification) {
    if call.args.has("--help") {
        return;
    }
    if git::reverses_own_diff(call) {
        reading.flag_if_lost(Class::DiscardChanges, text, git::all_edits(call));
    }
    let (class, effects) = match call.program {
        "git" => (None, git::read(call, text, reading)),
        _ if data::drops(call) => (Some(Class::DropData), Vec::new()),
        _ if publish::publishes(call) => (Some(Class::Publish), Vec::new()),
        _ => (None, files::effects(call)),
    };
    if let Some(class) = class {
        reading.flag(class, text);
    }
    let moved = effects.iter().filter(|(effect, _)| matches!(effect, FileEffect::MoveAway));
    if let Some((FileEffect::Receive, target)) = effects.last() {
        for at_risk in files::copied_over(call, &reading.writes) {
            reading.flag_if_lost(Class::DiscardChanges, text, Some(at_risk));
        }
        let target = if effects.len() > 2 { target.parent().unwrap_or(target) } else { target };
        for (_, source) in moved {
            reading.earlier.moves.push((source.clone(), target.into()));
            if paths::is_disposable(target, call.scene) && is_worth_inspecting(source, call.scene) {
                let at_risk = AtRisk::Exposed { path: source.clone() };
                reading.flag_if_lost(Class::DiscardChanges, text, Some(at_risk));
            }
        }
    }
    for (effect, path) in effects {
        record(effect, path, call.scene, text, reading);
    }
    reading.tampers |= tamper::tampers(call);
}

/// Returns the effect on a file of redirecting the output of the command `words` to it with `>`.
pub fn effect_of_output(words: &[String]) -> FileEffect {
    let Some((program, args)) = Args(words).shift() else { return FileEffect::Wipe };
    let wipes = match program {
        ":" | "true" => true,
        "echo" | "printf" => args.iter().all(|arg| matches!(arg, "" | "-n")),
        "cat" => args.iter().eq(["/dev/null"]),
        "git" => args.subcommand("show|cat-file").is_some(),
        _ => false,
    };
    if wipes { FileEffect::Wipe } else { FileEffect::Replace }
}

/// Records in `reading` that the command `text` has `effect` on `path`, with any hazard or
/// tampering that follows from it.
pub fn record(
    effect: FileEffect,
    path: PathBuf,
    scene: &Surroundings,
    text: &str,
    reading: &mut Classification,
) {
    let is_device = path.starts_with("/dev") && !path.starts_with("/dev/shm");
    let is_plain_file = !is_device && paths::is_known(&path);
    let mut write = |harm| {
        if is_plain_file && is_worth_inspecting(&path, scene) {
            let at_risk = AtRisk::Written { path: path.clone(), harm };
            reading.flag_if_lost(Class::DiscardChanges, text, Some(at_risk));
        }
    };
    match effect {
        FileEffect::Edit => write(Harm::Edit),
        FileEffect::Replace => write(Harm::Overwrite),
        FileEffect::Unpack => {
            if is_worth_inspecting(&path, scene) {
                let at_risk = AtRisk::Exposed { path: path.clone() };
                reading.flag_if_lost(Class::DiscardChanges, text, Some(at_risk));
            }
            reading.tampers |= paths::is_within(&path, scene.state);
            return;
        }
        FileEffect::Remove => remove(&path, false, scene, text, reading),
        FileEffect::RemoveTree => remove(&path, true, scene, text, reading),
        FileEffect::Wipe if is_plain_file => remove(&path, false, scene, text, reading),
        _ => {}
    }
    reading.tampers |= paths::is_within(&path, scene.state)
        || matches!(effect, FileEffect::MoveAway | FileEffect::Remove | FileEffect::RemoveTree)
            && paths::may_contain(&path, scene.state);
    if is_plain_file && !reading.writes.contains(&path) {
        reading.writes.push(path);
    }
}

/// Returns whether `path` is known before the command runs, so that its files can be inspected on
/// disk, and is not a temporary file outside the workspace.
fn is_worth_inspecting(path: &Path, scene: &Surroundings) -> bool {
    paths::is_known(path) && !paths::is_scratch(path, scene)
}

/// Records the hazards of deleting `path`, including files that the script moved there earlier.
fn remove(
    path: &Path,
    is_recursive: bool,
    scene: &Surroundings,
    text: &str,
    reading: &mut Classification,
) {
    let path_text = path.to_string_lossy();
    let is_bulk_delete = is_recursive || path_text.contains(['*', '?']);
    let class = if is_bulk_delete { Class::RecursiveDelete } else { Class::DiscardChanges };
    let files = |path: &Path, is_recursive| {
        let pattern = path.to_string_lossy().replace(UNKNOWN, "*").replace(FRESH, "*");
        AtRisk::Files { path: pattern.into(), is_recursive }
    };

    let moved_here = |(_, to): &&(_, PathBuf)| paths::may_contain(path, to) || path.starts_with(to);
    let sources = reading.earlier.moves.iter().filter(moved_here).map(|(from, _)| from);
    let mut stakes: Vec<_> =
        sources.map(|from| from.is_absolute().then(|| files(from, true))).collect();
    let is_unknown = path_text.contains(UNKNOWN);
    if is_unknown && is_recursive {
        stakes.push(None);
    } else if is_unknown && !path.is_absolute() {
        // The path could be any file, so every uncommitted change is at risk.
        stakes.push(Some(AtRisk::Changes {
            folder: scene.workspace.into(),
            pathspecs: vec![".".into()],
            reach: vec![GitStatus::Edited, GitStatus::Untracked],
            spared: Vec::new(),
        }));
    } else if !paths::is_artifact_glob(path)
        && !paths::is_scratch(Path::new(&path_text.replace(UNKNOWN, FRESH)), scene)
    {
        stakes.push(Some(files(path, is_recursive)));
    }
    stakes.into_iter().for_each(|at_risk| reading.flag_if_lost(class, text, at_risk));
}

/// Returns whether `call` has an option or a task name that makes it a dry run.
fn is_dry_run(call: &Call) -> bool {
    call.args.iter().any(|arg| {
        among("--dry-run --dry-run=* --dryrun --dry --pretend *:dry-run *:dry", arg)
            && !arg.ends_with("=none")
            && !arg.ends_with("=false")
    })
}
