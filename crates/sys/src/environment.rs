//! The person's environment: their variables, their folders and the programs on their PATH.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use anyhow::Result;
use judgectl_messages::{Explain, errors};

use crate::process_info;

pub type Variables = BTreeMap<OsString, OsString>;

errors! {
    enum EnvironmentError {
        NoHome =>
            "there is no home folder" "ホームフォルダがありません",
            hint "Set the HOME variable." "環境変数 HOME を設定してください。";
    }
}

/// The environment variables that judgectl accepts as the person's own, and passes on to the
/// programs that it starts.
#[derive(Clone, Default)]
pub struct Environment {
    vars: Variables,
    pub home: PathBuf,
    /// The ways in which the agent's session is set up differently from this environment, as far as
    /// the host reports them.
    pub session: SessionSettings,
}

/// The settings of an agent's session that judgectl does not pass on. A judge compares them with
/// its own, so that the work never goes to another account than the session's.
#[derive(Clone, Default)]
pub struct SessionSettings {
    /// Whether the session has no interactive screen, so that the person cannot be asked anything.
    pub is_headless: bool,
    /// The environment variables that the agent's session has from settings that judgectl does not
    /// trust, and so does not pass on.
    pub added_vars: BTreeMap<String, String>,
    /// The names of the environment variables that the agent's session withholds from the programs
    /// that it starts.
    pub withheld_vars: Vec<String>,
    /// The files and flags that configure the agent's session but that judgectl does not trust, the
    /// one that takes precedence first.
    pub sources: Vec<SettingsSource>,
    /// The environment variables of the process that runs the agent's commands, if that process is
    /// not judgectl's parent. They are used only to mask the secrets in them.
    pub agent_vars: Variables,
}

/// A file or a flag that sets environment variables in the agent's session.
#[derive(Clone)]
pub struct SettingsSource {
    /// The name under which this source of settings is shown to the person, such as the file's
    /// path.
    pub name: String,
    pub vars: BTreeMap<String, String>,
    /// The command that supplies the session's API key, if this source sets one.
    pub key_command: Option<String>,
}

/// Returns this process's own environment variables.
pub fn own_variables() -> Variables {
    std::env::vars_os().collect()
}

/// Returns one of this process's own environment variables.
pub fn own_variable(name: &str) -> Option<OsString> {
    std::env::var_os(name)
}

/// Returns the home folder of the user who runs this process.
pub fn own_home() -> Option<PathBuf> {
    std::env::home_dir()
}

impl Environment {
    /// Returns this process's environment variables and home folder.
    pub fn inherited() -> Result<Self> {
        let home = own_home().explain(|| EnvironmentError::NoHome)?;
        Ok(Self { vars: own_variables(), home, ..Self::default() })
    }

    /// Returns the environment variables that a process was started with, if the operating system
    /// reveals them.
    pub fn at_start_of(pid: u32) -> Option<Self> {
        let vars = process_info::launch_of(pid).vars;
        Some(Self { home: vars.get(OsStr::new("HOME"))?.into(), vars, ..Self::default() })
    }

    /// Replaces all the environment variables. The home folder follows `HOME`, if that is among
    /// them.
    pub fn with_vars(mut self, vars: Variables) -> Self {
        self.vars = vars;
        self.home = self.var("HOME").map_or(self.home.clone(), PathBuf::from);
        self
    }

    pub fn without(mut self, names: &[&str]) -> Self {
        self.vars.retain(|name, _| !names.iter().any(|unwanted| name == unwanted));
        self
    }

    /// Returns an environment with only the variables of these `names`, and the `added` ones.
    pub fn only(&self, names: &[&str], added: &[(&str, &str)]) -> Self {
        let kept = names.iter().filter_map(|name| Some((name.into(), self.var(name)?.into())));
        let added = added.iter().map(|(name, value)| (name.into(), value.into()));
        Self { vars: kept.chain(added).collect(), home: self.home.clone(), ..Self::default() }
    }

    /// Returns an environment variable's value. An empty one counts as unset.
    pub fn var(&self, name: &str) -> Option<&OsStr> {
        self.vars.get(OsStr::new(name)).map(OsString::as_os_str).filter(|value| !value.is_empty())
    }

    pub fn vars(&self) -> &Variables {
        &self.vars
    }

    /// Finds a program as a shell would.
    pub fn find(&self, program: &str) -> Option<PathBuf> {
        which::which_in(program, self.var("PATH"), std::env::current_dir().ok()?).ok()
    }

    /// Finds every program of this name on the PATH, in order.
    pub fn find_all(&self, program: &str) -> Vec<PathBuf> {
        which::which_in_global(program, self.var("PATH")).into_iter().flatten().collect()
    }

    /// Returns the folder that the environment variable `variable` names, or else the one at
    /// `in_home` in the home folder.
    pub fn folder(&self, variable: &str, in_home: &str) -> PathBuf {
        let named = self.var(variable).map(PathBuf::from).filter(|path| path.is_absolute());
        named.unwrap_or_else(|| self.home.join(in_home))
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
}
