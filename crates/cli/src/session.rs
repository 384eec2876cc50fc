//! The behaviour and display of a session, shared by all hosts. A host's module supplies a
//! [`Context`], and passes the [`Reply`] back to the host.

mod commands;
mod connection;
mod exchange;
pub mod guard;
mod new_goal;
mod past_work;
mod screen;
mod voice;

pub use self::commands::Commands;
pub use self::connection::Connection;
pub use self::exchange::*;
pub use self::screen::Screen;
pub use self::voice::Voice;
