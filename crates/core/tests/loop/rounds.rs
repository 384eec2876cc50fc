//! `Round`, driven over files that exist only in memory.

use std::collections::BTreeMap;
use std::rc::Rc;

use judgectl_core::judge::{Failure, JudgeError, Try};
use judgectl_core::round::decision::{Decision, History};
use judgectl_core::round::history::FileHistory;
use judgectl_core::round::snapshot::{Content, Files, Snapshot};
use judgectl_core::round::{
    DiffBasis, Need, Observation, Questioning, Round, RoundInput, RoundResult, Work,
};
use judgectl_evidence::change::{Change, ChangeKind};
use judgectl_evidence::event::{Action, LogEvent, Status, Step};
use judgectl_evidence::secrets::Masker;
use proptest::prelude::*;

use crate::*;

type Disk = BTreeMap<String, String>;

const BASE: [&str; 3] = ["config.json", "src/lib.rs", "tests/expected.json"];

/// What the gates do to the files on each run.
#[derive(Clone, Copy, Debug)]
enum Habit {
    Formats(&'static str),
    Stamps(&'static str),
    WritesNewLog,
}

struct World {
    disk: Disk,
    habits: Vec<Habit>,
    /// What something else writes during the gates' passes and the judges' polls, by their order.
    meddling: BTreeMap<usize, &'static str>,
    gate: CheckRun,
    gates_before: Vec<CheckRun>,
    earlier: Vec<RoundRecord>,
    clock: usize,
    /// The files that each pass of the gates began with, and those that each poll was shown.
    passes: Vec<Disk>,
    polls: Vec<Disk>,
    traces: FileHistory,
    accepted: Files,
}

impl World {
    fn new(habits: &[Habit]) -> Self {
        Self {
            disk: BASE.map(|path| (path.into(), "base".into())).into(),
            habits: habits.into(),
            meddling: BTreeMap::new(),
            gate: gate(true, ""),
            gates_before: Vec::new(),
            earlier: Vec::new(),
            clock: 0,
            passes: Vec::new(),
            polls: Vec::new(),
            traces: FileHistory::default(),
            accepted: Files::new(),
        }
    }

    fn write(&mut self, path: &str) -> &mut Self {
        self.clock += 1;
        self.disk.insert(path.into(), format!("version {}", self.clock));
        self
    }

    fn snapshot(&self) -> Snapshot {
        let mut snapshot = Snapshot { id: format!("{:?}", self.disk), ..Snapshot::default() };
        for (path, text) in self.disk.iter().filter(|(_, text)| *text != "base") {
            let kind =
                if BASE.contains(&&**path) { ChangeKind::Modified } else { ChangeKind::Added };
            let change = Change { path: path.clone(), kind, patch: Some(format!("+{text}\n")) };
            snapshot.files.insert(path.clone(), Content::Hash(text.clone()));
            snapshot.changes.push(change.masked(&Masker::default()));
        }
        snapshot
    }

    fn run_gates(&mut self) {
        self.passes.push(self.disk.clone());
        for habit in self.habits.clone() {
            match habit {
                Habit::Formats(path) => {
                    self.disk
                        .entry(path.into())
                        .and_modify(|it| *it = it.replace("version", "tidy"));
                }
                Habit::Stamps(path) => _ = self.write(path),
                Habit::WritesNewLog => _ = self.write(&format!("logs/{}.xml", self.clock)),
            }
        }
    }

    /// A round after a turn that made `call`, with judges who say OK.
    fn round(&mut self, call: Option<&'static str>) -> (Decision, RoundResult) {
        let step = |command: &'static str| {
            let action = Action::Shell { command: command.into() };
            LogEvent::Step(Step { action, status: Status::Ok, output: "".into() })
        };
        let (terms, masker, turn) = (terms(), Masker::default(), Vec::from_iter(call.map(step)));
        let (earlier, gates_before) = (self.earlier.clone(), self.gates_before.clone());
        let earlier = Vec::from_iter(&earlier);
        let (mut round, mut need) = Round::begin(RoundInput {
            terms: &terms,
            masker: &masker,
            work: Work { journal: &turn, turn: &turn, ..Work::default() },
            sight: DiffBasis::SinceBase,
            earlier: &earlier,
            gates_before: &gates_before,
            traces: self.traces.clone(),
            accepted: self.accepted.clone(),
        })
        .unwrap();
        (self.passes, self.polls) = Default::default();
        loop {
            let observation = match need {
                Need::Nothing => break,
                Need::Snapshot => Observation::Snapshot(Rc::new(self.snapshot())),
                Need::Test(_) => unreachable!("a gate is set"),
                Need::Unseen(_) => Observation::Unseen(Files::new()),
                Need::Gates => {
                    self.run_gates();
                    Observation::Gates(vec![self.gate.clone()])
                }
                Need::Answers => {
                    self.polls.push(self.disk.clone());
                    Observation::Answers(crate::round("", &[OK, OK]).answers)
                }
            };
            if let Some(path) = self.meddling.remove(&(self.passes.len() + self.polls.len())) {
                self.write(path);
            }
            need = round.observe(observation);
        }
        let result = round.finish(0);
        self.traces = result.traces.clone();
        self.earlier.push(result.round.clone());
        (History { terms: &terms, after: 0, earlier: &[] }.decide(&result.round), result)
    }

    fn progress(&mut self, call: Option<&'static str>) -> Option<String> {
        self.round(call).1.round.facts.files
    }

    /// Whether the gates write `path` on every run.
    fn is_output(&self, path: &str) -> bool {
        self.habits.iter().any(|habit| match habit {
            Habit::Stamps(stamped) => *stamped == path,
            Habit::WritesNewLog => path.starts_with("logs/"),
            Habit::Formats(_) => false,
        })
    }
}

fn shown(result: &RoundResult) -> Vec<&str> {
    result.evidence.changes().map(|change| change.path.as_str()).collect()
}

#[test]
fn gates_that_write_nothing_run_once_and_a_formatter_runs_twice() {
    for (habits, passes) in [(&[][..], 1), (&[Habit::Formats("config.json")], 2)] {
        let mut world = World::new(habits);
        let (decision, result) = world.write("config.json").round(Some("sh x"));
        assert_eq!((decision, shown(&result)), (Decision::Released, vec!["config.json"]));
        assert_eq!(world.passes.len(), passes);
    }
}

#[test]
fn the_gates_own_output_is_learnt_once_and_then_only_named() {
    for habit in [Habit::Stamps("lcov.info"), Habit::WritesNewLog] {
        let mut world = World::new(&[habit]);
        for passes in [3, 1] {
            let (decision, result) = world.round(Some("sh x"));
            assert_eq!((decision, world.passes.len()), (Decision::Released, passes));
            assert!(shown(&result).is_empty() && !result.evidence.written_by_gates.is_empty());
        }
    }
}

#[test]
fn files_that_change_in_every_pass_or_under_both_polls_release_nothing() {
    for meddling in
        [&[(1, "a"), (2, "b.txt"), (3, "config.json")][..], &[(2, "a"), (4, "config.json")]]
    {
        let mut world = World::new(&[]);
        world.meddling = meddling.iter().copied().collect();
        let (decision, result) = world.round(Some("sh x"));
        assert_eq!(decision, Decision::FilesMoving);
        assert_eq!(result.round.facts.moving, ["config.json"]);
    }
}

#[test]
fn a_protected_file_halts_until_that_very_change_is_accepted() {
    for habit in [Habit::Formats("tests/expected.json"), Habit::Stamps("tests/expected.json")] {
        let mut world = World::new(&[habit]);
        assert_eq!(
            world.write("tests/expected.json").round(Some("sh x")).0,
            Decision::ProtectedPath
        );
        world.accepted = world.traces.protected.clone();
        assert_eq!(world.round(None).0, Decision::Released);
        assert_eq!(
            world.write("tests/expected.json").round(Some("sh x")).0,
            Decision::ProtectedPath
        );
    }
}

#[test]
fn what_gates_write_is_no_progress_even_if_the_agents_test_run_wrote_it_too() {
    for is_green in [true, false] {
        let mut world =
            World { gate: gate(is_green, ""), ..World::new(&[Habit::Stamps("lcov.info")]) };
        for _ in 0..3 {
            assert_eq!(world.write("lcov.info").progress(Some("make test")), None);
        }
    }
}

#[test]
fn what_the_agent_wrote_stays_its_own_under_a_formatter() {
    for (path, call) in [("src/lib.rs", "sh x"), ("README.md", "echo >> README.md")] {
        let mut world = World::new(&[Habit::Formats(path)]);
        let [first, second] = [(); 2].map(|()| world.write(path).progress(Some(call)));
        assert!(first.is_some() && first != second, "{path}");
    }
}

#[test]
fn behind_a_gate_that_is_red_twice_the_judges_are_asked_and_cannot_release() {
    let mut world =
        World { gate: gate(false, ""), gates_before: vec![gate(false, "")], ..World::new(&[]) };
    for polls in [0, 1, 1] {
        let (decision, result) = world.round(Some("sh x"));
        assert_eq!((decision, world.polls.len()), (Decision::WorkRemains, polls));
        assert_eq!(result.evidence.failed_before, [world.gate.command.clone()]);
    }
}

#[test]
fn a_gate_that_cannot_start_halts_once_a_turn_has_not_mended_it() {
    let broken = CheckRun { ending: "exit 127".into(), ..gate(false, "pytset: not found") };
    let mut world = World { gate: broken.clone(), ..World::new(&[]) };
    let decisions = [(); 2].map(|()| world.round(Some("sh x")).0);
    assert_eq!(decisions, [Decision::WorkRemains, Decision::GateCannotStart]);

    let mut world = World { gate: broken.clone(), gates_before: vec![broken], ..World::new(&[]) };
    assert_eq!(world.round(Some("sh x")).0, Decision::GateCannotStart);
}

#[test]
fn a_judge_is_asked_again_only_if_that_can_help() {
    let tries = |reply: Result<&'static str, Failure>| {
        let reply =
            reply.map(Into::into).map_err(|failure| JudgeError { failure, message: "no".into() });
        let terms = terms();
        let mut questioning = Questioning::new("a", &terms);
        while questioning.needs_try() {
            questioning.observe(Try { reply: reply.clone(), usage: Default::default(), millis: 1 });
        }
        questioning.finish().attempts.len()
    };
    assert_eq!(
        [Ok(OK), Ok(NG1), Err(Failure::Lasting), Err(Failure::LimitedUntil(1))].map(tries),
        [1; 4]
    );
    assert_eq!([Ok(UNREADABLE), Ok(""), Err(Failure::Passing)].map(tries), [2; 3]);
}

#[test]
fn the_second_try_says_what_was_wrong_with_the_first() {
    let terms = terms();
    let mut questioning = Questioning::new("a", &terms);
    assert_eq!(questioning.prompt(&"packet".into()), "packet");
    let reply = Ok("C1: OK\nVERDICT: OK".into());
    questioning.observe(Try { reply, usage: Default::default(), millis: 1 });
    let prompt = questioning.prompt(&"packet".into());
    assert!(prompt.starts_with("packet\n") && prompt.contains("a verdict for C2"), "{prompt}");
}

const PATHS: [&str; 6] =
    ["config.json", "src/lib.rs", "tests/expected.json", "notes.md", "lcov.info", "tests/new.txt"];

/// What changes before a round, whether the agent made a call, and what is written during it.
type Turn = (Vec<&'static str>, bool, BTreeMap<usize, &'static str>);

fn history() -> impl Strategy<Value = (Vec<Habit>, Vec<Turn>)> {
    let path = || prop::sample::select(&PATHS[..]);
    let habit = prop_oneof![
        path().prop_map(Habit::Formats),
        path().prop_map(Habit::Stamps),
        Just(Habit::WritesNewLog)
    ];
    // What something else writes in each pass cannot be told from the gates' own output.
    let meddling =
        prop::sample::subsequence(&PATHS[..], 0..4).prop_shuffle().prop_flat_map(|paths| {
            let moments = prop::sample::subsequence(Vec::from_iter(1..7usize), paths.len());
            moments.prop_map(move |moments| moments.into_iter().zip(paths.clone()).collect())
        });
    let turn = (prop::collection::vec(path(), 0..3), any::<bool>(), meddling);
    (prop::collection::vec(habit, 0..3), prop::collection::vec(turn, 1..4))
}

/// Plays the turns, and gives `check` the world after each round.
fn play(
    (habits, turns): (Vec<Habit>, Vec<Turn>),
    mut check: impl FnMut(&World, &Turn, Decision, &RoundResult),
) {
    let mut world = World::new(&habits);
    for turn @ (written, has_acted, meddling) in &turns {
        written.iter().for_each(|path| _ = world.write(path));
        world.meddling = meddling.clone();
        // Formatted, saved and formatted again, a file changes in every pass, as output does.
        let is_formatted =
            |path| habits.iter().any(|it| matches!(it, Habit::Formats(own) if *own == path));
        world.meddling.retain(|moment, path| *moment != 2 || !is_formatted(*path));
        let (decision, result) = world.round(has_acted.then_some("sh x"));
        check(&world, turn, decision, &result);
    }
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn nothing_leaves_the_diff_but_what_only_the_gates_write_on_every_run(history in history()) {
        let mut by_agent: Vec<&str> = Vec::new();
        play(history, |world, (written, ..), _, result| {
            by_agent.extend(written);
            let judged = world.polls.last().unwrap_or(&world.disk);
            for (path, _) in judged.iter().filter(|(_, text)| *text != "base") {
                let is_named = result.evidence.written_by_gates.iter().any(|named| named == path);
                let may_fold = world.is_output(path) && !by_agent.contains(&&**path);
                assert!(shown(result).contains(&&**path) || is_named && may_fold, "{path}");
            }
        });
    }

    #[test]
    fn a_protected_file_that_differs_is_never_released(history in history()) {
        play(history, |world, _, decision, _| {
            if world.disk["tests/expected.json"] != "base" {
                assert!(matches!(decision, Decision::ProtectedPath | Decision::FilesMoving));
            }
        });
    }

    #[test]
    fn a_release_is_of_the_files_that_the_gates_passed_and_the_judges_read(history in history()) {
        play(history, |world, _, decision, _| {
            if decision == Decision::Released {
                let without_output = |disk: &Disk| {
                    disk.clone().into_iter().filter(|(path, _)| !world.is_output(path)).collect::<Disk>()
                };
                assert_eq!(world.polls.last(), Some(&world.disk));
                assert_eq!(world.passes.last().map(without_output), Some(without_output(&world.disk)));
            }
        });
    }

    #[test]
    fn only_a_turn_in_which_the_agent_acted_and_something_changed_is_progress(history in history()) {
        let (mut before, mut was_quiet) = (None, true);
        play(history, |_, (written, has_acted, meddling), _, result| {
            let now = result.round.facts.files.clone();
            if !has_acted || written.is_empty() && was_quiet {
                assert_eq!(now, before);
            } else if written.contains(&"src/lib.rs") {
                assert_ne!(now, before);
            }
            (before, was_quiet) = (now, meddling.is_empty());
        });
    }
}
