//! Runs `codex exec` without any part of the person's own setup that could act or give
//! instructions.

use std::{fs, io};

use judgectl_sys::environment::Environment;
use judgectl_sys::files;
use judgectl_sys::process::Ending;
use toml::{Table, Value};

use super::home::PrivateHome;
use super::trial_server::TrialServer;
use super::{limits, output, user_config};
use crate::judges::request::{Deadline, Request, Response, system_prompt};
use crate::judges::{Readable, mcp};
use crate::pictures::PictureFiles;

/// The flags of `codex exec`. Without `--ignore-rules`, one of the person's allow rules could let a
/// command out of the sandbox.
const FLAGS: &[&str] =
    &["exec", "--json", "--ephemeral", "--skip-git-repo-check", "--ignore-rules"];

const REQUIRED: &[&str] = &[
    "approval_policy=\"never\"",
    "developer_instructions=\"\"",
    "features.memories=false",
    // These two features read files outside the sandbox.
    "features.shell_snapshot=false",
    "features.view_image=false",
    "project_doc_max_bytes=0",
    "web_search=\"disabled\"",
    "notify=[]",
    "analytics.enabled=false",
];

/// Settings that turn off features which not every Codex version has. Each comes with the word that
/// appears in the error if Codex rejects it.
const OPTIONAL: &[(&str, &str)] = &[
    ("features.hooks=false", "hooks"),
    ("features.plugins=false", "plugins"),
    ("features.apps=false", "apps"),
    ("features.multi_agent=false", "multi_agent"),
    ("features.unbounded_connection_retries=false", "unbounded_connection_retries"),
    ("skills.include_instructions=false", "include_instructions"),
    ("skills.bundled.enabled=false", "bundled"),
    ("agents.enabled=false", "agents"),
    // The person's own choice of the priority tier would make each verdict cost more.
    ("service_tier=\"default\"", "service_tier"),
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

/// One request to a Codex judge. An ephemeral session cannot be resumed, so each is a new conversation.
pub struct Exec<'a>(pub &'a Request<'a>);

impl Exec<'_> {
    pub async fn without_tools(&self) -> io::Result<Response> {
        let response = self.run(None, &limits::without_tools(), async || {}).await?;
        Ok(response.without_tools(&self.0.context))
    }

    /// Runs Codex with the settings in `limits`. The packet is sent only after the async function
    /// `clearance` has returned.
    pub async fn run(
        &self,
        readable: Option<&Readable>,
        limits: &[String],
        clearance: impl AsyncFn(),
    ) -> io::Result<Response> {
        let Request { judge, context, .. } = *self.0;
        let tool = context.trial_tool.filter(|_| readable.is_some());
        let packet = match readable {
            Some(_) => self.0.packet_with_tools(tool.is_some()),
            None => self.0.packet_without_tools(),
        };
        let pictures = PictureFiles::write(&packet.pictures)?;
        let images = || pictures.paths.iter().map(|path| format!("--image={}", path.display()));
        // This folder holds no instructions, settings or hooks that Codex would load by itself.
        let folder = files::private_temporary_folder()?;
        let instructions = folder.path().join("instructions.md");
        fs::write(&instructions, system_prompt(readable.map(Readable::advice)))?;
        let instructions = Value::from(instructions.to_string_lossy().as_ref());
        let home = PrivateHome::if_needed(context.environment)?;

        let program = || {
            let folder = readable.map_or(folder.path(), |readable| &readable.folder);
            let program = judge.program(context.environment).in_folder(folder);
            let program = program.args(FLAGS);
            let Some(home) = &home else { return program };
            // Under a temporary home, a refreshed login would be saved where nobody finds it again.
            program
                .env("CODEX_HOME", home.path())
                .args(["-c", "cli_auth_credentials_store=\"file\""])
        };
        let mut optional = OPTIONAL.to_vec();
        loop {
            let mut server = tool.map(TrialServer::new).transpose()?;
            let own = [
                mcp_servers(context.environment, server.as_ref()),
                format!("model_instructions_file={instructions}"),
                format!("model_reasoning_effort=\"{}\"", judge.effort.unwrap_or_default()),
            ];
            let settings = (REQUIRED.iter().copied())
                .chain(optional.iter().map(|(setting, _)| *setting))
                .chain(limits.iter().chain(&own).map(String::as_str));
            let timeout = async {
                match &mut server {
                    Some(server) => server.serve_until(Deadline::after(judge.timeout)).await,
                    None => tokio::time::sleep(judge.timeout).await,
                }
                Ending::TimedOut(judge.timeout)
            };
            let finished = program()
                .args(settings.flat_map(|setting| ["-c", setting]))
                .args(judge.model.iter().flat_map(|model| ["--model", model]))
                .args(images())
                .args(["-"])
                .input(packet.text.clone())
                .stop_flood()
                .run_after(clearance(), timeout)
                .await?;
            let never_began =
                matches!(finished.ending, Ending::Exited(_)) && finished.stdout.is_empty();
            match optional.iter().position(|(_, word)| finished.stderr.contains(word)) {
                Some(refused) if never_began => {
                    optional.remove(refused);
                }
                _ => {
                    let mut response = output::read(&finished);
                    let was_skipped = server.is_some_and(|server| !server.was_started);
                    response.usage.lacked_trial_tool = was_skipped && response.reply.is_ok();
                    return Ok(response);
                }
            }
        }
    }
}

/// Returns the setting that adds judgectl's MCP server and turns off all the person's own. Codex can
/// only turn them off one by one, by name.
fn mcp_servers(environment: &Environment, own: Option<&TrialServer>) -> String {
    let off = Value::Table(Table::from_iter([("enabled".to_owned(), false.into())]));
    let config = user_config(environment);
    let servers = config.get("mcp_servers").and_then(Value::as_table).into_iter().flatten();
    let servers = servers.map(|(name, _)| (name.clone(), off.clone()));
    let own = own.map(|server| (mcp::SERVER.to_owned(), server.config().into()));
    format!("mcp_servers={}", Value::Table(servers.chain(own).collect()))
}
