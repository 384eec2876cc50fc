//! A run's checkpoints, and what a restore did.

use std::path::{Path, PathBuf};

use judgectl_core::run::checkpoint::{Checkpoint, CheckpointReason};
use judgectl_engine::clock::now;
use judgectl_engine::store::Ledger;
use judgectl_messages::Language;
use judgectl_snapshot::{Restored, Untouched};

use super::story::Reader;
use super::{Line, Tone, duration, pad, shorten, widest};

/// Of more files than this, the rest are only counted.
const NAMED_FILES: usize = 20;

pub fn title(reason: &CheckpointReason, say: Language) -> String {
    match reason {
        CheckpointReason::Round(0) => say.checkpoint_of_start(),
        CheckpointReason::Round(number) => say.checkpoint_of_round(*number),
        CheckpointReason::Resumed => say.checkpoint_on_resuming(),
        CheckpointReason::BeforeCommand(command) => say.checkpoint_before(&shorten(command, 60)),
        CheckpointReason::BeforeRestore => say.checkpoint_before_restore(),
    }
}

pub fn table(checkpoints: &[Checkpoint], say: Language) -> Vec<Line> {
    let age = |it: &Checkpoint| {
        say.ago(&duration(std::time::Duration::from_secs(now().since(it.at).as_secs())))
    };
    let ages: Vec<_> = checkpoints.iter().map(age).collect();
    let width = widest(ages.iter().map(String::as_str)) + 2;
    let row = |(checkpoint, age): (&Checkpoint, &String)| {
        Line::plain(checkpoint.id() + "  ")
            .with(pad(age, width), Tone::Dim)
            .text(title(&checkpoint.reason, say))
    };
    checkpoints.iter().zip(&ages).map(row).collect()
}

pub fn restored(
    ledger: &Ledger,
    target: &Checkpoint,
    folders: &[(PathBuf, Restored)],
    reader: Reader,
) -> Vec<Line> {
    let say = ledger.run.terms().language;
    let name = |folder: &Path, path: &Path| {
        let path =
            if folder == ledger.run.folders.origin { path.into() } else { folder.join(path) };
        shorten(&path.to_string_lossy(), 300)
    };
    let changed: Vec<_> = folders
        .iter()
        .flat_map(|(folder, it)| it.changed.iter().map(|path| name(folder, path)))
        .collect();
    let untouched = folders.iter().flat_map(|(folder, it)| {
        it.untouched.iter().map(|(path, why)| match (name(folder, path), why) {
            (path, Untouched::Secret) => say.left_secret(&path),
            (path, Untouched::NotCopied) => say.left_uncopied(&path),
            (path, Untouched::Ignored) => say.left_ignored(&path),
        })
    });

    let title = title(&target.reason, say);
    let headline = if changed.is_empty() {
        say.nothing_restored(&title)
    } else {
        say.restored(&title, changed.len())
    };
    let mut lines = vec![Line::new().with(headline, Tone::Strong)];
    lines.extend(changed.iter().take(NAMED_FILES).map(|path| Line::plain("  ").text(path)));
    lines.extend((changed.len() > NAMED_FILES).then(|| Line::plain("  …")));
    lines.extend(untouched.map(|text| Line::new().with(text, Tone::Warn)));
    lines.extend((!changed.is_empty()).then(|| {
        Line::plain(say.then_undo(&match reader {
            Reader::InSession(agent) => {
                format!("{}judge-restore undo", crate::profile::Profile::of(agent).command_prefix)
            }
            Reader::AtShell => format!("`judgectl restore --undo {}`", ledger.run.id.clone()),
        }))
    }));
    lines
}
