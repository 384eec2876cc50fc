//! The person's environment: variables, folders and programs.

use std::collections::{BTreeMap, VecDeque};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result};
use judgectl_evidence::paths::is_build_output;
use judgectl_evidence::secrets::{Masker, is_secret_file};
use serde_json::Value;

use crate::{platform, text};

/// Names the run that `judgectl run` froze, for the mod in the host that it starts.
pub const RUN: &str = "JUDGECTL_RUN";
/// Set for judges, so that a mod loaded inside one does nothing.
pub const IN_JUDGE: &str = "JUDGECTL_JUDGE";

#[derive(Clone)]
pub struct Environment {
    vars: BTreeMap<OsString, OsString>,
    pub home: PathBuf,
}

impl Environment {
    pub fn inherited() -> Result<Self> {
        let home = std::env::home_dir().context("there is no home folder; set HOME")?;
        Ok(Self { vars: std::env::vars_os().collect(), home })
    }

    /// For a child of Claude Code, without what a project's settings put into that host.
    ///
    /// Those files arrive with a clone and the agent can write them, so they must not choose a
    /// judge's server or model, the programs on the PATH, or where the person's config is. A
    /// variable outlives the file that set it, so only what the host was started with is trusted,
    /// and the person's own settings.
    pub fn of_host(workspace: &Path) -> Result<Self> {
        let inherited = Self::inherited()?;
        let mut own = Self { vars: platform::parents_first_environment(), ..inherited };
        if own.vars.is_empty() {
            // The system does not tell, so the files as they are now must do.
            let files = ["settings.json", "settings.local.json"];
            let planted = files.map(|name| settings_env(&workspace.join(".claude").join(name)));
            own.vars = inherited.vars.clone();
            own.vars.retain(|name, _| !planted.iter().any(|vars| vars.contains_key(name)));
        }
        own.home = own.var("HOME").map_or(own.home.clone(), PathBuf::from);
        own.vars.extend(settings_env(&own.claude_folder().join("settings.json")));
        // A variable that the host withholds from its children stays withheld.
        own.vars.retain(|name, _| inherited.vars.contains_key(name));
        Ok(own)
    }

    pub fn without(mut self, names: &[&str]) -> Self {
        self.vars.retain(|name, _| !names.iter().any(|unwanted| name == unwanted));
        self
    }

    pub fn var(&self, name: &str) -> Option<&OsStr> {
        self.vars.get(OsStr::new(name)).map(OsString::as_os_str).filter(|value| !value.is_empty())
    }

    pub fn vars(&self) -> &BTreeMap<OsString, OsString> {
        &self.vars
    }

    pub fn find(&self, program: &str) -> Option<PathBuf> {
        which::which_in(program, self.var("PATH"), std::env::current_dir().ok()?).ok()
    }

    fn folder(&self, variable: &str, in_home: &str) -> PathBuf {
        let set = self.var(variable).map(PathBuf::from).filter(|path| path.is_absolute());
        set.unwrap_or_else(|| self.home.join(in_home))
    }

    pub fn config_file(&self) -> PathBuf {
        self.folder("XDG_CONFIG_HOME", ".config").join("judgectl/config.toml")
    }

    pub fn state_folder(&self) -> PathBuf {
        self.folder("XDG_STATE_HOME", ".local/state").join("judgectl")
    }

    pub fn data_folder(&self) -> PathBuf {
        self.folder("XDG_DATA_HOME", ".local/share").join("judgectl")
    }

    pub fn claude_folder(&self) -> PathBuf {
        self.folder("CLAUDE_CONFIG_DIR", ".claude")
    }

    pub fn codex_folder(&self) -> PathBuf {
        self.folder("CODEX_HOME", ".codex")
    }

    /// Knows the secrets in our variables, and in the secret files near the top of `workspace`.
    pub fn masker(&self, workspace: Option<&Path>) -> Masker {
        let vars = std::env::vars_os().chain(self.vars.clone());
        let vars =
            vars.filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        let files = workspace.into_iter().flat_map(secret_files);
        Masker::new(vars, files.filter_map(|path| text::read(&path, text::SMALL).ok()))
    }
}

/// The variables that a Claude Code settings file sets.
fn settings_env(file: &Path) -> BTreeMap<OsString, OsString> {
    let text = text::read(file, text::SMALL).unwrap_or_default();
    let settings: Value = serde_json::from_str(&text).unwrap_or_default();
    let pair = |(name, value): (&String, &Value)| {
        (name.into(), value.as_str().map_or_else(|| value.to_string(), str::to_owned).into())
    };
    settings["env"].as_object().into_iter().flatten().map(pair).collect()
}

/// As deep as a monorepo's `apps/web/.env`. It runs for every tool call, so the nearest folders
/// come first and their number is bounded.
fn secret_files(workspace: &Path) -> Vec<PathBuf> {
    const DEEPEST: usize = 2;
    const MOST_FOLDERS: usize = 200;
    let (mut files, mut folders) = (Vec::new(), VecDeque::from([(workspace.to_owned(), 0)]));
    for _ in 0..MOST_FOLDERS {
        let Some((folder, depth)) = folders.pop_front() else { break };
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                let is_own = !name.starts_with('.') && !is_build_output(&name);
                folders.extend((is_own && depth < DEEPEST).then(|| (entry.path(), depth + 1)));
            } else if is_secret_file(&name) && entry.path().is_file() {
                files.push(entry.path());
            }
        }
    }
    files
}

/// The current folder, by the name that runs are filed under.
pub fn here() -> Result<PathBuf> {
    Path::new(".").canonicalize().context("the current folder is gone; change to one that exists")
}

/// Milliseconds since the Unix epoch.
pub fn millis(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as u64)
}

pub fn now() -> u64 {
    millis(SystemTime::now())
}
