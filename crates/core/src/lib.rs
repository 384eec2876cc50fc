//! The policy of judgectl, with no I/O and no clock.
//!
//! Data flows one way. [`terms`] are frozen; a turn leaves [`evidence`]; gates run; each judge
//! reads a [`packet`] and gives a [`reply`]; [`decision`] rules on the [`round`]; and a [`run`]
//! is the sum of its ledger's entries.

pub mod activity;
pub mod change;
pub mod continuation;
pub mod decision;
pub mod event;
pub mod evidence;
pub mod excerpt;
pub mod findings;
pub mod goal;
mod lines;
pub mod messages;
pub mod packet;
pub mod progress;
mod quote;
pub mod recording;
pub mod reply;
pub mod round;
pub mod run;
pub mod score;
pub mod secrets;
pub mod terms;
mod text;

use sha2::{Digest, Sha256};

/// The SHA-256 of the parts, in hex. Where one part ends and the next begins counts.
pub fn hash<P: AsRef<[u8]>>(parts: impl IntoIterator<Item = P>) -> String {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.as_ref().len() as u64).to_le_bytes());
        hasher.update(part);
    }
    format!("{:x}", hasher.finalize())
}
