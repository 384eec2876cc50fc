//! Talk to a Claude Code session through a server that speaks OpenAI's Realtime protocol.
//!
//! A [`conversation`] takes events and the time, and returns actions. The [`driver`] joins it to
//! the [`audio`], the server's socket and the [`link`] to a session or a shell.

pub mod audio;
pub mod conversation;
pub mod driver;
mod error;
pub mod link;
pub mod realtime;
pub mod settings;
mod socket;
