//! What a ledger holds.

use std::path::PathBuf;

use judgectl_evidence::Masked;
use judgectl_evidence::activity::Remark;
use serde::{Deserialize, Serialize};

use crate::agent::Agent;
use crate::run::checkpoint::Checkpoint;
use crate::round::decision::Decision;
use crate::obstacle::Obstacle;
use crate::round::record::{CheckRun, RoundRecord};
use crate::run::event::RunEvent;
use crate::goal::terms::Terms;

/// A line of the ledger.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stamped {
    /// Milliseconds since the Unix epoch.
    pub at: u64,
    /// Milliseconds on a clock that stands still while the machine sleeps. Working time is measured
    /// on this one. Format 1 has only the other.
    #[serde(default)]
    pub clock: Option<u64>,
    pub entry: Entry,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Entry {
    Started {
        folder: PathBuf,
        frozen: Frozen,
        base: Option<String>,
        #[serde(default)]
        continues: Option<Predecessor>,
    },
    /// The work was done before the goal was set. Without a base from then, only its edit calls show it.
    Adopted {
        has_base: bool,
    },
    /// Dollars that no round accounts for.
    Spent(f64),
    Prepared(Preparation),
    /// The session is now in `session_folder`, which makes `to` the workspace.
    Moved {
        session_folder: PathBuf,
        to: Place,
        /// Whether changes in the last workspace still count. Those in another checkout do not.
        keeps_last: bool,
    },
    /// The session was given a further folder.
    Added(Place),
    /// The files were kept between rounds, or after the last.
    Checkpointed(Checkpoint),
    /// The host process that drives the run from here on.
    Hosted(Host),
    Amended(Frozen),
    Resumed,
    /// The person spoke while the goal was halted, or on resuming it.
    Said(Remark),
    /// A turn began, after `events` events in the journal, and the clock runs. `meter` is what
    /// the host says that the session has cost so far.
    Working {
        meter: Option<f64>,
        events: usize,
    },
    Paused {
        meter: Option<f64>,
    },
    /// Lasts until `Unblocked`, or until the run is seen to go on.
    Blocked(Obstacle),
    Unblocked,
    /// A round is over. It counts only once it is decided, for the agent may yet be sent on.
    Held(PendingRound),
    /// The agent waits for its background work, so this turn is not judged. The clock runs on.
    PutOff(Stop),
    /// Rules on the round that is held.
    Decided {
        decision: Decision,
        meter: Option<f64>,
        /// The files that have changed since that round last looked.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        late_changes: Vec<Masked>,
    },
    /// Takes a release back, for files that changed before the host had ended.
    Withdrawn {
        late_changes: Vec<Masked>,
    },
    /// `Held` and `Decided` in one, as format 1 has them.
    Judged(Judged),
    /// A decision that no round made.
    Halted {
        decision: Decision,
        detail: Masked,
    },
}

impl Entry {
    /// What a view that follows the ledger is told of it.
    pub fn event(&self) -> Option<RunEvent> {
        match self {
            Self::Prepared(_) => Some(RunEvent::GatesTried),
            Self::Moved { session_folder, to, .. } if to.folder.starts_with(session_folder) => {
                Some(RunEvent::Moved)
            }
            Self::Added(_) => Some(RunEvent::FolderAdded),
            Self::Working { .. } => Some(RunEvent::Worked { calls: 0 }),
            Self::Blocked(obstacle) => Some(RunEvent::Blocked(obstacle.clone())),
            Self::Decided { .. } => Some(RunEvent::RoundDecided),
            _ => None,
        }
    }

    /// Whether it shows that `obstacle` is no longer in the way.
    pub(crate) fn ends(&self, obstacle: &Obstacle) -> bool {
        match self {
            Self::Paused { .. } | Self::Hosted(_) => !obstacle.has_ended_turn(),
            Self::Unblocked
            | Self::Working { .. }
            | Self::Held(_)
            | Self::Halted { .. }
            | Self::Amended(_)
            | Self::Resumed => true,
            _ => false,
        }
    }

    /// The hashes of those of its attachments that must be exact, and so are not masked.
    pub fn unmasked_attachments(&self) -> Vec<&String> {
        match self {
            Self::Amended(frozen) => vec![&frozen.setup],
            Self::Prepared(Preparation { shell, traces, .. }) => vec![shell, traces],
            Self::Held(PendingRound { traces, .. }) | Self::Judged(Judged { traces, .. }) => {
                vec![traces]
            }
            _ => Vec::new(),
        }
    }
}

/// An unfinished run of the same goal, and when its diff began.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Predecessor {
    pub run: String,
    pub since: u64,
}

/// What was settled in the host before the first turn.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Preparation {
    /// The gates that ended in the time that they were given.
    pub gates: Vec<CheckRun>,
    /// The hashes of the attachments with the gates' shell, and with what they wrote.
    pub shell: String,
    pub traces: String,
}

/// A folder, and the snapshot that its diff starts from. One that is too large has none.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Place {
    pub folder: PathBuf,
    pub base: Option<String>,
}

/// How a turn ended.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Stop {
    /// The agent's final message, cut.
    pub answer: Masked,
    /// The ids of its background jobs.
    pub jobs: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Frozen {
    pub terms: Terms,
    /// The hash of the attachment that says how gates and judges are started.
    pub setup: String,
}

impl Frozen {
    /// The hash that the person is shown.
    pub fn hash(&self) -> String {
        judgectl_evidence::hash([serde_json::to_vec(self).expect("terms are plain data")])[..12]
            .to_owned()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Host {
    #[serde(default)]
    pub agent: Agent,
    pub session: String,
    pub pid: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PendingRound {
    pub round: RoundRecord,
    /// Whether it follows a turn. One that does not, as on resuming, keeps the last one's number.
    pub is_turn: bool,
    pub stop: Stop,
    /// The id of the snapshot that was judged.
    pub tree: Option<String>,
    /// The hashes of the round's attachments.
    pub evidence: String,
    pub traces: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Judged {
    pub round: RoundRecord,
    pub decision: Decision,
    pub meter: Option<f64>,
    /// The hashes of the round's attachments.
    pub evidence: String,
    pub traces: String,
    #[serde(default)]
    pub tree: Option<String>,
}
