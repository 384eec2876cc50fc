//! What an OK rests on, and which trials are counterexamples.

use judgectl_core::round::decision::History;
use judgectl_core::round::proof::{self, Comparison};
use judgectl_core::round::record::Counterexample;
use judgectl_evidence::trial::{Trial, TrialId, TrialRun};

use crate::*;

fn trial(before: Option<Exit>, after: Option<Exit>) -> Trial {
    let run = |ending| TrialRun::from(CheckRun { ending, ..gate(true, "") });
    Trial { id: TrialId(1), before: before.map(run), after: after.map(run), ..Trial::default() }
}

#[test]
fn a_criterion_is_shown_only_by_a_cited_trial_that_exited_0_on_the_judged_files() {
    let code = |code| Some(Exit::Code(code));
    let rows = [
        ("OK [T1] it ran", code(1), code(0), Some(Comparison::FailedBefore)),
        ("OK it ran ［Ｔ１］", code(0), code(0), Some(Comparison::PassedBefore)),
        ("OK [t9, t1]", None, code(0), Some(Comparison::Unknown)),
        ("OK [T1]", Some(Exit::TimedOut(millis(9))), code(0), Some(Comparison::Unknown)),
        ("OK [T1]", Some(Exit::NotStarted), code(0), Some(Comparison::Unknown)),
        ("OK [T1]", code(1), code(127), None),
        ("OK [T1]", code(0), None, None),
        ("OK [T2]", code(1), code(0), None),
        ("OK T1 is a type", code(1), code(0), None),
        ("NG [T1]", code(1), code(0), None),
    ];
    for (mark, before, after, expected) in rows {
        let mut round = round("files", &[&format!("C1: {mark}\nC2: OK\nVERDICT: OK"), OK]);
        round.answers[0].trials = vec![trial(before, after)];
        let comparisons: Vec<_> =
            proof::of(&round, &terms()).iter().map(|proof| proof.comparison()).collect();
        assert_eq!(comparisons, [expected, None], "{mark}");
    }
}

#[test]
fn one_judge_cannot_cite_another_judges_trial() {
    let mut round = round("files", &[OK, "C1: OK [T1]\nC2: OK [T1]\nVERDICT: OK"]);
    round.answers[0].trials = vec![trial(None, Some(Exit::Code(0)))];
    assert!(proof::of(&round, &terms()).iter().all(|proof| proof.trials.is_empty()));
}

#[test]
fn a_counterexample_is_a_failing_trial_that_an_ng_cites() {
    let rows = [
        ("C1: NG [T1] it raises\nC2: OK\nVERDICT: NG", Exit::Code(1), 1),
        ("C1: OK\nC2: OK\nVERDICT: NG\nNEXT: make [T1] pass", Exit::TimedOut(millis(9)), 1),
        ("C1: NG [T1] it prints 3\nC2: OK\nVERDICT: NG", Exit::Code(0), 0),
        ("C1: NG [T1]\nC2: OK\nVERDICT: NG", Exit::NotStarted, 0),
        ("C1: OK [T1] it is refused\nC2: NG no header\nVERDICT: NG", Exit::Code(1), 0),
        ("C1: UNPROVEN [T1]\nC2: OK\nVERDICT: UNPROVEN", Exit::Code(1), 0),
    ];
    for (reply, ending, expected) in rows {
        let mut answer = round("files", &[reply]).answers.remove(0);
        answer.trials = vec![trial(None, Some(ending))];
        assert_eq!(answer.counterexamples(&terms()).len(), expected, "{reply}");
    }
}

#[test]
fn a_round_that_a_counterexample_decided_is_no_stall_and_interrupts_no_split() {
    let failing = Counterexample { judge: "a".into(), trial: trial(None, Some(Exit::Code(1))) };
    let skipped = RoundRecord { counterexamples: vec![failing], ..round("same", &[]) };
    let decide = |earlier: &[&RoundRecord], round| {
        History { terms: &terms(), after: 0, earlier }.decide(round)
    };
    let same = round("same", &[NG1, NG1]);
    assert_eq!(decide(&[&same, &same], &skipped), Decision::WorkRemains);
    assert_eq!(decide(&[&same, &skipped], &same), Decision::WorkRemains);
    assert_eq!(decide(&[&same, &skipped, &same], &same), Decision::Stalled);
    let [first, second, third] = ["1", "2", "3"].map(|files| round(files, &[NG1, OK]));
    assert_eq!(decide(&[&first, &skipped, &second], &third), Decision::Split);
}
