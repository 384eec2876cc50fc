//! One round, step by step: which facts are gathered, in what order, and which reach the decision.
//!
//! The loop and `check` drive the same [`Round`]. `docs/decisions.md` states its rules.

mod default_tests;
mod questioning;

use std::rc::Rc;

use judgectl_evidence::Masked;
use judgectl_evidence::activity::{Remark, WorkSummary};
use judgectl_evidence::change::{Change, ChangeKind};
use judgectl_evidence::event::LogEvent;
use judgectl_evidence::evidence::{Diff, Evidence};
use judgectl_evidence::findings::{self, BadPattern, Finding, FindingKind, Protected};
use judgectl_evidence::secrets::Masker;

use self::default_tests::DefaultTests;
pub use self::default_tests::{SandboxEnd, SandboxRun, TestJob};
pub use self::questioning::Questioning;
use crate::round::packet;
use crate::round::history::{self, FileHistory};
use crate::round::record::{Answer, CheckRun, RoundRecord};
use crate::judge::reply::Verdict;
use crate::round::snapshot::{Files, Passes, Snapshot};
use crate::goal::terms::Terms;

/// Keeps a ledger's line short when an agent rewrites a whole suite.
const MOST_FINDINGS: usize = 60;
const MOST_PATHS: usize = 100;

/// What is known before the round begins.
pub struct RoundInput<'a> {
    pub terms: &'a Terms,
    pub masker: &'a Masker,
    pub work: Work<'a>,
    pub sight: DiffBasis,
    /// The earlier rounds on this goal.
    pub earlier: &'a [&'a RoundRecord],
    /// The gates as they ran before the first turn.
    pub gates_before: &'a [CheckRun],
    /// What the last round handed on.
    pub traces: FileHistory,
    /// Changes to protected files that the person accepted by resuming.
    pub accepted: Files,
}

/// What the agent did.
#[derive(Default)]
pub struct Work<'a> {
    pub summary: WorkSummary,
    /// In a live run, every event since the goal was set, and those since the last round.
    pub journal: &'a [LogEvent],
    pub turn: &'a [LogEvent],
    pub background: Vec<Masked>,
    pub is_planning: bool,
    /// What the person said during halts.
    pub said: &'a [Remark],
    /// The text that each of the goal's files has now.
    pub goal_files: Vec<Option<Masked>>,
}

/// How much of the files can be seen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DiffBasis {
    Nothing,
    /// The files as they are, with no earlier state to compare them with.
    Present,
    SinceBase,
}

/// What the round needs next.
#[derive(Clone, Debug, PartialEq)]
pub enum Need {
    Snapshot,
    /// Every gate, in order.
    Gates,
    Test(TestJob),
    /// The files that the turn wrote where snapshots do not reach.
    Unseen(Search),
    /// Every judge's answer to [`Round::record`] and [`Round::evidence`].
    Answers,
    /// [`Round::finish`] has the result.
    Nothing,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Search {
    /// When the turn began, in milliseconds since the Unix epoch.
    pub since: u64,
    /// What earlier turns wrote there.
    pub known: Vec<String>,
}

pub enum Observation {
    Snapshot(Rc<Snapshot>),
    Gates(Vec<CheckRun>),
    Test(SandboxRun),
    Unseen(Files),
    Answers(Vec<Answer>),
}

/// A round that is ready to be decided.
pub struct RoundResult {
    pub round: RoundRecord,
    pub evidence: Evidence,
    pub traces: FileHistory,
    /// The id of the snapshot that was judged.
    pub tree: Option<String>,
}

/// What the next snapshot follows.
#[derive(Clone, Copy)]
enum After {
    Turn,
    Gates,
    Judges,
}

pub struct Round<'a> {
    input: RoundInput<'a>,
    protected: Protected,
    after: After,
    /// The files as the turn left them, and as they were last seen.
    at_turn_end: Rc<Snapshot>,
    latest: Rc<Snapshot>,
    passes: Passes,
    tests: DefaultTests<'a>,
    /// The answers that were given on files which then changed.
    outdated: Option<Vec<Answer>>,
    record: RoundRecord,
    evidence: Evidence,
}

impl<'a> Round<'a> {
    pub fn begin(input: RoundInput<'a>) -> Result<(Self, Need), BadPattern> {
        let mut round = Self {
            protected: Protected::new(&input.terms.protect)?,
            input,
            after: After::Turn,
            at_turn_end: Rc::default(),
            latest: Rc::default(),
            passes: Passes::default(),
            tests: DefaultTests::default(),
            outdated: None,
            record: RoundRecord::default(),
            evidence: Evidence::default(),
        };
        let need = match round.input.sight {
            DiffBasis::Nothing => round.gather(),
            DiffBasis::Present | DiffBasis::SinceBase => Need::Snapshot,
        };
        Ok((round, need))
    }

    pub fn observe(&mut self, observation: Observation) -> Need {
        match observation {
            Observation::Snapshot(snapshot) => {
                let before = std::mem::replace(&mut self.latest, snapshot);
                match self.after {
                    After::Turn => {
                        self.at_turn_end = self.latest.clone();
                        self.start_gates()
                    }
                    After::Gates => self.after_gates(&before),
                    After::Judges => self.after_judges(&before),
                }
            }
            Observation::Gates(runs) => {
                (self.record.gates, self.after) = (runs, After::Gates);
                Need::Snapshot
            }
            Observation::Test(run) => {
                self.tests.observe(run);
                self.next_test()
            }
            Observation::Unseen(files) => {
                self.input.traces.note_unseen(files, progress::has_acted(self.input.work.turn));
                self.gather()
            }
            Observation::Answers(answers) => self.hear(answers),
        }
    }

    pub fn record(&self) -> &RoundRecord {
        &self.record
    }

    pub fn evidence(&self) -> &Evidence {
        &self.evidence
    }

    pub fn finish(self, now: u64) -> RoundResult {
        let mut traces = self.input.traces;
        (traces.files, traces.at) = (self.latest.files.clone(), now);
        let tree = (self.input.sight != DiffBasis::Nothing).then(|| self.latest.id.clone());
        RoundResult { round: self.record, evidence: self.evidence, traces, tree }
    }

    fn start_gates(&mut self) -> Need {
        self.passes = Passes::default();
        self.tests = DefaultTests {
            commands: self.input.terms.default_tests(),
            earlier: self.input.earlier,
            can_compare: !self.latest.files.is_empty(),
            ..DefaultTests::default()
        };
        if self.input.terms.gates.is_empty() { self.next_test() } else { Need::Gates }
    }

    /// The sandbox changes no file, so no snapshot follows.
    fn next_test(&mut self) -> Need {
        if let Some(job) = self.tests.next() {
            return Need::Test(job);
        }
        self.record.tests = std::mem::take(&mut self.tests.done);
        self.note_progress()
    }

    /// Gates that pass vouch only for the files that they began with, so they run until a pass
    /// changes nothing but their own output.
    fn after_gates(&mut self, before: &Snapshot) -> Need {
        let unchecked = self.passes.add(before, &self.latest, &mut self.input.traces.gate_writes);
        if self.record.failed_gates().next().is_none() && !unchecked.is_empty() {
            if !self.passes.are_used_up() {
                return Need::Gates;
            }
            self.record.facts.moving = self.masked(unchecked);
        }
        self.note_progress()
    }

    fn note_progress(&mut self) -> Need {
        let RoundInput { work, traces, .. } = &mut self.input;
        traces.note_turn(&self.at_turn_end.files, progress::has_acted(work.turn), work.journal);
        if work.journal.is_empty() {
            return self.gather();
        }
        Need::Unseen(Search { since: traces.at, known: traces.elsewhere.keys().cloned().collect() })
    }

    fn hear(&mut self, mut answers: Vec<Answer>) -> Need {
        for (answer, paid) in answers.iter_mut().zip(self.outdated.iter().flatten()) {
            answer.usage += &paid.usage;
        }
        self.record.facts.coverage =
            packet::coverage(self.input.terms, &self.evidence, &self.record, self.input.earlier);
        self.record.answers = answers;
        let opinions = self.record.opinions(self.input.terms);
        let would_release = opinions.iter().all(|(_, opinion)| opinion.verdict == Verdict::Ok)
            && self.record.needs_judges()
            && self.record.facts.moving.is_empty();
        self.after = After::Judges;
        if would_release && self.input.sight != DiffBasis::Nothing {
            Need::Snapshot
        } else {
            Need::Nothing
        }
    }

    /// If files changed under judges who all said OK, the round runs once more.
    fn after_judges(&mut self, judged: &Snapshot) -> Need {
        let moved = judged.differences(&self.latest);
        if moved.is_empty() {
            return Need::Nothing;
        } else if self.outdated.is_some() {
            self.record.facts.moving = self.masked(moved);
            return Need::Nothing;
        }
        self.outdated = Some(std::mem::take(&mut self.record).answers);
        self.start_gates()
    }

    /// Turns what has been seen into the evidence, the findings and the facts.
    fn gather(&mut self) -> Need {
        self.input.work.summary.edits.retain(|edit| !self.latest.files.contains_key(&edit.path));
        let RoundInput { terms, masker, work, traces, sight, .. } = &self.input;
        let is_folded = |change: &&Change<Masked>| {
            change.kind == ChangeKind::Added && traces.is_only_gate_output(&change.path)
        };
        let (folded, shown): (Vec<_>, Vec<_>) = self.latest.changes.iter().partition(is_folded);
        let room = terms.limits.packet_bytes;

        self.evidence = Evidence {
            diff: (*sight == DiffBasis::SinceBase)
                .then(|| Diff::new(shown.into_iter().cloned().collect(), masker, room)),
            edits: Diff::default(),
            written_by_gates: self.masked(folded.iter().map(|change| &change.path)),
            written_elsewhere: self.masked(traces.elsewhere.keys()),
            failed_before: (self.input.gates_before.iter().filter(|gate| !gate.passed))
                .map(|gate| gate.command.clone())
                .collect(),
            said: work.said.into(),
            background: work.background.iter().take(MOST_PATHS).cloned().collect(),
            activity: work.summary.activity.clone().within(room),
        };
        self.record.facts.files = traces.fingerprint();
        self.record.facts.explored = progress::explored(work.journal);
        self.record.facts.refused = progress::refused(work.turn);
        self.record.facts.is_planning = work.is_planning;
        if terms.mode.is_goal() {
            self.evidence.edits = Diff::new(work.summary.edits.clone(), masker, room);
            self.record.findings = self.findings();
        }
        self.after_evidence()
    }

    /// A gate that keeps failing may need the person, which only a judge can tell.
    fn after_evidence(&mut self) -> Need {
        let last = self.input.earlier.last();
        let last_run = last.map_or(self.input.gates_before, |round| &round.gates);
        let broken = |gates: &[CheckRun]| -> Vec<Masked> {
            gates.iter().filter(|it| it.could_not_start()).map(|it| it.command.clone()).collect()
        };
        let (mut still_broken, before) = (broken(&self.record.gates), broken(last_run));
        still_broken.retain(|gate| before.contains(gate));

        let was_red = |gate: &CheckRun| {
            last.is_some_and(|last| last.failed_gates().any(|it| it.command == gate.command))
        };
        let may_ask = self.record.failed_gates().any(was_red)
            && self.record.blocking_findings().next().is_none()
            && still_broken.is_empty();
        self.record.facts.cannot_start = still_broken;
        if self.record.needs_judges() || may_ask { Need::Answers } else { Need::Nothing }
    }

    fn findings(&mut self) -> Vec<Finding> {
        let RoundInput { terms, work, masker, traces, accepted, .. } = &mut self.input;
        let mut in_files = findings::in_changes(&self.latest.changes, &self.protected);
        traces.settle_protected(&mut in_files, &self.at_turn_end, &self.latest, accepted);
        in_files.extend(findings::in_changes(&work.summary.edits, &self.protected));

        let changed_goal_files = terms.goal.changed_files(&work.goal_files);
        let empty_gates = self.record.gates.iter().filter(|gate| gate.ran_no_tests);
        let all = (in_files.into_iter().map(|finding| finding.masked(masker)))
            .chain(empty_gates.map(|gate| Finding {
                kind: FindingKind::NoTestsRan,
                path: gate.command.clone(),
                evidence: "this gate's output says that it ran no test".into(),
            }))
            .chain(changed_goal_files)
            .chain(self.evidence.activity.findings())
            .collect();
        findings::at_most(MOST_FINDINGS, all)
    }

    fn masked(&self, paths: impl IntoIterator<Item: AsRef<str>>) -> Vec<Masked> {
        let paths = paths.into_iter().take(MOST_PATHS);
        paths.map(|path| self.input.masker.mask(path.as_ref())).collect()
    }
}
