//! The folders whose changes a run judges.

use std::path::{Path, PathBuf};

use judgectl_evidence::TreeId;

use super::entry::Place;

/// The workspace and the other folders of a run, each with the snapshot that its diff starts from.
#[derive(Clone, Debug)]
pub struct Folders {
    /// The folder that the gates run in and the judges read.
    pub workspace: Place,
    /// The folder that the session was in when the workspace was last chosen.
    pub session: PathBuf,
    /// The run's first workspace.
    pub origin: PathBuf,
    /// The further folders whose changes are judged too.
    pub extra: Vec<Place>,
    /// The folders whose changes no longer count. Their bases are kept in case the work returns there.
    former: Vec<Place>,
}

impl Folders {
    pub(super) fn new(workspace: Place, former: Vec<Place>) -> Self {
        let origin = workspace.folder.clone();
        Self { workspace, session: origin.clone(), origin, extra: Vec::new(), former }
    }

    /// Returns the workspace, and then each extra folder that has snapshots.
    pub fn snapshotted(&self) -> impl Iterator<Item = &Path> {
        let extra = self.extra.iter().filter(|place| place.base.is_some());
        [&self.workspace].into_iter().chain(extra).map(|place| place.folder.as_path())
    }

    /// Returns every folder that the run has looked at, the workspace first.
    pub fn all(&self) -> impl Iterator<Item = &Place> {
        [&self.workspace].into_iter().chain(&self.extra).chain(&self.former)
    }

    /// Returns the snapshot that the diff starts from in `folder`, if the run has ever looked there.
    pub fn base_in(&self, folder: &Path) -> Option<&TreeId> {
        self.all().find(|place| place.folder == folder)?.base.as_ref()
    }

    pub(super) fn add(&mut self, place: Place) {
        self.former.retain(|former| former.folder != place.folder);
        self.extra.push(place);
    }

    /// Makes `to` the workspace. With `keeps_last`, changes in the last workspace still count.
    pub(super) fn move_to(&mut self, to: Place, keeps_last: bool) {
        if to.folder == self.workspace.folder {
            return;
        }
        self.extra.retain(|place| place.folder != to.folder);
        self.former.retain(|place| place.folder != to.folder);
        let last = std::mem::replace(&mut self.workspace, to);
        if keeps_last { self.extra.push(last) } else { self.former.push(last) }
    }
}
