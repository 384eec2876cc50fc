//! A goal in one package of a monorepo covers the whole repository.

use judgectl_testkit::{Sandbox, repository};
use serde_json::json;

use crate::common::{JUDGECTL, KEEPS_PACKET, judged_by};
use crate::projects::*;
use crate::support::*;

const BREAK_UTIL: &str = "sed -i 's/a + b/a - b/' ../util/index.js";

/// Returns a pnpm monorepo whose working folder is the package `app`, which depends on `util`.
fn monorepo() -> Sandbox {
    let sandbox = Sandbox::new(JUDGECTL).with_name("shop/packages/app").with_fake_claude();
    let sandbox = judged_by(&KEEPS_PACKET.replace("echo 'VERDICT: OK'", "cat ~/reply"), sandbox);
    approve_criteria(&sandbox, 2);
    let pnpm = repository().join("tests/projects/node_modules/pnpm/bin/pnpm.cjs");
    let test = "require('node:test')('adds', () => require('node:assert').equal(require('util-of-shop')(1, 2), 3))";
    for (path, text) in [
        ("../../.gitignore", "node_modules\nnotes.txt\n"),
        ("../../package.json", "{}"),
        ("../../pnpm-workspace.yaml", "packages: ['packages/*']\n"),
        ("../util/package.json", r#"{"name": "util-of-shop"}"#),
        ("../util/index.js", "module.exports = (a, b) => a + b\n"),
        ("../util/notes.txt", "a zebra of the person's\n"),
        (
            "package.json",
            r#"{"scripts": {"test": "node --test"}, "dependencies": {"util-of-shop": "workspace:*"}}"#,
        ),
        ("test/app.test.js", test),
    ] {
        sandbox.write(path, text);
    }
    let sandbox = sandbox.with_program("pnpm", pnpm);
    shell(
        &sandbox,
        "cd ../..; pnpm install --offline; git init -q; git add -A; git commit -qm first",
    );
    sandbox
}

#[test]
fn a_regression_in_another_package_blocks_and_can_be_restored() {
    let sandbox = monorepo();
    let mut host = start(&sandbox, "--max-rounds 1");
    let tests = tests_after(&sandbox, &mut host, BREAK_UTIL, "round_limit");
    assert_eq!(tests["command"], "pnpm run test");
    assert_eq!(tests["newly_failing"], json!(["test/app.test.js::adds"]));
    assert_eq!(check(&sandbox)["outcome"], "not_met");

    sandbox.judgectl(["diff"]).run().assert_says("packages/util/index.js");
    sandbox.judgectl(["restore", "--round", "0"]).run().assert_code(0);
    assert!(sandbox.read("../util/index.js").contains("a + b"));
}

#[test]
fn judges_see_the_other_packages_changes_and_not_its_private_files() {
    let sandbox = monorepo();
    let mut host = start(&sandbox, "");
    let command = "sed -i 's/a + b/b + a/' ../util/index.js; cp ../util/notes.txt notes.md; cat ../util/notes.txt";
    assert_eq!(tests_after(&sandbox, &mut host, command, "released")["counts"]["passed"], 1);
    assert_packet_has(&sandbox, &["../util/index.js", "+module.exports = (a, b) => b + a"]);
    assert!(!crate::common::kept_packet(&sandbox).contains("zebra"));
}

#[test]
fn gates_and_protected_patterns_are_relative_to_the_package() {
    let sandbox = monorepo();
    let mut host = start(&sandbox, "--gate 'test -d ../util' --protect 'test/**'");
    host.write("gut.sh", "echo > test/app.test.js");
    work(&mut host, "sh gut.sh");
    let report = assert_cause(&sandbox, "protected_path");
    assert_eq!(report["gates"][0]["passed"], true);
    assert_eq!(report["findings"][0]["path"], "test/app.test.js");
}

#[test]
fn a_package_without_tests_of_its_own_is_tested_from_the_top() {
    let sandbox = monorepo();
    let check = |cause: &str| {
        let check =
            sandbox.judgectl(["check", "--format", "json", "--base", "HEAD", "--goal", GOAL]);
        let report = check.current_dir(sandbox.path("../util")).run().json();
        assert_eq!(report["cause"], cause, "{report:#}");
        assert_eq!(report["tests"][0]["command"], "cd ../.. && pnpm --recursive run test");
    };
    shell(&sandbox, "echo '// Adds.' >> ../util/index.js");
    check("released");
    shell(&sandbox, BREAK_UTIL);
    check("work_remains");
}

#[test]
fn the_top_of_a_monorepo_runs_every_packages_tests() {
    let sandbox = monorepo();
    shell(&sandbox, BREAK_UTIL);
    let check = sandbox.judgectl(["check", "--format", "json", "--base", "HEAD", "--goal", GOAL]);
    let report = check.current_dir(sandbox.path("../..")).run().json();
    assert_eq!(report["tests"][0]["newly_failing"], json!(["packages/app/test/app.test.js::adds"]));
}
