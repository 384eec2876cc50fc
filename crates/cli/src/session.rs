//! What a session does and shows, in any host. A host's module gives it a [`Context`], and passes
//! its [`Reply`] on.

mod commands;
mod connection;
mod exchange;
pub mod guarding;
mod past_work;
mod screen;
mod setting;
mod voice;

pub use self::commands::Commands;
pub use self::connection::Connection;
pub use self::exchange::*;
pub use self::screen::Screen;
pub use self::voice::Voice;
