//! Detects and omits bulk data in patches. A small change is always shown, whatever its file's
//! name.

use super::FileDiff;
use crate::Masked;
use crate::paths::{self, is_generated};

const SMALL_BYTES: usize = 2048;
/// The shortest average line length at which a run of text counts as Base64 or hex data.
const ENCODED_LINE_BYTES: usize = 60;

pub fn is_data(path: &str, patch: &str) -> bool {
    patch.len() > SMALL_BYTES / 2 && (paths::is_data(path) || is_generated(path))
}

/// Drops the patch of a generated file if it is long. In any other file's patch, replaces long runs
/// of encoded data such as Base64 with a notice of how many bytes were left out.
pub fn omit_bulk_data(file: &mut FileDiff) {
    let Some(patch) = file.patch.take_if(|patch| patch.len() > SMALL_BYTES) else { return };
    if is_generated(&file.path) {
        return;
    }
    let is_encoded = |byte: &u8| {
        byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'=' | b'-' | b'_' | b'\n')
    };
    let mut kept = String::new();
    let mut shown = 0;
    let mut next = 0;
    for bytes in patch.as_bytes().split(|byte| !is_encoded(byte)) {
        let start = next;
        next += bytes.len() + 1;
        if bytes.len() <= SMALL_BYTES {
            continue;
        }
        let run = patch[start..][..bytes.len()].trim_end_matches(['\n', '+', '-']);
        if run.len() > SMALL_BYTES && run.len() / run.lines().count() >= ENCODED_LINE_BYTES {
            let left_out = run.len() - 2 * ENCODED_LINE_BYTES;
            kept += &patch[shown..start + ENCODED_LINE_BYTES];
            kept += &format!("[… {left_out} bytes of encoded data left out …]");
            shown = start + ENCODED_LINE_BYTES + left_out;
            file.is_cut = true;
        }
    }
    kept += &patch[shown..];
    file.patch = Some(Masked::derived(kept));
}
