//! Serves the command hooks in `mod/hooks.json`, which ask the guard, write the journal and run the
//! round.

use std::path::PathBuf;

use anyhow::Result;
use judgectl_core::session::{HostEvent, Job, JobKind};
use judgectl_engine::guard::Refusal;
use judgectl_engine::store::{Ledger, is_damage};
use judgectl_evidence::Masked;
use judgectl_evidence::event::Action;
use judgectl_messages::describe;
use judgectl_sys::jobs::Jobs;
use judgectl_sys::process;
use judgectl_transcript::{claude_steps, replace_lone_surrogates};
use serde::Deserialize;
use serde_json::{Value, json};

use super::protocol::{self, Calls, ModContext, Question};
use super::{connect, folders, obstacles};
use crate::session::guard::{self, Ruling};
use crate::session::{Connection, Context, Screen};
use crate::view::{story, terminal};

/// The JSON that Claude Code writes to a command hook's stdin.
#[derive(Deserialize)]
struct Payload {
    session_id: String,
    cwd: PathBuf,
    #[serde(flatten)]
    event: HookEvent,
}

#[derive(Deserialize)]
#[serde(tag = "hook_event_name")]
enum HookEvent {
    /// The start of a forked session. `hooks.json` does not subscribe to other starts.
    SessionStart,
    DirectoryAdded {
        directory: String,
    },
    UserPromptSubmit {
        prompt: String,
    },
    PreToolUse(ToolCall),
    PermissionRequest {
        tool_name: String,
        tool_input: Value,
    },
    PostToolBatch {
        tool_calls: Vec<ToolCall>,
    },
    Stop {
        #[serde(default)]
        last_assistant_message: String,
        #[serde(default)]
        background_tasks: Vec<BackgroundTask>,
        #[serde(default)]
        permission_mode: String,
    },
}

#[derive(Deserialize)]
struct ToolCall {
    tool_name: String,
    tool_input: Value,
    tool_use_id: String,
    #[serde(default)]
    tool_response: Value,
}

#[derive(Deserialize)]
struct BackgroundTask {
    id: String,
    #[serde(rename = "type")]
    kind: String,
    description: String,
    command: Option<String>,
}

/// Handles one hook event and returns the exit code. The code is never 2, because Claude Code would
/// then keep the agent from stopping, again and again.
pub fn serve(input: &str, host: u32) -> u8 {
    match handle(input, host) {
        Ok(output) => output.iter().for_each(terminal::print_json),
        // A damaged ledger is reported when the turn ends.
        Err(error) if is_damage(&error) => {}
        Err(error) => {
            terminal::tell_error(&error, crate::language::at_shell(None));
            return 1;
        }
    }
    0
}

/// Handles the event in `input`, and returns the JSON to print for Claude Code, if any.
fn handle(input: &str, host: u32) -> Result<Option<Value>> {
    let well_formed = replace_lone_surrogates(input);
    let Payload { session_id, cwd, event } =
        serde_json::from_str(well_formed.as_deref().unwrap_or(input))?;
    let ModContext { session, calls, .. } = match event {
        HookEvent::SessionStart | HookEvent::DirectoryAdded { .. } => {
            let session =
                Context { session: session_id.clone(), root: cwd.clone(), ..Context::default() };
            ModContext { session, ..ModContext::default() }
        }
        _ => protocol::context_from_variable()?,
    };
    // A Claude Code that the agent starts inherits `JUDGECTL_CONTEXT`, so the session id must match.
    let connection = connect(session, host)?;
    let Some(connection) = connection.filter(|connection| connection.host.session == session_id)
    else {
        return Ok(None);
    };
    let mask = |text: &str| connection.for_journal(text);
    let event = match event {
        HookEvent::SessionStart => return Ok(notice_of_fork(&connection)),
        HookEvent::DirectoryAdded { directory } => {
            return folders::record_added(&session_id, &directory, &connection.environment)
                .map(|()| None);
        }
        HookEvent::PreToolUse(call) => {
            // A guard that cannot decide must not let the call through, whatever the reason.
            let deny = |error| {
                let language = connection.language();
                Some(guard::denial(&language.hook_failed(&mask(&describe(&error, language)))))
            };
            return Ok(ask_guard(&call, cwd, &calls, &connection).unwrap_or_else(deny));
        }
        HookEvent::UserPromptSubmit { .. } if !calls.is_persons_prompt => {
            return Ok(None);
        }
        HookEvent::UserPromptSubmit { prompt } => {
            HostEvent::Prompted((!prompt.starts_with("/judge")).then(|| mask(&prompt)))
        }
        // A headless host opens no dialog and refuses the call at once, so nothing waits.
        HookEvent::PermissionRequest { .. } if connection.context.headless => return Ok(None),
        HookEvent::PermissionRequest { tool_name, tool_input } => {
            HostEvent::Blocked(obstacles::of_dialog(mask(&tool_name), &tool_input))
        }
        HookEvent::PostToolBatch { tool_calls } => tools_ran(&tool_calls, &calls, &connection),
        HookEvent::Stop { last_assistant_message, background_tasks, permission_mode } => {
            HostEvent::AgentStopped {
                answer: mask(&last_assistant_message),
                jobs: background_tasks.iter().map(|task| task.to_job(mask)).collect(),
                is_planning: permission_mode == "plan",
            }
        }
    };

    let screen = Screen::new(&connection);
    let watch = |ledger: &Ledger, event| screen.show(ledger, event);
    let mut runner = connection.runner(&watch)?;
    if matches!(&event, HostEvent::AgentStopped { jobs, .. } if !jobs.is_empty()) {
        // Claude Code starts each of the agent's commands in a shell with `&& eval` in an argument.
        runner.jobs = Jobs::of_host(host, |word| word.contains("&& eval "));
    }
    let is_prompt = matches!(event, HostEvent::Prompted(_));
    let handled = process::block_on(async {
        runner.handle(event).await?;
        screen.notify().await;
        Ok(())
    });
    match handled {
        // If a review cannot begin, the person gets a notice and the prompt still goes through.
        Err(error) if is_prompt && connection.context.memo.running.is_none() => {
            let notice = format!(
                "{} {}",
                connection.language().review_failed(),
                describe(&error, connection.language())
            );
            Ok(Some(json!({ "systemMessage": mask(&notice) })))
        }
        handled => {
            let logs = screen.reply().logs.join("\n");
            handled.map(|()| (!logs.is_empty()).then(|| json!({ "systemMessage": logs })))
        }
    }
}

impl BackgroundTask {
    fn to_job(&self, mask: impl Fn(&str) -> Masked) -> Job {
        let kind = match self.kind.as_str() {
            "subagent" | "workflow" => JobKind::Subagent,
            _ => JobKind::Command(mask(self.command.as_ref().unwrap_or(&self.description))),
        };
        Job { id: self.id.clone(), kind }
    }
}

fn tools_ran(batch: &[ToolCall], calls: &Calls, connection: &Connection) -> HostEvent {
    connection.tools_ran(batch.iter().flat_map(|call| {
        let is_error = calls.failed.contains(&call.tool_use_id);
        claude_steps(&call.tool_name, &call.tool_input, &call.output(), is_error)
    }))
}

impl ToolCall {
    /// Returns the call's result as the model got it. If judgectl's guard refused the tool call,
    /// Claude Code's "hook error" prefix is removed, so that the refusal is not mistaken for a
    /// missing permission.
    fn output(&self) -> String {
        let blocks =
            self.tool_response.as_array().into_iter().flatten().map(|block| &block["text"]);
        let texts: Vec<_> = blocks.chain([&self.tool_response]).filter_map(Value::as_str).collect();
        let text = texts.join("\n");
        match text.strip_prefix(&format!("PreToolUse:{} hook error: ", self.tool_name)) {
            Some(reason) if reason.starts_with("judgectl") => reason.into(),
            _ => text,
        }
    }

    fn action(&self) -> Option<Action> {
        match self.tool_input["command"].as_str() {
            Some(command) => Some(Action::Shell { command: command.into() }),
            None => Some(claude_steps(&self.tool_name, &self.tool_input, "", false).pop()?.action),
        }
    }
}

/// Returns the hook's output for a tool call: nothing, a notice or a denial. A denial may carry a
/// question, which the mod puts to the person.
fn ask_guard(
    call: &ToolCall,
    cwd: PathBuf,
    calls: &Calls,
    connection: &Connection,
) -> Result<Option<Value>> {
    let Some(action) = call.action() else { return Ok(None) };
    let is_allowed = calls.allowed.contains(&call.tool_use_id);
    Ok(match guard::rule(&action, &cwd, is_allowed, connection)? {
        Ruling::Pass { notice } => notice.map(|notice| json!({ "systemMessage": notice })),
        Ruling::Refuse(Refusal { reason, question: Some(text) })
            if !connection.context.headless =>
        {
            let language = connection.language();
            let question = Question {
                text,
                stop: language.guard_stop(),
                allow: language.guard_allow(),
                refusal: reason,
            };
            Some(guard::denial(&format!("judgectl asks {}", serde_json::to_string(&question)?)))
        }
        Ruling::Refuse(Refusal { reason, .. }) => Some(guard::denial(&reason)),
    })
}

/// Returns a warning that a forked session has left its goal behind, if there was a goal.
fn notice_of_fork(connection: &Connection) -> Option<Value> {
    let mut goals = connection.runs_here().filter(|ledger| ledger.run.terms().mode.is_goal());
    let notice = goals.find_map(|goal| story::fork_notice(&goal.run))?;
    // A headless host does not show `systemMessage`, so the agent is asked to repeat the notice.
    let for_agent = format!("Begin your next answer by telling the person this: {notice}");
    Some(json!({
        "systemMessage": notice,
        "hookSpecificOutput": { "hookEventName": "SessionStart", "additionalContext": for_agent },
    }))
}
