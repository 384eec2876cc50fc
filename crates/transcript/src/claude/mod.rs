//! Reads Claude Code's session files and stream-json output, which have the same message records.
//!
//! Records are read in file order. Following `parentUuid` would lose the results of parallel calls,
//! and the commands on a rewound branch, which did run.

pub mod prompt;
pub mod tools;

use judgectl_evidence::event::{LogEvent, Status};
use serde::Deserialize;

pub use self::tools::claude_steps;
use crate::json::{Loose, Part, Raw};
use crate::record::{Attachment, Block, Message, Record};
use crate::{LogFormat, timeline::Timeline};

/// The types of Claude Code log records that are skipped, because they hold no evidence or repeat
/// other records.
#[rustfmt::skip]
const IGNORED: &[&str] = &[
    "agent-color", "agent-name", "agent-setting", "ai-title", "atis-latch", "attribution-snapshot",
    "auth_status", "bridge-session", "call-started", "content-replacement",
    "control_cancel_request", "control_request", "control_response", "cost-state", "custom-title",
    "file-history-delta", "file-history-snapshot", "frame-link", "keep_alive", "last-prompt",
    "mode", "permission-mode", "pr-link", "progress", "prompt_suggestion", "queue-operation",
    "rate_limit_event", "relocated", "result", "started", "stream_event", "summary", "system",
    "tag", "tool_progress", "tool_use_summary", "tools-used", "worktree-state",
];

/// Adds the events in one Claude Code record to `timeline`, and returns the record's log format.
/// Returns `None` if the record is not one of Claude Code's.
///
/// In a subagent's own log every record is marked as a sidechain. That subagent is then the agent
/// to be judged, which `has_main_chain` keeps track of.
pub fn read_record(
    record: Record<'_>,
    has_main_chain: &mut bool,
    timeline: &mut Timeline,
) -> Option<LogFormat> {
    let is_sidechain = record.is_sidechain.is_true();
    *has_main_chain =
        *has_main_chain || !is_sidechain && matches!(record.r#type.word(), "user" | "assistant");
    let main_agent = !(is_sidechain && *has_main_chain || record.parent_call.is_set());
    match record.r#type.word() {
        "user" => {
            let injected = [record.is_meta, record.is_compact_summary, record.is_synthetic];
            let typed =
                main_agent && !injected.into_iter().any(Raw::is_true) && is_person(record.origin);
            read_user_message(
                record.message.one()?,
                typed,
                record.tool_denial_kind.is_set(),
                timeline,
            );
        }
        "assistant" => {
            let message = record.message.one()?;
            let synthetic =
                record.is_api_error_message.is_true() || message.model.word() == "<synthetic>";
            read_assistant_message(message, main_agent && !synthetic, timeline);
        }
        "attachment" if main_agent => read_attachment(&record.attachment.one()?, timeline),
        "attachment" => {}
        kind if IGNORED.contains(&kind) || kind.starts_with("api-request") => {}
        _ => return None,
    }
    let streamed = record.stream_id.is_set() && !record.session_id.is_set();
    Some(if streamed { LogFormat::ClaudeStream } else { LogFormat::ClaudeSession })
}

fn read_user_message(message: Message<'_>, typed: bool, denied: bool, timeline: &mut Timeline) {
    let mut texts = Vec::new();
    match message.content {
        Loose::Text(text) => texts.push(text),
        Loose::Many(blocks) => {
            for block in blocks {
                match block.r#type.word() {
                    "text" if typed => texts.push(block.text.text()),
                    "tool_result" => read_tool_result(block, denied, timeline),
                    _ => {}
                }
            }
        }
        Loose::Nothing | Loose::One(_) => {}
    }
    if typed {
        prompt::push(&texts, timeline);
    }
}

fn read_tool_result(block: Block<'_>, denied: bool, timeline: &mut Timeline) {
    let mut output = block.content.into_text();
    let status = match tools::status(&output, block.is_error.is_true()) {
        // Newer hosts flag a refusal, whatever its wording.
        Status::Failed if denied && !output.starts_with("Exit code ") => Status::Refused,
        status => status,
    };
    let found = timeline.update(block.tool_use_id.word(), None, |step| {
        step.status = status;
        step.output = std::mem::take(&mut output);
    });
    if !found {
        timeline.push_orphan_result(status, output);
    }
}

fn read_assistant_message(message: Message<'_>, is_for_person: bool, timeline: &mut Timeline) {
    let say = |text: &str, timeline: &mut Timeline| {
        if is_for_person && !matches!(text.trim(), "" | "(no content)") {
            timeline.push_message(message.id.word(), text.trim());
        }
    };
    match &message.content {
        Loose::Text(text) => say(text, timeline),
        Loose::Many(blocks) => {
            for block in blocks {
                match block.r#type.word() {
                    "text" => say(&block.text.text(), timeline),
                    "tool_use" => {
                        let actions = tools::actions(block.name.word(), block.input.json());
                        timeline.push_call(block.id.word(), actions);
                    }
                    _ => {}
                }
            }
        }
        Loose::Nothing | Loose::One(_) => {}
    }
}

fn read_attachment(attachment: &Attachment<'_>, timeline: &mut Timeline) {
    match attachment.r#type.word() {
        // Every verdict repeats the goal. Only the sentinel marks where it was set.
        "goal_status" if attachment.sentinel.is_true() && !attachment.met.is_true() => {
            let goal = attachment.condition.text();
            if !goal.trim().is_empty() {
                timeline.push_once(LogEvent::Goal(goal.trim().into()));
            }
        }
        // A prompt typed during a turn gets no user record.
        "queued_command"
            if matches!(attachment.command_mode.word(), "prompt" | "")
                && !attachment.is_meta.is_true()
                && is_person(attachment.origin) =>
        {
            let content: Loose<'_, Part<'_>> = attachment.prompt.parse().unwrap_or_default();
            prompt::push(&[content.into_text()], timeline);
        }
        _ => {}
    }
}

/// Returns whether the `origin` field of a Claude Code log record says that a human wrote the
/// message. New kinds of origin keep appearing (plugins, peers, channels), so only the kinds known
/// to be human count, as does a missing `origin`.
fn is_person(origin: Raw<'_>) -> bool {
    #[derive(Deserialize)]
    struct Origin<'a> {
        kind: &'a str,
    }
    !origin.is_set()
        || matches!(origin.parse(), Some(Origin { kind: "human" | "composer" | "bridge" | "sdk" }))
}
