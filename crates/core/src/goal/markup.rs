//! Finds the lists, headings and `@file` mentions in a goal's text, in both Western and Japanese
//! notation.

const MAX_ITEMS: usize = 10;
/// The maximum length of a file name in an `@file` mention.
const MAX_NAME_BYTES: usize = 300;

fn lines_outside_code(text: &str) -> impl Iterator<Item = &str> {
    let mut in_code = false;
    text.lines().filter(move |line| {
        in_code ^= line.trim_start().starts_with("```");
        !in_code
    })
}

pub fn list_items(text: &str) -> Vec<&str> {
    lines_outside_code(text).filter_map(list_item).collect()
}

/// Returns whether `text` is a structured document: one with headings, several lists, nested lists,
/// or too many list items to use as criteria.
pub fn is_document(text: &str) -> bool {
    let indent = |line: &str| line.chars().take_while(|c| c.is_whitespace()).count();
    let mut lists = 0;
    let mut depths = Vec::new();
    let mut is_in_list = false;
    for (number, line) in lines_outside_code(text).enumerate() {
        if is_heading(line) {
            return true;
        } else if list_item(line).is_some() {
            lists += usize::from(!std::mem::replace(&mut is_in_list, true));
            // The first line of a slash command's argument has been trimmed, so its indent is
            // unknown.
            depths.extend((number > 0).then(|| indent(line)));
        } else if !line.trim().is_empty() && indent(line) == 0 {
            is_in_list = false;
        }
    }
    lists > 1
        || list_items(text).len() > MAX_ITEMS
        || depths.windows(2).any(|pair| pair[0] != pair[1])
}

fn is_heading(line: &str) -> bool {
    let line = line.trim();
    let title = line.trim_start_matches(['#', '＃']);
    title.len() < line.len() && title.starts_with(char::is_whitespace)
        || line.starts_with('■')
        || line.starts_with('【') && line.ends_with('】')
}

/// Returns the candidate file names for each `@` mention in `text`, longest first. Japanese puts no
/// space after a name, so the caller must check which candidate exists on disk.
pub fn mentions(text: &str) -> impl Iterator<Item = Vec<&str>> {
    let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let marks =
        text.match_indices(['@', '＠']).filter(move |(at, _)| !text[..*at].ends_with(is_word));
    marks.map(move |(at, mark)| {
        let rest = &text[at + mark.len()..];
        if let Some((name, _)) = rest.strip_prefix('"').and_then(|rest| rest.split_once('"')) {
            return vec![name];
        }
        let word = rest.split(char::is_whitespace).next().unwrap_or_default();
        let ends = word.char_indices().filter(|&(_, c)| !is_word(c)).map(|(end, _)| end);
        let ends = ends.chain([word.len()]).filter(|end| (1..=MAX_NAME_BYTES).contains(end));
        ends.rev().map(|end| &word[..end]).collect()
    })
}

fn list_item(line: &str) -> Option<&str> {
    let line = line.trim();
    let unnumbered = line.trim_start_matches(|c| matches!(c, '0'..='9' | '０'..='９'));
    let item = if unnumbered.len() < line.len() {
        // "1.5 s at most" is a sentence; Japanese needs no space after its number.
        let item = unnumbered.strip_prefix(['.', ')', '．', '）', '、'])?;
        item.starts_with(|c: char| !c.is_numeric()).then_some(item)?
    } else if let Some(item) = line.strip_prefix(['-', '*', '+', '－', '＊']) {
        item.starts_with(char::is_whitespace).then_some(item)?
    } else {
        line.strip_prefix(|c| matches!(c, '・' | '･' | '•' | '●' | '①'..='⑳'))?
    }
    .trim_start();
    Some(
        ["[ ]", "[x]", "[X]"]
            .iter()
            .find_map(|tick| item.strip_prefix(tick))
            .unwrap_or(item)
            .trim(),
    )
}
