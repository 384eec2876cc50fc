//! Uses `claude -p` as a judge.

mod account;
mod conversation;
mod error;
mod limits;
mod output;
pub mod settings;

use std::io;
use std::path::Path;

use anyhow::{Result, bail};
use async_trait::async_trait;
use judgectl_sys::environment::Environment;
use judgectl_sys::files;
use judgectl_sys::process::{Ending, Program};
use semver::Version;

use self::account::Account;
pub use self::account::check as check_account;
use self::conversation::ClaudeConversation;
use self::error::ClaudeError;
use self::limits::Confinement;
use super::request::{Deadline, MAX_STEPS, system_prompt};
use super::{Judge, JudgeProgram, PROBE_TIMEOUT, Readable, Readiness, Request, Response, version};

/// The oldest supported version of Claude Code. In earlier ones, `claude auth status` logs a
/// subscriber out once their token has expired.
const MIN_VERSION: Version = Version::new(2, 1, 301);

const MANAGED_SETTINGS: [&str; 2] = [
    "/etc/claude-code/managed-settings.json",
    "/Library/Application Support/ClaudeCode/managed-settings.json",
];

pub struct Claude;

#[async_trait(?Send)]
impl JudgeProgram for Claude {
    fn check_settings(&self, environment: &Environment) -> Result<()> {
        account::check_sources(environment)
    }

    async fn check(&self, judge: &Judge, environment: &Environment) -> Result<Readiness> {
        // Nothing else may start before the version is known, because an old one harms the login.
        let version = check_version(&judge.program, environment).await?;
        let account = Account::of(judge, environment).await?;
        let has_one_model = !account.is_direct() && names_one_model(judge, environment);
        Ok(Readiness { version, vendor: account.describe(), has_one_model, native: None })
    }

    async fn test_limits(
        &self,
        judge: &Judge,
        readable: &Readable,
        environment: &Environment,
    ) -> Result<()> {
        let deadline = Deadline::after(PROBE_TIMEOUT);
        let program = || judge.program(environment);
        match limits::start_confined(program, readable, environment, &deadline).await? {
            Confinement::Holds { dialogue, .. } => drop(dialogue.close().await),
            Confinement::Failed(error) => return Err(error),
            Confinement::TimedOut => {
                bail!(ClaudeError::NoAnswer { ending: Ending::TimedOut(PROBE_TIMEOUT).to_string() })
            }
        }
        Ok(())
    }

    async fn ask(&self, request: &Request<'_>) -> io::Result<Response> {
        let Request { judge, context, .. } = *request;
        let Some(readable) = context.readable().await? else { return without_tools(request).await };
        let deadline = Deadline::after(judge.timeout);
        let program = || program(request, Some(&readable));
        match limits::start_confined(program, &readable, context.environment, &deadline).await? {
            Confinement::Holds { dialogue, allows_trial_tool } => {
                let has_trial_tool = allows_trial_tool && context.trial_tool.is_some();
                let conversation = ClaudeConversation::new(*dialogue, Box::new(readable));
                let packet = request.packet_with_tools(has_trial_tool);
                let mut response =
                    conversation.begin(packet, has_trial_tool, request, deadline).await;
                response.usage.lacked_trial_tool |= context.trial_tool.is_some() && !has_trial_tool;
                Ok(response)
            }
            Confinement::Failed(_) => Ok(without_tools(request).await?.without_tools(&context)),
            // A second try without tools would only hang for as long again.
            Confinement::TimedOut => Ok(Response::of_failed(Ending::TimedOut(judge.timeout), "")),
        }
    }
}

async fn without_tools(request: &Request<'_>) -> io::Result<Response> {
    // In an empty folder, no instructions, settings or hooks of the workspace are found.
    let empty = files::private_temporary_folder()?;
    let program = program(request, None).in_folder(empty.path());
    let dialogue = limits::without_tools(program, request.context.environment).start()?;
    let conversation = ClaudeConversation::new(dialogue, Box::new(empty));
    let deadline = Deadline::after(request.judge.timeout);
    Ok(conversation.begin(request.packet_without_tools(), false, request, deadline).await)
}

/// Returns the judge's program with the flags for its model, its effort and its system prompt.
fn program(Request { judge, context, .. }: &Request<'_>, readable: Option<&Readable>) -> Program {
    let model = (!judge.uses_sessions_model).then(|| ["--model", model(judge)]);
    // The reply takes a turn too.
    let turns = (MAX_STEPS + 1).to_string();
    (judge.program(context.environment).args(model.into_iter().flatten()))
        .args(["--effort", &judge.effort.unwrap_or_default().to_string()])
        .args([
            "--max-turns",
            &turns,
            "--system-prompt",
            &system_prompt(readable.map(Readable::advice)),
        ])
}

/// Returns the version of this `claude` program, and refuses one that is too old.
pub async fn check_version(program: &Path, environment: &Environment) -> Result<Option<Version>> {
    version::at_least(MIN_VERSION, program, environment).await
}

fn model(judge: &Judge) -> &str {
    judge.model.as_deref().unwrap_or("sonnet")
}

/// Returns whether `ANTHROPIC_MODEL` is set and no variable maps the judge's model alias, such as
/// "sonnet", to a model.
fn names_one_model(judge: &Judge, environment: &Environment) -> bool {
    let managed =
        MANAGED_SETTINGS.map(|file| settings::variables(&settings::read(Path::new(file))));
    let is_set = |name: &str| {
        account::own_var(environment, name).is_some()
            || managed.iter().any(|vars| vars.contains_key(name))
    };
    let alias = format!("ANTHROPIC_DEFAULT_{}_MODEL", model(judge).to_uppercase());
    is_set("ANTHROPIC_MODEL") && !is_set(&alias)
}
