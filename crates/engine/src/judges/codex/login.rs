//! Keeps two starts of Codex from refreshing one login at once.
//!
//! Every start refreshes a login that is about to expire, and Codex takes no lock for that. A refresh
//! token works only once, so a second start, or a start that is killed, can log the person out.

use std::fs::{File, TryLockError};
use std::io;
use std::path::Path;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use judgectl_sys::environment::Environment;
use judgectl_sys::process::Program;
use judgectl_sys::{files, text};
use serde_json::Value;

use super::user_config;
use crate::clock;
use crate::judges::{PROBE_TIMEOUT, codex_home};

/// How long before it expires a Codex login counts as due for a refresh. Codex refreshes it in the
/// last five minutes.
const MARGIN: Duration = Duration::from_secs(6 * 60);
/// The quickest command that makes every supported Codex refresh its login. It asks no model.
const REFRESHING_COMMAND: [&str; 6] =
    ["sandbox", "--include-managed-config", "--permission-profile", ":read-only", "--", "true"];
const LOCK_POLL_INTERVAL: Duration = Duration::from_millis(50);

/// Permission to start Codex without the risk that two processes refresh its login at once.
pub struct Permit {
    /// The lock on Codex's home. It is held only while Codex may still refresh the login's token.
    lock: Option<File>,
}

impl Permit {
    /// Returns whether the holder of this permit must start only one Codex at a time.
    pub fn is_exclusive(&self) -> bool {
        self.lock.is_some()
    }
}

/// Lets one start of this `codex` program refresh the login if that is due, while every other
/// judgectl waits. Call it before each start of Codex.
pub async fn refresh(codex: &Path, environment: &Environment) -> io::Result<Permit> {
    let needs_refresh = || is_due(environment) || is_in_keyring(environment);
    if !needs_refresh() {
        return Ok(Permit { lock: None });
    }
    let lock = File::open(codex_home(environment))?;
    while let Err(TryLockError::WouldBlock) = lock.try_lock() {
        tokio::time::sleep(LOCK_POLL_INTERVAL).await;
    }
    if needs_refresh() {
        let empty = files::private_temporary_folder()?;
        let program = Program::new([codex]).args(REFRESHING_COMMAND).within(environment);
        // The lock then lasts as long as that start does, even if judgectl is killed.
        program.in_folder(empty.path()).run_undisturbed(lock.try_clone()?, PROBE_TIMEOUT)?;
    }
    Ok(Permit { lock: is_due(environment).then_some(lock) })
}

/// Returns whether Codex's stored login needs a refresh: it has a subscription's token that expires
/// soon, or whose expiry is unknown.
fn is_due(environment: &Environment) -> bool {
    let stored = text::read(&codex_home(environment).join("auth.json"), text::SMALL);
    let stored: Value = serde_json::from_str(&stored.unwrap_or_default()).unwrap_or_default();
    let soon = clock::now().as_millis() / 1000 + MARGIN.as_secs();
    let token = stored["tokens"]["access_token"].as_str();
    token.is_some_and(|token| expiry(token).is_none_or(|expiry| expiry <= soon))
}

/// Returns when a JSON Web Token expires, in seconds since the Unix epoch.
fn expiry(token: &str) -> Option<u64> {
    let claims = BASE64_URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?).ok()?;
    serde_json::from_slice::<Value>(&claims).ok()?["exp"].as_u64()
}

/// Returns whether the login is in the system's keyring, where judgectl cannot see when it expires.
pub(super) fn is_in_keyring(environment: &Environment) -> bool {
    match user_config(environment).get("cli_auth_credentials_store").and_then(toml::Value::as_str) {
        Some("auto") => !codex_home(environment).join("auth.json").exists(),
        store => store == Some("keyring"),
    }
}
