//! A run in one self-contained file. `docs/recordings.md` describes the format.

pub mod score;

use judgectl_messages::errors;
use regex::{Captures, Regex};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::goal::terms::{Spend, Terms};
use crate::judge::reply::Expected;
use crate::round::decision::{Decision, History, Outcome};
use crate::round::record::RoundRecord;
use judgectl_evidence::evidence::Evidence;

pub const VERSION: u64 = 3;
/// The maximum total size in bytes of the trials' pictures in a recording, so that a long run's
/// recording stays small enough to be opened. The latest rounds' pictures are kept first.
const MAX_PICTURE_BYTES: usize = 24_000_000;

const ANY_HOME: &str = r"(?:/home/|/Users/|[A-Z]:\\+Users\\+)[\w-]+(?:\.[\w-]+)*";
/// The pattern for the folder in which Claude Code keeps a project's notes. Its name is the
/// project's path with `-` for `/`.
const ANY_PROJECT: &str = r"projects/-(?:home|Users)-[\w-]+";

/// A whole run, with its terms, evidence and replies, that can be replayed on another machine.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Recording {
    #[serde(rename = "judgectl_recording")]
    version: u64,
    /// A free-text note on the recording, such as where its replies and expected outcomes came
    /// from.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub note: String,
    /// The run's outcome at the time of recording. Replay does not use it.
    pub ended: Outcome,
    /// The reason that the person gave for accepting the work as it was, if they accepted it.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub acceptance: String,
    /// The cause of the outcome, if that is not the last round's decision.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<Decision>,
    /// The explanation of a halt that no round made, such as an error.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub detail: String,
    pub legs: Vec<RecordedLeg>,
}

/// The recorded rounds that shared one set of terms and one allowance of rounds, time and cost.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RecordedLeg {
    pub terms: Terms,
    pub after: u32,
    pub rounds: Vec<RecordedRound>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RecordedRound {
    /// The outcome that replay expects for this round: the original outcome, unless a person has
    /// corrected it.
    pub expected: Outcome,
    /// The decision that was originally made for this round. Recordings from the first release do
    /// not have it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub decision: Option<Decision>,
    #[serde(flatten)]
    pub round: RoundRecord,
    pub evidence: Evidence,
}

errors! {
    pub enum RecordingError {
        Foreign =>
            "the file is not a judgectl recording" "judgectl の記録ファイルではありません",
            hint "Make one with `judgectl export`." "`judgectl export` で作成してください。";
        Newer { version: u64 } =>
            "the recording has format version {version}, and this judgectl reads up to {VERSION}"
            "記録の形式はバージョン {version} ですが、この judgectl が読めるのは {VERSION} までです",
            hint "Upgrade judgectl." "judgectl を更新してください。";
        Damaged { cause: serde_json::Error } =>
            "the recording is damaged ({cause})" "記録が壊れています（{cause}）",
            hint "Fix the file, or record the run again."
                "ファイルを修正するか、実行を記録し直してください。";
        Empty =>
            "the recording holds no round, so there is nothing to replay"
            "記録にラウンドがないため、再生するものがありません",
            hint "Record a run that was judged." "判定まで進んだ実行を記録してください。";
    }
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

    /// Returns the round's recorded outcome and the decision that caused it. If the recording holds
    /// no decision, the current rule supplies one, but only if it leads to the same outcome.
    pub fn recorded_outcome(&self) -> (Outcome, Option<Decision>) {
        let RecordedRound { expected, decision, round, .. } = self.recorded;
        let outcome = decision.map_or(*expected, Decision::outcome);
        let cause = decision.unwrap_or_else(|| self.history().decide(round));
        (outcome, Some(cause).filter(|cause| cause.outcome() == outcome))
    }

    /// Returns whether the work was really done in this round, or `None` if the expected outcome
    /// does not say.
    pub fn truth(&self) -> Option<bool> {
        let known = !matches!(
            self.recorded.expected,
            Outcome::Unverified | Outcome::Cancelled | Outcome::Accepted
        );
        known.then_some(self.recorded.expected == Outcome::Met)
    }
}

impl Recording {
    pub fn new(ended: Outcome, mut legs: Vec<RecordedLeg>) -> Self {
        let mut bytes = 0;
        for recorded in legs.iter_mut().flat_map(|leg| &mut leg.rounds).rev() {
            recorded.evidence.trial_pictures.retain(|stored| {
                bytes += stored.picture.bytes.len();
                bytes <= MAX_PICTURE_BYTES
            });
        }
        Self {
            version: VERSION,
            note: String::new(),
            ended,
            acceptance: String::new(),
            cause: None,
            detail: String::new(),
            legs,
        }
    }

    pub fn parse(text: &str) -> Result<Self, RecordingError> {
        #[derive(Deserialize)]
        struct VersionField {
            judgectl_recording: Option<u64>,
        }
        let damaged = |cause| RecordingError::Damaged { cause };
        let recording = serde_json::from_str::<Self>(text);
        // A file of another kind or of a newer version must not be reported as damaged.
        let version = match &recording {
            Ok(recording) => Some(recording.version),
            Err(_) => {
                serde_json::from_str::<VersionField>(text).map_err(damaged)?.judgectl_recording
            }
        };
        let recording = match version {
            None | Some(0) => return Err(RecordingError::Foreign),
            Some(version) if version > VERSION => return Err(RecordingError::Newer { version }),
            Some(_) => recording.map_err(damaged)?,
        };
        if recording.cases().next().is_none() { Err(RecordingError::Empty) } else { Ok(recording) }
    }

    /// Returns the recording with its judges' replies set to be parsed by the current format rules,
    /// whichever rules held when the replies were given.
    pub fn with_current_reply_format(mut self) -> Self {
        for leg in &mut self.legs {
            let format = Expected::of(&leg.terms).format;
            let answers = leg.rounds.iter_mut().flat_map(|recorded| &mut recorded.round.answers);
            answers.for_each(|answer| answer.format = format);
        }
        self
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a recording is plain data") + "\n"
    }

    /// Returns a copy of the recording in which the workspace's path is replaced by `.` and any
    /// home folder by `~`.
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

    /// Returns the total working time and cost of the recorded run, up to the last round of each
    /// leg.
    pub fn total_spent(&self) -> Spend {
        self.legs.iter().filter_map(|leg| Some(leg.rounds.last()?.round.facts.spent())).sum()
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

/// Replaces each match of the folder path pattern `place` in `text` with `short`. A match must
/// begin at the root of a path and end at the end of a name, so `src/home/index.ts` is left
/// unchanged.
fn shortened(text: &str, place: &Regex, short: &str) -> String {
    /// The prefixes that may directly precede an absolute path: escapes in quoted JSON, and
    /// compiler flags.
    const PREFIXES: [&str; 4] = ["\\n", "\\t", "-I", "-L"];
    let is_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let replaced = place.replace_all(text, |found: &Captures| {
        let found = found.get_match();
        let before = &text[..found.start()];
        let after = &text[found.end()..];
        let is_root = !before.ends_with(|c| is_name(c) || c == '.')
            || PREFIXES.iter().any(|prefix| before.ends_with(prefix));
        let name_continues = after.trim_start_matches(['.', '-']).starts_with(is_name);
        if is_root && !name_continues { short } else { &text[found.range()] }
    });
    replaced.into_owned()
}

fn each_string(value: &mut Value, change: &impl Fn(&mut String)) {
    match value {
        Value::String(text) => change(text),
        Value::Array(items) => items.iter_mut().for_each(|item| each_string(item, change)),
        Value::Object(fields) => {
            // A picture's data can look like a path.
            let texts = fields.iter_mut().filter(|(name, _)| *name != "base64");
            texts.for_each(|(_, field)| each_string(field, change));
        }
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
