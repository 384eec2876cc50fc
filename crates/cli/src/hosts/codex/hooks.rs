//! Defines judgectl's hooks for Codex, and asks Codex which of them it would run.

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, bail};
use judgectl_engine::variables;
use judgectl_messages::Explain;
use judgectl_sys::environment::Environment;
use judgectl_sys::process::{Dialogue, Program};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::timeout;

use super::error::CodexError;

/// The text that every judgectl hook command contains, which tells it from the other hooks.
const MARK: &str = "hook --agent codex";
const WEEK_SECONDS: u32 = 7 * 24 * 60 * 60;
/// The longest timeout, in seconds, that Codex allows for a hook that runs after a turn has ended.
const AFTER_TURN_SECONDS: u32 = 3;
const LISTING_TIMEOUT: Duration = Duration::from_secs(60);

/// The shell command that reports a failed hook to the person. Codex itself ignores the failure,
/// and does not show the hook's standard error.
const REPORT_FAILURE: &str = r#"echo "{\"systemMessage\": \"judgectl failed, so any goal is NOT verified. Run: judgectl doctor\"}""#;
const DENY_CALL: &str =
    r#"{ echo "judgectl failed, so the call is denied. Run: judgectl doctor" >&2; exit 2; }"#;

struct Hook {
    event: &'static str,
    seconds: u32,
    on_failure: &'static str,
}

const HOOKS: [Hook; 8] = [
    Hook { event: "SessionStart", seconds: 60, on_failure: REPORT_FAILURE },
    Hook { event: "UserPromptSubmit", seconds: WEEK_SECONDS, on_failure: REPORT_FAILURE },
    Hook { event: "PreToolUse", seconds: WEEK_SECONDS, on_failure: DENY_CALL },
    Hook { event: "PermissionRequest", seconds: 60, on_failure: REPORT_FAILURE },
    Hook { event: "SubagentStart", seconds: 60, on_failure: REPORT_FAILURE },
    Hook { event: "Stop", seconds: WEEK_SECONDS, on_failure: REPORT_FAILURE },
    Hook { event: "Interrupt", seconds: AFTER_TURN_SECONDS, on_failure: REPORT_FAILURE },
    Hook { event: "SessionEnd", seconds: AFTER_TURN_SECONDS, on_failure: "true" },
];

#[derive(Clone, Copy)]
pub enum Lifetime {
    /// Codex hooks that `judgectl install` wrote. They do nothing in a session that `judgectl run`
    /// started, because that session has its own hooks.
    Installed,
    /// Hooks that are passed on the command line for one `judgectl run`.
    OneRun,
}

/// Returns each event's name, with the JSON for a group of one hook that calls `binary`.
pub fn groups(binary: &Path, lifetime: Lifetime) -> Result<Vec<(&'static str, Value)>> {
    let binary = binary.to_str().explain(|| CodexError::PathIsNotUtf8)?;
    let unless = match lifetime {
        Lifetime::Installed => format!(r#"[ -n "${}" ] || "#, variables::RUN),
        Lifetime::OneRun => String::new(),
    };
    let binary = shlex::try_quote(binary)?;
    let group = |Hook { event, seconds, on_failure }: &Hook| {
        let script = format!(r#"{unless}"$0" {MARK} --host $PPID || {on_failure}"#);
        let command = format!("exec /bin/sh -c '{script}' {binary}");
        let mut group =
            json!({ "hooks": [{ "type": "command", "command": command, "timeout": seconds }] });
        if *event == "Stop" {
            group["hooks"][0]["statusMessage"] = json!("judgectl");
        }
        (*event, group)
    };
    Ok(HOOKS.iter().map(group).collect())
}

pub fn is_ours(command: &str) -> bool {
    command.contains(MARK)
}

/// One hook in Codex's answer to `hooks/list`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ListedHook {
    pub key: String,
    pub event_name: String,
    pub current_hash: String,
    /// Where the hook is configured, such as "user" or "sessionFlags".
    pub source: String,
    #[serde(default)]
    command: String,
    enabled: bool,
    trust_status: String,
}

impl ListedHook {
    pub fn runs(&self) -> bool {
        self.enabled && matches!(self.trust_status.as_str(), "trusted" | "managed")
    }
}

/// Returns the events that judgectl needs a hook for, but that have no `wanted` hook in `listed`.
pub fn events_without(
    listed: &[ListedHook],
    wanted: impl Fn(&ListedHook) -> bool,
) -> Vec<&'static str> {
    let has_hook = |event: &&str| {
        listed.iter().any(|hook| hook.event_name.eq_ignore_ascii_case(event) && wanted(hook))
    };
    HOOKS.iter().map(|hook| hook.event).filter(|event| !has_hook(event)).collect()
}

/// Asks Codex, started in `folder` with these `flags`, which of judgectl's hooks it finds. No model
/// is called.
pub async fn list(
    codex: &Path,
    flags: &[String],
    folder: &Path,
    environment: &Environment,
) -> Result<Vec<ListedHook>> {
    let client = json!({ "name": "judgectl", "version": env!("CARGO_PKG_VERSION") });
    let requests = [
        json!({ "id": 1, "method": "initialize", "params": { "clientInfo": client } }),
        json!({ "method": "initialized" }),
        json!({ "id": 2, "method": "hooks/list", "params": { "cwds": [folder] } }),
    ];
    let program = Program::new([codex]).args(["app-server"]).args(flags);
    // The input is kept open until the answer comes, because the server exits when its input ends.
    let mut server = program.within(environment).in_folder(folder).start()?;
    for request in requests {
        server.send(&request.to_string()).await;
    }
    let listing = timeout(LISTING_TIMEOUT, read_listing(&mut server)).await;
    let listing = listing.ok().flatten().unwrap_or_default();
    let finished = server.close().await;
    let Some(hooks) = listing.pointer("/result/data/0/hooks") else {
        let message = listing["error"]["message"].as_str().unwrap_or(finished.stderr.trim());
        bail!(CodexError::HooksNotListed {
            ending: finished.ending.to_string(),
            message: message.into()
        });
    };
    let hooks = Vec::<ListedHook>::deserialize(hooks).explain(|| CodexError::UnreadableHookList)?;
    Ok(hooks.into_iter().filter(|hook| is_ours(&hook.command)).collect())
}

async fn read_listing(server: &mut Dialogue) -> Option<Value> {
    loop {
        let message: Value = serde_json::from_str(&server.next_line().await?).unwrap_or_default();
        if message["id"] == 2 {
            return Some(message);
        }
    }
}
