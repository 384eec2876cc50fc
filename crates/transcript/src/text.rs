//! Reads plain text, either as a conversation in the layout of Claude Code's `/export`, or else as
//! one long message.

use std::mem::take;

use judgectl_evidence::event::{Action, LogEvent, Status, Step};
use judgectl_evidence::plain;

use crate::claude::{prompt, tools};
use crate::lines::between_words;
use crate::timeline::Timeline;

/// The number of bytes kept from each end of a long text when its middle is dropped. It is far more
/// than a judge is sent, so a secret that is cut in two, and can no longer be recognised for
/// masking, never reaches a judge.
const END_BYTES: usize = 256 << 10;
/// The most prompts that are buffered while it is unclear whether lines that begin with `>` are
/// prompts or only block quotes in a document.
const EARLY_PROMPTS: usize = 16;

#[derive(Default)]
pub struct Text {
    /// True once the input has had a line that only appears in a conversation exported from Claude
    /// Code.
    is_conversation: bool,
    prose: BoundedText,
    prompts: Vec<String>,
    speaker: Speaker,
    body: BoundedText,
    /// The output of the tool call or slash command that is being read from an exported
    /// conversation. Claude Code prints it after a `⎿` sign.
    result: Option<BoundedText>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Speaker {
    #[default]
    Host,
    Person,
    Agent,
}

impl Text {
    /// Reads one line of plain text. Escape sequences are stripped first, because text copied from
    /// a terminal has colour codes around the markers that show who is speaking.
    pub fn line(&mut self, line: &str, timeline: &mut Timeline) {
        plain(line).split('\n').for_each(|line| self.plain_line(line, timeline));
    }

    fn plain_line(&mut self, line: &str, timeline: &mut Timeline) {
        if !self.is_conversation {
            self.prose.push(line);
        }
        if let Some(summary) = collapsed_calls(line) {
            self.is_conversation = true;
            self.end_block(timeline);
            self.speaker = Speaker::Host;
            let action = Action::Other { tool: "folded".into(), input: summary.into() };
            let step = Step { action, status: Status::Unknown, output: String::new() };
            timeline.push(LogEvent::Step(step));
        } else if let Some((speaker, rest)) = speaker_marker(line) {
            self.end_block(timeline);
            self.is_conversation |= speaker == Speaker::Agent
                && (line.starts_with('⏺')
                    || !self.prompts.is_empty()
                    || parse_tool_call(rest).is_some());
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
        if !self.is_conversation && !prose.is_empty() {
            timeline.push(LogEvent::Message(prose));
        }
    }

    fn end_block(&mut self, timeline: &mut Timeline) {
        let body = self.body.take();
        let result = self.result.take().map(|mut result| result.take());
        // The host answers a command such as /model on the spot.
        let is_local_command =
            body.starts_with('/') && result.is_some() && !body.starts_with("/goal ");
        if self.speaker == Speaker::Person && (!is_local_command || body.starts_with("/judge")) {
            if self.prompts.len() == EARLY_PROMPTS {
                self.prompts.remove(0);
            }
            self.prompts.push(body.clone());
        }
        if !self.is_conversation {
            return;
        }
        self.prompts.drain(..).for_each(|text| prompt::push(&[text], timeline));
        if self.speaker == Speaker::Agent && !body.is_empty() && !is_notice(&body) {
            timeline.push(match parse_tool_call(&body) {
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

fn speaker_marker(line: &str) -> Option<(Speaker, &str)> {
    let mut chars = line.chars();
    let speaker = match chars.next()? {
        '>' | '❯' => Speaker::Person,
        '●' | '⏺' => Speaker::Agent,
        '✻' | '∴' | '※' => Speaker::Host,
        _ => return None,
    };
    chars.next().is_none_or(char::is_whitespace).then_some((speaker, chars.as_str()))
}

/// Returns the summary in a line that stands for several collapsed tool calls, which newer versions
/// of Claude Code print as `Ran 9 shell commands (ctrl+o to expand)`.
fn collapsed_calls(line: &str) -> Option<&str> {
    let summary = line.strip_suffix(" (ctrl+o to expand)")?;
    let summary = ["  ", "● ", "⏺ "].iter().find_map(|margin| summary.strip_prefix(margin))?;
    summary.starts_with(char::is_uppercase).then_some(summary)
}

/// Returns whether `text` is one of the notices that Claude Code prints with the same bullet as the
/// agent's messages.
fn is_notice(text: &str) -> bool {
    text.starts_with("API Error")
        || text == "Update Todos"
        || text.starts_with("Background command \"")
        || (text.starts_with("Ran ") && text.trim_end_matches('s').ends_with(" stop hook"))
}

/// Parses a tool call as Claude Code displays it, such as `Bash(cargo test)`. The displayed name of
/// a tool can differ from its real name.
fn parse_tool_call(text: &str) -> Option<Action> {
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
    let opens = |prefixes: &[&str]| prefixes.iter().any(|prefix| result.starts_with(prefix));
    match tools::status(result, opens(&["Error:", "Error editing", "Error writing"])) {
        _ if opens(&["User rejected", "Tool use rejected"]) => Status::Refused,
        Status::Ok if opens(&["Interrupted", "Running"]) || result.contains("… +") => {
            Status::Unknown
        }
        status => status,
    }
}

/// A buffer of lines that keeps only its start and its end when it grows too long.
#[derive(Default)]
struct BoundedText {
    text: String,
    dropped: usize,
}

impl BoundedText {
    fn push(&mut self, line: &str) {
        self.text.extend([line, "\n"]);
        if self.text.len() > 4 * END_BYTES {
            self.cut();
        }
    }

    /// Drops the middle of the text if it is too long, and returns the offset of the cut.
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
