use judgectl_core::round::decision::{Decision, Outcome};
use judgectl_core::run::{Entry, Frozen, PendingRound, Run, Stamped, State};
use judgectl_evidence::findings::{Finding, FindingKind};
use proptest::prelude::*;

use crate::*;

const HOUR: u64 = 3_600_000;

struct Driver {
    run: Run,
    now: u64,
    meter: f64,
}

impl Driver {
    fn new() -> Self {
        let frozen = Frozen { terms: terms(), setup: String::new() };
        let entry =
            Entry::Started { folder: "/example".into(), frozen, base: None, continues: None };
        Self {
            run: Run::from_entries([Stamped { at: 0, clock: None, entry }]).unwrap(),
            now: 0,
            meter: 0.0,
        }
    }

    fn apply(&mut self, entry: Entry) -> &mut Self {
        self.run.apply(Stamped { at: self.now, clock: None, entry });
        self
    }

    fn halt(&mut self, decision: Decision) -> &mut Self {
        self.apply(Entry::Halted { decision, detail: "".into() })
    }

    fn judge(&mut self, round: RoundRecord, is_turn: bool, millis: u64, usd: f64) -> &mut Self {
        self.apply(Entry::Working { meter: Some(self.meter), events: 0 });
        (self.now, self.meter) = (self.now + millis, self.meter + usd);
        let meter = Some(self.meter);
        let (stop, tree, evidence, traces) = Default::default();
        self.apply(Entry::Held(PendingRound { round, is_turn, stop, tree, evidence, traces }));
        if let Some(decision) = self.run.rule(self.now, meter, &[]) {
            self.apply(Entry::Decided { decision, meter, late_changes: Vec::new() });
        }
        self.apply(Entry::Paused { meter })
    }

    fn turn(&mut self, round: RoundRecord) -> &mut Self {
        self.judge(round, true, 1, 0.0)
    }

    fn turns(&mut self, files: &str, replies: &[&str]) -> &mut Self {
        files.split(' ').fold(self, |driver, files| driver.turn(round(files, replies)))
    }

    fn decision(&self) -> Decision {
        self.run.decision()
    }
}

fn with(mut round: RoundRecord, change: impl FnOnce(&mut RoundRecord)) -> RoundRecord {
    change(&mut round);
    round
}

fn protected() -> Finding {
    Finding { kind: FindingKind::ProtectedPath, path: "tests/a.rs".into(), evidence: "".into() }
}

fn refused(files: &str) -> RoundRecord {
    with(round(files, &[NG1, OK]), |round| round.facts.refused = vec!["Bash".into()])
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
        let mut driver = Driver::new();
        match cause {
            "accepted" | "contradictory" | "stopped" | "cleared" | "replaced" | "interrupted"
            | "state_edited" | "not_judged" => driver.halt(stated).turns("a", &[OK, OK]),
            "protected_path" => {
                driver.turn(with(red(&[ASK, NG1]), |round| round.findings = vec![protected()]))
            }
            "gate_cannot_start" => driver
                .turn(with(red(&[ASK, OK]), |round| round.facts.cannot_start = vec!["t".into()])),
            "asked" => driver.turn(red(&[NG1, ASK])),
            "" if situation.contains("gate") => driver.turn(red(&[OK, OK])),
            "" => driver.turn(moving(&[UNREADABLE, NG1])),
            "no_verdict" => driver.turn(moving(&[OK, UNREADABLE])),
            "files_moving" => driver.turn(moving(&[OK, OK])),
            "released" => {
                driver.turns("a b c d e", &[NG1, NG1]).judge(round("e", &[OK, OK]), true, HOUR, 9.0)
            }
            "round_limit" => {
                driver.turns("a b c d e", &[NG1, NG1]).judge(refused("e"), true, HOUR, 9.0)
            }
            "time_limit" => driver.judge(refused(""), true, HOUR, 9.0),
            "cost_limit" => driver.judge(refused(""), true, 1, 5.0),
            "plan_mode" => driver
                .turns("a a", &[NG1, OK])
                .turn(with(refused("a"), |round| round.facts.is_planning = true)),
            "refused" => driver.turns("a a", &[NG1, OK]).turn(refused("a")),
            "stalled" => driver.turns("a a a", &[NG1, OK]),
            "split" => driver.turns("a b c", &[NG1, OK]),
            "work_remains" => driver.turn(refused("a")),
            _ => panic!("no test for {row}"),
        };
        assert_eq!(driver.decision(), stated, "{row}");
        assert_eq!(
            stated.outcome().to_string(),
            outcome.replace("work remains", "not_met"),
            "{row}"
        );
        walked += 1;
    }
    assert_eq!(walked, 24);
}

#[test]
fn a_stall_needs_two_returns_in_a_row() {
    let after = |files| Driver::new().turns(files, &[NG1, NG1]).decision();
    assert_eq!([after("  "), after("a b a b")], [Decision::Stalled; 2]);
    assert_eq!([after("a a"), after("a b a"), after("a a b b c")], [Decision::WorkRemains; 3]);

    let mending = Driver::new().turns("a a", &[NG1, NG2]).turns("a", &[NG1, NG1]).decision();
    assert_eq!(mending, Decision::WorkRemains, "fewer failures are a new state");
}

#[test]
fn new_reads_are_progress_only_while_no_file_has_changed() {
    let after = |files: &str| {
        let mut driver = Driver::new();
        for explored in ["x", "xy", "xyz"] {
            driver.turn(with(round(files, &[NG1, NG1]), |round| {
                round.facts.explored = explored.into()
            }));
        }
        driver.decision()
    };
    assert_eq!([after(""), after("a")], [Decision::WorkRemains, Decision::Stalled]);
}

#[test]
fn a_split_is_the_same_judge_against_an_answer() {
    let after =
        |third: [&str; 2]| Driver::new().turns("a b", &[NG1, OK]).turns("c", &third).decision();
    assert_eq!(after([NG1, NG2]), Decision::Split);
    for third in [[OK, NG1], [NG1, NG1], [NG1, UNREADABLE]] {
        assert_eq!(after(third), Decision::WorkRemains, "{third:?}");
    }
}

#[test]
fn paused_time_and_spend_while_halted_do_not_count() {
    let mut driver = Driver::new();
    driver.judge(round("a", &[NG1, NG1]), true, HOUR - 10, 1.0).now += 9 * HOUR;
    assert_eq!(driver.turns("b", &[NG1, NG1]).decision(), Decision::WorkRemains);
    assert_eq!(driver.judge(round("c", &[NG1, NG1]), true, 9, 0.0).decision(), Decision::TimeLimit);

    driver.meter += 100.0;
    driver.apply(Entry::Resumed).judge(round("c", &[NG1, NG1]), false, 1, 0.0);
    assert_eq!((driver.decision(), driver.run.turns_judged()), (Decision::WorkRemains, 3));
    assert_eq!(driver.run.total(), (HOUR + 1, 1.0));
}

#[test]
fn the_judges_spend_counts_with_the_agents() {
    let dear = with(round("a", &[NG1, NG1]), |round| round.answers[0].usage.usd = Some(2.0));
    assert_eq!(Driver::new().judge(dear, true, 1, 3.0).decision(), Decision::CostLimit);
}

#[derive(Clone, Debug)]
enum Happening {
    Turn { gates: Vec<bool>, replies: Vec<&'static str>, files: u8, protected: bool, moving: bool },
    Halt(Decision),
    Resume,
}

fn happening() -> impl Strategy<Value = Happening> {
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
            .prop_map(|(gates, replies, files, protected, moving)| Happening::Turn { gates, replies, files, protected, moving }),
        1 => prop::sample::select(halts.to_vec()).prop_map(Happening::Halt),
        4 => Just(Happening::Resume),
    ]
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn nothing_releases_without_every_gate_and_judge_or_passes_the_cap(happenings in prop::collection::vec(happening(), 1..40)) {
        let (mut driver, mut turns) = (Driver::new(), 0);
        for happening in happenings {
            let (state, judged) = (driver.run.state(), driver.run.turns_judged());
            let mut earned = false;
            match happening {
                Happening::Halt(decision) => _ = driver.halt(decision),
                Happening::Resume => {
                    driver.apply(Entry::Resumed);
                    turns = if state == State::Halted { 0 } else { turns };
                }
                Happening::Turn { gates, replies, files, protected: changed, moving } => {
                    earned = state == State::Running && gates == [true] && replies == [OK, OK] && !changed && !moving;
                    driver.turn(with(round(&files.to_string(), &replies), |round| {
                        round.gates = gates.iter().map(|&passed| gate(passed, "")).collect();
                        round.findings.extend(changed.then(protected));
                        round.facts.moving.extend(moving.then(|| "a".into()));
                    }));
                }
            }
            turns += driver.run.turns_judged() - judged;
            prop_assert!(turns < 6 || (turns == 6 && driver.run.continuation().is_none()));
            if state != State::Ended {
                prop_assert_eq!(driver.decision().outcome() == Outcome::Met, earned);
            }
        }
    }
}

#[test]
fn hours_with_the_lid_closed_are_no_working_time() {
    let mut run = Driver::new().run;
    run.apply(Stamped {
        at: 0,
        clock: Some(500),
        entry: Entry::Working { meter: None, events: 0 },
    });
    run.apply(Stamped { at: 3 * HOUR, clock: Some(1500), entry: Entry::Paused { meter: None } });
    assert_eq!(run.total().0, 1000);
}

#[test]
fn one_judge_that_alone_blocks_is_a_split_whatever_it_picks() {
    let mut driver = Driver::new();
    driver.turns("a", &[NG1, OK]).turns("b", &[NG2, OK]).turns("c", &[NG1, OK]);
    assert_eq!(driver.decision(), Decision::Split);
}
