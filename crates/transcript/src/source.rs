//! Detects whether one input is JSON records or plain text, and then yields its events one at a
//! time.

use std::io::{self, Read};

use judgectl_evidence::event::LogEvent;
use serde::de::IgnoredAny;

use crate::{LogFormat, MAX_LINE_BYTES, Skipped, TranscriptError};
use crate::{lines::Lines, records::Records, text::Text, timeline::Timeline};

/// The number of lines that are searched for a log's first JSON record. Damaged lines, or the
/// stderr of Claude Code or Codex, may come before that record.
const PROBE_LINES: usize = 16;

pub struct LogSource<R> {
    lines: Lines<R>,
    reader: FormatReader,
    timeline: Timeline,
    ended: bool,
}

enum FormatReader {
    Records(Records),
    Text(Text),
}

impl<R: Read> LogSource<R> {
    pub fn open(input: R) -> Result<Self, TranscriptError> {
        let mut lines = Lines::open(input)?;
        let mut timeline = Timeline::default();
        let reader = detect_format(&mut lines, &mut timeline)?;
        Ok(Self { lines, reader, timeline, ended: false })
    }

    /// Returns the next event with its timestamp as written in the log, or `None` at the end.
    pub fn next(&mut self) -> io::Result<Option<(String, LogEvent)>> {
        while !self.ended {
            if let Some(settled) = self.timeline.pop_settled() {
                return Ok(Some(settled));
            }
            let line = self.lines.next()?;
            self.ended = line.is_none();
            match (&mut self.reader, line) {
                (FormatReader::Records(records), Some(line)) => {
                    records.line(&line, &mut self.timeline)
                }
                (FormatReader::Records(_), None) => {}
                (FormatReader::Text(text), Some(line)) => text.line(&line, &mut self.timeline),
                (FormatReader::Text(text), None) => text.finish(&mut self.timeline),
            }
        }
        Ok(self.timeline.pop())
    }

    /// Returns the log's format, or `None` if the input is JSON in which no record was recognised.
    pub fn format(&self) -> Option<LogFormat> {
        match &self.reader {
            FormatReader::Records(records) => records.format,
            FormatReader::Text(_) => Some(LogFormat::Text),
        }
    }

    pub fn skipped(&self) -> Skipped {
        match &self.reader {
            FormatReader::Records(records) => self.lines.skipped + records.skipped,
            FormatReader::Text(_) => self.lines.skipped,
        }
    }
}

/// Chooses between the JSON and plain-text log readers by parsing the input's first lines as JSON
/// records. If no record is recognised and the input is not JSON, those lines are read again as
/// plain text.
fn detect_format(
    lines: &mut Lines<impl Read>,
    timeline: &mut Timeline,
) -> Result<FormatReader, TranscriptError> {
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
            return Ok(FormatReader::Records(records));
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
        return Ok(FormatReader::Records(records));
    }
    let mut text = Text::default();
    head.lines().for_each(|line| text.line(line, timeline));
    Ok(FormatReader::Text(text))
}

fn starts_as_json(head: &str) -> bool {
    head.starts_with("{\"")
        || serde_json::from_str::<IgnoredAny>(head)
            .map_or_else(|error| error.is_eof() && head.starts_with(['{', '[']), |_| true)
}
