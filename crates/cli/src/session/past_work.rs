//! The work that a session did before it had a goal.

use std::collections::VecDeque;

use anyhow::Result;
use judgectl_evidence::Masked;
use judgectl_evidence::activity::{Digest, Remark, redact};
use judgectl_evidence::event::LogEvent;
use judgectl_messages::{Explain, errors};
use judgectl_transcript::TranscriptError;

use super::connection::Connection;
use crate::logs;

/// How many of the session's latest events are kept. This is more than a judge's packet holds.
const MAX_EVENTS: usize = 400;
const EVENT_BYTES: usize = 16 << 10;

errors! {
    enum PastWorkError {
        UnreadableLog { path: String } =>
            "cannot read {path}" "{path} を読み込めません",
            hint "Type the goal out and leave off --base, so that the session's log is not needed."
                "--base を付けずにゴールを入力すれば、セッションのログは不要です。";
    }
}

#[derive(Default)]
pub struct PastWork {
    /// The person's requests, starting from their last goal if they set one.
    pub requests: Vec<Remark>,
    /// The session's latest events, to be copied into the journal.
    pub events: Vec<LogEvent<Masked>>,
    /// The commit that was checked out when the session began.
    pub commit: Option<String>,
}

impl PastWork {
    /// Reads the past work from the session's log. It is empty if the session has no log yet.
    pub fn of(connection: &Connection) -> Result<Self> {
        let Some(log) = logs::by_id(
            &connection.host.session,
            connection.agent_host.logs(&connection.environment),
        ) else {
            return Ok(Self::default());
        };
        let masker = connection.masker();
        let mut digest = Digest::new(&masker);
        let mut latest = VecDeque::new();
        let read = judgectl_transcript::read_path(&log, |event| {
            digest.push(event.clone());
            latest.push_back(event);
            if latest.len() > MAX_EVENTS {
                latest.pop_front();
            }
        });
        if matches!(read, Err(TranscriptError::NoActivity(_))) {
            return Ok(Self::default());
        }
        read.explain(|| PastWorkError::UnreadableLog { path: log.display().to_string() })?;
        let cut = |text: String| masker.mask(&text).excerpt(EVENT_BYTES);
        let events = latest.into_iter().map(|event| match event {
            LogEvent::Prompt(text) | LogEvent::Goal(text) => LogEvent::Prompt(cut(text)),
            LogEvent::Message(text) => LogEvent::Message(cut(text)),
            LogEvent::Step(step) => LogEvent::Step(redact(step, &masker, EVENT_BYTES)),
        });
        Ok(Self {
            events: events.collect(),
            requests: digest.finish().requests,
            commit: logs::commit_at_start(&log, &connection.folder),
        })
    }
}
