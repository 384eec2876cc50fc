//! What a host tells a session, and what the session asks for in return.

use std::path::PathBuf;

use judgectl_evidence::Masked;
use judgectl_evidence::event::{LogEvent, Step};

use super::steering::Steering;
use crate::obstacle::Obstacle;
use crate::run::event::RunEvent;
use crate::run::{Host, Stop, Transition};

/// Something that happens in a session, in the words of no particular host.
#[derive(Clone, Debug, PartialEq)]
pub enum HostEvent {
    /// A host has opened the session, for the first time or again.
    Opened,
    /// The person has set a new goal, and its first turn comes next.
    GoalSet,
    /// The person has given a command that changes the goal.
    Steered(Steering),
    /// The person has sent a prompt. It is `None` for a command, which asks nothing of the agent.
    Prompted(Option<Masked>),
    TurnBegan,
    ToolsRan(Vec<Step<Masked>>),
    /// The agent has nothing more to do, and the host waits for judgectl. Another hook may still send
    /// the agent back to work, so this can happen several times in one turn.
    AgentStopped {
        answer: Masked,
        jobs: Vec<Job>,
        /// Whether the agent was only allowed to plan.
        is_planning: bool,
    },
    /// A dialog has opened, or the agent's request has failed and `TurnEnded` follows.
    Blocked(Obstacle),
    TurnEnded(TurnEnd),
    /// The person pressed Esc, and the host killed any hook before that could record it.
    HooksKilled,
    /// A hook did not run or refused to work, for this reason, so the turn cannot be judged.
    HookLost(Masked),
    Closed {
        is_cleared: bool,
    },
}

impl HostEvent {
    /// Returns the event's name without any of its text, for the debug log.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Opened => "opened",
            Self::GoalSet => "goal_set",
            Self::Steered(_) => "steered",
            Self::Prompted(_) => "prompted",
            Self::TurnBegan => "turn_began",
            Self::ToolsRan(_) => "tools_ran",
            Self::AgentStopped { .. } => "agent_stopped",
            Self::Blocked(_) => "blocked",
            Self::TurnEnded(_) => "turn_ended",
            Self::HooksKilled => "hooks_killed",
            Self::HookLost(_) => "hook_lost",
            Self::Closed { .. } => "closed",
        }
    }
}

/// Something that the agent left running in the background.
#[derive(Clone, Debug, PartialEq)]
pub struct Job {
    pub id: String,
    pub kind: JobKind,
}

#[derive(Clone, Debug, PartialEq)]
pub enum JobKind {
    Command(Masked),
    Subagent,
}

#[derive(Clone, Debug, PartialEq)]
pub struct TurnEnd {
    pub reason: EndReason,
    /// Whether a prompt is queued that no turn has taken yet.
    pub is_prompt_waiting: bool,
    /// The files that have changed since the pending round's last snapshot.
    pub late_changes: Vec<Masked>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EndReason {
    Answered,
    /// The agent said nothing, or the person dismissed a dialog. Hosts report both in the same way.
    Silent,
    Interrupted,
    Failed,
}

/// Selects one of a session's two runs: its goal or its review.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    Goal,
    Review,
}

/// Something that the engine must do with one run. Actions are carried out in order.
#[derive(Clone, Debug, PartialEq)]
pub enum SessionAction {
    Record(Transition),
    /// Find the workspace for the session's folder, and report the move.
    Move,
    /// Take a first snapshot of this folder, and report it as added.
    AddFolder(PathBuf),
    /// Record the shell and environment variables that the gates run with and, if the files are
    /// still those from before the work, run the gates once.
    Prepare {
        tries_gates: bool,
    },
    /// Report that a turn begins where the journal now ends.
    BeginTurn,
    Journal(Vec<LogEvent<Masked>>),
    /// Run a round and report it as finished. Then see whether it should [wait](super::waiting).
    RunRound(RoundTrigger),
    /// Start a review of the answer to this request.
    BeginReview(Masked),
    /// Start a review of the answer to the last prompt in the present review's journal.
    ReviewLastPrompt,
    /// Send this event to the views that show the run to the person.
    Tell(RunEvent),
}

/// Why a round is run.
#[derive(Clone, Debug, PartialEq)]
pub enum RoundTrigger {
    /// The agent has stopped, with the commands in `background` still running.
    Turn { stop: Stop, background: Vec<Masked>, is_planning: bool },
    /// The person has asked for the files to be judged as they are.
    Command,
}

/// The state of the host when an event arrives.
#[derive(Clone, Debug)]
pub struct Situation {
    pub host: Host,
    /// The folder that the agent works in.
    pub folder: PathBuf,
    /// The further folders that the session was given.
    pub added_folders: Vec<PathBuf>,
    /// What the session has cost so far, if the host reports it.
    pub session_cost_usd: Option<f64>,
    /// Whether answers outside a goal are reviewed.
    pub is_reviewing: bool,
    /// Whether only judgectl can send the next prompt, as under `judgectl run`.
    pub is_unattended: bool,
}
