//! Events in the order they began, held back until the calls among them have their results.

use std::collections::VecDeque;

use judgectl_evidence::event::{Action, LogEvent, Status, Step};

/// Past either limit, the oldest call stops waiting and leaves as it stands.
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
    /// The id of the result that this step waits for.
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
    /// A record with no time of its own keeps that of the one before.
    pub fn set_time(&mut self, time: &str) {
        if !time.is_empty() && time.len() < 64 {
            time.clone_into(&mut self.time);
        }
    }

    pub fn push(&mut self, event: LogEvent) {
        self.push_entry(None, event);
    }

    /// For what a host logs twice in a row, in two forms.
    pub fn push_once(&mut self, event: LogEvent) {
        if self.entries.back().is_none_or(|last| last.event != event) {
            self.push(event);
        }
    }

    /// Adds a message, or extends the last event if that is a message of the same reply.
    pub fn say(&mut self, reply: &str, text: &str) {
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

    pub fn call(&mut self, id: &str, actions: Vec<Action>) {
        for action in actions {
            let step = Step { action, status: Status::Unknown, output: String::new() };
            self.push_entry(Some(id.to_owned()), LogEvent::Step(step));
        }
    }

    /// Updates the steps that wait for `id`, which then wait for `next`, if anything.
    /// Returns whether there were any.
    pub fn update(&mut self, id: &str, next: Option<&str>, mut f: impl FnMut(&mut Step)) -> bool {
        let mut found = false;
        for entry in self.entries.iter_mut().filter(|entry| entry.awaits.as_deref() == Some(id)) {
            self.bytes -= entry.bytes();
            entry.awaits = next.map(str::to_owned);
            if let LogEvent::Step(step) = &mut entry.event {
                f(step);
            }
            self.bytes += entry.bytes();
            found = true;
        }
        found
    }

    /// A result whose call was lost can still show a failure.
    pub fn orphan(&mut self, status: Status, output: String) {
        let action = Action::Other { tool: "unknown".into(), input: String::new() };
        self.push(LogEvent::Step(Step { action, status, output }));
    }

    /// The oldest event, if nothing can change it now. The newest stays, since the next record
    /// may repeat or extend it.
    pub fn pop_settled(&mut self) -> Option<(String, LogEvent)> {
        let full = self.entries.len() > MAX_EVENTS || self.bytes > MAX_BYTES;
        let settled = self.entries.len() > 1 && (full || self.entries[0].awaits.is_none());
        if settled { self.pop() } else { None }
    }

    /// The oldest event and its time.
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
