//! One round, step by step: which facts are gathered, in what order, and which reach the decision.
//!
//! A session and `judgectl check` drive the same [`Round`]. `docs/decisions.md` states its rules.

pub mod check;
mod cited_trials;
pub mod continuation;
pub mod decision;
pub mod default_tests;
pub mod difference;
mod gate_output;
pub mod history;
mod input;
pub mod packet;
pub mod proof;
mod questioning;
pub mod record;
pub mod snapshot;
mod standby;
mod test_history;
pub mod test_step;
mod trials;

use std::rc::Rc;
use std::time::Duration;

use judgectl_evidence::Masked;
use judgectl_evidence::change::{Change, ChangeKind};
use judgectl_evidence::check::CheckRun;
use judgectl_evidence::evidence::{Diff, Evidence};
use judgectl_evidence::findings::{self, BadPattern, Finding, FindingKind, Protected};
use judgectl_evidence::test_run::{TestResult, TestRun};

use self::check::{Check, CheckedFiles, Requester, fail_alike};
use self::default_tests::{Deadline, DefaultTests, TestedWork};
use self::gate_output::{PassResult, Passes};
pub use self::input::{DiffBasis, Need, Observation, RoundInput, RoundResult, Search, Work};
pub use self::questioning::{Opening, Questioning};
use self::record::{Answer, Counterexample, RoundRecord};
use self::snapshot::Snapshot;
pub use self::trials::{MAX_TRIAL_TIME, Refusal};
use crate::goal::terms::{PanelJudge, Trials};
use crate::judge::reply::Verdict;
use crate::time::Timestamp;
use judgectl_evidence::picture::Picture;
use judgectl_evidence::trial::TrialPicture;

/// The most findings that a round keeps, so that its ledger line stays short when an agent rewrites a
/// whole test suite.
const MAX_FINDINGS: usize = 60;
const MAX_PATHS: usize = 100;
/// How much longer than a pass of the gates the pause between two passes lasts. A process that wrote
/// during every pass then writes during the pause too.
const PAUSE_MARGIN: Duration = Duration::from_millis(250);

/// What a round is doing while it waits for the next observation.
#[derive(Clone, Copy)]
enum Stage {
    Starting,
    Gates,
    Pause,
    Tests(Deadline),
    Counterexamples,
    Judges,
}

/// The state machine of one round. It returns a [`Need`] for each step, and the engine answers with
/// an [`Observation`].
pub struct Round<'a> {
    input: RoundInput<'a>,
    protected: Protected,
    stage: Stage,
    /// The files as the agent's turn left them.
    at_turn_end: Rc<Snapshot>,
    /// The most recent snapshot of the files.
    latest: Rc<Snapshot>,
    passes: Passes,
    tests: DefaultTests,
    /// The counterexamples of the last judged round. Those that have run have a result.
    counterexamples: Vec<Counterexample>,
    /// The judges' earlier answers in this round, which no longer count because the files changed
    /// afterwards.
    outdated: Option<Vec<Answer>>,
    record: RoundRecord,
    evidence: Evidence,
}

impl<'a> Round<'a> {
    pub fn begin(input: RoundInput<'a>) -> Result<(Self, Need), BadPattern> {
        let mut round = Self {
            protected: Protected::new(&input.terms.protect)?,
            input,
            stage: Stage::Starting,
            at_turn_end: Rc::default(),
            latest: Rc::default(),
            passes: Passes::default(),
            tests: DefaultTests::default(),
            counterexamples: Vec::new(),
            outdated: None,
            record: RoundRecord::default(),
            evidence: Evidence::default(),
        };
        let need = match round.input.diff_basis {
            DiffBasis::NoFiles => round.gather_evidence(),
            DiffBasis::NoBase | DiffBasis::Base => Need::Snapshot,
        };
        Ok((round, need))
    }

    pub fn observe(&mut self, observation: Observation) -> Need {
        match observation {
            Observation::Snapshot(snapshot) => {
                let before = std::mem::replace(&mut self.latest, snapshot);
                self.after_snapshot(&before)
            }
            Observation::Tests(answer) => {
                self.tests.observe(answer);
                self.next_test()
            }
            Observation::Check(run) if matches!(self.stage, Stage::Counterexamples) => {
                let mut trials = self.counterexamples.iter_mut().map(|each| &mut each.trial);
                if let Some(trial) = trials.find(|trial| trial.after.is_none()) {
                    trial.after = Some(run.into());
                }
                self.next_counterexample()
            }
            Observation::Check(run) => {
                self.record.gates.push(run);
                self.next_gate()
            }
            Observation::Unseen(files) => {
                self.input.history.note_unseen(files, history::has_acted(self.input.work.turn));
                self.start_tests()
            }
            Observation::Answers(answers) => self.take_answers(answers),
        }
    }

    pub fn record(&self) -> &RoundRecord {
        &self.record
    }

    pub fn evidence(&self) -> &Evidence {
        &self.evidence
    }

    /// Begins the questioning of each judge, for [`Need::Answers`].
    pub fn panel(&self) -> Vec<Questioning<'a>> {
        let RoundInput { terms, masker, history, diff_basis, earlier, .. } = &self.input;
        let begin = |(index, judge): (usize, &PanelJudge)| {
            let mut repeated = history.cited_trials.to_repeat(&judge.name, masker);
            repeated.retain(|_| terms.trials == Trials::On);
            for known in self.counterexamples.iter().filter(|each| each.judge == judge.name) {
                let same = repeated.iter_mut().filter(|trial| trial.id == known.trial.id);
                same.for_each(|trial| trial.clone_from(&known.trial));
            }
            let opening = Opening {
                last_id: history.cited_trials.last_id(&judge.name),
                repeated,
                has_base: *diff_basis == DiffBasis::Base,
                expects_trial: self.record.needs_judges() && self.evidence.changes_code(),
                has_rejected: standby::has_rejected(&judge.name, &self.record, earlier, terms),
            };
            Questioning::new(index, terms, opening)
        };
        terms.panel.iter().enumerate().map(begin).collect()
    }

    pub fn finish(mut self, now: Timestamp) -> RoundResult {
        let pictures = self.record.trials().flat_map(|(judge, trial)| {
            let picture = |picture: &Picture| TrialPicture {
                judge: judge.into(),
                trial: trial.id,
                picture: picture.clone(),
            };
            trial.pictures().map(picture)
        });
        self.evidence.trial_pictures = pictures.collect();
        let mut history = self.input.history;
        self.tests.hand_on(&mut history.tests);
        history.files = self.latest.files.clone();
        history.at = now;
        let has_files = self.input.diff_basis != DiffBasis::NoFiles;
        let snapshot = has_files.then(|| self.latest.id.clone());
        RoundResult { round: self.record, evidence: self.evidence, history, snapshot }
    }

    fn after_snapshot(&mut self, before: &Snapshot) -> Need {
        let snapshots = (before, &*self.latest);
        match self.stage {
            Stage::Starting | Stage::Tests(_) | Stage::Counterexamples => {
                self.at_turn_end = self.latest.clone();
                self.start_checks()
            }
            Stage::Gates => {
                let RoundInput { terms, history, .. } = &mut self.input;
                let has_failed = self.record.failed_gates().next().is_some();
                let known = &mut history.gate_writes;
                let result = self.passes.add(snapshots, &terms.gates, has_failed, known);
                self.after_pass(result)
            }
            Stage::Pause => {
                let result = self.passes.add_pause(snapshots, &mut self.input.history.gate_writes);
                self.after_pass(result)
            }
            Stage::Judges => self.after_judges(before),
        }
    }

    fn start_checks(&mut self) -> Need {
        self.passes = Passes::default();
        if self.input.terms.gates.is_empty() { self.note_progress() } else { self.start_pass() }
    }

    fn start_pass(&mut self) -> Need {
        self.stage = Stage::Gates;
        self.record.gates.clear();
        self.next_gate()
    }

    /// Asks for the next gate. All of them run, so that the agent learns every failure in one round.
    fn next_gate(&self) -> Need {
        let index = self.record.gates.len();
        let script = self.input.terms.gates.get(index);
        script.map_or(Need::Snapshot, |script| Need::Check(Check::gate(index, script)))
    }

    /// Chooses the step that follows one pass of the gates. A passing gate proves something only
    /// about the files that it began with, so the gates run again until they change nothing but
    /// their own output.
    fn after_pass(&mut self, result: PassResult) -> Need {
        match result {
            PassResult::Settled => self.note_progress(),
            PassResult::RunAgain => self.start_pass(),
            PassResult::Pause => {
                self.stage = Stage::Pause;
                let pass: Duration = self.record.gates.iter().map(|gate| gate.duration).sum();
                Need::SnapshotAfter(pass + PAUSE_MARGIN)
            }
            PassResult::Moving(paths) => {
                self.record.facts.moving = self.masked(paths);
                self.note_progress()
            }
        }
    }

    fn note_progress(&mut self) -> Need {
        let RoundInput { work, history, .. } = &mut self.input;
        history.note_turn(&self.at_turn_end.files, history::has_acted(work.turn), work.journal);
        if work.journal.is_empty() {
            return self.start_tests();
        }
        let known = history.elsewhere.keys().cloned().collect();
        Need::Unseen(Search { since: history.at, known })
    }

    fn start_tests(&mut self) -> Need {
        let RoundInput { terms, work, history, .. } = &mut self.input;
        self.tests.hand_on(&mut history.tests);
        let commands = [terms.default_tests(), &work.added_tests].concat();
        self.tests =
            DefaultTests::begin(commands, &history.tests, &self.latest.id, work.journal.len());
        self.stage = Stage::Tests(Deadline::Judges);
        self.next_test()
    }

    /// Asks the engine for the next step in running the project's tests. They run in the sandbox,
    /// which changes no real file, so no snapshot follows.
    fn next_test(&mut self) -> Need {
        let Stage::Tests(deadline) = self.stage else { return Need::Nothing };
        let work = TestedWork::of(&self.input, &self.latest, &self.tests);
        let results = match self.tests.results(&work, deadline) {
            Ok(results) => results,
            Err(step) => return Need::Tests(*step),
        };
        let shown = std::mem::replace(&mut self.record.tests, results);
        if deadline == Deadline::Judges {
            return self.gather_evidence();
        }
        // Failures that cannot be compared are for the judges to decide, so they must have seen them.
        let has_turned_red = (shown.iter().zip(&self.record.tests))
            .any(|(shown, test)| test.result == TestResult::Red && shown.result != TestResult::Red);
        if has_turned_red && self.would_release() {
            self.outdated = Some(std::mem::take(&mut self.record.answers));
            return Need::Answers;
        }
        self.check_files_once_more()
    }

    fn take_answers(&mut self, mut answers: Vec<Answer>) -> Need {
        for (answer, outdated) in answers.iter_mut().zip(self.outdated.iter().flatten()) {
            outdated.with_replaced().for_each(|outdated| answer.usage += &outdated.usage);
        }
        for answer in &answers {
            self.input.history.cited_trials.note_answer(answer, self.input.terms);
        }
        let mut coverage =
            packet::coverage(self.input.terms, &self.evidence, &self.record, self.input.earlier);
        if !self.latest.omitted.is_empty() {
            // Each path that has no diff counts as one file that the judges were not shown.
            coverage.get_or_insert_default().files += self.latest.omitted.len();
        }
        self.record.facts.coverage = coverage;
        self.record.answers = answers;
        if self.record.tests.iter().any(|test| test.result == TestResult::Unfinished) {
            self.stage =
                Stage::Tests(if self.would_release() { Deadline::Release } else { Deadline::Now });
            return self.next_test();
        }
        self.check_files_once_more()
    }

    /// Returns whether the checks and the judges, as far as they have answered, release the goal.
    pub fn would_release(&self) -> bool {
        let opinions = self.record.opinions(self.input.terms);
        opinions.iter().all(|(_, opinion)| opinion.verdict == Verdict::Ok)
            && self.record.needs_judges()
            && self.record.facts.moving.is_empty()
    }

    /// Asks for a last snapshot if the round would release the goal.
    fn check_files_once_more(&mut self) -> Need {
        self.stage = Stage::Judges;
        if self.would_release() && self.input.diff_basis != DiffBasis::NoFiles {
            Need::Snapshot
        } else {
            Need::Nothing
        }
    }

    /// Runs the round once more if files were written while judges who all said OK were reading.
    fn after_judges(&mut self, judged: &Snapshot) -> Need {
        let mut written = self.latest.written_since(judged);
        if written.is_empty() {
            return Need::Nothing;
        } else if self.outdated.is_some() {
            // An editor or a watcher may save the same content again and again. Only git's doing so
            // shows that the work was away for a while.
            if !self.latest.has_head_moved_since(judged) {
                written.retain(|path| self.latest.files.get(path) != judged.files.get(path));
            }
            self.record.facts.moving = self.masked(written);
            return Need::Nothing;
        }
        if !self.latest.rewritten_since(judged).is_empty() {
            // The tests may have run on other content than the snapshots show.
            self.tests = DefaultTests::default();
        }
        self.outdated = Some(std::mem::take(&mut self.record).answers);
        self.start_checks()
    }

    /// Turns what has been observed into the evidence, the findings and the facts.
    fn gather_evidence(&mut self) -> Need {
        self.input.work.summary.edits.retain(|edit| !self.latest.files.contains_key(&edit.path));
        let RoundInput { terms, masker, work, history, diff_basis, .. } = &self.input;
        let is_gate_output = |change: &&Change<Masked>| {
            change.kind == ChangeKind::Added && history.is_only_gate_output(&change.path)
        };
        let (gate_output, shown): (Vec<_>, Vec<_>) =
            self.latest.changes.iter().partition(is_gate_output);
        let max_bytes = terms.limits.packet_bytes;
        let failed_at_start = self.input.gates_at_start.iter().filter(|gate| !gate.passed);
        let omitted = self.latest.omitted.iter();
        let written_elsewhere =
            history.elsewhere.keys().filter(|path| !self.latest.omitted.contains(path));

        self.evidence = Evidence {
            files: None,
            diff: (*diff_basis == DiffBasis::Base)
                .then(|| Diff::new(shown.into_iter().cloned().collect(), masker, max_bytes)),
            edits: Diff::default(),
            written_by_gates: self.masked(gate_output.iter().map(|change| &change.path)),
            written_elsewhere: self.masked(omitted.chain(written_elsewhere)),
            failed_before: failed_at_start.map(|gate| gate.command.clone()).collect(),
            said: work.user_remarks.into(),
            background: work.background.iter().take(MAX_PATHS).cloned().collect(),
            activity: work.summary.activity.clone().within(max_bytes),
            trial_pictures: Vec::new(),
        };
        self.record.facts.files = history.fingerprint();
        self.record.facts.explored = history::explored(work.journal);
        self.record.facts.refused = history::refused(work.turn);
        self.record.facts.is_planning = work.is_planning;
        self.record.facts.other_checkouts = work.other_checkouts.clone();
        if terms.mode.is_goal() {
            self.evidence.edits = Diff::new(work.summary.edits.clone(), masker, max_bytes);
            self.record.findings = self.findings();
        }
        self.compare_failures();
        self.counterexamples.clear();
        if self.record.needs_judges() {
            self.start_counterexamples()
        } else if self.may_need_person() {
            Need::Answers
        } else {
            Need::Nothing
        }
    }

    /// Runs the judges' last counterexamples again, because one that still fails makes it needless to
    /// pay the judges.
    fn start_counterexamples(&mut self) -> Need {
        let RoundInput { terms, masker, history, work, .. } = &self.input;
        if work.may_skip_judges && terms.trials == Trials::On {
            for PanelJudge { name, .. } in &terms.panel {
                let trials = history.cited_trials.counterexamples(name, masker).into_iter();
                self.counterexamples
                    .extend(trials.map(|trial| Counterexample { judge: name.clone(), trial }));
            }
        }
        self.stage = Stage::Counterexamples;
        self.next_counterexample()
    }

    fn next_counterexample(&mut self) -> Need {
        if let Some(next) = self.counterexamples.iter().find(|each| each.trial.after.is_none()) {
            let index = self.input.terms.panel.iter().position(|judge| judge.name == next.judge);
            return Need::Check(Check {
                script: next.trial.script.clone(),
                requester: Requester::Judge(index.unwrap_or_default()),
                files: CheckedFiles::Current,
            });
        }
        for failing in self.counterexamples.iter().filter(|each| each.trial.fails()) {
            self.input.history.cited_trials.note_sent_back(&failing.judge, failing.trial.id);
            self.record.counterexamples.push(failing.clone());
        }
        if self.record.counterexamples.is_empty() { Need::Answers } else { Need::Nothing }
    }

    /// Records which gates still cannot start, and which still fail as they did before the agent's
    /// work.
    fn compare_failures(&mut self) {
        let at_start = self.input.gates_at_start;
        let last_time = self.input.earlier.last().map_or(at_start, |round| &round.gates);
        let commands_where = |test: &dyn Fn(&CheckRun) -> bool| {
            let gates = self.record.gates.iter().filter(|gate| test(gate));
            gates.map(|gate| gate.command.clone()).collect()
        };
        let cannot_start = commands_where(&|gate| {
            let could_not_start =
                |before: &CheckRun| before.command == gate.command && before.could_not_start();
            gate.could_not_start() && last_time.iter().any(could_not_start)
        });
        // New tests change a suite's output once, so the last round counts as well as the start.
        let already_failing = commands_where(&|gate| {
            at_start.iter().any(|before| before.command == gate.command && !before.passed)
                && at_start.iter().chain(last_time).any(|before| fail_alike(gate, before))
        });
        self.record.facts.cannot_start = cannot_start;
        self.record.facts.already_failing = already_failing;
    }

    /// Returns whether a gate has failed twice in a row. It may then need the person, and only the
    /// judges can tell whether it does.
    fn may_need_person(&self) -> bool {
        let Some(last) = self.input.earlier.last() else { return false };
        let failed_last_time =
            |gate: &CheckRun| last.failed_gates().any(|before| before.command == gate.command);
        self.record.failed_gates().any(failed_last_time)
            && self.record.blocking_findings().next().is_none()
            && self.record.facts.cannot_start.is_empty()
    }

    fn findings(&mut self) -> Vec<Finding> {
        let RoundInput { terms, work, masker, history, accepted, .. } = &mut self.input;
        let mut in_files = findings::in_changes(&self.latest.changes, &self.protected);
        history.settle_protected(&mut in_files, &self.at_turn_end, &self.latest, accepted);
        in_files.extend(findings::in_changes(&work.summary.edits, &self.protected));

        let changed_goal_files = terms.goal.changed_files(&work.goal_files);
        let empty_gates = self.record.gates.iter().filter(|gate| gate.ran_no_tests);
        let all = (in_files.into_iter().map(|finding| finding.masked(masker)))
            .chain(empty_gates.map(|gate| Finding {
                kind: FindingKind::NoTestsRan,
                path: gate.command.clone(),
                evidence: "this gate's output says that it ran no test".into(),
            }))
            .chain(self.record.tests.iter().flat_map(TestRun::findings))
            .chain(changed_goal_files)
            .chain(self.evidence.activity.findings())
            .collect();
        findings::at_most(MAX_FINDINGS, all)
    }

    fn masked(&self, paths: impl IntoIterator<Item: AsRef<str>>) -> Vec<Masked> {
        let paths = paths.into_iter().take(MAX_PATHS);
        paths.map(|path| self.input.masker.mask(path.as_ref())).collect()
    }
}
