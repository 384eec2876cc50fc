//! Session mode: orders for the mod are printed to standard output. judgectl's hooks send notes to
//! a listening socket, which judgectl passed to this process as its standard input.

use std::io::{
    BufRead, BufReader, {self},
};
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

/// The width at which the person's last words are shown, since the status band above the prompt has
/// only one row for them.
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

    fn band(&self, language: Language) -> VoiceOrder {
        VoiceOrder::Show {
            microphone: language.voice_microphone(),
            destination: if self.is_connected {
                language.voice_goes_to(&self.server)
            } else {
                language.voice_connecting(&self.server)
            },
            words: self.words.clone(),
        }
    }
}

impl Link for Session {
    fn report(&mut self, report: Report, language: Language) -> io::Result<()> {
        match report {
            Report::Connecting => self.is_connected = false,
            Report::Listening => self.is_connected = true,
            Report::Heard(words) => self.words = language.voice_heard(&last_words(&words)),
            Report::Said(_) => return Ok(()),
            Report::Notice(text) => return log(&text),
            Report::Request { text, is_answer, context } => {
                return print_line(&submission(&text, is_answer, &context, language));
            }
            Report::Proposal { goal, criteria } => return print_line(&proposal(&goal, &criteria)),
        }
        print_line(&self.band(language))
    }

    /// Returns whether the host is still running. This is polled, because a killed host sends no
    /// signal.
    fn is_wanted(&self) -> bool {
        process_info::is_alive(self.host)
    }
}

/// Writes `text` to the host's log, one line at a time as the host requires.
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

/// Builds the prompt for a spoken request. It quotes only the conversation since the previous
/// request, because Claude already has the rest.
fn submission(text: &str, is_answer: bool, context: &[Line], language: Language) -> VoiceOrder {
    // An answer goes to the judges exactly as it was read back, with no other text from the
    // conversation.
    if is_answer {
        return VoiceOrder::Submit { prompt: language.prompt_spoken_answer(text), is_answer };
    }
    let quote = |line: &Line| match line.from {
        Speaker::Person => language.prompt_person_said(&line.text.on_one_line()),
        _ => language.prompt_voice_said(&line.text.on_one_line()),
    };
    let mut lines = vec![language.prompt_spoken(text), String::new()];
    lines.extend(context.iter().filter(|line| line.is_new).map(quote));
    lines.push(language.prompt_spoken_note());
    VoiceOrder::Submit { prompt: lines.join("\n"), is_answer }
}

/// Builds the `/judge` command for a spoken goal. `--` ends the options, so that speech cannot add
/// a gate, which would be run as a shell command.
fn proposal(goal: &str, criteria: &[Masked]) -> VoiceOrder {
    let criteria: String = criteria.iter().map(|criterion| format!("\n- {criterion}")).collect();
    VoiceOrder::Propose { command: format!("/judge -- {goal}{criteria}") }
}
