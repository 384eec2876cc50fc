//! The options of the commands that read stored runs and recordings.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{ArgGroup, Args, ValueEnum};

use super::Format;
use super::parsers::round;

#[derive(Args)]
pub struct RunSelector {
    /// A run's id or a queued goal's name or, except for `status`, a recording's path [default: the newest run]
    #[arg(value_name = "RUN")]
    pub id: Option<String>,
}

#[derive(Args)]
pub struct GoalSelector {
    /// A run's id or a queued goal's name [default: the newest goal's run in this folder]
    #[arg(value_name = "RUN")]
    pub id: Option<String>,
}

#[derive(Args)]
pub struct Diff {
    #[command(flatten)]
    pub run: GoalSelector,
    /// End the diff at this round [default: the last]
    #[arg(long, value_name = "N", value_parser = round)]
    pub round: Option<u32>,
    /// End the diff at a checkpoint that `judgectl checkpoints` lists
    #[arg(long, value_name = "ID", conflicts_with = "round")]
    pub checkpoint: Option<String>,
    /// Start the diff at this round [default: the start of the run]
    #[arg(long, value_name = "N", value_parser = round)]
    pub from: Option<u32>,
}

#[derive(Args)]
#[command(group = ArgGroup::new("target").required(true))]
pub struct Restore {
    #[command(flatten)]
    pub run: GoalSelector,
    /// Restore the files of this round. Round 0 is the start of the run
    #[arg(long, value_name = "N", value_parser = round, group = "target")]
    pub round: Option<u32>,
    /// Restore a checkpoint that `judgectl checkpoints` lists
    #[arg(long, value_name = "ID", group = "target")]
    pub checkpoint: Option<String>,
    /// Undo the last restore
    #[arg(long, group = "target")]
    pub undo: bool,
}

#[derive(Args)]
pub struct Output {
    #[command(flatten)]
    pub run: RunSelector,
    /// Write to this file [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
}

#[derive(Args)]
pub struct Report {
    #[command(flatten)]
    pub output: Output,
    /// Report on the runs of all this repository's worktrees
    #[arg(long, conflicts_with = "id")]
    pub all: bool,
    /// The output format
    #[arg(long, value_enum, default_value_t)]
    pub format: ReportFormat,
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub enum ReportFormat {
    #[default]
    Html,
    Markdown,
}

#[derive(Args)]
pub struct Replay {
    /// Recordings, or folders of them
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Ask the configured judges instead of using the recorded replies
    #[arg(long)]
    pub rejudge: bool,
    /// How many rounds to rejudge at a time
    #[arg(long, value_name = "N", default_value = "4")]
    pub jobs: NonZeroUsize,
    /// Read this config instead of the user's
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Also write the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    pub junit: Option<PathBuf>,
    /// The output format
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,
}
