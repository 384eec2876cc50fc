//! Trials with the real hosts: as judges, on the screen, and as the source of bubblewrap.

use std::fs;
use std::os::unix::fs::symlink;

use judgectl_testkit::{Role, Script, wait_until};

use crate::common::rounds::*;
use crate::common::*;

#[test]
fn the_bubblewrap_of_codex_stands_in_and_one_in_the_workspace_never_does() {
    let sandbox = asking(&["echo it ran"], bare().with_codex());
    let planted = sandbox.script("bwrap", &format!("touch {}/used", sandbox.root().display()));
    fs::rename(planted, sandbox.path("bwrap")).unwrap();
    sandbox.script("bwrap", "echo 'bwrap: Unknown option --overlay-src' >&2; exit 1");
    let path =
        format!("{}:.:{}:/usr/bin:/bin", sandbox.workspace().display(), sandbox.bin().display());
    let report = check(&sandbox).env("PATH", path).run().assert_code(0).json();
    assert_eq!(report["trials"][0]["output"], "it ran");
    assert!(!sandbox.root().join("used").exists());
}

#[test]
fn both_judges_see_a_new_picture_and_judge_without_one_that_is_refused() {
    const PNG: &[u8] =
        b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01\0\0\0\x01\x08\x06\0\0\0\x1f\x15\xc4\x89\
        \0\0\0\rIDATx\xdacd`\xf8_\x0f\0\x02\x87\x01\x80\xebG\xba\x92\0\0\0\0IEND\xaeB`\x82";
    let count = |request: &judgectl_testkit::Request| {
        request.body.to_string().matches("iVBORw0KGgo").count()
    };
    each([false, true], |is_refused| {
        let judge =
            move |request: &judgectl_testkit::Request| match is_refused && count(request) > 0 {
                true => judgectl_testkit::Fault::Rejected("this model takes text only").into(),
                false => judgectl_testkit::say(OK),
            };
        let api =
            Script::new().with(Role::ClaudeJudge, judge).with(Role::CodexJudge, judge).start();
        let sandbox = sandbox(&api);
        sandbox.write("old.png", PNG);
        sandbox.commit("Add a picture");
        sandbox.write("画面, new.png", PNG);
        sandbox.write("text.png", "no picture");
        symlink(sandbox.write("../private.png", PNG), sandbox.path("link.png")).unwrap();
        settled(&sandbox, check(&sandbox).run(), 0);
        for role in [Role::ClaudeJudge, Role::CodexJudge] {
            let first = &api.requests(role)[0];
            assert_eq!(count(first), 1, "{role:?}");
            assert!(first.text().contains("> 画面, new.png"));
        }
    });
}

#[test]
fn the_band_gives_each_trial_and_esc_ends_the_one_that_runs() {
    let (api, mark) = (Script::new().start(), own_mark(3));
    let sandbox = asking(&["exit 4", &format!("sleep {mark}")], sandbox(&api));
    let screen = sandbox.screen();
    screen.type_line("/judge it runs");
    screen.wait_for("Trial for script (exit 4, ");
    screen.wait_for(&format!("Trial for script (running) sleep {mark}"));
    wait_until("the trial runs", || running(&mark) == 1);
    screen.press("Escape");
    screen.wait_for("The goal is still active");
    wait_until("the trial is gone", || running(&mark) == 0);
}
