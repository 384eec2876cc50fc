//! One input: decides between records and plain text, then yields its events one at a time.

use std::io::{self, Read};

use judgectl_evidence::event::LogEvent;
use serde::de::IgnoredAny;

use crate::{LogFormat, MAX_LINE_BYTES, Skipped, TranscriptError};
use crate::{lines::Lines, record::Records, text::Text, timeline::Timeline};

/// How many lines of damage, or of a host's stderr, may come before a log's first record.
const PROBE_LINES: usize = 16;

pub struct LogSource<R> {
    lines: Lines<R>,
    reader: CodexReader,
    timeline: Timeline,
    ended: bool,
}

enum CodexReader {
    Records(Records),
    Text(Text),
}

impl<R: Read> LogSource<R> {
    pub fn open(input: R) -> Result<Self, TranscriptError> {
        let mut lines = Lines::open(input)?;
        let mut timeline = Timeline::default();
        let reader = probe(&mut lines, &mut timeline)?;
        Ok(Self { lines, reader, timeline, ended: false })
    }

    /// The next event, with its time as the log wrote it.
    pub fn next(&mut self) -> io::Result<Option<(String, LogEvent)>> {
        while !self.ended {
            if let Some(settled) = self.timeline.pop_settled() {
                return Ok(Some(settled));
            }
            let line = self.lines.next()?;
            self.ended = line.is_none();
            match (&mut self.reader, line) {
                (CodexReader::Records(records), Some(line)) => {
                    records.line(&line, &mut self.timeline)
                }
                (CodexReader::Records(_), None) => {}
                (CodexReader::Text(text), Some(line)) => text.line(&line, &mut self.timeline),
                (CodexReader::Text(text), None) => text.finish(&mut self.timeline),
            }
        }
        Ok(self.timeline.pop())
    }

    /// `None` for JSON in which no record was known.
    pub fn format(&self) -> Option<LogFormat> {
        match &self.reader {
            CodexReader::Records(records) => records.format,
            CodexReader::Text(_) => Some(LogFormat::Text),
        }
    }

    pub fn skipped(&self) -> Skipped {
        match &self.reader {
            CodexReader::Records(records) => self.lines.skipped + records.skipped,
            CodexReader::Text(_) => self.lines.skipped,
        }
    }
}

/// Reads the first lines as records, and again as text if that came to nothing.
fn probe(
    lines: &mut Lines<impl Read>,
    timeline: &mut Timeline,
) -> Result<CodexReader, TranscriptError> {
    let mut records = Records::default();
    let mut head = String::new();
    let mut seen = 0;
    while seen < PROBE_LINES && head.len() < MAX_LINE_BYTES {
        let Some(line) = lines.next()? else { break };
        // An indented record below other text is one that the text quotes.
        if head.is_empty() || !line.starts_with([' ', '\t']) {
            records.line(&line, timeline);
        }
        if records.format.is_some() {
            return Ok(CodexReader::Records(records));
        }
        seen += usize::from(!line.is_empty());
        if seen > 0 {
            head.extend([&line, "\n"]);
        }
    }
    if head.is_empty() && lines.skipped.too_long == 0 {
        return Err(TranscriptError::Empty);
    }
    if starts_as_json(head.trim()) {
        return Ok(CodexReader::Records(records));
    }
    let mut text = Text::default();
    head.lines().for_each(|line| text.line(line, timeline));
    Ok(CodexReader::Text(text))
}

fn starts_as_json(head: &str) -> bool {
    head.starts_with("{\"")
        || serde_json::from_str::<IgnoredAny>(head)
            .map_or_else(|error| error.is_eof() && head.starts_with(['{', '[']), |_| true)
}
