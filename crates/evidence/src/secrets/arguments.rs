//! Finds secrets that follow their name or option without an `=`, in function calls, commands and
//! markup.

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind};

use super::literals::{is_capitals, quoted};
use super::values::{Secrecy, is_ordinary, is_placeholder, is_random, secrecy};
use super::{Spans, leading, span_of};

/// The programs that take a password on their command line, each with the options that introduce
/// it. MySQL writes the password directly after `-p`, with no space.
const PROGRAMS: &[(&str, &[&str])] = &[
    ("mysql", &[" -p"]),
    ("mariadb", &[" -p"]),
    ("sshpass", &[" -p ", " -p"]),
    ("mongo", &[" -p "]),
    (" login ", &[" -p "]),
    ("sqlcmd", &[" -P "]),
    ("redis-cli", &[" -a "]),
    ("curl", &[" -u ", " -u", " --user ", " --user=", " --proxy-user "]),
];
/// Substrings of secrets' names, such as `token`, that are quick to search for. Every name that
/// [`secrecy`] recognises contains one of them.
const STEMS: &[&str] = &["pass", "pwd", "secret", "key", "token"];
/// The most bytes of a command that are searched for a password option. The limit keeps one long
/// line from taking quadratic time.
const MAX_COMMAND_BYTES: usize = 400;

static WORDS: LazyLock<AhoCorasick> = LazyLock::new(|| {
    let mut builder = AhoCorasick::builder();
    builder.ascii_case_insensitive(true).kind(Some(AhoCorasickKind::ContiguousNFA));
    let words = PROGRAMS.iter().map(|(program, _)| program).chain(STEMS);
    builder.build(words).expect("the words are few and short")
});

pub(super) fn find(text: &str, spans: &mut Spans) {
    let mut done = 0;
    for found in WORDS.find_iter(text) {
        if found.start() < done {
            continue;
        }
        let (before, rest) = text.split_at(found.start());
        let secret = match PROGRAMS.get(found.pattern().as_usize()) {
            Some((program, options)) => in_command(program, options, rest),
            None => {
                let before = before.trim_end_matches(is_name);
                let name = leading(&text[before.len()..], is_name);
                done = before.len() + name.len();
                after_name(before, name, &text[done..])
            }
        };
        if let Some(secret) = secret.filter(|value| !is_placeholder(value) && !is_ordinary(value)) {
            done = span_of(text, secret).end;
            spans.push(span_of(text, secret));
        }
    }
}

fn is_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '-')
}

/// Returns the password on the command line of `program` with which `text` starts.
fn in_command<'t>(program: &str, options: &[&str], text: &'t str) -> Option<&'t str> {
    let near = &text[..text.floor_char_boundary(MAX_COMMAND_BYTES)];
    let ends = |&(at, _): &(usize, &str)| !near[..at].ends_with('\\');
    let end = near.match_indices(['\n', '|', ';']).find(ends).map_or(near.len(), |(at, _)| at);
    let command = near[..end].split(" && ").next()?;
    let at = options.iter().find_map(|option| Some(command.find(option)? + option.len()))?;
    let value = shell_word(&text[at..]);
    match program {
        "curl" => value.split_once(':').map(|(_user, password)| password),
        // In `docker run mysql -p3306:3306`, the value is a port mapping.
        _ => Some(value)
            .filter(|value| !value.chars().all(|c| c.is_ascii_digit() || ":.".contains(c))),
    }
}

fn shell_word(text: &str) -> &str {
    quoted(text)
        .unwrap_or_else(|| leading(text, |c| c.is_ascii_graphic() && !"\"'`\\;&|)".contains(c)))
}

/// Returns the secret that follows `name`, given the text `before` and `after` that name.
fn after_name<'t>(before: &str, name: &str, after: &'t str) -> Option<&'t str> {
    let is_certain =
        secrecy(name).filter(|secrecy| *secrecy != Secrecy::Header)? == Secrecy::Certain;
    let is_variable = is_capitals(name);
    let is_set = ["ENV ", "setenv ", "setx ", "set -x ", "set -gx "]
        .iter()
        .any(|command| before.ends_with(command));
    let (value, is_literal) = if is_set || name.starts_with("--") {
        (shell_word(after.strip_prefix(' ')?), is_set)
    } else if before.ends_with('<') {
        let value = leading(after.strip_prefix('>')?, |c| c.is_ascii_graphic() && c != '<');
        (after[1 + value.len()..].starts_with("</").then_some(value)?, true)
    } else if before.ends_with("${") {
        let default = [":-", ":=", ":"].iter().find_map(|mark| after.strip_prefix(mark))?;
        let value = leading(default, |c| c.is_ascii_graphic() && c != '}');
        (Some(value).filter(|value| !value.starts_with(['?', '+']))?, true)
    } else {
        (default_or_value(before, after)?, is_variable)
    };
    let is_name = value.starts_with('-') || is_capitals(value) && value.contains('_');
    let is_secret = match secrecy(name) {
        Some(Secrecy::Key) => is_random(value) && super::longest_run(value) >= 16,
        _ => is_random(value) || is_certain && is_literal,
    };
    (is_secret && !is_name && !value.contains(' ')).then_some(value)
}

/// Returns the value that follows a variable's name in code or markup: the `x` in
/// `get("NAME", "x")`, `env.NAME || "x"`, `key="NAME" value="x"` and similar forms.
fn default_or_value<'t>(before: &str, after: &'t str) -> Option<&'t str> {
    let rest = after.trim_start_matches(['\\', '"', '\'', ']', ')', ' ']);
    if let Some(line) = rest.strip_prefix('\n') {
        let value = line.trim_start_matches([' ', '+', '-']).strip_prefix("value: ")?;
        return Some(shell_word(value));
    }
    let is_first_argument = before.trim_end_matches(['\\', '"', '\'']).ends_with('(');
    let rest = match rest.strip_prefix(',').filter(|_| is_first_argument && after != rest) {
        Some(argument) => argument.trim_start_matches(' ').trim_start_matches("default="),
        None => ["||", "??", "or ", ".unwrap_or(", "value="]
            .iter()
            .find_map(|operator| rest.strip_prefix(operator))?,
    };
    quoted(rest.trim_start_matches(' '))
}
