//! Reads a judge's reply.
//!
//! 1. Thinking, quotations and code blocks are not the judge's word, unless one code block is the
//!    whole reply.
//! 2. A verdict counts when it is labelled, or when it stands bare and opens or closes the reply.
//! 3. OK needs such a verdict, every criterion answered OK, and nothing that says otherwise.
//!    With one criterion, the verdict answers it.
//! 4. Whatever is not clearly OK, NG or ASK is unreadable.

mod line;

use std::collections::BTreeMap;

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use self::line::{ReplyLine, StatedVerdict};
use judgectl_evidence::secrets::remask;
use judgectl_evidence::{Masked, plain};

/// One judge's word on a round or on a criterion. Of two readable ones, the greater prevails.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Ok,
    Ng,
    Ask,
    /// The judge failed, or its reply was unreadable.
    Error,
}

impl Verdict {
    pub fn label(self) -> &'static str {
        match self {
            Self::Ok => "OK",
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
}

impl Opinion {
    pub fn error(reason: &str) -> Self {
        let (criteria, notes) = Default::default();
        Self { verdict: Verdict::Error, reason: remask(reason), criteria, next: None, notes }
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

/// Reads `reply` to a goal with this many `criteria`. `None` if it is unreadable.
pub fn read(reply: &str, criteria: usize) -> Option<Opinion> {
    let text = plain(reply).replace('\u{feff}', "");
    let text = unwrapped(without_thinking(&text).trim());
    let parts = match serde_json::from_str(text) {
        Ok(Fields(fields)) => ReplyParts::in_json(&fields),
        Err(_) => ReplyParts::in_text(text),
    };
    parts.into_opinion(criteria)
}

fn without_thinking(mut text: &str) -> &str {
    for (open, close) in [("<think>", "</think>"), ("<thinking>", "</thinking>")] {
        if text.trim_start().starts_with(open) {
            text = text.split_once(close).map_or("", |(_, after)| after);
        }
    }
    text
}

fn unwrapped(text: &str) -> &str {
    let inner = || {
        let (_language, body) = text.strip_prefix("```")?.split_once('\n')?;
        body.strip_suffix("```").filter(|body| !body.contains("```"))
    };
    inner().unwrap_or(text)
}

/// A JSON object with every field, where a map would keep only the last of a repeated key.
struct Fields(Vec<(String, Value)>);

impl<'de> Deserialize<'de> for Fields {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_map(Self(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Fields {
    type Value = Self;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<M: MapAccess<'de>>(self, mut map: M) -> Result<Self, M::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect::<Result<_, _>>().map(Self)
    }
}

#[derive(Default)]
struct ReplyParts {
    verdicts: Vec<Verdict>,
    marks: BTreeMap<usize, Mark>,
    /// Something that is no verdict, yet rules out an OK.
    doubt: bool,
    prose: Vec<String>,
    next: Option<String>,
    notes: Vec<String>,
}

impl ReplyParts {
    fn in_json(fields: &[(String, Value)]) -> Self {
        let mut parts = Self::default();
        for (key, value) in fields {
            match (key.to_lowercase().as_str(), value) {
                ("ok", Value::Bool(true)) => parts.verdicts.push(Verdict::Ok),
                ("ok", Value::Bool(false)) => parts.verdicts.push(Verdict::Ng),
                ("verdict", Value::String(word)) => parts.add_verdict(line::verdict(word)),
                ("next", Value::String(next)) => parts.next = Some(next.clone()),
                ("ok" | "verdict", _) | (_, Value::Array(_) | Value::Object(_)) => {
                    parts.doubt = true
                }
                (key, Value::String(text)) => match ReplyLine::read(&format!("{key}: {text}")) {
                    ReplyLine::Criterion(number, stated) => parts.add_mark(number, stated),
                    _ => parts.prose.push(text.clone()),
                },
                _ => {}
            }
        }
        parts
    }

    fn in_text(text: &str) -> Self {
        let mut in_code = false;
        let lines: Vec<(&str, ReplyLine)> = (text.lines().map(str::trim))
            .filter(|line| !line.is_empty())
            .map(|line| {
                let fence = line.starts_with("```") || line.starts_with("~~~");
                in_code ^= fence;
                let quoted = fence || in_code || line.starts_with('>');
                (line, if quoted { ReplyLine::Quoted } else { ReplyLine::read(line) })
            })
            .collect();

        let mut parts = Self::default();
        for (index, (raw, line)) in lines.iter().enumerate() {
            let before = index.checked_sub(1).map(|index| &lines[index]);
            parts.doubt |=
                matches!(line, ReplyLine::Prose | ReplyLine::Banner | ReplyLine::Bare(_))
                    && line::objects(raw);
            match line.clone() {
                ReplyLine::Criterion(number, stated) => parts.add_mark(number, stated),
                ReplyLine::Verdict(stated) => parts.add_verdict(stated),
                ReplyLine::Bare(stated) => {
                    let opens =
                        matches!(before, None | Some((_, ReplyLine::Banner | ReplyLine::Heading)));
                    // After a colon, a last word is somebody else's; a small "ok" is a log's.
                    let closes = index + 1 == lines.len()
                        && stated.in_capitals
                        && !before.is_some_and(|(raw, _)| raw.ends_with([':', '：']));
                    let clear = stated.set_off || (index == 0 && stated.verdict != Verdict::Ok);
                    if clear && (opens || closes) {
                        parts.add_verdict(Some(stated));
                    } else {
                        parts.doubt |=
                            (clear || stated.in_capitals) && stated.verdict != Verdict::Ok;
                        parts.prose.push((*raw).to_owned());
                    }
                }
                ReplyLine::Next(next) => parts.next = Some(next),
                ReplyLine::Note(note) => parts.notes.push(note),
                ReplyLine::Prose => match &mut parts.next {
                    Some(next) => *next = format!("{next}\n{raw}").trim().to_owned(),
                    None => parts.prose.push((*raw).to_owned()),
                },
                ReplyLine::Banner if parts.verdicts.is_empty() => parts.prose.clear(),
                ReplyLine::Banner | ReplyLine::Heading | ReplyLine::Quoted => {}
            }
        }
        parts
    }

    fn add_verdict(&mut self, stated: Option<StatedVerdict>) {
        let Some(stated) = stated else { return self.doubt = true };
        self.verdicts.push(stated.verdict);
        self.prose.push(stated.reason);
    }

    fn add_mark(&mut self, number: usize, stated: Option<StatedVerdict>) {
        let Some(StatedVerdict { verdict, reason, .. }) = stated else { return self.doubt = true };
        if self.marks.get(&number).is_none_or(|known| known.verdict < verdict) {
            self.marks.insert(number, Mark { verdict, reason: remask(&reason) });
        }
    }

    fn into_opinion(mut self, criteria: usize) -> Option<Opinion> {
        let overall = self.verdicts.iter().copied().max();
        if self.verdicts.contains(&Verdict::Ok) && overall != Some(Verdict::Ok) {
            return None;
        }
        let verdict = self.marks.values().map(|mark| mark.verdict).chain(overall).max()?;
        let answered = criteria == 1 || (1..=criteria).all(|n| self.marks.contains_key(&n));
        if verdict == Verdict::Ok && (self.doubt || overall.is_none() || !answered) {
            return None;
        }

        self.prose.retain(|line| !line.is_empty());
        let prose = self.prose.join("\n");
        if criteria == 1 {
            let mark = self.marks.entry(1).or_insert(Mark { verdict, reason: Masked::default() });
            if mark.reason.is_empty() {
                mark.reason = remask(&prose);
            }
        }
        let tells = |mark: &Mark| (mark.verdict == Verdict::Ok) == (verdict == Verdict::Ok);
        let reasons: Vec<String> = (self.marks.iter())
            .filter(|(_, mark)| tells(mark) && !mark.reason.is_empty())
            .map(|(n, Mark { reason, .. })| match criteria {
                1 => reason.to_string(),
                _ => format!("C{n}: {reason}"),
            })
            .collect();
        let next = self.next.filter(|next| verdict != Verdict::Ok && !next.is_empty());
        let reason = [reasons.join("\n"), prose, next.clone().unwrap_or_default()]
            .into_iter()
            .find(|reason| !reason.is_empty())
            .unwrap_or_default();
        Some(Opinion {
            verdict,
            reason: remask(&reason),
            criteria: self.marks,
            next: next.as_deref().map(remask),
            notes: self.notes.iter().map(|note| remask(note)).collect(),
        })
    }
}
