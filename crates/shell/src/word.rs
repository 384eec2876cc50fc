//! Helpers for shell words. A word is a plain string, in which private-use characters stand for
//! values that are known only at run time. Unlike a richer type, these markers survive being pasted
//! into `bash -c "…"` and parsed again.

/// The placeholder character that stands, inside a shell word, for text that is unknown until the
/// script runs and could be anything.
pub const UNKNOWN: &str = "\u{e000}";
/// The placeholder character that stands, inside a shell word, for a part of one file name that is
/// generated at run time, such as a process id or the random name from `mktemp`.
pub const FRESH: &str = "\u{e001}";
/// The separator character that is inserted into an expanded shell word wherever the shell would
/// split it into several words.
pub const BREAK: &str = "\u{e002}";

/// Returns whether the shell word `text` is fully known, with no placeholder for a value that is
/// only known when the script runs.
pub fn is_literal(text: &str) -> bool {
    !text.contains(UNKNOWN) && !text.contains(FRESH)
}

pub fn display(text: &str) -> String {
    text.replace(UNKNOWN, "…").replace(FRESH, "…").replace(BREAK, " ")
}

pub fn basename(path: &str) -> &str {
    path.trim_end_matches('/').rsplit('/').next().unwrap_or(path)
}

/// Returns whether `word` matches an entry of the space-separated `list`. Entries may contain the
/// wildcards `*` and `?`.
pub fn among(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|entry| glob(entry, word))
}

/// Returns whether `name` matches `pattern`, in which `*` and `?` are wildcards.
pub fn glob(pattern: &str, name: &str) -> bool {
    let pattern = pattern.as_bytes();
    let name = name.as_bytes();
    let mut pattern_at = 0;
    let mut name_at = 0;
    // After a mismatch, go back to the last `*` and let it match one more byte.
    let mut retry = None;
    while name_at < name.len() {
        match (pattern.get(pattern_at), retry) {
            (Some(b'*'), _) => {
                retry = Some((pattern_at, name_at + 1));
                pattern_at += 1;
            }
            (Some(&byte), _) if byte == b'?' || byte == name[name_at] => {
                pattern_at += 1;
                name_at += 1;
            }
            (_, Some((star_at, resume_at))) => {
                pattern_at = star_at;
                name_at = resume_at;
            }
            (_, None) => return false,
        }
    }
    pattern[pattern_at..].iter().all(|&byte| byte == b'*')
}

/// Splits `script` at white space, quotes and operators without parsing it. The result is good
/// enough to decide whether the script is worth parsing.
pub fn rough_words(script: &str) -> impl Iterator<Item = &str> {
    let ends_word =
        |c| matches!(c, '\0'..=' ' | ';' | '&' | '|' | '(' | ')' | '<' | '>' | '`' | '"' | '\'');
    script.split(ends_word).filter(|word| !word.is_empty())
}

/// Returns the lines of `script` that may contain a command, without parsing it. Only the bodies of
/// heredocs that clearly do not go to a shell are left out.
pub fn rough_lines(script: &str) -> Vec<&str> {
    let mut kept = Vec::new();
    let mut lines = script.lines();
    while let Some(line) = lines.next() {
        kept.push(line);
        let opening = line.split_once("<<").filter(|_| !line.contains("sh"));
        if let Some(closer) = opening.and_then(|(_, rest)| rough_words(rest).next())
            && !lines.any(|line| line == closer)
        {
            return script.lines().collect();
        }
    }
    kept
}

/// Splits a `name=value` word into its name and value, or returns `None` if it is not an
/// assignment.
pub fn assignment(word: &str) -> Option<(&str, &str)> {
    word.split_once('=').filter(|(name, _)| !name.is_empty() && name.chars().all(is_name_char))
}

pub fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// Removes each backslash that precedes a character for which `escapes` returns true, and removes
/// line continuations.
pub fn unescape(text: &str, escapes: impl Fn(char) -> bool) -> String {
    let mut plain = String::with_capacity(text.len());
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        match chars.next_if(|&next| c == '\\' && (next == '\n' || escapes(next))) {
            Some('\n') => {}
            escaped => plain.push(escaped.unwrap_or(c)),
        }
    }
    plain
}

/// Decodes the escapes of `$'…'` and `printf`.
pub fn decode(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('\\') {
        let number = |start: usize, max_digits: usize, radix: u32| {
            let digits = after[start..].chars().take(max_digits).take_while(|c| c.is_digit(radix));
            let end = start + digits.count();
            (u32::from_str_radix(&after[start..end], radix).ok().and_then(char::from_u32), end)
        };
        let (decoded, length) = match after.chars().next() {
            Some('n') => (Some('\n'), 1),
            Some('t') => (Some('\t'), 1),
            Some('x') => number(1, 2, 16),
            Some('u') => number(1, 4, 16),
            Some('0'..='7') => number(0, 3, 8),
            other => (other, other.map_or(0, char::len_utf8)),
        };
        plain.push_str(before);
        plain.extend(decoded);
        rest = &after[length..];
    }
    plain + rest
}

/// Performs brace expansion, so that `a{b,c}` becomes `ab` and `ac`. Returns `None` if a word is
/// too long or expands to too many words.
pub fn braces(word: String) -> Option<Vec<String>> {
    const MAX_WORDS: usize = 256;
    const MAX_LENGTH: usize = 4096;

    let mut done = Vec::new();
    let mut pending = vec![word];
    while let Some(word) = pending.pop() {
        if word.len() > MAX_LENGTH || done.len() + pending.len() > MAX_WORDS {
            return None;
        }
        let innermost = word.rmatch_indices('{').find_map(|(open, _)| {
            let (choices, tail) = word[open + 1..].split_once('}')?;
            choices.contains(',').then_some((&word[..open], choices, tail))
        });
        match innermost {
            Some((head, choices, tail)) => {
                pending.extend(choices.rsplit(',').map(|choice| [head, choice, tail].concat()));
            }
            None => done.push(word),
        }
    }
    Some(done)
}
