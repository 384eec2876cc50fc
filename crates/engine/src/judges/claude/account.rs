//! Finds the account and provider that a Claude judge uses, and checks that they are the session's.
//!
//! A judge takes them only from the person's shell, own settings and managed settings. If the
//! session takes them from elsewhere, the judge is refused: it can neither follow that source nor
//! send the work to another account.

use std::path::Path;

use anyhow::{Result, bail, ensure};
use judgectl_sys::environment::{Environment, SettingsSource};
use judgectl_sys::files;
use serde_json::{Map, Value, json};

use super::error::ClaudeError;
use super::settings::{self, OAUTH_TOKEN};
use crate::judges::{Judge, PROBE_TIMEOUT, host_of};

const API_KEY: &str = "ANTHROPIC_API_KEY";

/// A Claude Code account, as the output of `claude auth status --text`: lines such as "API
/// provider: Amazon Bedrock".
#[derive(PartialEq)]
pub struct Account(String);

impl Account {
    /// Returns the account that `judge` uses. It fails if the judge is logged out, or uses another
    /// account than the session.
    pub async fn of(judge: &Judge, environment: &Environment) -> Result<Self> {
        let account = Self::ask(judge, environment, overrides(environment)).await?;
        ensure!(
            !account.0.contains("Not logged in"),
            ClaudeError::LoggedOut { settings_file: settings_file(environment) }
        );
        account.compare_with_session(judge, environment).await?;
        Ok(account)
    }

    /// Checks that the environment variables which the agent's session has added would not select
    /// another Claude Code account than the judge's.
    ///
    /// Managed settings add variables too, and those do reach a judge. Only Claude Code knows them
    /// all, so it is asked for its account a second time, with the session's variables.
    async fn compare_with_session(&self, judge: &Judge, environment: &Environment) -> Result<()> {
        let added = added_by_host(environment);
        if added.is_empty() {
            return Ok(());
        }
        let names = added.keys().cloned().collect::<Vec<_>>().join(", ");
        let vars = overrides(environment).into_iter().chain(added).collect();
        ensure!(
            Self::ask(judge, environment, vars).await? == *self,
            ClaudeError::AccountFromHost { names, settings_file: settings_file(environment) }
        );
        Ok(())
    }

    async fn ask(
        judge: &Judge,
        environment: &Environment,
        vars: Map<String, Value>,
    ) -> Result<Self> {
        // The empty folder keeps any project from supplying a login. The settings go in a file, so
        // that no key appears among the process's arguments.
        let folder = files::private_temporary_folder()?;
        let file = tempfile::NamedTempFile::new_in(&folder)?;
        serde_json::to_writer(&file, &json!({ "env": vars }))?;
        let program = judge.program(environment).args([Path::new("--settings"), file.path()]);
        let program = program.args(["auth", "status", "--text"]).in_folder(folder.path());
        let finished = program.run(PROBE_TIMEOUT).await?;
        ensure!(
            finished.ending.is_success() || !finished.stdout.is_empty(),
            ClaudeError::AuthStatusFailed { ending: finished.ending.to_string() }
        );
        Ok(Self(finished.stdout))
    }

    /// Describes the account, as in "Anthropic, API key". The text is recorded, so it names no
    /// person and no organisation.
    pub fn describe(&self) -> String {
        let provider = self.field("API provider");
        let credentials =
            [("API key", "API key"), ("Auth token", "token"), ("Login method", "subscription")];
        let credential = credentials.into_iter().find(|(label, _)| self.field(label).is_some());
        let parts = match (provider, self.gateway()) {
            (Some(provider), gateway) => [Some(provider.to_owned()), gateway],
            (None, gateway) => {
                [gateway.or(Some("Anthropic".into())), credential.map(|(_, name)| name.into())]
            }
        };
        parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
    }

    /// Returns whether the account connects directly to Anthropic, where every account has the
    /// usual models.
    pub fn is_direct(&self) -> bool {
        self.field("API provider").is_none() && self.gateway().is_none()
    }

    fn gateway(&self) -> Option<String> {
        self.field("base URL").map(host_of).filter(|host| host != "api.anthropic.com")
    }

    fn field(&self, label: &str) -> Option<&str> {
        let mut fields = self.0.lines().filter_map(|line| line.split_once(": "));
        fields.find(|(name, _)| name.ends_with(label)).map(|(_, value)| value)
    }
}

/// Checks that `judge` uses the session's account, by the same rules as when the panel is chosen.
/// It starts a program only if the session has added variables that select an account.
pub async fn check(judge: &Judge, environment: &Environment) -> Result<()> {
    check_sources(environment)?;
    if !added_by_host(environment).is_empty() {
        super::check_version(&judge.program, environment).await?;
        Account::of(judge, environment).await?;
    }
    Ok(())
}

/// Returns the environment variables that select a Claude Code account, and that the agent's
/// session has from sources that are not trusted.
fn added_by_host(environment: &Environment) -> Map<String, Value> {
    let added = environment.session.added_vars.iter().filter(|(name, _)| chooses_account(name));
    added.map(|(name, value)| (name.clone(), json!(value))).collect()
}

/// Returns the environment variables for a Claude judge's `--settings`, which override the person's
/// own. They blank out an API key that the person has declined.
///
/// `claude -p` uses a key without asking, even one that the person declined in an interactive
/// session. A headless session does the same, so there the key is the session's own and is kept.
pub fn overrides(environment: &Environment) -> Map<String, Value> {
    let is_declined = |key: &String| {
        let state = settings::read(&settings::state_file(environment));
        let declined = state["customApiKeyResponses"]["rejected"].as_array();
        // Claude Code stores only the last characters of each declined key.
        let mut ends = declined.into_iter().flatten().filter_map(Value::as_str);
        ends.any(|end| key.trim().ends_with(end))
    };
    let key = own_var(environment, API_KEY).filter(|_| !environment.session.is_headless);
    key.filter(is_declined).map(|_| (API_KEY.to_owned(), json!(""))).into_iter().collect()
}

/// Refuses a session whose account is chosen by `--settings` or by a project's files, or whose key
/// the host withholds from the programs that it starts.
pub fn check_sources(environment: &Environment) -> Result<()> {
    let in_use = |name: &str| own_var(environment, name).is_some();
    // With another provider, a cloud's variables are for the project's own use of that cloud.
    let affects_account = |name: &str| {
        chooses_account(name)
            || (name.starts_with("AWS_") && in_use("CLAUDE_CODE_USE_BEDROCK"))
            || (name.starts_with("GOOGLE_") && in_use("CLAUDE_CODE_USE_VERTEX"))
    };
    // A subscription's token is always withheld, and the judge uses the stored login instead.
    let mut withheld = environment.session.withheld_vars.iter().filter(|name| *name != OAUTH_TOKEN);
    if let Some(name) = withheld.find(|name| affects_account(name)) {
        bail!(ClaudeError::VariableWithheld {
            name: name.clone(),
            settings_file: settings_file(environment)
        });
    }
    let own_key_command = settings::key_command(&settings::read(&settings::user_file(environment)));
    let mut overridden = Vec::new();
    for SettingsSource { name: source, vars, key_command } in &environment.session.sources {
        for (name, value) in vars {
            let is_own = own_var(environment, name).unwrap_or_default() == *value;
            ensure!(
                !affects_account(name) || is_own || overridden.contains(&name),
                untrusted_source(name, source, environment)
            );
            overridden.push(name);
        }
        ensure!(
            key_command.is_none() || *key_command == own_key_command,
            untrusted_source("apiKeyHelper", source, environment)
        );
    }
    Ok(())
}

/// Returns an environment variable's value as a Claude judge will see it. The person's settings
/// override their shell.
pub fn own_var(environment: &Environment, name: &str) -> Option<String> {
    let in_settings =
        settings::variables(&settings::read(&settings::user_file(environment))).remove(name);
    let in_shell = environment.var(name).map(|value| value.to_string_lossy().into());
    in_settings.or(in_shell).filter(|value| !value.is_empty())
}

/// Returns whether the variable `name` affects which account or provider Claude Code uses.
fn chooses_account(name: &str) -> bool {
    const PROVIDERS: [&str; 5] = ["BEDROCK", "VERTEX", "FOUNDRY", "MANTLE", "ANTHROPIC_AWS"];
    const ENDINGS: [&str; 6] =
        ["_BASE_URL", "_API_KEY", "_AUTH_TOKEN", "_PROJECT_ID", "_RESOURCE", "_PROFILE"];
    name == OAUTH_TOKEN
        || name.strip_prefix("CLAUDE_CODE_USE_").is_some_and(|rest| PROVIDERS.contains(&rest))
        || (name.starts_with("ANTHROPIC_") && ENDINGS.iter().any(|end| name.ends_with(end)))
}

fn untrusted_source(name: &str, source: &str, environment: &Environment) -> ClaudeError {
    ClaudeError::AccountFromSource {
        name: name.into(),
        source: source.into(),
        settings_file: settings_file(environment),
    }
}

/// Returns the path of the person's own Claude Code settings, for use in a hint.
fn settings_file(environment: &Environment) -> String {
    settings::user_file(environment).display().to_string()
}
