//! The policy of judgectl, with no I/O and no clock.
//!
//! Data flows one way. [`terms`] are frozen; a turn leaves evidence; gates run; each judge
//! reads a [`packet`] and gives a [`reply`]; [`decision`] rules on the round's [`record`]; and a [`run`]
//! is the sum of its ledger's entries.

pub mod continuation;
pub mod decision;
pub mod goal;
pub mod judge;
pub mod messages;
pub mod packet;
pub mod progress;
pub mod record;
pub mod recording;
pub mod reply;
pub mod run;
pub mod score;
pub mod terms;
