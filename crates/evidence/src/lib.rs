//! Turns an agent's work into evidence that is safe to store and to send to judges. This crate does
//! no I/O and reads no clock.

pub mod activity;
pub mod change;
pub mod check;
pub mod event;
pub mod evidence;
pub mod file_digests;
pub mod findings;
pub mod lines;
mod masked;
pub mod millis;
pub mod packet;
pub mod paths;
pub mod picture;
pub mod quote;
mod room;
pub mod secrets;
mod terminal;
pub mod test_report;
pub mod test_run;
pub mod text;
mod tree;
pub mod trial;

use sha2::{Digest, Sha256};

pub use self::masked::{Masked, Piece};
pub use self::terminal::plain;
pub use self::tree::TreeId;

/// Returns the SHA-256 hash of `parts` in hex. Each part's length is hashed too, so moving a
/// boundary between parts changes the hash.
pub fn hash<P: AsRef<[u8]>>(parts: impl IntoIterator<Item = P>) -> String {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.as_ref().len() as u64).to_le_bytes());
        hasher.update(part);
    }
    format!("{:x}", hasher.finalize())
}
