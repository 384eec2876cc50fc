//! The options of the commands that judge a goal: `run`, `resume`, `queue` and `check`.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::builder::{OsStringValueParser, TypedValueParser};
use clap::{Args, ValueEnum};
use judgectl_core::agent::Agent;
use judgectl_engine::config::MaxWait;
use judgectl_engine::goal::request::{GoalRequest, LimitRequest};
use judgectl_sys::text;

use super::Format;
use super::parsers::{agent, agent_arg, max_wait};

// The options that `run` and `check` share.
#[derive(Args)]
pub struct JudgingOptions {
    /// What must be true when the work is done
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub goal: Option<String>,
    /// Read the goal from a file
    #[arg(long, value_name = "FILE", conflicts_with = "goal")]
    pub goal_file: Option<PathBuf>,
    /// A yes/no criterion, in addition to the list items in the goal (repeatable)
    #[arg(long = "criterion", value_name = "TEXT", allow_hyphen_values = true)]
    pub criteria: Vec<String>,
    /// A shell command that must pass before any judge is asked (repeatable)
    #[arg(long = "gate", value_name = "COMMAND")]
    pub gates: Vec<String>,
    /// A pattern of files that must not change (repeatable)
    #[arg(long, value_name = "GLOB")]
    pub protect: Vec<String>,
    /// Read this config instead of the user's and the project's
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Wait this long for a usage limit to reset, such as 30m or 6h [default: 0]
    #[arg(long, value_name = "TIME", value_parser = max_wait)]
    pub max_wait: Option<MaxWait>,
    #[command(flatten)]
    pub limits: Limits,
    /// Save a recording of the run to this file
    #[arg(long, value_name = "FILE")]
    pub record: Option<PathBuf>,
}

impl JudgingOptions {
    /// Builds the goal request that these options describe, reading the goal file if one is named.
    pub fn request(&self) -> anyhow::Result<GoalRequest> {
        let text = match &self.goal_file {
            Some(path) => text::read(path, text::SMALL)?.trim().to_owned(),
            None => self.goal.clone().unwrap_or_default(),
        };
        Ok(GoalRequest {
            text,
            criteria: self.criteria.clone(),
            gates: self.gates.clone(),
            protect: self.protect.clone(),
            limits: self.limits.request(self.max_wait)?,
            ..GoalRequest::default()
        })
    }
}

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    pub judging: JudgingOptions,
    /// The output format
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,
    /// Start the diff from the current files, even if an unfinished run has the same goal
    #[arg(long)]
    pub fresh: bool,
    /// The host that does the work
    #[arg(long, value_parser = agent(), default_value = "claude")]
    pub agent: Agent,
    /// Arguments for the host, such as `--permission-mode acceptEdits` or `--sandbox
    /// workspace-write`
    #[arg(last = true, value_parser = OsStringValueParser::new().try_map(agent_arg))]
    pub agent_args: Vec<OsString>,
}

// Each of these options overrides the config's setting of the same name.
#[derive(Args)]
pub struct Limits {
    /// Judge at most this many rounds (`check` always judges one) [default: 10]
    #[arg(long, value_name = "N")]
    max_rounds: Option<String>,
    /// Stop after this much working time (in `check`, this ends the round) [default: 2h]
    #[arg(long, value_name = "TIME")]
    max_time: Option<String>,
    /// Spend at most this many dollars
    #[arg(long, value_name = "USD")]
    max_cost: Option<String>,
    /// How long each gate may take [default: 30m]
    #[arg(long, value_name = "TIME")]
    gate_timeout: Option<String>,
    /// The maximum size of the evidence that is sent to a judge, in bytes [default: 65536]
    #[arg(long, value_name = "N")]
    max_packet_bytes: Option<String>,
}

impl Limits {
    /// Parses these options into a request for limits.
    pub fn request(&self, max_wait: Option<MaxWait>) -> anyhow::Result<LimitRequest> {
        let Self { max_rounds, max_time, max_cost, gate_timeout, max_packet_bytes } = self;
        let values = [max_rounds, max_time, max_cost, gate_timeout, max_packet_bytes];
        let wait = max_wait.map(|MaxWait(time)| time);
        let mut request = LimitRequest { wait, ..LimitRequest::default() };
        for (option, value) in LimitRequest::OPTIONS.into_iter().zip(values) {
            value.iter().try_for_each(|value| request.set(option, value))?;
        }
        Ok(request)
    }
}

#[derive(Args)]
pub struct Resume {
    /// A run's id, or a queued goal's name or branch [default: the newest goal's run]
    #[arg(value_name = "RUN")]
    pub id: Option<String>,
    /// Your answer to a judge's question, or with --replace the goal's new text
    #[arg(value_name = "ANSWER")]
    pub answer: Option<String>,
    /// Add a yes/no criterion (repeatable)
    #[arg(long = "criterion", value_name = "TEXT", allow_hyphen_values = true)]
    pub criteria: Vec<String>,
    /// Add a shell command that must pass (repeatable)
    #[arg(long = "gate", value_name = "COMMAND")]
    pub gates: Vec<String>,
    /// Add a pattern of files that must not change (repeatable)
    #[arg(long, value_name = "GLOB")]
    pub protect: Vec<String>,
    /// Replace the parts of the goal that you give, and do not add to them
    #[arg(long)]
    pub replace: bool,
    #[command(flatten)]
    pub limits: Limits,
    /// Wait this long for a usage limit to reset [default: as when the run began]
    #[arg(long, value_name = "TIME", value_parser = max_wait)]
    pub max_wait: Option<MaxWait>,
    /// The output format
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,
    /// The host that does the work [default: the host that the run last used]
    #[arg(long, value_parser = agent())]
    pub agent: Option<Agent>,
    /// Arguments for the host [default: those that `run` or `queue` passed]
    #[arg(last = true, value_parser = OsStringValueParser::new().try_map(agent_arg))]
    pub agent_args: Vec<OsString>,
}

#[derive(Args)]
pub struct Queue {
    /// One file for each goal. The goal in NAME.md is worked on in the branch judgectl/NAME
    #[arg(required = true, value_name = "GOAL_FILE")]
    pub files: Vec<PathBuf>,
    /// How many goals to work on at a time
    #[arg(long, value_name = "N", default_value = "1")]
    pub jobs: NonZeroUsize,
    /// A shell command that must pass, for every goal (repeatable)
    #[arg(long = "gate", value_name = "COMMAND")]
    pub gates: Vec<String>,
    /// A pattern of files that must not change (repeatable)
    #[arg(long, value_name = "GLOB")]
    pub protect: Vec<String>,
    #[command(flatten)]
    pub limits: Limits,
    /// Wait this long for a usage limit to reset [default: 6h]
    #[arg(long, value_name = "TIME", value_parser = max_wait)]
    pub max_wait: Option<MaxWait>,
    /// Read this config instead of the user's and the project's
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// The output format
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,
    /// The host that does the work
    #[arg(long, value_parser = agent(), default_value = "claude")]
    pub agent: Agent,
    /// Arguments for the host, such as `--permission-mode acceptEdits` or `--sandbox
    /// workspace-write`
    #[arg(last = true, value_parser = OsStringValueParser::new().try_map(agent_arg))]
    pub agent_args: Vec<OsString>,
}

#[derive(Args)]
pub struct Check {
    /// A session's log or id, or - for standard input [default: this folder's last session]
    pub transcript: Option<PathBuf>,
    #[command(flatten)]
    pub judging: JudgingOptions,
    /// The folder that the work was done in
    #[arg(long, value_name = "DIR")]
    pub workspace: Option<PathBuf>,
    /// The git revision to start the diff from, and to read the project's config from
    #[arg(long, value_name = "REV")]
    pub base: Option<String>,
    /// Take the goal from the pull request in this GitHub event file
    #[arg(long, value_name = "FILE", requires = "base", conflicts_with_all = ["goal", "goal_file"])]
    pub pull_request: Option<PathBuf>,
    /// The work is a stranger's: run the gates in the sandbox, and read the goal's files from the base
    #[arg(long, requires = "base")]
    pub untrusted: bool,
    /// Review the last answer instead of judging a goal
    #[arg(long, conflicts_with_all = ["gates", "criteria", "protect", "base"])]
    pub review: bool,
    /// Run the gates and print what the judges would be sent, but call no judge
    #[arg(long, conflicts_with = "record")]
    pub dry_run: bool,
    /// The output format
    #[arg(long, value_enum, default_value_t)]
    pub format: CheckFormat,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum CheckFormat {
    #[default]
    Human,
    Json,
    /// The outcome and its proof, for a pull request
    Markdown,
}

impl From<Format> for CheckFormat {
    fn from(format: Format) -> Self {
        match format {
            Format::Human => Self::Human,
            Format::Json => Self::Json,
        }
    }
}

#[derive(Args)]
pub struct Verify {
    /// The recording of a run whose goal was met
    pub recording: PathBuf,
    /// The output format
    #[arg(long, value_enum, default_value_t)]
    pub format: CheckFormat,
}
