//! One hook call from a session: which host it comes from, and which runs belong to that session.

use std::path::PathBuf;

use anyhow::Result;
use judgectl_core::run::Host;
use judgectl_core::run::event::RunEvent;
use judgectl_core::session::{HostEvent, Situation};
use judgectl_engine::config::{Config, Project};
use judgectl_engine::session::SessionRunner;
use judgectl_engine::store::{Ledger, RunStore};
use judgectl_engine::{secrets, variables};
use judgectl_evidence::Masked;
use judgectl_evidence::activity::redact;
use judgectl_evidence::event::Step;
use judgectl_evidence::secrets::Masker;
use judgectl_messages::Language;
use judgectl_sys::environment::Environment;

use super::{Context, Ticket};
use crate::host::AgentHost;
use crate::view::Reader;

/// How much of a command's output the journal keeps. A host keeps about the same amount.
const JOURNALLED_BYTES: usize = 32 << 10;

/// One hook call from an agent's session, with what is known about that session and its host.
pub struct Connection {
    pub context: Context,
    pub environment: Environment,
    /// The folder that the agent works in.
    pub folder: PathBuf,
    pub host: Host,
    pub agent_host: &'static dyn AgentHost,
    /// What the session has cost so far, if the host reports it.
    pub session_cost_usd: Option<f64>,
}

impl Connection {
    /// Connects to the session in the host process `pid`. Returns `None` inside a judge, where a hook
    /// that was loaded must do nothing.
    pub fn new(
        agent_host: &'static dyn AgentHost,
        pid: u32,
        context: Context,
        folder: PathBuf,
        environment: Environment,
    ) -> Option<Self> {
        let host =
            Host { agent: agent_host.profile().agent, session: context.session.clone(), pid };
        let is_judge = environment.var(variables::IN_JUDGE).is_some();
        (!is_judge).then_some(Self {
            context,
            environment,
            folder,
            host,
            agent_host,
            session_cost_usd: None,
        })
    }

    /// Returns a [`SessionRunner`], which handles the host's events, for the goal and the review
    /// that the session's saved state names. A run that another host process owns is left out.
    pub fn runner<'c>(&'c self, watch: &'c dyn Fn(&Ledger, RunEvent)) -> Result<SessionRunner<'c>> {
        Ok(self.runner_of(self.goal()?, watch))
    }

    /// Returns a [`SessionRunner`], which handles the host's events, for `goal` and for the review
    /// that the session's saved state names. A run that another host process owns is left out.
    pub fn runner_of<'c>(
        &'c self,
        goal: Option<Ledger>,
        watch: &'c dyn Fn(&Ledger, RunEvent),
    ) -> SessionRunner<'c> {
        let memo = &self.context.memo;
        let environment = &self.environment;
        let review = memo.review.as_ref().and_then(|ticket| ticket.open().ok());
        let [goal, review] =
            [goal, review].map(|run| run.filter(|ledger| self.owner(ledger).is_none()));
        let situation = Situation {
            host: self.host.clone(),
            folder: self.folder.clone(),
            added_folders: self.agent_host.added_folders(
                &self.host,
                &self.context.root,
                environment,
            ),
            session_cost_usd: self.session_cost_usd,
            is_reviewing: self.context.watch.review && memo.drafting.is_none(),
            is_unattended: goal.as_ref().is_some_and(|goal| self.is_driven_by_run(goal)),
        };
        let shell_scripts = self.agent_host.shell_scripts(&self.host, environment);
        SessionRunner { environment, situation, shell_scripts, jobs: None, goal, review, watch }
    }

    /// Opens the ledger of the goal that the session's saved state names, whether that goal is
    /// running or halted.
    pub fn goal(&self) -> Result<Option<Ledger>> {
        self.context.memo.goal.as_ref().map(Ticket::open).transpose()
    }

    /// Lists the readable runs of this session's folder, newest first.
    pub fn runs_here(&self) -> impl Iterator<Item = Ledger> + use<> {
        let folders = RunStore::new(&self.environment).newest_first(&self.folder);
        folders.filter_map(|folder| Ledger::open(&folder, None).ok())
    }

    /// Returns whether `judgectl run` started this session's host.
    pub fn is_under_run(&self) -> bool {
        self.environment.var(variables::RUN).is_some()
    }

    /// Returns whether `judgectl run` started this session's host to work on the run in `ledger`.
    pub fn is_driven_by_run(&self, ledger: &Ledger) -> bool {
        self.environment.var(variables::RUN) == Some(ledger.folder().as_os_str())
    }

    pub fn is_of_session(&self, ledger: &Ledger) -> bool {
        ledger.run.host.as_ref().is_some_and(|host| host.session == self.host.session)
    }

    /// Returns the review that a command hook has started and that the mod does not know of yet.
    pub fn new_review(&self) -> Option<Ledger> {
        let newest = self.runs_here().find(|ledger| self.is_of_session(ledger))?;
        let is_open = newest.run.terms().mode.is_review() && newest.run.is_running();
        (is_open && self.owner(&newest).is_none()).then_some(newest)
    }

    /// Returns the process id of another live host that owns the run, if this session is headless.
    /// A headless session must leave such a run alone, because the agent could have started that
    /// session.
    pub fn owner(&self, ledger: &Ledger) -> Option<u32> {
        let is_other = self.context.headless && ledger.run.host.as_ref()?.pid != self.host.pid;
        is_other.then(|| ledger.live_host())?
    }

    /// Returns whether the session can show judgectl's status area above the prompt, and its pane.
    pub fn has_display(&self) -> bool {
        self.agent_host.profile().has_display && !self.context.headless
    }

    /// Returns the character that commands begin with in this host, such as `/`.
    pub fn command_prefix(&self) -> char {
        self.agent_host.profile().command_prefix
    }

    pub fn reader(&self) -> Reader {
        Reader::InSession(self.host.agent)
    }

    pub fn user_config(&self) -> Result<Config> {
        Config::load(&self.environment, None, Project::None)
    }

    pub fn project_config(&self) -> Result<Config> {
        Config::load(&self.environment, None, Project::In(&self.folder))
    }

    pub fn quick_masker(&self) -> Masker {
        secrets::quick_masker(&self.environment, &self.context.root)
    }

    pub fn masker(&self) -> Masker {
        secrets::masker(&self.environment, [self.folder.as_path()])
    }

    /// Masks the secrets in a message from the person or the agent, and shortens it for the
    /// journal.
    pub fn for_journal(&self, text: &str) -> Masked {
        self.quick_masker().mask(text).excerpt(2 * JOURNALLED_BYTES)
    }

    /// Returns the event for finished tool calls, with their secrets masked and their output
    /// shortened.
    pub fn tools_ran(&self, steps: impl IntoIterator<Item = Step>) -> HostEvent {
        let masker = self.quick_masker();
        let steps = steps.into_iter().map(|step| redact(step, &masker, JOURNALLED_BYTES));
        HostEvent::ToolsRan(steps.collect())
    }

    /// Returns the language of the session's messages: that of its goal, or else the configured
    /// one.
    pub fn language(&self) -> Language {
        let configured = || self.user_config().ok()?.language;
        self.context.memo.language.or_else(configured).unwrap_or_default()
    }
}
