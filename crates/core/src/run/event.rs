//! What views are told of a run. Each event comes with the run as it was recorded.

use judgectl_evidence::Masked;
use judgectl_evidence::trial::Trial;

use crate::judge::reply::Verdict;
use crate::obstacle::Obstacle;

#[derive(Clone, Debug, PartialEq)]
pub enum RunEvent {
    /// The gates have been tried before the first turn.
    GatesTried,
    /// The run has followed its session to another workspace.
    Moved,
    /// The last of the run's further folders is new.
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
    /// A command runs for the judge in this seat.
    TrialBegan(usize, Masked),
    TrialEnded(usize, Trial),
    /// A round that would not release waits for the agent's background jobs.
    AwaitingJobs,
    Blocked(Obstacle),
    Unblocked,
    /// The agent's usage limit is being waited out, with no host running.
    AwaitingReset,
    /// The person has answered a judge's question, so the goal runs again.
    QuestionAnswered,
    /// The person has changed the terms, and a new leg has begun.
    Amended,
    /// The run's last round has just been decided.
    RoundDecided,
    /// Work remains, and the agent is to be sent the run's continuation.
    Continued,
    /// The run stays open, and no prompt of ours follows.
    Paused(Pause),
    /// The run was released or halted, which a person who walked away wants to hear.
    Concluded,
    /// The person ended the run.
    Dropped,
}

/// A gate or a judge, by its place in the terms. Default tests take the places of gates.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Examiner {
    Gate(usize),
    Judge(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pause {
    /// The turn was interrupted or failed, and so was not judged.
    EndedEarly,
    /// A prompt of the person's is waiting.
    PersonFirst,
    /// Judging waits for the agent's background work.
    BackgroundWork,
    /// The agent has reached a usage limit. A host that takes the turn up again does so by itself.
    UsageLimit,
}
