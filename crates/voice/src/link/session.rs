//! In a session: orders for the mod go to standard output, and judgectl's hooks bring notes to the
//! listening socket that judgectl gave this process as its standard input.

use std::io::{self, BufRead, BufReader};
use std::os::fd::AsFd;
use std::os::unix::net::UnixListener;
use std::thread;

use judgectl_core::voice::VoiceOrder;
use judgectl_evidence::Masked;
use judgectl_messages::Language;
use judgectl_sys::process_info;
use tokio::sync::mpsc::UnboundedSender;
use unicode_width::UnicodeWidthStr;

use super::{Link, print_line};
use crate::conversation::{Event, Line, Report, Speaker};

/// The band has one row for them, and the last words matter most.
const SHOWN_COLUMNS: usize = 60;

pub struct Session {
    host: u32,
    server: String,
    is_connected: bool,
    words: String,
}

impl Session {
    pub fn open(host: u32, server: String, events: UnboundedSender<Event>) -> io::Result<Self> {
        let listener = UnixListener::from(io::stdin().as_fd().try_clone_to_owned()?);
        // One hook at a time, so that the notes keep their order.
        thread::spawn(move || {
            let lines = listener
                .incoming()
                .flatten()
                .flat_map(|hook| BufReader::new(hook).lines().map_while(Result::ok));
            let mut notes = lines.filter_map(|line| serde_json::from_str(&line).ok());
            notes.try_for_each(|note| events.send(Event::Session(note)))
        });
        Ok(Self { host, server, is_connected: false, words: String::new() })
    }

    fn band(&self, say: Language) -> VoiceOrder {
        VoiceOrder::Show {
            microphone: say.voice_microphone(),
            destination: match self.is_connected {
                true => say.voice_goes_to(&self.server),
                false => say.voice_connecting(&self.server),
            },
            words: self.words.clone(),
        }
    }
}

impl Link for Session {
    fn report(&mut self, report: Report, say: Language) -> io::Result<()> {
        match report {
            Report::Connecting => self.is_connected = false,
            Report::Listening => self.is_connected = true,
            Report::Heard(words) => self.words = say.voice_heard(&last_words(&words)),
            Report::Said(_) => return Ok(()),
            Report::Notice(text) => return log(&text),
            Report::Request { text, is_answer, context } => {
                return print_line(&submission(&text, is_answer, &context, say));
            }
            Report::Proposal { goal, criteria } => return print_line(&proposal(&goal, &criteria)),
        }
        print_line(&self.band(say))
    }

    /// A host that is killed signals nobody.
    fn is_wanted(&self) -> bool {
        process_info::is_alive(self.host)
    }
}

/// The host's log takes one line at a time.
pub fn log(text: &str) -> io::Result<()> {
    text.lines().try_for_each(|line| print_line(&VoiceOrder::Log { text: line.into() }))
}

fn last_words(words: &Masked) -> String {
    let words = words.on_one_line();
    let starts = words.char_indices().rev().map(|(start, _)| start);
    match starts.take_while(|start| words[*start..].width() <= SHOWN_COLUMNS).last() {
        Some(start @ 1..) => format!("…{}", &words[start..]),
        _ => words.into(),
    }
}

/// Claude has had the conversation up to the last request, so it gets what is new since.
fn submission(text: &str, is_answer: bool, context: &[Line], say: Language) -> VoiceOrder {
    // An answer goes to the judges as it was read back, with nothing that was not.
    if is_answer {
        return VoiceOrder::Submit { prompt: say.prompt_spoken_answer(text), is_answer };
    }
    let quote = |line: &Line| match line.from {
        Speaker::Person => say.prompt_person_said(&line.text.on_one_line()),
        _ => say.prompt_voice_said(&line.text.on_one_line()),
    };
    let mut lines = vec![say.prompt_spoken(text), String::new()];
    lines.extend(context.iter().filter(|line| line.is_new).map(quote));
    lines.push(say.prompt_spoken_note());
    VoiceOrder::Submit { prompt: lines.join("\n"), is_answer }
}

/// `--` ends the options, so that speech cannot name a gate, which is a shell command.
fn proposal(goal: &str, criteria: &[Masked]) -> VoiceOrder {
    let criteria: String = criteria.iter().map(|criterion| format!("\n- {criterion}")).collect();
    VoiceOrder::Propose { command: format!("/judge -- {goal}{criteria}") }
}
