//! Fences untrusted text by marking every line of it, so there is no closing mark to forge.

use crate::{Masked, plain};

/// `text` with `> ` before each line, cut to at most `budget` bytes in all.
#[expect(clippy::collapsible_str_replace, reason = "a search for one character is far quicker")]
pub fn quote(text: &Masked, budget: usize) -> Masked {
    // A recording may have been edited by hand.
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

/// The largest size to which each of `sizes` can be capped so that all of them fit in `budget`.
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
