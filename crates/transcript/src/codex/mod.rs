//! Reads Codex's rollout files and the output of `codex exec --json`.

mod item;
mod prompt;
mod tools;

use std::collections::VecDeque;

use judgectl_evidence::event::{Action, LogEvent, Status, Step};
use serde::Deserialize;

use self::{item::Item, tools::ToolOutcome};
pub use self::{item::read_exec_record, prompt::codex_command, tools::codex_actions};
use crate::json::{Loose, Part, Raw};
use crate::lines::{MAX_LINE_BYTES, between_words};
use crate::{LogFormat, timeline::Timeline};

const REMEMBERED_CALLS: usize = 256;

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Payload<'a> {
    r#type: Raw<'a>,
    role: Raw<'a>,
    content: Raw<'a>,
    message: Raw<'a>,
    call_id: Raw<'a>,
    name: Raw<'a>,
    #[serde(alias = "input", alias = "action")]
    arguments: Raw<'a>,
    output: Loose<'a, Part<'a>>,
    process_id: Raw<'a>,
    exit_code: Raw<'a>,
    aggregated_output: Raw<'a>,
    item: Raw<'a>,
    goal: Raw<'a>,
}

#[derive(Default)]
pub struct CodexReader {
    /// The ids of the most recent tool calls in a Codex log, used to recognise an `item_completed`
    /// record that only repeats one of those calls.
    calls: VecDeque<String>,
    /// The objective of the current goal. Codex logs it again whenever the goal's usage changes,
    /// and those repeats are skipped.
    goal: String,
}

impl CodexReader {
    /// Adds the events in one record of a Codex rollout (session log) to `timeline`, and returns
    /// the rollout log format. Returns `None` for any other kind of record.
    pub fn read_rollout_record(
        &mut self,
        kind: &str,
        payload: Payload<'_>,
        timeline: &mut Timeline,
    ) -> Option<LogFormat> {
        match kind {
            "response_item" => self.read_response_item(payload, timeline)?,
            "event_msg" => self.read_event(&payload, timeline),
            "session_meta" | "turn_context" | "compacted" | "world_state" => {}
            "inter_agent_communication_metadata" | "token_usage_record" => {}
            _ => return None,
        }
        Some(LogFormat::CodexRollout)
    }

    fn read_response_item(&mut self, payload: Payload<'_>, timeline: &mut Timeline) -> Option<()> {
        let id = payload.call_id.word();
        match payload.r#type.word() {
            // The user's role also carries AGENTS.md and the like, so prompts come from events.
            "message" if payload.role.word() == "assistant" => {
                push_text(LogEvent::Message, &text_of(payload.content), timeline);
            }
            "function_call" | "custom_tool_call" => {
                self.call(id, payload.name.word(), &payload.arguments.text(), timeline);
            }
            "local_shell_call" => self.call(id, "shell", payload.arguments.json(), timeline),
            "function_call_output" | "custom_tool_call_output" => {
                record_result(id, ToolOutcome::of(payload.output.into_text()), timeline);
            }
            "message" | "reasoning" | "agent_message" | "ghost_snapshot" | "compaction" => {}
            "web_search_call" | "image_generation_call" => {}
            "tool_search_call" | "tool_search_output" => {}
            _ => return None,
        }
        Some(())
    }

    /// Reads an `event_msg` record. Codex uses these to update its screen, and most of them repeat
    /// a response item or hold no evidence.
    fn read_event(&mut self, payload: &Payload<'_>, timeline: &mut Timeline) {
        #[derive(Deserialize)]
        struct Goal {
            objective: String,
        }
        match payload.r#type.word() {
            "user_message" => prompt::push(&payload.message.text(), timeline),
            "agent_message" => push_text(LogEvent::Message, &payload.message.text(), timeline),
            "exec_command_end" => {
                record_exit(
                    payload.process_id,
                    payload.exit_code,
                    payload.aggregated_output,
                    timeline,
                );
            }
            "item_completed" => match payload.item.parse::<Item<'_>>() {
                Some(item) if self.calls.iter().any(|id| id == item.id.word()) => {
                    record_exit(item.process_id, item.exit_code, item.aggregated_output, timeline);
                }
                // What a code-mode script runs is logged in no other way.
                Some(item) => item.complete(timeline),
                None => {}
            },
            "thread_goal_updated" => {
                if let Some(Goal { objective }) = payload.goal.parse()
                    && objective != self.goal
                {
                    push_text(LogEvent::Goal, &objective, timeline);
                    self.goal = objective;
                }
            }
            _ => {}
        }
    }

    fn call(&mut self, id: &str, tool: &str, arguments: &str, timeline: &mut Timeline) {
        #[derive(Deserialize)]
        struct Poll {
            session_id: u64,
            #[serde(default)]
            chars: String,
        }
        self.calls.truncate(REMEMBERED_CALLS);
        self.calls.push_front(id[..id.floor_char_boundary(256)].into());

        // A poll's result belongs to the command that started the process.
        if tool == "write_stdin"
            && let Ok(Poll { session_id, chars }) = serde_json::from_str(arguments)
            && timeline.update(&process_key(session_id), Some(id), |_| {})
        {
            if !chars.is_empty() {
                let action = Action::Other { tool: tool.into(), input: arguments.into() };
                let step = Step { action, status: Status::Ok, output: String::new() };
                timeline.push(LogEvent::Step(step));
            }
        } else {
            timeline.push_call(id, tools::actions(tool, arguments));
        }
    }
}

fn record_result(
    id: &str,
    ToolOutcome { status, process, mut output }: ToolOutcome,
    timeline: &mut Timeline,
) {
    let found = timeline.update(id, process.map(process_key).as_deref(), |step| {
        // Otherwise the process's exit was logged first, with all of its output.
        if step.status == Status::Unknown {
            step.status = status;
            // A process that is polled for ever must not grow without limit.
            let excess = step.output.len().saturating_sub(MAX_LINE_BYTES);
            step.output.drain(..between_words(&step.output, excess));
            step.output += &std::mem::take(&mut output);
        }
    });
    if !found {
        timeline.push_orphan_result(status, output);
    }
}

/// Records the exit status and output of a command that Codex had left running. The command's step
/// keeps waiting in the timeline, because the result of a call that polls the process may still
/// follow.
fn record_exit(process: Raw<'_>, code: Raw<'_>, output: Raw<'_>, timeline: &mut Timeline) {
    let key = process_key(process.word());
    timeline.update(&key, Some(&key), |step| {
        step.status = tools::exit_status(code.parse());
        step.output = output.text().into();
    });
}

fn process_key(process: impl std::fmt::Display) -> String {
    format!("process {process}")
}

fn text_of(content: Raw<'_>) -> String {
    content.parse::<Loose<'_, Part<'_>>>().unwrap_or_default().into_text()
}

/// Adds `text` to `timeline` as an `event`, unless it is blank or repeats the last event. A Codex
/// session log holds each message twice: as an event and as an item.
fn push_text(event: fn(String) -> LogEvent, text: &str, timeline: &mut Timeline) {
    if !text.trim().is_empty() {
        timeline.push_once(event(text.trim().into()));
    }
}
