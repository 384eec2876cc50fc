//! Carries out what the core decides: the ledger, processes, gates and judges. It never prints or exits.

pub mod checkpoints;
pub mod config;
pub mod detect;
pub mod environment;
pub mod freeze;
pub mod gate_shell;
pub mod guard;
pub mod jobs;
pub mod judges;
pub mod ledger;
pub mod notify;
pub mod pictures;
pub mod places;
pub mod platform;
pub mod process;
pub mod queue;
pub mod reading;
pub mod request;
pub mod round;
pub mod sandbox;
mod secrets;
pub mod session;
pub mod starting;
pub mod text;
