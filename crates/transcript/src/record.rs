//! The fields of one JSON record in a log.

use serde::Deserialize;

use crate::codex;
use crate::json::{Loose, Part, Raw};

/// The top-level fields of a record in any supported log format. The formats' fields do not clash,
/// so one pass over a line both detects its format and reads it.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct Record<'a> {
    pub r#type: Raw<'a>,
    pub timestamp: Raw<'a>,

    // Claude Code sessions
    pub session_id: Raw<'a>,
    pub message: Loose<'a, Message<'a>>,
    pub attachment: Loose<'a, Attachment<'a>>,
    pub origin: Raw<'a>,
    pub is_sidechain: Raw<'a>,
    pub is_meta: Raw<'a>,
    pub is_compact_summary: Raw<'a>,
    pub is_api_error_message: Raw<'a>,
    pub tool_denial_kind: Raw<'a>,

    // Claude Code stream-json
    #[serde(rename = "session_id")]
    pub stream_id: Raw<'a>,
    #[serde(rename = "parent_tool_use_id")]
    pub parent_call: Raw<'a>,
    pub is_synthetic: Raw<'a>,

    // Codex
    pub payload: Loose<'a, codex::Payload<'a>>,
    pub item: Raw<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Message<'a> {
    pub id: Raw<'a>,
    pub model: Raw<'a>,
    pub content: Loose<'a, Block<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Block<'a> {
    pub r#type: Raw<'a>,
    pub text: Raw<'a>,
    pub id: Raw<'a>,
    pub name: Raw<'a>,
    pub input: Raw<'a>,
    pub tool_use_id: Raw<'a>,
    pub content: Loose<'a, Part<'a>>,
    pub is_error: Raw<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct Attachment<'a> {
    pub r#type: Raw<'a>,
    pub prompt: Raw<'a>,
    pub command_mode: Raw<'a>,
    pub origin: Raw<'a>,
    pub is_meta: Raw<'a>,
    pub condition: Raw<'a>,
    pub sentinel: Raw<'a>,
    pub met: Raw<'a>,
}
