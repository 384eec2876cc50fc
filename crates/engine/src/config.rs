//! Finds and loads the person's and the project's config files.

mod error;
mod file;
mod merge;
mod parse;

use std::path::Path;

use anyhow::Result;
use judgectl_messages::Explain;
use judgectl_sys::environment::Environment;
use judgectl_sys::text;

use self::error::ConfigError;
pub use self::file::{
    Config, GuardScope, JudgeConfig, JudgeKind, MaxWait, PACKET_BYTES, Span, Strength, VoiceConfig,
};

pub const PROJECT_FILE: &str = "judgectl.toml";

/// Where the project's config comes from.
#[derive(Clone, Copy)]
pub enum Project<'a> {
    None,
    In(&'a Path),
    /// The file in this folder as it was committed at this revision, so that a branch cannot weaken
    /// its own gates.
    At(&'a Path, &'a str),
}

impl Config {
    /// Loads the person's config and merges the project's into it. If an `explicit` file is given,
    /// only that file is read.
    pub fn load(
        environment: &Environment,
        explicit: Option<&Path>,
        project: Project,
    ) -> Result<Self> {
        if let Some(path) = explicit {
            return Self::read(path);
        }
        let read_if_present = |path: &Path| path.exists().then(|| Self::read(path)).transpose();
        let user = read_if_present(&environment.config_file())?.unwrap_or_default();
        let project = match project {
            Project::None => None,
            Project::In(folder) => read_if_present(&folder.join(PROJECT_FILE))?,
            Project::At(folder, revision) => {
                let name = format!("{PROJECT_FILE} at {revision}");
                let parse = |bytes: Vec<u8>| {
                    let text = text::decode(&bytes)
                        .explain(|| ConfigError::UnreadableRevision { name: name.clone() })?;
                    Self::parse(&text, &name)
                };
                judgectl_snapshot::file_at(folder, revision, PROJECT_FILE)?
                    .map(parse)
                    .transpose()?
            }
        };
        user.merge_project(project.unwrap_or_default(), &environment.config_file())
    }

    fn read(path: &Path) -> Result<Self> {
        Self::parse(&text::read(path, text::SMALL)?, &path.display().to_string())
    }
}
