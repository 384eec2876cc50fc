//! Only an OK is an OK, whatever has been waived.

use judgectl_testkit::Sandbox;

use crate::common::{each, status};
use crate::support::*;

/// Halts a goal on C2, waives C2, and returns the sandbox after the judge has given `replies`.
fn after_waiver(replies: &[&str]) -> Sandbox {
    let sandbox = project();
    set_reply(&sandbox, "C1: OK it works\nC2: NG it is untidy\nVERDICT: NG");
    let mut host = start(&sandbox, "--max-rounds 1");
    work(&mut host, "echo note > note.txt");
    assert_cause(&sandbox, "round_limit");

    sandbox.write(sandbox.home().join("calls"), "");
    set_reply(&sandbox, replies[0]);
    if let Some(second) = replies.get(1) {
        sandbox.write(sandbox.home().join("next-reply"), second);
    }
    host.type_line("/judge-waive C2 it can wait");
    sandbox
}

#[test]
fn a_verdict_other_than_ok_blocks_even_if_only_the_waived_criterion_is_marked() {
    let replies = [
        "C1: OK it works\nC2: NG it is untidy\nVERDICT: NG\nNEXT: remove the debug print",
        "C1: OK it works\nC2: NG it is untidy\nVERDICT: NG",
        "C1: OK it works\nC2: UNPROVEN nothing ran the linter\nVERDICT: UNPROVEN",
    ];
    each(replies, |reply| {
        let sandbox = after_waiver(&[reply]);
        assert_not_met(&sandbox);
        assert_ne!(status(&sandbox)["judges"][0]["verdict"], "ok");
        assert_eq!(judge_calls(&sandbox), 2, "the judge is reminded of the waiver once");
    });
}

#[test]
fn a_verdict_other_than_ok_blocks_even_if_no_criterion_is_marked() {
    each(["NG", "UNPROVEN"], |verdict| {
        let reply =
            format!("C1: OK it works\nC2: OK it is waived\nVERDICT: {verdict}\nNEXT: test it");
        assert_not_met(&after_waiver(&[&reply]));
    });
}

#[test]
fn a_judge_that_says_ok_after_the_reminder_releases() {
    let sandbox = after_waiver(&[
        "C1: OK it works\nC2: NG it is untidy\nVERDICT: NG",
        "C1: OK it works\nC2: OK it is waived\nVERDICT: OK",
    ]);
    assert_cause(&sandbox, "released");
}

#[test]
fn an_ok_that_marks_only_the_waived_criterion_ng_releases() {
    let sandbox = after_waiver(&["C1: OK it works\nC2: NG it is untidy\nVERDICT: OK"]);
    assert_cause(&sandbox, "released");
}

#[test]
fn an_ok_that_leaves_out_only_the_waived_criterion_releases() {
    assert_cause(&after_waiver(&["C1: OK it works\nVERDICT: OK"]), "released");
}

#[test]
fn an_ok_does_not_cover_a_criterion_that_still_counts() {
    let replies =
        ["C1: NG it crashes\nC2: OK it is waived\nVERDICT: OK", "C2: OK it is waived\nVERDICT: OK"];
    each(replies, |reply| assert_not_met(&after_waiver(&[reply])));
}
