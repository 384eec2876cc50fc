//! Classifies each line of a judge's reply, ignoring Markdown, letter case and character width.

use unicode_normalization::UnicodeNormalization;

use super::{Verdict, WrittenScript, script};
use crate::judge::TrialFiles;

pub(super) struct ReplyLine {
    pub text: String,
    pub kind: LineKind,
}

pub(super) enum LineKind {
    /// A line about one criterion, such as `C2: NG why`. The verdict is `None` if no clear one
    /// follows the label.
    Criterion(usize, Option<StatedVerdict>),
    /// A line with the overall verdict, such as `VERDICT: OK`. The verdict is `None` if no clear
    /// one follows the label.
    Verdict(Option<StatedVerdict>),
    /// A verdict without a label: either OK alone on a line, or any other verdict at the start of a
    /// line.
    Bare(StatedVerdict),
    /// A line that holds only `VERDICT:`, and so labels the line after it.
    Heading,
    Next(String),
    Note(String),
    /// A request for a trial, with all the lines of its script.
    Run(WrittenScript),
    /// A line inside a quotation or a code block.
    Quoted,
    Prose,
}

pub struct StatedVerdict {
    pub verdict: Verdict,
    pub reason: String,
}

const WORDS: &[(&str, Verdict)] = &[
    ("OK", Verdict::Ok),
    ("PASS", Verdict::Ok),
    ("UNPROVEN", Verdict::Unproven),
    ("NG", Verdict::Ng),
    ("FAIL", Verdict::Ng),
    ("NOT OK", Verdict::Ng),
    ("ASK", Verdict::Ask),
];
const VERDICT_LABELS: &[&str] = &["VERDICT", "FINAL VERDICT", "FIRST LINE", "判定", "総合判定"];
const RUN_LABELS: [(&str, TrialFiles); 4] = [
    ("RUN", TrialFiles::After),
    ("RUN AFTER", TrialFiles::After),
    ("RUN BEFORE", TrialFiles::Before),
    ("RUN BOTH", TrialFiles::Both),
];
/// The words that qualify or retract an OK when they begin a criterion's reason or a later line.
/// Those are free text, so matching one can only add to the doubts. The verdict's own line needs no
/// such list, because it may hold nothing but the OK.
const HEDGES: &str = "OR|BUT|UNLESS|EXCEPT|HOWEVER|PROVIDED|ASSUMING|PENDING|PARTIAL|PARTIALLY|\
    MOSTLY|NOT MET|LET ME|WAIT|ACTUALLY|CORRECTION|ただし|しかし|ですが|ではな|ではあ|または|訂正";
const SEPARATORS: &[char] = &['.', ':', '-', '–', '—', '!', '。', '|'];

pub(super) fn lines(text: &str) -> Vec<ReplyLine> {
    let mut lines: Vec<ReplyLine> = Vec::new();
    let mut in_code = false;
    let all: Vec<&str> = text.lines().collect();
    let mut rest = &all[..];
    while let Some(text) = rest.split_off_first() {
        let text = text.trim_end();
        let line = text.trim_start();
        let is_fence = line.starts_with("~~~") || line.matches("```").count() == 1;
        let last = lines.iter().rfind(|line| !line.text.is_empty());
        let kind = match LineKind::of(line) {
            _ if in_code || line.starts_with('>') => LineKind::Quoted,
            LineKind::Prose if is_fence => LineKind::Quoted,
            LineKind::Run(WrittenScript { text: first, on }) => {
                let (script, length) = script::read(&first, rest);
                rest = &rest[length..];
                let kind = LineKind::Run(WrittenScript { text: script, on });
                lines.push(ReplyLine { text: String::from("RUN"), kind });
                continue;
            }
            LineKind::Bare(stated)
                if last.is_some_and(|line| matches!(line.kind, LineKind::Heading)) =>
            {
                LineKind::Verdict(Some(stated))
            }
            // An OK that is indented, or anywhere below a colon, may be a quotation. A lowercase
            // "ok" below the first line comes from a log.
            LineKind::Bare(StatedVerdict { verdict: Verdict::Ok, .. })
                if text.starts_with("    ")
                    || lines.iter().any(ReplyLine::ends_in_colon)
                    || last.is_some() && line.contains(char::is_lowercase) =>
            {
                LineKind::Prose
            }
            kind => kind,
        };
        in_code ^= is_fence;
        lines.push(ReplyLine { text: text.to_owned(), kind });
    }
    lines
}

/// Returns whether the last non-empty line ends in a colon, and so introduces what follows.
pub(super) fn introduces(lines: &[ReplyLine]) -> bool {
    let last = lines.iter().rfind(|line| !line.text.is_empty());
    last.is_some_and(ReplyLine::ends_in_colon)
}

impl ReplyLine {
    fn ends_in_colon(&self) -> bool {
        self.text.trim_end_matches('*').ends_with([':', '：'])
    }
}

impl LineKind {
    pub fn of(line: &str) -> Self {
        let is_row = line.starts_with('|');
        let line = line.trim_start_matches(|c: char| is_decoration(c) || "#-・•|".contains(c));
        if let Some((number, rest)) = criterion(line) {
            let in_cells =
                || rest.split('|').filter_map(verdict).max_by_key(|stated| stated.verdict);
            let stated = verdict(rest).or_else(|| in_cells().filter(|_| is_row));
            // An OK that shares its line with an objection, as in "OK -> NG", is not a clear one.
            let stated = stated.filter(|it| it.verdict != Verdict::Ok || !corrects(&it.reason));
            return Self::Criterion(number, stated);
        }
        if let Some(rest) = after_label(line, VERDICT_LABELS) {
            if rest.is_empty() { Self::Heading } else { Self::Verdict(verdict(rest)) }
        } else if let Some(next) = after_label(line, &["NEXT"]) {
            Self::Next(next.to_owned())
        } else if let Some(note) = after_label(line, &["NOTE"]) {
            Self::Note(note.to_owned())
        } else if let Some((text, on)) =
            RUN_LABELS.iter().find_map(|&(label, on)| Some((after_label(line, &[label])?, on)))
        {
            Self::Run(WrittenScript { text: text.to_owned(), on })
        } else {
            let in_capitals = !line.chars().take(2).any(char::is_lowercase);
            let is_verdict = |stated: &StatedVerdict| {
                stated.reason.is_empty() || in_capitals && stated.verdict != Verdict::Ok
            };
            verdict(line).filter(is_verdict).map_or(Self::Prose, Self::Bare)
        }
    }

    pub fn is_verdict(&self) -> bool {
        matches!(self, Self::Verdict(_) | Self::Bare(_))
    }
}

/// Returns the verdict at the start of `text`. An OK that the following words qualify is not
/// returned.
fn verdict(text: &str) -> Option<StatedVerdict> {
    let (verdict, mut rest) = word(text.trim_start_matches(is_decoration))?;
    // A repeated verdict, as in "NG NG", is not a reason.
    if word(rest.trim_start()).is_some_and(|again| again == (verdict, "")) {
        rest = "";
    }
    let rest = rest.trim_start_matches(['*', '`']);
    let reason = trim_separator(rest.trim_start()).trim_end_matches(['|', ' ']);
    let opening = without_citations(reason);
    let opening = opening.trim_start_matches(|c| is_emphasis(c) || "(（/,、".contains(c));
    let offers_another = word(opening).is_some_and(|(other, _)| other != Verdict::Ok)
        && !opening.starts_with(char::is_lowercase);
    // "OK/partial" and "OK / partial" leave the choice open; "OK /health answers" names a path.
    let is_open =
        rest.starts_with('/') || reason.starts_with("/ ") || reason.starts_with(['?', '？']);
    let is_hedged =
        is_open || offers_another || opening.starts_with("if ") || starts_with_hedge(opening);
    (verdict != Verdict::Ok || !is_hedged).then(|| StatedVerdict { verdict, reason: reason.into() })
}

/// Returns `text` without the citations that it begins with, such as `[T1] [T2]`.
fn without_citations(mut text: &str) -> &str {
    while let Some((cited, rest)) = text.split_once([']', '］', '】'])
        && cited.starts_with(['[', '［', '【'])
        && !super::citations(&format!("{cited}]")).is_empty()
    {
        text = rest.trim_start();
    }
    text
}

/// Returns whether `rest`, the text after a verdict word such as OK, holds only whitespace,
/// Markdown marks, closing punctuation or a check mark.
pub(super) fn is_only_decoration(rest: &str) -> bool {
    rest.chars().all(|c| is_emphasis(c) || "`_.。!！✅".contains(c))
}

fn starts_with_hedge(text: &str) -> bool {
    HEDGES.split('|').any(|hedge| after_word(text, hedge).is_some())
}

/// Returns whether `line`, which comes after an OK, retracts or qualifies that OK.
pub(super) fn takes_back(line: &str) -> bool {
    let is_hedge = starts_with_hedge(line.trim_start_matches(|c: char| !c.is_alphanumeric()));
    is_hedge || objects(line) || line.to_lowercase().contains("not met")
}

/// Returns whether `line` mentions NG, ASK or UNPROVEN, other than as the verdict of an earlier
/// round.
pub(super) fn objects(line: &str) -> bool {
    let line: String = line.nfkc().collect();
    let words: Vec<_> = line.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').collect();
    std::iter::once(&"").chain(&words).zip(&words).any(|(before, word)| {
        matches!(*word, "NG" | "ASK" | "UNPROVEN") && !matches!(*before, "earlier" | "previous")
    })
}

/// Returns whether `reason` states another verdict after an arrow or a criterion's label.
fn corrects(reason: &str) -> bool {
    let is_objection = |stated: StatedVerdict| stated.verdict != Verdict::Ok;
    let mut after_arrows = reason.split(['>', '→', '⇒']).skip(1);
    let mut labelled = reason.match_indices('C').filter_map(|(at, _)| criterion(&reason[at..]));
    objects(reason)
        && (after_arrows.any(|rest| verdict(rest).is_some_and(is_objection))
            || labelled.any(|(_, rest)| verdict(rest).is_some_and(is_objection)))
}

/// Returns whether the text of a `NEXT:` line asks for no further work.
pub(super) fn is_nothing(next: &str) -> bool {
    let next = next.trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase();
    matches!(next.as_str(), "" | "none" | "nothing" | "n/a" | "なし" | "特になし")
}

/// Returns `text` without its leading punctuation, unless that is part of a name, as in `--verbose`
/// and `.env`.
fn trim_separator(text: &str) -> &str {
    let is_separator = |c| SEPARATORS.contains(&fold(c)) || matches!(c, ',' | '、' | '*');
    let rest = text.trim_start_matches(is_separator);
    let is_name =
        text.starts_with(['-', '.']) && rest.starts_with(|c: char| c.is_ascii_lowercase());
    if is_name { text } else { rest.trim_start() }
}

fn word(text: &str) -> Option<(Verdict, &str)> {
    WORDS.iter().find_map(|&(word, verdict)| Some((verdict, after_word(text, word)?)))
}

/// Splits a line that begins with a criterion's label, such as `C2:`, into the number and the rest.
fn criterion(line: &str) -> Option<(usize, &str)> {
    let unnumbered = line.trim_start_matches(|c: char| c.is_ascii_digit() || ".) *".contains(c));
    let digits = after(unnumbered, "C")?;
    let rest = digits.trim_start_matches(|c| fold(c).is_ascii_digit());
    let number = digits[..digits.len() - rest.len()].nfkc().collect::<String>().parse().ok()?;
    let unlabelled = rest.trim_start_matches(|c| is_emphasis(c) || SEPARATORS.contains(&fold(c)));
    // Some models repeat the criterion before they answer it: "C1 (four lines): OK".
    let restated = unlabelled.starts_with(['(', '（']).then(|| rest.split_once([':', '：']));
    let answer = restated.flatten().map_or(unlabelled, |(_, answer)| answer);
    // "C1 holds, because…" is a sentence.
    let is_label = rest.trim_start_matches(is_emphasis) != answer || word(answer).is_some();
    is_label.then_some((number, answer))
}

/// Returns the text after `LABEL:` if `line` begins with one of `labels`. The text is empty if the
/// label is the whole line.
fn after_label<'t>(line: &'t str, labels: &[&str]) -> Option<&'t str> {
    labels.iter().find_map(|label| {
        let rest = after(line, label)?.trim_start_matches(is_emphasis);
        let rest = if rest.is_empty() { rest } else { after(rest, ":")? };
        Some(rest.strip_prefix("**").unwrap_or(rest).trim_start())
    })
}

fn after_word<'t>(text: &'t str, word: &str) -> Option<&'t str> {
    after(text, word)
        .filter(|rest| !word.is_ascii() || !rest.starts_with(|c| fold(c).is_ascii_alphanumeric()))
}

/// Returns the unchanged rest of `text` after `prefix`, which is matched ignoring case and
/// character width.
fn after<'t>(text: &'t str, prefix: &str) -> Option<&'t str> {
    let mut chars = text.chars();
    prefix.chars().all(|wanted| chars.next().map(fold) == Some(wanted)).then_some(chars.as_str())
}

/// Converts a character to its half-width, uppercase form for comparison.
fn fold(c: char) -> char {
    let narrow = if c.is_ascii() { c } else { c.nfkc().next().unwrap_or(c) };
    narrow.to_ascii_uppercase()
}

fn is_emphasis(c: char) -> bool {
    c.is_whitespace() || c == '*'
}

fn is_decoration(c: char) -> bool {
    is_emphasis(c) || matches!(c, '`' | '✅' | '❌')
}
