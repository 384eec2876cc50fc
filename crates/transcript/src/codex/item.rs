//! Reads Codex's thread items, which make up the output of `codex exec --json` and part of newer
//! rollout files.

use std::collections::BTreeMap;

use judgectl_evidence::event::{Action, LogEvent, Status};
use serde::Deserialize;

use super::{prompt, push_text, text_of, tools};
use crate::{LogFormat, json::Raw, timeline::Timeline};

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Item<'a> {
    pub id: Raw<'a>,
    pub process_id: Raw<'a>,
    pub exit_code: Raw<'a>,
    pub aggregated_output: Raw<'a>,
    #[serde(alias = "item_type")]
    r#type: Raw<'a>,
    status: Raw<'a>,
    #[serde(alias = "content")]
    text: Raw<'a>,
    command: Raw<'a>,
    changes: Raw<'a>,
    tool: Raw<'a>,
    arguments: Raw<'a>,
    result: Raw<'a>,
    query: Raw<'a>,
}

/// Adds the events in one record of `codex exec --json` to `timeline`, and returns that log format.
/// Returns `None` for any other kind of record.
pub fn read_exec_record(kind: &str, item: Raw<'_>, timeline: &mut Timeline) -> Option<LogFormat> {
    match kind {
        "item.started" => item.parse::<Item<'_>>()?.start(timeline),
        "item.completed" => item.parse::<Item<'_>>()?.complete(timeline),
        "item.updated" | "thread.started" | "error" => {}
        "turn.started" | "turn.completed" | "turn.failed" => {}
        _ => return None,
    }
    Some(LogFormat::CodexExec)
}

impl Item<'_> {
    fn start(&self, timeline: &mut Timeline) {
        // Ids restart in every run, so stop waiting for an earlier run's unfinished call with this
        // id.
        timeline.update(self.id.word(), None, |_| {});
        timeline.push_call(self.id.word(), self.actions());
    }

    pub fn complete(&self, timeline: &mut Timeline) {
        match self.r#type.word() {
            "UserMessage" => prompt::push(&text_of(self.text), timeline),
            "AgentMessage" | "agent_message" | "assistant_message" => {
                push_text(LogEvent::Message, &text_of(self.text), timeline);
            }
            _ if self.record_result(timeline) => {}
            _ => {
                self.start(timeline);
                self.record_result(timeline);
            }
        }
    }

    /// Copies the status and output of this finished Codex tool call into the timeline's steps that
    /// are waiting for its result, and returns whether there were any.
    fn record_result(&self, timeline: &mut Timeline) -> bool {
        #[derive(Deserialize)]
        struct ToolResult<'a> {
            #[serde(borrow)]
            content: Raw<'a>,
        }
        timeline.update(self.id.word(), None, |step| {
            step.status = match self.status.word() {
                "declined" => Status::Refused,
                "failed" => Status::Failed,
                "in_progress" => Status::Unknown,
                _ if self.command.is_set() => tools::exit_status(self.exit_code.parse()),
                _ => Status::Ok,
            };
            step.output = match self.result.parse() {
                Some(ToolResult { content }) => text_of(content),
                None => self.aggregated_output.text().into(),
            };
        })
    }

    fn actions(&self) -> Vec<Action> {
        vec![match self.r#type.word() {
            "command_execution" | "CommandExecution" => {
                let line = self.command.text();
                let argv = self.command.parse().or_else(|| shlex::split(&line)).unwrap_or_default();
                Action::Shell {
                    command: match tools::script(&argv) {
                        None if !line.is_empty() => line.into(),
                        _ => tools::command_line(&argv),
                    },
                }
            }
            "file_change" | "FileChange" => return self.edits(),
            "mcp_tool_call" | "McpToolCall" => {
                Action::Other { tool: self.tool.text().into(), input: self.arguments.json().into() }
            }
            "web_search" => {
                Action::Read { tool: "web_search".into(), target: self.query.text().into() }
            }
            _ => return Vec::new(),
        }]
    }

    /// Returns an edit for each file in this Codex file-change item. Codex's session log maps each
    /// path to its change, whereas `codex exec --json` lists only the paths.
    fn edits(&self) -> Vec<Action> {
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Change {
            path: String,
            r#type: String,
            content: String,
            unified_diff: String,
        }
        let changes = match self.changes.parse::<BTreeMap<String, Change>>() {
            Some(map) => map.into_iter().map(|(path, change)| Change { path, ..change }).collect(),
            None => self.changes.parse::<Vec<Change>>().unwrap_or_default(),
        };
        let edit = |Change { path, r#type, content, unified_diff }| {
            let (old, new) = match r#type.as_str() {
                "add" => (String::new(), content),
                "delete" => (content, String::new()),
                _ => tools::old_and_new_text(&unified_diff),
            };
            Action::Edit { path, old, new }
        };
        changes.into_iter().map(edit).collect()
    }
}
