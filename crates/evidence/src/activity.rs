//! What the agent did, in a size that does not grow with the session.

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

pub use digest::{Digest, WorkSummary};
pub use output::ran_no_tests;
pub(crate) use output::shows_passes;
pub use redact::redact;
pub use requests::Remark;

/// Every text in here has been cut.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Activity {
    /// The person's first message and the latest, oldest first.
    pub prompts: Vec<Masked>,
    #[serde(skip_serializing_if = "is_zero")]
    pub prompts_left_out: usize,
    /// The last run of each test, build or lint command, oldest first.
    pub checks: Vec<Check>,
    /// How many such commands there was no room for. Failed ones are dropped last.
    pub checks_left_out: usize,
    /// The latest tool calls, oldest first. The last shell command is always among them.
    pub steps: Vec<StepNote>,
    pub steps_left_out: usize,
    #[serde(with = "crate::lines")]
    pub final_message: Masked,
}

impl Activity {
    /// Without what no packet of `room` bytes could hold, since every round stores this.
    pub fn within(mut self, room: usize) -> Self {
        let cut_alike = |texts: Vec<&mut Masked>| {
            // The latest calls get more than an equal share, so the sum may pass the room.
            let share = fair_share(texts.iter().map(|text| text.len()), 2 * room);
            texts.into_iter().for_each(|text| *text = text.excerpt(share));
        };
        cut_alike(self.prompts.iter_mut().collect());
        cut_alike(self.checks.iter_mut().map(|check| &mut check.output).collect());
        cut_alike(self.steps.iter_mut().flat_map(|it| [&mut it.call, &mut it.output]).collect());
        self
    }
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

/// A run of tests, a build or a linter.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Check {
    pub command: Masked,
    pub kind: CheckKind,
    /// What limits the run to a part of the suite, such as `-k parser`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub narrowed_by: Option<Masked>,
    pub result: CheckResult,
    /// Some of the files that were edited after it.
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

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct StepNote {
    /// `$ COMMAND` for the shell, otherwise the tool and its target.
    #[serde(with = "crate::lines")]
    pub call: Masked,
    pub status: Status,
    #[serde(with = "crate::lines")]
    pub output: Masked,
}
