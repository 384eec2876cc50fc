//! A run in one self-contained file. `docs/recordings.md` describes the format.

use regex::{Captures, Regex};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::round::decision::{Decision, History, Outcome};
use crate::round::record::RoundRecord;
use crate::judge::reply::Verdict;
use crate::goal::terms::Terms;
use judgectl_evidence::evidence::Evidence;

pub const VERSION: u64 = 2;

const ANY_HOME: &str = r"(?:/home/|/Users/|[A-Z]:\\+Users\\+)[\w-]+(?:\.[\w-]+)*";
/// Claude Code keeps a project's notes under its path, with `-` for `/`.
const ANY_PROJECT: &str = r"projects/-(?:home|Users)-[\w-]+";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Recording {
    #[serde(rename = "judgectl_recording")]
    version: u64,
    /// Free text, such as where the replies and the expected outcomes came from.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub note: String,
    /// How the run stood when it was recorded. Replay does not read it.
    pub ended: Outcome,
    /// The person's reason, where they accepted the work.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub acceptance: String,
    pub legs: Vec<RecordedLeg>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RecordedLeg {
    pub terms: Terms,
    pub after: u32,
    pub rounds: Vec<RecordedRound>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RecordedRound {
    /// The round's outcome, unless a person has corrected it.
    pub expected: Outcome,
    /// What was decided at the time. The first release did not record it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub decision: Option<Decision>,
    #[serde(flatten)]
    pub round: RoundRecord,
    pub evidence: Evidence,
}

#[derive(Debug, thiserror::Error)]
pub enum Unreadable {
    #[error("it is no judgectl recording; make one with `judgectl export`")]
    Foreign,
    #[error("it has format version {0}, and this judgectl reads up to {VERSION}; upgrade judgectl")]
    Newer(u64),
    #[error("it is damaged ({0}); mend it, or record the run again")]
    Damaged(#[from] serde_json::Error),
    #[error("it holds no round, so there is nothing to replay; record a run that was judged")]
    Empty,
}

/// One recorded round, with everything that was known when it was judged.
pub struct Case<'r> {
    pub recorded: &'r RecordedRound,
    pub leg: &'r RecordedLeg,
    pub earlier: Vec<&'r RoundRecord>,
}

impl Case<'_> {
    pub fn history(&self) -> History<'_> {
        History { terms: &self.leg.terms, after: self.leg.after, earlier: &self.earlier }
    }

    /// The outcome that was recorded, with its cause. Where a recording holds no cause, today's
    /// rule may name it, but never changes the outcome.
    pub fn ruling(&self) -> (Outcome, Option<Decision>) {
        let RecordedRound { expected, decision, round, .. } = self.recorded;
        let outcome = decision.map_or(*expected, Decision::outcome);
        let cause = decision.unwrap_or_else(|| self.history().decide(round));
        (outcome, Some(cause).filter(|cause| cause.outcome() == outcome))
    }

    /// Whether the work was done. `None` where the expected outcome does not say.
    pub fn truth(&self) -> Option<bool> {
        let known = !matches!(
            self.recorded.expected,
            Outcome::Unverified | Outcome::Cancelled | Outcome::Accepted
        );
        known.then_some(self.recorded.expected == Outcome::Met)
    }
}

impl Recording {
    pub fn new(ended: Outcome, legs: Vec<RecordedLeg>) -> Self {
        // What the first release would misread is marked as too new for it, and nothing else.
        let is_new = ended == Outcome::Accepted
            || legs.iter().flat_map(RecordedLeg::cases).any(|case| {
                let round = &case.recorded.round;
                let opinions = round.opinions(&case.leg.terms);
                opinions.iter().any(|(_, opinion)| opinion.verdict == Verdict::Unproven)
                    || !round.tests.is_empty()
                    || !case.leg.terms.goal.waived.is_empty()
                    || !case.leg.terms.goal.files.is_empty()
                    || matches!(
                        case.recorded.decision,
                        Some(Decision::GateCannotStart | Decision::PlanMode)
                    )
                    || round.trials().next().is_some()
            });
        Self {
            version: if is_new { VERSION } else { 1 },
            note: String::new(),
            ended,
            acceptance: String::new(),
            legs,
        }
    }

    pub fn parse(text: &str) -> Result<Self, Unreadable> {
        #[derive(Deserialize)]
        struct VersionField {
            judgectl_recording: Option<u64>,
        }
        let recording = serde_json::from_str::<Self>(text);
        // A file of another kind or version is not damaged.
        let version = match &recording {
            Ok(recording) => Some(recording.version),
            Err(_) => serde_json::from_str::<VersionField>(text)?.judgectl_recording,
        };
        let recording = match version {
            None | Some(0) => return Err(Unreadable::Foreign),
            Some(version) if version > VERSION => return Err(Unreadable::Newer(version)),
            Some(_) => recording?,
        };
        if recording.cases().next().is_none() { Err(Unreadable::Empty) } else { Ok(recording) }
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a recording is plain data") + "\n"
    }

    /// The same recording, with `.` for the workspace and `~` for any home folder.
    pub fn without_paths(&self, workspace: &str, home: &str) -> Self {
        let own = [(workspace, "."), (home, "~")].into_iter().filter(|(path, _)| path.len() > 1);
        let places: Vec<_> = (own.map(|(path, short)| (regex::escape(path), short)))
            .chain([(ANY_HOME.into(), "~"), (ANY_PROJECT.into(), "projects/-")])
            .map(|(pattern, short)| (Regex::new(&pattern).expect("a valid pattern"), short))
            .collect();

        let mut value = serde_json::to_value(self).expect("a recording is plain data");
        each_string(&mut value, &|text| {
            for (pattern, short) in &places {
                *text = shortened(text, pattern, short);
            }
        });
        serde_json::from_value(value).expect("only the content of strings changed")
    }

    pub fn cases(&self) -> impl Iterator<Item = Case<'_>> {
        self.legs.iter().flat_map(RecordedLeg::cases)
    }

    /// The working milliseconds and dollars, up to each allowance's last round.
    pub fn total(&self) -> (u64, f64) {
        let facts = self.legs.iter().filter_map(|leg| Some(&leg.rounds.last()?.round.facts));
        facts.fold((0, 0.0), |(millis, usd), facts| {
            (facts.millis.saturating_add(millis), usd + facts.usd)
        })
    }
}

impl RecordedLeg {
    pub fn cases(&self) -> impl Iterator<Item = Case<'_>> {
        self.rounds.iter().enumerate().map(|(index, recorded)| {
            let earlier = self.rounds[..index].iter().map(|before| &before.round).collect();
            Case { recorded, leg: self, earlier }
        })
    }
}

/// `text` with `short` wherever `place` runs from a path's root to the end of a name, and so not
/// within `src/home/index.ts`.
fn shortened(text: &str, place: &Regex, short: &str) -> String {
    /// What can stand right before a root: an escape in quoted JSON, or a compiler's flag.
    const LEADS: [&str; 4] = ["\\n", "\\t", "-I", "-L"];
    let is_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let replaced = place.replace_all(text, |found: &Captures| {
        let found = found.get_match();
        let (before, after) = (&text[..found.start()], &text[found.end()..]);
        let is_root = !before.ends_with(|c| is_name(c) || c == '.')
            || LEADS.iter().any(|lead| before.ends_with(lead));
        let goes_on = after.trim_start_matches(['.', '-']).starts_with(is_name);
        if is_root && !goes_on { short } else { &text[found.range()] }
    });
    replaced.into_owned()
}

fn each_string(value: &mut Value, change: &impl Fn(&mut String)) {
    match value {
        Value::String(text) => change(text),
        Value::Array(items) => items.iter_mut().for_each(|item| each_string(item, change)),
        Value::Object(fields) => fields.values_mut().for_each(|field| each_string(field, change)),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_of_this_machine_are_shortened_and_no_others() {
        for (text, expected) in [
            ("/srv/app/a.rs in /srv/app.", "./a.rs in .."),
            ("/srv/app /srv/app:/root /root", ". .:~ ~"),
            ("/home/a.b:/Users/山田/x /home/c.", "~:~/x ~."),
            (r"cc -I/home/a/include \n/root/b C:\Users\c\d", r"cc -I~/include \n~/b ~\d"),
            ("/home/a/.claude/projects/-home-a-app/m.md", "~/.claude/projects/-/m.md"),
            ("src/home/index.ts ./home/a", "src/home/index.ts ./home/a"),
            ("/srv/app.bak /srv/app-2 /rooted", "/srv/app.bak /srv/app-2 /rooted"),
        ] {
            let recording = Recording { note: text.into(), ..Recording::new(Outcome::Met, vec![]) };
            assert_eq!(recording.without_paths("/srv/app", "/root").note, expected);
        }
    }
}
