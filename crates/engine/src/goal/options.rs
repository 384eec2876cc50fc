//! Parses the options that may come before the goal in the text after `/judge` and `/judge-amend`.

use std::path::Path;

use anyhow::{Result, bail, ensure};
use judgectl_evidence::secrets::is_secret_file;
use judgectl_messages::Explain;
use judgectl_sys::text;
use unicode_normalization::UnicodeNormalization;

use super::option_error::OptionError;
use super::request::{GoalRequest, LimitRequest, Start};

const OPTIONS: [&str; 7] =
    ["criterion", "gate", "protect", "goal-file", "base", "fresh", "replace"];
const QUOTES: [(char, char); 5] = [('"', '"'), ('\'', '\''), ('“', '”'), ('‘', '’'), ('「', '」')];

fn options() -> impl Iterator<Item = &'static str> {
    OPTIONS.into_iter().chain(LimitRequest::OPTIONS)
}

/// Returns the option name in a word such as `--gate=x`. It also accepts a dash or full-width
/// hyphens, which phones and input methods put in place of two hyphens.
fn name_in(word: &str) -> Option<String> {
    let word = word.nfkc().collect::<String>().to_lowercase().replace('—', "--");
    Some(word.strip_prefix("--")?.split('=').next()?.into())
}

/// Returns whether `word` is one of the options of `/judge`, such as `--gate`.
pub fn is_option(word: &str) -> bool {
    name_in(word).is_some_and(|name| options().any(|option| option == name))
}

/// Parses the options at the start of `text`, and takes everything after them as the goal,
/// unchanged. `--` ends the options.
///
/// The file of `--goal-file` is read from `folder`. Without a folder, that option is refused.
pub fn parse(mut text: &str, folder: Option<&Path>) -> Result<GoalRequest> {
    let mut request = GoalRequest::default();
    let mut file = None;
    loop {
        text = text.trim_start();
        let end = text.find(|c: char| c.is_whitespace() || c == '=').unwrap_or(text.len());
        let (typed, rest) = text.split_at(end);
        let name = name_in(typed);
        if name.as_deref() == Some("") {
            text = rest.trim_start();
            break;
        }
        let Some(name) = name.as_deref().filter(|_| is_option(typed)) else {
            let is_near =
                |option: &&str| name.iter().any(|name| strsim::jaro_winkler(option, name) > 0.9);
            if let Some(meant) = options().find(is_near) {
                bail!(OptionError::Misspelled { typed: typed.into(), suggestion: meant.into() });
            } else if let Some(late) = late_option(text) {
                bail!(OptionError::InsideGoal { option: late.into() });
            }
            break;
        };
        text = rest;
        let mut value = || -> Result<String> {
            let (value, after) = read_value(typed, rest)?;
            text = after;
            Ok(value)
        };
        match name {
            "fresh" => request.start = Start::Fresh,
            "replace" => request.replaces = true,
            "base" => request.start = Start::Revision(value()?),
            "goal-file" => file = Some(value()?),
            "criterion" => request.criteria.push(value()?),
            "gate" => request.gates.push(value()?),
            "protect" => request.protect.push(value()?),
            limit => request.limits.set(limit, &value()?)?,
        }
    }
    request.text = text.into();
    if let Some(file) = file {
        let folder = folder.explain(|| OptionError::GoalFileNotAllowed)?;
        let path = folder.join(file.trim_start_matches('@'));
        ensure!(!is_secret_file(&file), OptionError::SecretGoalFile { file });
        request.text = [text::read(&path, text::SMALL)?.trim(), text].join("\n\n").trim().into();
    }
    Ok(request)
}

/// Splits text such as `C2 it can wait` into the criterion's number and the reason that follows it.
pub fn criterion(text: &str) -> Result<(usize, &str)> {
    let digits = text.trim_start().trim_start_matches(['C', 'c', 'Ｃ', 'ｃ']);
    let rest = digits.trim_start_matches(char::is_numeric);
    let number = digits[..digits.len() - rest.len()].nfkc().collect::<String>().parse();
    let number = number.ok().explain(|| OptionError::MissingCriterion)?;
    Ok((number, rest.trim_start_matches([':', '：', ',', '、']).trim()))
}

/// Returns the first known option that appears inside the goal's text, outside backticks.
fn late_option(goal: &str) -> Option<&str> {
    goal.split('`').step_by(2).flat_map(str::split_whitespace).find(|word| is_option(word))
}

/// Reads the value of `option` from the start of `text`, and returns it with the remaining text. A
/// value is one word, or quoted text in which a backslash escapes the closing quote.
fn read_value<'t>(option: &str, text: &'t str) -> Result<(String, &'t str)> {
    let text = text.strip_prefix('=').unwrap_or(text).trim_start();
    let Some(&(open, close)) = QUOTES.iter().find(|(open, _)| text.starts_with(*open)) else {
        let (word, rest) = text.split_at(text.find(char::is_whitespace).unwrap_or(text.len()));
        ensure!(!word.is_empty(), OptionError::MissingValue { option: option.into() });
        return Ok((word.into(), rest));
    };
    let text = &text[open.len_utf8()..];
    let mut ends = text.match_indices(close).map(|(end, _)| end);
    let end = ends.find(|&end| !text[..end].ends_with('\\'));
    let end = end.explain(|| OptionError::UnclosedQuote { option: option.into(), open, close })?;
    let value = text[..end].replace(&format!("\\{close}"), close.encode_utf8(&mut [0; 4]));
    Ok((value, &text[end + close.len_utf8()..]))
}

#[cfg(test)]
mod tests {
    use judgectl_messages::{Language, describe};

    use super::*;

    fn parse(text: &str) -> Result<GoalRequest> {
        super::parse(text, None)
    }

    #[test]
    fn options_lead_and_the_rest_is_the_goal() {
        let typed = r#"--gate "grep \"a b\" x" --gate='true' —protect tests/** －－ｍａｘ-rounds　３ --max-cost $２.5 --criterion 「4行 だけ」 it's "done" `x --gate x`"#;
        let expected = GoalRequest {
            text: r#"it's "done" `x --gate x`"#.into(),
            criteria: vec!["4行 だけ".into()],
            gates: vec![r#"grep "a b" x"#.into(), "true".into()],
            protect: vec!["tests/**".into()],
            limits: LimitRequest {
                rounds: 3.try_into().ok(),
                usd: Some(2.5),
                ..Default::default()
            },
            ..GoalRequest::default()
        };
        assert_eq!(parse(typed).unwrap(), expected);
    }

    #[test]
    fn a_goal_may_begin_with_a_flag_of_its_own() {
        assert_eq!(parse("--version prints 1.2").unwrap().text, "--version prints 1.2");
        assert_eq!(parse("-- --gate is documented").unwrap().text, "--gate is documented");
    }

    #[test]
    fn a_typo_never_becomes_part_of_the_goal() {
        let error = |typed| describe(&parse(typed).unwrap_err(), Language::English);
        assert!(error("--gates true goal").contains("did you mean --gate?"));
        assert!(error("--gate \"true goal").contains("never closes"));
        assert!(error("--max-rounds 0 goal").contains("from 1 up"));
        assert!(error("--max-time 5 goal").contains("no length of time"));
        assert!(error("do it --gate \"false\"").contains("Put options before the goal"));
        assert!(error("do it\n－－max-cost=5").contains("Put options before the goal"));
        assert!(error("--gate").contains("needs a value"));
    }
}
