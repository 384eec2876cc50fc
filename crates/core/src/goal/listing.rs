//! Having a judge list the requirements of a goal that is a document.

use judgectl_evidence::packet::Brief;
use judgectl_evidence::{Masked, masked};

use super::{Goal, markup};

const MOST_REQUIREMENTS: usize = 7;

impl Goal {
    /// What to ask, if the criteria cannot be taken from the text as it stands.
    pub fn listing_prompt(&self) -> Option<Masked> {
        let rests_on_files = markup::list_items(&self.text).is_empty()
            && self.files.iter().any(|file| super::is_prose(&file.name));
        let brief = Brief::Goal { text: &self.text, listed: &[], files: &self.files, waived: &[] };
        (markup::is_document(&self.text) || rests_on_files)
            .then(|| masked!("{}{}", include_str!("listing.txt"), brief.goal()))
    }

    /// Takes in the reply to that. One with no list leaves the criteria as they are.
    pub fn take_listing(&mut self, reply: &Masked) {
        let conflicts = reply.parts(|text| text.lines().filter_map(conflict).collect());
        self.conflict = conflicts.first().map(|it| it.clip(600));
        self.drawn = reply.parts(markup::list_items);
        self.drawn.retain(|item| !item.is_empty() && conflict(item).is_none());
        self.drawn = self.drawn.iter().take(MOST_REQUIREMENTS).map(|it| it.clip(400)).collect();
        let given = std::mem::take(&mut self.listed);
        self.list([self.drawn.clone(), given].concat());
    }
}

fn conflict(line: &str) -> Option<&str> {
    let is_markup = |c: char| c.is_whitespace() || "*_#-:：".contains(c);
    let (word, rest) = line.trim_start_matches(is_markup).split_once([':', '：'])?;
    let rest = rest.trim_matches(is_markup);
    let is_denial = ["", "none", "no", "n/a", "なし"]
        .contains(&rest.trim_end_matches(['.', '。']).to_lowercase().as_str());
    (word.trim_matches(is_markup).eq_ignore_ascii_case("conflict") && !is_denial).then_some(rest)
}
