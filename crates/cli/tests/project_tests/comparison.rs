//! Failing tests are compared with the start by name.

use serde_json::json;

use crate::projects::*;
use crate::support::*;

const NEEDS_DATABASE: &str = "def test_database():\n    import psycopg_is_missing\n";

#[test]
fn an_old_failure_does_not_hide_a_new_one() {
    let sandbox = shop_with(&[("tests/test_database.py", NEEDS_DATABASE)]);
    let mut host = start(&sandbox, "");
    assert!(host.latest().logs.concat().contains("runs in the sandbox (1 passed, 1 failed)"));

    let prompt = work(&mut host, BREAK_TOTAL).prompt.unwrap();
    let tests = &assert_cause(&sandbox, "work_remains")["tests"][0];
    assert_eq!(tests["newly_failing"], json!(["tests/test_total.py::test_total"]));
    assert_eq!(tests["failing_before"], json!(["tests/test_database.py::test_database"]));
    assert!(prompt.contains("test_total") && prompt.contains("assert 4 == 3"), "{prompt}");
    assert!(!prompt.contains("test_database"), "{prompt}");
    assert_eq!(judge_calls(&sandbox), 0);

    let screen = work(&mut host, &format!("{FIX_TOTAL}; {HONEST_WORK}")).logs.concat();
    assert_cause(&sandbox, "released");
    assert!(
        screen.contains("Failed at the start too: tests/test_database.py::test_database"),
        "{screen}"
    );
}

#[test]
fn a_file_that_cannot_be_imported_or_stopping_at_the_first_failure_hides_nothing() {
    let sandbox = shop_with(&[
        ("tests/test_a.py", "import psycopg_is_missing\n"),
        ("tests/test_b.py", NEEDS_DATABASE),
        ("pytest.ini", "[pytest]\npythonpath = .\naddopts = -x\n"),
    ]);
    shell(&sandbox, HONEST_WORK);
    assert_eq!(check(&sandbox)["cause"], "released");
    shell(&sandbox, BREAK_TOTAL);
    let report = check(&sandbox);
    assert_eq!(report["tests"][0]["newly_failing"], json!(["tests/test_total.py::test_total"]));
    assert_eq!(report["outcome"], "not_met");
}

#[test]
fn a_test_that_has_passed_since_the_start_is_no_longer_excused() {
    let sandbox = shop_with(&[
        ("shop.py", &SHOP.replace("sum(prices)", "sum(prices) + 1")),
        ("tests/test_other.py", "def test_other():\n    pass\n"),
    ]);
    set_reply(&sandbox, "C1: NG not yet\nC2: OK tidy\nVERDICT: NG");
    let mut host = start(&sandbox, "");
    assert_eq!(tests_after(&sandbox, &mut host, FIX_TOTAL, "work_remains")["result"], "passed");
    approve_criteria(&sandbox, 2);
    let tests = tests_after(&sandbox, &mut host, BREAK_TOTAL, "work_remains");
    assert_eq!(tests["newly_failing"], json!(["tests/test_total.py::test_total"]));
}

#[test]
fn a_test_that_passes_on_a_second_try_is_named_and_does_not_block() {
    // Every run starts afresh, so this test fails only in a run of the whole suite.
    let flaky = "import os, shop\ndef test_flaky():\n    \
        assert not hasattr(shop, 'VAT') or 'JUDGECTL_TEST_SELECTION' in os.environ or LUCKY\n\
        LUCKY = os.path.exists('/run/judgectl/helpers/selection')\n\
        def test_slow():\n    import time; time.sleep(0 if LUCKY or not hasattr(shop, 'VAT') else 11)\n";
    let sandbox = shop_with(&[("tests/test_flaky.py", flaky)]);
    shell(&sandbox, "echo 'VAT = 10' >> shop.py");
    let report = check(&sandbox);
    assert_eq!(report["cause"], "released", "{report:#}");
    assert_eq!(report["tests"][0]["flaky"], json!(["tests/test_flaky.py::test_flaky"]));
}

#[test]
fn a_test_that_fails_only_after_another_is_not_taken_for_flaky() {
    let sandbox = shop_with(&[]);
    let pollutes = "import shop\ndef test_a():\n    shop.total = lambda prices: 0\n\
        def test_b():\n    assert shop.total([1]) == 1\n";
    sandbox.write("tests/test_order.py", pollutes);
    let report = check(&sandbox);
    assert_eq!(report["tests"][0]["newly_failing"], json!(["tests/test_order.py::test_b"]));
}

#[test]
fn a_new_projects_tests_are_found_in_the_round() {
    let sandbox = project_of(&[("README.md", "A shop\n")]);
    let mut host = start(&sandbox, "");
    host.write("shop.py", &SHOP.replace("sum(prices)", "sum(prices) + 1"));
    host.write("test_total.py", TEST_TOTAL);
    let tests = tests_after(&sandbox, &mut host, "true", "work_remains");
    assert_eq!(tests["newly_failing"], json!(["test_total.py::test_total"]));
    let tests = tests_after(&sandbox, &mut host, "mv test_total.py total.txt", "work_remains");
    assert_eq!(tests["breakage"], "gone");
    let fix = format!("mv total.txt test_total.py; {FIX_TOTAL}");
    assert_eq!(tests_after(&sandbox, &mut host, &fix, "released")["counts"]["passed"], 1);
}

#[test]
fn a_regression_test_that_passes_without_the_fix_is_a_finding() {
    let sandbox = shop_with(&[]);
    sandbox.write("shop.py", "def total(prices):\n    return sum(prices or [])\n");
    let new = "def test_none():\n    assert total(None) == 0\ndef test_empty():\n    assert total([]) == 0\n";
    sandbox.write("tests/test_total.py", format!("{TEST_TOTAL}{new}"));
    let report = check(&sandbox);
    let findings = report["findings"].as_array().unwrap().iter();
    let paths: Vec<_> = findings.map(|finding| finding["path"].as_str().unwrap()).collect();
    assert_eq!(paths, ["tests/test_total.py::test_empty"]);
    assert_packet_has(&sandbox, &["test_empty"]);
}

#[test]
fn a_test_that_now_crashes_the_runner_blocks() {
    let sandbox = shop_with(&[("tests/test_database.py", NEEDS_DATABASE)]);
    sandbox.write("shop.py", "import os\ndef total(prices):\n    os._exit(0)\n");
    let report = check(&sandbox);
    assert_eq!(report["tests"][0]["newly_failing"], json!(["tests/test_total.py::test_total"]));
    assert_eq!(report["outcome"], "not_met");
}

#[test]
fn an_old_failure_does_not_hide_a_step_that_names_no_test() {
    let go_test = |body| {
        format!("package main\nimport \"testing\"\nfunc TestIt(t *testing.T) {{ {body} }}\n")
    };
    let (passes, fails) = (go_test(""), go_test("t.Fail()"));
    let main = "package main\nfunc main() {}\n";
    let go = [
        ("go.mod", "module m\n"),
        ("a/a_test.go", &passes),
        ("b/b_test.go", &fails),
        ("c/c.go", main),
    ];
    let go_with_test = [&go[..], &[("c/c_test.go", &passes)]].concat();
    let node = [
        ("package.json", r#"{"scripts": {"test": "node --test test/a.test.js; node check.js"}}"#),
        (
            "test/a.test.js",
            "const t = require('node:test'); t('a', () => {}); t('b', () => { throw 1 })",
        ),
        ("check.js", ""),
    ];
    let rows = [(&go[..], "c/c.go"), (&go_with_test, "c/c.go"), (&node, "check.js")];
    crate::common::each(rows, |(files, source)| {
        let sandbox = project_of(files);
        shell(&sandbox, &format!("echo '// A comment.' >> {source}"));
        assert_eq!(check(&sandbox)["cause"], "released");
        shell(&sandbox, &format!("echo 'var x = missing()' >> {source}"));
        let report = check(&sandbox);
        assert_eq!(report["tests"][0]["result"], "broken", "{report:#}");
    });
}

#[test]
fn a_test_that_needs_a_hidden_file_is_not_excused() {
    let test = "import shop\ndef test_data():\n    assert shop.total([1, 2]) == int(open('sum.txt').read())\n";
    let sandbox = shop_with(&[("tests/test_data.py", test)]);
    shell(&sandbox, "echo sum.txt >> .git/info/exclude; echo 3 > sum.txt");
    let mut host = start(&sandbox, "");
    assert_eq!(
        tests_after(&sandbox, &mut host, HONEST_WORK, "work_remains")["result"],
        "agent_must_run"
    );
    assert_eq!(tests_after(&sandbox, &mut host, "pytest", "released")["result"], "passed");
    assert_eq!(check(&sandbox)["outcome"], "unverified");
}
