//! The messages between a session and `judgectl-voice`. Each is sent as one line of JSON.

use judgectl_evidence::Masked;
use serde::{Deserialize, Serialize};

use judgectl_messages::Language;

/// A message from a session to `judgectl-voice`. Any text in it may be sent on to the speech
/// server.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SessionNote {
    /// The agent or the judges are at work.
    Working,
    /// The session is idle until the person acts or a usage limit resets.
    Resting,
    /// The agent has stopped with this final message. Its turn may still continue.
    Answered(Masked),
    /// The agent's turn has ended. If there is a `lead`, it is spoken first, followed by the
    /// agent's answer.
    TurnEnded {
        lead: Option<Masked>,
    },
    /// An announcement that the voice should read aloud.
    News(Masked),
    /// The goal's current status, and whether a judge's question is waiting for the person's
    /// answer.
    Goal {
        standing: Masked,
        is_asking: bool,
        language: Language,
    },
    Diverted(Diversion),
}

/// Says what was done with a spoken request or a proposed goal that could not be delivered
/// normally.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub enum Diversion {
    /// The host rejected the spoken request, as it does after Esc, so the request was put in the
    /// prompt box.
    RequestInBox,
    /// The host rejected the spoken request while the prompt box was in use, so the request is sent
    /// again when a turn ends.
    RequestKept,
    /// The proposed goal was written to the log, because the prompt box was in use.
    ProposalInLog,
}

/// An instruction from `judgectl-voice` to the Claude Code mod. No instruction can run a command or
/// answer a dialog.
#[derive(Debug, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub enum VoiceOrder {
    /// Show a status line that says that the microphone is on, where the audio is sent, and which
    /// words were last heard.
    Show {
        microphone: String,
        destination: String,
        words: String,
    },
    Log {
        text: String,
    },
    /// Send a spoken prompt to the agent. It counts as the person's own words only if it answers a
    /// judge's question and was read back and confirmed.
    Submit {
        prompt: String,
        is_answer: bool,
    },
    /// Put a command in the prompt box, so that the person can decide whether to send it.
    Propose {
        command: String,
    },
}
