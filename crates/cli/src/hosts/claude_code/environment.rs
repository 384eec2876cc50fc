//! Separates the person's own variables from those that a project put into a Claude Code session.
//!
//! A project's settings arrive with a clone and the agent can write them, so they must not choose a
//! judge's server or model, the programs on the PATH, or where the person's config is. A variable
//! outlives the file that set it, so only two sources are trusted: the shell that started the host,
//! and the person's own settings.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;
use judgectl_engine::judges::claude_settings::{self as settings, MANAGED_BY_APP, OAUTH_TOKEN};
use judgectl_sys::environment::{Environment, SessionSettings, SettingsSource};
use serde_json::Value;

use super::launch::SessionLaunch;

/// The environment variable that makes Claude Code withhold credentials from the programs that it
/// starts.
const SCRUB_CREDENTIALS: &str = "CLAUDE_CODE_SUBPROCESS_ENV_SCRUB";

/// Returns the environment variables of the Claude Code process `host` that come from the person's
/// shell or own settings, and not from a project. It must be called from a child of that process.
pub fn of_session(host: u32, project: &Path, is_headless: bool) -> Result<Environment> {
    let launch = SessionLaunch::of(host);
    let inherited = Environment::inherited()?;
    let mut trusted = launch.shell_vars(&inherited)?;
    let from_project = project_sources(project);
    if trusted.is_empty() {
        // The operating system hides the host's variables. The best substitute is the inherited
        // ones, without those that the project's settings files set now.
        let is_from_project = |name: &OsString| {
            from_project.iter().any(|source| source.vars.contains_key(&*name.to_string_lossy()))
        };
        trusted = inherited.vars().clone();
        trusted.retain(|name, _| !is_from_project(name));
    }
    let at_start = inherited.clone().with_vars(trusted.clone());
    let from_user = settings::variables(&settings::read(&settings::user_file(&at_start)));
    let to_text = |value: &OsString| value.to_string_lossy().into_owned();
    let is_passed_on = |name: &OsString| inherited.vars().contains_key(name);

    // A background session may never have had a variable of its daemon, such as a gateway that only
    // an earlier shell set. Such a variable is absent, not withheld.
    let may_have_had = |name: &OsString| {
        launch.process_vars().contains_key(name) || inherited.var(SCRUB_CREDENTIALS).is_some()
    };
    let withheld =
        trusted.keys().filter(|name| may_have_had(name) && !is_passed_on(name)).map(to_text);
    let withheld_vars = withheld.filter(|name| !from_user.contains_key(name)).collect();
    let mut added_vars = BTreeMap::new();
    if at_start.var(MANAGED_BY_APP).is_some() {
        // A session that an app manages ignores the account in the person's settings.
        let ignored = from_user
            .keys()
            .filter(|name| at_start.var(name).is_none() && inherited.var(name).is_none());
        added_vars.extend(ignored.map(|name| (name.clone(), String::new())));
    }
    trusted.extend(from_user.into_iter().map(|(name, value)| (name.into(), value.into())));
    let added = inherited.vars().iter().filter(|(name, value)| trusted.get(*name) != Some(value));
    added_vars.extend(added.map(|(name, value)| (to_text(name), to_text(value))));
    // A variable that the host withholds from its children stays withheld.
    trusted.retain(|name, _| is_passed_on(name));

    let arguments = launch.arguments(&at_start);
    let from_flag = settings_source("--settings".into(), &flag_settings(&arguments, project));
    let sources = [from_flag].into_iter().chain(from_project).collect();
    let home = at_start.home.clone();
    let mut environment = at_start.with_vars(trusted);
    environment.home = home;
    environment.session =
        SessionSettings { is_headless, added_vars, withheld_vars, sources, ..Default::default() };
    Ok(environment)
}

/// Predicts what [`of_session`] will find in a session that is started from `shell` in `project`.
pub fn of_future_session(shell: &Environment, project: &Path, is_headless: bool) -> Environment {
    let mut environment = in_project(shell, project).without(&[OAUTH_TOKEN]);
    environment.session.is_headless = is_headless;
    environment
}

/// Returns a shell's [`Environment`] with the project's Claude Code settings attached, so that a
/// judge's account can be compared with the one that the project's sessions use.
pub fn in_project(shell: &Environment, project: &Path) -> Environment {
    let mut environment = shell.clone();
    environment.session.sources = project_sources(project);
    environment
}

/// Returns the project's settings files, the one that takes precedence first.
pub fn project_files(project: &Path) -> [PathBuf; 2] {
    [".claude/settings.local.json", ".claude/settings.json"].map(|name| project.join(name))
}

fn project_sources(project: &Path) -> Vec<SettingsSource> {
    let read = |file: PathBuf| settings_source(file.display().to_string(), &settings::read(&file));
    project_files(project).map(read).into()
}

fn settings_source(name: String, json: &Value) -> SettingsSource {
    SettingsSource {
        name,
        vars: settings::variables(json),
        key_command: settings::key_command(json),
    }
}

/// Returns what the session was given with `--settings`, which is JSON or the name of a JSON file.
fn flag_settings(arguments: &[String], project: &Path) -> Value {
    let given = arguments.iter().enumerate().rev().find_map(|(index, word)| match word.as_str() {
        "--settings" => arguments.get(index + 1).map(String::as_str),
        word => word.strip_prefix("--settings="),
    });
    given.map_or(Value::Null, |given| {
        serde_json::from_str(given).unwrap_or_else(|_| settings::read(&project.join(given)))
    })
}
