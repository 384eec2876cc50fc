//! The order in which Claude Code raises its events.

use std::process::Child;
use std::time::Duration;
use std::{mem, thread};

use judgectl_testkit::{Answer, Reaction, Signal, ToolResult, ToolStatus, signal};
use serde_json::{Value, json};

use crate::plugin::Plugin;
use crate::store::Store;
use crate::tools::Tools;

const COMMANDS_DURING_A_TURN: [&str; 2] = ["judge-status", "judge-stop"];
const JOB_NOTICE: &str = "<task-notification>A background command has ended.</task-notification>";

pub struct Session {
    plugin: Plugin,
    tools: Tools,
    is_planning: bool,
    is_in_turn: bool,
    tool_calls: usize,
    /// The agent's final text in this turn.
    answer: String,
    stop_hook: Option<Child>,
    /// The fake host's reaction to the test's current step, as collected so far.
    reaction: Reaction,
}

impl Session {
    pub fn open(store: Store, is_headless: bool, is_planning: bool) -> Self {
        if !is_headless {
            store.keep();
        }
        let plugin = Plugin::load(store, is_headless);
        Self {
            tools: Tools::new(&plugin.root),
            plugin,
            is_planning,
            is_in_turn: false,
            tool_calls: 0,
            answer: String::new(),
            stop_hook: None,
            reaction: Reaction::default(),
        }
    }

    /// Returns what the fake host has shown and done since this method was last called.
    pub fn take_reaction(&mut self) -> Reaction {
        Reaction {
            logs: mem::take(&mut self.plugin.logs),
            band: self.plugin.band.clone(),
            is_in_turn: self.is_in_turn,
            session: self.plugin.store.session.clone(),
            ..mem::take(&mut self.reaction)
        }
    }

    pub fn type_line(&mut self, line: &str) {
        let Some((name, args)) = parse_command(line) else {
            self.submit(line, true);
            if !self.is_in_turn {
                self.begin_turn(line);
            }
            return;
        };
        assert!(
            !self.is_in_turn || COMMANDS_DURING_A_TURN.contains(&name),
            "/{name} cannot run during a turn: stop the agent or press Esc first"
        );
        let reply = self.plugin.send(json!({"kind": "command", "name": name, "args": args}));
        match reply.prompt {
            Some(prompt) => {
                self.submit(line, true);
                self.begin_turn(&prompt);
            }
            None => {
                let no_answer = Answer { text: String::new(), code: 6 };
                self.reaction.answer = Some(reply.answer.unwrap_or(no_answer));
            }
        }
    }

    fn submit(&mut self, prompt: &str, is_persons_prompt: bool) {
        self.plugin.calls.is_persons_prompt = is_persons_prompt;
        self.plugin.run_hook("UserPromptSubmit", json!({"prompt": prompt}));
    }

    fn begin_turn(&mut self, prompt: &str) {
        self.is_in_turn = true;
        self.answer.clear();
        self.reaction.prompt = Some(prompt.into());
        if !self.plugin.remembers("goal") {
            self.plugin.band.clear();
        }
        if self.plugin.is_listening() {
            self.plugin.send(json!({"kind": "turn_start"}));
        }
    }

    /// Runs one tool call between its hooks. `is_approved` is the person's answer if judgectl's
    /// guard asks for permission.
    pub fn call_tool(&mut self, name: &str, input: Value, is_approved: bool) -> ToolResult {
        assert!(self.is_in_turn, "the agent cannot call a tool outside a turn");
        self.plugin.charge_for_reply();
        self.tool_calls += 1;
        let id = format!("toolu_{}", self.tool_calls);
        let mut call = json!({"tool_name": name, "tool_input": input, "tool_use_id": id});

        let mut refusal = if name == "Read" { None } else { self.ask_guard(&call) };
        if let Some(question) = refusal.as_deref().and_then(parse_question) {
            refusal = self.ask_person(&question, &call, is_approved);
        }
        let result = match refusal {
            Some(output) => ToolResult { status: ToolStatus::Denied, output },
            None => self.tools.run(name, &input, self.plugin.child("bash")),
        };

        if result.status != ToolStatus::Succeeded {
            self.plugin.calls.failed.push(id);
        }
        self.plugin.cwd = self.tools.cwd.clone();
        call["tool_response"] = json!(result.output);
        self.plugin.run_hook("PostToolBatch", json!({"tool_calls": [call]}));
        self.reaction.tool = Some(result.clone());
        result
    }

    /// Runs the PreToolUse hook, and returns the refusal if it denies the call or fails.
    fn ask_guard(&mut self, call: &Value) -> Option<String> {
        let reason = match self.plugin.run_hook("PreToolUse", call.clone()) {
            None => "judgectl failed, so the call is denied".to_owned(),
            Some(printed) => {
                let output = &printed["hookSpecificOutput"];
                if output["permissionDecision"] != "deny" {
                    return None;
                }
                output["permissionDecisionReason"].as_str().unwrap_or_default().to_owned()
            }
        };
        let tool = call["tool_name"].as_str().unwrap_or_default();
        Some(format!("PreToolUse:{tool} hook error: {reason}"))
    }

    /// Shows the dialog in which judgectl's guard asks the person to allow a tool call. Returns the
    /// refusal message, or `None` if the call may then run.
    fn ask_person(&mut self, question: &Value, call: &Value, is_approved: bool) -> Option<String> {
        let input = json!({"questions": [{"header": "judgectl", "question": question["text"]}]});
        let dialog = json!({"tool_name": "AskUserQuestion", "tool_input": input});
        self.plugin.run_hook("PermissionRequest", dialog);
        self.plugin.logs.extend(question["text"].as_str().map(String::from));
        if !is_approved {
            return Some(question["refusal"].as_str().unwrap_or_default().into());
        }
        self.plugin.calls.allowed.extend(call["tool_use_id"].as_str().map(String::from));
        self.ask_guard(call)
    }

    pub fn begin_stop(&mut self, answer: &str) {
        assert!(self.is_in_turn, "the agent cannot stop outside a turn");
        assert!(self.stop_hook.is_none(), "a Stop hook is still running");
        // The agent has heard, within this turn, of the jobs that have ended by now.
        self.tools.reap_jobs();
        self.plugin.charge_for_reply();
        self.answer = answer.into();
        let payload = json!({
            "last_assistant_message": answer,
            "background_tasks": self.tools.background_tasks(),
            "permission_mode": if self.is_planning { "plan" } else { "default" },
        });
        self.stop_hook = self.plugin.start_hook("Stop", payload);
    }

    pub fn await_stop_hook(&mut self) {
        if let Some(hook) = self.stop_hook.take() {
            self.plugin.finish_hook(hook);
        }
    }

    /// Ends a turn that the agent finished. If a background job has ended, the next turn starts
    /// with the notice of that, in place of judgectl's prompt to continue.
    pub fn end_turn(&mut self) {
        self.await_stop_hook();
        let is_notice_waiting = self.tools.reap_jobs();
        let reason = if self.answer.trim().is_empty() { "silence" } else { "answer" };
        let continuation = self.complete_turn(reason, is_notice_waiting, None);
        let next = if is_notice_waiting { Some(JOB_NOTICE.into()) } else { continuation };
        self.continue_with(next);
    }

    pub fn fail_turn(&mut self, message: &str) {
        let continuation = self.complete_turn("error", false, Some(message));
        self.continue_with(continuation);
    }

    pub fn escape(&mut self) {
        if let Some(mut hook) = self.stop_hook.take() {
            signal(hook.id(), Signal::TERM);
            hook.wait().expect("the Stop hook ends");
        }
        if self.is_in_turn {
            let continuation = self.complete_turn("aborted", false, None);
            self.continue_with(continuation);
        }
    }

    /// Tells judgectl that the turn has ended, and returns judgectl's prompt to continue if work
    /// remains.
    fn complete_turn(
        &mut self,
        reason: &str,
        is_prompt_waiting: bool,
        failure: Option<&str>,
    ) -> Option<String> {
        assert!(self.is_in_turn, "there is no turn to end");
        self.is_in_turn = false;
        if !self.plugin.is_listening() {
            return None;
        }
        let event = json!({
            "kind": "turn_complete",
            "reason": reason,
            "waiting": is_prompt_waiting,
            "draft": self.plugin.remembers("drafting").then_some(&self.answer),
            "failure": failure,
        });
        self.plugin.send(event).prompt
    }

    /// Begins a turn on a prompt that the person did not type.
    fn continue_with(&mut self, prompt: Option<String>) {
        if let Some(prompt) = prompt {
            self.submit(&prompt, false);
            self.begin_turn(&prompt);
        }
    }

    pub fn has_jobs(&self) -> bool {
        self.tools.has_jobs()
    }

    pub fn await_job(&mut self) {
        assert!(!self.is_in_turn && self.has_jobs(), "only an idle session waits for a job");
        while !self.tools.reap_jobs() {
            thread::sleep(Duration::from_millis(20));
        }
        self.continue_with(Some(JOB_NOTICE.into()));
    }

    pub fn clear(&mut self) {
        self.close("clear");
        let store = Store::of_new_session();
        store.keep();
        self.plugin.switch_to(store);
    }

    pub fn close(&mut self, reason: &str) {
        self.escape();
        if self.plugin.remembers("goal") || self.plugin.remembers("review") {
            self.plugin.send(json!({"kind": "session_end", "reason": reason}));
        }
    }
}

/// Splits `/judge-amend text` or `/judgectl:judge-amend text` into the name and the arguments.
fn parse_command(line: &str) -> Option<(&str, &str)> {
    let command = line.strip_prefix("/judgectl:").or_else(|| line.strip_prefix('/'))?;
    let (name, args) = command.split_once(char::is_whitespace).unwrap_or((command, ""));
    name.starts_with("judge").then_some((name, args.trim()))
}

/// Returns the permission question for the person, if judgectl's guard put one in its message
/// refusing a tool call.
fn parse_question(refusal: &str) -> Option<Value> {
    serde_json::from_str(refusal.split_once("hook error: judgectl asks ")?.1).ok()
}
