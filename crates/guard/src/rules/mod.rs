//! What one call does, once the shell is out of the way.

mod data;
mod files;
mod git;
mod publish;
mod tamper;

use std::path::PathBuf;

use crate::call::Call;
use crate::{Class, Reading, Scene, paths};
use judgectl_shell::word::is_literal;

/// What a call does to a file or folder.
#[derive(Clone, Copy)]
pub enum FileEffect {
    Write,
    /// Removes a file, or moves something away.
    Remove,
    RemoveTree,
}

/// Adds to `reading` what `call`, written as `text`, would do.
pub fn apply(call: &Call, text: &str, reading: &mut Reading) {
    if call.args.has("--help") {
        return;
    }
    let (class, effects) = match call.program {
        "git" => git::read(call),
        _ if data::drops(call) => (Some(Class::DropData), Vec::new()),
        _ if publish::publishes(call) => (Some(Class::Publish), Vec::new()),
        _ => (None, files::effects(call)),
    };
    if let Some(class) = class {
        reading.flag(class, text);
    }
    for (effect, path) in effects {
        record(effect, path, call.scene, text, reading);
    }
    reading.tampers |= tamper::tampers(call);
}

pub fn record(effect: FileEffect, path: PathBuf, scene: &Scene, text: &str, reading: &mut Reading) {
    if matches!(effect, FileEffect::RemoveTree) && !paths::is_disposable(&path, scene) {
        reading.flag(Class::RecursiveDelete, text);
    }
    reading.tampers |= paths::is_within(&path, scene.state)
        || !matches!(effect, FileEffect::Write) && paths::holds(&path, scene.state);
    let is_device = path.starts_with("/dev") && !path.starts_with("/dev/shm");
    if !is_device && is_literal(&path.to_string_lossy()) && !reading.writes.contains(&path) {
        reading.writes.push(path);
    }
}

/// Whether the call only rehearses.
fn is_dry_run(call: &Call) -> bool {
    call.args.iter().any(|arg| {
        judgectl_shell::word::among(
            "--dry-run --dry-run=* --dryrun --dry --pretend *:dry-run *:dry",
            arg,
        ) && !arg.ends_with("=none")
            && !arg.ends_with("=false")
    })
}
