//! Plain text: a conversation as Claude Code's `/export` draws it, or else one long message.

use std::mem::take;

use judgectl_evidence::event::{Action, LogEvent, Status, Step};
use judgectl_evidence::plain;

use crate::claude::{prompt, tools};
use crate::lines::between_words;
use crate::timeline::Timeline;

/// Kept from each end of a text. Far more than a packet takes, so that a secret which this cut
/// leaves unrecognisable stays out of one.
const END_BYTES: usize = 256 << 10;
/// Prompts held while it is unclear whether they are only a document's block quotes.
const EARLY_PROMPTS: usize = 16;

#[derive(Default)]
pub struct Text {
    /// Set by the first line that only a conversation would have.
    conversation: bool,
    prose: Clip,
    prompts: Vec<String>,
    speaker: Speaker,
    body: Clip,
    /// What follows `⎿`.
    result: Option<Clip>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Speaker {
    #[default]
    Host,
    Person,
    Agent,
}

impl Text {
    /// A copy of a terminal's screen has colour codes around the marks that tell who speaks.
    pub fn line(&mut self, line: &str, timeline: &mut Timeline) {
        plain(line).split('\n').for_each(|line| self.plain_line(line, timeline));
    }

    fn plain_line(&mut self, line: &str, timeline: &mut Timeline) {
        if !self.conversation {
            self.prose.push(line);
        }
        if let Some(summary) = folded(line) {
            self.conversation = true;
            self.end_block(timeline);
            self.speaker = Speaker::Host;
            let action = Action::Other { tool: "folded".into(), input: summary.into() };
            let step = Step { action, status: Status::Unknown, output: String::new() };
            timeline.push(LogEvent::Step(step));
        } else if let Some((speaker, rest)) = opening(line) {
            self.end_block(timeline);
            self.conversation |= speaker == Speaker::Agent
                && (line.starts_with('⏺') || !self.prompts.is_empty() || call(rest).is_some());
            self.speaker = speaker;
            self.body.push(rest);
        } else if let Some(rest) = line.trim_start().strip_prefix('⎿') {
            self.result.get_or_insert_default().push(rest.trim_start());
        } else if let Some(result) = &mut self.result {
            result.push(line.strip_prefix("     ").unwrap_or(line));
        } else {
            self.body.push(line.strip_prefix("  ").unwrap_or(line));
        }
    }

    pub fn finish(&mut self, timeline: &mut Timeline) {
        self.end_block(timeline);
        let prose = self.prose.take();
        if !self.conversation && !prose.is_empty() {
            timeline.push(LogEvent::Message(prose));
        }
    }

    fn end_block(&mut self, timeline: &mut Timeline) {
        let body = self.body.take();
        let result = self.result.take().map(|mut result| result.take());
        // The host answers a command such as /model on the spot.
        let local = body.starts_with('/') && result.is_some() && !body.starts_with("/goal ");
        if self.speaker == Speaker::Person && (!local || body.starts_with("/judge")) {
            if self.prompts.len() == EARLY_PROMPTS {
                self.prompts.remove(0);
            }
            self.prompts.push(body.clone());
        }
        if !self.conversation {
            return;
        }
        self.prompts.drain(..).for_each(|text| prompt::push(&[text], timeline));
        if self.speaker == Speaker::Agent && !body.is_empty() && !is_notice(&body) {
            timeline.push(match call(&body) {
                Some(action) => LogEvent::Step(Step {
                    action,
                    status: result.as_deref().map_or(Status::Unknown, status),
                    output: result.unwrap_or_default(),
                }),
                None => LogEvent::Message(body),
            });
        }
    }
}

fn opening(line: &str) -> Option<(Speaker, &str)> {
    let mut chars = line.chars();
    let speaker = match chars.next()? {
        '>' | '❯' => Speaker::Person,
        '●' | '⏺' => Speaker::Agent,
        '✻' | '∴' | '※' => Speaker::Host,
        _ => return None,
    };
    chars.next().is_none_or(char::is_whitespace).then_some((speaker, chars.as_str()))
}

/// Newer hosts draw a run of calls as one line: `Ran 9 shell commands (ctrl+o to expand)`.
fn folded(line: &str) -> Option<&str> {
    let summary = line.strip_suffix(" (ctrl+o to expand)")?;
    let summary = ["  ", "● ", "⏺ "].iter().find_map(|margin| summary.strip_prefix(margin))?;
    summary.starts_with(char::is_uppercase).then_some(summary)
}

/// The host draws some lines of its own with the agent's bullet.
fn is_notice(text: &str) -> bool {
    text.starts_with("API Error")
        || text == "Update Todos"
        || text.starts_with("Background command \"")
        || (text.starts_with("Ran ") && text.trim_end_matches('s').ends_with(" stop hook"))
}

/// `Bash(cargo test)`, under the name that the screen gives the tool.
fn call(text: &str) -> Option<Action> {
    let (tool, input) = text.strip_suffix(')')?.split_once('(')?;
    let one_word = tool.starts_with(char::is_uppercase) && tool.chars().all(char::is_alphanumeric);
    let input = input.replace("\n    ", "\n");
    Some(match tool {
        "Bash" | "PowerShell" => Action::Shell { command: input },
        "Update" | "Edit" | "Write" | "Create" => {
            Action::Edit { path: input, old: String::new(), new: String::new() }
        }
        "Read" | "Search" | "List" | "Fetch" | "Web Search" => {
            Action::Read { tool: tool.into(), target: input }
        }
        _ if one_word => Action::Other { tool: tool.into(), input },
        _ => return None,
    })
}

fn status(result: &str) -> Status {
    let opens = |openings: &[&str]| openings.iter().any(|opening| result.starts_with(opening));
    match tools::status(result, opens(&["Error:", "Error editing", "Error writing"])) {
        _ if opens(&["User rejected", "Tool use rejected"]) => Status::Refused,
        Status::Ok if opens(&["Interrupted", "Running"]) || result.contains("… +") => {
            Status::Unknown
        }
        status => status,
    }
}

/// Lines of text, of which only the two ends are kept.
#[derive(Default)]
struct Clip {
    text: String,
    dropped: usize,
}

impl Clip {
    fn push(&mut self, line: &str) {
        self.text.extend([line, "\n"]);
        if self.text.len() > 4 * END_BYTES {
            self.cut();
        }
    }

    /// Drops the middle, and returns where it was.
    fn cut(&mut self) -> usize {
        let start = between_words(&self.text, END_BYTES);
        let end = between_words(&self.text, self.text.len().saturating_sub(END_BYTES));
        if start < end {
            self.text.drain(start..end);
            self.dropped += end - start;
        }
        start
    }

    fn take(&mut self) -> String {
        let at = self.cut();
        let Self { mut text, dropped } = take(self);
        if dropped > 0 {
            text.insert_str(at, &format!("\n[… {dropped} bytes left out …]\n"));
        }
        text.trim().into()
    }
}
