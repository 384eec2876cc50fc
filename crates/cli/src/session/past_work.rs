//! The work that a session did before it had a goal.

use std::collections::VecDeque;

use anyhow::{Context, Result};
use judgectl_evidence::Masked;
use judgectl_evidence::activity::{Digest, Remark, redact};
use judgectl_evidence::event::LogEvent;
use judgectl_transcript::TranscriptError;

use super::connection::Connection;
use crate::logs;

/// More than a packet holds.
const MOST_EVENTS: usize = 400;
const EVENT_BYTES: usize = 16 << 10;

#[derive(Default)]
pub struct PastWork {
    /// What the person asked for, since their last goal if they set one.
    pub requests: Vec<Remark>,
    /// The latest of what happened, for the journal.
    pub events: Vec<LogEvent<Masked>>,
    /// The commit that was checked out when the session began.
    pub commit: Option<String>,
}

impl PastWork {
    pub fn of(connection: &Connection) -> Result<Self> {
        let Some(log) = logs::by_id(
            &connection.host.session,
            connection.agent_host.logs(&connection.environment),
        ) else {
            return Ok(Self::default());
        };
        let masker = connection.masker();
        let (mut digest, mut latest) = (Digest::new(&masker), VecDeque::new());
        let read = judgectl_transcript::read_path(&log, |event| {
            digest.push(event.clone());
            latest.push_back(event);
            if latest.len() > MOST_EVENTS {
                latest.pop_front();
            }
        });
        if matches!(read, Err(TranscriptError::NoActivity(_))) {
            return Ok(Self::default());
        }
        read.map_err(anyhow::Error::from)
            .with_context(|| format!("cannot read {}", log.display()))?;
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
