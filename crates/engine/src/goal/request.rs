//! The goal and options that the person typed, on the command line or after `/judge`.

use std::ffi::OsString;
use std::num::NonZeroU32;
use std::time::Duration;

use anyhow::{Result, bail};
use judgectl_core::agent::Agent;
use judgectl_messages::Explain;
use unicode_normalization::UnicodeNormalization;

use super::option_error::OptionError;
use crate::config::{MaxWait, PACKET_BYTES, Span};

/// A goal or an amendment as the person gave it, before it is combined with the config.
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
    /// The revision that the goal's files and test commands come from, if the work and the goal's
    /// text are a stranger's.
    pub trusted_revision: Option<String>,
    /// The agent program that is to work on the goal in headless mode. The person's command-line
    /// arguments for it are in `agent_args`.
    pub agent: Agent,
    pub agent_args: Vec<OsString>,
}

/// Where the text of a goal comes from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum GoalSource {
    /// The person gave the goal to this command.
    #[default]
    Person,
    /// The goal was found in a session's transcript.
    SessionGoal,
    /// The goal was put together from the person's prompts in a session's transcript.
    SessionRequests,
}

/// The state of the files that a goal's diff is taken against.
#[derive(Debug, Default, PartialEq, Eq)]
pub enum Start {
    /// The diff starts where an unfinished run of the same goal began, or else at the current
    /// files.
    #[default]
    Usual,
    /// The diff starts at the current files, even if an earlier run of the goal is unfinished.
    Fresh,
    /// The diff starts at this git revision.
    Revision(String),
    /// The diff starts where the folder's last run began or, if that is unknown, where its branch
    /// forked from this commit.
    Fork(String),
}

/// The limits that the person asked for with options. An unset one keeps its configured value.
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

    /// Parses `value` and stores it as the limit that `option`, one of [`Self::OPTIONS`], names.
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
