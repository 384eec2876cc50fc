//! Puts other people's text into Markdown so that it stays text.
//!
//! GitHub looks for mentions, references and addresses after it has read the escapes, so no escape
//! stops them. It leaves code alone, so such words become code.

use judgectl_core::prose::{self, Part};
use judgectl_evidence::{Masked, plain};

use crate::view::LINE_BREAK;

/// The most bytes of a script or of its output that a Markdown code block shows.
const BLOCK_BYTES: usize = 3_000;

/// Returns `text` as one line of Markdown.
pub fn line(text: &str) -> String {
    let mut spans = Spans::default();
    prose::parts(&plain(text)).iter().for_each(|part| spans.add(part));
    spans.to_markdown()
}

/// Returns `text` as the content of a table's cell.
pub fn cell(text: &str) -> String {
    // Outside code a bar is an entity by now. Within it, a table takes the backslash away again.
    line(text).replace('|', "\\|")
}

/// Returns `text` as paragraphs, with its code blocks kept as they are.
pub fn paragraphs(text: &str) -> String {
    let text = plain(text);
    let parts = prose::parts(&text);
    let is_block = |part: &Part| matches!(part, Part::Block(_));
    let groups = parts.chunk_by(|one, next| !is_block(one) && !is_block(next));
    let blocks = groups.map(|group| match group {
        [Part::Block(code)] => fence("text", code),
        inline => {
            let mut spans = Spans::default();
            inline.iter().for_each(|part| spans.add(part));
            spans.to_markdown() + "\n"
        }
    });
    Vec::from_iter(blocks).join("\n")
}

/// Returns a code block with the start and the end of `text`.
pub fn fenced(language: &str, text: &Masked) -> String {
    fence(language, &text.excerpt(BLOCK_BYTES))
}

/// Returns a code block with all of `code`.
pub fn fence(language: &str, code: &str) -> String {
    let code = &plain(code);
    let fence = "`".repeat(longest_backticks(code).max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}\n", code.trim_end())
}

fn longest_backticks(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}

/// A line's stretches of text and of code. Two stretches of code are never neighbours, since their
/// backticks would run together.
#[derive(Default)]
struct Spans(Vec<Span>);

enum Span {
    Text(String),
    Code(String),
}

impl Spans {
    fn add(&mut self, part: &Part) {
        match part {
            Part::Code(code) => self.add_code(code),
            Part::Block(code) => self.add_code(&code.trim_end().replace('\n', LINE_BREAK)),
            Part::Heading { text, .. } => self.add_text(&format!("{text}\n")),
            Part::Text(text) | Part::Comment(text) => self.add_text(text),
        }
    }

    fn add_code(&mut self, code: &str) {
        match self.0.last_mut() {
            _ if code.is_empty() => {}
            Some(Span::Code(last)) => *last += code,
            _ => self.0.push(Span::Code(code.into())),
        }
    }

    fn add_text(&mut self, mut text: &str) {
        while let Some(first) = text.chars().next() {
            // Japanese has no spaces, so a word is a run of ASCII.
            let is_in_word = |c: char| c.is_ascii_graphic() && !"(),".contains(c);
            let end = text.find(|c| is_in_word(c) != is_in_word(first)).unwrap_or(text.len());
            let (word, rest) = text.split_at(end);
            match self.0.last_mut() {
                _ if could_become_link(word) => self.add_code(word),
                Some(Span::Text(last)) => *last += word,
                _ => self.0.push(Span::Text(word.into())),
            }
            text = rest;
        }
    }

    fn to_markdown(&self) -> String {
        let spans = self.0.iter().map(|span| match span {
            Span::Text(text) => text.chars().map(escaped).collect(),
            Span::Code(code) => {
                let ticks = "`".repeat(longest_backticks(code) + 1);
                let is_padded = code.contains('`') || code.starts_with(' ');
                let space = if is_padded { " " } else { "" };
                format!("{ticks}{space}{code}{space}{ticks}")
            }
        });
        let joined: String = spans.collect();
        let lines = joined.lines().map(str::trim).filter(|line| !line.is_empty());
        let line = Vec::from_iter(lines).join("<br>");
        match line.chars().next() {
            // At the start of a line, these would begin a list or a rule.
            Some(first @ ('-' | '+' | '=' | '0'..='9')) => entity(first) + &line[1..],
            _ => line,
        }
    }
}

/// Returns whether GitHub may turn `word` into a mention, a link, a reference, a formula or an emoji.
fn could_become_link(word: &str) -> bool {
    let word = word.to_ascii_lowercase();
    let precedes_digit = |mark: &str| {
        word.split(mark).skip(1).any(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
    };
    ["@", "://", "www.", "mailto:", "xmpp:"].iter().any(|mark| word.contains(mark))
        || ["#", "gh-"].into_iter().any(precedes_digit)
        || [':', '$'].into_iter().any(|mark| word.matches(mark).count() > 1)
}

fn escaped(c: char) -> String {
    match c {
        '\\' | '*' | '_' | '[' | ']' | '~' | '#' | '$' => format!("\\{c}"),
        '<' => "&lt;".into(),
        '>' => "&gt;".into(),
        '&' => "&amp;".into(),
        '`' | '|' => entity(c),
        _ => c.into(),
    }
}

fn entity(c: char) -> String {
    format!("&#{};", u32::from(c))
}
