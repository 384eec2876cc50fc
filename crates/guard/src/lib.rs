//! Tells which shell commands cannot be undone.
//!
//! [`classify`] parses a command and never runs it, opens a file or reads the environment. It is a
//! seat belt and no sandbox: it knows what the command line says, not what a script on disk does.
//! Where the harm depends on what is on the disk, it names the [`Stake`] for its caller to look at.
//!
//! `shell` walks the syntax tree and keeps track of variables and the working folder. It strips
//! each simple command of its wrappers and hands the resulting `Call` to `rules`.

mod call;
mod paths;
mod rules;
mod shell;
mod stake;

use std::path::{Path, PathBuf};

use judgectl_shell::word;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use judgectl_shell::{MAX_BYTES, MAX_DEPTH};
pub use paths::{normalize, seen_from};
pub use stake::{DoomedFile, Origin, Stake, Standing};

/// Where a command would run. Every path is absolute.
#[derive(Clone, Copy, Debug)]
pub struct Scene<'a> {
    pub workspace: &'a Path,
    pub cwd: &'a Path,
    pub home: &'a Path,
    /// The folder for temporary files, besides `/tmp` and its like.
    pub temp: &'a Path,
    /// judgectl's state folder.
    pub state: &'a Path,
}

/// What a command would do.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Reading {
    /// In the order written, without repeats.
    pub hazards: Vec<Hazard>,
    /// Whether it tries to end or alter the goal.
    pub tampers: bool,
    /// The absolute paths that it plainly overwrites, edits, moves or removes. Globs are left as
    /// written, and a folder stands for all that it holds.
    pub writes: Vec<PathBuf>,
    earlier: EarlierSteps,
}

/// What the command does on its way, which the disk cannot show before it runs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct EarlierSteps {
    /// From where to where.
    moves: Vec<(PathBuf, PathBuf)>,
    has_staged: bool,
    stashed: Vec<Option<Stake>>,
    /// How many entries have been taken off the stash.
    unstashed: usize,
}

impl Reading {
    /// For a tool that edits one file.
    pub fn of_edit(path: PathBuf, scene: &Scene) -> Self {
        Self { tampers: path.starts_with(scene.state), writes: vec![path], ..Self::default() }
    }

    fn flag(&mut self, class: Class, text: &str) {
        self.flag_if_lost(class, text, None);
    }

    fn flag_if_lost(&mut self, class: Class, text: &str, stake: Option<Stake>) {
        let hazard = Hazard { class, text: word::display(text.trim()), stake };
        if !self.hazards.contains(&hazard) {
            self.hazards.push(hazard);
        }
    }
}

/// One step that cannot be undone, or may not be.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hazard {
    pub class: Class,
    /// The simple command at fault.
    pub text: String,
    /// With one, the step is a hazard only if that would be a loss.
    pub stake: Option<Stake>,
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

/// Reads a Bash command as if it were run in `scene`.
pub fn classify(command: &str, scene: &Scene) -> Reading {
    shell::read(command, scene)
}
