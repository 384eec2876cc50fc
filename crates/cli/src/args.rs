//! The command line: the list of commands, and their options.

mod goals;
mod parsers;
mod runs;

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};
use judgectl_core::agent::Agent;

pub use self::goals::{Check, CheckFormat, Queue, Resume, Run, Verify};
use self::parsers::agent;
pub use self::runs::{
    Diff, GoalSelector, Output, Replay, Report, ReportFormat, Restore, RunSelector,
};

const EXIT_CODES: &str = "Exit codes: 0 met, 1 not_met, 2 bad usage, config or input, 3 capped, \
                          4 stalled, 5 needs_human, 6 unverified, 7 accepted, 130 cancelled.";

#[derive(Parser)]
#[command(version, about, after_help = EXIT_CODES)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

// Options are built only for the command that is run, because every hook starts a new process and
// must start fast.
#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Install or upgrade judgectl in Claude Code or Codex
    Install {
        /// The host to install judgectl in
        #[arg(long, value_parser = agent(), default_value = "claude")]
        agent: Agent,
    },
    /// Remove judgectl from Claude Code and Codex, but keep the stored runs
    Uninstall {
        /// Remove judgectl from this host only
        #[arg(long, value_parser = agent())]
        agent: Option<Agent>,
    },
    /// Check the setup, and say how to fix each problem
    Doctor(Doctor),
    /// Create a judgectl.toml with the test commands detected in this project as gates
    Init,
    /// Have a headless agent work on a goal until it is met or a limit is reached
    #[command(after_help = EXIT_CODES)]
    Run(Run),
    /// Resume a halted run with a headless agent
    #[command(after_help = EXIT_CODES)]
    Resume(Resume),
    /// Work on several goals, each in a git worktree and on a branch of its own
    #[command(
        after_help = "Exit codes: 0 all met, 1 not all, 2 bad usage, config or input, 130 stopped."
    )]
    Queue(Queue),
    /// Judge a session's work once, without starting an agent
    #[command(after_help = EXIT_CODES)]
    Check(Check),
    /// Decide recorded rounds again, from the recorded replies or with the configured judges
    Replay(Replay),
    /// Run a recorded release's tests and cited trials again on this folder's files, with no model
    Verify(Verify),
    /// Show a run's status, and exit with its outcome's code
    Status {
        #[command(flatten)]
        run: RunSelector,
        /// List the runs of all this repository's worktrees instead
        #[arg(long, conflicts_with = "id")]
        all: bool,
        /// The output format
        #[arg(long, value_enum, default_value_t)]
        format: Format,
    },
    /// Show a run's history, round by round
    Show(RunSelector),
    /// List the checkpoints (saved states of the files) of a goal's run
    Checkpoints(GoalSelector),
    /// Print what a goal's run changed, as a patch
    Diff(Diff),
    /// Restore the files of a round, after saving the current files as a checkpoint
    Restore(Restore),
    /// Export a run as a JSON recording
    Export(Output),
    /// Write a report of a run, as one HTML page or as Markdown
    Report(Report),
    /// Print the JSON Schema of the config
    Schema,
    /// Print completions for a shell
    Completions { shell: clap_complete::Shell },
    /// Serve a hook call from Claude Code or Codex (internal)
    #[command(hide = true)]
    Hook(Hook),
    /// Serve the `browser` command of a trial, inside the sandbox (internal)
    #[command(hide = true)]
    Browser { program: PathBuf },
    /// Pass a Codex judge's tool calls on to its round (internal)
    #[command(hide = true)]
    Relay { folder: PathBuf },
    /// Run a command of the sandbox under Landlock and seccomp (internal)
    #[command(hide = true)]
    Confine(Confine),
    /// Try to reach the decoys of the sandbox's self-test (internal)
    #[command(hide = true)]
    AttemptEscapes,
}

#[derive(Args)]
pub struct Confine {
    #[arg(long)]
    pub read: Vec<PathBuf>,
    #[arg(long)]
    pub list: Vec<PathBuf>,
    #[arg(long)]
    pub write: Vec<PathBuf>,
    #[arg(last = true, required = true)]
    pub command: Vec<std::ffi::OsString>,
}

#[derive(Args)]
pub struct Hook {
    /// The host that calls the hook
    #[arg(long, value_parser = agent(), default_value = "claude")]
    pub agent: Agent,
    /// The process id of the host, when one of its command hooks is calling
    #[arg(long)]
    pub host: Option<u32>,
    /// The process id of the Codex terminal whose environment this process has adopted, when the
    /// session runs in Codex's shared daemon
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
pub struct Doctor {
    /// Check only this host [default: Claude Code, and Codex if judgectl is installed there]
    #[arg(long, value_parser = agent())]
    pub agent: Option<Agent>,
    /// Also test each judge on one finished and one unfinished sample, which costs money
    #[arg(long)]
    pub live: bool,
    /// Read this config instead of the user's and the project's
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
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

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::Cli;

    /// A doc comment on a struct of options would replace its command's description, because the
    /// options are added later.
    #[test]
    fn each_command_keeps_its_description() {
        let listed = Cli::command();
        let mut built = Cli::command();
        built.build();
        for command in listed.get_subcommands() {
            let built = built.find_subcommand(command.get_name()).unwrap();
            assert_eq!(built.get_about(), command.get_about());
        }
    }
}
