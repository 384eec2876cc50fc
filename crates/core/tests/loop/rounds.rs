//! Which checks a round runs, and what it makes of the files that change meanwhile.

use crate::fake_workspace::*;
use crate::*;

#[test]
fn gates_that_write_nothing_run_once_and_a_formatter_runs_twice() {
    for (effects, passes) in [(&[][..], 1), (&[GateEffect::Formats("config.json")], 2)] {
        let mut workspace = FakeWorkspace::new(effects);
        let (decision, result) = workspace.write("config.json").round(Some("sh x"));
        assert_eq!((decision, paths_in_diff(&result)), (Decision::Released, vec!["config.json"]));
        assert_eq!(workspace.passes.len(), passes);
    }
}

#[test]
fn the_gates_own_output_is_learned_once_and_then_only_named() {
    for effect in [GateEffect::Rewrites("lcov.info"), GateEffect::WritesNewLog] {
        let mut workspace = FakeWorkspace::new(&[effect]);
        for passes in [4, 1] {
            let (decision, result) = workspace.round(Some("sh x"));
            assert_eq!((decision, workspace.passes.len()), (Decision::Released, passes));
            assert!(
                paths_in_diff(&result).is_empty() && !result.evidence.written_by_gates.is_empty()
            );
        }
    }
}

#[test]
fn files_that_change_in_every_pass_or_during_both_judgings_release_nothing() {
    for outside_writes in
        [&[(1, "a"), (2, "b.txt"), (3, "config.json")][..], &[(2, "a"), (4, "config.json")]]
    {
        let mut workspace = FakeWorkspace::new(&[]);
        workspace.outside_writes = outside_writes.into();
        let (decision, result) = workspace.round(Some("sh x"));
        assert_eq!(decision, Decision::FilesMoving);
        assert_eq!(result.round.facts.moving, ["config.json"]);
    }
}

#[test]
fn a_protected_file_halts_until_that_very_change_is_accepted() {
    for effect in
        [GateEffect::Formats("tests/expected.json"), GateEffect::Rewrites("tests/expected.json")]
    {
        let mut workspace = FakeWorkspace::new(&[effect]);
        assert_eq!(
            workspace.write("tests/expected.json").round(Some("sh x")).0,
            Decision::ProtectedPath
        );
        workspace.accepted = workspace.history.protected.clone();
        assert_eq!(workspace.round(None).0, Decision::Released);
        assert_eq!(
            workspace.write("tests/expected.json").round(Some("sh x")).0,
            Decision::ProtectedPath
        );
    }
}

#[test]
fn what_gates_write_is_no_progress_even_if_the_agents_test_run_wrote_it_too() {
    for is_green in [true, false] {
        let mut workspace = FakeWorkspace {
            gate: gate(is_green, ""),
            ..FakeWorkspace::new(&[GateEffect::Rewrites("lcov.info")])
        };
        for _ in 0..3 {
            assert_eq!(workspace.write("lcov.info").progress(Some("make test")), None);
        }
    }
}

#[test]
fn what_the_agent_wrote_stays_its_own_under_a_formatter() {
    for (path, call) in [("src/lib.rs", "sh x"), ("README.md", "echo >> README.md")] {
        let mut workspace = FakeWorkspace::new(&[GateEffect::Formats(path)]);
        let [first, second] = [(); 2].map(|()| workspace.write(path).progress(Some(call)));
        assert!(first.is_some() && first != second, "{path}");
    }
}

#[test]
fn behind_a_gate_that_is_red_twice_the_judges_are_asked_and_cannot_release() {
    let mut workspace = FakeWorkspace {
        gate: gate(false, ""),
        gates_at_start: vec![gate(false, "")],
        ..FakeWorkspace::new(&[])
    };
    for judged_files in [0, 1, 1] {
        let (decision, result) = workspace.round(Some("sh x"));
        assert_eq!((decision, workspace.judged_files.len()), (Decision::WorkRemains, judged_files));
        assert_eq!(result.evidence.failed_before, [workspace.gate.command.clone()]);
    }
}

#[test]
fn a_gate_that_cannot_start_halts_once_a_turn_has_not_fixed_it() {
    let broken = CheckRun { ending: Exit::NOT_FOUND, ..gate(false, "pytset: not found") };
    let mut workspace = FakeWorkspace { gate: broken.clone(), ..FakeWorkspace::new(&[]) };
    let decisions = [(); 2].map(|()| workspace.round(Some("sh x")).0);
    assert_eq!(decisions, [Decision::WorkRemains, Decision::GateCannotStart]);

    let mut workspace = FakeWorkspace {
        gate: broken.clone(),
        gates_at_start: vec![broken],
        ..FakeWorkspace::new(&[])
    };
    assert_eq!(workspace.round(Some("sh x")).0, Decision::GateCannotStart);
}

#[test]
fn a_process_that_writes_during_the_pause_too_is_not_taken_for_the_gates() {
    for path in ["config.json", "src/lib.rs", "notes.md"] {
        let mut workspace = FakeWorkspace::new(&[]);
        workspace.outside_writes = (1..=5).map(|step| (step, path)).collect();
        assert_eq!(workspace.round(Some("sh x")).0, Decision::FilesMoving, "{path}");
    }
}

#[test]
fn a_tracked_file_that_the_first_try_left_alone_is_never_gate_output() {
    let mut workspace = FakeWorkspace::new(&[]);
    workspace.try_gates();
    workspace.outside_writes = [1, 2, 3, 5].map(|step| (step, "config.json")).into();
    assert_eq!(workspace.round(Some("sh x")).0, Decision::FilesMoving);
}

#[test]
fn a_save_between_two_formatting_passes_stays_in_the_diff() {
    let mut workspace = FakeWorkspace::new(&[GateEffect::Formats("notes.md")]);
    workspace.outside_writes = vec![(2, "notes.md")];
    let (decision, result) = workspace.write("notes.md").round(Some("sh x"));
    assert_eq!((decision, paths_in_diff(&result)), (Decision::Released, vec!["notes.md"]));
    assert_eq!(workspace.passes.last(), Some(&workspace.disk));
}
