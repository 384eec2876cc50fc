//! What a queue does with a goal that it has worked on before.

use judgectl_core::session::queue::{QueueStep, next_step};

use crate::*;

#[test]
fn only_a_run_that_was_cut_short_is_continued() {
    for (entries, expected) in [
        (vec![turn_began()], QueueStep::Continue),
        (vec![halted(Decision::NotJudged)], QueueStep::Continue),
        (vec![halted(Decision::Stopped)], QueueStep::Begin),
        (judged_turn(Decision::Released), QueueStep::KeepOutcome),
        (judged_turn(Decision::ProtectedPath), QueueStep::KeepOutcome),
        (judged_turn(Decision::RoundLimit), QueueStep::KeepOutcome),
    ] {
        let run = run_after(entries);
        assert_eq!(next_step(&run, &terms()), expected, "{:?}", run.decision());
    }
}

#[test]
fn a_release_does_not_cover_a_new_gate_or_protected_pattern() {
    let released = run_after(judged_turn(Decision::Released));
    let step = |terms| next_step(&released, &terms);
    assert_eq!(step(Terms { gates: vec!["lint".into()], ..terms() }), QueueStep::Begin);
    assert_eq!(step(Terms { protect: vec!["docs/**".into()], ..terms() }), QueueStep::Begin);
    assert_eq!(step(Terms { gates: Vec::new(), ..terms() }), QueueStep::KeepOutcome);
}
