//! Puts a round's decision into words.

use judgectl_core::judge::reply::{Subject, Verdict};
use judgectl_core::recording::Case;
use judgectl_core::round::decision::{Decision, History, Outcome};
use judgectl_core::round::difference::Difference;
use judgectl_core::round::record::{Answer, RoundRecord};
use judgectl_messages::Language;

use super::rounds::{BRIEF_COLUMNS, counted, joined_by_commas};
use super::{Line, duration, script_line, shorten, trials};

/// Explains a decision to the person. `round` is the round that led to it, if there was one.
pub fn explain(decision: Decision, history: History, round: Option<&RoundRecord>) -> String {
    let terms = history.terms;
    let language = terms.language;
    let empty_round = RoundRecord::default();
    let round = round.unwrap_or(&empty_round);
    if terms.mode.is_review() {
        return match decision {
            Decision::Released => language.review_passed(),
            Decision::WorkRemains => language.review_sent_back(),
            Decision::RoundLimit => language.review_capped(),
            _ => language.review_failed(),
        };
    }
    let failing = failing(history, round);
    let limit = |text: String| {
        if failing.is_empty() { text } else { text + &language.still_failing(&failing) }
    };
    match decision {
        Decision::Released => trials::release(terms, round),
        Decision::WorkRemains => language.work_remains(),
        Decision::RoundLimit => {
            limit(language.round_limit(&counted(terms.limits.rounds.unwrap_or_default(), language)))
        }
        Decision::TimeLimit => {
            limit(language.time_limit(&duration(terms.limits.time.unwrap_or_default())))
        }
        Decision::CostLimit => limit(language.cost_limit(terms.limits.usd.unwrap_or_default())),
        Decision::Stalled => {
            let is_alike = |earlier: &&&RoundRecord| earlier.facts.files == round.facts.files;
            match history.earlier.iter().rev().take_while(is_alike).last() {
                Some(first) => language.stalled(&failing, round.number, first.number),
                None => {
                    let first =
                        history.earlier.iter().find(is_alike).map_or(0, |round| round.number);
                    language.going_in_circles(&failing, round.number, first)
                }
            }
        }
        Decision::Split => history.lasting_split(round).map_or_else(
            || language.work_remains(),
            |(judge, on)| language.split(judge, &subject(language, on)),
        ),
        Decision::Asked => {
            let mut opinions = round.opinions(terms).into_iter();
            let asked = opinions.find(|(_, opinion)| opinion.verdict == Verdict::Ask);
            let (judge, question) = asked
                .map(|(judge, opinion)| (judge, opinion.next.unwrap_or(opinion.reason)))
                .unwrap_or_default();
            language.asked(judge, &shorten(&question, BRIEF_COLUMNS))
        }
        Decision::GateCannotStart => language.gate_cannot_start(&joined_by_commas(
            round.facts.cannot_start.iter().map(|gate| quoted(gate)),
        )),
        Decision::GateAlreadyFailing => language.gate_already_failing(&failing),
        Decision::PlanMode => language.plan_mode(),
        Decision::Refused => language.refused(),
        Decision::ProtectedPath => language.protected_path(&joined_by_commas(
            round.blocking_findings().map(|finding| &finding.path),
        )),
        Decision::StateEdited => language.state_edited(),
        Decision::NoVerdict => {
            let has_failed = |answer: &&Answer| answer.opinion(terms).verdict == Verdict::Error;
            let failed = round.answers.iter().filter(has_failed).flat_map(Answer::with_replaced);
            language.no_verdict(&joined_by_commas(failed.map(|answer| &answer.judge)))
        }
        Decision::TestsNotRun => {
            let not_run = round.tests.iter().filter(|test| test.needs_agent());
            language.tests_not_run(&joined_by_commas(
                not_run.map(|test| format!("`{}`", test.run.command)),
            ))
        }
        Decision::FilesMoving => {
            language.files_moving(&joined_by_commas(round.facts.moving.iter()))
        }
        Decision::BranchDiffers => branch_differs(language, &round.facts.branch),
        Decision::NotJudged => language.not_judged(),
        Decision::Contradictory => language.contradictory(),
        Decision::Accepted => language.accepted(),
        Decision::Stopped => language.stopped(),
        Decision::Cleared => language.cleared(),
        Decision::Replaced => language.replaced(),
        Decision::Interrupted => language.interrupted(),
    }
}

/// Lists the gates and the criteria that failed in `round`.
pub fn failing(history: History, round: &RoundRecord) -> String {
    let (gates, criteria) = history.failures(round);
    let criteria = criteria.into_iter().map(|each| subject(history.terms.language, each));
    joined_by_commas(gates.iter().map(|gate| quoted(gate)).chain(criteria))
}

fn quoted(gate: &str) -> String {
    format!("`{}`", script_line(gate, BRIEF_COLUMNS))
}

fn subject(language: Language, subject: Subject) -> String {
    match subject {
        Subject::WholeGoal => language.goal_as_a_whole(),
        Subject::Criterion(number) => format!("C{number}"),
    }
}

/// Says how a queued goal's branch differs from the files that were judged.
pub fn branch_differs(language: Language, differences: &[Difference]) -> String {
    let each = differences.iter().map(|Difference { kind, detail }| {
        format!(
            " {} {}",
            kind.heading(language),
            shorten(&detail.replace('\n', ", "), BRIEF_COLUMNS)
        )
    });
    language.branch_differs() + &each.collect::<String>()
}

/// Returns a recorded round's outcome, and the explanation of it.
pub fn recorded(case: &Case) -> (Outcome, String) {
    let (outcome, cause) = case.recorded_outcome();
    let why = cause.map(|cause| explain(cause, case.history(), Some(&case.recorded.round)));
    (outcome, why.unwrap_or_default())
}

/// Returns a line with the outcome's name in brackets, followed by the explanation `why`.
pub fn outcome_line(outcome: Outcome, why: &str) -> Line {
    Line::new().with(format!("[{outcome}] "), outcome).text(why)
}
