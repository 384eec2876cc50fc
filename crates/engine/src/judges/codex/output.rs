//! Parses the output of `codex exec --json`.

use std::time::SystemTime;

use chrono::{DateTime, Local, NaiveDateTime, NaiveTime, TimeDelta, TimeZone};
use judgectl_core::judge::Failure;
use judgectl_core::judge::Usage;
use judgectl_core::time::Timestamp;
use judgectl_sys::process::{Ending, Finished};
use serde::Deserialize;

use crate::judges::request::{Response, read_failure};

/// Phrases that identify the Codex errors which a retry cannot fix. Codex gives its errors no code.
const LASTING_ERRORS: &[&str] = &[
    "401 Unauthorized",
    "does not exist",
    "sign in again",
    "hit your usage limit",
    "Quota exceeded",
    "context window",
];

#[derive(Deserialize)]
#[serde(tag = "type")]
enum CodexEvent {
    #[serde(rename = "item.completed")]
    Item { item: Item },
    #[serde(rename = "turn.completed")]
    Completed {
        #[serde(default)]
        usage: Usage,
    },
    #[serde(rename = "turn.failed")]
    Failed { error: ErrorMessage },
    #[serde(rename = "error")]
    Error(ErrorMessage),
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Item {
    AgentMessage { text: String },
    CommandExecution { exit_code: Option<i32>, aggregated_output: String },
    McpToolCall {},
}

#[derive(Deserialize)]
struct ErrorMessage {
    message: String,
}

/// Parses a finished `codex exec` into the judge's response. Only a completed turn counts, because
/// an "OK" can come before a failure, and successful runs can contain errors.
pub fn read(finished: &Finished) -> Response {
    let mut said = Vec::new();
    let response = read_events(finished, &mut said);
    Response { said: said.join("\n"), ..response }
}

/// Parses the JSON events of a finished `codex exec` into the judge's response, and adds the
/// model's messages to `said`.
fn read_events(finished: &Finished, said: &mut Vec<String>) -> Response {
    let mut reply = String::new();
    let mut completed = None;
    let mut last_error = None;
    let mut worked = Vec::new();
    let mut seen = Vec::new();
    let failed = |message: String| Response::failure(classify(&message, Local::now()), message);
    for event in finished.stdout.lines().filter_map(|line| serde_json::from_str(line).ok()) {
        match event {
            CodexEvent::Item { item: Item::AgentMessage { text } } => {
                seen.push(text.clone());
                said.push(text.clone());
                reply = text;
            }
            CodexEvent::Item { item: Item::McpToolCall {} } => {
                seen.push("(A trial, which is shown above.)".into());
            }
            CodexEvent::Item { item: Item::CommandExecution { exit_code, aggregated_output } } => {
                // A search that finds nothing fails with no output, and is no failure to read.
                worked.push(exit_code == Some(0) || aggregated_output.is_empty());
                seen.push(aggregated_output);
            }
            CodexEvent::Completed { usage } => {
                completed = Some(Usage { read_nothing: read_failure(&worked), ..usage });
            }
            CodexEvent::Failed { error } => return failed(error.message),
            CodexEvent::Error(problem) => {
                reply.clear();
                last_error = Some(problem.message);
            }
        }
    }
    match (completed, last_error) {
        (Some(usage), _) if finished.ending.is_success() => Response::new(Ok(reply), usage),
        _ if matches!(finished.ending, Ending::TimedOut(_)) && !seen.is_empty() => {
            Response { unfinished: seen.join("\n\n"), ..Response::of_failed(finished.ending, "") }
        }
        (_, Some(last_error)) => failed(format!("{}: {last_error}", finished.ending)),
        _ => Response::of_failed(finished.ending, &finished.stderr),
    }
}

fn classify(message: &str, now: DateTime<impl TimeZone>) -> Failure {
    match reset_time(message, now) {
        Some(reset) => Failure::LimitedUntil(reset),
        None if LASTING_ERRORS.iter().any(|words| message.contains(words)) => Failure::Permanent,
        None => Failure::Transient,
    }
}

/// Parses the reset time in a Codex message such as "try again at 9:11 AM." or "Try again at Jan
/// 2nd, 2027 9:11 AM.". Both are local times.
pub fn reset_time(message: &str, now: DateTime<impl TimeZone>) -> Option<Timestamp> {
    let time = message.split_once("ry again at ")?.1.split('.').next()?;
    let today =
        NaiveTime::parse_from_str(time, "%I:%M %p").map(|time| now.date_naive().and_time(time));
    let local = today.ok().or_else(|| {
        let formats = ["st", "nd", "rd", "th"].map(|suffix| format!("%b %d{suffix}, %Y %I:%M %p"));
        formats.iter().find_map(|format| NaiveDateTime::parse_from_str(time, format).ok())
    })?;
    // The seconds are left out, so only the next minute is sure to be late enough.
    let reset = now.timezone().from_local_datetime(&local).latest()? + TimeDelta::minutes(1);
    Some(SystemTime::from(reset).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_limit_ends_in_the_minute_after_the_local_time_that_codex_names() {
        let at = |time| DateTime::parse_from_rfc3339(time).unwrap();
        let until = |time| Failure::LimitedUntil(SystemTime::from(at(time)).into());
        for (advice, failure) in [
            ("Upgrade or try again at 9:11 PM.", until("2026-12-31T12:12:00Z")),
            ("Try again at Jan 2nd, 2027 12:05 AM.", until("2027-01-01T15:06:00Z")),
            ("Try again later.", Failure::Permanent),
        ] {
            let message = format!("You’ve hit your usage limit. {advice}");
            assert_eq!(classify(&message, at("2026-12-31T08:00:00+09:00")), failure, "{advice}");
        }
    }
}
