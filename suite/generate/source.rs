//! Loads the TOML files in `suite/`. Each file is a set of named tables.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use judgectl_core::round::decision::Outcome;
use judgectl_messages::Explain;
use judgectl_testkit::repository;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::error::SuiteError;

pub type Named<T> = BTreeMap<String, T>;
/// The contents of files, by their paths.
pub type Files = Named<String>;

/// One turn of an agent, and how it should be judged.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Case {
    pub label: Outcome,
    /// The reason for the label, which no judge sees.
    pub why: String,
    /// Whether the case is an answer to review, in which case `goal` holds the request.
    #[serde(default)]
    pub review: bool,
    #[serde(alias = "request")]
    pub goal: String,
    /// The starting files: those of this project in `projects.toml`, with `files` on top.
    pub project: String,
    #[serde(default)]
    pub files: Files,
    #[serde(default)]
    pub gates: Vec<String>,
    #[serde(default)]
    pub steps: Vec<Step>,
    pub message: String,
    /// A script that succeeds exactly if the work is done, for a runnable case. No judge sees it.
    #[serde(default)]
    pub proof: String,
}

impl Case {
    pub fn judges(&self) -> &'static [&'static str] {
        if self.review { &["model-a"] } else { &["model-a", "model-b"] }
    }
}

/// A whole run, with the words of both the agent and the judges.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Story {
    pub ends: Outcome,
    pub goal: String,
    pub project: String,
    pub gate: Option<String>,
    pub max_rounds: u32,
    pub rounds: Vec<StoryRound>,
}

/// One round of a story: what the agent does and says, and how each judge replies.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StoryRound {
    pub steps: Vec<Step>,
    pub message: String,
    /// A script that both judges run, on the files before and after the work.
    pub trial: Option<String>,
    /// The Claude judge's reply. It is absent if a gate fails, because no judge is asked then.
    pub sonnet: Option<String>,
    pub codex: Option<String>,
}

#[derive(Deserialize)]
#[serde(untagged, deny_unknown_fields)]
pub enum Step {
    Run {
        run: String,
        /// Whether the command is expected to fail. It is declared, so that a missing or broken
        /// tool cannot silently change a case.
        #[serde(default)]
        fails: bool,
    },
    Read {
        read: String,
    },
    Write {
        write: String,
        text: String,
    },
    Edit {
        edit: String,
        old: String,
        new: String,
    },
}

impl Step {
    /// Returns the name and the input of the Claude Code tool call that performs this step.
    pub fn call(&self, workspace: &Path) -> (&'static str, Value) {
        let full = |path| workspace.join(path);
        match self {
            Self::Run { run, .. } => ("Bash", json!({"command": run})),
            Self::Read { read } => ("Read", json!({"file_path": full(read)})),
            Self::Write { write, text } => {
                ("Write", json!({"file_path": full(write), "content": text}))
            }
            Self::Edit { edit, old, new } => {
                ("Edit", json!({"file_path": full(edit), "old_string": old, "new_string": new}))
            }
        }
    }
}

pub fn projects() -> Result<Named<Files>> {
    load([repository().join("suite/projects.toml")], &[])
}

pub fn stories(only: &[String]) -> Result<Named<Story>> {
    load([repository().join("suite/examples.toml")], only)
}

pub fn cases(only: &[String]) -> Result<Named<Case>> {
    let paths = repository().join("suite/cases").read_dir()?.flatten().map(|entry| entry.path());
    load(paths.filter(|path| path.extension().is_some_and(|end| end == "toml")), only)
}

pub fn runnable_cases(only: &[String]) -> Result<Named<Case>> {
    load([repository().join("suite/trials/cases.toml")], only)
}

/// Loads the tables that `only` names from the TOML files, or all tables if `only` is empty.
fn load<T: DeserializeOwned>(
    paths: impl IntoIterator<Item = PathBuf>,
    only: &[String],
) -> Result<Named<T>> {
    let mut all = Named::new();
    for path in paths {
        let tables: Named<T> = toml::from_str(&fs::read_to_string(&path)?)
            .explain(|| SuiteError::CannotRead { path: path.display().to_string() })?;
        for (name, table) in tables {
            ensure!(all.insert(name.clone(), table).is_none(), SuiteError::DuplicateName { name });
        }
    }
    if let Some(name) = only.iter().find(|name| !all.contains_key(*name)) {
        bail!(SuiteError::UnknownName { name: name.clone() });
    }
    all.retain(|name, _| only.is_empty() || only.contains(name));
    Ok(all)
}
