//! A queue of events in the order in which they began. Events are held back until the tool calls
//! before them have their results.

use std::collections::VecDeque;

use judgectl_evidence::event::{Action, LogEvent, Status, Step};

/// The maximum number of log events that are queued while tool calls wait for their results. Beyond
/// this limit or [`MAX_BYTES`], the oldest call is emitted without its result.
const MAX_EVENTS: usize = 1024;
const MAX_BYTES: usize = 8 << 20;

#[derive(Default)]
pub struct Timeline {
    entries: VecDeque<Entry>,
    bytes: usize,
    time: String,
    reply: String,
}

struct Entry {
    time: String,
    /// The id of the tool call or running process whose result this queued step is waiting for.
    awaits: Option<String>,
    event: LogEvent,
}

impl Entry {
    fn bytes(&self) -> usize {
        let event = match &self.event {
            LogEvent::Prompt(text) | LogEvent::Goal(text) | LogEvent::Message(text) => text.len(),
            LogEvent::Step(Step { action, output, .. }) => match action {
                Action::Shell { command } => output.len() + command.len(),
                Action::Edit { path, old, new } => {
                    output.len() + path.len() + old.len() + new.len()
                }
                Action::Read { tool, target: input } | Action::Other { tool, input } => {
                    output.len() + tool.len() + input.len()
                }
            },
        };
        event + self.time.len() + self.awaits.as_ref().map_or(0, String::len)
    }
}

impl Timeline {
    /// Sets the timestamp for the events that follow. An empty or implausibly long `time` is
    /// ignored, so that its record keeps the timestamp of the previous one.
    pub fn set_time(&mut self, time: &str) {
        if !time.is_empty() && time.len() < 64 {
            time.clone_into(&mut self.time);
        }
    }

    pub fn push(&mut self, event: LogEvent) {
        self.push_entry(None, event);
    }

    /// Adds `event` to the queue unless it equals the last event. Claude Code and Codex log some
    /// events twice in a row, in two forms.
    pub fn push_once(&mut self, event: LogEvent) {
        if self.entries.back().is_none_or(|last| last.event != event) {
            self.push(event);
        }
    }

    /// Adds a message from the agent. If the last event is a message with the same `reply` id, the
    /// text is appended to that message instead.
    pub fn push_message(&mut self, reply: &str, text: &str) {
        match self.entries.back_mut() {
            Some(Entry { event: LogEvent::Message(message), .. })
                if !reply.is_empty() && reply == self.reply && message.len() < MAX_BYTES =>
            {
                message.extend(["\n\n", text]);
                self.bytes += 2 + text.len();
            }
            _ => self.push(LogEvent::Message(text.to_owned())),
        }
        reply.clone_into(&mut self.reply);
    }

    /// Adds a step for each of `actions`. The steps wait for the result of the tool call `id`.
    pub fn push_call(&mut self, id: &str, actions: Vec<Action>) {
        for action in actions {
            let step = Step { action, status: Status::Unknown, output: String::new() };
            self.push_entry(Some(id.to_owned()), LogEvent::Step(step));
        }
    }

    /// Calls `apply` on each queued step that waits for the tool result with this `id`, and returns
    /// whether there were any. Those steps then wait for the result with the id `next`, or are
    /// complete if `next` is `None`.
    pub fn update(
        &mut self,
        id: &str,
        next: Option<&str>,
        mut apply: impl FnMut(&mut Step),
    ) -> bool {
        let mut found = false;
        for entry in self.entries.iter_mut().filter(|entry| entry.awaits.as_deref() == Some(id)) {
            self.bytes -= entry.bytes();
            entry.awaits = next.map(str::to_owned);
            if let LogEvent::Step(step) = &mut entry.event {
                apply(step);
            }
            self.bytes += entry.bytes();
            found = true;
        }
        found
    }

    /// Adds a tool result whose call is missing from the log, since it can still show a failure.
    pub fn push_orphan_result(&mut self, status: Status, output: String) {
        let action = Action::Other { tool: "unknown".into(), input: String::new() };
        self.push(LogEvent::Step(Step { action, status, output }));
    }

    /// Removes and returns the oldest event if no later record can change it, or if the queue is
    /// full. The newest event always stays, since the next record may repeat or extend it.
    pub fn pop_settled(&mut self) -> Option<(String, LogEvent)> {
        let full = self.entries.len() > MAX_EVENTS || self.bytes > MAX_BYTES;
        let settled = self.entries.len() > 1 && (full || self.entries[0].awaits.is_none());
        if settled { self.pop() } else { None }
    }

    /// Removes and returns the oldest event with its timestamp, even if it still waits for a
    /// result.
    pub fn pop(&mut self) -> Option<(String, LogEvent)> {
        let entry = self.entries.pop_front()?;
        self.bytes -= entry.bytes();
        Some((entry.time, entry.event))
    }

    fn push_entry(&mut self, awaits: Option<String>, event: LogEvent) {
        let entry = Entry { time: self.time.clone(), awaits, event };
        self.bytes += entry.bytes();
        self.entries.push_back(entry);
    }
}
