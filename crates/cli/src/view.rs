//! The output that people read. It is built as [`Line`]s, which both the terminal and the mod draw.

pub mod board;
pub mod checkpoints;
pub mod decisions;
pub mod history;
pub mod html;
pub mod json;
pub mod markdown;
pub mod obstacles;
pub mod overview;
pub mod project_tests;
pub mod rounds;
pub mod story;
pub mod summary;
pub mod terminal;
pub mod terms;
pub mod trials;
pub mod verification;

use std::fmt;
use std::time::Duration;

use judgectl_core::agent::Agent;
use judgectl_core::judge::reply::Verdict;
use judgectl_core::round::decision::Outcome;
use judgectl_evidence::plain;
use judgectl_evidence::secrets::remask;
use serde::Serialize;
use unicode_width::UnicodeWidthStr;

/// The symbol that replaces each line break when a script must be shown on one line.
pub const LINE_BREAK: &str = " ⏎ ";

/// Whether the person reads the output in an agent's session or at a shell, which decides what
/// commands they are told to type.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reader {
    InSession(Agent),
    AtShell,
}

/// One line, free of control characters. Where it is too wide, its last span wraps under itself.
#[derive(Clone, Default, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Line(Vec<Span>);

#[derive(Clone, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Span {
    text: String,
    tone: Tone,
    /// Whether it is cut where the line is too wide, so that what follows keeps its place.
    yields: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub enum Tone {
    Plain,
    Dim,
    Strong,
    Good,
    Bad,
    Warn,
}

impl From<Verdict> for Tone {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Ok => Self::Good,
            Verdict::Ng => Self::Bad,
            Verdict::Unproven | Verdict::Ask | Verdict::Error => Self::Warn,
        }
    }
}

impl From<Outcome> for Tone {
    fn from(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Met => Self::Good,
            Outcome::NotMet => Self::Bad,
            _ => Self::Warn,
        }
    }
}

impl Line {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn plain(text: impl AsRef<str>) -> Self {
        Self::new().text(text)
    }

    /// Returns one line for each line of `text`.
    pub fn each_of(text: &str) -> Vec<Self> {
        text.lines().map(Self::plain).collect()
    }

    pub fn indented(self) -> Self {
        Self([Self::plain("  ").0, self.0].concat())
    }

    /// Prefixes the line with `label`, to tell it apart from the lines of other runs.
    pub fn labelled(self, label: &str) -> Self {
        Self([Self::new().with(format!("{label}: "), Tone::Dim).0, self.0].concat())
    }

    /// Marks the spans added so far as the ones to cut if the line is too wide. A table uses this
    /// for a row's label, so that the cells after it stay aligned.
    pub fn yielding(mut self) -> Self {
        self.0.iter_mut().for_each(|span| span.yields = true);
        self
    }

    pub fn text(self, text: impl AsRef<str>) -> Self {
        self.with(text, Tone::Plain)
    }

    pub fn with(mut self, text: impl AsRef<str>, tone: impl Into<Tone>) -> Self {
        self.0.push(Span {
            text: plain(text.as_ref()).replace(['\n', '\t'], " "),
            tone: tone.into(),
            yields: false,
        });
        self
    }
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|span| f.write_str(&span.text))
    }
}

/// Joins lines into plain text, with a newline between them.
pub fn joined(lines: impl IntoIterator<Item: fmt::Display>) -> String {
    lines.into_iter().map(|line| line.to_string()).collect::<Vec<_>>().join("\n")
}

/// Puts `text` on one line, and cuts it to at most `columns` terminal columns.
pub fn shorten(text: &str, columns: usize) -> String {
    remask(text).on_one_line().clip_columns(columns).into()
}

/// Puts a script on one line of at most `columns` terminal columns. Its line breaks are marked, since
/// a space in their place would make it another script.
pub fn script_line(script: &str, columns: usize) -> String {
    let lines = script.lines().map(str::trim_end).filter(|line| !line.is_empty());
    clip(&Vec::from_iter(lines).join(LINE_BREAK), columns)
}

/// Cuts `text` to at most `columns` terminal columns, and keeps its line breaks and indentation.
pub fn clip(text: &str, columns: usize) -> String {
    remask(&text.replace('\t', "    ")).clip_columns(columns).into()
}

/// Pads `text` with spaces to a width of `columns` terminal columns.
pub fn pad(text: &str, columns: usize) -> String {
    format!("{text}{}", " ".repeat(columns.saturating_sub(text.width())))
}

/// Returns the width of the widest text, in terminal columns.
pub fn widest<'t>(texts: impl IntoIterator<Item = &'t str>) -> usize {
    texts.into_iter().map(UnicodeWidthStr::width).max().unwrap_or(0)
}

/// Formats a duration for people, as in `2.5s` or `3m 20s`.
pub fn duration(time: Duration) -> String {
    if time < Duration::from_secs(10) {
        format!("{:.1}s", time.as_secs_f64())
    } else {
        humantime::format_duration(Duration::from_secs(time.as_secs())).to_string()
    }
}
