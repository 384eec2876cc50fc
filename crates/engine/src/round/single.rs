//! Runs the single round of `judgectl check`, which has no host and no further turn.

use std::future::pending;
use std::path::{Path, PathBuf};

use anyhow::Result;
use judgectl_core::goal::terms::Terms;
use judgectl_core::round::record::RoundRecord;
use judgectl_core::round::{Opening, Questioning, RoundResult, Work, packet};
use judgectl_core::run::Fact;
use judgectl_core::run::event::RunEvent;
use judgectl_core::session::RoundTrigger;
use judgectl_evidence::Masked;
use judgectl_evidence::activity::WorkSummary;
use judgectl_evidence::packet::{Access, Coverage};
use judgectl_evidence::secrets::Masker;
use judgectl_snapshot::{SnapshotError, Store, repository_around};
use judgectl_sys::environment::Environment;
use judgectl_sys::signal;

use super::{Past, RoundRunner, Workspace, report_round};
use crate::config::{Config, JudgeKind};
use crate::goal::contract::Contract;
use crate::goal::start::{base_at, check_patterns};
use crate::goal::{GoalDraft, Notice, detect};
use crate::sandbox;
use crate::secrets::{self, PrivateFiles};
use crate::store::{Ledger, RunDraft, RunStore};

/// How many of a folder's latest runs are searched for a goal that is running.
const MAX_RECENT_RUNS: usize = 20;

/// The folder and the base revision that `judgectl check` judges.
pub struct Target {
    pub folder: PathBuf,
    /// The revision that was given with `--base`. It is an error if that cannot be used.
    pub base: Option<String>,
    /// The revision that the diff starts from if `--base` was not given, provided that git knows
    /// it.
    pub fallback_base: String,
}

/// The round of `judgectl check`, prepared and ready to run.
pub struct SingleRound<'a> {
    goal: GoalDraft<'a>,
    /// The masker that hides secrets during `judgectl check`. It is the goal's masker, extended
    /// with the contents of the secret files in the base revision.
    masker: Masker,
    workspace: Option<Workspace>,
    /// The temporary folder of the check's snapshots, which is deleted after the check.
    _snapshots: Option<RunDraft>,
    pub notices: Vec<Notice>,
}

/// The result of a dry run: the round so far, and the packet that the judges would have been sent.
pub struct DryRun {
    pub round: RoundRecord,
    pub packet: Masked,
    pub coverage: Option<Coverage>,
}

/// Records the person's private files in `folder` before a check against `base`, unless a goal that
/// is running there did so at its own start.
pub fn note_private_files(
    folder: &Path,
    base: Option<&str>,
    config: &Config,
    environment: &Environment,
) -> Result<()> {
    let runs = RunStore::new(environment).newest_first(folder);
    let mut goals = runs.take(MAX_RECENT_RUNS).filter_map(|run| Ledger::open(&run, None).ok());
    if goals.any(|goal| goal.run.base().is_some() && goal.run.is_running()) {
        return Ok(());
    }
    let share = config.share.as_deref().unwrap_or_default();
    PrivateFiles::record_start(environment, folder, share, Some(base.unwrap_or("HEAD")))
}

impl<'a> SingleRound<'a> {
    /// Prepares the goal and the snapshots for a check. Without a `target` there are no files to
    /// run on, so the gates are dropped.
    pub async fn prepare(mut goal: GoalDraft<'a>, target: Option<Target>) -> Result<Self> {
        let masker = goal.context().masker.clone();
        let Some(target) = target.filter(|_| goal.terms().mode.is_goal()) else {
            goal.contract.terms.gates.clear();
            goal.contract.setup.gates.clear();
            return Ok(Self {
                goal,
                masker,
                workspace: None,
                _snapshots: None,
                notices: Vec::new(),
            });
        };
        goal.add_trials(&target.folder).await;
        let draft = RunStore::new(goal.context().environment).draft(&target.folder)?;
        let folder = draft.snapshots_folder(&target.folder);
        let root = repository_around(&target.folder, &goal.context().environment.home);
        let snapshots = Store::create_around(&folder, root, &target.folder, &goal.terms().protect)?;
        let base = match &target.base {
            Some(revision) => Some(base_at(&snapshots, revision)?),
            None => match snapshots.revision(&target.fallback_base) {
                Err(SnapshotError::NoRepository { .. } | SnapshotError::UnknownRevision { .. }) => {
                    None
                }
                base => Some(base?),
            },
        };
        let notices =
            check_patterns(&snapshots, base.as_ref(), goal.terms(), goal.context().config)?;
        let revision = target.base.as_ref().unwrap_or(&target.fallback_base);
        let committed = judgectl_snapshot::committed_secret_files(root, revision)?;
        let masker = masker.with_files(secrets::committed_contents(&committed));
        let mut workspace = Workspace::new(snapshots, base);
        workspace.is_base_older = true;
        if goal.terms().looks_for_tests() {
            // The work may have removed the very files by which the tests are found.
            workspace.snapshot(&masker, goal.context().environment).await?;
            let earlier = workspace.files_at_start().await?;
            let at_start = detect::tests(&workspace.project(&earlier));
            if goal.setup().is_untrusted {
                goal.contract.terms.tests.clear();
            }
            detect::add_new_kinds(&mut goal.contract.terms.tests, at_start);
        }
        Ok(Self { goal, masker, workspace: Some(workspace), _snapshots: Some(draft), notices })
    }

    /// Asks a judge to list the goal's requirements, if the goal is a document.
    pub async fn list_requirements(&mut self) {
        self.goal.list_requirements().await;
    }

    pub fn terms(&self) -> &Terms {
        self.goal.terms()
    }

    fn runner<'r>(&'r mut self, watch: &'r dyn Fn(RunEvent)) -> RoundRunner<'r> {
        let context = self.goal.context();
        RoundRunner {
            environment: context.environment,
            contract: &self.goal.contract,
            masker: &self.masker,
            workspace: self.workspace.take(),
            earlier: &[],
            watch,
        }
    }

    /// Runs the round on the work in `summary`, and returns the ledger of the finished run.
    pub async fn judge(mut self, summary: WorkSummary, watch: &dyn Fn(RunEvent)) -> Result<Ledger> {
        let interruption = signal::interruption()?;
        let store = RunStore::new(self.goal.context().environment);
        let mut ledger = self.goal.start_without_snapshots(&store)?;
        if !ledger.run.is_running() {
            return Ok(ledger);
        }
        ledger.report(Fact::TurnBegan { session_cost_usd: None, journal_length: 0 })?;
        let time_limit = self.terms().limits.time;
        let deadline = async {
            match time_limit {
                Some(limit) => tokio::time::sleep(limit).await,
                None => pending().await,
            }
        };
        let runner = self.runner(watch);
        let fact = tokio::select! {
            biased;
            () = interruption => Fact::Interrupted,
            () = deadline => Fact::TimeRanOut,
            result = runner.run(Work { summary, ..Work::default() }, Past::default()) => {
                report_round(&mut ledger, result?, &RoundTrigger::Command)?;
                Fact::SingleRoundEnded
            }
        };
        ledger.report(fact)?;
        Ok(ledger)
    }

    /// Runs the checks, and returns what the first judge would be sent. It asks no judge.
    pub async fn dry_run(
        mut self,
        summary: WorkSummary,
        watch: &dyn Fn(RunEvent),
    ) -> Result<DryRun> {
        let runner = self.runner(watch);
        let result = runner.run_without_judges(Work { summary, ..Work::default() }).await?;
        let Contract { terms, setup } = runner.contract;
        let RoundResult { round, evidence, .. } = result;
        let files = runner.write_evidence_files(&evidence);
        let programs = sandbox::describe_programs(runner.environment, terms.sandbox);
        let context = runner.judge_context(files.as_ref(), &programs);
        let kind = setup.judges.first().map_or(JudgeKind::Command, |judge| judge.kind);
        // The files are gone by the time that anyone reads this packet.
        let temporary = |path: Option<Masked>| path.map(|_| "a temporary file".into());
        let access = context.access(kind, kind != JudgeKind::Command).map(|access| Access {
            diff_file: temporary(access.diff_file),
            calls_file: temporary(access.calls_file),
            ..access
        });
        let first = Questioning::new(0, terms, Opening::default());
        let packet = packet::for_judge(&first, terms, &evidence, &round, &[], access.as_ref());
        let coverage = packet::coverage(terms, &evidence, &round, &[]);
        Ok(DryRun { round, packet, coverage })
    }
}
