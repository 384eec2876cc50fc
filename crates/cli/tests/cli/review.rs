//! `check --review`.

use crate::support::{Court, Log, assert_holds, assert_lacks};

pub const REVIEWER: &str =
    "review_judge = { name = 'first', kind = 'command', command = ['first'] }\n";

#[test]
fn one_judge_reviews_the_last_answer_alone() {
    let court = Court::new();
    court.config(REVIEWER);
    let earlier = Log::asking("List the files").bash("ls -R", "a.txt").say("There is one.");
    court.session(earlier.user("Which port is it on?").say("It should be 8080."));
    for (reply, code) in [("VERDICT: NG a guess\nNEXT: read the config", 1), ("VERDICT: OK", 0)] {
        court.replies(reply, "");
        court.check(&["--review"]).run().assert_code(code);
    }
    let packets = court.packets();
    assert_eq!(packets.len(), 2);
    assert_holds(&packets[0], &["Which port is it on?", "> It should be 8080.", "It made none."]);
    assert_lacks(&packets[0], &["List the files", "ls -R"]);
}

#[test]
fn rules_and_exceptions_are_added_to_or_replaced() {
    let court = Court::new();
    let (rule, exception, own) = ("concludes from a guess", "An offer to follow up", "- Our own.");
    for (key, kept, dropped) in [
        ("extra_review_rules", &[rule, exception, own][..], &[][..]),
        ("extra_review_exceptions", &[rule, exception, own], &[]),
        ("review_rules", &[exception, own], &[rule]),
        ("review_exceptions", &[rule, own], &[exception]),
    ] {
        court.config(&format!("{key} = ['Our own.']"));
        let packet = court.packet(&["--review"]);
        assert_holds(&packet, kept);
        assert_lacks(&packet, dropped);
    }
}
