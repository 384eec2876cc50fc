//! The options that may lead the text after `/judge` and `/judge-amend`.

use anyhow::{Context, Result, bail};
use unicode_normalization::UnicodeNormalization;

use judgectl_engine::freeze::GoalRequest;

const OPTIONS: [&str; 5] = ["criterion", "gate", "protect", "max-rounds", "fresh"];
const QUOTES: [(char, char); 5] = [('"', '"'), ('\'', '\''), ('“', '”'), ('‘', '’'), ('「', '」')];

/// Everything after the options is the goal, untouched. `--` ends the options.
pub fn parse(mut text: &str) -> Result<GoalRequest> {
    let mut request = GoalRequest::default();
    loop {
        text = text.trim_start();
        let end = text.find(|c: char| c.is_whitespace() || c == '=').unwrap_or(text.len());
        let (typed, rest) = text.split_at(end);
        // Phones and input methods turn two hyphens into a dash, or make them full-width.
        let word = typed.nfkc().collect::<String>().to_lowercase().replace('—', "--");
        let Some(name) = word.strip_prefix("--") else { break };
        if name.is_empty() {
            text = rest.trim_start();
            break;
        }
        if !OPTIONS.contains(&name) {
            let is_near = |option: &&&str| strsim::jaro_winkler(option, name) > 0.9;
            let Some(meant) = OPTIONS.iter().find(is_near) else { break };
            bail!(
                "there is no option {typed}; did you mean --{meant}? If it begins the goal, put `--` before it"
            );
        }
        if name == "fresh" {
            (request.is_fresh, text) = (true, rest);
            continue;
        }
        let (value, rest) = value(rest).with_context(|| format!("cannot read {typed}"))?;
        match name {
            "criterion" => request.criteria.push(value),
            "gate" => request.gates.push(value),
            "protect" => request.protect.push(value),
            _ => {
                let rounds = value.nfkc().collect::<String>().parse().ok();
                request.max_rounds =
                    Some(rounds.with_context(|| {
                        format!("{typed} takes a number from 1 up, not {value:?}")
                    })?);
            }
        }
        text = rest;
    }
    request.text = text.into();
    Ok(request)
}

/// One word, or a quoted text in which a backslash keeps the closing quote.
fn value(text: &str) -> Result<(String, &str)> {
    let text = text.strip_prefix('=').unwrap_or(text).trim_start();
    let Some(&(open, close)) = QUOTES.iter().find(|(open, _)| text.starts_with(*open)) else {
        let (word, rest) = text.split_at(text.find(char::is_whitespace).unwrap_or(text.len()));
        return if word.is_empty() { bail!("it needs a value") } else { Ok((word.into(), rest)) };
    };
    let text = &text[open.len_utf8()..];
    let mut ends = text.match_indices(close).map(|(end, _)| end);
    let end = ends.find(|&end| !text[..end].ends_with('\\'));
    let end =
        end.with_context(|| format!("its value opens with {open} and never closes; add {close}"))?;
    let value = text[..end].replace(&format!("\\{close}"), close.encode_utf8(&mut [0; 4]));
    Ok((value, &text[end + close.len_utf8()..]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn options_lead_and_the_rest_is_the_goal() {
        let typed = r#"--gate "grep \"a b\" x" --gate='true' —protect tests/** －－ｍａｘ-rounds　３ --criterion 「4行 だけ」 it's "done" --gate x"#;
        let expected = GoalRequest {
            text: r#"it's "done" --gate x"#.into(),
            criteria: vec!["4行 だけ".into()],
            gates: vec![r#"grep "a b" x"#.into(), "true".into()],
            protect: vec!["tests/**".into()],
            max_rounds: 3.try_into().ok(),
            is_fresh: false,
        };
        assert_eq!(parse(typed).unwrap(), expected);
    }

    #[test]
    fn a_goal_may_begin_with_a_flag_of_its_own() {
        assert_eq!(parse("--version prints 1.2").unwrap().text, "--version prints 1.2");
        assert_eq!(parse("-- --gate is documented").unwrap().text, "--gate is documented");
    }

    #[test]
    fn a_slip_never_becomes_part_of_the_goal() {
        let error = |typed| format!("{:#}", parse(typed).unwrap_err());
        assert!(error("--gates true goal").contains("did you mean --gate?"));
        assert!(error("--gate \"true goal").contains("never closes"));
        assert!(error("--max-rounds 0 goal").contains("from 1 up"));
        assert!(error("--gate").contains("needs a value"));
    }
}
