//! Asks a judge to list the requirements of a goal that is a long or structured document.

use judgectl_evidence::packet::Brief;
use judgectl_evidence::{Masked, masked};

use super::{Goal, markup};

const MAX_REQUIREMENTS: usize = 7;

impl Goal {
    /// Returns the prompt that asks a judge to list the goal's requirements, or `None` if the
    /// criteria can be read directly from the goal's text.
    pub fn listing_prompt(&self) -> Option<Masked> {
        let depends_on_files = markup::list_items(&self.text).is_empty()
            && self.files.iter().any(|file| super::is_prose(&file.name));
        let brief = Brief::Goal { text: &self.text, listed: &[], files: &self.files, waived: &[] };
        (markup::is_document(&self.text) || depends_on_files)
            .then(|| masked!("{}{}", include_str!("listing.txt"), brief.goal()))
    }

    /// Sets the goal's criteria, and any contradiction, from a judge's reply to
    /// [`Self::listing_prompt`]. A reply without a list leaves the criteria unchanged.
    pub fn apply_listing(&mut self, reply: &Masked) {
        let conflicts = reply.parts(|text| text.lines().filter_map(conflict).collect());
        self.conflict = conflicts.first().map(|text| text.clip(600));
        self.drawn = reply.parts(markup::list_items);
        self.drawn.retain(|item| !item.is_empty() && conflict(item).is_none());
        self.drawn = self.drawn.iter().take(MAX_REQUIREMENTS).map(|item| item.clip(400)).collect();
        let given = std::mem::take(&mut self.listed);
        self.list([self.drawn.clone(), given].concat());
    }
}

/// Returns the description on a `CONFLICT:` line, unless the line says that there is no conflict.
fn conflict(line: &str) -> Option<&str> {
    let is_markup = |c: char| c.is_whitespace() || "*_#-:：".contains(c);
    let (word, rest) = line.trim_start_matches(is_markup).split_once([':', '：'])?;
    let rest = rest.trim_matches(is_markup);
    let is_denial = ["", "none", "no", "n/a", "なし"]
        .contains(&rest.trim_end_matches(['.', '。']).to_lowercase().as_str());
    (word.trim_matches(is_markup).eq_ignore_ascii_case("conflict") && !is_denial).then_some(rest)
}
