//! A conversation with a model, in which judgectl answers its tool calls until it replies.

use std::time::Duration;

use async_trait::async_trait;
use judgectl_core::judge::{Failure, ReadFailure, Usage};
use judgectl_evidence::picture::Picture;
use judgectl_messages::describe;
use judgectl_sys::process::Ending;
use serde_json::{Value, json};
use tokio::time::sleep;

use super::client::Client;
use super::completion::{Completion, ToolCall};
use super::failure::{Feature, Rejection};
use super::tools::Tools;
use crate::clock;
use crate::judges::readable::DENIED;
use crate::judges::request::{Conversation, Deadline, MAX_STEPS, Request, Response, system_prompt};
use crate::judges::{Judge, JudgeContext, Message};

/// The longest rate limit that is waited out inside a request. A longer one is the round's to handle.
const SHORT_LIMIT: Duration = Duration::from_secs(5);
const MAX_SHORT_WAITS: usize = 2;
const TRIAL_ADVICE: &str = " The tool of the MCP server `judgectl` is your function `trial`.";
const NO_PICTURE: &str = "(A picture is left out here, because your server takes none.)";

pub struct Chat {
    client: Client,
    messages: Vec<Value>,
    /// The bytes of text that judgectl has put into the conversation with the model.
    text_bytes: usize,
    tools: Option<Tools>,
}

/// What one request to the judge has produced so far.
#[derive(Default)]
struct Turn {
    usage: Usage,
    /// What the model has said, and what its file tools have returned.
    seen: Vec<String>,
    /// What the model has said, in messages that were cut short too.
    said: Vec<String>,
}

/// Why a turn ended without a reply.
enum Stop {
    Rejected(Rejection),
    OutOfSteps,
    OutOfTime,
}

impl Chat {
    /// Starts a conversation by sending the packet to the model. If the server does not support
    /// tool calls, it starts over with the packet in which a judge asks for trials through `RUN`
    /// lines.
    pub async fn begin(client: Client, request: &Request<'_>) -> Response {
        let Request { judge, context, .. } = *request;
        let mut chat =
            Self { client, messages: Vec::new(), text_bytes: 0, tools: Tools::of(&context) };
        let mut turn = Turn::default();
        chat.open(request);
        let mut result = chat.take_turn(&mut turn, judge, context).await;

        let has_spoken = chat.messages.iter().any(|message| message["role"] == "assistant");
        if matches!(result, Err(Stop::Rejected(Rejection { suspect: Some(Feature::Tools), .. })))
            && !has_spoken
            && chat.tools.take().is_some()
        {
            chat.open(request);
            result = chat.take_turn(&mut turn, judge, context).await;
        }
        chat.respond(result, turn, judge, context)
    }

    fn open(&mut self, request: &Request<'_>) {
        let has_trial_tool = request.context.trial_tool.is_some();
        let (advice, packet) = match self.tools {
            Some(_) => {
                let advice = [DENIED, if has_trial_tool { TRIAL_ADVICE } else { "" }].concat();
                (Some(advice), request.packet_with_tools(has_trial_tool))
            }
            None => (None, request.packet_without_tools()),
        };
        self.messages = vec![json!({"role": "system", "content": system_prompt(advice)})];
        self.text_bytes = 0;
        self.say(packet);
    }

    fn say(&mut self, Message { text, pictures }: Message) {
        self.text_bytes += text.len();
        let image = |picture: &Picture| {
            let url = format!("data:{};base64,{}", picture.media_type(), picture.base64());
            json!({"type": "image_url", "image_url": {"url": url}})
        };
        // Some servers take only a string.
        let content = if pictures.is_empty() {
            json!(text)
        } else {
            [json!({"type": "text", "text": text})]
                .into_iter()
                .chain(pictures.iter().map(image))
                .collect()
        };
        self.messages.push(json!({"role": "user", "content": content}));
    }

    async fn take_turn(
        &mut self,
        turn: &mut Turn,
        judge: &Judge,
        context: JudgeContext<'_>,
    ) -> Result<String, Stop> {
        let mut deadline = Deadline::after(judge.timeout);
        let mut steps = 0;
        loop {
            let completion = self.complete(judge, context, &deadline).await?;
            turn.usage += &completion.usage;
            let text = completion.text();
            turn.said.push(text.clone());
            completion.check_is_whole(self.text_bytes).map_err(Stop::Rejected)?;
            let calls = completion.tool_calls();
            self.messages.push(completion.message);
            if calls.is_empty() {
                return Ok(text);
            }
            turn.seen.push(text);
            steps += calls.len();
            if steps > MAX_STEPS as usize || self.tools.is_none() {
                return Err(Stop::OutOfSteps);
            }
            deadline.excluding(self.answer_calls(calls, turn, context)).await;
        }
    }

    /// Requests the model's next message. It waits out a short rate limit, and leaves out pictures
    /// that the server rejects.
    async fn complete(
        &mut self,
        judge: &Judge,
        context: JudgeContext<'_>,
        deadline: &Deadline,
    ) -> Result<Completion, Stop> {
        let mut waits = 0;
        loop {
            let mut body = json!({"model": judge.model, "messages": self.messages});
            if self.tools.is_some() {
                body["tools"] = Tools::definitions(context.trial_tool.is_some());
            }
            if let Some(effort) = judge.effort {
                body["reasoning_effort"] = json!(effort);
            }
            let result =
                deadline.limit(self.client.complete(&body)).await.ok_or(Stop::OutOfTime)?;
            let mut rejection = match result {
                Ok(completion) => return Ok(completion),
                Err(rejection) => rejection,
            };
            if let Failure::LimitedUntil(reset) = rejection.failure
                && let wait = reset.since(clock::now())
                && wait <= SHORT_LIMIT
            {
                if waits < MAX_SHORT_WAITS && !deadline.is_within(wait) {
                    waits += 1;
                    sleep(wait).await;
                    continue;
                }
                rejection.failure = Failure::Transient;
            }
            if rejection.suspect != Some(Feature::Pictures) || !self.remove_pictures() {
                return Err(Stop::Rejected(rejection));
            }
        }
    }

    /// Replaces the pictures in judgectl's messages to the model with a notice, and returns whether
    /// there were any.
    fn remove_pictures(&mut self) -> bool {
        let own = self.messages.iter_mut().filter(|message| message["role"] == "user");
        let mut has_removed = false;
        for content in
            own.map(|message| &mut message["content"]).filter(|content| content.is_array())
        {
            *content =
                json!(format!("{}\n{NO_PICTURE}", content[0]["text"].as_str().unwrap_or_default()));
            has_removed = true;
        }
        has_removed
    }

    async fn answer_calls(
        &mut self,
        calls: Vec<ToolCall>,
        turn: &mut Turn,
        context: JudgeContext<'_>,
    ) {
        let Some(tools) = &mut self.tools else { return };
        let mut pictures = Vec::new();
        for call in calls {
            let result = tools.call(&call, context).await;
            self.text_bytes += result.text.len();
            self.messages
                .push(json!({"role": "tool", "tool_call_id": call.id, "content": result.text}));
            turn.seen.push(result.text.into());
            pictures.extend(result.pictures);
        }
        // A tool's result can hold only text.
        if !pictures.is_empty() {
            self.say(Message {
                text: "These are the pictures from your tool calls.".into(),
                pictures,
            });
        }
    }

    fn respond(
        self,
        result: Result<String, Stop>,
        Turn { mut usage, seen, said }: Turn,
        judge: &Judge,
        context: JudgeContext<'_>,
    ) -> Response {
        usage.read_nothing = match &self.tools {
            Some(tools) => tools.read_failure(),
            None => context.workspace.map(|_| ReadFailure::NoToolCalls),
        };
        let unfinished = seen.join("\n\n");
        let response = match result {
            Ok(reply) => {
                // Servers reject an empty message in the history, so the next try starts afresh.
                let conversation = (!reply.trim().is_empty()).then(|| Box::new(self) as _);
                Response { conversation, ..Response::new(Ok(reply), usage) }
            }
            Err(Stop::Rejected(Rejection { failure, error, .. })) => {
                Response::new(Err((failure, describe(&error, context.terms.language))), usage)
            }
            Err(Stop::OutOfSteps) => {
                let failure = (Failure::Transient, context.terms.language.only_tool_calls());
                Response { unfinished, ..Response::new(Err(failure), usage) }
            }
            Err(Stop::OutOfTime) => Response {
                unfinished,
                usage,
                ..Response::of_failed(Ending::TimedOut(judge.timeout), "")
            },
        };
        Response { said: said.join("\n"), ..response }
    }
}

#[async_trait(?Send)]
impl Conversation for Chat {
    async fn ask(
        mut self: Box<Self>,
        message: Message,
        judge: &Judge,
        context: JudgeContext<'_>,
    ) -> Response {
        self.say(message);
        let mut turn = Turn::default();
        let result = self.take_turn(&mut turn, judge, context).await;
        self.respond(result, turn, judge, context)
    }

    async fn end(self: Box<Self>) {}
}
