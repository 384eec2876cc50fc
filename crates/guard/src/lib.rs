//! Tells which shell commands cannot be undone.
//!
//! [`classify`] parses a command and never runs it, opens a file or reads the environment. It is a
//! seat belt and no sandbox: it knows what the command line says, not what a script on disk does.
//!
//! `shell` walks the syntax tree and keeps track of variables and the working folder. It strips
//! each simple command of its wrappers and hands the resulting `Call` to `rules`.

mod call;
mod paths;
mod rules;
mod shell;

use std::path::{Path, PathBuf};

use judgectl_shell::word;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use judgectl_shell::{MAX_BYTES, MAX_DEPTH};
pub use paths::normalize;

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
}

impl Reading {
    fn flag(&mut self, class: Class, text: &str) {
        let hazard = Hazard { class, text: word::display(text.trim()) };
        if !self.hazards.contains(&hazard) {
            self.hazards.push(hazard);
        }
    }
}

/// One step that cannot be undone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hazard {
    pub class: Class,
    /// The simple command at fault.
    pub text: String,
}

/// A kind of step that cannot be undone.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Class {
    /// Deleting a tree, other than build output or a temporary folder outside the workspace.
    RecursiveDelete,
    /// Throwing away uncommitted work, as `git reset --hard` and `git clean` do.
    DiscardChanges,
    /// Overwriting or deleting a remote branch.
    ForcePush,
    /// Publishing a package, image or release, or deploying.
    Publish,
    /// Dropping or emptying a table or a database.
    DropData,
    /// A command that does not parse, or is too long or too deeply nested to read.
    Unreadable,
}

/// Reads a Bash command as if it were run in `scene`.
pub fn classify(command: &str, scene: &Scene) -> Reading {
    shell::read(command, scene)
}
