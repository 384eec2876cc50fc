//! `codex exec` as a judge.

pub(super) mod error;
mod exec;
mod home;
mod limits;
mod output;

use std::future::pending;
use std::io;
use std::path::Path;

use anyhow::{Result, ensure};
use async_trait::async_trait;
use judgectl_core::time::Timestamp;
use judgectl_sys::environment::Environment;
use judgectl_sys::text;
use semver::Version;
use tokio::sync::SetOnce;
use toml::{Table, Value};

use self::error::CodexError;
use self::exec::Exec;
use super::codex_home;
use super::{
    Judge, JudgeContext, JudgeProgram, NewProgram, PROBE_TIMEOUT, Readable, Readiness, Response,
    host_of, version,
};

/// Before this, every command of a judge fails if two files are denied and bubblewrap is installed.
const OLDEST: Version = Version::new(0, 162, 0);

pub struct Codex;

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
        let exec = Exec { judge, program, context };
        let Some(readable) = context.readable().await? else { return exec.without_tools().await };

        // Codex starts up while its limits are proved, and gets the packet only once they hold.
        let expected = limits::expected(judge, &readable, context.environment);
        let is_proved = SetOnce::new();
        let proved = async || *is_proved.wait().await;
        let surprise = async {
            let proof = limits::proven(judge, &readable, context.environment);
            let (proof, ()) = tokio::join!(proof, limits::provide_tools(&readable, context.masker));
            if proof.as_ref().is_ok_and(|limits| *limits == expected) {
                let _ = is_proved.set(());
                pending::<()>().await;
            }
            proof
        };
        let answer =
            async { tokio::join!(exec.run(Some(&readable), &expected, proved), proved()).0 };
        let proof = tokio::select! {
            proof = surprise => proof,
            response = answer => return response,
        };
        match proof {
            Ok(limits) => exec.run(Some(&readable), &limits, async || {}).await,
            Err(_) => exec.without_tools().await,
        }
    }
}

pub async fn check_version(program: &Path, environment: &Environment) -> Result<Option<Version>> {
    version::at_least(OLDEST, program, environment).await
}

/// When the usage limit ends that this error names, in milliseconds since the Unix epoch.
pub fn reset_time(error: &str) -> Option<Timestamp> {
    output::reset_time(error, chrono::Local::now())
}

/// If the file is broken, Codex says so itself and does not start.
fn read_config(file: &Path) -> Table {
    text::read(file, 64 * text::SMALL).ok().and_then(|text| text.parse().ok()).unwrap_or_default()
}

fn user_config(environment: &Environment) -> Table {
    read_config(&codex_home(environment).join("config.toml"))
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
    ensure!(!status.stderr.contains("Not logged in"), CodexError::LoggedOut);
    ensure!(
        status.ending.is_success(),
        CodexError::LoginStatusFailed { ending: status.ending.to_string() }
    );
    let credential = if status.stderr.contains("API key") { "API key" } else { "subscription" };
    Ok(format!("{server}, {credential}"))
}
