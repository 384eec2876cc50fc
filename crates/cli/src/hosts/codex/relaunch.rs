//! A hook starts judgectl again for two ends: to shed the daemon's variables, and to watch a turn.

use std::io::{Seek, Write};
use std::process::{Command, Stdio};

use judgectl_sys::environment::Environment;
use anyhow::Result;
use serde_json::json;

use super::notes::Notes;

/// Becomes the same call with the variables of `screen`, so that no gate or judge gets the daemon's.
/// It returns if that screen has just closed, which leaves nothing to judge.
pub fn as_screen(input: &str, server: u32, screen: u32) -> Result<()> {
    let Some(own) = Environment::first_of(screen) else { return Ok(()) };
    let mut again = hook(input, server, Some(screen))?;
    Err(platform::become_program(again.env_clear().envs(own.vars())).into())
}

/// Starts the process that watches the latest turn in `notes`.
pub fn watcher(notes: &Notes, server: u32, screen: Option<u32>) -> Result<()> {
    let input = json!({
        "hook_event_name": "Watch",
        "session_id": notes.session,
        "turn_id": notes.turn,
        "cwd": notes.root,
    });
    let mut watcher = hook(&input.to_string(), server, screen)?;
    // Codex waits for whatever holds a hook's output.
    Ok(platform::start_apart(watcher.stdout(Stdio::null()).stderr(Stdio::null()))?)
}

fn hook(input: &str, server: u32, screen: Option<u32>) -> Result<Command> {
    let mut stdin = tempfile::tempfile()?;
    stdin.write_all(input.as_bytes())?;
    stdin.rewind()?;
    let mut program = Command::new(std::env::current_exe()?);
    program.args(["hook", "--agent", "codex", "--host", &server.to_string()]);
    program.args(screen.map(|pid| format!("--screen={pid}"))).stdin(stdin);
    Ok(program)
}
