//! The rules of judgectl and every change of a run's state, with no I/O and no clock.
//!
//! A [`session`] takes the events of a host, and asks for a [`round`] when the agent stops. The round
//! gathers the results of the checks and the [`judge`]s' answers under the frozen terms of the
//! [`goal`], and decides the outcome. A [`run`] is the sum of its ledger's entries, and a
//! [`recording`] is a run in one portable file.

pub mod agent;
pub mod goal;
pub mod judge;
pub mod obstacle;
pub mod prose;
pub mod recording;
pub mod round;
pub mod run;
pub mod session;
pub mod time;
pub mod verification;
pub mod voice;
