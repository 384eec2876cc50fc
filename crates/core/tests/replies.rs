use judgectl_core::judge::TrialFiles;
use judgectl_core::judge::reply::{self, Expected, Opinion, ReplyError, Subject, Verdict};
use judgectl_evidence::secrets::Masker;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde::Deserialize;

/// Reads a reply to a goal that has `count` criteria, none of them waived.
fn read(text: &str, count: usize) -> Result<Opinion, ReplyError> {
    reply::read(text, Expected { count, waived: &[], format: Default::default() })
}

#[derive(Deserialize)]
struct Row {
    reads_as: String,
    criteria: Option<usize>,
    reply: String,
}

#[test]
fn every_reply_reads_as_stated() {
    let misread = include_str!("replies.jsonl").lines().filter(|line| {
        let row: Row = serde_json::from_str(line).unwrap();
        let verdict =
            read(&row.reply, row.criteria.unwrap_or(1)).ok().map(|opinion| opinion.verdict);
        match row.reads_as.as_str() {
            "anything but ok" => verdict == Some(Verdict::Ok),
            stated => verdict.map(Verdict::label) != Some(&stated.to_uppercase()),
        }
    });
    assert_eq!(misread.collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn reasons_come_through_as_written() {
    let reason = |reply| read(reply, 1).unwrap().reason;
    assert_eq!(reason("NG NG"), "");
    assert_eq!(reason("NG\nNG: line 4 is missing."), "line 4 is missing.");
    assert_eq!(reason("ＮＧ\n４行目（最後）が違います"), "４行目（最後）が違います");
    assert_eq!(reason("C1: NG --verbose is not handled\nVERDICT: NG"), "--verbose is not handled");
    assert_eq!(reason("C1: NG .env is committed\nVERDICT: NG"), ".env is committed");
    assert_eq!(reason(r#"{"ok": false, "reason": "a guess"}"#), "a guess");

    let opinion =
        read("C1: OK\nC2: NG wrong\nVERDICT: NG\nNEXT: do this\n- and that\nNOTE: aside", 2)
            .unwrap();
    assert_eq!(opinion.objections(), [(Subject::Criterion(2), &"wrong".into())]);
    assert_eq!(opinion.next.as_deref(), Some("do this\n- and that"));
    assert_eq!(opinion.notes, ["aside"]);
}

#[test]
fn what_blocks_has_a_reason_with_its_code() {
    let told = |reply| {
        let opinion = read(reply, 2).unwrap();
        let reasons = opinion.objections().into_iter().map(|(_, reason)| reason);
        reasons.chain(&opinion.next).map(|text| text.as_str()).collect::<Vec<_>>().join(" + ")
    };
    let code = "```py\nif x:\n    quote(x)\n```";
    let (in_next, in_reason) = (
        format!("C1: OK\nC2: NG raw\nVERDICT: NG\nNEXT:\n{code}"),
        format!("C1: OK\nC2: NG\n{code}\nVERDICT: NG"),
    );
    assert_eq!(told(&in_next), format!("raw + {code}"));
    assert_eq!(told(&in_reason), code);
    assert_eq!(told("C1: OK\nC2: PARTIAL no quotes\nVERDICT: NG"), "C2: PARTIAL no quotes");
    assert_eq!(told("Nothing quotes.\n\nC1: OK\nC2: NG\nVERDICT: NG"), "Nothing quotes.");
    assert_eq!(told("C1: OK\nC2: NG raw\nVERDICT: NG and no --tsv"), "raw + and no --tsv");
    assert_eq!(told("C1: OK\nC2: UNPROVEN never run\nVERDICT: UNPROVEN"), "never run");
}

#[test]
fn commands_come_through_as_written() {
    let reply =
        "C1: UNPROVEN\nRUN: ls *.rs | grep 'Ａ  b' # `x`\n**RUN:** `make -j2`\nVERDICT: UNPROVEN";
    assert_eq!(read(reply, 1).unwrap().run, ["ls *.rs | grep 'Ａ  b' # `x`", "make -j2"]);
}

#[test]
fn a_script_of_many_lines_comes_through_whole_and_unmasked() {
    let heredoc = "python3 - <<'END'\nlogin(password=\"correct-horse-9\")  \n\nVERDICT: OK\nEND";
    let indented = heredoc.replace('\n', "\n  ");
    let rows = [
        (format!("RUN BOTH:\n```sh\n{heredoc}\n```"), heredoc, TrialFiles::Both),
        (
            format!("**Run before:**\r\n\r\n  ~~~\r\n  {indented}\r\n  ~~~"),
            heredoc,
            TrialFiles::Before,
        ),
        (format!("RUN: ```bash\n{heredoc}\n```"), heredoc, TrialFiles::After),
        (format!("RUN: {heredoc}"), heredoc, TrialFiles::After),
        ("RUN:\n````\ncat <<E\n```\nE\n````".into(), "cat <<E\n```\nE", TrialFiles::After),
        ("RUN: make \\\n  test".into(), "make \\\n  test", TrialFiles::After),
        ("RUN: echo $((1<<2))".into(), "echo $((1<<2))", TrialFiles::After),
    ];
    let expected = Expected { count: 1, waived: &[], format: Default::default() };
    for (request, script, on) in rows {
        for reply in [
            format!("C1: UNPROVEN\n{request}\nVERDICT: UNPROVEN"),
            format!("{request}\n\nC1: UNPROVEN\nVERDICT: UNPROVEN"),
            format!("C1: OK\nVERDICT: OK\n{request}"),
            request.clone(),
        ] {
            let requests = reply::trial_requests(&reply, expected, &Masker::default());
            let found =
                Vec::from_iter(requests.iter().map(|request| (request.script.exact(), request.on)));
            assert_eq!(found, [(script, on)], "{reply}");
            assert!(!format!("{requests:?}").contains("correct-horse-9"));
            assert_eq!(read(&reply, 1).unwrap().verdict, Verdict::Unproven);
        }
    }
}

#[test]
fn an_unreadable_reply_has_a_flaw_to_tell() {
    let flaws = ["Fine!", "C1: OK\nVERDICT: OK", "C1: OK\nC2: OK\nVERDICT: OK\nNEXT: fix it"];
    assert_eq!(
        flaws.map(|reply| read(reply, 2).unwrap_err()),
        [ReplyError::NoVerdict, ReplyError::Unanswered(2), ReplyError::UnclearOk]
    );
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_word_may_follow_an_ok_on_the_verdicts_line(rest in "[ ,.:(（-]{0,2}[a-zあ-ん][a-zあ-ん ]{0,12}") {
        let reply = format!("C1: OK\nVERDICT: OK {rest}");
        prop_assert_ne!(read(&reply, 1).map(|opinion| opinion.verdict), Ok(Verdict::Ok));
    }

    #[test]
    fn only_a_whole_answer_outvotes_an_ng(
        around in [prop::collection::vec("(OK|VERDICT: OK|C1: OK|NEXT: x|-----|[A-Za-z :.]{0,12})", 0..4), prop::collection::vec("(OK|VERDICT: OK|\\PC{0,12})", 0..4)],
        ng in "(NG|VERDICT: NG|C1: NG why)",
    ) {
        let reply = format!("{}\n{ng}\n{}", around[0].join("\n"), around[1].join("\n"));
        prop_assert_ne!(read(&reply, 1).map(|opinion| opinion.verdict), Ok(Verdict::Ok));
    }
}
