//! Data that nobody reads line by line. A small change is shown whatever its file is called.

use super::FileDiff;
use crate::Masked;
use crate::paths::{self, is_generated};

const SMALL_BYTES: usize = 2048;
/// Base64 and hex come in lines at least this long.
const ENCODED_LINE_BYTES: usize = 60;

pub fn is_data(path: &str, patch: &str) -> bool {
    patch.len() > SMALL_BYTES / 2 && (paths::is_data(path) || is_generated(path))
}

/// Drops the long patch of a file that a tool writes, and long runs of encoded data from any other.
pub fn leave_out(file: &mut FileDiff) {
    let Some(patch) = file.patch.take_if(|patch| patch.len() > SMALL_BYTES) else { return };
    if is_generated(&file.path) {
        return;
    }
    let is_encoded = |c: char| c.is_ascii_alphanumeric() || "+/=-_\n".contains(c);
    let mut kept = String::new();
    for part in patch.split_inclusive(|c| !is_encoded(c)) {
        let run = part.trim_end_matches(|c| !is_encoded(c)).trim_end_matches(['\n', '+', '-']);
        if run.len() > SMALL_BYTES && run.len() / run.lines().count() >= ENCODED_LINE_BYTES {
            let left_out = run.len() - 2 * ENCODED_LINE_BYTES;
            let (start, end) = (&run[..ENCODED_LINE_BYTES], &part[ENCODED_LINE_BYTES + left_out..]);
            kept += &format!("{start}[… {left_out} bytes of encoded data left out …]{end}");
            file.is_cut = true;
        } else {
            kept += part;
        }
    }
    file.patch = Some(Masked::derived(kept));
}
