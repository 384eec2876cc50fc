//! What the person asked for, and the criteria in it.

use judgectl_evidence::Masked;
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use crate::messages::Language;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Goal {
    #[serde(with = "judgectl_evidence::lines")]
    pub text: Masked,
    /// The list items in `text`, then those given apart. With none, the text is the criterion.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub listed: Vec<Masked>,
}

impl Goal {
    pub fn new(text: impl Into<Masked>, criteria: &[Masked]) -> Self {
        let (text, mut listed) = (text.into(), Vec::new());
        for criterion in
            text.parts(list_items).into_iter().chain(criteria.iter().map(Masked::trimmed))
        {
            if !criterion.is_empty() && !listed.contains(&criterion) {
                listed.push(criterion);
            }
        }
        Self { text, listed }
    }

    /// Never empty. C1 is the first.
    pub fn criteria(&self) -> &[Masked] {
        if self.listed.is_empty() { std::slice::from_ref(&self.text) } else { &self.listed }
    }

    /// The criteria that are not in the text.
    pub fn given_apart(&self) -> impl Iterator<Item = &Masked> {
        self.listed.iter().filter(|criterion| !self.text.contains(criterion.as_str()))
    }

    /// Kana settle it: kanji alone could be Chinese, and a Japanese goal is often full of code.
    pub fn language(&self) -> Language {
        let is_kana = |c| matches!(c, 'ぁ'..='ゖ' | 'ァ'..='ヺ');
        let texts = self.listed.iter().chain([&self.text]);
        let (mut kana, mut all) = (0, 0);
        for c in texts.flat_map(|text| text.nfkc()) {
            kana += usize::from(is_kana(c));
            all += 1;
        }
        if kana * 25 > all { Language::Japanese } else { Language::English }
    }
}

fn list_items(text: &str) -> Vec<&str> {
    let mut in_code = false;
    let items = text.lines().filter_map(|line| {
        in_code ^= line.trim_start().starts_with("```");
        list_item(line).filter(|_| !in_code)
    });
    items.collect()
}

fn list_item(line: &str) -> Option<&str> {
    let line = line.trim();
    let unnumbered = line.trim_start_matches(|c| matches!(c, '0'..='9' | '０'..='９'));
    let item = if unnumbered.len() < line.len() {
        // "1.5 s at most" is a sentence; Japanese needs no space after its number.
        let item = unnumbered.strip_prefix(['.', ')', '．', '）', '、'])?;
        item.starts_with(|c: char| !c.is_numeric()).then_some(item)?
    } else if let Some(item) = line.strip_prefix(['-', '*', '+', '－', '＊']) {
        item.starts_with(char::is_whitespace).then_some(item)?
    } else {
        line.strip_prefix(|c| matches!(c, '・' | '･' | '•' | '●' | '①'..='⑳'))?
    }
    .trim_start();
    Some(
        ["[ ]", "[x]", "[X]"]
            .iter()
            .find_map(|tick| item.strip_prefix(tick))
            .unwrap_or(item)
            .trim(),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn list_items_become_criteria_however_they_are_typed() {
        let text = "Ship it\r\n- a\r\n* [ ] b\r\n2) c\r\n・d\r\n３．e\r\n④ f\r\n－　g\r\n- a";
        let goal = Goal::new(text, &["h".into(), " ".into()]);
        assert_eq!(goal.criteria(), ["a", "b", "c", "d", "e", "f", "g", "h"]);
    }

    #[test]
    fn prose_flags_and_code_are_no_list() {
        let text = "1.5 s at most\n--verbose works\n**bold**\n```\n- removed line\n```\n1〜3行目";
        assert_eq!(Goal::new(text, &[]).criteria(), [text]);
    }

    #[test]
    fn a_quoted_japanese_word_does_not_make_the_goal_japanese() {
        assert_eq!(Goal::new("cargo test --workspace を通す", &[]).language(), Language::Japanese);
        let english = "The last line of result.txt must never be the word おわり, in any of the \
                       files that the exporter writes";
        assert_eq!(Goal::new(english, &[]).language(), Language::English);
    }
}
