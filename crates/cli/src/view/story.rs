//! A run, from its opening lines to its closing ones.

use judgectl_core::agent::Agent;
use judgectl_core::goal::terms::{Seat, Terms, Trials};
use judgectl_core::recording::Recording;
use judgectl_core::round::decision::{Decision, Outcome};
use judgectl_core::round::record::RoundRecord;
use judgectl_core::run::event::RunEvent;
use judgectl_core::run::{Place, Run, State};
use judgectl_evidence::check::CheckRun;
use judgectl_messages::Language;

use judgectl_evidence::Masked;

use super::rounds::{self, ruling};
use super::{Line, Tone, duration, obstacles, pad, shorten, widest};
use crate::profile::Profile;
use judgectl_engine::goal::Notice;

/// Where the reader is, which decides what they can type next.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reader {
    InSession(Agent),
    AtShell,
}

pub fn seats(panel: &[Seat]) -> String {
    panel
        .iter()
        .map(|seat| format!("{} ({})", seat.name, seat.vendor))
        .collect::<Vec<_>>()
        .join(", ")
}

/// Each term with its label, in three groups: the goal, the rules, and the judges.
fn labelled(terms: &Terms) -> [Vec<(String, String)>; 3] {
    let (say, Terms { goal, limits, .. }) = (terms.language, terms);
    let is_prose = |line: &&str| {
        !goal
            .listed
            .iter()
            .any(|item| line.trim_end().ends_with(item.as_str()) && line.len() > item.len())
    };
    let prose: Vec<&str> = goal.text.lines().filter(is_prose).collect();
    let label = if terms.mode.is_review() { say.request() } else { say.goal() };
    let criteria =
        (1..).zip(&goal.listed).map(|(number, text)| (format!("C{number}"), text.to_string()));

    let waived = goal.waived.iter().map(|it| (say.note(), say.waived(it.criterion, &it.reason)));
    let names = Masked::join(goal.files.iter().map(|file| &file.name), ", ");
    let left_out = (!goal.files_left_out.is_empty())
        .then(|| (say.note(), say.files_not_frozen(&Masked::join(&goal.files_left_out, ", "))));
    let files = [(say.frozen_files(), names.into())].into_iter().chain(left_out);

    let no_gate = (terms.gates.is_empty() && terms.mode.is_goal()).then(|| say.none());
    let gates =
        terms.gates.iter().map(ToString::to_string).chain(no_gate).map(|gate| (say.gate(), gate));
    let tests = terms.default_tests().iter().map(|test| (say.tests(), say.tests_in_sandbox(test)));
    let trials = match &terms.trials {
        Trials::Off => String::new(),
        Trials::On => say.trials_on(),
        Trials::Unavailable(reason) => say.trials_unavailable(reason),
    };
    let limits = [
        limits.rounds.map(|count| rounds::counted(count, say)),
        limits.time.map(duration),
        limits.usd.map(|usd| format!("${usd}")),
    ];
    let limits: Vec<String> = limits.into_iter().flatten().collect();
    [
        [(label, prose.join(" "))].into_iter().chain(criteria).chain(waived).chain(files).collect(),
        gates
            .chain(tests)
            .chain([(say.trials(), trials)])
            .chain([(say.protected(), terms.protect.join(", ")), (say.limits(), limits.join(", "))])
            .collect(),
        vec![(say.judges(), seats(&terms.panel))],
    ]
    .map(|rows: Vec<(String, String)>| {
        let rows = rows.into_iter().map(|(label, text)| (label, shorten(&text, 600)));
        rows.filter(|(_, text)| !text.is_empty()).collect()
    })
}

/// The terms as a table under `title`.
pub fn terms(title: String, terms: &Terms) -> Vec<Line> {
    let rows = labelled(terms).concat();
    let width = widest(rows.iter().map(|(label, _)| label.as_str())) + 2;
    let row = |(label, text): &(String, String)| {
        Line::plain("  ").with(pad(label, width), Tone::Dim).text(text)
    };
    [Line::new().with(title, Tone::Strong)].into_iter().chain(rows.iter().map(row)).collect()
}

/// The terms, and what leaves the machine under them. A session's log spaces its lines widely, so
/// there each group is one line.
pub fn opening(title: String, frozen: &Terms, remark: Option<String>, reader: Reader) -> Vec<Line> {
    let remarks: Vec<String> = [frozen.language.judges_read()].into_iter().chain(remark).collect();
    if reader == Reader::AtShell {
        let remarks = remarks.iter().map(|text| Line::plain("  ").with(text, Tone::Dim));
        return terms(title, frozen).into_iter().chain(remarks).collect();
    }
    let [goal, rules, judges] = labelled(frozen).map(|rows| {
        rows.iter().map(|(label, text)| format!("{label}: {text}")).collect::<Vec<_>>().join(" · ")
    });
    [format!("{title} · {goal}"), rules, format!("{judges} · {}", remarks.join(" "))]
        .map(Line::plain)
        .into()
}

/// Says how the run's terms differ from those before its last amendment.
fn amendment(run: &Run) -> Vec<Line> {
    let [.., last_leg, _] = run.legs() else { return Vec::new() };
    let before = &last_leg.frozen.terms;
    let say = run.terms().language;
    let [mut old, mut new] = [before, run.terms()].map(|terms| labelled(terms).concat());
    // Text that was only added to is shown by its addition.
    if let Some(more) = run.terms().goal.text.strip_prefix(before.goal.text.trim()) {
        [&mut old, &mut new]
            .into_iter()
            .for_each(|rows| rows.retain(|(label, _)| *label != say.goal()));
        let more = shorten(more, 600);
        if !more.is_empty() && new.iter().all(|(_, text)| *text != more) {
            new.insert(0, (say.goal(), more));
        }
    }
    let only_in = |rows: &[(String, String)], others: &[(String, String)], word: String| {
        let own = rows.iter().filter(|row| !others.contains(row) && row.1 != say.none());
        let own: Vec<_> = own.map(|(label, text)| format!("{label}: {text}")).collect();
        (!own.is_empty()).then(|| Line::plain(format!("{word} · {}", own.join(" · "))))
    };
    let title = Line::plain(say.goal_amended(&run.leg().frozen.hash()));
    let changes = [only_in(&new, &old, say.added()), only_in(&old, &new, say.removed())];
    [title].into_iter().chain(changes.into_iter().flatten()).collect()
}

/// All that is said when a goal is set for `agent`.
pub fn beginning(
    run: &Run,
    agent: Agent,
    remark: Option<String>,
    notices: &[Notice],
    reader: Reader,
) -> Vec<Line> {
    let (terms, say) = (run.terms(), run.terms().language);
    let unpriced = terms.limits.usd.filter(|_| !Profile::of(agent).reports_cost);
    let unpriced = unpriced.map(|_| say.agent_unpriced(&agent.to_string()));
    let warnings = notices.iter().map(|each| notice(each, say)).chain(unpriced);
    let mut lines = opening(say.goal_frozen(&run.leg().frozen.hash()), terms, remark, reader);
    lines.extend(warnings.map(|text| Line::new().with(text, Tone::Warn)));
    lines
}

pub fn notice(notice: &Notice, say: Language) -> String {
    match notice {
        Notice::StartKept(run) => say.base_kept(run),
        Notice::StartLost(run) => say.base_lost(run),
        Notice::UnmatchedPattern(pattern) => say.protects_nothing(pattern),
    }
}

/// What a session and a shell both print when this happens.
pub fn news(run: &Run, event: &RunEvent) -> Vec<Line> {
    let say = run.terms().language;
    let red = |gate: &CheckRun| match gate.could_not_start() {
        true => say.broken_before(&gate.command, &shorten(&gate.output, 120)),
        false => say.red_before(&gate.command, &gate.ending.to_string()),
    };
    let texts = match (event, run.folders.extra.last()) {
        (RunEvent::RoundDecided, _) => return last_round(run),
        (RunEvent::Amended, _) => return amendment(run),
        (RunEvent::GatesTried, _) => {
            run.gates_at_start().iter().filter(|gate| !gate.passed).map(red).collect()
        }
        (RunEvent::Blocked(obstacle), _) => vec![obstacles::describe(obstacle, say)],
        (RunEvent::AwaitingReset, _) => vec![say.awaiting_reset()],
        (RunEvent::Moved, _) => vec![say.moved(&run.workspace().to_string_lossy())],
        (RunEvent::FolderAdded, Some(Place { folder, base })) => vec![match base {
            Some(_) => say.folder_added(&folder.to_string_lossy()),
            None => say.folder_too_large(&folder.to_string_lossy()),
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

/// Why the run stands as it does.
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
        rounds::explain(run.decision(), history, round)
    });
    why + &round.and_then(|round| remedy(run, round)).unwrap_or_default()
}

/// How to mend, in the run's host, what `round` halted it for.
fn remedy(run: &Run, round: &RoundRecord) -> Option<String> {
    let say = run.terms().language;
    let Profile { program, command_prefix, permission_flags, .. } = *Profile::of(run.agent());
    match run.decision() {
        _ if run.terms().mode.is_review() => None,
        Decision::GateCannotStart => Some(say.then_fix_gate(command_prefix)),
        Decision::GateAlreadyFailing => Some(say.then_fix_old_failure(command_prefix)),
        Decision::ProtectedPath if run.terms().can_resume() => {
            Some(say.then_put_back(command_prefix))
        }
        Decision::PlanMode => Some(say.then_leave_plan_mode()),
        Decision::Split => Some(say.then_settle_split(command_prefix)),
        Decision::Refused => Some(say.then_allow(&permission_flags(&round.facts.refused), program)),
        _ => None,
    }
}

/// The headline, and what to type next.
pub fn closing(run: &Run, reader: Reader) -> Vec<Line> {
    let mut lines = standing(run, reader);
    lines.extend(next_step(run, reader).map(|text| Line::plain("  ").text(text)));
    lines
}

/// The headline, with what else the person should know of it.
pub fn standing(run: &Run, reader: Reader) -> Vec<Line> {
    let say = run.terms().language;
    let detail = run.detail().lines().map(str::to_owned);
    let coverage = run.leg().rounds.last().and_then(|last| last.round.facts.coverage);
    let partial = coverage.filter(|it| it.is_partial() && run.decision() == Decision::Released);
    let partial = partial.map(|it| say.partly_shown(it.whole, it.files));
    let answer = (run.state() == State::Halted && !run.turns.last_answer.is_empty())
        .then(|| format!("{}: {}", say.last_answer(), run.turns.last_answer.on_one_line()));
    let more = detail
        .chain(partial)
        .chain(answer)
        .chain(way_back(run, reader))
        .map(|text| Line::plain("  ").text(text));
    [ruling(run.decision().outcome(), &headline(run))].into_iter().chain(more).collect()
}

fn next_step(run: &Run, reader: Reader) -> Option<String> {
    let say = run.terms().language;
    Some(match (run.state(), run.decision(), reader) {
        _ if !run.terms().can_resume() => return None,
        (_, Decision::StateEdited, _) => {
            say.then_set_again(Profile::of(run.agent()).command_prefix)
        }
        (State::Halted, Decision::Asked, Reader::InSession(agent)) => {
            say.then_answer(Profile::of(agent).command_prefix)
        }
        (State::Halted, _, Reader::InSession(agent)) => {
            say.then_resume(Profile::of(agent).command_prefix)
        }
        (State::Halted, _, Reader::AtShell) => match &run.host {
            Some(host) => (Profile::of(host.agent).resume_advice)(say, &run.id, &host.session),
            None if run.decision() == Decision::NotJudged => say.then_doctor(),
            None => say.then_resume_run(&run.id),
        },
        (_, Decision::Released, Reader::InSession(agent)) => {
            say.then_look(Profile::of(agent).command_prefix)
        }
        (_, Decision::Released, Reader::AtShell) => say.then_show(),
        (State::Running | State::Ended, ..) => return None,
    })
}

/// How to get the best round's files, where a run has stopped on worse ones.
fn way_back(run: &Run, reader: Reader) -> Option<String> {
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

/// A goal belongs to one session, so a copy of that session has none, and must say so.
pub fn left_behind(run: &Run) -> Option<String> {
    let (terms, host) = (run.terms(), run.host.as_ref().filter(|_| !run.has_ended())?);
    let Profile { program, resume_argument, command_prefix, .. } = *Profile::of(host.agent);
    let resume = format!("{program} {resume_argument} {}", host.session);
    Some(terms.language.forked(&shorten(&terms.goal.text, 60), &resume, command_prefix))
}

/// The closing lines of a run whose ledger cannot be read.
pub fn damage(say: Language, agent: Agent, detail: &str) -> Vec<Line> {
    // The last line of the detail is a hint, and the advice for this host takes its place.
    let cause = detail.lines().next().unwrap_or_default().to_owned();
    let more = [cause, say.then_set_again(Profile::of(agent).command_prefix)]
        .map(|text| Line::plain("  ").text(text));
    [ruling(Decision::StateEdited.outcome(), &say.state_edited())].into_iter().chain(more).collect()
}

/// The last round in full, if there is one.
fn latest(run: &Run, columns: usize) -> Vec<Line> {
    let Some(round) = run.rounds_on_this_goal().pop() else { return Vec::new() };
    let title = rounds::title(run.terms(), run.leg().after, round.number);
    [rounds::full(run.terms(), round, &title, columns), vec![Line::new()]].concat()
}

fn spend(run: &Run) -> Vec<Line> {
    let all: Vec<_> = run.rounds().map(|judged| &judged.round).collect();
    vec![rounds::spend(run.terms(), &all, run.total_spent())]
}

/// The agent's final answer, with its own line breaks.
pub fn answer(text: &str, say: Language) -> Vec<Line> {
    if text.trim().is_empty() {
        return Vec::new();
    }
    let lines = text.trim().lines().map(|line| Line::plain(line).indented());
    [Line::new().with(say.last_answer(), Tone::Strong)]
        .into_iter()
        .chain(lines)
        .chain([Line::new()])
        .collect()
}

/// How `run` and `check` end.
pub fn result(run: &Run, columns: usize) -> Vec<Line> {
    [latest(run, columns), spend(run), closing(run, Reader::AtShell)].concat()
}

/// What matters most comes first, since a pane may show only the top.
pub fn status(run: &Run, columns: usize, reader: Reader) -> Vec<Line> {
    let frozen = terms(run.terms().language.goal_frozen(&run.leg().frozen.hash()), run.terms());
    [closing(run, reader), spend(run), vec![Line::new()], latest(run, columns), frozen].concat()
}

/// Every round of a recording, as it was decided.
pub fn whole(recording: &Recording, columns: usize) -> Vec<Line> {
    let mut blocks = Vec::new();
    let mut shown: Option<&Terms> = None;
    for leg in &recording.legs {
        let say = leg.terms.language;
        blocks.push(match shown.replace(&leg.terms) {
            Some(before) if *before == leg.terms => {
                vec![Line::new().with(say.goal_resumed(), Tone::Strong)]
            }
            Some(_) => terms(say.terms_amended(), &leg.terms),
            None => terms(say.terms(), &leg.terms),
        });
        for case in leg.cases() {
            let round: &RoundRecord = &case.recorded.round;
            let rule = format!("── {} ", rounds::title(&leg.terms, leg.after, round.number));
            let mut lines = vec![Line::new().with(rule + "──", Tone::Strong)];
            lines.extend(rounds::changed(&leg.terms, &case.recorded.evidence));
            let unseen = &case.recorded.evidence.written_elsewhere;
            lines.extend((!unseen.is_empty()).then(|| {
                let label = Line::new().with(format!("{} ", say.unseen_files()), Tone::Dim);
                label.text(shorten(&Masked::join(unseen, " "), 300))
            }));
            let said = case.recorded.evidence.said.last();
            lines.extend(
                said.map(|it| Line::plain(say.prompt_person_says(&shorten(&it.text, 300)))),
            );
            let claim = &case.recorded.evidence.activity.final_message;
            lines.extend((!claim.is_empty()).then(|| {
                Line::new().with(format!("{} ", say.claim()), Tone::Dim).text(shorten(claim, 300))
            }));
            blocks.push(lines);
            blocks.push(rounds::full(&leg.terms, round, "", columns));
            let (outcome, why) = rounds::recorded(&case);
            blocks.push(vec![ruling(outcome, &why)]);
        }
    }
    blocks.push(acceptance(recording).into_iter().collect());
    blocks.retain(|block| !block.is_empty());
    blocks.join(&Line::new())
}

/// That the person accepted the work, and why.
pub fn acceptance(recording: &Recording) -> Option<Line> {
    let say = recording.legs.last()?.terms.language;
    let why = format!("{} {}", say.accepted(), recording.acceptance);
    (recording.ended == Outcome::Accepted).then(|| ruling(Outcome::Accepted, why.trim()))
}
