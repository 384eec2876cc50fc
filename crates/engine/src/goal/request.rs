//! What the person typed, on the command line or after `/judge`.

use std::ffi::OsString;
use std::num::NonZeroU32;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use judgectl_core::agent::Agent;
use unicode_normalization::UnicodeNormalization;

use crate::config::{MaxWait, PACKET_BYTES, Span};

#[derive(Debug, Default, PartialEq)]
pub struct GoalRequest {
    pub text: String,
    pub criteria: Vec<String>,
    pub gates: Vec<String>,
    pub protect: Vec<String>,
    pub limits: LimitRequest,
    pub start: Start,
    /// Whether an amendment replaces the parts that it names, rather than adding to them.
    pub replaces: bool,
    pub source: GoalSource,
    /// Whether the goal is judged once, as by `judgectl check`, and not in a loop.
    pub is_single_round: bool,
    /// The headless host that is to do the work, and the person's arguments for it.
    pub agent: Agent,
    pub agent_args: Vec<OsString>,
}

/// Where the text of a goal comes from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum GoalSource {
    /// The person gave it to this command.
    #[default]
    Person,
    /// It was found as the goal in a transcript.
    SessionGoal,
    /// It is made of the requests in a transcript.
    SessionRequests,
}

/// Where the diff starts.
#[derive(Debug, Default, PartialEq, Eq)]
pub enum Start {
    /// Where an unfinished run of the same goal began, or else at the files as they are.
    #[default]
    Usual,
    Fresh,
    Revision(String),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct LimitRequest {
    pub rounds: Option<NonZeroU32>,
    pub time: Option<Duration>,
    pub usd: Option<f64>,
    pub wait: Option<Duration>,
    pub gate_timeout: Option<Duration>,
    pub packet_bytes: Option<usize>,
}

impl LimitRequest {
    pub const OPTIONS: [&str; 6] =
        ["max-rounds", "max-time", "max-cost", "gate-timeout", "max-packet-bytes", "max-wait"];

    /// Takes the `value` that was typed for one of the [options](Self::OPTIONS).
    pub fn set(&mut self, option: &str, value: &str) -> Result<()> {
        let plain: String = value.nfkc().collect();
        let wants = |what: &str| format!("--{option} takes {what}, not {value:?}");
        let span = || Span::try_from(plain.clone()).map_err(|why| anyhow!("--{option}: {why}"));
        match option {
            "max-rounds" => {
                self.rounds = Some(plain.parse().ok().context(wants("a number from 1 up"))?)
            }
            "max-time" => self.time = Some(span()?.0),
            "max-wait" => {
                let wait =
                    MaxWait::try_from(plain.clone()).map_err(|why| anyhow!("--{option}: {why}"))?;
                self.wait = Some(wait.0);
            }
            "gate-timeout" => self.gate_timeout = Some(span()?.0),
            "max-cost" => {
                let usd = plain.trim_start_matches('$').parse::<f64>().ok();
                let usd = usd.filter(|usd| usd.is_finite() && *usd > 0.0);
                self.usd = Some(usd.context(wants("a number of dollars above 0"))?);
            }
            "max-packet-bytes" => {
                let bytes = plain.parse().ok().filter(|bytes| PACKET_BYTES.contains(bytes));
                let (least, most) = PACKET_BYTES.into_inner();
                self.packet_bytes = Some(bytes.context(wants(&format!("{least} to {most}")))?);
            }
            _ => bail!("there is no option --{option}"),
        }
        Ok(())
    }
}
