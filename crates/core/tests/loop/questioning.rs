//! When a judge is asked again, and which trials are run for it.

use judgectl_core::goal::terms::Trials;
use judgectl_core::judge::{Failure, JudgeError, Try};
use judgectl_core::round::Questioning;
use judgectl_core::round::continuation::continuation;
use judgectl_core::round::decision::History;

use crate::*;

fn unproven(commands: &str) -> String {
    let lines: String = commands.split(' ').map(|command| format!("RUN: {command}\n")).collect();
    format!("C1: OK\nC2: UNPROVEN it never ran\n{lines}VERDICT: UNPROVEN")
}

/// Returns the trials that run for a judge that gives these replies, with `?` for each time that it is asked.
fn question_judge(
    trials: Trials,
    earlier: &[&RoundRecord],
    replies: &[&str],
) -> (String, RoundRecord) {
    let terms = Terms { trials, ..terms() };
    let mut replies = replies.iter();
    let mut steps = Vec::new();
    let mut questioning = Questioning::new(0, &terms).after(earlier);
    while questioning.needs_try() {
        while let Some(trial) = questioning.next_trial() {
            steps.push(trial.script.to_string());
            questioning.observe_trial(CheckRun { command: trial.script, ..gate(true, "out") });
        }
        steps.push("?".into());
        let reply = Ok(remask(replies.next().unwrap()));
        questioning.observe(Try { reply, usage: Default::default(), duration: millis(1) });
    }
    let mut round = round("files", &[OK, OK]);
    round.answers[0] = questioning.finish();
    (steps.join(" "), round)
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
        let (steps, round) = question_judge(trials, &[], replies);
        let decided = History { terms: &terms(), after: 0, earlier: &[] }.decide(&round);
        assert_eq!((&*steps, decided), (expected, decision));
    }
}

#[test]
fn what_was_asked_for_runs_again_in_the_next_round_that_is_judged() {
    let (_, first) =
        question_judge(Trials::On, &[], &[&unproven("a"), &unproven("b"), &unproven("a c")]);
    let prompt = continuation(&terms(), &first);
    assert!(prompt.contains("> $ b\n> out") && prompt.contains("> a\n> c\n"), "{prompt}");

    let (steps, last) = question_judge(Trials::On, &[&first, &RoundRecord::default()], &[OK]);
    assert_eq!(steps, "b a c ?");
    assert_eq!([1, 2].map(|criterion| last.has_trial_for(criterion)), [false, true]);
}

#[test]
fn a_judge_that_objects_only_to_what_is_waived_is_asked_for_any_other_objection() {
    let mut terms = terms();
    terms.goal.waive(2, "later".into()).unwrap();
    let waived = "C1: OK\nC2: NG it is slow\nVERDICT: NG";
    for (second, verdict) in [
        (OK, "OK"),
        (waived, "NG"),
        ("C1: OK\nC2: OK\nVERDICT: NG\nNEXT: the goal also asks for a README", "NG"),
        (UNREADABLE, "ERROR"),
    ] {
        let mut questioning = Questioning::new(0, &terms);
        let mut prompts = Vec::new();
        while questioning.needs_try() {
            let reply = Ok(remask(if prompts.is_empty() { waived } else { second }));
            prompts.push(questioning.prompt(&"packet".into()));
            questioning.observe(Try { reply, usage: Default::default(), duration: millis(1) });
        }
        assert!(prompts[0].as_str() == "packet" && prompts[1].contains("has waived"));
        assert_eq!(questioning.verdict().label(), verdict);
    }
}

#[test]
fn a_judge_is_asked_again_only_if_that_can_help() {
    let tries = |reply: Result<&'static str, Failure>| {
        let reply =
            reply.map(Into::into).map_err(|failure| JudgeError { failure, message: "no".into() });
        let terms = terms();
        let mut questioning = Questioning::new(0, &terms);
        while questioning.needs_try() {
            questioning.observe(Try {
                reply: reply.clone(),
                usage: Default::default(),
                duration: millis(1),
            });
        }
        questioning.finish().attempts.len()
    };
    assert_eq!(
        [Ok(OK), Ok(NG1), Err(Failure::Permanent), Err(Failure::LimitedUntil(date(1)))].map(tries),
        [1; 4]
    );
    assert_eq!([Ok(UNREADABLE), Ok(""), Err(Failure::Transient)].map(tries), [2; 3]);
}

#[test]
fn the_second_try_says_what_was_wrong_with_the_first() {
    let terms = terms();
    let mut questioning = Questioning::new(0, &terms);
    assert_eq!(questioning.prompt(&"packet".into()), "packet");
    let reply = Ok("C1: OK\nVERDICT: OK".into());
    questioning.observe(Try { reply, usage: Default::default(), duration: millis(1) });
    let prompt = questioning.prompt(&"packet".into());
    assert!(prompt.starts_with("packet\n") && prompt.contains("a verdict for C2"), "{prompt}");
}
