//! Formats a run's news, its current status and its closing lines.

use judgectl_core::agent::Agent;
use judgectl_core::goal::terms::Spend;
use judgectl_core::round::decision::Decision;
use judgectl_core::round::record::RoundRecord;
use judgectl_core::run::event::RunEvent;
use judgectl_core::run::{Place, Run, State};
use judgectl_evidence::check::CheckRun;
use judgectl_messages::Language;

use super::decisions::{
    outcome_line, {self},
};
use super::{
    Line, Reader, Tone, duration, obstacles, project_tests, rounds, script_line, shorten, terms,
    trials,
};
use crate::profile::Profile;

/// Returns the lines that both a session and a shell print for `event`, if any.
pub fn news(run: &Run, event: &RunEvent) -> Vec<Line> {
    let language = run.terms().language;
    let failure = |gate: &CheckRun| {
        let command = script_line(&gate.command, rounds::BRIEF_COLUMNS);
        if gate.could_not_start() {
            language.broken_before(&command, &shorten(&gate.output, 120))
        } else {
            language.gate_fails_at_start(&command, &gate.ending.to_string())
        }
    };
    let texts = match (event, run.folders.extra.last()) {
        (RunEvent::RoundDecided, _) => return last_round(run),
        (RunEvent::Amended, _) => return terms::amendment(run),
        (RunEvent::GatesTried, _) => {
            let gates = run.gates_at_start().iter().filter(|gate| !gate.passed);
            let gates = gates.map(|gate| Line::new().with(failure(gate), Tone::Warn));
            let tests = run.start.preparation.iter().flat_map(|preparation| &preparation.tests);
            let hint =
                trials::sharing_hint(language, tests.clone().flat_map(|test| &test.run.hidden));
            let tests = tests.map(|test| project_tests::first_try(language, test));
            return gates.chain(tests).chain(hint).collect();
        }
        (RunEvent::BranchDiffers, _) => {
            vec![
                decisions::branch_differs(language, run.branch_differences()),
                language.sent_back_for_branch(),
            ]
        }
        (RunEvent::Blocked(obstacle), _) => vec![obstacles::describe(obstacle, language)],
        (RunEvent::AwaitingReset, _) => vec![language.awaiting_reset()],
        (RunEvent::Moved, _) => vec![language.moved(&run.workspace().to_string_lossy())],
        (RunEvent::FolderAdded, Some(Place { folder, base })) => vec![match base {
            Some(_) => language.folder_added(&folder.to_string_lossy()),
            None => language.folder_too_large(&folder.to_string_lossy()),
        }],
        _ => Vec::new(),
    };
    texts.into_iter().map(|text| Line::new().with(text, Tone::Warn)).collect()
}

fn last_round(run: &Run) -> Vec<Line> {
    let leg = run.leg();
    leg.rounds
        .last()
        .map(|last| rounds::brief(run.terms(), leg.after, &last.round))
        .unwrap_or_default()
}

/// Returns the sentence that explains a run's current status.
pub fn headline(run: &Run) -> String {
    if let Some(obstacle) = &run.obstacle {
        return obstacles::describe(obstacle, run.terms().language);
    }
    if run.is_running() && run.decision() == Decision::NotJudged {
        return run.terms().language.under_way();
    }
    let leg = run.leg();
    let round = run.deciding_round().map(|last| &last.round);
    let why = leg.with_history(leg.rounds.len().saturating_sub(1), |history| {
        decisions::explain(run.decision(), history, round)
    });
    why + &round.and_then(|round| remedy(run, round)).unwrap_or_default()
}

/// Returns advice on fixing the problem that halted the run in `round`, worded for the run's host.
fn remedy(run: &Run, round: &RoundRecord) -> Option<String> {
    let language = run.terms().language;
    let Profile { program, command_prefix, permission_flags, .. } = *Profile::of(run.agent());
    match run.decision() {
        _ if run.terms().mode.is_review() => None,
        Decision::GateCannotStart => Some(language.then_fix_gate(command_prefix)),
        Decision::GateAlreadyFailing => Some(language.then_fix_old_failure(command_prefix)),
        Decision::ProtectedPath if run.terms().can_resume() => {
            Some(language.then_put_back(command_prefix))
        }
        Decision::TestsNotRun if run.terms().can_resume() => {
            Some(language.then_run_tests_as_gate(command_prefix))
        }
        Decision::TestsNotRun => Some(language.then_check_with_gate()),
        Decision::PlanMode => Some(language.then_leave_plan_mode()),
        Decision::Split => Some(language.then_settle_split(command_prefix)),
        Decision::Refused => {
            Some(language.then_allow(&permission_flags(&round.facts.refused), program))
        }
        _ => None,
    }
}

/// Returns a run's closing lines: its status, and the command to type next.
pub fn closing(run: &Run, reader: Reader) -> Vec<Line> {
    let mut lines = outcome_lines(run, reader);
    lines.extend(next_step(run, reader).map(|text| Line::plain("  ").text(text)));
    lines
}

/// Returns a run's outcome and its explanation, followed by any details that the person should
/// know.
pub fn outcome_lines(run: &Run, reader: Reader) -> Vec<Line> {
    let language = run.terms().language;
    let detail = run.detail().lines().map(str::to_owned);
    let coverage = run.leg().rounds.last().and_then(|last| last.round.facts.coverage);
    let partial =
        coverage.filter(|coverage| coverage.is_partial() && run.decision() == Decision::Released);
    let partial = partial.map(|coverage| language.partly_shown(coverage.whole, coverage.files));
    let answer = (run.state() == State::Halted && !run.turns.last_answer.is_empty())
        .then(|| format!("{}: {}", language.last_answer(), run.turns.last_answer.on_one_line()));
    let more = detail
        .chain(partial)
        .chain(answer)
        .chain(restore_advice(run, reader))
        .map(|text| Line::plain("  ").text(text));
    [outcome_line(run.decision().outcome(), &headline(run))].into_iter().chain(more).collect()
}

fn next_step(run: &Run, reader: Reader) -> Option<String> {
    let language = run.terms().language;
    Some(match (run.state(), run.decision(), reader) {
        _ if !run.terms().can_resume() => return None,
        (_, Decision::StateEdited, _) => {
            language.then_set_again(Profile::of(run.agent()).command_prefix)
        }
        (State::Halted, Decision::Asked, Reader::InSession(agent)) => {
            language.then_answer(Profile::of(agent).command_prefix)
        }
        (State::Halted, Decision::Asked, Reader::AtShell) => language.then_answer_at_shell(&run.id),
        (State::Halted, _, Reader::InSession(agent)) => {
            language.then_resume(Profile::of(agent).command_prefix)
        }
        (State::Halted, _, Reader::AtShell) => match &run.host {
            Some(host) => (Profile::of(host.agent).resume_advice)(language, &run.id, &host.session),
            None if run.decision() == Decision::NotJudged => language.then_doctor(),
            None => language.then_resume_run(&run.id),
        },
        (_, Decision::Released, Reader::InSession(agent)) => {
            language.then_look(Profile::of(agent).command_prefix)
        }
        (_, Decision::Released, Reader::AtShell) => language.then_show(),
        (State::Running | State::Ended, ..) => return None,
    })
}

/// Returns advice on restoring the best round's files, if the run stopped on worse ones.
fn restore_advice(run: &Run, reader: Reader) -> Option<String> {
    let is_short_of_goal = !run.is_running() && run.decision() != Decision::Released;
    let number = is_short_of_goal.then(|| run.best_round())??;
    Some(run.terms().language.best_round(
        number,
        &match reader {
            Reader::InSession(agent) => {
                format!("{}judge-restore {number}", Profile::of(agent).command_prefix)
            }
            Reader::AtShell => format!("`judgectl restore --round {number} {}`", run.id),
        },
    ))
}

/// Returns the notice for a forked session, which says that the goal stays with the original
/// session. Returns `None` if that goal has ended.
pub fn fork_notice(run: &Run) -> Option<String> {
    let terms = run.terms();
    let host = run.host.as_ref().filter(|_| !run.has_ended())?;
    let Profile { program, resume_argument, command_prefix, .. } = *Profile::of(host.agent);
    let resume = format!("{program} {resume_argument} {}", host.session);
    Some(terms.language.forked(&shorten(&terms.goal.text, 60), &resume, command_prefix))
}

/// Returns the closing lines for a run whose ledger is damaged and cannot be read.
pub fn damage(language: Language, agent: Agent, detail: &str) -> Vec<Line> {
    // The last line of the detail is a hint, and the advice for this host takes its place.
    let cause = detail.lines().next().unwrap_or_default().to_owned();
    let more = [cause, language.then_set_again(Profile::of(agent).command_prefix)]
        .map(|text| Line::plain("  ").text(text));
    [outcome_line(Decision::StateEdited.outcome(), &language.state_edited())]
        .into_iter()
        .chain(more)
        .collect()
}

/// Formats the run's last round in full, if there is one.
fn latest(run: &Run, columns: usize) -> Vec<Line> {
    let Some(round) = run.rounds_on_this_goal().pop() else { return Vec::new() };
    let title = rounds::title(run.terms(), run.leg().after, round.number);
    [rounds::full(run.terms(), round, &title, columns), vec![Line::new()]].concat()
}

fn spend(run: &Run) -> Vec<Line> {
    let Spend { time, usd } = run.total_spent();
    vec![Line::new().with(run.terms().language.spent(&duration(time), usd), Tone::Dim)]
}

/// Formats the agent's final answer, keeping its line breaks.
pub fn answer(text: &str, language: Language) -> Vec<Line> {
    if text.trim().is_empty() {
        return Vec::new();
    }
    let lines = text.trim().lines().map(|line| Line::plain(line).indented());
    [Line::new().with(language.last_answer(), Tone::Strong)]
        .into_iter()
        .chain(lines)
        .chain([Line::new()])
        .collect()
}

/// Returns the result that `run`, `resume` and `check` print at the end.
pub fn result(run: &Run, columns: usize) -> Vec<Line> {
    [latest(run, columns), spend(run), closing(run, Reader::AtShell)].concat()
}

/// Formats a run's full status. The most important lines come first, because a pane may show only
/// the top.
pub fn status(run: &Run, columns: usize, reader: Reader) -> Vec<Line> {
    let frozen = terms::table(run.terms().language.goal_frozen(), run.terms());
    [closing(run, reader), spend(run), vec![Line::new()], latest(run, columns), frozen].concat()
}
