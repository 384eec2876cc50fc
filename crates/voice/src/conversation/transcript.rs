//! The latest of the conversation as text, for a new connection and for Claude.

use std::collections::VecDeque;

use judgectl_evidence::{Masked, masked};
use serde::Serialize;

use crate::realtime::ClientEvent;

const MOST_LINES: usize = 40;
const LINE_BYTES: usize = 3000;

#[derive(Default)]
pub struct Transcript(VecDeque<Line>);

#[derive(Clone, Debug, Serialize)]
pub struct Line {
    pub from: Speaker,
    pub text: Masked,
    /// Whether no request has carried it yet.
    #[serde(skip)]
    pub is_new: bool,
    /// The item of the person's speech whose text has yet to come.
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

    /// Keeps the place of what the person has just said.
    pub fn expect(&mut self, item_id: String) {
        let (from, text) = (Speaker::Person, Masked::default());
        self.push(Line { from, text, is_new: true, awaits: Some(item_id) });
    }

    pub fn fill_in(&mut self, item_id: &str, text: &Masked) {
        match self.0.iter_mut().find(|line| line.awaits.as_deref() == Some(item_id)) {
            Some(line) => (line.text, line.awaits) = (text.trimmed().clip(LINE_BYTES), None),
            None => self.add(Speaker::Person, text),
        }
    }

    /// Whether the text of the person's last words has yet to come.
    pub fn is_behind(&self) -> bool {
        let last = self.0.iter().rfind(|line| line.from == Speaker::Person);
        last.is_some_and(|line| line.awaits.is_some())
    }

    /// What the person and the voice said, for a request. The session knows its own part.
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
        if self.0.len() == MOST_LINES {
            self.0.pop_front();
        }
        self.0.push_back(line);
    }
}

/// It holds the agent's words, so it does not get the weight of a system message.
pub fn from_session(text: &Masked) -> ClientEvent {
    ClientEvent::UserText(masked!("[Session] {}", text))
}
