//! What a turn leaves behind, made fit to store and to send. No I/O and no clock.

pub mod activity;
pub mod change;
pub mod event;
pub mod evidence;
pub mod excerpt;
pub mod findings;
pub mod lines;
pub mod paths;
pub mod quote;
pub mod secrets;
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
