//! Detects shell commands that cannot be undone.
//!
//! [`classify`] parses a command and never runs it, opens a file or reads the environment. It is a
//! safety check and not a sandbox: it knows what the command line says, not what a script on disk
//! does. Where the harm depends on what is on the disk, it returns an [`AtRisk`] that describes what
//! the caller should inspect.
//!
//! `shell` walks the syntax tree and keeps track of variables and the working folder. It strips
//! each simple command of its wrappers and hands the resulting `Call` to `rules`.

mod at_risk;
mod call;
mod fd;
mod paths;
mod rules;
mod shell;

use std::path::{Path, PathBuf};

use judgectl_shell::word;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::rules::FileEffect;
pub use at_risk::{AtRisk, Content, FileAtRisk, GitStatus, Harm, Origin, Precaution};
pub use judgectl_shell::{MAX_BYTES, MAX_DEPTH};
pub use paths::{normalize, without_shared_prefix};

/// The folders against which a shell command's paths are resolved and classified, such as the
/// workspace and the home folder. Every path is absolute.
#[derive(Clone, Copy, Debug)]
pub struct Surroundings<'a> {
    pub workspace: &'a Path,
    pub cwd: &'a Path,
    pub home: &'a Path,
    /// The folder for temporary files, in addition to `/tmp` and the other standard ones.
    pub temp: &'a Path,
    /// judgectl's state folder.
    pub state: &'a Path,
}

/// The result of classifying a command: what it would destroy, tamper with and write.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Classification {
    /// The command's irreversible steps in source order, without duplicates.
    pub hazards: Vec<Hazard>,
    /// True if the command tries to end or alter the goal.
    pub tampers: bool,
    /// The absolute paths that the command visibly overwrites, edits, moves or removes. Globs are
    /// left as written, and a folder stands for everything in it.
    pub writes: Vec<PathBuf>,
    earlier: EarlierSteps,
}

/// The effects of a script's earlier commands that change what its later commands would destroy.
/// These effects are not visible on disk, because the script has not run yet.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct EarlierSteps {
    /// The files that the script has moved so far, as pairs of source and destination.
    moves: Vec<(PathBuf, PathBuf)>,
    /// True if the script has run `git add`.
    has_staged: bool,
    /// True if the script has run a git command that may leave nothing to stash, such as a commit.
    has_cleaned: bool,
    /// True if the script has run a git command that may have replaced a `.gitignore`.
    has_replaced_files: bool,
    /// True if the script has run a `git add` that may have staged ignored files.
    may_track_ignored: bool,
    /// The changes that each `git stash` in the script has put on the stash.
    stashed: Vec<Option<AtRisk>>,
    /// The number of entries that the script has popped or dropped from the existing stash.
    unstashed: usize,
}

impl Classification {
    /// Classifies a call to an editing tool that replaces the text `old` with `new` in the file at
    /// `path`. If `old` is empty, the call counts as overwriting the whole file, except in a
    /// Jupyter notebook. If both are empty, it counts as deleting the file.
    pub fn of_edit(path: PathBuf, old: &str, new: &str, scene: &Surroundings) -> Self {
        let mut reading = Self::default();
        // An edit of one cell names no old text either.
        let is_notebook = path.extension().is_some_and(|extension| extension == "ipynb");
        let effect = match (old, new) {
            ("", "") => FileEffect::Wipe,
            ("", _) if !is_notebook => FileEffect::Replace,
            _ => FileEffect::Edit,
        };
        rules::record(effect, path.clone(), scene, &path.to_string_lossy(), &mut reading);
        reading
    }

    /// Records the command `text` as a hazard, whatever is on the disk.
    fn flag(&mut self, class: Class, text: &str) {
        self.flag_if_lost(class, text, None);
    }

    /// Records the command `text` as a hazard. If `at_risk` is given, the hazard counts only if the
    /// caller inspects that data and finds that real work would be lost.
    fn flag_if_lost(&mut self, class: Class, text: &str, at_risk: Option<AtRisk>) {
        let hazard = Hazard { class, text: word::display(text.trim()), at_risk };
        if !self.hazards.contains(&hazard) {
            self.hazards.push(hazard);
        }
    }
}

/// One step of a command that cannot be undone, or that may be impossible to undo.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hazard {
    pub class: Class,
    /// The text of the simple command that causes the hazard.
    pub text: String,
    /// The data that this step of a shell command would remove or overwrite. If this is set, the
    /// step is a hazard only if losing that data would lose work. If it is `None`, the step is
    /// always a hazard.
    pub at_risk: Option<AtRisk>,
}

/// A kind of step that cannot be undone.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Class {
    /// Deleting a folder, or files by a pattern, other than output and what the agent has made.
    RecursiveDelete,
    /// Throwing away your uncommitted work, a stash or commits, as `git reset --hard` and `rm` can.
    DiscardChanges,
    /// Overwriting or deleting a remote branch.
    ForcePush,
    /// Publishing a package, image or release, deploying, or merging past a branch's protection.
    Publish,
    /// Dropping or emptying a column, a table or a database.
    DropData,
    /// A command that does not parse, or is too long or too deeply nested to read.
    Unreadable,
}

/// Analyses a Bash command, without running it, and reports what it would do in the folders of
/// `scene`.
pub fn classify(command: &str, scene: &Surroundings) -> Classification {
    shell::read(command, scene)
}
