//! Our hooks as Codex is told of them, and what Codex says of them.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use judgectl_engine::variables;
use judgectl_sys::environment::Environment;
use judgectl_sys::process::{Challenge, Program};
use serde::Deserialize;
use serde_json::{Value, json};

/// Every command of ours holds this, and so can be told from the person's own.
const MARK: &str = "hook --agent codex";
const A_WEEK: u32 = 7 * 24 * 60 * 60;
/// The most that Codex allows once a turn is over.
const A_MOMENT: u32 = 3;
const LISTING_TIMEOUT: Duration = Duration::from_secs(60);

pub const NOT_TAKEN: &str = "Codex does not take judgectl's hooks: look for features.hooks = false, or \
                             ask your administrator about allow_managed_hooks_only.";

/// Codex passes over a hook that fails, and does not show what it wrote to standard error.
const TELL: &str = r#"echo "{\"systemMessage\": \"judgectl failed, so any goal is NOT verified. Run: judgectl doctor\"}""#;
const DENY: &str =
    r#"{ echo "judgectl failed, so the call is denied. Run: judgectl doctor" >&2; exit 2; }"#;

struct Hook {
    event: &'static str,
    seconds: u32,
    on_failure: &'static str,
}

const HOOKS: [Hook; 8] = [
    Hook { event: "SessionStart", seconds: 60, on_failure: TELL },
    Hook { event: "UserPromptSubmit", seconds: A_WEEK, on_failure: TELL },
    Hook { event: "PreToolUse", seconds: A_WEEK, on_failure: DENY },
    Hook { event: "PermissionRequest", seconds: 60, on_failure: TELL },
    Hook { event: "SubagentStart", seconds: 60, on_failure: TELL },
    Hook { event: "Stop", seconds: A_WEEK, on_failure: TELL },
    Hook { event: "Interrupt", seconds: A_MOMENT, on_failure: TELL },
    Hook { event: "SessionEnd", seconds: A_MOMENT, on_failure: "true" },
];

#[derive(Clone, Copy)]
pub enum Lifetime {
    /// These stand back in a session that `judgectl run` has given hooks of its own.
    Installed,
    OneRun,
}

/// Each event, with the group of one hook that calls `binary` for it.
pub fn groups(binary: &Path, lifetime: Lifetime) -> Result<Vec<(&'static str, Value)>> {
    let binary = binary.to_str().context("Codex needs judgectl's path to be UTF-8; move it")?;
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

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Listed {
    pub key: String,
    pub event_name: String,
    pub current_hash: String,
    /// Such as "user" or "sessionFlags".
    pub source: String,
    #[serde(default)]
    command: String,
    enabled: bool,
    trust_status: String,
}

impl Listed {
    pub fn runs(&self) -> bool {
        self.enabled && matches!(self.trust_status.as_str(), "trusted" | "managed")
    }
}

/// The events for which none of these hooks is `wanted`.
pub fn events_without(listed: &[Listed], wanted: impl Fn(&Listed) -> bool) -> Vec<&'static str> {
    let has_hook = |event: &&str| {
        listed.iter().any(|hook| hook.event_name.eq_ignore_ascii_case(event) && wanted(hook))
    };
    HOOKS.iter().map(|hook| hook.event).filter(|event| !has_hook(event)).collect()
}

/// Our hooks among those that a Codex with these `flags` finds in `folder`. No model is asked.
pub async fn list(
    codex: &Path,
    flags: &[String],
    folder: &Path,
    environment: &Environment,
) -> Result<Vec<Listed>> {
    let client = json!({ "name": "judgectl", "version": env!("CARGO_PKG_VERSION") });
    let requests = [
        json!({ "id": 1, "method": "initialize", "params": { "clientInfo": client } }),
        json!({ "method": "initialized" }),
        json!({ "id": 2, "method": "hooks/list", "params": { "cwds": [folder] } }),
    ];
    let question = requests.map(|request| format!("{request}\n")).concat();
    // It leaves at the end of its input, even if it has yet to answer.
    let challenge = Challenge { question: &question, is_met: &|it| listing_in(it).map(|_| true) };
    let finished = Program::new([codex])
        .args(["app-server"])
        .args(flags)
        .within(environment)
        .in_folder(folder)
        .run_with(challenge, LISTING_TIMEOUT)
        .await?;
    let listing = listing_in(&finished.stdout).unwrap_or_default();
    let Some(hooks) = listing.pointer("/result/data/0/hooks") else {
        let said = listing["error"]["message"].as_str().unwrap_or(finished.stderr.trim());
        bail!("`codex app-server` did not list its hooks ({}): {said}", finished.ending);
    };
    let hooks = Vec::<Listed>::deserialize(hooks).context("cannot read Codex's list of hooks")?;
    Ok(hooks.into_iter().filter(|hook| is_ours(&hook.command)).collect())
}

fn listing_in(output: &str) -> Option<Value> {
    let messages = output.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    messages.into_iter().find(|message| message["id"] == 2)
}
