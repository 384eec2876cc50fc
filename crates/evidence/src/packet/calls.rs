//! The agent's tool calls, as one line each for the packet and in full for the file beside it.

use crate::activity::{Activity, ToolCallSummary};
use crate::event::Status;
use crate::quote::quote;
use crate::{Masked, masked};

/// The width in terminal columns to which the agent's tool call is cut when a packet shows it on
/// one line.
const LINE_COLUMNS: usize = 60;

/// Returns the start of one of the agent's tool calls on one line, prefixed with `FAILED` or
/// `REFUSED` if the call failed or was refused.
pub(super) fn one_line(step: &ToolCallSummary) -> Masked {
    let mark = match step.status {
        Status::Ok | Status::Unknown => "",
        Status::Failed => "FAILED ",
        Status::Refused => "REFUSED ",
    };
    masked!(
        "{}{}",
        mark,
        step.call.clip(16 * LINE_COLUMNS).on_one_line().clip_columns(LINE_COLUMNS)
    )
}

pub(super) fn label(step: &ToolCallSummary) -> &'static str {
    match step.status {
        Status::Ok => "Call:",
        Status::Failed => "Call, which FAILED:",
        Status::Refused => "Call, which was refused and never ran:",
        Status::Unknown => "Call, with its result unknown:",
    }
}

/// Renders all the checks and tool calls in `activity`, with their output.
pub fn all_calls(activity: &Activity) -> Masked {
    let entry = |label: &'static str, call: &Masked, output: &Masked| {
        masked!("{}\n{}Result:\n{}\n", label, quote(call, usize::MAX), quote(output, usize::MAX))
    };
    let checks =
        activity.checks.iter().map(|check| entry("Command:", &check.command, &check.output));
    let steps = activity.steps.iter().map(|step| entry(label(step), &step.call, &step.output));
    masked!(
        "# The last run of each test, build or lint command\n{}# The latest tool calls, oldest first\n{}",
        checks.collect::<Masked>(),
        steps.collect::<Masked>()
    )
}
