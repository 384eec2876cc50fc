//! The command line.

use std::ffi::OsString;
use std::num::{NonZeroUsize, ParseIntError};
use std::path::PathBuf;

use clap::builder::{OsStringValueParser, PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand, ValueEnum};
use judgectl_core::agent::Agent;
use judgectl_engine::config::MaxWait;
use judgectl_engine::goal::request::{GoalRequest, LimitRequest};
use judgectl_sys::text;
use unicode_normalization::UnicodeNormalization;

use crate::profile::Profile;
use judgectl_engine::goal::options::is_option;

const EXIT_CODES: &str = "Exit codes: 0 met, 1 not_met, 2 bad usage, config or input, 3 capped, \
                          4 stalled, 5 needs_human, 6 unverified, 7 accepted, 130 cancelled.";

#[derive(Parser)]
#[command(version, about, after_help = EXIT_CODES)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

// Every hook is a new process, which should not pay for the other commands' options.
#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Put judgectl into Claude Code or Codex, or upgrade it
    Install {
        /// The host to put it into
        #[arg(long, value_parser = agent(), default_value = "claude")]
        agent: Agent,
    },
    /// Take judgectl out of the hosts, and keep the runs
    Uninstall {
        /// Only out of this host
        #[arg(long, value_parser = agent())]
        agent: Option<Agent>,
    },
    /// Check the set-up, and say how to mend what is wrong
    Doctor(Doctor),
    /// Write a judgectl.toml with the gates that this project seems to have
    Init,
    /// Run the whole loop in a headless host
    #[command(after_help = EXIT_CODES)]
    Run(Run),
    /// Take a halted run up again in a headless host
    #[command(after_help = EXIT_CODES)]
    Resume(Resume),
    /// Work on several goals, each in a git worktree and on a branch of its own
    #[command(
        after_help = "Exit codes: 0 all met, 1 not all, 2 bad usage, config or input, 130 stopped."
    )]
    Queue(Queue),
    /// Judge a session once
    #[command(after_help = EXIT_CODES)]
    Check(Check),
    /// Decide recorded rounds again, or put them before today's judges
    Replay(Replay),
    /// Say how a run stands, and exit with its outcome's code
    Status {
        #[command(flatten)]
        run: Which,
        /// List the runs of all this repository's worktrees instead
        #[arg(long, conflicts_with = "id")]
        all: bool,
        #[arg(long, value_enum, default_value_t)]
        format: Format,
    },
    /// Tell a run's story, round by round
    Show(Which),
    /// List the states of the files that a goal's run has kept
    Checkpoints(WhichGoal),
    /// Print what a goal's run changed, as a patch
    Diff(Diff),
    /// Bring back the files of a round, after keeping the present ones
    Restore(Restore),
    /// Write a run as a recording
    Export(Output),
    /// Write a run as one HTML page
    Report {
        #[command(flatten)]
        output: Output,
        /// Cover the runs of all this repository's worktrees
        #[arg(long, conflicts_with = "id")]
        all: bool,
    },
    /// Print the JSON Schema of the config
    Schema,
    /// Print completions for a shell
    Completions { shell: clap_complete::Shell },
    /// The hosts' protocols, not for people
    #[command(hide = true)]
    Hook(Hook),
}

#[derive(Args)]
pub struct Hook {
    #[arg(long, value_parser = agent(), default_value = "claude")]
    pub agent: Agent,
    /// The process id of the host, for one of its command hooks
    #[arg(long)]
    pub host: Option<u32>,
    /// That of the screen whose variables this process has, where the host is Codex's daemon
    #[arg(long)]
    pub screen: Option<u32>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum Format {
    #[default]
    Human,
    Json,
}

#[derive(Args)]
pub struct Which {
    /// A run of this folder or, except for `status`, a recording [default: the newest run]
    #[arg(value_name = "RUN")]
    pub id: Option<String>,
}

#[derive(Args)]
pub struct WhichGoal {
    /// A run of this folder [default: that of the newest goal]
    #[arg(value_name = "RUN")]
    pub id: Option<String>,
}

#[derive(Args)]
pub struct Diff {
    #[command(flatten)]
    pub run: WhichGoal,
    /// Up to the files of this round [default: the last]
    #[arg(long, value_name = "N", value_parser = round)]
    pub round: Option<u32>,
    /// Up to a checkpoint that `judgectl checkpoints` lists
    #[arg(long, value_name = "ID", conflicts_with = "round")]
    pub checkpoint: Option<String>,
    /// From the files of this round [default: the start]
    #[arg(long, value_name = "N", value_parser = round)]
    pub from: Option<u32>,
}

#[derive(Args)]
#[command(group = clap::ArgGroup::new("target").required(true))]
pub struct Restore {
    #[command(flatten)]
    pub run: WhichGoal,
    /// The round whose files to bring back. Round 0 is the start
    #[arg(long, value_name = "N", value_parser = round, group = "target")]
    pub round: Option<u32>,
    /// A checkpoint that `judgectl checkpoints` lists
    #[arg(long, value_name = "ID", group = "target")]
    pub checkpoint: Option<String>,
    /// Take the last restore back
    #[arg(long, group = "target")]
    pub undo: bool,
}

#[derive(Args)]
pub struct Output {
    #[command(flatten)]
    pub run: Which,
    /// Where to write [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
}

#[derive(Args)]
pub struct Doctor {
    /// Check only this host [default: Claude Code, and Codex if judgectl is installed there]
    #[arg(long, value_parser = agent())]
    pub agent: Option<Agent>,
    /// Also put one done and one undone case before each judge, which costs money
    #[arg(long)]
    pub live: bool,
    /// Read this config, and not the user's or the project's
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
}

// What `run` and `check` share.
#[derive(Args)]
pub struct Judging {
    /// What must be true when the work is done
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub goal: Option<String>,
    /// Read the goal from a file
    #[arg(long, value_name = "FILE", conflicts_with = "goal")]
    pub goal_file: Option<PathBuf>,
    /// A yes/no criterion, beside the list items in the goal (repeats)
    #[arg(long = "criterion", value_name = "TEXT", allow_hyphen_values = true)]
    pub criteria: Vec<String>,
    /// A shell command that must pass before any judge is asked (repeats)
    #[arg(long = "gate", value_name = "COMMAND")]
    pub gates: Vec<String>,
    /// Files that must not change (repeats)
    #[arg(long, value_name = "GLOB")]
    pub protect: Vec<String>,
    /// Read this config, and not the user's or the project's
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Wait this long for a usage limit to reset, such as 30m or 6h [default: 0]
    #[arg(long, value_name = "TIME", value_parser = max_wait)]
    pub max_wait: Option<MaxWait>,
    #[command(flatten)]
    pub limits: Limits,
    /// Write a recording
    #[arg(long, value_name = "FILE")]
    pub record: Option<PathBuf>,
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,
}

impl Command {
    /// Returns the goal that was typed on the command line, if there is one.
    pub fn goal_text(&self) -> Option<&str> {
        match self {
            Self::Run(Run { judging, .. }) | Self::Check(Check { judging, .. }) => {
                judging.goal.as_deref()
            }
            _ => None,
        }
    }
}

impl Judging {
    pub fn request(&self) -> anyhow::Result<GoalRequest> {
        let text = match &self.goal_file {
            Some(path) => text::read(path, text::SMALL)?.trim().to_owned(),
            None => self.goal.clone().unwrap_or_default(),
        };
        let Self { criteria, gates, protect, .. } = self;
        let [criteria, gates, protect] = [criteria, gates, protect].map(Vec::clone);
        let limits = self.limits.request(self.max_wait)?;
        Ok(GoalRequest { text, criteria, gates, protect, limits, ..GoalRequest::default() })
    }
}

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    pub judging: Judging,
    /// Start the diff from the files as they are, although a run of this goal is unfinished
    #[arg(long)]
    pub fresh: bool,
    /// The host that does the work
    #[arg(long, value_parser = agent(), default_value = "claude")]
    pub agent: Agent,
    /// Passed to the host, such as `--permission-mode acceptEdits` or `--sandbox workspace-write`
    #[arg(last = true, value_parser = OsStringValueParser::new().try_map(agent_arg))]
    pub agent_args: Vec<OsString>,
}

// Each takes the place of the config's setting of the same name.
#[derive(Args)]
pub struct Limits {
    /// Judge at most this many turns [default: 10]
    #[arg(long, value_name = "N")]
    max_rounds: Option<String>,
    /// Work for at most this long [default: 2h]
    #[arg(long, value_name = "TIME")]
    max_time: Option<String>,
    /// Spend at most this many dollars
    #[arg(long, value_name = "USD")]
    max_cost: Option<String>,
    /// How long each gate may take [default: 30m]
    #[arg(long, value_name = "TIME")]
    gate_timeout: Option<String>,
    /// The most that a judge is sent [default: 65536]
    #[arg(long, value_name = "N")]
    max_packet_bytes: Option<String>,
}

impl Limits {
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
    /// A run of this repository [default: this folder's newest goal]
    #[arg(value_name = "RUN")]
    pub id: Option<String>,
    /// Wait this long for a usage limit to reset [default: as when the run began]
    #[arg(long, value_name = "TIME", value_parser = max_wait)]
    pub max_wait: Option<MaxWait>,
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,
    /// The host that does the work [default: the run's last]
    #[arg(long, value_parser = agent())]
    pub agent: Option<Agent>,
    /// Passed to the host [default: what `run` or `queue` passed]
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
    /// A shell command that must pass, for every goal (repeats)
    #[arg(long = "gate", value_name = "COMMAND")]
    pub gates: Vec<String>,
    /// Files that must not change (repeats)
    #[arg(long, value_name = "GLOB")]
    pub protect: Vec<String>,
    #[command(flatten)]
    pub limits: Limits,
    /// Wait this long for a usage limit to reset [default: 6h]
    #[arg(long, value_name = "TIME", value_parser = max_wait)]
    pub max_wait: Option<MaxWait>,
    /// Read this config, and not the user's or the project's
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,
    /// The host that does the work
    #[arg(long, value_parser = agent(), default_value = "claude")]
    pub agent: Agent,
    /// Passed to the host, such as `--permission-mode acceptEdits` or `--sandbox workspace-write`
    #[arg(last = true, value_parser = OsStringValueParser::new().try_map(agent_arg))]
    pub agent_args: Vec<OsString>,
}

fn agent() -> impl TypedValueParser<Value = Agent> {
    let named = |name: String| {
        let profile = Profile::all().into_iter().find(|profile| profile.program == name);
        profile.expect("the parser accepts only these names").agent
    };
    PossibleValuesParser::new(Profile::all().map(|profile| profile.program)).map(named)
}

fn agent_arg(word: OsString) -> Result<OsString, &'static str> {
    match word.to_str().is_some_and(is_option) {
        true => Err(
            "that option is judgectl's, and all that follows `--` goes to the host; put it before the `--`",
        ),
        false => Ok(word),
    }
}

fn max_wait(text: &str) -> Result<MaxWait, String> {
    text.to_owned().try_into()
}

#[derive(Args)]
pub struct Check {
    /// A log, a session id, or - for standard input [default: this folder's last session]
    pub transcript: Option<PathBuf>,
    #[command(flatten)]
    pub judging: Judging,
    /// The folder that the work was done in
    #[arg(long, value_name = "DIR")]
    pub workspace: Option<PathBuf>,
    /// Where the diff starts, and where the project's config is read
    #[arg(long, value_name = "REV")]
    pub base: Option<String>,
    /// Review the last answer, in place of judging a goal
    #[arg(long, conflicts_with_all = ["gates", "criteria", "protect", "base"])]
    pub review: bool,
    /// Run the gates, print what the judges would be sent, and call none
    #[arg(long, conflicts_with = "record")]
    pub dry_run: bool,
}

#[derive(Args)]
pub struct Replay {
    /// Recordings, or folders of them
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Ask the configured judges, in place of the recorded replies
    #[arg(long)]
    pub rejudge: bool,
    /// How many rounds to rejudge at a time
    #[arg(long, value_name = "N", default_value = "4")]
    pub jobs: NonZeroUsize,
    /// Read this config, and not the user's
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Also write the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    pub junit: Option<PathBuf>,
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,
}

/// Full-width digits count too.
fn round(text: &str) -> Result<u32, ParseIntError> {
    text.nfkc().collect::<String>().parse()
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::Cli;

    /// Options are added late, and a doc comment on their struct would then replace the command's.
    #[test]
    fn each_command_keeps_its_description() {
        let (listed, mut built) = (Cli::command(), Cli::command());
        built.build();
        for command in listed.get_subcommands() {
            let built = built.find_subcommand(command.get_name()).unwrap();
            assert_eq!(built.get_about(), command.get_about());
        }
    }
}
