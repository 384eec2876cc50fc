//! Loads documents in the tab, runs scripts in them, and waits for them.

use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use serde_json::{Value, json};

use crate::address;
use crate::connection::Connection;
use crate::events::{describe_exception, string};
use crate::output::collapse_whitespace;

/// The time that a server on this machine has to start listening.
pub const SERVER_TIMEOUT: Duration = Duration::from_secs(30);
const SERVER_POLL_INTERVAL: Duration = Duration::from_millis(250);
/// The time that a browser step's target element has to appear, or a check to become true.
const RETRY_TIMEOUT: Duration = Duration::from_secs(5);
const POLL_INTERVAL: Duration = Duration::from_millis(50);
/// The time without a network request after which a page counts as settled.
const QUIET_PERIOD: Duration = Duration::from_millis(100);
/// The longest wait for a page to settle. Some pages never stop sending requests.
const SETTLE_TIMEOUT: Duration = Duration::from_secs(2);

pub struct Page<'a> {
    pub connection: Connection<'a>,
    has_opened_file: bool,
}

/// The result of evaluating JavaScript in the page: whether it is truthy, and its text.
pub struct Evaluation {
    pub is_truthy: bool,
    pub text: String,
}

impl<'a> Page<'a> {
    pub async fn new(mut connection: Connection<'a>) -> Result<Self> {
        connection.call("Emulation.setFocusEmulationEnabled", json!({ "enabled": true })).await?;
        let mut page = Self { connection, has_opened_file: false };
        page.resize(1280, 720).await?;
        Ok(page)
    }

    pub async fn resize(&mut self, width: u32, height: u32) -> Result<()> {
        let metrics =
            json!({ "width": width, "height": height, "deviceScaleFactor": 1, "mobile": false });
        self.connection.call("Emulation.setDeviceMetricsOverride", metrics).await?;
        Ok(())
    }

    /// Opens `url`. An HTTP error status is printed but is no failure, so that an error page can be
    /// tested.
    pub async fn open(&mut self, url: &str) -> Result<()> {
        // Chromium silently loses a page's `localStorage` if a script uses it before the frame is known
        // to have that origin. A file loads fast enough for that, so another file goes first.
        if url.starts_with("file:") && !std::mem::replace(&mut self.has_opened_file, true) {
            self.navigate("file:///dev/").await?;
        }
        self.navigate(url).await
    }

    async fn navigate(&mut self, url: &str) -> Result<()> {
        let started = Instant::now();
        loop {
            let result = self.connection.call("Page.navigate", json!({ "url": url })).await?;
            match string(&result["errorText"]) {
                "" => return self.wait_until_loaded().await,
                "net::ERR_CONNECTION_REFUSED" if address::is_loopback(url) => {
                    ensure!(
                        started.elapsed() < SERVER_TIMEOUT,
                        "no server listened at {url} in {} s",
                        SERVER_TIMEOUT.as_secs()
                    );
                    self.connection.wait(SERVER_POLL_INTERVAL).await?;
                }
                error => bail!("cannot load {url}: {error}"),
            }
        }
    }

    pub async fn reload(&mut self) -> Result<()> {
        let earlier_count = self.connection.activity.navigation_count;
        self.connection.call("Page.reload", json!({})).await?;
        // The command returns while the old document is still there.
        while self.connection.activity.navigation_count == earlier_count {
            self.connection.wait(POLL_INTERVAL).await?;
        }
        self.wait_until_loaded().await
    }

    async fn wait_until_loaded(&mut self) -> Result<()> {
        // The call fails while a redirect replaces the document.
        while !self.call_function("isLoaded", &[]).await.is_ok_and(|loaded| loaded == true) {
            self.connection.wait(POLL_INTERVAL).await?;
        }
        self.ensure_reachable()
    }

    /// Returns an error if the tab shows the browser's own error page, where a check such as
    /// `expect-no` proves nothing.
    fn ensure_reachable(&self) -> Result<()> {
        match &self.connection.activity.unreachable_url {
            Some(url) => bail!("cannot load {url}"),
            None => Ok(()),
        }
    }

    /// Waits briefly for the network requests that a browser action caused, so that the next step
    /// neither cancels them nor checks the page too early.
    pub async fn settle(&mut self) -> Result<()> {
        let started = Instant::now();
        while started.elapsed() < SETTLE_TIMEOUT {
            let was_idle = self.connection.activity.pending_requests.is_empty();
            let earlier_count = self.connection.activity.request_count;
            self.connection.wait(QUIET_PERIOD).await?;
            if was_idle && self.connection.activity.request_count == earlier_count {
                break;
            }
        }
        Ok(())
    }

    /// Repeats `attempt` until it succeeds. After [`RETRY_TIMEOUT`], returns its last error.
    pub async fn retry<T>(
        &mut self,
        mut attempt: impl AsyncFnMut(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let started = Instant::now();
        loop {
            let is_last = started.elapsed() >= RETRY_TIMEOUT;
            let result = attempt(self).await;
            let result = self.ensure_reachable().and(result);
            if result.is_ok() || is_last {
                return result;
            }
            self.connection.wait(POLL_INTERVAL).await?;
        }
    }

    /// Returns the page's visible text on one line.
    pub async fn visible_text(&mut self) -> Result<String> {
        Ok(collapse_whitespace(string(&self.call_function("visibleText", &[]).await?)))
    }

    /// Runs `script` as the browser's console would, and awaits its value.
    pub async fn evaluate(&mut self, script: &str) -> Result<Evaluation> {
        let params = json!({ "expression": script, "replMode": true, "awaitPromise": true });
        let object = self.run_script("Runtime.evaluate", params).await?;
        // A remote object is also a valid argument: both have an id or a value under the same keys.
        let value = self.call_with_objects("describeValue", vec![object]).await?;
        Ok(Evaluation { is_truthy: value["isTruthy"] == true, text: string(&value["text"]).into() })
    }

    /// Calls the function `name` of the helper script `page.js` in the page, and returns its
    /// result.
    pub async fn call_function(&mut self, name: &str, arguments: &[&str]) -> Result<Value> {
        let objects = arguments.iter().map(|argument| json!({ "value": argument }));
        self.call_with_objects(name, objects.collect()).await
    }

    async fn call_with_objects(&mut self, name: &str, arguments: Vec<Value>) -> Result<Value> {
        // The script is sent every time, so that it leaves no global name in the page.
        let params = json!({ "expression": include_str!("page.js") });
        let functions = self.run_script("Runtime.evaluate", params).await?;
        let params = json!({
            "objectId": functions["objectId"],
            "functionDeclaration": format!("function (...args) {{ return this.{name}(...args) }}"),
            "arguments": arguments,
            "awaitPromise": true,
            "returnByValue": true,
        });
        Ok(self.run_script("Runtime.callFunctionOn", params).await?["value"].take())
    }

    /// Sends a DevTools command that runs JavaScript in the page. Returns the script's value as a
    /// `Runtime.RemoteObject`, or its exception as an error.
    async fn run_script(&mut self, method: &'static str, params: Value) -> Result<Value> {
        let mut response = self.connection.call(method, params).await?;
        if let Some(details) = response.get("exceptionDetails") {
            bail!("{}", describe_exception(details));
        }
        Ok(response["result"].take())
    }
}
