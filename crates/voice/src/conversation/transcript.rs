//! The recent conversation as text, which is sent to a new connection and to Claude.

use std::collections::VecDeque;

use judgectl_evidence::{Masked, masked};
use serde::Serialize;

use crate::realtime::ClientEvent;

const MAX_LINES: usize = 40;
const LINE_BYTES: usize = 3000;

#[derive(Default)]
pub struct Transcript(VecDeque<Line>);

#[derive(Clone, Debug, Serialize)]
pub struct Line {
    pub from: Speaker,
    pub text: Masked,
    /// Whether this transcript line has not yet been sent to the agent with any spoken request.
    #[serde(skip)]
    pub is_new: bool,
    /// The id of the speech item whose transcript this line is still waiting for.
    #[serde(skip)]
    awaits: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Speaker {
    Person,
    Voice,
    Session,
}

impl Transcript {
    pub fn add(&mut self, from: Speaker, text: &Masked) {
        self.push(Line { from, text: text.trimmed().clip(LINE_BYTES), is_new: true, awaits: None });
    }

    /// Reserves a line for what the person has just said, whose transcript arrives later.
    pub fn expect(&mut self, item_id: String) {
        self.push(Line {
            from: Speaker::Person,
            text: Masked::default(),
            is_new: true,
            awaits: Some(item_id),
        });
    }

    pub fn fill_in(&mut self, item_id: &str, text: &Masked) {
        match self.0.iter_mut().find(|line| line.awaits.as_deref() == Some(item_id)) {
            Some(line) => {
                line.text = text.trimmed().clip(LINE_BYTES);
                line.awaits = None;
            }
            None => self.add(Speaker::Person, text),
        }
    }

    /// Returns whether the transcript of the person's latest speech has not arrived yet.
    pub fn is_behind(&self) -> bool {
        let last = self.0.iter().rfind(|line| line.from == Speaker::Person);
        last.is_some_and(|line| line.awaits.is_some())
    }

    /// Returns what the person and the voice model said, as context for a request, and marks it as
    /// sent. The session's own lines are left out, because it already has them.
    pub fn hand_over(&mut self) -> Vec<Line> {
        let lines = self.lines().filter(|line| line.from != Speaker::Session).cloned().collect();
        self.0.iter_mut().for_each(|line| line.is_new = line.awaits.is_some());
        lines
    }

    pub fn replay(&self) -> impl Iterator<Item = ClientEvent> {
        self.lines().map(|line| match line.from {
            Speaker::Person => ClientEvent::UserText(line.text.clone()),
            Speaker::Voice => ClientEvent::AssistantText(line.text.clone()),
            Speaker::Session => from_session(&line.text),
        })
    }

    fn lines(&self) -> impl Iterator<Item = &Line> {
        self.0.iter().filter(|line| !line.text.is_empty())
    }

    fn push(&mut self, line: Line) {
        if self.0.len() == MAX_LINES {
            self.0.pop_front();
        }
        self.0.push_back(line);
    }
}

/// Wraps an update from the Claude Code session as a user message. It is not a system message,
/// because it can contain the agent's words.
pub fn from_session(text: &Masked) -> ClientEvent {
    ClientEvent::UserText(masked!("[Session] {}", text))
}
