//! Finds the terminal process that a Codex session belongs to, and how it was started.
//!
//! Interactive sessions run in one shared daemon. The daemon has the environment of whichever
//! terminal first started it, and it outlives them all. So a run's host is the terminal's process.

use std::path::Path;
use std::time::Duration;

use judgectl_engine::judges::codex_home;
use judgectl_sys::clock;
use judgectl_sys::environment::Environment;
use judgectl_sys::process_info::{
    RunningProgram, {self},
};

/// How recently the person must have typed in a Codex terminal for it to be considered as a
/// session's terminal although it is in another folder than that session.
const RECENT_INPUT: Duration = Duration::from_secs(30);

pub fn is_shared_daemon(pid: u32) -> bool {
    process_info::launch_of(pid).arguments.iter().any(|word| word == "--managed-daemon")
}

pub fn is_headless(pid: u32) -> bool {
    process_info::launch_of(pid).arguments.iter().any(|word| word == "exec" || word == "e")
}

/// Guesses the id of the Codex terminal process in which a prompt was just typed, because Codex
/// does not report it.
pub fn find_terminal(folder: &Path, daemon: &Environment) -> Option<u32> {
    let home = |environment: &Environment| codex_home(environment).canonicalize().ok();
    let is_screen = |program: &RunningProgram| {
        let is_apart = |word: &String| ["app-server", "--no-daemon"].contains(&word.as_str());
        let is_in_use = program.typed_in_at.is_some_and(|at| at + RECENT_INPUT > clock::now());
        (is_in_use || program.folder == folder)
            && !process_info::launch_of(program.pid).arguments.iter().any(is_apart)
            && !is_headless(program.pid)
            && Environment::at_start_of(program.pid).is_some_and(|own| home(&own) == home(daemon))
    };
    let screens = process_info::programs_named("codex").into_iter().filter(is_screen);
    let likeliest = screens
        .max_by_key(|screen| (screen.typed_in_at, screen.folder == folder, screen.started_at));
    likeliest.map(|screen| screen.pid)
}
