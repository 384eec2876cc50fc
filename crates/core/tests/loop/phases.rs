//! How ledger entries move a run between its phases, and which entry each fact leads to.

use judgectl_core::obstacle::Obstacle;
use judgectl_core::run::{Fact, Host};
use proptest::prelude::*;

use crate::*;

fn round_finished() -> Entry {
    Entry::RoundFinished(pending(round("a", &[OK, OK])))
}

fn withdrawn() -> Entry {
    Entry::Withdrawn { late_changes: vec!["a".into()] }
}

fn paused() -> Entry {
    Entry::Paused { session_cost_usd: None }
}

fn run_in(phase: &str) -> Run {
    let run = run_after(match phase {
        "ready" => vec![],
        "working" => vec![turn_began()],
        "round_pending" => vec![turn_began(), round_finished()],
        "deferred" => vec![turn_began(), Entry::Deferred(Default::default())],
        "paused" => vec![turn_began(), paused()],
        "sent_back" => judged_turn(Decision::WorkRemains),
        "halted" => judged_turn(Decision::Asked),
        _ => judged_turn(Decision::Released),
    });
    assert_eq!(run.phase().name(), phase);
    run
}

#[test]
fn each_entry_leads_from_each_phase_to_the_phase_in_the_table() {
    let phases = "ready working round_pending deferred paused sent_back halted ended";
    // A dash means that the phase stays as it is.
    let table = [
        (turn_began(), "working - working working working working - -"),
        (paused(), "- paused paused paused - - - -"),
        (decided(Decision::WorkRemains), "- - sent_back - - - - -"),
        (decided(Decision::Stalled), "- - halted - - - - -"),
        (decided(Decision::Released), "- - ended - - - - -"),
        (halted(Decision::NotJudged), "halted halted halted halted halted halted - -"),
        (halted(Decision::Stopped), "ended ended ended ended ended ended ended -"),
        (halted(Decision::Released), "- - - - - - - -"),
        (Entry::Resumed, "- - - - - - ready -"),
        (Entry::Amended(frozen(terms())), "- ready ready ready ready ready ready -"),
        (withdrawn(), "- - - - - - - halted"),
    ];
    for (entry, row) in table {
        assert_eq!(row.split(' ').count(), 8);
        for (from, to) in phases.split(' ').zip(row.split(' ')) {
            let mut run = run_in(from);
            run.apply(stamped(0, entry.clone()));
            assert_eq!(run.phase().name(), if to == "-" { from } else { to }, "{from}: {entry:?}");
        }
    }
}

#[test]
fn a_fact_is_recorded_only_in_a_phase_where_it_means_something() {
    let finished =
        |legs| Fact::RoundFinished { round: Box::new(pending(round("a", &[OK, OK]))), legs };
    let changed = Fact::ChangedAfterRelease(vec!["a".into()]);
    for (phase, fact, expected) in [
        ("working", Fact::Interrupted, Some(halted(Decision::Interrupted))),
        ("working", Fact::TimeRanOut, Some(halted(Decision::TimeLimit))),
        ("working", Fact::Failed("".into()), Some(halted(Decision::NotJudged))),
        ("halted", Fact::Failed("".into()), None),
        ("halted", Fact::Damaged("".into()), Some(halted(Decision::StateEdited))),
        ("ended", Fact::Damaged("".into()), None),
        ("working", finished(1), Some(round_finished())),
        ("working", finished(0), None),
        ("halted", finished(1), None),
        ("working", Fact::SingleRoundEnded, None),
        ("round_pending", Fact::SingleRoundEnded, Some(decided(Decision::Released))),
        ("working", Fact::AnotherTurnIsDue, None),
        ("round_pending", Fact::AnotherTurnIsDue, Some(Entry::Deferred(Default::default()))),
        ("ended", changed.clone(), Some(withdrawn())),
        ("ended", Fact::ChangedAfterRelease(Vec::new()), None),
        ("halted", changed, None),
    ] {
        let transition = run_in(phase).react(fact.clone(), uptime(0));
        assert_eq!(
            transition.map(|transition| transition.into_entry()),
            expected,
            "{phase}: {fact:?}"
        );
    }
}

fn any_entry() -> impl Strategy<Value = Entry> {
    use Decision::*;
    let host = Host { agent: Default::default(), session: "s".into(), pid: 1 };
    let mut entries = vec![turn_began(), paused(), withdrawn(), Entry::Resumed, Entry::Unblocked];
    entries.extend([Entry::Hosted(host), Entry::Amended(frozen(terms())), Entry::Spent(1.0)]);
    entries.extend([Entry::Blocked(Obstacle::Question), Entry::Deferred(Default::default())]);
    entries.extend([Entry::ProtectedChangesAccepted, round_finished(), round_finished()]);
    entries.extend([Released, Released, WorkRemains, ProtectedPath].map(decided));
    entries.extend([Released, Stopped, NotJudged].map(halted));
    prop::sample::select(entries)
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn only_the_withdrawal_of_a_release_reopens_an_ended_run(
        entries in prop::collection::vec((any_entry(), 0u64..10_000), 1..40)
    ) {
        let mut run = new_run(terms());
        for (entry, now) in entries {
            let before = run.clone();
            run.apply(stamped(now, entry.clone()));
            if before.decision() == Decision::Released && entry == withdrawn() {
                prop_assert_eq!(run.decision(), Decision::FilesMoving);
            } else if before.has_ended() {
                prop_assert!(run.has_ended() && run.decision() == before.decision());
            } else if run.decision() == Decision::Released {
                prop_assert!(before.pending_round().is_some());
            }
        }
    }
}
