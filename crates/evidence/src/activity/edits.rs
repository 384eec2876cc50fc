//! Tracks the files that the agent wrote, and its latest changes to each.

use std::collections::VecDeque;

use crate::change::{Change, ChangeKind, SHORTENED, hunks_between};
use crate::paths::is_docs;
use crate::secrets::Masker;
use crate::{Masked, masked};

const MAX_FILES: usize = 200;
const MAX_PATCH_BYTES: usize = 48 * 1024;
/// The size limit for each file's patch once all patches together exceed [`CROWDED_BYTES`].
const CROWDED_PATCH_BYTES: usize = 16 * 1024;
/// The total size of patches, enough for many packets, above which each patch gets less room.
const CROWDED_BYTES: usize = 512 * 1024;
const MAX_PATH_BYTES: usize = 1024;
/// The most lines that are diffed for one edit. Diffing more can take seconds, and this crate has
/// no clock with which to time out.
const MAX_COMPARED_LINES: usize = 4000;
const MAX_NAMED: usize = 5;

/// The files that the agent wrote, ordered from the least to the most recently written.
#[derive(Default)]
pub struct EditedFiles(VecDeque<EditedFile>);

struct EditedFile {
    path: String,
    written_at: Moment,
    kind: ChangeKind,
    /// The changes that the agent's editing tools made to this file. The list is empty if only
    /// shell commands wrote the file.
    edits: VecDeque<Edit>,
    bytes: usize,
    has_lost_edits: bool,
}

/// A position in a session: the number of a tool call, and the index of a command within that call.
pub type Moment = (usize, usize);

/// One edit to a file. Most edits are dropped in favour of later ones, so an edit that is small
/// enough stays raw, and is diffed and masked only at the end.
enum Edit {
    Raw { old: String, new: String },
    Hunks(Masked),
}

impl Edit {
    fn len(&self) -> usize {
        size_of::<Self>()
            + match self {
                Self::Raw { old, new } => old.len() + new.len(),
                Self::Hunks(hunks) => hunks.len(),
            }
    }
}

impl EditedFiles {
    /// Records that a shell command wrote `path`, with unknown content.
    pub fn touch(&mut self, path: &str, at: Moment) {
        self.mark_written(path, at);
    }

    pub fn push(
        &mut self,
        path: &str,
        old: String,
        new: String,
        is_new: bool,
        at: Moment,
        masker: &Masker,
    ) {
        let is_crowded = self.0.iter().map(|file| file.bytes).sum::<usize>() > CROWDED_BYTES;
        let room = if is_crowded { CROWDED_PATCH_BYTES } else { MAX_PATCH_BYTES };
        let Some(file) = self.mark_written(path, at) else { return };
        if is_new && file.edits.is_empty() {
            file.kind = ChangeKind::Added;
        }
        let edit = if old.len() + new.len() > room {
            Edit::Hunks(hunks(&old, &new, room, masker))
        } else {
            Edit::Raw { old, new }
        };
        file.bytes += edit.len();
        file.edits.push_back(edit);
        while file.bytes > room && file.edits.len() > 1 {
            file.bytes -= file.edits.pop_front().map_or(0, |oldest| oldest.len());
            file.has_lost_edits = true;
        }
    }

    /// Makes `path` the most recently written file and returns the record of that file's edits, or
    /// `None` if the path is too long to keep.
    fn mark_written(&mut self, path: &str, written_at: Moment) -> Option<&mut EditedFile> {
        if path.len() > MAX_PATH_BYTES {
            return None;
        }
        let known =
            self.0.iter().rposition(|file| file.path == path).and_then(|at| self.0.remove(at));
        let file = known.unwrap_or_else(|| EditedFile {
            path: path.to_owned(),
            written_at,
            kind: ChangeKind::Modified,
            edits: VecDeque::new(),
            bytes: 0,
            has_lost_edits: false,
        });
        if self.0.len() == MAX_FILES {
            self.0.pop_front();
        }
        self.0.push_back(EditedFile { written_at, ..file });
        self.0.back_mut()
    }

    /// Returns the paths of a few files written at or after `moment`. The most recent come first,
    /// except that documentation comes last.
    pub fn after(&self, moment: Moment, masker: &Masker) -> Vec<Masked> {
        let mut files: Vec<_> =
            self.0.iter().rev().filter(|file| file.written_at >= moment).collect();
        files.sort_by_key(|file| is_docs(&file.path));
        files
            .iter()
            .take(MAX_NAMED)
            .map(|file| masker.mask(&file.path).clip(MAX_PATH_BYTES))
            .collect()
    }

    pub fn into_changes(self, masker: &Masker) -> Vec<Change<Masked>> {
        let files = self.0.into_iter().filter(|file| !file.edits.is_empty());
        let mut changes: Vec<_> = files
            .map(|file| Change {
                path: masker.mask(&file.path).clip(MAX_PATH_BYTES).into(),
                kind: file.kind,
                patch: (!masker.withholds(&file.path)).then(|| patch(file, masker)),
            })
            .collect();
        changes.sort_by(|a, b| a.path.cmp(&b.path));
        changes
    }
}

fn patch(file: EditedFile, masker: &Masker) -> Masked {
    let edits = file.edits.into_iter().map(|edit| match edit {
        Edit::Raw { old, new } => hunks(&old, &new, MAX_PATCH_BYTES, masker),
        Edit::Hunks(hunks) => hunks,
    });
    file.has_lost_edits.then(|| SHORTENED.into()).into_iter().chain(edits).collect()
}

/// Returns the masked diff hunks for one edit, truncated to about `room` bytes. Line numbers count
/// from the start of the edit, because its position in the file is not known.
fn hunks(old: &str, new: &str, room: usize, masker: &Masker) -> Masked {
    let [old, new] = [old, new].map(|text| masker.mask(text));
    let [old, new] = [&old, &new].map(|text| text.lines().collect::<Vec<_>>());
    let hunks = Masked::derived(if old.len() + new.len() > MAX_COMPARED_LINES {
        hunks_between(&old, &[]) + &hunks_between(&[], &new)
    } else {
        hunks_between(&old, &new)
    });
    if hunks.len() > room { masked!("{}{}\n", SHORTENED, hunks.clip(room)) } else { hunks }
}
