//! The goal that the person set, with its criteria, files and waivers.

mod listing;
mod markup;
pub mod pull_request;
pub mod terms;

use judgectl_evidence::activity::Remark;
use judgectl_evidence::findings::{Finding, FindingKind};
use judgectl_evidence::packet::{GoalFile, Waiver};
use judgectl_evidence::paths::is_docs;
use judgectl_evidence::quote::{fair_share, quote};
use judgectl_evidence::{Masked, masked};
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

pub use self::markup::mentions;
use judgectl_messages::{Language, errors};

/// The maximum number of bytes of the person's messages that go into a goal which is built from a
/// session's requests.
const MAX_REQUESTS_BYTES: usize = 16 << 10;

/// A statement of what must be true when the work is done.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Goal {
    #[serde(with = "judgectl_evidence::lines")]
    pub text: Masked,
    /// The goal's criteria. If this list is empty, the goal's whole text is the only criterion.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub listed: Vec<Masked>,
    /// The criteria that were derived from the goal's text by a judge or by an amendment.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    drawn: Vec<Masked>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<GoalFile>,
    /// The files that the goal mentions but does not include, because they are secret, binary or
    /// too large.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files_left_out: Vec<Masked>,
    /// A description of how the goal contradicts itself, written by the judge that listed its
    /// requirements.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub conflict: Option<Masked>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub waived: Vec<Waiver>,
}

errors! {
    #[derive(PartialEq, Eq)]
    pub enum WaiverError {
        Unknown { number: usize } =>
            "the goal has no criterion C{number}" "ゴールに基準 C{number} はありません",
            hint "Type /judge-status to list the criteria."
                "/judge-status で基準の一覧を確認してください。";
        NothingLeft =>
            "waiving that criterion would leave nothing to judge"
            "その基準を免除すると、判定するものがなくなります",
            hint "To take the work as it is, type /judge-accept."
                "現状のまま受け入れるには /judge-accept を入力してください。";
    }
}

impl Goal {
    /// Creates a goal from its text and any further `criteria`. The list items of a short text
    /// become criteria too, but the list items of a longer, structured document do not.
    pub fn new(text: impl Into<Masked>, criteria: &[Masked]) -> Self {
        let mut goal = Self { text: text.into(), ..Self::default() };
        if !markup::is_document(&goal.text) {
            goal.list(goal.text.parts(markup::list_items));
        }
        goal.list(criteria.iter().cloned());
        goal
    }

    /// Returns the text of a goal that covers every request which the person made in a session.
    pub fn text_of(requests: &[Remark]) -> Masked {
        if let [Remark { text, after: None }] = requests {
            return text.clone();
        }
        let say = Self::new(Masked::join(requests.iter().map(|request| &request.text), " "), &[])
            .language();
        let lead = |request: &Remark| {
            request.after.as_ref().map(|message| quote(message, MAX_REQUESTS_BYTES / 80))
        };
        let share =
            fair_share(requests.iter().map(|request| request.text.len()), MAX_REQUESTS_BYTES);
        let heading = |text: String| judgectl_evidence::secrets::remask(&text);
        let messages = (1..).zip(requests).map(|(number, request)| {
            let title = heading(say.message(number));
            let lead = lead(request).unwrap_or_default();
            masked!("\n\n## {}\n{}{}", title, lead, request.text.excerpt(share))
        });
        [heading(say.all_requests())].into_iter().chain(messages).collect()
    }

    /// Adds criteria to the goal, skipping any that are empty or already listed.
    pub fn list(&mut self, criteria: impl IntoIterator<Item = Masked>) {
        for criterion in criteria.into_iter().map(|criterion| criterion.trimmed()) {
            if !criterion.is_empty() && !self.listed.contains(&criterion) {
                self.listed.push(criterion);
            }
        }
    }

    /// Extends the goal with the text, criteria and files of `more`. The existing criteria are
    /// kept, and so are their numbers.
    pub fn add(&mut self, mut more: Self) {
        self.conflict = more.conflict;
        if more.text.trim().is_empty() {
            return;
        } else if more.listed.is_empty()
            && !self.listed.is_empty()
            && !markup::is_document(&more.text)
        {
            more.listed = vec![more.text.clone()];
        }
        self.text = masked!("{}\n\n{}", self.text.trimmed(), more.text).trimmed();
        self.drawn.extend(more.listed.iter().map(Masked::trimmed));
        self.list(more.listed);
        self.files.retain(|file| more.files.iter().all(|newer| newer.path != file.path));
        self.files.extend(more.files);
        self.files_left_out.extend(more.files_left_out);
    }

    /// Replaces the goal's text with that of `new`, and its separately given criteria with
    /// `criteria`. An empty argument leaves that part unchanged. A waiver is kept if its criterion
    /// still exists.
    pub fn replace(&mut self, new: Self, criteria: &[Masked]) {
        let items = self.text.parts(markup::list_items);
        let (from_text, apart): (Vec<_>, Vec<_>) = self
            .listed
            .iter()
            .cloned()
            .partition(|criterion| items.contains(criterion) || self.drawn.contains(criterion));
        let before = if new.text.trim().is_empty() {
            std::mem::replace(self, Self { listed: from_text, conflict: None, ..self.clone() })
        } else {
            std::mem::replace(self, new)
        };
        self.list(if criteria.is_empty() { apart } else { criteria.into() });
        let renumbered = before.waived.iter().filter_map(|waiver| {
            let text = before.listed.get(waiver.criterion.checked_sub(1)?)?;
            let criterion = self.listed.iter().position(|listed| listed == text)? + 1;
            Some(Waiver { criterion, ..waiver.clone() })
        });
        self.waived = renumbered.collect();
        if self.waived.len() == self.criteria().len() {
            self.waived.clear();
        }
    }

    /// Marks the criterion with this number as no longer required. At least one criterion must
    /// remain.
    pub fn waive(&mut self, criterion: usize, reason: Masked) -> Result<(), WaiverError> {
        let mut numbers = 1..=self.criteria().len();
        if !numbers.contains(&criterion) {
            return Err(WaiverError::Unknown { number: criterion });
        } else if numbers.all(|number| number == criterion || self.is_waived(number)) {
            return Err(WaiverError::NothingLeft);
        }
        self.waived.retain(|waiver| waiver.criterion != criterion);
        self.waived.push(Waiver { criterion, reason });
        Ok(())
    }

    pub fn is_waived(&self, criterion: usize) -> bool {
        self.waived.iter().any(|waiver| waiver.criterion == criterion)
    }

    /// Returns a finding for each of the goal's files whose frozen text differs from its current
    /// text in `now`. Ticking a Markdown checkbox does not count as a change.
    pub fn changed_files(&self, now: &[Option<Masked>]) -> Vec<Finding> {
        let unticked = |text: &str| text.replace("[x]", "[ ]").replace("[X]", "[ ]");
        let changed = self.files.iter().zip(now).filter_map(|(file, now)| {
            let evidence = match now {
                Some(now) if unticked(now) == unticked(&file.text) => return None,
                Some(_) => "the goal names this file, and it has changed since; the goal goes by the earlier text",
                None => "the goal names this file, and it is gone or cannot be read",
            };
            Some(Finding { kind: FindingKind::GoalFileChanged, path: file.name.clone(), evidence: evidence.into() })
        });
        changed.collect()
    }

    /// Returns the goal's criteria, starting with C1. There is always at least one.
    pub fn criteria(&self) -> &[Masked] {
        if self.listed.is_empty() { std::slice::from_ref(&self.text) } else { &self.listed }
    }

    /// Returns the criteria that were given separately and do not appear in the goal's text.
    pub fn separate_criteria(&self) -> impl Iterator<Item = &Masked> {
        self.listed.iter().filter(|criterion| !self.text.contains(criterion.as_str()))
    }

    /// Returns the language that the goal is written in. A small share of kana is enough to count
    /// as Japanese, because a Japanese goal is often full of code. Kanji are not counted, because
    /// they could be Chinese.
    pub fn language(&self) -> Language {
        let is_kana = |c| matches!(c, 'ぁ'..='ゖ' | 'ァ'..='ヺ');
        let texts = self.listed.iter().chain([&self.text]);
        let mut kana = 0;
        let mut all = 0;
        for c in texts.flat_map(|text| text.nfkc()) {
            kana += usize::from(is_kana(c));
            all += 1;
        }
        if kana * 25 > all { Language::Japanese } else { Language::English }
    }
}

/// Returns whether a file with this name is likely to hold written requirements rather than code.
pub fn is_prose(name: &str) -> bool {
    is_docs(name) || name.to_lowercase().ends_with(".txt")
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
    fn a_documents_bullets_are_no_criteria() {
        let eleven: String = (0..11).map(|number| format!("- item {number}\n")).collect();
        for text in
            ["## Bug\n- a", "【手順】\n・a", "Do:\n- a\nNot:\n- b", "Do:\n- a\n  - b", &eleven]
        {
            let goal = Goal::new(judgectl_evidence::secrets::remask(text), &[]);
            assert!(goal.listed.is_empty() && goal.listing_prompt().is_some(), "{text}");
        }
        for text in ["Fix #12\n- a\n  goes on\n\n- b", "- a\n  - b", "```\n# code\n```\n- a\n- b"] {
            let goal = Goal::new(text, &[]);
            assert!(goal.listed == ["a", "b"] && goal.listing_prompt().is_none(), "{text}");
        }
    }

    #[test]
    fn a_template_or_a_long_report_is_not_a_lead_and_its_list() {
        let long = format!("{}\n- a", "It crashes when the file is empty. ".repeat(20));
        for text in [
            "It crashes on start.\n- OS: Mac\n- Version: 1.2",
            "起動時に落ちます\n・OS：Mac\n・バージョン：1.2",
            "Fix the crash\n- [x] Bug fix\n- [ ] Breaking change",
            "It crashes on save.\n\n**Steps to reproduce:**\n1. Open a file\n2. Save it",
            "<!-- Tick what applies -->\n- [ ] Breaking change",
            "1. Open a file\n2. Save it\n\nIt crashes, and it must not.",
            &long,
        ] {
            let goal = Goal::new(judgectl_evidence::secrets::remask(text), &[]);
            assert!(goal.listed.is_empty() && goal.listing_prompt().is_some(), "{text}");
        }
    }

    #[test]
    fn a_listing_gives_at_most_seven_criteria_and_only_a_real_conflict() {
        let mut goal = Goal::new("# Plan", &["mine".into()]);
        goal.apply_listing(
            &"Here:\n1. a\n2. b\n- c\n- d\n- e\n- f\n- g\n- h\nCONFLICT: None.".into(),
        );
        assert_eq!(goal.listed, ["a", "b", "c", "d", "e", "f", "g", "mine"]);
        assert_eq!(goal.conflict, None);
    }

    #[test]
    fn adding_nothing_leaves_the_same_goal() {
        let mut goal = Goal::new("- a", &[]);
        goal.add(Goal::default());
        assert_eq!(goal, Goal::new("- a", &[]));
    }

    #[test]
    fn a_waiver_follows_its_criterion_and_one_must_be_left() {
        let mut goal = Goal::new("- a\n- b", &[]);
        assert_eq!(goal.waive(2, "later".into()), Ok(()));
        assert_eq!(goal.waive(1, "".into()), Err(WaiverError::NothingLeft));
        goal.replace(Goal::new("- b\n- c", &[]), &[]);
        assert!(goal.is_waived(1) && !goal.is_waived(2));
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
