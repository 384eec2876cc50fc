//! `claude -p` as a judge.

mod output;

use std::io;
use std::path::Path;

use anyhow::{Result, ensure};
use async_trait::async_trait;
use semver::Version;
use serde_json::json;

use super::{
    Judge, JudgeContext, JudgeProgram, NewProgram, PROBE_TIMEOUT, Response, secret_files, version,
};
use crate::environment::Environment;

/// The first that loads mods, and the oldest that these flags were tried on.
const OLDEST: Version = Version::new(2, 1, 287);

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

pub struct Claude;

#[async_trait(?Send)]
impl JudgeProgram for Claude {
    async fn check(&self, judge: &Judge, environment: &Environment) -> Result<Option<Version>> {
        let version = check_version(&judge.program, environment);
        Ok(tokio::try_join!(version, check_login(judge, environment))?.0)
    }

    async fn ask(
        &self,
        judge: &Judge,
        program: &NewProgram<'_>,
        context: &JudgeContext<'_>,
    ) -> io::Result<Response> {
        // Without the leading `//`, 2.1.287 does not apply a rule to an added folder.
        let deny = context.workspace.into_iter().flat_map(secret_files::gitignore_patterns);
        let deny = deny.map(|pattern| format!("Read(/{pattern})"));
        let settings = json!({
            "language": "",
            "permissions": { "deny": deny.collect::<Vec<_>>(), "blockReadsOutsideWorkingDirectories": true },
            // With attachments on, `@path` in a packet would inline that file.
            "env": { "CLAUDE_CODE_MAX_RETRIES": "2", "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1" },
        });
        let program = program()
            // Only the stream of events says what kind an error is, and when a limit resets.
            .args(["-p", "--output-format", "stream-json", "--verbose"])
            .args(["--system-prompt", SYSTEM_PROMPT])
            .args(["--model", judge.model.as_deref().unwrap_or("sonnet")])
            .args(["--settings", &settings.to_string()])
            .args(ISOLATION);
        let program = match context.workspace {
            Some(workspace) => {
                program.args(["--tools", "Read,Grep,Glob", "--add-dir"]).args([workspace])
            }
            None => program.args(["--tools", ""]),
        };
        Ok(output::read(&program.run(judge.timeout).await?))
    }
}

pub async fn check_version(program: &Path, environment: &Environment) -> Result<Option<Version>> {
    version::at_least(OLDEST, program, environment).await
}

/// Whether it is logged in during a goal's rounds, wherever this is asked from.
async fn check_login(judge: &Judge, environment: &Environment) -> Result<()> {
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
