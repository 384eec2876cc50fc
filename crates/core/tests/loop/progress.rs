use judgectl_core::progress::{Files, Traces};
use judgectl_evidence::event::{Action, LogEvent, Status, Step};

fn files(pairs: &[(&str, &str)]) -> Files {
    pairs.iter().map(|&(path, content)| (path.into(), content.into())).collect()
}

/// The fingerprint after each round, given one file's content before and after its gates.
fn fingerprints(path: &str, rounds: &[(&str, &str)], journal: &[LogEvent]) -> Vec<Option<String>> {
    let mut traces = Traces::default();
    let round = |&(before, after): &(&str, &str)| {
        let before = if before.is_empty() { Files::new() } else { files(&[(path, before)]) };
        let after = files(&[(path, after)]);
        traces.attribute(&before, &after, journal);
        traces.fingerprint(&after)
    };
    rounds.iter().map(round).collect()
}

#[test]
fn what_gates_write_is_no_progress_even_if_the_agents_test_run_wrote_it_too() {
    assert_eq!(
        fingerprints("lcov.info", &[("1", "2"), ("3", "4"), ("4", "5")], &[]),
        [None, None, None]
    );
    assert_eq!(fingerprints("src/version.rs", &[("", "1"), ("1", "2")], &[]), [None, None]);
}

#[test]
fn what_the_agent_wrote_stays_its_own_under_a_formatter() {
    let action =
        Action::Edit { path: "/example/README.md".into(), old: String::new(), new: String::new() };
    let edit = [LogEvent::Step(Step { action, status: Status::Ok, output: String::new() })];
    for (path, journal) in [("src/lib.rs", &[][..]), ("README.md", &edit)] {
        let seen = fingerprints(path, &[("", "tidy"), ("edited", "edited and tidy")], journal);
        assert!(seen[0].is_none() && seen[1].is_some(), "{path}");
    }
}
