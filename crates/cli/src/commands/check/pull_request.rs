//! Reads the goal from the file in which GitHub describes a pull request.

use std::path::Path;

use anyhow::Result;
use judgectl_core::goal::pull_request::{goal_text, packet_bytes_for};
use judgectl_engine::config::{Config, PACKET_BYTES};
use judgectl_engine::goal::request::GoalRequest;
use judgectl_messages::{Explain, errors};
use judgectl_sys::text;
use serde::Deserialize;

/// The size limit for a pull request's event file. GitHub sends no larger event.
const MAX_EVENT_BYTES: u64 = 25 << 20;

errors! {
    enum PullRequestError {
        NoPullRequest { path: String } =>
            "{path} describes no pull request" "{path} にプルリクエストの情報がありません",
            hint "Name the file of a pull_request event, or give the goal yourself."
                "pull_request イベントのファイルを指定するか、ゴールを直接指定してください。";
    }
}

#[derive(Deserialize)]
struct Event {
    pull_request: PullRequest,
}

#[derive(Deserialize)]
struct PullRequest {
    #[serde(default)]
    title: String,
    body: Option<String>,
    user: Option<User>,
}

#[derive(Deserialize)]
struct User {
    #[serde(rename = "type", default)]
    kind: String,
}

/// Returns `request` with the goal of the pull request in the event file at `path`, and with a
/// packet size limit that has room for that goal, unless a limit was already given.
pub fn with_goal(mut request: GoalRequest, path: &Path, config: &Config) -> Result<GoalRequest> {
    let event: Event = serde_json::from_str(&text::read(path, MAX_EVENT_BYTES)?)
        .explain(|| PullRequestError::NoPullRequest { path: path.display().to_string() })?;
    let PullRequest { title, body, user } = event.pull_request;
    let is_by_bot = user.is_some_and(|user| user.kind == "Bot");
    request.text = goal_text(&title, &body.unwrap_or_default(), is_by_bot);
    let room = packet_bytes_for(&request.text, config.max_packet_bytes);
    request.limits.packet_bytes.get_or_insert(room.min(*PACKET_BYTES.end()));
    Ok(request)
}
