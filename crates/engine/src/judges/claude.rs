//! `claude -p` as a judge.

mod account;
mod output;
mod pictures;

use std::io;
use std::path::Path;

use anyhow::Result;
use async_trait::async_trait;
use semver::Version;
use serde_json::json;

use self::account::Account;
pub use self::account::check as check_account;
use super::{
    Judge, JudgeContext, JudgeProgram, NewProgram, Readiness, Response, secret_files, version,
};
use crate::environment::{Environment, read_json, settings_env};

/// The first that loads mods, and the oldest that these flags were tried on.
const OLDEST: Version = Version::new(2, 1, 287);

const MANAGED_SETTINGS: [&str; 2] = [
    "/etc/claude-code/managed-settings.json",
    "/Library/Application Support/ClaudeCode/managed-settings.json",
];

const SYSTEM_PROMPT: &str = "You are a judge for judgectl. You change nothing. Read what you are \
                             given, check it with your tools where that matters, and reply in the \
                             form that is asked for.";

#[rustfmt::skip]
const ISOLATION: &[&str] = &[
    // No hook, plugin, MCP server or CLAUDE.md, so never the mod. `--bare` would break
    // subscription logins, and `--strict-mcp-config` is fatal beside a managed-mcp.json.
    "--safe-mode",
    // A project's settings could send the judge to another server.
    "--setting-sources", "user",
    "--permission-mode", "dontAsk",
    "--no-session-persistence",
    "--max-turns", "30",
];

pub struct Claude;

#[async_trait(?Send)]
impl JudgeProgram for Claude {
    fn check_settings(&self, environment: &Environment) -> Result<()> {
        account::check_sources(environment)
    }

    async fn check(&self, judge: &Judge, environment: &Environment) -> Result<Readiness> {
        // A program that is too old may not know how to tell its account.
        let (version, account) = tokio::join!(
            check_version(&judge.program, environment),
            Account::of(judge, environment)
        );
        let (version, account) = (version?, account?);
        let has_one_model = !account.is_direct() && names_one_model(judge, environment);
        Ok(Readiness { version, vendor: account.describe(), has_one_model })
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
        let mut vars = account::overrides(context.environment);
        vars.insert("CLAUDE_CODE_MAX_RETRIES".into(), "2".into());
        // With attachments on, `@path` in a packet would inline that file.
        vars.insert("CLAUDE_CODE_DISABLE_ATTACHMENTS".into(), "1".into());
        let model = (!judge.uses_sessions_model).then(|| ["--model", model(judge)]);
        let settings = json!({
            "language": "",
            "permissions": { "deny": deny.collect::<Vec<_>>(), "blockReadsOutsideWorkingDirectories": true },
            "env": vars,
        });
        let program = program()
            // Only the stream of events says what kind an error is, and when a limit resets.
            .args(["-p", "--output-format", "stream-json", "--verbose"])
            .args(["--system-prompt", SYSTEM_PROMPT])
            .args(model.into_iter().flatten())
            .args(["--settings", &settings.to_string()])
            .args(ISOLATION);
        let program = match context.workspace {
            Some(workspace) => {
                program.args(["--tools", "Read,Grep,Glob", "--add-dir"]).args([workspace])
            }
            None => program.args(["--tools", ""]),
        };
        let program = pictures::attach(program, context.pictures)?;
        Ok(output::read(&program.run(judge.timeout).await?))
    }
}

pub async fn check_version(program: &Path, environment: &Environment) -> Result<Option<Version>> {
    version::at_least(OLDEST, program, environment).await
}

fn model(judge: &Judge) -> &str {
    judge.model.as_deref().unwrap_or("sonnet")
}

/// Whether `ANTHROPIC_MODEL` is set, and nothing says what the judge's own alias stands for.
fn names_one_model(judge: &Judge, environment: &Environment) -> bool {
    let managed = MANAGED_SETTINGS.map(|file| settings_env(&read_json(Path::new(file))));
    let is_set = |name: &str| {
        account::own_var(environment, name).is_some()
            || managed.iter().any(|vars| vars.contains_key(name))
    };
    let alias = format!("ANTHROPIC_DEFAULT_{}_MODEL", model(judge).to_uppercase());
    is_set("ANTHROPIC_MODEL") && !is_set(&alias)
}
