//! Quotes untrusted text by prefixing every line, so that there is no closing delimiter to forge.

use crate::{Masked, plain};

/// Returns `text` with `> ` before each line, truncated to at most `budget` bytes in total.
#[expect(clippy::collapsible_str_replace, reason = "a search for one character is far quicker")]
pub fn quote(text: &Masked, budget: usize) -> Masked {
    // Strip control characters again, because the text may come from a recording that was edited by
    // hand.
    let text = plain(text);
    let text = Masked::derived(text.trim_end().replace('\u{2028}', "\n").replace('\u{2029}', "\n"));
    let mut room = budget.min(text.len());
    while room > 0 {
        let quoted = ["> ", &text.excerpt(room).replace('\n', "\n> "), "\n"].concat();
        if quoted.len() <= budget {
            return Masked::derived(quoted);
        }
        room = (room * budget / quoted.len()).min(room - 1);
    }
    Masked::default()
}

/// Returns the largest cap that can be applied to each of `sizes` so that their sum fits in
/// `budget`. Returns `usize::MAX` if they all fit without a cap.
pub fn fair_share(sizes: impl IntoIterator<Item = usize>, mut budget: usize) -> usize {
    let mut sizes: Vec<usize> = sizes.into_iter().collect();
    sizes.sort_unstable();
    for (index, &size) in sizes.iter().enumerate() {
        let share = budget / (sizes.len() - index);
        if size > share {
            return share;
        }
        budget -= size;
    }
    usize::MAX
}
