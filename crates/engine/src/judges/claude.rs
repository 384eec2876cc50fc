//! Uses `claude -p` as a judge.

mod account;
mod error;
mod input;
mod limits;
mod output;
pub mod settings;

use std::io;
use std::path::Path;

use anyhow::{Result, ensure};
use async_trait::async_trait;
use judgectl_evidence::quote::quote;
use judgectl_sys::environment::Environment;
use semver::Version;

use self::account::Account;
pub use self::account::check as check_account;
use self::error::ClaudeError;
use super::{
    Judge, JudgeContext, JudgeProgram, MAX_STEPS, NewProgram, PROBE_TIMEOUT, Readable, Readiness,
    Response, system_prompt, version,
};

/// The oldest supported version of Claude Code. It is the first that loads mods, and the oldest on
/// which the judge's flags were tested.
const MIN_VERSION: Version = Version::new(2, 1, 287);

const MANAGED_SETTINGS: [&str; 2] = [
    "/etc/claude-code/managed-settings.json",
    "/Library/Application Support/ClaudeCode/managed-settings.json",
];

/// How many bytes of its earlier tool output a judge is sent again after it has run out of steps.
const MAX_RECALLED_BYTES: usize = 48 << 10;

pub struct Claude;

#[async_trait(?Send)]
impl JudgeProgram for Claude {
    fn check_settings(&self, environment: &Environment) -> Result<()> {
        account::check_sources(environment)
    }

    async fn check(&self, judge: &Judge, environment: &Environment) -> Result<Readiness> {
        // The version's error comes first, because a program that is too old may be unable to
        // report its account.
        let (version, account) = tokio::join!(
            check_version(&judge.program, environment),
            Account::of(judge, environment)
        );
        let version = version?;
        let account = account?;
        let has_one_model = !account.is_direct() && names_one_model(judge, environment);
        Ok(Readiness { version, vendor: account.describe(), has_one_model, native: None })
    }

    async fn test_limits(
        &self,
        judge: &Judge,
        readable: &Readable,
        environment: &Environment,
    ) -> Result<()> {
        let program = || judge.program(environment);
        let finished =
            limits::run_confined(program, readable, environment, PROBE_TIMEOUT).await??;
        ensure!(
            finished.ending.is_success(),
            ClaudeError::NoAnswer { ending: finished.ending.to_string() }
        );
        Ok(())
    }

    async fn ask(
        &self,
        judge: &Judge,
        program: &NewProgram<'_>,
        context: &JudgeContext<'_>,
    ) -> io::Result<Response> {
        let environment = context.environment;
        let images = input::images(context.pictures)?;
        let asking = |readable: Option<&Readable>, closing: &str| {
            let model = (!judge.uses_sessions_model).then(|| ["--model", model(judge)]);
            // The reply takes a turn too.
            let turns = (MAX_STEPS + 1).to_string();
            (program().args(model.into_iter().flatten()))
                .args(["--max-turns", &turns, "--system-prompt", &system_prompt(readable)])
                .map_input(|packet| input::message(&images, &(packet + closing)))
        };
        let without_tools = async |closing: &str| {
            let program = limits::without_tools(asking(None, closing), environment);
            io::Result::Ok(output::read(&program.run(judge.timeout).await?).0)
        };

        let Some(readable) = context.readable().await? else { return without_tools("").await };
        let reading = || asking(Some(&readable), "");
        let Ok(finished) =
            limits::run_confined(reading, &readable, environment, judge.timeout).await?
        else {
            return Ok(without_tools("").await?.without_tools(context));
        };
        let (first, unfinished) = output::read(&finished);
        let Some(read) = unfinished else { return Ok(first) };

        // The judge's session is not kept, so the second request repeats what its tools returned.
        let read = quote(&context.masker.mask(&read), MAX_RECALLED_BYTES);
        let closing = format!(
            "\n# Your steps are used up\nThis is what your tools returned:\n{read}\nReply now, in the form above.\n"
        );
        let mut last = without_tools(&closing).await?;
        last.usage += &first.usage;
        Ok(last)
    }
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
