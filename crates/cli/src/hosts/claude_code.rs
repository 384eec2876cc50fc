//! Claude Code as the host. `judgectl hook` is the other end of both the mod and its command hooks.

mod command_hooks;
mod folders;
pub mod install;
pub mod launcher;
mod mod_events;
mod obstacles;
mod plugin;
mod protocol;
mod voice;

use std::io;

use anyhow::Result;

/// Serves the command hook of the `host` with this process id or, without one, the mod.
pub fn serve(host: Option<u32>) -> Result<u8> {
    let input = io::read_to_string(io::stdin())?;
    match host {
        Some(_) if voice::is_spoken_request(&input) => Ok(0),
        Some(host) => {
            voice::overhear(&input, host);
            Ok(command_hooks::serve(&input, host))
        }
        None => mod_events::serve(&input).map(|()| 0),
    }
}
