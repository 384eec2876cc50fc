//! Finds the final answer among the lines of a judge's reply, and works out its verdict.

use std::collections::BTreeMap;

use judgectl_evidence::secrets::remask;

use super::line::{self, LineKind, ReplyLine};
use super::{Expected, Mark, Opinion, ReplyError, ReplyFormat, Verdict, WrittenScript};

/// Returns whether `lines` hold a complete answer: a line for every criterion, followed by a
/// `VERDICT:` line.
pub(super) fn is_complete(lines: &[ReplyLine], criteria: Expected) -> bool {
    start_of_last_complete_answer(lines, criteria).is_some()
}

/// Returns the index of the line at which the last complete answer begins.
fn start_of_last_complete_answer(lines: &[ReplyLine], criteria: Expected) -> Option<usize> {
    let end = lines.iter().rposition(|line| matches!(line.kind, LineKind::Verdict(_)))?;
    let last_line_for = |number| {
        let is_for =
            |line: &ReplyLine| matches!(line.kind, LineKind::Criterion(n, _) if n == number);
        lines[..end].iter().rposition(is_for)
    };
    let start = criteria.numbers().try_fold(end, |start, n| Some(start.min(last_line_for(n)?)))?;
    let attached = lines[..start].iter().rev();
    let attached =
        attached.take_while(|line| matches!(line.kind, LineKind::Criterion(..) | LineKind::Run(_)));
    let (before, _) = lines.split_at(start - attached.count());
    // A second answer that follows a colon may be a quotation, so it does not replace the first.
    let may_be_quoted =
        line::introduces(before) && before.iter().any(|line| line.kind.is_verdict());
    (!may_be_quoted).then_some(before.len())
}

/// Returns the opinion that the lines of a reply express and the scripts that they ask for, or the
/// reason why they are unreadable.
pub(super) fn opinion(
    lines: &[ReplyLine],
    criteria: Expected,
) -> Result<(Opinion, Vec<WrittenScript>), ReplyError> {
    let (analysis, lines) =
        lines.split_at(start_of_last_complete_answer(lines, criteria).unwrap_or(0));
    let mut parts = AnswerParts::of(lines);
    // A judge may write its scripts above an answer that still waits for them.
    if parts.run.is_empty() && parts.verdicts.contains(&Verdict::Unproven) {
        parts.run = AnswerParts::of(analysis).run;
    }
    let counted = parts.marks.iter().filter(|(number, _)| !criteria.is_waived(**number));
    let marks = counted.filter_map(|(_, (verdict, _))| *verdict);
    // A judge that still wants something run has not yet found the work right.
    let wants_trials = (!parts.run.is_empty()).then_some(Verdict::Unproven);
    let verdicts = marks.chain(parts.verdicts.iter().copied()).chain(wants_trials);
    let verdict = verdicts.max().ok_or(ReplyError::NoVerdict)?;
    if verdict == Verdict::Ok {
        parts.check_ok(lines, criteria)?;
    } else if parts.verdicts.last() == Some(&Verdict::Ok) && parts.verdicts.contains(&verdict) {
        return Err(ReplyError::UnclearOk);
    }
    let analysis: Vec<_> = analysis.iter().map(|line| line.text.as_str()).collect();
    let scripts = parts.run.clone();
    Ok((parts.into_opinion(verdict, criteria.count, analysis.join("\n").trim()), scripts))
}

#[derive(Default)]
struct AnswerParts {
    verdicts: Vec<Verdict>,
    /// The verdict, if it is readable, and the reason for each criterion, keyed by the criterion's
    /// number.
    marks: BTreeMap<usize, (Option<Verdict>, String)>,
    /// Whether the answer has a line that prevents an OK although it does not count as a verdict.
    has_doubt: bool,
    prose: String,
    next: String,
    notes: Vec<String>,
    run: Vec<WrittenScript>,
}

impl AnswerParts {
    fn of(lines: &[ReplyLine]) -> Self {
        let is_labelled = lines.iter().any(|line| matches!(line.kind, LineKind::Verdict(_)));
        let mut parts = Self::default();
        // A line without a label belongs to the last one that had one.
        let mut owner = &LineKind::Prose;
        for ReplyLine { text, kind } in lines {
            let mut content = text;
            match kind {
                LineKind::Bare(stated) if is_labelled => {
                    parts.has_doubt |= stated.verdict != Verdict::Ok;
                }
                LineKind::Verdict(Some(stated)) | LineKind::Bare(stated) => {
                    parts.verdicts.push(stated.verdict);
                    owner = kind;
                    content = &stated.reason;
                }
                LineKind::Verdict(None) => {
                    owner = kind;
                    parts.has_doubt = true;
                }
                LineKind::Criterion(number, stated) => {
                    let verdict = stated.as_ref().map(|stated| stated.verdict);
                    parts.has_doubt |= verdict.is_none();
                    let (known, _) = parts.marks.entry(*number).or_default();
                    *known = verdict.max(*known);
                    owner = kind;
                    content = stated.as_ref().map_or(text, |stated| &stated.reason);
                }
                LineKind::Next(next) => {
                    owner = kind;
                    content = next;
                }
                LineKind::Note(note) => {
                    parts.notes.push(String::new());
                    owner = kind;
                    content = note;
                }
                LineKind::Run(script) => {
                    parts.run.extend((!line::is_nothing(&script.text)).then(|| script.clone()));
                    continue;
                }
                LineKind::Heading => continue,
                LineKind::Prose | LineKind::Quoted => {}
            }
            let whole = match (owner, parts.notes.last_mut()) {
                (LineKind::Criterion(number, _), _) => {
                    &mut parts.marks.entry(*number).or_default().1
                }
                (LineKind::Next(_), _) => &mut parts.next,
                (LineKind::Note(_), Some(note)) => note,
                _ => &mut parts.prose,
            };
            whole.extend([content, "\n"]);
        }
        parts
    }

    /// Checks that an OK covers every criterion, and that nothing after it qualifies or retracts
    /// it.
    fn check_ok(&self, lines: &[ReplyLine], criteria: Expected) -> Result<(), ReplyError> {
        let is_ok = |line: &ReplyLine| line.kind.is_verdict();
        let at = lines.iter().position(is_ok).filter(|_| !self.verdicts.is_empty());
        let after = &lines[at.ok_or(ReplyError::NoVerdict)? + 1..];
        // If there is only one criterion, the overall verdict answers it, and the reason may
        // follow.
        let is_short = criteria.count <= 1 && self.marks.is_empty();
        let is_open = |n: &usize| self.marks.get(n).is_none_or(|(verdict, _)| verdict.is_none());
        if let Some(number) = criteria.numbers().find(is_open).filter(|_| !is_short) {
            return Err(ReplyError::Unanswered(number));
        }
        let mut in_list = false;
        let is_retracted = after.iter().any(|ReplyLine { text, kind }| match kind {
            LineKind::Prose | LineKind::Quoted => {
                let is_item = in_list && text.starts_with([' ', '-', '*', '・']);
                let has_words = text.contains(char::is_alphanumeric);
                line::takes_back(text) || has_words && !is_short && !is_item
            }
            LineKind::Note(_) | LineKind::Criterion(..) => {
                in_list = true;
                line::objects(text)
            }
            _ => false,
        });
        let says_more = |line: &ReplyLine| match &line.kind {
            LineKind::Verdict(Some(stated)) => !line::is_only_decoration(&stated.reason),
            _ => false,
        };
        let is_qualified =
            criteria.format == ReplyFormat::VerdictAlone && lines.iter().any(says_more);
        if self.has_doubt || is_retracted || is_qualified || !line::is_nothing(&self.next) {
            return Err(ReplyError::UnclearOk);
        }
        Ok(())
    }

    /// Builds the judge's opinion. An objection with no reason on its own line takes one from
    /// elsewhere in the reply.
    fn into_opinion(mut self, verdict: Verdict, criteria: usize, analysis: &str) -> Opinion {
        let is_ok = verdict == Verdict::Ok;
        let prose = self.prose.trim();
        let next = if is_ok { "" } else { self.next.trim() };
        let general =
            [prose, analysis, next].into_iter().find(|text| !text.is_empty()).unwrap_or("");
        if criteria == 1 {
            self.marks.entry(1).or_insert((Some(verdict), String::new()));
        }
        let mut reasons = Vec::new();
        let mut marks = BTreeMap::new();
        for (number, (stated, reason)) in &self.marks {
            let verdict = stated.unwrap_or(verdict);
            let explains_verdict = (verdict == Verdict::Ok) == is_ok;
            let needs_reason =
                reason.trim().is_empty() && explains_verdict && (!is_ok || criteria == 1);
            let reason = if needs_reason { general } else { reason.trim() };
            if explains_verdict && !reason.is_empty() {
                let label = if criteria == 1 { String::new() } else { format!("C{number}: ") };
                reasons.push(label + reason);
            }
            marks.insert(*number, Mark { verdict, reason: remask(reason) });
        }
        let reason = if reasons.is_empty() { general.to_owned() } else { reasons.join("\n") };
        let unused_prose = if is_ok || reason.contains(prose) { "" } else { prose };
        let next = format!("{unused_prose}\n{next}");
        Opinion {
            verdict,
            reason: remask(&reason),
            criteria: marks,
            next: Some(remask(next.trim())).filter(|next| !next.is_empty()),
            notes: self.notes.iter().map(|note| remask(note.trim())).collect(),
            run: self.run.iter().map(|script| remask(&script.text)).collect(),
        }
    }
}
