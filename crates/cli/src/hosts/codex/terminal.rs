//! Finds the terminal that a session belongs to, and what it was started with.
//!
//! The screen's sessions run in one shared daemon. That has the variables of whichever terminal first
//! started it, and it outlives them all. So the host of a run is the screen's own process.

use std::path::Path;
use std::time::Duration;

use judgectl_sys::clock;
use judgectl_sys::environment::Environment;
use judgectl_sys::process_info::{self, RunningProgram};

/// A screen in another folder counts only if it was typed in so lately.
const JUST_NOW: Duration = Duration::from_secs(30);

pub fn is_shared_daemon(pid: u32) -> bool {
    process_info::launch_of(pid).arguments.iter().any(|word| word == "--managed-daemon")
}

pub fn is_headless(pid: u32) -> bool {
    process_info::launch_of(pid).arguments.iter().any(|word| word == "exec" || word == "e")
}

/// The screen in which a prompt has just been typed. Codex does not say which that is.
pub fn find_screen(folder: &Path, daemon: &Environment) -> Option<u32> {
    let home = |environment: &Environment| {
        judgectl_engine::judges::codex_home(environment).canonicalize().ok()
    };
    let is_screen = |program: &RunningProgram| {
        let is_apart = |word: &String| ["app-server", "--no-daemon"].contains(&word.as_str());
        let is_in_use = program.typed_in_at.is_some_and(|at| at + JUST_NOW > clock::now());
        (is_in_use || program.folder == folder)
            && !process_info::launch_of(program.pid).arguments.iter().any(is_apart)
            && !is_headless(program.pid)
            && Environment::at_start_of(program.pid).is_some_and(|own| home(&own) == home(daemon))
    };
    let screens = process_info::programs_named("codex").into_iter().filter(is_screen);
    let likeliest = screens.max_by_key(|it| (it.typed_in_at, it.folder == folder, it.started_at));
    likeliest.map(|screen| screen.pid)
}
