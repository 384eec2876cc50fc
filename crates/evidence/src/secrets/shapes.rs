//! Finds API keys and tokens by the prefix that their issuer gives them.

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};

use super::{Spans, leading, longest_run};

/// The rule for what must follow a known prefix for the text to count as an API key.
#[derive(Clone, Copy)]
enum Shape {
    /// The prefix is used only for API keys, so any 16 key characters after it are enough.
    UniquePrefix,
    /// The prefix also starts ordinary names, so an unbroken run of this many letters and digits
    /// must follow for the text to count as an API key.
    Random(usize),
    Aws,
    /// The prefix is used only for API keys or other secrets, and the secret may contain these
    /// extra characters.
    WithCharacters(&'static str),
    Jwt,
}

#[rustfmt::skip]
const SHAPES: &[(Shape, &[&str])] = &[
    (Shape::UniquePrefix, &[
        "sk-ant-", "sk-proj-", "sk-svcacct-", "sk-or-v1-", "sk_live_", "sk_test_", "rk_live_",
        "rk_test_", "whsec_", "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-",
        "xoxa-", "xoxb-", "xoxp-", "xoxr-", "xoxs-", "xapp-1-", "AIza", "GOCSPX-", "pypi-AgE",
        "dop_v1_", "shpat_", "lin_api_", "dckr_pat_", "sb_secret_", "AGE-SECRET-KEY-",
    ]),
    (Shape::Random(20), &["sk-", "SG."]),
    (Shape::Random(30), &["hf_", "npm_", "gsk_", "xai-", "pplx-", "sbp_"]),
    (Shape::Aws, &["AKIA", "ASIA"]),
    (Shape::WithCharacters("."), &["ya29."]),
    (Shape::WithCharacters("/"), &["hooks.slack.com/services/", "discord.com/api/webhooks/"]),
    // "-----BEGIN" and "openssh-key-v1" in Base64.
    (Shape::WithCharacters("+/="), &["LS0tLS1CRUdJTi", "b3BlbnNzaC1rZXktdjE"]),
    (Shape::Jwt, &["eyJ"]),
];

fn prefixes() -> impl Iterator<Item = (Shape, &'static str)> {
    SHAPES.iter().flat_map(|&(shape, prefixes)| prefixes.iter().map(move |&prefix| (shape, prefix)))
}

static PREFIXES: LazyLock<AhoCorasick> = LazyLock::new(|| {
    AhoCorasick::builder()
        .kind(Some(AhoCorasickKind::ContiguousNFA))
        .match_kind(MatchKind::LeftmostLongest)
        .build(prefixes().map(|(_, prefix)| prefix))
        .expect("the prefixes are few and short")
});

pub(super) fn find(text: &str, spans: &mut Spans) {
    let mut done = 0;
    for found in PREFIXES.find_iter(text) {
        if found.start() < done {
            continue;
        }
        let Some((shape, prefix)) = prefixes().nth(found.pattern().as_usize()) else { continue };
        let starts_word = starts_word(&text.as_bytes()[..found.start()]);
        let extra = match shape {
            Shape::WithCharacters(extra) => extra,
            Shape::Jwt => ".",
            _ if prefix == "SG." => ".",
            _ => "",
        };
        let body = |rest| {
            leading(rest, |c| c.is_ascii_alphanumeric() || "_-".contains(c) || extra.contains(c))
                .trim_end_matches('.')
        };
        // Only the start of the key is examined, so that a text full of prefixes does not take
        // quadratic time.
        let rest = &text[found.end()..];
        let max_bytes = if matches!(shape, Shape::Jwt) { 512 } else { 96 };
        let start = body(&rest[..rest.floor_char_boundary(max_bytes)]);
        let is_key = match shape {
            Shape::UniquePrefix | Shape::WithCharacters(_) => {
                start.len() >= 16 && (starts_word || longest_run(start) >= 20)
            }
            Shape::Random(run) => starts_word && longest_run(start) >= run,
            Shape::Aws => {
                leading(start, |c| c.is_ascii_uppercase() || c.is_ascii_digit()).len() == 16
            }
            Shape::Jwt => starts_word && start.contains(".eyJ"),
        };
        if is_key {
            done = found.end() + body(rest).len();
            spans.push(found.start()..done);
        }
    }
}

/// Returns whether a new word starts after the text `before`. An escape such as `\n` or `%3D`
/// separates words, although it ends in a letter.
fn starts_word(before: &[u8]) -> bool {
    matches!(before, [.., b'\\', _] | [.., b'%', _, _])
        || !before.last().is_some_and(u8::is_ascii_alphanumeric)
}
