//! The evidence of an agent's turn, masked and limited in size so that it can be sent and stored.

mod bulk;
mod renames;
mod repeats;

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

use crate::activity::{Activity, Remark};
use crate::change::{Change, ChangeKind, SHORTENED, is_code};
use crate::file_digests::FileDigests;
use crate::findings::is_gate_setting;
use crate::paths::{is_in_output_folder, is_source, is_test};
use crate::room::{Rank, divide};
use crate::secrets::Masker;
use crate::trial::TrialPicture;
use crate::{Masked, masked};

const MAX_FILES: usize = 1000;

/// The record of the agent's work that judges are shown: the diff, other written files, and the
/// activity.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Evidence {
    /// The hashes of the files that were judged, which `judgectl verify` compares with the current
    /// files. Only a round in which every judge said OK has them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub files: Option<FileDigests>,
    /// The diff since the goal began, or `None` if there is no workspace to compare.
    pub diff: Option<Diff>,
    /// The changes that are known only from the agent's editing tool calls, and not from a
    /// snapshot.
    #[serde(skip_serializing_if = "Diff::is_empty")]
    pub edits: Diff,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub written_by_gates: Vec<Masked>,
    /// The files that the agent wrote in ignored folders or outside the workspace.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub written_elsewhere: Vec<Masked>,
    /// The gates that failed before the agent's first turn.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub failed_before: Vec<Masked>,
    /// The agent's commands that are still running in the background, such as a dev server.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub background: Vec<Masked>,
    /// The messages that the person wrote while the goal was halted, or when resuming it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub said: Vec<Remark>,
    pub activity: Activity,
    /// The pictures that the judges' trials wrote.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub trial_pictures: Vec<TrialPicture>,
}

impl Evidence {
    /// Returns the paths of the image files that the work touched, including ignored ones.
    pub fn pictures(&self) -> impl Iterator<Item = &Masked> {
        let paths = self.changes().map(|change| &change.path).chain(&self.written_elsewhere);
        paths.filter(|path| crate::paths::is_picture(path))
    }

    /// Returns whether the work changed something that can be run, as opposed to writing or data.
    pub fn changes_code(&self) -> bool {
        self.changes().any(|change| is_code(&change.path, change.patch.as_deref()))
    }

    pub fn changes(&self) -> impl Iterator<Item = &FileDiff> {
        self.diffs().flat_map(|diff| &diff.changes)
    }

    pub fn files_left_out(&self) -> usize {
        self.diffs().map(|diff| diff.files_left_out).fold(0, usize::saturating_add)
    }

    pub(crate) fn diffs(&self) -> impl Iterator<Item = &Diff> {
        self.diff.iter().chain([&self.edits])
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Diff {
    /// The changed files, with the most important first.
    pub changes: Vec<FileDiff>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub repeats: Vec<Repeat>,
    pub files_left_out: usize,
}

/// The change to one file, in the form in which it is stored and shown to judges.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileDiff {
    pub path: Masked,
    pub kind: ChangeKind,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub renamed_from: Option<Masked>,
    #[serde(default, with = "crate::lines::option", skip_serializing_if = "Option::is_none")]
    pub patch: Option<Masked>,
    /// True if some of this file's changes were moved out of its patch into [`Diff::repeats`].
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_repeats: bool,
    /// True if part or all of the patch was left out for lack of room.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_cut: bool,
}

/// An identical change that was made in many places, and is shown once with an example.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Repeat {
    pub places: usize,
    pub files: usize,
    #[serde(with = "crate::lines")]
    pub example: Masked,
}

impl Diff {
    /// Builds a diff from masked changes, and truncates the patches to `budget` bytes in total.
    pub fn new(changes: Vec<Change<Masked>>, masker: &Masker, budget: usize) -> Self {
        let mut files = file_diffs(changes, masker);
        files.iter_mut().for_each(bulk::omit_bulk_data);
        let mut repeats = repeats::extract(&mut files);
        // Within a rank, edited files come before new ones, since only an edit can break what was
        // there.
        files.sort_by_cached_key(|file| {
            (
                file.patch.as_deref() == Some(""),
                Reverse(file.rank()),
                file.kind == ChangeKind::Added,
            )
        });
        let files_left_out = files.len().saturating_sub(MAX_FILES);
        files.truncate(MAX_FILES);

        let sizes = files
            .iter()
            .map(|file| (file.rank(), file.patch.as_ref().map_or(0, |patch| patch.len())));
        let examples = repeats.iter().map(|repeat| (Rank::Usual, repeat.example.len()));
        let mut grants = divide(&examples.chain(sizes).collect::<Vec<_>>(), budget).into_iter();
        let mut has_every_repeat = true;
        for (repeat, grant) in repeats.iter_mut().zip(&mut grants) {
            has_every_repeat &= repeat.example.len() <= grant;
            repeat.example = repeat.example.excerpt(grant);
        }
        repeats.retain(|repeat| !repeat.example.is_empty());
        for (file, grant) in files.iter_mut().zip(grants) {
            file.is_cut |= file.has_repeats && !has_every_repeat;
            if let Some(patch) = file.patch.take_if(|patch| patch.len() > grant) {
                file.patch = (grant > 0).then(|| patch.excerpt(grant));
                file.is_cut = true;
            }
        }
        Self { changes: files, repeats, files_left_out }
    }

    pub fn is_empty(&self) -> bool {
        self.changes.is_empty()
    }
}

/// Renders all `changes` as one text, without truncating patches or merging repeated changes.
pub fn whole_diff(changes: Vec<Change<Masked>>, masker: &Masker) -> Masked {
    let file = |file: FileDiff| masked!("=== {}\n{}", file.title(), file.patch.unwrap_or_default());
    file_diffs(changes, masker).into_iter().map(file).collect()
}

fn file_diffs(changes: Vec<Change<Masked>>, masker: &Masker) -> Vec<FileDiff> {
    let file = |Change { path, kind, patch }| FileDiff::new(masker.mask(&path), kind, patch);
    renames::merge_renames(changes.into_iter().map(file).collect())
}

impl FileDiff {
    pub fn new(path: Masked, kind: ChangeKind, patch: Option<Masked>) -> Self {
        let is_cut = patch.as_ref().is_some_and(|patch| patch.starts_with(SHORTENED));
        Self { path, kind, renamed_from: None, patch, has_repeats: false, is_cut }
    }

    /// Returns a one-line heading that says whether the file was added, modified, renamed or
    /// removed.
    pub fn title(&self) -> Masked {
        let verb = match (&self.renamed_from, self.kind) {
            (Some(from), _) => masked!("renamed {} to", from),
            (_, ChangeKind::Added) => "added".into(),
            (_, ChangeKind::Modified) => "modified".into(),
            (_, ChangeKind::Removed) => "removed".into(),
        };
        let note = match self.patch.as_deref() {
            None => " (content not shown)",
            Some("") if self.has_repeats => " (only repeated changes)",
            Some(_) if self.has_repeats => " (repeated changes, and others)",
            Some("") if self.renamed_from.is_some() => " (unchanged)",
            Some(_) => "",
        };
        masked!("{} {}{}", verb, self.path, note).escaping_line_ends()
    }

    /// Returns how important this file is when room is divided among patches. Tests and gate
    /// settings rank highest, because they define what counts as done.
    pub(crate) fn rank(&self) -> Rank {
        let (path, patch) = (&self.path, self.patch.as_deref().unwrap_or_default());
        // Some languages keep their tests beside the code.
        let changes_assertion =
            || patch.lines().any(|row| row.starts_with('-') && row.contains("assert"));
        match self.kind {
            _ if is_gate_setting(path) => Rank::High,
            _ if bulk::is_data(path, patch) => Rank::Bulk,
            ChangeKind::Added if is_in_output_folder(path) => Rank::Bulk,
            ChangeKind::Removed => Rank::Low,
            _ if !is_source(path) => Rank::Low,
            _ if is_test(path) || changes_assertion() => Rank::High,
            _ => Rank::Usual,
        }
    }
}
