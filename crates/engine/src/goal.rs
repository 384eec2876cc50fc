//! Sets and amends goals. Every command that does so goes through a [`GoalDraft`].

pub mod contract;
pub mod detect;
mod error;
pub(crate) mod files;
pub mod gate_shell;
mod option_error;
pub mod options;
pub mod request;
pub(crate) mod start;

use std::path::Path;

use anyhow::{Result, ensure};
use judgectl_core::goal::Goal;
use judgectl_core::goal::terms::Terms;
use judgectl_core::run::{Fact, Frozen, NewRun, Place, PriorWork};
use judgectl_core::session::Steering;
use judgectl_evidence::Masked;
use judgectl_evidence::event::LogEvent;
use judgectl_evidence::secrets::Masker;
use judgectl_sys::environment::Environment;

use self::contract::{Contract, Setup};
use self::error::GoalSetupError;
use self::request::{GoalRequest, GoalSource, Start};
pub use self::start::Notice;
use self::start::{EstablishedStart, unmatched_patterns};
use crate::config::Config;
use crate::judges::{Panel, check_accounts};
use crate::store::{Ledger, RunStore};

/// The process environment, config and judges with which a goal is set.
#[derive(Clone, Copy)]
pub struct GoalContext<'a> {
    pub environment: &'a Environment,
    pub config: &'a Config,
    pub panel: &'a Panel,
    pub masker: &'a Masker,
    /// The folder that the goal's `@` files are looked for in.
    pub folder: &'a Path,
}

/// A goal that has been read and validated. No program has been started for it yet, and no money
/// spent.
#[derive(Clone)]
pub struct GoalDraft<'a> {
    context: GoalContext<'a>,
    pub(crate) contract: Contract,
    source: GoalSource,
    listing_cost_usd: f64,
    /// Whether the person gave the gates with the goal, and not in a config file.
    has_own_gates: bool,
}

/// A run that has just been started, and what the person should know about its start.
pub struct StartedGoal {
    pub ledger: Ledger,
    pub notices: Vec<Notice>,
}

impl<'a> GoalDraft<'a> {
    /// Drafts a goal: combines the person's request with the config, and freezes the files that the
    /// goal names.
    pub fn read(request: &GoalRequest, context: GoalContext<'a>) -> Result<Self> {
        let GoalContext { environment, config, panel, masker, folder } = context;
        let masker = &masker.for_goal();
        let mut contract = Contract::for_goal(request, config, panel, masker)?;
        // A transcript may come from anywhere, so no file that it names is read.
        if request.source == GoalSource::Person {
            contract = contract.with_files(
                folder,
                &environment.home,
                request.trusted_revision.as_deref(),
                masker,
            )?;
        }
        Ok(Self {
            context,
            contract,
            source: request.source,
            listing_cost_usd: 0.0,
            has_own_gates: !request.gates.is_empty(),
        })
    }

    /// Drafts a run that reviews the agent's answer to the prompt in `request`.
    pub fn for_review(request: &GoalRequest, context: GoalContext<'a>) -> Result<Self> {
        let contract =
            Contract::for_review(request, context.config, context.panel, context.masker)?;
        Ok(Self {
            context,
            contract,
            source: GoalSource::SessionRequests,
            listing_cost_usd: 0.0,
            has_own_gates: false,
        })
    }

    pub fn terms(&self) -> &Terms {
        &self.contract.terms
    }

    pub fn setup(&self) -> &Setup {
        &self.contract.setup
    }

    pub(crate) fn context(&self) -> GoalContext<'a> {
        self.context
    }

    /// Runs the sandbox's self-test on `workspace`, and detects the project's test commands there.
    pub(crate) async fn add_trials(&mut self, workspace: &Path) {
        let GoalContext { environment, config, .. } = self.context;
        self.contract.add_trials(config, environment, workspace).await;
    }

    /// Asks a judge to list the goal's requirements, if the goal is a document. This may cost
    /// money.
    pub(crate) async fn list_requirements(&mut self) {
        if self.source != GoalSource::SessionRequests {
            let GoalContext { environment, masker, .. } = self.context;
            self.listing_cost_usd =
                self.contract.list_requirements(environment, &masker.for_goal()).await;
        }
    }

    /// Starts a run of the goal in `workspace`, with its first snapshot.
    ///
    /// `prior_work` is the journal of the work that was done before the goal was set, if there is
    /// any.
    pub async fn start(
        mut self,
        workspace: &Path,
        start: &Start,
        prior_work: Option<&[LogEvent<Masked>]>,
    ) -> Result<StartedGoal> {
        let GoalContext { environment, config, .. } = self.context;
        let store = RunStore::new(environment);
        // Pruning looks at every run, so it happens while the sandbox is tested.
        let pruning = tokio::task::spawn_blocking(move || {
            store.prune();
            store.prune_checkpoints();
            store
        });
        self.add_trials(workspace).await;
        self.list_requirements().await;

        let store = pruning.await?;
        let draft = store.draft(workspace)?;
        let EstablishedStart { base, predecessor, notices, earlier_checks, deleted_folders } =
            start::establish(&store, &draft, workspace, start, self.terms(), config, environment)?;
        if let Some(earlier) = earlier_checks.filter(|_| self.terms().mode.is_goal()) {
            self.contract.keep_checks_of(&earlier, self.has_own_gates)?;
        }
        let run = NewRun {
            workspace: Place { folder: workspace.into(), base: Some(base) },
            frozen: Frozen { setup: draft.attach(self.setup())?, terms: self.contract.terms },
            predecessor,
            prior_work: match prior_work {
                None => PriorWork::None,
                Some(_) if *start == Start::Fresh => PriorWork::InEditCalls,
                Some(_) => PriorWork::InDiff,
            },
            listing_cost_usd: self.listing_cost_usd,
        };
        let mut ledger = draft.start(run)?;
        for place in deleted_folders {
            ledger.report(Fact::FolderAdded(place))?;
        }
        if let Some(events) = prior_work {
            ledger.journal().append(events)?;
        }
        Ok(StartedGoal { ledger, notices })
    }

    /// Starts a run that keeps no snapshots of its own, such as a check or a review, in `store`.
    pub fn start_without_snapshots(&self, store: &RunStore) -> Result<Ledger> {
        let mut setup = self.setup().clone();
        // Exact commands are stored only for the rounds to come, and a check has none.
        if self.terms().is_single_round() {
            setup.gates.clear();
            setup.judges.clear();
        }
        store.prune();
        let draft = store.draft(self.context.folder)?;
        let run = NewRun {
            workspace: Place { folder: self.context.folder.into(), base: None },
            frozen: Frozen { terms: self.terms().clone(), setup: draft.attach(&setup)? },
            predecessor: None,
            prior_work: PriorWork::None,
            listing_cost_usd: self.listing_cost_usd,
        };
        draft.start(run)
    }
}

/// Returns the command that amends the run's goal as `request` says. `@` files are read from
/// `folder`.
///
/// The config is not read again, because the agent may have changed it since the goal was set.
pub async fn amendment(
    ledger: &Ledger,
    request: &GoalRequest,
    folder: &Path,
    environment: &Environment,
    masker: &Masker,
) -> Result<Steering> {
    let empty = GoalRequest { replaces: request.replaces, ..GoalRequest::default() };
    ensure!(*request != empty, GoalSetupError::EmptyAmendment);
    ensure!(request.start == Start::Usual, GoalSetupError::AmendmentMovesBase);
    let masker = &masker.for_goal();
    let before = Contract::of(ledger)?;
    check_accounts(&before.setup.judges, environment).await?;

    // The new text is read by itself, so that the present criteria keep their numbers.
    let mut addition = before.clone();
    addition.terms.goal = Goal::new(masker.mask(&request.text), &[]);
    let mut addition = addition.with_files(folder, &environment.home, None, masker)?;
    let listing_cost_usd = addition.list_requirements(environment, masker).await;
    let amended = before.clone().amended(addition.terms.goal, request, masker)?;
    if let Some(base) = ledger.run.base().filter(|_| !request.protect.is_empty()) {
        let files = ledger.snapshots()?.paths(base)?;
        unmatched_patterns(&amended.terms, &before.terms.protect, &files)?;
    }
    let frozen = Frozen { setup: ledger.attach(&amended.setup)?, terms: amended.terms };
    Ok(Steering::Amend { frozen: Box::new(frozen), listing_cost_usd })
}
