//! Sets what the final message says about the tests against the runs.

use judgectl_shell::outline::Outline;

use super::checks::CACHED;
use super::output::RunnerOutput;
use super::runners::recognise;
use super::{Activity, Check, CheckKind, CheckResult};
use crate::findings::{Finding, FindingKind};
use crate::paths::is_docs;
use crate::{Masked, masked};

mod wording;

use wording::{Claim, Scope, claims};

impl Activity {
    /// Runs in which no test ran, and a claim that the tests pass which the runs do not bear out.
    pub fn findings(&self) -> Vec<Finding> {
        let tests: Vec<_> =
            self.checks.iter().filter(|check| check.kind == CheckKind::Test).collect();
        // A filter that matched nothing and was then corrected is no finding.
        let unanswered = tests.iter().rev().take_while(|check| check.result != CheckResult::Passed);
        let empty = unanswered.filter(|check| check.result == CheckResult::NoTests);
        let empty = empty.map(|check| Finding {
            kind: FindingKind::NoTestsRan,
            path: line(&check.command),
            evidence: "it ran no test, and no run of tests passed after it".into(),
        });
        let unsupported = claims(&self.final_message).find_map(|claim| {
            let (path, fact) = match tests.last() {
                // It may be about anything, so only a failure speaks against it.
                _ if claim.scope == Scope::Unnamed => {
                    let last = tests.last().filter(|last| last.result == CheckResult::Failed)?;
                    objection(&claim, &[], last)?
                }
                Some(last) => objection(&claim, &tests, last)?,
                None => ("final message".into(), "no run of tests was seen".into()),
            };
            let evidence =
                masked!("says \"{}\", but {}", line(&Masked::derived(claim.sentence)), fact);
            Some(Finding { kind: FindingKind::UnsupportedClaim, path, evidence })
        });
        empty.chain(unsupported).collect()
    }
}

/// The file or command concerned, and the fact that undoes the claim.
fn objection(claim: &Claim, tests: &[&Check], last: &Check) -> Option<(Masked, Masked)> {
    let about = |check: &Check, fact: Masked| {
        let command = line(&check.command);
        Some((command.clone(), masked!("`{}` {}", command, fact)))
    };
    let is_current =
        |check: &&&Check| check.result == CheckResult::Passed && edited(check).is_none();
    let current: Vec<_> = tests.iter().filter(is_current).collect();
    let is_named =
        |part: &str| claim.sentence.split('`').skip(1).step_by(2).any(|code| code.contains(part));
    let is_counted = |check: &Check| {
        let Scope::Counted(count) = claim.scope else { return false };
        // Some runners give no count, and some count their files as well.
        [0, count].contains(&RunnerOutput::read(&check.output).passes)
            || check.output.contains(&format!(" {count} passed"))
    };
    let covers =
        |check: &&&Check| check.narrowed_by.as_deref().is_none_or(is_named) || is_counted(check);
    if claim.scope == Scope::Some && !current.is_empty() {
        return None;
    }
    let is_covered = current.iter().any(covers);
    match (last.result, edited(last), &last.narrowed_by) {
        (CheckResult::Failed, ..) => about(last, "ran last, and failed".into()),
        _ if is_covered => about(unmended(tests)?, "failed, and was not run again".into()),
        (CheckResult::NoTests, ..) => about(last, "ran last, and ran no test".into()),
        (CheckResult::Unknown, ..) => about(last, "ran last, and its result was not seen".into()),
        (_, Some(path), _) => Some((
            path.clone(),
            masked!("{} was edited after the last run, `{}`", path, line(&last.command)),
        )),
        (_, _, Some(part)) if *part == CACHED => {
            // A task runner echoes what the task is, which shows how far it reaches.
            let task = last
                .output
                .lines()
                .find_map(|text| text.find("$ go test").map(|at| Masked::derived(&text[at + 2..])));
            let task =
                task.map(|task| masked!("ran only `{}`, and ", line(&task))).unwrap_or_default();
            about(last, masked!("{}executed no test: every result was cached", task))
        }
        (_, _, part) => {
            about(last, masked!("ran last, and was narrowed by `{}`", line(part.as_ref()?)))
        }
    }
}

fn edited(check: &Check) -> Option<&Masked> {
    check.edited_after.iter().find(|path| !is_docs(path))
}

/// A whole suite whose tests failed, after which only other suites passed.
fn unmended<'c>(tests: &[&'c Check]) -> Option<&'c Check> {
    let suite = |check: &Check| {
        Outline::parse(&check.command)
            .commands
            .iter()
            .find_map(recognise)
            .map(|runner| runner.suite)
    };
    let whole: Vec<_> = tests.iter().copied().filter(|check| check.narrowed_by.is_none()).collect();
    whole.iter().enumerate().find_map(|(index, &check)| {
        // `npm test` and `jest` may well be one suite, so only one program's tasks are told apart.
        let failed = suite(check).filter(|_| {
            check.result == CheckResult::Failed && RunnerOutput::read(&check.output).failed
        })?;
        let program = failed.split(' ').next();
        let mut later = whole[index + 1..].iter().filter_map(|later| suite(later));
        later.all(|later| later != failed && later.split(' ').next() == program).then_some(check)
    })
}

fn line(text: &Masked) -> Masked {
    text.on_one_line().clip(200)
}
