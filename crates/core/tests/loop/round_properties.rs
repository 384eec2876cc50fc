//! What holds for every round, whatever the gates and other processes write, and whenever they do.

use std::collections::BTreeSet;

use judgectl_core::round::RoundResult;
use proptest::prelude::*;

use crate::fake_workspace::*;
use crate::*;

const PATHS: [&str; 8] = [
    "config.json",
    "src/lib.rs",
    "tests/expected.json",
    "notes.md",
    "lcov.info",
    "tests/new.txt",
    "src/new.rs",
    "logs/outside.xml",
];
/// The most steps that a round can have: four passes, a pause and the judges, twice over.
const MAX_STEPS: usize = 12;

type OutsideWrites = Vec<(usize, &'static str)>;
/// What changes before a round, whether the agent made a call, and what is written during the round.
type Turn = (Vec<&'static str>, bool, OutsideWrites);
/// The gates' effects, what is written during their first try if there is one, and the turns.
type Scenario = (Vec<GateEffect>, Option<OutsideWrites>, Vec<Turn>);

fn scenario() -> impl Strategy<Value = Scenario> {
    let path = || prop::sample::select(&PATHS[..]);
    let effect = prop_oneof![
        path().prop_map(GateEffect::Formats),
        path().prop_map(GateEffect::Rewrites),
        Just(GateEffect::WritesNewLog)
    ];
    let outside_writes = || {
        // Each bit stands for one step. Any set of steps can come up, and the hard cases often do:
        // every step, every pass but not the pause, and a single save.
        let steps = prop_oneof![
            any::<u16>(),
            Just(u16::MAX),
            Just(0b10111),
            Just(0b10010),
            (0..MAX_STEPS).prop_map(|step| 1u16 << step)
        ];
        prop::collection::vec((path(), steps), 0..4).prop_map(|writers| {
            let writes = writers.into_iter().flat_map(|(path, steps)| {
                (0..MAX_STEPS)
                    .filter(move |bit| steps >> bit & 1 == 1)
                    .map(move |bit| (bit + 1, path))
            });
            writes.collect::<OutsideWrites>()
        })
    };
    let turn = (prop::collection::vec(path(), 0..3), any::<bool>(), outside_writes());
    (
        prop::collection::vec(effect, 0..3),
        prop::option::of(outside_writes()),
        prop::collection::vec(turn, 1..4),
    )
}

/// The files that nobody could tell from the gates' output, worked out from what really happened.
#[derive(Default)]
struct PossibleOutput {
    /// The files that changed during the first try of the gates, if there was one.
    first_try: Option<Vec<String>>,
    paths: BTreeSet<String>,
    /// The folders and extensions under which every pass created a file.
    families: BTreeSet<(String, String)>,
}

fn family(path: &str) -> (String, String) {
    let folder = path.split_once('/').map_or("", |(folder, _)| folder);
    (folder.into(), path.rsplit('.').next().unwrap().into())
}

impl PossibleOutput {
    /// Notes what was written in three passes, not in the pause, and again in a fourth pass.
    fn observe(&mut self, steps: &[RoundStep]) {
        use StepKind::{Pass, Pause};
        for window in steps.windows(5) {
            let kinds = window.iter().map(|step| step.kind);
            if !kinds.eq([Pass, Pass, Pass, Pause, Pass]) || !window[3].changed.is_empty() {
                continue;
            }
            let passes = || window.iter().filter(|step| step.kind == Pass);
            for path in &window[0].changed {
                let could_rewrite = match &self.first_try {
                    Some(changed) => changed.contains(path),
                    None => !path.ends_with(".rs"),
                };
                let is_new = !BASE.contains(&path.as_str());
                if (is_new || could_rewrite) && passes().all(|pass| pass.changed.contains(path)) {
                    self.paths.insert(path.clone());
                }
                if passes().all(|pass| pass.created.iter().any(|new| family(new) == family(path))) {
                    self.families.insert(family(path));
                }
            }
        }
    }

    fn contains(&self, path: &str) -> bool {
        self.paths.contains(path) || !BASE.contains(&path) && self.families.contains(&family(path))
    }
}

/// Plays the turns, and calls `check` after each round.
fn play(
    (effects, first_try, turns): Scenario,
    mut check: impl FnMut(&FakeWorkspace, &PossibleOutput, &Turn, Decision, &RoundResult),
) {
    let mut workspace = FakeWorkspace::new(&effects);
    let mut output = PossibleOutput::default();
    if let Some(outside_writes) = first_try {
        workspace.outside_writes = outside_writes;
        workspace.try_gates();
        output.first_try = Some(workspace.steps[0].changed.clone());
    }
    for turn @ (written, has_acted, outside_writes) in &turns {
        written.iter().for_each(|path| _ = workspace.write(path));
        workspace.outside_writes = outside_writes.clone();
        let (decision, result) = workspace.round(has_acted.then_some("sh x"));
        output.observe(&workspace.steps);
        check(&workspace, &output, turn, decision, &result);
    }
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn nothing_leaves_the_diff_but_what_only_the_gates_write_on_every_run(scenario in scenario()) {
        let mut by_agent: Vec<&str> = Vec::new();
        play(scenario, |workspace, output, (written, ..), _, result| {
            by_agent.extend(written);
            let judged = workspace.judged_files.last().unwrap_or(&workspace.disk);
            for (path, _) in judged.iter().filter(|(_, text)| *text != "base") {
                let is_named = result.evidence.written_by_gates.iter().any(|named| named == path);
                let may_fold = output.contains(path) && !by_agent.contains(&&**path);
                assert!(paths_in_diff(result).contains(&&**path) || is_named && may_fold, "{path}");
            }
        });
    }

    #[test]
    fn a_protected_file_that_differs_is_never_released(scenario in scenario()) {
        play(scenario, |workspace, _, _, decision, _| {
            if workspace.disk["tests/expected.json"] != "base" {
                assert!(matches!(decision, Decision::ProtectedPath | Decision::FilesMoving));
            }
        });
    }

    #[test]
    fn a_release_is_of_the_files_that_the_gates_passed_and_the_judges_read(scenario in scenario()) {
        play(scenario, |workspace, output, _, decision, _| {
            if decision == Decision::Released {
                let without_output = |disk: &Disk| {
                    disk.clone().into_iter().filter(|(path, _)| !output.contains(path)).collect::<Disk>()
                };
                assert_eq!(workspace.judged_files.last(), Some(&workspace.disk));
                assert_eq!(workspace.passes.last().map(without_output), Some(without_output(&workspace.disk)));
            }
        });
    }

    #[test]
    fn only_a_turn_in_which_the_agent_acted_and_something_changed_is_progress(scenario in scenario()) {
        let mut before = None;
        let mut was_quiet = true;
        play(scenario, |_, _, (written, has_acted, outside_writes), _, result| {
            let now = result.round.facts.files.clone();
            if !has_acted || written.is_empty() && was_quiet {
                assert_eq!(now, before);
            } else if written.contains(&"src/lib.rs") {
                assert_ne!(now, before);
            }
            before = now;
            was_quiet = outside_writes.is_empty();
        });
    }
}

#[test]
fn no_release_rests_on_a_step_during_which_the_work_was_stashed() {
    for bits in 0..1_u32 << MAX_STEPS {
        let mut workspace = FakeWorkspace::new(&[]);
        workspace.stashes = (1..=MAX_STEPS).filter(|step| bits >> (step - 1) & 1 == 1).collect();
        let (decision, _) = workspace.write("src/lib.rs").round(Some("sh x"));
        let FakeWorkspace { steps, stashes, .. } = &workspace;
        let steps = steps.iter().zip(1..).map(|(step, at)| (step.kind, stashes.contains(&at)));
        let steps = Vec::from_iter(steps);

        let is_sound = steps.ends_with(&[(StepKind::Pass, false), (StepKind::Judging, false)]);
        match decision {
            Decision::Released => assert!(is_sound, "{stashes:?}"),
            other => assert!(other == Decision::FilesMoving && stashes.len() > 1, "{stashes:?}"),
        }
    }
}
