//! When the project's own tests are run, and what their results mean.

use std::rc::Rc;

use judgectl_core::round::check::CheckedFiles;
use judgectl_core::round::snapshot::{Content, Snapshot};
use judgectl_core::round::{DiffBasis, Need, Observation, Round, RoundInput, Work};
use judgectl_evidence::Masked;
use judgectl_evidence::secrets::Masker;
use judgectl_evidence::trial::TestResult;

use crate::*;

const TIMED_OUT: Exit = Exit::TimedOut(Duration::from_millis(100));

/// Returns a round with no gate, whose test runs have these `ends`. The round must ask for all of them.
fn round_with_tests(earlier: &[&RoundRecord], ends: &[Exit]) -> RoundRecord {
    let terms = Terms { gates: Vec::new(), tests: vec!["make test".into()], ..terms() };
    let masker = Masker::default();
    let input = RoundInput {
        terms: &terms,
        masker: &masker,
        work: Work::default(),
        diff_basis: DiffBasis::Base,
        earlier,
        gates_at_start: &[],
        history: Default::default(),
        accepted: Default::default(),
    };
    let (mut round, _) = Round::begin(input).unwrap();
    let changed =
        Snapshot { files: [("a".into(), Content::Removed)].into(), ..Snapshot::default() };
    let mut need = round.observe(Observation::Snapshot(Rc::new(changed)));
    for (index, end) in ends.iter().enumerate() {
        let Need::Check(check) = need else { panic!("run {index} was not asked for") };
        assert_eq!(check.files == CheckedFiles::AtStart, index == 1);
        let duration = millis(if *end == TIMED_OUT { 100 } else { 1 });
        let run = CheckRun {
            command: check.script.shown,
            ending: end.clone(),
            duration,
            ..gate(*end == Exit::Code(0), "out")
        };
        need = round.observe(Observation::Check(run));
    }
    assert!(!matches!(need, Need::Check(_)));
    round.finish(date(0)).round
}

#[test]
fn the_start_is_tried_only_after_a_failure_and_only_once() {
    use Exit::{Code, NotStarted};
    let rows: [(&[_], &[_], _); 7] = [
        (&[Code(0)], &[Code(0)], TestResult::Passed),
        (&[Code(1), Code(0)], &[Code(1)], TestResult::Broken),
        (&[TIMED_OUT, Code(0)], &[TIMED_OUT], TestResult::Broken),
        (&[Code(1), Code(1)], &[Code(1)], TestResult::Red),
        (&[TIMED_OUT, TIMED_OUT], &[], TestResult::TooSlow),
        (&[Code(127), Code(127)], &[Code(127), Code(127)], TestResult::CannotRun),
        (&[NotStarted], &[NotStarted], TestResult::CannotRun),
    ];
    for (first, second, result) in rows {
        let first = round_with_tests(&[], first);
        for round in [&first, &round_with_tests(&[&first], second)] {
            assert_eq!(round.tests[0].result, result);
            assert_eq!(round.needs_judges(), result != TestResult::Broken);
        }
    }
}

#[test]
fn adding_a_gate_keeps_the_default_tests_and_replacing_the_gates_drops_them() {
    let commands =
        |list: &[&'static str]| list.iter().map(|&command| command.into()).collect::<Vec<Masked>>();
    let mut terms =
        Terms { gates: Vec::new(), tests: commands(&["pytest", "npm test"]), ..terms() };
    terms.extend_gates(commands(&["lint"]));
    assert_eq!(terms.default_tests(), ["pytest", "npm test"]);
    terms.extend_gates(commands(&["lint", "pytest"]));
    assert_eq!(terms.default_tests(), ["npm test"], "a test that became a gate runs once");
    terms.replace_gates(commands(&["lint"]));
    assert!(terms.default_tests().is_empty());
    terms.extend_gates(commands(&["lint", "build"]));
    assert!(terms.default_tests().is_empty() && terms.gates == ["lint", "build"]);
}
