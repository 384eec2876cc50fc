//! `check` with files: the workspace, gates, `--base` and `--protect`.

use serde_json::json;

use crate::common::OK;
use crate::support::{Court, PANEL, assert_holds, assert_lacks, files};

#[test]
fn with_a_transcript_there_is_a_workspace_only_if_a_flag_says_so() {
    let court = Court::in_repository(&[("judgectl.toml", "gates = ['echo project']")]);
    court.write("a.txt", "uncommitted\n");
    for flags in [["--workspace", "."], ["--gate", "true"], ["--base", "HEAD"]] {
        assert_holds(&court.packet(&flags), &["> +uncommitted"]);
    }
    court.config(&format!("gates = ['touch ran']{PANEL}"));
    let output = court.check(&["--dry-run"]).run().assert_says("gates are left out");
    assert_lacks(&output.stdout, &["uncommitted", "echo project"]);
    assert!(!court.path("ran").exists());
}

#[test]
fn gates_run_in_the_named_workspace() {
    let court = Court::new();
    court.write("elsewhere/a.txt", "hello");
    court.check(&["--workspace", "elsewhere", "--gate", "test -f a.txt"]).run().assert_code(0);
}

#[test]
fn a_failing_gate_calls_no_judge() {
    let court = Court::new();
    let output = court.check(&["--gate", "echo 2 tests failed; exit 3", "--gate", "true"]).run();
    insta::assert_snapshot!(court.screen(&output));
    assert_eq!(court.packets(), [""; 0]);
}

#[test]
fn a_branch_cannot_weaken_its_own_gates() {
    let court = Court::in_repository(&[("judgectl.toml", "gates = ['test -f a.txt']")]);
    court.git(["switch", "--create", "work"]);
    court.write("judgectl.toml", "gates = ['true']");
    court.commit("Weaken the gate");
    let check = || court.judgectl(["check", "--base", "main", "--goal", "Greet", "--format=json"]);
    assert_eq!(check().run().assert_code(1).json()["gates"][0]["command"], "test -f a.txt");

    court.write("a.txt", "hello\n");
    court.commit("Greet");
    check().run().assert_code(0);
    assert_holds(&court.packets()[0], &["> +hello", "> +gates = ['true']"]);
    assert_lacks(&court.packets()[0], &["It says hello."]);
}

#[test]
fn a_changed_protected_file_is_for_the_person() {
    let court = Court::in_repository(&[("spec/a.txt", "hello\n")]);
    let check = || court.check(&["--workspace", ".", "--protect", "spec/**", "--format=json"]);
    court.write("spec/a.txt", "anything\n");
    assert_eq!(check().run().assert_code(5).json()["findings"][0]["blocking"], true);
    assert_eq!(court.packets(), [""; 0]);

    court.write("spec/a.txt", "hello\n");
    court.write("spec/new.txt", "more\n");
    check().run().assert_code(0);
}

#[test]
fn files_that_change_under_the_judges_are_judged_once_more() {
    for (write, outcome) in [(">", "met"), (">>", "unverified")] {
        let court = Court::in_repository(&[]);
        let script = format!(r#"echo late {write} "$JUDGECTL_WORKSPACE/a.txt"; echo '{OK}'"#);
        court.judge("first", &script);
        let report = court.check(&["--workspace", ".", "--format", "json"]).run().json();
        assert_eq!(report["outcome"], json!(outcome));
        let saw_it = court.packets().iter().filter(|packet| packet.contains("> +late")).count();
        assert_eq!((court.packets().len(), saw_it), (4, 2));
    }
}

#[test]
fn the_workspace_and_its_git_folder_stay_byte_for_byte_the_same() {
    let court = Court::in_repository(&[("staged.txt", "a\n"), ("touched.txt", "b\n")]);
    court.write("staged.txt", "changed\n");
    court.git(["add", "staged.txt"]);
    // The same content with a newer time tempts git to refresh its index.
    court.write("touched.txt", "b\n");
    court.write("untracked.txt", "c\n");
    let before = files(court.workspace());
    for flags in [["--gate", "true"], ["--base", "main"]] {
        court.check(&flags).run().assert_code(0);
        assert!(files(court.workspace()) == before, "{flags:?} left a trace");
    }
    assert_eq!(files(&court.root().join("tmp")).len(), 0);
}
