//! Reads a judge's reply. `docs/decisions.md` states the rules for users.
//!
//! 1. The last complete answer in the requested format counts.
//! 2. An OK must cover every criterion, stand alone on the verdict's line, and not be retracted.
//! 3. A reply without a clear verdict is unreadable, and a [`ReplyError`] tells the judge why.

mod answer;
mod json;
mod line;
mod script;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use judgectl_evidence::check::Script;
use judgectl_evidence::packet::Waiver;
use judgectl_evidence::secrets::{Masker, remask};
use judgectl_evidence::trial::TrialId;
use judgectl_evidence::{Masked, masked, plain};

use super::{TrialFiles, TrialRequest};
use crate::goal::Goal;
use crate::goal::terms::Terms;

/// One judge's verdict on a round or on a criterion. If a reply holds two readable verdicts, the
/// one that is declared later in this enum wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Ok,
    /// The work may be correct, but the evidence does not show it.
    Unproven,
    Ng,
    Ask,
    /// The judge failed, or its reply was unreadable.
    Error,
}

impl Verdict {
    pub fn label(self) -> &'static str {
        match self {
            Self::Ok => "OK",
            Self::Unproven => "UNPROVEN",
            Self::Ng => "NG",
            Self::Ask => "ASK",
            Self::Error => "ERROR",
        }
    }
}

/// A judge's verdict on one criterion, with the reason.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Mark {
    pub verdict: Verdict,
    pub reason: Masked,
}

/// The part of the goal that a judge's objection is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject {
    WholeGoal,
    /// The criterion with this number, counting from 1.
    Criterion(usize),
}

/// The parsed content of a judge's reply.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Opinion {
    pub verdict: Verdict,
    pub reason: Masked,
    /// The judge's verdict on each criterion, keyed by the criterion's number, counting from 1.
    pub criteria: BTreeMap<usize, Mark>,
    pub next: Option<Masked>,
    /// The judge's remarks for the person. They do not affect the verdict.
    pub notes: Vec<Masked>,
    /// The scripts that the judge asks to have run.
    pub run: Vec<Masked>,
}

impl Opinion {
    pub fn error(reason: &str) -> Self {
        Self {
            verdict: Verdict::Error,
            reason: remask(reason),
            criteria: BTreeMap::new(),
            next: None,
            notes: Vec::new(),
            run: Vec::new(),
        }
    }

    /// Returns whether this opinion is NG or UNPROVEN although the only criteria that it objects to
    /// have been waived.
    pub fn objects_only_to_waived(&self, goal: &Goal) -> bool {
        let objects =
            |number: &usize| self.criteria.get(number).map(|mark| mark.verdict != Verdict::Ok);
        let (waived, others): (Vec<_>, Vec<_>) =
            (1..=goal.criteria().len()).partition(|&number| goal.is_waived(number));
        matches!(self.verdict, Verdict::Ng | Verdict::Unproven)
            && waived.iter().any(|number| objects(number) == Some(true))
            && others.iter().all(|number| objects(number) == Some(false))
    }

    /// Drops the judge's verdicts on the criteria that the person has waived. The overall verdict
    /// stays as the judge gave it, because a judge may block for a reason that it ties to no
    /// criterion.
    pub fn without_waived(mut self, goal: &Goal) -> Self {
        self.criteria.retain(|number, _| !goal.is_waived(*number));
        self
    }

    /// Returns each part of the goal that the judge objects to, with the reason.
    pub fn objections(&self) -> Vec<(Subject, &Masked)> {
        if matches!(self.verdict, Verdict::Ok | Verdict::Error) {
            return Vec::new();
        }
        let blocked = self.criteria.iter().filter(|(_, mark)| mark.verdict != Verdict::Ok);
        let blocked: Vec<_> =
            blocked.map(|(&n, mark)| (Subject::Criterion(n), &mark.reason)).collect();
        if blocked.is_empty() { vec![(Subject::WholeGoal, &self.reason)] } else { blocked }
    }

    /// Returns the trials that the judge cites for its objections.
    pub fn cited_against(&self) -> Vec<TrialId> {
        let objections = self.objections();
        let reasons = objections.iter().map(|(_, reason)| *reason);
        reasons.chain(&self.next).flat_map(|text| citations(text)).collect()
    }

    /// Returns whether the judge found that `subject` is met.
    pub fn passes(&self, subject: Subject) -> bool {
        let mark = match subject {
            Subject::WholeGoal => None,
            Subject::Criterion(number) => self.criteria.get(&number),
        };
        self.verdict == Verdict::Ok || mark.is_some_and(|mark| mark.verdict == Verdict::Ok)
    }
}

/// Returns the trials that `text` cites in square brackets, as in `[T1]` or `[T1, T2]`.
pub fn citations(text: &str) -> Vec<TrialId> {
    let text = text.nfkc().collect::<String>().to_uppercase();
    let bracketed = text.split(['[', '【']).skip(1).filter_map(|rest| rest.split_once([']', '】']));
    let words = bracketed.flat_map(|(inner, _)| inner.split(|c: char| !c.is_ascii_alphanumeric()));
    words.filter_map(|word| word.strip_prefix('T')?.parse().ok().map(TrialId)).collect()
}

/// The reason why a judge's reply could not be parsed into a verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReplyError {
    NoVerdict,
    /// The reply says OK overall, but gives no verdict for the criterion with this number.
    Unanswered(usize),
    /// The reply says OK, but also says something that may qualify or retract the OK.
    UnclearOk,
}

impl ReplyError {
    /// Returns the text that is appended to the packet on a retry, to tell the judge what was wrong
    /// with its first reply.
    pub fn correction(self) -> Masked {
        let flaw = match self {
            Self::NoVerdict => "it had no VERDICT line with one of the verdicts on it".into(),
            Self::Unanswered(number) => masked!("it had no line with a verdict for C{}", number),
            Self::UnclearOk => "it said OK, but with a condition, a NEXT line, another verdict or \
                                more text after the verdict. The line is `VERDICT: OK` and nothing \
                                else. If anything remains to be done, the verdict is not OK"
                .into(),
        };
        masked!(
            "\n# Second try\nYour first reply could not be read: {}. Answer again, in the form \
             above and nothing else.\n",
            flaw
        )
    }
}

/// The criteria that a reply is expected to answer.
#[derive(Clone, Copy, Debug)]
pub struct Expected<'g> {
    pub count: usize,
    /// The waived criteria, which a judge may omit or mark with any verdict.
    pub waived: &'g [Waiver],
    pub format: ReplyFormat,
}

/// The form in which a judge was asked to reply.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ReplyFormat {
    /// The line with an OK verdict holds nothing else, so that no condition can hide in it.
    #[default]
    VerdictAlone,
    /// A reason may follow the verdict on its line. Reviews ask for this, and goals accepted it before
    /// version 0.3.
    VerdictWithReason,
}

impl<'g> Expected<'g> {
    pub fn of(Terms { goal, mode, .. }: &'g Terms) -> Self {
        let format = if mode.is_review() {
            ReplyFormat::VerdictWithReason
        } else {
            ReplyFormat::VerdictAlone
        };
        Self { count: goal.criteria().len(), waived: &goal.waived, format }
    }

    fn is_waived(self, number: usize) -> bool {
        self.waived.iter().any(|waiver| waiver.criterion == number)
    }

    /// Returns the numbers of the criteria that have not been waived.
    fn numbers(self) -> impl Iterator<Item = usize> {
        (1..=self.count).filter(move |&number| !self.is_waived(number))
    }
}

/// Reads a judge's reply to a goal with these `criteria`.
pub fn read(reply: &str, criteria: Expected) -> Result<Opinion, ReplyError> {
    parse(reply, criteria).map(|(opinion, _)| opinion)
}

/// Returns the trials that a reply asks for. The `reply` must not be masked yet, because a script
/// has to run exactly as it was written.
pub fn trial_requests(reply: &str, criteria: Expected, masker: &Masker) -> Vec<TrialRequest> {
    let scripts = parse(reply, criteria).map(|(_, scripts)| scripts).unwrap_or_default();
    let request =
        |WrittenScript { text, on }| TrialRequest { script: Script::new(&text, masker), on };
    scripts.into_iter().map(request).collect()
}

/// A script in a reply, as it was written.
#[derive(Clone)]
struct WrittenScript {
    text: String,
    on: TrialFiles,
}

fn parse(reply: &str, criteria: Expected) -> Result<(Opinion, Vec<WrittenScript>), ReplyError> {
    let text = plain(reply).replace('\u{feff}', "");
    let text = without_thinking(&text).trim();
    let read = |text| json::lines(text).unwrap_or_else(|| line::lines(text));
    let lines = read(text);
    // A code block is treated as a quotation, unless it ends a reply that has no other verdict.
    match closing_block(text).filter(|_| !lines.iter().any(|line| line.kind.is_verdict())) {
        Some(("", block)) => answer::opinion(&read(block), criteria),
        Some((_, block)) if answer::is_complete(&read(block), criteria) => {
            answer::opinion(&read(block), criteria)
        }
        _ => answer::opinion(&lines, criteria),
    }
}

/// Returns the first line of `text` that has the word NG, whether or not the text is a readable reply.
pub fn objection_in(text: &str) -> Option<&str> {
    let objects = |line: &&str| {
        let line: String = line.nfkc().collect();
        line.split(|c: char| !c.is_ascii_alphanumeric()).any(|word| word == "NG")
    };
    text.lines().find(objects)
}

/// Returns `text` without the thinking that some local models put before their reply.
pub fn without_thinking(mut text: &str) -> &str {
    let tags = ["think", "thinking", "thought", "reasoning"]
        .map(|tag| (format!("<{tag}>"), format!("</{tag}>")));
    for (open, close) in tags.into_iter().chain([("[THINK]".into(), "[/THINK]".into())]) {
        if text.trim_start().starts_with(&open) {
            text = text.split_once(&close).map_or("", |(_, after)| after);
        }
    }
    text
}

/// Splits a `text` that ends with a code block into the text before the block and the block's
/// content.
fn closing_block(text: &str) -> Option<(&str, &str)> {
    let (before, block) = text.strip_suffix("```")?.rsplit_once("```")?;
    let (_language, block) = block.split_once('\n')?;
    Some((before, block))
}
