//! Finds secrets by their context: in assignments, URLs and `Authorization` headers.

use memchr::memchr2_iter;

use super::values::{
    Secrecy, hints_at_secret, is_ordinary, is_placeholder, is_random, password, secrecy,
};
use super::{Spans, leading, longest_run, span_of};

/// The number of bytes at the start of a value that decide whether it is a secret. The limit keeps
/// one long line of assignments from taking quadratic time.
const VALUE_PREFIX_BYTES: usize = 256;

pub(super) fn find(text: &str, spans: &mut Spans) {
    let mut done = 0;
    for at in memchr2_iter(b'=', b':', text.as_bytes()) {
        if at < done {
            continue;
        }
        let (before, rest) = text.split_at(at);
        let start = &rest[..rest.floor_char_boundary(VALUE_PREFIX_BYTES)];
        let secret = match rest.strip_prefix("://") {
            Some(address) => password(address),
            None => assigned_secret(before, start)
                .map(|seen| assigned_secret(before, rest).unwrap_or(seen)),
        };
        if let Some(span) = secret.map(|secret| span_of(text, secret)) {
            done = span.end;
            spans.push(span);
        }
    }
}

/// Returns the assigned value if it is a secret. `rest` starts with the `=` or `:`, and `before`
/// ends with the name that is assigned to.
fn assigned_secret<'t>(before: &str, rest: &'t str) -> Option<&'t str> {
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
    // `NAME=value` is the syntax of shells, settings files and connection strings, where an
    // unquoted word is a literal.
    let is_variable = named.len() == before.len()
        && rest.len() == value.len() + 1
        && rest.starts_with('=')
        && (name.starts_with("--")
            || is_capitals(name)
            || secrecy == Secrecy::Certain && begins_setting(named));
    let is_certain = secrecy == Secrecy::Certain || is_variable && secrecy == Secrecy::Token;

    let (value, is_secret) = match quoted(value) {
        Some(value) if value.contains(' ') || !value.is_ascii() => {
            (value, is_certain && is_variable)
        }
        Some(value) => (value, is_certain && !names_a_secret(value) || is_random(value)),
        None => {
            let ends = if is_variable { "\"'`\\;&" } else { "\"'`\\;&,)}" };
            let word = leading(value, |c| c.is_ascii_graphic() && !ends.contains(c));
            let after = &value[word.len()..];
            let is_literal = is_variable || is_settings_value(name, rest, word, after);
            let is_code = is_code(name, word, after, is_literal);
            (word, !is_code && (is_certain && is_literal || is_random(word)))
        }
    };
    let is_identifier = secrecy == Secrecy::Key && (longest_run(value) < 16 || is_hash(value));
    let is_harmless = is_identifier || is_placeholder(value) || is_ordinary(value);
    (is_secret && !is_harmless && !normalized_name(value).eq(normalized_name(name)))
        .then_some(value)
}

pub(super) fn is_capitals(name: &str) -> bool {
    !name.contains(|c: char| c.is_ascii_lowercase())
}

/// Returns whether the dotted name at the end of `text` is where a setting would be: at the start
/// of a line, a string or a field within one, or in a Java `-D` option.
fn begins_setting(text: &str) -> bool {
    let before = text.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || "_-.+".contains(c));
    let is_property = text[before.len()..].starts_with("-D");
    let before =
        before.strip_suffix(' ').filter(|trimmed| trimmed.ends_with([';', '\n'])).unwrap_or(before);
    is_property || before.is_empty() || before.ends_with(['\n', '\t', '→', ':', ';', '"', '\''])
}

/// Returns whether the unquoted `word` looks like a literal value in a settings file such as YAML:
/// it ends its line, and does not look like a variable or a type in code.
fn is_settings_value(name: &str, operator: &str, word: &str, after: &str) -> bool {
    let after = after.trim_start_matches(' ');
    let ends_line = after.is_empty() || after.starts_with(['\n', '#']) || after.starts_with("\\n");
    // A digit before a lower-case letter, as in `MyS3cret`, is rare in an identifier.
    let has_inner_digit = word.as_bytes().windows(3).any(|bytes| {
        bytes[0].is_ascii_alphabetic() && bytes[1].is_ascii_digit() && bytes[2].is_ascii_lowercase()
    });
    let is_words = word.chars().all(|c| c.is_ascii_lowercase() || c == '-');
    let shortest = if !operator.starts_with(':') {
        14
    } else if is_capitals(name) {
        6
    } else {
        10
    };
    let is_phrase = is_words && word.len() >= shortest && !hints_at_secret(word);
    let is_yaml_variable = shortest == 6 && word.starts_with(char::is_lowercase);
    ends_line && !word.contains('.') && (has_inner_digit || is_phrase || is_yaml_variable)
}

/// Returns `name` in lower case without separators, so that `RESET_PASSWORD` equals
/// `reset-password`.
fn normalized_name(name: &str) -> impl Iterator<Item = char> {
    name.chars().filter(|c| !matches!(c, '_' | '-')).map(|c| c.to_ascii_lowercase())
}

/// Returns whether the quote at the start of `value` closes a string that contains the name, and is
/// followed by code, as in `input("Password: ").strip()`.
fn closes_string(before: &str, value: &str) -> bool {
    let Some(code) = value.strip_prefix(['"', '\'', '`']) else { return false };
    let near =
        &before[before.ceil_char_boundary(before.len().saturating_sub(VALUE_PREFIX_BYTES))..];
    let line = near.rsplit('\n').next().unwrap_or(near);
    let is_whole_line = line.len() < near.len() || near.len() == before.len();
    is_whole_line
        && line.matches(&value[..1]).count() % 2 == 1
        && code.trim_start_matches(' ').starts_with([')', ']', '}', ',', ';', '.', '+', '%'])
}

/// Skips the type annotation in a declaration such as `API_KEY: &str = "…"`, and returns the value.
fn without_type(value: &str, may_be_typed: bool) -> &str {
    let kind = leading(value, |c| c.is_ascii_alphanumeric() || " _&'[]<>|".contains(c));
    value[kind.len()..].strip_prefix("= ").filter(|_| may_be_typed).unwrap_or(value)
}

/// Returns the content of the string literal at the start of `text`. Its quotes may be escaped, as
/// they are inside JSON.
pub(super) fn quoted(text: &str) -> Option<&str> {
    let text = text.strip_prefix('b').unwrap_or(text);
    let quote = ["\\\"", "\"", "'", "`"].into_iter().find(|quote| text.starts_with(quote))?;
    let text = &text[quote.len()..];
    let closes = |at| text[at..].starts_with(quote) && !text[..at].ends_with('\\');
    let end = text.char_indices().find(|&(at, c)| matches!(c, '\n' | '\r') || closes(at));
    Some(end.map_or(text, |(at, _)| &text[..at]))
}

/// Returns whether the unquoted `word` that is assigned to `name` is code, such as a call, a
/// variable or a type, rather than a literal.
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

/// Returns whether `value` is the name of a secret rather than a secret itself, as in
/// `api_key = "OPENAI_API_KEY"`.
fn names_a_secret(value: &str) -> bool {
    value.chars().all(|c| c.is_ascii_alphabetic() || c == '_') && secrecy(value).is_some()
}

/// Returns the credentials in the value of an `Authorization` header, without the scheme.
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
