//! Secrets that follow their name or their option without an `=`: in calls, commands and markup.

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind};

use super::literals::{is_capitals, quoted};
use super::values::{Secrecy, is_ordinary, is_placeholder, is_random, secrecy};
use super::{Spans, leading, span_of};

/// Programs, each with the options that take a password. `-p` with no space is MySQL's way.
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
/// Every name that [`secrecy`] knows holds one of these, which are quick to look for.
const STEMS: &[&str] = &["pass", "pwd", "secret", "key", "token"];
/// Looking no further keeps one long line from taking quadratic time.
const REACH: usize = 400;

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
        if let Some(secret) = secret.filter(|it| !is_placeholder(it) && !is_ordinary(it)) {
            done = span_of(text, secret).end;
            spans.push(span_of(text, secret));
        }
    }
}

fn is_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '-')
}

fn in_command<'t>(program: &str, options: &[&str], text: &'t str) -> Option<&'t str> {
    let near = &text[..text.floor_char_boundary(REACH)];
    let ends = |&(at, _): &(usize, &str)| !near[..at].ends_with('\\');
    let end = near.match_indices(['\n', '|', ';']).find(ends).map_or(near.len(), |(at, _)| at);
    let command = near[..end].split(" && ").next()?;
    let at = options.iter().find_map(|option| Some(command.find(option)? + option.len()))?;
    let value = shell_word(&text[at..]);
    match program {
        "curl" => value.split_once(':').map(|(_user, password)| password),
        // `docker run mysql -p3306:3306` names ports.
        _ => Some(value).filter(|it| !it.chars().all(|c| c.is_ascii_digit() || ":.".contains(c))),
    }
}

fn shell_word(text: &str) -> &str {
    quoted(text)
        .unwrap_or_else(|| leading(text, |c| c.is_ascii_graphic() && !"\"'`\\;&|)".contains(c)))
}

fn after_name<'t>(before: &str, name: &str, after: &'t str) -> Option<&'t str> {
    let is_sure = secrecy(name).filter(|it| *it != Secrecy::Header)? == Secrecy::Sure;
    let is_variable = is_capitals(name);
    let is_set =
        ["ENV ", "setenv ", "setx ", "set -x ", "set -gx "].iter().any(|it| before.ends_with(it));
    let (value, is_literal) = if is_set || name.starts_with("--") {
        (shell_word(after.strip_prefix(' ')?), is_set)
    } else if before.ends_with('<') {
        let value = leading(after.strip_prefix('>')?, |c| c.is_ascii_graphic() && c != '<');
        (after[1 + value.len()..].starts_with("</").then_some(value)?, true)
    } else if before.ends_with("${") {
        let default = [":-", ":=", ":"].iter().find_map(|mark| after.strip_prefix(mark))?;
        let value = leading(default, |c| c.is_ascii_graphic() && c != '}');
        (Some(value).filter(|it| !it.starts_with(['?', '+']))?, true)
    } else {
        (default_or_value(before, after)?, is_variable)
    };
    let is_name = value.starts_with('-') || is_capitals(value) && value.contains('_');
    let is_secret = match secrecy(name) {
        Some(Secrecy::Key) => is_random(value) && super::longest_run(value) >= 16,
        _ => is_random(value) || is_sure && is_literal,
    };
    (is_secret && !is_name && !value.contains(' ')).then_some(value)
}

/// The `x` in `get("NAME", "x")`, `env.NAME || "x"`, `key="NAME" value="x"` and their kin.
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
            .find_map(|it| rest.strip_prefix(it))?,
    };
    quoted(rest.trim_start_matches(' '))
}
