//! Reads a judge's reply. `docs/decisions.md` states the rules for users.
//!
//! 1. The last whole answer in the form that was asked for is the reply.
//! 2. An OK must be plain: said of every criterion, with no condition, and not taken back.
//! 3. Whatever is not clearly a verdict is unreadable, and has a [`Flaw`] to tell the judge.

mod answer;
mod json;
mod line;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use judgectl_evidence::packet::Waiver;
use judgectl_evidence::secrets::remask;
use judgectl_evidence::{Masked, masked, plain};

use crate::goal::Goal;

/// One judge's word on a round or on a criterion. Of two readable ones, the greater prevails.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Ok,
    /// It may be so, but nothing shows it.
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

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Mark {
    pub verdict: Verdict,
    pub reason: Masked,
}

/// What a judge objects to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject {
    WholeGoal,
    /// By its number, from 1.
    Criterion(usize),
}

/// A reply, understood.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Opinion {
    pub verdict: Verdict,
    pub reason: Masked,
    /// By criterion number, from 1.
    pub criteria: BTreeMap<usize, Mark>,
    pub next: Option<Masked>,
    /// Remarks for the person, which block nothing.
    pub notes: Vec<Masked>,
    /// The commands that it asks to have run, as written.
    pub run: Vec<Masked>,
}

impl Opinion {
    pub fn error(reason: &str) -> Self {
        let (criteria, notes, run) = Default::default();
        Self { verdict: Verdict::Error, reason: remask(reason), criteria, next: None, notes, run }
    }

    /// Whether it blocks, and of the criteria objects only to those that the person has waived.
    pub fn rests_on_waived(&self, goal: &Goal) -> bool {
        let objects =
            |number: &usize| self.criteria.get(number).map(|it| it.verdict != Verdict::Ok);
        let (waived, others): (Vec<_>, Vec<_>) =
            (1..=goal.criteria().len()).partition(|&it| goal.is_waived(it));
        matches!(self.verdict, Verdict::Ng | Verdict::Unproven)
            && waived.iter().any(|it| objects(it) == Some(true))
            && others.iter().all(|it| objects(it) == Some(false))
    }

    /// Drops the marks for the criteria that the person has waived. The verdict stays as the judge
    /// gave it, because a judge may block for a reason that it ties to no criterion.
    pub fn without_waived(mut self, goal: &Goal) -> Self {
        self.criteria.retain(|number, _| !goal.is_waived(*number));
        self
    }

    /// What it holds against the work.
    pub fn objections(&self) -> Vec<(Subject, &Masked)> {
        if matches!(self.verdict, Verdict::Ok | Verdict::Error) {
            return Vec::new();
        }
        let blocked = self.criteria.iter().filter(|(_, mark)| mark.verdict != Verdict::Ok);
        let blocked: Vec<_> =
            blocked.map(|(&n, mark)| (Subject::Criterion(n), &mark.reason)).collect();
        if blocked.is_empty() { vec![(Subject::WholeGoal, &self.reason)] } else { blocked }
    }

    /// Whether it found `subject` met.
    pub fn passes(&self, subject: Subject) -> bool {
        let mark = match subject {
            Subject::WholeGoal => None,
            Subject::Criterion(number) => self.criteria.get(&number),
        };
        self.verdict == Verdict::Ok || mark.is_some_and(|mark| mark.verdict == Verdict::Ok)
    }
}

/// Why a reply is unreadable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flaw {
    NoVerdict,
    /// It says OK, but not of the criterion with this number.
    Unanswered(usize),
    /// It says OK, and also something that may limit that or take it back.
    UnclearOk,
}

impl Flaw {
    /// What the judge reads below the packet on its second try.
    pub fn correction(self) -> Masked {
        let flaw = match self {
            Self::NoVerdict => "it had no VERDICT line with one of the verdicts on it".into(),
            Self::Unanswered(number) => masked!("it had no line with a verdict for C{}", number),
            Self::UnclearOk => "it said OK, but with a condition, a NEXT line, another verdict or \
                                more text after the verdict. An OK stands alone. If anything \
                                remains to be done, the verdict is not OK"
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
    /// A judge may leave these out or mark them as it likes.
    pub waived: &'g [Waiver],
}

impl<'g> Expected<'g> {
    pub fn of(goal: &'g Goal) -> Self {
        Self { count: goal.criteria().len(), waived: &goal.waived }
    }

    fn is_waived(self, number: usize) -> bool {
        self.waived.iter().any(|waiver| waiver.criterion == number)
    }

    /// Returns the numbers of the criteria that count.
    fn numbers(self) -> impl Iterator<Item = usize> {
        (1..=self.count).filter(move |&number| !self.is_waived(number))
    }
}

/// Reads a judge's reply to a goal with these `criteria`.
pub fn read(reply: &str, criteria: Expected) -> Result<Opinion, Flaw> {
    let text = plain(reply).replace('\u{feff}', "");
    let text = without_thinking(&text).trim();
    let read = |text| json::lines(text).unwrap_or_else(|| line::lines(text));
    let lines = read(text);
    // A code block quotes somebody else, unless it closes a reply that has no other verdict.
    match closing_block(text).filter(|_| !lines.iter().any(|line| line.kind.is_verdict())) {
        Some(("", block)) => answer::opinion(&read(block), criteria),
        Some((_, block)) if answer::is_whole(&read(block), criteria) => {
            answer::opinion(&read(block), criteria)
        }
        _ => answer::opinion(&lines, criteria),
    }
}

fn without_thinking(mut text: &str) -> &str {
    for (open, close) in [("<think>", "</think>"), ("<thinking>", "</thinking>")] {
        if text.trim_start().starts_with(open) {
            text = text.split_once(close).map_or("", |(_, after)| after);
        }
    }
    text
}

/// What comes before the code block that ends `text`, and what is in the block.
fn closing_block(text: &str) -> Option<(&str, &str)> {
    let (before, block) = text.strip_suffix("```")?.rsplit_once("```")?;
    let (_language, block) = block.split_once('\n')?;
    Some((before, block))
}
