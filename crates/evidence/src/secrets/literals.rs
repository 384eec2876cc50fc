//! Secrets that their context gives away: assignments, addresses and `Authorization` headers.

use memchr::memchr2_iter;

use super::values::{
    Secrecy, hints_at_secret, is_ordinary, is_placeholder, is_random, password, secrecy,
};
use super::{Spans, leading, longest_run, span_of};

/// Judging a value by its start keeps one long line of assignments from taking quadratic time.
const VALUE_START: usize = 256;

pub(super) fn find(text: &str, spans: &mut Spans) {
    let mut done = 0;
    for at in memchr2_iter(b'=', b':', text.as_bytes()) {
        if at < done {
            continue;
        }
        let (before, rest) = text.split_at(at);
        let start = &rest[..rest.floor_char_boundary(VALUE_START)];
        let secret = match rest.strip_prefix("://") {
            Some(address) => password(address),
            None => assigned(before, start).map(|seen| assigned(before, rest).unwrap_or(seen)),
        };
        if let Some(span) = secret.map(|secret| span_of(text, secret)) {
            done = span.end;
            spans.push(span);
        }
    }
}

/// The secret after the `=` or `:` with which `rest` starts.
fn assigned<'t>(before: &str, rest: &'t str) -> Option<&'t str> {
    let named = before.trim_end_matches([' ', '\t']).trim_end_matches(['"', '\'', '\\', ']']);
    let is_name = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-');
    let name = &named[named.trim_end_matches(is_name).len()..];
    let secrecy = secrecy(name)?;

    let after = [":=", "=>", "=", ":"].iter().find_map(|operator| rest.strip_prefix(operator))?;
    if after.starts_with(['=', ':']) || named[..named.len() - name.len()].ends_with("${") {
        return None;
    }
    let value = without_type(after, rest.starts_with(':')).trim_start_matches([' ', '\t']);
    if secrecy == Secrecy::Header {
        return credentials(value);
    } else if closes_string(before, value) {
        return None;
    }
    // `NAME=value` is a shell's, a settings file's or a connection string's, where a bare word is
    // a literal.
    let is_variable = named.len() == before.len()
        && rest.len() == value.len() + 1
        && rest.starts_with('=')
        && (name.starts_with("--")
            || is_capitals(name)
            || secrecy == Secrecy::Sure && begins_setting(named));
    let is_sure = secrecy == Secrecy::Sure || is_variable && secrecy == Secrecy::Token;

    let (value, is_secret) = match quoted(value) {
        Some(value) if value.contains(' ') || !value.is_ascii() => (value, is_sure && is_variable),
        Some(value) => (value, is_sure && !names_a_secret(value) || is_random(value)),
        None => {
            let ends = if is_variable { "\"'`\\;&" } else { "\"'`\\;&,)}" };
            let word = leading(value, |c| c.is_ascii_graphic() && !ends.contains(c));
            let after = &value[word.len()..];
            let is_literal = is_variable || is_settings_value(name, rest, word, after);
            let is_code = is_code(name, word, after, is_literal);
            (word, !is_code && (is_sure && is_literal || is_random(word)))
        }
    };
    let is_identifier = secrecy == Secrecy::Key && (longest_run(value) < 16 || is_hash(value));
    let is_harmless = is_identifier || is_placeholder(value) || is_ordinary(value);
    (is_secret && !is_harmless && !spelling(value).eq(spelling(name))).then_some(value)
}

pub(super) fn is_capitals(name: &str) -> bool {
    !name.contains(|c: char| c.is_ascii_lowercase())
}

/// Whether the dotted name that ends `text` begins a line, a string or a part of one.
fn begins_setting(text: &str) -> bool {
    let before = text.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || "_-.+".contains(c));
    let is_property = text[before.len()..].starts_with("-D");
    let before = before.strip_suffix(' ').filter(|it| it.ends_with([';', '\n'])).unwrap_or(before);
    is_property || before.is_empty() || before.ends_with(['\n', '\t', '→', ':', ';', '"', '\''])
}

/// Whether `word`, the last on a line such as YAML has, is unlike any variable or type in code.
fn is_settings_value(name: &str, operator: &str, word: &str, after: &str) -> bool {
    let after = after.trim_start_matches(' ');
    let ends_line = after.is_empty() || after.starts_with(['\n', '#']) || after.starts_with("\\n");
    // As in `MyS3cret`. A name would go on with a capital.
    let has_inner_digit = word.as_bytes().windows(3).any(|it| {
        it[0].is_ascii_alphabetic() && it[1].is_ascii_digit() && it[2].is_ascii_lowercase()
    });
    let is_words = word.chars().all(|c| c.is_ascii_lowercase() || c == '-');
    let shortest = match operator.starts_with(':') {
        true if is_capitals(name) => 6,
        true => 10,
        false => 14,
    };
    let is_phrase = is_words && word.len() >= shortest && !hints_at_secret(word);
    let is_yaml_variable = shortest == 6 && word.starts_with(char::is_lowercase);
    ends_line && !word.contains('.') && (has_inner_digit || is_phrase || is_yaml_variable)
}

/// What `RESET_PASSWORD` and `reset-password` have in common.
fn spelling(name: &str) -> impl Iterator<Item = char> {
    name.chars().filter(|c| !matches!(c, '_' | '-')).map(|c| c.to_ascii_lowercase())
}

/// Whether the quote with which `value` starts ends the string that holds the name, and code
/// follows, as in `input("Password: ").strip()`.
fn closes_string(before: &str, value: &str) -> bool {
    let Some(code) = value.strip_prefix(['"', '\'', '`']) else { return false };
    let near = &before[before.ceil_char_boundary(before.len().saturating_sub(VALUE_START))..];
    let line = near.rsplit('\n').next().unwrap_or(near);
    let is_whole_line = line.len() < near.len() || near.len() == before.len();
    is_whole_line
        && line.matches(&value[..1]).count() % 2 == 1
        && code.trim_start_matches(' ').starts_with([')', ']', '}', ',', ';', '.', '+', '%'])
}

/// Passes over the type in `API_KEY: &str = "…"`.
fn without_type(value: &str, may_be_typed: bool) -> &str {
    let kind = leading(value, |c| c.is_ascii_alphanumeric() || " _&'[]<>|".contains(c));
    value[kind.len()..].strip_prefix("= ").filter(|_| may_be_typed).unwrap_or(value)
}

/// The inside of the string literal with which `text` starts, itself perhaps inside JSON.
pub(super) fn quoted(text: &str) -> Option<&str> {
    let text = text.strip_prefix('b').unwrap_or(text);
    let quote = ["\\\"", "\"", "'", "`"].into_iter().find(|quote| text.starts_with(quote))?;
    let text = &text[quote.len()..];
    let closes = |at| text[at..].starts_with(quote) && !text[..at].ends_with('\\');
    let end = text.char_indices().find(|&(at, c)| matches!(c, '\n' | '\r') || closes(at));
    Some(end.map_or(text, |(at, _)| &text[..at]))
}

fn is_code(name: &str, word: &str, after: &str, is_variable: bool) -> bool {
    let is_name = word.chars().all(|c| c.is_ascii_alphanumeric() || "_.?!*".contains(c));
    let is_wordy = is_name && longest_run(word) < 16;
    let callee = leading(word, |c| c.is_ascii_alphanumeric() || "_.:!".contains(c));
    let is_call = word[callee.len()..].starts_with(['(', '[', '<']) || word.contains("::");
    if is_variable {
        return is_call && !is_random(callee) || is_wordy && word.contains('.') && !is_random(word);
    }
    let is_type = word.starts_with(|c: char| c.is_ascii_uppercase())
        && word.ends_with(|c: char| c.is_ascii_lowercase());
    let is_reference =
        is_type || word.contains(['_', '.']) || after.starts_with([';', ',', ')', '}']);
    // However long, a type or a field may end as the name does: `signing_key: Ed25519SigningKey`.
    let is_shared =
        |end: &str| word.ends_with(end) && name.to_lowercase().ends_with(&end.to_lowercase());
    let is_holder = is_name && is_reference && ["Key", "Token"].into_iter().any(is_shared);
    is_call
        || is_holder
        || is_wordy && (is_reference || names_a_secret(word.trim_end_matches(char::is_numeric)))
}

/// As in `api_key = "OPENAI_API_KEY"`, which says where the secret is.
fn names_a_secret(value: &str) -> bool {
    value.chars().all(|c| c.is_ascii_alphabetic() || c == '_') && secrecy(value).is_some()
}

/// What follows the scheme in an `Authorization` header.
fn credentials(value: &str) -> Option<&str> {
    let word = |text| leading(text, |c| c.is_ascii_alphanumeric() || "-._~+/=:".contains(c));
    let value = value.trim_start_matches(['\\', '"', '\'', '`']);
    let first = word(value);
    let is_scheme =
        ["bearer", "basic", "token", "bot", "apikey"].iter().any(|s| first.eq_ignore_ascii_case(s));
    if !is_scheme {
        return (is_random(first) && longest_run(first) >= 16).then_some(first);
    }
    let second = word(value[first.len()..].strip_prefix(' ')?);
    let is_prose = second.len() < 16 && second.chars().all(|c| c.is_ascii_lowercase() || c == '.');
    (second.len() >= 6 && !is_prose).then_some(second)
}

fn is_hash(value: &str) -> bool {
    matches!(value.len(), 40 | 64) && value.chars().all(|c| c.is_ascii_hexdigit())
}
