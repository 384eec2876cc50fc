//! Makes a goal of a pull request's title and description.

use std::sync::LazyLock;

use regex::Regex;

use super::terms::Limits;
use crate::prose;

/// Returns the goal that a pull request states, which is its title if it has no description.
///
/// HTML comments are left out, because no reviewer sees them. So are the collapsed `<details>`
/// sections of a bot's description, which hold another project's release notes, and not what this
/// pull request must do.
pub fn goal_text(title: &str, description: &str, is_by_bot: bool) -> String {
    let description = prose::without_comments(&description.replace("\r\n", "\n"));
    let description = if is_by_bot { without_folded_sections(&description) } else { description };
    format!("{}\n\n{}", title.trim(), description.trim()).trim().into()
}

/// Returns the size of packet that holds `goal` whole. A goal may take half of a packet, and shares
/// that with its criteria and files.
pub fn packet_bytes_for(goal: &str, configured: Option<usize>) -> usize {
    let configured = configured.unwrap_or(Limits::DEFAULT_PACKET_BYTES);
    if goal.len() > configured / 8 { configured + 3 * goal.len() } else { configured }
}

fn without_folded_sections(text: &str) -> String {
    static TAG: LazyLock<Regex> =
        LazyLock::new(|| Regex::new("(?i)</?details[^>]*>").expect("a valid pattern"));
    let mut kept = String::new();
    let mut depth = 0_usize;
    let mut done = 0;
    for tag in TAG.find_iter(text) {
        if depth == 0 {
            kept += &text[done..tag.start()];
        }
        depth = if tag.as_str().starts_with("</") { depth.saturating_sub(1) } else { depth + 1 };
        done = tag.end();
    }
    // GitHub cuts a long description, which leaves its last section open.
    if depth == 0 { kept + &text[done..] } else { kept }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_goal_is_the_title_and_what_a_reviewer_reads_below_it() {
        let notes =
            "Bumps a.<details>notes<DETAILS open>more</details>x</details> Done.<details>cut";
        for (description, is_by_bot, expected) in [
            ("", false, "Title"),
            ("<!-- Say what\r\nchanged -->\r\n", false, "Title"),
            ("- a\r\n- b", false, "Title\n\n- a\n- b"),
            (notes, true, "Title\n\nBumps a. Done."),
            (notes, false, &format!("Title\n\n{notes}")),
        ] {
            assert_eq!(goal_text("Title", description, is_by_bot), expected);
        }
    }
}
