//! Uses `codex exec` as a judge.

pub(super) mod error;
mod exec;
mod home;
mod limits;
pub(super) mod login;
mod output;
mod self_test;
mod trial_server;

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
use self::self_test::{find_native, self_test};
use super::{
    Judge, JudgeProgram, PROBE_TIMEOUT, Readable, Readiness, Request, Response, codex_home,
    host_of, version,
};

/// The oldest supported version of Codex. In earlier ones, every command of a judge fails if two
/// files are denied and bubblewrap is installed.
const MIN_VERSION: Version = Version::new(0, 162, 0);

pub struct Codex;

#[async_trait(?Send)]
impl JudgeProgram for Codex {
    fn check_settings(&self, environment: &Environment) -> Result<()> {
        home::check(environment, &user_config(environment))
    }

    async fn check(&self, judge: &Judge, environment: &Environment) -> Result<Readiness> {
        let permit = login::refresh(&judge.program, environment).await?;
        let version = check_version(&judge.program, environment);
        let vendor = vendor(judge, environment);
        let native = find_native(judge, environment);
        let (version, vendor, native) = if permit.is_exclusive() {
            (version.await, vendor.await, native.await)
        } else {
            tokio::join!(version, vendor, native)
        };
        // The login's error comes first, because the version does not matter without a login.
        Ok(Readiness { vendor: vendor?, version: version?, has_one_model: false, native })
    }

    async fn test_limits(
        &self,
        judge: &Judge,
        readable: &Readable,
        environment: &Environment,
    ) -> Result<()> {
        let _permit = login::refresh(&judge.program, environment).await?;
        self_test(judge, readable, environment).await.map(drop)
    }

    async fn ask(&self, request: &Request<'_>) -> io::Result<Response> {
        let Request { judge, context, .. } = request;
        let exec = Exec(request);
        let permit = login::refresh(&judge.program, context.environment).await?;
        let Some(readable) = context.readable().await? else { return exec.without_tools().await };

        // Codex starts up while the self-test of its limits runs, and gets the packet only once the
        // test has passed.
        let expected = limits::expected(judge, &readable, context.environment);
        let has_passed = SetOnce::new();
        let wait_for_pass = async || *has_passed.wait().await;
        // This future ends only if the self-test fails, passes with other settings than expected,
        // or had to run alone.
        let unexpected_result = async {
            let test_result = self_test(judge, &readable, context.environment);
            let (test_result, ()) =
                tokio::join!(test_result, limits::provide_tools(&readable, context.masker));
            if !permit.is_exclusive()
                && test_result.as_ref().is_ok_and(|limits| *limits == expected)
            {
                let _ = has_passed.set(());
                pending::<()>().await;
            }
            test_result
        };
        let answer = async {
            tokio::join!(exec.run(Some(&readable), &expected, wait_for_pass), wait_for_pass()).0
        };
        let test_result = tokio::select! {
            test_result = unexpected_result => test_result,
            response = answer, if !permit.is_exclusive() => return response,
        };
        match test_result {
            Ok(limits) => exec.run(Some(&readable), &limits, async || {}).await,
            Err(_) => exec.without_tools().await,
        }
    }
}

/// Returns the version of this `codex` program, and refuses one that is too old.
pub async fn check_version(program: &Path, environment: &Environment) -> Result<Option<Version>> {
    version::at_least(MIN_VERSION, program, environment).await
}

/// Returns when a usage limit resets, if this Codex `error` message names a time.
pub fn reset_time(error: &str) -> Option<Timestamp> {
    output::reset_time(error, chrono::Local::now())
}

/// Reads a Codex config file. A broken file counts as empty, because Codex reports that itself and
/// does not start.
fn read_config(file: &Path) -> Table {
    text::read(file, 64 * text::SMALL).ok().and_then(|text| text.parse().ok()).unwrap_or_default()
}

fn user_config(environment: &Environment) -> Table {
    read_config(&codex_home(environment).join("config.toml"))
}

/// Returns the vendor and the kind of account that a Codex judge uses.
///
/// A custom provider and `CODEX_API_KEY` are checked first, because `codex login status` knows only
/// stored logins, and says "Not logged in" for those two.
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
