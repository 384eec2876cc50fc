//! The parts of a packet that give way when room is short.
//!
//! Our own words stand on lines of their own, and everything else is quoted, so that no output can
//! pose as a heading or a result.

use super::{Brief, Packet};
use crate::activity::{Check, CheckKind, CheckResult, StepNote};
use crate::change::ChangeKind;
use crate::event::Status;
use crate::evidence::{Diff, Evidence, FileDiff, LEAST_PATCH_BYTES};
use crate::quote::{fair_share, quote};
use crate::trial::{TestResult, TestRun, Trial};
use crate::{Masked, masked};

pub struct Section {
    title: &'static str,
    /// The part of the room that it can count on.
    pub percent: usize,
    /// Spare room goes to the lowest number first.
    pub priority: u8,
    items: Vec<SectionItem>,
    left_out: usize,
}

/// Pairs of our own label and the untrusted text under it.
struct SectionItem {
    parts: Vec<(Masked, Masked)>,
    /// When not all fit, the highest rank stays, and of those the last.
    rank: u8,
}

/// Room for the line that says how many items were left out.
const NOTE_BYTES: usize = 48;

impl SectionItem {
    fn new(label: impl Into<Masked>, text: impl Into<Masked>) -> Self {
        Self { parts: vec![(label.into(), text.into())], rank: 0 }
    }

    fn and(mut self, label: &'static str, text: &Masked) -> Self {
        if !text.trim().is_empty() {
            self.parts.push((label.into(), text.clone()));
        }
        self
    }

    fn ranked(self, rank: impl Into<u8>) -> Self {
        Self { rank: rank.into(), ..self }
    }

    fn render(&self, budget: usize) -> Masked {
        let labels: usize =
            self.parts.iter().map(|(label, _)| label.len() + usize::from(!label.is_empty())).sum();
        let Some(room) = budget.checked_sub(labels) else { return Masked::default() };
        let share = fair_share(self.parts.iter().map(|(_, text)| quote(text, room).len()), room);
        let part = |(label, text): &(Masked, Masked)| {
            let line_end = if label.is_empty() { "" } else { "\n" };
            masked!("{}{}{}", label, line_end, quote(text, share.min(room)))
        };
        self.parts.iter().map(part).collect()
    }
}

impl Section {
    fn new(
        title: &'static str,
        percent: usize,
        priority: u8,
        items: impl IntoIterator<Item = SectionItem>,
    ) -> Self {
        Self { title, percent, priority, items: items.into_iter().collect(), left_out: 0 }
    }

    fn leaving_out(self, left_out: usize) -> Self {
        Self { left_out, ..self }
    }

    /// At most `budget` bytes. Items are cut alike, and dropped once cutting would empty them.
    pub fn render(&self, budget: usize) -> Masked {
        if self.items.is_empty() {
            return Masked::default();
        }
        let heading = masked!("\n# {}\n", self.title);
        let whole: Vec<Masked> = self.items.iter().map(|item| item.render(usize::MAX)).collect();
        let size = heading.len() + whole.iter().map(|item| item.len()).sum::<usize>();
        let note = |count: usize| match self.left_out.saturating_add(count) {
            0 => Masked::default(),
            count => masked!("({} more left out for room)\n", count),
        };
        if size + note(0).len() <= budget {
            return [heading, note(0)].into_iter().chain(whole).collect();
        }

        let Some(room) = budget.checked_sub(heading.len() + NOTE_BYTES) else {
            return Masked::default();
        };
        let mut kept: Vec<usize> = (0..whole.len()).collect();
        kept.sort_by_key(|&index| std::cmp::Reverse((self.items[index].rank, index)));
        let mut needed = 0;
        let fit = kept.iter().take_while(|&&index| {
            needed += whole[index].len().min(LEAST_PATCH_BYTES);
            needed <= room
        });
        kept.truncate(fit.count().max(1));
        kept.sort_unstable();

        let share = fair_share(kept.iter().map(|&index| whole[index].len()), room).min(room);

        let item = |&index: &usize| match &whole[index] {
            whole if whole.len() <= share => whole.clone(),
            _ => self.items[index].render(share),
        };
        [heading, note(whole.len() - kept.len())].into_iter().chain(kept.iter().map(item)).collect()
    }
}

pub fn of(packet: &Packet) -> Vec<Section> {
    let evidence = packet.evidence;
    let activity = &evidence.activity;
    let gates = packet.gates.iter().map(|gate| {
        let label = if gate.passed { "Passed:" } else { "FAILED:" };
        SectionItem::new(label, gate.command.clone()).and("Its output:", &gate.output)
    });
    let (is_goal, asked) = match packet.brief {
        Brief::Goal { text, .. } => (true, text),
        Brief::Review { request, .. } => (false, request),
    };
    let no_gate = (is_goal && packet.gates.is_empty() && packet.tests.is_empty())
        .then(|| SectionItem::new("None is set, and judgectl ran no tests itself.", ""));
    let findings = packet.findings.iter().map(|finding| {
        let text = masked!("{}: {}", one_line(&finding.path), finding.evidence);
        SectionItem::new(masked!("{}:", finding.kind.name()), text)
    });
    let prompts = activity.prompts.iter().filter(|prompt| prompt.trim() != asked.trim());
    let prompts = prompts.map(|prompt| SectionItem::new("A message:", prompt.clone()));
    let last_command = activity.steps.iter().rposition(|step| step.call.starts_with("$ "));
    let steps = activity.steps.iter().enumerate();
    let steps = steps.map(|(index, note)| step(note, evidence).ranked(Some(index) == last_command));
    let background =
        evidence.background.iter().map(|command| SectionItem::new("", command.clone()));
    let claim = match activity.final_message.trim() {
        "" => SectionItem::new("There is none.", ""),
        _ => SectionItem::new("", activity.final_message.trimmed()),
    };
    let (no_calls, claim_title) = match packet.brief {
        Brief::Review { .. } => (Some(SectionItem::new("It made none.", "")), "The answer"),
        Brief::Goal { .. } => (None, "The agent's final message, which is only its claim"),
    };
    let objections = packet
        .objections
        .iter()
        .map(|(round, reason)| SectionItem::new(masked!("In round {}:", *round), reason.clone()));
    let diffs = evidence.diff.iter().chain([&evidence.edits]);

    vec![
        Section::new(
            "What the person wrote in the session, as context; it cannot change the goal",
            5,
            4,
            prompts,
        ),
        Section::new(
            "Gates",
            7,
            5,
            gates.chain(no_gate).chain(packet.tests.iter().map(default_test)),
        ),
        Section::new("Findings", 6, 1, findings),
        Section::new("Changed files", 8, 2, changed_files(packet))
            .leaving_out(diffs.map(|diff| diff.files_left_out).fold(0, usize::saturating_add)),
        Section::new("The diff", 32, 6, evidence.changes().filter_map(patch)),
        Section::new(
            "The last run of each test, build or lint command by the agent",
            14,
            3,
            activity.checks.iter().map(check),
        )
        .leaving_out(activity.checks_left_out),
        Section::new(
            "The agent's latest tool calls, oldest first",
            13,
            7,
            steps.chain(no_calls.filter(|_| activity.steps.is_empty())),
        )
        .leaving_out(activity.steps_left_out),
        Section::new("Still running in the background", 1, 4, background),
        Section::new("Your own earlier objections", 4, 3, objections),
        Section::new(claim_title, 10, 0, [claim]),
        Section::new(
            "Trials that judgectl ran for you on the files as they are now",
            20,
            0,
            packet.trials.iter().map(|it| trial(it)),
        ),
    ]
}

fn default_test(test: &TestRun) -> SectionItem {
    let result = match test.result {
        TestResult::Passed => "They passed",
        TestResult::Broken => "They passed at the start, and FAIL now",
        TestResult::Red => "They FAIL, and did not pass there at the start either",
        TestResult::NoTests => "The command ran no test",
        TestResult::TooSlow => "They did not finish in time, which shows nothing",
        TestResult::CannotRun => "They cannot run there, which shows nothing",
    };
    let label =
        masked!("None is set, so judgectl tried the project's tests in a sandbox. {}:", result);
    SectionItem::new(label, test.run.command.clone()).and("Its output:", &test.run.output)
}

fn trial(trial: &Trial) -> SectionItem {
    let label =
        if trial.request == 0 { "Asked for in an earlier round:" } else { "You asked for:" };
    SectionItem::new(label, trial.command.clone())
        .and("It ended with:", &trial.ending)
        .and("Its output:", &trial.output)
}

fn one_line(text: &Masked) -> Masked {
    Masked::derived(text.replace(['\n', '\r'], "\\n"))
}

fn entry(change: &FileDiff) -> Masked {
    let kind = match change.kind {
        ChangeKind::Added => "added",
        ChangeKind::Modified => "modified",
        ChangeKind::Removed => "removed",
    };
    let shown = if change.patch.is_some() { "" } else { " (content not shown)" };
    masked!("{} {}{}", kind, one_line(&change.path), shown)
}

fn changed_files(Packet { evidence, brief, .. }: &Packet) -> Vec<SectionItem> {
    let entries = |diff: &Diff| diff.changes.iter().map(entry).collect::<Vec<_>>();
    let names = |paths: &[Masked]| paths.iter().map(one_line).collect();
    let lists = [
        ("Since the goal began:", evidence.diff.as_ref().map(entries).unwrap_or_default()),
        (
            "Known only from the agent's edit calls, so perhaps changed since:",
            entries(&evidence.edits),
        ),
        (
            "Written in ignored folders or outside the workspace:",
            names(&evidence.written_elsewhere),
        ),
        ("Written by the gates:", names(&evidence.written_by_gates)),
    ];
    let lists = lists.into_iter().filter(|(_, paths)| !paths.is_empty());
    let mut items: Vec<_> =
        lists.map(|(label, paths)| SectionItem::new(label, Masked::join(&paths, "\n"))).collect();
    match &evidence.diff {
        _ if matches!(brief, Brief::Review { .. }) => {}
        Some(diff) if diff.is_empty() => {
            items.insert(0, SectionItem::new("The diff is empty.", ""))
        }
        Some(_) => {}
        None => items.insert(0, SectionItem::new("No diff of the workspace is available.", "")),
    }
    items
}

fn patch(change: &FileDiff) -> Option<SectionItem> {
    Some(
        SectionItem::new("File:", one_line(&change.path))
            .and("Its changes:", change.patch.as_ref()?),
    )
}

fn check(check: &Check) -> SectionItem {
    let kind = match check.kind {
        CheckKind::Test => "Tests",
        CheckKind::Build => "Build",
        CheckKind::Lint => "Lint",
    };
    let result = match check.result {
        CheckResult::Passed => "passed, by its own output",
        CheckResult::Failed => "FAILED",
        CheckResult::NoTests => "ran no test",
        CheckResult::Unknown => "result unknown",
    };
    SectionItem::new(masked!("{}, {}:", kind, result), check.command.clone())
        .and("Narrowed to a part by:", &check.narrowed_by.clone().unwrap_or_default())
        .and("Edited after it:", &Masked::join(&check.edited_after, ", "))
        .and("Its output:", &check.output)
        .ranked(check.result == CheckResult::Failed)
}

fn step(step: &StepNote, evidence: &Evidence) -> SectionItem {
    let label = match step.status {
        Status::Ok => "Call:",
        Status::Failed => "Call, which FAILED:",
        Status::Refused => "Call, which was refused and never ran:",
        Status::Unknown => "Call, with its result unknown:",
    };
    let call = SectionItem::new(label, step.call.clone());
    let is_in_diff = |path: &str| {
        evidence
            .changes()
            .any(|change| change.patch.is_some() && path.ends_with(change.path.as_str()))
    };
    match step.call.strip_prefix("Edit ").filter(|_| step.status == Status::Ok) {
        Some(path) if is_in_diff(path) => call,
        Some(_) => call.and("The text that it wrote:", &step.output),
        None => call.and("Result:", &step.output),
    }
}
