//! What a host asked for, who it was asking as, and where in its work it stood.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::Value;

use super::http::Incoming;

/// The sender of a request to the mock model API, such as the agent or one of the judges.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    Agent,
    Subagent,
    ClaudeJudge,
    CodexJudge,
    /// A judge of the kind `openai`.
    ChatJudge,
    /// The evaluator behind Claude Code's own `/goal`.
    BuiltInGoal,
    /// A model request for the host's own housekeeping: titles, suggestions, summaries.
    Side,
}

/// The prefixes of the housekeeping prompts that Claude Code sends in a copy of the agent's
/// session.
const SIDE_PROMPTS: [&str; 2] = ["[SUGGESTION MODE", "CRITICAL: Respond with TEXT ONLY"];

pub(super) const CHAT_PATH: &str = "/v1/chat/completions";
const PNG_IN_BASE64: &str = "iVBORw0KGgo";
const JUDGE: &str = "You are a judge for judgectl";
const INTERRUPTED: &str = "[Request interrupted by user";

/// One request to a model.
#[derive(Debug)]
pub struct Request {
    pub role: Role,
    /// The number of the turn that this request belongs to, from 1. For the agent, it is the turn
    /// within its session. For the other roles, it is how often this role and model have been
    /// asked. A host's retry changes nothing.
    pub turn: usize,
    /// How many tool calls this turn has made so far.
    pub step: usize,
    pub model: String,
    /// The body's length in bytes.
    pub size: usize,
    /// The request's HTTP headers, keyed by lower-case name.
    pub headers: HashMap<String, String>,
    pub body: Value,
    pub(super) opens_turn: bool,
    /// The request's sequence number, which is unique within one mock API server. It is used for
    /// the ids of messages and tool calls.
    pub(super) serial: usize,
}

impl Request {
    /// Every string in the request, unescaped: system prompt, history and tool definitions.
    pub fn text(&self) -> String {
        strings(&self.body).join("\n")
    }

    pub fn system(&self) -> String {
        texts(self.body.get("system").unwrap_or(&self.body["instructions"])).join("\n")
    }

    /// Returns the names of the tools that the request offers to the model.
    pub fn tools(&self) -> Vec<&str> {
        // Newer Codex declares its tools among the input items.
        [&self.body].into_iter().chain(self.messages()).flat_map(tool_names).collect()
    }

    /// Returns the latest user prompt in the request. The system reminders and interruption notices
    /// that the host adds are left out, unless the prompt consists of nothing else.
    pub fn prompt(&self) -> String {
        let users = self.messages().iter().filter(|message| message["role"] == "user");
        let mut blocks = users.map(|message| texts(&message["content"]));
        let latest = blocks.rfind(|blocks| !blocks.is_empty()).unwrap_or_default();
        let is_note =
            |text: &&str| text.starts_with("<system-reminder>") || text.starts_with(INTERRUPTED);
        let (notes, typed): (Vec<_>, Vec<_>) = latest.into_iter().partition(is_note);
        if typed.is_empty() { notes } else { typed }.join("\n")
    }

    /// Returns the text of each tool result that follows the model's last message.
    pub fn tool_results(&self) -> Vec<String> {
        let items = self.news().iter().flat_map(|item| list(&item["content"]).iter().chain([item]));
        items
            .filter_map(|item| match item["type"].as_str().or(item["role"].as_str())? {
                "tool_result" | "tool" => Some(&item["content"]),
                "function_call_output" | "custom_tool_call_output" => Some(&item["output"]),
                _ => None,
            })
            .map(|output| texts(output).join("\n"))
            .collect()
    }

    /// Returns the Base64 data of every picture in the request, those in tool results included.
    pub fn pictures(&self) -> Vec<&str> {
        let data = strings(&self.body).into_iter();
        let data = data.map(|text| text.strip_prefix("data:image/png;base64,").unwrap_or(text));
        data.filter(|text| text.starts_with(PNG_IN_BASE64)).collect()
    }

    pub(super) fn parse(incoming: Incoming) -> Self {
        let body: Value = serde_json::from_slice(&incoming.body).unwrap_or_default();
        let mut request = Self {
            role: Role::Agent,
            turn: 1,
            step: 0,
            model: vertex_model(&incoming.path)
                .or(body["model"].as_str())
                .unwrap_or_default()
                .into(),
            size: incoming.body.len(),
            headers: incoming.headers,
            body,
            opens_turn: true,
            serial: 0,
        };
        let is_codex = incoming.path == "/v1/responses";
        request.role = match request.headers.get("x-stand-in-judge").map(String::as_str) {
            Some("codex") => Role::CodexJudge,
            Some(_) => Role::ClaudeJudge,
            None if incoming.path.ends_with(CHAT_PATH) => Role::ChatJudge,
            None if is_codex => request.codex_role(),
            None => request.claude_role(),
        };
        request
    }

    fn codex_role(&self) -> Role {
        // Newer Codex sends its instructions as a message.
        let mut said = self.messages().iter().flat_map(|message| texts(&message["content"]));
        if self.system().contains(JUDGE) || said.any(|text| text.starts_with(JUDGE)) {
            Role::CodexJudge
        } else if self.body["text"].get("format").is_some() {
            Role::Side
        } else if self.headers.contains_key("x-openai-subagent") {
            Role::Subagent
        } else {
            Role::Agent
        }
    }

    fn claude_role(&self) -> Role {
        let (system, prompt) = (self.system(), self.prompt());
        let forked = prompt.lines().any(|line| SIDE_PROMPTS.iter().any(|it| line.starts_with(it)));
        if system.contains(JUDGE) {
            Role::ClaudeJudge
        } else if system.contains("evaluating a stop-condition hook") {
            Role::BuiltInGoal
        } else if forked || self.tools().is_empty() {
            Role::Side
        } else if system.contains("cc_is_subagent=true") {
            Role::Subagent
        } else {
            Role::Agent
        }
    }

    /// Sets this request's turn number and its count of tool calls so far, from the requests that
    /// came `earlier`.
    pub(super) fn place_after(&mut self, earlier: &[Arc<Self>]) {
        self.serial = earlier.len();
        let peers = earlier.iter().filter(|other| other.role == self.role);
        let previous = peers.clone().rfind(|other| other.conversation() == self.conversation());
        let in_session = matches!(self.role, Role::Agent | Role::BuiltInGoal);
        let next_start = || {
            peers.clone().filter(|other| other.opens_turn && other.model == self.model).count() + 1
        };
        (self.turn, self.step, self.opens_turn) = match previous {
            None if in_session => (1, 0, true),
            None => (next_start(), 0, true),
            // This protocol has no conversation id, and a try that starts over has no history.
            Some(_) if self.role == Role::ChatJudge && self.messages().len() == 2 => {
                (next_start(), 0, true)
            }
            Some(last) if self.repeats(last) => (last.turn, last.step, false),
            Some(last) if self.follows_tool_call() => (last.turn, last.step + 1, false),
            Some(last) if in_session => (last.turn + 1, 0, true),
            // Each message of judgectl's to a judge begins with a heading.
            Some(_) if self.prompt().starts_with("# ") => (next_start(), 0, true),
            // The host nudges a model whose reply was empty or cut short.
            Some(last) => (last.turn, last.step, false),
        };
    }

    fn conversation(&self) -> Option<&str> {
        let header = |name| self.headers.get(name).map(String::as_str);
        header("x-claude-code-agent-id")
            .or(header("x-claude-code-session-id"))
            .or(self.body["prompt_cache_key"].as_str())
            .or((self.role == Role::ChatJudge).then_some(&self.model))
    }

    fn repeats(&self, other: &Self) -> bool {
        self.messages().len() == other.messages().len() && self.prompt() == other.prompt()
    }

    /// Returns whether this request continues a turn with a tool's result. An interrupted call
    /// leaves a result too, but that arrives with the next turn's prompt.
    fn follows_tool_call(&self) -> bool {
        let mut news = self.news().iter().flat_map(|message| texts(&message["content"]));
        !self.tool_results().is_empty() && !news.any(|text| text.starts_with(INTERRUPTED))
    }

    fn messages(&self) -> &[Value] {
        list(self.body.get("messages").unwrap_or(&self.body["input"]))
    }

    /// Returns the request's messages that follow the model's last message or tool call.
    fn news(&self) -> &[Value] {
        let by_model = |item: &Value| {
            item["role"] == "assistant"
                || item["type"].as_str().is_some_and(|kind| kind.ends_with("_call"))
        };
        self.messages().rsplit(by_model).next().unwrap_or_default()
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Returns the text parts of a message's content. The Anthropic and OpenAI APIs both take content
/// as one string or as a list of blocks.
fn texts(content: &Value) -> Vec<&str> {
    let blocks = list(content).iter().filter_map(|block| block["text"].as_str());
    blocks.chain(content.as_str()).collect()
}

fn strings(value: &Value) -> Vec<&str> {
    match value {
        Value::Array(items) => items.iter().flat_map(strings).collect(),
        Value::Object(fields) => fields.values().flat_map(strings).collect(),
        _ => value.as_str().into_iter().collect(),
    }
}

fn tool_names(holder: &Value) -> Vec<&str> {
    list(&holder["tools"])
        .iter()
        .flat_map(|tool| match tool["type"].as_str() {
            Some("namespace") => tool_names(tool),
            kind => tool["name"]
                .as_str()
                .or(tool["function"]["name"].as_str())
                .or(kind)
                .into_iter()
                .collect(),
        })
        .collect()
}

/// Returns the model name in a Vertex AI request path, or `None` for any other path. Vertex AI
/// speaks Anthropic's protocol, with the model in the path.
pub(super) fn vertex_model(path: &str) -> Option<&str> {
    path.strip_suffix(":streamRawPredict")?.rsplit('/').next()
}
