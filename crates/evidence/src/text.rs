//! Small string helpers that the scanners share.

pub fn starts_with_any(text: &str, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| text.starts_with(prefix))
}

pub fn contains_any(text: &str, needles: &[&str]) -> bool {
    needles.iter().any(|needle| text.contains(needle))
}

/// Returns whether `word` is in `list`, whose words are separated by spaces.
pub fn among(list: &str, word: &str) -> bool {
    list.as_bytes().split(|&byte| byte == b' ').any(|listed| listed == word.as_bytes())
}

/// Returns the last component of `path`, which may be separated by `/` or `\`.
pub fn file_name(path: &str) -> &str {
    &path[path.bytes().rposition(|byte| matches!(byte, b'/' | b'\\')).map_or(0, |at| at + 1)..]
}

/// Returns whether `text` contains `word` other than as a part of a longer identifier.
pub fn has_word(text: &str, word: &str) -> bool {
    let is_alone = |(at, _)| {
        let (before, rest): (&str, &str) = text.split_at(at);
        !before.ends_with(is_identifier) && !rest[word.len()..].starts_with(is_identifier)
    };
    !word.is_empty() && text.match_indices(word).any(is_alone)
}

pub fn is_identifier(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}
