//! Implements `/judge-voice`: starts `judgectl-voice` for a session and forwards hook events to it.

use std::fs;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixListener;
use std::path::PathBuf;

use anyhow::Result;
use judgectl_core::voice::SessionNote;
use judgectl_evidence::secrets::remask;
use judgectl_messages::{Explain, Language, errors};
use judgectl_sys::process::Handover;
use judgectl_sys::{files, process_info};
use judgectl_transcript::replace_lone_surrogates;
use serde::Deserialize;
use serde_json::Value;
use unicode_normalization::UnicodeNormalization;

use super::protocol::{self, ModContext};
use super::{connect, obstacles};
use crate::BAD_INPUT;
use crate::session::{CommandAnswer, Connection, Reply, Voice, VoiceSwitch};

/// The most bytes of an answer that are sent to `judgectl-voice`, which shortens it further.
const MAX_ANSWER_BYTES: usize = 8 << 10;

errors! {
    enum VoiceError {
        NotInstalled =>
            "judgectl-voice is not on the PATH" "judgectl-voice が PATH にありません",
            hint "In judgectl's clone, run `cargo install --locked --path crates/voice`."
                "judgectl のクローンで `cargo install --locked --path crates/voice` を実行してください。";
        CannotListen { socket: String } =>
            "cannot listen at {socket}" "ソケット {socket} で待ち受けできません",
            hint "Set XDG_STATE_HOME to a short path, because a socket's path has a length limit."
                "ソケットのパスには長さの上限があるため、XDG_STATE_HOME を短いパスにしてください。";
        CannotStart { program: String } =>
            "cannot start {program}" "{program} を起動できません",
            hint "Install it again: in judgectl's clone, run `cargo install --locked --path crates/voice`."
                "judgectl のクローンで `cargo install --locked --path crates/voice` を実行して、\
                 インストールし直してください。";
    }
}

/// Answers `/judge-voice`. The reply tells the mod to start or stop `judgectl-voice`, because only
/// the process's parent can read its output.
pub fn answer_command(args: &str, connection: &Connection, reply: &mut Reply) {
    let language = connection.language();
    let is_on = connection.context.voice;
    let (word, flags) = args.trim().split_once(char::is_whitespace).unwrap_or((args.trim(), ""));
    let word = word.nfkc().collect::<String>().to_lowercase();
    let (text, code) = match (word.as_str(), shlex::split(flags)) {
        ("off", _) => {
            reply.voice = Some(VoiceSwitch::Off);
            (language.voice_is_off(), 0)
        }
        ("on" | "", _) if is_on => (language.voice_is_on(), 0),
        ("", _) => (language.voice_is_off(), 0),
        // An agent can start a headless host, where nothing would show that the microphone is on.
        ("on", _) if !connection.has_display() => (language.voice_needs_screen(), BAD_INPUT),
        ("on", _) if find_program(connection).is_none() => {
            (language.voice_not_installed(), BAD_INPUT)
        }
        ("on", Some(flags)) => {
            reply.voice = Some(VoiceSwitch::On { flags });
            (String::new(), 0)
        }
        _ => (language.voice_usage(), BAD_INPUT),
    };
    reply.answer = Some(CommandAnswer { text, code });
}

/// Replaces this process with `judgectl-voice`. Returns only if that fails.
///
/// The program gets only the person's own variables, so a project's settings cannot choose its
/// config, key or certificates. Its socket is bound before it starts, so it misses no message.
pub fn become_voice(flags: &[String], is_in_turn: bool, connection: &Connection) -> Result<()> {
    let program = find_program(connection).explain(|| VoiceError::NotInstalled)?;
    let socket = Voice(connection).socket();
    let folder = socket.parent().unwrap_or(&socket);
    files::create_private_folder(folder)?;
    // `judgectl-voice` leaves its socket file behind, named after its host's process id.
    for entry in folder.read_dir()?.flatten() {
        let host = entry.file_name().to_str().and_then(|name| name.parse().ok());
        if entry.path() == socket || !host.is_some_and(process_info::is_alive) {
            let _ = fs::remove_file(entry.path());
        }
    }
    let listener = UnixListener::bind(&socket)
        .explain(|| VoiceError::CannotListen { socket: socket.display().to_string() })?;
    if let Ok(Some(goal)) = connection.goal() {
        Voice(connection).show_goal(&goal.run);
    }
    if is_in_turn {
        Voice(connection).tell(|| vec![SessionNote::Working]);
    }
    let error = Handover::new(&program)
        .args(["--host", &connection.host.pid.to_string()])
        .args(["--host-judgectl", env!("CARGO_PKG_VERSION")])
        .args((connection.language() == Language::Japanese).then_some("--host-japanese"))
        .args(flags)
        .within(&connection.environment)
        .stdin(OwnedFd::from(listener))
        .replace_this_process();
    Err(error).explain(|| VoiceError::CannotStart { program: program.display().to_string() })
}

fn find_program(connection: &Connection) -> Option<PathBuf> {
    connection.environment.find("judgectl-voice")
}

/// Returns whether a command hook's `input` is a spoken request. Speech may be misheard, so the
/// judges do not get it as the person's own words. The mod cannot flag such a prompt, because its
/// own hooks do not see the prompts that it submits for the voice.
pub fn is_spoken_request(input: &str) -> bool {
    #[derive(Deserialize)]
    struct Submission {
        prompt: String,
    }
    serde_json::from_str(input).is_ok_and(|Submission { prompt }| {
        let marks =
            [Language::English, Language::Japanese].map(|language| language.prompt_spoken(""));
        marks.iter().any(|mark| prompt.starts_with(mark))
    })
}

/// Forwards the agent's progress, answer and dialogs to `judgectl-voice`, if it is on. A command hook
/// does this because on Team plans the mod may be forbidden to pass on the agent's words.
pub fn forward_hook_event(input: &str, host: u32) -> Option<()> {
    let context: ModContext = protocol::context_from_variable().ok()?;
    let session = Some(context.session).filter(|session| session.voice)?;
    let payload: Value =
        serde_json::from_str(replace_lone_surrogates(input).as_deref().unwrap_or(input)).ok()?;
    // A Claude Code that the agent starts inherits `JUDGECTL_CONTEXT`. That is harmless here, since
    // no socket is named after its process id.
    let connection = connect(session, host).ok()??;
    let voice = Voice(&connection);
    match payload["hook_event_name"].as_str()? {
        "PostToolBatch" => voice.tell(|| vec![SessionNote::Working]),
        "Stop" => {
            let answer = connection.masker().mask(payload["last_assistant_message"].as_str()?);
            voice.tell(|| vec![SessionNote::Answered(answer.clip(MAX_ANSWER_BYTES))]);
        }
        "PermissionRequest" => {
            let tool = remask(payload["tool_name"].as_str()?);
            voice.show_dialog(&obstacles::of_dialog(tool, &payload["tool_input"]));
        }
        _ => {}
    }
    Some(())
}
