//! What a turn left behind, masked and bounded so that it can be sent and stored.

mod bulk;
mod renames;
mod repeats;

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

use crate::activity::{Activity, Remark};
use crate::change::{Change, ChangeKind, SHORTENED};
use crate::findings::is_gate_setting;
use crate::paths::{is_among_output, is_source, is_test};
use crate::room::{Rank, divide};
use crate::secrets::Masker;
use crate::{Masked, masked};

const MOST_FILES: usize = 1000;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Evidence {
    /// The diff since the goal began. `None` where there is no workspace to compare.
    pub diff: Option<Diff>,
    /// Changes known only from the agent's edit calls.
    #[serde(skip_serializing_if = "Diff::is_empty")]
    pub edits: Diff,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub written_by_gates: Vec<Masked>,
    /// Files written in ignored folders or outside the workspace.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub written_elsewhere: Vec<Masked>,
    /// The gates that failed before the agent's first turn.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub failed_before: Vec<Masked>,
    /// Commands still running, such as a dev server.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub background: Vec<Masked>,
    /// What the person said while the goal was halted, or on resuming it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub said: Vec<Remark>,
    pub activity: Activity,
}

impl Evidence {
    /// The paths of the pictures that the work touched, ignored ones included.
    pub fn pictures(&self) -> impl Iterator<Item = &Masked> {
        let paths = self.changes().map(|change| &change.path).chain(&self.written_elsewhere);
        paths.filter(|path| crate::paths::is_picture(path))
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
    /// What matters most comes first.
    pub changes: Vec<FileDiff>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub repeats: Vec<Repeat>,
    pub files_left_out: usize,
}

/// A [`Change`] as it is stored and shown.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileDiff {
    pub path: Masked,
    pub kind: ChangeKind,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub renamed_from: Option<Masked>,
    #[serde(default, with = "crate::lines::option", skip_serializing_if = "Option::is_none")]
    pub patch: Option<Masked>,
    /// Whether some of its changes are among the diff's repeats, and not in the patch.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_repeats: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_cut: bool,
}

/// A change that was made in many places.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Repeat {
    pub places: usize,
    pub files: usize,
    #[serde(with = "crate::lines")]
    pub example: Masked,
}

impl Diff {
    /// Keeps `budget` bytes of the masked patches.
    pub fn new(changes: Vec<Change<Masked>>, masker: &Masker, budget: usize) -> Self {
        let mut files = files(changes, masker);
        files.iter_mut().for_each(bulk::leave_out);
        let mut repeats = repeats::take_out(&mut files);
        // An edit can undo what was there, which a new file cannot.
        files.sort_by_cached_key(|file| {
            (
                file.patch.as_deref() == Some(""),
                Reverse(file.rank()),
                file.kind == ChangeKind::Added,
            )
        });
        let files_left_out = files.len().saturating_sub(MOST_FILES);
        files.truncate(MOST_FILES);

        let sizes =
            files.iter().map(|file| (file.rank(), file.patch.as_ref().map_or(0, |it| it.len())));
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
                (file.patch, file.is_cut) = ((grant > 0).then(|| patch.excerpt(grant)), true);
            }
        }
        Self { changes: files, repeats, files_left_out }
    }

    pub fn is_empty(&self) -> bool {
        self.changes.is_empty()
    }
}

/// Every change, with nothing cut or folded.
pub fn whole_diff(changes: Vec<Change<Masked>>, masker: &Masker) -> Masked {
    let file = |file: FileDiff| masked!("=== {}\n{}", file.title(), file.patch.unwrap_or_default());
    files(changes, masker).into_iter().map(file).collect()
}

fn files(changes: Vec<Change<Masked>>, masker: &Masker) -> Vec<FileDiff> {
    let file = |Change { path, kind, patch }| FileDiff::new(masker.mask(&path), kind, patch);
    renames::joined(changes.into_iter().map(file).collect())
}

impl FileDiff {
    pub fn new(path: Masked, kind: ChangeKind, patch: Option<Masked>) -> Self {
        let is_cut = patch.as_ref().is_some_and(|patch| patch.starts_with(SHORTENED));
        Self { path, kind, renamed_from: None, patch, has_repeats: false, is_cut }
    }

    /// One line that says what became of the file.
    pub fn title(&self) -> Masked {
        let verb = match (&self.renamed_from, self.kind) {
            (Some(from), _) => masked!("renamed {} to", from),
            (_, ChangeKind::Added) => "added".into(),
            (_, ChangeKind::Modified) => "modified".into(),
            (_, ChangeKind::Removed) => "removed".into(),
        };
        let remark = match self.patch.as_deref() {
            None => " (content not shown)",
            Some("") if self.has_repeats => " (only repeated changes)",
            Some(_) if self.has_repeats => " (repeated changes, and others)",
            Some("") if self.renamed_from.is_some() => " (unchanged)",
            Some(_) => "",
        };
        masked!("{} {}{}", verb, self.path, remark).escaping_line_ends()
    }

    /// Tests and the gates' settings say what counts as done, so they come first.
    pub(crate) fn rank(&self) -> Rank {
        let (path, patch) = (&self.path, self.patch.as_deref().unwrap_or_default());
        // Some languages keep their tests beside the code.
        let changes_assertion =
            || patch.lines().any(|row| row.starts_with('-') && row.contains("assert"));
        match self.kind {
            _ if is_gate_setting(path) => Rank::High,
            _ if bulk::is_data(path, patch) => Rank::Bulk,
            ChangeKind::Added if is_among_output(path) => Rank::Bulk,
            ChangeKind::Removed => Rank::Low,
            _ if !is_source(path) => Rank::Low,
            _ if is_test(path) || changes_assertion() => Rank::High,
            _ => Rank::Usual,
        }
    }
}
