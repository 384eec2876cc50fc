//! Reads the script that follows a `RUN:` label, which may take several lines.

/// Reads the script after a `RUN:` label in a judge's reply, where `first` is the rest of the
/// label's line. Returns the script and the number of the `following` lines that belong to it.
pub fn read(first: &str, following: &[&str]) -> (String, usize) {
    let blank = following.iter().take_while(|line| line.trim().is_empty()).count();
    let block = match first {
        "" => following.get(blank).and_then(|fence| {
            let (script, length) = fenced(fence, &following[blank + 1..])?;
            Some((script, blank + 1 + length))
        }),
        _ => fenced(first, following),
    };
    block.unwrap_or_else(|| {
        let length = continuation_length(first, following);
        let lines =
            [without_backticks(first)].into_iter().chain(following[..length].iter().copied());
        (lines.collect::<Vec<_>>().join("\n"), length)
    })
}

/// Returns the content of the code block that the line `opening` begins, and the number of `lines`
/// up to and including its closing fence.
fn fenced(opening: &str, lines: &[&str]) -> Option<(String, usize)> {
    let fence = opening.trim_start();
    let indent = &opening[..opening.len() - fence.len()];
    let mark = fence.chars().next().filter(|mark| matches!(mark, '`' | '~'))?;
    let language = fence.trim_start_matches(mark);
    let width = fence.len() - language.len();
    if width < 3 || language.contains(mark) {
        return None;
    }
    let is_closing =
        |line: &&str| line.trim().len() >= width && line.trim().chars().all(|c| c == mark);
    let end = lines.iter().position(is_closing)?;
    let content = lines[..end].iter().map(|line| line.strip_prefix(indent).unwrap_or(line));
    Some((content.collect::<Vec<_>>().join("\n"), end + 1))
}

/// Returns how many of the `following` lines an unfenced command takes: those up to the end of its
/// here-document, or those that backslashes join to it.
fn continuation_length(first: &str, following: &[&str]) -> usize {
    let delimiter = first.rsplit_once("<<").map(|(_, rest)| {
        let word = rest.trim_start_matches(['-', ' ', '\'', '"', '\\']);
        word.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or_default()
    });
    let end = delimiter
        .filter(|word| !word.is_empty())
        .and_then(|word| following.iter().position(|line| line.trim() == word));
    end.map_or_else(
        || {
            let lines = [&first].into_iter().chain(following);
            lines.take_while(|line| line.ends_with('\\')).count().min(following.len())
        },
        |index| index + 1,
    )
}

/// Removes the backticks around a whole command. They are Markdown, and a shell would run the
/// command's output.
fn without_backticks(command: &str) -> &str {
    let inner = command.trim_matches('`');
    let is_enclosed = command.starts_with('`') && command.ends_with('`') && !inner.contains('`');
    if is_enclosed { inner } else { command }
}
