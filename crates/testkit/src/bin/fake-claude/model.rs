//! A client of the scripted API, which decides what the headless agent does.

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
        let response = match self.post() {
            Ok(response) => response,
            Err(error) => return ModelReply::Error(format!("API Error: {error}")),
        };
        let (head, body) = response.split_once("\r\n\r\n").unwrap_or_default();
        let body: Value = serde_json::from_str(body).unwrap_or_default();
        if body["type"] != "message" {
            return ModelReply::Error(describe_error(head, &body));
        }
        self.append("assistant", body["content"].clone());
        let block = &body["content"][0];
        let text = |field: &str| block[field].as_str().unwrap_or_default().to_owned();
        if block["type"] == "tool_use" {
            ModelReply::ToolCall {
                id: text("id"),
                name: text("name"),
                input: block["input"].clone(),
            }
        } else {
            ModelReply::Text(text("text"))
        }
    }

    fn append(&mut self, role: &str, content: Value) {
        self.messages.push(json!({"role": role, "content": content}));
        if self.is_persistent {
            self.store.write("messages", &json!(self.messages));
        }
    }

    fn post(&self) -> io::Result<String> {
        let url = env::var("ANTHROPIC_BASE_URL").expect("the scripted API's address");
        let body = json!({"model": "fake", "tools": [{"name": "Bash"}], "messages": self.messages});
        let body = body.to_string();
        let request = format!(
            "POST /v1/messages HTTP/1.1\r\nx-claude-code-session-id: {}\r\n\
             content-length: {}\r\n\r\n{body}",
            self.store.session,
            body.len()
        );
        let mut stream = TcpStream::connect(url.trim_start_matches("http://"))?;
        stream.write_all(request.as_bytes())?;
        io::read_to_string(stream)
    }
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
