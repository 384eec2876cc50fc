//! A workspace that exists only in memory, and drives a `Round` as the engine does.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::{Duration, UNIX_EPOCH};

use judgectl_core::round::decision::History;
use judgectl_core::round::history::Carryover;
use judgectl_core::round::snapshot::{Content, Files, Snapshot};
use judgectl_core::round::{DiffBasis, Need, Observation, Round, RoundInput, RoundResult, Work};
use judgectl_evidence::change::{Change, ChangeKind};
use judgectl_evidence::event::{Action, LogEvent, Status, Step};
use judgectl_evidence::secrets::Masker;

use crate::*;

pub type Disk = BTreeMap<String, String>;

pub const BASE: [&str; 3] = ["config.json", "src/lib.rs", "tests/expected.json"];

/// What the gates do to the files on each run.
#[derive(Clone, Copy, Debug)]
pub enum GateEffect {
    Formats(&'static str),
    Rewrites(&'static str),
    WritesNewLog,
}

#[derive(Clone, Copy, PartialEq)]
pub enum StepKind {
    Pass,
    Pause,
    Judging,
}

/// One step of a round, and what happened to the files during it.
pub struct RoundStep {
    pub kind: StepKind,
    pub changed: Vec<String>,
    pub created: Vec<String>,
}

pub struct FakeWorkspace {
    pub disk: Disk,
    pub effects: Vec<GateEffect>,
    /// What another process writes, and during which step of the round. The steps are the passes of the
    /// gates, the pauses and the questionings of the panel, numbered from 1.
    pub outside_writes: Vec<(usize, &'static str)>,
    /// The steps during which the work is stashed and brought back.
    pub stashes: Vec<usize>,
    pub stash_count: u64,
    /// The steps of the latest round.
    pub steps: Vec<RoundStep>,
    pub gate: CheckRun,
    pub gates_at_start: Vec<CheckRun>,
    pub earlier: Vec<RoundRecord>,
    pub clock: usize,
    /// The files that each pass of the gates began with, and those that the judges were shown each time.
    pub passes: Vec<Disk>,
    pub judged_files: Vec<Disk>,
    pub history: Carryover,
    pub accepted: Files,
}

impl FakeWorkspace {
    pub fn new(effects: &[GateEffect]) -> Self {
        Self {
            disk: BASE.map(|path| (path.into(), "base".into())).into(),
            effects: effects.into(),
            outside_writes: Vec::new(),
            stashes: Vec::new(),
            stash_count: 0,
            steps: Vec::new(),
            gate: gate(true, ""),
            gates_at_start: Vec::new(),
            earlier: Vec::new(),
            clock: 0,
            passes: Vec::new(),
            judged_files: Vec::new(),
            history: Carryover::default(),
            accepted: Files::new(),
        }
    }

    pub fn write(&mut self, path: &str) -> &mut Self {
        self.clock += 1;
        self.disk.insert(path.into(), format!("version {}", self.clock));
        self
    }

    pub fn snapshot(&self) -> Snapshot {
        let mut snapshot =
            Snapshot { id: snapshot_id(&format!("{:?}", self.disk)), ..Snapshot::default() };
        let stashed_at = UNIX_EPOCH + Duration::from_secs(self.stash_count);
        snapshot.head_moved_at = Some(stashed_at);
        for (path, text) in self.disk.iter().filter(|(_, text)| *text != "base") {
            let kind =
                if BASE.contains(&&**path) { ChangeKind::Modified } else { ChangeKind::Added };
            let change = Change { path: path.clone(), kind, patch: Some(format!("+{text}\n")) };
            snapshot.files.insert(path.clone(), Content::Hash(text.clone()));
            snapshot.written_at.insert(path.clone(), stashed_at);
            snapshot.changes.push(change.masked(&Masker::default()));
        }
        snapshot
    }

    pub fn run_gates(&mut self) {
        self.passes.push(self.disk.clone());
        for effect in self.effects.clone() {
            match effect {
                GateEffect::Formats(path) => {
                    self.disk
                        .entry(path.into())
                        .and_modify(|text| *text = text.replace("version", "tidy"));
                }
                GateEffect::Rewrites(path) => _ = self.write(path),
                GateEffect::WritesNewLog => _ = self.write(&format!("logs/{}.xml", self.clock)),
            }
        }
    }

    /// Runs a round after a turn that made `call`, with judges who say OK.
    pub fn round(&mut self, call: Option<&'static str>) -> (Decision, RoundResult) {
        let step = |command: &'static str| {
            let action = Action::Shell { command: command.into() };
            LogEvent::Step(Step { action, status: Status::Ok, output: "".into() })
        };
        let terms = terms();
        let masker = Masker::default();
        let turn = Vec::from_iter(call.map(step));
        let earlier = self.earlier.clone();
        let gates_at_start = self.gates_at_start.clone();
        let earlier = Vec::from_iter(&earlier);
        let (mut round, mut need) = Round::begin(RoundInput {
            terms: &terms,
            masker: &masker,
            work: Work { journal: &turn, turn: &turn, ..Work::default() },
            diff_basis: DiffBasis::Base,
            earlier: &earlier,
            gates_at_start: &gates_at_start,
            test_time_limit: Duration::from_secs(300),
            history: self.history.clone(),
            accepted: self.accepted.clone(),
        })
        .unwrap();
        self.passes.clear();
        self.judged_files.clear();
        self.steps.clear();
        loop {
            let observation = match need {
                Need::Nothing => break,
                Need::Snapshot => Observation::Snapshot(Rc::new(self.snapshot())),
                Need::SnapshotAfter(_) => {
                    self.step(StepKind::Pause);
                    Observation::Snapshot(Rc::new(self.snapshot()))
                }
                Need::Unseen(_) => Observation::Unseen(Files::new()),
                Need::Tests(_) => unreachable!("a goal with a gate has no default tests"),
                Need::Check(_) => {
                    self.step(StepKind::Pass);
                    Observation::Check(self.gate.clone())
                }
                Need::Answers => {
                    self.step(StepKind::Judging);
                    Observation::Answers(crate::round("", &[OK, OK]).answers)
                }
            };
            need = round.observe(observation);
        }
        let result = round.finish(date(0));
        self.history = result.history.clone();
        self.earlier.push(result.round.clone());
        (History { terms: &terms, after: 0, earlier: &[] }.decide(&result.round), result)
    }

    pub fn progress(&mut self, call: Option<&'static str>) -> Option<String> {
        self.round(call).1.round.facts.files
    }

    /// Tries the gates before the first turn. The try is step 1.
    pub fn try_gates(&mut self) {
        let before = self.snapshot();
        self.step(StepKind::Pass);
        let after = self.snapshot();
        self.gates_at_start = vec![self.gate.clone()];
        self.history.note_first_pass(&before, &after, &self.gates_at_start);
    }

    pub fn step(&mut self, kind: StepKind) {
        let before = self.disk.clone();
        match kind {
            StepKind::Pass => self.run_gates(),
            StepKind::Judging => self.judged_files.push(before.clone()),
            StepKind::Pause => {}
        }
        for (number, path) in self.outside_writes.clone() {
            if number == self.steps.len() + 1 {
                self.write(path);
            }
        }
        self.stash_count += u64::from(self.stashes.contains(&(self.steps.len() + 1)));
        let changed = self.disk.iter().filter(|(path, text)| before.get(*path) != Some(text));
        let changed: Vec<String> = changed.map(|(path, _)| path.clone()).collect();
        let created = changed.iter().filter(|path| !before.contains_key(*path)).cloned().collect();
        self.steps.push(RoundStep { kind, changed, created });
    }
}

pub fn paths_in_diff(result: &RoundResult) -> Vec<&str> {
    result.evidence.changes().map(|change| change.path.as_str()).collect()
}
