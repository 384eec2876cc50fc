//! When trials and default tests are run, and what is made of them.

use std::rc::Rc;

use judgectl_core::goal::terms::Trials;
use judgectl_core::judge::Try;
use judgectl_core::round::continuation::continuation;
use judgectl_core::round::decision::{Decision, History};
use judgectl_core::round::snapshot::{Content, Snapshot};
use judgectl_core::round::{
    DiffBasis, Need, Observation, Questioning, Round, RoundInput, SandboxEnd, SandboxRun, Work,
};
use judgectl_evidence::Masked;
use judgectl_evidence::secrets::Masker;
use judgectl_evidence::trial::TestResult;

use crate::*;

fn ran(command: Masked, end: SandboxEnd) -> SandboxRun {
    let millis = if end == SandboxEnd::Ended { 100 } else { 1 };
    SandboxRun { run: CheckRun { command, millis, ..gate(end == SandboxEnd::Exit(0), "out") }, end }
}

fn unproven(commands: &str) -> String {
    let lines: String = commands.split(' ').map(|command| format!("RUN: {command}\n")).collect();
    format!("C1: OK\nC2: UNPROVEN it never ran\n{lines}VERDICT: UNPROVEN")
}

/// What happens to a judge that gives these replies, with `?` for each time that it is asked.
fn story(trials: Trials, earlier: &[&RoundRecord], replies: &[&str]) -> (String, RoundRecord) {
    let (terms, mut replies, mut story) = (Terms { trials, ..terms() }, replies.iter(), Vec::new());
    let mut questioning = Questioning::new("a", &terms).after(earlier);
    while questioning.needs_try() {
        while let Some(command) = questioning.next_trial() {
            story.push(command.to_string());
            questioning.observe_trial(ran(command, SandboxEnd::Exit(0)));
        }
        story.push("?".into());
        let reply = Ok(remask(replies.next().unwrap()));
        questioning.observe(Try { reply, usage: Default::default(), millis: 1 });
    }
    let mut round = round("files", &[OK, OK]);
    round.answers[0] = questioning.finish();
    (story.join(" "), round)
}

#[test]
fn a_judge_gets_five_trials_at_a_time_and_twice_at_most() {
    let (many, one) = (&*unproven("a a b c d e f"), &*unproven("g"));
    let rows: [(_, &[&str], _, _); 6] = [
        (Trials::On, &[one, OK], "? g ?", Decision::Released),
        (Trials::On, &[many, one, one], "? a b c d ? g ?", Decision::WorkRemains),
        (Trials::On, &[UNREADABLE, one, UNREADABLE], "? ? g ?", Decision::NoVerdict),
        (Trials::On, &["VERDICT: UNPROVEN"], "?", Decision::WorkRemains),
        (Trials::Off, &[one], "?", Decision::WorkRemains),
        (Trials::Unavailable("no sandbox".into()), &[one], "?", Decision::WorkRemains),
    ];
    for (trials, replies, expected, decision) in rows {
        let (story, round) = story(trials, &[], replies);
        let decided = History { terms: &terms(), after: 0, earlier: &[] }.decide(&round);
        assert_eq!((&*story, decided), (expected, decision));
    }
}

#[test]
fn what_was_asked_for_runs_again_in_the_next_round_that_is_judged() {
    let (_, first) = story(Trials::On, &[], &[&unproven("a"), &unproven("b"), &unproven("a c")]);
    let prompt = continuation(&terms(), &first);
    assert!(prompt.contains("> $ b\n> out") && prompt.contains("> a\n> c\n"), "{prompt}");

    let (story, last) = story(Trials::On, &[&first, &RoundRecord::default()], &[OK]);
    assert_eq!(story, "b a c ?");
    assert_eq!([1, 2].map(|criterion| last.has_trial_for(criterion)), [false, true]);
}

/// A round with no gate, whose test runs end like this. All of them must be asked for.
fn tested(earlier: &[&RoundRecord], ends: &[SandboxEnd]) -> RoundRecord {
    let terms = Terms { gates: Vec::new(), tests: vec!["make test".into()], ..terms() };
    let masker = Masker::default();
    let input = RoundInput {
        terms: &terms,
        masker: &masker,
        work: Work::default(),
        sight: DiffBasis::SinceBase,
        earlier,
        gates_before: &[],
        traces: Default::default(),
        accepted: Default::default(),
    };
    let (mut round, _) = Round::begin(input).unwrap();
    let changed =
        Snapshot { files: [("a".into(), Content::Removed)].into(), ..Snapshot::default() };
    let mut need = round.observe(Observation::Snapshot(Rc::new(changed)));
    for (index, end) in ends.iter().enumerate() {
        let Need::Test(job) = need else { panic!("run {index} was not asked for") };
        assert_eq!(job.is_at_start, index == 1);
        need = round.observe(Observation::Test(ran(job.command, *end)));
    }
    assert!(!matches!(need, Need::Test(_)));
    round.finish(0).round
}

#[test]
fn the_start_is_tried_only_after_a_failure_and_only_once() {
    use SandboxEnd::{Ended, Exit, NotStarted};
    let rows: [(&[_], &[_], _); 7] = [
        (&[Exit(0)], &[Exit(0)], TestResult::Passed),
        (&[Exit(1), Exit(0)], &[Exit(1)], TestResult::Broken),
        (&[Ended, Exit(0)], &[Ended], TestResult::Broken),
        (&[Exit(1), Exit(1)], &[Exit(1)], TestResult::Red),
        (&[Ended, Ended], &[], TestResult::TooSlow),
        (&[Exit(127), Exit(127)], &[Exit(127), Exit(127)], TestResult::CannotRun),
        (&[NotStarted], &[NotStarted], TestResult::CannotRun),
    ];
    for (first, second, result) in rows {
        let first = tested(&[], first);
        for round in [&first, &tested(&[&first], second)] {
            assert_eq!(round.tests[0].result, result);
            assert_eq!(round.needs_judges(), result != TestResult::Broken);
        }
    }
}

#[test]
fn a_judge_that_objects_only_to_what_is_waived_is_asked_for_any_other_objection() {
    let mut terms = terms();
    terms.goal.waive(2, "later".into()).unwrap();
    let waived = "C1: OK\nC2: NG it is slow\nVERDICT: NG";
    for (second, verdict) in [
        (OK, "OK"),
        (waived, "OK"),
        ("C1: OK\nC2: OK\nVERDICT: NG\nNEXT: the goal also asks for a README", "NG"),
        (UNREADABLE, "ERROR"),
    ] {
        let mut questioning = Questioning::new("a", &terms);
        let mut prompts = Vec::new();
        while questioning.needs_try() {
            let reply = Ok(remask(if prompts.is_empty() { waived } else { second }));
            prompts.push(questioning.prompt(&"packet".into()));
            questioning.observe(Try { reply, usage: Default::default(), millis: 1 });
        }
        assert!(prompts[0].as_str() == "packet" && prompts[1].contains("has waived"));
        assert_eq!(questioning.verdict().label(), verdict);
    }
}
