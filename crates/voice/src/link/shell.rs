//! Shell mode: requests are printed to standard output, and each line of standard input is spoken.

use std::io::{
    BufRead, Write, {self},
};
use std::thread;

use judgectl_core::voice::SessionNote;
use judgectl_evidence::Masked;
use judgectl_messages::Language;
use judgectl_sys::process_info;
use serde_json::json;
use tokio::sync::mpsc::UnboundedSender;

use super::{Link, print_line};
use crate::conversation::{Event, Report};

pub struct Shell {
    server: String,
    parent: u32,
}

impl Shell {
    pub fn open(
        server: String,
        mask: impl Fn(&str) -> Masked + Send + 'static,
        events: UnboundedSender<Event>,
    ) -> Self {
        thread::spawn(move || {
            for line in io::stdin().lock().split(b'\n').map_while(Result::ok) {
                let answer = mask(&String::from_utf8_lossy(&line)).trimmed();
                if !answer.is_empty() {
                    events.send(Event::Session(SessionNote::Answered(answer)))?;
                    events
                        .send(Event::Session(SessionNote::TurnEnded { lead: Some("".into()) }))?;
                }
            }
            events.send(Event::AnswersEnded)
        });
        Self { server, parent: process_info::parent() }
    }
}

impl Link for Shell {
    fn report(&mut self, report: Report, language: Language) -> io::Result<()> {
        let microphone = language.voice_microphone();
        let line = match report {
            Report::Request { text, context, .. } => {
                return print_line(&json!({ "request": text, "context": context }));
            }
            Report::Proposal { .. } => return Ok(()),
            Report::Connecting => {
                format!("{microphone} · {}", language.voice_connecting(&self.server))
            }
            Report::Listening => format!("{microphone} · {}", language.voice_goes_to(&self.server)),
            Report::Heard(words) => language.voice_heard(&words),
            Report::Said(words) => language.voice_said(&words),
            Report::Notice(text) => text.into(),
        };
        writeln!(io::stderr(), "{line}")
    }

    fn is_wanted(&self) -> bool {
        process_info::parent() == self.parent
    }
}
