//! Finds out which files and commits a dangerous command would destroy.

mod listing;
mod overwrites;

use std::cell::LazyCell;
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;
use ignore::gitignore::GitignoreBuilder;
use judgectl_guard::{AtRisk, Class, FileAtRisk, GitStatus, Harm, Hazard, Precaution};
use judgectl_snapshot::{Checkout, Commit, Store};

use self::listing::Listing;
use super::baseline::Baseline;
use super::files::{expand, is_folder, walk};
use crate::store::kept::FileToKeep;

/// The maximum number of files that the guard backs up before one tool call. If more would need a
/// backup, the guard asks the person.
const MAX_KEPT_FILES: usize = 2_000;
/// The maximum total size, in bytes, of the files that the guard backs up before one tool call. If
/// more would need a backup, the guard asks the person.
const MAX_KEPT_BYTES: u64 = 100_000_000;
/// The file size, in bytes, up to which the guard backs up every version of a file at risk, even
/// where one copy would do for a larger file.
const SMALL_FILE_BYTES: u64 = 64 << 10;

/// A step of a command that would destroy something that cannot be recovered.
pub struct Loss<'h> {
    pub hazard: &'h Hazard,
    /// One of the files or commits that would be lost, if they could be inspected.
    pub example: Option<String>,
}

/// Everything that a command would destroy.
#[derive(Default)]
pub struct Losses<'h> {
    pub steps: Vec<Loss<'h>>,
    /// Whether the command removes anything at all, even if only the agent's own work.
    pub discards: bool,
    /// The files that the command would destroy unless they are backed up before it runs.
    pub to_keep: Vec<FileToKeep>,
}

/// What one step of a command would remove.
enum Finding {
    Nothing,
    /// This step of the shell command removes something, but nothing that anybody would miss.
    Expendable,
    /// This step of the shell command destroys work, such as the file or commit that is named here.
    Lost(String),
}

/// Returns which of the `hazards` would really lose work. Anything that cannot be inspected counts
/// as lost.
///
/// Git is started, and the goal's `snapshots` are opened, only if a hazard needs them.
pub fn find_losses<'h>(
    hazards: &'h [Hazard],
    workspace: &Path,
    snapshots: impl FnOnce() -> Vec<Store>,
) -> Losses<'h> {
    let baseline = LazyCell::new(|| Baseline::of(snapshots()));
    let mut inspector = Inspector {
        workspace,
        baseline: &|| &baseline,
        listings: HashMap::new(),
        to_keep: BTreeMap::new(),
        bytes_to_keep: 0,
    };
    let mut losses = Losses::default();
    for hazard in hazards {
        let example =
            match hazard.at_risk.as_ref().and_then(|at_risk| inspector.inspect(at_risk).ok()) {
                Some(Finding::Nothing) => continue,
                Some(Finding::Expendable) => {
                    losses.discards = true;
                    continue;
                }
                Some(Finding::Lost(example)) => Some(example),
                None => None,
            };
        losses.discards |= !matches!(hazard.class, Class::ForcePush | Class::Publish);
        losses.steps.push(Loss { hazard, example });
    }
    losses.to_keep = inspector.to_keep.into_values().collect();
    losses
}

/// Inspects the files and repositories that a command puts at risk.
struct Inspector<'a> {
    workspace: &'a Path,
    baseline: &'a dyn Fn() -> &'a Baseline,
    /// The cached git status of each checkout's files, keyed both by the folder that was asked
    /// about and by the top of its checkout.
    listings: HashMap<PathBuf, Rc<Listing>>,
    to_keep: BTreeMap<PathBuf, FileToKeep>,
    bytes_to_keep: u64,
}

fn removal(is_bulk: bool) -> Harm {
    if is_bulk { Harm::BulkRemoval } else { Harm::Removal }
}

impl Inspector<'_> {
    fn inspect(&mut self, at_risk: &AtRisk) -> Result<Finding> {
        match at_risk {
            AtRisk::Files { path, is_recursive } => self.deleted(path, *is_recursive),
            AtRisk::Written { path, harm } => self.written(path, *harm),
            AtRisk::CopiedOver { source, target, is_merged } => {
                self.copied_over(source, target, *is_merged)
            }
            AtRisk::Exposed { path } => self.exposed(path),
            AtRisk::Changes { reach, .. } if reach.is_empty() => Ok(Finding::Expendable),
            // The arguments name no file, like the branch in `git checkout main`.
            AtRisk::Changes { folder, pathspecs, .. } if names_no_file(folder, pathspecs) => {
                Ok(Finding::Nothing)
            }
            AtRisk::Changes { folder, pathspecs, reach, spared } => {
                in_checkout(folder, |checkout| self.discarded(checkout, pathspecs, reach, spared))
            }
            AtRisk::Submodules { folder, pathspecs, reach } => {
                in_checkout(folder, |checkout| self.in_submodules(checkout, pathspecs, reach))
            }
            AtRisk::Incoming { folder, revision, pathspecs, is_replayed } => {
                in_checkout(folder, |checkout| {
                    let pathspecs = Vec::from_iter(pathspecs.iter().map(String::as_str));
                    let mut files = checkout.added_by(revision, &pathspecs)?;
                    if *is_replayed {
                        files.extend(checkout.added_since(revision)?);
                    }
                    self.checked_out_over(checkout, &files)
                })
            }
            AtRisk::Commits { folder, target } => in_checkout(folder, |checkout| {
                let commits = checkout.commits_lost_by_reset(target)?;
                match commits
                    .iter()
                    .find(|commit| !(self.baseline)().is_after_start(commit.authored))
                {
                    Some(older) => Ok(lost(older)),
                    None => self.dropped(checkout, &commits),
                }
            }),
            AtRisk::Stash { folder, newest } => in_checkout(folder, |checkout| {
                let mut stashes = checkout.stashes()?;
                stashes.truncate(*newest);
                for (position, stash) in stashes.iter().enumerate() {
                    if self.is_anothers(checkout, stash)? {
                        return Ok(lost_stash(position));
                    }
                }
                self.dropped(checkout, &stashes)
            }),
            AtRisk::Unstash { folder, position, unless_changed } => {
                in_checkout(folder, |checkout| {
                    self.unstashed(checkout, *position, unless_changed.as_deref())
                })
            }
            // No checkpoint holds another branch, so even the agent's own commits would be gone.
            AtRisk::Branch { folder, name, target } => in_checkout(folder, |checkout| {
                Ok(checkout
                    .commits_only_on(name, target.as_deref())?
                    .first()
                    .map_or(Finding::Nothing, lost))
            }),
        }
    }

    fn in_submodules(
        &mut self,
        checkout: &Checkout,
        pathspecs: &[String],
        reach: &[GitStatus],
    ) -> Result<Finding> {
        let tracked = checkout.tracked(&Vec::from_iter(pathspecs.iter().map(String::as_str)))?;
        let mut finding = Finding::Nothing;
        for submodule in tracked.iter().filter(|file| file.join(".git").exists()) {
            match in_checkout(submodule, |inner| self.discarded(inner, &[], reach, &[]))? {
                Finding::Nothing => {}
                Finding::Expendable => finding = Finding::Expendable,
                lost => return Ok(lost),
            }
        }
        Ok(finding)
    }

    fn deleted(&mut self, pattern: &Path, is_recursive: bool) -> Result<Finding> {
        let mut finding = Finding::Nothing;
        let is_pattern = pattern.symlink_metadata().is_err();
        for mut target in expand(pattern, self.workspace)? {
            // `rm -r link/` empties the folder behind the link.
            if is_recursive && !is_pattern && target.is_dir() {
                target = target.canonicalize()?;
            }
            if is_folder(&target) && !is_recursive {
                continue;
            }
            let listing = self.listing_around(target.parent().unwrap_or(&target))?;
            let harm = removal(is_pattern || is_folder(&target));
            // Tracked files may lie where the walk does not go.
            let tracked = listing
                .tracked
                .range(target.clone()..)
                .take_while(|path| path.starts_with(&target));
            let others = walk(&target, self.workspace).filter(|file| !is_folder(file));
            let named = if is_pattern { target.parent().unwrap_or(&target) } else { &target };
            let lost = tracked
                .cloned()
                .chain(others)
                .find(|file| self.is_lost(&listing.file_at_risk(file, harm), named));
            match lost {
                Some(file) => return Ok(self.lost_file(&file)),
                None => finding = Finding::Expendable,
            }
        }
        Ok(finding)
    }

    fn discarded(
        &mut self,
        checkout: &Checkout,
        pathspecs: &[String],
        reach: &[GitStatus],
        spared: &[String],
    ) -> Result<Finding> {
        let mut patterns = GitignoreBuilder::new(checkout.top());
        for pattern in spared {
            patterns.add_line(None, pattern)?;
        }
        let spared = patterns.build()?;
        let is_removed = |path: &PathBuf| {
            !is_folder(path) && !spared.matched_path_or_any_parents(path, false).is_ignore()
        };
        let listing = Listing::of(checkout, &Vec::from_iter(pathspecs.iter().map(String::as_str)))?;
        let harm = removal(reach.contains(&GitStatus::Committed));
        let roots = reach.iter().flat_map(|standing| match standing {
            GitStatus::Committed => &listing.tracked,
            GitStatus::Edited => &listing.status.edited,
            GitStatus::Ignored => &listing.status.ignored,
            GitStatus::Untracked | GitStatus::Unversioned => &listing.status.untracked,
        });
        let mut finding = Finding::Nothing;
        let workspace = self.workspace;
        for file in roots.flat_map(|root| walk(root, workspace)).filter(is_removed) {
            let file_at_risk = listing.file_at_risk(&file, harm);
            if reach.contains(&file_at_risk.standing) && self.is_lost(&file_at_risk, checkout.top())
            {
                return Ok(self.lost_file(&file));
            }
            finding = Finding::Expendable;
        }
        Ok(finding)
    }

    /// Returns the stash of somebody else that a `git stash pop` would take, if any.
    fn unstashed(
        &mut self,
        checkout: &Checkout,
        wanted: Option<usize>,
        unless_changed: Option<&AtRisk>,
    ) -> Result<Finding> {
        let stashes = checkout.stashes()?.into_iter().enumerate();
        for (position, stash) in stashes.filter(|(at, _)| wanted.is_none_or(|wanted| wanted == *at))
        {
            if !self.is_anothers(checkout, &stash)? {
                continue;
            }
            // With no changes, `git stash` succeeds and adds no entry.
            let own = unless_changed.map(|changes| self.inspect(changes)).transpose()?;
            if matches!(own, None | Some(Finding::Nothing)) {
                return Ok(lost_stash(position));
            }
        }
        Ok(Finding::Nothing)
    }

    /// Returns whether `stash` is older than the goal, or was made in another worktree.
    fn is_anothers(&self, checkout: &Checkout, stash: &Commit) -> Result<bool> {
        Ok((self.baseline)().had_stash(checkout.top(), stash)
            || checkout.is_from_other_worktree(stash)?)
    }

    /// Returns what dropping the agent's own `commits` or stashes would lose. The agent may have
    /// put the person's uncommitted work in them.
    fn dropped(&self, checkout: &Checkout, commits: &[Commit]) -> Result<Finding> {
        let baseline = (self.baseline)();
        for commit in commits {
            if let Some(file) =
                checkout.changed_by(commit)?.iter().find(|file| baseline.was_uncommitted(file))
            {
                return Ok(self.lost_file(file));
            }
        }
        Ok(if commits.is_empty() { Finding::Nothing } else { Finding::Expendable })
    }

    /// Returns whether changing or deleting `file` is a loss that the person must be asked about.
    /// If a backup is enough, the file is added to the list of files to back up instead. `target`
    /// is the path that the command names.
    fn is_lost(&mut self, file: &FileAtRisk, target: &Path) -> bool {
        let Ok(metadata) = file.path.symlink_metadata() else { return false };
        let origin = || (self.baseline)().origin(file.path, target);
        let is_once_enough = match file.precaution(self.workspace, origin) {
            Precaution::None => return false,
            Precaution::Ask => return true,
            // A link or a socket has no content to copy.
            _ if !metadata.is_file() => return false,
            precaution => precaution == Precaution::CopyOnce && metadata.len() > SMALL_FILE_BYTES,
        };
        if !self.to_keep.contains_key(file.path) {
            let bytes = self.bytes_to_keep + metadata.len();
            if self.to_keep.len() == MAX_KEPT_FILES || bytes > MAX_KEPT_BYTES {
                return true;
            }
            self.bytes_to_keep = bytes;
            let path = file.path.to_owned();
            self.to_keep.insert(path.clone(), FileToKeep { path, is_once_enough });
        }
        false
    }

    fn lost_file(&self, file: &Path) -> Finding {
        Finding::Lost(file.strip_prefix(self.workspace).unwrap_or(file).to_string_lossy().into())
    }

    fn listing_around(&mut self, folder: &Path) -> Result<Rc<Listing>> {
        if let Some(listing) = self.listings.get(folder) {
            return Ok(listing.clone());
        }
        let listing = match Checkout::around(folder)? {
            None => Rc::default(),
            Some(checkout) if checkout.top() != folder => self.listing_around(checkout.top())?,
            Some(checkout) => Rc::new(Listing::of(&checkout, &[])?),
        };
        self.listings.insert(folder.into(), listing.clone());
        Ok(listing)
    }
}

/// Runs `inspect` on the checkout that contains `folder`. Outside a repository a git command
/// removes nothing, so nothing is found.
fn in_checkout(
    folder: &Path,
    inspect: impl FnOnce(&Checkout) -> Result<Finding>,
) -> Result<Finding> {
    Checkout::around(folder)?.map_or(Ok(Finding::Nothing), |checkout| inspect(&checkout))
}

fn names_no_file(folder: &Path, pathspecs: &[String]) -> bool {
    let is_pattern = |pathspec: &str| pathspec.contains([':', '*', '?', '[']);
    pathspecs
        .iter()
        .all(|pathspec| !is_pattern(pathspec) && folder.join(pathspec).symlink_metadata().is_err())
}

fn lost(commit: &Commit) -> Finding {
    Finding::Lost(format!("commit {:.8}", commit.id))
}

fn lost_stash(position: usize) -> Finding {
    Finding::Lost(format!("stash@{{{position}}}"))
}
