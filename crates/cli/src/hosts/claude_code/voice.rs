//! `/judge-voice`: starts `judgectl-voice` for a session, and listens in on the command hooks for it.

use std::fs;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixListener;
use std::path::PathBuf;

use anyhow::{Context, Result};
use judgectl_core::voice::SessionNote;
use judgectl_evidence::secrets::remask;
use judgectl_messages::Language;
use judgectl_sys::files;
use judgectl_sys::process::Handover;
use judgectl_sys::process_info;
use judgectl_transcript::replace_lone_surrogates;
use serde::Deserialize;
use serde_json::Value;
use unicode_normalization::UnicodeNormalization;

use super::connect;
use super::obstacles;
use super::protocol::{self, ModContext};
use crate::BAD_INPUT;
use crate::session::{CommandAnswer, Connection, Reply, Voice, VoiceSwitch};

/// The voice cuts it shorter still.
const ANSWER_BYTES: usize = 8 << 10;

/// Answers the command. It is the mod that starts and ends the process, since it must read it.
pub fn switch(args: &str, connection: &Connection, reply: &mut Reply) {
    let (say, is_on) = (connection.language(), connection.context.voice);
    let (word, flags) = args.trim().split_once(char::is_whitespace).unwrap_or((args.trim(), ""));
    let word = word.nfkc().collect::<String>().to_lowercase();
    let (text, code) = match (word.as_str(), shlex::split(flags)) {
        ("off", _) => {
            reply.voice = Some(VoiceSwitch::Off);
            (say.voice_is_off(), 0)
        }
        ("on" | "", _) if is_on => (say.voice_is_on(), 0),
        ("", _) => (say.voice_is_off(), 0),
        // An agent can start a headless host, and nothing there would show that it listens.
        ("on", _) if !connection.has_display() => (say.voice_needs_screen(), BAD_INPUT),
        ("on", _) if program(connection).is_none() => (say.voice_not_installed(), BAD_INPUT),
        ("on", Some(flags)) => {
            reply.voice = Some(VoiceSwitch::On { flags });
            (String::new(), 0)
        }
        _ => (say.voice_usage(), BAD_INPUT),
    };
    reply.answer = Some(CommandAnswer { text, code });
}

/// Turns this process into the voice, and returns only a failure.
///
/// The voice gets the person's own variables alone, so a project's settings cannot choose its
/// config, its key or its certificates. Its socket listens before it starts, so no note is missed.
pub fn become_voice(flags: &[String], is_in_turn: bool, connection: &Connection) -> Result<()> {
    let program =
        program(connection).with_context(|| connection.language().voice_not_installed())?;
    let socket = Voice(connection).socket();
    let folder = socket.parent().unwrap_or(&socket);
    files::create_private_folder(folder)?;
    // A voice leaves its socket behind, named after its host.
    for left in folder.read_dir()?.flatten() {
        let host = left.file_name().to_str().and_then(|name| name.parse().ok());
        if left.path() == socket || !host.is_some_and(process_info::is_alive) {
            let _ = fs::remove_file(left.path());
        }
    }
    let listener = UnixListener::bind(&socket).with_context(|| {
        format!("cannot listen at {}; set XDG_STATE_HOME to a short path", socket.display())
    })?;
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
    Err(error).with_context(|| format!("cannot start {}", program.display()))
}

fn program(connection: &Connection) -> Option<PathBuf> {
    connection.environment.find("judgectl-voice")
}

/// Whether a command hook's `input` is a spoken request, which may be misheard and so is not the
/// person's word to the judges. The mod cannot say so: its hooks do not see what it submits for the voice.
pub fn is_spoken_request(input: &str) -> bool {
    #[derive(Deserialize)]
    struct Submission {
        prompt: String,
    }
    serde_json::from_str(input).is_ok_and(|Submission { prompt }| {
        let marks = [Language::English, Language::Japanese].map(|say| say.prompt_spoken(""));
        marks.iter().any(|mark| prompt.starts_with(mark))
    })
}

/// Passes on what only a command hook is told. On Team plans the mod may not carry the agent's words.
pub fn overhear(input: &str, host: u32) -> Option<()> {
    let context: ModContext = protocol::context_from_variable().ok()?;
    let session = Some(context.session).filter(|session| session.voice)?;
    let payload: Value =
        serde_json::from_str(replace_lone_surrogates(input).as_deref().unwrap_or(input)).ok()?;
    // A Claude Code that the agent starts inherits the variable, but has no socket under its own id.
    let connection = connect(session, host).ok()??;
    let voice = Voice(&connection);
    match payload["hook_event_name"].as_str()? {
        "PostToolBatch" => voice.tell(|| vec![SessionNote::Working]),
        "Stop" => {
            let answer = connection.masker().mask(payload["last_assistant_message"].as_str()?);
            voice.tell(|| vec![SessionNote::Answered(answer.clip(ANSWER_BYTES))]);
        }
        "PermissionRequest" => {
            let tool = remask(payload["tool_name"].as_str()?);
            voice.show_dialog(&obstacles::of_dialog(tool, &payload["tool_input"]));
        }
        _ => {}
    }
    Some(())
}
