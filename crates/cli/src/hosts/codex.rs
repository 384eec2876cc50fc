//! Codex as the host. It has command hooks and nothing else, so `judgectl hook` is all of our side.

mod events;
mod hooks;
pub mod install;
pub mod launcher;
mod notes;
mod relaunch;
mod rollout;
mod terminal;
mod turns;
mod wire;

pub use self::events::serve;
