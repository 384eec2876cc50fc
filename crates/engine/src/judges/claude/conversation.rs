//! A conversation with `claude -p`, over its stream of JSON messages.
//!
//! The `trial` tool is an MCP server of the SDK kind, whose messages travel in the same stream. No
//! other kind of server is loaded under `--safe-mode`.

use std::any::Any;
use std::time::Duration;

use async_trait::async_trait;
use judgectl_core::judge::Usage;
use judgectl_evidence::picture::Picture;
use judgectl_sys::process::{Dialogue, Ending};
use serde_json::{Value, json};

use super::output::Turn;
use crate::judges::request::{Conversation, Deadline, Request, Response};
use crate::judges::{Judge, JudgeContext, Message, TrialTool, mcp};

/// How long Claude Code has to report what an interrupted turn used.
const INTERRUPT_TIMEOUT: Duration = Duration::from_secs(5);

pub struct ClaudeConversation {
    dialogue: Dialogue,
    /// The tokens and cost of the conversation's earlier turns. Claude Code reports totals for the
    /// whole conversation.
    used: Usage,
    has_trial_tool: bool,
    /// The temporary folders that the judge's `claude` process runs in.
    _folders: Box<dyn Any>,
}

/// Why Claude Code has stopped sending events for a judge's turn: it sent a result, or it exited.
enum TurnEnd {
    Result,
    Exit,
}

impl ClaudeConversation {
    pub fn new(dialogue: Dialogue, folders: Box<dyn Any>) -> Self {
        Self { dialogue, used: Usage::default(), has_trial_tool: false, _folders: folders }
    }

    /// Sends the `packet` to the Claude judge as the conversation's first message, and returns the
    /// response.
    pub async fn begin(
        mut self,
        packet: Message,
        has_trial_tool: bool,
        request: &Request<'_>,
        deadline: Deadline,
    ) -> Response {
        self.has_trial_tool = has_trial_tool;
        if has_trial_tool {
            let servers = json!({"subtype": "initialize", "sdkMcpServers": [mcp::SERVER]});
            self.dialogue.send(&control_request("initialize", servers)).await;
        }
        self.take_turn(packet, request.judge, request.context, deadline).await
    }

    async fn take_turn(
        mut self,
        message: Message,
        judge: &Judge,
        context: JudgeContext<'_>,
        mut deadline: Deadline,
    ) -> Response {
        let mut turn = Turn::default();
        let end = match deadline.limit(self.dialogue.send(&user_message(&message))).await {
            Some(()) => self.follow(&mut turn, context.trial_tool, &mut deadline).await,
            None => None,
        };
        let mut response = match end {
            Some(TurnEnd::Result) => turn.response(),
            Some(TurnEnd::Exit) => {
                let finished = self.dialogue.close().await;
                return Response::of_failed(finished.ending, &finished.stderr);
            }
            None => {
                let unfinished = turn.seen();
                self.interrupt(&mut turn).await;
                let timed_out = Response::of_failed(Ending::TimedOut(judge.timeout), "");
                Response { unfinished, said: turn.said(), usage: turn.usage(), ..timed_out }
            }
        };
        let total = response.usage.clone();
        response.usage = total.since(&self.used);
        response.usage.lacked_trial_tool = self.has_trial_tool && turn.lacks_trial_tool;
        self.used = total;
        if response.reply.is_ok() {
            response.conversation = Some(Box::new(self));
        } else {
            self.dialogue.close().await;
        }
        response
    }

    /// Reads the events of a turn, and answers the calls of the trial tool. Returns `None` if the
    /// deadline comes first.
    async fn follow(
        &mut self,
        turn: &mut Turn,
        tool: Option<&dyn TrialTool>,
        deadline: &mut Deadline,
    ) -> Option<TurnEnd> {
        while !turn.has_ended() {
            let Some(line) = deadline.limit(self.dialogue.next_line()).await? else {
                return Some(TurnEnd::Exit);
            };
            let Ok(event) = serde_json::from_str::<Value>(&line) else { continue };
            if event["type"] == "control_request" {
                let response = deadline.excluding(answer(&event, tool)).await;
                deadline.limit(self.dialogue.send(&response.to_string())).await?;
            } else {
                turn.observe(event);
            }
        }
        Some(TurnEnd::Result)
    }

    /// Stops the turn. Claude Code reports what a turn has used only when that turn ends.
    async fn interrupt(&mut self, turn: &mut Turn) {
        let mut deadline = Deadline::after(INTERRUPT_TIMEOUT);
        let request = control_request("interrupt", json!({"subtype": "interrupt"}));
        if deadline.limit(self.dialogue.send(&request)).await.is_some() {
            self.follow(turn, None, &mut deadline).await;
        }
    }
}

#[async_trait(?Send)]
impl Conversation for ClaudeConversation {
    async fn ask(
        self: Box<Self>,
        message: Message,
        judge: &Judge,
        context: JudgeContext<'_>,
    ) -> Response {
        self.take_turn(message, judge, context, Deadline::after(judge.timeout)).await
    }

    async fn end(self: Box<Self>) {
        self.dialogue.close().await;
    }
}

pub fn control_request(id: &str, request: Value) -> String {
    json!({"type": "control_request", "request_id": id, "request": request}).to_string()
}

/// Returns the response to a control request from Claude Code.
async fn answer(event: &Value, tool: Option<&dyn TrialTool>) -> Value {
    let id = &event["request_id"];
    let request = &event["request"];
    let response = match tool.filter(|_| request["subtype"] == "mcp_message") {
        Some(tool) => {
            // Claude Code waits for a response to a notification too.
            let empty = || json!({"jsonrpc": "2.0", "id": 0, "result": {}});
            let message = mcp::respond(&request["message"], tool).await.unwrap_or_else(empty);
            json!({"subtype": "success", "request_id": id, "response": {"mcp_response": message}})
        }
        None => json!({"subtype": "error", "request_id": id, "error": "Not available any more."}),
    };
    json!({"type": "control_response", "response": response})
}

fn user_message(Message { text, pictures }: &Message) -> String {
    let image = |picture: &Picture| {
        let source =
            json!({"type": "base64", "media_type": picture.media_type(), "data": picture.base64()});
        json!({"type": "image", "source": source})
    };
    let content: Vec<_> =
        pictures.iter().map(image).chain([json!({"type": "text", "text": text})]).collect();
    json!({"type": "user", "message": {"role": "user", "content": content}}).to_string()
}
