//! Parses each line of a JSON log into records, and passes them to the reader for their format.

use serde::de::IgnoredAny;
use serde_json::Deserializer;

use crate::json::{Loose, replace_lone_surrogates};
use crate::{LogFormat, Skipped, claude, codex, record::Record, timeline::Timeline};

#[derive(Default)]
pub struct Records {
    /// The log format of the first record that was recognised.
    pub format: Option<LogFormat>,
    pub skipped: Skipped,
    codex: codex::CodexReader,
    has_main_chain: bool,
}

impl Records {
    pub fn line(&mut self, line: &str, timeline: &mut Timeline) {
        let mut rest = self.read_records(line, timeline);
        let repaired = replace_lone_surrogates(rest);
        if let Some(repaired) = &repaired {
            rest = self.read_records(repaired, timeline);
        }
        if rest.is_empty() {
            return;
        }
        // Valid JSON can still have a shape that no reader expects.
        if rest.starts_with('{') && serde_json::from_str::<IgnoredAny>(rest).is_ok() {
            self.skipped.unknown += 1;
            return;
        }
        self.skipped.malformed += 1;
        // If the writer died in the middle of a record, the next record follows on the same line.
        if let Some(start @ 1..) = rest.rfind(r#"{"parentUuid":"#) {
            self.read_records(&rest[start..], timeline);
        }
    }

    /// Parses the JSON records at the start of `line`, adds their events to `timeline`, and returns
    /// the unparsed rest of the line.
    fn read_records<'a>(&mut self, line: &'a str, timeline: &mut Timeline) -> &'a str {
        let mut rest = line.trim_ascii_start();
        while rest.starts_with('{') {
            let mut stream = Deserializer::from_str(rest).into_iter::<Record<'_>>();
            let Some(Ok(record)) = stream.next() else { break };
            let is_result = record.r#type.word() == "result";
            match self.record(record, timeline) {
                // A result record alone is `--output-format json`, which has the answer and none of
                // the work, so it does not decide the format.
                Some(_) if is_result => {}
                Some(format) => self.format = self.format.or(Some(format)),
                None => self.skipped.unknown += 1,
            }
            rest = rest[stream.byte_offset()..].trim_ascii_start();
        }
        rest
    }

    fn record(&mut self, record: Record<'_>, timeline: &mut Timeline) -> Option<LogFormat> {
        timeline.set_time(record.timestamp.word());
        let kind = record.r#type.word();
        if let Loose::One(payload) = record.payload {
            self.codex.read_rollout_record(kind, payload, timeline)
        } else {
            codex::read_exec_record(kind, record.item, timeline)
                .or_else(|| claude::read_record(record, &mut self.has_main_chain, timeline))
        }
    }
}
