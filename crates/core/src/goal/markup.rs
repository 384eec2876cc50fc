//! Finds the lists, headings and `@file` mentions in a goal's text, in both Western and Japanese
//! notation.

const MAX_ITEMS: usize = 10;
/// The limits on the text before a list whose items are taken as the criteria.
const MAX_LEAD_LINES: usize = 3;
const MAX_LEAD_CHARS: usize = 400;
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

/// Returns whether `text` is a document, whose requirements a judge has to list. That is any text with
/// a heading or a list, unless it is plainly a short lead followed by one list of requirements.
pub fn is_document(text: &str) -> bool {
    lines_outside_code(text).any(is_heading) || !list_items(text).is_empty() && !is_plain_list(text)
}

fn is_plain_list(text: &str) -> bool {
    let indent = |line: &str| line.chars().take_while(|c| c.is_whitespace()).count();
    let lines: Vec<_> = lines_outside_code(text).filter(|line| !line.trim().is_empty()).collect();
    let (lead, list) =
        lines.split_at(lines.iter().take_while(|line| list_item(line).is_none()).count());
    let items = list_items(text);
    // The first line of a slash command's argument has been trimmed, so its indent is unknown.
    let item_lines =
        list.iter().skip(usize::from(lead.is_empty())).filter(|line| list_item(line).is_some());
    let depths: Vec<_> = item_lines.map(|line| indent(line)).collect();
    let is_one_flat_list = list.iter().all(|line| list_item(line).is_some() || indent(line) > 0)
        && depths.windows(2).all(|pair| pair[0] == pair[1]);
    is_short_lead(lead) && is_one_flat_list && items.len() <= MAX_ITEMS && !is_form(list, &items)
}

/// Returns whether `lead` is short enough to be the introduction of the list after it.
fn is_short_lead(lead: &[&str]) -> bool {
    // After other text, a line such as "Environment:" is the heading of only one part of the goal.
    let ends_in_heading = matches!(lead, [_, .., last] if last.trim_end().trim_end_matches('*').ends_with([':', '：']));
    lead.len() <= MAX_LEAD_LINES
        && lead.iter().map(|line| line.chars().count()).sum::<usize>() <= MAX_LEAD_CHARS
        && !ends_in_heading
        && !lead.iter().any(|line| line.contains("<!--"))
}

/// Returns whether a list is a form that someone has filled in: it has a ticked box, or at least half
/// of its items are fields such as "OS: Mac".
fn is_form(lines: &[&str], items: &[&str]) -> bool {
    let is_short = |text: &str| text.split_whitespace().count() <= 3 && text.chars().count() <= 30;
    let is_field = |item: &&&str| {
        let parts = item.split_once(": ").or_else(|| item.split_once('：'));
        parts.is_some_and(|(name, value)| is_short(name) && is_short(value))
    };
    lines.iter().any(|line| line.contains(" [x] ") || line.contains(" [X] "))
        || 2 * items.iter().filter(is_field).count() >= items.len()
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
