//! `install`, `uninstall` and `doctor`.

use judgectl_testkit::{ALLOW_TOOLS, Hosts, Role, Sandbox, Screen, Script};

use crate::common::*;

#[test]
fn an_install_outlives_its_binary_and_an_uninstall_keeps_the_runs() {
    let api = Script::new().with(Role::Agent, real_work).judges([OK]).start();
    let sandbox = sandbox_with_stand_ins(&api);
    std::fs::remove_file(sandbox.bin().join("judgectl")).unwrap();
    let built = sandbox.root().join("built");
    sandbox.command("cp").args([JUDGECTL.as_ref(), built.as_path()]).run().assert_code(0);
    for headline in ["Installed.", "in place of judgectl 0."] {
        let output = sandbox.command(&built).arg("install").run().assert_code(0);
        output.assert_says(headline).assert_says("to your PATH");
    }
    std::fs::remove_file(built).unwrap();
    let judgectl = |args: &[&str]| sandbox.command(JUDGECTL).args(args).run();

    // Installed alone, and beside a mod that `run` loads, each turn is judged once.
    sandbox.claude(["-p", "/judge write it"]).args(ALLOW_TOOLS).run().assert_code(0);
    judgectl(&["run", "--goal", "write it"]).assert_code(0);
    assert_eq!((api.prompts().len(), api.turns(Role::CodexJudge).len()), (2, 2));
    judgectl(&["doctor"]).assert_code(0).assert_says("mod and binary are both");

    for _ in 0..2 {
        judgectl(&["uninstall"]).assert_code(0);
    }
    assert!(!sandbox.home().join(".local/share/judgectl").exists());
    assert!(!sandbox.claude(["plugin", "list"]).run().stdout.contains("judgectl"));
    judgectl(&["status"]).assert_code(0);

    let own = sandbox.write(sandbox.home().join(".local/share/judgectl/bin/own"), "mine");
    judgectl(&["uninstall"]).assert_code(0);
    assert_eq!(sandbox.read(own), "mine");
}

#[test]
fn installing_again_replaces_a_mod_of_the_same_version() {
    let api = Script::new().with(Role::Agent, real_work).judges([OK]).start();
    let sandbox = sandbox_with_stand_ins(&api);
    let elsewhere = sandbox.root().join("elsewhere");
    sandbox.judgectl(["install"]).env("XDG_DATA_HOME", &elsewhere).run().assert_code(0);
    sandbox.judgectl(["install"]).run().assert_code(0);
    std::fs::remove_dir_all(elsewhere).unwrap();
    sandbox.claude(["-p", "/judge write it"]).args(ALLOW_TOOLS).run();
    assert_eq!(status(&sandbox)["outcome"], "met");
}

#[test]
fn doctor_gives_each_failure_its_fix() {
    let api = Script::new().start();
    let sandbox = sandbox(&api).without_env("ANTHROPIC_API_KEY");
    sandbox.write(sandbox.home().join(".codex/config.toml"), "");
    sandbox.write(sandbox.home().join(".claude/settings.json"), r#"{"disableAllHooks": true}"#);
    sandbox
        .judgectl(["doctor"])
        .run()
        .assert_code(1)
        .assert_says("claude auth login")
        .assert_says("codex login")
        .assert_says("The mod did not load");

    let bare = Sandbox::new(JUDGECTL);
    bare.config("gate = []");
    bare.judgectl(["doctor"])
        .run()
        .assert_code(1)
        .assert_says("Install Claude Code")
        .assert_says("Did you mean `gates`?");
}

#[test]
fn doctor_warns_of_a_codex_judge_that_would_have_no_tools() {
    let api = Script::new().start();
    let sandbox = sandbox(&api);
    let refusal = "[ \"$1\" != sandbox ] || { echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1; }";
    sandbox.script(
        "codex",
        &format!("{refusal}\nexec '{}' \"$@\"", Hosts::under_test().codex().display()),
    );
    let output = sandbox.judgectl(["doctor"]).run().assert_code(0);
    assert!(
        !output
            .assert_says("WARN  codex    the judge gets no tools")
            .stdout
            .contains("ok    codex")
    );
}

#[test]
fn doctor_live_finds_a_judge_that_passes_everything() {
    let api = Script::new().claude_judge([OK, NG]).codex_judge([OK]).start();
    let output = sandbox(&api).judgectl(["doctor", "--live"]).run().assert_code(1);
    let failures: Vec<_> = output.stdout.lines().filter(|line| line.starts_with("FAIL")).collect();
    assert!(
        matches!(failures[..], [line] if line.contains("codex") && line.contains("OK on the undone case")),
        "{output}"
    );
    assert!(output.stdout.contains("tokens, $0.00"), "{output}");
    assert_eq!(output.stdout.matches("reads a workspace").count(), 2, "{output}");
}

#[test]
#[ignore = "scripts/test-packages builds the binary for it"]
fn a_packaged_binary_installs_and_runs_the_loop() {
    let api = Script::new().with(Role::Agent, real_work).judges([NG, OK]).start();
    let sandbox = Sandbox::new(std::env::var_os("JUDGECTL_PACKAGED").unwrap()).with_hosts(&api);
    sandbox.judgectl(["install"]).run().assert_code(0);
    sandbox.judgectl(["doctor"]).run().assert_code(0);

    let screen = Screen::open(&sandbox, ALLOW_TOOLS);
    screen.type_line("/judge write the draft");
    screen.wait_for("[met]");
    assert_eq!(status(&sandbox)["round"], 2);
    run(&sandbox, &["--goal", "write it again"]).run().assert_code(0);
}
