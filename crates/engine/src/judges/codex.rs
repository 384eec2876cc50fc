//! `codex exec` as a judge.

mod output;

use std::io;

use anyhow::Result;
use async_trait::async_trait;
use semver::Version;
use serde::Deserialize;
use toml::{Table, Value};

use super::{
    Judge, JudgeContext, JudgeProgram, NewProgram, PROBE_TIMEOUT, Response, secret_files, version,
};
use crate::environment::Environment;
use crate::process::Ending;
use crate::text;

/// The oldest that was seen to honour the read-only profile below.
const OLDEST: Version = Version::new(0, 130, 0);

/// Without `--ignore-rules`, an allow rule of the user's lets a command out of the sandbox.
const FLAGS: &[&str] =
    &["exec", "--json", "--ephemeral", "--skip-git-repo-check", "--ignore-rules"];

const REQUIRED: &[&str] = &[
    "approval_policy=\"never\"",
    // A profile and not `-s read-only`, which would override the profile's denial of secret files.
    "default_permissions=\"judgectl\"",
    "project_doc_max_bytes=0",
    "web_search=\"disabled\"",
    "notify=[]",
    "analytics.enabled=false",
];

/// Switches for features that not every version has, each with the word that its refusal holds.
const OPTIONAL: &[(&str, &str)] = &[
    ("features.hooks=false", "hooks"),
    ("features.plugins=false", "plugins"),
    ("features.apps=false", "apps"),
    ("features.multi_agent=false", "multi_agent"),
    ("features.unbounded_connection_retries=false", "unbounded_connection_retries"),
    ("skills.include_instructions=false", "include_instructions"),
    ("skills.bundled.enabled=false", "bundled"),
    ("agents.enabled=false", "agents"),
];

pub struct Codex;

#[async_trait(?Send)]
impl JudgeProgram for Codex {
    async fn check(&self, judge: &Judge, environment: &Environment) -> Result<Option<Version>> {
        version::at_least(OLDEST, &judge.program, environment).await
    }

    async fn ask(
        &self,
        judge: &Judge,
        program: &NewProgram<'_>,
        context: &JudgeContext<'_>,
    ) -> io::Result<Response> {
        let own = [files(context), servers_off(context.environment)];
        let mut optional = OPTIONAL.to_vec();
        loop {
            let settings = (REQUIRED.iter().copied())
                .chain(optional.iter().map(|(setting, _)| *setting))
                .chain(own.iter().map(String::as_str));
            let finished = program()
                .args(FLAGS)
                .args(settings.flat_map(|setting| ["-c", setting]))
                .args(judge.model.iter().flat_map(|model| ["--model", model]))
                .args(["-"])
                .stop_flood()
                .run(judge.timeout)
                .await?;
            let never_began =
                matches!(finished.ending, Ending::Exited(_)) && finished.stdout.is_empty();
            match optional.iter().position(|(_, word)| finished.stderr.contains(word)) {
                Some(refused) if never_began => optional.remove(refused),
                _ => return Ok(output::read(&finished)),
            };
        }
    }
}

/// Everything may be read but the workspace's secret files, and nothing written.
fn files(context: &JudgeContext) -> String {
    let secrets = context.workspace.into_iter().flat_map(secret_files::globs);
    let secrets = secrets.map(|glob| (glob, "none".into()));
    let access = [(":root".to_owned(), "read".into())].into_iter().chain(secrets).collect();
    format!("permissions.judgectl.filesystem={}", Value::Table(access))
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct UserConfig {
    model_provider: Option<String>,
    mcp_servers: Table,
}

impl UserConfig {
    /// If the file is broken, Codex says so itself and does not start.
    fn read(environment: &Environment) -> Self {
        let text = text::read(&environment.codex_folder().join("config.toml"), 64 * text::SMALL);
        text.ok().and_then(|text| toml::from_str(&text).ok()).unwrap_or_default()
    }
}

/// `codex login status` knows only stored logins, and says "Not logged in" of the other two kinds.
pub async fn login(judge: &Judge, environment: &Environment) -> anyhow::Result<&'static str> {
    if environment.var("CODEX_API_KEY").is_some() {
        return Ok(", with CODEX_API_KEY");
    } else if UserConfig::read(environment)
        .model_provider
        .is_some_and(|provider| provider != "openai")
    {
        return Ok(", with a provider of your own");
    }
    let status = judge.program(environment).args(["login", "status"]).run(PROBE_TIMEOUT).await?;
    anyhow::ensure!(status.ending.is_success(), "codex is not logged in; run `codex login`");
    Ok(", logged in")
}

/// The user's MCP servers can only be switched off by name.
fn servers_off(environment: &Environment) -> String {
    let off = Value::Table(Table::from_iter([("enabled".to_owned(), false.into())]));
    let servers =
        UserConfig::read(environment).mcp_servers.into_iter().map(|(name, _)| (name, off.clone()));
    format!("mcp_servers={}", Value::Table(servers.collect()))
}
