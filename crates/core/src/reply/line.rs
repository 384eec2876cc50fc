//! What one line of a reply is, whatever its Markdown, letter case or character width.

use unicode_normalization::UnicodeNormalization;

use super::Verdict;

#[derive(Clone)]
pub enum ReplyLine {
    /// `C2: NG why`. `None` where the label is followed by no verdict.
    Criterion(usize, Option<StatedVerdict>),
    /// `VERDICT: OK`, likewise.
    Verdict(Option<StatedVerdict>),
    /// A line that begins with a verdict's word.
    Bare(StatedVerdict),
    /// `VERDICT:` alone, which announces the next line.
    Heading,
    /// A rule or a log line, such as a program prints before the model speaks.
    Banner,
    Next(String),
    Note(String),
    Quoted,
    Prose,
}

#[derive(Clone)]
pub struct StatedVerdict {
    pub verdict: Verdict,
    pub reason: String,
    /// The word is not the start of a sentence, as it is in "OK, let me look".
    pub set_off: bool,
    pub in_capitals: bool,
}

const WORDS: &[(&str, Verdict)] = &[
    ("OK", Verdict::Ok),
    ("PASS", Verdict::Ok),
    ("NG", Verdict::Ng),
    ("FAIL", Verdict::Ng),
    ("NOT OK", Verdict::Ng),
    ("ASK", Verdict::Ask),
];
const VERDICT_LABELS: &[&str] = &["VERDICT", "FINAL VERDICT", "FIRST LINE", "判定", "総合判定"];
/// What takes an OK back, when it comes right after it.
const HEDGES: &[&str] = &["OR", "BUT", "IF", "UNLESS", "EXCEPT", "HOWEVER", "LET ME"];
const JAPANESE_HEDGES: &[&str] = &["ただし", "しかし", "ですが", "ではな", "ではあ", "または"];
const SEPARATORS: &[char] = &['.', ':', '-', '–', '—', '!', '。', '|'];

impl ReplyLine {
    pub fn read(line: &str) -> Self {
        if line.len() >= 3 && line.chars().all(|c| matches!(c, '-' | '=')) {
            return Self::Banner;
        }
        let line = line.trim_start_matches(|c: char| is_decoration(c) || "#-・•|".contains(c));
        if let Some((number, rest)) = criterion(line) {
            let stated = verdict(rest);
            return match (stated, line.contains([':', '：'])) {
                (None, false) => Self::Prose,
                (stated, _) => Self::Criterion(number, stated),
            };
        }
        match after_label(line, VERDICT_LABELS) {
            Some("") => return Self::Heading,
            Some(rest) => return Self::Verdict(verdict(rest)),
            None => {}
        }
        if let Some(next) = after_label(line, &["NEXT"]) {
            Self::Next(next.to_owned())
        } else if let Some(note) = after_label(line, &["NOTE"]) {
            Self::Note(note.to_owned())
        } else if let Some(stated) = verdict(line) {
            Self::Bare(stated)
        } else if line.starts_with('[') || after_label(line, &["WARNING", "WARN", "INFO"]).is_some()
        {
            Self::Banner
        } else {
            Self::Prose
        }
    }
}

/// The verdict that `text` begins with.
pub fn verdict(text: &str) -> Option<StatedVerdict> {
    let text = text.trim_start_matches(is_decoration);
    let (verdict, mut rest) = word(text)?;
    let in_capitals = !text[..text.len() - rest.len()].contains(char::is_lowercase);
    while let Some((again, after)) = word(rest.trim_start_matches(is_decoration)) {
        // "NG NG" is a stutter, and "OK NG" no answer; "OK pass rate is 100%" is a reason.
        if !after.trim_matches(is_decoration).is_empty() && again != verdict {
            break;
        }
        rest = (again == verdict).then_some(after)?;
    }
    let spaced = rest.trim_start_matches(['*', '`']);
    let rest = spaced.trim_start();
    let next = rest.chars().next().map(fold);
    let reason = unseparated(rest);
    let begins_with = |word| {
        after(reason, word).is_some_and(|rest| rest.is_empty() || rest.starts_with([' ', ',']))
    };
    // "OK/NG" and "OK / NG" leave the choice open; "OK /health answers" names a path.
    let is_path = spaced.starts_with(' ')
        && rest
            .strip_prefix('/')
            .is_some_and(|name| name.starts_with(char::is_alphanumeric) && word(name).is_none());
    let hedged = next.is_some_and(|c| c == '?' || c == '/' && !is_path)
        || (next == Some(',') && word(reason).is_some())
        || HEDGES.iter().copied().any(begins_with)
        || JAPANESE_HEDGES.iter().any(|hedge| reason.starts_with(hedge));
    (verdict != Verdict::Ok || !hedged).then(|| StatedVerdict {
        verdict,
        reason: reason.trim_end_matches(['|', ' ']).to_owned(),
        set_off: next.is_none_or(|c| c == '(' || SEPARATORS.contains(&c)),
        in_capitals,
    })
}

/// Whether `line` blocks under a label of its own, as "Revised verdict: NG" does.
pub fn objects(line: &str) -> bool {
    let mut labelled = line.split([':', '：']).skip(1).filter_map(verdict);
    labelled.any(|stated| stated.in_capitals && stated.verdict != Verdict::Ok)
}

/// Without a leading separator, unless that is part of a name, as in `--verbose` and `.env`.
fn unseparated(text: &str) -> &str {
    let is_separator = |c| SEPARATORS.contains(&fold(c)) || matches!(c, ',' | '、' | '*');
    let rest = text.trim_start_matches(is_separator);
    let is_name =
        text.starts_with(['-', '.']) && rest.starts_with(|c: char| c.is_ascii_lowercase());
    if is_name { text } else { rest.trim_start() }
}

fn word(text: &str) -> Option<(Verdict, &str)> {
    WORDS.iter().find_map(|&(word, verdict)| Some((verdict, after_word(text, word)?)))
}

fn criterion(line: &str) -> Option<(usize, &str)> {
    let unnumbered = line.trim_start_matches(|c: char| c.is_ascii_digit() || ".) *".contains(c));
    let digits = after(unnumbered, "C")?;
    let rest = digits.trim_start_matches(|c| fold(c).is_ascii_digit());
    let number = digits[..digits.len() - rest.len()].nfkc().collect::<String>().parse().ok()?;
    let unlabelled = rest.trim_start_matches(|c| is_emphasis(c) || SEPARATORS.contains(&fold(c)));
    // Some models repeat the criterion before they answer it: "C1 (four lines): OK".
    let restated = unlabelled.starts_with(['(', '（']).then(|| rest.split_once([':', '：']));
    Some((number, restated.flatten().map_or(unlabelled, |(_, answer)| answer)))
}

/// What follows `LABEL:`, or nothing if the label is the whole line.
fn after_label<'t>(line: &'t str, labels: &[&str]) -> Option<&'t str> {
    labels.iter().find_map(|label| {
        let rest = after(line, label)?.trim_start_matches(is_emphasis);
        let rest = if rest.is_empty() { rest } else { after(rest, ":")? };
        Some(rest.trim_start_matches(is_emphasis))
    })
}

fn after_word<'t>(text: &'t str, word: &str) -> Option<&'t str> {
    after(text, word).filter(|rest| !rest.starts_with(char::is_alphanumeric))
}

/// What follows `prefix`, with the rest of the text left as it was written.
fn after<'t>(text: &'t str, prefix: &str) -> Option<&'t str> {
    let mut chars = text.chars();
    prefix.chars().all(|wanted| chars.next().map(fold) == Some(wanted)).then_some(chars.as_str())
}

fn fold(c: char) -> char {
    c.nfkc().next().unwrap_or(c).to_ascii_uppercase()
}

fn is_emphasis(c: char) -> bool {
    c.is_whitespace() || c == '*'
}

fn is_decoration(c: char) -> bool {
    is_emphasis(c) || matches!(c, '`' | '✅' | '❌')
}
