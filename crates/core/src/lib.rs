//! The policy of judgectl, with no I/O and no clock.
//!
//! A [`session`] takes the events of a host, and asks for a [`round`] when the agent stops. That
//! gathers a [`record`] under the frozen [`terms`], on which the [`decision`] rules. A [`run`] is
//! the sum of its ledger's entries, and views follow it by [`run_event`]s.

pub mod agent;
pub mod checkpoint;
pub mod continuation;
pub mod decision;
mod entry;
pub mod goal;
pub mod judge;
pub mod messages;
pub mod obstacle;
pub mod packet;
pub mod progress;
pub mod record;
pub mod recording;
pub mod reply;
pub mod round;
pub mod run;
pub mod run_event;
pub mod score;
pub mod session;
pub mod snapshot;
pub mod terms;
pub mod voice;
pub mod waiting;
