//! `codex exec` as a judge.

mod home;
mod limits;
mod output;

use std::path::Path;
use std::{fs, io};

use anyhow::{Result, ensure};
use async_trait::async_trait;
use semver::Version;
use toml::{Table, Value};

use self::home::PrivateHome;
use super::{
    Judge, JudgeContext, JudgeProgram, NewProgram, PROBE_TIMEOUT, Readable, Readiness, Response,
    host_of, system_prompt, version,
};
use crate::environment::Environment;
use crate::process::Ending;
use crate::{platform, text};

/// Before this, every command of a judge fails if two files are denied and bubblewrap is installed.
const OLDEST: Version = Version::new(0, 162, 0);

/// Without `--ignore-rules`, an allow rule of the user's lets a command out of the sandbox.
const FLAGS: &[&str] =
    &["exec", "--json", "--ephemeral", "--skip-git-repo-check", "--ignore-rules"];

const REQUIRED: &[&str] = &[
    "approval_policy=\"never\"",
    "developer_instructions=\"\"",
    "features.memories=false",
    // These two read files outside the sandbox.
    "features.shell_snapshot=false",
    "features.view_image=false",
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
    // The rest only make each request smaller.
    ("features.goals=false", "goals"),
    ("features.image_generation=false", "image_generation"),
    ("features.sleep_tool=false", "sleep_tool"),
    ("features.tool_suggest=false", "tool_suggest"),
    ("tools.experimental_request_user_input.enabled=false", "experimental_request_user_input"),
    ("include_permissions_instructions=false", "include_permissions_instructions"),
    ("include_environment_context=false", "include_environment_context"),
    ("include_collaboration_mode_instructions=false", "include_collaboration_mode_instructions"),
];

pub struct Codex;

#[derive(Debug, thiserror::Error)]
#[error("codex is not logged in; run `codex login`")]
pub struct LoggedOut;

#[async_trait(?Send)]
impl JudgeProgram for Codex {
    fn check_settings(&self, environment: &Environment) -> Result<()> {
        home::check(environment, &user_config(environment))
    }

    async fn check(&self, judge: &Judge, environment: &Environment) -> Result<Readiness> {
        let (version, vendor, native) = tokio::join!(
            check_version(&judge.program, environment),
            vendor(judge, environment),
            limits::find_native(judge, environment)
        );
        // Without a login, its version does not matter.
        Ok(Readiness { vendor: vendor?, version: version?, has_one_model: false, native })
    }

    async fn prove_limits(
        &self,
        judge: &Judge,
        readable: &Readable,
        environment: &Environment,
    ) -> Result<()> {
        limits::proven(judge, readable, environment).await.map(drop)
    }

    async fn ask(
        &self,
        judge: &Judge,
        program: &NewProgram<'_>,
        context: &JudgeContext<'_>,
    ) -> io::Result<Response> {
        let readable = context.readable().await?;
        let limits = match &readable {
            Some(readable) => {
                let proof = limits::proven(judge, readable, context.environment);
                tokio::join!(proof, limits::provide_git(readable, context.masker)).0.ok()
            }
            None => None,
        };
        let readable = readable.filter(|_| limits.is_some());
        let folder = platform::private_temporary_folder()?;
        let instructions = folder.path().join("instructions.md");
        fs::write(&instructions, system_prompt(readable.as_ref()))?;
        let instructions = Value::from(instructions.to_string_lossy().as_ref());
        let home = PrivateHome::if_needed(context.environment)?;

        let mut own = limits.unwrap_or_else(limits::without_tools);
        own.extend([
            servers_off(context.environment),
            format!("model_instructions_file={instructions}"),
        ]);
        let program = || {
            let program = home.iter().fold(program(), |it, home| it.env("CODEX_HOME", home.path()));
            readable.iter().fold(program, |it, readable| it.in_folder(&readable.folder))
        };
        let mut optional = OPTIONAL.to_vec();
        loop {
            let settings = (REQUIRED.iter().copied())
                .chain(optional.iter().map(|(setting, _)| *setting))
                .chain(own.iter().map(String::as_str));
            let finished = program()
                .args(FLAGS)
                .args(settings.flat_map(|setting| ["-c", setting]))
                .args(judge.model.iter().flat_map(|model| ["--model", model]))
                .args(context.pictures.iter().map(|it| format!("--image={}", it.file.display())))
                .args(["-"])
                .stop_flood()
                .run(judge.timeout)
                .await?;
            let never_began =
                matches!(finished.ending, Ending::Exited(_)) && finished.stdout.is_empty();
            match optional.iter().position(|(_, word)| finished.stderr.contains(word)) {
                Some(refused) if never_began => optional.remove(refused),
                _ if readable.is_some() => return Ok(output::read(&finished)),
                _ => return Ok(output::read(&finished).without_tools(context)),
            };
        }
    }
}

pub async fn check_version(program: &Path, environment: &Environment) -> Result<Option<Version>> {
    version::at_least(OLDEST, program, environment).await
}

/// When the usage limit ends that this error names, in milliseconds since the Unix epoch.
pub fn reset_time(error: &str) -> Option<u64> {
    output::reset_time(error, chrono::Local::now())
}

/// If the file is broken, Codex says so itself and does not start.
fn read_config(file: &Path) -> Table {
    text::read(file, 64 * text::SMALL).ok().and_then(|text| text.parse().ok()).unwrap_or_default()
}

fn user_config(environment: &Environment) -> Table {
    read_config(&environment.codex_folder().join("config.toml"))
}

/// `codex login status` knows only stored logins, and says "Not logged in" of the other two kinds.
async fn vendor(judge: &Judge, environment: &Environment) -> Result<String> {
    let [managed, system] = ["/etc/codex/managed_config.toml", "/etc/codex/config.toml"]
        .map(|file| read_config(Path::new(file)));
    let configs = [managed, user_config(environment), system].map(Value::Table);
    let setting = |keys: &[&str]| {
        let values = configs.iter();
        values
            .filter_map(|config| keys.iter().try_fold(config, |at, key| at.get(key))?.as_str())
            .next()
    };
    if let Some(provider) = setting(&["model_provider"]).filter(|name| *name != "openai") {
        return Ok(
            setting(&["model_providers", provider, "base_url"]).map_or(provider.into(), host_of)
        );
    }
    let server = setting(&["openai_base_url"]).map_or("OpenAI".into(), host_of);
    if environment.var("CODEX_API_KEY").is_some() {
        return Ok(format!("{server}, API key"));
    }
    let status = judge.program(environment).args(["login", "status"]).run(PROBE_TIMEOUT).await?;
    ensure!(!status.stderr.contains("Not logged in"), LoggedOut);
    ensure!(
        status.ending.is_success(),
        "`codex login status` failed ({}); run it to see why",
        status.ending
    );
    let credential = if status.stderr.contains("API key") { "API key" } else { "subscription" };
    Ok(format!("{server}, {credential}"))
}

/// The user's MCP servers can only be switched off by name.
fn servers_off(environment: &Environment) -> String {
    let off = Value::Table(Table::from_iter([("enabled".to_owned(), false.into())]));
    let config = user_config(environment);
    let servers = config.get("mcp_servers").and_then(Value::as_table).into_iter().flatten();
    let servers = servers.map(|(name, _)| (name.clone(), off.clone()));
    format!("mcp_servers={}", Value::Table(servers.collect()))
}
