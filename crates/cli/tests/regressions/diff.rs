//! The diff holds every change of the work, and nothing else.

use judgectl_testkit::{FakeHost, Output, Sandbox};

use crate::common::{each, kept_packet};
use crate::support::*;

const CACHE_TAG: &str = "Signature: 8a477f597d28d172789f06886806bc55";

/// Has the agent run `setup` and write a new source file in `folder`, which must reach the judge.
fn assert_new_source_is_shown(folder: &str, setup: &str) {
    each([true, false], |has_git| {
        let sandbox = if has_git { project() } else { plain_project() };
        let mut host = start(&sandbox, "");
        work(&mut host, &format!("mkdir -p {folder}; {setup}; echo 'x = 1' > {folder}/new.py"));
        assert_packet_has(&sandbox, &["+x = 1"]);
    });
}

#[test]
fn new_source_in_a_folder_named_venv_is_shown() {
    assert_new_source_is_shown("src/venv", "true");
}

#[test]
fn new_source_beside_a_cache_tag_is_shown() {
    assert_new_source_is_shown("src/cache", &format!("echo {CACHE_TAG} > src/cache/CACHEDIR.TAG"));
}

#[test]
fn a_cache_tag_does_not_hide_new_source_from_check() {
    let sandbox = project();
    sandbox.write("src/venv/one.py", "x = 1\n");
    sandbox.write("src/cache/CACHEDIR.TAG", CACHE_TAG);
    sandbox.write("src/cache/two.py", "y = 2\n");
    check_against(&sandbox, "HEAD").assert_code(0);
    assert_packet_has(&sandbox, &["src/venv/one.py", "+x = 1", "src/cache/two.py", "+y = 2"]);
}

#[test]
fn an_ignored_environment_stays_out_of_the_diff() {
    let sandbox = project();
    sandbox.write(".gitignore", "venv/\n");
    let mut host = start(&sandbox, "");
    work(&mut host, "mkdir venv; echo 'x = 1' > venv/library.py");
    assert!(!kept_packet(&sandbox).contains("+x = 1"));
}

#[test]
fn a_deleted_added_folder_shows_as_removed_files() {
    each(["rm -r ../library", "mv ../library ../elsewhere"], |command| {
        let sandbox = project();
        sandbox.write("../library/one.txt", "first file\n");
        sandbox.write("../library/inner/two.txt", "second file\n");
        let mut host = FakeHost::open_with(&sandbox, ["--add-dir", "../library"]);
        set_goal(&mut host, "");
        work(&mut host, command);
        assert_packet_has(&sandbox, &["library/one.txt", "library/inner/two.txt"]);
    });
}

/// Returns a clone of depth 1 on the branch `feature`. Since that forked, `main` has gained a file.
fn shallow_clone() -> Sandbox {
    let sandbox = project();
    shell(
        &sandbox,
        r#"git switch -qc feature; echo mine > feature.txt; git add -A; git commit -qm Feature
        git switch -q main; echo theirs > upstream.txt; git add -A; git commit -qm Upstream
        cd ..; mv workspace origin
        git clone -q --depth 1 --no-single-branch --branch feature "file://$PWD/origin" workspace"#,
    );
    sandbox
}

fn check_against(sandbox: &Sandbox, base: &str) -> Output {
    sandbox.judgectl(["check", "--base", base, "--goal", GOAL]).run()
}

#[test]
fn a_shallow_clone_without_the_merge_base_is_refused() {
    let sandbox = shallow_clone();
    check_against(&sandbox, "origin/main").assert_code(2).assert_says("git fetch --unshallow");
    assert_eq!(judge_calls(&sandbox), 0);
}

#[test]
fn the_clone_is_judged_once_it_has_its_history() {
    let sandbox = shallow_clone();
    sandbox.git(["fetch", "--unshallow"]);
    check_against(&sandbox, "origin/main").assert_code(0);
    assert_packet_has(&sandbox, &["+mine"]);
    assert!(!kept_packet(&sandbox).contains("upstream.txt"));
}

#[test]
fn a_shallow_clone_with_the_merge_base_is_judged() {
    let sandbox = shallow_clone();
    sandbox.write("feature.txt", "newer\n");
    sandbox.commit("Go on");
    check_against(&sandbox, "origin/feature").assert_code(0);
    assert_packet_has(&sandbox, &["-mine", "+newer"]);
}

#[test]
fn a_merged_change_outside_a_sparse_checkout_is_named_and_the_coverage_is_partial() {
    let sandbox = project();
    shell(&sandbox, "git switch -c side; mkdir far; echo words > far/b.txt");
    sandbox.commit("Add a far file");
    shell(&sandbox, "git switch main; git sparse-checkout set tests");
    let mut host = start(&sandbox, "");
    work(&mut host, "git merge side; echo more >> state.txt");
    assert_packet_has(&sandbox, &["outside the workspace:\n> far/b.txt"]);
    let coverage = &assert_cause(&sandbox, "released")["coverage"];
    assert_eq!([&coverage["files"], &coverage["whole"]], [2, 1]);
}
