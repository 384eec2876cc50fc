//! Everything that is frozen when a goal is set.

use std::fmt;
use std::iter::Sum;
use std::ops::Add;
use std::time::Duration;

use judgectl_evidence::Masked;
use judgectl_evidence::packet::Brief;
use serde::{Deserialize, Serialize};

use crate::goal::Goal;
use judgectl_messages::{Language, errors};

/// The goal together with the gates, judges and limits under which it is judged.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Terms {
    /// The goal to judge. In a review, this holds the request that the agent's answer responds to.
    pub goal: Goal,
    #[serde(rename = "review", default, skip_serializing_if = "Mode::is_goal")]
    pub mode: Mode,
    pub gates: Vec<Masked>,
    pub protect: Vec<String>,
    pub panel: Vec<PanelJudge>,
    /// The judges that take the place of one that cannot answer, in the order in which they are asked.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub standbys: Vec<PanelJudge>,
    pub limits: Limits,
    pub language: Language,
    #[serde(default, skip_serializing_if = "Trials::is_off")]
    pub trials: Trials,
    /// The kind of sandbox that the person and the judges were told that trials run in. If this is
    /// `None`, any kind is used.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sandbox: Option<SandboxKind>,
    /// The test commands that were detected in the project. [`Self::default_tests`] says when they
    /// run.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tests: Vec<Masked>,
    /// Whether the project's test commands still run although an amendment has added a gate.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub keeps_tests: bool,
}

/// Whether judgectl runs trials, which are commands that a judge asks to have run in the sandbox.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Trials {
    #[default]
    Off,
    On,
    /// Trials are enabled, but the sandbox failed its self-test. The text gives the reason and the
    /// fix.
    Unavailable(Masked),
}

impl Trials {
    pub fn is_off(&self) -> bool {
        *self == Self::Off
    }
}

/// How a sandbox keeps a command from the person's files.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SandboxKind {
    /// The command sees the project at its own path, and has a loopback of its own.
    Overlay,
    /// The command works on a copy of the project, and has no sockets.
    Copy,
}

/// The kind of thing that a run judges. A review is serialized as its rules, and a goal as nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Mode {
    /// The run judges the agent's work towards a goal.
    #[default]
    Goal,
    /// The run reviews a single answer of the agent's to a request.
    Review(Review),
}

impl Mode {
    pub fn is_goal(&self) -> bool {
        matches!(self, Self::Goal)
    }

    pub fn is_review(&self) -> bool {
        matches!(self, Self::Review(_))
    }
}

/// One judge on the panel.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PanelJudge {
    pub name: String,
    /// The recipient of this judge's evidence: a model vendor, or the program of a `command` judge.
    pub vendor: String,
    /// The reasoning effort that the judge is asked to use, if it is asked for any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub effort: Option<Effort>,
}

/// How hard a judge's model thinks before it answers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Effort {
    Low,
    #[default]
    Medium,
    High,
    Xhigh,
    Max,
}

impl fmt::Display for Effort {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// The maximum rounds, working time and cost of a run, and the maximum size of a judge's packet.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Limits {
    pub rounds: Option<u32>,
    #[serde(rename = "seconds", default, with = "whole_seconds")]
    pub time: Option<Duration>,
    pub usd: Option<f64>,
    pub packet_bytes: usize,
}

impl Limits {
    pub const DEFAULT_PACKET_BYTES: usize = 64 << 10;
    pub const MIN_PACKET_BYTES: usize = 16 << 10;

    /// Returns limits with no cap on rounds, time or cost, for a run that has only one round.
    pub const fn none(packet_bytes: usize) -> Self {
        Self { rounds: None, time: None, usd: None, packet_bytes }
    }
}

/// An amount of working time and money.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Spend {
    pub time: Duration,
    pub usd: f64,
}

impl Add for Spend {
    type Output = Self;

    fn add(self, more: Self) -> Self {
        Self { time: self.time.saturating_add(more.time), usd: self.usd + more.usd }
    }
}

impl Sum for Spend {
    fn sum<I: Iterator<Item = Self>>(amounts: I) -> Self {
        amounts.fold(Self::default(), Add::add)
    }
}

/// The rules for reviewing an answer, in plain sentences: the faults that send it back to the
/// agent, and the exceptions to them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Review {
    pub rules: Vec<Masked>,
    pub exceptions: Vec<Masked>,
}

impl Review {
    /// The maximum number of rounds in a review: one for the answer, and two for corrections.
    pub const ROUNDS: u32 = 3;
}

impl Default for Review {
    fn default() -> Self {
        let rules = [
            "It concludes from a guess (\"should be\", \"probably\", \"〜のはず\") that a tool could \
             have checked.",
            "It tells the person to look up or check something that the agent could have looked \
             up itself.",
            "It meets a complaint with a promise to be careful and no concrete change.",
        ];
        let exceptions = [
            "An aside that the answer to the request does not rest on.",
            "An offer to follow up, after the request itself is answered.",
            "Plainly marked uncertainty about something that no tool here can check.",
        ];
        Self { rules: rules.map(Into::into).into(), exceptions: exceptions.map(Into::into).into() }
    }
}

errors! {
    #[derive(PartialEq, Eq)]
    pub enum GoalError {
        Empty =>
            "the goal is empty" "ゴールが空です",
            hint "Say what must be true when the work is done."
                "作業が終わったときに何が成り立っているべきかを書いてください。";
        TooLong { bytes: usize, room: usize } =>
            "the goal with its criteria and files takes {bytes} bytes, but only {room} fit in a packet"
            "ゴールは基準とファイルを含めて {bytes} バイトあり、判定役に送れる {room} バイトを超えています",
            hint "Shorten the goal, or raise max_packet_bytes."
                "ゴールを短くするか、max_packet_bytes を大きくしてください。";
    }
}

impl Terms {
    /// Returns every judge that may be asked: the panel, and then the standbys.
    pub fn judges(&self) -> impl Iterator<Item = &PanelJudge> {
        self.panel.iter().chain(&self.standbys)
    }

    /// Returns whether these terms are for `judgectl check`, which runs one round and cannot
    /// continue or resume.
    pub fn is_single_round(&self) -> bool {
        self.limits.rounds.is_none()
    }

    /// Returns whether a run on these terms can be resumed. A check and a review cannot.
    pub fn can_resume(&self) -> bool {
        self.mode.is_goal() && !self.is_single_round()
    }

    /// Returns the project's test commands that run in the sandbox in every round.
    pub fn default_tests(&self) -> &[Masked] {
        if self.gates.is_empty() || self.keeps_tests { &self.tests } else { &[] }
    }

    /// Returns whether a test command that the project gains during the run is run too.
    pub fn looks_for_tests(&self) -> bool {
        !self.trials.is_off() && self.mode.is_goal() && (self.gates.is_empty() || self.keeps_tests)
    }

    /// Replaces both the current gates and the project's default tests with `gates`.
    pub fn replace_gates(&mut self, gates: Vec<Masked>) {
        self.gates = gates;
        self.keeps_tests = false;
    }

    /// Sets the gates to `gates`, which must include the current ones. Adding a gate never removes
    /// a check, so each default test keeps running unless the same command has become a gate.
    pub fn extend_gates(&mut self, gates: Vec<Masked>) {
        if !self.default_tests().is_empty() && !gates.is_empty() {
            self.tests.retain(|test| !gates.contains(test));
            self.keeps_tests = !self.tests.is_empty();
        }
        self.gates = gates;
    }

    pub fn brief(&self) -> Brief<'_> {
        let Goal { text, listed, files, waived, .. } = &self.goal;
        match &self.mode {
            Mode::Goal => Brief::Goal { text, listed, files, waived },
            Mode::Review(Review { rules, exceptions }) => {
                Brief::Review { request: text, rules, exceptions }
            }
        }
    }

    /// Checks that the goal is not empty and fits in half of a judge's packet. The goal is never
    /// truncated, and the evidence needs the other half.
    pub fn check(&self) -> Result<(), GoalError> {
        if self.goal.text.trim().is_empty() {
            return Err(GoalError::Empty);
        }
        let (bytes, room) = (self.brief().render().len(), self.limits.packet_bytes / 2);
        if bytes > room { Err(GoalError::TooLong { bytes, room }) } else { Ok(()) }
    }
}

/// Stores a time limit as a whole number of seconds, for `#[serde(with)]`.
mod whole_seconds {
    use std::time::Duration;

    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<S: Serializer>(time: &Option<Duration>, to: S) -> Result<S::Ok, S::Error> {
        time.map(|time| time.as_secs().max(1)).serialize(to)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Duration>, D::Error> {
        Ok(Option::deserialize(from)?.map(Duration::from_secs))
    }
}
