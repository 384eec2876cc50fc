//! Sends DevTools commands to one tab, and handles its events while it waits for the responses.
//!
//! Only chromiumoxide's connection is used, with plain JSON. Its `Browser` and `Page` would link
//! the types of the whole protocol into the binary that every hook starts.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use chromiumoxide::cdp::browser_protocol::target::SessionId;
use chromiumoxide::error::CdpError;
use chromiumoxide::types::{CallId, CdpJsonEventMessage, Message, Response};
use futures_util::StreamExt;
use serde_json::{Value, json};
use tokio::time::{Instant, timeout, timeout_at};

use crate::events::{self, string};
use crate::output::Output;

/// The time limit for one DevTools command. It also bounds the commands that run outside any
/// browser step, which no step's time limit covers.
const COMMAND_TIMEOUT: Duration = Duration::from_secs(60);

pub struct Connection<'a> {
    socket: chromiumoxide::Connection<CdpJsonEventMessage>,
    session: Option<SessionId>,
    pub output: Output<'a>,
    pub activity: Activity,
}

/// The state of the browser tab, as its DevTools events report it.
#[derive(Default)]
pub struct Activity {
    /// The number of documents that the main frame has started to show.
    pub navigation_count: usize,
    /// The URL that could not be loaded, if the main frame shows the browser's error page.
    pub unreachable_url: Option<String>,
    /// The number of network requests that the page has sent.
    pub request_count: usize,
    /// The ids of the page's network requests that have no response yet.
    pub pending_requests: BTreeSet<String>,
    has_crashed: bool,
}

impl<'a> Connection<'a> {
    /// Connects to the browser at `endpoint`, and attaches to a new tab.
    pub async fn open(endpoint: &str, output: Output<'a>) -> Result<Self> {
        let socket = timeout(COMMAND_TIMEOUT, chromiumoxide::Connection::connect(endpoint)).await;
        let socket = socket?.context("cannot connect to the browser")?;
        let mut connection = Self { socket, session: None, output, activity: Activity::default() };
        let tab = connection.call("Target.createTarget", json!({ "url": "about:blank" })).await?;
        let params = json!({ "targetId": tab["targetId"], "flatten": true });
        let attached = connection.call("Target.attachToTarget", params).await?;
        connection.session = Some(SessionId::new(string(&attached["sessionId"])));
        for method in ["Page.enable", "Runtime.enable", "Log.enable", "Network.enable"] {
            connection.call(method, json!({})).await?;
        }
        Ok(connection)
    }

    /// Sends a DevTools command to the browser, and returns its result.
    pub async fn call(&mut self, method: &'static str, params: Value) -> Result<Value> {
        let id = self.send(method, params)?;
        let deadline = Instant::now() + COMMAND_TIMEOUT;
        loop {
            let Ok(received) = timeout_at(deadline, self.receive()).await else {
                bail!("the browser did not answer {method}");
            };
            let Some(response) = received?.filter(|response| response.id == id) else { continue };
            if let Some(error) = response.error {
                bail!("{method} failed: {}", error.message);
            }
            return Ok(response.result.unwrap_or_default());
        }
    }

    /// Handles the browser's DevTools events for `duration`. Use this method in place of a sleep,
    /// or a dialog would block the page.
    pub async fn wait(&mut self, duration: Duration) -> Result<()> {
        let deadline = Instant::now() + duration;
        // A timeout does not fire while messages keep arriving, so the time is checked as well.
        while Instant::now() < deadline {
            if let Ok(received) = timeout_at(deadline, self.receive()).await {
                received?;
            }
        }
        Ok(())
    }

    fn send(&mut self, method: &'static str, params: Value) -> Result<CallId> {
        Ok(self.socket.submit_command(method.into(), self.session.clone(), params)?)
    }

    /// Receives one DevTools message. Returns it if it is a command's response. If it is an event,
    /// handles it and returns `None`.
    async fn receive(&mut self) -> Result<Option<Response>> {
        ensure!(!self.activity.has_crashed, "the page crashed");
        match self.socket.next().await {
            Some(Ok(Message::Response(response))) => return Ok(Some(response)),
            Some(Ok(Message::Event(event))) => self.handle(&event.method, &event.params)?,
            // A JavaScript string can hold half of a surrogate pair, which a Rust string cannot.
            Some(Err(CdpError::InvalidMessage(..))) => {
                self.output.page_message("a message from the page is not valid Unicode");
            }
            Some(Err(_)) | None => bail!("the browser closed the connection"),
        }
        Ok(None)
    }

    fn handle(&mut self, method: &str, params: &Value) -> Result<()> {
        if let Some(message) = events::describe(method, params) {
            self.output.page_message(&message);
        }
        if method == "Page.javascriptDialogOpening" {
            let answer = json!({ "accept": true, "promptText": string(&params["defaultPrompt"]) });
            self.send("Page.handleJavaScriptDialog", answer)?;
        }
        self.activity.update(method, params);
        Ok(())
    }
}

impl Activity {
    fn update(&mut self, method: &str, params: &Value) {
        match method {
            "Page.frameNavigated" if params["frame"]["parentId"].is_null() => {
                self.navigation_count += 1;
                self.unreachable_url = params["frame"]["unreachableUrl"].as_str().map(Into::into);
                self.pending_requests.clear();
            }
            "Network.requestWillBeSent" => {
                self.request_count += 1;
                self.pending_requests.insert(string(&params["requestId"]).to_owned());
            }
            // A stream never finishes loading, so the start of the response counts as its end.
            "Network.responseReceived" | "Network.loadingFailed" => {
                self.pending_requests.remove(string(&params["requestId"]));
            }
            "Inspector.targetCrashed" => self.has_crashed = true,
            _ => {}
        }
    }
}
