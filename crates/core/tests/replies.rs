use judgectl_core::reply::{Subject, Verdict, read};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde::Deserialize;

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
        let verdict = read(&row.reply, row.criteria.unwrap_or(1)).map(|opinion| opinion.verdict);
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

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_other_lines_outvote_an_ng(
        around in [prop::collection::vec("(OK|VERDICT: OK|C1: OK|NEXT: x|-----|[A-Za-z :.]{0,12})", 0..4), prop::collection::vec("(OK|VERDICT: OK|C1: OK|\\PC{0,12})", 0..4)],
        ng in "(NG|VERDICT: NG|C1: NG why)",
    ) {
        let reply = format!("{}\n{ng}\n{}", around[0].join("\n"), around[1].join("\n"));
        prop_assert_ne!(read(&reply, 1).map(|opinion| opinion.verdict), Some(Verdict::Ok));
    }
}
