//! What the mod does when judgectl cannot write its state, or is of another version.

use std::fs;

use judgectl_testkit::{Script, bash, repository};

use crate::common::rounds::*;
use crate::common::*;

#[test]
fn a_disk_that_fills_releases_nothing_and_loses_nothing() {
    let api = Script::new().agent([bash("touch ../full").then("Done.")]).start();
    let sandbox = judged_by(SAYS_OK, sandbox(&api));
    fillable(&sandbox);
    headless(&sandbox, "/judge write it")
        .args(["--output-format", "stream-json", "--verbose"])
        .run()
        .assert_says("NOT verified")
        .assert_says("Free some disk space");
    assert_eq!(api.prompts().len(), 1);

    fs::remove_file(sandbox.path("../full")).unwrap();
    let report = status(&sandbox);
    assert_eq!(report["outcome"], "unverified");
    resumed(&sandbox, &report, "/judge-resume").run().assert_code(0).assert_says("Goal met");
    sandbox.assert_no_process_left();
}

#[test]
fn a_mod_of_another_version_starts_no_turn() {
    let api = Script::new().start();
    let sandbox = judged_by(SAYS_OK, sandbox(&api));
    sandbox.command("cp").arg("-r").arg(repository().join("mod")).arg("..").run().assert_code(0);
    let build = sandbox.read("../mod/build.ts").replace(env!("CARGO_PKG_VERSION"), "0.0.1");
    sandbox.write("../mod/build.ts", build);
    let output = sandbox.claude(["-p", "/judge write it", "--plugin-dir", "../mod"]).run();
    output.assert_code(6).assert_says("version 0.0.1").assert_says("run `judgectl install`");
    assert!(api.prompts().is_empty());
}
