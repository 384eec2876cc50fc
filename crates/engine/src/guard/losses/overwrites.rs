//! Finds out what writing to a file would destroy. Most calls write to the project's own files, and
//! for those no process is started.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use judgectl_guard::{FileAtRisk, GitStatus, Harm};
use judgectl_snapshot::{Checkout, Coverage};

use super::listing::content_of;
use super::{Finding, Inspector};
use crate::guard::files::{expand, is_folder, walk};

impl Inspector<'_> {
    /// Returns what work would be lost by writing to the files that `pattern` matches. `harm` says
    /// how they would be changed.
    pub(super) fn written(&mut self, pattern: &Path, harm: Harm) -> Result<Finding> {
        self.first_lost(expand(pattern, self.workspace)?, harm)
    }

    /// Returns what would be lost if `pattern`'s files and folders were moved to where nobody looks,
    /// or if some of them were replaced.
    pub(super) fn exposed(&mut self, pattern: &Path) -> Result<Finding> {
        let workspace = self.workspace;
        let roots = expand(pattern, workspace)?;
        let files = roots.iter().flat_map(|root| {
            let git_dir = root.join(".git");
            walk(root, workspace).filter(move |file| !file.starts_with(&git_dir))
        });
        self.first_lost(files.filter(|file| !file.is_symlink()), Harm::Edit)
    }

    /// Returns what copying or moving `source` to `target` would overwrite.
    pub(super) fn copied_over(
        &mut self,
        source: &Path,
        target: &Path,
        is_merged: bool,
    ) -> Result<Finding> {
        if !target.is_dir() {
            return self.first_lost([target.to_owned()], Harm::Overwrite);
        }
        let workspace = self.workspace;
        let mut sources = expand(source, workspace)?;
        // An earlier step of the script may create the source, and put anything in it.
        if sources.is_empty() {
            let name = source.file_name().filter(|_| !is_merged).unwrap_or_default();
            let is_plain = !is_merged && target.join(name).is_file();
            if !is_plain {
                return self.exposed(&target.join(name));
            }
            sources.push(source.to_owned());
        }
        let destinations = sources.iter().flat_map(|source| {
            let is_merged = is_merged && is_folder(source);
            let base = if is_merged { source } else { source.parent().unwrap_or(source) };
            walk(source, workspace)
                .filter_map(move |file| Some(target.join(file.strip_prefix(base).ok()?)))
        });
        self.first_lost(destinations, Harm::Overwrite)
    }

    /// Returns the ignored file that git would overwrite by writing these `files`. Git refuses to
    /// overwrite any other untracked file.
    pub(super) fn checked_out_over(
        &mut self,
        checkout: &Checkout,
        files: &BTreeSet<PathBuf>,
    ) -> Result<Finding> {
        for file in files.iter().filter(|file| file.is_file()) {
            let file_at_risk =
                self.listing_around(checkout.top())?.file_at_risk(file, Harm::Overwrite);
            if file_at_risk.standing == GitStatus::Ignored && self.is_lost(&file_at_risk, file) {
                return Ok(self.lost_file(file));
            }
        }
        Ok(Finding::Nothing)
    }

    fn first_lost(
        &mut self,
        paths: impl IntoIterator<Item = PathBuf>,
        harm: Harm,
    ) -> Result<Finding> {
        // A write goes through symbolic links.
        let files = paths.into_iter().filter_map(|path| path.canonicalize().ok());
        for file in files.filter(|file| file.is_file()) {
            let file_at_risk = self.written_file(&file, harm)?;
            if self.is_lost(&file_at_risk, &file) {
                return Ok(self.lost_file(&file));
            }
        }
        Ok(Finding::Nothing)
    }

    fn written_file<'p>(&mut self, path: &'p Path, harm: Harm) -> Result<FileAtRisk<'p>> {
        let baseline = (self.baseline)();
        let Some(coverage) = baseline.coverage_of(path) else {
            let listing = self.listing_around(path.parent().unwrap_or(path))?;
            return Ok(FileAtRisk { is_in_checkpoints: false, ..listing.file_at_risk(path, harm) });
        };
        let (standing, ignored_as) = match &coverage {
            Coverage::Ignored(ignored_as) => (GitStatus::Ignored, Some(ignored_as.as_path())),
            Coverage::Included | Coverage::Unseen => (GitStatus::Untracked, None),
        };
        let is_in_checkpoints = match coverage {
            Coverage::Included => fits_in_checkpoint(path),
            Coverage::Ignored(_) | Coverage::Unseen => false,
        };
        Ok(FileAtRisk {
            path,
            standing,
            content: content_of(path, ignored_as),
            harm,
            is_in_checkpoints,
        })
    }
}

fn fits_in_checkpoint(file: &Path) -> bool {
    file.metadata().is_ok_and(|metadata| metadata.len() <= judgectl_snapshot::MAX_COPIED_BYTES)
}
