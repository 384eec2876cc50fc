//! Formats a run's checkpoints, and the result of a restore.

use std::path::Path;
use std::time::Duration;

use judgectl_core::round::decision::Outcome;
use judgectl_core::run::checkpoint::{Checkpoint, CheckpointReason};
use judgectl_engine::clock::now;
use judgectl_engine::store::Ledger;
use judgectl_engine::store::restore::RestoreReport;
use judgectl_messages::{Language, describe};
use judgectl_snapshot::Untouched;

use super::{Line, Reader, Tone, duration, pad, shorten, widest};
use crate::BAD_INPUT;
use crate::profile::Profile;

/// The most restored files that are listed by name. Any others are only counted.
const MAX_NAMED_FILES: usize = 20;

pub fn title(reason: &CheckpointReason, language: Language) -> String {
    match reason {
        CheckpointReason::Round(0) => language.checkpoint_of_start(),
        CheckpointReason::Round(number) => language.checkpoint_of_round(*number),
        CheckpointReason::Resumed => language.checkpoint_on_resuming(),
        CheckpointReason::BeforeCommand(command) => {
            language.checkpoint_before(&shorten(command, 60))
        }
        CheckpointReason::BeforeRestore => language.checkpoint_before_restore(),
    }
}

pub fn table(checkpoints: &[Checkpoint], language: Language) -> Vec<Line> {
    let age = |checkpoint: &Checkpoint| {
        language.ago(&duration(Duration::from_secs(now().since(checkpoint.at).as_secs())))
    };
    let ages: Vec<_> = checkpoints.iter().map(age).collect();
    let width = widest(ages.iter().map(String::as_str)) + 2;
    let row = |(checkpoint, age): (&Checkpoint, &String)| {
        Line::plain(checkpoint.id() + "  ")
            .with(pad(age, width), Tone::Dim)
            .text(title(&checkpoint.reason, language))
    };
    checkpoints.iter().zip(&ages).map(row).collect()
}

/// Returns the exit code of a command that restored files.
pub fn exit_code(report: &RestoreReport) -> u8 {
    if report.folders.iter().any(|(_, restored)| restored.error.is_some()) {
        BAD_INPUT
    } else if report.remaining() > 0 {
        Outcome::Cancelled.exit_code()
    } else {
        0
    }
}

/// Describes a restore: which files changed, which were left alone, where the replaced ones are, and
/// how to finish or undo it.
pub fn restored(ledger: &Ledger, report: RestoreReport, reader: Reader) -> Vec<Line> {
    let remaining = report.remaining();
    let RestoreReport { target, is_undo, folders } = report;
    let language = ledger.run.terms().language;
    let name = |folder: &Path, path: &Path| {
        let path =
            if folder == ledger.run.folders.origin { path.into() } else { folder.join(path) };
        shorten(&path.to_string_lossy(), 300)
    };
    let changed: Vec<_> = folders
        .iter()
        .flat_map(|(folder, restored)| restored.changed.iter().map(|path| name(folder, path)))
        .collect();
    let untouched = folders.iter().flat_map(|(folder, restored)| {
        restored.untouched.iter().map(|(path, why)| match (name(folder, path), why) {
            (path, Untouched::Secret) => language.left_secret(&path),
            (path, Untouched::NotCopied) => language.left_uncopied(&path),
            (path, Untouched::Ignored) => language.left_ignored(&path),
        })
    });

    let title = title(&target.reason, language);
    let headline = if remaining > 0 {
        language.restore_cut_short(&title, changed.len(), remaining)
    } else if changed.is_empty() {
        language.nothing_restored(&title)
    } else {
        language.restored(&title, changed.len())
    };
    let mut lines = vec![Line::new().with(headline, Tone::Strong)];
    lines.extend(changed.iter().take(MAX_NAMED_FILES).map(|path| Line::plain("  ").text(path)));
    lines.extend((changed.len() > MAX_NAMED_FILES).then(|| Line::plain("  …")));
    lines.extend(untouched.map(|text| Line::new().with(text, Tone::Warn)));
    let kept = folders.iter().filter_map(|(_, restored)| restored.kept_in.as_ref());
    lines.extend(
        kept.map(|folder| Line::plain(language.replaced_files_kept(&folder.to_string_lossy()))),
    );
    if let Some(error) = folders.into_iter().find_map(|(_, restored)| restored.error) {
        let text = describe(&error.into(), language);
        lines.extend(text.lines().map(|line| Line::new().with(line, Tone::Warn)));
    }
    lines.extend((remaining > 0).then(|| Line::plain(language.then_finish_restore())));
    let is_unfinished_undo = is_undo && remaining > 0;
    lines.extend((!changed.is_empty() && !is_unfinished_undo).then(|| {
        Line::plain(language.then_undo(&match reader {
            Reader::InSession(agent) => {
                format!("{}judge-restore undo", Profile::of(agent).command_prefix)
            }
            Reader::AtShell => format!("`judgectl restore --undo {}`", ledger.run.id),
        }))
    }));
    lines
}
