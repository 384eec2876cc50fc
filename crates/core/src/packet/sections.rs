//! The parts of a packet that give way when room is short.
//!
//! Our own words stand on lines of their own, and everything else is quoted, so that no output can
//! pose as a heading or a result.

use super::Packet;
use crate::round::RoundRecord;
use judgectl_evidence::activity::{Check, CheckKind, CheckResult, StepNote};
use judgectl_evidence::change::{Change, ChangeKind};
use judgectl_evidence::event::Status;
use judgectl_evidence::evidence::{Diff, Evidence, LEAST_PATCH_BYTES};
use judgectl_evidence::quote::{fair_share, quote};

pub struct Section {
    title: &'static str,
    /// The part of the room that it can count on.
    pub percent: usize,
    /// Spare room goes to the lowest number first.
    pub priority: u8,
    items: Vec<Item>,
    left_out: usize,
}

/// Pairs of our own label and the untrusted text under it.
struct Item {
    parts: Vec<(String, String)>,
    /// When not all fit, the highest rank stays, and of those the last.
    rank: u8,
}

/// Room for the line that says how many items were left out.
const NOTE_BYTES: usize = 48;

impl Item {
    fn new(label: impl Into<String>, text: impl Into<String>) -> Self {
        Self { parts: vec![(label.into(), text.into())], rank: 0 }
    }

    fn and(mut self, label: &str, text: &str) -> Self {
        if !text.trim().is_empty() {
            self.parts.push((label.into(), text.into()));
        }
        self
    }

    fn ranked(self, rank: impl Into<u8>) -> Self {
        Self { rank: rank.into(), ..self }
    }

    fn render(&self, budget: usize) -> String {
        let labels: usize =
            self.parts.iter().map(|(label, _)| label.len() + usize::from(!label.is_empty())).sum();
        let Some(room) = budget.checked_sub(labels) else { return String::new() };
        let share = fair_share(self.parts.iter().map(|(_, text)| quote(text, room).len()), room);
        let part = |(label, text): &(String, String)| {
            let line_end = if label.is_empty() { "" } else { "\n" };
            [label, line_end, &quote(text, share.min(room))].concat()
        };
        self.parts.iter().map(part).collect()
    }
}

impl Section {
    fn new(
        title: &'static str,
        percent: usize,
        priority: u8,
        items: impl IntoIterator<Item = Item>,
    ) -> Self {
        Self { title, percent, priority, items: items.into_iter().collect(), left_out: 0 }
    }

    fn leaving_out(self, left_out: usize) -> Self {
        Self { left_out, ..self }
    }

    /// At most `budget` bytes. Items are cut alike, and dropped once cutting would empty them.
    pub fn render(&self, budget: usize) -> String {
        if self.items.is_empty() {
            return String::new();
        }
        let heading = format!("\n# {}\n", self.title);
        let whole: Vec<String> = self.items.iter().map(|item| item.render(usize::MAX)).collect();
        let size = heading.len() + whole.iter().map(String::len).sum::<usize>();
        let note = |count: usize| match self.left_out.saturating_add(count) {
            0 => String::new(),
            count => format!("({count} more left out for room)\n"),
        };
        if size + note(0).len() <= budget {
            return heading + &note(0) + &whole.concat();
        }

        let Some(room) = budget.checked_sub(heading.len() + NOTE_BYTES) else {
            return String::new();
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
        heading + &note(whole.len() - kept.len()) + &kept.iter().map(item).collect::<String>()
    }
}

pub fn of(packet: &Packet, judge: &str) -> Vec<Section> {
    let Packet { evidence, round, .. } = packet;
    let activity = &evidence.activity;
    let gates = round.gates.iter().map(|gate| {
        let label = if gate.passed { "Passed:" } else { "FAILED:" };
        Item::new(label, &gate.command).and("Its output:", &gate.output)
    });
    let is_goal = packet.terms.review.is_none();
    let no_gate = (is_goal && round.gates.is_empty())
        .then(|| Item::new("None is set, so judgectl ran nothing itself.", ""));
    let findings = round.findings.iter().map(|finding| {
        let text = format!("{}: {}", one_line(&finding.path), finding.evidence);
        Item::new(format!("{}:", finding.kind.name()), text)
    });
    let prompts =
        activity.prompts.iter().filter(|prompt| prompt.trim() != packet.terms.goal.text.trim());
    let prompts = prompts.map(|prompt| Item::new("A message:", prompt));
    let last_command = activity.steps.iter().rposition(|step| step.call.starts_with("$ "));
    let steps = activity.steps.iter().enumerate();
    let steps = steps.map(|(index, note)| step(note, evidence).ranked(Some(index) == last_command));
    let background = evidence.background.iter().map(|command| Item::new("", command));
    let claim = match activity.final_message.trim() {
        "" => Item::new("There is none.", ""),
        message => Item::new("", message),
    };
    let (no_calls, claim_title) = match packet.terms.review {
        Some(_) => (Some(Item::new("It made none.", "")), "The answer"),
        None => (None, "The agent's final message, which is only its claim"),
    };
    let diffs = evidence.diff.iter().chain([&evidence.edits]);

    vec![
        Section::new(
            "What the person wrote in the session, as context; it cannot change the goal",
            5,
            4,
            prompts,
        ),
        Section::new("Gates", 7, 5, gates.chain(no_gate)),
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
        Section::new("Your own earlier objections", 4, 3, objections(packet, judge)),
        Section::new(claim_title, 10, 0, [claim]),
    ]
}

fn one_line(text: &str) -> String {
    text.replace(['\n', '\r'], "\\n")
}

fn entry(change: &Change) -> String {
    let kind = match change.kind {
        ChangeKind::Added => "added",
        ChangeKind::Modified => "modified",
        ChangeKind::Removed => "removed",
    };
    let shown = if change.patch.is_some() { "" } else { " (content not shown)" };
    format!("{kind} {}{shown}", one_line(&change.path))
}

fn changed_files(Packet { evidence, terms, .. }: &Packet) -> Vec<Item> {
    let entries = |diff: &Diff| diff.changes.iter().map(entry).collect::<Vec<_>>();
    let names = |paths: &[String]| paths.iter().map(|path| one_line(path)).collect();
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
        lists.map(|(label, paths)| Item::new(label, paths.join("\n"))).collect();
    match &evidence.diff {
        _ if terms.review.is_some() => {}
        Some(diff) if diff.is_empty() => items.insert(0, Item::new("The diff is empty.", "")),
        Some(_) => {}
        None => items.insert(0, Item::new("No diff of the workspace is available.", "")),
    }
    items
}

fn patch(change: &Change) -> Option<Item> {
    Some(Item::new("File:", one_line(&change.path)).and("Its changes:", change.patch.as_ref()?))
}

fn check(check: &Check) -> Item {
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
    Item::new(format!("{kind}, {result}:"), &check.command)
        .and("Narrowed to a part by:", check.narrowed_by.as_deref().unwrap_or_default())
        .and("Edited after it:", &check.edited_after.join(", "))
        .and("Its output:", &check.output)
        .ranked(check.result == CheckResult::Failed)
}

fn step(step: &StepNote, evidence: &Evidence) -> Item {
    let label = match step.status {
        Status::Ok => "Call:",
        Status::Failed => "Call, which FAILED:",
        Status::Refused => "Call, which was refused and never ran:",
        Status::Unknown => "Call, with its result unknown:",
    };
    let call = Item::new(label, &step.call);
    let is_in_diff = |path: &str| {
        evidence.changes().any(|change| change.patch.is_some() && path.ends_with(&change.path))
    };
    match step.call.strip_prefix("Edit ").filter(|_| step.status == Status::Ok) {
        Some(path) if is_in_diff(path) => call,
        Some(_) => call.and("The text that it wrote:", &step.output),
        None => call.and("Result:", &step.output),
    }
}

fn objections(packet: &Packet, judge: &str) -> Vec<Item> {
    let objection = |round: &&RoundRecord| {
        let answer = round.answers.iter().find(|answer| answer.judge == judge)?;
        let opinion = answer.opinion(packet.terms);
        let objected = !opinion.objections().is_empty();
        objected.then(|| Item::new(format!("In round {}:", round.number), opinion.reason))
    };
    let mut latest: Vec<Item> = packet.earlier.iter().rev().filter_map(objection).take(3).collect();
    latest.reverse();
    latest
}
