//! The person's own Claude Code settings, which a Claude judge runs under.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use judgectl_sys::environment::Environment;
use judgectl_sys::text;
use serde_json::Value;

/// The variable that holds a subscription's token. Claude Code withholds it from the programs that
/// it starts.
pub const OAUTH_TOKEN: &str = "CLAUDE_CODE_OAUTH_TOKEN";
/// The variable that an app sets when it runs Claude Code and chooses the account for it.
pub const MANAGED_BY_APP: &str = "CLAUDE_CODE_PROVIDER_MANAGED_BY_HOST";

/// Returns the folder that holds Claude Code's settings, login and logs.
pub fn home(environment: &Environment) -> PathBuf {
    environment.folder("CLAUDE_CONFIG_DIR", ".claude")
}

pub fn user_file(environment: &Environment) -> PathBuf {
    home(environment).join("settings.json")
}

/// Returns the file in which Claude Code keeps the person's answers to its dialogs.
pub(super) fn state_file(environment: &Environment) -> PathBuf {
    environment.folder("CLAUDE_CONFIG_DIR", "").join(".claude.json")
}

/// Reads one of Claude Code's JSON files. A file that cannot be read counts as null.
pub fn read(file: &Path) -> Value {
    serde_json::from_str(&text::read(file, 64 * text::SMALL).unwrap_or_default())
        .unwrap_or_default()
}

/// Returns the environment variables that these Claude Code settings set under `env`.
pub fn variables(settings: &Value) -> BTreeMap<String, String> {
    let pair = |(name, value): (&String, &Value)| {
        (name.clone(), value.as_str().map_or_else(|| value.to_string(), str::to_owned))
    };
    settings["env"].as_object().into_iter().flatten().map(pair).collect()
}

/// Returns the command that supplies an API key, if these settings name one.
pub fn key_command(settings: &Value) -> Option<String> {
    Some(&settings["apiKeyHelper"]).filter(|command| !command.is_null()).map(Value::to_string)
}
