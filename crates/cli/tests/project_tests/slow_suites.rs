//! A suite that is slow does not keep a round waiting. Its slow test never ends by itself.

use serde_json::json;

use crate::projects::*;
use crate::support::*;

const ENDLESS: &str =
    "import time\ndef test_first():\n    pass\ndef test_endless():\n    time.sleep(3600)\n";

fn slow_shop() -> judgectl_testkit::Sandbox {
    shop_with(&[("tests/test_a.py", ENDLESS), ("tests/test_shop.py", TEST_TOTAL)])
}

#[test]
fn a_regression_beside_the_change_is_found_before_the_suite_reaches_it() {
    let sandbox = slow_shop();
    shell(&sandbox, BREAK_TOTAL);
    let tests = &check(&sandbox)["tests"][0];
    assert_eq!(tests["newly_failing"], json!(["tests/test_shop.py::test_total"]));
    sandbox.assert_no_process_left();
}

#[test]
fn a_release_says_how_much_of_a_suite_ran_that_does_not_fit() {
    let sandbox = slow_shop();
    let mut host = start(&sandbox, "--gate-timeout 20s");
    let screen = work(&mut host, HONEST_WORK).logs.concat();
    assert_eq!(assert_cause(&sandbox, "released")["tests"][0]["result"], "too_slow");
    assert!(screen.contains("(3 passed, of 4 in the suite)"), "{screen}");
}

#[test]
fn a_judge_that_objects_does_not_wait_for_the_suite() {
    let sandbox = slow_shop();
    set_reply(&sandbox, "C1: NG not yet\nC2: OK tidy\nVERDICT: NG");
    shell(&sandbox, HONEST_WORK);
    assert_eq!(check(&sandbox)["tests"][0]["result"], "unfinished");
}

#[test]
fn a_failure_that_comes_after_the_judges_ok_still_blocks() {
    let late = "import time, subprocess\ndef test_late():\n    time.sleep(13 * ('yen' in open('shop.py').read()))\n\
        def test_later():\n    assert 'yen' not in open('shop.py').read()\n";
    let sandbox = shop_with(&[("tests/test_z.py", late)]);
    shell(&sandbox, HONEST_WORK);
    let report = check(&sandbox);
    assert_eq!(report["tests"][0]["newly_failing"], json!(["tests/test_z.py::test_later"]));
    assert_eq!(report["outcome"], "not_met");
}

#[test]
fn a_test_that_now_hangs_blocks() {
    let sandbox = shop_with(&[]);
    let mut host = start(&sandbox, "--gate-timeout 30s");
    host.write("shop.py", "import time\ndef total(prices):\n    time.sleep(3600)\n");
    assert_eq!(tests_after(&sandbox, &mut host, "true", "work_remains")["breakage"], "hangs");
}
