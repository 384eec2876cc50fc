//! The sections of a packet that are truncated when there is not enough room.
//!
//! judgectl's own words are on lines of their own, and all other text is quoted, so that no output
//! can pose as a heading or a result.

use std::cell::OnceCell;
use std::rc::Rc;

use super::{Brief, Packet, calls, trials};
use crate::activity::{Check, CheckKind, CheckResult, ToolCallSummary, shows_passes};
use crate::event::Status;
use crate::evidence::{Diff, Evidence, FileDiff, Repeat};
use crate::findings::{Finding, is_supported_language};
use crate::paths::is_source;
use crate::quote::{fair_share, quote};
use crate::room::{Rank, divide};
use crate::test_run::{TestResult, TestRun};
use crate::trial::Trial;
use crate::{Masked, masked};

/// How much a packet holds of each of the agent's tool calls.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CallDetail {
    Full,
    OneLine,
}

pub struct Section {
    title: &'static str,
    /// The percentage of the packet's room that this section is guaranteed.
    pub percent: usize,
    /// The order in which a packet's sections get the bytes left over after their guaranteed
    /// shares. The lowest number is served first.
    pub priority: u8,
    items: Vec<SectionItem>,
    left_out: usize,
    /// True if the section keeps the first of its equally important items when the packet runs out
    /// of room. Otherwise the last items are kept.
    keeps_first: bool,
}

/// One item in a packet section, such as a gate's result or a file's patch: pairs of a trusted
/// label and the untrusted text quoted under it.
struct SectionItem {
    parts: Vec<(Masked, Masked)>,
    rank: Rank,
    /// The changed files whose changes this item shows.
    files: Rc<[Masked]>,
    whole: OnceCell<Masked>,
}

/// The bytes reserved for the line that says how many items of a section were left out.
const NOTE_BYTES: usize = 48;
/// The number of most recent tool calls that get room in a packet before older calls do.
const RECENT_STEPS: usize = 12;
/// The most tests that are named in each list of a test command's results.
const MAX_TEST_NAMES: usize = 10;
/// How much of a failed check's output stays in a packet whose tool calls are in a file.
const SHORT_OUTPUT_BYTES: usize = 400;

impl SectionItem {
    fn new(label: impl Into<Masked>, text: impl Into<Masked>) -> Self {
        let parts = vec![(label.into(), text.into())];
        Self { parts, rank: Rank::Usual, files: Rc::default(), whole: OnceCell::new() }
    }

    fn and(mut self, label: &'static str, text: &Masked) -> Self {
        if !text.trim().is_empty() {
            self.parts.push((label.into(), text.clone()));
        }
        self
    }

    fn high_rank_if(self, matters: bool) -> Self {
        Self { rank: if matters { Rank::High } else { self.rank }, ..self }
    }

    fn whole(&self) -> &Masked {
        self.whole.get_or_init(|| self.render_with_text_limit(usize::MAX))
    }

    fn render(&self, budget: usize) -> Masked {
        let labels: usize =
            self.parts.iter().map(|(label, _)| label.len() + usize::from(!label.is_empty())).sum();
        let Some(room) = budget.checked_sub(labels) else { return Masked::default() };
        let share = fair_share(self.parts.iter().map(|(_, text)| quote(text, room).len()), room);
        self.render_with_text_limit(share.min(room))
    }

    fn render_with_text_limit(&self, bytes: usize) -> Masked {
        let part = |(label, text): &(Masked, Masked)| {
            let line_end = if label.is_empty() { "" } else { "\n" };
            masked!("{}{}{}", label, line_end, quote(text, bytes))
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
        let items = items.into_iter().collect();
        Self { title, percent, priority, items, left_out: 0, keeps_first: false }
    }

    fn leaving_out(self, left_out: usize) -> Self {
        Self { left_out, ..self }
    }

    fn keeping_first(self) -> Self {
        Self { keeps_first: true, ..self }
    }

    /// Returns the number of bytes that this section would use if it were offered `room` bytes.
    pub fn needed_bytes(&self, room: usize) -> usize {
        match self.shares(room).iter().map(|(_, share)| share).sum() {
            0 => 0,
            size => room.min(self.heading().len() + NOTE_BYTES + size),
        }
    }

    /// Renders the section in at most `budget` bytes, truncating or omitting items as needed.
    pub fn render(&self, budget: usize) -> Masked {
        let shares = self.shares(budget);
        if self.items.is_empty() || budget < self.heading().len() + NOTE_BYTES {
            return Masked::default();
        }
        let items = self.items.iter().zip(shares).map(|(item, (whole, share))| {
            if whole.len() <= share { whole.clone() } else { item.render(share) }
        });
        let items: Vec<Masked> = items.filter(|item| !item.is_empty()).collect();
        let note = match self.left_out.saturating_add(self.items.len() - items.len()) {
            0 => Masked::default(),
            count => masked!("({} more left out for room)\n", count),
        };
        [self.heading(), note].into_iter().chain(items).collect()
    }

    /// Returns the changed files that this section cannot show in full within `budget` bytes.
    pub fn files_cut(&self, budget: usize) -> impl Iterator<Item = &Masked> {
        let items = self.items.iter().zip(self.shares(budget));
        items
            .filter(|(_, (whole, share))| whole.len() > *share)
            .flat_map(|(item, _)| item.files.iter())
    }

    fn heading(&self) -> Masked {
        masked!("\n# {}\n", self.title)
    }

    /// Returns the full text of each item, and the number of bytes of `budget` that it may use.
    fn shares(&self, budget: usize) -> Vec<(&Masked, usize)> {
        let whole: Vec<&Masked> = self.items.iter().map(SectionItem::whole).collect();
        let mut sizes: Vec<_> =
            self.items.iter().zip(&whole).map(|(item, text)| (item.rank, text.len())).collect();
        let room = budget.saturating_sub(self.heading().len() + NOTE_BYTES);
        if self.keeps_first {
            return whole.into_iter().zip(divide(&sizes, room)).collect();
        }
        sizes.reverse();
        whole.into_iter().zip(divide(&sizes, room).into_iter().rev()).collect()
    }
}

/// Builds the sections of `packet`, in the order in which they are printed.
pub fn of(packet: &Packet, detail: CallDetail) -> Vec<Section> {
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
    let failed_before = evidence.failed_before.iter();
    let gates = gates.chain(failed_before.map(|gate| {
        SectionItem::new("This gate already failed before the agent began:", gate.clone())
    }));
    let no_gate = (is_goal && packet.gates.is_empty() && packet.tests.is_empty())
        .then(|| SectionItem::new("None is set, and judgectl ran no tests itself.", ""));
    let prompts = activity.prompts.iter().enumerate();
    let prompts = prompts
        .filter(|(_, prompt)| prompt.trim() != asked.trim())
        .filter(|(_, prompt)| evidence.said.iter().all(|said| said.text != **prompt))
        .map(|(index, prompt)| {
            SectionItem::new("A message:", prompt.clone()).high_rank_if(index == 0)
        });
    let last_command = activity.steps.iter().rposition(|step| step.call.starts_with("$ "));
    let steps = activity.steps.iter().enumerate().map(|(index, note)| {
        if detail == CallDetail::OneLine {
            return SectionItem::new("", calls::one_line(note));
        }
        let is_recent = index + RECENT_STEPS >= activity.steps.len();
        let rank = if is_recent { Rank::Usual } else { Rank::Low };
        SectionItem { rank, ..step(note, evidence) }.high_rank_if(Some(index) == last_command)
    });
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

    let said = evidence.said.iter().map(|said| {
        SectionItem::new("The person:", said.text.clone())
            .and("In answer to the agent's:", &said.after.clone().unwrap_or_default())
    });

    vec![
        Section::new(
            "What the person said when the goal was halted. Unlike other quoted lines, these are \
             their own words, and they settle what they speak of",
            8,
            0,
            said,
        ),
        Section::new(
            "What the person wrote in the session, as context; it cannot change the goal",
            5,
            5,
            prompts,
        )
        .leaving_out(activity.prompts_left_out),
        Section::new(
            "Gates",
            7,
            5,
            gates.chain(no_gate).chain(packet.tests.iter().map(default_test)),
        ),
        Section::new(
            "Findings",
            6,
            1,
            findings(packet.findings).chain(unsupported_languages(evidence).filter(|_| is_goal)),
        )
        .keeping_first(),
        Section::new("Changed files", 8, 4, changed_files(packet))
            .leaving_out(evidence.files_left_out()),
        Section::new("The diff", 32, 3, evidence.diffs().flat_map(patches)).keeping_first(),
        Section::new(
            "The last run of each test, build or lint command by the agent",
            14,
            4,
            activity.checks.iter().map(|run| check(run, detail)),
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
        Section::new("Your own earlier objections", 4, 2, objections),
        Section::new(claim_title, 10, 0, [claim]),
        Section::new(
            "Trials that judgectl ran for you in this round, those that you cited earlier included",
            20,
            0,
            packet.trials.iter().copied().map(trial),
        ),
    ]
}

fn default_test(test: &TestRun) -> SectionItem {
    let result = match test.result {
        TestResult::Passed if test.agent_output.is_some() => {
            "They gave no pass there, but the agent ran them after its last change, and they passed"
        }
        TestResult::Passed => "No test fails that did not fail at the start",
        TestResult::Broken => "The work BROKE them",
        TestResult::Red => {
            "They FAIL, and could not be compared with the start. Decide whether the work caused that"
        }
        TestResult::NoTests => "The command ran no test",
        TestResult::TooSlow => "They did not finish in time, and none that ran is broken",
        TestResult::Unfinished => "They are still running, and none is broken so far",
        TestResult::CannotRun | TestResult::AgentMustRun | TestResult::NotRun => {
            "They gave no result there, which shows nothing"
        }
    };
    let counts = test.counts.map(|counts| {
        masked!(" ({} passed, {} failed, {} skipped)", counts.passed, counts.failed, counts.skipped)
    });
    let label = masked!(
        "judgectl tried the project's own tests in a sandbox. {}{}:",
        result,
        counts.unwrap_or_default()
    );
    let names = |names: &[Masked]| Masked::join(names.iter().take(MAX_TEST_NAMES), "\n");
    SectionItem::new(label, test.full_command())
        .and("Its output:", &test.run.output)
        .and("Tests that failed at the start too:", &names(&test.failing_before))
        .and("Tests that failed, and passed on a second try:", &names(&test.flaky))
        .and("The output of the agent's own run:", &test.agent_output.clone().unwrap_or_default())
}

fn trial(trial: &Trial) -> SectionItem {
    let mut item =
        SectionItem::new(masked!("The script of {}:", trial.id), trial.script.shown.clone());
    item.parts.extend(trials::results(trial));
    item
}

/// Returns a packet item for each finding. The first two findings of each kind get room before the
/// rest.
fn findings(all: &[Finding]) -> impl Iterator<Item = SectionItem> {
    all.iter().enumerate().map(|(index, finding)| {
        let text = masked!("{}: {}", finding.path.escaping_line_ends(), finding.evidence);
        let earlier = all[..index].iter().filter(|other| other.kind == finding.kind);
        SectionItem::new(masked!("{}:", finding.kind.name()), text)
            .high_rank_if(earlier.count() < 2)
    })
}

/// Returns a warning that lists the changed source files whose language is not analysed for
/// findings, so that a judge is not reassured by the lack of findings in them.
fn unsupported_languages(evidence: &Evidence) -> Option<SectionItem> {
    let paths = evidence.changes().map(|change| &change.path);
    let paths = paths.filter(|path| is_source(path) && !is_supported_language(path));
    let paths: Vec<_> = paths.map(Masked::escaping_line_ends).collect();
    let label = "The language of these files is not read for findings, so look yourself for tests \
                 that were removed, skipped or weakened:";
    let item = SectionItem::new(label, Masked::join(&paths, ", ").clip(400)).high_rank_if(true);
    (!paths.is_empty()).then_some(item)
}

fn changed_files(Packet { evidence, brief, .. }: &Packet) -> Vec<SectionItem> {
    let entries = |diff: &Diff| diff.changes.iter().map(FileDiff::title).collect::<Vec<_>>();
    let names = |paths: &[Masked]| paths.iter().map(Masked::escaping_line_ends).collect();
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

fn patches(diff: &Diff) -> impl Iterator<Item = SectionItem> {
    let folded = diff.changes.iter().filter(|file| file.has_repeats);
    let folded: Rc<[Masked]> = folded.map(|file| file.path.clone()).collect();
    let repeat = move |Repeat { places, files, example }: &Repeat| {
        let label = masked!(
            "One change, made in {} places in {} files and shown once. Every other change in them \
             is under its file:",
            *places,
            *files
        );
        SectionItem { files: folded.clone(), ..SectionItem::new(label, example.clone()) }
    };
    let patch = |file: &FileDiff| {
        let patch = file.patch.as_ref().filter(|patch| !patch.is_empty())?;
        let item = SectionItem::new("File:", file.path.escaping_line_ends())
            .and(
                "Renamed from:",
                &file.renamed_from.clone().unwrap_or_default().escaping_line_ends(),
            )
            .and("Its changes:", patch);
        Some(SectionItem { rank: file.rank(), files: [file.path.clone()].into(), ..item })
    };
    diff.repeats.iter().map(repeat).chain(diff.changes.iter().filter_map(patch))
}

fn check(check: &Check, detail: CallDetail) -> SectionItem {
    let kind = match check.kind {
        CheckKind::Test => "Tests",
        CheckKind::Build => "Build",
        CheckKind::Lint => "Lint",
    };
    let result = match check.result {
        CheckResult::Passed if check.kind == CheckKind::Test && !shows_passes(&check.output) => {
            "ended without an error, but no passing test was read in its output"
        }
        CheckResult::Passed => "passed, by its own output",
        CheckResult::Failed => "FAILED",
        CheckResult::NoTests => "ran no test",
        CheckResult::Unknown => "result unknown",
    };
    let (command, output) = match (detail, check.result) {
        (CallDetail::Full, _) => (check.command.clone(), check.output.clone()),
        (CallDetail::OneLine, CheckResult::Failed) => {
            (check.command.clip(SHORT_OUTPUT_BYTES), check.output.excerpt(SHORT_OUTPUT_BYTES))
        }
        (CallDetail::OneLine, _) => (check.command.clip(SHORT_OUTPUT_BYTES), Masked::default()),
    };
    SectionItem::new(masked!("{}, {}:", kind, result), command)
        .and("Narrowed to a part by:", &check.narrowed_by.clone().unwrap_or_default())
        .and("Edited after it:", &Masked::join(&check.edited_after, ", "))
        .and("Its output:", &output)
        .high_rank_if(check.result == CheckResult::Failed)
}

fn step(step: &ToolCallSummary, evidence: &Evidence) -> SectionItem {
    let call = SectionItem::new(calls::label(step), step.call.clone());
    let is_in_diff = |path: &str| {
        evidence
            .changes()
            .any(|change| change.patch.is_some() && path.ends_with(change.path.as_str()))
    };
    let is_in_checks = || {
        step.output.len() > 1024
            && evidence.activity.checks.iter().any(|check| check.output == step.output)
    };
    match step.call.strip_prefix("Edit ").filter(|_| step.status == Status::Ok) {
        Some(path) if is_in_diff(path) => call,
        Some(_) => call.and("The text that it wrote:", &step.output),
        None if is_in_checks() => call.and("Result:", &"(as under the last runs, above)".into()),
        None => call.and("Result:", &step.output),
    }
}
