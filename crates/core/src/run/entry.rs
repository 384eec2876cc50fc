//! The entries of a ledger. Their stored names must never change.

use std::path::PathBuf;

use judgectl_evidence::activity::Remark;
use judgectl_evidence::check::CheckRun;
use judgectl_evidence::test_run::TestRun;
use judgectl_evidence::{Masked, TreeId};
use serde::{Deserialize, Serialize};

use super::checkpoint::Checkpoint;
use super::event::RunEvent;
use crate::agent::Agent;
use crate::goal::terms::Terms;
use crate::obstacle::Obstacle;
use crate::round::decision::Decision;
use crate::round::difference::Difference;
use crate::round::record::RoundRecord;
use crate::round::snapshot::SnapshotId;
use crate::time::{Timestamp, Uptime};

/// One line of the ledger: an entry, and when it was recorded.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stamped {
    pub at: Timestamp,
    /// The reading of the clock that measures working time. It is missing in ledger format 1, which
    /// stored only the date.
    #[serde(default, rename = "clock")]
    pub uptime: Option<Uptime>,
    pub entry: Entry,
}

/// One change to a run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Entry {
    Started {
        folder: PathBuf,
        frozen: Frozen,
        base: Option<TreeId>,
        #[serde(default)]
        continues: Option<Predecessor>,
    },
    /// The work began before the goal was set. `has_base` says whether the diff shows that work.
    Adopted {
        has_base: bool,
    },
    /// Dollars were spent outside any round, such as on listing the goal's requirements.
    Spent(f64),
    Prepared(Preparation),
    /// The work has moved, and `to` is now the workspace.
    Moved {
        session_folder: PathBuf,
        to: Place,
        /// Whether changes in the last workspace still count. Changes in another checkout do not.
        keeps_last: bool,
    },
    /// The session was given an additional folder, whose changes are judged too.
    Added(Place),
    /// The files were saved between two rounds, or after the last.
    Checkpointed(Checkpoint),
    /// The given host process has taken over the run.
    Hosted(Host),
    Amended(Frozen),
    /// The person accepted the changes to protected files that the last round halted for.
    ProtectedChangesAccepted,
    Resumed,
    /// The person said something while the goal was halted, or on resuming it.
    Said(Remark),
    /// A turn began, when the journal held `events` events.
    #[serde(rename = "working")]
    TurnBegan {
        #[serde(rename = "meter")]
        session_cost_usd: Option<f64>,
        events: usize,
    },
    /// A turn ended without a decision.
    Paused {
        #[serde(rename = "meter")]
        session_cost_usd: Option<f64>,
    },
    /// The run waits for an obstacle, until `Unblocked` or until it is seen to continue.
    Blocked(Obstacle),
    Unblocked,
    /// A round finished. It counts only once it is decided.
    #[serde(rename = "held")]
    RoundFinished(PendingRound),
    /// The agent waits for its background work, so this turn is not judged. Working time runs on.
    #[serde(rename = "put_off")]
    Deferred(Stop),
    /// The pending round was decided.
    Decided {
        decision: Decision,
        #[serde(rename = "meter")]
        session_cost_usd: Option<f64>,
        /// The files that changed after the round's last snapshot.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        late_changes: Vec<Masked>,
    },
    /// A release was taken back, because these files changed before the host had ended.
    Withdrawn {
        late_changes: Vec<Masked>,
    },
    /// The run's work is to be committed to this branch.
    Queued {
        branch: String,
    },
    /// The work was committed, or could not be. `decision` takes the place of a release that the
    /// commit does not bear out.
    Committed {
        commit: CommitRecord,
        decision: Option<Decision>,
    },
    /// A round finished and was decided at once. Only ledgers of format 1 have this kind of line.
    Judged(Judged),
    /// Something other than a round halted or ended the run.
    Halted {
        decision: Decision,
        detail: Masked,
    },
}

impl Entry {
    /// Returns the event that tells a view about this entry, if a view needs to know of it.
    pub fn event(&self) -> Option<RunEvent> {
        match self {
            Self::Prepared(_) => Some(RunEvent::GatesTried),
            // A session that has only gone deeper into its workspace has not moved the work.
            Self::Moved { session_folder, to, .. }
                if session_folder.parent().is_some_and(|above| above.starts_with(&to.folder)) =>
            {
                None
            }
            Self::Moved { .. } => Some(RunEvent::Moved),
            Self::Added(_) => Some(RunEvent::FolderAdded),
            Self::TurnBegan { .. } => Some(RunEvent::Worked { calls: 0 }),
            Self::Blocked(obstacle) => Some(RunEvent::Blocked(obstacle.clone())),
            Self::Decided { .. } => Some(RunEvent::RoundDecided),
            _ => None,
        }
    }

    /// Returns whether this entry shows that `obstacle` is no longer in the way.
    pub(super) fn ends(&self, obstacle: &Obstacle) -> bool {
        match self {
            Self::Paused { .. } | Self::Hosted(_) => !obstacle.has_ended_turn(),
            Self::Unblocked
            | Self::TurnBegan { .. }
            | Self::RoundFinished(_)
            | Self::Halted { .. }
            | Self::Amended(_)
            | Self::Resumed => true,
            _ => false,
        }
    }

    /// Returns the ids of this ledger entry's separately stored values that must be exact, and in
    /// which secrets are therefore not masked.
    pub(super) fn unmasked_attachments(&self) -> Vec<&AttachmentId> {
        match self {
            Self::Amended(frozen) => vec![&frozen.setup],
            Self::Prepared(Preparation { shell, history, .. }) => vec![shell, history],
            Self::RoundFinished(PendingRound { history, .. })
            | Self::Judged(Judged { history, .. }) => vec![history],
            _ => Vec::new(),
        }
    }
}

/// The hash under which a large or unmasked value is stored beside the ledger.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct AttachmentId(pub String);

/// An earlier, unfinished run, whose start a new run keeps.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Predecessor {
    pub run: String,
    /// The time at which the earlier run started.
    pub since: Timestamp,
    /// The results of the gates on the start's files.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub gates: Vec<CheckRun>,
    /// The other folders that the earlier run looked at, with their bases.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub folders: Vec<Place>,
}

/// What was measured and frozen in the host before the first turn.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Preparation {
    /// The results of the gates that finished in the time that they were given.
    pub gates: Vec<CheckRun>,
    /// What a first short try of the project's tests in the sandbox showed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tests: Vec<TestRun>,
    /// The id of the stored shell and environment variables that the gates run with.
    pub shell: AttachmentId,
    /// The id of the stored history that says which files the gates wrote before the first turn.
    #[serde(rename = "traces")]
    pub history: AttachmentId,
}

/// The result of committing a run's work, and of comparing the commit with the judged files.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CommitRecord {
    /// The commit that holds the work, or `None` if the work is only in the worktree.
    pub id: Option<String>,
    /// The files that are in the worktree and not in the commit, apart from a tool's output.
    pub left_out: Vec<Masked>,
    pub differences: Vec<Difference>,
}

/// A folder, and the snapshot that its diff starts from. A folder that is too large has no snapshot.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Place {
    pub folder: PathBuf,
    pub base: Option<TreeId>,
}

/// The agent's final message and its background jobs at the moment when it stopped.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Stop {
    /// The agent's final message, shortened.
    pub answer: Masked,
    /// The ids of the agent's background jobs.
    pub jobs: Vec<String>,
}

/// The terms of a run, together with the exact commands that carry them out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Frozen {
    pub terms: Terms,
    /// The id of the value, stored beside the ledger, that says how the gates and the judges are
    /// started.
    pub setup: AttachmentId,
}

impl Frozen {
    /// Returns the short hash by which the person can tell that the terms have not changed.
    pub fn hash(&self) -> String {
        let json = serde_json::to_vec(self).expect("terms are plain data");
        judgectl_evidence::hash([json])[..12].to_owned()
    }
}

/// A process of Claude Code or Codex, and the session that it runs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Host {
    #[serde(default)]
    pub agent: Agent,
    pub session: String,
    pub pid: u32,
}

/// A round that has finished and has not been decided yet.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PendingRound {
    pub round: RoundRecord,
    /// Whether the round follows a turn of the agent. A round on resuming does not.
    #[serde(rename = "is_turn")]
    pub follows_turn: bool,
    pub stop: Stop,
    /// The files that were judged.
    #[serde(rename = "tree")]
    pub snapshot: Option<SnapshotId>,
    pub evidence: AttachmentId,
    /// The id of the stored history of files, tests and trials that the round passes on to the next
    /// one.
    #[serde(rename = "traces")]
    pub history: AttachmentId,
}

/// A round that has been decided.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Judged {
    pub round: RoundRecord,
    pub decision: Decision,
    #[serde(rename = "meter")]
    pub session_cost_usd: Option<f64>,
    pub evidence: AttachmentId,
    /// The id of the stored history of files, tests and trials that the round passes on to the next
    /// one.
    #[serde(rename = "traces")]
    pub history: AttachmentId,
    /// The files that were judged.
    #[serde(default, rename = "tree")]
    pub snapshot: Option<SnapshotId>,
}
