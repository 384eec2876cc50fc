//! What a turn leaves behind, made fit to store and to send. No I/O and no clock.

pub mod activity;
pub mod change;
pub mod check;
pub mod event;
pub mod evidence;
pub mod findings;
pub mod lines;
mod masked;
pub mod millis;
pub mod packet;
pub mod paths;
pub mod quote;
mod room;
pub mod secrets;
mod terminal;
mod text;
mod tree;
pub mod trial;

use sha2::{Digest, Sha256};

pub use self::masked::{Masked, Piece};
pub use self::terminal::plain;
pub use self::tree::TreeId;

/// The SHA-256 of the parts, in hex. Where one part ends and the next begins counts.
pub fn hash<P: AsRef<[u8]>>(parts: impl IntoIterator<Item = P>) -> String {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.as_ref().len() as u64).to_le_bytes());
        hasher.update(part);
    }
    format!("{:x}", hasher.finalize())
}
