//! Supplies a [`Round`] with what it needs: snapshots, the results of checks, and the judges'
//! answers.

mod checks;
pub(crate) mod folders;
mod panel;
mod project_tests;
mod single;
mod task;
mod test_jobs;
mod test_runs;
mod unseen;
mod verify;
mod workspace;

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use judgectl_core::round::check::Check;
use judgectl_core::round::history::Carryover;
use judgectl_core::round::record::RoundRecord;
use judgectl_core::round::snapshot::Files;
use judgectl_core::round::{DiffBasis, Need, Observation, Round, RoundInput, RoundResult, Work};
use judgectl_core::run::event::{Examiner, RunEvent};
use judgectl_core::run::{Fact, PendingRound};
use judgectl_core::session::RoundTrigger;
use judgectl_evidence::Masked;
use judgectl_evidence::check::{CheckRun, Exit};
use judgectl_evidence::secrets::Masker;
use judgectl_sys::environment::Environment;

pub use self::single::{DryRun, SingleRound, Target, note_private_files};
pub use self::verify::verify;
pub use self::workspace::Workspace;
use crate::clock;
use crate::goal::contract::Contract;
use crate::goal::files;
use crate::store::Ledger;

/// How long the gates may run, before the agent's first turn, to establish their results at the
/// start.
const FIRST_TRY_TIMEOUT: Duration = Duration::from_secs(60);

/// Runs the rounds that judge an agent's work, all under one frozen set of terms and commands.
pub struct RoundRunner<'a> {
    pub environment: &'a Environment,
    pub contract: &'a Contract,
    pub masker: &'a Masker,
    pub workspace: Option<Workspace>,
    /// The earlier rounds on this goal.
    pub earlier: &'a [&'a RoundRecord],
    pub watch: &'a dyn Fn(RunEvent),
}

/// The state that a round inherits from the run's start and from the earlier rounds.
#[derive(Default)]
pub(crate) struct Past {
    pub gates_at_start: Vec<CheckRun>,
    pub history: Carryover,
    /// The changes to protected files that the person has accepted.
    pub accepted: Files,
}

impl RoundRunner<'_> {
    /// Runs a whole round of judging the agent's work, including the checks and the judges'
    /// answers.
    pub(crate) async fn run(&self, work: Work<'_>, past: Past) -> Result<RoundResult> {
        self.drive(work, past, |need| *need == Need::Nothing).await
    }

    /// Runs a round up to the point where the judges would be asked.
    async fn run_without_judges(&self, work: Work<'_>) -> Result<RoundResult> {
        let is_end = |need: &Need| matches!(need, Need::Answers | Need::Nothing);
        self.drive(work, Past::default(), is_end).await
    }

    /// Runs the gates once before any work, and records in `history` which files they write. The
    /// gates that do not finish in time are left out of the result.
    pub(crate) async fn try_gates(&self, history: &mut Carryover) -> Result<Vec<CheckRun>> {
        let Contract { terms, setup } = self.contract;
        let Some(workspace) = self.workspace.as_ref().filter(|_| !terms.gates.is_empty()) else {
            return Ok(Vec::new());
        };
        let before = workspace.snapshot(self.masker, self.environment).await?;
        let began = Instant::now();
        let mut runs = Vec::new();
        for (index, script) in terms.gates.iter().enumerate() {
            let time_left = FIRST_TRY_TIMEOUT.saturating_sub(began.elapsed());
            let limit = time_left.min(setup.gate_timeout);
            let run = self.run_check(&Check::gate(index, script), workspace, limit).await?;
            if run.ending == Exit::TimedOut(time_left) {
                break;
            }
            runs.push(run);
        }
        history.note_first_pass(
            &before,
            &*workspace.snapshot(self.masker, self.environment).await?,
            &runs,
        );
        history.at = clock::now();
        Ok(runs)
    }

    /// Returns the position of a test `command` in the list of checks that the progress views show,
    /// where the tests follow the gates.
    fn examiner_of(&self, command: &Masked) -> Option<Examiner> {
        let terms = &self.contract.terms;
        let index = terms.default_tests().iter().position(|test| test == command)?;
        Some(Examiner::Gate(terms.gates.len() + index))
    }

    /// Runs a round by supplying each snapshot, check result or judge's answer that it asks for,
    /// until it asks for something for which `is_end` returns true.
    async fn drive(
        &self,
        mut work: Work<'_>,
        Past { gates_at_start, history, accepted }: Past,
        is_end: fn(&Need) -> bool,
    ) -> Result<RoundResult> {
        let Self { contract: Contract { terms, .. }, masker, earlier, .. } = *self;
        let goal_masker = &masker.for_goal();
        let goal_files = terms.goal.files.iter();
        work.goal_files = goal_files
            .map(|file| files::read(file.path.as_str().as_ref(), goal_masker).ok())
            .collect();
        work.added_tests = self.added_tests();
        let turn = unseen::Turn { events: work.turn, ended_at: clock::now() };
        let input = RoundInput {
            terms,
            masker,
            work,
            diff_basis: self.workspace.as_ref().map_or(DiffBasis::NoFiles, Workspace::diff_basis),
            earlier,
            gates_at_start: &gates_at_start,
            test_time_limit: self.test_time_limit(),
            history,
            accepted,
        };
        let mut jobs = self.workspace.as_ref().map(|workspace| self.test_jobs(workspace));

        let (mut round, mut need) = Round::begin(input)?;
        let is_released =
            |round: &Round| round.would_release() && !round.record().answers.is_empty();
        let mut digests = None;
        while !is_end(&need) {
            // The last snapshot confirms these files for a release, or the round begins again.
            if let (Need::Snapshot, Some(workspace)) = (&need, &self.workspace)
                && is_released(&round)
            {
                digests = workspace.begin_digests(masker, &round.evidence().written_by_gates);
            }
            let observation = match (&need, &mut jobs) {
                (Need::Tests(step), Some(jobs)) => Observation::Tests(jobs.answer(step).await?),
                (_, Some(jobs)) => jobs.beside(self.observe(&need, &round, turn)).await?,
                (_, None) => self.observe(&need, &round, turn).await?,
            };
            let was_testing = matches!(observation, Observation::Tests(_));
            need = round.observe(observation);
            if was_testing && !matches!(need, Need::Tests(_)) {
                self.show_tests(&round.record().tests);
            }
        }
        let digests = digests.filter(|_| is_released(&round));
        let mut result = round.finish(clock::now());
        if let Some(digests) = digests {
            result.evidence.files = Some(digests.finish().await?);
        }
        Ok(result)
    }

    /// Obtains what a round asks for in `need`, such as a snapshot, a check's result or the judges'
    /// answers. It does not handle the steps of the project's tests.
    async fn observe(
        &self,
        need: &Need,
        round: &Round<'_>,
        turn: unseen::Turn<'_>,
    ) -> Result<Observation> {
        let workspace = || self.workspace.as_ref().context("the round has no workspace");
        Ok(match need {
            Need::Snapshot => {
                Observation::Snapshot(workspace()?.snapshot(self.masker, self.environment).await?)
            }
            Need::SnapshotAfter(pause) => {
                tokio::time::sleep(*pause).await;
                Observation::Snapshot(workspace()?.snapshot(self.masker, self.environment).await?)
            }
            Need::Check(check) => {
                let limit = self.contract.setup.gate_timeout;
                Observation::Check(self.run_check(check, workspace()?, limit).await?)
            }
            Need::Unseen(search) => {
                Observation::Unseen(unseen::find(workspace()?, self.environment, search, turn))
            }
            Need::Answers => {
                let answers = self.ask_judges(round.panel(), round.record(), round.evidence());
                Observation::Answers(answers.await?)
            }
            Need::Tests(_) | Need::Nothing => bail!("the round has no workspace to test"),
        })
    }
}

/// Stores a round's attachments, and reports the round as finished.
pub(crate) fn report_round(
    ledger: &mut Ledger,
    result: RoundResult,
    trigger: &RoundTrigger,
) -> Result<()> {
    let stop = match trigger {
        RoundTrigger::Turn { stop, .. } => Some(stop.clone()),
        RoundTrigger::Command => None,
    };
    let round = Box::new(PendingRound {
        round: result.round,
        follows_turn: stop.is_some(),
        stop: stop.unwrap_or_default(),
        snapshot: result.snapshot,
        evidence: ledger.attach(&result.evidence)?,
        history: ledger.attach(&result.history)?,
    });
    let legs = ledger.run.legs().len();
    ledger.report(Fact::RoundFinished { round, legs }).map(drop)
}
