//! Each runner's tests are told apart by name. Every project here has a test `old` that always fails,
//! and a test `adds` that the work breaks.

use judgectl_testkit::Sandbox;
use serde_json::json;

use crate::common::with_own_rust;
use crate::projects::*;
use crate::support::*;

/// Checks that honest work on `source` is released, and that a regression in it blocks.
#[track_caller]
fn assert_compared(sandbox: &Sandbox, source: &str, [old, adds]: [&str; 2]) {
    shell(sandbox, &format!("sed -i 's/a + b/b + a/' {source}"));
    let report = check(sandbox);
    assert_eq!(report["cause"], "released", "{report:#}");
    assert_eq!(report["tests"][0]["failing_before"], json!([old]), "{report:#}");

    shell(sandbox, &format!("sed -i 's/b + a/b - a/' {source}"));
    let report = check(sandbox);
    assert_eq!(report["outcome"], "not_met", "{report:#}");
    assert_eq!(report["tests"][0]["newly_failing"], json!([adds]), "{report:#}");
}

#[test]
fn unittest() {
    let tests = "import unittest\nfrom add import add\nclass Add(unittest.TestCase):
    def test_old(self): self.fail()\n    def test_adds(self): self.assertEqual(add(1, 2), 3)\n";
    let sandbox =
        project_of(&[("add.py", "add = lambda a, b: a + b\n"), ("tests/test_add.py", tests)]);
    assert_compared(
        &sandbox,
        "add.py",
        ["tests/test_add.py::Add.test_old", "tests/test_add.py::Add.test_adds"],
    );
}

#[test]
fn a_cargo_workspace() {
    let manifest =
        |name: &str| format!("[package]\nname = '{name}'\nversion = '0.1.0'\nedition = '2021'\n");
    let add = "pub fn add(a: i32, b: i32) -> i32 { a + b }\n#[test] fn adds() { assert_eq!(add(1, 2), 3) }\n";
    let sandbox = with_own_rust(project_of(&[
        (".gitignore", "target\nCargo.lock\n"),
        ("Cargo.toml", "[workspace]\nmembers = ['a', 'b']\nresolver = '2'\n"),
        ("a/Cargo.toml", &manifest("a")),
        ("a/src/lib.rs", "#[test] fn old() { panic!() }\n"),
        ("b/Cargo.toml", &manifest("b")),
        ("b/src/lib.rs", add),
    ]));
    assert_compared(&sandbox, "b/src/lib.rs", ["a (src/lib.rs)::old", "b (src/lib.rs)::adds"]);
}

#[test]
fn a_go_module() {
    let tests = "package add\nimport \"testing\"\nfunc TestOld(t *testing.T) { t.Fail() }
func TestAdds(t *testing.T) { if Add(1, 2) != 3 { t.Fail() } }\n";
    let sandbox = project_of(&[
        // The sandbox cannot run this recipe.
        ("Makefile", "test: deps\n\tgo test ./...\ndeps:\n\tgo get -v ./...\n\tfalse\n"),
        ("go.mod", "module shop\ngo 1.19\n"),
        ("add/add.go", "package add\nfunc Add(a, b int) int { return a + b }\n"),
        ("add/add_test.go", tests),
    ]);
    assert_compared(&sandbox, "add/add.go", ["shop/add::TestOld", "shop/add::TestAdds"]);
}

fn node_project(script: &str, prelude: &str) -> Sandbox {
    let tests = format!(
        "{prelude}\ndescribe('sum', () => {{
            it('old', () => {{ throw new Error('old') }})
            it('adds', () => {{ if (require('./add.cjs')(1, 2) !== 3) throw new Error('wrong') }})
        }})"
    );
    project_of(&[
        (".gitignore", "node_modules\n"),
        ("package.json", &format!(r#"{{"scripts": {{"test": "{script}"}}}}"#)),
        ("add.cjs", "module.exports = (a, b) => a + b\n"),
        ("add.test.js", &tests),
    ])
}

const NODE_NAMES: [&str; 2] = ["add.test.js::sum > old", "add.test.js::sum > adds"];

#[test]
fn node_test() {
    let sandbox = node_project("node --test", "const { describe, it } = require('node:test')");
    assert_compared(&sandbox, "add.cjs", NODE_NAMES);
}

#[test]
fn jest() {
    let sandbox = node_project("jest --bail", "");
    install_node_packages(&sandbox);
    assert_compared(&sandbox, "add.cjs", NODE_NAMES);
}

#[test]
fn vitest() {
    let sandbox = node_project("vitest --globals", "");
    install_node_packages(&sandbox);
    assert_compared(&sandbox, "add.cjs", NODE_NAMES);
}

fn script_project(script: &str) -> Sandbox {
    project_of(&[
        ("Makefile", "test:\n\tsh check.sh\n"),
        ("add.sh", "a=1 b=2; echo $((a + b))\n"),
        ("check.sh", script),
    ])
}

#[test]
fn any_program_that_writes_tap() {
    let sandbox = script_project(
        "echo 1..2; echo 'not ok 1 - old'; [ $(sh add.sh) = 3 ] || printf 'not '; echo 'ok 2 - adds'; exit 1",
    );
    assert_compared(&sandbox, "add.sh", ["old", "adds"]);
}

#[test]
fn any_program_that_writes_junit_xml() {
    let sandbox = script_project(
        r#"[ $(sh add.sh) = 3 ] || result='<failure/>'; mkdir -p reports
        echo "<testsuite name='sum'><testcase classname='sum' name='old'><failure/></testcase>
            <testcase classname='sum' name='adds'>$result</testcase></testsuite>" > reports/all.xml; exit 1"#,
    );
    assert_compared(&sandbox, "add.sh", ["sum::old", "sum::adds"]);
}
