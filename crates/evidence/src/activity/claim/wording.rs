//! Finds the sentences, English or Japanese, which say that tests pass.

use crate::text::among;

pub struct Claim<'t> {
    pub sentence: &'t str,
    /// As opposed to some: "the new tests", "the tests in `parser`".
    pub is_about_all: bool,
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
            let is_about_all = english(sentence).or_else(|| japanese(sentence))?;
            let sentence = sentence.trim_matches([' ', '-', '*', '.']);
            (is_about_all || !admits_failure).then_some(Claim { sentence, is_about_all })
        },
    )
}

fn english(sentence: &str) -> Option<bool> {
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
    let is_denied = |at: usize| {
        words[at.saturating_sub(2)..at]
            .iter()
            .any(|word| among("0 no zero without previously fixed the", word))
    };
    if (0..words.len()).any(|at| among(FAILURES, words[at]) && !is_denied(at)) {
        return None;
    }
    let mut verbs = (0..words.len())
        .filter(|&at| among("pass passes passed passing green succeed succeeded", words[at]));
    verbs.find_map(|verb| {
        let clause = words[..verb].rsplit(|word| word.is_empty()).next()?;
        if clause.iter().any(|word| among(HEDGES, word)) {
            return None;
        }
        let is_link = |word: &&str| word.is_empty() || is_number(word) || among(LINKS, word);
        let is_subject = |word: &&str| among("tests test suite suites specs pytest", word);
        let subject = words[..verb].iter().rposition(|word| is_subject(word) || !is_link(word))?;
        let after = words.get(verb + 1).copied().unwrap_or_default();
        if !is_subject(&words[subject]) {
            // "The tests in `parser` pass."
            let part =
                clause.windows(2).any(|pair| pair[0] == "tests" && among("in for under", pair[1]));
            return part.then_some(false);
        }
        let start = subject - usize::from(words[..subject].ends_with(&["test"]));
        let before = |steps: usize| start.checked_sub(steps).map_or("", |at| words[at]);
        let is_general = match before(1) {
            count if is_number(count) => before(2) == "all",
            "the" | "" if words[subject] == "test" => false,
            word => word.is_empty() || among(GENERAL, word),
        };
        Some(is_general && !among("in for under", after))
    })
}

fn japanese(sentence: &str) -> Option<bool> {
    const PASSES: &str = "通りま 通っ 通過 パスし パス済 成功 合格 グリーン 通ること";
    const HEDGES: &str =
        "ません ない 未 失敗 落ち はず れば たら ください よう 予定 必要 以外 かどうか";
    const ALL: &str = "すべての 全ての 全 既存の 、 。 ： : て で り し と も";
    let has = |text: &str, list: &str| list.split(' ').any(|word| text.contains(word));
    let (before, after) = sentence.split_once("テスト")?;
    let after = ["問題ない", "問題ありません", "失敗なし", "失敗していた", "失敗0"]
        .iter()
        .fold(after.to_owned(), |text, fine| text.replace(fine, ""));
    let before = before.trim_matches([' ', '-', '*', '✅']);
    let is_about_all = before.is_empty() || ALL.split(' ').any(|word| before.ends_with(word));
    (has(&after, PASSES) && !has(&after, HEDGES)).then_some(is_about_all)
}
