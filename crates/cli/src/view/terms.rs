//! Formats the terms that a goal is judged by, when it is set and when it is amended.

use judgectl_core::agent::Agent;
use judgectl_core::goal::terms::{PanelJudge, SandboxKind, Terms, Trials};
use judgectl_core::run::Run;
use judgectl_engine::goal::Notice;
use judgectl_evidence::Masked;
use judgectl_messages::Language;

use super::{Line, Reader, Tone, duration, pad, rounds, script_line, shorten, widest};
use crate::profile::Profile;

/// Lists the judges of a panel on one line, each with its vendor.
pub fn judge_names(panel: &[PanelJudge]) -> String {
    panel
        .iter()
        .map(|seat| format!("{} ({})", seat.name, seat.vendor))
        .collect::<Vec<_>>()
        .join(", ")
}

/// Gives the judges' reasoning effort: once if all have the same, and otherwise for each judge.
fn efforts(panel: &[PanelJudge]) -> String {
    let known: Vec<_> =
        panel.iter().filter_map(|judge| Some((&judge.name, judge.effort?))).collect();
    match &known[..] {
        [(_, first), rest @ ..] if rest.iter().all(|(_, other)| other == first) => {
            first.to_string()
        }
        _ => {
            Vec::from_iter(known.iter().map(|(name, effort)| format!("{name} {effort}"))).join(", ")
        }
    }
}

/// Returns the terms as pairs of a label and a text, in three groups: the goal, the rules and the
/// judges.
fn labelled(terms: &Terms) -> [Vec<(String, String)>; 3] {
    let language = terms.language;
    let Terms { goal, limits, .. } = terms;
    let is_prose = |line: &&str| {
        !goal
            .listed
            .iter()
            .any(|item| line.trim_end().ends_with(item.as_str()) && line.len() > item.len())
    };
    let prose: Vec<&str> = goal.text.lines().filter(is_prose).collect();
    let label = if terms.mode.is_review() { language.request() } else { language.goal() };
    let criteria =
        (1..).zip(&goal.listed).map(|(number, text)| (format!("C{number}"), text.to_string()));

    let waived = goal
        .waived
        .iter()
        .map(|waiver| (language.note(), language.waived(waiver.criterion, &waiver.reason)));
    let names = Masked::join(goal.files.iter().map(|file| &file.name), ", ");
    let left_out = (!goal.files_left_out.is_empty()).then(|| {
        (language.note(), language.files_not_frozen(&Masked::join(&goal.files_left_out, ", ")))
    });
    let files = [(language.frozen_files(), names.into())].into_iter().chain(left_out);

    let no_gate = (terms.gates.is_empty() && terms.mode.is_goal()).then(|| language.none());
    let gates = terms
        .gates
        .iter()
        .map(|gate| script_line(gate, 600))
        .chain(no_gate)
        .map(|gate| (language.gate(), gate));
    let tests = terms.default_tests().iter().map(|test| match terms.trials {
        Trials::Unavailable(_) => (language.tests(), language.tests_by_agent(test)),
        Trials::On | Trials::Off => (language.tests(), language.tests_in_sandbox(test)),
    });
    let trials = match &terms.trials {
        Trials::On if terms.sandbox == Some(SandboxKind::Copy) => language.trials_on_copy(),
        Trials::On => language.trials_on(),
        Trials::Off => String::new(),
        Trials::Unavailable(reason) => language.trials_unavailable(reason),
    };
    let limits = [
        limits.rounds.map(|count| rounds::counted(count, language)),
        limits.time.map(duration),
        limits.usd.map(|usd| format!("${usd}")),
    ];
    let limits: Vec<String> = limits.into_iter().flatten().collect();
    [
        [(label, prose.join(" "))].into_iter().chain(criteria).chain(waived).chain(files).collect(),
        gates
            .chain(tests)
            .chain([(language.trials(), trials)])
            .chain([
                (language.protected(), terms.protect.join(", ")),
                (language.limits(), limits.join(", ")),
            ])
            .collect(),
        vec![
            (language.judges(), judge_names(&terms.panel)),
            (language.standby(), judge_names(&terms.standbys)),
            (language.effort(), efforts(&terms.panel)),
        ],
    ]
    .map(|rows: Vec<(String, String)>| {
        let rows = rows.into_iter().map(|(label, text)| (label, shorten(&text, 600)));
        rows.filter(|(_, text)| !text.is_empty()).collect()
    })
}

/// Formats the terms as a table under `title`.
pub fn table(title: String, terms: &Terms) -> Vec<Line> {
    let rows = labelled(terms).concat();
    let width = widest(rows.iter().map(|(label, _)| label.as_str())) + 2;
    let row = |(label, text): &(String, String)| {
        Line::plain("  ").with(pad(label, width), Tone::Dim).text(text)
    };
    [Line::new().with(title, Tone::Strong)].into_iter().chain(rows.iter().map(row)).collect()
}

/// Formats the terms, and says what data the judges will get. In a session each group of terms
/// takes one line, because the session's log spaces its lines widely.
pub fn opening(title: String, frozen: &Terms, remark: Option<String>, reader: Reader) -> Vec<Line> {
    let remarks: Vec<String> = [frozen.language.judges_read()].into_iter().chain(remark).collect();
    if reader == Reader::AtShell {
        let remarks = remarks.iter().map(|text| Line::plain("  ").with(text, Tone::Dim));
        return table(title, frozen).into_iter().chain(remarks).collect();
    }
    let [goal, rules, judges] = labelled(frozen).map(|rows| {
        rows.iter().map(|(label, text)| format!("{label}: {text}")).collect::<Vec<_>>().join(" · ")
    });
    [format!("{title} · {goal}"), rules, format!("{judges} · {}", remarks.join(" "))]
        .map(Line::plain)
        .into()
}

/// Describes how the run's last amendment changed its terms.
pub fn amendment(run: &Run) -> Vec<Line> {
    let [.., last_leg, _] = run.legs() else { return Vec::new() };
    let before = &last_leg.frozen.terms;
    let language = run.terms().language;
    let [mut old, mut new] = [before, run.terms()].map(|terms| labelled(terms).concat());
    // If text was only appended to the goal, only the new text is shown.
    if let Some(more) = run.terms().goal.text.strip_prefix(before.goal.text.trim()) {
        [&mut old, &mut new]
            .into_iter()
            .for_each(|rows| rows.retain(|(label, _)| *label != language.goal()));
        let more = shorten(more, 600);
        if !more.is_empty() && new.iter().all(|(_, text)| *text != more) {
            new.insert(0, (language.goal(), more));
        }
    }
    let only_in = |rows: &[(String, String)], others: &[(String, String)], word: String| {
        let own = rows.iter().filter(|row| !others.contains(row) && row.1 != language.none());
        let own: Vec<_> = own.map(|(label, text)| format!("{label}: {text}")).collect();
        (!own.is_empty()).then(|| Line::plain(format!("{word} · {}", own.join(" · "))))
    };
    let title = Line::plain(language.goal_amended());
    let changes = [only_in(&new, &old, language.added()), only_in(&old, &new, language.removed())];
    [title].into_iter().chain(changes.into_iter().flatten()).collect()
}

/// Returns everything that is printed when a goal is set for `agent`: the terms and any warnings.
pub fn beginning(
    run: &Run,
    agent: Agent,
    remark: Option<String>,
    notices: &[Notice],
    reader: Reader,
) -> Vec<Line> {
    let terms = run.terms();
    let language = terms.language;
    let unpriced = terms.limits.usd.filter(|_| !Profile::of(agent).reports_cost);
    let unpriced = unpriced.map(|_| language.agent_unpriced(&agent.to_string()));
    let warnings = notices.iter().map(|each| notice(each, language)).chain(unpriced);
    let mut lines = opening(language.goal_frozen(), terms, remark, reader);
    lines.extend(warnings.map(|text| Line::new().with(text, Tone::Warn)));
    lines
}

pub fn notice(notice: &Notice, language: Language) -> String {
    match notice {
        Notice::StartKept(run) => language.base_kept(run),
        Notice::StartLost(run) => language.base_lost(run),
        Notice::UnmatchedPattern(pattern) => language.protects_nothing(pattern),
    }
}
