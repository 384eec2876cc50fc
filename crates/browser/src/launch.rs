//! Starts the browser, and stops it.

use std::ffi::OsString;
use std::future::pending;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use judgectl_sys::process::Program;
use tokio::time::{sleep, timeout};

const START_TIMEOUT: Duration = Duration::from_secs(60);
const POLL_INTERVAL: Duration = Duration::from_millis(20);
/// The number of lines from the end of the browser's error output that an error shows.
const ERROR_LINES: usize = 5;

const FLAGS: &[&str] = &[
    "--headless",
    "--remote-debugging-port=0",
    // The browser always runs inside judgectl's own sandbox. Chromium's sandbox needs nested user
    // namespaces, which may not exist there, and it refuses to run as root.
    "--no-sandbox",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--no-first-run",
    "--no-startup-window",
    "--no-default-browser-check",
    "--disable-extensions",
    "--disable-component-extensions-with-background-pages",
    "--hide-scrollbars",
    "--mute-audio",
    // This also turns off password prompts, and the automatic reload of an error page.
    "--enable-automation",
    // A page then keeps its frame when it is reloaded. See `Page::open`.
    "--disable-features=RenderDocument",
    // These keep the browser from asking for a keyring.
    "--password-store=basic",
    "--use-mock-keychain",
    // These stop the browser's own use of the network.
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
];

/// Starts `program` with its files in the empty `folder`, and calls `work` with the URL of its
/// DevTools endpoint. The browser's process group is killed when `work` ends.
pub async fn with_browser<T>(
    program: &Path,
    folder: &Path,
    work: impl AsyncFnOnce(&str) -> Result<T>,
) -> Result<T> {
    let profile = folder.join("profile");
    let mut profile_flag = OsString::from("--user-data-dir=");
    profile_flag.push(&profile);
    // Lock files and crash reports are written outside the profile. The profile must not lie in
    // the config folder, or its HTTP cache would go to the home folder and outlast the run.
    let browser = Program::new([program]).env("TMPDIR", folder);
    let browser = browser.env("XDG_CONFIG_HOME", folder.join("config"));
    let browser = browser.args(FLAGS).args([profile_flag]).run_until(pending());

    let session = async {
        let endpoint = timeout(START_TIMEOUT, wait_for_endpoint(&profile)).await;
        let endpoint = endpoint.ok().with_context(|| {
            format!("{} did not start in {} s", program.display(), START_TIMEOUT.as_secs())
        })?;
        work(&endpoint).await
    };
    tokio::select! {
        result = session => result,
        finished = browser => {
            let finished = finished.with_context(|| format!("cannot start {}", program.display()))?;
            let lines: Vec<_> = finished.stderr.lines().collect();
            let last_lines = lines[lines.len().saturating_sub(ERROR_LINES)..].join("\n");
            bail!("{} ended early ({})\n{last_lines}", program.display(), finished.ending)
        }
    }
}

/// Waits for the file in which the browser names the port that it chose.
async fn wait_for_endpoint(profile: &Path) -> String {
    loop {
        let text = std::fs::read_to_string(profile.join("DevToolsActivePort")).unwrap_or_default();
        if let Some((port, path)) = text.trim().split_once('\n') {
            return format!("ws://127.0.0.1:{port}{path}");
        }
        sleep(POLL_INTERVAL).await;
    }
}
