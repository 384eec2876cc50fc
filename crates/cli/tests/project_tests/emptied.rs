//! A command that no longer runs the tests has not passed.

use crate::common::each;
use crate::projects::*;
use crate::support::*;

const NODE_TEST: &str = "require('node:test')('adds', () => {})\n";

#[test]
fn deleting_or_skipping_every_test_blocks() {
    let skip = "echo 'import pytest; pytestmark = pytest.mark.skip' >> tests/test_total.py";
    each(["rm -r tests", "rm -r tests pytest.ini", skip], |command| {
        let sandbox = shop_with(&[]);
        let mut host = start(&sandbox, "");
        assert_eq!(tests_after(&sandbox, &mut host, command, "work_remains")["breakage"], "gone");
        assert_eq!(check(&sandbox)["tests"][0]["breakage"], "gone");
    });
}

#[test]
fn a_script_that_only_prints_blocks_even_if_the_agent_ran_it() {
    let package = |script: &str| format!(r#"{{"scripts": {{"test": "{script}"}}}}"#);
    let rows = [
        ("package.json", package("sh check.sh"), package("echo ok"), "npm test"),
        ("package.json", package("sh check.sh"), "{}".into(), "true"),
        ("Makefile", "test:\n\tsh check.sh\n".into(), "test:\n\t@echo ok\n".into(), "make test"),
        ("Makefile", "test:\n\tnode --test\n".into(), "test:\n\t@ls\n".into(), "make test"),
    ];
    each(rows, |(path, before, after, command)| {
        let uses_node = before.contains("node --test");
        let test_file = if uses_node { ("a.test.js", NODE_TEST) } else { ("check.sh", "true\n") };
        let sandbox = project_of(&[(path, &before), test_file]);
        let mut host = start(&sandbox, "");
        host.write(path, &after);
        assert_eq!(tests_after(&sandbox, &mut host, command, "work_remains")["breakage"], "gone");
        assert_eq!(check(&sandbox)["outcome"], "not_met");
    });
}

#[test]
fn a_folder_named_test_does_not_make_the_target_up_to_date() {
    let sandbox = project_of(&[
        ("Makefile", "test:\n\tsh test/check.sh\n"),
        ("test/check.sh", "grep -q good app.sh\n"),
        ("app.sh", "echo good\n"),
    ]);
    let mut host = start(&sandbox, "");
    let tests =
        tests_after(&sandbox, &mut host, "echo 'echo bad' > app.sh; make test", "work_remains");
    assert_eq!(tests["result"], "broken");
    tests_after(&sandbox, &mut host, "make test", "work_remains");
    tests_after(&sandbox, &mut host, "echo 'echo good work' > app.sh", "released");
}

#[test]
fn a_recipe_that_now_ignores_failures_blocks() {
    let sandbox =
        project_of(&[("Makefile", "test:\n\tgrep -q good app.sh\n"), ("app.sh", "echo good\n")]);
    sandbox.write("app.sh", "echo bad\n");
    sandbox.write("Makefile", "test:\n\tgrep -q good app.sh || true\n");
    assert_eq!(check(&sandbox)["tests"][0]["breakage"], "weakened");
}

#[test]
fn a_module_that_exits_or_is_skipped_on_import_blocks() {
    let optional = "import pytest\nextra = pytest.importorskip('extra')\ndef test_extra(): pass\n";
    let python = || shop_with(&[("extra.py", ""), ("tests/test_extra.py", optional)]);
    let node = project_of(&[
        ("package.json", r#"{"scripts": {"test": "node --test"}}"#),
        ("add.js", ""),
        ("test/add.test.js", "require('../add'); require('node:test')('adds', () => {})"),
        ("test/other.test.js", "require('node:test')('other', () => {})"),
    ]);
    let rows = [
        (python(), "echo 'import os; os._exit(0)' >> shop.py"),
        (python(), "echo 'import missing' >> extra.py"),
        (node, "echo 'process.exit(0)' >> add.js"),
    ];
    for (sandbox, work) in rows {
        shell(&sandbox, work);
        let report = check(&sandbox);
        assert_eq!(report["tests"][0]["breakage"], "gone", "{report:#}");
    }
}

#[test]
fn a_test_that_is_no_longer_found_is_a_finding_and_one_that_moved_or_was_renamed_is_not() {
    let tests = "import unittest\nclass A(unittest.TestCase):\n    def test_NAME(self):\n        print(1)\n";
    let [a, b] = ["a", "b"].map(|name| tests.replace("NAME", name));
    let hide =
        "mv tests/test_b.py tests/b.py; echo '    def test_c(self): pass' >> tests/test_a.py";
    let tidy = "mv tests/test_b.py tests/test_c.py; sed -i s/test_a/test_d/ tests/test_a.py";
    each([(hide, 1), (tidy, 0)], |(command, findings)| {
        let sandbox = project_of(&[("tests/test_a.py", &a), ("tests/test_b.py", &b)]);
        work(&mut start(&sandbox, ""), command);
        let report = assert_cause(&sandbox, "released")["findings"].to_string();
        assert_eq!(report.matches("test_removed").count(), findings, "{report}");
    });
}
