//! Summarises what the agent did, in a size that does not grow with the session.

mod agent_tests;
mod checks;
mod claim;
mod digest;
mod edits;
mod output;
mod redact;
mod requests;
mod runners;
mod writes;

use serde::{Deserialize, Serialize};

use crate::Masked;
use crate::event::Status;
use crate::quote::fair_share;

pub use agent_tests::{AgentRun, AgentTests};
pub use digest::{Digest, WorkSummary};
pub use output::{ran_no_tests, shows_passes};
pub use redact::redact;
pub use requests::Remark;

/// A summary of a session: prompts, checks, tool calls and the agent's final message. Every text in
/// it has been masked and truncated to a size limit.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Activity {
    /// The person's first prompt and their most recent prompts, oldest first.
    pub prompts: Vec<Masked>,
    #[serde(skip_serializing_if = "is_zero")]
    pub prompts_left_out: usize,
    /// The last run of each test, build or lint command, oldest first.
    pub checks: Vec<Check>,
    /// The number of test, build or lint commands that were dropped for lack of room. Failed
    /// commands are dropped last.
    pub checks_left_out: usize,
    /// The latest tool calls, oldest first. The last shell command is always among them.
    pub steps: Vec<ToolCallSummary>,
    pub steps_left_out: usize,
    #[serde(with = "crate::lines")]
    pub final_message: Masked,
}

impl Activity {
    /// Truncates the prompts, tool calls and outputs to roughly what a packet of `room` bytes could
    /// hold. Every round stores its activity, so keeping more would waste disk space.
    pub fn within(mut self, room: usize) -> Self {
        let truncate_evenly = |texts: Vec<&mut Masked>| {
            // A packet gives the latest calls more than an equal share, so keep twice the room.
            let share = fair_share(texts.iter().map(|text| text.len()), 2 * room);
            texts.into_iter().for_each(|text| *text = text.excerpt(share));
        };
        truncate_evenly(self.prompts.iter_mut().collect());
        truncate_evenly(self.checks.iter_mut().map(|check| &mut check.output).collect());
        truncate_evenly(
            self.steps.iter_mut().flat_map(|step| [&mut step.call, &mut step.output]).collect(),
        );
        self
    }
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

/// One test, build or lint command that the agent ran, with its result.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Check {
    pub command: Masked,
    pub kind: CheckKind,
    /// The arguments that limited a test run to a part of the test suite, such as `-k parser`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub narrowed_by: Option<Masked>,
    pub result: CheckResult,
    /// The paths of a few of the files that were edited after this command ran.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub edited_after: Vec<Masked>,
    #[serde(with = "crate::lines")]
    pub output: Masked,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CheckKind {
    Test,
    Build,
    Lint,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CheckResult {
    Passed,
    Failed,
    NoTests,
    Unknown,
}

/// One of the agent's tool calls and its result, as shown to a judge.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolCallSummary {
    /// The text of the call: `$ COMMAND` for a shell command, otherwise the tool's name and its
    /// target.
    #[serde(with = "crate::lines")]
    pub call: Masked,
    pub status: Status,
    #[serde(with = "crate::lines")]
    pub output: Masked,
}
