//! One input: decides between records and plain text, then yields its events one at a time.

use std::io::{self, Read};

use judgectl_evidence::event::LogEvent;
use serde::de::IgnoredAny;

use crate::{LogFormat, MAX_LINE_BYTES, Skipped, TranscriptError};
use crate::{lines::Lines, records::Records, text::Text, timeline::Timeline};

/// How many lines of damage, or of a host's stderr, may come before a log's first record.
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

    /// `None` for JSON in which no record was known.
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

/// Reads the first lines as records, and again as text if that came to nothing.
fn probe(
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
