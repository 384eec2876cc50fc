//! Words are plain strings, in which private-use characters stand for what only a run could tell.
//! Unlike a richer type, these marks survive being pasted into `bash -c "…"` and parsed again.

/// Any text at all.
pub const UNKNOWN: &str = "\u{e000}";
/// Part of one file name, such as a process id or what `mktemp` makes up.
pub const FRESH: &str = "\u{e001}";
/// Where a word falls apart into several.
pub const BREAK: &str = "\u{e002}";

pub fn is_literal(text: &str) -> bool {
    !text.contains(UNKNOWN) && !text.contains(FRESH)
}

pub fn display(text: &str) -> String {
    text.replace(UNKNOWN, "…").replace(FRESH, "…").replace(BREAK, " ")
}

pub fn basename(path: &str) -> &str {
    path.trim_end_matches('/').rsplit('/').next().unwrap_or(path)
}

/// Whether `word` is in a list separated by spaces, whose entries may hold wildcards.
pub fn among(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|entry| glob(entry, word))
}

/// Matches one name against a pattern with `*` and `?`.
pub fn glob(pattern: &str, name: &str) -> bool {
    let (pattern, name) = (pattern.as_bytes(), name.as_bytes());
    let (mut p, mut n, mut retry) = (0, 0, None);
    while n < name.len() {
        match (pattern.get(p), retry) {
            (Some(b'*'), _) => (p, retry) = (p + 1, Some((p, n + 1))),
            (Some(&byte), _) if byte == b'?' || byte == name[n] => (p, n) = (p + 1, n + 1),
            (_, Some(star)) => (p, n) = star,
            (_, None) => return false,
        }
    }
    pattern[p..].iter().all(|&byte| byte == b'*')
}

/// The runs of text between blanks, quotes and operators, to tell whether a script is worth parsing.
pub fn rough_words(script: &str) -> impl Iterator<Item = &str> {
    let ends_word =
        |c| matches!(c, '\0'..=' ' | ';' | '&' | '|' | '(' | ')' | '<' | '>' | '`' | '"' | '\'');
    script.split(ends_word).filter(|word| !word.is_empty())
}

/// The lines of `script` that can hold a command: all but those of a heredoc that plainly goes to no shell.
pub fn rough_lines(script: &str) -> Vec<&str> {
    let (mut kept, mut lines) = (Vec::new(), script.lines());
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

/// Splits `name=value`.
pub fn assignment(word: &str) -> Option<(&str, &str)> {
    word.split_once('=').filter(|(name, _)| !name.is_empty() && name.chars().all(is_name_char))
}

pub fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// Removes the backslashes that stand before a character that `escapes`.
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
        let number = |start: usize, most: usize, radix: u32| {
            let digits = after[start..].chars().take(most).take_while(|c| c.is_digit(radix));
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

/// Expands `a{b,c}` to `ab` and `ac`, or gives up on a word that explodes.
pub fn braces(word: String) -> Option<Vec<String>> {
    const MAX_WORDS: usize = 256;
    const MAX_LENGTH: usize = 4096;

    let (mut done, mut pending) = (Vec::new(), vec![word]);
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
