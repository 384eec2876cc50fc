//! Starts judgectl again from a hook, either to drop the daemon's environment or to watch a turn.

use anyhow::Result;
use judgectl_sys::environment::Environment;
use judgectl_sys::process::Handover;
use serde_json::json;

use super::notes::Notes;

/// Replaces this process with the same hook call in the environment of the terminal process
/// `screen`, so that no gate or judge gets the daemon's environment. Returns `Ok` only if that
/// terminal has just closed, which leaves nothing to judge.
pub fn in_terminal_environment(input: &str, server: u32, screen: u32) -> Result<()> {
    let Some(own) = Environment::at_start_of(screen) else { return Ok(()) };
    Err(hook(input, server, Some(screen))?.within(&own).replace_this_process().into())
}

/// Starts a background judgectl process that waits for the end of the latest Codex turn in `notes`.
pub fn watcher(notes: &Notes, server: u32, screen: Option<u32>) -> Result<()> {
    let input = json!({
        "hook_event_name": "Watch",
        "session_id": notes.session,
        "turn_id": notes.turn,
        "cwd": notes.root,
    });
    Ok(hook(&input.to_string(), server, screen)?.detach()?)
}

fn hook(input: &str, server: u32, screen: Option<u32>) -> Result<Handover> {
    Ok(Handover::new(judgectl_sys::files::current_program()?)
        .args(["hook", "--agent", "codex", "--host", &server.to_string()])
        .args(screen.map(|pid| format!("--screen={pid}")))
        .input(input)?)
}
