//! What the person typed, on the command line or after `/judge`.

use std::ffi::OsString;
use std::num::NonZeroU32;
use std::time::Duration;

use anyhow::{Result, bail};
use judgectl_core::agent::Agent;
use judgectl_messages::Explain;
use unicode_normalization::UnicodeNormalization;

use super::options::error::OptionError;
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
        let invalid_duration =
            || OptionError::InvalidDuration { option: option.into(), value: plain.clone() };
        let span = || Span::try_from(plain.clone()).ok().explain(invalid_duration);
        match option {
            "max-rounds" => {
                let rounds = plain.parse().ok();
                self.rounds =
                    Some(rounds.explain(|| OptionError::InvalidRounds { value: value.into() })?);
            }
            "max-time" => self.time = Some(span()?.0),
            "max-wait" => {
                let wait = MaxWait::try_from(plain.clone()).ok().explain(invalid_duration)?;
                self.wait = Some(wait.0);
            }
            "gate-timeout" => self.gate_timeout = Some(span()?.0),
            "max-cost" => {
                let usd = plain.trim_start_matches('$').parse::<f64>().ok();
                let usd = usd.filter(|usd| usd.is_finite() && *usd > 0.0);
                self.usd = Some(usd.explain(|| OptionError::InvalidCost { value: value.into() })?);
            }
            "max-packet-bytes" => {
                let bytes = plain.parse().ok().filter(|bytes| PACKET_BYTES.contains(bytes));
                let (min, max) = PACKET_BYTES.into_inner();
                let out_of_range =
                    || OptionError::InvalidPacketBytes { value: value.into(), min, max };
                self.packet_bytes = Some(bytes.explain(out_of_range)?);
            }
            _ => bail!(OptionError::Unknown { option: option.into() }),
        }
        Ok(())
    }
}
