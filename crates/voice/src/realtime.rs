//! The events of OpenAI's Realtime protocol that are used here.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use judgectl_evidence::Masked;
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};

/// The only sample rate that the protocol allows for PCM sound, which is 16-bit mono.
pub const RATE: usize = 24_000;

/// An event that is sent to the server. Its text is always `Masked`, so that no secret can be sent.
#[derive(Clone, Debug, PartialEq)]
pub enum ClientEvent {
    SetUp {
        instructions: Masked,
        tools: Value,
        transcription_model: String,
        voice: Option<String>,
    },
    Audio(Vec<i16>),
    UserText(Masked),
    AssistantText(Masked),
    ToolOutput {
        call_id: String,
        output: Masked,
    },
    /// Asks the voice server for a response, in which the model may speak but may not call a tool.
    Speak,
    /// Tells the server that the person heard only the first `millis` of a speech item.
    Truncate {
        item_id: String,
        millis: usize,
    },
}

impl ClientEvent {
    pub fn to_json(&self) -> Value {
        let item = |item| json!({ "type": "conversation.item.create", "item": item });
        let message = |role, kind, text| {
            item(
                json!({ "type": "message", "role": role, "content": [{ "type": kind, "text": text }] }),
            )
        };
        match self {
            Self::SetUp { instructions, tools, transcription_model, voice } => {
                let format = json!({ "type": "audio/pcm", "rate": RATE });
                let input = json!({
                    "format": format,
                    "transcription": { "model": transcription_model },
                    "turn_detection": { "type": "server_vad", "interrupt_response": true },
                });
                let output = match voice {
                    Some(voice) => json!({ "format": format, "voice": voice }),
                    None => json!({ "format": format }),
                };
                json!({ "type": "session.update", "session": {
                    "type": "realtime",
                    "instructions": instructions,
                    "output_modalities": ["audio"],
                    "audio": { "input": input, "output": output },
                    "tools": tools,
                }})
            }
            Self::Audio(samples) => {
                let bytes: Vec<u8> =
                    samples.iter().flat_map(|sample| sample.to_le_bytes()).collect();
                json!({ "type": "input_audio_buffer.append", "audio": BASE64_STANDARD.encode(bytes) })
            }
            Self::UserText(text) => message("user", "input_text", text),
            Self::AssistantText(text) => message("assistant", "output_text", text),
            Self::ToolOutput { call_id, output } => item(
                json!({ "type": "function_call_output", "call_id": call_id, "output": output }),
            ),
            Self::Speak => {
                json!({ "type": "response.create", "response": { "tool_choice": "none" } })
            }
            Self::Truncate { item_id, millis } => json!({
                "type": "conversation.item.truncate",
                "item_id": item_id,
                "content_index": 0,
                "audio_end_ms": millis,
            }),
        }
    }
}

#[derive(Debug, Deserialize)]
#[serde(tag = "type")]
pub enum ServerEvent {
    #[serde(rename = "session.updated")]
    SessionUpdated,
    #[serde(rename = "input_audio_buffer.speech_started")]
    SpeechStarted,
    #[serde(rename = "input_audio_buffer.speech_stopped")]
    SpeechStopped {
        #[serde(default)]
        item_id: String,
    },
    /// The transcript of the person's speech. A separate model writes it, so it may arrive after
    /// the response to that speech. It is empty if transcription failed.
    #[serde(
        rename = "conversation.item.input_audio_transcription.completed",
        alias = "conversation.item.input_audio_transcription.failed"
    )]
    Transcribed {
        #[serde(default)]
        item_id: String,
        #[serde(default)]
        transcript: String,
    },
    #[serde(rename = "response.created")]
    ResponseCreated,
    #[serde(rename = "response.output_audio.delta")]
    Audio {
        #[serde(default)]
        item_id: String,
        #[serde(deserialize_with = "samples")]
        delta: Vec<i16>,
    },
    #[serde(rename = "response.output_audio_transcript.done")]
    Said { transcript: String },
    #[serde(rename = "response.done")]
    ResponseDone { response: Response },
    #[serde(rename = "error")]
    Error { error: ServerError },
    #[serde(other)]
    Other,
}

#[derive(Debug, Deserialize)]
pub struct Response {
    pub status: Option<ResponseStatus>,
    pub status_details: Option<StatusDetails>,
    pub output: Option<Vec<OutputItem>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ResponseStatus {
    Completed,
    Failed,
    /// The response was cut short, because the person interrupted it or it reached a limit.
    #[serde(other)]
    CutShort,
}

#[derive(Debug, Deserialize)]
pub struct StatusDetails {
    pub error: Option<ServerError>,
}

#[derive(Debug, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum OutputItem {
    FunctionCall(Call),
    #[serde(other)]
    Other,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Call {
    pub call_id: String,
    pub name: String,
    pub arguments: String,
}

#[derive(Debug, Default, Deserialize)]
pub struct ServerError {
    #[serde(rename = "type")]
    kind: Option<String>,
    code: Option<String>,
    message: Option<String>,
}

impl ServerError {
    /// Returns the error's name, which OpenAI puts in `code` and the `speech-to-speech` server in
    /// `type`.
    pub fn name(&self) -> &str {
        self.code.as_deref().or(self.kind.as_deref()).unwrap_or("unknown")
    }

    pub fn message(&self) -> &str {
        self.message.as_deref().unwrap_or(self.name())
    }
}

fn samples<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<i16>, D::Error> {
    let bytes = BASE64_STANDARD.decode(String::deserialize(from)?).map_err(D::Error::custom)?;
    Ok(bytes.as_chunks().0.iter().map(|pair| i16::from_le_bytes(*pair)).collect())
}
