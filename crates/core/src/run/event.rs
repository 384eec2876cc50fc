//! The events that views receive about a run. Each event is delivered with the run's recorded
//! state.

use judgectl_evidence::Masked;
use judgectl_evidence::trial::Trial;

use crate::judge::reply::Verdict;
use crate::obstacle::Obstacle;

#[derive(Clone, Debug, PartialEq)]
pub enum RunEvent {
    /// The gates, or the project's tests, have been tried before the first turn.
    GatesTried,
    /// A release has been withdrawn because its commit differs, and the agent is to fix that.
    BranchDiffers,
    /// The run has followed its session to another workspace.
    Moved,
    /// A folder has been added to the run. It is the last one in the run's list of extra folders.
    FolderAdded,
    /// The agent has made this many tool calls in its turn.
    Worked {
        calls: usize,
    },
    /// The round with this number is under way.
    RoundBegan {
        number: u32,
    },
    Began(Examiner),
    Answered(Examiner, Verdict),
    /// The judge of this name is now being asked for the panel position at this index.
    Seated(usize, String),
    /// A trial with this script has started for the judge at this index of the panel.
    TrialBegan(usize, Masked),
    TrialEnded(usize, Box<Trial>),
    /// A finished round is waiting for the agent's background jobs before it is decided.
    AwaitingJobs,
    Blocked(Obstacle),
    Unblocked,
    /// judgectl is waiting for the agent's usage limit to reset, and no host is running meanwhile.
    AwaitingReset,
    /// The person has answered a judge's question, so the goal runs again.
    QuestionAnswered,
    /// The person has changed the terms, and a new leg has begun.
    Amended,
    /// The run's last round has just been decided.
    RoundDecided,
    /// Work remains, and the agent is to be sent the run's continuation.
    Continued,
    /// The goal is still active, but judgectl will not send the agent a prompt, for the given
    /// reason.
    Paused(Pause),
    /// The run was released or halted. A person who is away from the screen should be notified.
    Concluded,
    /// The person ended the run.
    Dropped,
}

/// Identifies a gate or a judge by its index in the run's terms. Default tests are reported as
/// gates.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Examiner {
    Gate(usize),
    Judge(usize),
}

/// The reason why an active goal is not sending the agent back to work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pause {
    /// The turn was interrupted or failed, and so was not judged.
    EndedEarly,
    /// The person has queued a prompt, which is sent to the agent first.
    PersonFirst,
    /// Judging waits for the agent's background work.
    BackgroundWork,
    /// The agent has reached a usage limit. A host that can continue the turn after the reset does
    /// so without judgectl.
    UsageLimit,
}
