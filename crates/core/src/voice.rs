//! What passes between a session and `judgectl-voice`, as one JSON line each.

use judgectl_evidence::Masked;
use serde::{Deserialize, Serialize};

use judgectl_messages::Language;

/// From the session. Any text in it may go to the voice's server.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SessionNote {
    /// The agent or the judges are at work.
    Working,
    /// Nothing goes on until the person acts, or a limit resets.
    Resting,
    /// The agent has stopped with these words. Its turn may still go on.
    Answered(Masked),
    /// With a `lead`, that is spoken, and the turn's answer after it.
    TurnEnded {
        lead: Option<Masked>,
    },
    /// To be spoken.
    News(Masked),
    /// How the goal stands, and whether a judge's question waits for an answer.
    Goal {
        standing: Masked,
        is_asking: bool,
        language: Language,
    },
    Diverted(Diversion),
}

/// What became of a request or a proposal that could not go where it was meant to.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub enum Diversion {
    /// The host dropped the request, as it does after Esc.
    RequestInBox,
    /// The same, and the prompt box was in use, so it is sent again when a turn ends.
    RequestKept,
    /// The prompt box was in use.
    ProposalInLog,
}

/// To the mod. None of these can run a command or answer a dialog.
#[derive(Debug, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub enum VoiceOrder {
    /// The band: that the microphone is on, where the sound goes, and the last words heard.
    Show {
        microphone: String,
        destination: String,
        words: String,
    },
    Log {
        text: String,
    },
    /// Only an answer to a judge's question, read back and confirmed, is the person's own word.
    Submit {
        prompt: String,
        is_answer: bool,
    },
    /// For the prompt box, where the person sends it or not.
    Propose {
        command: String,
    },
}
