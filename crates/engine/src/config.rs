//! Finds and loads the person's and the project's config files.

mod error;
mod file;
mod judge;
mod merge;
mod parse;
mod span;

use std::path::Path;

use anyhow::Result;
use judgectl_messages::Explain;
use judgectl_sys::environment::Environment;
use judgectl_sys::text;

use self::error::ConfigError;
pub use self::file::{Config, GuardScope, PACKET_BYTES, Strength, VoiceConfig};
pub use self::judge::{JudgeConfig, JudgeKind};
pub use self::span::{MaxWait, Span};
use crate::secrets;

pub const PROJECT_FILE: &str = "judgectl.toml";

/// Where the project's config comes from.
#[derive(Clone, Copy)]
pub enum Project<'a> {
    None,
    In(&'a Path),
    /// The project's config file in this folder, as it was committed at this revision, so that a
    /// branch cannot weaken its own gates.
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
            return Ok(Self::read(path)?.with_keys_marked(environment));
        }
        let read_if_present = |path: &Path| path.exists().then(|| Self::read(path)).transpose();
        let user = read_if_present(&environment.config_file())?.unwrap_or_default();
        let user = user.with_keys_marked(environment);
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

    /// Marks the environment variables that hold the judges' API keys as secret, so that the keys
    /// are masked from now on, whatever the variables are called.
    fn with_keys_marked(self, environment: &Environment) -> Self {
        let judges = self.judge.iter().flatten().chain(&self.review_judge);
        for name in judges.filter_map(|judge| judge.key_env.as_ref()) {
            secrets::mark_key_variable(name, environment);
        }
        self
    }

    fn read(path: &Path) -> Result<Self> {
        Self::parse(&text::read(path, text::SMALL)?, &path.display().to_string())
    }
}
