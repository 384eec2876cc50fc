//! The engine carries out what the core decides: it writes the ledger, and runs the checks and the
//! judges. It never prints or exits.

pub mod clock;
pub mod config;
pub mod goal;
pub mod guard;
pub mod judges;
pub mod network;
mod pictures;
pub mod queue;
pub mod round;
pub mod sandbox;
pub mod secrets;
pub mod session;
pub mod store;
pub mod variables;
