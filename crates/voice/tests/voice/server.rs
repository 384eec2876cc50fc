//! A scripted Realtime server on loopback. It holds every client event to the schema from OpenAI's
//! SDK, finds speech by its loudness, and speaks by repeating what it was last told.

use std::collections::VecDeque;
use std::io::ErrorKind;
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard};
use std::thread;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use boon::{Compiler, SchemaIndex, Schemas};
use judgectl_testkit::wait_until;
use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::handshake::server::{Request, Response};
use tokio_tungstenite::tungstenite::{Error, Message, WebSocket, accept_hdr};

/// A key that the server refuses as a gateway does, before the WebSocket opens.
pub const REVOKED_KEY: &str = "revoked-7f3a9c1b2d";
/// This many quiet samples end a sentence.
const PAUSE: usize = 4800;

/// Why the event does not fit the schema, if it does not.
pub fn misfit(event: &Value) -> Option<String> {
    static SCHEMA: LazyLock<(Schemas, SchemaIndex)> = LazyLock::new(|| {
        let (mut schemas, mut compiler) = (Schemas::new(), Compiler::new());
        let schema = serde_json::from_str(include_str!("../schema/client-events.json")).unwrap();
        compiler.add_resource("urn:client-events", schema).unwrap();
        let index = compiler.compile("urn:client-events", &mut schemas).unwrap();
        (schemas, index)
    });
    SCHEMA.0.validate(event, SCHEMA.1).err().map(|error| format!("{event}\n{error:#}"))
}

/// What the person says, and the tool that the model calls for it.
pub struct Sentence {
    words: String,
    tool: &'static str,
    arguments: Value,
}

pub fn calls(words: &str, tool: &'static str, arguments: Value) -> Sentence {
    Sentence { words: words.into(), tool, arguments }
}

pub fn asks(request: &str) -> Sentence {
    calls(&format!("um, {request}"), "ask_claude", json!({ "request": request }))
}

#[derive(Default)]
pub struct State {
    /// The `Authorization` header of each connection.
    pub keys: Vec<Option<String>>,
    /// All but sound.
    pub received: Vec<Value>,
    pub spoken: Vec<String>,
    pub sound: Vec<i16>,
    /// Sent in place of `session.updated`.
    pub refusal: Option<Value>,
    misfits: Vec<String>,
    /// For the speech that is yet to be found in the sound.
    script: VecDeque<Sentence>,
    /// While somebody speaks, how many quiet samples have passed.
    quiet: Option<usize>,
    last_told: String,
    outgoing: Vec<Message>,
}

pub struct Server {
    pub url: String,
    state: Arc<Mutex<State>>,
}

impl Server {
    pub fn start(script: impl IntoIterator<Item = Sentence>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("ws://{}/v1/realtime", listener.local_addr().unwrap());
        let state = Arc::new(Mutex::new(State {
            script: script.into_iter().collect(),
            ..State::default()
        }));
        let shared = state.clone();
        thread::spawn(move || listener.incoming().flatten().for_each(|it| serve(it, &shared)));
        Self { url, state }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// As if it had been found in the sound.
    pub fn hear(&self, sentence: Sentence) {
        let mut state = self.state();
        state.send(json!({ "type": "input_audio_buffer.speech_started" }));
        state.reply_to(sentence);
    }

    /// Ends the connection as OpenAI does after an hour.
    pub fn expire(&self) {
        let mut state = self.state();
        state.send(json!({ "type": "error", "error": { "code": "session_expired" } }));
        state.outgoing.push(Message::Close(None));
    }

    pub fn has_spoken(&self, text: &str) -> bool {
        self.state().spoken.iter().any(|spoken| spoken.contains(text))
    }

    #[track_caller]
    pub fn wait_to_speak(&self, text: &str) {
        wait_until(&format!("{text:?} is spoken"), || self.has_spoken(text));
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let state = self.state();
        if thread::panicking() {
            return eprintln!("spoken: {:#?}\nmisfits: {:#?}", state.spoken, state.misfits);
        }
        assert!(state.misfits.is_empty(), "{}", state.misfits.join("\n"));
    }
}

#[allow(clippy::result_large_err, reason = "tungstenite chooses the callback's type")]
fn serve(stream: TcpStream, state: &Mutex<State>) {
    let greet = |request: &Request, response: Response| {
        let key = request.headers().get("authorization").map(|it| it.to_str().unwrap().to_owned());
        state.lock().unwrap().keys.push(key.clone());
        match key.is_some_and(|key| key.ends_with(REVOKED_KEY)) {
            true => Err(Response::builder().status(401).body(None).unwrap()),
            false => Ok(response),
        }
    };
    let Ok(mut socket) = accept_hdr(stream, greet) else { return };
    socket.get_ref().set_read_timeout(Some(Duration::from_millis(10))).unwrap();
    while exchange(&mut socket, state).is_some() {}
}

fn exchange(socket: &mut WebSocket<TcpStream>, state: &Mutex<State>) -> Option<()> {
    match socket.read() {
        Ok(Message::Text(text)) => state.lock().unwrap().take(serde_json::from_str(&text).unwrap()),
        Err(Error::Io(error)) if error.kind() == ErrorKind::WouldBlock => {}
        Ok(_) => {}
        Err(_) => return None,
    }
    let outgoing = std::mem::take(&mut state.lock().unwrap().outgoing);
    outgoing.into_iter().try_for_each(|message| socket.send(message).ok())
}

impl State {
    fn take(&mut self, event: Value) {
        self.misfits.extend(misfit(&event));
        match event["type"].as_str().unwrap_or_default() {
            "input_audio_buffer.append" => return self.listen(event["audio"].as_str().unwrap()),
            "session.update" => self.send(match &self.refusal {
                Some(error) => json!({ "type": "error", "error": error }),
                None => json!({ "type": "session.updated", "session": event["session"] }),
            }),
            "conversation.item.create" => {
                let item = &event["item"];
                let text = item.get("output").unwrap_or(&item["content"][0]["text"]);
                self.last_told = text.as_str().unwrap().into();
            }
            "response.create" => self.speak(),
            _ => {}
        }
        self.received.push(event);
    }

    fn listen(&mut self, audio: &str) {
        let bytes = BASE64_STANDARD.decode(audio).unwrap();
        let samples = bytes.as_chunks().0;
        let is_loud = samples.iter().any(|pair| i16::from_le_bytes(*pair) > 8000);
        if is_loud && self.quiet.is_none() {
            self.send(json!({ "type": "input_audio_buffer.speech_started" }));
        }
        self.quiet = if is_loud { Some(0) } else { self.quiet.map(|quiet| quiet + samples.len()) };
        if self.quiet.take_if(|quiet| *quiet >= PAUSE).is_some() {
            let sentence = self.script.pop_front().expect("a sentence for this speech");
            self.reply_to(sentence);
        }
    }

    /// The text comes last, as it may from OpenAI.
    fn reply_to(&mut self, Sentence { words, tool, arguments }: Sentence) {
        let id = format!("speech_{}", self.received.len());
        let call = json!({
            "type": "function_call", "call_id": id, "name": tool, "arguments": arguments.to_string(),
        });
        self.send(json!({ "type": "input_audio_buffer.speech_stopped", "item_id": id }));
        self.send(json!({ "type": "response.created" }));
        self.finish(call);
        self.send(json!({
            "type": "conversation.item.input_audio_transcription.completed",
            "item_id": id,
            "transcript": words,
        }));
    }

    /// A tenth of a second, at a pitch that no other response has.
    fn speak(&mut self) {
        let (id, words) = (format!("reply_{}", self.spoken.len()), self.last_told.clone());
        let tone = crate::tone(400.0 + 20.0 * self.spoken.len() as f32, 24_000, 100);
        let samples: Vec<i16> = tone.map(|sample| (sample * 32768.0) as i16).collect();
        let bytes: Vec<u8> = samples.iter().flat_map(|sample| sample.to_le_bytes()).collect();
        self.send(json!({ "type": "response.created" }));
        for part in bytes.chunks(1000).map(|part| BASE64_STANDARD.encode(part)) {
            self.send(
                json!({ "type": "response.output_audio.delta", "item_id": id, "delta": part }),
            );
        }
        self.send(json!({ "type": "response.output_audio_transcript.done", "transcript": words }));
        self.finish(json!({ "type": "message", "id": id }));
        self.sound.extend(samples);
        self.spoken.push(words);
    }

    fn finish(&mut self, item: Value) {
        let response = json!({ "status": "completed", "output": [item] });
        self.send(json!({ "type": "response.done", "response": response }));
    }

    fn send(&mut self, event: Value) {
        self.outgoing.push(Message::text(event.to_string()));
    }
}

#[test]
fn the_schema_refuses_unknown_keys_and_other_rates() {
    let update = |session| json!({ "type": "session.update", "session": session });
    let at = |rate| json!({ "input": { "format": { "type": "audio/pcm", "rate": rate } } });
    assert_eq!(misfit(&update(json!({ "type": "realtime", "audio": at(24_000) }))), None);
    assert!(misfit(&update(json!({ "type": "realtime", "audio": at(16_000) }))).is_some());
    assert!(misfit(&update(json!({ "type": "realtime", "voice": "marin" }))).is_some());
}
