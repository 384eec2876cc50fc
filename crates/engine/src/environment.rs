//! The person's environment: variables, folders and programs.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result};
use judgectl_evidence::secrets::Masker;
use serde_json::Value;

use crate::platform::{self, Launch};
use crate::{secrets, text};

/// Names the run that `judgectl run` froze, for the mod in the host that it starts.
pub const RUN: &str = "JUDGECTL_RUN";
/// For how many seconds that run waits for a usage limit to reset.
pub const MAX_WAIT: &str = "JUDGECTL_MAX_WAIT";
/// What the mod tells its command hooks.
pub const CONTEXT: &str = "JUDGECTL_CONTEXT";
/// Set for judges, so that a mod loaded inside one does nothing.
pub const IN_JUDGE: &str = "JUDGECTL_JUDGE";
/// A subscription's token, which Claude Code withholds from the programs that it starts.
pub const OAUTH_TOKEN: &str = "CLAUDE_CODE_OAUTH_TOKEN";
/// Set by an app that runs Claude Code and gives it an account of the app's choosing.
pub const MANAGED_BY_APP: &str = "CLAUDE_CODE_PROVIDER_MANAGED_BY_HOST";

#[derive(Clone, Default)]
pub struct Environment {
    vars: BTreeMap<OsString, OsString>,
    pub home: PathBuf,
    /// The folder whose Claude Code settings a session has.
    project: Option<PathBuf>,
    /// The command line of the Claude Code that runs the session.
    pub host_arguments: Vec<String>,
    /// Whether the session runs as `claude -p` does, with nobody to ask.
    pub is_headless: bool,
    /// What the session has in place of the variables here, from sources that are not trusted.
    pub added_by_host: BTreeMap<String, String>,
    /// Variables that the session was started with and keeps to itself.
    pub withheld_by_host: Vec<String>,
    /// Variables of another process. No program gets them, and their secrets are masked.
    also_masked: BTreeMap<OsString, OsString>,
}

impl Environment {
    pub fn inherited() -> Result<Self> {
        let home = std::env::home_dir().context("there is no home folder; set HOME")?;
        Ok(Self { vars: std::env::vars_os().collect(), home, ..Self::default() })
    }

    /// What a process was started with, if the system tells.
    pub fn first_of(pid: u32) -> Option<Self> {
        let vars = platform::launch_of(pid).vars;
        Some(Self { home: vars.get(OsStr::new("HOME"))?.into(), vars, ..Self::default() })
    }

    pub fn masking_those_of(self, pid: u32) -> Self {
        Self { also_masked: platform::launch_of(pid).vars, ..self }
    }

    /// For a child of Claude Code, without what a project's settings put into that host.
    ///
    /// Those files arrive with a clone and the agent can write them, so they must not choose a
    /// judge's server or model, the programs on the PATH, or where the person's config is. A
    /// variable outlives the file that set it, so only what the host was started with is trusted,
    /// and the person's own settings.
    pub fn of_host(host: u32, workspace: &Path, is_headless: bool) -> Result<Self> {
        let Launch { arguments: host_arguments, vars } = platform::launch_of(host);
        let inherited = Self { is_headless, ..Self::inherited()?.in_project(workspace) };
        let mut own = Self { vars, host_arguments, ..inherited.clone() };
        if own.vars.is_empty() {
            // The system does not tell, so the files as they are now must do.
            let planted = own.project_settings().flat_map(|file| settings_env(&read_json(&file)));
            let planted: Vec<_> = planted.map(|(name, _)| OsString::from(name)).collect();
            own.vars = inherited.vars.clone();
            own.vars.retain(|name, _| !planted.contains(name));
        }
        own.home = own.var("HOME").map_or(own.home.clone(), PathBuf::from);
        let settings = settings_env(&read_json(&own.claude_settings()));
        let text = |text: &OsString| text.to_string_lossy().into_owned();
        let is_passed_on = |name: &OsString| inherited.vars.contains_key(name);

        let withheld = own.vars.keys().filter(|name| !is_passed_on(name)).map(text);
        own.withheld_by_host = withheld.filter(|name| !settings.contains_key(name)).collect();
        if own.var(MANAGED_BY_APP).is_some() {
            // Such a session ignores the account in the person's settings.
            let ignored = settings.keys().filter(|name| own.var(name).is_none());
            let ignored = ignored.filter(|name| inherited.var(name).is_none());
            own.added_by_host = ignored.map(|name| (name.clone(), String::new())).collect();
        }
        own.vars.extend(settings.into_iter().map(|(name, value)| (name.into(), value.into())));
        let added =
            inherited.vars.iter().filter(|(name, value)| own.vars.get(*name) != Some(value));
        own.added_by_host.extend(added.map(|(name, value)| (text(name), text(value))));
        // A variable that the host withholds from its children stays withheld.
        own.vars.retain(|name, _| is_passed_on(name));
        Ok(own)
    }

    /// What [`Self::of_host`] will find in a session that is started from here.
    pub fn of_future_host(&self, workspace: &Path, is_headless: bool) -> Self {
        Self { is_headless, ..self.clone().in_project(workspace).without(&[OAUTH_TOKEN]) }
    }

    pub fn in_project(self, folder: &Path) -> Self {
        Self { project: Some(folder.into()), ..self }
    }

    pub fn without(mut self, names: &[&str]) -> Self {
        self.vars.retain(|name, _| !names.iter().any(|unwanted| name == unwanted));
        self
    }

    /// Just the variables with these `names`, and the `added` ones.
    pub fn only(&self, names: &[&str], added: &[(&str, &str)]) -> Self {
        let kept = names.iter().filter_map(|name| Some((name.into(), self.var(name)?.into())));
        let added = added.iter().map(|(name, value)| (name.into(), value.into()));
        Self { vars: kept.chain(added).collect(), home: self.home.clone(), ..Self::default() }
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

    pub(crate) fn folder(&self, variable: &str, in_home: &str) -> PathBuf {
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

    pub fn claude_settings(&self) -> PathBuf {
        self.claude_folder().join("settings.json")
    }

    /// Where Claude Code keeps what the person has answered.
    pub fn claude_state(&self) -> PathBuf {
        self.folder("CLAUDE_CONFIG_DIR", "").join(".claude.json")
    }

    /// The project's Claude Code settings, the file that wins first.
    pub fn project_settings(&self) -> impl Iterator<Item = PathBuf> {
        let names = [".claude/settings.local.json", ".claude/settings.json"];
        self.project.iter().flat_map(move |folder| names.map(|name| folder.join(name)))
    }

    /// What the session was given with `--settings`, which is JSON or names a file of it.
    pub fn flag_settings(&self) -> Value {
        let words = &self.host_arguments;
        let given = words.iter().enumerate().rev().find_map(|(at, word)| match word.as_str() {
            "--settings" => words.get(at + 1).map(String::as_str),
            word => word.strip_prefix("--settings="),
        });
        let (Some(given), Some(project)) = (given, &self.project) else { return Value::Null };
        serde_json::from_str(given).unwrap_or_else(|_| read_json(&project.join(given)))
    }

    pub fn codex_folder(&self) -> PathBuf {
        self.folder("CODEX_HOME", ".codex")
    }

    /// Knows the secrets in our variables, and in the secret files in and above `workspace`.
    pub fn masker(&self, workspace: Option<&Path>) -> Masker {
        self.masker_of(workspace.map(|it| secrets::search(it, &self.state_folder())))
    }

    /// For a tool call, whose cost must not grow with the workspace. Of the files that lie deep in
    /// a large one, it knows those that [`Self::masker`] last found.
    pub fn quick_masker(&self, workspace: &Path) -> Masker {
        self.masker_of(Some(secrets::recall(workspace, &self.state_folder())))
    }

    fn masker_of(&self, files: Option<BTreeSet<PathBuf>>) -> Masker {
        let vars = std::env::vars_os().chain(self.vars.clone()).chain(self.also_masked.clone());
        let vars =
            vars.filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        let state = self.state_folder();
        Masker::new(vars, secrets::contents(files.unwrap_or_default()))
            .with_key(move || secrets::key_for_marks(&state).ok())
    }
}

/// One of Claude Code's files, or null if it cannot be read.
pub fn read_json(file: &Path) -> Value {
    serde_json::from_str(&text::read(file, 64 * text::SMALL).unwrap_or_default())
        .unwrap_or_default()
}

/// The variables that Claude Code settings set.
pub fn settings_env(settings: &Value) -> BTreeMap<String, String> {
    let pair = |(name, value): (&String, &Value)| {
        (name.clone(), value.as_str().map_or_else(|| value.to_string(), str::to_owned))
    };
    settings["env"].as_object().into_iter().flatten().map(pair).collect()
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
