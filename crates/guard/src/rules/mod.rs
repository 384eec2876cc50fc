//! What one call does, once the shell is out of the way.

mod data;
mod files;
mod git;
mod publish;
mod tamper;

use std::path::{Path, PathBuf};

use crate::call::Call;
use crate::{Class, Reading, Scene, Stake, Standing, paths};
use judgectl_evidence::paths::is_hand_made_file;
use judgectl_evidence::secrets::is_secret_file;
use judgectl_shell::args::Args;
use judgectl_shell::word::{FRESH, UNKNOWN, among};

/// What a call does to a file or folder.
#[derive(Clone, Copy)]
pub enum FileEffect {
    Edit,
    /// Writes over all that a file held.
    Replace,
    /// Writes over a file with nothing, or with what git has of it. That is no edit.
    Wipe,
    /// Takes something away that is kept elsewhere, as `mv` does.
    Leave,
    Remove,
    RemoveTree,
}

/// Adds to `reading` what `call`, written as `text`, would do.
pub fn apply(call: &Call, text: &str, reading: &mut Reading) {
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
    let left = effects.iter().filter(|(effect, _)| matches!(effect, FileEffect::Leave));
    if let Some((FileEffect::Replace, target)) = effects.last() {
        let target = if effects.len() > 2 { target.parent().unwrap_or(target) } else { target };
        reading.earlier.moves.extend(left.map(|(_, source)| (source.clone(), target.into())));
    }
    for (effect, path) in effects {
        record(effect, path, call.scene, text, reading);
    }
    reading.tampers |= tamper::tampers(call);
}

/// What `words > file` does to the file.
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

pub fn record(effect: FileEffect, path: PathBuf, scene: &Scene, text: &str, reading: &mut Reading) {
    let is_device = path.starts_with("/dev") && !path.starts_with("/dev/shm");
    let is_plain_file = !is_device && paths::is_known(&path);
    let name = &path.to_string_lossy();
    match effect {
        FileEffect::Remove => remove(&path, false, scene, text, reading),
        FileEffect::RemoveTree => remove(&path, true, scene, text, reading),
        FileEffect::Wipe if is_plain_file => remove(&path, false, scene, text, reading),
        // Writing over any other file is an ordinary edit, but checkpoints seldom hold these.
        FileEffect::Replace
            if is_plain_file && (is_secret_file(name) || is_hand_made_file(name)) =>
        {
            remove(&path, false, scene, text, reading)
        }
        _ => {}
    }
    reading.tampers |= paths::is_within(&path, scene.state)
        || !matches!(effect, FileEffect::Edit | FileEffect::Replace | FileEffect::Wipe)
            && paths::holds(&path, scene.state);
    if is_plain_file && !reading.writes.contains(&path) {
        reading.writes.push(path);
    }
}

fn remove(path: &Path, is_recursive: bool, scene: &Scene, text: &str, reading: &mut Reading) {
    let spelling = path.to_string_lossy();
    let sweeps = is_recursive || spelling.contains(['*', '?']);
    let class = if sweeps { Class::RecursiveDelete } else { Class::DiscardChanges };
    let files = |path: &Path, is_recursive| {
        let pattern = path.to_string_lossy().replace(UNKNOWN, "*").replace(FRESH, "*");
        Stake::Files { path: pattern.into(), is_recursive }
    };

    let moved_here = |(_, to): &&(_, PathBuf)| paths::holds(path, to) || path.starts_with(to);
    let sources = reading.earlier.moves.iter().filter(moved_here).map(|(from, _)| from);
    let mut stakes: Vec<_> =
        sources.map(|from| from.is_absolute().then(|| files(from, true))).collect();
    stakes.extend(match spelling.contains(UNKNOWN) {
        true if is_recursive => Some(None),
        // It could be any file, so all that is uncommitted is at stake.
        true if !path.is_absolute() => Some(Some(Stake::Changes {
            folder: scene.workspace.into(),
            pathspecs: vec![".".into()],
            reach: vec![Standing::Edited, Standing::Untracked],
            spared: Vec::new(),
        })),
        _ if paths::seeks_leftovers(path) => None,
        _ if paths::is_scratch(Path::new(&spelling.replace(UNKNOWN, FRESH)), scene) => None,
        _ => Some(Some(files(path, is_recursive))),
    });
    stakes.into_iter().for_each(|stake| reading.flag_if_lost(class, text, stake));
}

/// Whether the call only rehearses.
fn is_dry_run(call: &Call) -> bool {
    call.args.iter().any(|arg| {
        among("--dry-run --dry-run=* --dryrun --dry --pretend *:dry-run *:dry", arg)
            && !arg.ends_with("=none")
            && !arg.ends_with("=false")
    })
}
