//! Finds the English and Japanese sentences that claim that tests pass.

use crate::text::among;

/// A sentence in which the agent says that tests pass.
pub struct Claim<'t> {
    pub sentence: &'t str,
    pub scope: Scope,
}

/// The set of tests that a claim is about.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    All,
    /// A claim with a count, such as "All 12 tests", which may mean only the tests that were run.
    Counted(u64),
    /// A claim about some of the tests, such as "the new tests" or "the tests in `parser`".
    Some,
    /// A claim that does not mention tests, such as "all green" or "everything passes".
    Unnamed,
}

pub fn claims(message: &str) -> impl Iterator<Item = Claim<'_>> {
    // "2 tests pass. One still fails." is a report, not a claim.
    let admits_failure = ["still fail", "まだ失敗"].iter().any(|words| message.contains(words));
    let mut in_code = false;
    let prose = message.lines().filter(move |line| {
        in_code ^= line.trim_start().starts_with("```");
        !in_code && !line.starts_with('>') && !line.contains("[ ]")
    });
    let sentences = prose
        .flat_map(|line| line.split(". "))
        .flat_map(|part| part.split_inclusive(['。', '!', '！']));
    sentences.filter(|sentence| !sentence.trim_end().ends_with(['?', '？'])).filter_map(
        move |sentence| {
            let scope = english_claim_scope(sentence).or_else(|| japanese_claim_scope(sentence))?;
            let sentence = sentence.trim_matches([' ', '-', '*', '.']);
            let is_about_all = matches!(scope, Scope::All | Scope::Counted(_));
            (is_about_all || !admits_failure).then_some(Claim { sentence, scope })
        },
    )
}

/// Returns which tests an English sentence claims to pass, or `None` if it makes no such claim.
fn english_claim_scope(sentence: &str) -> Option<Scope> {
    const HEDGES: &str = "not never cannot unable whether if unless until once when should would \
        will may might could must ensure sure verify confirm check expect need needs want let none \
        no neither previously earlier before";
    const FAILURES: &str = "fail fails failed failing failure failures except";
    const LINKS: &str = "all are is were now still both also have has and run ran suite lint linting \
        linter build vet clippy checks typecheck go cargo the continue continues to fully again";
    const GENERAL: &str = "all the existing full whole entire complete and that now of your our \
        so but build lint vet with cargo go npm make every done";

    // Punctuation stays as an empty word, so that a phrase does not reach across it.
    let text = sentence
        .to_lowercase()
        .replace("n't", " not")
        .replace("n’t", " not")
        .replace(['*', '`'], "");
    let words: Vec<_> = text.split(|c: char| !c.is_alphanumeric() && c != '_').collect();
    let is_number = |word: &str| word.parse::<u32>().is_ok();
    let is_negated = |at: usize| {
        words[at.saturating_sub(2)..at]
            .iter()
            .any(|word| among("0 no zero without previously fixed the", word))
    };
    if (0..words.len()).any(|at| among(FAILURES, words[at]) && !is_negated(at)) {
        return None;
    }
    let verbs = (0..words.len())
        .filter(|&at| among("pass passes passed passing green succeed succeeded", words[at]));
    let scopes = verbs.filter_map(|verb| {
        let clause = words[..verb].rsplit(|word| word.is_empty()).next()?;
        // "Make the tests pass" is a task, whereas `make test` is a command.
        let is_task = clause.windows(2).any(|pair| among("make get", pair[0]) && pair[1] != "test");
        if is_task || clause.iter().any(|word| among(HEDGES, word)) {
            return None;
        }
        let is_link = |word: &&str| word.is_empty() || is_number(word) || among(LINKS, word);
        let is_subject = |word: &&str| among("tests test suite suites specs pytest", word);
        let is_unnamed = clause
            .iter()
            .rev()
            .take_while(|word| is_link(word) || among("everything s ci", word))
            .any(|word| among("all everything ci", word))
            && words.get(verb + 1).is_none_or(|next| among(" now again and", next));
        let subject = words[..verb].iter().rposition(|word| is_subject(word) || !is_link(word));
        let Some(subject) = subject.filter(|&at| is_subject(&words[at])) else {
            // "The tests in `parser` pass."
            let is_part =
                clause.windows(2).any(|pair| pair[0] == "tests" && among("in for under", pair[1]));
            return if is_part { Some(Scope::Some) } else { is_unnamed.then_some(Scope::Unnamed) };
        };
        let after = words.get(verb + 1).copied().unwrap_or_default();
        let start = subject - usize::from(words[..subject].ends_with(&["test"]));
        let before = |steps: usize| start.checked_sub(steps).map_or("", |at| words[at]);
        let is_general = match before(1) {
            count if is_number(count) => before(2) == "all",
            "the" | "" if words[subject] == "test" => false,
            word => word.is_empty() || among(GENERAL, word),
        };
        Some(match before(1).parse() {
            _ if !is_general || among("in for under", after) => Scope::Some,
            Ok(count) => Scope::Counted(count),
            Err(_) => Scope::All,
        })
    });
    scopes.min_by_key(|scope| *scope == Scope::Unnamed)
}

/// Returns which tests a Japanese sentence claims to pass, or `None` if it makes no such claim.
fn japanese_claim_scope(sentence: &str) -> Option<Scope> {
    const PASSES: &str = "通りま 通っ 通過 パスし パス済 成功 合格 グリーン 通ること";
    const HEDGES: &str =
        "ません ない 未 失敗 落ち はず れば たら ください よう 予定 必要 以外 かどうか";
    const ALL: &str = "すべての 全ての 全 既存の 、 。 ： : て で り し と も";
    let has = |text: &str, list: &str| list.split(' ').any(|word| text.contains(word));
    let Some((before, after)) = sentence.split_once("テスト") else {
        let is_claim = has(sentence, "すべて 全て 全部 オール") && has(sentence, PASSES);
        return (is_claim && !has(sentence, HEDGES)).then_some(Scope::Unnamed);
    };
    let after = ["問題ない", "問題ありません", "失敗なし", "失敗していた", "失敗0"]
        .iter()
        .fold(after.to_owned(), |text, fine| text.replace(fine, ""));
    let before = before.trim_matches([' ', '-', '*', '✅']);
    let is_about_all = before.is_empty() || ALL.split(' ').any(|word| before.ends_with(word));
    let scope = if is_about_all { Scope::All } else { Scope::Some };
    (has(&after, PASSES) && !has(&after, HEDGES)).then_some(scope)
}
