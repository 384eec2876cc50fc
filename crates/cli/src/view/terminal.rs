//! Writes to standard output and standard error, which no other module does. A closed pipe is not
//! treated as an error.

use std::io::{
    IsTerminal, Write, {self},
};
use std::time::Duration;

use anstyle::{AnsiColor, Style};
use indicatif::{ProgressBar, ProgressStyle};
use judgectl_evidence::secrets::Masker;
use judgectl_messages::{Language, UserError, describe, errors};
use serde::Serialize;
use unicode_width::UnicodeWidthStr;

use super::{Line, Tone};
use crate::{BAD_INPUT, language};

errors! {
    enum OutputError {
        CannotWrite =>
            "cannot write the output" "出力を書き込めません",
            hint "Check the free disk space, or send the output elsewhere."
                "ディスクの空き容量を確認するか、出力先を変更してください。";
    }
}

/// Prints results to standard output.
pub fn print(lines: impl IntoIterator<Item = Line>) {
    draw(anstream::stdout(), io::stdout().is_terminal(), lines);
}

/// Prints progress or errors to standard error.
pub fn tell(lines: impl IntoIterator<Item = Line>) {
    draw(anstream::stderr(), io::stderr().is_terminal(), lines);
}

/// Prints an error and its hint to standard error, with any secrets masked.
pub fn tell_error(error: &anyhow::Error, language: Language) {
    let message = Masker::default().mask(&describe(error, language));
    let mut lines = message.lines();
    let first =
        Line::new().with(language.error_label(), Tone::Bad).text(lines.next().unwrap_or_default());
    tell([first].into_iter().chain(lines.map(Line::plain)));
}

/// Prints a patch. A file or a pipe gets the exact bytes, so that the patch can be applied. A
/// terminal gets coloured text without control characters.
pub fn print_patch(patch: &[u8]) {
    if !io::stdout().is_terminal() {
        return print_bytes(patch);
    }
    let patch = String::from_utf8_lossy(patch);
    let line = |text: &str| {
        let tone = match text.chars().next() {
            Some('+') => Tone::Good,
            Some('-') => Tone::Bad,
            Some(' ') | None => Tone::Plain,
            Some(_) => Tone::Dim,
        };
        Line::new().with(text.replace('\t', "    "), tone)
    };
    draw(anstream::stdout(), false, patch.lines().map(line));
}

pub fn print_raw(text: &str) {
    print_bytes(text.as_bytes());
}

fn print_bytes(bytes: &[u8]) {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        // Output that a full disk has cut short must not be mistaken for a complete result.
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            let error = UserError::new(OutputError::CannotWrite, Some(error.into()));
            tell_error(&error.into(), language::at_shell(None));
            std::process::exit(BAD_INPUT.into());
        }
        _ => {}
    }
}

pub fn print_json(value: &impl Serialize) {
    print_raw(&(serde_json::to_string_pretty(value).expect("a report is plain data") + "\n"));
}

/// Returns the width to lay the output out for, in terminal columns.
pub fn columns() -> usize {
    textwrap::termwidth().clamp(40, 120)
}

/// Starts a spinner on standard error. It draws nothing unless that is a terminal.
pub fn spinner() -> ProgressBar {
    let style =
        ProgressStyle::with_template("{spinner} {prefix}{wide_msg}").expect("a valid template");
    let spinner = ProgressBar::new_spinner()
        .with_style(style)
        .with_finish(indicatif::ProgressFinish::AndClear);
    if !spinner.is_hidden() {
        spinner.enable_steady_tick(Duration::from_millis(120));
    }
    spinner
}

fn draw(mut to: impl Write, wraps: bool, lines: impl IntoIterator<Item = Line>) {
    let mut text = String::new();
    for Line(mut spans) in lines {
        if let Some(last) = spans.last_mut() {
            last.text.truncate(last.text.trim_end().len());
        }
        let indent: usize = spans.iter().rev().skip(1).map(|span| span.text.width()).sum();
        if let Some(last) = spans.last_mut().filter(|_| wraps && indent + 20 < columns()) {
            let options = textwrap::Options::new(columns() - indent)
                .word_splitter(textwrap::WordSplitter::NoHyphenation);
            last.text = textwrap::wrap(&last.text, options).join(&format!("\n{:indent$}", ""));
        }
        for span in spans {
            let style = style(span.tone);
            text += &format!("{style}{}{style:#}", span.text);
        }

        text.push('\n');
    }
    let _ = to.write_all(text.as_bytes());
}

fn style(tone: Tone) -> Style {
    match tone {
        Tone::Plain => Style::new(),
        Tone::Dim => Style::new().dimmed(),
        Tone::Strong => Style::new().bold(),
        Tone::Good => AnsiColor::Green.on_default().bold(),
        Tone::Bad => AnsiColor::Red.on_default().bold(),
        Tone::Warn => AnsiColor::Yellow.on_default().bold(),
    }
}
