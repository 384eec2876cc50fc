//! A client of the scripted API, which decides what the headless agent and the stand-in judges do.

use std::env;
use std::io::{self, Write};
use std::net::TcpStream;
use std::process::Command;

use serde_json::{Value, json};

use crate::store::Store;

pub enum ModelReply {
    Text(String),
    ToolCall {
        id: String,
        name: String,
        input: Value,
    },
    /// An API error, in the host's words. Nothing is retried.
    Error(String),
}

/// One session's conversation with the model.
pub struct Model {
    store: Store,
    is_persistent: bool,
    messages: Vec<Value>,
}

impl Model {
    pub fn new(store: Store, is_persistent: bool) -> Self {
        if is_persistent {
            store.keep();
        }
        let messages = store.read("messages").and_then(|list| serde_json::from_value(list).ok());
        Self { store, is_persistent, messages: messages.unwrap_or_default() }
    }

    pub fn send_prompt(&mut self, prompt: &str) -> ModelReply {
        // Without a reply in between, the API would take this for a step of the turn that was cut.
        if self.messages.last().is_some_and(|message| message["role"] == "user") {
            self.append("assistant", json!("No response requested."));
        }
        self.send(json!(prompt))
    }

    pub fn send_tool_result(&mut self, id: &str, output: &str) -> ModelReply {
        self.send(json!([{"type": "tool_result", "tool_use_id": id, "content": output}]))
    }

    fn send(&mut self, content: Value) -> ModelReply {
        self.append("user", content);
        match post(&self.store.session, "", &self.messages) {
            Ok(content) => {
                self.append("assistant", content.clone());
                ModelReply::of_block(&content[0])
            }
            Err(message) => ModelReply::Error(message),
        }
    }

    fn append(&mut self, role: &str, content: Value) {
        self.messages.push(json!({"role": role, "content": content}));
        if self.is_persistent {
            self.store.write("messages", &json!(self.messages));
        }
    }
}

impl ModelReply {
    fn of_block(block: &Value) -> Self {
        let text = |field: &str| block[field].as_str().unwrap_or_default().to_owned();
        if block["type"] == "tool_use" {
            Self::ToolCall { id: text("id"), name: text("name"), input: block["input"].clone() }
        } else {
            Self::Text(text("text"))
        }
    }
}

/// Sends a packet in the place of the `claude` or `codex` judge, and returns the reply or the error.
pub fn ask_as_judge(kind: &str, packet: &str) -> Result<String, String> {
    let header = format!("x-stand-in-judge: {kind}\r\n");
    let messages = [json!({"role": "user", "content": packet})];
    let content = post(&Store::of_new_session().session, &header, &messages)?;
    Ok(content[0]["text"].as_str().unwrap_or_default().into())
}

/// Returns the content of the model's next message, or an error in the host's words.
fn post(session: &str, headers: &str, messages: &[Value]) -> Result<Value, String> {
    let body =
        json!({"model": "fake", "tools": [{"name": "Bash"}], "messages": messages}).to_string();
    let request = format!(
        "POST /v1/messages HTTP/1.1\r\nx-claude-code-session-id: {session}\r\n{headers}\
         content-length: {}\r\n\r\n{body}",
        body.len()
    );
    let response = exchange(&request).map_err(|error| format!("API Error: {error}"))?;
    let (head, body) = response.split_once("\r\n\r\n").unwrap_or_default();
    let mut body: Value = serde_json::from_str(body).unwrap_or_default();
    if body["type"] == "message" {
        Ok(body["content"].take())
    } else {
        Err(describe_error(head, &body))
    }
}

fn exchange(request: &str) -> io::Result<String> {
    let url = env::var("ANTHROPIC_BASE_URL").expect("the scripted API's address");
    let mut stream = TcpStream::connect(url.trim_start_matches("http://"))?;
    stream.write_all(request.as_bytes())?;
    io::read_to_string(stream)
}

fn describe_error(head: &str, body: &Value) -> String {
    let reset =
        head.lines().find_map(|line| line.strip_prefix("anthropic-ratelimit-unified-reset: "));
    let Some(reset) = reset.and_then(|seconds| seconds.parse::<u64>().ok()) else {
        return format!("API Error: {}", body["error"]["message"].as_str().unwrap_or("no reply"));
    };
    // judgectl waits until the end of the minute that is named. Naming an earlier one spares tests
    // of a short limit that wait.
    let date =
        Command::new("date").args([&format!("--date=@{}", reset - 120), "+%-I:%M%P"]).output();
    let time = String::from_utf8(date.expect("the `date` program").stdout).expect("a time");
    format!("You've hit your limit · resets {} (local)", time.trim())
}
