//! Prints lines of bounded length, because only a few kilobytes of a trial's output are kept.

use std::io::Write;

/// The maximum number of messages from the web page, such as console errors, that are printed.
const MAX_PAGE_MESSAGES: usize = 30;
const MAX_PAGE_MESSAGE_CHARS: usize = 400;

pub struct Output<'a> {
    writer: &'a mut dyn Write,
    page_message_count: usize,
}

impl<'a> Output<'a> {
    pub fn new(writer: &'a mut dyn Write) -> Self {
        Self { writer, page_message_count: 0 }
    }

    /// Prints a line. A closed pipe is no error, because the exit code still gives the outcome.
    pub fn line(&mut self, text: &str) {
        let _ = writeln!(self.writer, "{text}").and_then(|()| self.writer.flush());
    }

    /// Prints a message that the web page caused, such as a console error, unless there have been
    /// too many.
    pub fn page_message(&mut self, text: &str) {
        self.page_message_count += 1;
        if self.page_message_count <= MAX_PAGE_MESSAGES {
            self.line(&format!("  {}", excerpt(text, MAX_PAGE_MESSAGE_CHARS)));
        } else if self.page_message_count == MAX_PAGE_MESSAGES + 1 {
            self.line("  The page's further messages are left out.");
        }
    }
}

/// Returns `text` on one line, cut to `max_chars` characters. On one line, a page's text cannot be
/// mistaken for the result of a step.
pub fn excerpt(text: &str, max_chars: usize) -> String {
    let line = collapse_whitespace(text);
    match line.char_indices().nth(max_chars) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line,
    }
}

pub fn collapse_whitespace(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
