//! When a judge is asked again, and which trials are run for it.

use judgectl_core::goal::terms::Trials;
use judgectl_core::judge::reply::{self, Expected};
use judgectl_core::judge::{Failure, JudgeError, TrialFiles, TrialRequest, Try};
use judgectl_core::round::check::{Check, CheckedFiles};
use judgectl_core::round::continuation::continuation;
use judgectl_core::round::decision::History;
use judgectl_core::round::{MAX_TRIAL_TIME, Opening, Questioning, Refusal};
use judgectl_evidence::secrets::Masker;
use judgectl_evidence::trial::TrialId;

use crate::*;

fn unproven(commands: &str) -> String {
    let lines: String = commands.split(' ').map(|command| format!("RUN: {command}\n")).collect();
    format!("C1: OK\nC2: UNPROVEN it never ran\n{lines}VERDICT: UNPROVEN")
}

/// Returns the trials that run for a judge that gives these replies, with `?` for each time that it is
/// asked. A run on the start's files has a `<` before its script.
fn question_judge(trials: Trials, opening: Opening, replies: &[&str]) -> (String, RoundRecord) {
    let terms = Terms { trials, ..terms() };
    let mut replies = replies.iter();
    let mut steps = Vec::new();
    let mut questioning = Questioning::new(0, &terms, opening);
    loop {
        while let Some(Check { script, files, .. }) = questioning.next_trial() {
            let mark = if files == CheckedFiles::AtStart { "<" } else { "" };
            steps.push(format!("{mark}{}", script.exact()));
            questioning.observe_trial(gate(true, "out"));
        }
        if !questioning.needs_try() {
            break;
        }
        steps.push("?".into());
        let text = replies.next().unwrap();
        let requests = reply::trial_requests(text, Expected::of(&terms), &Masker::default());
        let reply = Ok(remask(text));
        questioning.observe(Try {
            reply,
            requests,
            usage: Default::default(),
            duration: millis(1),
        });
    }
    let mut round = round("files", &[OK, OK]);
    round.answers[0] = questioning.finish();
    (steps.join(" "), round)
}

fn with_base() -> Opening {
    Opening { has_base: true, ..Opening::default() }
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
        let (steps, round) = question_judge(trials, with_base(), replies);
        let decided = History { terms: &terms(), after: 0, earlier: &[] }.decide(&round);
        assert_eq!((&*steps, decided), (expected, decision));
    }
}

#[test]
fn the_agent_is_shown_what_ran_and_what_the_judge_still_wants() {
    let replies = [&*unproven("a"), &unproven("b"), &unproven("a c")];
    let prompt = continuation(&terms(), &question_judge(Trials::On, with_base(), &replies).1);
    assert!(prompt.contains("> b\nResult now: exit 0.\n> out"), "{prompt}");
    assert!(prompt.contains("> a\n> c\n"), "{prompt}");
}

#[test]
fn a_trial_runs_on_the_files_that_it_names_and_a_cited_one_on_the_start_too() {
    let asks =
        "C1: UNPROVEN\nC2: UNPROVEN\nRUN: a\nRUN BEFORE: b\nRUN BOTH: c\nRUN: d\nVERDICT: UNPROVEN";
    let cites = "C1: OK [T1] it ran\nC2: OK [T2, T3] so did these\nVERDICT: OK";
    assert_eq!(question_judge(Trials::On, with_base(), &[asks, cites]).0, "? a <b <c c d ? <a");
    // With no base, nothing may pass for a run on the start's files.
    let (steps, round) = question_judge(Trials::On, Opening::default(), &[asks, cites]);
    assert_eq!(steps, "? a c d ?");
    assert_eq!(round.answers[0].trials[2].before.as_ref().unwrap().ending, Exit::NotStarted);
}

#[test]
fn an_ok_for_which_nothing_ran_is_sent_back_once_if_code_changed() {
    let rows: [(_, _, &[&str], _); 5] = [
        (Trials::On, true, &[OK, OK], "? ?"),
        (Trials::On, true, &[OK, &unproven("a"), OK], "? ? a ?"),
        (Trials::On, true, &[NG1], "?"),
        (Trials::On, false, &[OK], "?"),
        (Trials::Unavailable("no sandbox".into()), true, &[OK], "?"),
    ];
    for (trials, expects_trial, replies, expected) in rows {
        let opening = Opening { expects_trial, ..with_base() };
        assert_eq!(question_judge(trials, opening, replies).0, expected);
    }
}

#[test]
fn trials_are_bounded_in_number_and_in_time() {
    let terms = Terms { trials: Trials::On, ..terms() };
    for (each_takes, granted, refusal) in
        [(millis(1), 10, Refusal::TooMany), (MAX_TRIAL_TIME / 3, 3, Refusal::OutOfTime)]
    {
        let mut questioning = Questioning::new(0, &terms, with_base());
        let request = TrialRequest { script: remask("true").into(), on: TrialFiles::After };
        for number in 1..=granted {
            assert_eq!(questioning.request_trial(request.clone()), Ok(TrialId(number)));
            questioning.observe_trial(CheckRun { duration: each_takes, ..gate(true, "") });
        }
        assert_eq!(questioning.request_trial(request), Err(refusal));
        assert!(!questioning.may_ask_for_trials());
    }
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
        let mut questioning = Questioning::new(0, &terms, Default::default());
        let mut prompts = Vec::new();
        while questioning.needs_try() {
            let reply = Ok(remask(if prompts.is_empty() { waived } else { second }));
            prompts.push(questioning.remark().clone());
            questioning.observe(Try {
                reply,
                requests: Vec::new(),
                usage: Default::default(),
                duration: millis(1),
            });
        }
        assert!(prompts[0].is_empty() && prompts[1].contains("has waived"));
        assert_eq!(questioning.verdict().label(), verdict);
    }
}

#[test]
fn a_judge_is_asked_again_only_if_that_can_help() {
    let tries = |reply: Result<&'static str, Failure>| {
        let reply =
            reply.map(Into::into).map_err(|failure| JudgeError { failure, message: "no".into() });
        let terms = terms();
        let mut questioning = Questioning::new(0, &terms, Default::default());
        while questioning.needs_try() {
            questioning.observe(Try {
                reply: reply.clone(),
                requests: Vec::new(),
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
    let mut questioning = Questioning::new(0, &terms, Default::default());
    assert_eq!(*questioning.remark(), "");
    let reply = Ok("C1: OK\nVERDICT: OK".into());
    questioning.observe(Try {
        reply,
        requests: Vec::new(),
        usage: Default::default(),
        duration: millis(1),
    });
    assert!(questioning.remark().contains("a verdict for C2"));
    assert_eq!(questioning.follow_up().0, questioning.remark().trimmed());
}
