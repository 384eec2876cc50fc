//! The decision rule, over runs of several rounds.

use judgectl_core::goal::terms::Spend;
use judgectl_core::round::decision::Outcome;
use judgectl_core::run::State;
use proptest::prelude::*;

use judgectl_core::round::difference::{Difference, DifferenceKind};
use judgectl_evidence::test_run::{self, TestResult};

use crate::*;

const HOUR: u64 = 3_600_000;

struct TestRun {
    run: Run,
    now: u64,
    session_cost_usd: f64,
}

impl TestRun {
    fn new() -> Self {
        Self { run: new_run(terms()), now: 0, session_cost_usd: 0.0 }
    }

    fn apply(&mut self, entry: Entry) -> &mut Self {
        self.run.apply(stamped(self.now, entry));
        self
    }

    fn halt(&mut self, decision: Decision) -> &mut Self {
        self.apply(Entry::Halted { decision, detail: "".into() })
    }

    fn judge(
        &mut self,
        round: RoundRecord,
        follows_turn: bool,
        millis: u64,
        usd: f64,
    ) -> &mut Self {
        self.apply(Entry::TurnBegan { session_cost_usd: Some(self.session_cost_usd), events: 0 });
        self.now += millis;
        self.session_cost_usd += usd;
        let session_cost_usd = Some(self.session_cost_usd);
        self.apply(Entry::RoundFinished(PendingRound { follows_turn, ..pending(round) }));
        if let Some(decision) = self.run.decide_pending(uptime(self.now), session_cost_usd, &[]) {
            self.apply(Entry::Decided { decision, session_cost_usd, late_changes: Vec::new() });
        }
        self.apply(Entry::Paused { session_cost_usd })
    }

    fn turn(&mut self, round: RoundRecord) -> &mut Self {
        self.judge(round, true, 1, 0.0)
    }

    fn turns(&mut self, files: &str, replies: &[&str]) -> &mut Self {
        files.split(' ').fold(self, |test_run, files| test_run.turn(round(files, replies)))
    }

    fn decision(&self) -> Decision {
        self.run.decision()
    }
}

fn with(mut round: RoundRecord, change: impl FnOnce(&mut RoundRecord)) -> RoundRecord {
    change(&mut round);
    round
}

fn refused(files: &str) -> RoundRecord {
    with(round(files, &[NG1, OK]), |round| round.facts.refused = vec!["Bash".into()])
}

/// Returns a round whose gate fails exactly as it did before the goal was set.
fn old_failure(replies: &[&str]) -> RoundRecord {
    with(round("a", replies), |round| {
        round.gates = vec![gate(false, "")];
        round.facts.already_failing = vec!["make test".into()];
    })
}

#[test]
fn an_old_failure_halts_only_after_the_agent_was_told_and_every_judge_says_ok() {
    let mut test_run = TestRun::new();
    assert_eq!(test_run.turn(old_failure(&[OK, OK])).decision(), Decision::WorkRemains);
    assert_eq!(test_run.turn(old_failure(&[OK, NG1])).decision(), Decision::WorkRemains);
    assert_eq!(test_run.turn(old_failure(&[OK, OK])).decision(), Decision::GateAlreadyFailing);
}

/// Each situation also holds what it can of the rows below it, which shows that the order holds.
#[test]
fn every_row_of_the_documented_tables_holds() {
    let moving = |replies| with(round("a", replies), |round| round.facts.moving = vec!["a".into()]);
    let red = |replies| with(moving(replies), |round| round.gates = vec![gate(false, "")]);
    let page = include_str!("../../../../docs/decisions.md");
    let tables = page
        .split("## Halts")
        .next()
        .unwrap()
        .lines()
        .filter(|line| line.starts_with("| ") && !line.starts_with("| Cause"));

    let mut walked = 0;
    for row in tables {
        let [_, cause, situation, outcome, _] =
            row.split('|').map(|cell| cell.trim().trim_matches('`')).collect::<Vec<_>>()[..]
        else {
            panic!("{row}")
        };
        let stated: Decision =
            serde_json::from_value(if cause.is_empty() { "work_remains" } else { cause }.into())
                .unwrap();
        let mut test_run = TestRun::new();
        match cause {
            "accepted" | "contradictory" | "stopped" | "cleared" | "replaced" | "interrupted"
            | "state_edited" | "not_judged" => test_run.halt(stated).turns("a", &[OK, OK]),
            "protected_path" => test_run
                .turn(with(red(&[ASK, NG1]), |round| round.findings = vec![protected_finding()])),
            "gate_cannot_start" => test_run
                .turn(with(red(&[ASK, OK]), |round| round.facts.cannot_start = vec!["t".into()])),
            "asked" => test_run.turn(red(&[NG1, ASK])),
            "" if situation.contains("gate") => test_run.turn(red(&[OK, OK])),
            "" => test_run.turn(moving(&[UNREADABLE, NG1])),
            "no_verdict" => test_run.turn(moving(&[OK, UNREADABLE])),
            "tests_not_run" => test_run.turn(with(moving(&[OK, OK]), |round| {
                round.tests.push(test_run::TestRun::new(gate(false, ""), TestResult::NotRun));
            })),
            "branch_differs" => {
                let differs = || {
                    let difference =
                        Difference { kind: DifferenceKind::Missing, detail: "a".into() };
                    with(round("a", &[OK, OK]), |round| round.facts.branch = vec![difference])
                };
                test_run.turn(differs()).turn(differs())
            }
            "files_moving" => test_run.turn(moving(&[OK, OK])),
            "released" => test_run.turns("a b c d e", &[NG1, NG1]).judge(
                round("e", &[OK, OK]),
                true,
                HOUR,
                9.0,
            ),
            "round_limit" => {
                test_run.turns("a b c d e", &[NG1, NG1]).judge(refused("e"), true, HOUR, 9.0)
            }
            "time_limit" => test_run.judge(refused(""), true, HOUR, 9.0),
            "cost_limit" => test_run.judge(refused(""), true, 1, 5.0),
            "plan_mode" => test_run
                .turns("a a", &[NG1, OK])
                .turn(with(refused("a"), |round| round.facts.is_planning = true)),
            "refused" => test_run.turns("a a", &[NG1, OK]).turn(refused("a")),
            "gate_already_failing" => {
                test_run.turn(old_failure(&[OK, OK])).turn(old_failure(&[OK, OK]))
            }
            "stalled" => test_run.turns("a a a", &[NG1, OK]),
            "split" => test_run.turns("a b c", &[NG1, OK]),
            "work_remains" => test_run.turn(refused("a")),
            _ => panic!("no test for {row}"),
        };
        assert_eq!(test_run.decision(), stated, "{row}");
        assert_eq!(
            stated.outcome().to_string(),
            outcome.replace("work remains", "not_met"),
            "{row}"
        );
        walked += 1;
    }
    assert_eq!(walked, 27);
}

#[test]
fn a_stall_needs_two_returns_in_a_row() {
    let after = |files| TestRun::new().turns(files, &[NG1, NG1]).decision();
    assert_eq!([after("  "), after("a b a b")], [Decision::Stalled; 2]);
    assert_eq!([after("a a"), after("a b a"), after("a a b b c")], [Decision::WorkRemains; 3]);

    let improving = TestRun::new().turns("a a", &[NG1, NG2]).turns("a", &[NG1, NG1]).decision();
    assert_eq!(improving, Decision::WorkRemains, "fewer failures are a new state");
}

#[test]
fn new_reads_are_progress_only_while_no_file_has_changed() {
    let after = |files: &str| {
        let mut test_run = TestRun::new();
        for explored in ["x", "xy", "xyz"] {
            test_run.turn(with(round(files, &[NG1, NG1]), |round| {
                round.facts.explored = explored.into()
            }));
        }
        test_run.decision()
    };
    assert_eq!([after(""), after("a")], [Decision::WorkRemains, Decision::Stalled]);
}

#[test]
fn a_split_is_the_same_judge_against_an_answer() {
    let after =
        |third: [&str; 2]| TestRun::new().turns("a b", &[NG1, OK]).turns("c", &third).decision();
    assert_eq!(after([NG1, NG2]), Decision::Split);
    for third in [[OK, NG1], [NG1, NG1], [NG1, UNREADABLE]] {
        assert_eq!(after(third), Decision::WorkRemains, "{third:?}");
    }
}

#[test]
fn paused_time_and_spend_while_halted_do_not_count() {
    let mut test_run = TestRun::new();
    test_run.judge(round("a", &[NG1, NG1]), true, HOUR - 10, 1.0).now += 9 * HOUR;
    assert_eq!(test_run.turns("b", &[NG1, NG1]).decision(), Decision::WorkRemains);
    assert_eq!(
        test_run.judge(round("c", &[NG1, NG1]), true, 9, 0.0).decision(),
        Decision::TimeLimit
    );

    test_run.session_cost_usd += 100.0;
    test_run.apply(Entry::Resumed).judge(round("c", &[NG1, NG1]), false, 1, 0.0);
    assert_eq!((test_run.decision(), test_run.run.turns_judged()), (Decision::WorkRemains, 3));
    assert_eq!(test_run.run.total_spent(), Spend { time: millis(HOUR + 1), usd: 1.0 });
}

#[test]
fn the_judges_spend_counts_with_the_agents() {
    let costly = with(round("a", &[NG1, NG1]), |round| round.answers[0].usage.usd = Some(2.0));
    assert_eq!(TestRun::new().judge(costly, true, 1, 3.0).decision(), Decision::CostLimit);
}

#[derive(Clone, Debug)]
enum RunInput {
    Turn { gates: Vec<bool>, replies: Vec<&'static str>, files: u8, protected: bool, moving: bool },
    Halt(Decision),
    Resume,
}

fn input() -> impl Strategy<Value = RunInput> {
    let reply =
        prop::sample::select(&[OK, OK, NG1, NG1, NG2, NG2, NG2, ASK, UNREADABLE, "", "OK"][..]);
    let some = |usual| prop_oneof![8 => Just(usual), 1 => 0..usual];
    let gates =
        some(1usize).prop_flat_map(|count| prop::collection::vec(prop::bool::weighted(0.7), count));
    let replies =
        some(2usize).prop_flat_map(move |count| prop::collection::vec(reply.clone(), count));
    let rare = || prop::bool::weighted(0.05);
    let halts = [Decision::Stopped, Decision::StateEdited, Decision::NotJudged, Decision::Released];
    prop_oneof![
        30 => (gates, replies, any::<u8>(), rare(), rare())
            .prop_map(|(gates, replies, files, protected, moving)| RunInput::Turn { gates, replies, files, protected, moving }),
        1 => prop::sample::select(halts.to_vec()).prop_map(RunInput::Halt),
        4 => Just(RunInput::Resume),
    ]
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn nothing_releases_without_every_gate_and_judge_or_passes_the_cap(inputs in prop::collection::vec(input(), 1..40)) {
        let (mut test_run, mut turns) = (TestRun::new(), 0);
        for input in inputs {
            let (state, judged) = (test_run.run.state(), test_run.run.turns_judged());
            let mut earned = false;
            match input {
                RunInput::Halt(decision) => _ = test_run.halt(decision),
                RunInput::Resume => {
                    test_run.apply(Entry::Resumed);
                    turns = if state == State::Halted { 0 } else { turns };
                }
                RunInput::Turn { gates, replies, files, protected: changed, moving } => {
                    earned = state == State::Running && gates == [true] && replies == [OK, OK] && !changed && !moving;
                    test_run.turn(with(round(&files.to_string(), &replies), |round| {
                        round.gates = gates.iter().map(|&passed| gate(passed, "")).collect();
                        round.findings.extend(changed.then(protected_finding));
                        round.facts.moving.extend(moving.then(|| "a".into()));
                    }));
                }
            }
            turns += test_run.run.turns_judged() - judged;
            prop_assert!(turns < 6 || (turns == 6 && test_run.run.continuation().is_none()));
            if state != State::Ended {
                prop_assert_eq!(test_run.decision().outcome() == Outcome::Met, earned);
            }
        }
    }
}

#[test]
fn hours_with_the_lid_closed_are_no_working_time() {
    let mut run = TestRun::new().run;
    run.apply(Stamped { at: date(0), uptime: Some(uptime(500)), entry: turn_began() });
    let entry = Entry::Paused { session_cost_usd: None };
    run.apply(Stamped { at: date(3 * HOUR), uptime: Some(uptime(1500)), entry });
    assert_eq!(run.total_spent().time, millis(1000));
}

#[test]
fn one_judge_that_alone_blocks_is_a_split_whatever_it_picks() {
    let mut test_run = TestRun::new();
    test_run.turns("a", &[NG1, OK]).turns("b", &[NG2, OK]).turns("c", &[NG1, OK]);
    assert_eq!(test_run.decision(), Decision::Split);
}
