//! `claude -p` as a judge.

use std::collections::BTreeMap;
use std::io;

use anyhow::{Result, ensure};
use judgectl_core::round::Usage;
use serde::Deserialize;
use serde_json::json;

use super::panel::PROBE_TIMEOUT;
use super::{Judge, JudgeContext, Said, Version, last_words, secret_files};
use crate::environment::Environment;
use crate::process::Program;

/// The first that loads mods, and the oldest that these flags were tried on.
pub const OLDEST: Version = Version([2, 1, 287]);

const SYSTEM_PROMPT: &str = "You are a judge for judgectl. You change nothing. Read what you are \
                             given, check it with your tools where that matters, and reply in the \
                             form that is asked for.";

#[rustfmt::skip]
const ISOLATION: &[&str] = &[
    // No hook, plugin or CLAUDE.md, so never the mod. `--bare` would break subscription logins.
    "--safe-mode",
    // A project's settings could send the judge to another server.
    "--setting-sources", "user",
    "--strict-mcp-config",
    "--permission-mode", "dontAsk",
    "--no-session-persistence",
    "--max-turns", "30",
];

pub async fn ask(judge: &Judge, program: Program, context: &JudgeContext<'_>) -> io::Result<Said> {
    // Without the leading `//`, 2.1.287 does not apply a rule to an added folder.
    let deny = context.workspace.into_iter().flat_map(secret_files::gitignore_patterns);
    let deny = deny.map(|pattern| format!("Read(/{pattern})"));
    let settings = json!({
        "language": "",
        "verbose": false,
        "permissions": { "deny": deny.collect::<Vec<_>>(), "blockReadsOutsideWorkingDirectories": true },
        // With attachments on, `@path` in a packet would inline that file.
        "env": { "CLAUDE_CODE_MAX_RETRIES": "2", "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1" },
    });
    let program = program
        .args(["-p", "--output-format", "json", "--system-prompt", SYSTEM_PROMPT])
        .args(["--model", judge.model.as_deref().unwrap_or("sonnet")])
        .args(["--settings", &settings.to_string()])
        .args(ISOLATION);
    let program = match context.workspace {
        Some(workspace) => {
            program.args(["--tools", "Read,Grep,Glob", "--add-dir"]).args([workspace])
        }
        None => program.args(["--tools", ""]),
    };
    let finished = program.run(judge.timeout).await?;
    let output =
        finished.stdout.lines().rev().find_map(|line| serde_json::from_str::<Output>(line).ok());
    Ok(match output {
        Some(output) => output.said(finished.ending.is_success()),
        None => Said::failure(last_words(&finished)),
    })
}

/// Whether it is logged in during a goal's rounds, wherever this is asked from.
pub async fn check_login(judge: &Judge, environment: &Environment) -> Result<()> {
    // The host withholds this from a mod's processes.
    let environment = environment.clone().without(&["CLAUDE_CODE_OAUTH_TOKEN"]);
    // A project's settings must not lend a login either.
    let empty = tempfile::tempdir()?;
    let program = judge.program(&environment).args(["auth", "status"]).in_folder(empty.path());
    let finished = program.run(PROBE_TIMEOUT).await?;
    let status: serde_json::Value = serde_json::from_str(&finished.stdout).unwrap_or_default();
    ensure!(
        status["loggedIn"] != false,
        "claude is not logged in when it runs as a judge; run `claude auth login`, or set \
         ANTHROPIC_API_KEY, or put CLAUDE_CODE_OAUTH_TOKEN under \"env\" in ~/.claude/settings.json"
    );
    Ok(())
}

#[derive(Deserialize)]
struct Output {
    /// `subtype` says "success" on API errors too, so only this tells.
    is_error: bool,
    #[serde(default)]
    subtype: String,
    result: Option<String>,
    total_cost_usd: Option<f64>,
    #[serde(default, rename = "modelUsage")]
    models: BTreeMap<String, Tokens>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Tokens {
    input_tokens: u64,
    cache_read_input_tokens: u64,
    cache_creation_input_tokens: u64,
    output_tokens: u64,
}

impl Output {
    fn said(self, exited_well: bool) -> Said {
        let input =
            |t: &Tokens| t.input_tokens + t.cache_read_input_tokens + t.cache_creation_input_tokens;
        // After a 404 an older model answers in silence, and only this names it.
        let model = self.models.iter().max_by_key(|(_, tokens)| tokens.output_tokens);
        let usage = Usage {
            input_tokens: self.models.values().map(input).sum(),
            output_tokens: self.models.values().map(|tokens| tokens.output_tokens).sum(),
            usd: self.total_cost_usd,
            model: model.map(|(name, _)| name.clone()),
        };
        let reply = match self.result {
            Some(reply) if exited_well && !self.is_error => Ok(reply),
            error => Err(error.unwrap_or(self.subtype)),
        };
        Said { reply, usage }
    }
}
