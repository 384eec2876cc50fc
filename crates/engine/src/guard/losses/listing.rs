//! Finds out a file's git status, and whose content it holds.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use judgectl_guard::{Content, FileAtRisk, GitStatus, Harm};
use judgectl_snapshot::{Checkout, CheckoutStatus, Owner};

/// The git status of a checkout's files, or of those that match some pathspecs.
#[derive(Default)]
pub struct Listing {
    is_versioned: bool,
    pub status: CheckoutStatus,
    pub tracked: BTreeSet<PathBuf>,
}

impl Listing {
    pub fn of(checkout: &Checkout, pathspecs: &[&str]) -> Result<Self> {
        Ok(Self {
            is_versioned: true,
            status: checkout.status(pathspecs)?,
            tracked: checkout.tracked(pathspecs)?,
        })
    }

    pub fn file_at_risk<'p>(&self, path: &'p Path, harm: Harm) -> FileAtRisk<'p> {
        let ignored_as = path.ancestors().find(|ancestor| self.status.ignored.contains(*ancestor));
        let standing = match ignored_as {
            _ if !self.is_versioned => GitStatus::Unversioned,
            _ if self.status.edited.contains(path) => GitStatus::Edited,
            _ if self.tracked.contains(path) => GitStatus::Committed,
            Some(_) => GitStatus::Ignored,
            None => GitStatus::Untracked,
        };
        let content = match standing {
            GitStatus::Committed => Content::Projects,
            GitStatus::Ignored => content_of(path, ignored_as),
            _ => content_of(path, None),
        };
        FileAtRisk { path, standing, content, harm, is_in_checkpoints: true }
    }
}

/// Returns whether the content of the uncommitted `file` belongs to the project, the machine or the
/// person. `ignored_as` is the outermost part of its path that git ignores.
pub fn content_of(file: &Path, ignored_as: Option<&Path>) -> Content {
    match ignored_as.map_or_else(|| Owner::of_untracked(file), |part| Owner::of_ignored(file, part))
    {
        Owner::Project => Content::Projects,
        Owner::Machine => Content::Machines,
        Owner::Person => Content::Persons,
    }
}
