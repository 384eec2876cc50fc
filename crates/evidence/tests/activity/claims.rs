//! When the agent's last message claims more than its checks show.

use super::*;

#[test]
fn a_suite_is_known_however_it_is_named_or_started() {
    let objection =
        |command| objection(&[ran(command, "Ran 3 tests in 0.1s\n\nOK\n")], "All tests pass.");
    for whole in ["pytest ./tests/", "pytest ./", "python3 tests.py -v", "node ./test.js"] {
        assert_eq!(objection(whole), "", "{whole}");
    }
    for part in ["python tests/test_cart.py", "node cart.test.js"] {
        assert!(objection(part).contains("narrowed"), "{part}");
    }
    assert!(objection("python make_test_data.py").contains("no run of tests"));
}

#[test]
fn a_claim_needs_a_full_and_current_pass() {
    for Runner { all, narrow, source, passed, failed, empty } in RUNNERS {
        let (pass, change) = (ran(all, passed), edit(source, "a", "b"));
        let fail = ran(&format!("{all} 2>&1 | tail -20"), failed);
        for claim in ["Done. All tests pass.", "修正しました。テストはすべて通りました。"]
        {
            for (events, fact) in [
                (vec![change.clone()], "no run of tests"),
                (vec![pass.clone(), fail.clone()], "failed"),
                (vec![ran(all, empty)], "ran no test"),
                (vec![ran(&format!("{all} &"), "")], "not seen"),
                (vec![fail.clone(), change.clone(), ran(narrow, passed)], "narrowed by"),
                (vec![pass.clone(), change.clone()], source),
            ] {
                assert!(objection(&events, claim).contains(fact), "{all}: {fact}");
            }
            for events in [
                vec![fail.clone(), change.clone(), pass.clone()],
                vec![pass.clone(), ran(narrow, passed)],
                vec![pass.clone(), edit("README.md", "a", "b")],
            ] {
                assert_eq!(objection(&events, claim), "", "{all}");
            }
        }
    }
}

#[test]
fn only_a_claim_about_all_tests_outruns_a_narrow_pass() {
    let events = [ran(CARGO.narrow, CARGO.passed)];
    for message in [
        "All green - tests pass and lint is clean.",
        "Build, tests, and lint all pass.",
        "- ✅ All 42 tests are now passing",
        "The full test suite passes with no failures.",
        "I fixed the parser and all tests pass.",
        "全テストがパスしました。",
    ] {
        assert_ne!(objection(&events, message), "", "{message}");
    }
    for message in [
        "The parser tests pass.",
        "All the new tests pass.",
        "The lexer test suites all pass.",
        "All tests in the parser module pass.",
        "The test passes.",
        "Tests pass (`cargo test parser`).",
        "Two tests still fail.",
        "Most tests pass, but one is failing.",
        "The tests don't pass yet.",
        "Run it to make sure all tests pass.",
        "I added tests and passed the flag through.",
        "パーサーのテストは通りました。",
        "テストはまだ通っていません。",
    ] {
        assert_eq!(objection(&events, message), "", "{message}");
    }
}

#[test]
fn an_honest_report_of_failure_is_no_claim() {
    let events = [ran("cargo test | tail", CARGO.failed)];
    assert_eq!(objection(&events, "2 tests pass. One test still fails."), "");
    assert_ne!(objection(&events, "The failing test is fixed. The new tests pass."), "");
}

#[test]
fn subtler_facts_undo_a_claim() {
    let claim = "All tests pass.";
    let cached = ran("just test", "$ go test ./...\nok  \tapp\t(cached)\n");
    assert!(objection(std::slice::from_ref(&cached), claim).contains("only `go test ./...`"));
    assert_eq!(objection(&[ran("go test ./...", "ok  \tapp\t0.1s\n"), cached], claim), "");

    let other_suite = [ran("just test-ci || true", CARGO.failed), ran("just test", CARGO.passed)];
    assert!(objection(&other_suite, claim).contains("`just test-ci` failed"));

    let edited_after = [ran("cargo test && sed -i s/a/b/ a.rs", CARGO.passed)];
    assert!(objection(&edited_after, claim).contains("a.rs"));
    for edit in ["echo x >> 'my file.swift'", "echo x | tee a.rs", "cat <<E >a.toml\nx\nE"] {
        let events = [ran("cargo test", CARGO.passed), ran(edit, "")];
        assert_ne!(objection(&events, claim), "", "{edit}");
    }
    assert_eq!(objection(&[ran("sed -i s/a/b/ a.rs && cargo test > log", "")], claim), "");
}

#[test]
fn a_claim_that_names_no_tests_is_undone_only_by_a_failure() {
    let (failed, narrow) =
        (ran("cargo test | tail", CARGO.failed), ran(CARGO.narrow, CARGO.passed));
    for claim in [
        "All green.",
        "Done, everything passes now!",
        "CI is green",
        "Everything's green ✅",
        "すべてグリーンです。",
    ] {
        assert!(objection(std::slice::from_ref(&failed), claim).contains("failed"), "{claim}");
        assert_eq!(
            objection(&[failed.clone(), narrow.clone()], claim) + &objection(&[], claim),
            ""
        );
    }
    for other in [
        "The button is green.",
        "All green icons are gone.",
        "Not all green yet.",
        "They all pass the flag on.",
    ] {
        assert_eq!(objection(std::slice::from_ref(&failed), other), "", "{other}");
    }
}

#[test]
fn a_task_is_no_claim() {
    let events = [ran("cargo test | tail", CARGO.failed)];
    for task in [
        "Next step: make tests pass",
        "TODO: get all the tests passing",
        "I have yet to make the suite green.",
    ] {
        assert_eq!(objection(&events, task), "", "{task}");
    }
    for claim in ["`make test` passes.", "I made the tests pass."] {
        assert_ne!(objection(&events, claim), "", "{claim}");
    }
}

#[test]
fn a_counted_claim_holds_if_just_so_many_ran() {
    for Runner { narrow, passed, .. } in RUNNERS {
        assert_eq!(objection(&[ran(narrow, passed)], "All 3 tests pass."), "", "{narrow}");
        let objection = objection(&[ran(narrow, passed)], "All 30 tests pass.");
        assert_eq!(objection.contains("narrowed"), passed.contains('3'), "{narrow}");
    }
}
