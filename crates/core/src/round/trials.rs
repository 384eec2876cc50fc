//! One judge's trials in one round: their numbers, their order, and the limits on them.

use std::collections::VecDeque;
use std::time::Duration;

use judgectl_evidence::check::{CheckRun, Exit};
use judgectl_evidence::packet::MAX_TRIALS;
use judgectl_evidence::trial::{Trial, TrialId, TrialRun};
use judgectl_evidence::{Masked, masked};

use super::check::{Check, CheckedFiles, Requester};
use crate::judge::{TrialFiles, TrialRequest};

/// The total time that one judge's trials may take in one round.
pub const MAX_TRIAL_TIME: Duration = Duration::from_secs(15 * 60);
/// The limits on the pictures that one judge's trials may hand to it in one round.
const MAX_PICTURES: usize = 16;
const MAX_PICTURE_BYTES: usize = 4_000_000;

/// The reason why a trial is not run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    TooMany,
    OutOfTime,
}

impl Refusal {
    /// Returns the message that tells a judge why its trial was not run.
    pub fn explanation(self) -> Masked {
        let used_up = match self {
            Self::TooMany => "trials",
            Self::OutOfTime => "time for trials",
        };
        masked!("Not run: you have used all your {} in this round. Give your verdict.", used_up)
    }
}

/// The trials of one judge, and the runs that they still need.
pub(super) struct TrialQueue {
    /// The judge's index in the panel.
    judge: usize,
    trials: Vec<Trial>,
    /// The trial runs that are still queued, each as an index into `trials` and the files to run
    /// on.
    pending: VecDeque<(usize, CheckedFiles)>,
    last_id: TrialId,
    requested_count: usize,
    time_used: Duration,
    /// Whether the files from before the work are known.
    has_base: bool,
}

impl TrialQueue {
    /// Begins a queue whose first new trial follows `last_id`.
    pub fn new(judge: usize, last_id: TrialId, has_base: bool) -> Self {
        Self {
            judge,
            trials: Vec::new(),
            pending: VecDeque::new(),
            last_id,
            requested_count: 0,
            time_used: Duration::ZERO,
            has_base,
        }
    }

    /// Adds a trial of an earlier round. Unless it has a result on the judged files, it runs again.
    pub fn repeat(&mut self, trial: Trial) {
        if trial.after.is_none() {
            self.pending.push_back((self.trials.len(), CheckedFiles::Current));
        }
        self.trials.push(trial);
    }

    /// Adds a trial of a recording, which never runs again.
    pub fn add_recorded(&mut self, trial: Trial) {
        self.last_id.0 += 1;
        self.trials.push(Trial { id: self.last_id, ..trial });
    }

    pub fn check_limits(&self) -> Result<(), Refusal> {
        if self.requested_count >= MAX_TRIALS {
            Err(Refusal::TooMany)
        } else if self.time_left().is_zero() {
            Err(Refusal::OutOfTime)
        } else {
            Ok(())
        }
    }

    /// Queues a new trial, and returns its id. `request` and `criteria` are stored as in [`Trial`].
    pub fn request(
        &mut self,
        TrialRequest { script, on }: TrialRequest,
        request: usize,
        criteria: Vec<usize>,
    ) -> Result<TrialId, Refusal> {
        self.check_limits()?;
        self.requested_count += 1;
        self.last_id.0 += 1;
        let index = self.trials.len();
        self.trials.push(Trial { id: self.last_id, script, criteria, request, ..Trial::default() });
        if on != TrialFiles::After {
            self.queue_before(index);
        }
        if on != TrialFiles::Before {
            self.pending.push_back((index, CheckedFiles::Current));
        }
        Ok(self.last_id)
    }

    /// Has the `cited` trials that pass run on the start's files too, so that the release can say
    /// whether the work is what made them pass.
    pub fn compare_with_start(&mut self, cited: &[TrialId]) {
        for index in 0..self.trials.len() {
            let trial = &self.trials[index];
            if cited.contains(&trial.id) && trial.passes() && trial.before.is_none() {
                self.queue_before(index);
            }
        }
    }

    fn queue_before(&mut self, index: usize) {
        if self.has_base {
            self.pending.push_back((index, CheckedFiles::AtStart));
        } else {
            self.trials[index].before = Some(not_run("The files before the work are not known."));
        }
    }

    /// Returns the next queued trial script to run, and the files to run it on.
    pub fn next(&self) -> Option<Check> {
        let &(index, files) = self.pending.front()?;
        let script = self.trials[index].script.clone();
        Some(Check { script, requester: Requester::Judge(self.judge), files })
    }

    pub fn time_left(&self) -> Duration {
        MAX_TRIAL_TIME.saturating_sub(self.time_used)
    }

    /// Records the result of the [next](Self::next) queued trial run, and returns the trial if it
    /// needs no further run.
    pub fn observe(&mut self, run: CheckRun) -> Option<&Trial> {
        let (index, files) = self.pending.pop_front()?;
        self.time_used += run.duration;
        let mut run = TrialRun::from(run);
        self.limit_pictures(&mut run);
        let when = if files == CheckedFiles::AtStart { "before" } else { "after" };
        for picture in &mut run.pictures {
            picture.name = masked!("{} {} the work: {}", self.trials[index].id, when, picture.name);
        }
        self.store(index, files, run);
        if self.time_left().is_zero() {
            while let Some((index, files)) = self.pending.pop_front() {
                self.store(index, files, not_run("The time for trials in this round is used up."));
            }
        }
        self.pending.iter().all(|&(other, _)| other != index).then(|| &self.trials[index])
    }

    fn store(&mut self, index: usize, files: CheckedFiles, run: TrialRun) {
        let trial = &mut self.trials[index];
        match files {
            CheckedFiles::Current => trial.after = Some(run),
            CheckedFiles::AtStart => trial.before = Some(run),
        }
    }

    /// Drops the pictures of `run` that exceed the round's limits, and says so in its output.
    fn limit_pictures(&self, run: &mut TrialRun) {
        let earlier = || self.trials.iter().flat_map(Trial::pictures);
        let mut bytes: usize = earlier().map(|picture| picture.bytes.len()).sum();
        let room = run.pictures.iter().take(MAX_PICTURES.saturating_sub(earlier().count()));
        let fitting = room.take_while(|picture| {
            bytes += picture.bytes.len();
            bytes <= MAX_PICTURE_BYTES
        });
        let count = fitting.count();
        if count < run.pictures.len() {
            run.output += &"\n[judgectl: the round's limit on pictures was reached]".into();
            run.pictures.truncate(count);
        }
    }

    pub fn all(&self) -> &[Trial] {
        &self.trials
    }
}

fn not_run(reason: &'static str) -> TrialRun {
    TrialRun {
        exit: None,
        ending: Exit::NotStarted,
        output: reason.into(),
        duration: Duration::ZERO,
        hidden: Vec::new(),
        pictures: Vec::new(),
    }
}
