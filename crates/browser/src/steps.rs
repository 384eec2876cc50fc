//! Parses the list of steps.

#[cfg(test)]
mod tests;

use std::ops::RangeInclusive;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use crate::input::KeyPress;

const STEP_NAMES: &str = "open, click, dblclick, hover, type, select, press, reload, expect, \
    expect-no, assert, eval, size, wait and screenshot";
const VIEWPORT_PIXELS: RangeInclusive<u32> = 100..=4000;
const WAIT_MILLISECONDS: RangeInclusive<u32> = 0..=60_000;

/// One parsed line of the `browser` command's input, such as `click Save`.
#[derive(Debug)]
pub struct Step<'a> {
    pub line_number: usize,
    pub source: &'a str,
    pub action: Action,
}

#[derive(Debug, PartialEq)]
pub enum Action {
    Open { address: String },
    Click { target: String, count: u8 },
    Hover { target: String },
    Type { target: String, text: String },
    Select { target: String, value: String },
    Press(KeyPress),
    Reload,
    Expect { text: String },
    ExpectNo { text: String },
    Assert { script: String },
    Eval { script: String },
    Size { width: u32, height: u32 },
    Wait(Duration),
    Screenshot { name: String },
}

/// Parses `text` into browser steps, one for each line that is not blank or a comment. The error
/// names every line that is not valid, so that one more attempt can fix them all.
pub fn parse(text: &str) -> Result<Vec<Step<'_>>> {
    let mut steps = Vec::new();
    let mut problems = Vec::new();
    for (line_number, source) in (1..).zip(text.lines().map(str::trim)) {
        if source.is_empty() || source.starts_with('#') {
            continue;
        }
        match parse_action(source) {
            Ok(action) => steps.push(Step { line_number, source, action }),
            Err(error) => problems.push(format!("line {line_number}: {error}")),
        }
    }
    ensure!(problems.is_empty(), "{}", problems.join("\n"));
    ensure!(
        steps.iter().any(|step| matches!(step.action, Action::Open { .. })),
        "no step opens a page. Send steps to standard input, starting with `open FILE|URL`"
    );
    Ok(steps)
}

fn parse_action(line: &str) -> Result<Action> {
    let (name, rest) = split_word(line);
    let argument = |placeholder: &str| {
        let value = unquote(rest);
        ensure!(!value.trim().is_empty(), "expected `{name} {placeholder}`");
        Ok(value)
    };
    let script = || argument("JS").map(|_| rest.to_owned());
    let target_and = |placeholder: &str| {
        split_target(rest).with_context(|| {
            format!("expected `{name} TARGET {placeholder}`, with TARGET quoted if it has spaces")
        })
    };
    Ok(match name {
        "open" => Action::Open { address: argument("FILE|URL")? },
        "click" => Action::Click { target: argument("TARGET")?, count: 1 },
        "dblclick" => Action::Click { target: argument("TARGET")?, count: 2 },
        "hover" => Action::Hover { target: argument("TARGET")? },
        "type" => {
            let (target, text) = target_and("TEXT")?;
            Action::Type { target, text }
        }
        "select" => {
            let (target, value) = target_and("VALUE")?;
            Action::Select { target, value }
        }
        "press" => Action::Press(KeyPress::parse(&argument("KEY")?)?),
        "reload" => {
            ensure!(rest.is_empty(), "`reload` takes no argument");
            Action::Reload
        }
        "expect" => Action::Expect { text: argument("TEXT")? },
        "expect-no" => Action::ExpectNo { text: argument("TEXT")? },
        "assert" => Action::Assert { script: script()? },
        "eval" => Action::Eval { script: script()? },
        "size" => {
            let (width, height) = split_word(rest);
            Action::Size {
                width: parse_number(width, "the width", VIEWPORT_PIXELS)?,
                height: parse_number(height, "the height", VIEWPORT_PIXELS)?,
            }
        }
        "wait" => {
            let milliseconds = parse_number(rest, "the time in milliseconds", WAIT_MILLISECONDS)?;
            Action::Wait(Duration::from_millis(milliseconds.into()))
        }
        "screenshot" => Action::Screenshot { name: unquote(rest) },
        _ => bail!("unknown step `{name}`. The steps are {STEP_NAMES}"),
    })
}

fn parse_number(text: &str, meaning: &str, range: RangeInclusive<u32>) -> Result<u32> {
    let number = text.parse().ok().filter(|number| range.contains(number));
    number.with_context(|| {
        format!("{meaning} must be a whole number from {} to {}", range.start(), range.end())
    })
}

fn split_word(text: &str) -> (&str, &str) {
    let (word, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    (word, rest.trim_start())
}

/// Splits a browser step's arguments into the target element and the value after it. Returns `None`
/// if either is missing.
fn split_target(text: &str) -> Option<(String, String)> {
    let (target, rest) = if text.starts_with(['"', '\'']) {
        split_quoted(text)?
    } else {
        let (word, rest) = split_word(text);
        (word.to_owned(), rest)
    };
    (!target.trim().is_empty() && !rest.is_empty()).then(|| (target, unquote(rest)))
}

/// Removes the quotes around `text` if it is one quoted string.
fn unquote(text: &str) -> String {
    match split_quoted(text) {
        Some((content, "")) => content,
        _ => text.to_owned(),
    }
}

/// Splits `text` into the content of the quoted string at its start, and the rest.
///
/// A backslash escapes only the quote. Shell rules would remove the backslashes of a CSS selector.
fn split_quoted(text: &str) -> Option<(String, &str)> {
    let quote = text.chars().next().filter(|first| matches!(first, '"' | '\''))?;
    let body = &text[1..];
    let (end, _) = body.match_indices(quote).find(|(index, _)| !body[..*index].ends_with('\\'))?;
    let content = body[..end].replace(&format!("\\{quote}"), &quote.to_string());
    Some((content, body[end + 1..].trim_start()))
}
